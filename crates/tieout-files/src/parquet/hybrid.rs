//! Parquet's mix of repeated and bit-packed runs, in which dictionary keys and NULL flags are stored.

use arrow::array::BooleanBufferBuilder;
use arrow::buffer::NullBuffer;
use arrow::datatypes::ArrowNativeType;
use bytes::{Buf, Bytes};
use tieout_base::Result;

use super::damaged;

/// A reader of numbers of one bit width.
pub struct Hybrid {
    data: Bytes,
    width: usize,
    /// The offset of the next run's header.
    next: usize,
    run: Run,
    /// The values that the run still has.
    left: usize,
}

#[derive(Clone, Copy)]
enum Run {
    Repeated(u32),
    /// With the offset of its next value, in bits.
    Packed(usize),
}

impl Hybrid {
    pub fn new(data: Bytes, width: usize) -> Self {
        Self { data, width, next: 0, run: Run::Repeated(0), left: 0 }
    }

    /// A reader of `count` single bits that are packed from the top of each byte, as the first writers did.
    pub fn of_reversed_bits(data: &[u8], count: usize) -> Self {
        let data: Bytes = data.iter().map(|byte| byte.reverse_bits()).collect();
        Self { next: data.len(), data, width: 1, run: Run::Packed(0), left: count }
    }

    /// Up to `most` values of one run.
    #[inline]
    fn next_run(&mut self, most: usize) -> Result<(Run, usize)> {
        while self.left == 0 {
            self.start_run().ok_or_else(|| damaged("a page has fewer values than it says"))?;
        }
        let (run, count) = (self.run, self.left.min(most));
        self.left -= count;
        if let Run::Packed(bit) = &mut self.run {
            *bit += count * self.width;
        }
        Ok((run, count))
    }

    #[inline]
    fn start_run(&mut self) -> Option<()> {
        let mut rest = self.data.get(self.next..)?;
        let mut header = 0;
        for shift in (0..35).step_by(7) {
            let byte = rest.try_get_u8().ok()?;
            header |= usize::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                break;
            }
        }
        let start = self.data.len() - rest.len();
        if header & 1 == 1 {
            // Some writers leave out the padding of the last group.
            let stored = (rest.len() * 8).checked_div(self.width).unwrap_or(usize::MAX);
            (self.run, self.left, self.next) =
                (Run::Packed(start * 8), stored.min(header / 2 * 8), start + header / 2 * self.width);
        } else {
            let size = self.width.div_ceil(8);
            (self.run, self.left, self.next) =
                (Run::Repeated(rest.try_get_uint_le(size).ok()? as u32), header / 2, start + size);
        }
        Some(())
    }

    /// The next `count` flags, each 1 for a value and 0 for NULL; `None` if all are values.
    pub fn read_validity(&mut self, count: usize) -> Result<Option<NullBuffer>> {
        let mut flags = BooleanBufferBuilder::new(0);
        while flags.len() < count {
            match self.next_run(count - flags.len())? {
                (Run::Repeated(1), length) if length == count => return Ok(None),
                (Run::Repeated(flag), length) => flags.append_n(length, flag == 1),
                (Run::Packed(bit), length) => flags.append_packed_range(bit..bit + length, &self.data),
            }
        }
        Ok(Some(NullBuffer::new(flags.finish())).filter(|nulls| nulls.null_count() > 0))
    }

    /// The next `count` numbers. `K` must hold every number of the bit width.
    pub fn read<K: ArrowNativeType>(&mut self, count: usize) -> Result<Vec<K>> {
        let mut numbers = vec![K::default(); count];
        let mut rest = &mut numbers[..];
        while !rest.is_empty() {
            let (run, length) = self.next_run(rest.len())?;
            let (now, later) = rest.split_at_mut(length);
            match run {
                Run::Repeated(number) => now.fill(K::usize_as(number as usize)),
                Run::Packed(bit) => self.unpack(bit, now),
            }
            rest = later;
        }
        Ok(numbers)
    }

    /// As [`Hybrid::read`], but gives only the numbers at the rising indices that are `wanted`.
    pub fn pick<K: ArrowNativeType>(&mut self, count: usize, wanted: &[usize]) -> Result<Vec<K>> {
        let (mut numbers, mut done) = (Vec::with_capacity(wanted.len()), 0);
        while done < count {
            let (run, length) = self.next_run(count - done)?;
            for index in wanted[numbers.len()..].iter().take_while(|&&index| index < done + length) {
                numbers.push(match run {
                    Run::Repeated(number) => K::usize_as(number as usize),
                    Run::Packed(bit) => self.number_at(bit + (index - done) * self.width),
                });
            }
            done += length;
        }
        Ok(numbers)
    }

    #[inline]
    fn number_at<K: ArrowNativeType>(&self, bit: usize) -> K {
        let word = self.data[bit / 8..].iter().take(5).rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
        K::usize_as((word >> (bit % 8) & ((1 << self.width) - 1)) as usize)
    }

    #[inline]
    fn unpack<K: ArrowNativeType>(&self, bit: usize, numbers: &mut [K]) {
        macro_rules! by_width {
            ($($width:literal)*) => {
                match self.width {
                    _ if !bit.is_multiple_of(8) => 0,
                    $($width if $width <= 8 * size_of::<K>() => unpack_groups::<K, $width>(&self.data[bit / 8..], numbers),)*
                    _ => 0,
                }
            };
        }
        // One value at a time up to a byte's edge, so that a batch which starts inside a group is not slow.
        if !bit.is_multiple_of(8) && numbers.len() > 8 {
            let lead = (1..8).find(|lead| (bit + lead * self.width).is_multiple_of(8)).unwrap_or(8);
            self.unpack(bit, &mut numbers[..lead]);
            return self.unpack(bit + lead * self.width, &mut numbers[lead..]);
        }
        let done = by_width!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20);
        for (index, number) in numbers.iter_mut().enumerate().skip(done) {
            *number = self.number_at(bit + index * self.width);
        }
    }
}

/// Unpacks whole groups of eight while a word can be loaded at each value, and says how many values that was.
fn unpack_groups<K: ArrowNativeType, const WIDTH: usize>(data: &[u8], numbers: &mut [K]) -> usize {
    let mut done = 0;
    for (group, bytes) in numbers.as_chunks_mut::<8>().0.iter_mut().zip(data.windows(WIDTH + 8).step_by(WIDTH)) {
        for (index, number) in group.iter_mut().enumerate() {
            let start = if WIDTH <= 8 { 0 } else { index * WIDTH / 8 };
            let word = u64::from_le_bytes(bytemuck::pod_read_unaligned(&bytes[start..start + 8]));
            *number = K::usize_as((word >> (index * WIDTH - start * 8) & ((1 << WIDTH) - 1)) as usize);
        }
        done += 8;
    }
    done
}
