//! The tokens that a function may hold. With only these, nothing can take the address of an element, bind a
//! reference to a variable, or change one except by its name.

use std::ops::Range;

use super::globals::{Definition, is_qualifier};
use super::tokens::{ASSIGNMENTS, Function, is_name, is_word};
use super::values::Scope;

const OPERATORS: &str = "( ] { } ; , ? : + - * / % << >> < > <= >= == != ! ~ | || ^";
const KEYWORDS: &str = "for if else while break continue return true false alignas __align__ static_cast";
/// HIP's variables, and its functions that copy their arguments.
const VARIABLES: &str = "threadIdx blockIdx blockDim gridDim warpSize";
const FUNCTIONS: &str = "__syncthreads __threadfence_block min max abs fma fmaf fmin fminf fmax fmaxf fabs fabsf sqrt \
                         sqrtf rsqrtf exp expf exp2f logf tanhf __expf atomicAdd printf __shfl __shfl_xor __shfl_down \
                         __half2float __float2half make_float2 make_float4 sqtt_marker_enter sqtt_marker_exit \
                         sqtt_marker_point sqtt_marker_data";

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

pub fn is_understood(scope: &Scope<'_>, at: usize) -> bool {
    let Scope { file, globals, .. } = scope;
    let (previous, word, next) = (file.before(at, 1), file.text(at), file.text(at + 1));
    match word {
        // The address of what a parameter points to, as in `atomicAdd(&out[i], v)`.
        "&" if matches!(previous, "(" | "," | "=") && file.text(at + 2) == "[" => {
            scope.declarations(next, at).iter().all(|&declared| declared < scope.function.body.start) && is_name(next)
        }
        "&" | "&&" | "[" => ends_value(scope, at - 1),
        // Parentheses can hide which variable is changed, or declared.
        ")" => !ends_value(scope, at) || !(ASSIGNMENTS.contains(&next) || next == "(" || next == "{"),
        "++" | "--" => next != "(",
        "." => is_among(next, "x y z w"),
        "sizeof" => next == "(" && globals.is_type(file.text(at + 2)),
        _ if ASSIGNMENTS.contains(&word) || is_among(word, OPERATORS) => true,
        _ if !is_name(word) => is_word(word) || word.starts_with(['"', '\'']),
        _ if globals.is_type(word) => next != "(",
        _ if globals.files.iter().any(|file| file.macros.iter().any(|(name, _)| *name == word)) => {
            next != "(" && is_constant_macro(scope, word, at)
        }
        _ if previous == "." || is_qualifier(word) || is_among(word, KEYWORDS) => true,
        _ if next == "(" => scope.declarations(word, at).is_empty() && copies_arguments(scope, word),
        _ => !scope.declarations(word, at).is_empty() || is_constant(scope, word),
    }
}

fn is_constant(scope: &Scope<'_>, name: &str) -> bool {
    match scope.globals.definitions.get(name) {
        Some(Some(Definition::Constant(kind, _))) => kind.iter().any(|word| !is_qualifier(word)),
        _ => is_among(name, VARIABLES),
    }
}

fn is_constant_macro<'a>(scope: &Scope<'a>, name: &'a str, at: usize) -> bool {
    let Some(words) = scope.globals.expand(&[name]) else { return false };
    let is_number = matches!(words[..], [only] if is_word(only) && !is_name(only));
    words.iter().all(|word| scope.declarations(word, at).is_empty() && *word != "&")
        && words.iter().filter(|word| is_name(word)).all(|word| is_constant(scope, word) || is_among(word, "x y z"))
        && (is_number || scope.bounds(&words, 0).is_some())
}

/// Whether an operator after this token has it for its left operand, and so is no part of a type or a cast.
pub fn ends_value(scope: &Scope<'_>, at: usize) -> bool {
    let file = scope.file;
    let closes_head = |at: usize| {
        file.partner(at).is_some_and(|open| is_among(file.before(open, 1), "for if while alignas __align__"))
    };
    let Some(last) = (0..=at).rev().find(|&at| file.text(at) != ")" || closes_head(at)) else { return false };
    let word = file.text(last);
    let is_keyword = is_qualifier(word) || is_among(word, KEYWORDS) || scope.globals.is_type(word);
    at + 2 != scope.function.body.start && (matches!(word, "]" | "++" | "--") || (is_word(word) && !is_keyword))
}

/// Its body need not be read: a function that is given only copies cannot reach its caller's variables.
fn copies_arguments(scope: &Scope<'_>, name: &str) -> bool {
    let globals = scope.globals;
    let copies = |function: &Function| {
        let file = &globals.files[function.file];
        let is_plain =
            |at: usize| is_qualifier(file.text(at)) || globals.is_type(file.text(at)) || file.text(at) == "*";
        // The last word is the parameter's name, if a type stands before it.
        let is_copy = |words: Range<usize>| {
            let is_named = words.clone().any(|at| globals.is_type(file.text(at))) && is_name(file.before(words.end, 1));
            (words.start..words.end - usize::from(is_named)).all(is_plain)
        };
        let returned = file.before(function.name, 1);
        globals.is_type(returned) && returned != "auto" && file.items(function.name + 1, ",").into_iter().all(is_copy)
    };
    globals.functions.get(name).map_or(is_among(name, FUNCTIONS), |all| !all.is_empty() && all.iter().all(copies))
}
