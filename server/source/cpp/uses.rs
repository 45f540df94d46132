//! Whether every use of an array would mean the same with longer rows.
//!
//! A use is safe when it names one element by all its subscripts, and only reads or assigns it. The whole
//! array may also be passed to a function template that deduces the row length, if that function's uses of its
//! parameter are safe in turn. Anything else is a hazard, since it may rely on where the next row starts.

use std::ops::Range;

use super::constants::{Constants, builtin_size};
use super::tokens::{File, Function, is_word};

/// How many calls deep an array is followed.
const MOST_CALLS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hazard {
    Address,
    Cast,
    /// An index that may run past the end of its row.
    Flat,
    /// The array or a row decays to a pointer.
    Pointer,
    /// An element is bound to a reference, or returned as what may be one.
    Reference,
    Size,
    /// It is passed to a function that fixes the row length, or whose body is not at hand.
    Passed,
    Macro,
}

/// A hazard, with the index of its file and its first byte there.
pub struct UnsafeUse {
    pub hazard: Hazard,
    pub file: usize,
    pub start: usize,
}

pub struct Array<'a> {
    pub files: &'a [File<'a>],
    pub constants: &'a Constants<'a>,
    pub dimensions: usize,
    /// In elements.
    pub row: i64,
}

impl<'a> Array<'a> {
    /// Checks each use of `name` in a range of one file's tokens.
    pub fn check(&self, index: usize, name: &str, scope: Range<usize>, calls: usize) -> Result<(), UnsafeUse> {
        for (index, file) in self.files.iter().enumerate() {
            if let Some(token) = file.macros.iter().flat_map(|known| &known.body).find(|token| token.text == name) {
                return Err(UnsafeUse { hazard: Hazard::Macro, file: index, start: token.start });
            }
        }
        let file = &self.files[index];
        for at in scope.filter(|&at| file.text(at) == name && !matches!(file.before(at, 1), "." | "->" | "::")) {
            let here = |hazard| UnsafeUse { hazard, file: index, start: file.tokens[at].start };
            let subscripts = file.subscripts(at);
            let span = widened(file, at..subscripts.last().map_or(at, |last| last.end) + 1);
            if takes_address(file, span.start) {
                return Err(here(Hazard::Address));
            }
            if subscripts.len() >= self.dimensions {
                if self.is_flat(file, &subscripts[self.dimensions - 2], &subscripts[self.dimensions - 1]) {
                    return Err(here(Hazard::Flat));
                }
                self.check_element(file, &span).map_err(here)?;
                continue;
            }
            let (callee, position) = whole_array_call(file, &span).map_err(here)?;
            let definitions = self.definitions(callee);
            if !subscripts.is_empty() || definitions.is_empty() || calls == MOST_CALLS {
                return Err(here(Hazard::Passed));
            }
            for (index, function) in definitions {
                let parameter = deducing_parameter(&self.files[index], &function, position);
                self.check(index, parameter.ok_or_else(|| here(Hazard::Passed))?, function.body, calls + 1)?;
            }
        }
        Ok(())
    }

    /// Recognises `tile[0][i]`, and a column that adds or multiplies by a whole row.
    fn is_flat(&self, file: &File<'a>, row: &Range<usize>, column: &Range<usize>) -> bool {
        let value = |range: Range<usize>| self.constants.value(&file.texts(range));
        if let Some(column) = value(column.clone()) {
            return !(0..self.row).contains(&column);
        }
        let steps_a_row = |at: usize| {
            let is_scaled = matches!(file.before(at, 1), "*" | "+") || matches!(file.text(at + 1), "*" | "+");
            is_scaled && value(at..at + 1).is_some_and(|value| value >= self.row)
        };
        value(row.clone()) == Some(0) || column.clone().any(steps_a_row)
    }

    fn check_element(&self, file: &File<'a>, span: &Range<usize>) -> Result<(), Hazard> {
        let previous = file.before(span.start, 1);
        if previous == ")" && matches!(file.before(span.start, 2), "&" | "&&") {
            return Err(Hazard::Cast);
        }
        // An operator follows, which makes a value of it.
        if !matches!(file.text(span.end), "," | ")" | ";" | "}" | "(") {
            return Ok(());
        }
        let is_bound = matches!(previous, "=" | "{") && matches!(file.before(span.start, 3), "&" | "&&");
        if is_bound || previous == "return" || file.text(span.end) == "(" {
            return Err(Hazard::Reference);
        }
        let Some((open, position)) = argument(file, span) else { return Ok(()) };
        let callee = file.before(open, 1);
        if matches!(callee, ">" | ">>") {
            let is_conversion = file.before(open, 4) == "static_cast";
            return if is_conversion { Ok(()) } else { Err(Hazard::Cast) };
        }
        if self.files.iter().flat_map(|file| &file.macros).any(|known| known.name == callee) {
            return Err(Hazard::Macro);
        }
        let definitions = self.definitions(callee);
        let copies = |(index, function): &(usize, Function)| {
            let file = &self.files[*index];
            let parameters = file.items(function.name + 1);
            // A comma between a type's template arguments would shift the positions.
            let words = match parameters.get(position) {
                Some(own) if !file.texts(function.name..own.end).contains(&"<") => file.texts(own.clone()),
                _ => file.texts(function.name..function.body.start),
            };
            !words.iter().any(|word| matches!(*word, "&" | "&&"))
        };
        let is_copied = takes_values(callee) || (!definitions.is_empty() && definitions.iter().all(copies));
        if is_copied { Ok(()) } else { Err(Hazard::Passed) }
    }

