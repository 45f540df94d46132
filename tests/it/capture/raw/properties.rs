//! Random programs, run by interleaved waves, written as tokens and decoded again.

use fastrand::Rng;
use wavelens::capture::raw::Kind;
use wavelens::gpu::Address;
use wavelens::program::{Program, Row};
use wavelens::trace::Record;

use super::writer::{self, CODE_OBJECT, Event, Place, TRACED_CU};
use super::*;

const ENTRY: u64 = 0x1100;
const PLAIN: [(&str, Kind); 8] = [
    ("s_load_dword s0, s[0:1], 0x0", Kind::ScalarMemory),
    ("s_add_i32 s0, s0, 1", Kind::Scalar),
    ("buffer_load_dword v0, off, s[0:3], 0", Kind::VectorMemory),
    ("global_load_dword v0, v[0:1], off", Kind::Flat),
    ("ds_read_b32 v0, v0", Kind::Lds),
    ("v_add_f32 v0, v0, v0", Kind::Vector),
    ("v_mul_f32 v0, v0, v0", Kind::Vector),
    ("s_waitcnt vmcnt(0)", Kind::Internal),
];

/// A wave's rows, each with the time of its token.
type Path = Vec<(u32, i64)>;

struct Run {
    generation: u32,
    listing: Vec<String>,
    events: Vec<(i64, Event)>,
    /// In the decoder's order.
    waves: Vec<(Place, Path)>,
    markers: Vec<Record>,
}

fn code(listing: &[String]) -> Code {
    let rows = listing.iter().zip(0..).map(|(text, index)| Row::new(text, CODE_OBJECT, Address(ENTRY + 4 * index)));
    Code::unmeasured(Program::new([("k", rows.collect())], |_| None))
}

impl Run {
    fn new(seed: u64) -> Self {
        let (mut rng, generation) = (Rng::with_seed(seed), 9 + seed as u32 % 4);
        let length = rng.i16(8..40);
        let line = |at: i16| match rng.u8(..20) {
            0..3 => format!("s_cbranch_scc1 {}", (rng.i16(0..=length) - at - 1).cast_unsigned()),
            3 => "s_setpc_b64 s[0:1]".to_owned(),
            4 if generation > 9 => "s_delay_alu 0".to_owned(),
            4 => "s_barrier".to_owned(),
            5 => "s_ttracedata".to_owned(),
            _ => rng.choice(PLAIN).unwrap().0.to_owned(),
        };
        let listing = (0..length).map(line).chain(["s_endpgm".to_owned()]).collect();
        let mut run = Self { generation, listing, events: Vec::new(), waves: Vec::new(), markers: Vec::new() };
        for index in 0..rng.u8(1..6) {
            let place = Place { cu: TRACED_CU, simd: if generation == 9 { index / 2 } else { 0 }, slot: 2 * index };
            let mut time = 4 * rng.i64(1..100);
            // The same slot of another CU sends no instructions.
            let other = Place { cu: 2, ..place };
            run.events.extend([(time + 8, Event::Start(other, ENTRY)), (time + 40, Event::End(other))]);
            for _ in 0..rng.u8(1..3) {
                time = run.add_wave(&mut rng, place, time) + 4;
            }
        }
        run.markers.sort_by_key(|marker| marker.time);
        run
    }

