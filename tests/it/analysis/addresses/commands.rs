//! The findings on lane addresses, as `report` and `annotate` give them.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::marker_capture::{Constructed, Written, point, slot};
use crate::support::{Ran, fixture, report, wavelens};

pub const CODES: [&str; 5] = ["uncoalesced", "bank-conflict", "misaligned", "idle-lanes", "atomic-contention"];

fn place(at: &Value) -> String {
    format!("{}:{}", at["file"].as_str().unwrap().rsplit('/').next().unwrap(), at["line"])
}

/// Holds the JSON, `--deny` and `annotate` to the same findings: a place, a code and a part of the message.
#[track_caller]
fn assert_findings(project: &Path, wanted: &[(&str, &str, &str)]) {
    let report = report(project);
    assert_eq!(report["problems"], json!([]));
    let all = report["findings"].as_array().unwrap().iter();
    let mut found: Vec<&Value> = all.filter(|finding| CODES.iter().any(|code| finding["code"] == *code)).collect();
    found.sort_by_key(|finding| finding["line"].as_u64());
    assert_eq!(
        Vec::from_iter(found.iter().map(|finding| json!([place(finding), finding["code"]]))),
        Vec::from_iter(wanted.iter().map(|(place, code, _)| json!([place, code]))),
    );
    let annotated = wavelens(&[&"annotate", &project]).stdout;
    let unwrapped = annotated.split_whitespace().filter(|word| *word != "│").collect::<Vec<_>>().join(" ");
    for (finding, (_, _, words)) in found.iter().zip(wanted) {
        assert!(finding["message"].as_str().unwrap().contains(words), "{finding}");
        assert!(unwrapped.contains(words), "{words}: {annotated}");
    }
    for code in CODES {
        let Ran { status, stderr, .. } = wavelens(&[&"report", &project, &"--deny", &code]);
        let places = Vec::from_iter(wanted.iter().filter(|wanted| wanted.1 == code).map(|wanted| wanted.0));
        assert_eq!(status, i32::from(!places.is_empty()), "{code}: {stderr}");
        assert!(places.iter().all(|place| stderr.contains(place)), "{stderr}");
        assert_eq!(annotated.matches(&format!("[{code}]")).count(), places.len(), "{code}: {annotated}");
    }
}

/// The figures of the sites whose outermost frame is `line`.
fn sites(report: &Value, line: &str) -> Vec<Value> {
    let all = report["captures"].as_array().unwrap().iter().flat_map(|capture| capture["accesses"].as_array().unwrap());
    all.filter(|site| place(site["chain"].as_array().unwrap().last().unwrap()) == line).cloned().collect()
}

#[test]
fn the_transposes_are_flagged_on_their_own_lines() {
    let project = fixture("transpose");
    assert_findings(
        &project,
        &[
            ("transpose.hip:16", "uncoalesced", "1,536 requests against an ideal 192"),
            ("transpose.hip:39", "bank-conflict", "padding of 4 B after every 128 B removes it"),
        ],
    );
    // Four copies of 12 executions, each with 31 extra cycles in both halves of the wave.
    let degrees = sites(&report(&project), "transpose.hip:39").into_iter().map(|site| site["lds"].clone());
    assert_eq!(Vec::from_iter(degrees), vec![json!({ "degree": 32, "extra": 12 * 2 * 31 }); 4]);
    let annotated = wavelens(&[&"annotate", &project, &"transpose.hip"]).stdout;
    let hint = annotated.lines().find(|line| line.trim_start().starts_with("39 ")).unwrap();
    assert!(hint.contains('%'), "the timing capture's hint has the tag: {hint}");
    assert!(hint.contains("32-way"), "the timing capture's hint has the tag: {hint}");
}

#[test]
fn padding_passes_the_check_that_the_conflict_failed() {
    assert_findings(&fixture("transpose-padded"), &[("transpose.hip:19", "uncoalesced", "stride 256 B")]);
}

#[test]
fn only_the_bad_accesses_of_seven_kernels_are_flagged() {
    let project = fixture("access");
    assert_findings(
        &project,
        &[
            ("access.hip:19", "bank-conflict", "2-way"),
            ("access.hip:50", "uncoalesced", "310 requests against an ideal 12 (scattered)"),
            ("access.hip:61", "bank-conflict", "by an inferred hardware rule"),
            ("access.hip:101", "uncoalesced", "48 requests against an ideal 12"),
        ],
    );
    let site = &sites(&report(&project), "access.hip:101")[0];
    assert_eq!(json!([site["width"], site["stride"], site["global"]]), json!([4, 16, { "requests": 48, "ideal": 12 }]));
}

const ALL: u32 = u32::MAX;
const LOAD: &str = "global_load_b32 v0, v[2:3], off";

/// A kind, its instruction, its line, and the offset for a wave and a lane.
type Site<'a> = (&'a str, &'a str, u32, &'a dyn Fn(u32, u32) -> u32);

