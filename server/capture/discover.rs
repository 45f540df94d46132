//! Tells captures from other files, by what they hold rather than by what they are called.

use std::collections::BTreeSet;
use std::io::ErrorKind::PermissionDenied;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::decoded::code_json;
use super::raw::files::{self as raw, Files};
use super::{file, packed, run_files};
use crate::source::decode;
use crate::trace::{Origin, Problem};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Folder,
    /// The `.att` files of one dispatch, for which the first stands.
    Raw,
    Stats,
    SamplingCsv,
    SamplingJson,
}

impl Format {
    /// Looks into a file only when its name could be a capture's.
    pub fn of_file(path: &Path) -> Option<Self> {
        if raw::is_raw(path) {
            return Some(Self::Raw);
        }
        let name = path.file_name()?.to_str()?.to_ascii_lowercase();
        if !name.ends_with(".csv") && !name.ends_with("results.json") {
            return None;
        }
        let mut start = Vec::new();
        if let Ok((input, _)) = file::open_text(path, u64::MAX) {
            input.take(256).read_to_end(&mut start).ok();
        }
        let start = decode(&start).to_lowercase();
        if name.ends_with(".json") {
            start.contains("\"rocprofiler-sdk-tool\"").then_some(Self::SamplingJson)
        } else if start.contains("instruction_comment")
            || (start.len() < 256 && name.contains("pc_sampling_"))
            || ["pc_sampling_host_trap.csv", "pc_sampling_stochastic.csv"].iter().any(|end| name.ends_with(end))
        {
            Some(Self::SamplingCsv)
        } else {
            let has_header = ["codeobj", "vaddr", "hitcount"].iter().all(|column| start.contains(column));
            (has_header || name.starts_with("stats_ui_output")).then_some(Self::Stats)
        }
    }
}

/// What one folder holds, leaving its subfolders aside.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FolderContents {
    /// The folder itself, or files in it.
    pub captures: Vec<PathBuf>,
    /// Each is a capture too, unless a decoded one is of it.
    pub raw: Vec<Files>,
    pub has_code_objects: bool,
    /// A file that is named as rocprofv3 names its database.
    pub database: Option<PathBuf>,
}

impl FolderContents {
    pub fn among(folder: &Path, files: &[&str], subfolders: &[&str]) -> Self {
        let files: Vec<&str> = files.iter().copied().filter(|name| !packed::is_macos_side_file(name)).collect();
        let named = folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with("ui_output_"));
        // Loading it will say what is wrong.
        let is_locked = || files.is_empty() && folder.read_dir().is_err_and(|error| error.kind() == PermissionDenied);
        let marks =
            |name: &&str| ["code.json", "filenames.json"].contains(&packed::uncompressed_name(name).unwrap_or(name));
        let is_capture = files.iter().chain(subfolders).any(marks)
            || (named && (files.iter().any(|name| name.ends_with(".json")) || is_locked()));
        let mut captures: Vec<PathBuf> = is_capture.then(|| folder.to_owned()).into_iter().collect();
        for name in files.iter().filter(|name| name.ends_with(['v', 'V', 'n'])) {
            // A CSV inside or beside its folder repeats it, as the results JSON repeats a CSV.
            let beside = name.strip_prefix("stats_").and_then(|name| name.strip_suffix(".csv"));
            let repeats_csv =
                |prefix: &str| files.iter().any(|other| other.starts_with(&format!("{prefix}pc_sampling_")));
            if beside.is_some_and(|beside| subfolders.contains(&beside))
                || name.strip_suffix("results.json").is_some_and(repeats_csv)
            {
                continue;
            }
            let path = folder.join(name);
            if Format::of_file(&path).is_some_and(|format| format != Format::Stats || !is_capture) {
                captures.push(path);
            }
        }
        // A packed capture that has not been unpacked here is listed, so that loading it says how to.
        if captures.is_empty() && subfolders.is_empty() {
            captures.extend(files.iter().filter(|name| is_packed_capture(name)).map(|name| folder.join(name)));
        }
        Self {
            captures,
            raw: raw::dispatches(folder, files.iter().copied()),
            has_code_objects: files.iter().any(|name| run_files::object_name(name).is_some()),
            database: files.iter().filter(|name| name.ends_with("_results.db")).min().map(|name| folder.join(name)),
        }
    }

    /// Why a folder shows nothing, when no capture lies near it.
    pub fn undecoded(&self, folder: &Path) -> Option<Problem> {
        let raw = "The raw .att files in this folder are empty. If rocprofv3 or a copy is still running, wait. \
                   Otherwise copy them again, or rerun rocprofv3.";
        let only_objects = "This run left code objects and no trace. It may still be running, or have crashed or been \
                            stopped. Otherwise --kernel-include-regex or --kernel-iteration-range matched no launch, \
                            or no wave ran on the traced CU (--att-target-cu, --att-shader-engine-mask).";
        match self {
            _ if self.raw.iter().any(|files| raw::hold_tokens(files)) => None,
            _ if self.raw.iter().any(|files| run_files::origin(&files[0].1).is_some()) => {
                Some(Problem::new(folder, raw))
            }
            Self { has_code_objects: true, .. } => Some(Problem::new(folder, only_objects)),
            _ => None,
        }
    }

    /// Why the database here is of no use, if it is one.
    pub fn refused_database(&self) -> Option<Problem> {
        file::open(self.database.as_ref()?, u64::MAX).err().filter(|problem| problem.message == packed::DATABASE)
    }
}

