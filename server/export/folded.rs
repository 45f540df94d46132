//! `kernel;outer;inner CYCLES`, as flamegraph.pl, inferno and speedscope read it.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::flame::Graph;
use crate::gpu::Cycles;

pub(super) fn write(graphs: &[Graph], out: &mut dyn Write) -> io::Result<()> {
    // Frames that differ only in their place are one frame here.
    let mut lines: BTreeMap<String, Cycles> = BTreeMap::new();
    for graph in graphs {
        for (stack, &cost) in &graph.stacks {
            let names: Vec<String> = [&graph.kernel].into_iter().chain(stack).map(|frame| spell(&frame.name)).collect();
            *lines.entry(names.join(";")).or_default() += cost;
        }
    }
    lines.iter().try_for_each(|(stack, cost)| writeln!(out, "{stack} {}", cost.0))
}

/// The format has no escapes, so what it would take for structure becomes a look-alike.
fn spell(name: &str) -> String {
    let mut spelled = String::new();
    for c in name.chars() {
        match c {
            ';' => spelled.push('；'),
            c if c.is_control() || (c.is_whitespace() && c != ' ') => spelled.extend(c.escape_default()),
            c => spelled.push(c),
        }
    }
    // Readers take a second number at a line's end for a second column, and trim spaces.
    if let Some((head, last)) = spelled.rsplit_once(' ')
        && last.chars().all(|c| c.is_ascii_digit() || c == '.')
    {
        return format!("{head}\u{a0}{last}");
    }
    if spelled.is_empty() { "\"\"".to_owned() } else { spelled }
}

#[cfg(test)]
mod tests {
    use super::spell;

    #[test]
    fn names_cannot_become_structure() {
        let spelled = ["a;b", "two\nlines", "phase 2", "f(int, float)", "say \"hi\"", ""].map(spell);
        assert_eq!(spelled, ["a；b", r"two\nlines", "phase\u{a0}2", "f(int, float)", "say \"hi\"", "\"\""]);
    }
}
