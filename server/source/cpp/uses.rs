//! Whether a function means the same when an array's rows are longer.
//!
//! It does if each use names one element whose last index stays in its row, or hands the array to a template
//! that deduces the row's length and passes this check in turn, and if every other token is understood.

use std::ops::Range;

use super::forms;
use super::tokens::is_name;
use super::values::Scope;

/// How many calls an array is followed through, in all.
const MOST_CALLS: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hazard {
    Address,
    /// The array or a row is used other than through one element.
    Whole,
    /// The last index, with the most that it can be if that is known.
    Column(Option<i64>),
    /// To a function that fixes the row's length, or whose body is not at hand.
    Passed,
    /// Another array is used in a way that lets any line reach it.
    OtherArray(String),
    DynamicLds,
    Unknown(String),
}

/// A hazard, with the index of its file and of its token.
pub type Found = (Hazard, usize, usize);

pub struct Array {
    /// The token of its name in the declaration.
    pub declared: usize,
    pub dimensions: usize,
    /// In elements. `None` leaves the indexes unchecked.
    pub row: Option<i64>,
}

/// Checks the uses of an array, and the functions that it is passed to. Gives the tokens that this explains.
pub fn check(scope: &Scope<'_>, array: &Array, calls: &mut usize) -> Result<Vec<usize>, Found> {
    let file = scope.file;
    let mut explained = Vec::new();
    for at in scope.mentions(file.text(array.declared)).filter(|&at| at != array.declared) {
        let here = |hazard| (hazard, scope.function.file, at);
        let subscripts = file.subscripts(at);
        if file.before(at, 1) == "&" && !forms::ends_value(scope, at - 2) {
            return Err(here(Hazard::Address));
        } else if scope.declared_type(at).is_some() {
            return Err(here(Hazard::Unknown(file.text(at).to_owned())));
        } else if let Some(last) = subscripts.last().filter(|_| subscripts.len() == array.dimensions) {
            let most = scope.bounds(&file.texts(last.clone()), at).map(|bounds| bounds.1);
            if array.row.is_some_and(|row| most.is_none_or(|most| most >= row)) {
                return Err(here(Hazard::Column(most)));
            }
            explained.push(at);
        } else {
            let (callee, position) = file.call_with(at).ok_or_else(|| here(Hazard::Whole))?;
            let overloads = scope.globals.functions.get(file.text(callee)).filter(|all| !all.is_empty());
            for function in overloads.ok_or_else(|| here(Hazard::Passed))? {
                let inner = Scope::new(scope.globals, function.clone(), scope.workgroup);
                *calls += 1;
                let found = deducing_parameter(&inner, position).filter(|_| *calls <= MOST_CALLS);
                let (declared, parameter) = found.ok_or_else(|| here(Hazard::Passed))?;
                let mut known = check(&inner, &Array { declared, ..*array }, calls)?;
                known.extend(parameter);
                check_tokens(&inner, &known)?;
            }
            explained.extend([callee, at]);
        }
    }
    Ok(explained)
}

/// Finds the first token of a function that is neither explained nor understood.
pub fn check_tokens(scope: &Scope<'_>, explained: &[usize]) -> Result<(), Found> {
    let mut all = scope.function.name + 1..scope.function.body.end;
    match all.find(|at| !explained.contains(at) && !forms::is_understood(scope, *at)) {
        Some(at) => Err((Hazard::Unknown(scope.file.text(at).to_owned()), scope.function.file, at)),
        None => Ok(()),
    }
}

/// The name and the tokens of `float (&tile)[N][Pitch]` or `float tile[][Pitch]`, if the function returns nothing,
/// has no specialisation, and is a template of `Pitch` alone, which it uses for nothing else.
fn deducing_parameter(scope: &Scope<'_>, position: usize) -> Option<(usize, Range<usize>)> {
    let Scope { file, function, globals, .. } = scope;
    let parameter = file.items(function.name + 1, ",").get(position)?.clone();
    let head = file.texts(file.statement_start(function.name)..function.name);
    let ["template", "<", _, pitch, ">", .., "void"] = head[..] else { return None };
    let name = match file.texts(parameter.clone())[..] {
        [.., "(", "&", _, ")", "[", _, "]", "[", last, "]"] if last == pitch => parameter.end - 8,
        [.., _, "[", "]", "[", last, "]"] if last == pitch => parameter.end - 6,
        _ => return None,
    };
    let is_specialised = globals.files.iter().any(|other| {
        other.tokens.windows(2).any(|pair| pair[0].text == file.text(function.name) && pair[1].text == "<")
    });
    let is_plain = is_name(file.text(name)) && !function.body.is_empty() && !is_specialised;
    (is_plain && scope.mentions(pitch).count() == 1).then_some((name, parameter))
}
