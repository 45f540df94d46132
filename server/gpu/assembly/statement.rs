//! What is kept of an assembly file. Lines count from 0.

use rustc_hash::FxHashMap;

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
