//! Exports, read back. `tests/perfetto/run` puts them through the real consumers.

mod addresses;
mod flames;
mod timelines;
mod windows;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{fs, slice};

use crate::support::editor::{Editor, Project};
use crate::support::marker_capture::{Constructed, EXIT, enter, slot};
use crate::support::{capture, capture_in, copy, files_in, fixture, wavelens, write};
use serde_json::Value;
use strum::VariantArray;
use tempfile::TempDir;
use wavelens::analysis::filter::Filter;
use wavelens::export::{self, Error, Format};
use wavelens::trace::{Job, Problem};

/// An export of some captures, in this order.
#[derive(Clone)]
struct Request<'a> {
    captures: &'a [PathBuf],
    format: Format,
    filter: Filter,
    instructions: bool,
    job: Job,
    announce: &'a dyn Fn(u64),
}

impl<'a> Request<'a> {
    fn new(captures: &'a [PathBuf], format: Format) -> Self {
        Self {
            captures,
            format,
            filter: Filter::default(),
            instructions: false,
            job: Job::default(),
            announce: &|_| {},
        }
    }

    fn write(&self, out: &mut dyn Write, problems: &mut Vec<Problem>) -> Result<(), Error> {
        let Self { captures, format, filter, instructions, job, announce } = self.clone();
        let existing = captures.iter().filter(|path| path.exists());
        let inputs: Vec<_> = existing.map(|path| Ok(crate::support::load(path, problems))).collect();
        export::write(
            &export::Request { format, filter, instructions, job, announce },
            inputs.into_iter(),
            out,
            problems,
        )
    }

    fn to_file(&self, path: &Path) -> Result<(), Error> {
        let entries = crate::support::survey(&self.captures[0]).entries().to_vec();
        wavelens::workspace::export::to_file(path, &entries, |out| self.write(out, &mut Vec::new()))
    }
}

fn attempt(request: &Request<'_>) -> (Result<(), Error>, Vec<u8>, Vec<Problem>) {
    let mut bytes = Vec::new();
    let mut problems = Vec::new();
    (request.write(&mut bytes, &mut problems), bytes, problems)
}

fn filtered(captures: &[PathBuf], format: Format, filter: Filter) -> Vec<u8> {
    let (result, bytes, _) = attempt(&Request { filter, ..Request::new(captures, format) });
    result.unwrap();
    bytes
}

fn exported(capture: &Path, format: Format) -> Vec<u8> {
    filtered(&[capture.to_owned()], format, Filter::default())
}

