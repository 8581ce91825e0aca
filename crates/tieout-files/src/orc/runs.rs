//! ORC's run-length encodings of integers, bytes and bits.

use arrow::buffer::{BooleanBuffer, Buffer};
use tieout_base::Result;

use super::stream::Stream;
use crate::binary::cursor::{Cursor, unzigzag};
use crate::binary::damaged;

/// No run takes more bytes: 512 values of 64 bits, 31 patches, and a header.
const LONGEST_RUN: usize = 4400;

/// Appends the values of one run.
type Decode<T> = fn(&mut Cursor, &mut Vec<T>) -> Result<()>;

/// The values of a stream of runs.
pub struct Runs<'a, T> {
    stream: Stream<'a>,
    decode: Decode<T>,
    /// What was left of the last run.
    spare: Vec<T>,
}

impl<T: Copy> Runs<'_, T> {
    /// The next `count` values.
    pub fn read(&mut self, count: usize) -> Result<Vec<T>> {
        // A damaged file may claim any count.
        let mut values = Vec::with_capacity(count.min(1 << 20) + 512);
        values.append(&mut self.spare);
        while values.len() < count {
            self.stream.with(LONGEST_RUN, |bytes| (self.decode)(bytes, &mut values))?;
        }
        self.spare.extend(values.drain(count..));
        Ok(values)
    }
}

