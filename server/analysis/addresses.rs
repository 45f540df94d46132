//! The address of every lane. It is `recorded` in the trace or `derived` from the code, and `model` judges both alike.

pub mod derived;
pub mod model;
pub mod recorded;
