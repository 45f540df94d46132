//! Finds the line of each marker call. The funcmap has none for what users name, but the
//! instructions that write a marker's word keep the call's location.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use super::{Kind, Label};
use crate::analysis::markers::decode::code::{MarkerCode, Write};
use crate::analysis::markers::decode::table::{ENTER, EXIT, Payload};
use crate::analysis::markers::decode::{Mark, MarkedKernel};
use crate::gpu::Class;
use crate::program::funcmap::MarkerKind;
use crate::source::{Chain, FileName, Line, RecordedLine, path, scan};
use crate::trace::{Code, Function, RowIndex, demangle};

/// Gives a recorded file's text as it was when captured.
pub type TextLookup<'a> = &'a (dyn Fn(&FileName) -> Option<Arc<str>> + Sync);

/// The headers that define the marker calls, when a project keeps its own copy.
const HEADERS: [&str; 2] = ["sqtt_marker.h", "markers.hpp"];
/// How many instructions can lie between a built-in point and the operation that it announces.
const REACH: usize = 24;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sites {
    /// The enter or point calls, or a function's definition. Calls that share a name share their
    /// figures. The best one to jump to comes first.
    pub places: Vec<RecordedLine>,
    /// The exit calls that spell out the scope's name.
    pub exits: Vec<RecordedLine>,
    /// True when the first place is only near the call, such as on the exit that it was fused with.
    pub approximate: bool,
}

pub struct Placer<'a> {
    code: &'a Code,
    texts: TextLookup<'a>,
    writes: Vec<Write>,
    /// Every file that the capture names, in the spelling of `code.json`.
    files: BTreeSet<FileName>,
    /// Each file's lines that hold a string literal or end a definition.
    quoting: RefCell<BTreeMap<FileName, Lines>>,
    /// By kernel.
    headers: RefCell<BTreeMap<usize, Rc<Headers>>>,
}

type Lines = Rc<[(Line, String)]>;

/// A kernel's marker words in the code, without payloads.
#[derive(Default)]
struct Headers {
    words: Vec<(u32, RowIndex)>,
    /// Lines through which several different markers are written, such as a guard's constructor.
    wrappers: BTreeSet<RecordedLine>,
}

impl Headers {
    /// The words that enter a marker's scope, or else that are its point.
    fn of(&self, mark: Mark<'_>, is_scope: bool) -> impl Iterator<Item = (u32, RowIndex)> + use<'_> {
        let id = mark.id;
        self.words.iter().copied().filter(move |(word, _)| word >> 2 == id && (word & ENTER != 0) == is_scope)
    }
}

fn is_users(place: &&RecordedLine) -> bool {
    !path::is_installed(&place.file) && !HEADERS.contains(&path::file_name(&place.file))
}

/// For each use of the literal in a line, whether it is the argument of an exit call.
fn uses(line: &str, literal: &str) -> impl Iterator<Item = bool> {
    scan::callees(line, literal).into_iter().map(|callee| callee.to_lowercase().contains("exit"))
}

impl<'a> Placer<'a> {
    /// `copied` names the files of which the capture has a copy.
    pub fn new<'f>(code: &'a Code, copied: impl IntoIterator<Item = &'f FileName>, texts: TextLookup<'a>) -> Self {
        let mut files: BTreeSet<FileName> = copied.into_iter().cloned().collect();
        for place in code.rows.iter().flat_map(|row| row.chain.frames()).flatten() {
            if !files.contains(&place.file) {
                files.insert(place.file.clone());
            }
        }
        let writes = MarkerCode::find(&code.rows).writes;
        Self { code, texts, writes, files, quoting: RefCell::default(), headers: RefCell::default() }
    }

    /// A funcmap's place, spelled as in `code.json`. Its path is relative to an unknown folder.
    pub fn translate(&self, place: &RecordedLine) -> RecordedLine {
        let tail = place.file.trim_start_matches("../");
        let whole = path::common_suffix(tail, tail);
        let fitting = self.files.iter().filter(|file| path::common_suffix(tail, file) == whole);
        let file = self.files.get(&place.file).or_else(|| path::best_match(tail, fitting));
        RecordedLine { file: file.unwrap_or(&place.file).clone(), line: place.line }
    }

