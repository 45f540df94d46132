//! Files as editors, spreadsheets and Windows save them.

use std::fs;
use std::path::Path;

use super::{Project, files_under, name};
use crate::support::{edit_json, read_json, write};

const BOM: &str = "\u{feff}";

fn rewrite(path: &Path, edit: impl Fn(&str) -> String) {
    write(path, edit(&fs::read_to_string(path).unwrap()));
}

fn utf16(text: &str) -> Vec<u8> {
    BOM.encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}

#[test]
fn json_that_went_through_an_editor_gives_the_same() {
    for run in ["markers", "addresses"] {
        let project = Project::new(run);
        let clean = project.report();
        for path in files_under(&project.capture()).iter().filter(|path| name(path).ends_with(".json")) {
            let pretty = serde_json::to_string_pretty(&read_json(path)).unwrap();
            write(path, format!("{BOM}{pretty}\n").replace('\n', "\r\n").replace("  ", "\t"));
        }
        assert_eq!(project.report(), clean);
    }
}

#[test]
fn a_stats_csv_that_went_through_a_spreadsheet_gives_the_same() {
    let project = Project::with_lone_csv();
    let clean = project.report();
    let path = project.file("dispatch_2.csv");
    let mut reader = csv::ReaderBuilder::new().has_headers(false).from_path(&path).unwrap();
    let mut rows: Vec<csv::StringRecord> = reader.records().map(Result::unwrap).collect();
    rows[1..].sort_by_key(|row| std::cmp::Reverse(row[4].parse::<u64>().unwrap()));
    for (delimiter, above) in [(b',', ""), (b';', "sep=;\r\n"), (b'\t', "Tiled, before padding\r\n\r\n")] {
        let mut writer = csv::WriterBuilder::new()
            .delimiter(delimiter)
            .terminator(csv::Terminator::CRLF)
            .from_writer(format!("{BOM}{above}").into_bytes());
        for row in rows.iter() {
            writer.write_record(row.iter().chain([""])).unwrap();
        }
        writer.write_record([""; 9]).unwrap();
        write(&path, writer.into_inner().unwrap());
        assert_eq!(project.report(), clean, "{:?}", char::from(delimiter));
    }
}

#[test]
fn a_number_that_a_spreadsheet_reformatted_is_named() {
    for spelling in ["7.90E+03", "7.896", "####"] {
        let project = Project::with_lone_csv();
        let path = project.file("dispatch_2.csv");
        rewrite(&path, |text| format!("Title\n{}", text.replace(",7896,", &format!(",{spelling},"))));
        let line = fs::read_to_string(&path).unwrap().lines().count();
        project.report().assert_says(&path, &format!("Line {line} has \"{spelling}\" where a whole number belongs"));
    }
}

#[test]
fn utf16_gives_the_same() {
    for (project, ending) in [(Project::new("timing"), "code.json"), (Project::with_lone_csv(), "dispatch_2.csv")] {
        let clean = project.report();
        let path = project.file(ending);
        write(&path, utf16(&fs::read_to_string(&path).unwrap()));
        assert_eq!(project.report(), clean);
    }
}

#[test]
fn a_checkout_with_a_bom_and_crlf_gives_the_same() {
    let project = Project::new("addresses");
    let clean = (project.report(), project.run(&["annotate", "out"]).stdout);
    for source in ["transpose.hip", "matrix.h"] {
        rewrite(&project.root.join(source), |text| format!("{BOM}{}", text.replace('\n', "\r\n")));
    }
    assert_eq!((project.report(), project.run(&["annotate", "out"]).stdout), clean);
}

#[test]
fn latin1_source_keeps_its_numbers() {
    let project = Project::new("timing");
    // Its checksums are those of the ASCII text.
    fs::remove_file(project.file(".out")).unwrap();
    let text = fs::read_to_string(project.root.join("transpose.hip")).unwrap();
    let text = text.replace("__syncthreads();", "__syncthreads(); // Größe, naïve");
    let annotate = |bytes: Vec<u8>| {
        let sources = files_under(&project.root).into_iter().filter(|path| name(path).ends_with("transpose.hip"));
        for path in sources {
            write(&path, &bytes);
        }
        project.run(&["annotate", "out"]).stdout
    };
    let latin1 = annotate(text.chars().map(|letter| u8::try_from(letter).unwrap()).collect());
    assert!(
        latin1.lines().any(|line| line.contains("// Gr\u{fffd}\u{fffd}e, na\u{fffd}ve") && line.contains('%')),
        "{latin1}"
    );
    assert_eq!(latin1, annotate(text.into()).replace(['ö', 'ß', 'ï'], "\u{fffd}"));
}

#[test]
fn a_project_in_an_oddly_named_folder_gives_the_same() {
    let plain = Project::new("addresses");
    let odd = Project::named("my [v2] (café) 100% #1 & {ü}", "addresses");
    assert_eq!(odd.report(), plain.report());
    for command in ["report", "annotate"] {
        assert_eq!(odd.run(&[command, "out"]).stdout, plain.run(&[command, "out"]).stdout);
    }
}

#[test]
fn odd_and_windows_paths_in_a_capture_find_their_files() {
    for (recorded, folded) in [
        ("/home/rené/my [v2] (copy)/", "/home/rené/my [v2] (copy)/"),
        (r"C:\Users\René K\transpose\", "C:/Users/René K/transpose/"),
    ] {
        let project = Project::new("timing");
        fs::remove_file(project.file(".out")).unwrap();
        let named = |wanted| files_under(&project.root).into_iter().filter(move |path| name(path) == wanted);
        for path in named("snapshots.json") {
            fs::remove_file(path).unwrap();
        }
        let clean = (project.report(), project.run(&["annotate", "out"]).stdout);
        for path in named("code.json") {
            edit_json(&path, |code| {
                for row in code["code"].as_array_mut().unwrap() {
                    row[3] = row[3].as_str().unwrap().replace("/home/dev/transpose/", recorded).into();
                }
            });
        }
        assert_eq!(project.run(&["annotate", "out"]).stdout, clean.1);
        let lines = |report: &super::Report| {
            let spell = |line: &serde_json::Value| line.to_string().replace(folded, "/home/dev/transpose/");
            std::collections::BTreeSet::from_iter(report.tiled()["lines"].as_array().unwrap().iter().map(spell))
        };
        assert_eq!(lines(&project.report()), lines(&clean.0));
    }
}
