//! Finds the run that a capture belongs to, and so its code objects.
//!
//! Code-object ids restart in every process, and a capture's name holds no pid. The link is the raw
//! `.att` file, whose name has both the run's prefix and the capture's agent and dispatch.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

use dashmap::DashMap;

use super::decoded::index::Index;
use super::object::ElfFile;
use super::object::cache::ObjectCache;
use super::raw::files::{self as raw, Files};
use super::tables::{agents, kernel_trace};
use super::{discover, file};
use crate::gpu::Target;
use crate::trace::{Origin, Problem, ProcessTimes, Run};

/// What a capture's name tells.
pub fn origin(capture: &Path) -> Option<Origin> {
    let name = capture.file_name()?.to_str()?;
    if raw::is_raw(capture) {
        return trace_name(name).map(|(_, origin, _)| origin);
    }
    let number_after = |key: &str| name.split_once(key)?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
    Some(Origin { agent: number_after("agent_")?, dispatch: number_after("_dispatch_")? })
}

/// The folder and the start of the name, which a run's files share.
type Prefix = PathBuf;

/// A process numbers its agents from a random start, so those of one process lie closer together than this.
const MOST_AGENTS: u64 = 64;
const MOST_SUBFOLDERS: usize = 256;

/// The run files around the captures of one folder.
#[derive(Debug, Default)]
pub struct RunFiles {
    folder: PathBuf,
    traces: BTreeMap<Origin, Prefix>,
    /// Each raw trace with its shader engine.
    raw_traces: BTreeMap<(Origin, Prefix), Files>,
    /// What AMD's decoder may have made of them, by its name.
    decoded: BTreeMap<Origin, Vec<PathBuf>>,
    /// The folders whose names tell no dispatch.
    unnamed: Vec<PathBuf>,
    renamed: OnceLock<Vec<Renamed>>,
    /// Prefixes that several processes used, as with a fixed `-o`.
    reused: BTreeSet<Prefix>,
    objects: Vec<ObjectFile>,
    agent_tables: Vec<(Prefix, PathBuf)>,
    kernel_traces: Vec<(Prefix, PathBuf)>,
    time_spans: Mutex<BTreeMap<PathBuf, Option<(u64, u64)>>>,
    /// Weak, since a capture can keep this listing long after its load.
    cache: Weak<ObjectCache>,
}

/// A decoded capture that its name no longer ties to its raw files.
#[derive(Debug)]
struct Renamed {
    folder: PathBuf,
    files: Files,
    /// Its waves show that it is of them. Otherwise they are only the one dispatch that is left.
    is_sure: bool,
}

#[derive(Debug)]
pub struct ObjectFile {
    pub path: PathBuf,
    pub id: u64,
    prefix: Prefix,
    target: Option<Target>,
}

/// Splits `<prefix>_<gpu>_code_object_id_<id>.out`.
pub fn object_name(name: &str) -> Option<(&str, &str, u64)> {
    let (start, id) = name.strip_suffix(".out")?.rsplit_once("code_object_id_")?;
    let start = start.trim_end_matches('_');
    let (prefix, gpu) = start.rsplit_once('_').unwrap_or(("", start));
    Some((prefix, gpu, id.parse().ok()?))
}

/// Splits `<prefix>_<agent>_shader_engine_<se>_<dispatch>.att`.
fn trace_name(name: &str) -> Option<(&str, Origin, u32)> {
    let (start, end) = name.strip_suffix(".att")?.rsplit_once("_shader_engine_")?;
    let (prefix, agent) = start.rsplit_once('_')?;
    let (se, dispatch) = end.rsplit_once('_')?;
    Some((prefix, Origin { agent: agent.parse().ok()?, dispatch: dispatch.parse().ok()? }, se.parse().ok()?))
}

/// The `<prefix>` of `<prefix>_pc_sampling_<method>.csv` or `<prefix>_results.json`.
fn sampling_prefix(name: &str) -> Option<&str> {
    name.split_once("_pc_sampling").map(|(prefix, _)| prefix).or_else(|| name.strip_suffix("_results.json"))
}

/// It is false for a folder with more in it than a listing takes in, which is no run's.
fn holds_decoded(folder: &Path) -> bool {
    let (named, others): (Vec<_>, Vec<_>) =
        file::names(folder).into_iter().partition(|name| name.contains("ui_output"));
    let is_renamed = |name: &String| discover::main_file(&folder.join(name)).is_file();
    others.len() <= MOST_SUBFOLDERS && (!named.is_empty() || others.iter().any(is_renamed))
}

