//! The little that wavelens reads of C++ and Python. It works on single lines, and parses nothing.

use super::location::Line;
use super::text::Text;

/// A line up to its comment, without what `/* */` encloses on it.
pub fn without_comments(line: &str) -> String {
    let mut code = String::new();
    let mut characters = line.chars().peekable();
    let mut is_quoted = false;
    while let Some(c) = characters.next() {
        match (c, characters.peek()) {
            ('\\', Some(_)) if is_quoted => code.extend([c].into_iter().chain(characters.next())),
            ('/', Some('/')) if !is_quoted => break,
            ('/', Some('*')) if !is_quoted => {
                characters.next();
                while characters.next().is_some_and(|c| c != '*' || characters.next_if_eq(&'/').is_none()) {}
                code.push(' ');
            }
            _ => {
                is_quoted ^= c == '"';
                code.push(c);
            }
        }
    }
    code
}

/// Whether a line could have instructions: it is neither blank nor a comment.
pub fn is_code(line: &str) -> bool {
    let line = line.trim_start();
    !line.is_empty() && (!line.starts_with('/') || !without_comments(line).trim().is_empty())
}

/// Whether a line says enough to be recognised elsewhere, unlike a lone brace.
pub fn is_statement(line: &str) -> bool {
    line.bytes().any(|byte| byte.is_ascii_alphanumeric())
}

/// The identifiers and numbers of some code.
pub fn words(code: &str) -> impl DoubleEndedIterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The name that a line outside any function gives a value to.
pub fn defined(code: &str) -> Option<&str> {
    if let Some(rest) = ["#define", ".set ", ".equ "].iter().find_map(|word| code.trim_start().strip_prefix(word)) {
        return words(rest).next();
    }
    if code.starts_with([' ', '\t', '/', '#']) {
        return None;
    }
    let declaration = code.split_once('=')?.0.split(": ").next()?;
    if declaration.contains(['(', '<']) { None } else { words(declaration).next_back() }
}

/// A name as a C++ string literal.
pub fn literal(name: &str) -> String {
    format!("\"{}\"", name.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n").replace('\t', r"\t"))
}

/// For each use of a string literal in a line, the word before it, which is usually the function called.
pub fn callees(line: &str, literal: &str) -> Vec<String> {
    let code = without_comments(line);
    code.match_indices(literal).map(|(at, _)| words(&code[..at]).next_back().unwrap_or("").to_owned()).collect()
}

/// The nearest line, from `below` upward, in which `name` is followed by a parenthesis.
pub fn naming_line(text: &Text, name: &str, below: Line) -> Option<Line> {
    const MOST_LINES: usize = 48;
    let names_it = |line: &Line| {
        let code = without_comments(text.line(*line).unwrap_or(""));
        code.match_indices('(').any(|(at, _)| words(&code[..at]).next_back() == Some(name))
    };
    (0..=below.index()).rev().take(MOST_LINES).map(Line::from_index).find(names_it)
}

/// Where a function's declaration starts, with the template header or the decorators above its name.
pub fn declaration_start(text: &Text, named: Line) -> Line {
    let is_attribute = |line: &Line| {
        let code = text.line(*line).unwrap_or("").trim();
        ["template", "@", "__", "extern"].iter().any(|start| code.starts_with(start)) && !code.ends_with(['}', ';'])
    };
    (0..named.index()).rev().map(Line::from_index).take_while(is_attribute).last().unwrap_or(named)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constants_are_found_in_cpp_and_python() {
        let lines = [
            "#define PAD 0",
            "constexpr int TILE = 32;",
            "BLOCK: tl.constexpr = 64",
            "  int local = 1;",
            "void f(int a = 1) {",
            "// a = b",
        ];
        assert_eq!(lines.map(defined), [Some("PAD"), Some("TILE"), Some("BLOCK"), None, None, None]);
    }

    #[test]
    fn a_literal_in_a_comment_is_no_call_and_slashes_in_a_literal_are_no_comment() {
        let line = r#"enter("a//b"); /* exit("a//b") */ leave("a//b"); // exit("a//b")"#;
        assert_eq!(callees(line, &literal("a//b")), ["enter", "leave"]);
        assert_eq!(["x", " ", "// x", "/* x */", "/* x */ y"].map(is_code), [true, false, false, false, true]);
    }
}
