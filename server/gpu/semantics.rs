//! What an instruction does to the registers, as expressions over a few 32-bit operations.
//!
//! Only what addresses are made of is spelled out: integer arithmetic, comparisons and lane masks.
//! Any other known instruction states what it writes and which inputs that depends on. An instruction
//! of no known family has no semantics, since it might write anything.

mod access;
mod effects;
mod expr;
mod operands;
mod scalar;
mod vector;

pub use self::access::{Access, BufferCheck, reads_aperture};
pub use self::effects::Effect;
pub use self::expr::{BinaryOp, Comparison, Expr, Test, UnaryOp};

use super::{Class, Flow, Generation, Instruction, Register};

#[derive(Clone, Debug)]
pub enum Semantics {
    /// All inputs are read before anything is written.
    Compute(Vec<Write>),
    Access(Box<Access>),
    Unknown,
}

#[derive(Clone, Debug)]
pub enum Write {
    /// A vector register is written in the active lanes only.
    Register(Register, Expr),
    /// One bit for each lane, in as many scalar registers as the wave needs. Inactive lanes get 0.
    Mask(Register, Test),
    Scc(Test),
    /// SCC tells whether these registers hold any set bit after the other writes.
    SccFromResult {
        first: Register,
        count: u16,
    },
    /// One lane of a vector register, whether or not it is active.
    Lane {
        register: u16,
        lane: Expr,
        value: Expr,
    },
    /// Vector registers that receive data from other lanes.
    CrossLane {
        first: u16,
        count: u16,
    },
}

impl Semantics {
    pub fn of(instruction: &Instruction, generation: Generation) -> Self {
        if let Some(memory) = instruction.memory {
            return Self::Access(Box::new(Access::of(instruction, memory, generation)));
        }
        let writes = match instruction.class {
            Class::Vector => vector::writes(instruction, generation),
            Class::Matrix => Some(vector::cross_lane(instruction.operand(0))),
            Class::Scalar if matches!(instruction.flow, Flow::Jump | Flow::Branch { .. }) => Some(Vec::new()),
            Class::Scalar | Class::ScalarMemory => scalar::writes(instruction),
            // Swizzles, counters and the like return something in their first operand, if they have one.
            Class::Lds if instruction.mnemonic().contains("bvh") => None,
            Class::Lds => Some(vector::cross_lane(instruction.operand(0))),
            Class::Barrier
                if instruction.mnemonic().ends_with("isfirst") || instruction.mnemonic().ends_with("leave") =>
            {
                Some(vec![Write::Scc(Test::Unmodelled(Vec::new()))])
            }
            Class::Global | Class::Scratch | Class::Barrier | Class::Wait | Class::Sleep | Class::End => {
                Some(Vec::new())
            }
            Class::Other => None,
        };
        writes.map_or(Self::Unknown, Self::Compute)
    }
}
