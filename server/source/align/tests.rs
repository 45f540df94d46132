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
