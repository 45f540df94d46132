//! Decodes a capture's files, each by itself and all at once, and joins what they hold.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::decoded::Decoded;
use super::engine::listing::{CodeSource, Listed, Place};
use super::engine::steps::{Position, Reader, Sums};
use super::engine::stitch::{Rules, Stop};
use super::engine::stops;
use super::engine::{Engine, Findings, StoredWave};
use super::refusal;
use super::store::Store;
use super::tokens::Stream;
use super::tokens::event::Fault;
use crate::capture::file;
use crate::gpu::{Generation, Time};
use crate::program::Program;
use crate::trace::{Job, LaunchLog, Problem, WaveLaunch, limits};

pub struct Decoder<'a> {
    /// What messages call the capture.
    pub path: &'a Path,
    pub source: &'a dyn CodeSource,
    /// The records are to add up to totals in which gfx9 barriers count twice.
    pub splits_barriers: bool,
    pub job: &'a Job,
}

/// One file, with the problem that ended it early.
struct Part {
    se: u32,
    generation: Generation,
    found: Findings,
    problem: Option<Problem>,
}

/// Advances a job as it is read.
struct Counted<'a>(file::Input, &'a Job);

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| self.1.advance(count as u64))
    }
}

impl Decoder<'_> {
    /// Each file comes with its shader engine. An error means that none of them could be used.
    pub fn files(&self, files: &[(u32, PathBuf)], problems: &mut Vec<Problem>) -> Result<Decoded, Problem> {
        self.job.expect(files.iter().map(|(_, path)| path.metadata().map_or(0, |file| file.len())).sum());
        let store = Store::default();
        let read = |(se, path): &(u32, PathBuf)| {
            self.part(*se, path, Counted(file::open_for(path, limits::STREAM_BYTES, self.job)?, self.job), &store)
        };
        let parts = files.par_iter().with_max_len(1).map(read).collect();
        self.join(parts, store, problems)
    }

    /// The same for one file in memory.
    pub fn bytes(&self, bytes: &[u8], problems: &mut Vec<Problem>) -> Result<Decoded, Problem> {
        let store = Store::default();
        let part = self.part(0, self.path, bytes, &store);
        self.join(vec![part], store, problems)
    }

    fn part(&self, se: u32, path: &Path, input: impl Read, store: &Store) -> Result<Part, Problem> {
        let stream = Stream::open(input).map_err(|fault| refusal(path, &fault))?;
        let generation = stream.generation();
        let mut rules = Rules::new(generation);
        rules.splits_barriers = self.splits_barriers;
        let mut engine = Engine::new(se, rules, self.source, store);
        let problem = match stream.decode(&mut engine) {
            Ok(()) => None,
            Err(fault @ Fault::Io(_)) => return Err(refusal(path, &fault)),
            Err(fault) => Some(refusal(path, &fault).with_consequence("Until then, the rest of it is left out.")),
        };
        Ok(Part { se, generation, found: engine.finish(), problem })
    }

    fn join(
        &self,
        parts: Vec<Result<Part, Problem>>,
        store: Store,
        problems: &mut Vec<Problem>,
    ) -> Result<Decoded, Problem> {
        if self.job.is_cancelled() {
            return Err(Problem::cancelled(self.path));
        }
        store.finish().map_err(|error| no_room(self.path, &error))?;
        let mut failures: Vec<Problem> = parts.iter().filter_map(|part| part.as_ref().err().cloned()).collect();
        let parts: Vec<Part> = parts.into_iter().flatten().collect();
        let Some(generation) = parts.first().map(|part| part.generation) else {
            return Err(failures.into_iter().next().unwrap_or_else(|| Problem::unfinished(self.path)));
        };
        failures =
            failures.into_iter().map(|it| it.with_consequence("Until then, its shader engine is left out.")).collect();
        let mut decoded = Decoded::new(self.path, generation, store);
        let mut kernels = Kernels::default();
        let mut log = LaunchLog::default();
        for Part { se, found, problem, .. } in parts {
            failures.extend(problem);
            let ids: Vec<u32> = found.entries.iter().map(|&entry| kernels.id(entry)).collect();
            let renumbered = |launch: WaveLaunch| WaveLaunch { kernel: ids[launch.kernel as usize], ..launch };
            log.launches.extend(found.launches.into_iter().map(renumbered));
            log.engines.insert(se);
            log.losses.extend(found.losses.iter().map(|&time| (se, time)));
            log.context_saves.extend(found.context_saves.iter().map(|&time| (se, time)));
            decoded.sums.resize(decoded.sums.len().max(found.sums.len()), Sums::default());
            for (sums, more) in decoded.sums.iter_mut().zip(found.sums) {
                sums.add([more.hits, more.latency, more.stall, more.idle]);
            }
            decoded.visited.extend(found.visited);
            decoded.waves.extend(found.waves);
            decoded.markers.extend(Some((se, found.markers)).filter(|(_, chunks)| !chunks.is_empty()));
            decoded.counters.extend(Some((se, found.counters)).filter(|(_, chunks)| !chunks.is_empty()));
            decoded.clocks.insert(se, found.clock);
            decoded.hertz = decoded.hertz.max(found.hertz);
        }
        kernels.name(self.source, &mut log);
        decoded.launch_log = log.into();
        problems.extend(Problem::first_few(failures));
        problems.extend(stops::problems(self.path, &decoded.waves));
        drop_misfits(&mut decoded).map_err(|error| no_room(self.path, &error))?;
        decoded.waves.sort_by_key(|wave| (wave.slot.se, wave.slot.simd, wave.slot.slot, wave.begin));
        Ok(decoded)
    }
}

