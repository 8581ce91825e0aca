//! A path that a cluster reads. It must give the rows that tieout's own readers find there.
//!
//! Spark passes over some files, guesses at folders' names, and has no type for some of what files hold. So the cluster
//! lists the files and sends their footers, and tieout chooses among the one and reads the other. If Spark would see
//! anything else, the files are copied here.

mod bytes;
mod copy;
mod footers;
mod listing;
mod partitions;
mod values;

use std::sync::Arc;

use tieout_dataset::{Context, Dataset};
use tieout_model::{Error, Format, ReadOptions, Result};
use tieout_sql::spark::{Attempt, Stop, cannot, identifier};
use tieout_values::column::Mark;

use self::footers::Group;
pub use self::listing::find;
use self::listing::{File, Listing, Log, escaped};
use self::partitions::Partitions;
pub use self::partitions::as_written;
use crate::client::{Cluster, Files};
use crate::location::named_format;
use crate::table::Table;

/// Of so many bytes, even files with Spark's own names have their footers read.
const SMALL: u64 = 64 << 20;

/// Opens `path`, under a `name` for reports. If streaming `is_asked` for, files of any size may be copied.
pub fn open(
    cluster: &Arc<Cluster>,
    (path, name): (&str, &str),
    options: &ReadOptions,
    is_asked: bool,
    context: &Context,
) -> Result<Arc<dyn Dataset>> {
    let format = named_format(path, options);
    if !matches!(format, None | Some(Format::Parquet | Format::Orc | Format::Avro)) {
        return Err(Error::new("a path on a cluster must hold Parquet, ORC, Avro or a Delta table").help(
            "Spark reads text by rules of its own; to accept them, name a table over the files, or a #sql: query",
        ));
    }
    let (path, listing) = (Path { cluster, name, options, context }, Listing::of(cluster, path, context)?);
    let table = match listing.log {
        Some(Log::Delta) => {
            path.whole("delta", &listing, None).or_else(|_| cannot("the cluster cannot read this Delta table"))
        }
        Some(Log::Hudi) => Ok(path
            .whole("hudi", &listing, None)
            .map_err(|error| error.help("this is a Hudi table, which only a cluster with Hudi's library reads"))?),
        Some(Log::Stream) | None => path.alike(&listing, format),
    };
    match table {
        Ok(table) => Ok(Arc::new(table)),
        Err(Stop::Failed(error)) => Err(error),
        Err(Stop::Cannot(why)) => copy::open(path, &listing, &why, is_asked),
    }
}

/// What all steps of opening a path share.
#[derive(Clone, Copy)]
struct Path<'a> {
    cluster: &'a Arc<Cluster>,
    name: &'a str,
    options: &'a ReadOptions,
    context: &'a Context,
}

impl Path<'_> {
    /// Spark notes in its files that a column was `CHAR(n)`. To tieout that is so only if one of `groups` declares it.
    fn table(self, from: &str, groups: Option<&[Group]>) -> Result<Table> {
        let declares =
            |group: &Group, name: &str| group.schema.field_with_name(name).is_ok_and(|it| Mark::Char.is_on(it));
        let is_padded = |name: &str| groups.is_none_or(|groups| groups.iter().any(|group| declares(group, name)));
        let query = format!("SELECT * FROM {from}");
        Table::trimming(self.cluster, (&query, self.name), self.options, is_padded, self.context)
    }

    /// All that is at the root of a `listing`.
    fn whole(self, format: &str, listing: &Listing, groups: Option<&[Group]>) -> Result<Table> {
        self.table(&format!("{format}.{}", identifier(&escaped(&listing.root))), groups)
    }

    /// The files as Spark reads them, if that is as tieout does.
    fn alike(self, listing: &Listing, named: Option<Format>) -> Attempt<Table> {
        let partitions = Partitions::of(listing)?;
        // A zone moves an INT96 here and not there, and Spark writes those too.
        let has_all = listing.bytes() <= SMALL || self.options.timezone.is_some();
        let doubted: Vec<&File> = listing.files.iter().filter(|file| has_all || !file.is_named_by_spark()).collect();
        let by_name = |file: &File| named_format(&file.name, &ReadOptions::default());
        let is_opaque = |file: &&&File| !matches!(by_name(file), None | Some(Format::Parquet | Format::Orc));
        if let Some(file) = doubted.iter().find(is_opaque) {
            return cannot(format!("{} is neither Parquet nor ORC", file.shown(self.context)));
        }
        let groups = footers::read(self, listing, &doubted)?;
        let trusted = listing.files.iter().filter(|file| !has_all && file.is_named_by_spark()).map(by_name);
        let mut formats: Vec<_> = groups.iter().map(|group| Some(group.format)).chain(trusted).collect();
        formats.dedup();
        let format = match formats[..] {
            [Some(format)] if named.is_none_or(|named| named == format) => format,
            _ => return cannot("the files are not all of the one format"),
        };

        let table = match listing.is_whole && partitions.are_all_folders {
            true => self.whole(word(format), listing, Some(&groups)),
            false => {
                let mut files = Files::new(word(format), listing.files.iter().map(|file| listing.path_of(file)));
                if !partitions.is_empty() {
                    files = files.option("basePath", &listing.root);
                }
                self.cluster.read(files, self.context).and_then(|view| self.table(&view, Some(&groups)))
            }
        };
        let table = table.or_else(refused)?;
        groups.iter().try_for_each(|group| group.fits(&table, &partitions))?;
        values::probe(self, listing, &groups, &partitions)?;
        if format == Format::Orc && table.has_instants() {
            values::needs_utc(self)?;
        }
        partitions.respell(table, &groups)
    }
}

/// What Spark calls a format.
fn word(format: Format) -> &'static str {
    match format {
        Format::Orc => "orc",
        Format::Avro => "avro",
        _ => "parquet",
    }
}

/// What Spark cannot read, tieout may yet.
fn refused<T>(error: Error) -> Attempt<T> {
    let message = &error.detail().message;
    match message.starts_with("Spark") {
        true => cannot(message.split(". ").next().unwrap_or_default().chars().take(200).collect::<String>()),
        false => Err(error.into()),
    }
}
