//! Recorded paths as text. They come from another computer, so the file system has no say here.

/// Removes `.` and resolvable `..`, and turns Windows separators into `/`.
pub fn fold(path: &str) -> String {
    let absolute = path.starts_with(['/', '\\']);
    let mut kept: Vec<&str> = Vec::new();
    for part in components(path) {
        match (part, kept.last()) {
            (".", _) => {}
            ("..", Some(&last)) if last != ".." => drop(kept.pop()),
            ("..", None) if absolute => {}
            _ => kept.push(part),
        }
    }
    format!("{}{}", if absolute { "/" } else { "" }, kept.join("/"))
}

pub fn file_name(path: &str) -> &str {
    components(path).next_back().unwrap_or(path)
}

/// How many components the two paths share, counted from the file name.
pub fn common_suffix(a: &str, b: &str) -> usize {
    components(a).rev().zip(components(b).rev()).take_while(|(a, b)| a == b).count()
}

/// The one candidate that shares the longest suffix with `path`, if there is just one.
pub fn best_match<T: AsRef<str>>(path: &str, candidates: impl IntoIterator<Item = T>) -> Option<T> {
    let mut best = best_by(candidates, |candidate| common_suffix(path, candidate.as_ref()));
    best.pop().filter(|only| best.is_empty() && common_suffix(path, only.as_ref()) > 0)
}

/// Every item with the highest score.
pub fn best_by<T, S: Ord>(items: impl IntoIterator<Item = T>, score: impl Fn(&T) -> S) -> Vec<T> {
    let scored: Vec<(S, T)> = items.into_iter().map(|item| (score(&item), item)).collect();
    let Some(top) = scored.iter().max_by(|a, b| a.0.cmp(&b.0)).map(|(_, item)| score(item)) else {
        return Vec::new();
    };
    scored.into_iter().filter(|(score, _)| *score == top).map(|(_, item)| item).collect()
}

/// What follows `prefix`, when `prefix` is a whole number of the path's leading components.
pub fn strip_prefix<'a>(path: &'a str, prefix: &str) -> Option<&'a str> {
    let prefix = fold(prefix);
    if prefix.is_empty() {
        return (!path.starts_with('/')).then_some(path);
    }
    let rest = path.strip_prefix(prefix.trim_end_matches('/'))?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

/// Whether the path lies in a ROCm, compiler or Python installation.
pub fn is_installed(path: &str) -> bool {
    const PREFIXES: &[&str] = &["/opt/rocm", "/usr/include/", "/usr/lib", "/usr/local/include/", "/opt/rh/"];
    const INSIDE: &[&str] = &["/lib/clang/", "/include/c++/", "/include/hip/hip_", "/device-libs/"];
    // People build ROCm's samples where they lie.
    PREFIXES.iter().any(|prefix| path.starts_with(prefix) && !path.contains("/samples/"))
        || INSIDE.iter().any(|part| path.contains(part))
        || is_packaged(path)
}

/// Whether it lies in a folder that holds other people's code even inside a workspace.
pub fn is_packaged(path: &str) -> bool {
    // A compiler that is built on MLIR, such as FlyDSL, runs from the `python_packages` of its build folder.
    const FOLDERS: &[&str] = &["site-packages", "dist-packages", "python_packages", "amd_detail", "amd_sqtt_marker"];
    components(path).any(|part| FOLDERS.contains(&part))
}

fn components(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.split(['/', '\\']).filter(|part| !part.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folding_keeps_what_it_cannot_resolve() {
        assert_eq!(fold("/opt/rocm/lib/llvm/bin/../../../include/h.h"), "/opt/rocm/include/h.h");
        assert_eq!(fold("././v0.h"), "v0.h");
        assert_eq!(fold("../../a/../main.cpp"), "../../main.cpp");
        assert_eq!(fold("/../a"), "/a");
    }

    #[test]
    fn a_tie_is_no_match() {
        assert_eq!(best_match("a/util.h", ["/w/a/util.h", "/w/b/util.h"]), Some("/w/a/util.h"));
        assert_eq!(best_match("util.h", ["/w/a/util.h", "/w/b/util.h"]), None);
        assert_eq!(best_match("other.h", ["/w/a/util.h"]), None);
    }

    #[test]
    fn a_prefix_ends_at_a_separator() {
        assert_eq!(strip_prefix("/build/src/k.hip", "/build/"), Some("src/k.hip"));
        assert_eq!(strip_prefix("/builder/k.hip", "/build"), None);
        assert_eq!(strip_prefix("/k.hip", "/"), Some("k.hip"));
    }
}