impl RunFiles {
    /// The folder to search for a capture. att_tool can write a capture among its own inputs.
    pub fn folder_of(capture: &Path) -> &Path {
        let among_inputs = || file::names(capture).iter().any(|name| object_name(name).is_some());
        match capture.parent() {
            // The default prefix puts raw files a folder below the decoded ones.
            Some(parent) if raw::is_raw(capture) => {
                parent.parent().filter(|above| origin(capture).is_some() && holds_decoded(above)).unwrap_or(parent)
            }
            Some(parent) if origin(capture).is_some() || !among_inputs() => parent,
            _ => capture,
        }
    }

    /// Lists `folder` and, since the default prefix starts with a host's folder, those in it.
    pub(super) fn list(folder: &Path, cache: Weak<ObjectCache>) -> Self {
        let mut run_files = Self { folder: folder.to_owned(), cache, ..Self::default() };
        let names = file::names(folder);
        run_files.add(folder, &names);
        let may_be_host =
            |name: &&String| !name.contains("ui_output") && !name.ends_with(".att") && !name.starts_with('.');
        let subfolders = names.iter().filter(may_be_host).map(|name| folder.join(name)).filter(|path| path.is_dir());
        for subfolder in subfolders.take(MOST_SUBFOLDERS) {
            run_files.add(&subfolder, &file::names(&subfolder));
            run_files.unnamed.extend(origin(&subfolder).is_none().then_some(subfolder));
        }
        // One process repeats a dispatch number only over its GPUs, under `--att-consecutive-kernels`.
        let mut first_agents: BTreeMap<(u64, &Prefix), u64> = BTreeMap::new();
        for (origin, prefix) in &run_files.traces {
            let first = *first_agents.entry((origin.dispatch, prefix)).or_insert(origin.agent);
            if origin.agent - first >= MOST_AGENTS {
                run_files.reused.insert(prefix.clone());
            }
        }
        run_files
    }

    fn add(&mut self, folder: &Path, names: &[String]) {
        let modified = |path: &Path| path.metadata().and_then(|metadata| metadata.modified()).ok();
        let mut newest = BTreeMap::new();
        for name in names {
            if let Some((prefix, origin, se)) = trace_name(name) {
                self.raw_traces.entry((origin, folder.join(prefix))).or_default().push((se, folder.join(name)));
                // When two runs drew the same agent, the later one overwrote the capture.
                let later = |earlier: &&String| modified(&folder.join(name)) >= modified(&folder.join(earlier));
                if newest.get(&origin).is_none_or(later) {
                    newest.insert(origin, name);
                    self.traces.insert(origin, folder.join(prefix));
                }
            } else if let Some((prefix, gpu, id)) = object_name(name) {
                self.objects.push(ObjectFile {
                    path: folder.join(name),
                    id,
                    prefix: folder.join(prefix),
                    target: Target::parse(gpu),
                });
            } else if let Some(prefix) = name.strip_suffix("_agent_info.csv") {
                self.agent_tables.push((folder.join(prefix), folder.join(name)));
            } else if let Some(prefix) = name.strip_suffix("_kernel_trace.csv") {
                self.kernel_traces.push((folder.join(prefix), folder.join(name)));
            } else if let Some(origin) = origin(Path::new(name)) {
                self.decoded.entry(origin).or_default().push(folder.join(name));
            } else if name.starts_with("ui_output") {
                self.unnamed.push(folder.join(name));
            }
        }
    }

    fn prefix(&self, capture: &Path) -> Option<&Prefix> {
        let origin = origin(capture)?;
        if let Some((prefix, ..)) = capture.file_name()?.to_str().and_then(trace_name) {
            return self.raw_traces.get_key_value(&(origin, capture.with_file_name(prefix))).map(|(key, _)| &key.1);
        }
        // People delete the large .att files. One that is left still speaks for its agent's other dispatches.
        let by_agent = || {
            let same = self.traces.range(Origin { dispatch: 0, ..origin }..=Origin { dispatch: u64::MAX, ..origin });
            let mut prefixes = same.map(|(_, prefix)| prefix);
            prefixes.next().filter(|&first| prefixes.all(|prefix| prefix == first))
        };
        self.traces.get(&origin).or_else(by_agent)
    }

