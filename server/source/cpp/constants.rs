//! The values of integer constants and the sizes of types, as seen from one place in a file.

use std::cell::Cell;

use super::tokens::File;

/// Bounds the work on definitions that refer to each other.
const MOST_STEPS: u32 = 400;

pub struct Constants<'a> {
    files: &'a [File<'a>],
    /// The index of the file and of the token from which names are looked up.
    file: usize,
    at: usize,
    /// The kernel's template parameters, each with its argument.
    arguments: Vec<(&'a str, Vec<&'a str>)>,
    steps: Cell<u32>,
}

impl<'a> Constants<'a> {
    pub fn new(files: &'a [File<'a>], file: usize, at: usize, arguments: Vec<(&'a str, Vec<&'a str>)>) -> Self {
        Self { files, file, at, arguments, steps: Cell::new(0) }
    }

    pub fn value(&self, expression: &[&'a str]) -> Option<i64> {
        self.steps.set(0);
        self.evaluate(expression)
    }

    /// In bytes. Words such as `volatile` may stand among the type's.
    pub fn size_of(&self, type_words: &[&'a str]) -> Option<u64> {
        self.steps.set(0);
        self.measure(type_words)
    }

    fn step(&self) -> Option<()> {
        self.steps.set(self.steps.get() + 1);
        (self.steps.get() <= MOST_STEPS).then_some(())
    }

    fn measure(&self, type_words: &[&'a str]) -> Option<u64> {
        self.step()?;
        let words = self.expand(type_words)?;
        if words.iter().any(|word| matches!(*word, "*" | "<" | "[")) {
            return None;
        }
        // In `short int` the first word decides.
        if let Some(size) = words.iter().find_map(|word| builtin_size(word)) {
            return Some(size);
        }
        match words.last()? {
            &"unsigned" => Some(4),
            name => self.measure(&self.definition(name)?),
        }
    }

    fn evaluate(&self, expression: &[&'a str]) -> Option<i64> {
        let expanded = self.expand(expression)?;
        let mut rest = &expanded[..];
        let value = self.binary(&mut rest, 0)?;
        rest.is_empty().then_some(value)
    }

    /// Replaces macros as text, since `#define N 1 << 5` has no value of its own in `N + 1`.
    fn expand(&self, words: &[&'a str]) -> Option<Vec<&'a str>> {
        let mut expanded = Vec::new();
        for &word in words {
            self.step()?;
            let macros = self.files.iter().flat_map(|file| &file.macros).filter(|known| known.name == word);
            let bodies: Vec<Vec<&str>> =
                macros.map(|known| known.body.iter().map(|token| token.text).collect()).collect();
            if bodies.is_empty() {
                expanded.push(word);
            } else {
                expanded.extend(self.expand(&only(bodies)?)?);
            }
        }
        Some(expanded)
    }

    /// Reads operands for as long as the operators between them bind more tightly than `outer`.
    fn binary(&self, rest: &mut &[&'a str], outer: u8) -> Option<i64> {
        let mut value = self.operand(rest)?;
        while let Some(&operator) = rest.first().filter(|operator| precedence(operator) > outer) {
            *rest = &rest[1..];
            let right = self.binary(rest, precedence(operator))?;
            value = match operator {
                "*" => value.checked_mul(right),
                "/" => value.checked_div(right),
                "%" => value.checked_rem(right),
                "+" => value.checked_add(right),
                "-" => value.checked_sub(right),
                "<<" => value.checked_shl(right.try_into().ok()?),
                _ => value.checked_shr(right.try_into().ok()?),
            }?;
        }
        Some(value)
    }

    fn operand(&self, rest: &mut &[&'a str]) -> Option<i64> {
        self.step()?;
        let first = *rest.split_off_first()?;
        if first == "(" {
            let value = self.binary(rest, 0)?;
            return (*rest.split_off_first()? == ")").then_some(value);
        }
        if first == "sizeof" {
            let close = rest.iter().position(|word| *word == ")")?;
            return self.measure(rest.split_off(..=close)?.get(1..close)?)?.try_into().ok();
        }
        if first.starts_with(|c: char| c.is_ascii_digit()) {
            return number(first);
        }
        self.evaluate(&self.definition(first)?)
    }

    /// What a constant or an alias stands for: the innermost in scope, or else the one in the other files.
    fn definition(&self, name: &str) -> Option<Vec<&'a str>> {
        let own = &self.files[self.file];
        let in_scope =
            (0..self.at).rev().filter(|&at| own.text(at) == name && own.rest_of_block(at).contains(&self.at));
        let visible: Vec<usize> = in_scope.filter(|&at| defined_at(own, at).is_some()).collect();
        let block = visible.first().and_then(|&at| own.parent(at));
        let argument = self.arguments.iter().find(|(parameter, _)| *parameter == name);
        if let Some((_, argument)) = argument.filter(|_| block.is_none()) {
            return Some(argument.clone());
        }
        let mut found = Vec::new();
        // The branches of an `#if` can define it twice in one block.
        found.extend(visible.into_iter().filter(|&at| own.parent(at) == block).filter_map(|at| defined_at(own, at)));
        if found.is_empty() {
            for file in self.files {
                let named = (0..file.tokens.len()).filter(|&at| file.text(at) == name);
                found.extend(named.filter_map(|at| defined_at(file, at)));
            }
        }
        only(found)
    }
}

/// The value or the type that a statement gives to the name at a token.
fn defined_at<'a>(file: &File<'a>, at: usize) -> Option<Vec<&'a str>> {
    if !matches!(file.text(at + 1), "=" | ";") {
        return None;
    }
    let head = file.texts(file.statement_start(at)..at);
    if file.text(at + 1) == ";" {
        return head.strip_prefix(&["typedef"]).map(<[_]>::to_vec);
    }
    let is_fixed = head.iter().any(|word| matches!(*word, "const" | "constexpr" | "using"));
    let is_parameter = head.contains(&"template") || file.parent(at).is_some_and(|open| file.text(open) == "(");
    let is_end = |&end: &usize| matches!(file.text(end), ";" | ",") && file.parent(end) == file.parent(at);
    let end = file.rest_of_block(at).find(is_end)?;
    (is_fixed && !is_parameter).then(|| file.texts(at + 2..end))
}

/// The definition, if all are the same.
fn only(mut definitions: Vec<Vec<&str>>) -> Option<Vec<&str>> {
    definitions.dedup();
    definitions.pop().filter(|_| definitions.is_empty())
}

fn precedence(operator: &str) -> u8 {
    match operator {
        "*" | "/" | "%" => 3,
        "+" | "-" => 2,
        "<<" | ">>" => 1,
        _ => 0,
    }
}

fn number(text: &str) -> Option<i64> {
    let digits = text.trim_end_matches(['u', 'U', 'l', 'L']).replace('\'', "");
    match digits.strip_prefix("0x") {
        Some(hexadecimal) => i64::from_str_radix(hexadecimal, 16).ok(),
        None => i64::from_str_radix(&digits, if digits.starts_with('0') { 8 } else { 10 }).ok(),
    }
}

/// The size of one of the types of C++ or HIP, vectors such as `float4` included.
pub fn builtin_size(name: &str) -> Option<u64> {
    let scalar = |name: &str| match name {
        "bool" | "char" | "uchar" | "int8_t" | "uint8_t" => Some(1),
        "short" | "ushort" | "int16_t" | "uint16_t" | "half" | "__half" | "_Float16" | "__fp16" => Some(2),
        "__bf16" | "hip_bfloat16" | "__hip_bfloat16" => Some(2),
        "int" | "uint" | "float" | "int32_t" | "uint32_t" => Some(4),
        "long" | "ulong" | "double" | "int64_t" | "uint64_t" | "size_t" => Some(8),
        _ => None,
    };
    let vector = |suffix: char, count: u64| Some(scalar(name.strip_suffix(suffix)?)? * count);
    scalar(name).or_else(|| vector('2', 2)).or_else(|| vector('4', 4))
}
