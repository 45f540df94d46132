//! As much of C++ as it takes to pad a `__shared__` array safely. It reads tokens and brackets, knows a
//! few harmless forms, and refuses all others.

mod forms;
mod globals;
mod padding;
mod tokens;
mod uses;
mod values;

pub use self::padding::{Padding, PaddingRequest, Refusal, pad};
pub use self::uses::Hazard;

#[cfg(test)]
mod tests;
