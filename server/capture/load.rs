//! One capture, read and joined with its code objects.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::discover::{self, Format};
use super::dwarf::DebugInfo;
use super::index::Index;
use super::object::CodeObject;
use super::occupancy::Occupancy;
use super::pairing::{Neighbours, Origin, Run};
use super::{Code, Fault, Function, Problem, Unit, code_json, file, limits, sampling, snapshots, stats};
use crate::gpu::{Address, Target};
use crate::source::{Chain, FileName};

/// By id.
pub type Objects = BTreeMap<u64, Arc<CodeObject>>;

/// How many files of one id are tried when the capture's run is unknown.
const MOST_CANDIDATES: usize = 64;

#[derive(Clone, Debug)]
pub struct Capture {
    /// A folder, or a lone file.
    pub path: PathBuf,
    pub format: Format,
    pub run: Run,
    pub dispatch: Option<u64>,
    pub target: Option<Target>,
    pub code: Code,
    pub index: Index,
    /// Where each recorded file's copy should be.
    pub copies: BTreeMap<FileName, PathBuf>,
    pub objects: Objects,
    pub kernel_trace: Option<PathBuf>,
    /// The MD5 of each recorded file as it was compiled.
    pub checksums: BTreeMap<FileName, [u8; 16]>,
}

impl Capture {
    /// Reads all but the big streams. An error means that nothing of the capture can be used.
    pub fn read(path: &Path, problems: &mut Vec<Problem>) -> Result<Self, Problem> {
        let neighbours = Neighbours::list(Neighbours::folder_of(path));
        let mut capture = Self::outline(path, &neighbours, problems)?;
        capture.pair(&neighbours, problems);
        Ok(capture)
    }

    /// The same without the code objects, which is enough to choose among captures.
    pub fn outline(path: &Path, neighbours: &Neighbours, problems: &mut Vec<Problem>) -> Result<Self, Problem> {
        let format = if path.is_dir() { Some(Format::Folder) } else { Format::of_file(path) };
        let format = format.ok_or_else(|| unknown_file(path))?;
        let text = |limit| file::open_text(path, limit).map(|(input, _)| input);
        let (mut index, mut copies) = Default::default();
        let mut code = match format {
            Format::Stats => stats::parse(path, text(limits::TABLE_BYTES)?)?,
            Format::SamplingCsv => {
                sampling::parse_csv(path, text(limits::STREAM_BYTES)?, &sampling::kernel_names(path, problems))?
            }
            Format::SamplingJson => sampling::read_results(path)?,
            Format::Folder => {
                let code = code_json::read(&path.join("code.json")).map_err(|problem| judge_folder(path, problem))?;
                index = Index::read(path, problems);
                copies = snapshots::read(path, problems);
                code
            }
        };
        let index: Index = index;
        let ran = code.rows.iter().any(|row| row.hits > 0 || row.cost().0 > 0);
        if !ran && index.shaderdata.is_empty() {
            let no_samples = "No PC sample was taken. Sample a longer run, or lower --pc-sampling-interval.";
            return Err(if code.unit == Unit::Samples {
                Problem::new(path, no_samples)
            } else {
                discover::no_waves(path)
            });
        }
        let agrees =
            |target: &Target| index.generation.is_none_or(|generation| target.generation() == Some(generation));
        let target = neighbours.target(path, &code.codeobjs()).filter(agrees);
        code.set_target(target.as_ref(), index.generation);
        Ok(Self {
            path: path.to_owned(),
            format,
            run: neighbours.run(path),
            dispatch: Origin::of(path).map(|origin| origin.dispatch),
            target,
            code,
            index,
            copies,
            objects: Objects::new(),
            kernel_trace: neighbours.kernel_trace(path).map(Path::to_owned),
            checksums: BTreeMap::new(),
        })
    }

