//! Seeded properties of the decoder.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::{decode, path_of};
use crate::support::marker_capture::{Constructed, EXIT, enter, fused, lds_block, point, slot};

const ROWS: &str = "U:1:s1\nU:2:s2\nF:3:s3\nP:4:p\nP:5:n\nR:5:extra_payload_count=1\nW:32\nP:6:addr_trace_lds_load";

/// What the generator knows that it encoded.
#[derive(Debug, Default, PartialEq)]
struct Truth {
    /// By stack: each entry's cycles, the self cycles, and the unclosed entries.
    scopes: BTreeMap<String, (Vec<u64>, u64, u64)>,
    values: BTreeMap<u32, u64>,
    blocks: usize,
}

struct Writer<'a> {
    random: &'a mut Rng,
    truth: &'a mut Truth,
    words: Vec<(i64, u32)>,
    time: i64,
    /// Whether the last word is an exit, and not a payload that looks like one.
    can_fuse: bool,
    returned: bool,
}

impl Writer<'_> {
    fn put(&mut self, words: &[u32]) {
        self.words.extend(words.iter().map(|&word| (self.time, word)));
        self.can_fuse = false;
    }

    /// Writes what happens inside a scope, and gives the cycles that its children took.
    fn body(&mut self, path: &str) -> u64 {
        let mut inside = 0;
        for _ in 0..self.random.usize(..5) {
            if self.returned {
                break;
            }
            self.time += self.random.i64(0..3) * self.random.i64(0..20);
            match self.random.u8(..20) {
                0 => self.returned = true,
                1..3 => self.put(&[point(4)]),
                3..6 => {
                    let value = self.random.u32(..28);
                    *self.truth.values.entry(value).or_default() += 1;
                    self.put(&[point(5), value]);
                }
                6 => {
                    self.truth.blocks += 1;
                    self.put(&lds_block(6, !0, |lane| lane));
                }
                _ if path.len() < 12 => inside += self.scope(path),
                _ => {}
            }
        }
        inside
    }

    fn scope(&mut self, parent: &str) -> u64 {
        let id = self.random.u32(1..=3);
        let entered = self.time;
        let fuses = self.can_fuse && self.words.pop_if(|last| last.0 == entered).is_some();
        self.put(&[if fuses { fused(id) } else { enter(id) }]);
        let path = format!("{parent}/s{id}");
        let inside = self.body(&path);
        if !self.returned {
            self.time += self.random.i64(0..9);
            self.put(&[EXIT]);
            self.can_fuse = true;
        }
        let cycles = (self.time - entered) as u64;
        let sums = self.truth.scopes.entry(path[1..].to_owned()).or_default();
        sums.0.push(cycles);
        sums.1 += cycles - inside;
        sums.2 += u64::from(self.returned);
        cycles
    }
}

#[test]
fn random_trees_over_interleaved_waves_and_split_files_decode_back() {
    for seed in 0..40 {
        let mut random = Rng::with_seed(seed);
        let mut truth = Truth::default();
        let mut capture = Constructed::with(ROWS);
        capture.records_per_file = random.usize(15..300);
        for index in 0..8 {
            let at = slot(index & 1, (index as u8 & 2) << 6, 3, index as u8 >> 2);
            let mut begin = random.i64(-50..50);
            for _ in 0..3 {
                let random = &mut random;
                let truth = &mut truth;
                let mut writer =
                    Writer { random, truth, words: Vec::new(), time: begin, can_fuse: false, returned: false };
                writer.body("");
                capture.wave(at, begin, writer.time, &writer.words);
                begin = writer.time + random.i64(1..9);
            }
        }
        let loaded = decode(&capture);
        assert!(loaded.scopes.damage.is_none(), "seed {seed}");
        assert!(loaded.problems.is_empty(), "seed {seed}");
        assert_eq!(loaded.totals().len(), truth.scopes.len(), "seed {seed}");
        for stack in loaded.kernel().stacks() {
            let scope = stack[stack.len() - 1];
            let (cycles, own, unclosed) = truth.scopes.get_mut(&path_of(&stack)).unwrap();
            cycles.sort_unstable();
            let spread = scope.spread.unwrap();
            let last = cycles.len() - 1;
            assert_eq!(
                [
                    scope.entries,
                    scope.total.0,
                    scope.own.0,
                    scope.unclosed,
                    spread.min.0,
                    spread.median.0,
                    spread.max.0
                ],
                [cycles.len() as u64, cycles.iter().sum(), *own, *unclosed, cycles[0], cycles[last / 2], cycles[last]],
                "seed {seed}"
            );
        }
        let values = loaded.kernel().points.iter().flat_map(|point| &point.values).flat_map(|values| values.seen());
        assert_eq!(
            (values.collect::<BTreeMap<_, _>>(), loaded.blocks.len()),
            (truth.values, truth.blocks),
            "seed {seed}"
        );
    }
}

#[test]
fn noise_never_panics_and_no_scope_outlasts_its_waves() {
    for seed in 0..60 {
        let mut random = Rng::with_seed(seed);
        let packing = format!("M:shader_clock_bits={};shader_clock_shift={}", random.u8(..30), random.u8(..8));
        let mut capture = Constructed::with(&format!("{packing}\n{ROWS}"));
        let range = 1 << random.u8(4..53);
        for _ in 0..300 {
            let at = slot(0, random.u8(..2), 0, random.u8(..2));
            let time = random.i64(-range..range);
            match random.u8(..100) {
                0 => capture.packet_loss(0, time),
                1..8 if seed % 4 > 0 => {
                    capture.launch(at, random.u32(..3), time, random.bool().then(|| time + random.i64(..range).max(-9)))
                }
                _ => {
                    capture.flagged(at, time, random.u32(..32) | (random.u32(..) << random.u8(3..32)), random.i64(0..3))
                }
            };
        }
        for kernel in decode(&capture).scopes.kernels {
            assert!(kernel.roots.iter().map(|root| root.total.0).sum::<u64>() <= kernel.wave_time.0, "seed {seed}");
        }
    }
}
