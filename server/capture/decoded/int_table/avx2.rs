//! Plain rows, with no branch that depends on a number's length.
//!
//! A table has few shapes, such as `,[#####,#,###,###,##]`. The scalar scanner vets a shape once.
//! From then on, one comparison checks a whole row against it, and two shuffles line up the digits
//! of all its numbers.

use std::arch::x86_64::*;
use std::cell::RefCell;
use std::ops::Range;

use bytemuck::cast;

use super::{BATCH_BYTES, plain};

/// The longest row that has a shape.
const ROW: usize = 64;
/// The bytes that one shuffle can reach.
const LANE: usize = 16;
const COLUMNS: usize = 6;
const SHAPES: usize = 256;
/// How many rows' ends are taken from a block without a look at whether it has as many.
const AT_ONCE: usize = 4;

/// A row, and whatever follows it.
type Window = [u8; ROW + LANE];

/// The columns that share each lane, for rows of `columns`. A lone one may have 16 digits, and each of a pair 8.
const fn lanes(columns: usize) -> [&'static [usize]; 4] {
    if columns == COLUMNS { [&[0], &[1], &[2, 3], &[4, 5]] } else { [&[0], &[], &[1, 2], &[3, 4]] }
}

thread_local! {
    static SCANNER: RefCell<Scanner> =
        RefCell::new(Scanner { known: Default::default(), ends: vec![0; BATCH_BYTES + AT_ONCE] });
}

struct Scanner {
    /// For rows of fewer columns than the most, and for the others.
    known: [Vec<Shape>; 2],
    /// Where each row's last byte is.
    ends: Vec<u16>,
}

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Shape {
    /// The least that each byte may be, and how much more.
    least: [u8; ROW],
    leeway: [u8; ROW],
    /// For each lane, which of its bytes goes to each decimal place.
    places: [[u8; LANE]; 4],
    /// Where each lane begins in the row.
    starts: [usize; 4],
    columns: u8,
}

/// Replaces `batch` with plain rows from the start of `bytes`, and gives how many bytes they had. It leaves the last few.
pub fn rows<const N: usize>(bytes: &[u8], batch: &mut Vec<[i64; N]>) -> usize {
    let has_features = is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("popcnt");
    if N > COLUMNS || !has_features {
        return 0;
    }
    #[expect(unsafe_code, reason = "`scan` is safe code, and the processor has the features that it is compiled for")]
    SCANNER.with_borrow_mut(|scanner| unsafe { scan(scanner, bytes, batch) })
}

/// Finding the rows' ends apart from reading them lets the processor overlap many rows.
#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
fn scan<const N: usize>(scanner: &mut Scanner, bytes: &[u8], batch: &mut Vec<[i64; N]>) -> usize {
    let known = &mut scanner.known[usize::from(N == COLUMNS)];
    known.resize(SHAPES, Shape::NONE);
    let Some(known) = known.first_chunk_mut::<SHAPES>() else { return 0 };
    let count = find_ends(bytes, &mut scanner.ends);
    let (mut start, mut taken) = (0, 0);
    batch.resize(count, [0; N]);
    for (row, &last) in batch.iter_mut().zip(&scanner.ends) {
        let Some(window) = bytes.get(start..start + size_of::<Window>()).and_then(<[u8]>::first_chunk) else { break };
        let length = usize::from(last) + 1 - start;
        let place = hash(window, length);
        let shape = if known[place].fits(window) { Some(&known[place]) } else { find(known, place, window, N) };
        if let Some(shape) = shape.filter(|shape| usize::from(shape.columns) >= N) {
            row.copy_from_slice(&shape.numbers::<N>(window)[..N]);
        } else if let Some((numbers, _)) = odd_row(bytes, start) {
            *row = numbers;
        } else {
            break;
        }
        start += length;
        taken += 1;
    }
    batch.truncate(taken);
    start
}

/// Gives how many there are.
#[inline]
#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
fn find_ends(bytes: &[u8], ends: &mut [u16]) -> usize {
    let mut count = 0;
    for (first, block) in (0..).step_by(ROW).zip(bytes.as_chunks::<ROW>().0) {
        let [low, high]: [__m256i; 2] = cast(*block);
        let brackets = |half| _mm256_movemask_epi8(_mm256_cmpeq_epi8(half, _mm256_set1_epi8(b']' as i8))) as u32;
        let mut bits = u64::from(brackets(low)) | u64::from(brackets(high)) << 32;
        let mut next = count;
        count += bits.count_ones() as usize;
        // How many rows a block has cannot be predicted, but that they are few can.
        while next < count {
            for end in &mut ends[next..next + AT_ONCE] {
                *end = first + bits.trailing_zeros() as u16;
                bits &= bits.wrapping_sub(1);
            }
            next += AT_ONCE;
        }
    }
    count
}

/// A row that is too long for a shape, or has a number that is.
#[inline(never)]
fn odd_row<const N: usize>(bytes: &[u8], start: usize) -> Option<([i64; N], usize)> {
    plain::row(bytes, start)
}

