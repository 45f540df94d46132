//! Plain rows, with no branch that depends on a number's length.
//!
//! A table has few shapes, such as `,[#####,#,###,###,##]`. The scalar scanner vets a shape once.
//! From then on, one comparison checks a whole row against it, and two shuffles line up the digits
//! of all its numbers.

use std::arch::x86_64::*;
use std::cell::RefCell;
use std::ops::Range;

use bytemuck::cast;

use super::plain;

/// The longest row that has a shape.
const ROW: usize = 64;
/// The bytes that one shuffle can reach.
const LANE: usize = 16;
/// The columns that share each lane. A lone one may have 16 digits, and each of a pair 8.
const LANES: [&[usize]; 4] = [&[0], &[1], &[2, 3], &[4, 5]];
const COLUMNS: usize = 6;
const SHAPES: usize = 512;

/// A row, and whatever follows it.
type Window = [u8; ROW + LANE];

thread_local! {
    static KNOWN: RefCell<Vec<Shape>> = RefCell::new(vec![Shape::NONE; SHAPES]);
}

#[derive(Clone, Copy)]
#[repr(C, align(32))]
struct Shape {
    /// The least that each byte may be, and how much more.
    least: [u8; ROW],
    leeway: [u8; ROW],
    /// For each lane, which of its bytes goes to each decimal place.
    places: [[u8; LANE]; 4],
    /// Where each lane begins in the row.
    starts: [u8; 4],
    columns: u8,
}

/// Takes rows from `at` on, and gives the position of the first that it leaves to the caller.
pub fn rows<const N: usize>(bytes: &[u8], at: usize, batch: &mut Vec<[i64; N]>) -> usize {
    if N > COLUMNS || !is_x86_feature_detected!("avx2") || !is_x86_feature_detected!("bmi1") {
        return at;
    }
    #[expect(unsafe_code, reason = "`scan` is safe code, and the processor has the features that it is compiled for")]
    KNOWN.with_borrow_mut(|known| known.first_chunk_mut().map_or(at, |known| unsafe { scan(bytes, at, known, batch) }))
}

#[target_feature(enable = "avx2,bmi1")]
fn scan<const N: usize>(bytes: &[u8], from: usize, known: &mut [Shape; SHAPES], batch: &mut Vec<[i64; N]>) -> usize {
    let mut start = from;
    // Finding the rows' ends apart from reading them lets the processor overlap several rows.
    for (index, block) in bytes[from..].as_chunks::<ROW>().0.iter().enumerate() {
        let mut ends = mask(block, |half| _mm256_cmpeq_epi8(half, _mm256_set1_epi8(b']' as i8)));
        while ends != 0 {
            let last = from + index * ROW + ends.trailing_zeros() as usize;
            ends &= ends - 1;
            let Some(window) = bytes[start..].first_chunk().filter(|_| last - start < ROW) else { return start };
            let place = hash(window, last - start);
            let shape = if known[place].fits(window) { Some(&known[place]) } else { find(known, place, window) };
            let Some(shape) = shape.filter(|shape| usize::from(shape.columns) >= N) else { return start };
            // A closure here would keep its target features, and so could not be inlined.
            let Some(&row) = shape.numbers(window).first_chunk() else { return start };
            batch.push(row);
            start = last + 1;
        }
        if start + ROW <= from + index * ROW {
            break;
        }
    }
    start
}

/// Two shapes with one hash can both stay.
#[cold]
#[target_feature(enable = "avx2,bmi1")]
fn find<'a>(known: &'a mut [Shape; SHAPES], place: usize, window: &Window) -> Option<&'a Shape> {
    if known[place ^ 1].fits(window) {
        return Some(&known[place ^ 1]);
    }
    known[place ^ 1] = std::mem::replace(&mut known[place], Shape::learn(window)?);
    Some(&known[place])
}

/// A mask of where the digits are, up to the row's `last` byte.
#[inline]
#[target_feature(enable = "avx2,bmi1")]
fn hash(window: &Window, last: usize) -> usize {
    let digits = mask(&part(window, 0), |half| _mm256_cmpgt_epi8(half, _mm256_set1_epi8(b'0' as i8 - 1)));
    ((digits & !(u64::MAX << last)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SHAPES.ilog2())) as usize
}

/// A bit for each byte that passes the test.
#[inline]
#[target_feature(enable = "avx2,bmi1")]
fn mask(bytes: &[u8; ROW], test: impl Fn(__m256i) -> __m256i) -> u64 {
    let [low, high]: [__m256i; 2] = cast(*bytes);
    u64::from(_mm256_movemask_epi8(test(low)) as u32) | (u64::from(_mm256_movemask_epi8(test(high)) as u32) << 32)
}

#[inline(always)]
fn part<const LENGTH: usize>(window: &Window, start: u8) -> [u8; LENGTH] {
    window[usize::from(start) % ROW..].first_chunk().copied().unwrap_or([0; LENGTH])
}

impl Shape {
    /// A shuffle fills such a place with 0.
    const NO_DIGIT: u8 = 0x80;
    /// Fits no row, since a row has brackets.
    const NONE: Self =
        Self { least: [0; ROW], leeway: [0; ROW], places: [[Self::NO_DIGIT; LANE]; 4], starts: [0; 4], columns: 0 };

    fn learn(window: &Window) -> Option<Self> {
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
        for (lane, columns) in LANES.into_iter().enumerate() {
            let start = numbers[columns[0]].start;
            shape.starts[lane] = start as u8;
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
    fn numbers(&self, window: &Window) -> [i64; COLUMNS] {
        // Digits join into twos, fours and eights, each time by multiplying and adding neighbours.
        let fours = |lane: usize| {
            let bytes = |lane: usize| cast(part::<LANE>(window, self.starts[lane]));
            let digits = _mm256_and_si256(_mm256_set_m128i(bytes(lane + 1), bytes(lane)), _mm256_set1_epi8(0x0f));
            let digits = _mm256_shuffle_epi8(digits, cast::<_, [__m256i; 2]>(self.places)[lane / 2]);
            let twos = _mm256_maddubs_epi16(digits, _mm256_set1_epi16((1 << 8) | 10));
            _mm256_madd_epi16(twos, _mm256_set1_epi32((1 << 16) | 100))
        };
        let eights = _mm256_madd_epi16(_mm256_packus_epi32(fours(0), fours(2)), _mm256_set1_epi32((1 << 16) | 10_000));
        let high = _mm256_mul_epu32(eights, _mm256_set1_epi64x(100_000_000));
        let [first, _, second, _]: [i64; 4] = cast(_mm256_add_epi64(high, _mm256_srli_epi64::<32>(eights)));
        let [a, b, c, d]: [i64; 4] = cast(_mm256_unpackhi_epi32(eights, _mm256_setzero_si256()));
        [first, second, a, b, c, d]
    }
}
