//! A trace whose streams are about to be read: by the analysis, for a timeline, or for stacks.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::filter::{Filter, Filtered};
use super::lines::costs::{Costs, LoadedTrace};
use super::markers::decode::{Block, Damage, MarkerStream};
use super::markers::scopes::{Fold, KernelScopes, Placer, Scopes, TextLookup};
use crate::gpu::Time;
use crate::trace::{Job, Launches, Problem, Slot, Step, Trace, WaveId, WaveInfo, WaveLaunch, demangle};

pub struct OpenTrace<'a> {
    pub trace: &'a Trace,
    pub costs: &'a Costs,
    pub launches: Launches,
    pub texts: TextLookup<'a>,
    pub job: &'a Job,
}

/// A wave whose instructions were traced.
pub struct TracedWave {
    pub id: WaveId,
    pub slot: Slot,
    pub begin: Time,
    pub end: Time,
}

/// What a trace gave when it was asked for something. Of several, the last in this order explains best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    /// The text says which input is missing.
    Lacks(&'static str),
    FilteredOut,
    Found,
}

impl<'a> OpenTrace<'a> {
    pub fn new(loaded: &'a LoadedTrace, texts: TextLookup<'a>, job: &'a Job, problems: &mut Vec<Problem>) -> Self {
        let LoadedTrace { trace, line_costs: costs } = loaded;
        Self { trace, costs, launches: trace.streams.launches(trace, problems), texts, job }
    }

    /// Where no launch was recorded, lets the traced waves stand for them.
    pub fn infer_launches(&mut self, problems: &mut Vec<Problem>) {
        if self.launches.launch_log.launches.is_empty() {
            let launch =
                |wave: TracedWave| WaveLaunch { slot: wave.slot, begin: wave.begin, end: Some(wave.end), kernel: 0 };
            let mut launches: Vec<WaveLaunch> = self.traced_waves(problems).into_iter().map(launch).collect();
            launches.sort_by_key(|launch| (launch.slot.se, launch.begin));
            Arc::make_mut(&mut self.launches.launch_log).launches = launches;
        }
    }

    pub fn marker_stream(&self) -> MarkerStream<'_> {
        MarkerStream::new(self.trace, &self.launches)
    }

    pub fn placer(&self) -> Placer<'_> {
        Placer::new(&self.trace.code, self.trace.copied_files.iter().chain(self.trace.checksums.keys()), self.texts)
    }

    /// Folds the markers into scopes, and hands each address block to `on_block` with its kernel's mangled
    /// name. It also tells whether the filter left out a wave. After a cancelled job, the result is partial.
    pub fn fold_markers(
        &self,
        filter: &Filter,
        announce: &dyn Fn(u64),
        on_block: &mut dyn FnMut(&str, &Block),
        problems: &mut Vec<Problem>,
    ) -> (Scopes, bool) {
        if !self.trace.has_markers() {
            return (Scopes::default(), false);
        }
        let stream = self.marker_stream();
        announce(stream.bytes());
        let mut fold = Fold::new(&stream.kernels, on_block);
        let (stray_words, has_refused) = if *filter == Filter::default() {
            (stream.decode(&mut fold, self.job, problems), false)
        } else {
            let mut filtered = Filtered::new(filter, &stream.kernels, &mut fold).clipped();
            (stream.decode(&mut filtered, self.job, problems), filtered.refused > 0)
        };
        let mut scopes = fold.finish(&self.placer(), stray_words);
        self.drop_foreign_words(&mut scopes, problems);
        (scopes, has_refused)
    }

    /// Any program can write words of its own with `s_ttracedata`. Without a funcmap, only their nesting shows
    /// that they are markers.
    fn drop_foreign_words(&self, scopes: &mut Scopes, problems: &mut Vec<Problem>) {
        let is_foreign = |kernel: &KernelScopes| {
            let has_funcmap = kernel.codeobj.is_some_and(|codeobj| self.launches.funcmaps.get(codeobj).is_some());
            let never_exits =
                !kernel.roots.is_empty() && kernel.roots.iter().all(|scope| scope.unclosed == scope.entries);
            !has_funcmap && (kernel.damage.unmatched_exits > 0 || never_exits)
        };
        let foreign: Vec<KernelScopes> = scopes.kernels.extract_if(.., |kernel| is_foreign(kernel)).collect();
        if foreign.is_empty() {
            return;
        }
        scopes.damage = Damage::default();
        for kernel in &scopes.kernels {
            scopes.damage += kernel.damage;
        }
        for kernel in foreign {
            let message = format!(
                "The words that {} writes with s_ttracedata may not be markers: no funcmap describes them, and they \
                 do not nest. They give no scopes. If they are markers, copy the run's `*_code_object_id_*.out` files \
                 too, and balance the calls.",
                kernel_name(&kernel.symbol)
            );
            problems.push(Problem::new(&self.trace.path, message));
        }
    }

    /// A wave's CU comes from its launch. Only where that is in doubt must the wave itself be opened.
    pub fn traced_waves(&self, problems: &mut Vec<Problem>) -> Vec<TracedWave> {
        let mut cus: FxHashMap<(Slot, Time, Option<Time>), Option<u8>> = FxHashMap::default();
        for launch in &self.launches.launch_log.launches {
            let key = (Slot { cu: 0, ..launch.slot }, launch.begin, launch.end);
            cus.entry(key).and_modify(|cu| *cu = None).or_insert(Some(launch.slot.cu));
        }
        let mut traced = Vec::new();
        for &WaveInfo { id, se, simd, slot, span } in self.trace.waves.iter().take_while(|_| !self.job.is_cancelled()) {
            let (Ok(simd), Ok(slot)) = (u8::try_from(simd), u8::try_from(slot)) else { continue };
            let slot = Slot { se, cu: 0, simd, slot };
            let launched = span.and_then(|(begin, end)| Some(((*cus.get(&(slot, begin, Some(end)))?)?, begin, end)));
            let header = || self.trace.streams.wave_header(id).map(|header| (header.cu, header.begin, header.end));
            match launched.map_or_else(header, Ok) {
                Ok((cu, begin, end)) => traced.push(TracedWave { id, slot: Slot { cu, ..slot }, begin, end }),
                Err(problem) => {
                    problems.push(problem.with_consequence("Until then, this wave's instructions are left out."))
                }
            }
        }
        traced
    }

    /// Hands over a wave's instructions in order, for as long as `take` is true.
    pub fn steps(&self, wave: WaveId, problems: &mut Vec<Problem>, mut take: impl FnMut(&Step) -> bool) {
        let mut read = || -> Result<(), Problem> {
            let mut reader = self.trace.streams.open_wave(wave, self.job)?;
            let mut steps = Vec::new();
            while reader.next_batch(&mut steps)? && steps.iter().all(&mut take) {}
            Ok(())
        };
        if let Err(problem) = read() {
            problems.push(problem.with_consequence("Until then, the rest of this wave is left out."));
        }
    }

    /// Says which markers were lost, since most formats have no place for that.
    pub fn report(&self, damage: Damage, problems: &mut Vec<Problem>) {
        let found: Vec<String> = damage.counts().map(|(what, count)| format!("{what}: {count}")).collect();
        if !found.is_empty() {
            let remedy = "If data was lost, raise --att-buffer-size or write fewer markers.";
            let message = format!("The exported markers are incomplete ({}). {remedy}", found.join(", "));
            problems.push(Problem::new(&self.trace.path, message));
        }
    }
}

pub fn kernel_name(symbol: &str) -> String {
    if symbol.is_empty() { "unnamed kernel".to_owned() } else { demangle(symbol) }
}
