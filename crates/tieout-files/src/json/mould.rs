//! A quick look at records that are shaped like an earlier one, and so teach the survey nothing.

use tieout_dataset::vector::first_of;
use tieout_values::found::{Members, Room};

use super::cursor::digits_in;
use super::keys::Lead;

/// The most bytes that are looked at from the start of a lead, but for the rest of a long string.
const REACH: usize = 128;

/// The keys of a flat record as they were written, and the values that each one's column already has room for.
#[derive(Default)]
pub struct Mould {
    steps: Vec<(Lead, Room)>,
    lines: u64,
}

impl Mould {
    /// The mould of a record with these leads.
    pub fn new(leads: Vec<Lead>, columns: &mut Members) -> Self {
        let steps: Vec<_> = leads.into_iter().map(|lead| (lead, columns.at(lead.key).room())).collect();
        Self { lines: steps.iter().map(|step| step.0.lines).sum(), steps }
    }

    /// If `text` starts with a sound record that fits: its length, and how many line ends it has.
    #[inline(never)]
    pub fn fit(&self, text: &[u8]) -> Option<(usize, u64)> {
        let mut at = 0;
        for (lead, room) in &self.steps {
            let ahead = text.get(at..)?.first_chunk::<REACH>()?;
            let start = lead.length_in(ahead.first_chunk()?)? % 64;
            at += match ahead[start] {
                b'0'..=b'9' => number(ahead, start, room)?,
                b'"' if room.text => {
                    let end = start + 1 + first_of(&text[at + start + 1..], *b"\"\\\n");
                    (*text.get(at + end)? == b'"').then_some(end + 1)?
                }
                b'-' => number(ahead, start + 1, room)?,
                _ => match ahead[start..] {
                    [b'n', b'u', b'l', b'l', ..] => start + 4,
                    [b't', b'r', b'u', b'e', ..] if room.booleans => start + 4,
                    [b'f', b'a', b'l', b's', b'e', ..] if room.booleans => start + 5,
                    _ => return None,
                },
            };
        }
        // Whatever else follows a value, such as an exponent, is neither the next lead nor this.
        (at > 0 && *text.get(at)? == b'}').then_some((at + 1, self.lines))
    }
}

/// The end of the number whose digits begin at `start`, if there is room for it.
#[inline(always)]
fn number(ahead: &[u8; REACH], start: usize, room: &Room) -> Option<usize> {
    let digits = |at: usize| {
        let eight = |at: usize| ahead[at..].first_chunk().map_or(0, digits_in);
        match eight(at) {
            8 => match eight(at + 8) {
                8 => 16 + eight(at + 16),
                more => 8 + more,
            },
            few => few,
        }
    };
    let whole = digits(start);
    if whole.wrapping_sub(1) >= room.whole || (ahead[start] == b'0') & (whole > 1) {
        return None;
    }
    let point = start + whole;
    if ahead[point] != b'.' {
        return Some(point);
    }
    let places = digits(point + 1);
    (places.wrapping_sub(1) < room.places).then_some(point + 1 + places)
}