/// When the first waves of a file were launched.
pub fn launch_times(path: &Path) -> Vec<Time> {
    const HEAD_BYTES: u64 = 32 << 10;
    let no_code = Program::default();
    let decoder = Decoder { path, source: &Listed::new(&no_code), splits_barriers: false, job: &Job::default() };
    let head = |(input, _): (file::Input, u64)| decoder.part(0, path, input.take(HEAD_BYTES), &Store::default());
    let launches = file::open(path, u64::MAX).and_then(head).map(|part| part.found.launches);
    launches.into_iter().flatten().map(|launch| launch.begin).collect()
}

pub fn no_room(capture: &Path, error: &io::Error) -> Problem {
    let remedy = "Free some space there, or set TMPDIR to another folder.";
    let folder = std::env::temp_dir();
    Problem::new(capture, format!("Decoding needs a temporary file in {}: {error}. {remedy}", folder.display()))
}

/// Numbers the places at which waves start. 0 stands for an unknown one.
#[derive(Default)]
struct Kernels(BTreeMap<Place, u32>);

impl Kernels {
    fn id(&mut self, entry: Option<Place>) -> u32 {
        let next = self.0.len() as u32 + 1;
        entry.map_or(0, |place| *self.0.entry(place).or_insert(next))
    }

    fn name(self, source: &dyn CodeSource, log: &mut LaunchLog) {
        let objects: BTreeSet<u64> = self.0.keys().map(|place| place.0).collect();
        let functions: BTreeMap<Place, String> =
            objects.into_iter().flat_map(|id| source.functions(Some(id))).collect();
        for (place, id) in self.0 {
            log.entries.insert(id, place);
            let symbol = super::objects::starts_of(place).find_map(|start| functions.get(&start));
            log.kernels.extend(symbol.filter(|symbol| !symbol.is_empty()).map(|symbol| (id, symbol.clone())));
        }
    }
}

/// Takes out the waves whose records may be on wrong instructions. Other code fits a wave's first records by chance,
/// and all of a short wave's. So where most of a kernel's waves contradict its code, none of them is kept.
fn drop_misfits(decoded: &mut Decoded) -> io::Result<()> {
    let is_misfit = |wave: &StoredWave| matches!(wave.stop, Some(Stop::Misfit(_)));
    let mut excess: BTreeMap<Option<Place>, i64> = BTreeMap::new();
    for wave in decoded.waves.iter().filter(|wave| !wave.follows_loss) {
        *excess.entry(wave.entry).or_default() += i64::from(is_misfit(wave)) - i64::from(wave.stop.is_none());
    }
    let is_doubtful = |wave: &StoredWave| {
        // After a loss, only a whole wave shows that its start was right.
        is_misfit(wave) || (wave.follows_loss && wave.stop.is_some()) || excess.get(&wave.entry).is_some_and(|&n| n > 0)
    };
    for wave in decoded.waves.extract_if(.., |wave| wave.chunks.is_empty() || is_doubtful(wave)) {
        let mut position = Position::new(wave.begin);
        let mut reader = Reader::new(&decoded.store, &wave.chunks, wave.begin);
        let mut take_out =
            |row, record| decoded.sums[row as usize].add(position.pass(row, &record).map(u64::wrapping_neg));
        while reader.next_batch(&mut take_out)? > 0 {}
    }
    Ok(())
}
