//! The rows that tell the cases of some queries apart.
//!
//! A *case* is a way for one condition to come out while it alone decides: a comparison just below, at and just above
//! its edge, each branch of a `CASE`, a join with a partner and without, each group. A *probe* joins a query's tables
//! without its conditions, and keeps the best rows for each case as they stream by. Subqueries are probed in turn, for
//! the outer rows that were kept.

mod cases;
mod explore;
mod probe;
mod renamed;
mod sieve;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::RecordBatch;
use tieout_dataset::{Context, Dataset, RowSet};
use tieout_model::{CoveredQuery, Error, MASKED, Result, SampleReport};
use tieout_sql::shape::{shapes, statements};

use self::explore::Explorer;
use crate::selection::RowId;
use crate::table::Prepared;

/// The longest file of queries. A longer one is most likely the data, named in its place.
const MOST_BYTES: u64 = 4 << 20;

/// One query, and where it is from.
pub struct Query {
    name: String,
    sql: String,
}

struct Count(u64);

impl tieout_sql::Sink for Count {
    fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        self.0 += batch.num_rows() as u64;
        Ok(())
    }
}

impl Query {
    /// How many rows it gives where the tables are these `datasets`.
    fn rows_on(&self, tables: &[Prepared], datasets: &[Arc<dyn Dataset>], context: &Context) -> Result<u64> {
        let named: Vec<_> =
            tables.iter().zip(datasets).map(|(own, dataset)| (own.table.name.clone(), dataset.clone())).collect();
        let refuse = |path: &str| {
            Err(Error::new(format!("`{path}` is not a table of the sample")).help("name tables without quotes"))
        };
        Ok(tieout_sql::query_into(&self.sql, named, &refuse, context, |_| Count(0))?.0)
    }
}

/// The queries in these files, and in the `.sql` files of these folders. One that cannot run on the tables is an error.
pub fn load(paths: &[PathBuf], tables: &[Prepared]) -> Result<Vec<Query>> {
    let mut queries = Vec::new();
    for path in paths {
        let known = queries.len();
        let is_sql =
            |file: &Path| file == path || file.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("sql"));
        for entry in walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name() {
            let entry = entry
                .map_err(|error| unreadable(path, error.io_error().map_or(error.to_string(), ToString::to_string)))?;
            if !entry.file_type().is_dir() && is_sql(entry.path()) {
                queries.extend(read(entry.path()).map_err(|error| error.in_file(entry.path().display()))?);
            }
        }
        if queries.len() == known {
            return Err(unreadable(path, "it holds none".to_owned()));
        }
    }
    // A mistake in the last query is not left to be found once all the data has been read.
    let columns = columns_of(tables);
    for query in &queries {
        let is_mistake = |error: &Error| !error.detail().message.starts_with("tieout cannot follow");
        if let Some(error) = shapes(&query.sql, &columns).err().filter(is_mistake) {
            return Err(error.in_file(&query.name));
        }
    }
    Ok(queries)
}

fn unreadable(path: &Path, cause: String) -> Error {
    let error = Error::new(format!("cannot read queries from {}: {cause}", path.display()));
    error.help("give --for a file of SQL, or a folder of .sql files")
}

fn read(path: &Path) -> Result<Vec<Query>> {
    if path.metadata().is_ok_and(|file| file.len() > MOST_BYTES) {
        return Err(unreadable(path, "it is over 4 MB".to_owned()));
    }
    let bytes = std::fs::read(path).map_err(|error| unreadable(path, error.to_string()))?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        return Err(unreadable(path, "it is not UTF-8 text".to_owned()));
    }
    // Only a line feed ends a comment, which would otherwise swallow every query after it.
    let all = statements(&text.replace("\r\n", "\n").replace('\r', "\n"))?;
    let name = |number: usize| {
        if all.len() == 1 { path.display().to_string() } else { format!("{} ({number})", path.display()) }
    };
    Ok((1..).zip(&all).map(|(number, sql)| Query { name: name(number), sql: sql.clone() }).collect())
}

fn columns_of(tables: &[Prepared]) -> Vec<(String, Vec<String>)> {
    tables.iter().map(|own| (own.table.name.clone(), own.source.names.clone())).collect()
}

/// What went wrong, unless that could quote a hidden value.
fn problem(error: &Error, tables: &[Prepared]) -> String {
    let message = &error.detail().message;
    let is_safe = tables.iter().all(|table| table.hidden.is_empty());
    if is_safe { message.clone() } else { "it fails for a reason that could quote a hidden value".to_owned() }
}

/// Hands `keep` the rows for each case of the `queries`. Where several would do, those of the `earlier` sample are taken.
pub fn cover(
    queries: &[Query],
    tables: &[Prepared],
    earlier: &[RowSet],
    context: &Context,
    mut keep: impl FnMut(RowId),
) -> Result<Vec<CoveredQuery>> {
    let (mut explorer, columns, mut all) = (Explorer::new(tables, earlier, context), columns_of(tables), Vec::new());
    for query in queries {
        let mut report = CoveredQuery::default();
        report.name.clone_from(&query.name);
        let shapes = shapes(&query.sql, &columns).unwrap_or_else(|error| {
            explorer.problems.push(error);
            Vec::new()
        });
        for case in shapes.iter().flat_map(|frame| explorer.explore(frame)).collect::<Vec<_>>() {
            match case.found {
                Some(found) => {
                    report.covered += 1;
                    found.rows.into_iter().for_each(&mut keep);
                }
                None if tables.iter().any(|table| table.mentions_hidden(&case.words)) => {
                    report.not_covered.push(MASKED.to_owned())
                }
                None => report.not_covered.push(case.words),
            }
        }
        context.check()?;
        report.problem = std::mem::take(&mut explorer.problems).first().map(|error| problem(error, tables));
        all.push(report);
    }
    Ok(all)
}

/// Runs the queries on the rows that were `written`, and notes how many rows each gives.
pub fn try_on(
    queries: &[Query],
    tables: &[Prepared],
    written: &[Arc<dyn Dataset>],
    findings: &mut SampleReport,
    context: &Context,
) -> Result<()> {
    for (query, report) in queries.iter().zip(&mut findings.queries) {
        match query.rows_on(tables, written, context) {
            Ok(rows) => report.rows = Some(rows),
            Err(error) => report.problem = Some(problem(&error, tables)),
        }
        let warning = match (&report.problem, report.rows) {
            (Some(problem), _) => format!("{} is not wholly covered: {problem}", report.name),
            (_, Some(0)) => format!("{} gives no rows on the sample", report.name),
            _ => continue,
        };
        findings.warnings.push(warning);
    }
    context.check()
}
