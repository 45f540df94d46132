//! Whether the traced waves stand for their kernel. Only one CU of each traced shader engine records instructions.

use super::duration::{JUMP, KernelDuration, Lifetime, PADDING_SHARE};
use crate::analysis::lines::costs::Kernel;
use crate::gpu::{Address, Class, Cycles, Direction, Flow};
use crate::trace::{Code, Unit};

/// Waves that ran less of the kernel than this, and stored nothing, did no work.
const LEAST_EXECUTED: f64 = 0.1;
/// The share of the waves that each of two populations needs.
const POPULATION: f64 = 0.1;
/// In ordinary hardware captures, the traced waves' mean lifetime is within 1.2 times that of all.
const UNLIKE: f64 = 1.5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unrepresentative {
    /// The waves are followed only up to `first`, one of `rows` that the profiler could not disassemble.
    Undisassembled { first: Address, rows: usize },
    /// `executed` of the kernel's `instructions` ran. `others_ran_longer` is unknown without launches.
    NoWork { executed: usize, instructions: usize, others_ran_longer: Option<bool> },
    /// The `short` waves lived at most `short_most` cycles, and the `long` ones at least `long_least`.
    TwoPopulations { short: usize, short_most: Cycles, long: usize, long_least: Cycles },
    /// The mean lifetimes of the traced waves, and of all that were launched.
    UnlikeTheRest { traced: f64, launched: f64 },
}

impl Unrepresentative {
    /// `lifetimes` are those of the traced waves.
    pub fn find(code: &Code, kernel: &Kernel, duration: KernelDuration, lifetimes: &[Lifetime]) -> Option<Self> {
        if code.unit != Unit::Cycles || kernel.cost.0 == 0 {
            return None;
        }
        if let Some(sign) = undisassembled(code, kernel) {
            return Some(sign);
        }
        let spans = duration.traced.zip(duration.launched);
        let means = spans.map(|(traced, launched)| (traced.mean_lifetime, launched.mean_lifetime));
        if let Some(executed) = executed_without_work(code, kernel) {
            let others_ran_longer = means.map(|(traced, launched)| launched >= UNLIKE * traced);
            return Some(Self::NoWork { executed, instructions: kernel.rows.len(), others_ran_longer });
        }
        if let Some(populations) = two_populations(lifetimes) {
            return Some(populations);
        }
        let differ = |a: f64, b: f64| a.max(b) >= UNLIKE * a.min(b);
        // A CU that got more or less than its part of the padding still shows how the other waves work.
        spans.filter(|(traced, launched)| differ(traced.working_lifetime, launched.working_lifetime))?;
        let (traced, launched) = means?;
        differ(traced, launched).then_some(Self::UnlikeTheRest { traced, launched })
    }

    /// Whether the trace shows next to nothing of the kernel's work.
    pub fn hides_the_kernel(self) -> bool {
        matches!(self, Self::NoWork { .. } | Self::Undisassembled { .. })
    }

    /// Waves of two kinds still load the units as the kernel does.
    pub fn allows_verdict(self) -> bool {
        matches!(self, Self::TwoPopulations { .. })
    }

    pub fn did_no_work(self) -> bool {
        matches!(self, Self::NoWork { .. })
    }
}

/// A disassembler lists what it does not know as data. The decoder cannot follow a wave past that.
pub fn undisassembled(code: &Code, kernel: &Kernel) -> Option<Unrepresentative> {
    let is_data = |row: usize| !code.ran(row) && code.rows[row].instruction.is_data();
    let runs_into = |row: usize| row > 0 && code.ran(row - 1) && code.rows[row - 1].instruction.flow == Flow::Next;
    let data = || kernel.rows.iter().copied().filter(|&row| is_data(row));
    // A branch can lead there too, and then no wave is seen to end.
    let first = data().find(|&row| runs_into(row)).or_else(|| data().next().filter(|_| kernel.waves == 0))?;
    Some(Unrepresentative::Undisassembled { first: code.rows[first].vaddr, rows: data().count() })
}

/// How many instructions ran, if they are few and none of them left a result.
fn executed_without_work(code: &Code, kernel: &Kernel) -> Option<usize> {
    let mut executed = 0;
    for row in kernel.rows.iter().filter(|&&row| code.ran(row)).map(|&row| &code.rows[row]) {
        let writes = row.instruction.memory.is_some_and(|memory| memory.direction != Direction::Load);
        if writes && row.instruction.class == Class::Global {
            return None;
        }
        executed += 1;
    }
    ((executed as f64) < LEAST_EXECUTED * kernel.rows.len() as f64).then_some(executed)
}

