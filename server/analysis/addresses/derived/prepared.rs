//! A kernel made ready for replay: the semantics of what ran, and where its arguments lie.

use std::collections::BTreeSet;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::replay::cache;
use super::route;
use super::symbolic::value::{SymbolKind, Value};
use crate::analysis::launch::choose::KernelLaunch;
use crate::analysis::lines::costs::Kernel;
use crate::gpu::semantics::{Effect, Semantics};
use crate::gpu::{self, Class, Flow, Register, Space};
use crate::program::metadata::KernelMetadata;
use crate::trace::{Code, RowIndex};

pub struct Prepared<'a> {
    pub code: &'a Code,
    pub metadata: Option<&'a KernelMetadata>,
    pub wave_size: usize,
    /// Nothing in the code or its metadata tells the wave size.
    pub wave_size_is_assumed: bool,
    /// All work-item ids are in the first vector register.
    pub packs_ids: bool,
    /// How many of a work-item's x, y and z the hardware provides.
    pub id_dimensions: Option<u8>,
    /// The arguments that the hardware preloaded, where their values were recorded.
    pub preloaded: Vec<(Register, u32)>,
    /// The accesses that can run, in listing order.
    pub sites: Vec<RowIndex>,
    /// The loads that stand for the hardware's preloading of arguments.
    pub prologue: Vec<RowIndex>,
    /// The first of the two scalar registers that point at the arguments.
    argument_pointer: Option<u16>,
    /// The rows that are replayed, in listing order.
    pub steps: Vec<PreparedRow>,
    /// By row, from the first of those on: where it is among them.
    positions: Vec<u32>,
    first_row: RowIndex,
}

pub struct PreparedRow {
    pub row: RowIndex,
    pub semantics: Semantics,
    pub effects: Vec<Effect>,
    /// Its first effect matters whatever follows: it is a site, a branch or an unknown opcode.
    pub is_observed: bool,
    /// Its position in [`Prepared::sites`].
    pub site: Option<usize>,
}

/// The kernel's instructions that can run and whose lanes have addresses.
pub fn sites(code: &Code, kernel: &Kernel) -> Vec<RowIndex> {
    let is_site = |&row: &RowIndex| {
        code.can_run(row) && code.rows[row].instruction.memory.is_some_and(|memory| memory.space.has_lane_addresses())
    };
    kernel.rows.iter().copied().filter(is_site).collect()
}

impl<'a> Prepared<'a> {
    /// `replayed` are the rows that the paths hold.
    pub fn new(code: &'a Code, kernel: &'a Kernel, replayed: &BTreeSet<RowIndex>) -> Self {
        let metadata = kernel.metadata.as_ref();
        let instructions = kernel.rows.iter().map(|&row| &code.rows[row].instruction);
        let stated = metadata.and_then(|metadata| metadata.wave_size).filter(|size| matches!(size, 32 | 64));
        let wave_size = stated.or_else(|| gpu::inference::wave_size(code.generation, instructions));

        let first = kernel.rows.iter().copied().find(|&row| code.can_run(row)).unwrap_or(0);
        let start = code.function_of(first).map_or(first, |function| function.rows.start);
        let mut prologue: Vec<RowIndex> = (start..route::entry(code, first)).collect();
        prologue.retain(|&row| code.rows[row].instruction.class == Class::ScalarMemory);

        let sites = sites(code, kernel);
        let site_of: FxHashMap<RowIndex, usize> = sites.iter().enumerate().map(|(site, &row)| (row, site)).collect();
        let lanes = wave_size.unwrap_or(32) as usize;
        let step = |row: RowIndex| {
            let instruction = &code.rows[row].instruction;
            let (semantics, site) = (Semantics::of(instruction, code.generation), site_of.get(&row).copied());
            let (effects, is_observed) = match (instruction.flow, &semantics) {
                (Flow::Branch { condition }, _) => (vec![Effect::of_branch(condition, lanes)], true),
                (_, semantics) => (semantics.effects(lanes), site.is_some() || matches!(semantics, Semantics::Unknown)),
            };
            PreparedRow { row, semantics, effects, is_observed, site }
        };
        let rows: Vec<RowIndex> = replayed.union(&prologue.iter().copied().collect()).copied().collect();
        let first_row = rows.first().copied().unwrap_or(0);
        let mut positions = vec![u32::MAX; rows.last().map_or(0, |last| last + 1 - first_row)];
        (0..).zip(&rows).for_each(|(position, row)| positions[row - first_row] = position);
        Self {
            code,
            metadata,
            wave_size: lanes,
            wave_size_is_assumed: wave_size.is_none(),
            // Where gfx908 is one possibility of several, its other ids stay unknown.
            packs_ids: code.packs_ids(),
            argument_pointer: metadata
                .and_then(|it| it.descriptor?.argument_pointer)
                .or_else(|| guess_argument_pointer(code, kernel)),
            steps: rows.into_par_iter().with_min_len(128).map(step).collect(),
            positions,
            first_row,
            id_dimensions: metadata.and_then(|it| Some(it.descriptor?.id_dimensions)),
            preloaded: Vec::new(),
            sites,
            prologue,
        }
    }

