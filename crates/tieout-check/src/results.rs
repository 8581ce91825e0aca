//! From outcomes to verdicts, examples and the report.

use tieout_dataset::{RowSet, ScanRequest, collect};
use tieout_model::rules::{Declared, Rule, Severity};
use tieout_model::words::counted;
use tieout_model::{CheckExample, CheckReport, CheckResult, Error, Health, MASKED, Result, Verdict};
use tieout_sql::shown;
use tieout_values::show;

use crate::column::Column;
use crate::describe::{describe, one_line};
use crate::measure::{Read, Rows, in_order};
use crate::outcome::{Failures, Outcome};
use crate::run::Run;

/// The rows that fail any check whose severity is `fail`, even where it allows that.
pub fn broken_rows(run: &Run, outcomes: &[Result<Outcome>], end: u64) -> RowSet {
    let grave = outcomes.iter().zip(&run.declared).filter(|(_, check)| check.severity == Severity::Fail);
    union(grave.filter_map(|(outcome, _)| outcome.as_ref().ok()?.failed_rows()), end)
}

pub fn union<'a>(sets: impl Iterator<Item = &'a RowSet>, end: u64) -> RowSet {
    let all = RowSet::new(end);
    sets.for_each(|set| all.extend(set.iter()));
    all
}

pub fn report(run: &Run, outcomes: &[Result<Outcome>], read: &Read, broken: u64) -> Result<(Verdict, CheckReport)> {
    let mut report = CheckReport::default();
    report.data = run.data.dataset.input();
    report.data.notes.extend(read.notes.iter().filter(|note| !run.mentions_masked(note)).cloned());
    report.rules = run.file.path.as_ref().map(|path| path.display().to_string());
    report.row_count = read.rows;
    report.checks =
        outcomes.iter().enumerate().map(|(index, outcome)| result(run, index, outcome, read.rows)).collect();
    add_examples(run, outcomes, &mut report.checks)?;
    report.empty = read.rows == 0 && !run.request.allow_empty;
    report.warnings.extend((read.blank > 0).then(|| format!("Skipped {}.", counted(read.blank, "blank row"))));
    report.columns_masked = in_order(run.masked.clone()).into_iter().map(|at| run.data.names[at].clone()).collect();

    let others = [(report.empty, Verdict::Fail), (!report.warnings.is_empty(), Verdict::Warn)];
    let others = others.into_iter().filter(|other| other.0).map(|other| other.1);
    let verdict = report.checks.iter().map(|check| check.verdict).chain(others).max().unwrap_or(Verdict::Error);
    report.health = Health::new(read.rows - broken, broken, verdict < Verdict::Fail, run.request.remigrate_from);
    Ok((verdict, report))
}

/// Whether what a check says or finds could hold a masked value. A query can show any column under any name.
pub fn is_hidden(run: &Run, check: &Declared) -> bool {
    let is_query = |sql: &str| sql.to_lowercase().contains("select");
    let queries = matches!(&check.rule, Rule::Sql(..)) || matches!(&check.rule, Rule::Table(sql) if is_query(sql));
    let is_masked = |name: &String| run.data.find(name).is_some_and(|column| run.masked.contains(&column.index));
    let sql = if let Rule::Row(sql) | Rule::Table(sql) = &check.rule { Some(sql) } else { None };
    let of_schema = matches!(check.rule, Rule::Present | Rule::Absent | Rule::Only | Rule::InOrder);
    (queries && !run.mask.is_empty())
        || (!of_schema && check.columns.iter().chain(&check.by).any(is_masked))
        || sql.into_iter().chain(&check.when).any(|sql| run.mentions_masked(sql))
}

