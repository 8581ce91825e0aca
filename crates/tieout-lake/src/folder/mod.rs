//! Many files as one dataset.
//!
//! Each file's positions follow those of the file before it, so that they lie as close together as one file's do.
//! Where a large text file ends is learnt as it is read.

mod member;
mod partitions;
mod scan;
mod union;

use std::collections::BTreeMap;
use std::ops::Range;

use arrow::datatypes::SchemaRef;
use tieout_base::words::{count, counted};
use tieout_base::{Input, Place, ReadOptions, Result};
use tieout_dataset::{Context, Dataset, Scan, ScanRequest, Size};

pub use self::member::{Feed, Member};
pub use self::union::open;
use crate::locate::masked;

/// So many different notes about single files are reported.
const NOTES: usize = 10;

/// A folder, a glob or a table.
pub struct Folder {
    /// What there is to say about the whole. Its format is that of the files, unless it has one.
    input: Input,
    schema: SchemaRef,
    members: Vec<Member>,
    options: ReadOptions,
    size: Size,
    record_dialect: Option<String>,
    /// For opening a file again outside a scan.
    context: Context,
}

impl Folder {
    /// The dataset of `members`, whose feeds give the columns of `schema`. They are opened again with `options`.
    pub fn new(
        input: Input,
        schema: SchemaRef,
        members: Vec<Member>,
        options: &ReadOptions,
        context: &Context,
    ) -> Self {
        let mut size = Size::default();
        for member in &members {
            let made_up = member.feeds.iter().filter(|feed| feed.column.is_none()).count() as u64;
            size.rows += member.size.rows;
            size.bytes += member.size.bytes + member.size.rows * made_up * 8;
        }
        Self { input, schema, members, options: options.clone(), size, record_dialect: None, context: context.clone() }
    }

    fn name_of(&self, member: &Member) -> String {
        masked(&member.file.name, &self.context.mask)
    }
}

impl Dataset for Folder {
    fn input(&self) -> Input {
        let (mut formats, mut read) = (Vec::new(), BTreeMap::<String, Vec<String>>::new());
        let mut notes = BTreeMap::<String, (u64, &Member)>::new();
        let add = |known: &mut Vec<String>, value: String| {
            if known.len() < NOTES && !known.contains(&value) {
                known.push(value);
            }
        };
        for member in &self.members {
            let own = member.input();
            add(&mut formats, own.format);
            own.read.into_iter().for_each(|(option, value)| add(read.entry(option).or_default(), value));
            own.notes.into_iter().for_each(|note| notes.entry(note).or_insert((0, member)).0 += 1);
        }
        let mut input = self.input.clone();
        if input.format.is_empty() {
            input.format = formats.join(" and ");
        }
        input.read.extend(read.into_iter().map(|(option, values)| (option, values.join(" or "))));
        input.read.insert("files".to_owned(), self.members.len().to_string());
        input.notes.extend(notes.iter().take(NOTES).map(|(note, &(files, first))| match files {
            1 => format!("in {}: {note}", self.name_of(first)),
            files => format!("in each of {} files: {note}", count(files)),
        }));
        if notes.len() > NOTES {
            input.notes.push(format!("and {} about other files", counted((notes.len() - NOTES) as u64, "more note")));
        }
        input
    }

    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn size(&self) -> Size {
        self.size
    }

    fn scan<'a>(&'a self, request: ScanRequest<'a>) -> Result<Box<dyn Scan + 'a>> {
        Ok(Box::new(scan::FolderScan::new(self, request)))
    }

    fn place(&self, position: u64) -> Place {
        let after = self.members.partition_point(|member| member.start.get().is_some_and(|&start| start <= position));
        let Some(member) = self.members[..after].last() else { return Place::at(position) };
        let own = position - member.start.get().unwrap_or(&0);
        let mut place =
            member.dataset(&self.options, &self.context).map_or(Place::at(own), |dataset| dataset.place(own));
        place.file = Some(self.name_of(member));
        place
    }

    fn files(&self) -> Vec<(String, Range<u64>)> {
        self.members.iter().filter_map(|member| Some((self.name_of(member), member.positions()?))).collect()
    }

    fn options(&self) -> &ReadOptions {
        &self.options
    }

    fn seeks_cheaply(&self) -> bool {
        self.members.iter().all(|member| member.seeks_cheaply)
    }

    fn record_dialect(&self) -> Option<String> {
        self.record_dialect.clone()
    }
}
