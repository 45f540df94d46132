use super::*;

/// Each old line's new number: negative when it changed, and 0 when it is gone.
fn mappings(old: &str, new: &str) -> Vec<i64> {
    let old = Text::new(old.replace('|', "\n"));
    let new = Text::new(new.replace('|', "\n"));
    let number = |map_line: &LineMapping| match *map_line {
        LineMapping::Same(line) => i64::from(line.get()),
        LineMapping::Changed(line) => -i64::from(line.get()),
        LineMapping::Gone => 0,
    };
    Alignment::new(&old, &new).mappings.iter().map(number).collect()
}

#[test]
fn lines_follow_insertions_edits_and_deletions() {
    assert_eq!(
        mappings("a();|float t[N][N];|b();|c();|d();", "// new|  a();|// why|float t[N][N + 1];|b();|d();"),
        [2, -4, 5, 0, 6]
    );
}

#[test]
fn a_moved_function_takes_its_braces_along() {
    assert_eq!(
        mappings("f() {|x;|}|g() {|y;|z;|w;|}|end", "g() {|y;|z;|w;|}|end|f() {|x;|}"),
        [7, 8, 9, 1, 2, 3, 4, 5, 6]
    );
}

#[test]
fn a_repeated_line_among_edits_is_dropped_when_it_could_be_either() {
    assert_eq!(mappings("a|b|p1|sync();|q2|sync();|r3|c|d", "a|b|x|sync();|y|c|d"), [1, 2, 0, 0, 0, 0, 0, 6, 7]);
    assert_eq!(mappings("a|b|p1|sync();|q2|c|d", "a|b|x|sync();|y|c|d"), [1, 2, -3, 4, -5, 6, 7]);
}

#[test]
fn a_rewritten_file_keeps_nothing() {
    assert_eq!(mappings("#pragma once|a|b|c|d|}", "#pragma once|w|x|y|z|}"), [0; 6]);
}

#[test]
fn latin_1_matches_an_editor_that_shows_replacement_marks() {
    let old = Text::from_bytes(b"x = 1; // caf\xe9\ny = 2;".into());
    for shown in ["x = 1; // caf\u{fffd}\ny = 2;", "x = 1; // café\ny = 2;"] {
        assert_eq!(
            Alignment::new(&old, &Text::new(shown.into())).map_line(Line::FIRST),
            LineMapping::Same(Line::FIRST)
        );
    }
}

#[test]
fn only_code_inside_a_range_touches_it() {
    let old = Text::new("top\nk() {\na;\nb;\n}".into());
    let touches = |new: &str| {
        let new = Text::new(new.into());
        Alignment::new(&old, &new).touches(&old, &new, &(Line::from_index(1)..=Line::from_index(4)))
    };
    assert!(!touches("new top\nmore\nk() {\n  a;\n\n// note\nb;\n}"));
    assert!(touches("top\nk() {\na;\nc;\nb;\n}"));
}

#[test]
fn random_edits_never_leave_a_current_number_on_other_text() {
    const REPEATED: [&str; 4] = ["}", "__syncthreads();", "", "} // größe"];
    let mut rng = fastrand::Rng::with_seed(6);
    let mut serial = 0;
    let mut fresh = |rng: &mut fastrand::Rng| {
        serial += 1;
        if rng.u8(..3) == 0 {
            rng.choice(REPEATED).unwrap().to_owned()
        } else {
            format!("v{serial} = λ(\"{}\");", rng.choice(['é', '波', '🌊']).unwrap())
        }
    };
    for _ in 0..500 {
        let old: Vec<String> = (0..rng.usize(40..90)).map(|_| fresh(&mut rng)).collect();
        // Each line remembers which old one it is, until it is edited.
        let mut new: Vec<(Option<usize>, String)> =
            old.iter().cloned().enumerate().map(|(index, line)| (Some(index), line)).collect();
        for _ in 0..rng.usize(1..8) {
            let at = rng.usize(..new.len() - 3);
            match rng.u8(..5) {
                0 => new.insert(at, (None, fresh(&mut rng))),
                1 => drop(new.drain(at..at + rng.usize(1..3))),
                2 => new[at] = (None, format!("{}ß", new[at].1)),
                3 => new[at].1.insert_str(0, "\t  "),
                _ => new[at..].rotate_left(rng.usize(1..4)),
            }
        }
        let ending = if rng.bool() { "\r\n" } else { "\n" };
        let lines: Vec<&str> = new.iter().map(|(_, line)| line.as_str()).collect();
        let alignment = Alignment::new(&Text::new(old.join("\n")), &Text::new(lines.join(ending)));
        for (index, text) in old.iter().enumerate() {
            let map_line = alignment.map_line(Line::from_index(index));
            if let LineMapping::Same(line) = map_line {
                assert_eq!(lines[line.index()].trim(), text);
                assert_eq!(alignment.origin(line), Some(Line::from_index(index)));
            }
            let untouched = new.iter().position(|(origin, _)| *origin == Some(index));
            if let Some(at) = untouched.filter(|_| !REPEATED.contains(&text.as_str())) {
                assert_eq!(map_line, LineMapping::Same(Line::from_index(at)));
            }
        }
    }
}

