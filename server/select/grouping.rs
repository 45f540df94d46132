//! Groups captures by run and by kernel, and answers how two of them relate.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::path::Path;

use rustc_hash::FxHashMap;

use super::capture_entry::{CaptureEntry, KernelSummary};
use super::matching::{self, Identity};
use super::runs;
use crate::gpu::Target;
use crate::source::{AlignmentCache, path};

/// One kernel of one entry, by their indexes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pick {
    pub entry: usize,
    pub kernel: usize,
}

/// All captures of one kernel. One name on two GPUs, or in two local files, is two kernels.
pub struct Group<'a> {
    target: Option<&'a Target>,
    pub file: Option<&'a Path>,
    /// The newest first.
    pub picks: Vec<Pick>,
}

/// One kernel's code in one run. An autotuner puts several under one name.
pub struct Variant {
    pub group: usize,
    /// In the order of dispatch.
    pub dispatches: Vec<Pick>,
    /// Its number from 1, and of how many, when there are several.
    pub number: Option<(usize, usize)>,
}

/// For each variant of one run, the index of its counterpart in another.
type Counterparts = Vec<Option<usize>>;

pub struct Grouping<'a> {
    /// The newest first.
    pub entries: &'a [CaptureEntry],
    alignments: &'a AlignmentCache,
    pub groups: Vec<Group<'a>>,
    /// The index of each entry's run. The newest run has the lowest.
    run_of: Vec<usize>,
    /// By run.
    variants: Vec<Vec<Variant>>,
    /// Where each pick is among the variants of its run.
    variant_of: FxHashMap<Pick, usize>,
    /// By old and new run.
    counterparts: RefCell<FxHashMap<(usize, usize), Counterparts>>,
}

impl Variant {
    /// The dispatch that stands for it.
    pub fn newest(&self) -> Pick {
        self.dispatches.iter().copied().fold(self.dispatches[0], Pick::min)
    }
}

impl<'a> Grouping<'a> {
    pub fn new(entries: &'a [CaptureEntry], alignments: &'a AlignmentCache) -> Self {
        let run_of = runs::number(entries);
        let run_count = run_of.iter().max().map_or(0, |last| last + 1);
        let mut grouping = Self {
            entries,
            alignments,
            groups: Vec::new(),
            run_of,
            variants: (0..run_count).map(|_| Vec::new()).collect(),
            variant_of: FxHashMap::default(),
            counterparts: RefCell::default(),
        };
        grouping.find_groups();
        grouping.find_variants();
        grouping
    }

    /// A capture that cannot tell its GPU joins the newest group of its name, and one that cannot tell its file joins
    /// the group whose file is nearest to it.
    fn find_groups(&mut self) {
        fn fits<T: PartialEq>(a: Option<T>, b: Option<T>) -> bool {
            a.is_none() || b.is_none() || a == b
        }
        let mut picks: Vec<Pick> = (0..self.entries.len()).flat_map(|entry| self.picks_of(entry)).collect();
        picks.sort_by_cached_key(|&pick| self.home_file(pick).is_none());
        let mut named: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
        for pick in picks {
            let target = self.entry(pick).summary.target.as_ref();
            let file = self.home_file(pick);
            let named = named.entry(&self.kernel(pick).name).or_default();
            let fitting = named
                .iter()
                .filter(|&&index| fits(self.groups[index].target, target) && fits(self.groups[index].file, file));
            match fitting.min_by_key(|&&index| self.groups[index].file.map(|file| self.distance(pick, file))) {
                Some(&index) => {
                    let group = &mut self.groups[index];
                    group.target = group.target.or(target);
                    group.picks.push(pick);
                }
                None => {
                    named.push(self.groups.len());
                    self.groups.push(Group { target, file, picks: vec![pick] });
                }
            }
        }
        for group in &mut self.groups {
            group.picks.sort_unstable();
        }
    }

    fn find_variants(&mut self) {
        for group in 0..self.groups.len() {
            let mut picks = self.groups[group].picks.clone();
            picks.sort_by_key(|&pick| (self.run(pick), self.entry(pick).summary.dispatch, Reverse(pick.entry)));
            let by_run: Vec<&[Pick]> = picks.chunk_by(|&a, &b| self.run(a) == self.run(b)).collect();
            for picks in by_run {
                self.add_variants(group, picks);
            }
        }
    }

    /// `picks` are one group's in one run, in the order of dispatch.
    fn add_variants(&mut self, group: usize, picks: &[Pick]) {
        let run = self.run(picks[0]);
        let first = self.variants[run].len();
        // A dispatch that missed the traced CU has no code to tell it by, and so is no variant of its own.
        let any_costs = picks.iter().any(|&pick| self.has_costs(pick));
        let mut by_code: FxHashMap<u64, usize> = FxHashMap::default();
        for &pick in picks {
            if any_costs && !self.has_costs(pick) {
                self.variant_of.insert(pick, first);
                continue;
            }
            let next = self.variants[run].len();
            let index = *by_code.entry(self.kernel(pick).fingerprint).or_insert(next);
            if index == next {
                self.variants[run].push(Variant { group, dispatches: Vec::new(), number: None });
            }
            self.variants[run][index].dispatches.push(pick);
            self.variant_of.insert(pick, index);
        }
        if by_code.len() > 1 {
            for (number, variant) in (1..).zip(&mut self.variants[run][first..]) {
                variant.number = Some((number, by_code.len()));
            }
        }
    }

