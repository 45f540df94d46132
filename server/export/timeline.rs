//! What a timeline shows, whichever format draws it.

mod clip;
mod counters;
mod event;
mod instructions;
mod time_axis;
mod waves;

use std::io;

pub use self::event::{Canvas, Event, Note, Phase, Track};
pub use self::time_axis::WriteFailure;

use self::time_axis::{Clock, Pen};
use super::{Exporter, Request};
use crate::analysis::filter::Filtered;
use crate::analysis::open_trace::{OpenTrace, Outcome};
use crate::trace::{Origin, Problem, Stream};

const NO_WAVES: &str = "A timeline needs occupancy.json, wave files or markers, and a lone code.json, a stats CSV or \
                        PC samples hold no times. Give the whole ui_output_* folder that `rocprofv3 --att` wrote.";
const NO_WAVE_FILES: &str = "The capture has no wave files (se*_sm*_sl*_wv*.json), so the export has no instructions. \
                             Copy the whole folder, or choose a CU that runs the kernel with --att-target-cu.";

pub struct Timeline<C> {
    canvas: C,
    /// The latest timestamp so far. Captures have separate clocks, so each one starts after it.
    latest: Option<u64>,
    /// Flow ids are never used twice in a file.
    next_flow: u64,
}

impl<C: Canvas> Timeline<C> {
    pub fn new(canvas: C) -> Self {
        Self { canvas, latest: None, next_flow: 1 }
    }
}

/// Names the GPU and the capture.
fn title(open: &OpenTrace<'_>, clock: &Clock) -> String {
    let trace = open.trace;
    let gpu = trace.code.target.as_ref().map_or("GPU", |target| target.name());
    let name = match trace.origin {
        Some(Origin { agent, dispatch }) => format!("agent {agent}, dispatch {dispatch}"),
        None => trace.path.file_name().unwrap_or_default().display().to_string(),
    };
    format!("{gpu} {name} ({})", if clock.realtime.is_some() { "real time" } else { "cycles, shown as ns" })
}

impl<C: Canvas> Exporter for Timeline<C> {
    /// Draws one capture after those before it.
    fn add(
        &mut self,
        open: &mut OpenTrace<'_>,
        request: &Request<'_>,
        problems: &mut Vec<Problem>,
    ) -> io::Result<Outcome> {
        let &Request { ref filter, instructions: has_instructions, announce, .. } = request;
        let mut unlaunched = open.trace.marker_engines.clone();
        unlaunched.retain(|&se| open.launches.launch_log.launches.iter().all(|launch| launch.slot.se != se));
        open.infer_launches(problems);
        let open = &*open;
        let trace = open.trace;
        let launch_log = &open.launches.launch_log;
        if launch_log.launches.is_empty() && !trace.has_markers() {
            return Ok(Outcome::Lacks(NO_WAVES));
        }
        let stream = open.marker_stream();
        let mut plan = waves::Plan::new(launch_log, filter, &stream.kernels);
        if plan.is_empty() && unlaunched.is_empty() {
            return Ok(Outcome::FilteredOut);
        }
        let mut traced = if has_instructions { open.traced_waves(problems) } else { Vec::new() };
        if has_instructions && trace.waves.is_empty() {
            problems.push(Problem::new(&trace.path, NO_WAVE_FILES));
        }
        traced.retain(|wave| filter.takes_slot(wave.slot) && filter.window.overlaps(wave.begin, wave.end));
        let counters = counters::survey(open, problems);
        let streams =
            traced.iter().map(|wave| Stream::Wave(wave.id)).chain(counters.iter().map(|it| Stream::Counters(it.se)));
        announce(stream.bytes() + streams.map(|stream| trace.streams.size(stream)).sum::<u64>());
        let realtime = trace.streams.realtime().unwrap_or_else(|problem| {
            problems.push(problem.with_consequence("Until then, the timeline is in cycles."));
            None
        });
        let launches = launch_log.launches.iter().map(|launch| (launch.slot.se, launch.begin));
        let dispatches = launch_log.dispatches.iter().map(|dispatch| (dispatch.se, dispatch.time));
        let known = launches.chain(dispatches).chain(counters.iter().map(|file| (file.se, file.first)));
        let known = known.chain(launch_log.losses.iter().chain(&launch_log.context_saves).copied());
        // Words that no launch bounds can lie anywhere from the clock's start.
        let marked = unlaunched.iter().map(|&se| (se, 0));
        let clock = Clock::new(realtime, known.chain(marked), self.latest);
        let mut pen = Pen::new(&mut self.canvas, title(open, &clock), clock, filter.window, &mut self.next_flow);

        plan.draw_dispatches(&mut pen);
        let placer = open.placer();
        let mut drawing = waves::Drawing::new(&plan, &placer, &mut pen);
        let stray_words = stream.decode(&mut Filtered::new(filter, &stream.kernels, &mut drawing), open.job, problems);
        let mut damage = drawing.finish();
        damage.stray_words = stray_words;
        open.report(damage, problems);
        if !pen.has_drawn() {
            return pen.finish().map(|_| Outcome::FilteredOut);
        }
        plan.draw_residents(&mut pen);
        for (name, events) in [("packet loss", &launch_log.losses), ("context save", &launch_log.context_saves)] {
            for &(se, time) in events.iter().filter(|(se, _)| filter.takes_engine(*se)) {
                pen.draw(time, Event::new(Track::Losses(se), Phase::Instant, "lost", name));
            }
        }
        instructions::draw(open, filter, &traced, &mut pen, problems);
        counters::draw(open, filter, &counters, &mut pen, problems);
        self.latest = Some(pen.finish()?);
        Ok(Outcome::Found)
    }

    fn finish(mut self: Box<Self>, _: &mut Vec<Problem>) -> io::Result<()> {
        self.canvas.finish()
    }
}
