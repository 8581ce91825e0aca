//! Rows in memory, found by position.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, UInt32Array, new_empty_array};
use arrow::compute::{concat, take};
use arrow::datatypes::SchemaRef;
use tieout_base::{Error, Input, Place, ReadOptions, Result};
use tieout_values::conform;

use crate::{Batch, Dataset, Parts, Positions, Scan, ScanRequest, Size, arrow_error};

/// Some or all rows of a dataset, in memory. It is a dataset itself, of just those rows.
pub struct Held {
    origin: Arc<dyn Dataset>,
    /// In order of position.
    batches: Vec<Batch>,
    /// Finds the batch that has a position.
    guide: Guide,
    /// Finds the row, where there is one batch and its positions have gaps.
    row_guide: Option<Guide>,
}

/// Finds a position's place among rising numbers in a step or two, if they are spread evenly.
struct Guide {
    numbers: Vec<u64>,
    /// For each stretch of 2^`shift` positions, how many of the numbers lie before it.
    before: Vec<u32>,
    shift: u32,
}

impl Guide {
    fn new(numbers: Vec<u64>, stretches_each: u64) -> Self {
        let last = numbers.last().copied().unwrap_or(0);
        let shift = (last / (numbers.len() as u64 * stretches_each).max(1)).max(1).ilog2();
        let mut before = vec![0; (last >> shift) as usize + 2];
        numbers.iter().for_each(|number| before[(number >> shift) as usize + 1] += 1);
        (1..before.len()).for_each(|stretch| before[stretch] += before[stretch - 1]);
        Self { numbers, before, shift }
    }

    /// The index of the first number that is not below `position`.
    #[inline]
    fn find(&self, position: u64) -> Option<usize> {
        let stretch = (position >> self.shift) as usize;
        let (first, last) = (*self.before.get(stretch)? as usize, *self.before.get(stretch + 1)? as usize);
        Some(first + self.numbers[first..last].partition_point(|&number| number < position))
    }
}

impl Held {
    /// Holds `batches`, which have all columns of `origin`, in any order.
    pub fn new(origin: Arc<dyn Dataset>, mut batches: Vec<Batch>) -> Self {
        batches.retain(|batch| !batch.is_empty());
        batches.sort_unstable_by_key(|batch| batch.positions.get(0));
        let guide = Guide::new(batches.iter().map(|batch| batch.positions.span().end - 1).collect(), 8);
        let row_guide = match &batches[..] {
            [Batch { positions: Positions::Listed(listed), .. }] => Some(Guide::new(listed.to_vec(), 1)),
            _ => None,
        };
        Self { origin, batches, guide, row_guide }
    }

    /// The batches, in order of position.
    pub fn batches(&self) -> &[Batch] {
        &self.batches
    }

    /// The batch and the row in it that have `position`.
    #[inline]
    pub fn locate(&self, position: u64) -> Result<(usize, usize)> {
        let find = || match &self.row_guide {
            Some(guide) => {
                guide.find(position).filter(|&row| guide.numbers.get(row) == Some(&position)).map(|row| (0, row))
            }
            None => self
                .guide
                .find(position)
                .and_then(|index| Some((index, self.batches.get(index)?.positions.row_of(position)?))),
        };
        find().ok_or_else(|| self.lacks_a_row())
    }

    #[cold]
    fn lacks_a_row(&self) -> Error {
        Error::new("a row that was read before is no longer there")
            .in_file(self.origin.input().name)
            .help("run again once nothing is writing to the data")
    }

    /// The rows at `positions`, in that order, whose columns can then be gathered one at a time.
    pub fn pick(&self, positions: impl Iterator<Item = u64>) -> Result<Picked<'_>> {
        let mut starts = vec![0u32; self.batches.len() + 1];
        let mut found = Vec::with_capacity(positions.size_hint().0);
        for position in positions {
            let (batch, row) = self.locate(position)?;
            starts[batch + 1] += 1;
            found.push((batch as u32, row as u32));
        }
        (1..starts.len()).for_each(|batch| starts[batch] += starts[batch - 1]);
        let (mut next, mut rows) = (starts.clone(), vec![0; found.len()]);
        let place = |&(batch, row): &(u32, u32)| {
            let slot = next[batch as usize];
            (next[batch as usize], rows[slot as usize]) = (slot + 1, row);
            slot
        };
        let order: Vec<u32> = found.iter().map(place).collect();
        let rows = UInt32Array::from(rows);
        let groups = starts.windows(2).zip(&self.batches).filter(|(span, _)| span[0] < span[1]);
        Ok(Picked {
            held: self,
            groups: groups
                .map(|(span, batch)| (batch, rows.slice(span[0] as usize, (span[1] - span[0]) as usize)))
                .collect(),
            order: (!order.is_sorted()).then(|| order.into()),
        })
    }
}

/// Chosen rows of a [`Held`].
pub struct Picked<'a> {
    held: &'a Held,
    groups: Vec<(&'a Batch, UInt32Array)>,
    /// From the order asked for to the order of the groups, where they differ.
    order: Option<UInt32Array>,
}

impl Picked<'_> {
    /// The rows' cells in one column, as exactly the column's type.
    pub fn column(&self, column: usize) -> Result<ArrayRef> {
        let field = self.held.schema().field(column);
        let gather = |(batch, rows): &(&Batch, UInt32Array)| {
            conform(&take(&batch.columns[column], rows, None).map_err(arrow_error)?, field)
                .map_err(|error| error.in_file(self.held.input().name))
        };
        let pieces = self.groups.iter().map(gather).collect::<Result<Vec<_>>>()?;
        let grouped = match &pieces[..] {
            [] => new_empty_array(field.data_type()),
            pieces => concat(&pieces.iter().map(|piece| &**piece).collect::<Vec<&dyn Array>>()).map_err(arrow_error)?,
        };
        self.order.as_ref().map_or(Ok(grouped.clone()), |order| take(&grouped, order, None).map_err(arrow_error))
    }

    /// The rows' cells in every column.
    pub fn columns(&self) -> Result<Vec<ArrayRef>> {
        (0..self.held.schema().fields().len()).map(|column| self.column(column)).collect()
    }
}

impl Dataset for Held {
    fn input(&self) -> Input {
        self.origin.input()
    }

    fn schema(&self) -> &SchemaRef {
        self.origin.schema()
    }

    fn size(&self) -> Size {
        let rows = self.batches.iter().map(|batch| batch.len() as u64).sum();
        Size { rows, bytes: rows * self.origin.size().per_row() as u64 }
    }

    fn scan<'a>(&'a self, request: ScanRequest<'a>) -> Result<Box<dyn Scan + 'a>> {
        let wanted = |batch: &&Batch| request.rows.is_none_or(|rows| rows.touches(batch.positions.span()));
        let batches: Vec<&Batch> = self.batches.iter().filter(wanted).collect();
        Ok(Parts::scan(batches.len(), move |index| Ok([batches[index].project(&request.columns).only(request.rows)])))
    }

    fn place(&self, position: u64) -> Place {
        self.origin.place(position)
    }

    fn options(&self) -> &ReadOptions {
        self.origin.options()
    }

    fn primary_key(&self) -> Option<Vec<String>> {
        self.origin.primary_key()
    }

    fn seeks_cheaply(&self) -> bool {
        true
    }
}
