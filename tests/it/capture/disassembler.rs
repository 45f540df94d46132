//! The disassembler: LLVM's own against the captures of the same code objects, and stand-ins that misbehave.
#![cfg(unix)]

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use wavelens::capture::object::ElfFile;
use wavelens::capture::object::disassembler::Disassembler;
use wavelens::trace::{Job, Problem, Row};

use crate::support::{capture, files_in, fixture, read_json, script};

const TILED: &str = "_Z15transpose_tiledPfPKfii";

fn code_object(project: &str, run: &str) -> PathBuf {
    let folders = files_in(&fixture(project).join("traces").join(run)).into_iter().filter(|path| path.is_dir());
    folders.flat_map(|folder| files_in(&folder)).find(|path| path.extension().unwrap() == "out").unwrap()
}

fn rows(disassembler: &Disassembler, object: &Path, symbol: &str, job: &Job) -> Result<Vec<Row>, Problem> {
    let bytes = fs::read(object).unwrap();
    let mut problems = Vec::new();
    let rows = disassembler.functions(&ElfFile::parse(object, &bytes).unwrap(), &bytes, &[symbol], job, &mut problems);
    assert_eq!(problems, []);
    Ok(rows?.remove(0))
}

#[test]
#[ignore = "needs llvm-objdump-22"]
fn rows_have_the_text_addresses_and_lines_of_a_capture() {
    for (project, run, dispatch) in [("transpose", "markers", 2), ("reduce", "markers", 1), ("access", "addresses", 1)]
    {
        let code = read_json(&capture(project, run, dispatch).join("code.json"));
        let (header, listed) = code["code"].as_array().unwrap().split_first().unwrap();
        let symbol = header[0].as_str().unwrap().trim_start_matches("; ");
        let disassembler = Disassembler::new("llvm-objdump-22");
        let rows = rows(&disassembler, &code_object(project, run), symbol, &Job::default()).unwrap();
        assert_eq!(rows.len(), listed.len(), "{project}");
        for (row, listed) in rows.iter().zip(listed) {
            assert_eq!(row.instruction.text(), listed[0].as_str().unwrap().trim());
            assert_eq!(row.vaddr.0, listed[5]);
            let innermost = listed[3].as_str().unwrap().split(" -> ").next().unwrap();
            let recorded = innermost.rsplit(':').next().filter(|line| line.parse::<u32>().is_ok_and(|line| line > 0));
            let line = row.chain.frames().first().and_then(|place| Some(place.as_ref()?.line.to_string()));
            assert_eq!(line.as_deref(), recorded, "{project} {:#x}", row.vaddr.0);
        }
    }
}

#[test]
fn a_disassembler_that_is_missing_old_failing_or_hanging_gets_its_cause_and_remedy() {
    let folder = tempfile::tempdir().unwrap();
    let object = code_object("transpose", "timing");
    let cases = [
        ("echo \"'gfx942' is not a recognized processor for this target\" >&2", "is too old for gfx942"),
        ("echo 'objdump: error: out of luck' >&2; exit 1", "failed on it: objdump: error: out of luck."),
        ("kill -9 $$", "failed on it: signal: 9"),
        ("echo 's_nop 0 // 000000000000: BF800000'", "did not list its instructions"),
        ("sleep 600", "had not finished after 0.2 s"),
    ];
    for (number, (text, cause)) in cases.into_iter().enumerate() {
        let mut disassembler = Disassembler::new(&script(&folder.path().join(number.to_string()), text));
        disassembler.time_limit = text.starts_with("sleep").then_some(Duration::from_millis(200));
        let problem = rows(&disassembler, &object, TILED, &Job::default()).unwrap_err();
        assert!(problem.message.contains(cause) && problem.message.contains("Install ROCm"), "{problem}");
        assert_eq!(problem.path, object);
    }
    let problem = rows(&Disassembler::new("/no/llvm-objdump"), &object, TILED, &Job::default()).unwrap_err();
    assert!(problem.message.contains("names /no/llvm-objdump, which does not exist"), "{problem}");
}

#[test]
fn cancelling_stops_the_disassembler() {
    let folder = tempfile::tempdir().unwrap();
    let started = folder.path().join("started");
    let program = script(&folder.path().join("objdump"), &format!("touch '{}'; sleep 600", started.display()));
    let job = Job::default();
    std::thread::scope(|scope| {
        let reader =
            scope.spawn(|| rows(&Disassembler::new(&program), &code_object("transpose", "timing"), TILED, &job));
        while !started.exists() && !reader.is_finished() {
            std::thread::sleep(Duration::from_millis(5));
        }
        job.cancel();
        assert!(reader.join().unwrap().unwrap_err().is_cancelled());
    });
}
