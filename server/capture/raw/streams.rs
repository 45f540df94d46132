//! Decoded raw files as the streams of a trace. Whatever AMD's decoder left whole beside them stays the source.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::decode::Decoder;
use super::decoded::{Decoded, size};
use super::engine::listing::Listed;
use super::object_code::ObjectCode;
use crate::capture::decoded::callees::{self, Moves};
use crate::capture::decoded::streams::FileStreams;
use crate::capture::discover;
use crate::gpu::{Flow, Generation};
use crate::trace::{
    Batch, Code, Job, Launches, Problem, Realtime, Sample, Steps, Stream, Streams, Trace, WaveHeader, WaveId, WaveInfo,
};

#[derive(Debug)]
struct RawStreams {
    decoded: Decoded,
    files: Arc<FileStreams>,
    /// By wave.
    sources: Vec<Source>,
    moves: Option<Moves>,
    /// The marker words are the raw files'.
    has_markers: bool,
}

#[derive(Clone, Copy, Debug)]
enum Source {
    /// An index into the decoded waves.
    Raw(usize),
    File(WaveId),
}

/// Decodes a capture that has only raw files, and gives it its code, totals and streams.
pub fn decode(
    trace: &mut Trace,
    files: &Arc<FileStreams>,
    source: ObjectCode<'_>,
    job: &Job,
    problems: &mut Vec<Problem>,
) -> Result<(), Problem> {
    let mut own = Vec::new();
    let decoder = Decoder { path: &trace.path, source: &source, splits_barriers: false, job };
    let mut decoded = decoder.files(files.raw_traces(), &mut own)?;
    if decoded.waves.is_empty() && decoded.markers.is_empty() {
        return Err(own.pop().unwrap_or_else(|| discover::no_waves(&trace.path)));
    }
    problems.extend(own);
    let target = trace.code.target.clone();
    trace.code = source.finish(&mut decoded)?;
    trace.code.set_target(target.as_ref(), trace.generation);
    let waves = (0..decoded.waves.len()).map(|index| raw_wave(&decoded, index)).collect();
    install(trace, decoded, files, waves, job)
}

/// Decodes the raw files of a capture that has AMD's totals and lacks some of its streams.
pub fn recover(
    trace: &mut Trace,
    files: &Arc<FileStreams>,
    job: &Job,
    problems: &mut Vec<Problem>,
) -> Result<(), Problem> {
    let code = &trace.code;
    let splits_barriers = code.generation == Generation::Gfx9 && code.totals.iter().flatten().any(|it| it.is_doubled);
    let decoder = Decoder { path: &trace.path, source: &Listed::new(code), splits_barriers, job };
    let decoded = decoder.files(files.raw_traces(), problems)?;
    let key = |wave: &WaveInfo| (wave.se, wave.simd, wave.slot, wave.span.map(|(begin, _)| begin));
    let listed = trace.waves.iter().filter(|wave| wave.span.is_some());
    let mut waves: BTreeMap<_, _> = listed.map(|wave| (key(wave), (*wave, Source::File(wave.id)))).collect();
    let all: Vec<_> = (0..decoded.waves.len()).map(|index| raw_wave(&decoded, index)).collect();
    let is_unlisted = !waves.is_empty() && all.iter().any(|(wave, _)| !waves.contains_key(&key(wave)));
    if is_unlisted || ends(code).any(|row| decoded.totals(row).hits > code.totals(row).hits) {
        return Err(of_another_run(files.raw_traces()));
    }
    // Where AMD's decoder saw no more than these files hold, its totals include the unfinished waves.
    let expected = ended_waves(code);
    let is_all = ends(code).map(|row| decoded.totals(row).hits).sum::<u64>() == expected;
    for ((wave, source), stored) in all.into_iter().zip(&decoded.waves) {
        let is_whole = |(listed, _): &(WaveInfo, Source)| files.is_wave_whole(listed.id);
        if (is_all || stored.stop.is_none()) && !waves.get(&key(&wave)).is_some_and(is_whole) {
            waves.insert(key(&wave), (wave, source));
        }
    }
    if (waves.len() as u64) < expected {
        let message = format!(
            "Its wave files are missing, and its .att files hold only {} of its {expected} waves whole. Copy them again. \
             Line costs are whole, but waits rest on those waves.",
            waves.len()
        );
        problems.push(Problem::new(&trace.path, message));
        if waves.len() < trace.waves.len() {
            return Ok(());
        }
    }
    install(trace, decoded, files, waves.into_values().collect(), job)
}

fn ends(code: &Code) -> impl Iterator<Item = usize> {
    code.functions.iter().flat_map(|function| code.with_flow(function, Flow::End))
}

