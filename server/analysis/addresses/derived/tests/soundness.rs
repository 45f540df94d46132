//! Random programs, run with random numbers for the unknowns. Every claim of the replay must hold in each run.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::concrete;
use crate::analysis::addresses::derived::footprint::{Distance, Footprint, LaneFacts};
use crate::analysis::addresses::derived::replay::{self, ReplayEnd, Replayer, WaveStart};
use crate::analysis::addresses::derived::symbolic::known::Known;
use crate::analysis::addresses::derived::workgroup::ids::IdUse;
use crate::analysis::lines::costs::Costs;
use crate::analysis::schedule::wave_paths::WavePath;
use crate::gpu::{Target, members};
use crate::trace::Code;

/// `V` is a vector register, `S` a scalar one, `K` a constant and `N` a small one, `X` any of the three, and
/// `M` a lane mask. Those at the start are results.
#[rustfmt::skip]
const TEMPLATES: &[&str] = &[
    "v_mov_b32_e32 V, X", "v_add_u32_e32 V, X, V", "v_add_u32_e32 V, X, v0", "v_sub_u32_e32 V, X, V",
    "v_mul_lo_u32 V, X, X", "v_mul_hi_u32 V, X, X", "v_mad_u32_u24 V, X, X, X", "v_mad_i32_i24 V, X, N, X",
    "v_lshl_add_u32 V, X, N, X", "v_lshl_or_b32 V, X, N, X", "v_lshl_or_b32 V, S, 8, v0", "v_lshlrev_b32_e32 V, X, V",
    "v_lshrrev_b32_e32 V, N, V", "v_lshrrev_b32_e32 V, N, v0", "v_ashrrev_i32_e32 V, N, V", "v_and_b32_e32 V, K, V",
    "v_and_b32_e32 V, K, v0", "v_and_b32_e32 V, X, V", "v_or_b32_e32 V, X, V", "v_xor_b32_e32 V, X, V",
    "v_not_b32_e32 V, V", "v_bfe_u32 V, V, N, N", "v_bfe_i32 V, V, N, N", "v_bfi_b32 V, K, X, X",
    "v_alignbit_b32 V, X, X, N", "v_bitop3_b32 V, X, X, X bitop3:0x6c", "v_min_u32_e32 V, X, V",
    "v_mul_lo_u16_e32 V, N, V", "v_mad_u16 V, V, N, X", "v_cvt_f32_u32_e32 V, X", "v_mul_f32_e32 V, X, V",
    "v_add_u32_sdwa V, V, sext(V) dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_1 src1_sel:WORD_0",
    "v_cmp_lt_u32_e64 M, X, X", "v_cmp_gt_i32_e64 M, S, v0", "v_cmp_eq_u32_e64 M, X, N", "v_cndmask_b32_e64 V, X, X, M",
    "v_add_co_u32_e64 V, M, X, X", "v_addc_co_u32_e64 V, M, X, X, M", "v_readfirstlane_b32 S, V",
    "v_readlane_b32 S, V, N", "s_lshl_b32 S, S, N", "s_and_b32 S, S, K", "s_lshr_b32 S, S, N", "s_mul_i32 S, S, S",
    "s_mov_b32 S, K", "s_add_u32 S, S, K", "s_addc_u32 S, S, 0", "s_cmp_lt_u32 S, S", "s_cselect_b32 S, K, K",
    "s_cselect_b32 S, S, K", "s_cselect_BITS M, -1, 0", "s_and_BITS M, M, M", "s_xor_BITS M, M, EXEC",
    "s_load_dword S, s[0:1], 0x10", "ds_read_b32 V, V", "global_load_dword V, V, s[2:3]", "ds_write_b32 V, v0",
    "ds_write_b32 V, v0", "ds_write_b32 V, v0", "global_store_dword V, v0, s[2:3]",
];

pub struct Generator {
    pub random: Rng,
    pub lanes: usize,
}

impl Generator {
    fn mask(&self, first: usize) -> String {
        if self.lanes == 64 { format!("s[{first}:{}]", first + 1) } else { format!("s{first}") }
    }