    /// The capture's own `.att` files, each with its shader engine.
    pub fn raw_traces(&self, capture: &Path) -> Files {
        let by_name = || self.raw_traces.get(&(origin(capture)?, self.prefix(capture)?.clone()));
        let renamed = || self.renamed().iter().find(|it| it.is_sure && it.folder == capture).map(|it| &it.files);
        if let Some(files) = by_name().or_else(renamed) {
            return raw::sorted(files.clone());
        }
        if let Some(folder) = capture.parent().filter(|_| raw::is_raw(capture)) {
            let own = raw::dispatches_in(folder).into_iter().find(|files| files.iter().any(|file| file.1 == capture));
            return own.unwrap_or_else(|| vec![(0, capture.to_owned())]);
        }
        let mut inside = raw::dispatches_in(capture);
        inside.pop().filter(|_| inside.is_empty()).unwrap_or_default()
    }

    /// The one capture of a raw file's dispatch: what AMD's decoder made of it, or else its first file.
    pub fn capture_of(&self, file: &Path) -> PathBuf {
        let files = self.raw_traces(file);
        let first = files.first().map_or(file, |(_, first)| first);
        let named = origin(file).and_then(|origin| self.decoded.get(&origin)).into_iter().flatten();
        let is_own = |capture: &&Path| self.raw_traces(capture) == files;
        let mut folders = named.clone().map(PathBuf::as_path).chain(file.parent());
        let folder = folders.find(|folder| discover::main_file(folder).is_file() && is_own(folder));
        let renamed = || self.renamed().iter().find(|it| it.files == files).map(|it| &*it.folder);
        let table = || {
            let is_table = |path: &&Path| discover::Format::of_file(path) == Some(discover::Format::Stats);
            named.clone().map(PathBuf::as_path).filter(is_table).find(is_own)
        };
        folder.or_else(renamed).or_else(table).unwrap_or(first).to_owned()
    }

    fn renamed(&self) -> &[Renamed] {
        self.renamed.get_or_init(|| {
            let has_folder = |origin| self.decoded.get(origin).into_iter().flatten().any(|path| path.is_dir());
            let unclaimed = self.raw_traces.iter().filter(|((origin, _), _)| !has_folder(origin));
            let left: Vec<Files> = unclaimed.map(|(_, files)| raw::sorted(files.clone())).collect();
            let mut renamed = Vec::new();
            for folder in self.unnamed.iter().filter(|it| !left.is_empty() && discover::main_file(it).is_file()) {
                let index = Index::read(folder, &mut Vec::new());
                renamed.extend(left.iter().find_map(|files| {
                    let is_source = raw::are_source_of(files, &index);
                    let is_sure = is_source.is_some();
                    is_source.unwrap_or(left.len() == 1).then(|| Renamed {
                        folder: folder.clone(),
                        files: files.clone(),
                        is_sure,
                    })
                }));
            }
            renamed
        })
    }

    /// Whether the capture's run is known, so that its candidates are its own.
    pub fn knows(&self, capture: &Path) -> bool {
        self.prefix(capture).is_some()
    }

    /// The run is told by its `.att` prefix, or else by the agent, or else by the capture's name.
    pub fn run(&self, capture: &Path) -> Run {
        let name = |path: &Path| path.strip_prefix(&self.folder).unwrap_or(path).to_string_lossy().into_owned();
        let tag = match (self.prefix(capture), origin(capture)) {
            (Some(prefix), _) if !self.reused.contains(prefix) => name(prefix),
            (Some(prefix), Some(origin)) => format!("agent {}", self.first_agent(prefix, origin.agent)),
            (None, Some(origin)) => format!("agent {}", origin.agent),
            _ => name(capture),
        };
        Run { folder: self.folder.clone(), tag }
    }

    /// The first traced GPU of the process that `agent` belongs to.
    fn first_agent(&self, prefix: &Prefix, agent: u64) -> u64 {
        let near = self.traces.range(Origin { agent: agent.saturating_sub(MOST_AGENTS - 1), dispatch: 0 }..);
        near.filter(|(_, own)| *own == prefix).map(|(origin, _)| origin.agent).next().unwrap_or(agent).min(agent)
    }

    /// The table of dispatches that is surely of the capture's process. PC samples share its prefix.
    pub fn own_kernel_trace(&self, capture: &Path) -> Option<&Path> {
        let of_samples = || Some(capture.with_file_name(sampling_prefix(capture.file_name()?.to_str()?)?));
        let own = self.prefix(capture).cloned().or_else(of_samples).filter(|own| !self.reused.contains(own))?;
        self.kernel_traces.iter().find(|(prefix, _)| *prefix == own).map(|(_, path)| path.as_path())
    }

