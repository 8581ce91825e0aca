//! Queries that run side by side, and all see each database as it was at one moment.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arrow::datatypes::Field;
use tieout_base::{Error, Result};
use tieout_dataset::Context;

use super::Reader;
use super::cells::{Gatherer, Piece};
use super::relation::Relation;

/// The most connections that are opened to one database, however many threads there are.
const MAX_CONNECTIONS: usize = 8;
/// Fewer bytes are read sooner than a second connection is made.
const SMALL: u64 = 4 << 20;

/// One query.
pub struct Task {
    /// The index of the relation that it reads.
    pub relation: usize,
    query: String,
    fields: Vec<Field>,
}

impl Task {
    pub fn new(relation: usize, query: String, fields: Vec<Field>) -> Self {
        Self { relation, query, fields }
    }
}

/// Open transactions on some relations. Those of one database share one.
pub struct Snapshot<'a> {
    relations: Vec<&'a Relation>,
    transactions: Vec<Transaction<'a>>,
}

struct Transaction<'a> {
    relations: Vec<usize>,
    /// The first has begun it, and the others have joined.
    readers: Vec<Box<dyn Reader<'a> + 'a>>,
}

impl<'a> Snapshot<'a> {
    pub fn begin(relations: Vec<&'a Relation>) -> Result<Self> {
        let mut snapshot = Self { relations: relations.clone(), transactions: Vec::new() };
        for (index, &first) in relations.iter().enumerate() {
            let members: Vec<usize> = (0..relations.len()).filter(|&other| relations[other].is_beside(first)).collect();
            if members[0] == index {
                let descriptions: Vec<_> = members.iter().map(|&member| &relations[member].description).collect();
                let reader = first.server().begin(&descriptions).map_err(|error| first.blame(error))?;
                snapshot.transactions.push(Transaction { relations: members, readers: vec![reader] });
            }
        }
        Ok(snapshot)
    }

    pub fn relations(&self) -> &[&'a Relation] {
        &self.relations
    }

    /// See [`Reader::parts`].
    pub fn parts(&mut self, index: usize) -> Result<Vec<String>> {
        let relation = self.relations[index];
        let transaction = self.transactions.iter_mut().find(|transaction| transaction.relations.contains(&index));
        let reader = transaction.and_then(|transaction| transaction.readers.first_mut());
        let reader = reader.ok_or_else(|| Error::internal("the transaction has ended"))?;
        reader.parts(&relation.description).map_err(|error| relation.blame(error))
    }

    /// Runs all `tasks`, and hands each batch to `take` with the index of its task. After an error, nothing more
    /// can be run.
    pub fn run(
        &mut self,
        tasks: &[Task],
        context: &Context,
        take: impl Fn(usize, Piece) -> Result<()> + Sync,
    ) -> Result<()> {
        let result = self.try_run(tasks, context, &take);
        if result.is_err() {
            // A connection may be in the middle of a result.
            self.transactions.clear();
        }
        result
    }

    fn try_run(
        &mut self,
        tasks: &[Task],
        context: &Context,
        take: &(dyn Fn(usize, Piece) -> Result<()> + Sync),
    ) -> Result<()> {
        if self.transactions.is_empty() {
            return Err(Error::internal("the transaction has ended"));
        }
        let (relations, failure, mut queues) = (&self.relations, OnceLock::<Error>::new(), Vec::new());
        for Transaction { relations: members, readers } in &mut self.transactions {
            let own: Vec<usize> = (0..tasks.len()).filter(|&task| members.contains(&tasks[task].relation)).collect();
            let is_small = |&member: &usize| (1..SMALL).contains(&relations[member].description.size.bytes);
            let most = if members.iter().all(is_small) { 1 } else { context.threads.min(MAX_CONNECTIONS) };
            while readers.len() < most.min(own.len())
                && let Some(reader) = readers[0].join().map_err(|error| relations[members[0]].blame(error))?
            {
                readers.push(reader);
            }
            queues.push((own, AtomicUsize::new(0)));
        }
        let work = |reader: &mut dyn Reader<'a>, (own, next): &(Vec<usize>, AtomicUsize)| {
            while failure.get().is_none()
                && let Some(&index) = own.get(next.fetch_add(1, Relaxed))
            {
                let (task, take) =
                    (&tasks[index], |piece| failure.get().cloned().map_or_else(|| take(index, piece), Err));
                let mut rows = Gatherer::new(&task.fields, context, &take);
                if let Err(error) = reader.read(&task.query, &mut rows).and_then(|()| rows.flush()) {
                    failure.get_or_init(|| relations[task.relation].blame(error));
                }
            }
        };
        // Each connection has a thread, whatever the limit on threads: it mostly waits for its server.
        std::thread::scope(|scope| {
            for (transaction, queue) in self.transactions.iter_mut().zip(&queues) {
                for reader in &mut transaction.readers {
                    if let Err(error) = std::thread::Builder::new().spawn_scoped(scope, || work(&mut **reader, queue)) {
                        failure.get_or_init(|| Error::new(format!("cannot start a thread: {error}")));
                    }
                }
            }
        });
        failure.into_inner().map_or(Ok(()), Err)
    }
}

impl Drop for Snapshot<'_> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.transactions.drain(..).flat_map(|transaction| transaction.readers).for_each(Reader::finish);
        }
    }
}
