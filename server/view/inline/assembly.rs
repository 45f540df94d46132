//! Assembly files. One that holds a traced kernel has a snapshot of its own, in which the kernel's lines are the
//! file's. The other views switch to that and go on as for any source. Here is what only assembly has.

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

impl<'a> View<'a> {
    /// The view in which a file has its lines.
    pub fn of_file(self, path: &Path) -> Self {
        self.snapshot.assemblies.get(path).map_or(self, |file| Self { snapshot: &file.snapshot, ..self })
    }

    /// A kernel as a file has it. That is the kernel itself unless the file is assembly that holds it.
    pub fn in_file(self, profile: &'a KernelProfile, path: &Path) -> (Self, &'a KernelProfile) {
        let view = self.of_file(path);
        view.kernels().find(|other| other.id == profile.id).map_or((self, profile), |found| (view, found))
    }
}

pub fn refusals<'a>(view: View<'a>, path: &Path) -> Vec<Unmatched<'a>> {
    let Some(file) = view.snapshot.assemblies.get(path) else { return Vec::new() };
    let texts = file.snapshot.files.saved.get(path).zip(view.of_file(path).text(path));
    let Some(alignment) = texts.map(|(saved, live)| view.documents.alignments.align(saved, &live)) else {
        return Vec::new();
    };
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
    profile.compiled_from.as_ref().and(profile.costs.code().rows[row].chain.outermost())
}

/// For a hover: the address of a line's instruction, and the source that it was compiled from.
pub fn provenance(view: View<'_>, profile: &KernelProfile, at: &LiveLine) -> Option<Vec<Span>> {
    let (own_view, own) = view.in_file(profile, &at.path);
    let original = own.compiled_from.as_ref()?;
    let rows = own_view.origin(&own.costs, at).rows(&own.costs);
    let [row] = rows[..] else { return None };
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
