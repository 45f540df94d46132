//! Hardware facts, and instructions parsed from their disassembly. Nothing here knows of files.

pub mod assembly;
pub mod global;
mod instruction;
mod lanes;
pub mod lds;
pub mod matrix;
pub mod occupancy;
pub mod program;
pub mod semantics;
mod target;
mod units;

pub use instruction::{
    AccessKind, BranchCondition, Class, Direction, Flow, Instruction, Memory, Modifier, Opcode, Operand, OperandKind,
    Register, Space, waitcnt,
};
pub use lanes::{Grade, Lanes, members};
pub use target::{Family, Generation, Target};
pub use units::{Address, Cycles, Time};
