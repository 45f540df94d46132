use serde_json::{Value, json};

use super::*;
use crate::trace::ProblemKind;

const LAYOUT: Layout = Layout { table: "rows", unused: &["skip"] };

/// Hands out a few bytes at a time, so that every token meets the end of the buffer.
struct Trickle<'a>(&'a [u8], usize);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let count = self.1.min(buffer.len());
        self.0.read(&mut buffer[..count])
    }
}

fn scan<const N: usize>(text: &[u8], step: usize) -> Result<(Vec<[i64; N]>, Value), Problem> {
    let mut rows = Rows::new(Trickle(text, step), Path::new("t.json"), LAYOUT, &Job::default());
    let mut all = Vec::new();
    let mut batch = Vec::new();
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

/// The first row goes to serde_json and the last few to the scalar scanner, so the damage lies between
/// others, and after its own sound twin has made the shape known.
#[test]
fn long_tables_of_every_shape_are_judged_as_serde_json_judges_them() {
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..20_000 {
        let widest = *rng.choice(&[2, 5, 9, 19]).unwrap();
        let comma = *rng.choice(&[",", ",", ", "]).unwrap();
        let columns = *rng.choice(&[5, 6, 6, 6, 7, 11]).unwrap();
        let mut number = |column| {
            let digits = rng.u32(1..=if column < 2 { 19 } else { widest });
            rng.u64(..10u64.pow(digits)).to_string()
        };
        let row = format!("{comma}[{}]", (0..columns).map(&mut number).collect::<Vec<_>>().join(comma));
        let mut twin = row.clone().into_bytes();
        let at = rng.usize(..twin.len());
        match rng.u8(..5) {
            0 => drop(twin.remove(at)),
            1 => twin.insert(at, *rng.choice(b"0 1,[]-.e/:").unwrap()),
            2 => twin[at] = rng.u8(..128),
            3 => twin[at] = b'0',
            _ => {}
        }
        let twin = String::from_utf8(twin).unwrap();
        let filler = ",[1,2,3,4,5,6]".repeat(10);
        let text = format!(r#"{{"rows":[[0,0,0,0,0,0]{row}{twin}{filler}]}}"#);
        let first_six = |row: &Value| (0..6).map(|index| integer(row.get(index)?)).collect::<Option<Vec<i64>>>();
        let wanted: Option<Vec<Vec<i64>>> = serde_json::from_str(&text)
            .ok()
            .and_then(|it: Value| it["rows"].as_array()?.iter().map(first_six).collect());
        let scanned = scan::<6>(text.as_bytes(), usize::MAX).ok().map(|(rows, _)| rows.iter().map(Vec::from).collect());
        assert_eq!(scanned, wanted, "{text}");
    }
}

#[test]
fn every_prefix_is_unfinished() {
    let text = br#"{"wave":{"rows":[[1,20,3], [400,0,6]],"skip":[[1,2]],"end":12}}"#;
    for length in 0..text.len() {
        assert_eq!(scan::<3>(&text[..length], usize::MAX).unwrap_err().kind, ProblemKind::Unfinished, "{length}");
    }
}

#[test]
fn a_cancelled_job_stops_the_read() {
    let job = Job::default();
    job.cancel();
    let mut rows = Rows::<3, _>::new(&b"{\"rows\":[[1,2,3]]}"[..], Path::new("t.json"), LAYOUT, &job);
    assert_eq!(rows.next_batch(&mut Vec::new()).unwrap_err().kind, ProblemKind::Cancelled);
}
