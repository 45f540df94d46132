//! A machine that computes with what is known of a wave's registers.

mod arithmetic;
pub mod known;
pub mod machine;
mod mask;
pub mod partition;
pub mod registers;
pub mod value;
