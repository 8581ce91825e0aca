//! Which rows of a batch are in which blocks.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{ArrowNativeType, DataType, Float64Type};
use arrow::downcast_dictionary_array;
use foldhash::HashMap;
use tieout_dataset::Batch;
use tieout_model::{Error, Result};
use tieout_values::cell;
use tieout_values::column::Kind;

use super::field::{Field, Standing};
use super::{Model, RowTest};

/// The class of NULL.
const NULL: u32 = 0;

/// For each block, a bit for each row of a batch. A block that has none of them has no words.
pub struct Marks {
    pub blocks: Vec<Vec<u64>>,
    pub words: usize,
}

impl Marks {
    #[inline]
    fn set(&mut self, block: u32, word: usize, bits: u64) {
        let own = &mut self.blocks[block as usize];
        if own.is_empty() {
            own.resize(self.words, 0);
        }
        own[word] |= bits;
    }

    /// The blocks that have any row, each with its bits.
    pub fn present(&self) -> impl Iterator<Item = (u32, &[u64])> {
        (0..).zip(&self.blocks).filter(|block| !block.1.is_empty()).map(|(block, bits)| (block, &bits[..]))
    }

    /// Each of the rows whose bit is `wanted`, with its blocks in rising order.
    pub fn rows(&self, wanted: &[u64]) -> Vec<(usize, Vec<u32>)> {
        let mut rows = Vec::new();
        let present: Vec<_> = self.present().collect();
        for (word, &bits) in wanted.iter().enumerate().filter(|word| *word.1 != 0) {
            let first = rows.len();
            rows.extend(ones(bits).map(|bit| (word * 64 + bit, Vec::new())));
            for &(block, own) in &present {
                for bit in ones(own[word] & bits) {
                    rows[first + (bits & ((1 << bit) - 1)).count_ones() as usize].1.push(block);
                }
            }
        }
        rows
    }
}

/// The places of the bits that are set in a word.
pub fn ones(word: u64) -> impl Iterator<Item = usize> {
    let rests =
        std::iter::successors((word != 0).then_some(word), |rest| Some(rest & (rest - 1)).filter(|&rest| rest != 0));
    rests.map(|rest| rest.trailing_zeros() as usize)
}

/// One thread's means to sort rows into blocks.
pub struct Sorter<'a> {
    model: &'a Model,
    fields: Vec<Classes<'a>>,
    marks: Marks,
}

impl<'a> Sorter<'a> {
    pub fn new(model: &'a Model) -> Self {
        let fields = model.fields.iter().map(|(field, ids)| Classes::new(field, ids)).collect();
        Self { model, fields, marks: Marks { blocks: vec![Vec::new(); model.blocks.len()], words: 0 } }
    }

    /// Sorts a batch of the model's columns.
    pub fn sort(&mut self, batch: &Batch) -> Result<&Marks> {
        let (model, marks) = (self.model, &mut self.marks);
        marks.blocks.iter_mut().for_each(Vec::clear);
        marks.words = batch.len().div_ceil(64);
        let array = |column: usize| &batch.columns[model.columns.partition_point(|&own| own < column)];
        for classes in &mut self.fields {
            let column = &classes.field.column;
            let (cells, in_list) = (column.cells(array(column.index))?, column.in_list());
            let of_cells = classes.of(&cells.array);
            match in_list || classes.blocks.len() > 64 {
                true => classes.mark_each(&of_cells, |index| cells.row(index), marks),
                false => classes.mark_words(&of_cells, marks),
            }
        }

        let convert = |sql: &tieout_sql::shared::Shared| {
            let arrays: Vec<ArrayRef> = sql.columns().iter().map(|&column| array(column).clone()).collect();
            sql.convert(&arrays, batch.len())?.ok_or_else(|| Error::internal("a type was guessed"))
        };
        let typed = model.sql.as_ref().map(convert).transpose()?;
        for (block, test) in &model.row_tests {
            let mut mark = |row: usize| marks.set(*block, row / 64, 1 << (row % 64));
            match (test, &typed) {
                (RowTest::Listed(rows), _) => {
                    let rows = rows.within(batch.positions.span());
                    rows.filter_map(|position| batch.positions.row_of(position)).for_each(&mut mark);
                }
                (RowTest::Sql(condition), Some(typed)) => {
                    let truth = crate::truth(&condition.evaluate(typed, None)?);
                    let words = truth.bit_chunks().iter_padded().take(marks.words).enumerate();
                    words.filter(|word| word.1 != 0).for_each(|(word, bits)| marks.set(*block, word, bits));
                }
                (RowTest::Sql(_), None) => return Err(Error::internal("a condition has no columns")),
            }
        }
        Ok(marks)
    }
}

