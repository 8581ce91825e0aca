//! The files at a path, which the cluster lists and tieout chooses among.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::array::AsArray;
use tieout_dataset::Context;
use tieout_files::location::{DELTA_LOG, Glob, Reach};
use tieout_model::{Error, Result};

use crate::client::{BYTES, Cluster, Files};
use crate::table::number;

const HUDI_LOG: &str = ".hoodie";
/// What the folder of a table format holds: Delta, Hudi, Iceberg and Paimon.
const SIGNS: [&str; 4] = [DELTA_LOG, HUDI_LOG, "metadata/[0-9v]*.metadata.json", "schema/schema-0"];
/// The driver looks for those in one folder after another, so only so many partitions are suspected.
const MOST_PARTITIONS: usize = 100;

/// The log that a path has beside its files.
#[derive(Clone, Copy, PartialEq)]
pub enum Log {
    Delta,
    Hudi,
    /// That of Spark's streaming, which tieout does not consult.
    Stream,
}

pub struct File {
    /// Its path below the root. It is empty if the root is the file.
    pub name: String,
    pub bytes: u64,
}

pub struct Listing {
    /// The path up to its first wildcard, without a final `/`.
    pub root: String,
    /// In the order of their names.
    pub files: Vec<File>,
    /// Whether they are all that Spark finds at the root.
    pub is_whole: bool,
    pub log: Option<Log>,
}

impl File {
    pub fn folders(&self) -> impl Iterator<Item = &str> {
        self.name.rsplit_once('/').into_iter().flat_map(|(folders, _)| folders.split('/'))
    }

    pub fn shown(&self, context: &Context) -> String {
        if self.name.is_empty() { "the file".to_owned() } else { tieout_lake::masked(&self.name, &context.mask) }
    }

    /// Whether it is called like `part-00000-UUID-c000.snappy.parquet`. Spark reads its own files without loss.
    pub fn is_named_by_spark(&self) -> bool {
        let own = self.name.rsplit('/').next().unwrap_or_default();
        let words: Vec<&str> = own.split(['-', '.', '_']).collect();
        let is_job = |words: &[&str]| words.iter().map(|word| word.len()).eq([8, 4, 4, 4, 12]);
        let is_counter = |word: &&str| word.strip_prefix('c').is_some_and(|it| it.parse::<u32>().is_ok());
        words[0] == "part" && words.get(2..7).is_some_and(is_job) && words[7..].iter().any(is_counter)
    }
}

impl Listing {
    pub fn of(cluster: &Arc<Cluster>, path: &str, context: &Context) -> Result<Self> {
        let (root, glob) = Glob::split(path)?.unwrap_or((path, Glob::default()));
        let root = root.trim_end_matches('/').to_owned();
        let mut listing = Self { root, files: Vec::new(), is_whole: glob.is_whole(), log: None };
        let (store, steps) = parts(&listing.root);
        let (store, folder) = (store.to_owned(), |steps: &[&str]| steps.iter().flat_map(|step| ["/", step]).collect());
        let mut folders: Vec<String> = (0..=steps.len()).rev().map(|depth| folder(&steps[..depth])).collect();
        let (own, has) = (escaped(&listing.root), |path: String| find(cluster, &path, context));

        let logs = [(Log::Delta, DELTA_LOG), (Log::Hudi, HUDI_LOG), (Log::Stream, "_spark_metadata")];
        if has(format!("{own}/{{{}}}", logs.map(|log| log.1).join(",")))?.is_some() {
            for (log, name) in logs.into_iter().rev().filter(|log| glob.is_whole() || log.0 == Log::Stream) {
                listing.log = has(format!("{own}/{name}"))?.map(|_| log).or(listing.log);
            }
        }
        if matches!(listing.log, Some(Log::Delta | Log::Hudi)) {
            return Ok(listing);
        }
        // Given the folder itself, Spark would list only what the stream has committed.
        let all = listing.below(cluster, if listing.log.is_some() { "/*" } else { "/" }, context)?;
        let found = all.len();
        let is_meant = |file: &File| glob.reach(file.name.split('/'), false) == Reach::Chosen;
        listing.files = all.into_iter().filter(is_meant).collect();
        listing.is_whole &= listing.log.is_none() && listing.files.len() == found;
        if listing.files.is_empty() {
            return Err(Error::new("the cluster sees no files with data there")
                .help("check the path or the glob, and that the job has run"));
        }

        let signs = |folders: &[String]| {
            let paths = folders.iter().flat_map(|folder| SIGNS.map(|sign| format!("{}/{sign}", escaped(folder))));
            let paths: Vec<String> = paths.map(|path| path[1..].to_owned()).collect();
            has(format!("{store}/{{{}}}", paths.join(","))).map(|found| found.is_some())
        };
        let around = folders.split_off(1);
        folders.extend(listing.inner_folders().map(|inner| format!("{}/{inner}", folders[0])).collect::<Vec<_>>());
        // Users may well be allowed to read a folder and not those around it.
        let is_inside = || signs(&around).unwrap_or_else(|_| around.chunks(1).any(|one| signs(one).unwrap_or(false)));
        let is_file = listing.files[0].name.is_empty();
        let is_acid =
            parts(&listing.root).1.into_iter().chain(listing.files.iter().flat_map(File::folders)).any(is_transaction);
        if !is_file && (is_acid || signs(&folders)? || (!around.is_empty() && is_inside())) {
            return Err(Error::new("the files belong to a Delta, Iceberg, Hudi, Paimon or transactional Hive table, and hold deleted rows too")
                .help("name the table in the catalog, or a Delta table's own folder, and choose rows with --where"));
        }
        Ok(listing)
    }

