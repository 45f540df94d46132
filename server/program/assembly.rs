//! Assembly as compilers and people write it, reduced to what it puts in the code section.
//!
//! Comments go first. The lines are then read in order as an assembler would read them: conditions choose lines,
//! macros and repeats are expanded, and constant expressions in operands become numbers. What cannot be worked out
//! stays as it was written, and [`is_spelling_of`] lets it stand for anything.

mod expression;
mod macros;
mod reader;

use rustc_hash::FxHashMap;

pub use crate::gpu::spelling::is_spelling_of;

impl Assembly {
    /// Any text gives an assembly, if only an empty one.
    pub fn parse<'a>(lines: impl Iterator<Item = &'a str>) -> Self {
        reader::read(lines)
    }
}

#[derive(Debug, Default)]
pub struct Assembly {
    pub statements: Vec<Statement>,
    pub labels: FxHashMap<String, Label>,
    /// The first line whose effect is unknown, such as an `.include`.
    pub unfollowed: Option<usize>,
}

#[derive(Clone, Copy, Debug)]
pub struct Label {
    pub line: usize,
    /// The index of the statement that follows it.
    pub statement: usize,
    /// A label that is defined several times does not say where a branch leads.
    pub is_unique: bool,
}

#[derive(Debug)]
pub struct Statement {
    /// Its own line, then that of each macro call that it came through.
    pub lines: Box<[usize]>,
    pub content: Content,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Content {
    Instruction(String),
    /// This many bytes of data, which can be padding or an instruction that the assembler did not know.
    Bytes(u64),
    /// Padding up to a multiple of this many bytes.
    Align(u64),
    /// The `.size` that ends a function.
    End,
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each instruction with its lines, counted from 1.
    fn read(text: &str) -> Vec<String> {
        let spell = |statement: &Statement| {
            let lines: Vec<String> = statement.lines.iter().map(|line| (line + 1).to_string()).collect();
            let Content::Instruction(text) = &statement.content else { return None };
            Some(format!("{text} @{}", lines.join("<")))
        };
        Assembly::parse(text.lines()).statements.iter().filter_map(spell).collect()
    }

    #[test]
    fn comments_labels_and_other_sections_hold_no_instructions() {
        let text = "k: s_nop 0 ; one\n/* s_nop 1\n*/ a: b: s_nop 2 // two\n# s_nop 3\n.section .rodata\ns_nop 4\n\
                    .asciz \"/*\"\n.text\n.amdgpu_metadata\nname: k\n.end_amdgpu_metadata\ns_endpgm";
        assert_eq!(read(text), ["s_nop 0 @1", "s_nop 2 @3", "s_endpgm @12"]);
    }

    #[test]
    fn macros_repeats_conditions_and_symbols_are_worked_out() {
        let text = ".set base, 4\n.macro load n, at=8\nds_read_b32 v[base + \\n], v0 offset:\\at * 2\n.endm\n\
                    i = 0\n.rept 2\nload i\ni = i + 1\n.endr\n.if base > 4\ns_nop 1\n.elseif base == 4\n\
                    load at=1, n=3\n.else\ns_nop 2\n.endif\n.irp r, 1, 2\ns_mov_b32 s\\r, far\n.endr";
        let expected = [
            "ds_read_b32 v[4], v0 offset:16 @3<7",
            "ds_read_b32 v[5], v0 offset:16 @3<7",
            "ds_read_b32 v[7], v0 offset:2 @3<13",
            "s_mov_b32 s1, far @18",
            "s_mov_b32 s2, far @18",
        ];
        assert_eq!(read(text), expected);
    }

    #[test]
    fn an_endless_expansion_stops_and_says_where() {
        let doubling = ".macro m a\nm \\a\\a\n.endm\nm x";
        for text in [".rept 99999999999\n.endr", ".macro m\nm\nm\n.endm\nm", doubling] {
            assert!(Assembly::parse(text.lines()).unfollowed.is_some(), "{text}");
        }
    }
}