fn json(bytes: &[u8]) -> Value {
    serde_json::from_slice(bytes).unwrap()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

#[test]
fn a_format_that_the_capture_cannot_supply_names_the_missing_input_and_writes_nothing() {
    let timing = capture("transpose", "timing", 1);
    let lone = TempDir::new().unwrap();
    copy(&timing.join("code.json"), &lone.path().join("code.json"));
    let nowhere = Filter { cu: Some(99), ..Filter::default() };
    let mut cases = vec![
        (timing.clone(), Format::Addresses, Filter::default(), "SQTT_TRACE_ADDRESSES"),
        (capture("transpose", "markers", 1), Format::Addresses, Filter::default(), "SQTT_TRACE_ADDRESSES"),
        (lone.path().to_owned(), Format::Perfetto, Filter::default(), "occupancy.json"),
        (lone.path().to_owned(), Format::Folded, nowhere.clone(), "wave files"),
        (lone.path().join("absent"), Format::Chrome, Filter::default(), "No capture could be read"),
    ];
    cases.extend(
        Format::VARIANTS
            .iter()
            .map(|&format| (capture("transpose", "addresses", 1), format, nowhere.clone(), "--cu 99")),
    );
    for (path, format, filter, hint) in cases {
        let (result, bytes, _) = attempt(&Request { filter, ..Request::new(&[path], format) });
        assert!(matches!(&result, Err(Error::Nothing(reason)) if reason.contains(hint)), "{format:?}: {result:?}");
        assert!(bytes.is_empty());
    }
}

#[test]
fn each_flag_reaches_its_filter() {
    let run = fixture("transpose/traces/markers");
    let captures = [1, 2].map(|n| capture("transpose", "markers", n));
    let chrome = || Request::new(&captures, Format::Chrome);
    let only = |filter| Request { filter, ..chrome() };
    // Slices lie on other lines when the sources are at hand, so their tracks and times are compared.
    let outline = |bytes: &[u8]| -> Vec<String> {
        let file = json(bytes);
        list(&file["traceEvents"]).iter().map(|it| format!("{} {} {}", it["name"], it["tid"], it["ts"])).collect()
    };
    let mut seen = Vec::new();
    for (flag, request) in [
        ("--min-share=1", chrome()),
        ("--instructions", Request { instructions: true, ..chrome() }),
        ("--kernel=tiled", only(Filter { kernel: Some("tiled".into()), ..Filter::default() })),
        ("--cu=1", only(Filter { cu: Some(1), ..Filter::default() })),
        ("--simd=1", only(Filter { simd: Some(1), ..Filter::default() })),
        ("--wave=1", only(Filter { wave: Some(1), ..Filter::default() })),
    ] {
        let ours = outline(wavelens(&[&"export", &run, &"--format=chrome", &flag]).stdout.as_bytes());
        assert!(ours == outline(&attempt(&request).1), "{flag}");
        assert!(!seen.contains(&ours), "{flag}");
        seen.push(ours);
    }
}

#[test]
fn odd_names_stay_names_in_every_format() {
    const NAME: &str = "a \"b\";c\\\nd";
    let written =
        Constructed::with(&format!("U:1:{NAME}")).wave(slot(0, 1, 0, 0), 0, 10, &[(0, enter(1)), (10, EXIT)]).write();
    assert_eq!(String::from_utf8(exported(&written.path, Format::Folded)).unwrap(), "k;a \"b\"；c\\\\nd 10\n");
    assert_eq!(json(&exported(&written.path, Format::Speedscope))["shared"]["frames"][1]["name"], NAME);
    for format in [Format::Chrome, Format::Perfetto] {
        let slices = timelines::slices(format, &exported(&written.path, format));
        assert_eq!(slices.iter().filter(|slice| slice.name == NAME).count(), 1);
    }
}

#[test]
fn a_failure_leaves_no_file_and_an_older_export_as_it_was() {
    let folder = TempDir::new().unwrap();
    let captures = [capture("reduce", "markers", 1)];
    let path = folder.path().join("out");
    let to_file = |request: &Request<'_>| request.to_file(&path);
    let cancelled = Request::new(&captures, Format::Chrome);
    cancelled.job.cancel();
    assert!(matches!(to_file(&cancelled), Err(Error::Cancelled)));
    assert!(files_in(folder.path()).is_empty());

    write(&path, "older");
    assert!(matches!(to_file(&Request::new(&captures, Format::Addresses)), Err(Error::Nothing(_))));
    assert_eq!(fs::read(&path).unwrap(), b"older");
    to_file(&Request::new(&captures, Format::Chrome)).unwrap();
    assert_eq!(fs::read(&path).unwrap(), exported(&captures[0], Format::Chrome));
    assert_eq!(files_in(folder.path()), slice::from_ref(&path));
}

#[test]
fn a_captures_own_file_is_never_overwritten() {
    let run = TempDir::new().unwrap();
    copy(&fixture("reduce/traces/markers"), run.path());
    let captures = [capture_in(run.path(), 1)];
    let result = Request::new(&captures, Format::Chrome).to_file(&captures[0].join("code.json"));
    assert!(result.unwrap_err().to_string().contains("part of the capture"));
}

#[test]
fn a_source_is_never_overwritten() {
    let project = Project::empty();
    copy(&fixture("cases/export-replaces-source"), &project.root);
    let source = fs::read(project.path("k.hip")).unwrap();
    write(&project.path("unnamed.CPP"), &source);
    let mut names = vec!["k.hip", "unnamed.CPP", "cap/source_0_k.hip"];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("k.hip", project.path("link.txt")).unwrap();
        names.push("link.txt");
    }
    let mut editor = Editor::start(&project.root);
    editor.until_captures(1);
    for name in names {
        let path = project.path(name);
        let before = fs::read(&path).unwrap();
        let ran = wavelens(&[&"export", &project.path("cap"), &"--format=folded", &"-o", &path]);
        assert!(ran.status == 2 && ran.stderr.contains("choose another name"), "{ran:?}");
        let answer = editor.try_request("wavelens/export", serde_json::json!({ "format": "folded", "output": path }));
        assert!(answer.to_string().contains("choose another name"), "{answer}");
        assert_eq!(fs::read(&path).unwrap(), before);
    }
    // A capture can name a source of any extension.
    let run = Constructed::with("").code("s_endpgm | /w/k.tmpl:1").write();
    write(&project.path("k.tmpl"), "mine");
    assert_eq!(wavelens(&[&"export", &run.path, &"--format=folded", &"-o", &project.path("k.tmpl")]).status, 2);
    assert_eq!(wavelens(&[&"export", &run.path, &"--format=folded", &"-o", &project.path("k.txt")]).status, 0);
}

