//! Which cluster does the work, and what happens if it cannot.

use std::sync::{Arc, Mutex, Weak};

use tieout_connect::Database;
use tieout_dataset::storage::lock;
use tieout_dataset::{Context, Dataset};
use tieout_model::location::shown;
use tieout_model::words::{count, counted};
use tieout_model::{Error, Format, ReadOptions, Result};
use tieout_sql::spark::{Attempt, Stop, cannot};

use crate::client::{Address, Cluster, Listener};
use crate::location::{Catalog, Place, named_format};
use crate::output::Folder;
use crate::table::Table;

/// The word that keeps all work on this machine.
pub const LOCAL: &str = "local";

/// Where work runs. By default that is the cluster that has the data.
#[derive(Clone, Default)]
pub struct Engine {
    /// What the user named: [`LOCAL`], or an address.
    named: Option<String>,
    listener: Option<Listener>,
    /// A session lasts only while a table of it is open, since Spark remembers the files that it has listed.
    sessions: Arc<Mutex<Vec<Weak<Cluster>>>>,
}

impl std::fmt::Debug for Engine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Engine").field(&self.named.as_deref().map(shown)).finish()
    }
}

/// Where some work was done.
pub enum Ran<T> {
    /// On a cluster, with this result.
    There(T),
    /// Nowhere yet. It is for this machine to do, and the report should say why, if there is more to say.
    Not(Option<String>),
}

impl Engine {
    /// The engine that is `named`: [`LOCAL`], or the address of a cluster.
    pub fn named(self, named: &str) -> Result<Self> {
        if named != LOCAL && !crate::handles(named) {
            return Err(
                Error::new("the engine is neither `local` nor a Spark cluster").help("write it like sc://host:15002")
            );
        }
        Ok(Self { named: Some(named.to_owned()), ..self })
    }

    /// The same, which gives `listener` each statement before it is sent.
    pub fn explaining(self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { listener: Some(Arc::new(listener)), ..self }
    }

    /// The address of the cluster that the user named.
    pub fn address(&self) -> Option<&str> {
        self.named.as_deref().filter(|named| *named != LOCAL)
    }

    pub(crate) fn connect(&self, address: &str, context: &Context) -> Result<Arc<Cluster>> {
        let (address, mut sessions) = (Address::parse(address)?, lock(&self.sessions));
        sessions.retain(|session| session.strong_count() > 0);
        if let Some(cluster) = sessions.iter().filter_map(Weak::upgrade).find(|open| open.address.is_like(&address)) {
            return Ok(cluster);
        }
        let cluster = Cluster::connect(address, self.listener.clone(), context)?;
        sessions.push(Arc::downgrade(&cluster));
        Ok(cluster)
    }

    /// Opens `location` if it is on a cluster, or if it is in a store and the named cluster can read it.
    pub fn open(&self, location: &str, options: &ReadOptions, context: &Context) -> Result<Option<Arc<dyn Dataset>>> {
        let is_typed = || matches!(named_format(location, options), None | Some(Format::Parquet | Format::Orc));
        let open = || {
            let (address, place) = match (self.address(), Place::in_store(location)) {
                _ if crate::handles(location) => Place::parse(location)?,
                (Some(address), Some(place)) if is_typed() => (address, place),
                _ => return Ok(None),
            };
            let cluster = self.connect(address, context)?;
            // Any setting may be a header that holds a credential.
            let own = location.split_once('#').filter(|_| crate::handles(location));
            let name = own.map_or(location.to_owned(), |(_, place)| format!("{}#{place}", cluster.address.name));
            let is_asked = self.named.as_deref() == Some(LOCAL);
            let dataset = place.refuse(options).and_then(|()| match &place {
                Place::Path(path) => crate::paths::open(&cluster, (path, &name), options, is_asked, context),
                _ => Ok(Arc::new(place.open(&cluster, &name, options, context)?)),
            });
            dataset.map(Some).map_err(|error| error.in_file(name))
        };
        open().map_err(|error: Error| error.in_file(shown(location)))
    }

