//! Which GPU a kernel was built for.

use std::fmt;
use std::sync::Arc;

/// A target's name as the compiler spells it, such as `gfx942`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target(Arc<str>);

/// Targets that share their memory rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Family {
    Gfx908,
    Gfx90a,
    Gfx942,
    Gfx950,
    #[strum(serialize = "gfx10.3")]
    Gfx103,
    Gfx11,
    Gfx12,
}

/// Targets that share their wait counters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Generation {
    #[default]
    Gfx9,
    Gfx10,
    Gfx11,
    Gfx12,
}

/// `EF_AMDGPU_MACH`, the low byte of an ELF header's flags.
#[rustfmt::skip]
const MACHINES: &[(u32, &str)] = &[
    (0x30, "gfx908"), (0x3f, "gfx90a"), (0x4c, "gfx942"), (0x4f, "gfx950"),
    (0x36, "gfx1030"), (0x37, "gfx1031"), (0x38, "gfx1032"), (0x39, "gfx1033"),
    (0x3e, "gfx1034"), (0x3d, "gfx1035"), (0x45, "gfx1036"),
    (0x41, "gfx1100"), (0x46, "gfx1101"), (0x47, "gfx1102"), (0x44, "gfx1103"),
    (0x43, "gfx1150"), (0x4a, "gfx1151"), (0x55, "gfx1152"), (0x58, "gfx1153"),
    (0x48, "gfx1200"), (0x4e, "gfx1201"), (0x49, "gfx1250"), (0x5a, "gfx1251"),
    (0x51, "gfx9-generic"), (0x5f, "gfx9-4-generic"), (0x53, "gfx10-3-generic"),
    (0x54, "gfx11-generic"), (0x59, "gfx12-generic"),
];

impl Target {
    /// Accepts `gfx942`, `gfx942:xnack-` and `amdgcn-amd-amdhsa--gfx942`.
    pub fn parse(text: &str) -> Option<Self> {
        let name = text[text.find("gfx")?..].split(':').next()?;
        let number = &name[3..];
        let plausible = number.starts_with(|c: char| c.is_ascii_digit())
            && number.len() <= 16
            && number.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        plausible.then(|| Self(name.into()))
    }

    pub fn from_elf_flags(flags: u32) -> Option<Self> {
        let (_, name) = MACHINES.iter().find(|(machine, _)| *machine == flags & 0xff)?;
        Some(Self((*name).into()))
    }

    /// From the Linux driver's `gfx_target_version`, in which 90010 is gfx90a.
    pub fn from_driver_version(version: u32) -> Option<Self> {
        let (major, minor, step) = (version / 10_000, version / 100 % 100, version % 100);
        (major > 0).then(|| Self(format!("gfx{major}{minor:x}{step:x}").into()))
    }

    /// Whether it is one of the GPUs that wavelens has heard of, and so no slip of the pen.
    pub fn is_known(&self) -> bool {
        MACHINES.iter().any(|(_, name)| *name == self.name())
    }

    /// Whether AMD lists it among the GPUs that `rocprofv3 --att` can trace.
    pub fn is_listed_for_tracing(&self) -> bool {
        const LISTED: [&str; 13] = [
            "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1101", "gfx1102", "gfx1150", "gfx1151", "gfx1152",
            "gfx1153", "gfx1200", "gfx1201",
        ];
        LISTED.contains(&self.name())
    }

    /// Whether it is an RDNA GPU, on which a thread trace follows one SIMD. gfx125x is not.
    pub fn is_radeon(&self) -> bool {
        self.generation() > Some(Generation::Gfx9) && !self.name().starts_with("gfx125")
    }

    pub fn name(&self) -> &str {
        &self.0
    }

    pub fn is_generic(&self) -> bool {
        self.0.ends_with("-generic")
    }

    /// `None` where the memory rules are unknown. `gfx9-4-generic` is one such: it runs on both
    /// gfx942 and gfx950, whose LDS differs.
    pub fn family(&self) -> Option<Family> {
        Some(match self.name() {
            // A newer GPU need not follow the rules of those with names like its own.
            _ if !self.is_known() => return None,
            "gfx908" => Family::Gfx908,
            "gfx90a" => Family::Gfx90a,
            "gfx942" => Family::Gfx942,
            "gfx950" => Family::Gfx950,
            "gfx1200" | "gfx1201" | "gfx12-generic" => Family::Gfx12,
            name if name.starts_with("gfx103") || name == "gfx10-3-generic" => Family::Gfx103,
            name if name.starts_with("gfx11") => Family::Gfx11,
            _ => return None,
        })
    }

    /// The families that code for this target can run on. A generic target leaves a choice among those
    /// that its opcodes allow.
    pub fn families(&self, by_opcodes: &[Family]) -> Vec<Family> {
        match self.family() {
            Some(family) => vec![family],
            None if self.name() == "gfx9-4-generic" => {
                by_opcodes.iter().copied().filter(|family| matches!(family, Family::Gfx942 | Family::Gfx950)).collect()
            }
            None => Vec::new(),
        }
    }

    pub fn generation(&self) -> Option<Generation> {
        let number = &self.0[3..];
        let major = if number.starts_with('9') { "9" } else { number.get(..2)? };
        Generation::from_major(major.parse().ok()?)
    }
}

impl Family {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The target, for a family that has only one.
    pub fn only_target(self) -> Option<Target> {
        Target::parse(self.name()).filter(|target| target.generation() == Some(Generation::Gfx9))
    }

    /// Whether kernels reach their stack through a buffer descriptor, which they receive in `s[0:3]`.
    pub fn has_stack_descriptor(self) -> bool {
        matches!(self, Self::Gfx908 | Self::Gfx90a | Self::Gfx103)
    }
}

impl Generation {
    /// Whether a trace records a wait as a few cycles, and the time waited as the next instruction's idle time.
    pub fn books_waits_as_idle(self) -> bool {
        self == Self::Gfx10
    }

    pub fn from_major(major: u64) -> Option<Self> {
        Some(match major {
            9 => Self::Gfx9,
            10 => Self::Gfx10,
            11 => Self::Gfx11,
            12 => Self::Gfx12,
            _ => return None,
        })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_lose_their_triple_and_features() {
        let target = Target::parse("amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-").unwrap();
        assert_eq!(target.name(), "gfx90a");
        assert_eq!(target.generation(), Some(Generation::Gfx9));
        assert_eq!(Target::parse("gfx"), None);
    }

    #[test]
    fn a_target_with_unknown_rules_has_no_family() {
        for name in ["gfx9-4-generic", "gfx1250", "gfx1010", "gfx1170", "gfx1037"] {
            assert_eq!(Target::parse(name).unwrap().family(), None, "{name}");
        }
    }
}
