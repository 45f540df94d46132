//! Which `.att` files make one dispatch, and whether a decoded capture is of it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::tokens::Stream;
use super::tokens::event::Fault;
use crate::capture::decoded::index::Index;
use crate::capture::{file, run_files};

/// One dispatch's files, each with its shader engine. The first stands for them all.
pub type Files = Vec<(u32, PathBuf)>;

pub fn is_raw(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "att")
}

/// Files go together if their names differ only in the number after `shader_engine_`.
pub fn dispatches<'a>(folder: &Path, names: impl IntoIterator<Item = &'a str>) -> Vec<Files> {
    let split = |name: &'a str| {
        let (start, rest) = name.rsplit_once("shader_engine_")?;
        let (se, end) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        Some(((start, end), se.parse().ok()?))
    };
    let mut found: BTreeMap<(&str, &str), Files> = BTreeMap::new();
    for name in names.into_iter().filter(|name| name.ends_with(".att")) {
        let (key, se) = split(name).unwrap_or(((name, ""), 0));
        found.entry(key).or_default().push((se, folder.join(name)));
    }
    found.into_values().map(sorted).collect()
}

pub fn sorted(mut files: Files) -> Files {
    files.sort();
    files.dedup_by_key(|(se, _)| *se);
    files
}

pub fn dispatches_in(folder: &Path) -> Vec<Files> {
    dispatches(folder, file::names(folder).iter().map(String::as_str))
}

/// Empty files only tie captures to their run. Other programs have `.att` files too, under other names than rocprofv3's.
pub fn hold_tokens(files: &[(u32, PathBuf)]) -> bool {
    files.iter().any(|(_, path)| match run_files::origin(path) {
        Some(_) => path.metadata().is_ok_and(|file| file.len() > 0),
        None => file::open(path, u64::MAX)
            .is_ok_and(|(input, _)| matches!(Stream::open(input), Ok(_) | Err(Fault::Gfx1250))),
    })
}

/// Whether a decoded folder's first traced wave is in the files. `None` if the folder lists no wave.
pub fn are_source_of(files: &[(u32, PathBuf)], index: &Index) -> Option<bool> {
    let (se, begin) = index.waves.iter().filter_map(|wave| Some((wave.se, wave.span?.0))).min()?;
    let own = files.iter().find(|file| file.0 == se);
    Some(own.is_some_and(|(_, path)| super::decode::launch_times(path).contains(&begin)))
}
