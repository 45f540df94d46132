//! `se*_perfcounter.json`: hardware counters, polled on each CU.

use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;

use super::index;
use super::int_table::{Layout, Rows};
use crate::capture::file;
use crate::trace::{Job, Problem, Sample, limits};

const LAYOUT: Layout = Layout { table: "data", unused: &[] };

/// Each shader engine's file. The index does not list them.
pub fn files(folder: &Path) -> Vec<(u32, PathBuf)> {
    let counters = |name: String| {
        let [se] = index::numbers(&format!("{}.json", name.strip_suffix("_perfcounter.json")?), ["se"])?;
        Some((se, file::inside(folder, &name).ok()?))
    };
    let mut files: Vec<(u32, PathBuf)> = file::names(folder).into_iter().filter_map(counters).collect();
    files.sort();
    files
}

pub fn read(path: &Path, job: &Job, mut take: impl FnMut(Sample)) -> Result<(), Problem> {
    let mut rows = Rows::<7>::open(path, LAYOUT, job)?;
    let mut batch = Vec::new();
    while rows.next_batch(&mut batch)? {
        for &[time, a, b, c, d, cu, bank] in &batch {
            match (u8::try_from(cu), u8::try_from(bank)) {
                (Ok(cu), Ok(bank)) if time.unsigned_abs() <= limits::COUNT => {
                    take(Sample { time, cu, bank, values: [a, b, c, d] });
                }
                _ => return Err(Problem::garbled(path, "a sample's numbers are out of range")),
            }
        }
    }
    rows.finish::<IgnoredAny>().map(drop)
}