    /// Finds the code objects, and completes the inline chains from their debug information.
    pub fn pair(&mut self, neighbours: &Neighbours, problems: &mut Vec<Problem>) {
        const LOSS: &str = "Until then, what the code object adds is missing: inline chains, registers and checksums.";
        if matches!(self.format, Format::SamplingCsv | Format::SamplingJson) {
            return;
        }
        for id in self.code.codeobjs() {
            let mut matches: Vec<(Arc<CodeObject>, Option<DebugInfo>)> = Vec::new();
            let mut refusals = Vec::new();
            for file in neighbours.candidates(&self.path).filter(|file| file.id == id).take(MOST_CANDIDATES) {
                match neighbours.object(file).and_then(|object| Ok((self.confirm(id, &object, problems)?, object))) {
                    Ok((info, object)) => matches.push((object, info)),
                    Err(problem) => refusals.push(problem.costing(LOSS)),
                }
            }
            matches.dedup_by(|a, b| a.0.bytes() == b.0.bytes());
            match matches.pop() {
                Some((object, info)) if matches.is_empty() => self.adopt(id, object, info),
                Some(_) => problems.push(Problem::new(
                    &self.path,
                    format!("Several different code objects with id {id} fit this capture, so none is used. Keep the run's .att files, or give each run its own folder."),
                )),
                // Other runs' objects are expected not to fit.
                None => problems.extend(refusals.into_iter().filter(|_| neighbours.knows(&self.path))),
            }
        }
        // Without instructions, only the launches name the code objects, and only those name the sources.
        if self.code.rows.is_empty() {
            for (id, object) in self.occupancy(&mut Vec::new()).1 {
                self.checksums.extend(DebugInfo::read(&object, &[]).map(|info| info.checksums).unwrap_or_default());
                self.adopt(id, object, None);
            }
        }
    }

    /// Where no file names the target, the opcodes may, and otherwise the user's `fallback` does.
    pub fn settle_target(&mut self, fallback: Option<&Target>, problems: &mut Vec<Problem>) {
        if self.target.as_ref().is_some_and(|target| !target.is_generic()) {
            return;
        }
        let by_opcodes = match self.code.families[..] {
            [only] => only.only_target(),
            _ => None,
        };
        let Some(target) = by_opcodes.or_else(|| fallback.cloned()) else { return };
        let fits = match target.family() {
            Some(family) => self.code.families.contains(&family),
            None => target.generation() == Some(self.code.generation),
        };
        if fits {
            self.code.set_target(Some(&target), self.index.generation);
            self.target = Some(target);
        } else if self.code.families.len() > 1 {
            let possible: Vec<&str> = self.code.families.iter().map(|family| family.name()).collect();
            let message = format!(
                "The target is given as {target}, which cannot run this code, so it is not used here. Give one of: {}.",
                possible.join(", ")
            );
            problems.push(Problem::new(&self.path, message));
        }
    }

    /// Reads when each wave ran, and gives the code objects that all of those waves need: markers
    /// also come from waves that left no instruction data.
    pub fn occupancy(&self, problems: &mut Vec<Problem>) -> (Occupancy, Objects) {
        let mut objects = self.objects.clone();
        if self.format != Format::Folder {
            return (Occupancy::default(), objects);
        }
        let occupancy = Occupancy::read(&self.path).unwrap_or_else(|problem| {
            if problem.fault != Fault::Missing || !self.index.shaderdata.is_empty() {
                problems.push(problem.costing("Until then, wave launches and lost packets are unknown."));
            }
            Occupancy::default()
        });
        if self.index.shaderdata.is_empty() {
            return (occupancy, objects);
        }
        let mut kernels: Vec<u32> = occupancy.launches.iter().map(|launch| launch.kernel).collect();
        kernels.sort_unstable();
        kernels.dedup();
        let mut neighbours = None;
        for kernel in kernels {
            let (entry, symbol) = (occupancy.entry(kernel), occupancy.symbol(kernel));
            let holds = |id: u64, object: &CodeObject| match (entry, symbol) {
                (Some((wanted, address)), _) => {
                    let mut functions =
                        object.functions.iter().filter(|(name, _)| symbol.is_none_or(|symbol| symbol == *name));
                    id == wanted && functions.any(|(_, range)| range.contains(&address))
                }
                (None, symbol) => symbol.is_some_and(|symbol| object.functions.contains_key(symbol)),
            };
            if objects.iter().any(|(&id, object)| holds(id, object)) {
                continue;
            }
            let neighbours = neighbours.get_or_insert_with(|| Neighbours::list(&self.run.folder));
            // An id of `code.json` that is still unpaired was refused for a reason.
            let open = |id: u64| !objects.contains_key(&id) && !self.code.codeobjs().contains(&id);
            let files = neighbours
                .candidates(&self.path)
                .filter(|file| open(file.id) && entry.is_none_or(|entry| entry.0 == file.id));
            let read = files.take(MOST_CANDIDATES).filter_map(|file| Some((file.id, neighbours.object(file).ok()?)));
            let mut found: Vec<_> = read.filter(|(id, object)| holds(*id, object)).collect();
            found.dedup_by(|a, b| a.1.bytes() == b.1.bytes());
            objects.extend(found.pop().filter(|_| found.is_empty()));
        }
        (occupancy, objects)
    }

