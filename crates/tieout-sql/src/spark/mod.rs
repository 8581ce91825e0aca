//! tieout's SQL as Spark's.
//!
//! The SQL is planned just as it is for a run on this machine, and the plan is then written out. Only what Spark
//! works out to the same value, or else to an error, is written. Anything else is [`Stop::Cannot`]. The session must
//! have ANSI mode, UTC, and decimals that lose no precision.

mod expression;
mod function;
mod pattern;
mod relation;
mod words;

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Field, Schema};
use tieout_dataset::{Context, Dataset, Held, in_order};
use tieout_diff::display_names;
use tieout_model::{Error, MASKED};

use self::expression::Scope;
pub use self::pattern::pattern;
use self::relation::Writer;
pub use self::words::{cell, column_name, identifier, literal, quotient, text, type_in_sql};
use crate::column::Column;
use crate::engine;
use crate::error::explain;
use crate::names::Names;
use crate::query::{check_mask, prepare, resolve};
use crate::shared::Planner;
use crate::syntax::Tokens;
use crate::table::Table;

/// A file of more rows is not sent up.
pub const MOST_ROWS_SENT: u64 = 1_000_000;
/// Nor is one of more bytes. A message to a server may have twice as many.
pub const MOST_BYTES_SENT: usize = 60 << 20;

/// Why work was not done on a cluster.
#[derive(Debug, Clone, PartialEq)]
pub enum Stop {
    /// It would fail anywhere, or the cluster failed.
    Failed(Error),
    /// The cluster might give another answer, for this reason. It can be done on this machine.
    Cannot(String),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Stop::Failed(error)
    }
}

/// The result of handing work to a cluster.
pub type Attempt<T> = Result<T, Stop>;

/// The refusal for this `reason`.
pub fn cannot<T>(reason: impl std::fmt::Display) -> Attempt<T> {
    Err(Stop::Cannot(reason.to_string()))
}

/// The columns of `dataset`, with which SQL can be planned before anything is read.
pub fn without_rows(dataset: &Arc<dyn Dataset>) -> Arc<dyn Dataset> {
    Arc::new(Held::new(dataset.clone(), Vec::new()))
}

/// A condition in Spark's SQL, over columns that have their [`column_name`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Condition {
    /// Its text.
    pub sql: String,
    /// The columns that it uses.
    pub columns: Vec<usize>,
}

/// A condition on single rows of a `dataset` that is on a cluster.
pub fn condition(dataset: &Arc<dyn Dataset>, condition: &str, context: &Context) -> Attempt<Condition> {
    engine::run(context, || async {
        let (tokens, data) = (Tokens::of(condition)?, dataset.input().name);
        let names = Names::new(&tokens, Vec::new(), std::iter::once(&**dataset.schema()));
        if let Err(stop) = refuse_unknown_types(&**dataset, |name| names.mentions(name)) {
            return Ok(Err(stop));
        }
        let table = Arc::new(Table::new(without_rows(dataset), &names, false, &[], context)?);
        let planned =
            Planner::new(table, names, context).and_then(|planner| Ok((planner.condition(condition)?, planner)));
        let (expr, planner) = planned.map_err(|error| explain(&error, Some(&data)))?;
        let scope = Scope::new(planner.schema().clone(), column_names(dataset.schema()), None);
        let sql = Writer::new(Vec::new()).expression(&expr, &scope);
        Ok(sql.map(|sql| Condition { sql, columns: planner.columns_of(&expr) }))
    })?
}

fn column_names(schema: &Schema) -> Vec<String> {
    schema.fields().iter().enumerate().map(|(index, field)| column_name(index, field.name())).collect()
}

fn refuse_unknown_types(dataset: &dyn Dataset, is_used: impl Fn(&str) -> bool) -> Attempt<()> {
    if dataset.options().timezone.is_some() {
        return cannot("SQL reads times in the zone that --read names");
    }
    let mut columns = display_names(dataset.schema()).into_iter().zip(dataset.schema().fields());
    match columns.find(|(name, field)| is_used(name) && Column::needs_survey(field)) {
        Some((name, _)) => cannot(format!("SQL reads the text of `{name}` as another type")),
        None => Ok(()),
    }
}

/// The cluster that a query is written for.
pub trait Destination: Sync {
    /// What stands after `FROM` for a dataset that is there. Its columns have their [`column_name`].
    fn has(&self, dataset: &dyn Dataset) -> Option<String>;

