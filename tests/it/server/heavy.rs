//! Views whose work grows with the capture.

use serde_json::{Value, json};

use crate::support::editor::{Editor, Project};
use crate::support::write;

/// Instruction `n` costs `n` cycles, and has a chain of its own that is 20 frames deep.
fn deep_chains(instructions: u64) -> (Project, Editor) {
    let mut rows = vec![json!(["; _Z4deepv", 0, 0, "deep()", 1, 0, 0, 0, 0, 0])];
    for n in 1..=instructions {
        let chain: Vec<String> = (0..20).map(|depth| format!("/src/level{depth}.h:{n}")).collect();
        rows.push(json!(["v_mov_b32 v0, v1", 0, n, chain.join(" -> "), 1, 4 * n, 1, n, 0, 0]));
    }
    let header = ["ISA", "_", "LineNumber", "Source", "Codeobj", "Vaddr", "Hit", "Latency", "Stall", "Idle"];
    let code = json!({ "code": rows, "header": header.join(", "), "version": "3.0.0" });
    let project = Project::empty();
    write(&project.path("ui_output_agent_1_dispatch_1/code.json"), code.to_string());
    let mut editor = Editor::start(&project.root);
    editor.until_captures(1);
    (project, editor)
}

fn frames_below(node: &Value) -> usize {
    node["children"].as_array().unwrap().iter().map(|child| 1 + frames_below(child)).sum()
}

#[test]
fn a_flame_graph_keeps_the_costliest_frames_and_says_so() {
    let (_project, mut editor) = deep_chains(150);
    let flame = editor.request("wavelens/flame", json!({}));
    assert_eq!(frames_below(&flame["root"]), 2000);
    let values = flame["root"]["children"].as_array().unwrap().iter().map(|child| child["value"].as_f64().unwrap());
    assert!(values.eq((51..=150).rev().map(f64::from)));
    assert!(flame["title"].as_str().unwrap().ends_with("the 2,000 frames that cost most"), "{}", flame["title"]);

    let (_project, mut editor) = deep_chains(100);
    let flame = editor.request("wavelens/flame", json!({}));
    assert_eq!(frames_below(&flame["root"]), 2000);
    assert!(!flame["title"].as_str().unwrap().contains("cost most"));
}