    /// Gives its end.
    fn add_wave(&mut self, rng: &mut Rng, place: Place, mut time: i64) -> i64 {
        let (code, end) = (code(&self.listing), self.listing.len() - 1);
        self.events.push((time, Event::Start(place, ENTRY)));
        let (mut row, mut path, steps) = (0, Path::new(), rng.usize(20..700));
        while row < end {
            let (text, mut next) = (self.listing[row].as_str(), row + 1);
            time += 4 * if rng.u8(..40) == 0 { rng.i64(100..5000) } else { rng.i64(4..9) };
            // It loops until it has run long enough.
            let is_young = path.len() < steps;
            let mut issue = |kind| self.events.push((time, Event::Issue(place, kind)));
            match (text, code.branch_target(row)) {
                (_, Some(target)) if (target <= row) == is_young && rng.u8(..8) > 0 => {
                    issue(Kind::Taken);
                    next = target;
                }
                (_, Some(_)) => issue(Kind::NotTaken),
                ("s_delay_alu 0", _) => {
                    row = next;
                    continue;
                }
                ("s_barrier", _) => {
                    let events = [(time - 8, Kind::Message), (time, Kind::Internal)];
                    self.events.extend(events.map(|(time, kind)| (time, Event::Issue(place, kind))));
                }
                ("s_setpc_b64 s[0:1]", _) => {
                    next = if is_young { rng.usize(..end) } else { end };
                    let address = Event::Address(place, ENTRY + 4 * next as u64);
                    self.events.extend([(time, Event::Jump(place)), (time + 4 * rng.i64(0..4), address)]);
                }
                ("s_ttracedata", _) => {
                    issue(Kind::Internal);
                    let (Place { cu, simd, slot }, word) = (place, rng.u32(..));
                    self.events.push((time, Event::Marker(place, word)));
                    self.markers.push(Record { time, word, cu, simd, slot, immediate: false });
                }
                _ => {
                    let kind = PLAIN.iter().find(|plain| plain.0 == text).unwrap().1;
                    issue(kind);
                    self.events
                        .extend((rng.bool() && kind != Kind::Internal).then_some((time - 4, Event::Stall(place))));
                }
            }
            path.push((row as u32, time));
            row = next;
        }
        time += 40;
        self.events.extend((self.generation == 9).then_some((time, Event::Issue(place, Kind::Message))));
        self.events.push((time, Event::End(place)));
        path.push((end as u32, time));
        // On RDNA, a wave that sent no token at all looks like one that was not traced.
        self.waves.extend((path.len() > 1 || self.generation == 9).then_some((place, path)));
        time
    }

    fn bytes(&self) -> Vec<u8> {
        writer::write(self.generation, &self.events)
    }

    /// Each wave's rows with their issue times, which must add up to the totals.
    fn decode(&self, bytes: &[u8]) -> (Vec<(Place, Path)>, Decoded, Vec<Problem>) {
        let code = code(&self.listing);
        let (decoded, problems) = decode(&code, |decoder, problems| decoder.bytes(bytes, problems));
        let mut waves = Vec::new();
        for wave in &decoded.waves {
            let issue = |(row, record): (u32, wavelens::capture::raw::Record)| match record.kind {
                // An internal instruction's token comes when it is done.
                Kind::Internal if self.generation == 9 => (row, record.time + record.stall - 4),
                Kind::Message if row as usize == code.rows.len() - 1 => (row, wave.end),
                _ => (row, record.time + record.stall),
            };
            let place = Place { cu: wave.slot.cu, simd: wave.slot.simd, slot: wave.slot.slot };
            waves.push((place, decoded.records(wave).unwrap().into_iter().map(issue).collect::<Path>()));
        }
        for row in 0..code.rows.len() {
            let hits = waves.iter().flat_map(|(_, path)| path).filter(|step| step.0 as usize == row).count();
            assert_eq!(decoded.totals(row).hits, hits as u64);
        }
        (waves, decoded, problems)
    }

    /// Whether all of these steps were run by one of the slot's waves, from its start.
    fn has_start(&self, (place, path): &(Place, Path)) -> bool {
        // A barrier that was not left has the time of its entry.
        let (last, rest) = path.split_last().unwrap();
        let starts =
            |whole: &Path| whole.starts_with(rest) && whole.get(rest.len()).is_some_and(|step| step.0 == last.0);
        self.waves.iter().any(|(own, whole)| own == place && starts(whole))
    }
}

/// Set `WAVELENS_SEEDS` to try more.
fn runs() -> impl Iterator<Item = (u64, Run)> {
    (0..std::env::var("WAVELENS_SEEDS").map_or(80, |seeds| seeds.parse().unwrap())).map(|seed| (seed, Run::new(seed)))
}

