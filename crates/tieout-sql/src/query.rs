//! One query, from its text to its report.

use std::sync::{Arc, Mutex};

use arrow::array::RecordBatch;
use arrow::datatypes::Field;
use datafusion::common::TableReference;
use datafusion::execution::SessionState;
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::physical_plan::execute_stream;
use datafusion::prelude::SessionContext;
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast;
use futures::TryStreamExt;
use tieout_dataset::storage::lock;
use tieout_dataset::{Context, Dataset};
use tieout_diff::{display_names, masked_by};
use tieout_files::write::refuse_inputs;
use tieout_model::{Error, Input, Result, SqlReport, SqlRequest, names};
use tieout_values::column::Mark;

use crate::error::{Planned, carry, explain, is_out_of_memory};
use crate::lineage::origin_of;
use crate::names::Names;
use crate::result::{Collector, fields_of, has_node};
use crate::scan::Provider;
use crate::syntax::{Outline, Tokens};
use crate::table::Table;
use crate::{engine, rules};

/// Datasets with the names by which a query knows them.
pub(crate) type Named = Vec<(String, Arc<dyn Dataset>)>;

/// Runs one query over `tables`, and over any path that it names in single quotes, which `open` opens.
///
/// The result goes to the request's file, or else its first 1,000 rows go to the report. The query sees
/// [`MASKED`](tieout_model::MASKED) in place of each value of the columns in `mask`.
pub fn query(
    request: &SqlRequest,
    tables: Vec<(String, Arc<dyn Dataset>)>,
    open: &dyn Fn(&str) -> Result<Arc<dyn Dataset>>,
    mask: &[String],
    context: &Context,
) -> Result<SqlReport> {
    let tokens = Tokens::of(&request.query)?;
    let outline = tokens.outline()?;
    let read = resolve(&outline, &tables, open)?;
    let inputs = || tables.iter().chain(&read).map(|table| &table.1);
    check_mask(mask, inputs())?;
    if let Some(out) = &request.out {
        let names: Vec<String> = inputs().map(|dataset| dataset.input().name).collect();
        let paths = outline.relations.iter().filter(|name| is_path(name)).map(|path| &path.value);
        let locations = request.tables.iter().map(|table| &table.1.location).chain(paths).chain(&names);
        refuse_inputs(out, locations.map(String::as_str))?;
    }

    let start = |fields, plan: &LogicalPlan| Collector::new(fields, request.out.as_deref(), plan, context);
    let (collector, inputs) = run(&tokens, &outline, &read, mask, context, start)?;
    let mut report = collector.finish()?;
    report.inputs = inputs;
    Ok(report)
}

/// Takes in the rows of a result.
pub trait Sink: Send {
    /// Takes the next rows.
    fn add(&mut self, batch: &RecordBatch) -> Result<()>;
}

/// As [`query`], but gives every row to a sink, which `start` makes from the result's columns. A query that has to
/// start again gets a new one. A column is marked as untyped unless it comes straight from one that declares its type.
pub fn query_into<S: Sink>(
    query: &str,
    tables: Vec<(String, Arc<dyn Dataset>)>,
    open: &dyn Fn(&str) -> Result<Arc<dyn Dataset>>,
    context: &Context,
    start: impl Fn(Vec<Field>) -> S + Sync,
) -> Result<S> {
    let sink = Mutex::new(None);
    let add = |batch: &RecordBatch| lock(&sink).as_mut().map_or(Ok(()), |sink: &mut S| sink.add(batch));
    feed(query, tables, open, context, &|fields| *lock(&sink) = Some(start(fields)), &add)?;
    lock(&sink).take().ok_or_else(|| Error::internal("a query ended without a start"))
}

type Adder<'a> = &'a (dyn Fn(&RecordBatch) -> Result<()> + Sync);

impl Sink for Adder<'_> {
    fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        self(batch)
    }
}