pub fn ended_waves(code: &Code) -> u64 {
    ends(code).map(|row| code.totals(row).hits).fold(0, u64::saturating_add)
}

fn of_another_run(files: &[(u32, PathBuf)]) -> Problem {
    let cause = "This raw trace has other waves than the decoded capture of its name, so it is of another run.";
    Problem::new(&files[0].1, format!("{cause} Give each run its own folder."))
}

fn raw_wave(decoded: &Decoded, index: usize) -> (WaveInfo, Source) {
    let wave = &decoded.waves[index];
    let (se, simd, slot) = (wave.slot.se, wave.slot.simd.into(), wave.slot.slot.into());
    (WaveInfo { id: WaveId(index), se, simd, slot, span: Some((wave.begin, wave.end)) }, Source::Raw(index))
}

fn install(
    trace: &mut Trace,
    decoded: Decoded,
    files: &Arc<FileStreams>,
    waves: Vec<(WaveInfo, Source)>,
    job: &Job,
) -> Result<(), Problem> {
    let has_markers = files.index.shaderdata.is_empty() || (!decoded.markers.is_empty() && !files.are_markers_whole());
    if has_markers {
        trace.marker_engines = decoded.marker_engines();
    }
    trace.waves = waves.iter().enumerate().map(|(id, (wave, _))| WaveInfo { id: WaveId(id), ..*wave }).collect();
    files.fall_back_on(decoded.launch_log.clone());
    let sources = waves.into_iter().map(|(_, source)| source).collect();
    let mut streams = RawStreams { decoded, files: files.clone(), sources, moves: None, has_markers };
    let waves = (0..trace.waves.len()).map(|wave| streams.open_wave(WaveId(wave), job));
    streams.moves = callees::separate_if_needed(&mut trace.code, waves)?;
    trace.streams = Arc::new(streams);
    Ok(())
}

impl RawStreams {
    fn has_counters(&self) -> bool {
        self.files.counter_engines().len() < self.decoded.counters.len()
    }
}

impl Streams for RawStreams {
    fn launches(&self, trace: &Trace, problems: &mut Vec<Problem>) -> Launches {
        self.files.launches(trace, problems)
    }

    fn wave_header(&self, wave: WaveId) -> Result<WaveHeader, Problem> {
        match self.sources[wave.0] {
            Source::Raw(index) => {
                let wave = &self.decoded.waves[index];
                Ok(WaveHeader { cu: wave.slot.cu, begin: wave.begin, end: wave.end })
            }
            Source::File(id) => self.files.wave_header(id),
        }
    }

    fn open_wave(&self, wave: WaveId, job: &Job) -> Result<Box<dyn Steps + '_>, Problem> {
        let steps = match self.sources[wave.0] {
            Source::Raw(index) => self.decoded.open_wave(&self.decoded.waves[index], job),
            Source::File(id) => self.files.open_wave(id, job)?,
        };
        Ok(match &self.moves {
            Some(moves) => moves.apply(wave, steps),
            None => steps,
        })
    }

    fn read_markers(&self, se: u32, job: &Job, take: &mut dyn FnMut(Batch) -> bool) {
        if self.has_markers { self.decoded.read_markers(se, job, take) } else { self.files.read_markers(se, job, take) }
    }

    fn counter_engines(&self) -> Vec<u32> {
        if self.has_counters() { self.decoded.counter_engines() } else { self.files.counter_engines() }
    }

    fn read_counters(&self, se: u32, job: &Job, take: &mut dyn FnMut(Sample)) -> Result<(), Problem> {
        if self.has_counters() {
            self.decoded.read_counters(se, job, take)
        } else {
            self.files.read_counters(se, job, take)
        }
    }

    fn realtime(&self) -> Result<Option<Realtime>, Problem> {
        match (self.files.realtime(), Realtime::new(self.decoded.hertz, self.decoded.clocks.clone())) {
            (Ok(None) | Err(_), Some(own)) => Ok(Some(own)),
            (theirs, _) => theirs,
        }
    }

    fn size(&self, stream: Stream) -> u64 {
        match stream {
            Stream::Wave(wave) => match self.sources[wave.0] {
                Source::Raw(index) => size(&self.decoded.waves[index].chunks),
                Source::File(id) => self.files.size(Stream::Wave(id)),
            },
            Stream::Markers if self.has_markers => self.decoded.marker_bytes(),
            Stream::Counters(se) if self.has_counters() => self.decoded.counter_bytes(se),
            _ => self.files.size(stream),
        }
    }

    fn is_intact(&self) -> bool {
        self.files.is_intact()
    }
}
