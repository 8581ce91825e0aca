//! The count and the checksum of rows or messages, which have no order and no bytes of their own.
//!
//! How a row is written down here is part of the manifest's format, and must never change.

use std::fmt::Write;

use sha2::{Digest, Sha256};
use tieout_dataset::arrow::datatypes::i256;
use tieout_dataset::{Context, Dataset, ScanRequest, for_each_batch};
use tieout_model::{ReadOptions, Result, names};
use tieout_values::{Value, cell};

use crate::Subject;
use crate::stored::Tally;

#[derive(Default)]
struct Running {
    count: u64,
    sum: i256,
    record: Vec<u8>,
}

impl Running {
    /// Adds one field to the record: a 0 for NULL, or else a 1, its length in eight bytes and its bytes.
    fn field(&mut self, bytes: Option<&[u8]>) {
        self.record.push(bytes.is_some().into());
        if let Some(bytes) = bytes {
            self.record.extend((bytes.len() as u64).to_be_bytes());
            self.record.extend(bytes);
        }
    }

    fn end_record(&mut self) {
        self.sum = self.sum.wrapping_add(i256::from_be_bytes(Sha256::digest(&self.record).into()));
        self.count += 1;
        self.record.clear();
    }

    fn finish(&self, columns: Vec<String>) -> Tally {
        let (low, high) = self.sum.to_parts();
        Tally { count: self.count, columns, sha256_sum: format!("{high:032x}{low:032x}") }
    }
}

/// The tally of a subject that is not files.
pub fn of(subject: Subject, options: &ReadOptions, context: &Context) -> Result<Option<Tally>> {
    match subject {
        Subject::Files => Ok(None),
        Subject::Rows(open) => of_rows(&*open(options)?, context).map(Some),
        Subject::Messages(read) => {
            context.progress().begin("reading messages", 0);
            let mut running = Running::default();
            read(&mut |key, content| {
                running.field(key);
                running.field(content);
                running.end_record();
            })?;
            Ok(Some(running.finish(Vec::new())))
        }
    }
}

/// Columns go in the order of their names, and each value as its text. A number has one text, whatever its type.
fn of_rows(dataset: &dyn Dataset, context: &Context) -> Result<Tally> {
    context.progress().begin("reading rows", dataset.size().rows);
    let fields = dataset.schema().fields();
    let mut columns: Vec<(String, usize)> = fields.iter().map(|field| names::loose(field.name())).zip(0..).collect();
    columns.sort();
    let request = ScanRequest::new(columns.iter().map(|column| column.1), context);
    let threads = for_each_batch(vec![(dataset, request)], Running::default, |running, _, batch| {
        let (batch, mut text) = (batch.without_blank()?, String::new());
        for row in 0..batch.len() {
            for (array, (_, column)) in batch.columns.iter().zip(&columns) {
                let value = cell(array, row, &fields[*column]);
                text.clear();
                let _ = match value.as_decimal() {
                    Some(number) => write!(text, "{}", number.trimmed()),
                    None => write!(text, "{value}"),
                };
                running.field((value != Value::Null).then_some(text.as_bytes()));
            }
            running.end_record();
        }
        Ok(())
    })?;
    let mut all = Running::default();
    for thread in threads {
        (all.count, all.sum) = (all.count + thread.count, all.sum.wrapping_add(thread.sum));
    }
    Ok(all.finish(columns.into_iter().map(|column| column.0).collect()))
}