/// The work of [`query_into`]. If it were generic, each crate that calls it would compile DataFusion's planner again.
fn feed(
    query: &str,
    tables: Vec<(String, Arc<dyn Dataset>)>,
    open: &dyn Fn(&str) -> Result<Arc<dyn Dataset>>,
    context: &Context,
    start: &(dyn Fn(Vec<Field>) + Sync),
    add: Adder,
) -> Result<()> {
    let tokens = Tokens::of(query)?;
    let outline = tokens.outline()?;
    let read = resolve(&outline, &tables, open)?;
    let start = |fields: Vec<Field>, plan: &LogicalPlan| {
        let declares = |field: &Field| !Mark::Undeclared.is_on(field) && !Mark::Untyped.is_on(field);
        let mark = |(index, field): (usize, Field)| {
            let is_declared = origin_of(plan, index).is_some_and(|column| declares(&column.stored));
            if is_declared || Mark::Undeclared.is_on(&field) { field } else { Mark::Untyped.put_on(field) }
        };
        start(fields.into_iter().enumerate().map(mark).collect());
        Ok(add)
    };
    run(&tokens, &outline, &read, &[], context, start).map(drop)
}

/// The tables that `query` reads but does not define, each with whether it is a path in single quotes. A query that
/// does not parse is an error.
pub fn tables_of(query: &str) -> Result<Vec<(String, bool)>> {
    let Outline { relations, defined, .. } = Tokens::of(query)?.outline()?;
    let is_defined = |name: &str| names::find(name, defined.iter().map(String::as_str)).is_some();
    let read = relations.iter().filter(|relation| is_path(relation) || !is_defined(&relation.value));
    Ok(read.map(|relation| (relation.value.clone(), is_path(relation))).collect())
}

/// As [`tables_of`], for one expression.
pub fn tables_in(expression: &str) -> Result<Vec<(String, bool)>> {
    Tokens::of(expression)?.expression()?;
    tables_of(&format!("SELECT {expression}"))
}

/// Gives the sink that took the result, and how each table was read.
fn run<S: Sink>(
    tokens: &Tokens,
    outline: &Outline,
    read: &Named,
    mask: &[String],
    context: &Context,
    start: impl Fn(Vec<Field>, &LogicalPlan) -> Result<S> + Sync,
) -> Result<(S, Vec<Input>)> {
    engine::run(context, || async {
        let Prepared { mut state, plan, fields, tables } = prepare(tokens, outline, read, mask, context).await?;
        let data = only_name(read);
        let explain = |error| explain(&error, data.as_deref());
        let joins = has_node(&plan, |node| matches!(node, LogicalPlan::Join(_) | LogicalPlan::Subquery(_)));
        if !joins && has_node(&plan, keeps_sets) && has_node(&state.optimize(&plan).map_err(explain)?, keeps_sets) {
            engine::group_in_one_step(&mut state);
        }
        let sink = loop {
            context.progress().begin("querying", tables.iter().map(|table| table.dataset.size().rows).sum());
            let result = execute(&state, &plan, start(fields.clone(), &plan)?).await;
            // A hash join is the quicker, but only a merge join spills.
            let hashed = engine::prefer_merge_joins(&mut state);
            if !(hashed && result.as_ref().is_err_and(is_out_of_memory) && joins) {
                break result.map_err(explain)?;
            }
        };
        Ok((sink, tables.iter().map(|table| table.input()).collect()))
    })
}

/// Whether `node` has an aggregate of distinct values. The optimizer turns some into two groupings.
fn keeps_sets(node: &LogicalPlan) -> bool {
    let is_distinct =
        |call: &Expr| matches!(call.clone().unalias(), Expr::AggregateFunction(call) if call.params.distinct);
    matches!(node, LogicalPlan::Aggregate(grouping) if grouping.aggr_expr.iter().any(is_distinct))
}

/// A query that is ready to run.
pub(crate) struct Prepared {
    pub state: SessionState,
    /// The plan under tieout's rules.
    pub plan: LogicalPlan,
    /// The columns of the result.
    pub fields: Vec<Field>,
    /// One for each dataset that it reads.
    pub tables: Vec<Arc<Table>>,
}

