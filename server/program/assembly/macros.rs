//! The assembler's macros: their parameters, and the text that a call stands for.

use super::expression::split_word;

/// A line's index, and its text without comments.
pub type SourceLine = (usize, String);

pub struct Macro {
    parameters: Vec<Parameter>,
    pub body: Vec<SourceLine>,
}

struct Parameter {
    name: String,
    default: String,
    takes_rest: bool,
}

impl Macro {
    /// `parameters` is what follows the macro's name, as in `count:req, offset=0`.
    pub fn new(parameters: &str, body: &[SourceLine]) -> Self {
        let parameter = |text: &str| Parameter {
            name: split_word(text).0.to_owned(),
            default: text.split_once('=').map_or("", |(_, default)| default).to_owned(),
            takes_rest: text.ends_with(":vararg"),
        };
        Self {
            parameters: split_arguments(parameters).iter().map(|text| parameter(text)).collect(),
            body: body.to_vec(),
        }
    }

    /// Each parameter's name with its value in one call.
    pub fn bind(&self, arguments: &str) -> Vec<(String, String)> {
        let mut bound: Vec<(String, String)> =
            self.parameters.iter().map(|parameter| (parameter.name.clone(), parameter.default.clone())).collect();
        let arguments = split_arguments(arguments);
        for (position, argument) in arguments.iter().enumerate().filter(|(_, argument)| !argument.is_empty()) {
            let named = argument.split_once('=').and_then(|(name, value)| {
                Some((self.parameters.iter().position(|parameter| parameter.name == name)?, value))
            });
            match (named, self.parameters.get(position)) {
                (Some((index, value)), _) => bound[index].1 = value.to_owned(),
                (None, Some(parameter)) if parameter.takes_rest => bound[position].1 = arguments[position..].join(", "),
                (None, Some(_)) => bound[position].1 = argument.clone(),
                (None, None) => {}
            }
        }
        bound
    }
}

/// Commas separate arguments. So do spaces, except in brackets and beside an operator.
pub fn split_arguments(text: &str) -> Vec<String> {
    const OPERATORS: &str = "+-*/%<>=&|^";
    let mut arguments = Vec::new();
    let mut argument = String::new();
    let mut depth = 0usize;
    let mut is_quoted = false;
    let mut follows_space = false;
    for c in text.trim().chars() {
        let is_outside = depth == 0 && !is_quoted;
        if c == ' ' && !is_quoted {
            follows_space = true;
            continue;
        }
        let is_joined =
            OPERATORS.contains(c) || argument.chars().next_back().is_none_or(|last| OPERATORS.contains(last));
        if is_outside && (c == ',' || (follows_space && !is_joined)) {
            arguments.push(std::mem::take(&mut argument));
        }
        follows_space = false;
        match c {
            '(' | '[' => depth += 1,
            ')' | ']' => depth = depth.saturating_sub(1),
            '"' => is_quoted = !is_quoted,
            _ => {}
        }
        if c != '"' && !(c == ',' && is_outside) {
            argument.push(c);
        }
    }
    arguments.extend((!argument.is_empty()).then_some(argument));
    arguments
}

/// Replaces each `\name`, and `\@` with the number of the call. `None` if the result would exceed `most` bytes.
pub fn substitute(text: &str, bound: &[(String, String)], call: usize, most: usize) -> Option<String> {
    let mut parts = text.split('\\');
    let mut result = parts.next().unwrap_or("").to_owned();
    for part in parts {
        let (name, rest) = split_word(part);
        if let Some((_, value)) = bound.iter().find(|(parameter, _)| parameter == name) {
            result += value;
            result += rest;
        } else if let Some(rest) = part.strip_prefix("()") {
            result += rest;
        } else if let Some(rest) = part.strip_prefix('@') {
            result += &format!("{call}{rest}");
        } else {
            result += &format!("\\{part}");
        }
        if result.len() > most {
            return None;
        }
    }
    Some(result)
}
