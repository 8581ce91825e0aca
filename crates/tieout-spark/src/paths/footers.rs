//! What tieout's own readers make of the files' footers.

use std::collections::HashMap;

use arrow::datatypes::{Field, SchemaRef};
use tieout_files::{Backing, Source};
use tieout_model::{Error, Format, ReadOptions, Result};
use tieout_sql::spark::{Attempt, cannot};
use tieout_values::column::{Kind, Mark, element_of, entry_of, members_of, type_name};

use super::Path;
use super::bytes::{self, Part};
use super::listing::{File, Listing};
use super::partitions::Partitions;
use crate::table::Table;

/// So many footers come in one statement, since the driver holds them all.
const AT_ONCE: usize = 2000;

/// Files that are alike.
pub struct Group<'a> {
    pub format: Format,
    pub schema: SchemaRef,
    /// Whether their calendar is Julian before 1582.
    pub is_julian: bool,
    /// Whether Spark wrote them, and so no nanoseconds.
    pub is_sparks: bool,
    /// Whether an entry that another writer copied has Spark fill their text up with spaces.
    is_padded: bool,
    pub files: Vec<&'a File>,
}

/// Has the cluster send the footers of `files`. To do so it passes over all their bytes.
pub fn read<'a>(path: Path, listing: &Listing, files: &[&'a File]) -> Attempt<Vec<Group<'a>>> {
    let (mut groups, mut unread): (Vec<Group>, _) = (Vec::new(), None);
    path.context.progress().begin("reading footers on the cluster", 0);
    for files in files.chunks(AT_ONCE) {
        let mut left: HashMap<&str, &File> = files.iter().map(|file| (&*file.name, *file)).collect();
        let take = |name: &str, tail: &[u8]| {
            let file = left.remove(name).ok_or_else(crate::changed_meanwhile)?;
            match Group::of(file, tail, path) {
                Ok(own) => match groups.iter_mut().find(|group| group.traits() == own.traits()) {
                    Some(group) => group.files.push(file),
                    None => groups.push(own),
                },
                Err(_) => unread = Some(file),
            }
            Ok(())
        };
        bytes::read(path, listing, (files, Part::Footer), take).or_else(super::refused)?;
        if let Some(file) = unread.or(left.into_values().next()) {
            return cannot(format!("no footer of Parquet or ORC was found in {}", file.shown(path.context)));
        }
    }
    Ok(groups)
}

impl<'a> Group<'a> {
    fn of(file: &'a File, tail: &[u8], path: Path) -> Result<Self> {
        let (format, mut options) =
            (if tail.ends_with(b"PAR1") { Format::Parquet } else { Format::Orc }, ReadOptions::default());
        options.format = Some(format);
        let backing = Tail { start: file.bytes.saturating_sub(tail.len() as u64), bytes: tail.to_vec() };
        let opened = tieout_files::open_source(Source::new("", file.bytes, backing), &options, path.context)?;
        // Other writers copy Spark's entries along with a table, but they name their own library.
        let words = String::from_utf8_lossy(tail);
        let is_sparks =
            format == Format::Parquet && words.contains("org.apache.spark.version") && words.contains("parquet-mr");
        let is_padded = !is_sparks && words.contains("__CHAR_VARCHAR_TYPE_STRING") && words.contains("\"char(");
        let is_julian = opened.input().read.contains_key("calendar");
        Ok(Self { format, schema: opened.schema().clone(), is_julian, is_sparks, is_padded, files: vec![file] })
    }

    fn traits(&self) -> (Format, &SchemaRef, [bool; 3]) {
        (self.format, &self.schema, [self.is_julian, self.is_sparks, self.is_padded])
    }

    /// Refuses a `table` in which Spark lacks one of the columns, or takes it for something else.
    pub fn fits(&self, table: &Table, partitions: &Partitions) -> Attempt<()> {
        if self.is_padded {
            return cannot("Spark would add spaces to text that another program wrote");
        }
        let is_zoned = tieout_dataset::Dataset::options(table).timezone.is_some();
        for ours in self.schema.fields() {
            let (name, kind) = (ours.name(), type_name(ours).unwrap_or("undeclared text".to_owned()));
            let Ok(theirs) = table.schema.field_with_name(name) else {
                return cannot(format!("Spark does not see the column `{name}`"));
            };
            // A partition's integers are as wide as its folders need, and are then held against the files' own.
            let is_partition = partitions.has(name) && [&**ours, theirs].iter().all(|it| it.data_type().is_integer());
            if !is_partition && !is_alike(ours, theirs, is_zoned) {
                return cannot(format!("Spark takes `{name}`, which is {kind}, for another type"));
            }
        }
        Ok(())
    }
}

/// Whether Spark's field holds the values of ours. If the user named a zone, the times of both must be `zoned` alike.
fn is_alike(ours: &Field, theirs: &Field, zoned: bool) -> bool {
    let both = |ours, theirs| is_alike(ours, theirs, zoned);
    match (Kind::of(ours), Kind::of(theirs)) {
        (Kind::List, Kind::List) => element_of(ours).zip(element_of(theirs)).is_some_and(|(a, b)| both(a, b)),
        (Kind::Map, Kind::Map) => {
            entry_of(ours).zip(entry_of(theirs)).is_some_and(|(a, b)| both(a.0, b.0) && both(a.1, b.1))
        }
        (Kind::Struct, Kind::Struct) => members_of(ours).into_iter().all(|ours| {
            members_of(theirs).into_iter().any(|theirs| ours.name() == theirs.name() && both(ours, theirs))
        }),
        (Kind::Integer { bits, signed }, Kind::Integer { bits: room, .. }) => bits + u8::from(!signed) <= room,
        (Kind::Integer { bits: 64, signed: false }, Kind::Decimal { precision: 20, scale: 0 }) => true,
        (Kind::Timestamp { places, zoned: own }, Kind::Timestamp { zoned: other, .. }) => {
            (places <= 6 || Mark::WideTimestamp.is_on(ours)) && (own == other || !zoned)
        }
        (ours, theirs) => ours == theirs,
    }
}

/// The end of a file.
struct Tail {
    start: u64,
    bytes: Vec<u8>,
}

impl Backing for Tail {
    fn read(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let range = offset.checked_sub(self.start).map(|at| at as usize..at as usize + buffer.len());
        match range.and_then(|range| self.bytes.get(range)) {
            Some(bytes) => buffer.copy_from_slice(bytes),
            // The head is read only to guess at the format, which is given.
            None if offset == 0 => buffer.fill(0),
            None => return Err(Error::new("the footer is longer than what was fetched")),
        }
        Ok(())
    }

    fn check_unchanged(&self) -> Result<()> {
        Ok(())
    }
}
