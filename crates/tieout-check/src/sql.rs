//! Rules that are written in SQL.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use arrow::array::{Array, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::{DataType, Field};
use tieout_dataset::storage::lock;
use tieout_dataset::{Dataset, RowSet};
use tieout_model::rules::{Bounds, Declared, Rule};
use tieout_model::{Cell, Error, Result, names};
use tieout_sql::shared::{Condition, Shared, Summary, Summing, Wanted, aggregates_in, discreet_error, relations_in};
use tieout_sql::spark::tables_of;
use tieout_sql::{Sink, query_into, shown};
use tieout_values::{Habits, Value, cell};

use crate::column::{Column, filled};
use crate::measure::{Apart, Measure, Rows, Tally, Worker};
use crate::others::OWN_NAME;
use crate::outcome::{Failures, Listing, Outcome};
use crate::plan::Planner;
use crate::reader::{Limit, Reader, type_of_bound};
use crate::run::{Run, only_where};

/// All the SQL that shares a scan.
pub struct Compiled {
    conditions: Vec<String>,
    summaries: Vec<String>,
    /// `None` if there is no SQL, so that no engine starts.
    shared: Option<Shared>,
}

impl Compiled {
    pub fn new<'a>(run: &Run, checks: impl Iterator<Item = &'a Declared>, guess: bool) -> Result<Self> {
        let (mut conditions, mut summaries) = (Vec::new(), Vec::new());
        for check in checks {
            conditions.extend(check.when.clone());
            match &check.rule {
                Rule::Row(condition) => conditions.push(condition.clone()),
                Rule::Table(condition) => summaries.push(condition.clone()),
                _ => {}
            }
        }
        for texts in [&mut conditions, &mut summaries] {
            texts.sort();
            texts.dedup();
        }
        let wanted = Wanted { conditions: &conditions, summaries: &summaries, discreet: !run.mask.is_empty() };
        let any = !conditions.is_empty() || !summaries.is_empty();
        let shared = any.then(|| Shared::new(&run.typed, wanted, guess, run.context)).transpose()?;
        Ok(Self { conditions, summaries, shared })
    }

    pub fn condition(&self, text: &str) -> Result<&Condition> {
        find(text, &self.conditions, self.shared.as_ref().map(|shared| &shared.conditions))
    }

    pub fn columns(&self) -> &[usize] {
        self.shared.as_ref().map_or(&[], Shared::columns)
    }

    pub fn notes(&self) -> Vec<String> {
        self.shared.iter().flat_map(Shared::notes).cloned().collect()
    }

    /// The rows in their SQL types. If they `overturn` the guess at those, that is an error.
    pub fn convert(&self, rows: &Rows, overturn: impl Fn()) -> Result<Option<RecordBatch>> {
        let Some(shared) = &self.shared else { return Ok(None) };
        let arrays: Vec<_> = shared.columns().iter().map(|&index| rows.array(index).clone()).collect();
        shared.convert(&arrays, rows.len())?.map(Some).ok_or_else(|| {
            overturn();
            Error::internal("a guess at a column's type was overturned")
        })
    }
}

fn find<'a, T>(text: &str, texts: &[String], ready: Option<&'a Vec<Result<T>>>) -> Result<&'a T> {
    let found = texts.binary_search_by(|other| other.as_str().cmp(text)).ok().zip(ready);
    let (index, ready) = found.ok_or_else(|| Error::internal("some SQL was not compiled"))?;
    ready[index].as_ref().map_err(Clone::clone)
}

struct Row<'a> {
    condition: &'a Condition,
    /// The columns that the rules give a type, each with its place among those that SQL uses.
    typed: Vec<(Column, usize)>,
    tally: Tally,
}

pub fn row<'a>(planner: &mut Planner, condition: &str, all: &'a Compiled) -> Result<Box<dyn Measure + 'a>> {
    let (condition, mut typed) = (all.condition(condition)?, Vec::new());
    for &index in &condition.columns {
        let column = planner.run.data.whole(index);
        if planner.run.type_of(&column, planner.check).is_some() {
            typed.push((column.clone(), all.columns().partition_point(|&other| other < index)));
        }
        planner.reads(column);
    }
    Ok(Box::new(Row { condition, typed, tally: Tally::new(&planner.context) }))
}

