//! What one thread has seen of a column and of the fields inside it.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, UInt64Array};
use arrow::buffer::NullBuffer;
use arrow::compute::{cast, take};
use arrow::datatypes::{ArrowNativeType, DataType};
use arrow::downcast_dictionary_array;
use tieout_dataset::arrow_error;
use tieout_dataset::sample::lot;
use tieout_model::Result;
use tieout_values::column::Kind;
use tieout_values::{Value, conform};

use crate::facts::Facts;
use crate::kernels::Weights;
use crate::sketch::{Counts, Sample};
use crate::subject::{Subject, kept};

/// What has been seen of one [`Subject`].
///
/// Text that `counts` holds is not in `facts` until it is dropped from there or the tally is closed, so that text which
/// repeats is read only once.
#[derive(Default)]
pub(crate) struct Tally {
    pub cells: u64,
    pub nulls: u64,
    pub facts: Facts,
    pub counts: Counts,
    pub sample: Sample,
    /// The last dictionary, with how often each entry has been used.
    dictionary: Option<(ArrayRef, Vec<u64>)>,
    pub children: Vec<Tally>,
}

impl Tally {
    pub fn new(subject: &Subject) -> Self {
        Self { children: subject.children.iter().map(Self::new).collect(), ..Self::default() }
    }

    /// Takes in an array, whose cells have these `lots` and are NULL wherever the struct around them is.
    pub fn add(&mut self, subject: &Subject, array: &ArrayRef, outer: Option<&NullBuffer>, lots: &[u64]) -> Result<()> {
        let nulls = NullBuffer::union(outer, array.logical_nulls().as_ref()).filter(|nulls| nulls.null_count() > 0);
        let (nulls, missing) = (nulls.as_ref(), nulls.as_ref().map_or(0, NullBuffer::null_count));
        self.cells += array.len() as u64;
        self.nulls += missing as u64;
        if subject.kind.is_nested() {
            return self.add_nested(subject, array, nulls, lots);
        }
        if missing == array.len() {
            return Ok(());
        }
        self.sample.add(lots, nulls, |row| kept(subject.stored(array, row)));
        let Some(entries) = array.as_any_dictionary_opt().map(|array| array.values()) else {
            return self.add_values(subject, array, nulls.map_or(Weights::One, Weights::Valid));
        };
        if self.dictionary.as_ref().is_some_and(|(known, _)| !Arc::ptr_eq(known, entries)) {
            self.close_dictionary(subject)?;
        }
        let uses = &mut self.dictionary.get_or_insert_with(|| (entries.clone(), vec![0; entries.len()])).1;
        let array = &**array;
        downcast_dictionary_array!(
            array => match (array.keys().values(), nulls) {
                (keys, None) => keys.iter().for_each(|key| uses[key.as_usize()] += 1),
                (keys, Some(nulls)) => nulls.valid_indices().for_each(|row| uses[keys[row].as_usize()] += 1),
            },
            other => unreachable!("{other} is not a dictionary")
        );
        Ok(())
    }

    fn close_dictionary(&mut self, subject: &Subject) -> Result<()> {
        let Some((entries, uses)) = self.dictionary.take() else { return Ok(()) };
        self.add_values(subject, &entries, Weights::Each(&uses))
    }

    fn add_nested(
        &mut self,
        subject: &Subject,
        array: &ArrayRef,
        nulls: Option<&NullBuffer>,
        lots: &[u64],
    ) -> Result<()> {
        use DataType::*;
        match (subject.kind, array.data_type()) {
            (Kind::Struct, Struct(_)) => {
                let mut members = self.children.iter_mut().zip(&subject.children).zip(array.as_struct().columns());
                members.try_for_each(|((tally, subject), array)| tally.add(subject, array, nulls, lots))
            }
            (Kind::Map, Map(..)) => {
                let map = array.as_map();
                self.add_elements(subject, &[map.keys(), map.values()], map.offsets(), nulls, lots)
            }
            (
                Kind::List,
                List(item) | LargeList(item) | FixedSizeList(item, _) | ListView(item) | LargeListView(item),
            ) => {
                let lists = cast(array, &LargeList(item.clone())).map_err(arrow_error)?;
                let lists = lists.as_list::<i64>();
                self.add_elements(subject, &[lists.values()], lists.offsets(), nulls, lots)
            }
            _ => self.add_nested(subject, &conform(array, &subject.field)?, nulls, lots),
        }
    }

    /// Takes in the elements of the lists or maps that are not NULL: one array of them for each child.
    fn add_elements<O: ArrowNativeType>(
        &mut self,
        subject: &Subject,
        elements: &[&ArrayRef],
        offsets: &[O],
        nulls: Option<&NullBuffer>,
        lots: &[u64],
    ) -> Result<()> {
        let (mut indices, mut inner_lots) = (Vec::new(), Vec::new());
        for row in (0..lots.len()).filter(|&row| nulls.is_none_or(|nulls| nulls.is_valid(row))) {
            let span: Range<u64> = offsets[row].as_usize() as u64..offsets[row + 1].as_usize() as u64;
            self.facts.add_length(span.end - span.start);
            inner_lots.extend((0..span.end - span.start).map(|index| lot((lots[row] >> 1) + index)));
            indices.extend(span);
        }
        let (Some(&first), Some(&last)) = (indices.first(), indices.last()) else { return Ok(()) };
        let indices = UInt64Array::from(indices);
        for ((tally, subject), all) in self.children.iter_mut().zip(&subject.children).zip(elements) {
            let array = match last - first + 1 == indices.len() as u64 {
                true => all.slice(first as usize, indices.len()),
                false => take(all, &indices, None).map_err(arrow_error)?,
            };
            tally.add(subject, &array, None, &inner_lots)?;
        }
        Ok(())
    }

    /// Cuts the counts back to the values that are kept.
    #[cold]
    pub fn prune(&mut self, subject: &Subject) {
        self.counts.prune(|value, count| self.facts.add_held(subject, value, count));
    }

    /// Adds what another thread has seen.
    pub fn merge(&mut self, subject: &Subject, mut other: Self) -> Result<()> {
        other.close_dictionary(subject)?;
        self.cells += other.cells;
        self.nulls += other.nulls;
        self.facts.merge(&other.facts);
        self.counts.merge(other.counts);
        self.prune(subject);
        self.sample.merge(other.sample);
        let mut children = self.children.iter_mut().zip(&subject.children).zip(other.children);
        children.try_for_each(|((tally, subject), other)| tally.merge(subject, other))
    }
}

impl Facts {
    /// Takes in a value that the counts have held. Any but the short text of a text column is known already.
    pub fn add_held(&mut self, subject: &Subject, value: &Value, count: u64) {
        if let (true, Value::Text(text)) = (subject.kind.is_text(), value) {
            self.add_text(subject, text, count);
        }
    }
}