#[test]
fn an_editor_exports_exactly_the_kernel_that_was_asked_for() {
    let mut capture = Constructed::default();
    for (id, (codeobj, symbol)) in (1..).zip([(1, "gemm"), (1, "gemm_splitk"), (2, "twin"), (3, "twin")]) {
        capture.kernel(codeobj, symbol).code(&format!("{}s_endpgm", "s_nop 0\n".repeat(id as usize)));
        capture.launch(slot(0, 1, 0, id as u8), id, 0, Some(100));
    }
    let written = capture.write();
    let root = written.run.path().canonicalize().unwrap();
    let mut editor = Editor::start(&root);
    let kernels = |editor: &mut Editor| editor.request("wavelens/scopes", serde_json::json!({}))["kernels"].clone();
    editor.until(|editor| kernels(editor).as_array().is_some_and(|all| all.len() == 4));
    let output = root.join("exported");
    let mut cycles: Vec<u64> = Vec::new();
    for kernel in kernels(&mut editor).as_array().unwrap() {
        let mut export = |format: &str| {
            editor.request(
                "wavelens/export",
                serde_json::json!({ "kernel": kernel["id"], "format": format, "output": output }),
            );
            fs::read_to_string(&output).unwrap()
        };
        cycles
            .push(export("folded").lines().map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum());
        let slices = timelines::slices(Format::Chrome, export("chrome").as_bytes());
        assert_eq!(slices.len(), 2, "one dispatch and its wave: {slices:?}");
    }
    cycles.sort_unstable();
    assert_eq!(cycles, [8, 12, 16, 20]);

    fs::remove_file(&output).unwrap();
    let gone = serde_json::json!({ "kernel": "gemm in /gone.hip", "format": "folded", "output": output });
    assert!(editor.try_request("wavelens/export", gone.clone()).to_string().contains("holds the kernel gemm in"));
    assert!(!output.exists());
    for method in ["exportChoices", "summary", "flame", "instructions", "timeline"] {
        let answer = editor.request(&format!("wavelens/{method}"), gone.clone());
        assert!(answer["missing"].as_str().unwrap().contains("holds the kernel gemm in"), "{answer}");
    }
}

#[test]
fn a_full_disk_is_an_error_in_every_format() {
    struct Full;
    impl Write for Full {
        fn write(&mut self, _: &[u8]) -> io::Result<usize> {
            Err(io::ErrorKind::StorageFull.into())
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    for &format in Format::VARIANTS {
        let result = Request::new(&[capture("transpose", "addresses", 2)], format).write(&mut Full, &mut Vec::new());
        assert!(matches!(result, Err(Error::Output(error)) if error.kind() == io::ErrorKind::StorageFull));
    }
}

#[test]
fn progress_arrives_at_what_was_announced() {
    let captures = [capture("reduce", "markers", 1), capture("reduce", "packed", 1)];
    let planned = std::cell::Cell::new(0);
    let announce = |bytes| planned.set(planned.get() + bytes);
    let request = Request { instructions: true, announce: &announce, ..Request::new(&captures, Format::Perfetto) };
    attempt(&request).0.unwrap();
    assert!(planned.get() > 0);
    assert!(planned.get() == request.job.bytes_read());
}
