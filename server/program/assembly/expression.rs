//! The assembler's constant expressions, with the GNU precedence that LLVM uses.

use rustc_hash::FxHashMap;

pub type Symbols = FxHashMap<String, i64>;

const MOST_DEPTH: usize = 32;
/// With their precedence. An operator comes before any that it starts with.
const OPERATORS: [(&str, u8); 18] = [
    ("||", 1),
    ("&&", 2),
    ("<<", 6),
    (">>", 6),
    ("==", 3),
    ("!=", 3),
    ("<=", 3),
    (">=", 3),
    ("<", 3),
    (">", 3),
    ("+", 4),
    ("-", 4),
    ("|", 5),
    ("^", 5),
    ("&", 5),
    ("*", 6),
    ("/", 6),
    ("%", 6),
];

/// The value of a whole text, if all its symbols are known.
pub fn evaluate(text: &str, symbols: &Symbols) -> Option<i64> {
    let (value, rest) = binary(text, symbols, 0, 0)?;
    rest.trim().is_empty().then_some(value)
}

/// Writes each expression among an instruction's operands as its value, as in `v[base+1]` and `offset:4*8`.
pub fn resolve(operands: &str, symbols: &Symbols) -> String {
    let mut resolved = String::new();
    let mut rest = operands.trim();
    while !rest.is_empty() {
        let ends_operand = |(_, after): &(i64, &str)| after.is_empty() || after.starts_with([' ', ',', ':', ']', ')']);
        if let Some((value, after)) = binary(rest, symbols, 0, 0).filter(ends_operand) {
            let written = &rest[..rest.len() - after.len()];
            let is_plain = written.starts_with("0x") && split_word(written).1.is_empty();
            resolved += &if is_plain { written.to_owned() } else { value.to_string() };
            rest = after;
        }
        // The next expression can begin only after one of these.
        let next = rest.find([',', '[', ':', '(']).map_or(rest.len(), |at| at + 1);
        let after = rest[next..].trim_start();
        resolved += &rest[..rest.len() - after.len()];
        rest = after;
    }
    resolved
}

/// The name or number that a text starts with, and the rest.
pub fn split_word(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && !"_.$".contains(c)).unwrap_or(text.len()))
}

/// Takes operators of more than `least` precedence.
fn binary<'a>(text: &'a str, symbols: &Symbols, least: u8, depth: usize) -> Option<(i64, &'a str)> {
    let (mut left, mut rest) = unary(text, symbols, depth)?;
    loop {
        let next = rest.trim_start();
        let operator = OPERATORS.into_iter().find(|(operator, _)| next.starts_with(operator));
        let Some((operator, precedence)) = operator.filter(|(_, precedence)| *precedence > least) else {
            return Some((left, rest));
        };
        let (right, after) = binary(&next[operator.len()..], symbols, precedence, depth)?;
        left = apply(operator, left, right)?;
        rest = after;
    }
}

fn unary<'a>(text: &'a str, symbols: &Symbols, depth: usize) -> Option<(i64, &'a str)> {
    if depth > MOST_DEPTH {
        return None;
    }
    let text = text.trim_start();
    let inner = || unary(&text[1..], symbols, depth + 1);
    match text.chars().next()? {
        '+' => inner(),
        '-' => inner().map(|(value, rest)| (value.wrapping_neg(), rest)),
        '~' => inner().map(|(value, rest)| (!value, rest)),
        '!' => inner().map(|(value, rest)| (i64::from(value == 0), rest)),
        '(' => {
            let (value, rest) = binary(&text[1..], symbols, 0, depth + 1)?;
            Some((value, rest.trim_start().strip_prefix(')')?))
        }
        first => {
            let (word, rest) = split_word(text);
            Some((if first.is_ascii_digit() { number(word)? } else { *symbols.get(word)? }, rest))
        }
    }
}

fn number(word: &str) -> Option<i64> {
    let (digits, radix) = match word.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&word[2..], 16),
        [b'0', b'b' | b'B', ..] => (&word[2..], 2),
        [b'0', ..] => (word, 8),
        _ => (word, 10),
    };
    u64::from_str_radix(digits, radix).ok().map(u64::cast_signed)
}

fn apply(operator: &str, left: i64, right: i64) -> Option<i64> {
    // A comparison that holds has all bits set.
    let truth = |holds: bool| Some(-i64::from(holds));
    match operator {
        "||" => Some(i64::from(left != 0 || right != 0)),
        "&&" => Some(i64::from(left != 0 && right != 0)),
        "==" => truth(left == right),
        "!=" => truth(left != right),
        "<=" => truth(left <= right),
        ">=" => truth(left >= right),
        "<" => truth(left < right),
        ">" => truth(left > right),
        "+" => Some(left.wrapping_add(right)),
        "-" => Some(left.wrapping_sub(right)),
        "|" => Some(left | right),
        "^" => Some(left ^ right),
        "&" => Some(left & right),
        "*" => Some(left.wrapping_mul(right)),
        "/" => left.checked_div(right),
        "%" => left.checked_rem(right),
        "<<" => left.checked_shl(right.try_into().ok()?),
        _ => left.cast_unsigned().checked_shr(right.try_into().ok()?).map(u64::cast_signed),
    }
}