fn result(run: &Run, index: usize, outcome: &Result<Outcome>, all_rows: u64) -> CheckResult {
    let check = &run.declared[index];
    let hidden = is_hidden(run, check);
    let name = match &check.rule {
        Rule::Row(sql) | Rule::Table(sql) if hidden && check.name.starts_with(&one_line(sql)) => {
            format!("check {}", index + 1)
        }
        _ => check.name.clone(),
    };
    let mut result = CheckResult::new(name, if hidden { MASKED.to_owned() } else { describe(check) });
    (result.description, result.severity) = (check.description.clone(), check.severity);
    let outcome = match outcome {
        Ok(outcome) => outcome,
        Err(error) => {
            let located = run.file.locate(check.line, error.clone());
            let told: Error = if run.mask.is_empty() { located } else { located.quoting("") };
            result.error = Some(told.detail().clone());
            return result;
        }
    };

    let (failed, judged) = outcome.counts(all_rows);
    let allow = check.allow.filter(|_| !matches!(outcome.failures, Failures::Whole(_)));
    result.verdict = match check.severity {
        _ if failed == 0 && judged == 0 => Verdict::Warn,
        _ if failed == 0 || allow.is_some_and(|allow| allow.covers(failed, judged)) => Verdict::Pass,
        Severity::Warn => Verdict::Warn,
        Severity::Fail => Verdict::Fail,
    };
    result.allow = allow.map(|allow| allow.to_string());
    result.evaluated_rows = outcome.evaluated_rows;
    result.detail = outcome.detail.clone().filter(|_| !hidden);
    match outcome.failures {
        Failures::Rows(..) | Failures::Returned(_) => result.failed_rows = Some(failed),
        Failures::Groups(..) => (result.failed_groups, result.evaluated_groups) = (Some(failed), Some(judged)),
        Failures::Columns(..) | Failures::Whole(_) => {}
    }
    if let Some(listing) = outcome.listing().filter(|listing| listing.count > 0 && !hidden) {
        result.columns.clone_from(&listing.columns);
        let example = |values: Vec<_>| CheckExample::new(None, values.into_iter().map(shown).collect());
        result.examples = listing.first().into_iter().map(example).collect();
    }
    result
}

/// Reads the first failed rows of every check again, all in one go.
pub fn add_examples(run: &Run, outcomes: &[Result<Outcome>], results: &mut [CheckResult]) -> Result<()> {
    let key = key_of(run);
    let first = |outcome: &Outcome| {
        let positions: Vec<u64> = outcome.failed_rows()?.iter().take(run.request.examples).collect();
        let mut columns: Vec<Column> = Vec::new();
        for column in outcome.columns.iter().chain(&key) {
            let column = if column.in_list() { run.data.whole(column.index) } else { column.clone() };
            columns.extend((!columns.contains(&column)).then_some(column));
        }
        (!positions.is_empty()).then_some((positions, columns))
    };
    let wanted: Vec<_> = outcomes.iter().map(|outcome| first(outcome.as_ref().ok()?)).collect();
    let positions: Vec<u64> = wanted.iter().flatten().flat_map(|wanted| &wanted.0).copied().collect();
    if positions.is_empty() {
        return Ok(());
    }
    let indices = in_order(wanted.iter().flatten().flat_map(|wanted| &wanted.1).map(|column| column.index));
    let rows = RowSet::of(&positions);
    let batches = collect(&*run.data.dataset, ScanRequest::new(indices.iter().copied(), run.context).only(&rows))?;

    for (result, (positions, columns)) in
        results.iter_mut().zip(wanted).filter_map(|(result, wanted)| Some((result, wanted?)))
    {
        result.columns = columns.iter().map(|column| column.name.clone()).collect();
        for batch in &batches {
            let cells = columns.iter().map(|column| Rows::new(batch, &indices).cells(column));
            let cells = cells.collect::<Result<Vec<_>>>()?;
            let is_wanted = |(_, position): &(usize, u64)| positions.binary_search(position).is_ok();
            for (row, position) in batch.positions.iter().enumerate().filter(is_wanted) {
                let values =
                    columns.iter().zip(&cells).map(|(column, cells)| match run.masked.contains(&column.index) {
                        true => Some(MASKED.to_owned()),
                        false => show(&cells.array, row, &column.field),
                    });
                result.examples.push(CheckExample::new(Some(run.data.dataset.place(position)), values.collect()));
            }
        }
    }
    Ok(())
}

/// The columns by which a reader would look a row up: the primary key, or else the first that must be unique.
pub fn key_of(run: &Run) -> Vec<Column> {
    let unique = || run.declared.iter().find(|check| check.rule == Rule::Unique).map(|check| check.columns.clone());
    let names = run.data.dataset.primary_key().or_else(unique).unwrap_or_default();
    names.iter().filter_map(|name| run.data.find(name)).filter(|column| !column.in_list()).collect()
}