/// A constructed gfx1201 capture, in which four waves of 32 lanes pass each site under `mask`.
fn construct(mask: u32, sites: &[Site<'_>]) -> Written {
    const HEAP_HIGH: u32 = 0x7f00;
    let mut rows = "W:32\n".to_owned();
    let mut listing = String::new();
    for (id, (kind, instruction, line, _)) in (1..).zip(sites) {
        rows += &format!("P:{id}:addr_trace_{kind}@k.hip:{line}\n");
        listing += &format!(
            "s_mov_b32 m0, {}\ns_ttracedata\ns_mov_b32 m0, exec_lo\ns_ttracedata\nv_readlane_b32 s1, v0, s0\n\
             s_mov_b32 m0, s1\ns_ttracedata\ns_cbranch_scc1 65532\n{instruction} | /w/k.hip:{line}\n",
            point(id)
        );
    }
    let mut capture = Constructed::with(&rows);
    capture.code(&format!("{listing}s_endpgm | /w/k.hip:9")).source("k.hip", &"work();\n".repeat(9));
    for wave in 0..4 {
        let at = slot(0, 1, 0, wave as u8);
        capture.wave(at, 0, 1000, &[]);
        for (id, (kind, _, _, offset)) in (1..).zip(sites) {
            let high = (!kind.starts_with("lds")).then_some(HEAP_HIGH);
            let addresses = (0..32).flat_map(|lane| [offset(wave, lane)].into_iter().chain(high));
            capture.burst(
                at,
                (10 * id + wave).into(),
                &Vec::from_iter([point(id), mask, 0].into_iter().chain(addresses)),
            );
        }
    }
    capture.write()
}

#[test]
fn misaligned_is_raised_and_cleared() {
    let from = |start: u32| {
        construct(
            ALL,
            &[("load", "global_load_b128 v[4:7], v[2:3], off", 7, &|wave, lane| 512 * wave + 16 * lane + start)],
        )
    };
    assert_findings(from(4).run.path(), &[("k.hip:7", "misaligned", "4 B past a multiple of 16 B")]);
    assert_findings(from(0).run.path(), &[]);
}

#[test]
fn idle_lanes_is_raised_and_cleared() {
    let under = |mask| construct(mask, &[("load", LOAD, 7, &|wave, lane| 128 * wave + 4 * lane)]);
    assert_findings(under(0xff).run.path(), &[("k.hip:7", "idle-lanes", "only 8 of 32 lanes are active")]);
    assert_findings(under(0x1ff).run.path(), &[]);
}

#[test]
fn atomic_contention_is_raised_and_cleared() {
    let over = |bins: u32| {
        construct(ALL, &[("atomic", "global_atomic_add_u32 v[2:3], v0, off", 7, &|_, lane| 4 * (lane % bins))])
    };
    assert_findings(over(4).run.path(), &[("k.hip:7", "atomic-contention", "8 lanes update one address")]);
    assert_findings(over(8).run.path(), &[]);
}

#[test]
fn one_field_of_a_struct_is_uncoalesced_and_all_four_are_not() {
    let offsets = [0, 4, 8, 12].map(|field| move |wave: u32, lane: u32| 512 * wave + 16 * lane + field);
    let fields = offsets.each_ref().map(|offset| -> Site<'_> { ("load", LOAD, 7, offset) });
    let one = construct(ALL, &fields[..1]);
    assert_findings(one.run.path(), &[("k.hip:7", "uncoalesced", "16 cache lines against an ideal 4")]);
    let all = construct(ALL, &fields);
    assert_findings(all.run.path(), &[]);
    let own = sites(&report(all.run.path()), "k.hip:7").into_iter().map(|site| site["global"].clone());
    assert_eq!(Vec::from_iter(own), vec![json!({ "requests": 16, "ideal": 4 }); 4]);
}

#[test]
fn the_swizzle_that_is_offered_clears_its_conflict() {
    // `float tile[16][16]`, written by rows and read by columns. Padding would spoil the write.
    let tile = |column: fn(u32, u32) -> u32| {
        let at = move |row, col| 64 * row + 4 * column(row, col);
        construct(
            ALL,
            &[
                ("lds_store", "ds_store_b32 v1, v0", 5, &|wave, lane| at(2 * wave + lane / 16, lane % 16)),
                ("lds_load", "ds_load_b32 v0, v1", 7, &|wave, lane| at(lane % 16, 2 * wave + lane / 16)),
            ],
        )
    };
    let fix = "col ^ (row % 16), on a view of 64 B rows and 4 B columns";
    assert_findings(tile(|_, col| col).run.path(), &[("k.hip:7", "bank-conflict", fix)]);
    assert_findings(tile(|row, col| col ^ (row % 16)).run.path(), &[]);
}