    pub fn entry(&self, pick: Pick) -> &'a CaptureEntry {
        &self.entries[pick.entry]
    }

    pub fn kernel(&self, pick: Pick) -> &'a KernelSummary {
        &self.entry(pick).summary.kernels[pick.kernel]
    }

    pub fn picks_of(&self, entry: usize) -> impl Iterator<Item = Pick> + use<> {
        (0..self.entries[entry].summary.kernels.len()).map(move |kernel| Pick { entry, kernel })
    }

    pub fn run(&self, pick: Pick) -> usize {
        self.run_of[pick.entry]
    }

    pub fn variant(&self, pick: Pick) -> &Variant {
        &self.variants[self.run(pick)][self.variant_of[&pick]]
    }

    pub fn group(&self, pick: Pick) -> &Group<'a> {
        &self.groups[self.variant(pick).group]
    }

    /// The variants of a pick's kernel in its run.
    pub fn variants_beside(&self, pick: Pick) -> &[Variant] {
        let (number, count) = self.variant(pick).number.unwrap_or((1, 1));
        &self.variants[self.run(pick)][self.variant_of[&pick] + 1 - number..][..count]
    }

    /// The dispatch that stands for each variant in each run.
    pub fn run_leads(&self) -> Vec<Pick> {
        self.variants.iter().flatten().map(Variant::newest).collect()
    }

    pub fn is_alone_in_run(&self, pick: Pick) -> bool {
        self.variants[self.run(pick)].len() == 1
    }

    pub fn has_costs(&self, pick: Pick) -> bool {
        self.kernel(pick).cost.0 > 0 || self.entry(pick).summary.is_undecoded
    }

    pub fn same_source(&self, a: Pick, b: Pick) -> bool {
        a.entry == b.entry || self.entry(a).sources.agrees_with(&self.entry(b).sources)
    }

    fn home_file(&self, pick: Pick) -> Option<&'a Path> {
        let source = self.entry(pick).sources.files.get(&self.kernel(pick).home.as_ref()?.file)?;
        source.local.as_deref().filter(|_| !source.is_system)
    }

    /// Whether a capture has lines in its kernel's file, or in a copy where there is no such file.
    pub fn has_lines_at_hand(&self, pick: Pick) -> bool {
        if self.group(pick).file.is_some() {
            return self.home_file(pick).is_some();
        }
        let source = self.kernel(pick).home.as_ref().and_then(|home| self.entry(pick).sources.files.get(&home.file));
        source.is_some_and(|source| source.copy.is_some() && !source.is_system)
    }

    /// How many folders above a file one must go to have the capture below. A capture that recorded the file's very
    /// path is its own, wherever it lies.
    pub fn distance(&self, pick: Pick, file: &Path) -> usize {
        if self.kernel(pick).home.as_ref().is_some_and(|home| Path::new(&*home.file) == file) {
            return 0;
        }
        let capture = &self.entry(pick).summary.path;
        file.ancestors().skip(1).take_while(|folder| !capture.starts_with(folder)).count()
    }

    /// Whether two kernels are defined on one line of the user's, allowing for the edit between them.
    pub fn same_place(&self, old: Pick, new: Pick) -> bool {
        let (Some(old_home), Some(new_home)) = (&self.kernel(old).home, &self.kernel(new).home) else { return false };
        let before = self.entry(old);
        let after = self.entry(new);
        let targets = before.summary.target.as_ref().zip(after.summary.target.as_ref());
        targets.is_none_or(|(a, b)| a == b)
            && path::file_name(&old_home.file) == path::file_name(&new_home.file)
            && !after.sources.is_system(&new_home.file)
            && before.sources.translate(old_home, &after.sources, self.alignments).as_ref() == Some(new_home)
    }

    /// The capture of `own`'s kernel in the run of `other`. It is `other` itself if that is one.
    pub fn counterpart(&self, own: Pick, other: Pick) -> Option<Pick> {
        let old = &self.variants[self.run(other)];
        let new = &self.variants[self.run(own)];
        let mut known = self.counterparts.borrow_mut();
        let found = known.entry((self.run(other), self.run(own))).or_insert_with(|| {
            let same_place = |a: usize, b: usize| self.same_place(old[a].dispatches[0], new[b].dispatches[0]);
            matching::counterparts(&self.identities(old), &self.identities(new), &same_place)
        });
        let index = found[self.variant_of[&own]]?;
        Some(if self.variant_of[&other] == index { other } else { old[index].newest() })
    }

    fn identities(&self, variants: &[Variant]) -> Vec<Identity<'a>> {
        let identity = |variant: &Variant| {
            let kernel = self.kernel(variant.dispatches[0]);
            let target = self.groups[variant.group].target;
            Identity { name: &kernel.name, target, fingerprint: kernel.fingerprint, variant: variant.number }
        };
        variants.iter().map(identity).collect()
    }
}
