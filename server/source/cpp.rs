//! As much of C++ as it takes to pad a `__shared__` array safely. It reads tokens and brackets, and
//! refuses whatever it does not recognise.

mod constants;
mod padding;
mod tokens;
mod uses;

pub use padding::{Padding, PaddingRequest, Refusal, pad};
pub use uses::Hazard;

#[cfg(test)]
mod tests;
