//! `*_kernel_trace.csv`, which `--kernel-trace` writes: each dispatch of a process.

use std::path::Path;

use super::csv::CsvTable;
use crate::capture::file;
use crate::trace::{Problem, limits};

/// The workgroup size of one dispatch, if the table has it.
pub fn workgroup_size(path: &Path, dispatch: u64) -> Result<Option<[u32; 3]>, Problem> {
    let mut table = CsvTable::new(path, file::open_text(path, limits::TABLE_BYTES)?.0, "Dispatch_Id")?;
    let id = table.required("Dispatch_Id")?;
    let [Some(x), Some(y), Some(z)] = ["X", "Y", "Z"].map(|axis| table.column(&format!("Workgroup_Size_{axis}")))
    else {
        return Ok(None);
    };
    while table.advance()? {
        if table.number(id)? == dispatch {
            let size = [table.number(x)?, table.number(y)?, table.number(z)?];
            return Ok(Some(size.map(|size| u32::try_from(size).unwrap_or(0))));
        }
    }
    Ok(None)
}

/// The first start and the last end among the first dispatches. A table can hold millions, and the processes of one
/// job overlap from the start.
pub fn time_span(path: &Path) -> Result<Option<(u64, u64)>, Problem> {
    const MOST_DISPATCHES: usize = 5000;
    let mut table = CsvTable::new(path, file::open_text(path, u64::MAX)?.0, "Dispatch_Id")?;
    let Some((start, end)) = table.column("Start_Timestamp").zip(table.column("End_Timestamp")) else {
        return Ok(None);
    };
    let mut span: Option<(u64, u64)> = None;
    for _ in 0..MOST_DISPATCHES {
        if !table.advance()? {
            break;
        }
        let (start, end) = (table.number(start)?, table.number(end)?);
        // A dispatch that was not timed has zeros.
        if 0 < start && start <= end {
            span = Some(span.map_or((start, end), |(first, last)| (first.min(start), last.max(end))));
        }
    }
    Ok(span)
}
