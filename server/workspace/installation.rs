//! What this computer has of what capturing needs. It looks at files only, and runs nothing.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use crate::capture::tool::places::{self, installation, starting_with};
use crate::gpu::Target;

#[derive(Debug, Default)]
pub struct Computer {
    pub rocprofv3: Option<PathBuf>,
    pub is_on_path: bool,
    /// Of the ROCm that holds `rocprofv3`.
    pub version: Option<String>,
    /// Where `rocprofv3` would find the trace decoder library.
    pub decoder: Option<PathBuf>,
    pub marker_plugin: Option<PathBuf>,
    /// Each kind once.
    pub gpus: Vec<Target>,
    /// It is Linux under Windows, where `/dev/dxg` stands for `/dev/kfd` and no file lists the GPUs.
    pub is_wsl: bool,
    /// Whether this user may open the compute driver's device.
    pub has_driver_access: bool,
}

impl Computer {
    pub fn inspect() -> Self {
        Self::under(Path::new("/"), &|name| std::env::var_os(name))
    }

    fn under(root: &Path, variable: &dyn Fn(&str) -> Option<OsString>) -> Self {
        let folders = |name: &str| variable(name).map_or_else(Vec::new, |list| std::env::split_paths(&list).collect());
        let find = |folders: &[PathBuf], name: &str| folders.iter().map(|it| it.join(name)).find(|it| it.is_file());

        let on_path = find(&folders("PATH"), "rocprofv3");
        let usual = places::rocm_prefixes(root, variable);
        let rocprofv3 = on_path.clone().or_else(|| find(&usual, "bin/rocprofv3"));
        let real = rocprofv3.as_ref().and_then(|path| path.canonicalize().ok());
        let rocm = real.as_ref().and_then(|path| path.parent()?.parent()).map(installation).unwrap_or_default();
        let is_wsl = root.join("dev/dxg").exists() && !root.join("dev/kfd").exists();

        let version = find(&rocm, ".info/version").and_then(|path| fs::read_to_string(path).ok());
        let mut libraries = [folders("ROCPROF_ATT_LIBRARY_PATH"), folders("LD_LIBRARY_PATH")].concat();
        libraries.extend(rocm.iter().map(|rocm| rocm.join("lib")));
        let plugins = ["llvm/lib/libsqtt-marker.so", "lib/llvm/lib/libsqtt-marker.so"];
        Self {
            is_on_path: on_path.is_some(),
            version: version.map(|text| text.trim().to_owned()),
            decoder: libraries.iter().find_map(|folder| decoder_in(folder)),
            marker_plugin: plugins.iter().find_map(|name| find(&rocm, name)),
            gpus: gpus(root),
            has_driver_access: may_use(&root.join(if is_wsl { "dev/dxg" } else { "dev/kfd" })),
            is_wsl,
            rocprofv3,
        }
    }

    /// The major and minor version of ROCm.
    pub fn release(&self) -> Option<(u32, u32)> {
        let mut numbers = self.version.as_ref()?.split(|letter: char| !letter.is_ascii_digit());
        Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
    }
}

/// Some packages hold the library only under a name that ends in its version.
fn decoder_in(folder: &Path) -> Option<PathBuf> {
    starting_with(folder, "librocprof-trace-decoder.so").into_iter().rfind(|path| path.is_file())
}

#[cfg(unix)]
fn may_use(device: &Path) -> bool {
    use rustix::fs::Access;
    rustix::fs::access(device, Access::READ_OK | Access::WRITE_OK).is_ok()
}

#[cfg(not(unix))]
fn may_use(_: &Path) -> bool {
    false
}

/// The driver lists CPUs too, with the version 0.
pub(super) fn gpus(root: &Path) -> Vec<Target> {
    let mut gpus = Vec::new();
    for node in fs::read_dir(root.join("sys/class/kfd/kfd/topology/nodes")).into_iter().flatten().flatten() {
        let properties = fs::read_to_string(node.path().join("properties")).unwrap_or_default();
        let version = properties.lines().find_map(|line| line.strip_prefix("gfx_target_version ")?.parse().ok());
        gpus.extend(version.and_then(Target::from_driver_version));
    }
    gpus.sort();
    gpus.dedup();
    gpus
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tree(files: &[(&str, &str)]) -> tempfile::TempDir {
        let root = tempfile::TempDir::new().unwrap();
        for (name, content) in files {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        root
    }

    #[test]
    fn pip_puts_rocm_among_the_packages_of_its_environment() {
        let root = tree(&[
            ("venv/bin/rocprofv3", ""),
            ("venv/lib/python3.12/site-packages/_rocm_sdk_core/.info/version", "10.1.0a20260909\n"),
            ("venv/lib/python3.12/site-packages/_rocm_sdk_core/lib/librocprof-trace-decoder.so.0.2", ""),
            ("venv/lib/python3.12/site-packages/_rocm_sdk_devel/lib/llvm/lib/libsqtt-marker.so", ""),
            ("opt/rocm/bin/rocprofv3", ""),
            ("opt/rocm/.info/version", "6.4.1"),
        ]);
        for (set, folder) in [("PATH", "venv/bin"), ("VIRTUAL_ENV", "venv")] {
            let found = Computer::under(root.path(), &|name| (name == set).then(|| root.path().join(folder).into()));
            assert_eq!(found.release(), Some((10, 1)));
            assert!(found.decoder.is_some() && found.marker_plugin.is_some(), "{found:?}");
        }
    }

    #[test]
    fn the_latest_of_several_installs_is_found_and_wsl_has_its_own_device() {
        let root = tree(&[
            ("opt/rocm/core-7.14/bin/rocprofv3", ""),
            ("opt/rocm/core-10.2/bin/rocprofv3", ""),
            ("opt/rocm/core-10.2/.info/version", "10.2.0"),
            ("dev/dxg", ""),
        ]);
        let found = Computer::under(root.path(), &|_| None);
        assert_eq!((found.release(), found.is_wsl, found.has_driver_access), (Some((10, 2)), true, cfg!(unix)));
    }

    #[test]
    fn an_install_is_found_off_the_path_and_its_decoder_where_rocprofv3_looks() {
        let root = tree(&[
            ("opt/rocm/bin/rocprofv3", ""),
            ("opt/rocm/.info/version", "7.1.1-38\n"),
            ("decoder/librocprof-trace-decoder.so.0.1", ""),
            ("sys/class/kfd/kfd/topology/nodes/0/properties", "cpu_cores_count 64\ngfx_target_version 0\n"),
            ("sys/class/kfd/kfd/topology/nodes/1/properties", "simd_count 416\ngfx_target_version 90010\n"),
            ("sys/class/kfd/kfd/topology/nodes/2/properties", "gfx_target_version 120001\n"),
        ]);
        let plain = Computer::under(root.path(), &|_| None);
        assert!(plain.rocprofv3.is_some() && !plain.is_on_path && !plain.has_driver_access);
        assert_eq!((plain.release(), &plain.decoder), (Some((7, 1)), &None));
        assert_eq!(plain.gpus.iter().map(Target::name).collect::<Vec<_>>(), ["gfx1201", "gfx90a"]);

        let variable = |name: &str| (name == "LD_LIBRARY_PATH").then(|| root.path().join("decoder").into());
        assert!(Computer::under(root.path(), &variable).decoder.is_some());
    }
}
