//! Fingerprints of the commonest arrays, with one dispatch on type for each array.

use arrow::array::{Array, AsArray, StringArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::*;

use super::{INSTANT, Printer, Way, per_day};
use crate::column::{Kind, Mark, nanos_in};
use crate::form::Shape;
use crate::number::power_of_ten;
use crate::spelling::Evidence;
use crate::text::{decimal_at, iso_stamp, zero_filled};
use crate::{Float, Number, Value, Width};

/// Adds `print(row)` to the sum of each row that is not NULL, and `null` to the others.
#[inline(always)]
pub(super) fn add_each(
    nulls: Option<&NullBuffer>,
    sums: &mut [u128],
    null: u128,
    mut print: impl FnMut(usize) -> u128,
) {
    let Some(nulls) = nulls.filter(|nulls| nulls.null_count() > 0) else {
        for (row, sum) in sums.iter_mut().enumerate() {
            *sum = sum.wrapping_add(print(row));
        }
        return;
    };
    sums.iter_mut().for_each(|sum| *sum = sum.wrapping_add(null));
    for row in nulls.valid_indices() {
        sums[row] = sums[row].wrapping_sub(null).wrapping_add(print(row));
    }
}

/// For each of `columns`, adds the fingerprints of the entries that its keys name.
pub(super) fn add_entries<K: ArrowNativeType>(columns: &[(&[K], &[u128])], sums: &mut [u128]) {
    #[inline(never)]
    fn add<K: ArrowNativeType, const N: usize>(columns: [(&[K], &[u128]); N], sums: &mut [u128]) {
        let columns = columns.map(|(keys, prints)| (&keys[..sums.len()], prints));
        for (row, sum) in sums.iter_mut().enumerate() {
            *sum = columns.iter().fold(*sum, |sum, (keys, prints)| sum.wrapping_add(prints[keys[row].as_usize()]));
        }
    }
    let (fours, rest) = columns.as_chunks::<4>();
    fours.iter().for_each(|four| add(*four, sums));
    rest.iter().for_each(|one| add([*one], sums));
}

impl Printer<'_> {
    /// Adds the fingerprints if there is a kernel for this array, and says whether there was.
    pub(super) fn add_quickly(&mut self, array: &dyn Array, sums: &mut [u128]) -> bool {
        use DataType::*;
        let (form, reader) = (self.form, &self.form.readers[self.side]);
        if Mark::Mixed.is_on(&reader.field) || (reader.literal && *array.data_type() == Utf8) {
            return false;
        }
        let verbatim =
            self.way == Way::Bytes || (matches!(form.shape, Shape::Text) && !form.prints_bytes() && !reader.padded);
        match array.data_type() {
            _ if !verbatim || reader.null_words => {}
            Utf8 => return self.add_bytes(array.as_string::<i32>(), sums),
            Binary => return self.add_bytes(array.as_binary::<i32>(), sums),
            _ => {}
        }
        if self.way != Way::Value {
            return false;
        }
        let local = reader.zone.is_some() && !matches!(reader.kind, Kind::Timestamp { zoned: true, .. });
        // How many of the form's units one stored unit is.
        let factor = match (&form.shape, array.data_type()) {
            (_, Utf8) => return self.add_text(array.as_string(), sums),
            (Shape::Float(Width::Double), Float64) => return self.add_floats::<Float64Type>(array, sums),
            (Shape::Float(Width::Single), Float32) => return self.add_floats::<Float32Type>(array, sums),
            (Shape::Bool, Boolean) => {
                let (bits, prints) = (array.as_boolean().values(), [0, 1].map(|bit| self.salt.word(bit)));
                add_each(array.nulls(), sums, self.salt.null, |row| prints[usize::from(bits.value(row))]);
                return true;
            }
            (Shape::Exact { scale }, Decimal32(_, own) | Decimal64(_, own) | Decimal128(_, own)) => {
                power_of_ten(scale - i32::from(*own))
            }
            (Shape::Exact { scale }, integer) if integer.is_integer() => power_of_ten(*scale),
            (Shape::Instant { .. }, _) if local || form.dates_apart => None,
            (Shape::Instant { unit }, Date32) => Some(per_day(*unit)),
            (Shape::Instant { unit }, Timestamp(own, _)) => Some(nanos_in(own) / unit),
            (Shape::Instant { unit: 1 }, Decimal128(..)) => Some(1),
            (Shape::Time, Time32(own) | Time64(own)) => Some(nanos_in(own)),
            _ => None,
        };
        let Some(factor) = factor.and_then(|factor| i64::try_from(factor).ok()).filter(|&factor| factor > 0) else {
            return false;
        };
        let (data, signed) = (array.to_data(), !array.data_type().is_unsigned_integer());
        match (array.data_type().primitive_width(), signed) {
            (Some(1), true) => self.add_words(data.buffer::<i8>(0), array, factor, sums),
            (Some(2), true) => self.add_words(data.buffer::<i16>(0), array, factor, sums),
            (Some(4), true) => self.add_words(data.buffer::<i32>(0), array, factor, sums),
            (Some(8), true) => self.add_words(data.buffer::<i64>(0), array, factor, sums),
            (Some(1), false) => self.add_words(data.buffer::<u8>(0), array, factor, sums),
            (Some(2), false) => self.add_words(data.buffer::<u16>(0), array, factor, sums),
            (Some(4), false) => self.add_words(data.buffer::<u32>(0), array, factor, sums),
            (Some(8), false) => self.add_wide(data.buffer::<u64>(0), array, factor, sums),
            (Some(16), _) => self.add_wide(data.buffer::<i128>(0), array, factor, sums),
            _ => return false,
        }
        true
    }

    fn add_words<T: Copy + Into<i64>>(&self, words: &[T], array: &dyn Array, factor: i64, sums: &mut [u128]) {
        let (words, salt) = (&words[..sums.len()], self.salt.clone());
        if factor == 1 {
            add_each(array.nulls(), sums, salt.null, |row| salt.word(words[row].into()));
        } else {
            add_each(array.nulls(), sums, salt.null, |row| {
                salt.wide(i128::from(words[row].into()) * i128::from(factor))
            });
        }
    }

    fn add_wide<T: Copy + Into<i128>>(&mut self, words: &[T], array: &dyn Array, factor: i64, sums: &mut [u128]) {
        let (words, salt) = (&words[..sums.len()], self.salt.clone());
        add_each(array.nulls(), sums, salt.null, |row| match words[row].into() {
            word if factor == 1 => salt.wide(word),
            word => word.checked_mul(factor.into()).map_or_else(|| self.of_cell(array, row), |word| salt.wide(word)),
        });
    }

    fn add_floats<T: ArrowPrimitiveType<Native: Into<f64>>>(&self, array: &dyn Array, sums: &mut [u128]) -> bool {
        let (floats, salt) = (&array.as_primitive::<T>().values()[..sums.len()], self.salt.clone());
        add_each(array.nulls(), sums, salt.null, |row| salt.word(Float::bits(floats[row].into()) as i64));
        true
    }

    fn add_bytes<T: ByteArrayType<Offset = i32>>(
        &self,
        array: &arrow::array::GenericByteArray<T>,
        sums: &mut [u128],
    ) -> bool {
        let (offsets, bytes, mut salt) = (&array.value_offsets()[..=sums.len()], array.value_data(), self.salt.clone());
        salt.expect_lengthy((offsets[sums.len()] - offsets[0]) as usize > 13 * sums.len());
        if self.form.empty_is_null {
            salt.take_empty_for_null();
        }
        add_each(
            array.nulls(),
            sums,
            salt.null,
            #[inline(always)]
            |row| salt.bytes_at(&bytes[offsets[row] as usize..], (offsets[row + 1] - offsets[row]) as usize),
        );
        true
    }

    /// Text opposite a declared column. Each closure reads the usual spelling, and leaves the rest to the form.
    fn add_text(&mut self, array: &StringArray, sums: &mut [u128]) -> bool {
        let (form, salt) = (self.form, self.salt.clone());
        let reader = &form.readers[self.side];
        let spelling = &reader.settled.spelling;
        let most_places = if spelling.decimal_comma { 0 } else { 18 };
        match form.shape {
            Shape::Exact { scale } => {
                let factor =
                    |places: usize| power_of_ten(scale - places as i32).and_then(|factor| i64::try_from(factor).ok());
                let factors: Vec<i64> = (0..=most_places).map_while(factor).collect();
                self.add_read(
                    array,
                    sums,
                    #[inline(always)]
                    |rest, length, seen| {
                        let (digits, places) = match decimal_at(rest, length, seen) {
                            None if reader.reads_codes => zero_filled(&rest[..length], seen),
                            read => read,
                        }?;
                        Some(salt.word(digits.checked_mul(*factors.get(places as usize)?)?))
                    },
                );
            }
            Shape::Loose if !form.exact && spelling.pattern.is_none() => {
                let is_utc = reader.zone.is_none() && !form.dates_apart;
                self.add_read(array, sums, |rest, length, seen| match decimal_at(rest, length, seen) {
                    Some((digits, 0)) => Some(salt.word(digits)),
                    Some((mut digits, mut places)) => {
                        while places > 0 && digits % 10 == 0 {
                            (digits, places) = (digits / 10, places - 1);
                        }
                        (!spelling.decimal_comma).then(|| salt.of_kind(places.into(), digits.into()))
                    }
                    None => Some(salt.of_kind(INSTANT, iso_stamp(&rest[..length]).filter(|_| is_utc)?.instant(None))),
                })
            }
            Shape::Float(Width::Double) => self.add_read(array, sums, |rest, length, seen| {
                // Up to 15 digits, a decimal is the shortest spelling of its nearest float.
                let (digits, places) = decimal_at(rest, length, seen)?;
                let short = digits.abs() < 10i64.pow(15) && places as usize <= most_places;
                short.then(|| salt.word(Float::bits(Number::new(digits.into(), places).to_f64()) as i64))
            }),
            Shape::Instant { unit } if reader.zone.is_none() && !form.dates_apart && spelling.pattern.is_none() => {
                let (per_day, unit) = (per_day(unit) as i64, unit as i64);
                self.add_read(
                    array,
                    sums,
                    #[inline(always)]
                    |rest, length, _| {
                        let stamp = iso_stamp(&rest[..length])?;
                        let nanos = stamp.time.unwrap_or(0) - i64::from(stamp.offset.unwrap_or(0)) * 1_000_000_000;
                        let units = if nanos == 0 { 0 } else { (nanos % unit == 0).then(|| nanos / unit)? };
                        Some(salt.word(stamp.day.checked_mul(per_day)?.checked_add(units)?))
                    },
                );
            }
            _ => return false,
        }
        true
    }

    /// `read` is given the array's bytes from the start of a value on, and the value's length.
    #[inline(always)]
    fn add_read(
        &mut self,
        array: &StringArray,
        sums: &mut [u128],
        read: impl Fn(&[u8], usize, &mut Evidence) -> Option<u128>,
    ) {
        let (offsets, bytes, mut seen) =
            (&array.value_offsets()[..=sums.len()], array.value_data(), Evidence::default());
        let (null, empty_is_null) = (self.salt.null, self.form.empty_is_null);
        add_each(
            array.nulls(),
            sums,
            null,
            #[inline(always)]
            |row| match (offsets[row + 1] - offsets[row]) as usize {
                0 if empty_is_null => null,
                length => match read(&bytes[offsets[row] as usize..], length, &mut seen) {
                    Some(print) => print,
                    None => self.of_stored(Value::text(array.value(row))),
                },
            },
        );
        self.form.readers[self.side].note(seen);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use tieout_base::Side;

    use super::*;
    use crate::column::undeclared;
    use crate::{Form, Grain, Habits, Rules, Seed};

    const TEXT: &str = "-?[0-2]{1,3}([.][01]{1,3})?|1970-01-0[12]([ T]00:00(:0[01]([.]0+)?)?(Z|[-+]01:00)?)?|true|x|";

    proptest! {
        #[test]
        fn undeclared_texts_have_one_print_just_if_they_have_one_value(texts in prop::collection::vec(TEXT, 1..40)) {
            let form = Form::alone(&undeclared("a"), &Rules::default(), &Habits::default());
            let mut printer = Printer::new(&form, Side::Source, Grain::ByValue, Seed::new(7));
            let prints = printer.prints(&StringArray::from(texts.clone()));
            let values: Vec<_> = texts.iter().map(|text| form.identity(Side::Source, Value::text(text))).collect();
            for (row, text) in texts.iter().enumerate() {
                prop_assert_eq!(prints[row], printer.of_stored(Value::text(text)));
                prop_assert!((0..row).all(|other| (prints[other] == prints[row]) == (values[other] == values[row])));
            }
        }
    }
}
