//! Location chains, and the paths in them.

use wavelens::source::{Chain, path};

pub fn check(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let chain = Chain::parse(&text);
    assert!(chain.frames().len() <= Chain::MAX_DEPTH);
    assert_eq!(chain.innermost(), chain.places().next());
    let files: Vec<&str> = chain.places().map(|place| &*place.file).take(8).collect();
    for file in &files {
        assert_eq!(path::fold(file), *file, "folding twice changes nothing");
        assert!(!path::file_name(file).is_empty(), "a place names a file");
        assert!(file.ends_with(path::file_name(file)));
        path::is_installed(file);
        if let Some(best) = path::best_match(file, &files) {
            assert_eq!(path::common_suffix(file, best), path::common_suffix(file, file));
        }
        for prefix in &files {
            assert!(path::strip_prefix(file, prefix).is_none_or(|rest| file.ends_with(rest)));
        }
    }
}