    pub fn definition(&self, kernel: &MarkedKernel) -> Option<RecordedLine> {
        kernel.definition.innermost().map(|place| self.translate(place))
    }

    /// `is_scope` tells an enter from a point.
    pub fn label(&self, kernel: &MarkedKernel, mark: Mark<'_>, is_scope: bool) -> Label {
        let kind = match mark.row {
            None => Kind::Numeric,
            Some(row) if row.kind == MarkerKind::Function => Kind::Function,
            Some(row) if row.is_built_in() => Kind::BuiltIn,
            Some(_) => Kind::User,
        };
        let symbol: Arc<str> = mark.name().into();
        let name = if kind == Kind::Function { demangle(&symbol).into() } else { symbol.clone() };
        let headers = self.headers(kernel);
        let row = headers.of(mark, is_scope).map(|(_, row)| row).find(|&row| self.code.ran(row));
        Label { id: mark.id, kind, symbol, name, sites: self.sites(kernel, mark, is_scope), row }
    }

    fn sites(&self, kernel: &MarkedKernel, mark: Mark<'_>, is_scope: bool) -> Sites {
        if let Some(place) = mark.row.and_then(|row| row.chain.places().find(is_users).or(row.chain.innermost())) {
            return Sites { places: vec![self.translate(place)], ..Sites::default() };
        }
        let headers = self.headers(kernel);
        let named = mark.row.filter(|row| row.kind != MarkerKind::Function && !row.is_built_in());
        let literal = named.map(|row| scan::literal(&row.name));
        let mut found: Vec<(bool, bool, RecordedLine)> = headers
            .of(mark, is_scope)
            .filter_map(|(word, row)| {
                let chain = match mark.row {
                    Some(marker) if marker.name.starts_with("barrier") && marker.is_built_in() => self.barrier(row),
                    _ => &self.code.rows[row].chain,
                };
                let (place, approximate) = self.call(chain, word & EXIT != 0, literal.as_deref(), &headers)?;
                Some((approximate, !self.code.ran(row), place))
            })
            .collect();
        found.sort();
        let mut sites = Sites { approximate: found.first().is_some_and(|best| best.0), ..Sites::default() };
        for (approximate, _, place) in found {
            if approximate == sites.approximate && !sites.places.contains(&place) {
                sites.places.push(place);
            }
        }
        let Some(literal) = literal else { return sites };
        if (sites.approximate || sites.places.is_empty())
            && let Some((place, approximate)) = self.search(kernel, &literal)
        {
            sites.places = vec![place];
            sites.approximate = approximate;
        }
        if is_scope {
            let chains =
                headers.words.iter().filter(|(word, _)| word & EXIT != 0).map(|&(_, row)| &self.code.rows[row].chain);
            let exits =
                chains.flat_map(Chain::places).filter(is_users).filter(|place| self.quotes(place, &literal, true));
            sites.exits = exits.cloned().collect::<BTreeSet<RecordedLine>>().into_iter().collect();
        }
        sites
    }

    /// The call that one write comes from, and whether that is approximate.
    fn call(
        &self,
        chain: &Chain,
        fused: bool,
        literal: Option<&str>,
        headers: &Headers,
    ) -> Option<(RecordedLine, bool)> {
        let frames = || chain.places().filter(is_users);
        let exact = literal.and_then(|literal| {
            if !fused {
                return frames().find(|place| self.quotes(place, literal, false)).cloned();
            }
            // The enter has no instruction, and comes soon after the exit in one of its frames.
            let after = |exit: &RecordedLine| {
                let lines = self.quoting(&exit.file);
                let rest = lines.iter().skip_while(|(line, _)| *line < exit.line);
                let mut in_function = rest.take_while(|(_, text)| !text.starts_with('}'));
                let &(line, _) = in_function.find(|(_, text)| uses(text, literal).any(|exits| !exits))?;
                Some((line.get() - exit.line.get(), RecordedLine { file: exit.file.clone(), line }))
            };
            frames().filter_map(after).min().map(|(_, place)| place)
        });
        if let Some(place) = exact {
            return Some((place, false));
        }
        let place = frames().find(|place| !headers.wrappers.contains(place)).or(chain.outermost())?;
        // A frame without a line may have been the call itself.
        let mut inner = chain.frames().iter().skip(1).take_while(|frame| frame.as_ref() != Some(place));
        let blurred = chain.frames()[0].as_ref() != Some(place) && inner.any(Option::is_none);
        Some((place.clone(), fused || blurred || !is_users(&place)))
    }

