//! What is known of every capture, chosen or not.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use crate::analysis::Analysis;
use crate::analysis::launch::work::Work;
use crate::analysis::lines::costs::{Instrumentation, Kernel, LoadedTrace};
use crate::gpu::{Cycles, Target};
use crate::source::{FileName, Line, RecordedLine, SourceFiles, Text};
use crate::trace::{ProcessTimes, Run, Unit};

/// A capture, as far as it is loaded.
#[derive(Clone)]
pub struct CaptureEntry {
    pub summary: Arc<CaptureSummary>,
    pub sources: Arc<SourceFiles>,
    pub loaded: Option<Arc<LoadedTrace>>,
    pub analysis: Option<Arc<Analysis>>,
    /// Its files are gone or overwritten. It remains as a baseline or a pin.
    pub is_retired: bool,
    /// When it appeared, or else when it was retired, on a counter that only grows.
    pub since: u64,
}

/// What stays in memory of every capture.
#[derive(Clone, Debug)]
pub struct CaptureSummary {
    pub path: PathBuf,
    /// The file that stands for it where an editor needs one.
    pub main_file: PathBuf,
    /// It is a table that repeats the totals of a whole capture.
    pub is_stats_csv: bool,
    /// It is a compiler's product, and nothing of it was measured.
    pub is_build: bool,
    /// AMD's decoder has left nothing of it.
    pub is_raw: bool,
    /// It is raw and has never been shown, so only its first kernels are known, and none of its costs.
    pub is_undecoded: bool,
    /// The size of the raw files that showing it calls for.
    pub bytes_to_decode: u64,
    pub run: Run,
    pub device: Device,
    pub activity: Option<ProcessTimes>,
    pub dispatch: Option<u64>,
    /// The time of its files, or when it was first seen if that lies in the future.
    pub modified: SystemTime,
    /// The time of its files, if it lay in the future.
    pub future_time: Option<SystemTime>,
    pub target: Option<Target>,
    pub unit: Unit,
    pub kernels: Vec<KernelSummary>,
    pub files: BTreeMap<FileName, RecordedFile>,
    pub has_waves: bool,
    pub has_markers: bool,
    /// It covers the instructions and their counts, and so tells a rerun from a file that was only touched.
    pub digest: u64,
}

/// The process and the GPU of a capture. Those of one run are peers.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Device {
    /// What the run would be called if it had no other process.
    pub process: String,
    pub agent: Option<u64>,
}

#[derive(Clone, Debug)]
pub struct KernelSummary {
    pub name: String,
    pub cost: Cycles,
    pub waves: u64,
    /// For an editor's list, which has captures that are never loaded. It is left out where launches are many.
    pub work: Option<Work>,
    /// It may have run for longer than `work` shows.
    pub is_cut: bool,
    pub instrumentation: Instrumentation,
    pub fingerprint: u64,
    pub home: Option<RecordedLine>,
}

/// What a capture holds of one source file.
#[derive(Clone, Debug)]
pub struct RecordedFile {
    pub name: FileName,
    pub copy: Option<PathBuf>,
    /// The text of the copy.
    pub text: Option<Arc<Text>>,
    pub checksum: Option<[u8; 16]>,
    /// The lines with instructions, when nothing else can show that a text is the compiled one.
    pub lines: Vec<Line>,
}

impl KernelSummary {
    pub fn of(kernel: &Kernel) -> Self {
        Self {
            name: kernel.name.clone(),
            cost: kernel.cost,
            waves: kernel.traced_waves(),
            work: None,
            is_cut: false,
            instrumentation: kernel.instrumentation,
            fingerprint: kernel.fingerprint,
            home: kernel.compiled.home.clone(),
        }
    }
}

impl CaptureSummary {
    /// Later is greater.
    pub fn recency(&self) -> (SystemTime, Option<SystemTime>, Option<u64>, &Path) {
        (self.modified, self.future_time, self.dispatch, &self.path)
    }

    /// Names this capture even after another has taken its folder.
    pub fn id(&self) -> String {
        format!("{}#{:08x}", self.path.display(), self.digest as u32)
    }
}
