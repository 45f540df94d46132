//! A listing, a byte 0xff, and a raw trace. Every decoded wave is a path through the listing, and the totals are the
//! sums of the waves.

use std::path::Path;

use wavelens::capture::raw::{Decoder, Kind, Listed};
use wavelens::gpu::{Address, Flow, Traced};
use wavelens::program::{Program, Row};
use wavelens::trace::Job;

/// The listing lies at 0x1100 of code object 2, with four bytes to an instruction.
pub fn check(input: &[u8]) {
    let mut parts = input.splitn(2, |&byte| byte == 0xff);
    let (listing, tokens) = (String::from_utf8_lossy(parts.next().unwrap()), parts.next().unwrap_or_default());
    let rows = listing.lines().zip(0..).map(|(text, index)| Row::new(text, 2, Address(0x1100 + 4 * index)));
    let program = Program::new([("k", rows.collect())], |_| None);
    let splits_barriers = tokens.len() % 2 == 1;
    let decoder =
        Decoder { path: Path::new("raw.att"), source: &Listed::new(&program), splits_barriers, job: &Job::default() };
    let Ok(decoded) = decoder.bytes(tokens, &mut Vec::new()) else { return };
    // An address token can lead anywhere, so only a trace without one must keep to the branches.
    let can_jump = (0..2 * tokens.len()).any(|nibble| {
        let pair = u16::from_le_bytes([tokens[nibble / 2], tokens.get(nibble / 2 + 1).copied().unwrap_or(0)]);
        let low = pair >> (4 * (nibble % 2));
        if decoded.generation == wavelens::gpu::Generation::Gfx9 {
            nibble % 4 == 0 && low % 16 == 11
        } else {
            low % 128 == 0x21
        }
    });
    let traced = |row: usize| program.rows[row].instruction.traced();
    let mut sums = vec![(0, 0); program.rows.len()];
    for wave in &decoded.waves {
        let records = decoded.records(wave).unwrap();
        for &(row, record) in &records {
            assert!(wave.begin <= record.time && (0..=record.duration).contains(&record.stall));
            let fits = match record.kind {
                Kind::Taken | Kind::NotTaken => traced(row as usize) == Traced::Branch,
                Kind::Vector => matches!(traced(row as usize), Traced::Vector | Traced::ScaledMatrix),
                Kind::ScalarMemory => traced(row as usize) == Traced::ScalarMemory,
                kind => kind != Kind::Pending && !matches!(traced(row as usize), Traced::Silent | Traced::Unknown),
            };
            assert!(fits, "{record:?} on {}", program.rows[row as usize].instruction);
            sums[row as usize].0 += 1;
            sums[row as usize].1 += record.duration as u64;
        }
        for pair in records.windows(2) {
            let [(from, record), (to, next)] = [pair[0], pair[1]].map(|(row, record)| (row as usize, record));
            let start = if record.kind == Kind::Taken { program.branch_target(from) } else { Some(from + 1) };
            let follows =
                start.is_some_and(|start| start <= to && (start..to).all(|row| traced(row) == Traced::Silent));
            assert!(record.time <= next.time);
            assert!(follows || can_jump || (from == to && traced(to) == Traced::Barrier), "{from} to {to}");
        }
        let ends = |&(row, _): &(u32, _)| program.rows[row as usize].instruction.flow == Flow::End;
        assert!(wave.stop.is_some() || records.last().is_some_and(ends));
    }
    for (row, sums) in sums.into_iter().enumerate() {
        assert_eq!((decoded.totals(row).hits, decoded.totals(row).latency.0), sums);
    }
}
