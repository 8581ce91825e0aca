//! The cells of an array added to a tally, with one dispatch on its type.

use arrow::array::{Array, ArrayAccessor, ArrayRef, AsArray};
use arrow::buffer::NullBuffer;
use arrow::compute::cast;
use arrow::datatypes::*;
use tieout_dataset::arrow_error;
use tieout_model::Result;
use tieout_values::column::Kind;
use tieout_values::text::decimal_at;
use tieout_values::{Number, Value, Width, conform};
use xxhash_rust::xxh3::{xxh3_128, xxh3_128_with_seed};

use crate::facts::{Facts, Sort};
use crate::subject::{LONGEST, Subject, kept};
use crate::tally::Tally;

/// How many cells each row of an array stands for.
#[derive(Clone, Copy)]
pub(crate) enum Weights<'a> {
    One,
    /// One, or none for a NULL.
    Valid(&'a NullBuffer),
    /// For the entries of a dictionary, how often each was used.
    Each(&'a [u64]),
}

impl Weights<'_> {
    /// Gives each of so many `rows` that stands for any cells to `visit`, with their number.
    #[inline(always)]
    fn each(self, rows: usize, mut visit: impl FnMut(usize, u64)) {
        match self {
            Weights::One => (0..rows).for_each(|row| visit(row, 1)),
            Weights::Valid(nulls) => nulls.valid_indices().for_each(|row| visit(row, 1)),
            Weights::Each(uses) => (0..rows).filter(|&row| uses[row] > 0).for_each(|row| visit(row, uses[row])),
        }
    }
}

