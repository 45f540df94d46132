//! Hardware captures, against an independent implementation of the same formulas and against the GPU's own counters.

use serde_json::Value;

use super::summary;
use crate::support::shared;

const ROWS: [&str; 7] = ["cus", "matrix", "valu", "salu", "lds", "l1", "in_flight"];
const NONE: i32 = -1;

/// The set, its target, its rows in percent, its bound and some of its verdict.
#[rustfmt::skip]
const EXPECTED: [(&str, &str, [i32; 7], &str, &str); 18] = [
    ("triton-gemm", "gfx950", [83, 24, 25, 8, 37, 26, 82], "barrier", "17% of wave time. They are held up by issuing global"),
    ("ping-pong", "gfx950", [82, 28, 28, 10, 42, 30, 95], "in-flight", "deeper prefetch will not help"),
    ("triton-tiles/bn64", "gfx950", [82, 5, 16, 8, 15, 17, 56], "latency", "42% of wave time. Issue the load"),
    ("triton-stages/ns2-hoisted", "gfx950", [83, 6, 19, 10, 15, 21, 64], "latency", "a pass ahead. Add a stage"),
    ("triton-tiles/bn128", "gfx950", [81, 7, 19, 5, 11, 19, 70], "latency", "46% of wave time. Issue the load"),
    ("triton-tiles/bn128-no-lines", "gfx950", [83, 8, 20, 6, 12, 21, 88], "in-flight", "a larger tile"),
    ("triton-stages/ns3", "gfx950", [83, 6, 18, 9, 15, 20, 64], "drain", "(0x2230) takes 35% of wave time, waiting for 6"),
    ("triton-stages/ns3-fixed", "gfx950", [84, 7, 21, 11, 17, 23, 90], "in-flight", "a larger tile"),
    ("flydsl-attention", "gfx950", [31, 18, 36, 2, 18, 12, NONE], "grid", "16 of the traced engines' 32"),
    ("flydsl-hgemm", "gfx950", [31, 5, 10, 3, 7, 15, 47], "grid", "11 of the traced engines' 32"),
    ("moe-blockscale", "gfx950", [16, 10, 9, 1, 2, 47, 66], "grid", "5 of the traced engines' 32"),
    ("counters", "gfx950", [12, 5, 16, 5, 23, 16, 23], "grid", "32 of the traced engines' 256"),
    ("vec-add", "gfx950", [99, 0, 2, 6, 0, 24, 79], "bandwidth", "6,900 GB/s requested, 86% of HBM's peak"),
    ("layernorm", "gfx950", [96, 0, 25, 2, 2, 20, NONE], "startup", "28%"),
    ("kittens-gemm", "gfx942", [97, 71, 29, 5, 49, 27, NONE], "pipe", "at most 40%. Its largest gap is before 0x2650"),
    ("asm-no-source", "gfx942", [99, 0, 0, 0, 0, 96, 95], "pipe", "the L1 path is busy 96%"),
    ("dword-loads", "gfx942", [80, 0, 16, 0, 0, 60, 84], "latency", "25% of wave time. The loads are already issued up front"),
    ("kittens-spill", "gfx942", [91, 6, 2, 0, 3, 5, NONE], "spill", "91% of wave time, with 74 reloads a pass"),
];

#[test]
#[ignore = "needs the hardware captures"]
fn every_set_has_its_table_within_two_points_and_its_bound() {
    let mut wrong = Vec::new();
    for (set, target, rows, id, words) in EXPECTED {
        let found = summary(&shared("real").join(set), target);
        let shares = ROWS.map(|row| found["utilization"][row].as_f64().map(|share| share * 100.0));
        let is_near = |(share, expected): (Option<f64>, i32)| {
            share.map_or(expected == NONE, |share| expected != NONE && (share - f64::from(expected)).abs() <= 2.0)
        };
        let bound = &found["bound"];
        if !shares.into_iter().zip(rows).all(is_near) || bound["id"] != id || !bound["text"].to_string().contains(words)
        {
            wrong.push(format!("{set}: {shares:.0?} {bound}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert_eq!(summary(&shared("real/flydsl-idle-waves"), "")["bound"]["id"], "no-work");
}

#[test]
#[ignore = "needs the hardware captures"]
fn a_kernel_at_the_peak_of_hbm_is_bound_by_it_even_without_its_target() {
    let named = summary(&shared("real/vec-add"), "gfx950");
    // Its author measured 6,468 GB/s.
    assert!((named["gb_per_s"].as_f64().unwrap() / 6893.0 - 1.0).abs() < 0.01, "{named}");
    let unnamed = summary(&shared("real/vec-add"), "");
    assert_eq!((&unnamed["gb_per_s"], &unnamed["seconds"]), (&Value::Null, &named["seconds"]));
    assert_eq!(unnamed["bound"]["id"], "bandwidth");
}

#[test]
#[ignore = "needs the hardware captures"]
fn the_instructions_of_each_unit_are_those_that_the_gpu_counted() {
    use wavelens::gpu::{Family, throughput};

    let path = shared("real/counters");
    let found = summary(&path, "");
    let counted = |name: &str| found["counters"][format!("SQ_ACTIVE_INST_{name}")].as_u64().unwrap();
    let loaded = crate::support::load(&path, &mut Vec::new()).loaded;
    let code = &loaded.trace.code;
    let sum = |of: fn(&wavelens::gpu::Instruction) -> u64| -> u64 {
        (0..code.rows.len()).map(|row| of(&code.rows[row].instruction) * code.totals(row).hits).sum()
    };
    // The vector counter is in units of 4 cycles.
    assert_eq!(sum(throughput::vector_cycles), 4 * counted("VALU"));
    assert_eq!(sum(throughput::scalar_cycles), counted("SCA"));
    assert_eq!(sum(|it| throughput::lds_cycles(it, Family::Gfx950).min(1)), counted("LDS"));
}
