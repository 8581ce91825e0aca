//! Bytes that are read from the front.

use tieout_base::{Error, Result};

use super::damaged;

/// The bytes that are still to be read.
#[derive(Clone, Copy)]
pub struct Cursor<'a>(pub &'a [u8]);

#[cold]
pub fn ends_early() -> Error {
    damaged("it ends in the middle of a value")
}

/// The signed number that is stored as 0, -1, 1, -2 and so on are as 0, 1, 2, 3.
#[inline(always)]
pub fn unzigzag(stored: u64) -> i64 {
    (stored >> 1) as i64 ^ -((stored & 1) as i64)
}

impl<'a> Cursor<'a> {
    #[inline(always)]
    pub fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.0.split_off(..length).ok_or_else(ends_early)
    }

    #[inline(always)]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (bytes, rest) = self.0.split_first_chunk().ok_or_else(ends_early)?;
        self.0 = rest;
        Ok(*bytes)
    }

    #[inline(always)]
    pub fn byte(&mut self) -> Result<u8> {
        self.array().map(|[byte]| byte)
    }

    /// A number in groups of seven bits, the lowest first.
    #[inline(always)]
    pub fn varint(&mut self) -> Result<u64> {
        if let Some(bytes) = self.0.first_chunk() {
            // Without a branch on the length, which varies too much to be foreseen.
            let word = u64::from_le_bytes(*bytes);
            let lasts = !word & 0x8080_8080_8080_8080;
            if lasts != 0 {
                self.0 = &self.0[lasts.trailing_zeros() as usize / 8 + 1..];
                let word = word & (lasts ^ (lasts - 1));
                let word = (word & 0x007f_007f_007f_007f) | (word & 0x7f00_7f00_7f00_7f00) >> 1;
                let word = (word & 0x0000_3fff_0000_3fff) | (word & 0x3fff_0000_3fff_0000) >> 2;
                return Ok((word & 0x0fff_ffff) | (word >> 32) << 28);
            }
        }
        let mut rest = *self;
        let number = rest.wide_varint()?;
        *self = rest;
        number.try_into().map_err(|_| damaged("an integer has more than 64 bits"))
    }

    /// The same, of up to 128 bits.
    #[inline(never)]
    pub fn wide_varint(&mut self) -> Result<u128> {
        let mut number = 0;
        for shift in (0..128).step_by(7) {
            let byte = self.byte()?;
            let bits = u128::from(byte & 0x7f);
            if bits.leading_zeros() < shift {
                break;
            }
            number |= bits << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err(damaged("an integer has more than 128 bits"))
    }

    /// A signed varint.
    #[inline(always)]
    pub fn long(&mut self) -> Result<i64> {
        self.varint().map(unzigzag)
    }

    /// A signed varint that is mostly small and never negative. A negative one comes out too large for any use.
    #[inline(always)]
    pub fn count(&mut self) -> Result<usize> {
        match *self.0 {
            [byte, ref rest @ ..] if byte & 0x81 == 0 => {
                self.0 = rest;
                Ok(usize::from(byte >> 1))
            }
            _ => self.long().map(|count| count.try_into().unwrap_or(usize::MAX)),
        }
    }

    /// Bytes after their count.
    #[inline(always)]
    pub fn counted(&mut self) -> Result<&'a [u8]> {
        let length = self.count()?;
        self.take(length)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn the_quick_varint_agrees_with_the_plain_one(bytes in prop::collection::vec(any::<u8>(), 0..12), more in 0..11usize) {
            let bytes: Vec<u8> = bytes.iter().enumerate().map(|(at, byte)| byte | u8::from(at < more) << 7).collect();
            let (mut quick, mut plain) = (Cursor(&bytes), Cursor(&bytes));
            let expected = plain.wide_varint().ok().and_then(|number| u64::try_from(number).ok());
            prop_assert_eq!(quick.varint().ok(), expected);
            prop_assert!(expected.is_none() || quick.0 == plain.0);
        }
    }
}