/// Numbers for the standings that one field's values have had.
struct Classes<'a> {
    /// A copy, since threads that share a regular expression wait for each other.
    field: Field,
    /// The model's number for each of the field's blocks.
    ids: &'a [Option<u32>],
    known: HashMap<Standing, u32>,
    /// The blocks of each class.
    blocks: Vec<Vec<u32>>,
    /// The last dictionary, with the classes of its entries.
    dictionary: Option<(ArrayRef, Vec<u32>)>,
    /// Stretches of stored words that are each known to be of one class: their starts, and their ends and classes.
    starts: Vec<i64>,
    stretches: Vec<(i64, u32)>,
    stored_as: DataType,
}

impl<'a> Classes<'a> {
    fn new(field: &Field, ids: &'a [Option<u32>]) -> Self {
        let (known, starts, stretches) = Default::default();
        let blocks = vec![Vec::from_iter(ids[field.null()])];
        Self {
            field: field.clone(),
            ids,
            known,
            blocks,
            dictionary: None,
            starts,
            stretches,
            stored_as: DataType::Null,
        }
    }

    #[inline]
    fn class(&mut self, standing: Option<Standing>) -> u32 {
        let Some(standing) = standing else { return NULL };
        *self.known.entry(standing).or_insert_with(|| {
            self.blocks.push(self.field.blocks(standing).into_iter().filter_map(|own| self.ids[own]).collect());
            self.blocks.len() as u32 - 1
        })
    }

    /// The slow way, for any cell.
    #[inline(never)]
    fn of_cell(&mut self, array: &dyn Array, row: usize) -> u32 {
        self.class(self.field.standing(cell(array, row, &self.field.column.field)))
    }

    fn of(&mut self, array: &dyn Array) -> Vec<u32> {
        let kind = Kind::of(&self.field.column.field);
        let mut classes = match (array.as_any_dictionary_opt(), array.as_string_opt::<i32>()) {
            (Some(dictionary), _) => self.of_entries(array, dictionary.values()),
            (_, Some(texts)) if kind.is_text() => {
                (0..texts.len()).map(|row| self.class(self.field.standing_of_text(texts.value(row)))).collect()
            }
            // Only whether a struct is there counts. Its fields have blocks of their own.
            _ if kind == Kind::Struct => vec![self.class(self.field.standing_of_text("")); array.len()],
            _ => self.of_words(array).unwrap_or_else(|| (0..array.len()).map(|row| self.of_cell(array, row)).collect()),
        };
        if let Some(nulls) = array.logical_nulls().filter(|nulls| nulls.null_count() > 0) {
            (!nulls.inner()).set_indices().for_each(|row| classes[row] = NULL);
        }
        classes
    }

    fn of_entries(&mut self, array: &dyn Array, entries: &ArrayRef) -> Vec<u32> {
        let known = self.dictionary.take().filter(|(known, _)| Arc::ptr_eq(known, entries));
        let known = known.unwrap_or_else(|| (entries.clone(), self.of(entries)));
        let classes = &self.dictionary.insert(known).1;
        // The key under a NULL may be anything.
        let class = |key: usize| classes.get(key).copied().unwrap_or(NULL);
        downcast_dictionary_array!(
            array => array.keys().values().iter().map(|key| class(key.as_usize())).collect(),
            other => unreachable!("{other} is not a dictionary")
        )
    }