    /// Sends rows up, and gives what stands after `FROM` for them.
    fn send(&self, schema: Schema, batches: Vec<RecordBatch>) -> Attempt<String>;
}

/// The datasets among `tables` that `query` reads, and those that it names by their paths.
pub fn tables_of(
    query: &str,
    tables: Vec<(String, Arc<dyn Dataset>)>,
    open: &dyn Fn(&str) -> tieout_model::Result<Arc<dyn Dataset>>,
    mask: &[String],
) -> tieout_model::Result<Vec<(String, Arc<dyn Dataset>)>> {
    let read = resolve(&Tokens::of(query)?.outline()?, &tables, open)?;
    check_mask(mask, tables.iter().chain(&read).map(|table| &table.1)).map(|()| read)
}

/// A query over its [`tables_of`]. Those that are not on the cluster are sent up, if they are small.
pub fn query(
    query: &str,
    tables: &[(String, Arc<dyn Dataset>)],
    cluster: &dyn Destination,
    mask: &[String],
    context: &Context,
) -> Attempt<String> {
    let tokens = Tokens::of(query)?;
    let outline = tokens.outline()?;
    let names = Names::new(&tokens, Vec::new(), std::iter::empty());
    let is_used = |name: &str| outline.implies_columns || names.mentions(name);
    let (mut read, mut places) = (Vec::new(), Vec::new());
    for (name, dataset) in tables {
        let place = cluster.has(&**dataset);
        match &place {
            Some(_) => refuse_unknown_types(&**dataset, is_used)?,
            None => refuse_large(&**dataset)?,
        }
        read.push((name.clone(), if place.is_some() { without_rows(dataset) } else { dataset.clone() }));
        places.push(place);
    }
    engine::run(context, || async {
        let prepared = prepare(&tokens, &outline, &read, mask, context).await?;
        let write = || {
            let source = |(table, place): (&Arc<Table>, Option<String>)| {
                let used: Vec<usize> =
                    (0..table.columns.len()).filter(|&at| is_used(&table.columns[at].name)).collect();
                let from = place.map_or_else(|| send(table, &used, cluster, context), Ok)?;
                let names = column_names(table.dataset.schema()).into_iter().enumerate();
                let cells = names.map(|(at, name)| match () {
                    () if table.columns[at].masked => text(MASKED),
                    () if used.contains(&at) => name,
                    () => "NULL".to_owned(),
                });
                Ok(relation::Source { table: table.clone(), from, cells: cells.collect() })
            };
            let sources = prepared.tables.iter().zip(places).map(source).collect::<Attempt<_>>()?;
            let result = Writer::new(sources).relation(&prepared.plan, None)?;
            let headed = result.names.iter().zip(&prepared.fields);
            let headed = headed.map(|(name, field)| format!("{name} AS {}", identifier(field.name())));
            Ok(format!("SELECT {} FROM ({})", headed.collect::<Vec<_>>().join(", "), result.sql))
        };
        Ok(write())
    })?
}

/// Refuses a dataset that is not known to be small enough to send up.
pub fn refuse_large(dataset: &dyn Dataset) -> Attempt<()> {
    match () {
        () if !dataset.is_repeatable() => cannot(format!("{} is not on the same cluster", dataset.input().name)),
        () if dataset.size().rows > MOST_ROWS_SENT => {
            cannot(format!("{} is too large to send up", dataset.input().name))
        }
        () => Ok(()),
    }
}

/// Sends the `used` columns of a table up, in their SQL types.
fn send(table: &Arc<Table>, used: &[usize], cluster: &dyn Destination, context: &Context) -> Attempt<String> {
    let name = table.dataset.input().name;
    let Ok(chosen) = table.choose(used.to_vec()) else { return cannot(format!("{name} could be read in two ways")) };
    if used.is_empty() {
        return cannot(format!("the query uses no column of {name}"));
    }
    let (mut batches, mut bytes) = (Vec::new(), 0);
    in_order(&*table.dataset, chosen.request(context), |batch| {
        let batch = chosen.convert(&batch.without_blank()?)?;
        bytes += batch.get_array_memory_size();
        batches.push(batch);
        Ok(bytes <= MOST_BYTES_SENT)
    })?;
    if bytes > MOST_BYTES_SENT {
        return cannot(format!("{name} is too large to send up"));
    }
    let field = |&at: &usize| {
        Field::new(column_name(at, table.dataset.schema().field(at).name()), table.columns[at].data_type.clone(), true)
    };
    cluster.send(Schema::new(used.iter().map(field).collect::<Vec<_>>()), batches)
}
