//! The checker on small crates: each rule fails when it should, and only then.

use std::collections::BTreeMap;

use super::{LAYERS, violations};

/// Checks these files in a crate that has every layer.
#[track_caller]
fn check(files: &[(&str, &str)], expected: &[&str]) {
    let mut all = BTreeMap::from([("lib.rs".to_owned(), String::new())]);
    for layer in LAYERS {
        all.insert(format!("{layer}.rs"), String::new());
    }
    for &(file, text) in files {
        all.insert(file.to_owned(), text.to_owned());
    }
    assert_eq!(violations(&all), expected, "{files:?}");
}

#[test]
fn a_later_layer_is_found_however_it_is_spelled() {
    for text in [
        "use crate::view::View;",
        "use crate::{gpu, view};",
        "use crate::{gpu::Target, view::{self as words}};",
        "use super::super::view::View as Other;",
        "use crate::view::*;",
        "use crate as root; fn f() { root::view::draw() }",
        "use crate::*; fn f() { view::draw() }",
        "fn f() { use crate::view::View; }",
        "fn f(_: Vec<crate::view::View>) {}",
        "fn f() { println!(\"{}\", (1, crate::view::draw())) }",
        "mod inner { use super::super::super::view; }",
        "#[cfg(not(test))] use crate::view;",
        "#[cfg(any(test, unix))] use crate::view;",
    ] {
        check(&[("analysis/costs.rs", text)], &["analysis/costs.rs imports from view"]);
    }
}

#[test]
fn earlier_layers_comments_and_strings_pass() {
    let text = "use crate::{gpu, trace::Wave};\n/// See [`crate::view`].\nfn f(view: u8) { g!(\"crate::view\", view) }";
    check(&[("analysis/costs.rs", text)], &[]);
}

#[test]
fn test_code_is_left_out() {
    let text = "#[cfg(test)] mod tests; #[cfg(all(test, unix))] mod more { use crate::view; }
        #[cfg(test)] use std::fs; impl A { #[cfg(test)] fn f() { crate::cli::main() } }";
    let import = "use crate::view;";
    check(&[("gpu/a.rs", text), ("gpu/a/tests.rs", import), ("gpu/a/tests/deep.rs", import)], &[]);
    check(&[("gpu/a.rs", "mod tests;"), ("gpu/a/tests.rs", import)], &["gpu/a/tests.rs imports from view"]);
}

#[test]
fn an_unlisted_layer_fails() {
    check(&[("util.rs", "")], &["util is not in the list of layers"]);
}

#[test]
fn some_earlier_layers_are_out_of_bounds() {
    check(&[("source/a.rs", "use crate::gpu::Target;")], &["source/a.rs imports from gpu"]);
    for layer in ["analysis", "kernel", "export", "select", "view"] {
        let file = format!("{layer}/a.rs");
        check(&[(&file, "use crate::capture::Code;")], &[&format!("{file} imports from capture")]);
    }
    check(&[("workspace/a.rs", "use crate::capture::Code;")], &[]);
}

#[test]
fn a_re_export_hides_neither_end() {
    let passes_on = ("workspace.rs", "pub use crate::capture::Code;");
    check(&[passes_on, ("view/a.rs", "use crate::workspace::Code;")], &["view/a.rs imports from capture"]);
    let passes_on = ("view.rs", "pub use crate::gpu::Target;");
    check(&[passes_on, ("export/a.rs", "use crate::view::Target;")], &["export/a.rs imports from view"]);
}

#[test]
fn only_lsp_names_the_framework() {
    let text = "use tower_lsp_server::ls_types::*;";
    check(&[("lsp/a.rs", text), ("cli/a.rs", text)], &["cli/a.rs names tower_lsp_server"]);
}

#[test]
fn pure_layers_touch_neither_disk_nor_clock() {
    for (text, what) in [
        ("use std::{fmt, fs};", "std::fs"),
        ("fn f() { std::fs::read(path); }", "std::fs"),
        ("use std::time::Instant as Moment;", "Instant"),
        ("use std::time::*; fn f() { Instant::now(); }", "Instant"),
        ("use std::time::SystemTime as Time; fn f() { Time::now(); }", "SystemTime::now"),
        ("use std::path::Path; fn f() { paths.any(Path::exists); }", "Path::exists"),
        ("fn f() { assert!(path.is_dir()); }", ".is_dir()"),
    ] {
        for layer in ["gpu", "source", "trace", "analysis", "kernel", "select"] {
            let file = format!("{layer}/a.rs");
            check(&[(&file, text)], &[&format!("{file} touches the disk or the clock: {what}")]);
        }
        check(&[("capture/a.rs", text)], &[]);
    }
    for method in ["elapsed", "metadata", "exists", "is_dir", "is_file", "read_dir", "canonicalize"] {
        let text = format!("fn f() {{ value.{method}(); }}");
        check(&[("trace/a.rs", &text)], &[&format!("trace/a.rs touches the disk or the clock: .{method}()")]);
    }
    let harmless = "use std::time::SystemTime; enum Phase { Instant }
        fn f(_: SystemTime) { g(Phase::Instant, kernel.metadata); h!(kernel.metadata); }";
    check(&[("select/a.rs", harmless)], &[]);
}
