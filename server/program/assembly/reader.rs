//! Reads an assembly file's lines in order, and follows its directives.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::expression::{Symbols, evaluate, resolve, split_word};
use super::macros::{Macro, SourceLine, split_arguments, substitute};
use super::{Assembly, Content, Label, Statement};

/// Macros and repeats stop here: in depth, in the lines and bytes that they make, and in the length of a line.
const MOST_DEPTH: usize = 32;
const MOST_EXPANDED_LINES: usize = 500_000;
const MOST_EXPANDED_BYTES: usize = 32 << 20;
const LINE_BYTES: usize = 16 * 1024;

const REPEATS: [&str; 4] = [".rept", ".rep", ".irp", ".irpc"];
/// What lies between these describes a kernel, and is not assembly.
const DESCRIPTIONS: [(&str, &str); 4] = [
    (".amdgpu_metadata", ".end_amdgpu_metadata"),
    (".amdhsa_kernel", ".end_amdhsa_kernel"),
    (".amd_kernel_code_t", ".end_amd_kernel_code_t"),
    (".amd_amdgpu_hsa_metadata", ".end_amd_amdgpu_hsa_metadata"),
];

#[derive(Default)]
struct Reader {
    assembly: Assembly,
    symbols: Symbols,
    macros: FxHashMap<String, Rc<Macro>>,
    is_in_data: bool,
    /// The same for the section that `.previous` or `.popsection` goes back to.
    was_in_data: bool,
    /// The lines of the macro calls under way, the outermost first.
    callers: Vec<usize>,
    calls: usize,
    depth: usize,
    expanded_lines: usize,
    expanded_bytes: usize,
}

/// The state of one `.if`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Condition {
    Reading,
    /// No branch has held yet.
    Seeking,
    Done,
}

pub fn read<'a>(lines: impl Iterator<Item = &'a str>) -> Assembly {
    let mut is_in_comment = false;
    let lines = lines.map(|line| without_comments(line, &mut is_in_comment)).enumerate();
    let lines: Vec<SourceLine> = lines.filter(|(_, text)| !text.is_empty()).collect();
    let mut reader = Reader::default();
    reader.read(&lines);
    reader.assembly
}

/// Also makes every kind of space a plain one.
fn without_comments(line: &str, is_in_comment: &mut bool) -> String {
    let mut code = String::with_capacity(line.len());
    let mut is_quoted = false;
    let mut characters = line.chars().peekable();
    while let Some(c) = characters.next() {
        if *is_in_comment {
            *is_in_comment = !(c == '*' && characters.next_if_eq(&'/').is_some());
        } else if is_quoted || c == '"' {
            is_quoted ^= c == '"';
            code.push(c);
            code.extend(characters.next_if(|&next| c == '\\' && matches!(next, '"' | '\\')));
        } else if c == ';' || (c == '/' && characters.peek() == Some(&'/')) {
            break;
        } else if c == '/' && characters.next_if_eq(&'*').is_some() {
            *is_in_comment = true;
        } else {
            code.push(if c.is_whitespace() || c == '\u{feff}' { ' ' } else { c });
        }
    }
    code.trim().to_owned()
}

/// A line's first label and the rest. A disassembler writes a label as `0000000000001900 <name>:`.
fn split_label(text: &str) -> Option<(&str, &str)> {
    if let Some((_, name)) = text.strip_suffix(">:").and_then(|text| text.split_once('<')) {
        return Some((name, ""));
    }
    let (name, rest) = text.strip_prefix('"').and_then(|text| text.split_once('"')).unwrap_or_else(|| split_word(text));
    let rest = rest.trim_start().strip_prefix(':').filter(|_| !name.is_empty())?;
    Some((name, rest.trim_start()))
}

/// The lines up to the one that closes a block, and those after it.
fn split_block<'a>(lines: &'a [SourceLine], opens: &[&str], closes: &[&str]) -> (&'a [SourceLine], &'a [SourceLine]) {
    let mut depth = 1;
    for (index, (_, text)) in lines.iter().enumerate() {
        let word = split_word(text).0;
        depth += i32::from(opens.contains(&word)) - i32::from(closes.contains(&word));
        if depth == 0 {
            return (&lines[..index], &lines[index + 1..]);
        }
    }
    (lines, &[])
}

