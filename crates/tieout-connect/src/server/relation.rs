//! A table, a view or a query that is still on its server.

use std::any::Any;
use std::sync::Arc;

use arrow::datatypes::{Field, Schema, SchemaRef};
use tieout_base::location::shown;
use tieout_base::{Error, Input, Place, ReadOptions, Result};
use tieout_dataset::{Context, Dataset, Remote, Scan, ScanRequest, Size, Wanted};

use super::fetched::{Fetched, Store};
use super::snapshot::{Snapshot, Task};
use super::{Description, Served, Server, pushdown};

/// Rows on a server. Nothing is read, and no transaction is open, until they are copied.
pub struct Relation {
    served: Served,
    name: String,
    pub description: Description,
    schema: SchemaRef,
    options: ReadOptions,
}

impl Relation {
    /// The relation that `choice` names after the `#` of a location.
    pub fn open(
        served: &Served,
        choice: &str,
        description: Result<Description>,
        options: &ReadOptions,
    ) -> Result<Arc<dyn Dataset>> {
        let name = shown(&format!("{}#{choice}", served.address));
        let description = description.map_err(|error| error.in_file(&name))?;
        if description.columns.is_empty() {
            return Err(Error::new("there are no columns to read").in_file(name));
        }
        let fields: Vec<Field> = description.columns.iter().map(|column| column.field.clone()).collect();
        let schema = Arc::new(Schema::new(fields));
        Ok(Arc::new(Self { served: served.clone(), name, description, schema, options: options.clone() }))
    }

    /// `dataset`, if it is one of these.
    pub fn of(dataset: &dyn Dataset) -> Option<&Self> {
        (dataset.remote()? as &dyn Any).downcast_ref()
    }

    pub fn server(&self) -> &dyn Server {
        &*self.served.server
    }

    /// Whether one transaction can read both.
    pub fn is_beside(&self, other: &Self) -> bool {
        self.served.address == other.served.address
    }

    pub fn blame(&self, error: Error) -> Error {
        error.in_file(&self.name)
    }

    pub fn fields(&self, columns: &[usize]) -> Vec<Field> {
        columns.iter().map(|&column| self.schema.field(column).clone()).collect()
    }

    pub fn selected(&self, columns: &[usize]) -> Vec<&str> {
        columns.iter().map(|&column| self.description.columns[column].selected.as_str()).collect()
    }

    /// A query for these columns of the rows that `from` and any clause after it give.
    pub fn select(&self, columns: &[usize], from: &str) -> String {
        let selected = if columns.is_empty() { "1".to_owned() } else { self.selected(columns).join(", ") };
        format!("select {selected} from {from}")
    }
}

/// Copies what is `wanted` of each relation of `snapshot`, all at once.
pub fn copy_all(snapshot: &mut Snapshot, wanted: &[&Wanted], context: &Context) -> Result<Vec<Fetched>> {
    let (relations, mut tasks) = (snapshot.relations().to_vec(), Vec::new());
    for (index, (relation, wanted)) in relations.iter().zip(wanted).enumerate() {
        let Description { from, whole, .. } = &relation.description;
        // One query under a condition lets the server use an index.
        let sources = match pushdown::condition(relation, &wanted.tests) {
            Some(condition) => vec![format!("{from} where {condition}")],
            None => match snapshot.parts(index)? {
                parts if parts.is_empty() => vec![whole.clone()],
                parts => parts.iter().map(|part| format!("{whole} where {part}")).collect(),
            },
        };
        let task =
            |from: String| Task::new(index, relation.select(&wanted.columns, &from), relation.fields(&wanted.columns));
        tasks.extend(sources.into_iter().map(task));
    }
    context.progress().begin("fetching", relations.iter().map(|relation| relation.size().rows).sum());
    let stores: Vec<Store> = relations.iter().map(|_| Store::new(context)).collect();
    snapshot.run(&tasks, context, |task, piece| stores[tasks[task].relation].keep(task, piece, None))?;
    let copies = stores.into_iter().zip(relations).zip(wanted);
    Ok(copies.map(|((store, relation), wanted)| store.finish(relation, &wanted.columns)).collect())
}

fn copy(relation: &Relation, wanted: &Wanted, context: &Context) -> Result<Fetched> {
    Ok(copy_all(&mut Snapshot::begin(vec![relation])?, &[wanted], context)?.swap_remove(0))
}

impl Remote for Relation {
    fn copy(&self, wanted: &Wanted, context: &Context) -> Result<Arc<dyn Dataset>> {
        Ok(Arc::new(copy(self, wanted, context)?))
    }
}

impl Dataset for Relation {
    fn input(&self) -> Input {
        Input::new(&self.name, self.server().format())
    }

    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn size(&self) -> Size {
        self.description.size
    }

    /// A value that the declared types cannot hold is an error here. A spooled copy holds it.
    fn scan<'a>(&'a self, request: ScanRequest<'a>) -> Result<Box<dyn Scan + 'a>> {
        copy(self, &Wanted::of(request.columns.iter().copied()), request.context)?.scan_as(&self.schema, request)
    }

    fn place(&self, position: u64) -> Place {
        Place::at(position + 1)
    }

    fn options(&self) -> &ReadOptions {
        &self.options
    }

    fn is_repeatable(&self) -> bool {
        false
    }

    fn primary_key(&self) -> Option<Vec<String>> {
        self.description.primary_key.clone()
    }

    fn remote(&self) -> Option<&dyn Remote> {
        Some(self)
    }
}
