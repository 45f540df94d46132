//! Makes a link of every address and line that the overview names.

use rustc_hash::FxHashMap;

use crate::gpu::Address;
use crate::kernel::profile::KernelProfile;
use crate::source::{LiveLine, RecordedLine};
use crate::text::format::plain;
use crate::trace::RowIndex;
use crate::view::panels::listing::facts::leading_row;
use crate::view::{View, results};

results! {
    /// A part of a sentence.
    pub struct Phrase {
        pub text: String,
        pub link: Option<Link>,
    }

    /// It has at least one of the two.
    pub struct Link {
        /// An index into `locations`.
        pub location: Option<usize>,
        /// The instruction at which to open the listing.
        pub index: Option<usize>,
    }
}

impl Phrase {
    pub fn plain(text: &str) -> Self {
        Self { text: plain(text), link: None }
    }
}

pub struct Linker<'a> {
    view: View<'a>,
    profile: &'a KernelProfile,
    /// Each row's position among the kernel's instructions.
    indexes: FxHashMap<RowIndex, usize>,
    addresses: FxHashMap<Address, RowIndex>,
    /// The lines by their names. A name that two lines share leads nowhere.
    lines: FxHashMap<String, Option<&'a RecordedLine>>,
    locations: Vec<LiveLine>,
}

impl<'a> Linker<'a> {
    pub fn new(view: View<'a>, profile: &'a KernelProfile) -> Self {
        let capture = &profile.costs;
        let (code, rows) = (capture.code(), &capture.kernel().rows);
        let mut lines = FxHashMap::default();
        for place in capture.placement.lines.keys() {
            let is_elsewhere = |known: &RecordedLine| view.live_line(capture, known) != view.live_line(capture, place);
            let known = lines.entry(view.name(capture, place)).or_insert(Some(place));
            *known = known.filter(|known| !is_elsewhere(known));
        }
        Self {
            view,
            profile,
            indexes: rows.iter().copied().zip(0..).collect(),
            addresses: rows
                .iter()
                .rev()
                .filter(|_| code.has_addresses)
                .map(|&row| (code.rows[row].vaddr, row))
                .collect(),
            lines,
            locations: Vec::new(),
        }
    }

    pub fn locations(&self) -> &[LiveLine] {
        &self.locations
    }

    pub fn row_at(&self, vaddr: Address) -> Option<RowIndex> {
        self.addresses.get(&vaddr).copied()
    }

    /// Without a line or a row, it is plain text.
    pub fn link(&mut self, text: String, line: Option<&LiveLine>, row: Option<RowIndex>) -> Phrase {
        let location = line.map(|line| {
            self.locations.iter().position(|known| known == line).unwrap_or_else(|| {
                self.locations.push(line.clone());
                self.locations.len() - 1
            })
        });
        let index = row.and_then(|row| self.indexes.get(&row).copied());
        Phrase { text: plain(&text), link: (location.is_some() || index.is_some()).then_some(Link { location, index }) }
    }

    pub fn sentences(&mut self, all: &[String]) -> Vec<Vec<Phrase>> {
        all.iter().map(|text| self.sentence(text)).collect()
    }

    /// The sentences are those of the command line, so their places are found by their names.
    pub fn sentence(&mut self, text: &str) -> Vec<Phrase> {
        let mut phrases = Vec::new();
        let (mut done, mut start) = (0, 0);
        for word in text.split_inclusive(' ') {
            let opened = word.trim_start_matches('(');
            let name = opened.trim_end_matches([' ', '.', ',', ';', ':', ')']);
            if let Some(link) = self.named(name) {
                let at = start + word.len() - opened.len();
                phrases.extend([Phrase::plain(&text[done..at]), link]);
                done = at + name.len();
            }
            start += word.len();
        }
        phrases.push(Phrase::plain(&text[done..]));
        phrases.retain(|phrase| !phrase.text.is_empty());
        phrases
    }

    fn named(&mut self, name: &str) -> Option<Phrase> {
        if let Some(digits) = name.strip_prefix("0x") {
            let row = self.row_at(Address(u64::from_str_radix(digits, 16).ok()?))?;
            return Some(self.link(name.to_owned(), None, Some(row)));
        }
        let (capture, place) = (&self.profile.costs, (*self.lines.get(name)?)?);
        let row = leading_row(capture.timing(), &capture.placement.lines[place].rows);
        Some(self.link(name.to_owned(), self.view.live_line(capture, place).as_ref(), row))
    }
}
