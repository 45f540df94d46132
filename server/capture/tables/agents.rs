//! `*_agent_info.csv`: the processors of the computer that a run was on.

use std::path::Path;

use super::csv::CsvTable;
use crate::capture::file;
use crate::gpu::Target;
use crate::trace::{Agent, Problem, limits};

/// The GPU of a target, if all of that target in the run's `tables` are alike. A table that cannot be read gives none.
pub fn agent<'a>(tables: impl Iterator<Item = &'a Path>, target: &Target) -> Option<Agent> {
    let own = tables.filter(|path| path.to_string_lossy().ends_with("_agent_info.csv"));
    let all = own.flat_map(|path| gpus(path).unwrap_or_default());
    let mut agents = all.filter(|(own, _)| own == target).map(|(_, agent)| agent);
    agents.next()?.filter(|first| agents.all(|other| other.as_ref() == Some(first)))
}

/// Each GPU's target, with its size where the table gives one.
pub fn gpus(path: &Path) -> Result<Vec<(Target, Option<Agent>)>, Problem> {
    /// No GPU comes near this many CUs or shader engines.
    const MOST: u64 = 1 << 12;
    let mut table = CsvTable::new(path, file::open_text(path, limits::SOURCE_BYTES)?.0, "Name")?;
    let name = table.required("Name")?;
    let [cus, engines, product] = ["Cu_Count", "Num_Shader_Banks", "Product_Name"].map(|name| table.column(name));
    let mut gpus = Vec::new();
    while table.advance()? {
        let count =
            |column: Option<usize>| Some(table.number(column?).ok().filter(|it| (1..MOST).contains(it))? as u32);
        let product = product.map(|column| table.cell(column).into_owned()).unwrap_or_default();
        let agent = count(cus).map(|cus| Agent { cus, engines: count(engines), product });
        gpus.extend(Target::parse(&table.cell(name)).map(|target| (target, agent)));
    }
    Ok(gpus)
}
