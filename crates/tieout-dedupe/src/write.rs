//! The second pass: the surviving rows as they stand, each with its count.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, StringArray};
use tieout_dataset::{Context, ScanRequest, in_order};
use tieout_files::write::TableWriter;
use tieout_model::{Error, MASKED, Result};

use crate::layout::Layout;
use crate::survivors::Survivors;

/// Writes the survivors in the dataset's order.
pub fn write(layout: &Layout, survivors: &Survivors, writer: &mut TableWriter, context: &Context) -> Result<()> {
    let (mut counts, mut written) = (Counts { survivors, stretch: None, left: Vec::new() }, 0);
    context.progress().begin("writing", survivors.outcome.rows);
    let request = ScanRequest::new(layout.copied.iter().copied(), context).only(&survivors.rows);
    in_order(&*layout.dataset, request, |mut batch| {
        let counts = batch.positions.iter().map(|position| counts.of(position)).collect::<Result<Vec<_>>>()?;
        let rows = counts.len();
        batch.columns.push(Arc::new(Int64Array::from(counts)) as ArrayRef);
        for (column, _) in batch.columns.iter_mut().zip(&layout.masked).filter(|(_, masked)| **masked) {
            *column = Arc::new(StringArray::new_repeated(MASKED, rows));
        }
        written += rows as u64;
        writer.write(&batch.columns).map(|()| true)
    })?;
    if written != survivors.outcome.rows {
        return Err(Error::new(format!("{} rows were to be kept, and {written} were found", survivors.outcome.rows))
            .in_file(layout.dataset.input().name)
            .help("run again once nothing is writing to the data"));
    }
    Ok(())
}

/// The survivors' counts, with one stretch of them in memory at a time.
struct Counts<'a> {
    survivors: &'a Survivors,
    stretch: Option<u64>,
    /// The counts of this stretch that have not been asked for, the next one last.
    left: Vec<[u64; 2]>,
}

impl Counts<'_> {
    /// The count of the survivor at `position`. Each must be asked for, in rising order.
    fn of(&mut self, position: u64) -> Result<i64> {
        let stretch = position / self.survivors.stretch;
        if self.stretch.replace(stretch) != Some(stretch) {
            self.left.clear();
            for block in self.survivors.counts.take(stretch as usize) {
                self.left.extend(block?);
            }
            self.left.sort_unstable_by(|a, b| b.cmp(a));
        }
        Ok(self.left.pop_if(|next| next[0] == position).map_or(1, |[_, count]| count as i64))
    }
}
