//! `filenames.json`: which files belong to a capture.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use serde::Deserialize;

use crate::capture::file::{self, or_empty};
use crate::gpu::{Generation, Time};
use crate::trace::{Problem, ProblemKind};

#[derive(Clone, Debug, Default)]
pub struct Index {
    pub generation: Option<Generation>,
    pub counter_names: Vec<String>,
    /// Ordered by slot, then by time.
    pub waves: Vec<WaveFile>,
    /// Each shader engine's marker files, in stream order.
    pub shaderdata: BTreeMap<u32, Vec<PathBuf>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct WaveFile {
    pub se: u32,
    pub simd: u32,
    pub slot: u32,
    /// Counts the slot's waves.
    pub number: u32,
    pub path: PathBuf,
    /// Launch and end, which only the index gives without reading the file.
    pub span: Option<(Time, Time)>,
}

type Keyed<T> = BTreeMap<u32, Option<T>>;
type Listed = (String, Time, Time);

#[derive(Deserialize)]
struct Document {
    gfxip: Option<u64>,
    gfxv: Option<String>,
    #[serde(default, deserialize_with = "or_empty")]
    counter_names: Vec<String>,
    #[serde(default, deserialize_with = "or_empty")]
    wave_filenames: Keyed<Keyed<Keyed<Keyed<Listed>>>>,
    #[serde(default, deserialize_with = "listed")]
    shaderdata_filenames: Option<Keyed<Vec<Listed>>>,
}

/// `null` lists nothing, whereas an absent key means that the writer kept no list.
fn listed<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Option<Keyed<Vec<Listed>>>, D::Error> {
    or_empty(input).map(Some)
}

fn entries<T>(map: Keyed<T>) -> impl Iterator<Item = (u32, T)> {
    map.into_iter().filter_map(|(key, value)| Some((key, value?)))
}

impl Index {
    /// The index is trusted over the folder, where an earlier run's files can linger. Without a
    /// usable one, the file names serve.
    pub fn read(folder: &Path, problems: &mut Vec<Problem>) -> Self {
        let document: Document = match file::read_json(&folder.join("filenames.json")) {
            Ok(document) => document,
            Err(problem) => {
                if problem.kind != ProblemKind::Missing {
                    problems
                        .push(problem.with_consequence("Until then, wave and marker files are found by their names."));
                }
                return Self::from_names(folder);
            }
        };
        // A file that is listed twice would count twice.
        let mut seen = FxHashSet::default();
        let mut refused = Vec::new();
        let find = file::all_inside(folder);
        let mut inside = |name: &str| {
            if !seen.insert(name.to_owned()) {
                return None;
            }
            find(name).map_err(|problem| refused.push(problem)).ok()
        };
        let mut waves = Vec::new();
        for (se, simds) in entries(document.wave_filenames) {
            for (simd, slots) in entries(simds) {
                for (slot, files) in entries(slots) {
                    for (number, (name, begin, end)) in entries(files) {
                        let span = Some((begin, end));
                        waves.extend(inside(&name).map(|path| WaveFile { se, simd, slot, number, path, span }));
                    }
                }
            }
        }
        let shaderdata = match document.shaderdata_filenames {
            Some(lists) => entries(lists)
                .map(|(se, files)| (se, files.iter().filter_map(|file| inside(&file.0)).collect::<Vec<_>>()))
                .filter(|(_, files)| !files.is_empty())
                .collect(),
            None => Self::from_names(folder).shaderdata,
        };
        problems.extend(Problem::first_few(refused));
        let vega = (document.gfxv.as_deref() == Some("vega")).then_some(Generation::Gfx9);
        let generation = document.gfxip.and_then(Generation::from_major).or(vega);
        Self { generation, counter_names: document.counter_names, waves, shaderdata }
    }

    fn from_names(folder: &Path) -> Self {
        let mut index = Self::default();
        let mut shaderdata = Vec::new();
        let find = file::all_inside(folder);
        for name in file::names(folder) {
            if let Some([se, simd, slot, number]) = numbers(&name, ["se", "_sm", "_sl", "_wv"]) {
                let path = find(&name).ok();
                index.waves.extend(path.map(|path| WaveFile { se, simd, slot, number, path, span: None }));
            } else if let Some([se, number]) = numbers(&name, ["shaderdata_", "_"]) {
                shaderdata.extend(find(&name).ok().map(|path| (se, number, path)));
            }
        }
        index.waves.sort();
        shaderdata.sort();
        let mut last = None;
        for (se, number, path) in shaderdata {
            let files = index.shaderdata.entry(se).or_default();
            // A gap in the numbers is a lost file. Listing it reports the loss, and keeps the decoder from joining
            // the words on either side.
            let next =
                last.replace((se, number)).filter(|last| last.0 == se).map_or(0, |last| last.1.saturating_add(1));
            if next < number {
                files.push(folder.join(format!("shaderdata_{se}_{next}.json")));
            }
            files.push(path);
        }
        index
    }
}

/// The numbers in a JSON file's name, each after its prefix.
pub fn numbers<const N: usize>(name: &str, prefixes: [&str; N]) -> Option<[u32; N]> {
    let mut rest = name.strip_suffix(".json")?;
    let mut found = [0; N];
    for (number, prefix) in found.iter_mut().zip(prefixes) {
        rest = rest.strip_prefix(prefix)?;
        let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
        *number = rest[..digits].parse().ok()?;
        rest = &rest[digits..];
    }
    rest.is_empty().then_some(found)
}
