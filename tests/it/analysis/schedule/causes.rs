//! What waits are blamed on. The captures are constructed, and the expected cycles are read off their rows.

use std::fs;
use std::path::Path;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{copy, files_in, fixture, report, wavelens};

struct Reported {
    json: Value,
    /// With its wrapped lines joined.
    text: String,
}

impl Reported {
    fn at(path: &Path) -> Self {
        let text = wavelens(&[&"report", &path, &"--details"]).stdout;
        Self { json: report(path), text: text.split_whitespace().collect::<Vec<_>>().join(" ") }
    }

    fn case(name: &str) -> Self {
        Self::at(&fixture("cases").join(name))
    }

    fn cause(&self, name: &str) -> u64 {
        self.json["captures"][0]["summaries"][0]["causes"][name].as_u64().unwrap_or(0)
    }

    fn line(&self, number: u64, key: &str) -> u64 {
        let lines = self.json["captures"][0]["lines"].as_array().unwrap();
        lines.iter().find(|line| line["line"] == number).unwrap()[key].as_u64().unwrap()
    }

    fn memory_wait(&self, line: u64) -> &str {
        let mut findings = self.json["findings"].as_array().unwrap().iter();
        let finding = findings.find(|finding| finding["code"] == "memory-wait" && finding["line"] == line);
        finding.unwrap()["message"].as_str().unwrap()
    }
}

#[test]
fn a_wait_on_several_counters_goes_to_the_one_that_ended_it() {
    let reported = Reported::case("mixed-wait-blames-lds");
    assert_eq!((reported.cause("load wait"), reported.cause("LDS wait")), (4 * 900, 4 * 56));
    assert_eq!((reported.line(2, "caused"), reported.line(4, "caused")), (4 * 900, 0));
}

#[test]
fn a_wait_that_gfx10_books_as_idle_on_the_next_row_is_a_wait() {
    let reported = Reported::case("gfx10-wait-as-idle");
    let cost = reported.json["captures"][0]["cost"].as_u64().unwrap();
    assert_eq!(cost, 4 * 984);
    assert!((80..=82).contains(&(100 * reported.cause("load wait") / cost)), "{}", reported.text);
    assert!(reported.memory_wait(3).contains("global load"));
    assert_eq!(reported.line(4, "idle"), 4 * 800, "the rows keep AMD's figures");
}

#[test]
fn flat_loads_count_in_order_past_gfx9() {
    assert_eq!(Reported::case("flat-in-order").line(3, "caused"), 900);
}

#[test]
fn a_prefetch_raises_no_counter() {
    let reported = Reported::case("prefetch-gfx1250");
    assert_eq!((reported.line(3, "caused"), reported.line(4, "caused")), (900, 0));
}

#[test]
fn an_atomic_is_no_load_and_has_no_use() {
    let reported = Reported::case("atomic-no-return");
    assert_eq!((reported.cause("atomic wait"), reported.cause("load wait")), (900, 0));
    assert!(reported.memory_wait(3).starts_with("Waiting for this global atomic"));
    assert!(!reported.text.contains("first use") && !reported.text.contains("global load"), "{}", reported.text);
}

#[test]
fn the_first_use_is_the_instruction_that_reads_the_value() {
    let reported = Reported::case("first-use-is-the-wait");
    assert!(reported.memory_wait(3).contains("at scale.hip:1, ahead of its first use at scale.hip:4"));
}

#[test]
fn a_wait_for_a_spill_is_a_scratch_wait() {
    let folder = TempDir::new().unwrap();
    copy(&fixture("cases/flat-in-order"), folder.path());
    let code = files_in(folder.path()).into_iter().find(|path| path.is_dir()).unwrap().join("code.json");
    let spilled =
        fs::read_to_string(&code).unwrap().replace("flat_load_b32 v8, v[0:1]", "scratch_load_b32 v8, off, off");
    fs::write(code, spilled).unwrap();
    let reported = Reported::at(folder.path());
    assert_eq!((reported.cause("scratch wait"), reported.cause("load wait")), (900, 8 + 8));
    assert!(reported.text.contains("The largest cause is waiting for scratch memory"), "{}", reported.text);
}

#[test]
fn idle_time_before_the_first_instruction_is_the_waves_start() {
    let reported = Reported::at(&fixture("looped/gemm"));
    assert_eq!((reported.cause("wave start"), reported.cause("idle")), (4 * 20, 0));
}
