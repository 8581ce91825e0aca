//! Files and tables that a cluster writes.

use std::path::Path;
use std::sync::Arc;

use arrow::datatypes::{Field, Schema};
use tieout_connect::Choice;
use tieout_dataset::{Context, Dataset, ScanRequest};
use tieout_files::write::Aside;
use tieout_model::location::shown;
use tieout_model::{Error, ReadOptions, Result};
use tieout_sql::spark::{Attempt, Stop, identifier, text};
use tieout_values::conform;

use crate::client::Cluster;
use crate::keys::gathered;
use crate::location::{Place, quoted};
use crate::table::Table;

/// A folder on a cluster, or a new table there.
pub struct Folder {
    /// Its name, as reports show it.
    pub name: String,
    pub(crate) cluster: Arc<Cluster>,
    place: Place,
    context: Context,
}

impl Folder {
    /// It must not hold any of `inputs`, or lie inside one.
    pub(crate) fn new(cluster: Arc<Cluster>, location: &str, inputs: &[String], context: &Context) -> Result<Self> {
        let (name, place) = (shown(location), Place::parse(location)?.1);
        let is_within = |inner: &Place, outer: &Place| match (inner, outer) {
            (Place::Path(inner), Place::Path(outer)) => segments(inner).starts_with(&segments(outer)),
            _ => false,
        };
        let place_of = |input: &String| {
            if crate::handles(input) { Place::parse(input).ok().map(|it| it.1) } else { Place::in_store(input) }
        };
        if inputs.iter().filter_map(place_of).any(|input| is_within(&input, &place) || is_within(&place, &input)) {
            return Err(Error::new("the output would lie among the inputs")
                .in_file(name)
                .help("choose another folder"));
        }
        Ok(Self { name, cluster, place, context: context.clone() })
    }

    /// An error unless it is a path.
    pub(crate) fn path(&self) -> Result<&str> {
        match &self.place {
            Place::Path(path) => Ok(path.trim_end_matches('/')),
            _ => Err(Error::new("breaks go to a folder")
                .in_file(&self.name)
                .help("write it like sc://host#/path/breaks")),
        }
    }

    /// Makes it a Parquet folder, or a table, of `rows`. It must not exist yet. Gives what was written.
    pub(crate) fn create(&self, rows: &Table) -> Result<Table> {
        if !Arc::ptr_eq(&self.cluster, &rows.cluster) {
            return Err(Error::new("the output is not on the cluster that has the data").in_file(&self.name));
        }
        let named = rows.schema.fields().iter().enumerate();
        let named = named.map(|(at, field)| format!("{} AS {}", rows.column(at), identifier(field.name())));
        let query = &format!("SELECT {} FROM {}", named.collect::<Vec<_>>().join(", "), rows.from);
        let statement = match &self.place {
            Place::Path(path) if crate::location::exists(&self.cluster, path, &self.context)? => {
                let error = Error::new("the folder exists, and tieout removes nothing on a cluster");
                return Err(error.in_file(&self.name).help("remove it, or choose another name"));
            }
            Place::Path(path) => write_folder(path, query),
            Place::Chosen(Choice::Table(name)) => format!("CREATE TABLE {} USING parquet AS {query}", quoted(name)),
            Place::Chosen(_) => return Err(Error::new("an output must be a table or a path").in_file(&self.name)),
        };
        let written = || self.place.open(&self.cluster, &self.name, &ReadOptions::default(), &self.context);
        self.cluster
            .execute(&statement, &self.context)
            .and_then(|()| written())
            .map_err(|error| error.in_file(&self.name))
    }

    /// Has `work` write files of these `names` into a folder on this machine, and sends them up.
    pub fn fill<T>(&self, names: &[&str], work: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        let scratch = self.path().and_then(|_| scratch())?;
        let done = work(scratch.path())?;
        match names.iter().try_for_each(|name| self.write(scratch.path(), name, |_| Vec::new())) {
            Ok(()) => Ok(done),
            Err(Stop::Failed(error)) => Err(error),
            Err(Stop::Cannot(why)) => Err(Error::new(why).in_file(&self.name).help("name a folder on this machine")),
        }
    }

    /// Writes the file `name`: the rows of the one that was `made` on this machine, and those of the queries that `more`
    /// gives for its columns. If none was made, one from an earlier run is emptied, since it would pass for this run's.
    pub(crate) fn write(&self, made: &Path, name: &str, more: impl FnOnce(&Schema) -> Vec<String>) -> Attempt<()> {
        let (path, file) = (format!("{}/{name}", self.path()?), made.join(name));
        let query = if file.exists() {
            let dataset = tieout_lake::open(&file.to_string_lossy(), &ReadOptions::default(), &self.context)?;
            let more = more(dataset.schema()).into_iter().map(|query| format!("\nUNION ALL ({query})"));
            let names: Vec<String> = dataset.schema().fields().iter().map(|field| identifier(field.name())).collect();
            let (view, more) = (send(&self.cluster, &*dataset, &self.context)?, more.collect::<String>());
            format!("SELECT * FROM (SELECT * FROM {view}{more}) AS t({})", names.join(", "))
        } else if crate::location::exists(&self.cluster, &path, &self.context)? {
            "SELECT '' AS _operation LIMIT 0".to_owned()
        } else {
            return Ok(());
        };
        Ok(self
            .cluster
            .execute(&write_folder(&path, &query), &self.context)
            .map_err(|error| error.in_file(&self.name))?)
    }
}

fn write_folder(path: &str, query: &str) -> String {
    format!("INSERT OVERWRITE DIRECTORY {} USING parquet {query}", text(path))
}

/// The steps of a path up to its first wildcard, without its scheme.
fn segments(path: &str) -> Vec<&str> {
    let steps = path.split_once(':').map_or(path, |(_, rest)| rest).split('/').filter(|step| !["", "."].contains(step));
    steps.take_while(|step| !step.contains(['*', '?', '[', '{'])).collect()
}

/// Sends all of a small dataset up, and gives its name there. Its columns are `c0`, `c1` and so on.
pub fn send(cluster: &Arc<Cluster>, dataset: &dyn Dataset, context: &Context) -> Attempt<String> {
    let fields = dataset.schema().fields();
    let plain =
        fields.iter().enumerate().map(|(at, field)| Field::new(format!("c{at}"), field.data_type().clone(), true));
    let schema = Arc::new(Schema::new(plain.collect::<Vec<_>>()));
    let batches = gathered((dataset, ScanRequest::all(dataset, context)), &schema, |batch| {
        batch.columns.iter().zip(fields).map(|(array, field)| conform(array, field)).collect()
    })?;
    Ok(cluster.upload(&schema, &batches, context)?)
}

/// A folder for files on their way to a cluster.
pub fn scratch() -> Result<Aside> {
    Aside::folder(&std::env::temp_dir(), "tieout-")
        .map_err(|error| Error::new(format!("cannot make a temporary folder: {error}")))
}