impl Row<'_> {
    /// The rows that are evaluated, and those that fail.
    fn fates(&self, rows: &Rows) -> Result<[BooleanBuffer; 2]> {
        let truth = self.condition.evaluate(rows.typed()?, rows.chosen)?;
        let mut evaluated = filled(&truth, &Field::new("", DataType::Boolean, true));
        let mut failed = &evaluated & &!truth.values();
        // SQL sees NULL for a value that does not read as its column's type, and would pass over the row.
        for (column, at) in &self.typed {
            if let Some(read) = rows.typed()?.column(*at).logical_nulls() {
                let unread = &filled(rows.array(column.index), &column.field) & &!read.inner();
                (evaluated, failed) = (&evaluated | &unread, &failed | &unread);
            }
        }
        Ok([evaluated, failed])
    }
}

impl Measure for Row<'_> {
    fn worker(&self) -> Option<Box<dyn Worker + '_>> {
        Some(Box::new(|rows: &Rows| {
            let [evaluated, failed] = self.fates(rows)?;
            self.tally.fail(rows, failed)?;
            self.tally.evaluate(rows, evaluated);
            Ok(())
        }))
    }

    fn failing(&self, rows: &Rows) -> Result<BooleanBuffer> {
        self.fates(rows).map(|[_, failed]| failed)
    }

    fn finish(self: Box<Self>, end: u64) -> Result<Outcome> {
        self.tally.finish(RowSet::new(end))
    }
}

/// A condition on aggregates that the shared scan works out.
struct Table<'a> {
    summary: &'a Summary,
    aggregates: Vec<String>,
    parts: Mutex<Vec<Summing>>,
    rows: AtomicU64,
}

pub fn table<'a>(planner: &mut Planner<'a>, condition: &'a str, all: &'a Compiled) -> Result<Box<dyn Measure + 'a>> {
    let (run, check, aggregates) = (planner.run, planner.check, aggregates_in(condition));
    let summary = find(condition, &all.summaries, all.shared.as_ref().map(|shared| &shared.summaries));
    // Under `by`, the condition may name a group's columns outside any aggregate. Its own query will judge it.
    if check.by.is_empty()
        && let Some(summary) = summary?
        && run.away.is_none()
    {
        return Ok(Box::new(Table { summary, aggregates, parts: Mutex::default(), rows: AtomicU64::new(0) }));
    }
    let by = check.by.iter().map(|name| planner.column(name)?.single()).collect::<Result<Vec<_>>>()?;
    let groups: Vec<String> = by.iter().map(|column| column.in_sql(&run.data)).collect();
    // Line ends keep a comment in the user's SQL from hiding the rest.
    let outputs = ["count(*)".to_owned(), format!("({condition}\n)")].into_iter().chain(groups.clone());
    let outputs = outputs.chain(aggregates.clone()).enumerate().map(|(index, sql)| format!("{sql} AS \"#{index}\""));
    let grouping = if by.is_empty() { String::new() } else { format!(" GROUP BY {}", groups.join(", ")) };
    let query = format!("SELECT {} FROM {OWN_NAME}{grouping}", outputs.collect::<Vec<_>>().join(", "));
    let columns: Vec<String> = by.iter().map(|column| column.name.clone()).chain(aggregates.clone()).collect();
    Ok(Box::new(Apart(move || {
        let start =
            |fields| Groups { fields, failed: Listing::new(columns.clone(), run), groups: 0, rows: 0, last: vec![] };
        let Groups { failed, groups, rows, last, .. } = run_query(run, check, &query, start)?;
        Ok(match by.is_empty() {
            true => Outcome::new(Failures::Whole(Some(failed.count == 0)), Some(rows), told(&aggregates, &last)),
            false => Outcome::new(Failures::Groups(failed, groups), Some(rows), None),
        })
    })))
}

/// `sum(a) is 3, count(*) is 2`.
fn told(aggregates: &[String], values: &[Cell]) -> Option<String> {
    let each =
        aggregates.iter().zip(values).map(|(sql, value)| format!("{sql} is {}", value.as_deref().unwrap_or("NULL")));
    (!aggregates.is_empty()).then(|| each.collect::<Vec<_>>().join(", "))
}

struct Summer<'a> {
    table: &'a Table<'a>,
    summing: Result<Summing>,
}

impl Worker for Summer<'_> {
    fn add(&mut self, rows: &Rows) -> Result<()> {
        self.table.rows.fetch_add(rows.count_chosen(), Relaxed);
        self.table.summary.add(self.summing.as_mut().map_err(|error| error.clone())?, rows.typed()?, rows.chosen)
    }

    fn close(self: Box<Self>) -> Result<()> {
        self.summing.map(|summing| lock(&self.table.parts).push(summing))
    }
}

