//! Finds the global accesses that the compiler made of one struct, so that they are judged as one.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::prepared::Prepared;
use crate::analysis::addresses::model::AccessTally;
use crate::analysis::addresses::model::bundle::{Bundle, Member};
use crate::gpu::semantics::Semantics;
use crate::gpu::{Class, Flow, Instruction, Operand, Register, Space};
use crate::trace::RowIndex;

/// Instructions that together move one stretch of each lane's bytes.
pub struct Neighbours {
    pub sites: Vec<usize>,
    /// Counted from the address in their registers.
    pub pieces: Vec<Range<i64>>,
}

/// `tally_of` gives what a site measures by itself, if its lanes are exact.
pub fn find<'a>(program: &Prepared<'_>, tally_of: impl Fn(usize) -> Option<&'a AccessTally>) -> Vec<Neighbours> {
    let is_wasteful = |site| tally_of(site).is_some_and(|tally| tally.totals.requests > tally.totals.ideal);
    let mut found = Vec::new();
    for sites in sharing_an_address(program, is_wasteful) {
        let member = |&site: &usize| {
            let piece = program.code.rows[program.sites[site]].instruction.pieces().pop()?;
            Some(Member { site, start: piece.start, end: piece.end, cost: tally_of(site)?.worst.cost })
        };
        let mut members: Vec<Member> = sites.iter().filter_map(member).collect();
        members.sort_by_key(|member| member.start);
        members.dedup_by(|next, kept| next.start < kept.end);
        let Some(tally) = tally_of(sites[0]) else { continue };
        let mut bundle = Bundle { kind: tally.model.kind, first: (*tally.worst).clone(), members };
        for length in bundle.split() {
            let (sites, pieces) = bundle.members.drain(..length).map(|it| (it.site, it.start..it.end)).unzip();
            if length > 1 {
                found.push(Neighbours { sites, pieces });
            }
        }
    }
    found
}

/// The sets of sites whose addresses differ by the instructions' own offsets alone. They use the same registers,
/// and nothing between them writes those, changes the active lanes or branches.
fn sharing_an_address(program: &Prepared<'_>, is_wanted: impl Fn(usize) -> bool) -> Vec<Vec<usize>> {
    if !(0..program.sites.len()).any(&is_wanted) {
        return Vec::new();
    }
    let rows = &program.code.rows;
    let mut open: Vec<(&Instruction, Vec<usize>)> = Vec::new();
    let mut closed = Vec::new();
    // Without hits, any branch that can enter between two accesses may do so.
    let is_walked = program.code.totals.is_none();
    let joins: FxHashSet<RowIndex> =
        program.rows().into_iter().filter_map(|row| program.code.branch_target(row).filter(|_| is_walked)).collect();
    for row in program.rows() {
        if joins.contains(&row) {
            closed.append(&mut open);
        }
        let instruction = &rows[row].instruction;
        let step = program.step(row);
        let is_plain = instruction.memory.is_some_and(|it| matches!(it.space, Space::Global | Space::Buffer));
        if let Some(site) = step.site.filter(|&site| is_plain && is_wanted(site)) {
            // Other hits mean that a branch enters between the two.
            let is_like = |(first, sites): &(&Instruction, Vec<usize>)| {
                program.code.totals(program.sites[sites[0]]).hits == program.code.totals(row).hits
                    && first.memory.map(|it| it.kind()) == instruction.memory.map(|it| it.kind())
                    && address_operands(first).eq(address_operands(instruction))
            };
            match open.iter().position(is_like) {
                Some(index) => open[index].1.push(site),
                None => open.push((instruction, vec![site])),
            }
        }
        let is_unknown = matches!(step.semantics, Semantics::Unknown);
        let ends_all = instruction.flow != Flow::Next || instruction.class == Class::Barrier || is_unknown;
        let is_over = |(first, _): &mut (&Instruction, Vec<usize>)| {
            let address = address_operands(first).flat_map(|operand| operand.registers());
            let inputs = address.chain([Register::EXEC, Register::EXEC.plus(1)]).collect();
            ends_all || step.effects.iter().any(|effect| effect.writes.meets(&inputs))
        };
        closed.extend(open.extract_if(.., is_over));
    }
    closed.into_iter().chain(open).map(|(_, sites)| sites).filter(|sites| sites.len() > 1).collect()
}

/// Without the data of a store, which stands between the lanes' address and a scalar base.
fn address_operands(instruction: &Instruction) -> impl Iterator<Item = Operand> {
    let operands = instruction.address_operands().iter().copied().enumerate();
    operands.filter(|(index, operand)| *index == 0 || operand.vector().is_none()).map(|(_, operand)| operand)
}