    /// The files that match a `glob` after the root, and those in the folders that do.
    pub fn below(&self, cluster: &Arc<Cluster>, glob: &str, context: &Context) -> Result<Vec<File>> {
        let Some(view) = find(cluster, &(escaped(&self.root) + glob), context)? else {
            return Err(Error::new("the cluster sees nothing at this path").help("check it; it is the cluster's path"));
        };
        let mut files = Vec::new();
        for batch in cluster.query_quietly(&format!("SELECT path, length FROM {view}"), context)? {
            let batch = batch?;
            for (row, path) in batch.column(0).as_string::<i32>().iter().enumerate() {
                files
                    .push(File { name: self.name_of(path.unwrap_or_default())?, bytes: number(&batch, 1, row) as u64 });
            }
        }
        files.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(files)
    }

    /// The [`File::name`] of what the cluster calls `path`.
    pub fn name_of(&self, path: &str) -> Result<String> {
        let steps = parts(path).1;
        let below = steps.strip_prefix(&parts(&self.root).1[..]).map(|steps| steps.join("/"));
        below.ok_or_else(|| Error::new("the cluster lists a file outside the path").help("give the path in full"))
    }

    /// The glob that matches only `file`.
    pub fn path_of(&self, file: &File) -> String {
        escaped(format!("{}/{}", self.root, file.name).trim_end_matches('/'))
    }

    pub fn bytes(&self) -> u64 {
        self.files.iter().map(|file| file.bytes).sum()
    }

    /// The folders below the root that could be tables of their own.
    fn inner_folders(&self) -> impl Iterator<Item = &str> {
        let all = self.files.iter().flat_map(|file| file.name.match_indices('/').map(|slash| &file.name[..slash.0]));
        let is_partition = |folder: &&str| folder.rsplit('/').next().is_some_and(|name| name.contains('='));
        let (partitions, others): (BTreeSet<&str>, BTreeSet<&str>) = all.partition(is_partition);
        others.into_iter().chain(partitions.into_iter().take(MOST_PARTITIONS))
    }
}

/// A view of the files that Hadoop's `glob` matches or leads to, unless it matches nothing.
pub fn find(cluster: &Arc<Cluster>, glob: &str, context: &Context) -> Result<Option<String>> {
    match cluster.read(Files::new(BYTES, [glob.to_owned()]).recursive(), context) {
        Err(error) if error.detail().message.contains("PATH_NOT_FOUND") => Ok(None),
        Err(error) if ["FileSystem", "ClassNotFound"].iter().any(|word| error.detail().message.contains(word)) => {
            Err(error.help("the cluster needs Hadoop's library for this store; without --engine, tieout reads it here"))
        }
        found => found.map(Some),
    }
}

/// The glob that matches only `path`.
pub fn escaped(path: &str) -> String {
    let escape = |letter| "\\{}[]*?,".contains(letter).then_some('\\').into_iter().chain([letter]);
    path.chars().flat_map(escape).collect()
}

/// The scheme and the host of a path, and its steps.
pub fn parts(path: &str) -> (&str, Vec<&str>) {
    let start = match path.split_once(":/").filter(|_| !path.starts_with('/')) {
        Some((_, rest)) if rest.starts_with('/') => {
            rest[1..].find('/').map_or(path.len(), |at| path.len() - rest.len() + 1 + at)
        }
        Some((scheme, _)) => scheme.len() + 1,
        None => 0,
    };
    let mut steps = Vec::new();
    for step in path[start..].split('/') {
        match step {
            "" | "." => {}
            ".." => drop(steps.pop()),
            step => steps.push(step),
        }
    }
    (&path[..start], steps)
}

/// Whether a folder is named as Hive names a transaction's, like `delta_0000006_0000006_0000`.
fn is_transaction(name: &str) -> bool {
    let rest = ["base_", "delta_", "delete_delta_"].iter().find_map(|start| name.strip_prefix(start));
    rest.and_then(|rest| rest.split('_').next()).is_some_and(|write| write.len() == 7 && write.parse::<u32>().is_ok())
}