/// A text's lines, as they are edited in an editor.
struct Typist {
    old: Text,
    text: Text,
    cache: AlignmentCache,
}

impl Typist {
    fn new(lines: &[String]) -> Self {
        let content: String = lines.iter().map(|line| format!("{line}\n")).collect();
        let typist = Self { old: Text::new(content.clone()), text: Text::new(content), cache: Default::default() };
        typist.cache.align(&typist.old, &typist.text);
        typist
    }

    fn replace(&mut self, lines: Range<usize>, with: &[String]) -> std::sync::Arc<Alignment> {
        let bytes = self.text.start(Line::from_index(lines.start))..self.text.start(Line::from_index(lines.end));
        self.text = self.text.edited(bytes, &with.iter().map(|line| format!("{line}\n")).collect::<String>());
        self.cache.align(&self.old, &self.text)
    }
}

#[test]
fn while_typing_cutting_and_pasting_each_statement_keeps_its_number_and_no_other_gets_it() {
    let mut rng = fastrand::Rng::with_seed(17);
    for _ in 0..200 {
        let line = |index: usize| {
            if index.is_multiple_of(3) {
                ["}", "sync();", ""][index / 3 % 3].to_owned()
            } else {
                format!("v{index} = 1;")
            }
        };
        let old: Vec<String> = (0..rng.usize(60..90)).map(line).collect();
        let mut typist = Typist::new(&old);
        let mut lines = old.clone();
        let mut clipboard = Vec::new();
        for step in 0..20 {
            let at = rng.usize(..lines.len() - 3);
            let (range, with) = match rng.u8(..4) {
                0 => (at..at, vec![format!("new{step}();")]),
                1 => (at..at + 1, vec![format!("{}x", lines[at])]),
                2 => {
                    clipboard = lines[at..at + rng.usize(1..4)].to_vec();
                    (at..at + clipboard.len(), Vec::new())
                }
                _ => (at..at, std::mem::take(&mut clipboard)),
            };
            let alignment = typist.replace(range.clone(), &with);
            lines.splice(range, with);
            let mut unchanged = 0;
            for (index, text) in old.iter().enumerate() {
                let mapping = alignment.map_line(Line::from_index(index));
                if let Some(at) = lines.iter().position(|line| line == text).filter(|_| text.starts_with('v')) {
                    assert_eq!(mapping, LineMapping::Same(Line::from_index(at)));
                }
                if let LineMapping::Same(line) = mapping {
                    assert_eq!(lines.get(line.index()).map_or("", String::as_str), text);
                    unchanged += usize::from(is_statement(text));
                }
                assert!(mapping.line().is_none_or(|line| alignment.origin(line) == Some(Line::from_index(index))));
            }
            assert_eq!(alignment.survivors, unchanged);
            assert_eq!(
                alignment.origins.iter().flatten().count(),
                alignment.mappings.iter().filter_map(|it| it.line()).count()
            );
        }
    }
}

#[test]
fn keystrokes_far_apart_in_repeated_lines_cost_no_other_line_its_number() {
    let old: Vec<String> = (0..1000).map(|index| format!("acc += x[{}];", index % 4)).collect();
    let mut typist = Typist::new(&old);
    typist.replace(10..11, &["acc -= x[2];".into()]);
    let alignment = typist.replace(900..900, &["// note".into()]);
    for index in (0..1000).filter(|&index| index != 10) {
        let expected = Line::from_index(index + usize::from(index >= 900));
        assert_eq!(alignment.map_line(Line::from_index(index)), LineMapping::Same(expected));
    }
    assert_eq!(alignment.map_line(Line::from_index(10)), LineMapping::Changed(Line::from_index(10)));
}

#[test]
fn deleting_a_file_line_by_line_and_typing_another_ends_as_a_rewrite() {
    let old: Vec<String> = (0..8).map(|index| format!("v{index};")).collect();
    let mut typist = Typist::new(&old);
    let rewritten: Vec<bool> =
        (0..8).map(|index| typist.replace(index..index + 1, &[format!("other{index}();")]).is_rewritten()).collect();
    assert_eq!(rewritten, [false, false, false, false, false, false, true, true]);
}
