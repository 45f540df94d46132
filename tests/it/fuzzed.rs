//! Replays the inputs on which the fuzz targets once failed. See `fuzz/README.md`.

use std::path::Path;

use crate::support::files_in;

#[path = "../../fuzz/checks"]
mod checks {
    pub mod assembly;
    pub mod csv;
    pub mod elf;
    pub mod funcmap;
    pub mod locations;
    pub mod markers;
    pub mod rows;
}

#[test]
fn old_failures_stay_fixed() {
    let inputs = files_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz/regressions"));
    assert!(!inputs.is_empty());
    for path in inputs {
        let name = path.file_name().unwrap().to_string_lossy();
        let check = match name.split('-').next().unwrap() {
            "assembly" => checks::assembly::check,
            "csv" => checks::csv::check,
            "elf" => checks::elf::check,
            "funcmap" => checks::funcmap::check,
            "locations" => checks::locations::check,
            "markers" => checks::markers::check,
            "rows" => checks::rows::check,
            _ => panic!("{name} does not start with a target's name"),
        };
        let input = std::fs::read(&path).unwrap();
        assert!(std::panic::catch_unwind(|| check(&input)).is_ok(), "{name}");
    }
}

#[test]
fn assembly_may_end_anywhere() {
    let text = std::fs::read(crate::support::fixture("assembly/by-hand.s")).unwrap();
    for end in (0..text.len()).step_by(7) {
        checks::assembly::check(&[&text[..end], b"\xffs_nop 0\ns_branch 65534\ns_endpgm"].concat());
    }
}
