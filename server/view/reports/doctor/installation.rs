//! Whether this computer can take a thread trace, and what to do where it cannot.

use crate::view::words::advice;
use crate::workspace::installation::Computer;

/// The ROCm that brought the marker plugin, `rocprofv3 --doctor`, and thread traces under WSL 2.
const ROCM_10_2: (u32, u32) = (10, 2);

pub fn lines(computer: &Computer) -> Vec<String> {
    let Some(rocprofv3) = &computer.rocprofv3 else {
        let lack = "rocprofv3: not found on PATH, in $ROCM_PATH, in the active Python environment or in /opt/rocm. Showing captures does not need it.";
        let decoder = format!("It needs AMD's trace decoder too. {}", advice::DECODER);
        return [vec![lack.to_owned(), advice::PREREQUISITES.to_owned(), decoder], gpus(computer)].concat();
    };
    let remark = if computer.is_on_path { "" } else { ", which is not on PATH" };
    let mut lines = vec![format!("rocprofv3: {}{remark}", rocprofv3.display())];
    let is_before_10_2 = computer.release().is_some_and(|release| release < ROCM_10_2);
    lines.push(match (&computer.version, computer.release()) {
        (Some(version), Some((..7, _))) => format!("ROCm: {version}, which is too old. {}", advice::PREREQUISITES),
        (Some(version), _) => format!("ROCm: {version}"),
        (None, _) => format!("ROCm: version unknown. {}", advice::PREREQUISITES),
    });
    lines.push(match &computer.decoder {
        Some(path) => format!("trace decoder: {}", path.display()),
        None => format!("trace decoder: not found. {}", advice::DECODER),
    });
    lines.push(match &computer.marker_plugin {
        Some(path) => format!("marker plugin: {}", path.display()),
        None if is_before_10_2 => {
            format!("marker plugin: not found. Only scopes and recorded addresses need it. {}", advice::PLUGIN)
        }
        None => "marker plugin: not found. Only scopes and recorded addresses need it.".to_owned(),
    });
    if computer.is_wsl {
        lines.push(wsl(computer, is_before_10_2));
    } else if computer.gpus.is_empty() {
        lines.push("GPU: none found. A container needs --device /dev/kfd --device /dev/dri.".to_owned());
    }
    lines.extend(gpus(computer));
    if computer.release() >= Some(ROCM_10_2) {
        lines.push("To check the driver, the libraries and permissions too, run: rocprofv3 --doctor".to_owned());
    }
    lines
}

fn wsl(computer: &Computer, is_too_old: bool) -> String {
    let state = if is_too_old {
        "A thread trace there needs ROCm 10.2 or later."
    } else if computer.has_driver_access {
        "From ROCm 10.2, gfx11 GPUs can be traced there. PC sampling is not available."
    } else {
        "It cannot be opened: check its permissions."
    };
    format!("GPU: behind WSL 2's /dev/dxg, which does not name it. {state}")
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
    fn advice_follows_the_release_and_wsl_is_not_sent_to_kfd() {
        let text = |version: &str| {
            let computer = Computer {
                rocprofv3: Some("/opt/rocm/bin/rocprofv3".into()),
                version: Some(version.into()),
                is_wsl: true,
                has_driver_access: true,
                ..Computer::default()
            };
            lines(&computer).join("\n")
        };
        let (old, new) = (text("7.14.0"), text("10.2.0"));
        for (part, is_of_old) in [("needs ROCm 10.2", true), ("amd/sqtt-marker", true), ("--doctor", false)] {
            assert_eq!((old.contains(part), new.contains(part)), (is_of_old, !is_of_old), "{part}");
        }
        assert!([old, new].iter().all(|text| !text.contains("kfd") && !text.contains("too old")));
    }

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
