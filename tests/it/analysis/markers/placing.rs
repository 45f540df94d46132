//! Where each marker stands in the source.

use std::fs;

use tempfile::TempDir;

use super::{Loaded, decode, load};
use crate::support::marker_capture::{Constructed, EXIT, enter, fused, slot};
use crate::support::{capture, capture_in, copy, edit_json, fixture};

/// `~` marks an approximate place.
fn place(loaded: &Loaded, path: &str) -> String {
    let label = &loaded.scope(path).label;
    format!("{}{}", if label.sites.approximate { "~" } else { "" }, label.place().unwrap())
}

const LOAD_TILE: &str = "read/_Z9load_tileILi32EEvRA32_AT__fPKfi";

#[test]
fn named_fused_and_function_scopes_land_on_their_own_lines() {
    assert_eq!(place(&load(&capture("transpose", "markers", 1)), "copy"), "transpose.hip:13");
    let loaded = load(&capture("transpose", "markers", 2));
    assert_eq!([place(&loaded, "sync"), place(&loaded, LOAD_TILE)], ["transpose.hip:30", "matrix.h:20"]);
    assert_eq!(&*loaded.scope(LOAD_TILE).label.place().unwrap().file, "/home/dev/transpose/matrix.h");
    assert!(loaded.scope(LOAD_TILE).label.name.starts_with("void load_tile<32>("));
    let exits = |path| loaded.scope(path).label.sites.exits.iter().map(|exit| exit.line.get()).collect::<Vec<_>>();
    assert_eq!([exits("read"), exits("sync"), exits("write")], [[28], [32], [42]]);
    assert_eq!(loaded.kernel().place.as_ref().unwrap().to_string(), "transpose.hip:22");
    assert_eq!(loaded.kernel().points[0].label.place().unwrap().to_string(), "transpose.hip:31");
}

#[test]
fn without_source_a_fused_enter_is_approximately_on_its_exit() {
    let run = TempDir::new().unwrap();
    copy(&fixture("transpose/traces/markers"), run.path());
    let path = capture_in(run.path(), 2);
    fs::remove_file(path.join("snapshots.json")).unwrap();
    fs::remove_file(path.join("source_2_transpose.hip")).unwrap();
    let loaded = load(&path);
    assert_eq!([place(&loaded, "read"), place(&loaded, "sync")], ["transpose.hip:26", "~transpose.hip:28"]);
}

#[test]
fn without_instructions_the_source_is_searched() {
    let run = TempDir::new().unwrap();
    copy(&fixture("reduce/traces/markers"), run.path());
    let path = capture_in(run.path(), 1);
    edit_json(&path.join("code.json"), |code| code["code"] = serde_json::Value::Null);
    let loaded = load(&path);
    assert_eq!([place(&loaded, "combine"), place(&loaded, "combine/shuffle")], ["reduce.hip:37", "reduce.hip:12"]);
    assert_eq!(loaded.scope("combine").total.0, 19261);
}

const GUARDED: &str = r#"struct Guard {
  Guard(const char* name) { sqtt_marker_enter(name); }
  ~Guard() { sqtt_marker_exit(""); }
};
void other() { Guard guard("second"); }
void k() {
  { Guard guard("first");
  }
  // Now for "second".
  { Guard guard("second");
    Guard inner("third");
  }
}"#;

fn guarded() -> Constructed {
    let mut capture = Constructed::with("U:1:first\nU:2:second\nU:3:third");
    capture.code(
        "s_ttracedata_imm 0x6 | /w/markers.hpp:9 -> /w/k.hip:2 -> /w/k.hip:7
         s_ttracedata_imm 0xb | /w/markers.hpp:12 -> /w/k.hip:3 -> /w/k.hip:8
         s_ttracedata_imm 0xe | /w/markers.hpp:9 -> /w/k.hip:2 -> /w/k.hip:11
         s_endpgm",
    );
    capture.wave(slot(0, 1, 0, 0), 0, 99, &[(1, enter(1)), (2, fused(2)), (3, enter(3)), (4, EXIT), (5, EXIT)]);
    capture
}

#[test]
fn a_guard_objects_scope_is_at_its_declaration() {
    let places = |loaded: Loaded| ["first", "second", "second/third"].map(|path| place(&loaded, path));
    assert_eq!(places(decode(guarded().source("k.hip", GUARDED))), ["k.hip:7", "k.hip:10", "k.hip:11"]);
    let unread = places(decode(&guarded()));
    assert_eq!([&unread[0], &unread[2]], ["k.hip:7", "k.hip:11"]);
    assert!(unread[1].starts_with('~'));
}

#[test]
fn other_kernels_calls_and_constant_payloads_are_not_taken_for_the_call() {
    let mut capture = Constructed::with("U:1:a\nP:2:n\nR:2:extra_payload_count=1");
    capture.code(
        "s_ttracedata_imm 0x8 | /w/k.hip:20
         s_mov_b32 m0, 6 | /w/k.hip:20
         s_ttracedata | /w/k.hip:20
         s_ttracedata_imm 0x6 | /w/k.hip:30
         s_endpgm",
    );
    capture.kernel(1, "earlier").code("s_ttracedata_imm 0x6 | /w/k.hip:5\ns_endpgm");
    let loaded = decode(capture.wave(slot(0, 1, 0, 0), 0, 99, &[(1, enter(1)), (2, EXIT)]));
    assert_eq!(loaded.scope("a").label.sites.places.iter().map(|it| it.line.get()).collect::<Vec<_>>(), [30]);
}