#[test]
fn every_record_gets_its_row_and_its_issue_time() {
    for (seed, mut run) in runs() {
        run.events.extend([(0, Event::Clock(7 << 32 | 5)), (4000, Event::Clock(7 << 32 | 205))]);
        let (waves, decoded, problems) = run.decode(&run.bytes());
        assert_eq!((&waves, problems), (&run.waves, vec![]), "seed {seed}");
        let starts = run.events.iter().filter(|(_, event)| matches!(event, Event::Start(..))).count();
        assert_eq!(decoded.launch_log.launches.iter().filter(|launch| launch.end.is_some()).count(), starts);
        assert_eq!(decoded.clocks[&0], [(0, 7 << 32 | 5), (4000, 7 << 32 | 205)], "seed {seed}");
        assert_eq!(decoded.hertz, writer::HERTZ);
        let mut markers = Vec::new();
        decoded.read_markers(0, &Job::default(), &mut |batch| {
            markers.extend(batch.unwrap());
            true
        });
        assert_eq!(markers, run.markers, "seed {seed}");
    }
}

#[test]
fn a_cut_file_gives_the_starts_of_its_waves() {
    for (seed, run) in runs() {
        let bytes = run.bytes();
        let (waves, decoded, problems) = run.decode(&bytes[..Rng::with_seed(seed).usize(8..bytes.len() - 1)]);
        assert!(waves.iter().all(|wave| run.has_start(wave)) && problems.is_empty(), "seed {seed}: {problems:?}");
        let unfinished = decoded.launch_log.launches.iter().filter(|launch| launch.end.is_none()).count();
        assert!(waves.iter().filter(|wave| !run.waves.contains(wave)).count() <= unfinished, "seed {seed}");
    }
}

#[test]
fn no_wave_is_followed_past_lost_packets() {
    for (seed, mut run) in runs() {
        let from = Rng::with_seed(seed).choice(&run.events).unwrap().0;
        run.events.retain(|(time, _)| !(from..from + 200).contains(time));
        run.events.insert(0, (from + 200, Event::Loss));
        let (waves, decoded, problems) = run.decode(&run.bytes());
        assert!(waves.iter().all(|wave| run.has_start(wave)) && problems.is_empty(), "seed {seed}: {problems:?}");
        assert_eq!(decoded.launch_log.losses, [(0, from + 200)]);
        let mut spared =
            run.waves.iter().filter(|(_, path)| path[0].1 > from + 21_000 || path.last().unwrap().1 < from);
        assert!(spared.all(|wave| waves.contains(wave)), "seed {seed}");
    }
}

#[test]
fn a_wave_that_contradicts_the_code_leaves_nothing() {
    for (seed, mut run) in runs() {
        let is_vector = |&row: &u32| run.listing[row as usize].starts_with("v_");
        let ran: Vec<u32> = run.waves.iter().flat_map(|(_, path)| path).map(|step| step.0).filter(is_vector).collect();
        let Some(changed) = Rng::with_seed(seed).choice(ran) else { continue };
        run.listing[changed as usize] = "s_mov_b32 s0, 0".into();
        let (waves, _, problems) = run.decode(&run.bytes());
        let is_untouched =
            |wave: &(Place, Path)| run.waves.contains(wave) && wave.1.iter().all(|step| step.0 != changed);
        assert!(waves.iter().all(is_untouched), "seed {seed}");
        let place = format!("{:#x} in code object 2", ENTRY + 4 * u64::from(changed));
        assert!(matches!(&problems[..], [only] if only.message.contains(&place)), "seed {seed}: {problems:?}");
    }
}

#[test]
fn garbled_tokens_pass_the_fuzzers_checks() {
    for (seed, run) in runs() {
        let (mut rng, mut bytes) = (Rng::with_seed(seed), run.bytes());
        for _ in 0..rng.usize(1..10) {
            let at = rng.usize(..bytes.len());
            bytes[at] = rng.u8(..);
        }
        crate::capture::fuzzed::checks::tokens::check(&bytes);
        crate::capture::fuzzed::checks::stitch::check(&[run.listing.join("\n").as_bytes(), b"\xff", &bytes].concat());
    }
}

#[test]
fn a_context_save_ends_the_running_waves_with_a_problem() {
    for (seed, mut run) in runs().take(16).filter(|(_, run)| run.waves[0].1.len() > 4) {
        let (place, path) = run.waves[0].clone();
        run.events.push((path[3].1 + 4, Event::ContextSave));
        let (waves, _, problems) = run.decode(&run.bytes());
        assert_eq!(waves[0], (place, path[..4].to_vec()), "seed {seed}");
        assert!(matches!(&problems[..], [only] if only.message.contains("context save")), "seed {seed}: {problems:?}");
    }
}
