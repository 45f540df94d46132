//! Constructed kernels for tests: a listing with a block before each access, and blocks to match.

use super::{AccessCollector, RecordedAccesses};
use crate::analysis::addresses::model::AccessGroup;
use crate::analysis::markers::decode::Block;
use crate::capture::object::funcmap;
use crate::gpu::{AccessKind, Address, Target};
use crate::trace::{Code, Funcmaps, Slot};

/// Where constructed global addresses begin.
pub const HEAP: u64 = 0x7f00_0000_0000;

pub fn block_code(id: u32) -> String {
    format!(
        "s_mov_b32 m0, {}\ns_ttracedata\ns_mov_b32 m0, exec_lo\ns_ttracedata\n\
         v_readlane_b32 s1, v0, s0\ns_mov_b32 m0, s1\ns_ttracedata\ns_cbranch_scc1 65532",
        id << 2
    )
}

pub fn funcmaps(rows: &str) -> Funcmaps {
    Funcmaps { by_object: [(1, funcmap::parse(rows.as_bytes()))].into(), ..Funcmaps::default() }
}

/// A kind, the instruction, its location, and the address for a wave and a lane.
pub type Sketched<'a> = (&'a str, &'a str, &'a str, &'a dyn Fn(u64, u64) -> u64);

/// Runs `waves` waves under `mask` through the sites, two at a time and interleaved.
pub fn run(target: &str, waves: u64, mask: u64, sites: &[Sketched<'_>]) -> RecordedAccesses {
    run_edited(target, waves, mask, sites, |listing| listing)
}

pub fn run_edited(
    target: &str,
    waves: u64,
    mask: u64,
    sites: &[Sketched<'_>],
    edit: fn(String) -> String,
) -> RecordedAccesses {
    let numbered = || (1u32..).zip(sites);
    let listing: String =
        numbered().map(|(id, (_, text, at, _))| format!("{}\n{text} | {at}\n", block_code(id))).collect();
    let code = Code::sketch(&edit(format!("; k\n{listing}s_endpgm")));
    let rows: String = numbered().map(|(id, (kind, _, at, _))| format!("P:{id}:addr_trace_{kind}@{at}\n")).collect();
    let funcmaps = funcmaps(&rows);
    let mut folder = AccessCollector::new(&code, Target::parse(target).as_ref(), &funcmaps);
    let lanes = if target.starts_with("gfx9") { 64 } else { 32 };
    for pair in (0..waves).step_by(2) {
        for (id, (kind, _, _, address)) in numbered() {
            for wave in pair..waves.min(pair + 2) {
                let block = Block {
                    codeobj: 1,
                    id,
                    kind: AccessKind::from_marker(&format!("addr_trace_{kind}")).unwrap(),
                    slot: Slot { cu: 1, simd: wave as u8 % 2, ..Slot::default() },
                    time: 1000 * pair as i64 + i64::from(id),
                    exec: mask,
                    lanes,
                    addresses: std::array::from_fn(|lane| Address(address(wave, lane as u64))),
                    out_of_bounds: 0,
                    descriptor: 0,
                };
                folder.add("k", &block);
            }
        }
    }
    folder.finish().kernels.remove("k").unwrap()
}

/// The group of a kernel with one site, over four waves.
pub fn one(target: &str, mask: u64, kind: &str, text: &str, address: impl Fn(u64) -> u64) -> AccessGroup {
    run(target, 4, mask, &[(kind, text, "/w/k.hip:7", &|_, lane| address(lane))]).groups.remove(0)
}
