//! Fingerprints of cells: 128 bits that are equal only if the cells are, under a random seed.
//!
//! A row's fingerprint is the sum of its cells'. Each column has its own salt, so the sum tells columns apart, and
//! one column's share can be taken out of it again to show that all the others are equal.

mod kernels;
mod salt;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::ArrowNativeType;
use arrow::datatypes::{DataType, UInt8Type, UInt16Type};
use arrow::downcast_dictionary_array;
use tieout_base::Side;

use self::kernels::{add_each, add_entries};
use self::salt::Salt;
pub use self::salt::{RecordPrinter, Seed};
use crate::calendar::DAY;
use crate::cell::span;
use crate::form::Shape;
use crate::{Float, Form, Value};

/// Among undeclared values, the kind of word that an instant is. That of a number is its count of decimal places.
const INSTANT: i64 = -1;

/// Which cells get one fingerprint.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Grain {
    /// Equal cells that are written alike. This is the quickest, and the same as `ByValue` unless the form
    /// [has spellings](Form::has_spellings).
    AsWritten,
    /// Equal cells.
    ByValue,
    /// Cells that are equal apart from the values that a tolerance covers.
    Blurred,
}

/// Fingerprints one side of one column. It keeps work between arrays, so each thread has its own.
pub struct Printer<'a> {
    form: &'a Form,
    side: Side,
    way: Way,
    salt: Salt,
    children: Vec<Printer<'a>>,
    /// The last dictionary, with the fingerprints of its entries.
    dictionary: Option<(ArrayRef, Vec<u128>)>,
    scratch: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    Bytes,
    /// The same bytes read differently on the two sides, so both the bytes and the values must be equal.
    BytesAndValue,
    Value,
    Blurred,
    /// From the fingerprints of the child arrays.
    Columnar,
}

impl<'a> Printer<'a> {
    /// A printer whose fingerprints are comparable with those of any other of this `form`, `grain` and `seed`.
    pub fn new(form: &'a Form, side: Side, grain: Grain, seed: Seed) -> Self {
        let way = match grain {
            _ if form.is_columnar() => Way::Columnar,
            Grain::Blurred if form.is_tolerant() => Way::Blurred,
            Grain::AsWritten if form.is_loose() && !form.bytes_prove_equality() => Way::BytesAndValue,
            Grain::AsWritten if form.prints_bytes() => Way::Bytes,
            _ => Way::Value,
        };
        let child = |(index, child)| Printer::new(child, side, grain, seed.of(index));
        let children = if way == Way::Columnar { form.children().enumerate().map(child).collect() } else { Vec::new() };
        Self { form, side, way, salt: Salt::new(seed), children, dictionary: None, scratch: Vec::new() }
    }

    /// The fingerprint of each cell.
    pub fn prints(&mut self, array: &dyn Array) -> Vec<u128> {
        let mut prints = vec![0; array.len()];
        self.add(array, &mut prints);
        prints
    }

    /// Adds the fingerprint of each cell to its row's sum.
    pub fn add(&mut self, array: &dyn Array, sums: &mut [u128]) {
        assert_eq!(array.len(), sums.len(), "one sum for each cell");
        let null = self.salt.null;
        match array.data_type() {
            DataType::Null => add_each(None, sums, null, |_| null),
            DataType::Dictionary(..) => self.add_dictionary(array, sums),
            _ if self.way == Way::Columnar => self.add_nested(array, sums),
            _ if self.add_quickly(array, sums) => {}
            _ => add_each(array.nulls(), sums, null, |row| self.of_cell(array, row)),
        }
    }

    #[inline(never)]
    fn of_cell(&mut self, array: &dyn Array, row: usize) -> u128 {
        self.of_stored(self.form.cell(self.side, array, row))
    }

    /// The slow and obvious way, with which every kernel agrees.
    fn of_stored(&mut self, stored: Value) -> u128 {
        let form = self.form;
        match (self.way, &stored) {
            (Way::Bytes | Way::BytesAndValue, Value::Text(text)) if text.is_empty() && form.empty_is_null => {
                self.salt.null
            }
            (Way::Bytes, _) => self.of_value(&stored),
            (Way::BytesAndValue, Value::Text(_)) => {
                self.of_value(&Value::List(vec![stored.clone(), form.canonical(self.side, stored)]))
            }
            (Way::Blurred, _) => self.of_value(&form.blur(form.identity(self.side, stored))),
            _ => self.of_value(&form.identity(self.side, stored)),
        }
    }

