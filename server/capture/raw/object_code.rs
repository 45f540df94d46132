//! A run's code objects as the source of a raw trace's instructions. A function is disassembled when a wave enters it.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxBuildHasher;

use super::decoded::Decoded;
use super::engine::listing::{CodeSource, Listing, NOWHERE, Place};
use crate::capture::file;
use crate::capture::object::ElfFile;
use crate::capture::object::disassembler::Disassembler;
use crate::capture::problems::CHANGED;
use crate::capture::run_files::RunFiles;
use crate::program::Program;
use crate::trace::{Builder, Code, Job, Problem, Row, Totals, limits};

/// How many files are tried where the trace does not say which it means.
const MOST_CANDIDATES: usize = 64;

pub struct ObjectCode<'a> {
    capture: &'a Path,
    run_files: &'a RunFiles,
    disassembler: &'a Disassembler,
    job: &'a Job,
    /// By the place at which each function starts.
    functions: Mutex<BTreeMap<Place, (Program, Arc<Listing>)>>,
}

impl<'a> ObjectCode<'a> {
    pub fn new(capture: &'a Path, run_files: &'a RunFiles, disassembler: &'a Disassembler, job: &'a Job) -> Self {
        Self { capture, run_files, disassembler, job, functions: Mutex::default() }
    }

    fn object(&self, id: u64) -> Result<Arc<ElfFile>, Problem> {
        let files = self.run_files.candidates(self.capture).filter(|file| file.id == id).take(MOST_CANDIDATES);
        let mut objects = files.map(|file| self.run_files.object(file)).collect::<Result<Vec<_>, _>>()?;
        objects.dedup_by(|a, b| a.digest == b.digest);
        let message = match objects.pop() {
            Some(object) if objects.is_empty() => return Ok(object),
            Some(_) => format!(
                "Several different code objects here have the id {id}, so none is used. Give each run its own folder."
            ),
            None => format!(
                "A raw trace holds no instructions, and its code object is missing. Copy the run's \
                 `*_code_object_id_{id}.out` file beside it, or the capture's `code.json`."
            ),
        };
        Err(Problem::new(self.capture, message))
    }

    /// A run's dispatches share their functions, so the object keeps them.
    fn disassemble(&self, file: &ElfFile, symbol: &str) -> Result<Vec<Row>, Problem> {
        let mut known = file.disassembled.lock().unwrap_or_else(PoisonError::into_inner);
        if !known.contains_key(symbol) {
            let path = &file.object.path;
            let bytes = file::read(path, limits::CODE_OBJECT_BYTES)?;
            if FxBuildHasher.hash_one(&bytes[..]) != file.digest {
                return Err(Problem::io(path, &CHANGED.into()));
            }
            // Words that are no instruction, and bad debug information, are reported where they matter.
            let rows = self.disassembler.functions(file, &bytes, &[symbol], self.job, &mut Vec::new())?;
            known.insert(symbol.to_owned(), rows.concat());
        }
        Ok(known[symbol].clone())
    }

    /// The functions that were asked for as kernels, with no measurement.
    pub fn outline(self) -> Code {
        let functions = self.functions.into_inner().unwrap_or_else(PoisonError::into_inner);
        let parts = functions.values().map(|(program, _)| (&*program.functions[0].symbol, program.rows.clone()));
        let mut program = Program::new(parts, |_| None);
        program.functions.iter_mut().for_each(|function| function.is_dispatch = true);
        Code::unmeasured(program)
    }

    /// The functions in the order in which they first ran, as rocprofv3 lists them. It tells `decoded` their rows.
    pub fn finish(self, decoded: &mut Decoded) -> Result<Code, Problem> {
        let functions = self.functions.into_inner().unwrap_or_else(PoisonError::into_inner);
        let mut by_first: BTreeMap<u32, Program> =
            functions.into_values().map(|(program, listing)| (listing.first, program)).collect();
        let (mut builder, mut id, mut count) = (Builder::default(), 0, 0);
        let mut rows = vec![NOWHERE; decoded.sums.len()];
        for &first in &decoded.visited {
            let Some(Program { functions, rows: own, .. }) = by_first.remove(&first) else { continue };
            let numbers = first as usize..first as usize + own.len();
            if !numbers.clone().any(|number| decoded.totals(number).ran()) {
                continue;
            }
            let header = Row::new(&format!("; {}", functions[0].symbol), functions[0].codeobj, functions[0].vaddr);
            let totals = [Totals::default()].into_iter().chain(numbers.clone().map(|number| decoded.totals(number)));
            for (row, totals) in [header].into_iter().chain(own).zip(totals) {
                builder.push(Row { id, ..row }, totals, "").map_err(|cause| Problem::garbled(self.capture, cause))?;
                id += 1;
            }
            for row in &mut rows[numbers] {
                *row = count;
                count += 1;
            }
        }
        decoded.rows = rows;
        Ok(Code { has_stall: true, has_idle: true, ..builder.finish() })
    }
}

impl CodeSource for ObjectCode<'_> {
    fn listing(&self, (id, address): Place) -> Result<Option<Arc<Listing>>, Problem> {
        let file = self.object(id)?;
        let Some((symbol, range)) = file.object.functions.iter().find(|(_, range)| range.contains(&address)) else {
            return Ok(None);
        };
        // Other engines wait here, since they need the same function.
        let mut functions = self.functions.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, listing)) = functions.get(&(id, range.start)) {
            return Ok(Some(listing.clone()));
        }
        let mut rows = self.disassemble(&file, symbol)?;
        rows.iter_mut().for_each(|row| row.codeobj = id);
        let first: usize = functions.values().map(|(program, _)| program.rows.len()).sum();
        if first + rows.len() > limits::INSTRUCTIONS {
            return Err(Problem::too_large(&file.object.path, "instructions that ran", limits::INSTRUCTIONS as u64));
        }
        if rows.is_empty() {
            return Ok(None);
        }
        let program = Program::new([(symbol.as_str(), rows)], |_| None);
        let listing = Arc::new(Listing::new(&program, first as u32));
        functions.insert((id, range.start), (program, listing.clone()));
        Ok(Some(listing))
    }

    fn functions(&self, id: Option<u64>) -> Vec<(Place, String)> {
        let files = self.run_files.candidates(self.capture).filter(|file| id.is_none_or(|id| id == file.id));
        let mut functions = Vec::new();
        for id in files.map(|file| file.id).take(MOST_CANDIDATES) {
            let Ok(file) = self.object(id) else { continue };
            functions.extend(file.object.functions.iter().map(|(symbol, range)| ((id, range.start), symbol.clone())));
        }
        functions
    }
}