impl Measure for Table<'_> {
    fn worker(&self) -> Option<Box<dyn Worker + '_>> {
        Some(Box::new(Summer { table: self, summing: self.summary.start() }))
    }

    fn finish(self: Box<Self>, _: u64) -> Result<Outcome> {
        let (truth, values) = self.summary.finish(std::mem::take(&mut lock(&self.parts)))?;
        let rows = Some(self.rows.into_inner());
        Ok(Outcome::new(Failures::Whole(Some(truth == Some(true))), rows, told(&self.aggregates, &values)))
    }
}

fn values_at<'a>(batch: &'a RecordBatch, fields: &'a [Field], row: usize) -> Vec<Value<'a>> {
    batch.columns().iter().zip(fields).map(|(array, field)| cell(array, row, field)).collect()
}

/// Takes in each group's number of rows, its truth, and the values to show for it.
struct Groups {
    fields: Vec<Field>,
    failed: Listing,
    groups: u64,
    rows: u64,
    last: Vec<Cell>,
}

impl Sink for Groups {
    fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        for row in 0..batch.num_rows() {
            let mut values = values_at(batch, &self.fields, row);
            let rest = values.split_off(2);
            self.groups += 1;
            self.rows += values[0].as_decimal().and_then(|rows| rows.at_scale(0)).unwrap_or(0) as u64;
            if row == 0 {
                self.last = rest.iter().cloned().map(shown).collect();
            }
            match values[1] {
                Value::Bool(true) => {}
                Value::Bool(false) | Value::Null => self.failed.add(rest)?,
                _ => {
                    return Err(
                        Error::new("the condition does not give true or false").help("compare it with something")
                    );
                }
            }
        }
        Ok(())
    }
}

/// Takes in the rows of a query.
struct Returned {
    fields: Vec<Field>,
    rows: Listing,
    first: Vec<Value<'static>>,
}

impl Sink for Returned {
    fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        if self.first.is_empty() && batch.num_rows() > 0 {
            self.first = values_at(batch, &self.fields, 0).into_iter().map(Value::into_owned).collect();
        }
        (0..batch.num_rows()).try_for_each(|row| self.rows.add(values_at(batch, &self.fields, row)))
    }
}

/// A query that must return no rows, or one value within `bounds`.
pub fn query(run: &Run, check: &Declared, query: &str, bounds: Option<&Bounds>) -> Result<Outcome> {
    let start = |fields: Vec<Field>| {
        let rows = Listing::new(fields.iter().map(|field| field.name().clone()).collect(), run);
        Returned { fields, rows, first: Vec::new() }
    };
    let Returned { fields, rows, first } = run_query(run, check, query, start)?;
    let Some(bounds) = bounds else { return Ok(Outcome::new(Failures::Returned(rows), None, None)) };
    let ([field], [value], 1) = (&fields[..], &first[..], rows.count) else {
        return Err(Error::new("with `value`, the query must return one row of one column"));
    };
    let needs = bounds.limits().next().and_then(|limit| type_of_bound(limit.1));
    let reader = Reader::new(field, None, needs, &Habits::default());
    let limits = Limit::all(bounds, |scalar| reader.bound(scalar, run.now))?;
    let passes = limits.iter().all(|limit| limit.admits(&reader.read(value.clone())));
    Ok(Outcome::new(Failures::Whole(Some(passes)), None, told(&["the value".to_owned()], &[shown(value.clone())])))
}

fn run_query<S: Sink>(run: &Run, check: &Declared, query: &str, start: impl Fn(Vec<Field>) -> S + Sync) -> Result<S> {
    let own = match run.away {
        Some(away) => away.noting(away.cluster.only(&away.cluster.data(false), check.when.as_deref()))?,
        None => only_where(&run.typed, check.when.as_deref(), run.mask, run.context)?,
    };
    let read = relations_in(query)?;
    let is_read = |name: &&str| *name != OWN_NAME && names::find(name, read.iter().map(String::as_str)).is_some();
    let others = run.others.names().filter(is_read).map(|name| Ok((name.to_owned(), run.others.get(name)?)));
    let tables = others.chain([Ok((OWN_NAME.to_owned(), own))]).collect::<Result<Vec<(_, Arc<dyn Dataset>)>>>()?;
    let open = |path: &str| run.others.get(path);
    let result = match run.away {
        Some(away) => tables_of(query, tables, &open, &[])
            .and_then(|tables| away.noting(away.cluster.query(query, &tables)))
            .and_then(|rows| {
                query_into("SELECT * FROM rows", vec![("rows".to_owned(), rows)], &open, run.context, start)
            }),
        None => query_into(query, tables, &open, run.context, start),
    };
    result.map_err(|error| if run.mask.is_empty() { error } else { discreet_error() })
}