    /// A barrier's point often has no line, unlike the barrier after it.
    fn barrier(&self, row: RowIndex) -> &Chain {
        let rows = &self.code.rows;
        &rows[row..].iter().take(REACH).find(|row| row.instruction.class == Class::Barrier).unwrap_or(&rows[row]).chain
    }

    /// Looks for the name in the source, first from the kernel's definition on. Of several
    /// matches, the first is approximate.
    fn search(&self, kernel: &MarkedKernel, literal: &str) -> Option<(RecordedLine, bool)> {
        let start = self.definition(kernel);
        let mut files: BTreeSet<&FileName> = self.files.iter().filter(|file| !path::is_installed(file)).collect();
        files.extend(start.iter().map(|place| &place.file));
        let in_file = |file: &FileName| {
            let file = file.clone();
            self.calls(&file, literal).into_iter().map(move |line| RecordedLine { file: file.clone(), line })
        };
        let all: Vec<RecordedLine> = files.into_iter().flat_map(in_file).collect();
        let follows =
            |place: &&RecordedLine| start.as_ref().is_some_and(|start| start.file == place.file && *start <= **place);
        Some((all.iter().find(follows).or(all.first())?.clone(), all.len() > 1))
    }

    /// The lines of a file that hold the literal other than in an exit call.
    fn calls(&self, file: &FileName, literal: &str) -> Vec<Line> {
        let lines = self.quoting(file);
        lines.iter().filter(|(_, text)| uses(text, literal).any(|exits| !exits)).map(|&(line, _)| line).collect()
    }

    fn quotes(&self, place: &RecordedLine, literal: &str, in_exit: bool) -> bool {
        let lines = self.quoting(&place.file);
        let found = lines.binary_search_by_key(&place.line, |&(line, _)| line);
        found.is_ok_and(|index| uses(&lines[index].1, literal).any(|exits| exits == in_exit))
    }

    fn quoting(&self, file: &FileName) -> Lines {
        let read = || {
            let text = (self.texts)(file).unwrap_or_default();
            let lines = text.lines().enumerate().filter(|(_, line)| line.contains('"') || line.starts_with('}'));
            lines.map(|(index, line)| (Line::from_index(index), line.to_owned())).collect()
        };
        self.quoting.borrow_mut().entry(file.clone()).or_insert_with(read).clone()
    }

    fn headers(&self, kernel: &MarkedKernel) -> Rc<Headers> {
        self.headers.borrow_mut().entry(kernel.index).or_insert_with(|| Rc::new(self.find_headers(kernel))).clone()
    }

    fn find_headers(&self, kernel: &MarkedKernel) -> Headers {
        // Other kernels use the same names at other lines. Device functions may serve this one.
        let ends = |function: &&Function| {
            self.code.rows[function.rows.clone()].iter().any(|row| row.instruction.class == Class::End)
        };
        let others = self.code.functions.iter().filter(|function| function.symbol != kernel.symbol);
        let others: Vec<_> =
            others.filter(|_| !kernel.symbol.is_empty()).filter(ends).map(|other| &other.rows).collect();
        let mut writes = self.writes.iter().filter(|write| {
            kernel.codeobj.is_none_or(|codeobj| codeobj == self.code.rows[write.row].codeobj)
                && !others.iter().any(|rows| rows.contains(&write.row))
        });
        let mut headers = Headers::default();
        let mut first_ids = BTreeMap::new();
        while let Some(write) = writes.next() {
            let Some(word) = write.word else { continue };
            headers.words.push((word, write.row));
            if word & EXIT != 0 {
                continue;
            }
            // Only the outermost frame is sure to be no wrapper.
            let chain = &self.code.rows[write.row].chain;
            if let Some(place) = chain.places().find(is_users).filter(|&place| Some(place) != chain.outermost())
                && *first_ids.entry(place).or_insert(word >> 2) != word >> 2
            {
                headers.wrappers.insert(place.clone());
            }
            if let Payload::Data(count) = kernel.table.mark(word).1 {
                writes.nth(count - 1);
            }
        }
        headers
    }
}
