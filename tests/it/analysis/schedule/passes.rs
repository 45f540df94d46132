//! A pass's time is that of all waves, and of all that they ran in it.

use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{copy, edit_json, fixture, report, wavelens};

fn only_loop(capture: &Path) -> Value {
    report(capture)["captures"][0]["loops"][0].clone()
}

#[test]
fn missing_wave_files_do_not_change_a_pass() {
    for case in ["whole", "partial"] {
        let found = only_loop(&fixture("cases/missing-waves-bias-loop").join(case));
        assert_eq!(found["mean"], (6000.0 + 160.0) / 40.0, "{case}");
        assert_eq!(found["median"].is_null(), case == "partial");
    }
}

#[test]
fn a_loop_holds_the_function_that_it_calls() {
    for case in ["cap", "lone"] {
        let found = only_loop(&fixture("cases/loop-with-call").join(case));
        assert_eq!((&found["cost"], &found["mean"]), (&json!(5800), &json!(116.0)), "{case}");
    }
}

#[test]
fn a_function_that_is_also_called_from_outside_is_left_out_and_said_to_be() {
    let folder = TempDir::new().unwrap();
    copy(&fixture("cases/loop-with-call/lone"), folder.path());
    edit_json(&folder.path().join("code.json"), |code| code["code"][1][0] = json!("s_swappc_b64 s[30:31], s[4:5]"));
    let shown = wavelens(&[&"report", &folder.path(), &"--details"]).stdout;
    assert!(shown.contains("without its calls"), "{shown}");
}