impl Reader {
    fn read(&mut self, mut lines: &[SourceLine]) {
        let mut conditions = Vec::new();
        while let [(line, text), later @ ..] = lines {
            let line = *line;
            lines = later;
            if self.follow_condition(line, text, &mut conditions)
                || conditions.last().is_some_and(|&it| it != Condition::Reading)
            {
                continue;
            }
            let mut text = text.as_str();
            while let Some((name, rest)) = split_label(text) {
                self.define_label(name, line);
                text = rest;
            }
            let (word, rest) = split_word(text);
            let rest = rest.trim();
            let body;
            if word == ".macro" {
                (body, lines) = split_block(lines, &[".macro"], &[".endm", ".endmacro"]);
                let (name, parameters) = split_word(rest);
                self.macros
                    .insert(name.to_owned(), Rc::new(Macro::new(parameters.trim_start_matches([' ', ',']), body)));
            } else if REPEATS.contains(&word) {
                (body, lines) = split_block(lines, &REPEATS, &[".endr"]);
                self.repeat(line, word, rest, body);
            } else if let Some((_, end)) = DESCRIPTIONS.iter().find(|(start, _)| *start == word) {
                lines = split_block(lines, &[], &[end]).1;
            } else if word == ".exitm" {
                return;
            } else if text.len() <= LINE_BYTES {
                self.read_statement(line, text);
            }
        }
    }

    /// Tells whether the line was one of a condition's own.
    fn follow_condition(&mut self, line: usize, text: &str, conditions: &mut Vec<Condition>) -> bool {
        let (word, rest) = split_word(text);
        let outer = conditions.last().copied();
        match word {
            ".endif" => drop(conditions.pop()),
            ".else" | ".elseif" => {
                conditions.pop();
                conditions.push(match outer {
                    Some(Condition::Seeking) if word == ".else" => Condition::Reading,
                    Some(Condition::Seeking) => self.test(line, ".if", rest.trim()),
                    _ => Condition::Done,
                });
            }
            _ if word.starts_with(".if") && outer.is_some_and(|outer| outer != Condition::Reading) => {
                conditions.push(Condition::Done);
            }
            _ if word.starts_with(".if") => conditions.push(self.test(line, word, rest.trim())),
            _ => return false,
        }
        true
    }

    fn test(&mut self, line: usize, directive: &str, operand: &str) -> Condition {
        let value = evaluate(operand, &self.symbols);
        let is_defined = self.symbols.contains_key(operand) || self.assembly.labels.contains_key(operand);
        let are_same = operand.split_once(',').map(|(left, right)| left.trim() == right.trim());
        let holds = match directive {
            ".if" | ".ifne" => value.map(|value| value != 0),
            ".ifeq" => value.map(|value| value == 0),
            ".ifgt" => value.map(|value| value > 0),
            ".ifge" => value.map(|value| value >= 0),
            ".iflt" => value.map(|value| value < 0),
            ".ifle" => value.map(|value| value <= 0),
            ".ifdef" => Some(is_defined),
            ".ifndef" | ".ifnotdef" => Some(!is_defined),
            ".ifb" => Some(operand.is_empty()),
            ".ifnb" => Some(!operand.is_empty()),
            ".ifc" | ".ifeqs" => are_same,
            ".ifnc" | ".ifnes" => are_same.map(|are_same| !are_same),
            _ => None,
        };
        if holds.is_none() {
            self.give_up(line);
        }
        if holds == Some(true) { Condition::Reading } else { Condition::Seeking }
    }

    fn repeat(&mut self, line: usize, directive: &str, operands: &str, body: &[SourceLine]) {
        if let ".rept" | ".rep" = directive {
            let Some(count) = evaluate(operands, &self.symbols) else { return self.give_up(line) };
            for _ in 0..count {
                if !self.expand(line, body, &[]) {
                    break;
                }
            }
            return;
        }
        let (name, values) = split_word(operands);
        let values = values.trim_start_matches([' ', ',']);
        let values =
            if directive == ".irpc" { values.chars().map(String::from).collect() } else { split_arguments(values) };
        for value in values {
            if !self.expand(line, body, &[(name.to_owned(), value)]) {
                break;
            }
        }
    }

