//! Functions' names as people read them.

use std::fmt;

/// A mangled name. Demangling a longer one can take very long.
pub const SYMBOL_BYTES: usize = 16 * 1024;
/// The same once demangled. A few hundred bytes of back-references can stand for terabytes.
pub const NAME_BYTES: usize = 256 * 1024;

/// For display only: lookups must use the mangled name.
pub fn demangle(symbol: &str) -> String {
    struct Bounded(String);
    impl fmt::Write for Bounded {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.push_str(text);
            if self.0.len() > NAME_BYTES { Err(fmt::Error) } else { Ok(()) }
        }
    }
    let demangled = || {
        let mut name = Bounded(String::new());
        cpp_demangle::Symbol::new(symbol).ok()?.structured_demangle(&mut name, &Default::default()).ok()?;
        Some(name.0)
    };
    let mangled = symbol.starts_with("_Z") && symbol.len() <= SYMBOL_BYTES;
    mangled.then(demangled).flatten().unwrap_or_else(|| symbol.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `f(P<int, int>, P<P<int, int>, P<int, int>>, …)`, each parameter twice as long as the last.
    fn doubling(levels: u32) -> String {
        let back = |level: u32| char::from_digit(level, 36).unwrap().to_ascii_uppercase();
        (0..levels).fold("_Z1f1PIiiE".to_owned(), |symbol, level| format!("{symbol}S_IS{0}_S{0}_E", back(level)))
    }

    #[test]
    fn a_name_that_would_be_endless_stays_mangled() {
        assert_eq!(demangle(&doubling(1)), "f(P<int, int>, P<P<int, int>, P<int, int> >)");
        assert_eq!(demangle(&doubling(35)), doubling(35));
    }
}
