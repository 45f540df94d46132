//! The edit that pads the rows of a `__shared__` array.
//!
//! The array is the one that the access's lines name, from the innermost line outward. Its declared row must be
//! as long as the row that the addresses show, and `uses` must find every use of it safe.

use std::ops::Range;

use super::constants::Constants;
use super::tokens::{File, is_word};
use super::uses::{Array, Hazard};
use crate::source::{Line, Text, template};

/// A file is named by its index in `texts`.
pub struct PaddingRequest<'a> {
    /// The user's files that the kernel was built from.
    pub texts: Vec<&'a Text>,
    /// The lines of the access, the innermost first.
    pub lines: Vec<(usize, Line)>,
    /// Without its signature, as in `transpose<float, 32>`.
    pub kernel: &'a str,
    pub row_bytes: u64,
    pub pad_bytes: u64,
}

#[derive(Debug)]
pub struct Padding {
    pub file: usize,
    /// The bytes of the last dimension, and what replaces them.
    pub bytes: Range<usize>,
    pub replacement: String,
    /// `tile[TILE][TILE + 1]`.
    pub declarator: String,
    /// How many bytes the array grows by, if all its dimensions are known.
    pub growth: Option<u64>,
}

/// Why the edit is left to the user. A string is the array's name.
#[derive(Debug)]
pub enum Refusal {
    /// The lines name no array that is declared in a function with a fixed size.
    NoArray,
    SeveralArrays,
    OneDimension(String),
    UnknownRow(String),
    OtherRow(String, u64),
    /// The padding is no whole number of elements.
    PartOfElement(String),
    Use {
        padding: Padding,
        hazard: Hazard,
        file: usize,
        line: Line,
    },
}

struct Declaration {
    file: usize,
    /// These are indexes of tokens.
    name: usize,
    type_words: Range<usize>,
}

pub fn pad(request: &PaddingRequest<'_>) -> Result<Padding, Refusal> {
    let files: Vec<File<'_>> = request.texts.iter().map(|text| File::new(text.content())).collect();
    let named = request.lines.iter().map(|&(file, line)| arrays_on_line(&files[file], file, request.texts[file], line));
    let candidates = named.into_iter().find(|candidates| !candidates.is_empty()).ok_or(Refusal::NoArray)?;
    let mut results: Vec<_> = candidates.iter().map(|declaration| pad_array(request, &files, declaration)).collect();
    // Of two arrays on a line, one with other rows cannot be meant.
    if results.len() > 1 {
        results.retain(|result| !matches!(result, Err(Refusal::OtherRow(..))));
    }
    results.pop().filter(|_| results.is_empty()).ok_or(Refusal::SeveralArrays)?
}

fn arrays_on_line(file: &File<'_>, index: usize, text: &Text, line: Line) -> Vec<Declaration> {
    let is_named = |declaration: &Declaration| {
        let mut uses = file.rest_of_block(declaration.name).filter(|&at| file.text(at) == file.text(declaration.name));
        uses.any(|at| text.line_at(file.tokens[at].start) == line)
    };
    let mut found = Vec::new();
    for keyword in (0..file.tokens.len()).filter(|&at| file.is_balanced && file.text(at) == "__shared__") {
        found.extend(declared(file, index, keyword).into_iter().filter(is_named));
    }
    found
}

/// The arrays of one `__shared__` statement. One outside a function may have uses in any file, and is left out.
fn declared(file: &File<'_>, index: usize, keyword: usize) -> Vec<Declaration> {
    let block = file.parent(keyword);
    let mut blocks = std::iter::successors(block, |&open| file.parent(open));
    let is_in_function = blocks.any(|open| matches!(file.before(open, 1), ")" | "const" | "noexcept"));
    let start = file.statement_start(keyword);
    let statement = (start..file.rest_of_block(keyword).end).take_while(|&at| file.text(at) != ";");
    if !is_in_function || file.text(start) == "extern" {
        return Vec::new();
    }
    let is_array = |&at: &usize| file.parent(at) == block && is_word(file.text(at)) && file.text(at + 1) == "[";
    let names: Vec<usize> = statement.filter(is_array).collect();
    names.iter().map(|&name| Declaration { file: index, name, type_words: start..names[0] }).collect()
}

fn pad_array(request: &PaddingRequest<'_>, files: &[File<'_>], declaration: &Declaration) -> Result<Padding, Refusal> {
    let file = &files[declaration.file];
    let name = file.text(declaration.name);
    let dimensions = file.subscripts(declaration.name);
    let [outer @ .., last] = &dimensions[..] else { return Err(Refusal::NoArray) };
    if outer.is_empty() {
        return Err(Refusal::OneDimension(name.to_owned()));
    }
    let arguments = template_arguments(file, declaration.name, request.kernel);
    let constants = Constants::new(files, declaration.file, declaration.name, arguments);
    let length = |range: &Range<usize>| u32::try_from(constants.value(&file.texts(range.clone()))?).ok().map(u64::from);
    // What stands in parentheses is an attribute's, as in `alignas(16)`.
    let type_words = declaration.type_words.clone().filter(|&at| file.parent(at) == file.parent(declaration.name));
    let element = constants.size_of(&type_words.map(|at| file.text(at)).collect::<Vec<_>>());
    let (element, row) = element.zip(length(last)).ok_or_else(|| Refusal::UnknownRow(name.to_owned()))?;
    if row * element != request.row_bytes {
        return Err(Refusal::OtherRow(name.to_owned(), row * element));
    }
    if !request.pad_bytes.is_multiple_of(element) {
        return Err(Refusal::PartOfElement(name.to_owned()));
    }

    let content = request.texts[declaration.file].content();
    let end_of = |at: usize| file.tokens[at].start + file.text(at).len();
    let bytes = file.tokens[last.start].start..end_of(last.end - 1);
    let old = &content[bytes.clone()];
    let extra = request.pad_bytes / element;
    // `1 << 5 + 1` is not 33.
    let takes_a_sum = constants.value(&[&file.texts(last.clone())[..], &["+", "1"]].concat()) == Some(row as i64 + 1);
    let replacement = if takes_a_sum { format!("{old} + {extra}") } else { format!("({old}) + {extra}") };
    let padding = Padding {
        file: declaration.file,
        declarator: format!("{}{replacement}]", &content[file.tokens[declaration.name].start..bytes.start]),
        growth: outer.iter().try_fold(request.pad_bytes, |growth, rows| growth.checked_mul(length(rows)?)),
        bytes,
        replacement,
    };
    let array = Array { files, constants: &constants, dimensions: dimensions.len(), row: row as i64 };
    match array.check(declaration.file, name, file.rest_of_block(declaration.name), 0) {
        Ok(()) => Ok(padding),
        Err(found) => {
            let line = request.texts[found.file].line_at(found.start);
            Err(Refusal::Use { padding, hazard: found.hazard, file: found.file, line })
        }
    }
}

/// The kernel's template parameters with their arguments, if the token lies in the kernel itself.
fn template_arguments<'a>(file: &File<'a>, at: usize, kernel: &'a str) -> Vec<(&'a str, Vec<&'a str>)> {
    let (name, arguments) = template::split(kernel);
    let functions = file.functions(template::unqualified(name));
    let Some(function) = functions.iter().find(|function| function.body.contains(&at)) else { return Vec::new() };
    let words = |argument: &'a str| File::new(argument).tokens.iter().map(|token| token.text).collect();
    file.template_parameters(function).into_iter().zip(arguments.into_iter().map(words)).collect()
}
