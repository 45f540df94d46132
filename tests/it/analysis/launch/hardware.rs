//! The launches in raw traces from hardware, against what their authors and their compilers state.

use serde_json::json;

use super::summary;
use crate::support::{report, shared, wavelens};

#[test]
#[ignore = "needs hardware captures"]
fn cdna_launches_hold_what_triton_asked_for() {
    for (set, [x, y], vgprs, lds_bytes) in [
        ("counters", [256, 2], 32, 29 * 1280_u32),
        ("triton-gemm", [512, 1], 120, 139_264),
        ("ping-pong", [512, 1], 120, 139_264),
        ("triton-tiles/bn64", [256, 1], 80, 98_304),
        ("triton-stages/ns2-hoisted", [256, 1], 80, 98_304),
        ("triton-stages/ns3", [256, 1], 72, 122_880),
        ("triton-stages/ns3-fixed", [256, 1], 80, 122_880),
        ("triton-tiles/bn128", [256, 1], 128, 163_840),
        ("triton-tiles/bn128-no-lines", [256, 1], 104, 163_840),
        ("asm-no-source", [64, 1], 136, 0),
    ] {
        let allocated = lds_bytes.next_multiple_of(1280);
        let launch = json!({ "workgroup": [x, y, 1], "lds_bytes": allocated, "vgprs": vgprs, "source": "raw-trace" });
        assert_eq!(summary(&report(&shared("real").join(set)))["launch"], launch, "{set}");
    }
    let text = wavelens(&[&"report", &shared("real/triton-tiles/bn64")]).stdout;
    assert!(text.contains("1 wave/SIMD, limited by LDS (96 KiB)"), "{text}");
}

#[test]
#[ignore = "needs hardware captures"]
fn rdna_launches_have_their_shape() {
    for target in ["gfx1100", "gfx1201"] {
        for (kernel, size) in [("half-wave", [16, 1, 1]), ("loop", [8, 16, 1]), ("barrier", [128, 1, 1])] {
            let set = shared(&format!("rdna/{target}-{kernel}"));
            let found = wavelens(&[&"report", &set, &"--json", &"--target", &target]).json();
            assert_eq!(summary(&found)["launch"]["workgroup"], json!(size), "{target} {kernel}");
        }
    }
}
