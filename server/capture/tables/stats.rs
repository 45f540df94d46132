//! The stats CSV, which repeats the rows of `code.json`.

use std::collections::BTreeSet;
use std::io::BufRead;
use std::path::Path;

use super::csv::CsvTable;
use crate::gpu::{Address, Cycles, Flow};
use crate::trace::{Builder, Code, Function, Problem, Row, RowIndex, Totals, limits};

pub fn parse(path: &Path, input: impl BufRead) -> Result<Code, Problem> {
    let mut table = CsvTable::new(path, input, "Hitcount")?;
    let [codeobj, vaddr, text, hits, latency, source] =
        ["CodeObj", "Vaddr", "Instruction", "Hitcount", "Latency", "Source"].map(|name| table.required(name));
    let codeobj = codeobj?;
    let vaddr = vaddr?;
    let text = text?;
    let hits = hits?;
    let latency = latency?;
    let source = source?;
    let stall = table.column("Stall");
    let idle = table.column("Idle");

    let mut rows = Vec::new();
    while table.advance()? {
        let cycles = |column: Option<usize>| column.map_or(Ok(0), |column| table.number(column)).map(Cycles);
        let row = Row::new(&table.cell(text), table.number(codeobj)?, Address(table.number(vaddr)?));
        let totals = Totals {
            hits: table.number(hits)?,
            latency: cycles(Some(latency))?,
            stall: cycles(stall)?,
            idle: cycles(idle)?,
            ..Totals::default()
        };
        if rows.len() >= limits::INSTRUCTIONS {
            return Err(Problem::too_large(path, "instructions", limits::INSTRUCTIONS as u64));
        }
        rows.push((row, totals, Box::<str>::from(table.cell(source))));
    }
    // Undoes any sorting in a spreadsheet. A header row shares its address with an instruction.
    rows.sort_by_key(|(row, ..)| (row.codeobj, row.vaddr, !row.instruction.text().starts_with(';')));
    if rows.last().is_some_and(|(last, totals, _)| {
        totals.ran() && matches!(last.instruction.flow, Flow::Next | Flow::Branch { .. })
    }) || !(rows.is_empty() || rows.iter().any(|(row, ..)| row.instruction.flow == Flow::End))
    {
        // Every kernel ends, so the file was cut between two rows.
        return Err(Problem::unfinished(path));
    }
    let mut builder = Builder::default();
    for (row, totals, source) in rows {
        builder.push(row, totals, &source).map_err(|cause| Problem::garbled(path, cause))?;
    }
    let (mut code, mut labels) = builder.finish_with_labels();
    if !labels.is_empty() {
        let targets: BTreeSet<RowIndex> = (0..code.rows.len()).filter_map(|row| code.branch_target(row)).collect();
        labels.retain(|label| begins_kernel(&code, label) && !targets.contains(&label.rows.start));
        code.program_mut().split_at(labels);
    }
    Ok(Code { has_stall: stall.is_some(), has_idle: idle.is_some(), ..code })
}

/// The table does not say which tool wrote it. A kernel is aligned, though, and no code runs into it.
fn begins_kernel(code: &Code, label: &Function) -> bool {
    const KERNEL_ALIGNMENT: u64 = 256;
    let before = label.rows.start.checked_sub(1);
    let runs_on =
        |row| code.ran(row) && matches!(code.rows[row].instruction.flow, Flow::Next | Flow::Branch { .. } | Flow::Call);
    label.vaddr.0.is_multiple_of(KERNEL_ALIGNMENT) && !before.is_some_and(runs_on)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::trace::ProblemKind;

    const HEADER: &str = "CodeObj,Vaddr,Instruction,Hitcount,Latency,Stall,Idle,Source\n";

    fn read(text: &str) -> Result<Code, Problem> {
        parse(Path::new("stats.csv"), text.as_bytes())
    }

    #[test]
    fn a_spreadsheets_semicolons_and_sorting_change_nothing() {
        let code = read(
            "CodeObj;Vaddr;Instruction;Hitcount;Latency;Stall;Idle;Source\r\n\
             1;8;s_endpgm;2;90;0;0;\r\n\
             1;4;v_mov_b32 v0, 1;2;8;0;3;k.hip:3\r\n\
             1;4;\"; _Z1kv\";0;0;0;0;k()\r\n;;;;;;;\r\n",
        )
        .unwrap();
        assert_eq!((code.functions[0].name.as_str(), code.total_cost()), ("k()", Cycles(101)));
        assert_eq!(code.rows[0].instruction.text(), "v_mov_b32 v0, 1");
    }

    #[test]
    fn a_label_stays_in_its_kernel_and_a_kernel_named_like_one_does_not() {
        let rows = "1,248,; gemm,0,0,0,0,\n1,248,s_branch 1,1,4,0,0,\n1,252,s_endpgm,0,0,0,0,\n\
                    1,256,; label_tail,0,0,0,0,\n1,256,s_endpgm,1,4,0,0,\n\
                    1,512,; label_smoothing,0,0,0,0,\n1,512,s_endpgm,1,4,0,0,\n";
        let code = read(&format!("{HEADER}{rows}")).unwrap();
        let functions: Vec<_> = code.functions.iter().map(|it| (it.name.as_str(), it.rows.clone())).collect();
        assert_eq!(functions, [("gemm", 0..3), ("label_smoothing", 3..4)]);
    }

    #[test]
    fn a_rounded_number_is_refused() {
        let problem = read(&format!("{HEADER}1,4,s_endpgm,2,1.2E+07,0,0,\n")).unwrap_err();
        assert!(problem.message.contains("Line 2 has \"1.2E+07\""), "{problem}");
    }

    #[test]
    fn a_cut_file_is_unfinished() {
        for rows in [
            "1,4,s_nop 0,2,8,0,0,\n",
            "1,4,s_endpgm,2,8,0,0,\n1,8,s_nop 0,2",
            "1,4,s_endpgm,2,8,0,0,\n1,8,s_nop 0,2,8,0,0,\n",
            "1,4,s_endpgm,2,8,0,0,\"k.hip:4",
        ] {
            assert_eq!(read(&format!("{HEADER}{rows}")).unwrap_err().kind, ProblemKind::Unfinished);
        }
    }
}
