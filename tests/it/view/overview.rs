//! `wavelens/overview`.

use serde_json::{Value, json};

use crate::support::editor::{Editor, Project, line_of, set_age};
use crate::support::sketch::Sketch;
use crate::support::{copy, edit_json, shared};

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn column(rows: &Value, pointer: &str) -> Vec<Value> {
    list(rows).iter().map(|row| row.pointer(pointer).unwrap().clone()).collect()
}

/// Every phrase, wherever it stands.
fn phrases(value: &Value) -> Vec<&Value> {
    match value {
        Value::Object(fields) if fields.contains_key("link") => vec![value],
        Value::Object(fields) => fields.values().flat_map(phrases).collect(),
        Value::Array(items) => items.iter().flat_map(phrases).collect(),
        _ => Vec::new(),
    }
}

/// No address stands in plain text, and each leads to its own row of the listing.
fn check_addresses(editor: &mut Editor, overview: &Value) {
    let listing = editor.request("wavelens/instructions", json!({ "kernel": overview["subject"]["kernel"] }));
    let addresses = phrases(overview).into_iter().filter(|phrase| phrase["text"].as_str().unwrap().contains("0x"));
    let mut checked = 0;
    for phrase in addresses {
        let index = phrase["link"]["index"].as_u64().unwrap_or_else(|| panic!("no link: {phrase}"));
        let row = list(&listing["rows"]).iter().find(|row| row["index"] == index).unwrap();
        let address = format!("{:#x}", row["vaddr"].as_u64().unwrap());
        assert!(phrase["text"].as_str().unwrap().split(' ').any(|word| word == address), "{phrase}");
        checked += 1;
    }
    assert!(checked > 3, "{overview}");
}

#[test]
fn it_links_each_place_and_follows_an_edit() {
    let project = Project::new("transpose", &["timing", "markers", "addresses"]);
    let mut editor = Editor::start(&project.root);
    editor.open("transpose.hip");
    editor.until_hint("transpose.hip", 39, "32-way");
    editor.replace("transpose.hip", (1, 0), (1, 0), "\n");
    let overview = editor.request("wavelens/overview", json!({}));
    assert_eq!(overview["subject"]["title"], "transpose_tiled · timing");
    check_addresses(&mut editor, &overview);

    // 20,320 of 66,072 cycles in `line-costs.json`.
    let hottest = &overview["hottest"]["rows"][0];
    assert_eq!((&hottest["name"]["text"], &hottest["figure"]), (&json!("transpose.hip:40"), &json!("31%")));
    let finding = &overview["findings"][0];
    assert_eq!((&finding["code"], &finding["place"]["text"]), (&json!("bank-conflict"), &json!("transpose.hip:40")));
    for phrase in phrases(&overview).into_iter().filter(|it| it["text"].as_str().unwrap().contains("transpose.hip:")) {
        let location = &overview["locations"][phrase["link"]["location"].as_u64().unwrap() as usize];
        assert_eq!(phrase["text"], format!("transpose.hip:{}", line_of(location)));
    }
    let stack: f64 = column(&overview["causes"]["rows"], "/length").iter().filter_map(Value::as_f64).sum();
    assert!((stack - 1.0).abs() < 0.005, "{stack}");
    // Address tracing makes a run many times slower, so it has no bar.
    assert!(!column(&overview["runs"], "/name").contains(&json!("addresses")));
    assert!(column(&overview["scopes"]["rows"], "/name/text").contains(&json!("write")));
}

#[test]
fn its_runs_are_in_order_and_can_be_pinned() {
    let project = Project::new("transpose-padded", &[]);
    for (fixture, name, age) in [("transpose", "a", 900), ("transpose-padded", "b", 600), ("transpose", "c", 300)] {
        project.put_run(fixture, "timing", &format!("out/{name}"), age);
    }
    let mut editor = Editor::start(&project.root);
    editor.until_captures(6);
    let runs = editor.request("wavelens/overview", json!({}))["runs"].clone();
    assert_eq!(column(&runs, "/name"), ["a", "b", "c"]);
    assert_eq!(column(&runs, "/fastest"), [false, true, false]);
    editor.request("wavelens/pin", json!({ "capture": runs[0]["capture"] }));
    editor.request("wavelens/pinBaseline", json!({ "capture": runs[2]["capture"] }));
    editor.until(|editor| {
        let runs = &editor.request("wavelens/overview", json!({}))["runs"];
        column(runs, "/pinned") == [true, false, false] && column(runs, "/baselinePinned") == [false, false, true]
    });
}

#[test]
fn a_smaller_problem_or_a_cut_trace_is_not_the_fastest() {
    let project = Project::empty();
    for (name, waves, cycles, age) in
        [("small", 1, 400, 900), ("cut", 4, 500, 800), ("best", 4, 800, 600), ("last", 4, 1000, 300)]
    {
        let mut sketch = Sketch { launches: vec![(0, cycles); waves], ..Sketch::new("k") };
        let capture = sketch.row("global_load_dword v0, v1, s[0:1]", 1, cycles - 4).write(&project.path(name), 1, 1);
        if name == "cut" {
            edit_json(&capture.join("occupancy.json"), |it| drop(it["0"].as_array_mut().unwrap().pop()));
        }
        set_age(&project.path(name), age);
    }
    let mut editor = Editor::start(&project.root);
    editor.until_captures(4);
    let runs = editor.request("wavelens/overview", json!({}))["runs"].clone();
    assert_eq!(column(&runs, "/fastest"), [false, false, true, false], "{runs}");
    for (run, note) in [(0, "another amount of work"), (1, "cut short"), (3, "25% longer")] {
        assert!(runs[run]["note"].as_str().unwrap().starts_with(note), "{runs}");
    }
}

#[test]
#[ignore = "needs the hardware captures"]
fn on_hardware_it_names_the_bound_and_the_run_that_its_author_measured_as_fastest() {
    let project = Project::empty();
    for (run, age) in [("ns2-hoisted", 900), ("ns3-fixed", 600), ("ns3", 300)] {
        copy(&shared("real/triton-stages").join(run), &project.path(run));
        set_age(&project.path(run), age);
    }
    let mut editor = Editor::start(&project.root);
    editor.until_captures(3);
    let overview = editor.request("wavelens/overview", json!({}));
    // 2,720, 3,090 and 2,755 GB/s.
    assert_eq!(column(&overview["runs"], "/fastest"), [false, true, false]);
    assert_eq!(overview["headline"], "Needless drain");
    let marked = list(&overview["schedule"]["rows"]).iter().filter(|row| row["marked"] == true);
    assert_eq!(marked.map(|row| &row["name"]["text"]).collect::<Vec<_>>(), ["0x2230"]);
    check_addresses(&mut editor, &overview);
}

#[test]
fn a_build_has_facts_and_no_time() {
    let project = Project::empty();
    copy(&crate::support::fixture("builds/hip/spills"), &project.root);
    let mut editor = Editor::start(&project.root);
    editor.open("mix.hip");
    editor.until(|editor| editor.request("wavelens/overview", json!({}))["findings"][0]["code"] == "register-spill");
    let overview = editor.request("wavelens/overview", json!({}));
    assert_eq!(overview["headline"], "A build: facts, but no time");
    assert_eq!(overview["utilisation"]["rows"][0]["name"]["text"], "waves");
    for part in ["/causes/rows", "/hottest/rows", "/schedule/rows", "/runs"] {
        assert_eq!(overview.pointer(part), Some(&json!([])), "{part}");
    }
}
