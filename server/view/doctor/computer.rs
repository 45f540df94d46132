//! Whether this computer can take a thread trace, and what to do where it cannot.

use crate::view::advice;
use crate::workspace::computer::Computer;

pub fn lines(computer: &Computer) -> Vec<String> {
    let Some(rocprofv3) = &computer.rocprofv3 else {
        let lack = "rocprofv3: not found on PATH, in $ROCM_PATH or in /opt/rocm. Showing captures does not need it.";
        let decoder = format!("It needs AMD's trace decoder too. {}", advice::DECODER);
        return [vec![lack.to_owned(), advice::PREREQUISITES.to_owned(), decoder], gpus(computer)].concat();
    };
    let remark = if computer.is_on_path { "" } else { ", which is not on PATH" };
    let mut lines = vec![format!("rocprofv3: {}{remark}", rocprofv3.display())];
    lines.push(match (&computer.version, computer.major_version()) {
        (Some(version), Some(..7)) => format!("ROCm: {version}, which is too old. {}", advice::PREREQUISITES),
        (Some(version), _) => format!("ROCm: {version}"),
        (None, _) => format!("ROCm: version unknown. {}", advice::PREREQUISITES),
    });
    lines.push(match &computer.decoder {
        Some(path) => format!("trace decoder: {}", path.display()),
        None => format!("trace decoder: not found. {}", advice::DECODER),
    });
    lines.push(match &computer.marker_plugin {
        Some(path) => format!("marker plugin: {}", path.display()),
        None => "marker plugin: not found. Only scopes and recorded addresses need it.".to_owned(),
    });
    if computer.gpus.is_empty() {
        lines.push("GPU: none found. A container needs --device /dev/kfd --device /dev/dri.".to_owned());
    }
    [lines, gpus(computer)].concat()
}

fn gpus(computer: &Computer) -> Vec<String> {
    let mut lines = Vec::new();
    for gpu in &computer.gpus {
        lines.push(if !gpu.is_listed_for_tracing() {
            format!("GPU: {gpu}, which AMD does not list for thread traces")
        } else if gpu.is_radeon() {
            format!("GPU: {gpu}. {}", advice::ONE_SIMD)
        } else {
            format!("GPU: {gpu}")
        });
    }
    if !computer.gpus.is_empty() && !computer.has_driver_access {
        lines.push("/dev/kfd cannot be opened. Join the render group, or pass the device to the container.".to_owned());
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu::Target;

    #[test]
    fn each_lack_comes_with_its_remedy() {
        let computer = Computer {
            rocprofv3: Some("/opt/rocm/bin/rocprofv3".into()),
            version: Some("6.4.1".into()),
            gpus: ["gfx906", "gfx1100"].into_iter().filter_map(Target::parse).collect(),
            ..Computer::default()
        };
        let text = lines(&computer).join("\n");
        for part in
            ["not on PATH", "6.4.1, which is too old", "--att-library-path", "gfx906, which", "one SIMD", "render"]
        {
            assert!(text.contains(part), "{part}: {text}");
        }
    }
}