    /// The tables of the cluster at `address`.
    pub fn catalog(&self, address: &str, context: &Context) -> Result<Arc<dyn Database>> {
        let cluster = self.connect(address, context).map_err(|error| error.in_file(shown(address)))?;
        Ok(Arc::new(Catalog { cluster, context: context.clone() }))
    }

    /// The output at `location`, if it is one for a cluster to write. It must not be among `inputs`.
    pub fn output(&self, location: &str, inputs: &[String], context: &Context) -> Result<Option<Folder>> {
        if !crate::handles(location) {
            return Ok(None);
        }
        let cluster =
            self.connect(Place::parse(location)?.0, context).map_err(|error| error.in_file(shown(location)))?;
        Folder::new(cluster, location, inputs, context).map(Some)
    }

    /// Has `work` done on the cluster that holds `datasets`, or some of them.
    ///
    /// If it cannot be done there, the rows have to be streamed. That is an error if they are many.
    pub fn run<T>(
        &self,
        datasets: &[&dyn Dataset],
        context: &Context,
        work: impl FnOnce() -> Attempt<T>,
    ) -> Result<Ran<T>> {
        let tables: Vec<&Table> = datasets.iter().filter_map(|dataset| Table::of(*dataset)).collect();
        let named = self.address().map(|address| self.connect(address, context)).transpose()?;
        let Some(first) = tables.first().filter(|_| self.named.as_deref() != Some(LOCAL)) else {
            return Ok(Ran::Not(
                named.map(|cluster| format!("ran here, since no data is on {}", cluster.address.name)),
            ));
        };
        let is_elsewhere = named.is_some_and(|named| named.address.name != first.cluster.address.name);
        let attempt = match tables.iter().all(|table| Arc::ptr_eq(&table.cluster, &first.cluster)) {
            true if is_elsewhere => cannot("the data is not on the cluster that --engine names"),
            true => work(),
            false => cannot("the tables are on different clusters, or have different settings"),
        };
        let reason =
            match attempt.map_err(|stop| if let Stop::Failed(error) = stop { crate::stop(error) } else { stop }) {
                Ok(result) => return Ok(Ran::There(result)),
                Err(Stop::Failed(error)) => return Err(error),
                Err(Stop::Cannot(reason)) => reason,
            };
        let rows = tables.iter().map(|table| table.count(context)).sum::<Result<u64>>()?;
        let (streamed, most) = (counted(rows, "row"), first.cluster.limits().stream);
        if rows > most {
            let error = Error::new(format!("this cannot run on the cluster: {reason}"));
            return Err(
                error.help(format!("--engine local streams {streamed} here instead; up to {} go unasked", count(most)))
            );
        }
        Ok(Ran::Not(Some(format!("streamed {streamed} from the cluster, since {reason}"))))
    }
}

/// Whether `dataset` is on a cluster.
pub fn holds(dataset: &dyn Dataset) -> bool {
    Table::of(dataset).is_some()
}

/// A `dataset` on a cluster, with one more `note` for reports.
pub fn noted(dataset: &Arc<dyn Dataset>, note: String) -> Arc<dyn Dataset> {
    let Some(mut table) = Table::of(&**dataset).cloned() else { return dataset.clone() };
    table.input.notes.push(note);
    Arc::new(table)
}

/// The rows of a `dataset` on a cluster for which a condition in tieout's SQL is true.
pub fn filtered(dataset: &Arc<dyn Dataset>, condition: Option<&str>, context: &Context) -> Attempt<Arc<dyn Dataset>> {
    let Some((table, condition)) = Table::of(&**dataset).zip(condition) else { return Ok(dataset.clone()) };
    Ok(Arc::new(table.only(&tieout_sql::spark::condition(dataset, condition, context)?.sql)))
}
