use serde_json::{Value, json};

use super::*;
use crate::capture::Fault;

const LAYOUT: Layout = Layout { table: "rows", unused: &["skip"] };

/// Hands out a few bytes at a time, so that every token meets the end of the buffer.
struct Trickle<'a>(&'a [u8], usize);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let count = self.1.min(buffer.len());
        self.0.read(&mut buffer[..count])
    }
}

fn scan(text: &[u8], step: usize) -> Result<(Vec<[i64; 3]>, Value), Problem> {
    let mut rows = Rows::new(Trickle(text, step), Path::new("t.json"), LAYOUT, &Job::default());
    let (mut all, mut batch) = (Vec::new(), Vec::new());
    while rows.next_batch(&mut batch)? {
        all.extend(&batch);
    }
    Ok((all, rows.finish()?))
}

/// What serde_json alone makes of the table.
fn reference(text: &[u8]) -> Option<Vec<[i64; 3]>> {
    let document: Value = serde_json::from_slice(text).ok()?;
    let row = |row: &Value| Some([integer(row.get(0)?)?, integer(row.get(1)?)?, integer(row.get(2)?)?]);
    document["wave"]["rows"].as_array()?.iter().map(row).collect()
}

fn random_document(rng: &mut fastrand::Rng, most_rows: usize) -> Value {
    let cell = |rng: &mut fastrand::Rng| match rng.u8(..40) {
        0 => json!(rng.i64(..)),
        1 => json!(f64::from(rng.u16(..))),
        2..20 => json!(rng.u8(..10)),
        _ => json!(rng.u32(..)),
    };
    let rows: Vec<Vec<Value>> = (0..rng.usize(..most_rows))
        .map(|_| (0..if rng.u8(..30) == 0 { 5 } else { 3 }).map(|_| cell(rng)).collect())
        .collect();
    let skipped: Vec<Value> =
        (0..rng.usize(..200)).map(|n| if n == 150 { json!({"a\"]": "]]"}) } else { json!([n, [n]]) }).collect();
    json!({"name": "\"rows\":[", "wave": {"begin": 7, "rows": rows, "skip": skipped, "tail": [1]}})
}

#[test]
fn agrees_with_serde_json_on_valid_documents() {
    let mut rng = fastrand::Rng::with_seed(1);
    for round in 0..200 {
        let mut document = random_document(&mut rng, if round % 20 == 0 { 12_000 } else { 40 });
        let text = if rng.bool() { document.to_string() } else { format!("{document:#}").replace('\n', "\r\n") };
        let (rows, envelope) = scan(text.as_bytes(), [1, 7, 5000, usize::MAX][rng.usize(..4)]).unwrap();
        assert_eq!(Some(rows), reference(text.as_bytes()));
        document["wave"]["rows"] = json!([]);
        document["wave"]["skip"] = json!([]);
        assert_eq!(envelope, document);
    }
}

#[test]
fn damage_to_the_table_is_judged_as_serde_json_judges_it() {
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..3000 {
        let mut text = br#"{"wave":{"rows":[[1,20,3],[400,0,6],[7,8,90],[0,0,0]]}}"#.to_vec();
        let at = rng.usize(17..text.len() - 3);
        match rng.u8(..3) {
            0 => drop(text.remove(at)),
            1 => text.insert(at, *rng.choice(b"0 1,[]-.e\"x").unwrap()),
            _ => text[at] = *rng.choice(b"0 1,[]-.e\"x").unwrap(),
        }
        let scanned = scan(&text, usize::MAX).ok().map(|(rows, _)| rows);
        assert_eq!(scanned, reference(&text), "{}", String::from_utf8_lossy(&text));
    }
}

#[test]
fn every_prefix_is_unfinished() {
    let text = br#"{"wave":{"rows":[[1,20,3], [400,0,6]],"skip":[[1,2]],"end":12}}"#;
    for length in 0..text.len() {
        assert_eq!(scan(&text[..length], usize::MAX).unwrap_err().fault, Fault::Unfinished, "{length}");
    }
}

#[test]
fn a_cancelled_job_stops_the_read() {
    let job = Job::default();
    job.cancel();
    let mut rows = Rows::<3, _>::new(&b"{\"rows\":[[1,2,3]]}"[..], Path::new("t.json"), LAYOUT, &job);
    assert_eq!(rows.next_batch(&mut Vec::new()).unwrap_err().fault, Fault::Cancelled);
}