/// A different number for each word, spread evenly. It is SplitMix64's last step, with the upper half kept beside it.
#[inline(always)]
fn word_print(word: i128) -> u128 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let upper = (word >> 64) as u64;
    let mixed = (word as u64).wrapping_add(upper.wrapping_mul(ODD)).wrapping_add(ODD);
    let mixed = (mixed ^ (mixed >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    u128::from(mixed ^ (mixed >> 31)) << 64 | u128::from(upper)
}

/// The print of the text that is the first `length` bytes of `rest`. A short one is a word, with its length on top.
#[inline(always)]
fn text_print(rest: &[u8], length: usize) -> u128 {
    if length >= 16 {
        return xxh3_128(&rest[..length]);
    }
    let bytes = rest.first_chunk().copied().unwrap_or_else(|| std::array::from_fn(|at| *rest.get(at).unwrap_or(&0)));
    word_print((u128::from_le_bytes(bytes) & ((1 << (8 * length)) - 1) | (length as u128) << 120) as i128)
}

/// The numbers in text that are read quickly have fewer decimal places than this.
const PLACES: usize = 18;

/// The digits of some numbers that have as many decimal places.
#[derive(Clone, Copy)]
struct Numbers {
    count: u64,
    least: i64,
    most: i64,
    total: i128,
}

impl Numbers {
    const NONE: Self = Self { count: 0, least: i64::MAX, most: i64::MIN, total: 0 };

    #[inline(always)]
    fn add(&mut self, digits: i64, count: u64) {
        self.count += count;
        (self.least, self.most) = (self.least.min(digits), self.most.max(digits));
        self.total += i128::from(digits) * i128::from(count);
    }
}

impl Tally {
    /// Takes in the cells of an array, none of which that has any weight is NULL.
    pub(crate) fn add_values(&mut self, subject: &Subject, array: &ArrayRef, weights: Weights) -> Result<()> {
        use DataType::*;
        let (declared, rows) = (subject.field.data_type(), array.len());
        let has_words = match subject.kind {
            Kind::Decimal { .. } => !matches!(declared, Decimal256(..)),
            Kind::Integer { .. } | Kind::Timestamp { .. } | Kind::Time(_) | Kind::Boolean => true,
            Kind::Float(width) => width != Width::Half,
            _ => *declared == Date32,
        };
        if subject.kind.is_text() {
            match array.data_type() {
                Utf8 => {
                    let texts = array.as_string::<i32>();
                    let (bytes, offsets) = (texts.value_data(), texts.value_offsets());
                    self.add_texts(subject, texts, |row| &bytes[offsets[row] as usize..], weights);
                }
                Utf8View => {
                    let texts = array.as_string_view();
                    self.add_texts(subject, texts, |row| texts.value(row).as_bytes(), weights);
                }
                _ => return self.add_values(subject, &cast(array, &Utf8View).map_err(arrow_error)?, weights),
            }
        } else if has_words {
            let same_unit = match (subject.kind, array.data_type()) {
                (Kind::Decimal { scale, .. }, Decimal32(_, own) | Decimal64(_, own) | Decimal128(_, own)) => {
                    scale == *own
                }
                (Kind::Integer { .. }, stored) => stored.is_integer(),
                _ => false,
            };
            self.add_primitives(
                subject,
                &if same_unit { array.clone() } else { conform(array, &subject.field)? },
                weights,
            );
        } else {
            weights.each(rows, |row, count| self.add_value(subject, subject.stored(array, row), count));
        }
        Ok(())
    }

    fn add_primitives(&mut self, subject: &Subject, array: &dyn Array, weights: Weights) {
        let (data, signed) = (array.to_data(), !array.data_type().is_unsigned_integer());
        macro_rules! integers {
            ($type:ty) => {{
                let words = &data.buffer::<$type>(0)[..array.len()];
                self.add_integers(subject, array, weights, |row| words[row].into())
            }};
        }
        match (array.data_type(), array.data_type().primitive_width(), signed) {
            (DataType::Boolean, ..) => {
                let bits = array.as_boolean().values();
                self.add_integers(subject, array, weights, |row| bits.value(row).into());
            }
            (DataType::Float32, ..) => self.add_floats::<Float32Type>(subject, array, weights),
            (DataType::Float64, ..) => self.add_floats::<Float64Type>(subject, array, weights),
            (_, Some(1), true) => integers!(i8),
            (_, Some(2), true) => integers!(i16),
            (_, Some(4), true) => integers!(i32),
            (_, Some(8), true) => integers!(i64),
            (_, Some(1), false) => integers!(u8),
            (_, Some(2), false) => integers!(u16),
            (_, Some(4), false) => integers!(u32),
            (_, Some(8), false) => integers!(u64),
            _ => integers!(i128),
        }
    }

    #[inline(always)]
    fn add_integers(&mut self, subject: &Subject, array: &dyn Array, weights: Weights, word: impl Fn(usize) -> i128) {
        let scale = if let Kind::Decimal { scale, .. } = subject.kind { scale.into() } else { 0 };
        let (mut total, mut terms) = (0i128, 0);
        self.add_words(subject, array, weights, |row, count, facts| {
            let word = word(row);
            match word.checked_mul(count.into()).and_then(|more| total.checked_add(more)) {
                Some(more) => (total, terms) = (more, terms + count),
                None => facts.add_to_sum(&Number::new(word, scale), count),
            }
            Some(word)
        });
        self.facts.sum.add_total(&Number::new(total, scale), terms);
    }

    fn add_floats<T>(&mut self, subject: &Subject, array: &dyn Array, weights: Weights)
    where
        T: ArrowPrimitiveType<Native: Into<f64>>,
    {
        let floats = array.as_primitive::<T>().values();
        // The array's own NULLs are not all of them where it is inside a struct.
        let is_whole = match weights {
            Weights::One => true,
            Weights::Valid(nulls) => nulls.null_count() == array.null_count(),
            Weights::Each(_) => false,
        };
        if is_whole {
            self.facts.sum.add_array(array, &subject.field);
        }
        self.add_words(subject, array, weights, |row, count, facts| {
            let float = Some(floats[row].into() + 0.0).filter(|float: &f64| float.is_finite())?;
            if !is_whole {
                facts.add_to_sum(&*subject.stored(array, row).as_decimal()?, count);
            }
            // These bits are in the order of the floats.
            let bits = float.to_bits() as i64;
            Some((bits ^ (bits >> 63 & i64::MAX)).into())
        });
    }

    /// `word` adds a row to the sum, and gives an integer in the order of the values; `None` sends it the slow way.
    #[inline(always)]
    fn add_words(
        &mut self,
        subject: &Subject,
        array: &dyn Array,
        weights: Weights,
        mut word: impl FnMut(usize, u64, &mut Facts) -> Option<i128>,
    ) {
        let (mut least, mut most, mut cells) = ((i128::MAX, 0), (i128::MIN, 0), 0);
        weights.each(
            array.len(),
            #[inline(always)]
            |row, count| {
                let Some(word) = word(row, count, &mut self.facts) else {
                    return self.add_value(subject, subject.stored(array, row), count);
                };
                if word <= least.0 {
                    least = (word, row);
                }
                if word >= most.0 {
                    most = (word, row);
                }
                cells += count;
                if self.counts.add(word_print(word), count, || subject.stored(array, row).into_owned())
                    && self.counts.is_full()
                {
                    self.prune(subject);
                }
            },
        );
        if cells > 0 {
            self.facts.add_ends([least.1, most.1].map(|row| subject.stored(array, row)), cells);
        }
    }

    /// `rest` gives the bytes from the start of a row's text on, which may go on past its end.
    fn add_texts<'a>(
        &mut self,
        subject: &Subject,
        texts: impl ArrayAccessor<Item = &'a str>,
        rest: impl Fn(usize) -> &'a [u8],
        weights: Weights,
    ) {
        let spelling = &subject.habits.settled.spelling;
        let reads_numbers = self.facts.is_hasty(subject) && spelling.pattern.is_none();
        let most_places = if spelling.decimal_comma { 0 } else { PLACES - 1 };
        let mut numbers = [Numbers::NONE; PLACES];
        weights.each(
            texts.len(),
            #[inline(always)]
            |row, count| {
                let Some(text) = subject.filled(texts.value(row)) else { return self.nulls += count };
                let (rest, length) = (rest(row), text.len());
                if self.counts.add(text_print(rest, length), count, || kept(Value::text(text))) {
                    if self.counts.is_full() {
                        self.prune(subject);
                    }
                    if length <= LONGEST {
                        return;
                    }
                }
                match reads_numbers.then(|| decimal_at(rest, length, &mut self.facts.seen)).flatten() {
                    Some((digits, places)) if places as usize <= most_places => {
                        numbers[places as usize].add(digits, count)
                    }
                    _ => self.facts.add_text(subject, text, count),
                }
            },
        );
        for (places, numbers) in (0..).zip(numbers).filter(|(_, numbers)| numbers.count > 0) {
            let [least, most] =
                [numbers.least, numbers.most].map(|digits| Value::Number(Number::new(digits.into(), places)));
            self.facts.add_ends([least, most], numbers.count);
            self.facts.sum.add_total(&Number::new(numbers.total, places), numbers.count);
            self.facts.hurried = true;
        }
    }

    /// The slow way, for any value.
    #[inline(never)]
    fn add_value(&mut self, subject: &Subject, value: Value, count: u64) {
        let print = match &value {
            Value::Null => return self.nulls += count,
            Value::Uuid(uuid) => word_print(*uuid as i128),
            Value::Text(text) => xxh3_128(text.as_bytes()),
            value => xxh3_128_with_seed(value.to_string().as_bytes(), 1 + Sort::of(value) as u64),
        };
        self.facts.add(subject, &value, count);
        if self.counts.add(print, count, || kept(value)) && self.counts.is_full() {
            self.prune(subject);
        }
    }
}
