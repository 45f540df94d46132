//! Bounds on input, each well above real use. `docs/limits.md` lists them for users.

use std::time::Duration;

const MIB: u64 = 1 << 20;

/// A file that is streamed: waves, marker words, samples.
pub const STREAM_BYTES: u64 = 256 * 1024 * MIB;
/// `code.json`, a stats CSV, `occupancy.json` and other files whose content is kept.
pub const TABLE_BYTES: u64 = 1024 * MIB;
pub const CODE_OBJECT_BYTES: u64 = 2048 * MIB;
/// The machine code of one call of the disassembler.
pub const DISASSEMBLED_BYTES: u64 = 8 * MIB;
/// What the disassembler gets for each MiB of it.
pub const DISASSEMBLER_TIME: Duration = Duration::from_secs(20);
/// What compiling on save gets.
pub const COMPILER_TIME: Duration = Duration::from_secs(600);
/// One compressed offload bundle, unpacked.
pub const BUNDLE_BYTES: u64 = 16 * 1024 * MIB;
/// What the disassembler or the compiler prints.
pub const TOOL_OUTPUT_BYTES: u64 = 256 * MIB;
pub const SOURCE_BYTES: u64 = 32 * MIB;
pub const ASSEMBLY_BYTES: u64 = 256 * MIB;
/// The builds that an editor takes from a search of the workspace, and as many from Triton's cache.
pub const FOUND_BUILDS: usize = 64;
/// What a streamed file holds besides its rows.
pub const ENVELOPE_BYTES: usize = 4 * MIB as usize;
/// One row of a streamed file.
pub const ROW_BYTES: usize = 16 * 1024;
/// One row of a CSV, with its inline chain.
pub const CSV_ROW_BYTES: u64 = MIB;
/// Instructions in the functions that ran.
pub const INSTRUCTIONS: usize = 2_000_000;
/// Any one count in a row.
pub const COUNT: u64 = 1 << 53;
/// One wave's lifetime, in cycles: about eight seconds.
pub const WAVE_CYCLES: i64 = 1 << 34;
/// Waves that are launched in one raw trace file, on any CU.
pub const LAUNCHES: usize = 1 << 24;
/// Packet losses, context saves, clock readings and loaded code objects that are kept of one raw trace file.
pub const EVENTS: usize = 1 << 16;
/// A recorded source path.
pub const PATH_BYTES: usize = 4096;
/// Scopes open at once in one wave.
pub const SCOPE_DEPTH: usize = 128;
/// Distinct stacks of scopes in a capture, and likewise distinct points.
pub const SCOPE_STACKS: usize = 10_000;
/// Words after one marker. The longest address block has 133.
pub const PAYLOAD_WORDS: usize = 1024;

/// Folders that are searched for captures. Past this, the search stops and says so.
pub const FOLDERS: usize = 250_000;