    /// Reads a body with its parameters replaced. False if a limit stood in the way.
    fn expand(&mut self, line: usize, body: &[SourceLine], bound: &[(String, String)]) -> bool {
        self.expanded_lines += body.len() + bound.len() + 1;
        let is_within_limits = self.depth < MOST_DEPTH && self.expanded_lines <= MOST_EXPANDED_LINES;
        let substituted = |(line, text): &SourceLine| {
            if self.expanded_bytes > MOST_EXPANDED_BYTES {
                return None;
            }
            let text = substitute(text, bound, self.calls, LINE_BYTES);
            self.expanded_bytes += text.as_ref().map_or(LINE_BYTES, String::len);
            Some((*line, text?))
        };
        let lines: Option<Vec<SourceLine>> =
            if is_within_limits { body.iter().map(substituted).collect() } else { None };
        let Some(lines) = lines else {
            self.give_up(line);
            return false;
        };
        self.depth += 1;
        self.read(&lines);
        self.depth -= 1;
        true
    }

    fn read_statement(&mut self, line: usize, text: &str) {
        let (word, rest) = split_word(text);
        let rest = rest.trim();
        if let Some(called) = self.macros.get(word).cloned() {
            self.calls += 1;
            self.callers.push(line);
            self.expand(line, &called.body, &called.bind(rest));
            self.callers.pop();
        } else if let Some(value) = rest.strip_prefix('=') {
            self.set(word, value);
        } else if word.starts_with('.') {
            self.read_directive(line, word, rest);
        } else if let Some(preprocessed) = text.strip_prefix('#') {
            // Any other line that starts so is a comment.
            if ["define", "include", "if", "ifdef", "ifndef"].contains(&split_word(preprocessed).0) {
                self.give_up(line);
            }
        } else if !word.is_empty() {
            let instruction = format!("{word} {}", resolve(rest, &self.symbols));
            self.add(line, Content::Instruction(instruction.trim_end().to_owned()));
        }
    }

    fn read_directive(&mut self, line: usize, directive: &str, operands: &str) {
        let number = |index: usize| u64::try_from(evaluate(operands.split(',').nth(index)?, &self.symbols)?).ok();
        let items = operands.split(',').count() as u64;
        let content = match directive {
            ".set" | ".equ" | ".equiv" => {
                let (name, value) = operands.split_once(',').unwrap_or((operands, ""));
                return self.set(name.trim(), value);
            }
            ".text" => return self.enter_section(false),
            ".data" | ".rodata" | ".bss" => return self.enter_section(true),
            ".section" | ".pushsection" => {
                let is_code = operands.trim_start_matches('"').starts_with(".text") || operands.contains("\"ax");
                return self.enter_section(!is_code);
            }
            ".previous" | ".popsection" => return self.enter_section(self.was_in_data),
            ".include" | ".incbin" => None,
            ".size" => Some(Content::End),
            ".p2align" | ".p2alignl" => number(0).filter(|&power| power < 32).map(|power| Content::Align(1 << power)),
            ".align" | ".balign" | ".balignl" => number(0).map(|bytes| Content::Align(bytes.max(1))),
            ".long" | ".int" | ".4byte" => Some(Content::Bytes(4 * items)),
            ".quad" | ".8byte" => Some(Content::Bytes(8 * items)),
            ".fill" => number(0).map(|count| Content::Bytes(count.saturating_mul(number(1).unwrap_or(1)))),
            ".zero" | ".space" | ".skip" => number(0).map(Content::Bytes),
            _ => return,
        };
        match content {
            Some(content) => self.add(line, content),
            None => self.give_up(line),
        }
    }

    fn enter_section(&mut self, is_data: bool) {
        self.was_in_data = std::mem::replace(&mut self.is_in_data, is_data);
    }

    fn set(&mut self, name: &str, value: &str) {
        match evaluate(value, &self.symbols) {
            Some(value) => self.symbols.insert(name.to_owned(), value),
            None => self.symbols.remove(name),
        };
    }

    fn define_label(&mut self, name: &str, line: usize) {
        if !self.is_in_data {
            let label = Label { line, statement: self.assembly.statements.len(), is_unique: true };
            self.assembly.labels.entry(name.to_owned()).and_modify(|known| known.is_unique = false).or_insert(label);
        }
    }

    fn add(&mut self, line: usize, content: Content) {
        if !self.is_in_data {
            let lines = [line].into_iter().chain(self.callers.iter().rev().copied()).collect();
            self.assembly.statements.push(Statement { lines, content });
        }
    }

    fn give_up(&mut self, line: usize) {
        self.assembly.unfollowed.get_or_insert(line);
    }
}
