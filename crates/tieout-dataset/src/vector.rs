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

#[cfg(target_arch = "x86_64")]
#[inline]
fn has_avx512() -> bool {
    use std::is_x86_feature_detected as has;
    has!("avx512f") && has!("avx512bw") && has!("avx512vbmi2") && has!("popcnt")
}

/// Asks for the memory at `address` to be brought into the cache. Any address is allowed.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is only a hint: it reads nothing and never faults. Every x86-64 processor has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// For each 64 bytes of `text`, one mask for each of `needles`, in which a bit is set where that byte stands.
pub fn find_all<const N: usize>(text: &[u8], needles: [u8; N]) -> Vec<[u64; N]> {
    let (blocks, rest) = text.as_chunks::<64>();
    let mut masks = Vec::with_capacity(blocks.len() + 1);
    #[cfg(target_arch = "x86_64")]
    if has_avx512() {
        // SAFETY: the processor has just been found to have AVX-512.
        unsafe { find_with_avx512(blocks, needles, &mut masks) };
    } else if has_avx2() {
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
#[target_feature(enable = "avx512f,avx512bw")]
fn find_with_avx512<const N: usize>(blocks: &[[u8; 64]], needles: [u8; N], masks: &mut Vec<[u64; N]>) {
    use std::arch::x86_64::{_mm512_cmpeq_epi8_mask, _mm512_set1_epi8};
    for block in blocks {
        let (block, mut found) = (bytemuck::pod_read_unaligned(block), [0; N]);
        for (found, needle) in found.iter_mut().zip(needles) {
            *found = _mm512_cmpeq_epi8_mask(block, _mm512_set1_epi8(needle as i8));
        }
        masks.push(found);
    }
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

/// The index of the first of `needles` in `text`, or its length. For bytes that are mostly near, where a call to
/// `memchr` would cost more than the search.
#[inline(always)]
pub fn first_of(text: &[u8], needles: [u8; 3]) -> usize {
    let mut at = 0;
    #[cfg(target_arch = "x86_64")]
    while let Some(block) = text[at..].first_chunk::<32>() {
        use std::arch::x86_64::*;
        let halves: [__m128i; 2] = bytemuck::pod_read_unaligned(block);
        // SAFETY: every x86-64 processor has SSE2.
        let found = |half| unsafe {
            let is = |needle: u8| _mm_cmpeq_epi8(half, _mm_set1_epi8(needle as i8));
            _mm_movemask_epi8(_mm_or_si128(_mm_or_si128(is(needles[0]), is(needles[1])), is(needles[2]))) as u32
        };
        match found(halves[0]) | found(halves[1]) << 16 {
            0 => at += 32,
            found => return at + found.trailing_zeros() as usize,
        }
    }
    at += memchr::memchr3(needles[0], needles[1], needles[2], &text[at..]).unwrap_or(text.len() - at);
    at
}

/// Offsets are written so many at a time, whether or not there are so many, to spare a branch for each.
const STRIDE: usize = 16;

/// The offset of each bit that is set in the first of each 64 bytes' `masks`. There must be `count` of them.
#[inline(always)]
pub fn offsets_of<const N: usize>(masks: &[[u64; N]], count: usize) -> Vec<u32> {
    let mut offsets = vec![0; count + STRIDE];
    #[cfg(target_arch = "x86_64")]
    if has_avx512() {
        // SAFETY: the processor has just been found to have AVX-512.
        unsafe { offsets_with_avx512(masks, &mut offsets) };
        offsets.truncate(count);
        return offsets;
    }
    offsets_bit_by_bit(masks, &mut offsets);
    offsets.truncate(count);
    offsets
}

#[inline(always)]
fn offsets_bit_by_bit<const N: usize>(masks: &[[u64; N]], offsets: &mut [u32]) {
    const AT_ONCE: usize = 12;
    let mut done = 0;
    for (masks, start) in masks.iter().zip((0u32..).step_by(64)) {
        let (mut rest, mut slot) = (masks[0], done);
        while rest != 0 {
            for offset in &mut offsets[slot..slot + AT_ONCE] {
                *offset = start + rest.trailing_zeros();
                rest &= rest.wrapping_sub(1);
            }
            slot += AT_ONCE;
        }
        done += masks[0].count_ones() as usize;
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f,avx512bw,avx512vbmi2,popcnt")]
fn offsets_with_avx512<const N: usize>(masks: &[[u64; N]], offsets: &mut [u32]) {
    use std::arch::x86_64::*;
    let (indices, mut done): (__m512i, _) = (bytemuck::cast(std::array::from_fn::<u8, 64, _>(|index| index as u8)), 0);
    for (masks, start) in masks.iter().zip((0i32..).step_by(64)) {
        let (mut set, end) = (_mm512_maskz_compress_epi8(masks[0], indices), done + masks[0].count_ones() as usize);
        loop {
            let first = _mm512_add_epi32(_mm512_cvtepu8_epi32(_mm512_castsi512_si128(set)), _mm512_set1_epi32(start));
            offsets[done..done + STRIDE].copy_from_slice(&bytemuck::cast::<_, [u32; STRIDE]>(first));
            done += STRIDE;
            if done >= end {
                break;
            }
            set = _mm512_alignr_epi32::<4>(set, set);
        }
        done = end;
    }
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
        #[cfg(target_arch = "x86_64")]
        if has_avx2() {
            let mut masks = Vec::new();
            // SAFETY: the processor has just been found to have AVX2.
            unsafe { find_with_avx2(text.as_chunks().0, [0, 4], &mut masks) };
            assert_eq!(masks, expected[..4]);
        }
    }

    #[test]
    fn every_way_lists_the_same_offsets() {
        let masks = [[0], [u64::MAX], [1 << 63], [0xffff], [0x1_ffff], [0], [0x5555_5555_5555_5555]];
        let expected: Vec<u32> =
            (0..64 * 7).filter(|bit| masks[*bit as usize / 64][0] >> (bit % 64) & 1 == 1).collect();
        let mut portable = vec![0; expected.len() + STRIDE];
        offsets_bit_by_bit(&masks, &mut portable);
        assert_eq!(
            (offsets_of(&masks, expected.len()), &portable[..expected.len()]),
            (expected.clone(), &expected[..])
        );
    }
}