    pub fn fill(&mut self, template: &str) -> String {
        let exec = if self.lanes == 64 { "exec" } else { "exec_lo" };
        let template = template.replace("BITS", &format!("b{}", self.lanes)).replace("EXEC", exec);
        let (operands, settings) = template.split_at(template.find(" dst_sel").unwrap_or(template.len()));
        let mut text = String::new();
        for letter in operands.chars() {
            let letter = if letter == 'X' { self.random.choice(['V', 'V', 'S', 'K']).unwrap() } else { letter };
            text += &match letter {
                'V' => format!("v{}", self.random.u32(1..5)),
                'S' => format!("s{}", self.random.u32(8..11)),
                'N' => self.random.u32(..10).to_string(),
                'K' => self
                    .random
                    .choice([0, 1, 3, 7, 15, 16, 48, 0xff, 0x3f0, 0xffff, -1, -16, i32::MIN])
                    .unwrap()
                    .to_string(),
                'M' => {
                    let first = 20 + 2 * self.random.usize(..2);
                    self.mask(first)
                }
                other => other.to_string(),
            };
        }
        text + settings
    }

    /// A loop that lanes leave one by one, and all after eight passes.
    fn repeated(&mut self, saved: &str, mut body: Vec<String>) -> Vec<String> {
        let (done, leaving) = (self.mask(40), self.mask(42));
        let test = self.random.choice(["eq_u32_e64 ?, s44, V", "eq_u32_e64 ?, S, V", "gt_u64_e64 ?, s[8:9], v[1:2]"]);
        let tail = format!(
            "v_cmp_{}; s_or_BITS {done}, {leaving}, {done}; s_add_u32 s44, s44, 1; s_cmp_lt_u32 s44, 8; \
             s_cselect_BITS {leaving}, 0, -1; s_or_BITS {done}, {leaving}, {done}; s_andn2_BITS EXEC, EXEC, {done}",
            test.unwrap().replace('?', &leaving)
        );
        body.extend(tail.split("; ").map(|line| self.fill(line)));
        body.push(format!("s_cbranch_execnz {}", 0xffff - body.len()));
        let head = [format!("s_mov_BITS {saved}, EXEC"), format!("s_mov_BITS {done}, 0"), "s_mov_b32 s44, 0".into()];
        body.splice(..0, head.map(|line| self.fill(&line)));
        body.push(self.fill(&format!("s_mov_BITS EXEC, {saved}")));
        body
    }

    /// Instructions, with loops, `if`, `else` and scalar branches among them as compilers write those.
    pub fn block(&mut self, depth: usize) -> Vec<String> {
        let mut lines = Vec::new();
        for _ in 0..self.random.usize(3..14) {
            if depth > 2 || self.random.u32(..8) > 0 {
                let template = self.random.choice(TEMPLATES).unwrap();
                lines.push(self.fill(template));
                continue;
            }
            let saved = self.mask(30 + 2 * depth);
            let then = self.block(depth + 1);
            let otherwise = self.block(depth + 1);
            if depth == 0 && self.random.u32(..3) == 0 {
                lines.extend(self.repeated(&saved, then));
                continue;
            }
            if self.random.u32(..3) == 0 {
                lines.extend([self.fill("s_cmp_lt_u32 S, S"), format!("s_cbranch_scc1 {}", then.len())]);
                lines.extend(then);
                continue;
            }
            lines
                .extend([self.fill("v_cmp_lt_u32_e64 M, X, X"), self.fill(&format!("s_and_saveexec_BITS {saved}, M"))]);
            if self.random.bool() {
                lines.push(format!("s_cbranch_execz {}", then.len()));
            }
            lines.extend(then);
            lines.push(self.fill(&format!("s_andn2_BITS EXEC, {saved}, EXEC")));
            lines.extend(otherwise);
            lines.push(self.fill(&format!("s_or_BITS EXEC, EXEC, {saved}")));
        }
        lines
    }
}

