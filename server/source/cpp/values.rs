//! What the names in a function stand for: the sizes of types, and the bounds of integers.

use std::cell::Cell;
use std::ops::Range;

use super::globals::{Definition, Globals, is_qualifier};
use super::tokens::{ASSIGNMENTS, File, Function, is_name};

/// Bounds the work on definitions that refer to each other.
const MOST_STEPS: u32 = 400;

/// The least and the most that an integer can be. Within these, no type of 32 bits or more wraps round.
pub type Bounds = (i64, i64);
const MOST: i64 = i32::MAX as i64;
const ANY: Bounds = (-1, MOST);

/// One function. Positions are indexes of its file's tokens.
pub struct Scope<'a> {
    pub globals: &'a Globals<'a>,
    pub file: &'a File<'a>,
    pub function: Function,
    pub workgroup: [u32; 3],
    steps: Cell<u32>,
}

impl<'a> Scope<'a> {
    pub fn new(globals: &'a Globals<'a>, function: Function, workgroup: [u32; 3]) -> Self {
        Self { globals, file: &globals.files[function.file], function, workgroup, steps: Cell::new(0) }
    }

    /// `None` if the expression may be negative, or is not understood.
    pub fn bounds(&self, words: &[&'a str], at: usize) -> Option<Bounds> {
        self.steps.set(0);
        self.evaluate(words, at).filter(|bounds| bounds.0 >= 0)
    }

    /// Where a name stands among the parameters and in the body.
    pub fn mentions(&self, name: &str) -> impl Iterator<Item = usize> {
        let all = self.function.name + 1..self.function.body.end;
        all.filter(move |&at| self.file.text(at) == name && self.file.before(at, 1) != ".")
    }

    /// The words of the type, if the token is the name in a declaration.
    pub fn declared_type(&self, at: usize) -> Option<Vec<&'a str>> {
        let file = self.file;
        let is_type = |word: &&'a str| is_qualifier(word) || self.globals.is_type(word);
        let mut earlier = (0..at).rev().map(|at| file.text(at));
        let previous = earlier.find(|word| *word != "*" && !is_qualifier(word))?;
        let start = file.statement_start(at).max(file.parent(at).map_or(0, |open| open + 1));
        let head = (start..at).filter(|&other| file.parent(other) == file.parent(at)).map(|at| file.text(at));
        let head = head.filter(|word| !matches!(*word, "alignas" | "__align__" | "(" | ")"));
        let words: Vec<&str> = head.take_while(is_type).collect();
        (self.globals.is_type(previous) || (previous == "," && !words.is_empty())).then_some(words)
    }

    /// The declarations of a name that may be in force at a token.
    pub fn declarations(&self, name: &str, at: usize) -> Vec<usize> {
        let is_in_force = |&other: &usize| other <= at && at < self.file.scope_end(other);
        self.mentions(name).filter(is_in_force).filter(|&other| self.declared_type(other).is_some()).collect()
    }

