//! Turns each wave's marker words into scope events and address blocks, as a stream.

mod block;
mod clock;
pub mod code;
mod decoder;
mod event;
mod kernels;
mod stream;
pub mod table;
mod wave;

pub use self::block::Block;
pub use self::clock::Clocks;
pub use self::decoder::{Decoder, EARLY};
pub use self::event::{Damage, Ending, Exit, MarkedWave, Sink};
pub use self::kernels::{KernelResolver, MarkedKernel, MarkedKernels};
pub use self::stream::MarkerStream;
pub use self::table::Mark;
