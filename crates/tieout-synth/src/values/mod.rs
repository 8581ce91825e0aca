//! The values of one column, whatever the others hold.
//!
//! A cell is a function of a salt and of its *place*: the number of its row or element, with the number of its attempt
//! in the top bits. So any cell can be drawn again, by any thread.

mod build;
mod fake;
mod kind;
mod limits;
mod pattern;
mod spread;
mod text;

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, DictionaryArray, Int32Array, UInt64Array};
use arrow::compute::take;
use arrow::datatypes::DataType;
use tieout_dataset::arrow_error;
use tieout_model::Result;

pub use self::build::{LONGEST_LIST, Subject};
pub use self::kind::{Kind, Style, share};
pub use self::limits::Limits;
pub use self::spread::Spread;
use self::text::Text;

/// The bits of a place below its attempt.
pub const ATTEMPT_SHIFT: u32 = 48;

/// Something that gives values.
#[derive(Clone)]
pub struct Source {
    /// Gives each cell a number.
    pub spread: Spread,
    pub form: Form,
    /// The least and the greatest number that it usually gives.
    pub usual: [i64; 2],
    /// The same that the rules allow.
    pub allowed: [i64; 2],
}

/// What the numbers of a [`Source`] stand for.
#[derive(Clone)]
pub enum Form {
    /// So many of the smallest steps of a kind.
    Ticks(Kind),
    /// The same, written as text.
    Stamps(Style),
    /// One of these, by its index.
    Members(ArrayRef),
    /// Text of about that length. A column of another kind reads it.
    Text(Arc<Text>, Kind),
    /// Text that no other number gives.
    Numbered(Arc<Text>),
}

impl Source {
    /// Each number from the first to the last of `range` is as likely.
    pub fn even(form: Form, range: [i64; 2]) -> Self {
        Self { spread: Spread::even(range), form, usual: range, allowed: range }
    }

    /// Any of `members`, of which there is one at least.
    pub fn of(members: ArrayRef) -> Self {
        let last = members.len() as i64 - 1;
        Self::even(Form::Members(members), [0, last])
    }

    /// A source of text that differs for each number, if the text can be made so.
    pub fn numbered(&self) -> Option<Self> {
        let Form::Text(text, Kind::Text | Kind::Uuid) = &self.form else { return None };
        let (text, count) = text.numbered()?;
        Some(Self::even(Form::Numbered(Arc::new(text)), [0, count - 1]))
    }

    /// A value for each place. It may be a dictionary if that is `loose`.
    pub fn draw(&self, salt: u64, places: &[u64], loose: bool) -> Result<ArrayRef> {
        let numbers = self.spread.draw(salt, places);
        Ok(match &self.form {
            Form::Ticks(kind) => kind.array(numbers),
            Form::Stamps(style) => style.array(&numbers),
            Form::Members(members) => {
                let indices = numbers.iter().map(|&index| index.clamp(0, members.len() as i64 - 1));
                if loose && members.data_type() == &DataType::Utf8 && members.len() <= 10_000 {
                    let keys = Int32Array::from_iter_values(indices.map(|index| index as i32));
                    Arc::new(DictionaryArray::try_new(keys, members.clone()).map_err(arrow_error)?)
                } else {
                    let indices = UInt64Array::from_iter_values(indices.map(|index| index as u64));
                    take(members, &indices, None).map_err(arrow_error)?
                }
            }
            Form::Text(text, kind) if kind.is_text() => text.draw(salt, places, &numbers)?,
            Form::Text(text, kind) => kind.read(text.draw(salt, places, &numbers)?.as_string::<i32>().iter()),
            Form::Numbered(text) => text.draw_numbered(salt, &numbers)?,
        })
    }

    /// The same, in which every value is sure to fit what it was built from; `None` if none was found that does.
    pub fn made_sure(self, salt: u64) -> Option<Self> {
        let Form::Text(text, kind) = &self.form else { return Some(self) };
        let places = Vec::from_iter(0..64);
        let drawn = text.draw(salt, &places, &self.spread.draw(salt, &places)).ok()?;
        let fitting = drawn.as_string::<i32>().iter().flatten().filter(|drawn| text.fits(drawn));
        kind.members(fitting).map(Self::of)
    }

    /// About how many bytes a value takes.
    pub fn bytes(&self) -> u64 {
        match &self.form {
            Form::Ticks(_) => 8,
            Form::Members(members) => 4 + (members.get_buffer_memory_size() / members.len()).min(1 << 20) as u64,
            Form::Text(text, _) => text.bytes().max(self.usual[1] as u64),
            Form::Numbered(text) => text.bytes(),
            Form::Stamps(_) => 32,
        }
    }
}

/// Whether text of a format is written by a fake, which always keeps it.
pub fn has_fake(format: tieout_model::rules::TextFormat) -> bool {
    fake::of_format(format).is_some()
}
