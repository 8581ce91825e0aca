//! A file whose parts are made and encoded on all threads, and written in their order.

use std::collections::BTreeMap;
use std::sync::Mutex;

use arrow::array::ArrayRef;
use tieout_base::{Error, Result};
use tieout_dataset::Context;
use tieout_dataset::storage::lock;

use super::output::{Output, cannot_write};
use super::table::{Encoder, TableWriter};

/// Some rows, as batches that each have one array for each column.
pub type Part = Vec<Vec<ArrayRef>>;

impl TableWriter {
    /// Writes so many `parts`, each of which `make` gives from its number, and ends the file. In Parquet each is a row
    /// group. The bytes do not depend on the number of threads.
    pub fn write_parts(
        mut self,
        parts: usize,
        context: &Context,
        make: impl Fn(usize) -> Result<Part> + Sync,
    ) -> Result<Output> {
        let (path, fields) = (self.path.clone(), self.fields.clone());
        match self.encoder {
            Encoder::Parquet(writer) => {
                let (mut file, groups) = writer.into_groups();
                let encode = |number| groups.encode(number, &make(number)?, Some(&fields));
                let append =
                    |group: super::group::Group| group.append_to(&mut file).map_err(|error| cannot_write(&path, error));
                in_turn(parts, context, encode, append)?;
                return file.into_inner().map_err(|error| cannot_write(&path, error));
            }
            Encoder::Text(ref mut writer) => {
                let syntax = writer.syntax;
                let spell = |number| {
                    let mut text = String::new();
                    make(number)?.iter().for_each(|columns| syntax.spell(columns, &fields, &mut text));
                    Ok(text)
                };
                in_turn(parts, context, spell, |text| writer.put(&text).map_err(|error| cannot_write(&path, error)))?;
            }
            Encoder::Sheet(_) => {
                in_turn(parts, context, make, |part| part.iter().try_for_each(|columns| self.write(columns)))?;
            }
        }
        self.finish()
    }
}

/// Makes things in parallel, and hands them to `take` in order. No thread waits for its turn: the one that makes what is
/// due also hands on whatever has been waiting behind it.
fn in_turn<T: Send>(
    count: usize,
    context: &Context,
    make: impl Fn(usize) -> Result<T> + Sync,
    take: impl FnMut(T) -> Result<()> + Send,
) -> Result<()> {
    let queue = Mutex::new((0, BTreeMap::new(), take));
    let task = |(): &mut (), number| {
        let made = make(number)?;
        let (due, waiting, take) = &mut *lock(&queue);
        waiting.insert(number, made);
        while let Some(made) = waiting.remove(due) {
            take(made)?;
            *due += 1;
        }
        Ok::<_, Error>(())
    };
    context.each(count, || (), task).map(drop)
}
