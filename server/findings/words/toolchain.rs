//! Which compiler a kernel came from, so that advice names that compiler's switches. No capture says, but the
//! source files and the kernel's name usually show it.

use crate::kernel::capture::KernelCapture;
use crate::kernel::profile::KernelProfile;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Toolchain {
    /// Anything that clang compiles or assembles.
    Clang,
    Triton,
    FlyDsl,
    /// Some other compiler of Python source, or one of the two that shows no sign.
    Python,
    Unknown,
}

impl Toolchain {
    pub fn of(capture: &KernelCapture) -> Self {
        let kernel = capture.kernel();
        if kernel.metadata.as_ref().is_some_and(|metadata| metadata.triton.is_some()) {
            return Self::Triton;
        }
        let home = capture.home().map(|home| &home.file);
        let text = home.and_then(|file| capture.sources.content(file));
        let mut files: Vec<&str> = capture.placement.lines.keys().map(|place| &*place.file).collect();
        files.dedup();
        Self::guess(&kernel.symbol, &files, text.as_deref().unwrap_or(""))
    }

    /// The one that all of these share.
    pub fn of_all<'a>(profiles: impl Iterator<Item = &'a KernelProfile>) -> Self {
        let mut all = profiles.map(|profile| Self::of(&profile.costs));
        all.next().filter(|&first| all.all(|other| other == first)).unwrap_or(Self::Unknown)
    }

    /// `text` is that of the kernel's own file, where it is at hand.
    fn guess(symbol: &str, files: &[&str], text: &str) -> Self {
        if files.is_empty() {
            return match symbol {
                _ if symbol.starts_with("_Z") => Self::Clang,
                // PyTorch names the kernels that it generates so.
                _ if symbol.starts_with("triton_") => Self::Triton,
                _ => Self::Unknown,
            };
        }
        if !files.iter().any(|file| file.ends_with(".py")) {
            return Self::Clang;
        }
        let imports = |package: &str| {
            let module = |line| str::strip_prefix(line, "import ").or_else(|| line.strip_prefix("from "));
            text.lines().filter_map(module).any(|module| module.starts_with(package))
        };
        let lies_in = |package: &str| files.iter().any(|file| file.to_lowercase().contains(package));
        // A file's imports are surer than the folders that it lies in.
        match (imports("flydsl"), imports("triton")) {
            (true, false) => Self::FlyDsl,
            (false, true) => Self::Triton,
            _ if lies_in("flydsl") => Self::FlyDsl,
            _ if lies_in("triton") => Self::Triton,
            _ => Self::Python,
        }
    }

    /// Whether AMD's marker plugin, which clang loads, may apply.
    pub fn may_take_plugin(self) -> bool {
        matches!(self, Self::Clang | Self::Unknown)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn imports_go_before_folders_and_a_plain_name_tells_nothing() {
        let guess = Toolchain::guess;
        assert_eq!(guess("k", &["/FlyDSL-lab/baseline.py"], "import triton.language as tl\n"), Toolchain::Triton);
        assert_eq!(guess("k", &["/FlyDSL-lab/gemm.py"], ""), Toolchain::FlyDsl);
        assert_eq!(guess("k", &["/src/gemm.py"], ""), Toolchain::Python);
        assert_eq!(guess("k", &["/triton/gemm.hip"], ""), Toolchain::Clang);
        assert_eq!(guess("_Z4gemmPf", &[], ""), Toolchain::Clang);
        assert_eq!(guess("gemm", &[], ""), Toolchain::Unknown);
    }
}
