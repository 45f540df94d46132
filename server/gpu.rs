//! Hardware facts, and instructions parsed from their disassembly. Nothing here knows of files.

pub mod global;
pub mod inference;
mod instruction;
mod lanes;
pub mod lds;
pub mod matrix;
pub mod occupancy;
mod register_set;
pub mod semantics;
pub(crate) mod spelling;
mod target;
pub mod throughput;
mod units;
pub mod vector_use;

pub use self::instruction::{
    AccessKind, BranchCondition, Class, Direction, Flow, Instruction, Memory, Modifier, Opcode, Operand, OperandKind,
    Register, Space, Traced, waitcnt,
};
pub use self::lanes::{Grade, Lanes, members};
pub use self::register_set::RegisterSet;
pub use self::target::{Family, Generation, Target};
pub use self::units::{Address, Cycles, Time};
