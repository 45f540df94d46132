//! A raw trace alone. Its first half gives the first of its launches and marker words, whatever follows.

use std::path::Path;

use wavelens::capture::raw::{Decoder, Listed};
use wavelens::gpu::Generation;
use wavelens::program::Program;
use wavelens::trace::Job;

pub fn check(input: &[u8]) {
    let (job, no_code) = (Job::default(), Program::default());
    let decoder =
        Decoder { path: Path::new("raw.att"), source: &Listed::new(&no_code), splits_barriers: false, job: &job };
    let read = |bytes: &[u8]| {
        let decoded = decoder.bytes(bytes, &mut Vec::new()).ok()?;
        assert!(decoded.waves.is_empty());
        decoded.read_counters(0, &job, &mut |sample| assert!(sample.bank < 4 && sample.cu < 16)).unwrap();
        // A reset of gfx9's clock takes its time from a later token.
        let time = |time| (decoded.generation != Generation::Gfx9).then_some(time);
        let launches: Vec<_> = decoded.launch_log.launches.iter().map(|it| (it.slot, time(it.begin))).collect();
        let mut words = Vec::new();
        decoded.read_markers(0, &job, &mut |batch| {
            words.extend(batch.unwrap().into_iter().map(|it| (it.word, it.cu, it.simd, it.slot, time(it.time))));
            true
        });
        Some((launches, words))
    };
    let whole = read(input);
    if let Some((launches, words)) = read(&input[..input.len() / 2]) {
        let whole = whole.unwrap();
        assert!(whole.0.starts_with(&launches) && whole.1.starts_with(&words));
    }
}