/// Two shapes with one hash can both stay.
#[cold]
#[target_feature(enable = "avx2,bmi1")]
fn find<'a>(known: &'a mut [Shape; SHAPES], place: usize, window: &Window, columns: usize) -> Option<&'a Shape> {
    if known[place ^ 1].fits(window) {
        return Some(&known[place ^ 1]);
    }
    known[place ^ 1] = std::mem::replace(&mut known[place], Shape::learn(window, columns)?);
    Some(&known[place])
}

/// Of the row's length, and of where its first digits are.
#[inline]
#[target_feature(enable = "avx2,bmi1,bmi2")]
fn hash(window: &Window, length: usize) -> usize {
    let digits = _mm256_movemask_epi8(_mm256_cmpgt_epi8(cast(part::<32>(window, 0)), _mm256_set1_epi8(b'0' as i8 - 1)));
    let key = _bzhi_u32(digits as u32, length as u32) ^ length as u32;
    (key.wrapping_mul(0x9e37_79b9) >> (32 - SHAPES.ilog2())) as usize
}

#[inline(always)]
fn part<const LENGTH: usize>(window: &Window, start: usize) -> [u8; LENGTH] {
    window[start % ROW..].first_chunk().copied().unwrap_or([0; LENGTH])
}

impl Shape {
    /// A shuffle fills such a place with 0.
    const NO_DIGIT: u8 = 0x80;
    /// Fits no row, since a row has brackets.
    const NONE: Self =
        Self { least: [0; ROW], leeway: [0; ROW], places: [[Self::NO_DIGIT; LANE]; 4], starts: [0; 4], columns: 0 };

    fn learn(window: &Window, wanted: usize) -> Option<Self> {
        let (_, length) = plain::row::<1>(&window[..ROW], 0)?;
        let mut shape = Self { leeway: [u8::MAX; ROW], ..Self::NONE };
        let (mut numbers, mut at): ([Range<usize>; COLUMNS], usize) = Default::default();
        for run in window[..length].chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit()) {
            for (index, &byte) in run.iter().enumerate() {
                (shape.least[at + index], shape.leeway[at + index]) = match byte {
                    b'0'..=b'9' if index == 0 && run.len() > 1 => (b'1', 8),
                    b'0'..=b'9' => (b'0', 9),
                    _ => (byte, 0),
                };
            }
            if let Some(number) = numbers.get_mut(usize::from(shape.columns)).filter(|_| run[0].is_ascii_digit()) {
                *number = at..at + run.len();
                shape.columns += 1;
            }
            at += run.len();
        }
        for (lane, columns) in lanes(wanted).into_iter().enumerate().filter(|(_, columns)| !columns.is_empty()) {
            let start = numbers[columns[0]].start;
            shape.starts[lane] = start;
            for (places, &column) in shape.places[lane].chunks_mut(LANE / columns.len()).zip(columns) {
                let digits = numbers[column].clone();
                if digits.len() > places.len() || digits.end > start + LANE {
                    return None;
                }
                for (place, digit) in places.iter_mut().rev().zip(digits.rev()) {
                    *place = (digit - start) as u8;
                }
            }
        }
        Some(shape)
    }

    #[inline]
    #[target_feature(enable = "avx2,bmi1")]
    fn fits(&self, window: &Window) -> bool {
        let [bytes, least, leeway]: [[__m256i; 2]; 3] = cast([part(window, 0), self.least, self.leeway]);
        let excess = |half: usize| _mm256_subs_epu8(_mm256_sub_epi8(bytes[half], least[half]), leeway[half]);
        let excess = _mm256_or_si256(excess(0), excess(1));
        _mm256_testz_si256(excess, excess) == 1
    }

    #[inline]
    #[target_feature(enable = "avx2,bmi1")]
    fn numbers<const N: usize>(&self, window: &Window) -> [i64; COLUMNS] {
        // Digits join into twos, fours and eights, each time by multiplying and adding neighbours.
        let fours = |lane: usize| {
            let bytes = |lane: usize| cast(part::<LANE>(window, self.starts[lane]));
            let bytes =
                _mm256_set_m128i(bytes(if lanes(N)[lane + 1].is_empty() { lane } else { lane + 1 }), bytes(lane));
            let digits = _mm256_and_si256(bytes, _mm256_set1_epi8(0x0f));
            let digits = _mm256_shuffle_epi8(digits, cast::<_, [__m256i; 2]>(self.places)[lane / 2]);
            let twos = _mm256_maddubs_epi16(digits, _mm256_set1_epi16((1 << 8) | 10));
            _mm256_madd_epi16(twos, _mm256_set1_epi32((1 << 16) | 100))
        };
        let eights = _mm256_madd_epi16(_mm256_packus_epi32(fours(0), fours(2)), _mm256_set1_epi32((1 << 16) | 10_000));
        let [first, _, second, _]: [u64; 4] = cast(eights);
        let sixteen = |halves: u64| ((halves & 0xffff_ffff) * 100_000_000 + (halves >> 32)).cast_signed();
        let [a, b, c, d]: [i64; 4] = cast(_mm256_unpackhi_epi32(eights, _mm256_setzero_si256()));
        if N == COLUMNS { [sixteen(first), sixteen(second), a, b, c, d] } else { [sixteen(first), a, b, c, d, 0] }
    }
}