    fn evaluate(&self, words: &[&'a str], at: usize) -> Option<Bounds> {
        let expanded = self.globals.expand(words)?;
        let mut rest = &expanded[..];
        self.binary(&mut rest, 0, at).filter(|_| rest.is_empty())
    }

    /// Reads operands for as long as the operators between them bind more tightly than `outer`.
    fn binary(&self, rest: &mut &[&'a str], outer: usize, at: usize) -> Option<Bounds> {
        const LEVELS: [&[&str]; 5] = [&[], &["&"], &["<<", ">>"], &["+", "-"], &["*", "/", "%"]];
        let level = |operator: &str| LEVELS.iter().position(|level| level.contains(&operator)).unwrap_or(0);
        let mut left = self.operand(rest, at)?;
        while let Some(&operator) = rest.first().filter(|operator| level(operator) > outer) {
            *rest = &rest[1..];
            left = apply(left, operator, self.binary(rest, level(operator), at)?);
        }
        Some(left)
    }

    fn operand(&self, rest: &mut &[&'a str], at: usize) -> Option<Bounds> {
        (self.steps.replace(self.steps.get() + 1) < MOST_STEPS).then_some(())?;
        let (bounds, length) = match **rest {
            ["(", ..] => {
                *rest = &rest[1..];
                (self.binary(rest, 0, at).filter(|_| rest.first() == Some(&")"))?, 1)
            }
            ["sizeof", "(", name, ")", ..] => (exactly(self.globals.size_of(&[name])? as i64), 4),
            [name, ".", axis, ..] => {
                let length = i64::from(self.workgroup[["x", "y", "z"].iter().position(|known| *known == axis)?]);
                let bounds = match name {
                    _ if !self.declarations(name, at).is_empty() => ANY,
                    "threadIdx" => (0, length - 1),
                    "blockDim" => exactly(length),
                    _ => ANY,
                };
                (bounds, 3)
            }
            [name, ..] if is_name(name) => (self.named(name, at), 1),
            _ => (exactly(number(rest.first()?)?), 1),
        };
        *rest = &rest[length..];
        Some(bounds)
    }

    /// The widest bounds of all that the name may mean, so that it does not matter which one hides the others.
    fn named(&self, name: &str, at: usize) -> Bounds {
        let declarations = self.declarations(name, at);
        let is_local = !declarations.is_empty();
        let locals = declarations.into_iter().map(|declared| self.variable(declared));
        let global = self.globals.definitions.get(name).map(|definition| match definition {
            // A constant that seems to change is hidden by a declaration of a form that is not known.
            _ if at > 0 && !is_local && self.changes(name).any(|change| self.declared_type(change).is_none()) => None,
            Some(Definition::Constant(kind, value)) if is_integer(kind) => self.evaluate(value, 0),
            _ => None,
        });
        let all = locals.chain(global).map(|bounds| bounds.unwrap_or(ANY));
        all.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or(ANY)
    }

    /// Where a name is given a value.
    fn changes(&self, name: &str) -> impl Iterator<Item = usize> {
        self.mentions(name).filter(|&at| {
            let next = self.file.text(at + 1);
            ASSIGNMENTS.contains(&next) || next == "{" || matches!(self.file.before(at, 1), "++" | "--")
        })
    }

    /// An integer that keeps its first value, or that only its own `for` counts up.
    fn variable(&self, declared: usize) -> Option<Bounds> {
        let file = self.file;
        let name = file.text(declared);
        if declared < self.function.body.start || !is_integer(&self.declared_type(declared)?) {
            return None;
        }
        let first = self.evaluate(&file.initializer(declared)?, declared)?;
        let is_in_scope = |at: &usize| (declared + 1..file.scope_end(declared)).contains(at);
        let changes: Vec<usize> = self.changes(name).filter(is_in_scope).collect();
        let [change] = changes[..] else { return changes.is_empty().then_some(first) };
        let header = file.parent(declared).filter(|&open| file.before(open, 1) == "for")?;
        let [_, test, step]: [Range<usize>; 3] = file.items(header, ";").try_into().ok()?;
        let stride = match file.texts(step.clone())[..] {
            _ if !step.contains(&change) => return None,
            ["++", _] | [_, "++"] => exactly(1),
            [counter, "+=", ref stride @ ..] if counter == name => self.evaluate(stride, change)?,
            _ => return None,
        };
        // `i < n & m` compares before it masks.
        let words = self.globals.expand(&file.texts(test)).filter(|words| !words.contains(&"&"))?;
        let end = self.evaluate(words.strip_prefix(&[name, "<"])?, change)?;
        if first.0 < 0 || end.0 < 0 || stride.0 < 1 || end.1 + stride.1 > MOST {
            return None;
        }
        let last = (end.1 - 1).max(first.0);
        let skipped = if first.0 == first.1 && stride.0 == stride.1 { (last - first.0) % stride.0 } else { 0 };
        Some((first.0, last - skipped))
    }
}

fn exactly(value: i64) -> Bounds {
    if (0..=MOST).contains(&value) { (value, value) } else { ANY }
}

fn apply(a: Bounds, operator: &str, b: Bounds) -> Bounds {
    let is_exact = a.0 == a.1 && b.0 == b.1;
    let (least, most) = match operator {
        "&" if b.0 >= 0 => (0, b.1),
        _ if a.0 < 0 || b.0 < 0 => ANY,
        "+" => (a.0 + b.0, a.1 + b.1),
        "-" => (a.0 - b.1, a.1 - b.0),
        "*" => (a.0 * b.0, a.1 * b.1),
        "/" if b.0 > 0 => (a.0 / b.1, a.1 / b.0),
        "%" if b.0 > 0 && is_exact => exactly(a.0 % b.0),
        "%" if b.0 > 0 => (0, a.1.min(b.1 - 1)),
        "<<" if b.1 < 31 => (a.0 << b.0, a.1 << b.1),
        ">>" if b.1 < 31 => (a.0 >> b.1, a.1 >> b.0),
        _ => ANY,
    };
    if least < 0 || most > MOST { ANY } else { (least, most) }
}

fn is_integer(words: &[&str]) -> bool {
    const WIDE: [&str; 9] = ["int", "unsigned", "uint", "long", "size_t", "int32_t", "uint32_t", "int64_t", "auto"];
    words.iter().any(|word| WIDE.contains(word)) && words.iter().all(|word| is_qualifier(word) || WIDE.contains(word))
}

fn number(text: &str) -> Option<i64> {
    let digits = text.trim_end_matches(['u', 'U', 'l', 'L']).replace('\'', "");
    match digits.strip_prefix("0x") {
        Some(hexadecimal) => i64::from_str_radix(hexadecimal, 16).ok(),
        None => i64::from_str_radix(&digits, if digits.starts_with('0') { 8 } else { 10 }).ok(),
    }
}