/// Integers in the first or the `second` version of the encoding.
pub fn integers(stream: Stream<'_>, second: bool, signed: bool) -> Runs<'_, i64> {
    let decode: Decode<i64> = match (second, signed) {
        (false, false) => first_version::<false>,
        (false, true) => first_version::<true>,
        (true, false) => second_version::<false>,
        (true, true) => second_version::<true>,
    };
    Runs { stream, decode, spare: Vec::new() }
}

pub fn bytes(stream: Stream<'_>) -> Runs<'_, u8> {
    let decode: Decode<u8> = |bytes, out| {
        match bytes.byte()? {
            header @ ..0x80 => out.resize(out.len() + usize::from(header) + 3, bytes.byte()?),
            header => out.extend_from_slice(bytes.take(256 - usize::from(header))?),
        }
        Ok(())
    };
    Runs { stream, decode, spare: Vec::new() }
}

/// Bits, the highest of each byte first.
pub struct Bits<'a> {
    bytes: Runs<'a, u8>,
    /// How many bits of the next byte have been read.
    used: usize,
}

impl<'a> Bits<'a> {
    pub fn new(stream: Stream<'a>) -> Self {
        Self { bytes: bytes(stream), used: 0 }
    }

    /// The next `count` bits.
    pub fn read(&mut self, count: usize) -> Result<BooleanBuffer> {
        let (start, end) = (self.used, self.used + count);
        let mut bytes = self.bytes.read(end.div_ceil(8))?;
        self.used = end % 8;
        if self.used > 0 {
            self.bytes.spare.insert(0, bytes[end / 8]);
        }
        bytes.iter_mut().for_each(|byte| *byte = byte.reverse_bits());
        Ok(BooleanBuffer::new(Buffer::from_vec(bytes), start, count))
    }
}

#[inline(always)]
fn number<const SIGNED: bool>(stored: u64) -> i64 {
    if SIGNED { unzigzag(stored) } else { stored as i64 }
}

fn progression(first: i64, step: i64, count: usize) -> impl Iterator<Item = i64> {
    (0..count as i64).map(move |index| first.wrapping_add(index.wrapping_mul(step)))
}

fn first_version<const SIGNED: bool>(bytes: &mut Cursor, out: &mut Vec<i64>) -> Result<()> {
    match bytes.byte()? {
        header @ ..0x80 => {
            let step = i64::from(bytes.byte()? as i8);
            out.extend(progression(number::<SIGNED>(bytes.varint()?), step, usize::from(header) + 3));
        }
        header => {
            for _ in 0..256 - usize::from(header) {
                out.push(number::<SIGNED>(bytes.varint()?));
            }
        }
    }
    Ok(())
}

/// The bit widths that five bits can name.
const WIDTHS: [u8; 32] = [
    1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 26, 28, 30, 32, 40, 48, 56,
    64,
];

fn width_of(code: u8) -> usize {
    WIDTHS[usize::from(code & 0x1f)].into()
}

fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// Appends `count` numbers of `width` bits, each as `convert` makes it. The width is one of [`WIDTHS`].
#[inline(always)]
fn unpack(
    bytes: &mut Cursor,
    count: usize,
    width: usize,
    out: &mut Vec<i64>,
    mut convert: impl FnMut(u64) -> i64,
) -> Result<()> {
    // Each number is cut from the eight bytes that it starts in, so the last few of a stream need padding.
    let (rest, length, padded) = (bytes.0, (count * width).div_ceil(8), &mut Vec::new());
    let packed = bytes.take(length)?;
    let packed = rest.get(..length + 8).unwrap_or_else(|| {
        padded.extend(packed.iter().chain(&[0; 8]));
        padded
    });
    out.extend((0..count).map(|index| {
        let word = packed[index * width / 8..].first_chunk().map_or(0, |word| u64::from_be_bytes(*word));
        convert(word << (index * width % 8) >> (64 - width))
    }));
    Ok(())
}

fn second_version<const SIGNED: bool>(bytes: &mut Cursor, out: &mut Vec<i64>) -> Result<()> {
    let header = bytes.byte()?;
    if header >> 6 == 0 {
        let value = number::<SIGNED>(big_endian(bytes.take(usize::from(header >> 3) + 1)?));
        out.resize(out.len() + usize::from(header & 7) + 3, value);
        return Ok(());
    }
    let (code, count) = (header >> 1 & 0x1f, (usize::from(header & 1) << 8 | usize::from(bytes.byte()?)) + 1);
    match header >> 6 {
        1 => unpack(bytes, count, width_of(code), out, number::<SIGNED>),
        2 => patched(bytes, count, width_of(code), out),
        _ => {
            let (first, step) = (number::<SIGNED>(bytes.varint()?), bytes.long()?);
            if code == 0 || count < 2 {
                out.extend(progression(first, step, count));
                return Ok(());
            }
            out.extend(progression(first, step, 2));
            let (mut last, sign) = (first.wrapping_add(step), if step < 0 { -1 } else { 1 });
            unpack(bytes, count - 2, width_of(code), out, |delta| {
                last = last.wrapping_add((delta as i64).wrapping_mul(sign));
                last
            })
        }
    }
}

/// A run of distances from a base, with a list of the high bits that a few of them lack.
fn patched(bytes: &mut Cursor, count: usize, width: usize, out: &mut Vec<i64>) -> Result<()> {
    let malformed = || damaged("a run of integers is malformed");
    let [third, fourth] = bytes.array()?;
    let (base_bytes, patch_width) = (usize::from(third >> 5) + 1, width_of(third));
    let (stored, sign) = (big_endian(bytes.take(base_bytes)?), 1 << (8 * base_bytes - 1));
    let base = if stored & sign == 0 { stored as i64 } else { -((stored ^ sign) as i64) };
    let start = out.len();
    unpack(bytes, count, width, out, |distance| base.wrapping_add(distance as i64))?;

    let least = patch_width + usize::from(fourth >> 5) + 1;
    let entry_width = WIDTHS.iter().map(|&width| usize::from(width)).find(|&width| width >= least);
    let (mut entries, mut at) = (Vec::new(), start);
    unpack(bytes, usize::from(fourth & 0x1f), entry_width.ok_or_else(malformed)?, &mut entries, |entry| entry as i64)?;
    for entry in entries.into_iter().map(|entry| entry as u64) {
        at = at.saturating_add((entry >> patch_width) as usize);
        let high = (entry & ((1 << patch_width) - 1)).checked_shl(width as u32).ok_or_else(malformed)?;
        let value = out.get_mut(at).ok_or_else(malformed)?;
        *value = value.wrapping_add(high as i64);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(decode: Decode<i64>, bytes: &[u8]) -> Vec<i64> {
        let (mut rest, mut values) = (Cursor(bytes), Vec::new());
        decode(&mut rest, &mut values).unwrap();
        assert!(rest.0.is_empty());
        values
    }

    #[test]
    fn each_kind_of_run_reads() {
        assert_eq!(run(first_version::<true>, &[1, 0xfe, 7]), [-4, -6, -8, -10]);
        assert_eq!(run(first_version::<false>, &[0xfe, 0x81, 1, 5]), [129, 5]);
        assert_eq!(run(second_version::<true>, &[0x08, 0x01, 0x01]), [-129; 3]);
        assert_eq!(run(second_version::<false>, &[0x44, 2, 0b1110_0110, 0b1000_0000]), [7, 1, 5]);
        assert_eq!(run(second_version::<false>, &[0xc2, 3, 20, 3, 0b0111_0000]), [20, 18, 17, 14]);
        // A base of -5, distances of 4 bits, and a patch of 3 on the third.
        assert_eq!(run(second_version::<true>, &[0x86, 2, 0x01, 0x21, 0x85, 0x01, 0x20, 0b1011_0000]), [-5, -4, 45]);
    }
}
