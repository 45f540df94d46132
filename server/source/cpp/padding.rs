//! The edit that pads the rows of a `__shared__` array.
//!
//! The array is the only one that the access's statement in the kernel names. Its declared row must be as long as
//! the row that the addresses show, and `uses` must find the whole kernel safe.

use std::ops::Range;

use super::globals::Globals;
use super::tokens::{File, is_name};
use super::uses::{self, Array, Found, Hazard};
use super::values::Scope;
use crate::source::{Line, Text, template};

/// A file is named by its index in `texts`.
pub struct PaddingRequest<'a> {
    /// The user's files that the kernel was built from.
    pub texts: Vec<&'a Text>,
    /// The access's line in the kernel itself.
    pub line: (usize, Line),
    /// Without its signature, as in `transpose<float, 32>`.
    pub kernel: &'a str,
    pub workgroup: Option<[u32; 3]>,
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
    /// How many bytes the array grows by.
    pub growth: u64,
}

/// Why the edit is left to the user. A string is the array's name.
#[derive(Debug)]
pub enum Refusal {
    /// The statement names no array that the kernel itself declares.
    NoArray,
    SeveralArrays,
    Template,
    OneDimension(String),
    UnknownSize(String),
    OtherRow(String, u64),
    /// The padding is no whole number of elements.
    PartOfElement(String),
    UnknownWorkgroup(Padding),
    /// With the hazard's file and line.
    Use(Padding, Hazard, usize, Line),
}

pub fn pad(request: &PaddingRequest<'_>) -> Result<Padding, Refusal> {
    let files: Vec<File<'_>> = request.texts.iter().map(|text| File::new(text.content())).collect();
    let globals = Globals::new(&files);
    let (index, line) = request.line;
    let file = &files[index];
    let line_of = |at: usize| request.texts[index].line_at(file.tokens[at].start);
    if request.kernel.contains('<') {
        return Err(Refusal::Template);
    }
    let overloads = globals.functions.get(template::unqualified(request.kernel)).into_iter().flatten();
    let mut kernels = overloads.filter(|function| function.file == index && file.is_balanced);
    let kernel = kernels.find(|kernel| kernel.body.clone().any(|at| line_of(at) == line)).ok_or(Refusal::NoArray)?;
    if file.texts(file.statement_start(kernel.name)..kernel.name).contains(&"template") {
        return Err(Refusal::Template);
    }
    let scope = Scope::new(&globals, kernel.clone(), request.workgroup.unwrap_or([1; 3]));

    // The compiler may give an access any line of its statement.
    let is_shared = |&at: &usize| {
        is_name(file.text(at))
            && file.text(at + 1) == "["
            && file.texts(file.statement_start(at)..at).contains(&"__shared__")
    };
    let is_in_statement = |at: usize| {
        let end = (at..kernel.body.end).find(|&end| matches!(file.text(end), ";" | "{")).unwrap_or(at);
        (line_of(file.statement_start(at))..=line_of(end)).contains(&line)
    };
    let is_named = |&declared: &usize| scope.mentions(file.text(declared)).any(is_in_statement);
    let (named, others): (Vec<usize>, Vec<usize>) = kernel.body.clone().filter(is_shared).partition(is_named);
    let [declared] = named[..] else {
        return Err(if named.is_empty() { Refusal::NoArray } else { Refusal::SeveralArrays });
    };
    let (padding, row) = edit(request, &scope, declared)?;
    match check(&scope, declared, row, &others) {
        Err((hazard, file, at)) => {
            Err(Refusal::Use(padding, hazard, file, request.texts[file].line_at(files[file].tokens[at].start)))
        }
        Ok(()) if request.workgroup.is_none() => Err(Refusal::UnknownWorkgroup(padding)),
        Ok(()) => Ok(padding),
    }
}

fn check(scope: &Scope<'_>, declared: usize, row: i64, others: &[usize]) -> Result<(), Found> {
    let array = |declared, row| Array { declared, dimensions: scope.file.subscripts(declared).len(), row };
    let mut explained = uses::check(scope, &array(declared, Some(row)), &mut 0)?;
    for &other in others {
        let reached = |(_, file, at)| (Hazard::OtherArray(scope.file.text(other).to_owned()), file, at);
        explained.extend(uses::check(scope, &array(other, None), &mut 0).map_err(reached)?);
    }
    // A helper or a global can bring it into the kernel, and then a caller decides how much LDS is left.
    for (index, file) in scope.globals.files.iter().enumerate() {
        let is_dynamic = |&at: &usize| {
            file.text(at) == "HIP_DYNAMIC_SHARED"
                || (file.text(at) == "__shared__" && file.texts(file.statement_start(at)..at + 2).contains(&"extern"))
        };
        if let Some(at) = (0..file.tokens.len()).find(is_dynamic) {
            return Err((Hazard::DynamicLds, index, at));
        }
    }
    uses::check_tokens(scope, &explained)
}

/// Also gives the row's length in elements.
fn edit(request: &PaddingRequest<'_>, scope: &Scope<'_>, declared: usize) -> Result<(Padding, i64), Refusal> {
    let file = scope.file;
    let name = || file.text(declared).to_owned();
    let dimensions = file.subscripts(declared);
    let [outer @ .., _, last] = &dimensions[..] else { return Err(Refusal::OneDimension(name())) };
    let length = |words: &[&str]| scope.bounds(words, declared).filter(|(least, most)| least == most).map(|it| it.0);
    let element = scope.declared_type(declared).and_then(|words| scope.globals.size_of(&words));
    let mut rows = dimensions[..=outer.len()].iter().map(|rows| length(&file.texts(rows.clone())));
    let growth = rows.try_fold(request.pad_bytes, |growth, rows| growth.checked_mul(rows? as u64));
    let (Some(element), Some(row), Some(growth)) = (element, length(&file.texts(last.clone())), growth) else {
        return Err(Refusal::UnknownSize(name()));
    };
    if row as u64 * element != request.row_bytes {
        return Err(Refusal::OtherRow(name(), row as u64 * element));
    }
    if !request.pad_bytes.is_multiple_of(element) {
        return Err(Refusal::PartOfElement(name()));
    }
    let content = request.texts[scope.function.file].content();
    let bytes = file.tokens[last.start].start..file.tokens[last.end - 1].start + file.before(last.end, 1).len();
    let old = &content[bytes.clone()];
    let extra = request.pad_bytes / element;
    // `1 << 5 + 1` is not 33.
    let takes_a_sum = length(&[&file.texts(last.clone())[..], &["+", "1"]].concat()) == Some(row + 1);
    let replacement = if takes_a_sum { format!("{old} + {extra}") } else { format!("({old}) + {extra}") };
    let declarator = format!("{}{replacement}]", &content[file.tokens[declared].start..bytes.start]);
    Ok((Padding { file: scope.function.file, bytes, replacement, declarator, growth }, row))
}