pub(crate) async fn prepare(
    tokens: &Tokens,
    outline: &Outline,
    read: &Named,
    mask: &[String],
    context: &Context,
) -> Result<Prepared> {
    let schemas = read.iter().map(|table| &**table.1.schema());
    let names = Names::new(tokens, read.iter().map(|table| table.0.clone()).collect(), schemas);
    let data = only_name(read);
    let explain = |error| explain(&error, data.as_deref());
    let session = SessionContext::new_with_state(engine::session(context).map_err(explain)?);

    let mut tables = Vec::new();
    for (name, dataset) in read {
        let masked: Vec<usize> = mask.iter().flat_map(|name| masked_by(name, dataset.schema())).collect();
        let table = Arc::new(Table::new(dataset.clone(), &names, outline.implies_columns, &masked, context)?);
        let provider = Arc::new(Provider { table: table.clone(), context: context.clone() });
        session.register_table(TableReference::bare(names.spell(name)), provider).map_err(explain)?;
        tables.push(table);
    }

    let (state, (query, headings)) = (session.state(), names.query(tokens)?);
    let statement = Statement::Statement(Box::new(ast::Statement::Query(Box::new(query))));
    let plan = state.statement_to_plan(statement).await.map_err(|error| blame_null_word(explain(error), &tables))?;
    let plan = rules::apply(plan).map_err(explain)?;
    let fields = fields_of(&plan, &headings);
    Ok(Prepared { state, plan, fields, tables })
}

/// The name of the dataset, if there is just one.
fn only_name(read: &Named) -> Option<String> {
    if let [(_, only)] = &read[..] { Some(only.input().name) } else { None }
}

async fn execute<S: Sink>(state: &SessionState, plan: &LogicalPlan, mut sink: S) -> Planned<S> {
    let mut batches = execute_stream(state.create_physical_plan(plan).await?, state.task_ctx())?;
    while let Some(batch) = batches.try_next().await? {
        sink.add(&batch).map_err(carry)?;
    }
    Ok(sink)
}

/// DataFusion refuses text where it needs a number, without saying which column that is or why it is text.
fn blame_null_word(error: Error, tables: &[Arc<Table>]) -> Error {
    let about_types =
        ["Function", "Unary", "Cannot coerce"].iter().any(|start| error.detail().message.starts_with(start));
    let spoiled = tables.iter().flat_map(|table| &table.columns).find(|column| column.spoiled.is_some());
    match spoiled.and_then(|column| column.note.as_ref()) {
        Some(note) if about_types => error.help(note),
        _ => error,
    }
}

fn is_path(relation: &ast::Ident) -> bool {
    relation.quote_style == Some('\'')
}

/// The datasets that the query reads, each once.
pub(crate) fn resolve(
    outline: &Outline,
    tables: &Named,
    open: &dyn Fn(&str) -> Result<Arc<dyn Dataset>>,
) -> Result<Named> {
    let given = tables.iter().map(|table| table.0.as_str());
    let repeats = |&(index, name): &(usize, &str)| names::find(name, given.clone().take(index)).is_some();
    if let Some((_, name)) = given.clone().enumerate().find(repeats) {
        return Err(Error::new(format!("two tables are called `{name}`")).help("give each --table a name of its own"));
    }
    let mut read = Named::new();
    for relation in &outline.relations {
        let name = &relation.value;
        let found = names::find(name, given.clone()).map(|index| &tables[index]);
        let found = found.filter(|table| relation.quote_style.is_none() || table.0 == *name);
        if read.iter().any(|table| table.0 == *found.map_or(name, |found| &found.0)) {
            continue;
        }
        match found {
            Some(table) => read.push(table.clone()),
            None if is_path(relation) => read.push((name.clone(), open(name)?)),
            None if names::find(name, outline.defined.iter().map(String::as_str)).is_some() => {}
            None => {
                let how = "give it with --table NAME=DATA, or write a path in single quotes";
                let help = if tables.is_empty() { how.to_owned() } else { names::suggest(name, given) };
                return Err(Error::new(format!("there is no table `{name}`")).help(help));
            }
        }
    }
    Ok(read)
}

/// A misspelt mask would hide nothing.
pub(crate) fn check_mask<'a>(
    mask: &[String],
    datasets: impl Iterator<Item = &'a Arc<dyn Dataset>> + Clone,
) -> Result<()> {
    let is_unknown = |name: &&String| datasets.clone().all(|dataset| masked_by(name, dataset.schema()).is_empty());
    let Some(name) = mask.iter().find(is_unknown) else { return Ok(()) };
    let columns: Vec<String> = datasets.flat_map(|dataset| display_names(dataset.schema())).collect();
    let error = Error::new(format!("no table has a column `{name}` to mask"));
    Err(if columns.is_empty() { error } else { error.help(names::suggest(name, columns.iter().map(String::as_str))) })
}
