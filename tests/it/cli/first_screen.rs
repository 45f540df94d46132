//! What `report` shows without `--details`.

use std::path::Path;

use tempfile::TempDir;

use crate::support::sketch::Sketch;
use crate::support::{files_in, fixture, shared, wavelens};

/// Holds each kernel to a screen, and its hot lines to the order of their shares.
fn screens(path: &Path) -> String {
    let text = wavelens(&[&"report", &path]).stdout;
    let lines: Vec<&str> = text.lines().collect();
    for screen in lines.chunk_by(|before, line| !before.is_empty() || line.starts_with(' ')) {
        let rows = screen.len() - usize::from(screen.last() == Some(&""));
        assert!(rows <= 30 && screen.iter().all(|line| line.chars().count() <= 120), "{}", screen.join("\n"));
        let hot = screen.iter().skip_while(|line| !line.starts_with("  Hot ")).take_while(|line| !line.is_empty());
        let shares: Vec<u32> = hot.filter_map(|line| line.trim_start().split_once('%')?.0.parse().ok()).collect();
        assert!(shares.is_sorted_by(|a, b| a >= b), "{}", screen.join("\n"));
    }
    for words in ["hot-line", "nothing wrong", ": costs", "code_object_id", "other instructions", "run more"] {
        assert!(!text.contains(words), "{words}: {text}");
    }
    text
}

#[test]
fn many_lines_and_findings_give_way_and_details_has_them_all() {
    let mut sketch = Sketch::new("k");
    for line in 10..50 {
        sketch.row("scratch_store_dword off, v1, off", line, 100 + u64::from(line));
    }
    let run = TempDir::new().unwrap();
    sketch.write(run.path(), 1, 1);
    let text = screens(run.path());
    let shown = text.matches("[register-spill]").count();
    assert!(text.contains(&format!("… and {} more findings, which --details lists", 40 - shown)), "{text}");
    assert!(text.contains("spills registers, or keeps private arrays in memory"), "{text}");
    let details = wavelens(&[&"report", &run.path(), &"--details"]).stdout;
    assert_eq!(details.matches("[register-spill]").count(), 40);
    assert_eq!(wavelens(&[&"report", &run.path(), &"--top", &"25"]).stdout.matches(" cyc  k.hip:").count(), 25);
}

#[test]
fn each_kernel_of_the_fixtures_fits_a_screen() {
    for project in ["transpose", "reduce", "access", "looped"] {
        assert!(screens(&fixture(project)).contains("  Hot "));
    }
}

#[test]
fn a_hot_line_is_a_finding_only_for_who_asks() {
    let run = fixture("transpose/traces/timing");
    assert!(wavelens(&[&"report", &run, &"--deny", &"hot-line"]).stdout.contains("hint[hot-line]"));
    assert!(!wavelens(&[&"report", &run, &"--details"]).stdout.contains("hot-line"));
}

#[test]
#[ignore = "needs the hardware captures"]
fn each_hardware_set_fits_a_screen() {
    let is_quick = |set: &&std::path::PathBuf| !set.to_string_lossy().contains("kittens");
    let texts: Vec<String> = files_in(&shared("real")).iter().filter(is_quick).map(|set| screens(set)).collect();
    assert!(texts.iter().any(|text| text.starts_with("vecAddKernel_0 · 32,544 cycles · 14.8 µs at 2.20 GHz")));
}
