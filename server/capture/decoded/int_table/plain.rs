//! Rows as rocprofv3 writes them: unsigned integers, and at most some white space.

/// Reads `,[1,2,3]` at `at`, and gives its first columns and the position after it. Anything else,
/// including a row that the buffer cuts off, is left to the careful path.
#[inline(always)]
pub fn row<const N: usize>(bytes: &[u8], at: usize) -> Option<([i64; N], usize)> {
    let mut at = after(bytes, at, b',')?;
    let mut row = [0; N];
    for (index, cell) in row.iter_mut().enumerate() {
        (*cell, at) = number(bytes, after(bytes, at, if index == 0 { b'[' } else { b',' })?)?;
    }
    loop {
        if let Some(end) = after(bytes, at, b']') {
            return Some((row, end));
        }
        (_, at) = number(bytes, after(bytes, at, b',')?)?;
    }
}

pub fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\n' | b'\r' | b'\t')
}

/// The position after `wanted`, when only white space comes before it.
#[inline(always)]
fn after(bytes: &[u8], mut at: usize, wanted: u8) -> Option<usize> {
    while *bytes.get(at)? != wanted {
        is_space(bytes[at]).then_some(())?;
        at += 1;
    }
    Some(at + 1)
}

#[inline(always)]
fn number(bytes: &[u8], mut at: usize) -> Option<(i64, usize)> {
    const MAX_DIGITS: usize = 18;
    let digit = |at: usize| bytes.get(at).map(|byte| byte.wrapping_sub(b'0'));
    while digit(at)? > 9 {
        is_space(bytes[at]).then_some(())?;
        at += 1;
    }
    let first = at;
    let mut value = i64::from(digit(at)?);
    at += 1;
    // JSON allows no digit after a leading zero.
    if value != 0 {
        while let next @ 0..=9 = digit(at)? {
            value = value.wrapping_mul(10).wrapping_add(i64::from(next));
            at += 1;
        }
    }
    (at - first <= MAX_DIGITS).then_some((value, at))
}