fn two_populations(lifetimes: &[Lifetime]) -> Option<Unrepresentative> {
    let mut sorted: Vec<Cycles> = lifetimes.iter().map(|&(_, begin, end)| Cycles::between(begin, end)).collect();
    // A wave that the trace cut short can be listed without a length.
    sorted.retain(|lifetime| lifetime.0 > 0);
    sorted.sort_unstable();
    let total: Cycles = sorted.iter().copied().sum();
    let mut short_time = Cycles::ZERO;
    for short in 1..sorted.len() {
        short_time += sorted[short - 1];
        if short_time.share_of(total) < PADDING_SHARE {
            continue;
        }
        let long = sorted.len() - short;
        let are_both_many = short.min(long) as f64 >= POPULATION * sorted.len() as f64;
        if are_both_many && sorted[short].0 >= sorted[short - 1].0.saturating_mul(JUMP) {
            let short_most = sorted[short - 1];
            return Some(Unrepresentative::TwoPopulations { short, short_most, long, long_least: sorted[short] });
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::launch::duration::Span;
    use crate::analysis::lines::costs::Costs;

    /// A kernel of 32 instructions, of which only `first` and the end ran.
    fn judge(first: &str, traced: &[i64], launched: &[i64]) -> Option<Unrepresentative> {
        let code =
            Code::sketch(&format!("; k\n{first} | | 1 4 0 0\n{}s_endpgm | | 1 4 0 0", "v_nop | | 0\n".repeat(30)));
        let lifetimes = |ends: &[i64]| ends.iter().map(|&end| (0, 0, end)).collect::<Vec<Lifetime>>();
        let duration = KernelDuration { launched: Span::of(lifetimes(launched)), traced: Span::of(lifetimes(traced)) };
        Unrepresentative::find(&code, &Costs::of_code(&code).kernels[0], duration, &lifetimes(traced))
    }

    const STORE: &str = "global_store_dword v0, v1, s[0:1]";

    #[test]
    fn a_short_path_is_work_if_it_stores() {
        let idle =
            |others_ran_longer| Some(Unrepresentative::NoWork { executed: 2, instructions: 32, others_ran_longer });
        assert_eq!(judge("ds_write_b32 v0, v1", &[100], &[]), idle(None));
        assert_eq!(judge("s_nop 0", &[100], &[100, 110]), idle(Some(false)));
        assert_eq!(judge("s_nop 0", &[100], &[100, 900]), idle(Some(true)));
        assert_eq!(judge(STORE, &[100], &[100]), None);
        assert_eq!(judge("global_atomic_add v0, v1, s[0:1]", &[100], &[100]), None);
    }

    #[test]
    fn two_populations_need_a_fourfold_jump_and_a_tenth_of_the_waves_each() {
        let expected =
            Unrepresentative::TwoPopulations { short: 2, short_most: Cycles(100), long: 1, long_least: Cycles(400) };
        assert_eq!(judge(STORE, &[400, 90, 100], &[]), Some(expected));
        assert_eq!(judge(STORE, &[399, 90, 100], &[]), None);
        assert_eq!(judge(STORE, &[[1000; 10].as_slice(), &[100]].concat(), &[]), None);
    }

    #[test]
    fn padding_waves_that_hold_little_of_the_time_are_no_second_kind() {
        // 300 of 3,300 cycles are 9%, and 400 of 3,400 are 12%.
        assert_eq!(judge(STORE, &[100, 100, 100, 1500, 1500], &[]), None);
        assert!(judge(STORE, &[100, 100, 100, 100, 1500, 1500], &[]).is_some());
        assert!(judge(STORE, &[10, 10, 1000, 1000, 5000], &[]).is_some());
        // The means are 5,000 and 1,325, but only because other CUs got the padding.
        assert_eq!(judge(STORE, &[5000], &[5000, 100, 100, 100]), None);
        assert!(judge(STORE, &[100], &[5000, 100, 100, 100]).is_some());
    }

    #[test]
    fn data_counts_only_where_a_wave_runs_into_it() {
        let find = |listing: &str| {
            let code = Code::sketch(listing);
            undisassembled(&code, &Costs::of_code(&code).kernels[0]).is_some()
        };
        assert!(!find("; k\ns_endpgm | | 1 4 0 0\n.long 0xffffffff | | 0"));
        assert!(find("; k\ns_nop 0 | | 2 4 0 0\n.long 0xffffffff | | 0\ns_endpgm | | 1 4 0 0"));
        assert!(find("; k\ns_branch 1 | | 1 4 0 0\ns_endpgm | | 0\n.long 0xffffffff | | 0"));
    }

    #[test]
    fn traced_waves_can_be_shorter_or_longer_than_the_rest() {
        let unlike = |traced, launched| Some(Unrepresentative::UnlikeTheRest { traced, launched });
        assert_eq!(judge(STORE, &[100], &[100, 200]), unlike(100.0, 150.0));
        assert_eq!(judge(STORE, &[300], &[300, 100]), unlike(300.0, 200.0));
        assert_eq!(judge(STORE, &[100], &[100, 180]), None);
    }
}