    /// Adds what was recorded of the launch.
    pub fn launched(mut self, launch: &KernelLaunch) -> Self {
        self.id_dimensions = self.id_dimensions.or(launch.id_dimensions);
        // The registers before the arguments stay unknowns, since loads are told by them.
        for &row in &self.prologue {
            let Semantics::Access(load) = &self.steps[self.position(row)].semantics else { continue };
            let recorded = |&register: &Register| match register {
                Register::Scalar(number) => Some((register, (*launch.scalars.get(usize::from(number))?)?)),
                Register::Vector(_) => None,
            };
            self.preloaded.extend(load.results.iter().filter_map(recorded));
        }
        self
    }

    #[inline]
    pub fn step(&self, row: RowIndex) -> &PreparedRow {
        &self.steps[self.position(row)]
    }

    #[inline]
    pub fn position(&self, row: RowIndex) -> usize {
        self.positions[row - self.first_row] as usize
    }

    pub fn rows(&self) -> Vec<RowIndex> {
        self.steps.iter().map(|step| step.row).collect()
    }

    /// It is the same for programs that any path replays alike on.
    pub fn digest(&self) -> u64 {
        let code = self.code;
        let rows = self.steps.iter().map(|&PreparedRow { row, .. }| {
            let instruction = &code.rows[row].instruction;
            (row, instruction.text(), instruction.memory.map(|memory| memory.space), code.branch_target(row))
        });
        let arguments =
            (self.argument_pointer, self.metadata.and_then(KernelMetadata::group_size_offset), &self.preloaded);
        cache::digest((
            Vec::from_iter(rows),
            code.generation as u8,
            self.wave_size,
            &self.sites,
            &self.prologue,
            arguments,
        ))
    }

    /// The offset into the kernel's arguments that an address stands for.
    pub fn argument_offset(&self, address: &Value) -> Option<u32> {
        let Value::Sum(sum) = address else { return None };
        let [term] = &sum.terms[..] else { return None };
        let is_pointer =
            term.symbol.cause == SymbolKind::AtEntry(self.argument_pointer?) && term.factor.as_uniform() == Some(1);
        sum.constant.as_uniform().filter(|_| is_pointer)
    }
}

/// Without a code object, the pointer is known only if the kernel loads through a single one of the
/// registers that it was given, in the place where the calling convention puts the first pointer.
fn guess_argument_pointer(code: &Code, kernel: &Kernel) -> Option<u16> {
    let mut written = [false; Register::SCALARS];
    let mut given = BTreeSet::new();
    for instruction in kernel.rows.iter().map(|&row| &code.rows[row].instruction) {
        if instruction.memory.is_some_and(|memory| memory.space == Space::Scalar) {
            given.extend(instruction.operand(1).scalar().filter(|&base| !written[usize::from(base)]));
        }
        for register in instruction.operand(0).registers() {
            if let Register::Scalar(number) = register {
                written[usize::from(number)] = true;
            }
        }
    }
    let has_stack_descriptor = code.families.iter().any(|family| family.has_stack_descriptor());
    let only = given.pop_first().filter(|_| given.is_empty())?;
    (only == 0 || (only == 4 && has_stack_descriptor)).then_some(only)
}
