//! The shape of a matrix instruction, which its mnemonic spells.

use super::Instruction;

impl Instruction {
    /// M × N × K, times the number of blocks where the mnemonic has one, as in `v_mfma_f32_16x16x4_4b_f16`.
    pub fn multiply_adds(&self) -> Option<u64> {
        let mut words = self.mnemonic().split('_').skip_while(|word| word.matches('x').count() < 2);
        let mut product = 1u64;
        // Up to gfx90a the type follows K without a break.
        for size in words.next()?.splitn(3, 'x') {
            let digits = size.split(|c: char| !c.is_ascii_digit()).next()?;
            product *= u64::from(digits.parse::<u8>().ok()?);
        }
        let blocks = words.next().and_then(|word| word.strip_suffix('b')?.parse::<u8>().ok());
        Some(product * u64::from(blocks.unwrap_or(1)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_shape_is_read() {
        let of = |text| Instruction::parse(text).multiply_adds();
        assert_eq!(of("v_mfma_f32_32x32x8f16 a[0:15], v[0:1], v[2:3], 0"), Some(32 * 32 * 8));
        assert_eq!(of("v_mfma_f32_16x16x8xf32"), Some(16 * 16 * 8));
        assert_eq!(of("v_mfma_scale_f32_16x16x128_f8f6f4"), Some(16 * 16 * 128));
        assert_eq!(of("v_mfma_f32_16x16x4_4b_f16"), Some(16 * 16 * 4 * 4));
        assert_eq!(of("v_wmma_f32_16x16x16_bf16"), Some(16 * 16 * 16));
        assert_eq!(of("v_max_f32 v0, v1, v2"), None);
    }
}
