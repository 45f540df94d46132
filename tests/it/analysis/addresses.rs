//! Lane addresses of the emulated fixtures, against what the emulator itself recorded.

mod commands;
mod derived;
mod hardware;
mod model;

use std::path::Path;

use crate::support::{capture, files_in, fixture, read_json};
use expect_test::expect_file;
use serde_json::{Value, json};
use wavelens::analysis::addresses::model::{AccessGroup, LayoutChange, Pattern};
use wavelens::analysis::addresses::recorded::RecordedAccesses;
use wavelens::analysis::markers::decode::Block;
use wavelens::findings::words::lanes;
use wavelens::gpu::Grade;
use wavelens::source::{Chain, path};
use wavelens::trace::Job;

fn load(path: &Path) -> (RecordedAccesses, Vec<Block>) {
    let mut problems = Vec::new();
    let input = crate::support::load(path, &mut problems);
    let analysis = wavelens::analysis::analyze(&input.loaded, &|_| None, &Job::default(), &|_| {});
    assert_eq!((problems, analysis.problems), (vec![], vec![]));
    let blocks = super::markers::load(path).blocks;
    let mut kernels = analysis.accesses.kernels;
    assert_eq!(kernels.len(), 1);
    (kernels.pop_first().unwrap().1, blocks)
}

fn groups(project: &str, dispatches: u32) -> Vec<AccessGroup> {
    (1..=dispatches).flat_map(|dispatch| load(&capture(project, "addresses", dispatch)).0.groups).collect()
}

fn place(group: &AccessGroup) -> String {
    group.place(&|file| path::is_installed(file)).unwrap().to_string()
}

fn findings(groups: &[AccessGroup]) -> Vec<String> {
    let of = |group: &AccessGroup| {
        Vec::from_iter(group.issues.iter().map(|issue| format!("{} {}", place(group), issue.kind.code())))
    };
    groups.iter().flat_map(of).collect()
}

fn on<'a>(groups: &'a [AccessGroup], line: &str) -> &'a AccessGroup {
    let found: Vec<&AccessGroup> = groups.iter().filter(|group| place(group) == line).collect();
    assert_eq!(found.len(), 1, "{line}");
    found[0]
}

#[test]
fn every_site_matches_the_emulator() {
    let mut checked = 0;
    for project in ["access", "transpose", "transpose-padded"] {
        for file in files_in(&fixture(project).join("expected")) {
            if !file.file_name().unwrap().to_string_lossy().starts_with("addresses.") {
                continue;
            }
            let expected = read_json(&file);
            let (kernel, blocks) = load(&fixture(project).join(expected["capture"].as_str().unwrap()));
            let wanted = expected["sites"].as_array().unwrap();
            assert_eq!(kernel.sites.len(), wanted.len());
            for (site, wanted) in kernel.sites.iter().zip(wanted) {
                let pick = |from: &Value, a: &str, b: &str| json!(from.as_object().map(|from| [&from[a], &from[b]]));
                let lds = &wanted["lds"];
                let global = &wanted["global"];
                assert_eq!(
                    json!([site.id, site.kind.name(), site.mnemonic, site.width, site.executions]),
                    json!(["marker_id", "kind", "mnemonic", "width", "executions"].map(|key| &wanted[key]))
                );
                assert_eq!(site.chain, Chain::parse(wanted["source"].as_str().unwrap()));
                assert_eq!(
                    json!(site.lds.map(|lds| [lds.degree.into(), lds.extra])),
                    pick(lds, "degree", "extra_cycles")
                );
                assert_eq!(
                    json!(site.global.map(|global| [global.requests, global.ideal])),
                    pick(global, "requests", "ideal_requests")
                );

                let first = blocks.iter().filter(|block| block.id == site.id).min_by_key(|block| block.time).unwrap();
                let spell =
                    |address: u64| if global.is_null() { json!(address) } else { json!(format!("{address:#x}")) };
                let addresses = first.active().map(|(lane, address)| (lane.to_string(), spell(address.0)));
                assert_eq!(Value::Object(addresses.collect()), wanted["first"]["addresses"]);
                checked += 1;
            }
        }
    }
    assert_eq!(checked, 73);
}

#[test]
fn the_transposes_have_one_finding_each() {
    let groups = groups("transpose", 2);
    assert_eq!(findings(&groups), ["transpose.hip:16 uncoalesced", "transpose.hip:39 bank-conflict"]);
    let read = on(&groups, "transpose.hip:39");
    assert_eq!((read.totals.degree, read.copies, read.grade()), (32, 4, Some(Grade::Documented)));
    let fix = read.fix.unwrap();
    assert_eq!((fix.change, fix.shared, fix.sampled), (LayoutChange::Padding { row: 128, pad: 4 }, true, None));
}

#[test]
fn padding_clears_the_conflict() {
    assert_eq!(findings(&groups("transpose-padded", 2)), ["transpose.hip:19 uncoalesced"]);
}

#[test]
fn broadcasts_and_contiguous_accesses_raise_nothing() {
    let groups = groups("access", 7);
    let raised = [
        "access.hip:19 bank-conflict",
        "access.hip:50 uncoalesced",
        "access.hip:61 bank-conflict",
        "access.hip:101 uncoalesced",
    ];
    assert_eq!(findings(&groups), raised);
    let mass = on(&groups, "access.hip:101");
    let gather = on(&groups, "access.hip:50");
    assert_eq!((mass.pattern, mass.totals.requests, mass.totals.ideal), (Pattern::Strided { stride: 16 }, 48, 12));
    assert_eq!((gather.pattern, gather.totals.requests, gather.totals.ideal), (Pattern::Scattered, 310, 12));
    assert_eq!(on(&groups, "access.hip:19").totals.degree, 2);
    assert_eq!(on(&groups, "access.hip:40").pattern, Pattern::Broadcast);
}

#[test]
fn the_fixtures_read_well() {
    let mut lines = Vec::new();
    for group in groups("transpose", 2).iter().chain(&groups("access", 7)) {
        if lanes::is_routine(group) {
            lines.push(format!("{}  {}", place(group), lanes::brief(group)));
            continue;
        }
        lines.extend([String::new(), format!("{}  {}", place(group), lanes::title(group))]);
        lines.extend(lanes::verdict(group).into_iter().chain(lanes::table(group).lines()));
        lines.extend(
            group
                .issues
                .iter()
                .map(|issue| format!("[{}] {}", lanes::tag(group, issue), lanes::message(group, issue.kind, None, ""))),
        );
        lines.push(String::new());
    }
    expect_file!["../snapshots/accesses.txt"].assert_eq(&(lines.join("\n") + "\n"));
}
