//! A workgroup's shape, and the shapes that a user gives for kernels whose captures record none.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Threads in x, y and z. Only a shape that the hardware can launch is one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(try_from = "Written")]
pub struct WorkgroupSize([u32; 3]);

/// `"32,8"`, `[32, 8]` or `256`.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a workgroup's shape, such as [32, 8]")]
enum Written {
    Text(String),
    List(Vec<u32>),
    Number(u32),
}

const EXPECTED: &str = "expected one to three sizes, such as 32,8, that make 1 to 1,024 threads";

impl WorkgroupSize {
    pub const MOST_THREADS: u32 = 1024;

    pub fn new(size: [u32; 3]) -> Option<Self> {
        let threads = size.into_iter().try_fold(1u32, u32::checked_mul)?;
        (1..=Self::MOST_THREADS).contains(&threads).then_some(Self(size))
    }

    fn of_list(sizes: &[u32]) -> Option<Self> {
        match *sizes {
            [x] => Self::new([x, 1, 1]),
            [x, y] => Self::new([x, y, 1]),
            [x, y, z] => Self::new([x, y, z]),
            _ => None,
        }
    }

    pub fn get(self) -> [u32; 3] {
        self.0
    }

    pub fn threads(self) -> u32 {
        self.0.iter().product()
    }
}

impl FromStr for WorkgroupSize {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let sizes: Option<Vec<u32>> = text.split(',').map(|size| size.trim().parse().ok()).collect();
        sizes.and_then(|sizes| Self::of_list(&sizes)).ok_or(EXPECTED)
    }
}

impl TryFrom<Written> for WorkgroupSize {
    type Error = &'static str;

    fn try_from(written: Written) -> Result<Self, Self::Error> {
        match written {
            Written::Text(text) => text.parse(),
            Written::List(sizes) => Self::of_list(&sizes).ok_or(EXPECTED),
            Written::Number(x) => Self::of_list(&[x]).ok_or(EXPECTED),
        }
    }
}

/// `32 × 8`.
impl fmt::Display for WorkgroupSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            [x, 1, 1] => write!(f, "{x}"),
            [x, y, 1] => write!(f, "{x} × {y}"),
            [x, y, z] => write!(f, "{x} × {y} × {z}"),
        }
    }
}

/// By the name of a kernel, or `*` for any other.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
pub struct GivenWorkgroups(BTreeMap<String, WorkgroupSize>);

impl GivenWorkgroups {
    const ANY: &str = "*";

    pub fn for_all(size: WorkgroupSize) -> Self {
        Self([(Self::ANY.to_owned(), size)].into())
    }

    /// The most exact key wins: the symbol, then the name with its parameters, without them, without its template
    /// arguments, and without its namespaces.
    pub fn of(&self, symbol: &str, name: &str) -> Option<WorkgroupSize> {
        Self::keys(symbol, name).into_iter().chain([Self::ANY]).find_map(|key| self.0.get(key).copied())
    }

    /// Whether the shape is meant for this kernel, and not just for any.
    pub fn names(&self, symbol: &str, name: &str) -> bool {
        Self::keys(symbol, name).into_iter().any(|key| self.0.contains_key(key))
    }

    /// The key that holds for one instantiation, whatever its parameters become.
    pub fn key(name: &str) -> &str {
        Self::keys("", name)[2]
    }

    fn keys<'a>(symbol: &'a str, name: &'a str) -> [&'a str; 5] {
        let name = name.strip_prefix("void ").unwrap_or(name);
        let local = name.trim_start_matches("(anonymous namespace)::");
        let instance = local.split('(').next().unwrap_or(local);
        let template = instance.split('<').next().unwrap_or(instance);
        let bare = template.rsplit("::").next().unwrap_or(template);
        [symbol, name, instance, template, bare]
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_kernel_takes_the_shape_of_its_most_exact_name() {
        let given = json!({ "gemm": "16, 16", "gemm<64>": [32, 8], "_Z4copyv": 128, "*": [4, 4, 4] });
        let given: GivenWorkgroups = serde_json::from_value(given).unwrap();
        let shape = |symbol, name| given.of(symbol, name).unwrap().to_string();
        assert_eq!(shape("", "void gemm<64>(float*)"), "32 × 8");
        assert_eq!(shape("", "blas::gemm<32>(float*)"), "16 × 16");
        assert_eq!(shape("_Z4copyv", "copy()"), "128");
        assert_eq!(shape("", "gemm_splitk"), "4 × 4 × 4");
    }

    #[test]
    fn a_shape_that_cannot_be_launched_is_refused() {
        for text in ["", "0", "1025", "32,33", "1,1,1,1", "32x8", "-1", "65536,65536"] {
            assert_eq!(text.parse::<WorkgroupSize>(), Err(EXPECTED), "{text}");
        }
    }
}
