//! What only assembly files have. All else in them is shown as for any source.

use std::path::Path;

use crate::analysis::lines::assembly::{Difference, Mismatch};
use crate::kernel::profile::KernelProfile;
use crate::source::{Line, LiveLine, RecordedLine};
use crate::text::format::clip;
use crate::text::page::{Span, spans};
use crate::trace::RowIndex;
use crate::view::View;
use crate::view::words::labels;

const WIDEST_INSTRUCTION: usize = 80;

/// Why a file that has a kernel's symbol gets none of its numbers.
pub struct Unmatched<'a> {
    pub profile: &'a KernelProfile,
    /// The live line of the symbol.
    pub start: Line,
    /// The live line of the first difference.
    pub line: Line,
    pub message: String,
}

pub fn refusals<'a>(view: View<'a>, path: &Path) -> Vec<Unmatched<'a>> {
    let Some(file) = view.snapshot.assemblies.get(path) else { return Vec::new() };
    let alignment = view.documents.alignments.align(&file.text, view.text(path).as_ref().unwrap_or(&file.text));
    let now = |line: Line| alignment.map_line(line).line();
    let refusal = |(id, mismatch): &(String, Mismatch)| {
        let profile = view.snapshot.kernel(id)?;
        let start = now(mismatch.start).unwrap_or(Line::FIRST);
        let line = now(mismatch.line).unwrap_or(start);
        let message = explain(profile, &mismatch.difference, line, mismatch.unfollowed.and_then(now));
        Some(Unmatched { profile, start, line, message })
    };
    file.mismatches.iter().filter_map(refusal).collect()
}

fn explain(profile: &KernelProfile, difference: &Difference, line: Line, unfollowed: Option<Line>) -> String {
    let traced = |row: RowIndex| {
        let row = &profile.costs.code().rows[row];
        format!("\"{}\" at {:#x}", clip(row.instruction.text(), WIDEST_INSTRUCTION), row.vaddr.0)
    };
    let none = format!("No numbers for {}", labels::kernel(profile));
    let evidence = match difference {
        Difference::Instruction { written, row } => {
            format!("Line {line} has \"{}\" where the trace has {}.", clip(written, WIDEST_INSTRUCTION), traced(*row))
        }
        Difference::BranchTarget => format!("The branch on line {line} leads elsewhere in the trace."),
        Difference::Shorter(row) => format!("It ends on line {line}, and the trace goes on with {}.", traced(*row)),
        Difference::MostlyData => {
            return format!(
                "{none}: most of it is written as data, which cannot be compared. Use the instruction listing."
            );
        }
        Difference::NoSequence => {
            return format!(
                "{none}: the capture lists only sampled instructions, without addresses. Use the instruction listing."
            );
        }
    };
    match unfollowed {
        Some(unfollowed) => format!(
            "{none}: this file does not match the trace. {evidence} The cause may be line {unfollowed}, which wavelens cannot work out. The output of llvm-objdump -d would match."
        ),
        None => format!(
            "{none}: this file is from another build. {evidence} Trace this build, or open the traced one's assembly."
        ),
    }
}

/// The line of an instruction in an assembly file. For one in a macro, it is that of the call.
pub fn line_of(profile: &KernelProfile, row: RowIndex) -> Option<&RecordedLine> {
    profile.costs.placement.in_assembly(row)?.outermost()
}

/// For a hover: the address of a line's instruction, and the source that it was compiled from.
pub fn provenance(view: View<'_>, profile: &KernelProfile, at: &LiveLine) -> Option<Vec<Span>> {
    let [row] = view.origin(&profile.costs, at).rows(&profile.costs)[..] else { return None };
    profile.costs.placement.in_assembly(row)?;
    let original = &view.snapshot.kernel(&profile.id)?.costs;
    let row = &original.code().rows[row];
    let mut line = spans![format!("At {:#x}", row.vaddr.0)];
    let place = row.chain.places().find(|place| !original.sources.is_system(&place.file)).or(row.chain.innermost());
    if let Some(place) = place {
        line.extend(spans![
            ", compiled from ",
            Span::Link(view.name(original, place), view.live_line(original, place))
        ]);
    }
    line.push(".".into());
    Some(line)
}
