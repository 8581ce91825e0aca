//! Delta tables. The Delta kernel reads the log, and tieout's own Parquet reader the files that it names.

mod columns;

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanBufferBuilder};
use arrow::datatypes::Schema;
use delta_kernel::scan::StatsOptions;
use delta_kernel::scan::state::ScanFile;
use delta_kernel::schema::{DataType, StructField};
use delta_kernel::{Engine, KernelError, Snapshot};
use delta_kernel_default_engine::DefaultEngineBuilder;
use delta_kernel_default_engine::executor::tokio::TokioMultiThreadExecutor;
use object_store::ObjectStore;
use object_store::local::LocalFileSystem;
use tieout_base::{Error, Format, Input, ReadOptions, Result};
use tieout_dataset::Context;
use tieout_files::Source;
use url::Url;

use crate::folder::{Feed, Folder, Member};
use crate::listing::File;
use crate::locate::{decoded, masked};
use crate::node::{At, Node, Stamp, in_parallel};
use crate::{local, remote};

const DAMAGED: &str = "the table is damaged, or VACUUM has removed the files of this version";

/// The rows of the table in the folder `root`, at the version that `options` name or else the latest.
pub fn open(name: &str, root: &Node, options: &ReadOptions, context: &Context) -> Result<Folder> {
    let (objects, url) = address(root)?;
    let executor = TokioMultiThreadExecutor::new(remote::runtime()?.handle().clone());
    let engine = DefaultEngineBuilder::new(objects).with_task_executor(Arc::new(executor)).build();
    let table = Table { root, url, engine: &engine, context };
    context.progress().begin("reading the log", 0);
    let (snapshot, added) = table.replay(options.version).map_err(|error| table.unreadable(&error))?;

    let (declared, configuration) = (snapshot.schema(), snapshot.table_configuration());
    let mapping = configuration.column_mapping_mode();
    let fields = declared.fields().map(|field| columns::field(field, mapping)).collect::<Result<Vec<_>>>()?;
    let is_partition = |field: &&StructField| {
        configuration.logical_partition_columns().iter().any(|name| name.eq_ignore_ascii_case(field.name()))
    };
    let partitions: Vec<&StructField> = declared.fields().filter(is_partition).collect();

    let waiting = root.waiting(context);
    let files = in_parallel(added.len(), &waiting, |index| table.file(&added[index]))?;
    let mut options = options.clone();
    options.format = Some(Format::Parquet);
    let opened = Member::open_all(&files, &options, context)?.into_iter().zip(&files);
    let empty = |file: &File| Error::new("a file of the table is empty").in_file(file.shown()).help(DAMAGED);
    let mut members = opened.map(|(member, file)| member.ok_or_else(|| empty(file))).collect::<Result<Vec<_>>>()?;
    let deleted = in_parallel(added.len(), &waiting, |index| table.alive(&added[index], &members[index]))?;
    for ((member, added), alive) in members.iter_mut().zip(&added).zip(deleted) {
        let value = |field: &&StructField| {
            partition_value(field, added.partition_values.get(columns::stored_name(field, mapping)))
        };
        let constants = partitions.iter().map(value).collect::<Result<_>>();
        member.constants = constants.map_err(|error| error.in_file(member.file.shown()))?;
        member.size.rows = alive.as_ref().map_or(member.size.rows, |alive| alive.count_set_bits() as u64);
        member.alive = alive;
    }
    Member::feed_all(&mut members, |member| {
        let feed =
            |field: &arrow::datatypes::Field| match partitions.iter().position(|other| other.name() == field.name()) {
                None => columns::feed(&member.schema, field),
                constant => Ok(Feed { constant, ..Feed::default() }),
            };
        fields.iter().map(feed).collect()
    })?;

    let mut input = Input::new(name, "delta");
    input.read.insert("version".to_owned(), snapshot.version().to_string());
    input.notes.extend(options.version.map(|version| format!("read as it was at version {version}")));
    Ok(Folder::new(input, Arc::new(Schema::new(fields)), members, &options, context))
}

/// The store that holds the folder, and the folder's URL as the kernel wants it.
fn address(root: &Node) -> Result<(Arc<dyn ObjectStore>, Url)> {
    let no_url = || Error::new("the table's folder has no URL").help("name it by another path");
    match &root.at {
        At::Local(path) => {
            let path = path.canonicalize().map_err(|error| Source::cannot_open(&root.shown_as_folder(), &error))?;
            Ok((Arc::new(LocalFileSystem::new()), Url::from_directory_path(path).map_err(|()| no_url())?))
        }
        At::Store(store, key) => {
            let mut url = Url::parse(&store.root).map_err(|_| no_url())?;
            url.path_segments_mut()
                .map_err(|()| no_url())?
                .clear()
                .extend(key.split('/').filter(|name| !name.is_empty()))
                .push("");
            Ok((store.objects.clone(), url))
        }
    }
}

