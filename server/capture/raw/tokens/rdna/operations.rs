//! What the operation in an RDNA instruction token stands for.

use super::Version;
use crate::capture::raw::engine::record::Kind;
use crate::capture::raw::tokens::bits::field;
use crate::gpu::Time;

pub const INDIRECT_JUMP: u32 = 5;
pub const TRAPS: [u32; 2] = [6, 8];
/// Before gfx12 this is `s_barrier`.
pub const INTERNAL: u32 = 19;

/// By operation: its kind, and the cycles that it takes to issue. The neighbouring SIMD's work has no entry.
pub fn table(version: Version, header: u64) -> [Option<(Kind, Time)>; 256] {
    let rate = field(header, 28, if version == Version::Gfx10 { 31 } else { 30 });
    let double = 1 << rate.saturating_sub(1);
    let derated = double << field(header, 33, 35);
    std::array::from_fn(|operation| describe(version, operation, double, derated))
}

/// `double` and `derated` are the cycles of double-precision operations on this GPU.
fn describe(version: Version, operation: usize, double: Time, derated: Time) -> Option<(Kind, Time)> {
    const VECTOR: [Time; 9] = [1, 4, 1, 2, 4, 16, 1, 1, 1];
    const MEMORY: [Time; 8] = [1, 2, 1, 2, 3, 4, 5, 6];
    const SHORT: [Time; 6] = [1, 1, 2, 3, 4, 5];
    let over = |first: usize| (operation - first) as Time;
    Some(match (version, operation) {
        (Version::Gfx10, 114..) | (Version::Gfx11, 120..) | (Version::Gfx12, 16 | 17) => return None,
        (_, 0 | 5 | 7 | 112 | 113 | 114 | 135..=137) => (Kind::Scalar, 1),
        (_, 152) => (Kind::Scalar, 3),
        (_, 155) => (Kind::Scalar, 2),
        (_, 156) => (Kind::Scalar, 5),
        (_, 1 | 2 | 150 | 151) => (Kind::ScalarMemory, 1),
        (_, 3) => (Kind::Taken, 1),
        (_, 4) => (Kind::NotTaken, 1),
        (_, 9 | 122 | 138) => (Kind::Message, 1),
        (Version::Gfx10, 12..=17) => (Kind::Vector, VECTOR[operation - 10] * double),
        (Version::Gfx11, 10 | 15) | (_, 146) => (Kind::Vector, double),
        (_, 10..=18) => (Kind::Vector, VECTOR[operation - 10]),
        (_, 115 | 153) => (Kind::Vector, 1),
        (_, 116) => (Kind::Vector, 2),
        (_, 140..=143) => (Kind::Vector, 8 << over(140)),
        (_, 147) => (Kind::Vector, derated),
        (Version::Gfx10, 28 | 29) => return None,
        (Version::Gfx10, 30..=34) => (Kind::Flat, 1 + over(30)),
        (Version::Gfx10, 35..=40) => (Kind::VectorMemory, SHORT[operation - 35]),
        (_, 28..=32) => (Kind::Flat, 2 + over(28)),
        (_, 33..=40) => (Kind::VectorMemory, MEMORY[operation - 33]),
        (_, 41..=46) => (Kind::Lds, SHORT[operation - 41]),
        (_, 110 | 111) => (Kind::Lds, 1),
        (_, 47..=54) => (Kind::VectorMemory, MEMORY[operation - 47]),
        (_, 55..=66) => (Kind::VectorMemory, 1 + over(55)),
        (_, 68..=71) => (Kind::VectorMemory, 1 + over(68)),
        (_, 72..=78) => (Kind::VectorMemory, 2 + over(72)),
        (_, 222..) => (Kind::VectorMemory, over(221)),
        (_, 103..=106) => (Kind::RayTracing, [8, 9, 11, 12][operation - 103]),
        (Version::Gfx11, 118) => (Kind::Lds, 6),
        (_, 118) => (Kind::RayTracing, 6),
        (_, 121) => (Kind::RayTracing, 10),
        _ => return None,
    })
}