    /// The classes of an array whose values are in the order of its words, if it is such.
    fn of_words(&mut self, array: &dyn Array) -> Option<Vec<u32>> {
        let (data, stored_as) = (array.to_data(), array.data_type());
        let width = stored_as.primitive_width().filter(|_| self.field.follows_stored_order())?;
        if self.stored_as != *stored_as {
            (self.starts, self.stretches, self.stored_as) = (Vec::new(), Vec::new(), stored_as.clone());
        }
        macro_rules! integers {
            ($type:ty) => {{
                let words = &data.buffer::<$type>(0)[..array.len()];
                self.by_stretches(array, |row| i64::try_from(i128::from(words[row])).ok())
            }};
        }
        Some(match (width, stored_as.is_unsigned_integer()) {
            (8, _) if stored_as.is_floating() => {
                let floats = array.as_primitive::<Float64Type>().values();
                self.by_stretches(array, |row| {
                    // These bits are in the order of the floats.
                    let bits = Some(floats[row] + 0.0).filter(|float| !float.is_nan())?.to_bits() as i64;
                    Some(bits ^ (bits >> 63 & i64::MAX))
                })
            }
            _ if stored_as.is_floating() => return None,
            (2, false) => integers!(i16),
            (4, false) => integers!(i32),
            (8, false) => integers!(i64),
            (16, _) => integers!(i128),
            (4, true) => integers!(u32),
            (8, true) => integers!(u64),
            _ => return None,
        })
    }

    #[inline(always)]
    fn by_stretches(&mut self, array: &dyn Array, word: impl Fn(usize) -> Option<i64>) -> Vec<u32> {
        let mut class = |row: usize| {
            let Some(word) = word(row) else { return self.of_cell(array, row) };
            let after = self.starts.partition_point(|&start| start <= word);
            match after.checked_sub(1).map(|at| self.stretches[at]) {
                Some((end, class)) if word <= end => class,
                _ => self.stretch(array, row, word, after),
            }
        };
        // In sorted data, the ends of a batch settle most of what lies between.
        array.len().checked_sub(1).map(&mut class);
        (0..array.len()).map(class).collect()
    }

    /// The class of a word that lies before the stretch `after` and in none, which is then in one.
    #[inline(never)]
    fn stretch(&mut self, array: &dyn Array, row: usize, word: i64, after: usize) -> u32 {
        let class = self.of_cell(array, row);
        match class {
            NULL => {}
            _ if after > 0 && self.stretches[after - 1].1 == class => self.stretches[after - 1].0 = word,
            _ if self.stretches.get(after).is_some_and(|next| next.1 == class) => self.starts[after] = word,
            _ => {
                self.starts.insert(after, word);
                self.stretches.insert(after, (word, class));
            }
        }
        class
    }

    fn mark_each(&self, classes: &[u32], row: impl Fn(usize) -> usize, marks: &mut Marks) {
        for (index, &class) in classes.iter().enumerate() {
            let row = row(index);
            self.blocks[class as usize].iter().for_each(|&block| marks.set(block, row / 64, 1 << (row % 64)));
        }
    }

    /// The same, 64 rows at a time, where there is a cell for each row and there are at most 64 classes.
    fn mark_words(&self, classes: &[u32], marks: &mut Marks) {
        let mut bits = [0u64; 64];
        for (word, classes) in classes.chunks(64).enumerate() {
            classes.iter().enumerate().for_each(|(bit, &class)| bits[class as usize % 64] |= 1 << bit);
            for (bits, blocks) in bits.iter_mut().zip(&self.blocks).filter(|class| *class.0 != 0) {
                blocks.iter().for_each(|&block| marks.set(block, word, *bits));
                *bits = 0;
            }
        }
    }
}