struct Table<'a> {
    root: &'a Node,
    url: Url,
    engine: &'a dyn Engine,
    context: &'a Context,
}

impl Table<'_> {
    /// The table at a version, and its files in the order of their paths.
    fn replay(&self, version: Option<u64>) -> Result<(Arc<Snapshot>, Vec<ScanFile>), KernelError> {
        let builder = Snapshot::builder_for(self.url.as_str());
        let snapshot =
            version.into_iter().fold(builder, |builder, version| builder.at_version(version)).build(self.engine)?;
        let scan = snapshot.clone().scan_builder().with_stats(StatsOptions::none()).without_row_transforms().build()?;
        let mut added = Vec::new();
        for batch in scan.scan_metadata(self.engine)? {
            added = batch?.visit_scan_files(added, Vec::push)?;
        }
        added.sort_by(|a, b| a.path.cmp(&b.path));
        Ok((snapshot, added))
    }

    fn unreadable(&self, error: &KernelError) -> Error {
        let error = std::iter::successors(Some(error), |error| match error {
            KernelError::Backtraced { source, .. } => Some(&**source),
            _ => None,
        });
        let cause = match error.last() {
            Some(KernelError::ObjectStore(error)) => remote::cause(error),
            error => error.map(ToString::to_string).unwrap_or_default(),
        };
        Error::new(format!("the Delta table cannot be read: {}", masked(&cause, &self.context.mask)))
            .help("check that the version exists and that its log is whole; a newer feature needs a newer tieout")
    }

    /// The file that the log names. In a clone it may lie outside the table's folder.
    fn file(&self, added: &ScanFile) -> Result<File> {
        let elsewhere = || {
            Error::new("the table's log names a file in another store, as a shallow clone's may")
                .help("compare the table that it was cloned from, or a deep clone")
        };
        let url = self.url.join(&added.path).map_err(|_| elsewhere())?;
        // Hadoop and other programs have several schemes for one store.
        if url.authority() != self.url.authority() || (url.scheme() == "file") != (self.url.scheme() == "file") {
            return Err(elsewhere());
        }
        let (path, folder) = (decoded(url.path()), decoded(self.url.path()));
        let (name, node) = match (path.strip_prefix(&folder), &self.root.at) {
            (Some(name), _) => (name, self.root.join(name)),
            (None, At::Store(store, _)) => (&*path, Node::in_store(store.clone(), &path, self.context)),
            (None, At::Local(_)) => {
                (&*path, Node::local(&path, url.to_file_path().map_err(|()| elsewhere())?, self.context))
            }
        };
        let logged = Stamp { size: added.size.max(0) as u64, ..Stamp::default() };
        let damaged =
            |what: &str| Error::new(format!("a file of the table {what}")).in_file(node.shown()).help(DAMAGED);
        let stamp = match &node.at {
            At::Store(..) => logged,
            At::Local(path) => match path.metadata() {
                Ok(found) if found.len() == logged.size => local::stamp(&found),
                Ok(_) => return Err(damaged("does not have the size that the log gives")),
                Err(error) => return Err(damaged(&format!("cannot be opened: {error}"))),
            },
        };
        Ok(File::new(name.to_owned(), node, stamp))
    }

    /// Which rows of a file its deletion vector leaves, if it has one.
    fn alive(&self, added: &ScanFile, member: &Member) -> Result<Option<arrow::buffer::BooleanBuffer>> {
        let failed = |error| self.unreadable(&error).in_file(member.file.shown());
        let Some(deleted) = added.dv_info.get_row_indexes(self.engine, &self.url).map_err(failed)? else {
            return Ok(None);
        };
        let (rows, promised) = (member.size.rows, added.dv_info.cardinality().map_err(failed)?);
        if promised != Some(deleted.len() as u64) || deleted.iter().any(|&row| row >= rows) {
            return Err(Error::new("the file's deletion vector does not fit it")
                .in_file(member.file.shown())
                .help(DAMAGED));
        }
        let mut alive = BooleanBufferBuilder::new(rows as usize);
        alive.append_n(rows as usize, true);
        deleted.into_iter().for_each(|row| alive.set_bit(row as usize, false));
        Ok(Some(alive.finish()))
    }
}

/// The value of a partition column as an array of one cell, from its text in the log.
fn partition_value(field: &StructField, text: Option<&String>) -> Result<Option<ArrayRef>> {
    let unreadable = || Error::new(format!("the log's value for the partition `{}` is not of its type", field.name()));
    let DataType::Primitive(kind) = field.data_type() else { return Err(unreadable()) };
    let read = |text: &String| kind.parse_scalar(text).and_then(|value| value.to_array(1));
    text.map(read).transpose().map_err(|_| unreadable().help(DAMAGED))
}
