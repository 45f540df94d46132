//! Products that cannot be used, or only in part.

use std::fs;

use crate::support::editor::Project;
use crate::support::{Ran, fixture, wavelens, write};

fn tiled() -> String {
    fs::read_to_string(fixture("builds/hip/tiled/flip.s")).unwrap()
}

fn report_on(name: &str, content: impl AsRef<[u8]>) -> Ran {
    let project = Project::empty();
    write(&project.path(name), content);
    let mut ran = wavelens(&[&"report", &project.path(name), &"--workgroup", &"32,8"]);
    ran.stderr = ran.stderr.split_whitespace().collect::<Vec<_>>().join(" ");
    ran
}

#[test]
fn each_unusable_product_gets_its_cause_and_remedy() {
    let tiled = tiled();
    let unoptimised = fs::read_to_string(fixture("builds/hip/unoptimised.s")).unwrap();
    for (name, content, cause, remedy) in [
        ("k.s", &*unoptimised, "not optimised", "-O3"),
        ("k.s", &tiled[..tiled.len() / 2], "ends before its metadata", "build again"),
        ("k.s", "", "ends before its metadata", "wait"),
        ("k.s", "; ModuleID = 'k.hip'\ntarget triple = \"amdgcn-amd-amdhsa\"\n", "LLVM IR", "-fno-gpu-rdc"),
        ("k.ll", "target triple = \"amdgcn-amd-amdhsa\"\n", "LLVM IR", "-emit-llvm"),
        ("host.s", ".text\nmain:\n\tretq\n", "no whole assembly for an AMD GPU", "--offload-device-only"),
        ("k.s", &tiled.replace(".vgpr_count:", ".vgpr_count: ["), "cannot be read", "Build it again"),
        ("k.s", &tiled.replacen("\t.text", ".include \"m.inc\"", 1), "cannot work out line 3", "code object"),
    ] {
        let ran = report_on(name, content);
        assert!(
            ran.status == 2 && [name, cause, remedy].iter().all(|part| ran.stderr.contains(part)),
            "{cause}: {ran:?}"
        );
    }
}

#[test]
fn without_lines_or_a_known_target_the_rest_is_still_told() {
    let tiled = tiled();
    let bare: Vec<&str> = tiled.lines().filter(|line| !line.contains("\t.loc\t")).collect();
    let ran = report_on("k.s", bare.join("\n"));
    assert!(["32-way", "no-line-info", "-gline-tables-only"].iter().all(|it| ran.stdout.contains(it)), "{ran:?}");

    let ran = report_on("k.s", tiled.replace("gfx942", "gfx1790"));
    assert!(ran.status == 0 && ran.stderr.contains("does not know the rules of gfx1790"), "{ran:?}");
    assert!(ran.stdout.contains("VGPRs") && !ran.stdout.contains("-way") && !ran.stdout.contains("SIMD"), "{ran:?}");
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let clean = report_on("k.s", tiled());
    assert!(clean.stdout.contains("flip.hip:11"), "{clean:?}");
    assert_eq!(report_on("k.s", format!("\u{feff}{}", tiled().replace('\n', "\r\n"))).stdout, clean.stdout);
}

#[test]
fn a_bad_build_hides_no_other_and_fails_the_gate() {
    let project = super::project("hip/padded", 60);
    write(&project.path("cut.s"), &tiled()[..9000]);
    write(&project.path("host.s"), ".text\nmain:\n\tretq\n");
    let ran = wavelens(&[&"report", &project.root, &"--deny", &"register-spill"]);
    assert!(ran.status == 3 && ran.stdout.contains("flip"), "{ran:?}");
    assert!(ran.stderr.contains("cut.s") && !ran.stderr.contains("host.s"), "{ran:?}");
}

#[test]
fn a_file_past_the_limit_is_refused_unread() {
    let project = Project::empty();
    write(&project.path("huge.s"), tiled());
    fs::File::options().write(true).open(project.path("huge.s")).unwrap().set_len(257 << 20).unwrap();
    let ran = wavelens(&[&"report", &project.path("huge.s")]);
    assert!(ran.status == 2 && ran.stderr.contains("256 MiB"), "{ran:?}");
}
