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

pub use block::Block;
pub use clock::Clocks;
pub use decoder::{Decoder, EARLY};
pub use event::{Damage, Ending, Exit, MarkedWave, Sink};
pub use kernels::{KernelResolver, MarkedKernel, MarkedKernels};
pub use stream::MarkerStream;
pub use table::Mark;