/// Gives which kind of claim it was.
fn check(footprint: &Footprint, active: u64, addresses: &Known) -> Result<usize, &'static str> {
    if active & !footprint.active != 0 || (footprint.caveats.test.is_none() && active != footprint.active) {
        return Err("the active lanes");
    }
    let agree_on = |lanes: u64, claimed: &Known| {
        concrete::offsets(lanes, |lane| claimed.lane(lane)) == concrete::offsets(lanes, |lane| addresses.lane(lane))
    };
    let (kind, holds) = match &footprint.lanes {
        LaneFacts::Absolute(known) => (0, members(active).all(|lane| known.lane(lane) == addresses.lane(lane))),
        LaneFacts::Relative { offsets, alignment } => {
            let is_aligned = |lane| addresses.lane(lane).wrapping_sub(offsets.lane(lane)) % alignment == 0;
            (1, agree_on(active, offsets) && members(active).all(is_aligned))
        }
        LaneFacts::Runs { offsets, classes, distance } => {
            let run = |lane| {
                members(active)
                    .filter(|&other| classes.class(other) == classes.class(lane))
                    .map(|other| 1 << other)
                    .sum()
            };
            // If one number explains all distances, then the cross products of any two lanes are equal.
            let is_multiple = |factors: &Known| {
                let gaps = concrete::offsets(active, |lane| addresses.lane(lane).wrapping_sub(offsets.lane(lane)));
                let pairs: Vec<_> =
                    gaps.into_iter().zip(concrete::offsets(active, |lane| factors.lane(lane))).collect();
                pairs.iter().all(|a| pairs.iter().all(|b| a.0.wrapping_mul(b.1) == b.0.wrapping_mul(a.1)))
            };
            let is_spaced = if let Distance::Multiple { factors, .. } = distance { is_multiple(factors) } else { true };
            (
                2,
                is_spaced
                    && members(active)
                        .map(run)
                        .collect::<BTreeSet<u64>>()
                        .into_iter()
                        .all(|run| agree_on(run, offsets)),
            )
        }
        LaneFacts::Unknown(_) => (3, true),
    };
    if holds { Ok(kind) } else { Err("the addresses") }
}

#[test]
fn every_claim_holds_for_any_value_of_the_unknowns() {
    let programs = std::env::var("WAVELENS_PROGRAMS").map_or(80, |count| count.parse().unwrap());
    let mut claims = [0; 4];
    for seed in 0..programs {
        let lanes = if seed % 3 == 0 { 32 } else { 64 };
        let mut generator = Generator { random: Rng::with_seed(seed), lanes };
        let start =
            "s_cmp_lt_u32 s8, s9\nv_mov_b32_e32 v1, v0\nv_lshrrev_b32_e32 v2, 4, v0\nv_lshlrev_b32_e32 v3, 2, v0";
        let body = [generator.block(0), generator.block(0), generator.block(0)].concat().join("\n");
        let listing = format!("; k\n{start}\n{body}\ns_endpgm");
        let mut code = Code::sketch(&listing);
        code.set_target(Target::parse(if lanes == 64 { "gfx950" } else { "gfx1100" }).as_ref(), None);
        let costs = Costs::of_code(&code);
        let mut program = concrete::program(&code, &costs.kernels[0]);
        program.wave_size = lanes;
        let start =
            WaveStart::new(&program, IdUse::default(), [120, 1, 1], true, generator.random.u32(..128 / lanes as u32));
        for values in 0..3 {
            let run = concrete::run(&program, &start, 3 * seed + values, |_| None);
            let mut path = WavePath::default();
            let mut replayer = Replayer::new(&program, &start);
            let mut accesses = run.accesses.iter();
            for (index, &row) in run.path.iter().enumerate() {
                path.push(row);
                replayer.step(row, |_, footprint| {
                    let (_, active, addresses) = accesses.next().unwrap();
                    let kind = check(&footprint, *active, addresses);
                    claims[kind.unwrap_or_else(|what| {
                        panic!("seed {seed}, row {row}: {what} of {footprint:?}\n{listing}")
                    })] += 1;
                });
                if let Some(&next) = run.path.get(index + 1) {
                    replayer.follow(row, next);
                }
            }
            assert_eq!(
                replay::run(&program, None, &path, usize::MAX, &start, false).ending,
                ReplayEnd::Finished,
                "seed {seed}"
            );
        }
    }
    assert!(claims.iter().all(|&count| count > 100), "too few claims of some kind to show anything: {claims:?}");
}
