//! The keys of objects that mostly have the same keys in the same order.

use super::cursor::{Cursor, Parsed};

const LONGEST: usize = 48;

/// The bytes from the end of one value to the start of the next, such as `,"name":`, and the key that they hold.
#[derive(Clone, Copy)]
pub struct Lead {
    bytes: [u128; LONGEST / 16],
    mask: [u128; LONGEST / 16],
    length: usize,
    pub lines: u64,
    pub key: usize,
}

impl Lead {
    /// Its length, if `text` starts with it.
    #[inline(always)]
    pub fn length_in(&self, text: &[u8; LONGEST]) -> Option<usize> {
        let text: [u128; LONGEST / 16] = bytemuck::pod_read_unaligned(text);
        let differs = |part: usize| (text[part] ^ self.bytes[part]) & self.mask[part];
        (differs(0) | differs(1) == 0 && (self.length <= 32 || differs(2) == 0)).then_some(self.length)
    }
}

/// Remembers what followed each key the last time, so that a key is mostly known by one comparison.
#[derive(Default)]
pub struct Keys {
    /// What started an object, and then what followed each key.
    leads: Vec<Option<Lead>>,
}

impl Keys {
    /// As [`Cursor::key`], but gives the key's number, which `number` gives for its name. `last` is that of the key
    /// before in this object.
    #[inline(always)]
    pub fn next(
        &mut self,
        cursor: &mut Cursor,
        last: Option<usize>,
        number: impl FnOnce(&str) -> Parsed<usize>,
    ) -> Parsed<Option<usize>> {
        let slot = last.map_or(0, |last| last + 1);
        if let Some(Some(lead)) = self.leads.get(slot)
            && let Some(ahead) = cursor.text.as_bytes()[cursor.at..].first_chunk()
            && let Some(length) = lead.length_in(ahead)
        {
            cursor.at += length;
            cursor.lines += lead.lines;
            return Ok(Some(lead.key));
        }
        if slot > 0 && cursor.text.as_bytes().get(cursor.at) == Some(&b'}') {
            cursor.at += 1;
            return Ok(None);
        }
        self.learn(cursor, slot, number)
    }

    /// What last led to each of these `keys`, when they came in this order from the start of an object.
    pub fn leads(&self, keys: &[usize]) -> Option<Vec<Lead>> {
        let slots = [0].into_iter().chain(keys.iter().map(|key| key + 1));
        slots.zip(keys).map(|(slot, &key)| self.leads.get(slot)?.filter(|lead| lead.key == key)).collect()
    }

    #[inline(never)]
    fn learn(
        &mut self,
        cursor: &mut Cursor,
        slot: usize,
        number: impl FnOnce(&str) -> Parsed<usize>,
    ) -> Parsed<Option<usize>> {
        let (start, lines) = (cursor.at, cursor.lines);
        let Some(name) = cursor.key(slot == 0)? else { return Ok(None) };
        let key = number(&name)?;
        cursor.peek()?;
        let length = cursor.at - start;
        if length <= LONGEST {
            let (mut bytes, mut mask) = ([0u8; LONGEST], [0u8; LONGEST]);
            bytes[..length].copy_from_slice(&cursor.text.as_bytes()[start..cursor.at]);
            mask[..length].fill(0xff);
            let [bytes, mask] = [bytes, mask].map(bytemuck::cast);
            self.leads.resize(self.leads.len().max(slot + 1), None);
            self.leads[slot] = Some(Lead { bytes, mask, length, lines: cursor.lines - lines, key });
        }
        Ok(Some(key))
    }
}
