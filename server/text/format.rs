//! Numbers, counts and names as users read them.

/// A smaller share would print as 0%, and is left out.
pub const VISIBLE_SHARE: f64 = 0.005;

/// `41,208`.
pub fn grouped(number: u64) -> String {
    let digits = number.to_string();
    let mut text = String::new();
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// A mean, to the nearest whole unit unless it is small.
pub fn mean(value: f64) -> String {
    if value < 9.95 && (value - value.round()).abs() >= 0.05 {
        format!("{value:.1}")
    } else {
        grouped(value.round() as u64)
    }
}

/// At most four characters: `61`, `1.4k`, `27k`, `3.1M`.
pub fn compact(value: f64) -> String {
    let mut scaled = value;
    for suffix in ["", "k", "M", "G", "T"] {
        if scaled < 9.95 && !suffix.is_empty() {
            return format!("{scaled:.1}{suffix}");
        }
        if scaled < 999.5 {
            return format!("{}{suffix}", scaled.round());
        }
        scaled /= 1000.0;
    }
    format!("{value:.0e}")
}

/// A fraction as a whole percentage.
pub fn percent(share: f64) -> String {
    format!("{}%", (share * 100.0).round())
}

/// `1 wave`, `1,024 waves`, `2 entries`.
pub fn count(number: u64, noun: &str) -> String {
    let noun = match noun.strip_suffix('y') {
        _ if number == 1 => noun.to_owned(),
        Some(stem) if !stem.ends_with(['a', 'e', 'o']) => format!("{stem}ies"),
        _ if noun.ends_with(['s', 'h']) => format!("{noun}es"),
        _ => format!("{noun}s"),
    };
    format!("{} {noun}", grouped(number))
}

pub fn is_control_or_bidi(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `5 more lines`.
pub fn more(number: usize, noun: &str) -> String {
    count(number as u64, &format!("more {noun}"))
}

/// Keeps a stranger's text on one line, and from steering a terminal or reordering what follows.
pub fn plain(text: &str) -> String {
    text.chars()
        .map(|c| {
            if c == '\t' {
                ' '
            } else if is_control_or_bidi(c) {
                '\u{fffd}'
            } else {
                c
            }
        })
        .collect()
}

/// Plain text of at most `most` characters.
pub fn clip(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        None => plain(text),
        Some(_) => plain(&text.chars().take(most.saturating_sub(1)).chain(['…']).collect::<String>()),
    }
}

/// A demangled name without its return type and parameters, and without long template arguments.
pub fn short_name(name: &str) -> String {
    const MOST: usize = 56;
    let short = full_name(name);
    match short.split_once('<') {
        Some((template, _)) if short.len() > MOST => format!("{}<…>", clip(template, MOST)),
        _ => clip(&short, MOST),
    }
}

/// A demangled name without its return type and parameters, however long.
pub fn full_name(name: &str) -> String {
    without_signature(&name.replace("(anonymous namespace)::", ""))
}

/// A lambda's name holds the signatures of the functions around it too, as in `f(int)::{lambda()#1}::operator()()`.
fn without_signature(name: &str) -> String {
    // A name without parameters is not C++, and its spaces are its own.
    if !name.contains('(') {
        return name.to_owned();
    }
    let mut short = String::new();
    let mut depth = 0usize;
    let mut rest = name;
    while let Some(c) = rest.chars().next() {
        let mut length = c.len_utf8();
        let follows_operator = short.ends_with("operator");
        match c {
            '(' if follows_operator && rest.starts_with("()") => length = 2,
            '<' | '>' | '-' if follows_operator => length = rest.find(|c| !"<>=-".contains(c)).unwrap_or(rest.len()),
            '(' if depth == 0 && !short.is_empty() => {
                let after = after_parentheses(rest).trim_start_matches(" const");
                if !after.starts_with("::") {
                    break;
                }
                rest = after;
                continue;
            }
            ' ' if depth == 0 && !follows_operator => {
                short.clear();
                rest = &rest[1..];
                continue;
            }
            '<' | '{' => depth += 1,
            '>' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        short += &rest[..length];
        rest = &rest[length..];
    }
    if rest.is_empty() { name.to_owned() } else { short }
}

fn after_parentheses(text: &str) -> &str {
    let mut depth = 0;
    for (at, c) in text.char_indices() {
        depth += i32::from(c == '(') - i32::from(c == ')');
        if depth == 0 {
            return &text[at + 1..];
        }
    }
    ""
}

/// `1st`, `2nd`, `11th`.
pub fn ordinal(number: u64) -> String {
    let suffix = match (number % 10, number % 100) {
        (_, 11..=13) => "th",
        (1, _) => "st",
        (2, _) => "nd",
        (3, _) => "rd",
        _ => "th",
    };
    format!("{number}{suffix}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operators_and_lambdas_keep_their_names() {
        assert_eq!(short_name("Blur::operator()(float*, int) const"), "Blur::operator()");
        assert_eq!(short_name("bool operator<(Key, Key)"), "operator<");
        assert_eq!(short_name("main::{lambda(int)#1}::operator()(int) const"), "main::{lambda(int)#1}::operator()");
        assert_eq!(short_name("void run(int)::{lambda()#2}::operator()() const"), "run::{lambda()#2}::operator()");
    }

    #[test]
    fn compact_numbers_round_into_the_next_unit() {
        assert_eq!([61.4, 999.6, 1402.0, 9960.0, 3.14e6].map(compact), ["61", "1.0k", "1.4k", "10k", "3.1M"]);
    }

    #[test]
    fn short_names_keep_what_tells_kernels_apart() {
        assert_eq!(short_name("void ns::gemm<4, (Mode)1>(float*, int)"), "ns::gemm<4, (Mode)1>");
        assert_eq!(short_name("(anonymous namespace)::blur(float*)"), "blur");
        assert_eq!(short_name("load tile"), "load tile");
    }

    #[test]
    fn plain_text_cannot_steer_a_terminal() {
        assert_eq!(plain("a\x1b[2J\nb\u{202e}"), "a\u{fffd}[2J\u{fffd}b\u{fffd}");
    }
}
