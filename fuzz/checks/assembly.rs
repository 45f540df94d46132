//! Assembly files, through to their match with a trace.
//!
//! An input is a file's text, the byte 0xff, and a listing with one instruction on each line.

use wavelens::analysis::lines::assembly::match_function;
use wavelens::gpu::Address;
use wavelens::program::Program;
use wavelens::program::assembly::{Assembly, Content, Statement};
use wavelens::trace::{Code, Row};

const MOST_OWN_ROWS: usize = 2_000;

fn code<'a>(instructions: impl Iterator<Item = &'a str>) -> Code {
    let rows = instructions.zip((0..).step_by(4)).map(|(text, address)| Row::new(text, 1, Address(address)));
    Code::unmeasured(Program::new([("k", rows.collect())], |_| None))
}

fn written(statement: &Statement) -> Option<&str> {
    match &statement.content {
        Content::Instruction(text) => Some(text),
        _ => None,
    }
}

pub fn check(input: &[u8]) {
    let mut parts = input.splitn(2, |&byte| byte == 0xff).map(String::from_utf8_lossy);
    let text = parts.next().unwrap_or_default();
    let listing = parts.next().unwrap_or_default();
    let assembly = Assembly::parse(text.lines());
    let line_count = text.lines().count();
    for statement in &assembly.statements {
        assert!(!statement.lines.is_empty() && statement.lines.iter().all(|&line| line < line_count));
    }
    let Some(label) = assembly.labels.values().min_by_key(|label| (label.statement, label.line)) else { return };

    let other = code(listing.lines());
    for function in &other.functions {
        match match_function(&other, function, &assembly, label) {
            Ok(pairs) => {
                assert!(
                    pairs.is_sorted_by(|a, b| a.0 < b.0) && pairs.iter().all(|(row, _)| function.rows.contains(row))
                )
            }
            Err(mismatch) => assert!(mismatch.line.index() < line_count),
        }
    }

    let following = &assembly.statements[label.statement..];
    let own: Vec<&str> = following.iter().map_while(written).take(MOST_OWN_ROWS).collect();
    let same = code(own.iter().copied());
    if let [function] = &same.functions[..]
        && same.has_addresses
    {
        let pairs = match_function(&same, function, &assembly, label).expect("a file matches its own instructions");
        assert_eq!(pairs.len(), own.len());
    }
    let longer = code(own.iter().copied().chain(["s_endpgm"]));
    if let [function] = &longer.functions[..]
        && own.len() == following.len()
    {
        assert!(match_function(&longer, function, &assembly, label).is_err(), "the trace has one instruction more");
    }
}