    /// Every overload, with the index of its file.
    fn definitions(&self, name: &str) -> Vec<(usize, Function)> {
        let mut all = Vec::new();
        for (index, file) in self.files.iter().enumerate().filter(|(_, file)| file.is_balanced) {
            all.extend(file.functions(name).into_iter().map(|function| (index, function)));
        }
        all
    }
}

/// Takes in the members, parentheses and conditional expressions through which something is still itself.
fn widened(file: &File<'_>, mut span: Range<usize>) -> Range<usize> {
    loop {
        let previous = file.before(span.start, 1);
        let next = file.text(span.end);
        let opener = file.before(span.start, 2);
        let is_call = (is_word(opener) && opener != "return") || matches!(opener, ">" | ">>");
        if next == "." {
            span.end += 2;
        } else if previous == "(" && next == ")" && !is_call {
            span = span.start - 1..span.end + 1;
        } else if matches!(previous, "?" | ":") && matches!(next, ":" | "," | ")" | ";") {
            let parent = file.parent(span.start);
            let is_border = |&at: &usize| {
                Some(at) == parent || (file.parent(at) == parent && matches!(file.text(at), "," | ";" | "=" | "return"))
            };
            let rest = file.rest_of_block(span.start);
            let start = (0..span.start).rev().find(is_border).map_or(0, |border| border + 1);
            span = start..(span.end..rest.end).find(is_border).unwrap_or(rest.end);
        } else {
            return span;
        }
    }
}

/// After a parenthesis, `&` may be either operator, and counts as the dangerous one.
fn takes_address(file: &File<'_>, start: usize) -> bool {
    let left = file.before(start, 2);
    file.before(start, 1) == "&" && left != "]" && (!is_word(left) || left == "return")
}

/// The call's parenthesis and the position among its arguments, if the span is a whole argument.
fn argument(file: &File<'_>, span: &Range<usize>) -> Option<(usize, usize)> {
    let open = file.parent(span.start).filter(|&open| file.text(open) == "(")?;
    Some((open, file.items(open).iter().position(|item| item == span)?))
}

/// The function to which an array or a row is passed, and the argument's position.
fn whole_array_call<'a>(file: &File<'a>, span: &Range<usize>) -> Result<(&'a str, usize), Hazard> {
    let Some((open, position)) = argument(file, span) else {
        return Err(match file.before(span.start, 1) {
            ")" => Hazard::Cast,
            "sizeof" => Hazard::Size,
            _ => Hazard::Pointer,
        });
    };
    let is_cast = || file.texts(file.statement_start(open)..open).iter().any(|word| word.ends_with("_cast"));
    match file.before(open, 1) {
        "sizeof" | "decltype" => Err(Hazard::Size),
        ">" | ">>" if is_cast() => Err(Hazard::Cast),
        callee if is_word(callee) => Ok((callee, position)),
        _ => Err(Hazard::Passed),
    }
}

/// The name of a parameter such as `float (&tile)[N][Pitch]` or `Tile& tile`, where the template parameter
/// that follows the row length is used for nothing else.
fn deducing_parameter<'a>(file: &File<'a>, function: &Function, position: usize) -> Option<&'a str> {
    let words = file.texts(file.items(function.name + 1).get(position)?.clone());
    let (name, deduced) = match words[..] {
        [.., "(", "&" | "*", name, ")", "[", deduced, "]"] | [.., deduced, "&", name] => (name, deduced),
        [.., "[", deduced, "]"] => {
            let first = words.iter().position(|word| *word == "[")?;
            (words[..first].iter().copied().rfind(|word| is_word(word))?, deduced)
        }
        _ => return None,
    };
    let mentions = (function.name..function.body.end).filter(|&at| file.text(at) == deduced).count();
    let is_deduced = deduced == "auto" || (mentions == 1 && file.template_parameters(function).contains(&deduced));
    is_deduced.then_some(name)
}

/// Whether a name is a keyword, a conversion, or a function of HIP that copies its arguments.
fn takes_values(name: &str) -> bool {
    const NAMES: [&str; 22] = [
        "if", "while", "switch", "sizeof", "min", "max", "abs", "fma", "fmaf", "fmin", "fminf", "fmax", "fmaxf",
        "fabs", "fabsf", "sqrt", "sqrtf", "rsqrtf", "exp", "expf", "logf", "printf",
    ];
    const PREFIXES: [&str; 8] =
        ["__shfl", "__half2", "__float2", "__bfloat162", "__fma", "__expf", "__builtin_amdgcn_", "make_float"];
    NAMES.contains(&name) || builtin_size(name).is_some() || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}
