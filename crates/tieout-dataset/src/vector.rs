//! Processor features that are chosen at run time, so that one binary is quick everywhere.
#![allow(unsafe_code)]

/// Runs `work` compiled for AVX2 and the bit instructions that come with it, where the processor has them.
/// Only what is inlined into `work` gains, so mark the closure and its hot callees `#[inline(always)]`.
#[inline(always)]
pub fn widened<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if has_avx2() {
        #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
        fn run<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: the processor has just been found to have every feature that `run` enables.
        return unsafe { run(work) };
    }
    work()
}

#[cfg(target_arch = "x86_64")]
#[inline]
fn has_avx2() -> bool {
    use std::is_x86_feature_detected as has;
    has!("avx2") && has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt")
}

/// Asks for the memory at `address` to be brought into the cache. Any address is allowed.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is only a hint: it reads nothing and never faults. Every x86-64 processor has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// For each 64 bytes of `text`, one mask for each of `needles`, in which a bit is set where that byte stands.
pub fn find_all<const N: usize>(text: &[u8], needles: [u8; N]) -> Vec<[u64; N]> {
    let (blocks, rest) = text.as_chunks::<64>();
    let mut masks = Vec::with_capacity(blocks.len() + 1);
    #[cfg(target_arch = "x86_64")]
    if has_avx2() {
        // SAFETY: the processor has just been found to have AVX2.
        unsafe { find_with_avx2(blocks, needles, &mut masks) };
    }
    masks.extend(blocks[masks.len()..].iter().map(|block| find_in_words(block, needles)));
    if !rest.is_empty() {
        let mut last = [0; 64];
        last[..rest.len()].copy_from_slice(rest);
        masks.push(find_in_words(&last, needles).map(|mask| mask & ((1 << rest.len()) - 1)));
    }
    masks
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn find_with_avx2<const N: usize>(blocks: &[[u8; 64]], needles: [u8; N], masks: &mut Vec<[u64; N]>) {
    use std::arch::x86_64::{__m256i, _mm256_cmpeq_epi8, _mm256_movemask_epi8, _mm256_set1_epi8};
    for block in blocks {
        let halves: [__m256i; 2] = bytemuck::pod_read_unaligned(block);
        let mut found = [0; N];
        for (found, needle) in found.iter_mut().zip(needles) {
            let needle = _mm256_set1_epi8(needle as i8);
            let low = _mm256_movemask_epi8(_mm256_cmpeq_epi8(halves[0], needle)) as u32;
            let high = _mm256_movemask_epi8(_mm256_cmpeq_epi8(halves[1], needle)) as u32;
            *found = u64::from(low) | u64::from(high) << 32;
        }
        masks.push(found);
    }
}

/// The portable way: the comparison vectorises by itself, and one multiplication gathers eight results.
fn find_in_words<const N: usize>(block: &[u8; 64], needles: [u8; N]) -> [u64; N] {
    needles.map(|needle| {
        let hits = block.map(|byte| u8::from(byte == needle));
        let gather = |word: &[u8; 8]| u64::from_le_bytes(*word).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        hits.as_chunks().0.iter().rev().fold(0, |mask, word| mask << 8 | gather(word))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_finds_the_same_bytes() {
        let text: Vec<u8> = (0..300u32).map(|index| (index * index % 7) as u8).collect();
        let plainly =
            |block: &[u8], needle| block.iter().rev().fold(0, |mask, &byte| mask << 1 | u64::from(byte == needle));
        let expected: Vec<_> = text.chunks(64).map(|block| [plainly(block, 0), plainly(block, 4)]).collect();
        assert_eq!(find_all(&text, [0, 4]), expected);
        assert_eq!(find_in_words(text.first_chunk().unwrap(), [0, 4]), expected[0]);
    }
}
