//! The row scanner must agree with serde_json, however its input is cut into reads.

use std::io::{self, Read};
use std::path::Path;

use serde_json::Value;
use wavelens::capture::decoded::int_table::{Layout, Rows};
use wavelens::trace::Job;

struct Trickle<'a>(&'a [u8], usize);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.1.min(buffer.len());
        self.0.read(&mut buffer[..count])
    }
}

fn scan<const N: usize>(input: &[u8], table: &'static str, step: usize) -> Option<Vec<[i64; N]>> {
    let layout = Layout { table, unused: &["timeline"] };
    let mut rows = Rows::new(Trickle(input, step), Path::new("wave.json"), layout, &Job::default());
    let mut all = Vec::new();
    let mut batch = Vec::new();
    while rows.next_batch(&mut batch).ok()? {
        all.extend(&batch);
    }
    rows.finish::<Value>().ok().map(|_| all)
}

fn table<const N: usize>(rows: &[Value]) -> Option<Vec<[i64; N]>> {
    let whole = |number: &f64| number.fract() == 0.0 && number.abs() < 2f64.powi(53);
    let integer = |cell: &Value| cell.as_i64().or_else(|| Some(cell.as_f64().filter(whole)? as i64));
    let row = |row: &Value| row.as_array()?.iter().take(N).map(integer).collect::<Option<Vec<_>>>()?.try_into().ok();
    rows.iter().map(row).collect()
}

pub fn check(input: &[u8]) {
    compare::<5>(input, "instructions", "/wave/instructions");
    compare::<6>(input, "records", "/records");
}

fn compare<const N: usize>(input: &[u8], key: &'static str, pointer: &str) {
    let scanned = scan::<N>(input, key, usize::MAX);
    let trickled = scan(input, key, 1 + input.len() % 13);
    let Ok(text) = str::from_utf8(input) else { return };
    match serde_json::from_str::<Value>(text) {
        Ok(document) => {
            assert_eq!(scanned, trickled);
            // The scanner takes the first key that is spelled plainly, at any depth.
            let unambiguous = text.matches(&format!("\"{key}\"")).count() == 1 && !text.contains("\\u");
            if let Some(rows) = document.pointer(pointer).and_then(Value::as_array).filter(|_| unambiguous) {
                assert_eq!(scanned, table(rows));
            }
        }
        // Unused arrays are not validated, and each row has serde_json's whole depth to itself.
        Err(error) if text.contains("\"timeline\"") || error.to_string().contains("recursion") => {}
        Err(_) => assert_eq!((scanned, trickled), (None, None)),
    }
}
