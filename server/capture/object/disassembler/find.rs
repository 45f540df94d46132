//! Which `llvm-objdump` to run. Nothing here depends on the current folder, which may be a stranger's project.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::capture::tool::places::{self, Environment};

const NAME: &str = "llvm-objdump";
const VARIABLE: &str = "WAVELENS_OBJDUMP";

/// The one that the user chose, or else ROCm's copies and then those on `PATH`, the newest first.
pub fn programs(setting: &str, root: &Path, environment: Environment<'_>) -> Result<Vec<PathBuf>, String> {
    let variable = environment(VARIABLE).unwrap_or_default();
    for (source, choice) in [("The setting `objdump`", setting), (VARIABLE, &variable.to_string_lossy())] {
        if !choice.is_empty() {
            return chosen(choice, environment).map(|program| vec![program]).map_err(|why| {
                format!(
                    "{source} names {choice}, which {why}. Give the whole path of an llvm-objdump, or leave it empty."
                )
            });
        }
    }
    let rocms = places::rocm_prefixes(root, environment).into_iter().flat_map(|prefix| places::installation(&prefix));
    let in_rocm =
        rocms.flat_map(|rocm| ["llvm/bin", "lib/llvm/bin"].map(|bin| rocm.join(bin).join(places::executable(NAME))));
    let mut on_path: Vec<PathBuf> =
        places::folders(environment, "PATH").iter().flat_map(|folder| places::starting_with(folder, NAME)).collect();
    on_path.retain(|path| path.ends_with(places::executable(NAME)) || number_after(path, "llvm-objdump-").is_some());
    // One that does not tell its version was put there by hand, and so comes first.
    on_path.sort_by_cached_key(|path| Reverse(version(path).unwrap_or(u32::MAX)));
    let mut seen = BTreeSet::new();
    let is_new = |path: &PathBuf| path.is_file() && path.canonicalize().is_ok_and(|real| seen.insert(real));
    Ok(in_rocm.chain(on_path).filter(is_new).collect())
}

fn chosen(choice: &str, environment: Environment<'_>) -> Result<PathBuf, &'static str> {
    let in_home = choice.strip_prefix("~/").zip(std::env::home_dir()).map(|(rest, home)| home.join(rest));
    let path = in_home.unwrap_or_else(|| choice.into());
    if path.is_absolute() {
        Some(path).filter(|path| path.is_file()).ok_or("does not exist")
    } else if choice.contains(['/', '\\']) {
        Err("is a relative path")
    } else {
        places::on_path(environment, choice).ok_or("is not on PATH")
    }
}

/// From a name such as `llvm-objdump-22`, or a link to one such as `/usr/lib/llvm-22/bin/llvm-objdump`.
fn version(path: &Path) -> Option<u32> {
    let real = path.canonicalize().ok()?;
    let named = [path, &real].into_iter().find_map(|path| number_after(path, "llvm-objdump-"));
    named.or_else(|| real.ancestors().find_map(|folder| number_after(folder, "llvm-")))
}

fn number_after(path: &Path, start: &str) -> Option<u32> {
    path.file_name()?.to_str()?.strip_prefix(start)?.split('.').next()?.parse().ok()
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn the_choice_comes_first_then_rocm_then_the_newest() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path();
        let expected = ["opt/rocm/llvm/bin/llvm-objdump", "b/llvm-objdump-22", "a/llvm-objdump", "a/llvm-objdump-9"];
        for name in [expected[0], expected[1], expected[3], "llvm-14/bin/llvm-objdump", "a/llvm-objdump.txt", "own"] {
            fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
            fs::write(root.join(name), "").unwrap();
        }
        std::os::unix::fs::symlink(root.join("llvm-14/bin/llvm-objdump"), root.join("a/llvm-objdump")).unwrap();
        let find = |setting: &str, variable: &str| {
            programs(setting, root, &|name| match name {
                "PATH" => Some(std::env::join_paths([root.join("a"), root.join("b")]).unwrap()),
                VARIABLE => Some(variable.into()),
                _ => None,
            })
        };
        assert_eq!(find("", "").unwrap(), expected.map(|name| root.join(name)));
        assert_eq!(find("", "llvm-objdump-9").unwrap(), [root.join("a/llvm-objdump-9")]);
        assert_eq!(find(root.join("own").to_str().unwrap(), "llvm-objdump-9").unwrap(), [root.join("own")]);
        assert!(find("", "absent").unwrap_err().starts_with("WAVELENS_OBJDUMP names absent, which is not on PATH."));
        assert!(find("tools/objdump", "").unwrap_err().contains("is a relative path"));
    }

    #[test]
    fn the_current_folder_is_never_searched() {
        assert_eq!(places::folders(&|_| Some(".::bin:/usr/bin".into()), "PATH"), [Path::new("/usr/bin")]);
    }
}