    /// Under each shape, one kind of value is a machine word. That is what lets the kernels skip [`Value`].
    fn of_value(&mut self, value: &Value) -> u128 {
        let word = match (&self.form.shape, value) {
            (_, Value::Null) => return self.salt.null,
            (_, Value::Text(text)) => return self.salt.bytes(text.as_bytes()),
            (_, Value::Bytes(bytes)) => return self.salt.bytes(bytes),
            (&Shape::Exact { scale }, Value::Number(number)) => number.at_scale(scale),
            (Shape::Loose, Value::Number(number)) => match number.parts() {
                Some((digits, places @ 1..)) => return self.salt.of_kind(places.into(), digits),
                _ => number.at_scale(0),
            },
            (Shape::Loose, &Value::Instant(nanos)) => return self.salt.of_kind(INSTANT, nanos),
            (Shape::Float(_), Value::Float(float)) => Some((Float::bits(float.value()) as i64).into()),
            (Shape::Bool, &Value::Bool(value)) => Some(value.into()),
            (&Shape::Instant { unit }, Value::Instant(nanos)) => (nanos % unit == 0).then(|| nanos / unit),
            (Shape::Time, &Value::Time(nanos)) => Some(nanos),
            (Shape::Uuid, &Value::Uuid(uuid)) => Some(uuid as i128),
            _ => None,
        };
        word.map(|word| self.salt.wide(word)).unwrap_or_else(|| {
            self.scratch.clear();
            value.encode(&mut self.scratch);
            self.salt.encoded(&self.scratch)
        })
    }

    /// Makes `self.dictionary` that of `array`.
    fn learn_dictionary(&mut self, array: &dyn Array) {
        let values = array.as_any_dictionary().values();
        if !self.dictionary.as_ref().is_some_and(|(known, _)| std::sync::Arc::ptr_eq(known, values)) {
            self.dictionary = Some((values.clone(), self.prints(values)));
        }
    }

    fn entry_prints(&self) -> &[u128] {
        self.dictionary.as_ref().map_or(&[], |(_, prints)| prints)
    }

    fn add_dictionary(&mut self, array: &dyn Array, sums: &mut [u128]) {
        self.learn_dictionary(array);
        let prints = self.entry_prints();
        downcast_dictionary_array!(
            array => {
                let keys = &array.keys().values()[..sums.len()];
                add_each(array.nulls(), sums, self.salt.null, move |row| prints[keys[row].as_usize()]);
            },
            other => unreachable!("{other} is not a dictionary")
        );
    }

    /// Adds the fingerprints of several columns. Dictionaries are looked up a few at a time, so that each sum is
    /// loaded and stored less often.
    pub fn add_all<'p>(columns: impl Iterator<Item = (&'p mut Self, &'p dyn Array)>, sums: &mut [u128])
    where
        'a: 'p,
    {
        let (mut bytes, mut shorts) = (Vec::new(), Vec::new());
        for (printer, array) in columns {
            match array.as_any_dictionary_opt().filter(|_| array.null_count() == 0).map(|array| array.keys()) {
                Some(keys) if let Some(keys) = keys.as_primitive_opt::<UInt8Type>() => {
                    printer.learn_dictionary(array);
                    bytes.push((&keys.values()[..], printer.entry_prints()));
                }
                Some(keys) if let Some(keys) = keys.as_primitive_opt::<UInt16Type>() => {
                    printer.learn_dictionary(array);
                    shorts.push((&keys.values()[..], printer.entry_prints()));
                }
                _ => printer.add(array, sums),
            }
        }
        add_entries(&bytes, sums);
        add_entries(&shorts, sums);
    }

    fn add_nested(&mut self, array: &dyn Array, sums: &mut [u128]) {
        let (salt, nulls) = (&self.salt, array.nulls());
        match (&self.form.shape, array.data_type()) {
            (Shape::Record(members), _) => {
                let mut inner = vec![salt.word(0); sums.len()];
                let compared = members.iter().filter(|member| member.form.is_some());
                for (printer, index) in
                    self.children.iter_mut().zip(compared.filter_map(|member| member.index[self.side]))
                {
                    printer.add(array.as_struct().column(index), &mut inner);
                }
                add_each(nulls, sums, salt.null, |row| inner[row]);
            }
            (Shape::Map(_), _) => {
                let map = array.as_map();
                let (first, last) = (map.offsets()[0] as usize, map.offsets()[map.len()] as usize);
                let mut entries = self.children[0].prints(&map.keys().slice(first, last - first));
                self.children[1].add(&map.values().slice(first, last - first), &mut entries);
                add_each(nulls, sums, salt.null, |row| {
                    // Sorted, since a map has no order.
                    let span = span(map.offsets(), row);
                    let entries = &mut entries[span.start - first..span.end - first];
                    entries.sort_unstable();
                    salt.encoded(bytemuck::cast_slice(entries))
                });
            }
            (_, DataType::LargeList(_)) => {
                let lists = array.as_list::<i64>();
                let (first, last) = (lists.offsets()[0] as usize, lists.offsets()[lists.len()] as usize);
                let elements = self.children[0].prints(&lists.values().slice(first, last - first));
                add_each(nulls, sums, salt.null, |row| {
                    let span = span(lists.offsets(), row);
                    salt.encoded(bytemuck::cast_slice(&elements[span.start - first..span.end - first]))
                });
            }
            (
                _,
                DataType::List(item)
                | DataType::FixedSizeList(item, _)
                | DataType::ListView(item)
                | DataType::LargeListView(item),
            ) => {
                let lists = arrow::compute::cast(array, &DataType::LargeList(item.clone()))
                    .expect("any list casts to a large list");
                self.add_nested(&lists, sums);
            }
            (_, other) => unreachable!("a list column holds {other}"),
        }
    }
}

/// How many `unit`s a day has.
fn per_day(unit: i128) -> i128 {
    DAY / unit
}