    /// When the capture's process ran kernels. A table that cannot be read is reported where its other columns are used.
    pub fn activity(&self, capture: &Path) -> Option<ProcessTimes> {
        let table = self.own_kernel_trace(capture)?;
        let mut known = self.time_spans.lock().unwrap_or_else(PoisonError::into_inner);
        let (first, last) = (*known.entry(table.to_owned()).or_insert_with(|| kernel_trace::time_span(table).ok()?))?;
        Some(ProcessTimes { host: table.parent()?.to_owned(), first, last })
    }

    /// The files that may be the capture's code objects: its run's, or all when the run is unknown.
    pub fn candidates<'a>(&'a self, capture: &Path) -> impl Iterator<Item = &'a ObjectFile> + use<'a> {
        let prefix = self.prefix(capture);
        self.objects.iter().filter(move |object| prefix.is_none_or(|prefix| object.prefix == *prefix))
    }

    pub fn object(&self, file: &ObjectFile) -> Result<Arc<ElfFile>, Problem> {
        self.cache.upgrade().unwrap_or_default().read(&file.path)
    }

    /// The run's tables of agents and of dispatches, or every run's when the run is unknown.
    pub fn tables(&self, capture: &Path) -> impl Iterator<Item = &Path> {
        let own = self.prefix(capture);
        let tables = self.agent_tables.iter().chain(&self.kernel_traces);
        tables.filter(move |(prefix, _)| own.is_none_or(|own| own == prefix)).map(|(_, path)| path.as_path())
    }

    /// The table of the dispatches of the capture's process.
    pub fn kernel_trace(&self, capture: &Path) -> Option<&Path> {
        match (self.prefix(capture), &self.kernel_traces[..]) {
            (Some(own), tables) => tables.iter().find(|(prefix, _)| prefix == own).map(|(_, path)| path.as_path()),
            (None, [(_, only)]) if self.traces.is_empty() => Some(only),
            (None, _) => None,
        }
    }

    /// The target as the names of the code objects `ids`, or else the agent table, give it.
    pub fn target(&self, capture: &Path, ids: &[u64]) -> Option<Target> {
        // Without a link, files that are linked to some other capture say nothing of this one.
        let own = |prefix: &Prefix| match self.prefix(capture) {
            Some(known) => known == prefix,
            None => prefix.starts_with(&self.folder) && !self.traces.values().any(|taken| taken == prefix),
        };
        let only = |mut targets: BTreeSet<Target>| targets.pop_first().filter(|_| targets.is_empty());
        let objects =
            self.objects.iter().filter(|object| (ids.is_empty() || ids.contains(&object.id)) && own(&object.prefix));
        only(objects.filter_map(|object| object.target.clone()).collect()).or_else(|| {
            let tables = self.agent_tables.iter().filter(|(prefix, _)| own(prefix));
            only(
                tables.flat_map(|(_, path)| agents::gpus(path).unwrap_or_default()).map(|(target, _)| target).collect(),
            )
        })
    }
}

#[derive(Default)]
pub struct RunFilesCache {
    listings: DashMap<PathBuf, Arc<OnceLock<Arc<RunFiles>>>>,
    /// By the folder of a run's raw files, the one that is listed for them.
    raw_folders: DashMap<PathBuf, PathBuf>,
    objects: Arc<ObjectCache>,
}

impl RunFilesCache {
    /// The capture that a file belongs to.
    pub fn owner(&self, file: &Path) -> PathBuf {
        if raw::is_raw(file) { self.around(file).capture_of(file) } else { discover::owner(file) }
    }

    pub fn around(&self, capture: &Path) -> Arc<RunFiles> {
        let find = || RunFiles::folder_of(capture).to_owned();
        let folder = &match capture.parent().filter(|_| raw::is_raw(capture) && origin(capture).is_some()) {
            Some(parent) => self.raw_folders.entry(parent.to_owned()).or_insert_with(find).clone(),
            None => find(),
        };
        // The map is not locked during the listing, which other folders need not wait for.
        let cell = self.listings.entry(folder.to_owned()).or_default().clone();
        cell.get_or_init(|| Arc::new(RunFiles::list(folder, Arc::downgrade(&self.objects)))).clone()
    }
}