    fn rows_of(&self, id: u64) -> impl Iterator<Item = usize> + use<'_> {
        self.code
            .functions
            .iter()
            .filter(move |function| function.codeobj == id)
            .flat_map(|function| function.rows.clone())
    }

    /// Checks that `object` holds the traced code, and gives its debug information.
    fn confirm(&self, id: u64, object: &CodeObject, problems: &mut Vec<Problem>) -> Result<Option<DebugInfo>, Problem> {
        let other_build = || {
            let cause = "This code object does not hold the traced code. A later run has probably overwritten it.";
            Problem::new(&object.path, format!("{cause} Give each run its own folder."))
        };
        let placed = |function: &Function| {
            let unprefixed = function.symbol.strip_prefix('_').unwrap_or("");
            let range = object.functions.get(&function.symbol).or_else(|| object.functions.get(unprefixed));
            range.is_some_and(|range| range.start == function.vaddr)
        };
        let mut named =
            self.code.functions.iter().filter(|function| function.codeobj == id && !function.symbol.is_empty());
        if !named.all(placed) {
            return Err(other_build());
        }
        if !object.has_debug_info {
            return Ok(None);
        }
        let addresses: Vec<Address> = self.rows_of(id).map(|row| self.code.rows[row].vaddr).collect();
        let info = match DebugInfo::read(object, &addresses) {
            Ok(info) => info,
            Err(problem) => {
                problems.push(problem.costing("Until then, inline chains are not rebuilt."));
                return Ok(None);
            }
        };
        // An edit often leaves a function where it was, but it moves the lines.
        let line = |chain: &Chain| chain.frames().first()?.as_ref().map(|place| place.line);
        let pairs = self
            .rows_of(id)
            .zip(&info.chains)
            .filter_map(|(row, chain)| line(&self.code.rows[row].chain).zip(line(chain)));
        let (same, all) = pairs.fold((0, 0), |(same, all), (a, b)| (same + usize::from(a == b), all + 1));
        if same * 10 < all * 9 { Err(other_build()) } else { Ok(Some(info)) }
    }

    fn adopt(&mut self, id: u64, object: Arc<CodeObject>, info: Option<DebugInfo>) {
        // A generic target says less than the GPU in the file's name.
        let is_better = |target: &&Target| !target.is_generic() || self.target.is_none();
        if let Some(target) = object.target.as_ref().filter(is_better)
            && self.target.as_ref() != Some(target)
        {
            self.code.set_target(Some(target), self.index.generation);
            self.target = Some(target.clone());
        }
        self.objects.insert(id, object);
        let Some(info) = info.filter(|info| info.chains.iter().any(|chain| chain.innermost().is_some())) else {
            return;
        };
        let rows: Vec<usize> = self.rows_of(id).collect();
        for (row, chain) in rows.into_iter().zip(info.chains) {
            // Older writers record one frame, and give an address without a line the line before it.
            if self.code.rows[row].chain.frames().len() <= 1 {
                self.code.rows[row].chain = chain;
            }
        }
        self.checksums.extend(info.checksums);
    }
}

fn unknown_file(path: &Path) -> Problem {
    file::open(path, u64::MAX).err().unwrap_or_else(|| {
        let raw =
            discover::Found { has_raw_traces: path.extension().is_some_and(|end| end == "att"), ..Default::default() };
        let expected =
            "This is no capture. Give a folder that `rocprofv3 --att` wrote, a stats CSV, or a PC-sampling file.";
        raw.undecoded(path.parent().unwrap_or(path)).unwrap_or_else(|| Problem::new(path, expected))
    })
}

/// Other programs write files called `code.json` too. In a folder that is plainly a capture, though,
/// a strange one is damage.
fn judge_folder(folder: &Path, mut problem: Problem) -> Problem {
    let named = folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with("ui_output"));
    let indexed = || {
        let index = file::read(&folder.join("filenames.json"), limits::TABLE_BYTES).unwrap_or_default();
        memchr::memmem::find(&index, b"\"wave_filenames\"").is_some()
    };
    match problem.fault {
        Fault::Foreign if named || indexed() => problem.fault = Fault::Unusable,
        Fault::Missing if named || indexed() => {
            problem.message = "The file is missing. If rocprofv3 or a copy is still running, wait. Otherwise copy it again, or rerun rocprofv3.".into();
        }
        Fault::Missing => problem.fault = Fault::Foreign,
        _ => {}
    }
    problem
}
