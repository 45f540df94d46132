//! What a timeline shows, whichever format draws it.

mod counters;
mod event;
mod instructions;
mod pen;
mod waves;

use std::io;

pub(super) use event::{Canvas, Event, Note, Phase, Track};
use pen::{Clock, Pen};

use super::filter::Filtered;
use super::input::{self, Input};
use super::{Exporter, Outcome};
use crate::capture::pairing::Origin;
use crate::capture::realtime::Realtime;
use crate::capture::{Problem, discover};
use crate::profile::scopes::Placer;

const NO_WAVES: &str = "A timeline needs occupancy.json, wave files or markers, and a lone code.json, a stats CSV or \
                        PC samples hold no times. Give the whole ui_output_* folder that `rocprofv3 --att` wrote.";
const NO_WAVE_FILES: &str = "The capture has no wave files (se*_sm*_sl*_wv*.json), so the export has no instructions. \
                             Copy the whole folder, or choose a CU that runs the kernel with --att-target-cu.";

pub(super) struct Timeline<C> {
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
fn title(input: &Input<'_>, clock: &Clock) -> String {
    let capture = &input.capture;
    let gpu = capture.target.as_ref().map_or("GPU", |target| target.name());
    let name = match Origin::of(&capture.path) {
        Some(Origin { agent, dispatch }) => format!("agent {agent}, dispatch {dispatch}"),
        None => {
            std::path::absolute(&capture.path).unwrap_or_default().file_name().unwrap_or_default().display().to_string()
        }
    };
    format!("{gpu} {name} ({})", if clock.is_real() { "real time" } else { "cycles, shown as ns" })
}

impl<C: Canvas> Exporter for Timeline<C> {
    fn add(&mut self, input: &Input<'_>, problems: &mut Vec<Problem>) -> io::Result<Outcome> {
        let Input { request, capture, occupancy, .. } = input;
        if capture.format != discover::Format::Folder
            || (occupancy.launches.is_empty() && capture.index.shaderdata.is_empty())
        {
            return Ok(Outcome::Lacks(NO_WAVES));
        }
        let stream = input.stream();
        let mut plan = waves::Plan::new(input, &stream.kernels);
        if plan.is_empty() && input.unlaunched.is_empty() {
            return Ok(Outcome::FilteredOut);
        }
        let mut traced = if request.instructions { input.traced(problems) } else { Vec::new() };
        if request.instructions && capture.index.waves.is_empty() {
            problems.push(Problem::new(&capture.path, NO_WAVE_FILES));
        }
        traced.retain(|wave| request.filter.takes_slot(wave.slot));
        let counters = counters::survey(input, problems);
        let files = traced.iter().map(|wave| &wave.file.path).chain(counters.iter().map(|file| &file.path));
        input.announce(stream.bytes() + files.map(|path| input::size(path)).sum::<u64>());

        let realtime = Realtime::read(&capture.path).unwrap_or_else(|problem| {
            problems.push(problem.costing("Until then, the timeline is in cycles."));
            None
        });
        let launches = occupancy.launches.iter().map(|launch| (launch.slot.se, launch.begin));
        let dispatches = occupancy.dispatches.iter().map(|dispatch| (dispatch.se, dispatch.time));
        let known = launches.chain(dispatches).chain(counters.iter().map(|file| (file.se, file.first)));
        let known = known.chain(occupancy.losses.iter().chain(&occupancy.context_saves).copied());
        // Words that no launch bounds can lie anywhere from the clock's start.
        let marked = input.unlaunched.iter().map(|&se| (se, 0));
        let clock = Clock::new(realtime, known.chain(marked), self.latest);
        let mut pen = Pen::new(&mut self.canvas, title(input, &clock), clock, &mut self.next_flow);

        plan.draw_dispatches(&mut pen);
        let text = |file: &_| input.text(file);
        let placer = Placer::new(&capture.code, capture.copies.keys(), &text);
        let mut drawing = waves::Drawing::new(&plan, &placer, &mut pen);
        let stray_words =
            stream.decode(&mut Filtered::new(&request.filter, &stream.kernels, &mut drawing), &request.job, problems);
        let mut damage = drawing.finish();
        damage.stray_words = stray_words;
        input.report(damage, problems);
        if !pen.has_drawn() {
            return pen.finish().map(|_| Outcome::FilteredOut);
        }
        plan.draw_residents(&mut pen);
        for (name, events) in [("packet loss", &occupancy.losses), ("context save", &occupancy.context_saves)] {
            events
                .iter()
                .for_each(|&(se, time)| pen.draw(time, Event::new(Track::Losses(se), Phase::Instant, "lost", name)));
        }
        instructions::draw(input, &traced, &mut pen, problems);
        counters::draw(input, &counters, &mut pen, problems);
        self.latest = Some(pen.finish()?);
        Ok(Outcome::Exported)
    }

    fn finish(mut self: Box<Self>, _: &mut Vec<Problem>) -> io::Result<()> {
        self.canvas.finish()
    }
}
