//! `*_kernel_trace.csv`, which `--kernel-trace` writes: each dispatch of a process.

use std::path::Path;

use super::csv_table::CsvTable;
use super::file;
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
