//! What tokens say, in terms that all GPU generations share.

/// A compute queue, from 0 to 7. Each has its own registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Queue(pub usize);

impl Queue {
    pub const COUNT: usize = 8;

    pub fn new(micro_engine: u32, pipe: u32) -> Self {
        Self((4 * micro_engine + pipe) as usize)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    ComputeRegister {
        queue: Queue,
        address: u32,
        value: u32,
    },
    /// A word that the profiler wrote into the trace.
    ProfilerWord(u32),
    /// Saving and restoring a wave send this too, and are no launch.
    WaveStart {
        queue: Queue,
        is_launch: bool,
    },
    PacketLoss,
}

/// The register that carries the profiler's words.
pub const PROFILER_REGISTER: u32 = 0xc342;

/// Why a file cannot be read, or no further.
#[derive(Debug)]
pub enum Fault {
    Io(std::io::Error),
    Empty,
    UnknownHeader,
    Gfx1250,
    /// A token is impossible.
    Garbled,
    TooManyLaunches,
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        Self::Io(error)
    }
}