fn is_packed_capture(name: &str) -> bool {
    (packed::is_archive(name) || packed::uncompressed_name(name).is_some() || packed::is_workbook(Path::new(name)))
        && (name.contains("ui_output") || name.contains("pc_sampling_"))
}

pub fn no_waves(path: &Path) -> Problem {
    Problem::new(
        path,
        "No wave was decoded. Most often none ran on the traced CU: launch a larger grid, or choose other units with \
         --att-target-cu and --att-shader-engine-mask, and on Radeon --att-simd-select. The trace may also have \
         been taken with --att-no-detail, which records no instructions, or been cut short, or its decoder be too old \
         for the GPU.",
    )
}

/// The table in which rocprofv3 repeats a folder's line costs.
pub fn stats_beside(folder: &Path) -> Option<PathBuf> {
    Some(folder.with_file_name(format!("stats_{}.csv", folder.file_name()?.to_str()?))).filter(|table| table.is_file())
}

/// The capture that a file belongs to.
pub fn owner(path: &Path) -> PathBuf {
    let Some(folder) = path.parent().filter(|_| !path.is_dir()) else { return path.to_owned() };
    let is_capture = |folder: &Path| ["code.json", "filenames.json"].iter().any(|name| folder.join(name).exists());
    let standalone = matches!(Format::of_file(path), Some(Format::SamplingCsv | Format::SamplingJson | Format::Raw));
    if is_capture(folder) && !standalone { folder.to_owned() } else { path.to_owned() }
}

/// The raw dispatches that none of the `decoded` captures names.
pub fn unclaimed<'a>(raw: impl Iterator<Item = &'a Files>, decoded: &[&PathBuf]) -> Vec<&'a Files> {
    let named: BTreeSet<(&Path, Origin)> =
        decoded.iter().filter_map(|capture| capture.parent().zip(run_files::origin(capture))).collect();
    let is_claimed = |file: &Path| {
        let mut folders = file.ancestors().skip(1).take(2);
        run_files::origin(file).is_some_and(|origin| folders.any(|folder| named.contains(&(folder, origin))))
    };
    raw.filter(|files| !is_claimed(&files[0].1)).collect()
}

/// Whether an existing file is one that AMD's tools wrote: a part of any capture, or of its run.
pub fn is_profiler_output(path: &Path) -> bool {
    const OF_RUNS: [&str; 3] = [".att", "_agent_info.csv", "_kernel_trace.csv"];
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_of_run = run_files::object_name(&name).is_some() || OF_RUNS.iter().any(|end| name.ends_with(end));
    path.is_file() && (is_of_run || Format::of_file(path).is_some() || (owner(path) != path && is_capture_file(path)))
}

/// Whether a file in a capture's folder has one of the names that AMD's tools give.
pub fn is_capture_file(path: &Path) -> bool {
    const FIXED: [&str; 5] = ["code.json", "filenames.json", "occupancy.json", "realtime.json", "snapshots.json"];
    const NUMBERED: [&str; 5] = ["se", "shaderdata_", "source_", "other_simd_se", "wstates"];
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let numbered =
        |prefix| name.strip_prefix(prefix).is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    FIXED.contains(&&*name) || NUMBERED.into_iter().any(numbered)
}

/// The file with a capture's instructions. It is written last but for the index, and dates the capture.
pub fn main_file(capture: &Path) -> PathBuf {
    capture.join(code_json::FILE)
}

/// Whether a file's name could be that of a part of a capture or of its run.
pub fn may_be_trace_file(name: &str) -> bool {
    name.starts_with("source_")
        || name.contains("code_object")
        || [".json", ".csv", ".att"].iter().any(|end| name.ends_with(end))
}

/// Whether a file's name could be that of a source file. This rules out a capture's thousands of streams.
pub fn may_be_source_file(name: &str) -> bool {
    !name.ends_with(".json")
}

/// Whether a capture is one file, and so has no folder that could be watched.
pub fn is_lone_file(capture: &Path) -> bool {
    capture.extension().is_some_and(|end| end == "csv" || end == "att")
}
