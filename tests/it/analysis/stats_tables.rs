//! Line costs of every fixture, against sums of the stats CSV that lies beside each capture.
//!
//! The binary reads `code.json` and the test reads the CSV, so the two share neither input nor code.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use crate::support::{files_in, fixture, report, stats_table};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Row {
    instruction: String,
    latency: u64,
    idle: u64,
    source: String,
}

/// A file and a line number.
type Line = (String, u64);

#[derive(Debug, Default, PartialEq)]
struct Sums {
    cost: u64,
    unattributed: u64,
    instrumentation: u64,
    own: BTreeMap<Line, u64>,
    total: BTreeMap<Line, u64>,
}

#[test]
fn line_costs_are_the_sums_of_the_stats_table() {
    let captures = captures();
    assert!(captures.len() >= 19, "{captures:?}");
    for capture in captures {
        let expected = sum_table(&stats_table(&capture));
        assert!(!expected.total.is_empty(), "{}", capture.display());
        let report = report(&capture);
        assert_eq!(report["captures"].as_array().unwrap().len(), 1, "{}", capture.display());
        assert_eq!(sum_report(&report["captures"][0]), expected, "{}", capture.display());
    }
}

fn captures() -> Vec<PathBuf> {
    let mut captures = Vec::new();
    for project in files_in(&fixture("")) {
        let traces = project.join("traces");
        if !traces.is_dir() {
            continue;
        }
        for run in files_in(&traces) {
            captures.extend(files_in(&run).into_iter().filter(|path| path.join("code.json").exists()));
        }
    }
    captures
}

/// Lines without cost are left out, so that it does not matter whether a report lists them.
fn add(sums: &mut BTreeMap<Line, u64>, line: &Line, cost: u64) {
    if cost > 0 {
        *sums.entry(line.clone()).or_default() += cost;
    }
}

fn sum_report(capture: &Value) -> Sums {
    let number = |value: &Value| value.as_u64().unwrap();
    let mut sums = Sums {
        cost: number(&capture["cost"]),
        unattributed: number(&capture["unattributed"]),
        instrumentation: number(&capture["instrumentation"]),
        ..Sums::default()
    };
    for entry in capture["lines"].as_array().unwrap() {
        let line = (entry["file"].as_str().unwrap().to_owned(), number(&entry["line"]));
        add(&mut sums.own, &line, number(&entry["self"]));
        add(&mut sums.total, &line, number(&entry["total"]));
    }
    sums
}

fn sum_table(table: &Path) -> Sums {
    let rows: Vec<Row> = csv::Reader::from_path(table).unwrap().deserialize().map(Result::unwrap).collect();
    let mut sums = Sums::default();
    for (row, is_marker) in rows.iter().zip(marker_rows(&rows)) {
        let cost = row.latency + row.idle;
        sums.cost += cost;
        // A wait among marker instructions is the program's own delay.
        if is_marker && !row.instruction.starts_with("s_wait") {
            sums.instrumentation += cost;
            continue;
        }
        let chain = chain(&row.source);
        match chain.first() {
            Some(innermost) => add(&mut sums.own, innermost, cost),
            None => sums.unattributed += cost,
        }
        for line in &chain {
            add(&mut sums.total, line, cost);
        }
    }
    sums
}

/// Gives each line of an inline chain once, innermost first. A frame such as `matrix.h:?` has no line.
fn chain(source: &str) -> Vec<Line> {
    let mut chain = Vec::new();
    for frame in source.split(" -> ") {
        let Some((file, number)) = frame.rsplit_once(':') else { continue };
        let Ok(number @ 1..) = number.parse::<u64>() else { continue };
        let line = (file.replace("/./", "/"), number);
        if !chain.contains(&line) {
            chain.push(line);
        }
    }
    chain
}

/// Says which rows write markers. It knows only the three shapes that AMD's pass gave the fixtures.
fn marker_rows(rows: &[Row]) -> Vec<bool> {
    let last_before = |end: usize, start: &str| rows[..end].iter().rposition(|row| row.instruction.starts_with(start));
    let mut is_marker = vec![false; rows.len()];
    let mut block_start = None;
    for (index, row) in rows.iter().enumerate() {
        let text = row.instruction.as_str();
        if text.starts_with("s_ttracedata_imm") {
            is_marker[index] = true;
        } else if text == "s_ttracedata" {
            // A plain marker moves its word to m0, and writes it.
            let setter = last_before(index, "s_mov_b32 m0, ").unwrap();
            is_marker[setter..=index].fill(true);
            let word = rows[setter].instruction.trim_start_matches("s_mov_b32 m0, ");

            // A packed marker first builds the word from the clock, in one register.
            if let Some(clock) = last_before(setter, &format!("s_getreg_b32 {word}, hwreg(HW_REG_SHADER_CYCLES"))
                && !is_marker[clock]
            {
                for between in clock..setter {
                    is_marker[between] |= rows[between].instruction.contains(&format!(" {word}, "));
                }
            }

            // An address block writes a header and the lane mask, and then loops over the lanes.
            if word == "exec_lo" {
                block_start = last_before(setter, "s_mov_b32 m0, ");
            }
        } else if let Some(start) = block_start
            && is_backward_branch(text)
            && rows[index - 1].instruction == "s_ttracedata"
        {
            is_marker[start..=index].fill(true);
        }
    }
    is_marker
}

/// A branch's offset is printed as an unsigned 16-bit number.
fn is_backward_branch(text: &str) -> bool {
    text.strip_prefix("s_cbranch_scc1 ").is_some_and(|offset| offset.parse::<u16>().unwrap() >= 0x8000)
}
