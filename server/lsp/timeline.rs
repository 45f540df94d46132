//! `wavelens/timeline`, which reads a window of the wave files.

use std::collections::BTreeMap;

use tower_lsp_server::jsonrpc::Result;

use super::convert::Converter;
use super::extensions::{Large, Lookup};
use super::protocol::timeline::{
    Timeline, TimelineAwaited, TimelineEngine, TimelineInstruction, TimelineLastWave, TimelineParams, TimelinePass,
    TimelineRow, TimelineSpan, TimelineState,
};
use super::protocol::{Answer, Location};
use super::transport::Encoded;
use super::{Backend, background};
use crate::analysis::schedule::chart::{LastWave, Span};
use crate::kernel::profile::KernelProfile;
use crate::source::LiveLine;
use crate::trace::{Job, RowIndex};
use crate::view::Focus;
use crate::view::panels::timeline as view;
use crate::view::panels::timeline::{Request, states, text};
use crate::view::subject::Subject;
use crate::view::words::labels;

const DEFAULT_COLUMNS: usize = 1000;
const MOST_BYTES: usize = 3_900_000;

impl Backend {
    pub(super) async fn timeline(&self, params: TimelineParams) -> Result<Large<Timeline>> {
        let TimelineParams { at, show, se, from, to, columns } = params;
        let focus = self.0.focus(at);
        let show = show.unwrap_or_default();
        let request = Request { show, se, from, to, columns: columns.unwrap_or(DEFAULT_COLUMNS) };
        background::view(&self.0, move |converter, job| {
            bounded(converter, &focus, request, job).unwrap_or_else(|missing| Encoded::new(&Answer::Missing(missing)))
        })
        .await
    }
}

/// The spans are bounded, but thousands of different instructions and lines can come with them.
fn bounded(converter: Converter<'_>, focus: &Focus, mut request: Request, job: &Job) -> Lookup<Large<Timeline>> {
    let profile = converter.view.timed(focus)?;
    loop {
        let timeline = convert(converter, profile, &view::timeline(converter.view, profile, &request, job)?);
        let columns = timeline.columns;
        let answer = Encoded::new(&Answer::Found(timeline));
        if columns == 1 || answer.bytes() <= MOST_BYTES {
            return Ok(answer);
        }
        request.columns = columns / 2;
    }
}

fn convert(converter: Converter<'_>, profile: &KernelProfile, timeline: &view::Timeline) -> Timeline {
    let passes = timeline.passes.iter().map(|pass| TimelinePass {
        kind: pass.kind,
        label: pass.label.clone(),
        row: timeline.row_of(pass),
        from: pass.window.from,
        to: pass.window.to,
    });
    let legend = timeline.shares.iter().map(|&(cause, share)| {
        let states::State { name, glyph, is_waiting } = states::of(cause);
        let (name, label) = (name.to_owned(), labels::cause(cause).to_owned());
        TimelineState { name, label, glyph, waiting: is_waiting, share, figure: view::legend_share(share) }
    });
    let named: Vec<RowIndex> = timeline.instructions.keys().copied().collect();
    let rows = timeline.rows.iter().map(|row| TimelineRow {
        label: row.label.clone(),
        simd: row.simd,
        busy: row.busy,
        cells: text::cells(timeline, row).into_iter().map(|(glyph, _)| glyph).collect(),
        spans: row.spans.iter().map(|it| span(timeline, it, &named)).collect(),
    });
    let (instructions, locations) = instructions(converter, timeline);
    let subject = Subject::of(converter.view, profile);
    Timeline {
        title: format!("{} · {}", timeline.title, subject.run),
        subject,
        detail: timeline.detail.clone(),
        notes: timeline.notes.clone(),
        kernel: profile.id.clone(),
        capture: profile.costs.summary.id(),
        se: timeline.se,
        engines: timeline.engines.iter().cloned().map(|(se, label)| TimelineEngine { se, label }).collect(),
        from: timeline.grid.window.from,
        to: timeline.grid.window.to,
        first: timeline.extent.from,
        last: timeline.extent.to,
        columns: timeline.grid.columns,
        passes: passes.collect(),
        states: legend.collect(),
        ruler: text::ruler(timeline),
        rows: rows.collect(),
        instructions,
        locations,
    }
}

/// `named` holds the rows of the answer's instructions, in order.
fn span(timeline: &view::Timeline, span: &Span, named: &[RowIndex]) -> TimelineSpan {
    let index = |row: RowIndex| named.partition_point(|&other| other < row);
    let piece = span.piece;
    TimelineSpan {
        column: span.column,
        width: span.width,
        state: states::of(piece.cause).name.to_owned(),
        share: (timeline.share(span) * 1000.0).round() / 1000.0,
        from: piece.begin,
        to: piece.end,
        stall: piece.stall,
        instruction: index(piece.row),
        waits_for: piece.awaited.map(|it| TimelineAwaited { instruction: index(it.row), issued: it.issued }),
        last_wave: span.last_wave.map(|last| match last {
            LastWave::Traced { slot, arrived } => TimelineLastWave {
                row: timeline.rows.iter().position(|row| row.slot == Some(slot)),
                arrived: Some(arrived),
            },
            LastWave::Untraced => TimelineLastWave { row: None, arrived: None },
        }),
    }
}

/// Many instructions share a line, so each location is sent once.
fn instructions(converter: Converter<'_>, timeline: &view::Timeline) -> (Vec<TimelineInstruction>, Vec<Location>) {
    let mut locations = Vec::new();
    let mut known: BTreeMap<LiveLine, usize> = BTreeMap::new();
    let mut index = |line: &LiveLine| {
        if !known.contains_key(line) {
            locations.push(converter.location(Some(line))?);
            known.insert(line.clone(), locations.len() - 1);
        }
        known.get(line).copied()
    };
    let mut instructions = Vec::new();
    for instruction in timeline.instructions.values() {
        instructions.push(TimelineInstruction {
            text: instruction.text.clone(),
            vaddr: instruction.vaddr.map(|vaddr| vaddr.0),
            source: instruction.source.clone(),
            location: instruction.live_line.as_ref().and_then(&mut index),
            chain: instruction.chain.iter().filter_map(&mut index).collect(),
        });
    }
    (instructions, locations)
}
