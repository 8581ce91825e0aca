//! The view of a diff.

mod cells;
mod insights;
mod notes;
mod rows;
mod verdict;

use std::cmp::Reverse;

use tieout_model::words::counted;
use tieout_model::{BreakKind, Cell, ColumnDiff, DiffReport, Failure, Input, KeyOrigin, Side, Verdict};

use self::cells::Form;
pub(super) use self::notes::renamings;
use super::{Check, Part, Shade, View, input};
use crate::show::{Phrase, Piece, phrase};

pub(super) fn view(diff: &DiffReport, verdict: Verdict) -> View<'_> {
    let mut changed: Vec<_> = diff.columns.iter().filter(|column| column.changed > 0).collect();
    changed.sort_by_key(|column| Reverse(column.changed));
    let legend = cells::legend(&changed);

    let of_columns = changed.iter().map(|column| cells::finding(diff, column, &legend));
    let mut findings: Vec<_> =
        of_columns.chain(Side::BOTH.into_iter().filter_map(|side| rows::finding(diff, side))).collect();
    findings.sort_by_key(|finding| Reverse(finding.count()));
    // Repeated keys are no difference, however many they are.
    findings.extend(rows::repeated_finding(diff));

    let row_tables = rows::tables(diff);
    let listings = [cells::causes, cells::commonest, cells::examples].map(|table| table(diff, &changed, Form::Sheet));
    let inputs = Side::BOTH.map(|side| (side.name().into(), input_of(diff, side)));
    let is_whole = diff.health.broken_rows == 0 && verdict != Verdict::Fail;
    let compared = is_whole.then(|| format!("{} compared", counted(diff.columns.len() as u64, "column")).into());
    View {
        headline: verdict::headline(diff),
        tally: if is_whole || diff.rows.source + diff.rows.target == 0 { Vec::new() } else { tally(diff) },
        facts: compared.into_iter().chain([key(diff)]).collect(),
        problems: verdict::problems(diff),
        causes: cells::causes(diff, &changed, Form::Line),
        patterns: insights::patterns(diff, &changed),
        segments: diff.segments.iter().map(|segment| insights::concentration(diff, segment)).collect(),
        samples: cells::commonest(diff, &changed, Form::Line).into_iter().chain(row_tables.clone()).collect(),
        findings,
        legend,
        listings: listings.into_iter().flatten().chain(row_tables).collect(),
        reference: cells::columns(diff).into_iter().chain(input::reading(&inputs)).collect(),
        notes: notes::all(diff),
        advice: Some(verdict::advice(diff)),
        checks: checks(diff),
        ..View::default()
    }
}

fn input_of(diff: &DiffReport, side: Side) -> &Input {
    match side {
        Side::Source => &diff.source,
        Side::Target => &diff.target,
    }
}

fn tally(diff: &DiffReport) -> Vec<Part> {
    let part = |label: &str, count, shade| Part { label: label.to_owned(), count, shade };
    let broken = |label, kind| part(label, diff.rows.of(kind), Shade::Broken(kind));
    vec![
        part("matched", diff.rows.matched, Shade::Sound),
        broken("changed", BreakKind::Changed),
        broken("only in source", BreakKind::OnlyInSource),
        broken("only in target", BreakKind::OnlyInTarget),
    ]
}

fn key(diff: &DiffReport) -> Phrase<'_> {
    match (diff.key.is_empty(), diff.key_origin) {
        (true, KeyOrigin::Inferred) => "no key was found: whole rows were compared".into(),
        (true, _) => "no key: whole rows were compared".into(),
        (false, KeyOrigin::Inferred) => phrase!["key: ", Phrase::names(&diff.key), " (found, not given)"],
        (false, KeyOrigin::Declared) => phrase!["key: ", Phrase::names(&diff.key), " (primary key)"],
        (false, _) => phrase!["key: ", Phrase::names(&diff.key)],
    }
}

/// `id 17`, or `order 17, line 2`.
fn key_values<'a>(diff: &'a DiffReport, values: impl IntoIterator<Item = &'a Cell>) -> Phrase<'a> {
    let pairs = diff.key.iter().zip(values);
    Phrase::list(pairs.map(|(name, value)| phrase![Piece::Name(name), " ", Piece::Value(value.as_deref())]))
}

/// Whether a reader could find a row by its key.
fn has_visible_key(diff: &DiffReport) -> bool {
    !diff.key.is_empty() && !diff.key.iter().any(|name| diff.columns_masked.contains(name))
}

/// `int64 -> int32`.
fn type_change(column: &ColumnDiff) -> Phrase<'_> {
    let [source, target] = [&column.source_type, &column.target_type].map(|name| name.as_deref().unwrap_or("none"));
    phrase![Piece::Name(source), " -> ", Piece::Name(target)]
}

/// The rows, the set of columns, and each column. Only what `failures` lists can fail one.
fn checks(diff: &DiffReport) -> Vec<Check<'_>> {
    let has = |failure| diff.failures.contains(&failure);
    let of_rows = has(Failure::Rows).then(|| verdict::headline(diff)).into_iter().chain(verdict::emptiness(diff));
    let mut checks = vec![
        Check { group: None, name: "rows".into(), failures: of_rows.collect(), evidence: rows::tables(diff) },
        Check { group: None, name: "columns".into(), failures: verdict::lone_columns(diff), evidence: Vec::new() },
    ];
    checks.extend(diff.columns.iter().map(|column| {
        let of_cells = (has(Failure::Rows) && column.changed > 0)
            .then(|| phrase![counted(column.changed, "cell"), " changed: ", cells::summary(column)]);
        let of_type =
            verdict::has_failed_type(diff, column).then(|| phrase!["the type changed: ", type_change(column)]);
        Check {
            group: Some("column"),
            name: Piece::Name(&column.name).into(),
            failures: of_cells.into_iter().chain(of_type).collect(),
            evidence: cells::causes(diff, &[column], Form::Line).into_iter().collect(),
        }
    }));
    checks
}
