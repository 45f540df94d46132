//! The macros, constants, aliases and functions that the files define outside any function.

use rustc_hash::FxHashMap;

use super::tokens::{File, Function, is_name};

/// Bounds the work on macros and aliases that refer to each other.
const MOST_DEPTH: usize = 8;
const MOST_WORDS: usize = 200;

pub enum Definition<'a> {
    Macro(Vec<&'a str>),
    /// Its type and its value.
    Constant(Vec<&'a str>, Vec<&'a str>),
    Alias(Vec<&'a str>),
}

pub struct Globals<'a> {
    pub files: &'a [File<'a>],
    /// `None` for a name that is defined twice, or that the compiler's command line may set.
    pub definitions: FxHashMap<&'a str, Option<Definition<'a>>>,
    /// Every overload and prototype.
    pub functions: FxHashMap<&'a str, Vec<Function>>,
}

impl<'a> Globals<'a> {
    pub fn new(files: &'a [File<'a>]) -> Self {
        let mut globals = Self { files, definitions: FxHashMap::default(), functions: FxHashMap::default() };
        let mut define = |name, definition| {
            globals.definitions.entry(name).and_modify(|known| *known = None).or_insert(definition);
        };
        for (index, file) in files.iter().enumerate() {
            for (name, body) in &file.macros {
                let is_tested = files.iter().any(|file| file.tested.contains(name));
                define(*name, (!is_tested).then(|| Definition::Macro(body.clone())));
            }
            for at in (0..file.tokens.len()).filter(|&at| is_name(file.text(at)) && file.is_global(at)) {
                let head = || file.texts(file.statement_start(at)..at);
                match file.text(at + 1) {
                    "(" => globals.functions.entry(file.text(at)).or_default().extend(file.function(index, at)),
                    ";" if head().starts_with(&["typedef"]) => {
                        define(file.text(at), Some(Definition::Alias(head().split_off(1))));
                    }
                    "=" if head() == ["using"] => define(file.text(at), file.initializer(at).map(Definition::Alias)),
                    "=" => {
                        let is_fixed = |_: &_| head().iter().any(|word| matches!(*word, "const" | "constexpr"));
                        let kind = head().into_iter().take_while(|word| is_qualifier(word) || is_builtin(word));
                        let value = file.initializer(at).filter(is_fixed);
                        define(file.text(at), value.map(|value| Definition::Constant(kind.collect(), value)));
                    }
                    _ => {}
                }
            }
        }
        globals
    }

    /// Replaces macros as text, since `#define N 1 << 5` has no value of its own in `N + 1`.
    pub fn expand(&self, words: &[&'a str]) -> Option<Vec<&'a str>> {
        self.replace(words, false)
    }

    fn replace(&self, words: &[&'a str], takes_aliases: bool) -> Option<Vec<&'a str>> {
        let replace = |word: &&'a str| match self.definitions.get(word) {
            Some(Some(Definition::Macro(body))) => body.clone(),
            Some(Some(Definition::Alias(body))) if takes_aliases => body.clone(),
            _ => vec![*word],
        };
        let mut words = words.to_vec();
        for _ in 0..MOST_DEPTH {
            let next: Vec<&str> = words.iter().flat_map(replace).take(MOST_WORDS).collect();
            if next == words {
                return (next.len() < MOST_WORDS).then_some(next);
            }
            words = next;
        }
        None
    }

    /// In bytes, for a number or a vector of numbers.
    pub fn size_of(&self, type_words: &[&'a str]) -> Option<u64> {
        let mut words = self.replace(type_words, true)?;
        words.retain(|word| !is_qualifier(word));
        match words[..] {
            ["unsigned"] => Some(4),
            [name] | ["unsigned" | "signed", name] | ["unsigned", name @ "long", "long"] => builtin_size(name),
            _ => None,
        }
    }

    /// No value of these types can refer to another variable, but by a pointer that `&` made.
    pub fn is_type(&self, word: &'a str) -> bool {
        is_builtin(word) || self.size_of(&[word]).is_some()
    }
}

pub fn is_qualifier(word: &str) -> bool {
    matches!(word, "const" | "constexpr" | "volatile" | "static" | "__shared__" | "__restrict__" | "__restrict")
}

fn is_builtin(word: &str) -> bool {
    matches!(word, "unsigned" | "signed" | "void" | "auto") || builtin_size(word).is_some()
}

/// The size of one of the types of C++ or HIP, vectors such as `float4` included.
fn builtin_size(name: &str) -> Option<u64> {
    let scalar = |name: &str| match name {
        "bool" | "char" | "uchar" | "int8_t" | "uint8_t" => Some(1),
        "short" | "ushort" | "int16_t" | "uint16_t" | "half" | "__half" | "_Float16" | "__fp16" => Some(2),
        "__bf16" | "hip_bfloat16" | "__hip_bfloat16" => Some(2),
        "int" | "uint" | "float" | "int32_t" | "uint32_t" => Some(4),
        "long" | "ulong" | "double" | "int64_t" | "uint64_t" | "size_t" => Some(8),
        _ => None,
    };
    let vector = |suffix: char, count: u64| Some(scalar(name.strip_suffix(suffix)?)? * count);
    scalar(name).or_else(|| vector('2', 2)).or_else(|| vector('4', 4))
}
