//! A finished diff and its explanations as a report.

use std::collections::BTreeMap;

use tieout_model::words::counted;
use tieout_model::*;
use tieout_values::column::type_name;

use crate::cause::{Explained, Label, clipped};
use crate::{Case, estimate, row_patterns, segment};

/// A recoding's phrase names so many of its old values.
const RECODINGS_NAMED: usize = 3;

pub fn build(case: &Case, causes: &[Explained]) -> Result<Report> {
    let (request, plan, outcome, tally) = (case.request, case.plan, case.outcome, case.whole);
    let name = |column: usize| plan.columns[column].name().to_owned();
    let only_in = Sides::from_fn(|side| plan.lone_columns(side, &outcome.pairings));

    let mut diff = DiffReport::default();
    Sides { source: diff.source, target: diff.target } = outcome.inputs.clone();
    Sides { source: diff.columns_only_in_source, target: diff.columns_only_in_target } = only_in;
    diff.key = outcome.key.iter().copied().map(name).collect();
    diff.key_origin = plan.key_origin;
    diff.rows = RowCounts::new(tally.matched, tally.changed, tally.only_in);
    diff.repeated_keys = tally.repeated;
    diff.columns_ignored = plan.ignored_columns(&outcome.pairings);
    diff.columns_masked = case.columns().filter(|&column| case.is_masked(column)).map(name).collect();
    diff.columns = case.columns().map(|column| counts_of(case, column)).collect();
    add_causes(case, causes, &mut diff.columns)?;
    diff.examples = row_examples(case)?;
    diff.segments = segment::find(case)?;
    diff.patterns = row_patterns::find(case)?;
    diff.allow = request.allow.map(|allow| allow.to_string());
    diff.breaks = request.breaks.as_ref().map(|folder| folder.display().to_string());
    let relaxations = [
        (request.ignore_case, "letter case is ignored"),
        (request.trim, "outer white space is ignored"),
        (request.ignore_types, "declared types may differ"),
    ];
    diff.relaxations = relaxations.iter().filter(|(on, _)| *on).map(|(_, words)| (*words).to_owned()).collect();
    let skipped = Side::BOTH.into_iter().filter(|&side| tally.skipped[side] > 0);
    diff.warnings = skipped
        .map(|side| {
            format!("Skipped {} of only separators in the {}.", counted(tally.skipped[side], "row"), side.name())
        })
        .collect();
    let outside = diff.source.outside_rows.zip(diff.target.outside_rows);
    let verdict = judge(request, &mut diff);
    // Which elements are the rows was a guess, and a pass may not rest on one.
    if verdict != Verdict::Fail && outside.is_some_and(|(source, target)| source != target) {
        return Err(tieout_model::Error::new("the rows tie out, but the documents differ in values outside them")
            .help("name the rows with --read record=PATH to compare only them, or the root to compare everything"));
    }
    Ok(Report::new(ReportKind::Diff, verdict, Findings::Diff(Box::new(diff))))
}

/// Fills in the failures and the health, and gives the verdict.
fn judge(request: &DiffRequest, diff: &mut DiffReport) -> Verdict {
    let rows = diff.rows;
    // Without a key, a changed row shows once on each side.
    let alone = if diff.key.is_empty() {
        rows.only_in_source.max(rows.only_in_target)
    } else {
        rows.only_in_source + rows.only_in_target
    };
    let broken = rows.changed + alone;
    let failures = [
        (Failure::Rows, !request.allow.unwrap_or(Allowance::Rows(0)).covers(broken, rows.matched + broken)),
        (Failure::Columns, !diff.columns_only_in_source.is_empty() || !diff.columns_only_in_target.is_empty()),
        (
            Failure::Types,
            !request.ignore_types && diff.columns.iter().any(|column| column.types == TypeChange::Different),
        ),
        (Failure::Empty, rows.source + rows.target == 0 && !request.allow_empty),
    ];
    diff.failures = failures.into_iter().filter(|failure| failure.1).map(|failure| failure.0).collect();
    diff.health = Health::new(rows.matched, broken, diff.failures.is_empty(), request.remigrate_from);
    match (diff.failures.is_empty(), diff.warnings.is_empty()) {
        (false, _) => Verdict::Fail,
        (true, false) => Verdict::Warn,
        (true, true) => Verdict::Pass,
    }
}

fn counts_of(case: &Case, column: usize) -> ColumnDiff {
    let (planned, form, cells) = (&case.plan.columns[column], case.form(column), case.whole.cells(column));
    let mut diff = ColumnDiff::default();
    diff.name = planned.name().to_owned();
    diff.target_name = Some(planned.names.target.clone()).filter(|name| *name != diff.name);
    diff.types = case.outcome.pairings[column].types;
    (diff.source_type, diff.target_type) = (type_name(form.field(Side::Source)), type_name(form.field(Side::Target)));
    diff.tolerance = form.tolerance();
    (diff.changed, diff.respelled, diff.tolerated) = (cells.changed, cells.respelled, cells.tolerated);
    diff
}

/// The cells that a column's part of the report shows, by source position, without their keys.
fn cell_examples(case: &Case, explained: &Explained) -> Result<BTreeMap<u64, CellExample>> {
    let (explainer, column) = (&explained.explainer, explained.explainer.column);
    let counts =
        explained.labels.values().chain(&explained.commonest).chain(explained.recodings.iter().take(RECODINGS_NAMED));
    let wanted = tieout_dataset::RowSet::of(
        &counts.map(|count| count.first).chain(explained.first.iter().copied()).collect::<Vec<_>>(),
    );
    let Some(cells) = case.outcome.sink.cells_where(column, |position| wanted.contains(position))? else {
        return Ok(BTreeMap::new());
    };
    let example = |(row, label): (usize, Label)| {
        let mut example = CellExample::default();
        Sides { source: example.source, target: example.target } =
            Sides::from_fn(|side| case.shown(side, column, cells.values(side), row));
        example.cause = explainer.cause(label);
        example.at = Sides::from_fn(|side| case.plan.views[side].place(cells.positions(side)[row]));
        (cells.positions(Side::Source)[row], example)
    };
    Ok(explainer.labels(&cells).into_iter().enumerate().map(example).collect())
}

fn add_causes(case: &Case, causes: &[Explained], columns: &mut [ColumnDiff]) -> Result<()> {
    let mut examples = causes.iter().map(|explained| cell_examples(case, explained)).collect::<Result<Vec<_>>>()?;
    let positions: Vec<u64> = examples.iter().flat_map(|examples| examples.keys().copied()).collect();
    let keys = case.shown_rows(&case.outcome.rereads.source.broken, Side::Source, &case.outcome.key, &positions)?;
    examples.iter_mut().flat_map(BTreeMap::values_mut).zip(keys).for_each(|(example, key)| example.key = key);

    for (explained, examples) in causes.iter().zip(examples) {
        let (explainer, masked) = (&explained.explainer, case.is_masked(explained.explainer.column));
        let example = |position: u64| examples.get(&position).cloned().unwrap_or_default();
        let diff = &mut columns[explainer.column];
        let unseen = estimate::shares(case, explained)?;
        for (&label, count) in &explained.labels {
            let mut cause = CauseCount::default();
            (cause.cause, cause.cells, cause.example) = (explainer.cause(label), count.cells, example(count.first));
            cause.cells += unseen.get(&label).unwrap_or(&0);
            cause.estimated = !unseen.is_empty();
            cause.detail = match label {
                Label::Recoded if !masked => recodings(explained.recodings.iter().map(|count| example(count.first))),
                _ => explainer.detail(label, masked),
            };
            diff.causes.push(cause);
        }
        diff.causes.sort_by_key(|cause| (std::cmp::Reverse(cause.cells), cause.cause));
        // Under a mask, even how often one value became another says something about the values.
        for count in explained.commonest.iter().filter(|_| !masked && unseen.is_empty()) {
            let mut change = CommonChange::default();
            (change.cells, change.example) = (count.cells, example(count.first));
            diff.commonest.push(change);
        }
        let mut shown: Vec<u64> = explained.labels.values().map(|count| count.first).collect();
        let others: Vec<u64> = explained.first.iter().copied().filter(|position| !shown.contains(position)).collect();
        shown.extend(others);
        shown.truncate(case.request.examples);
        shown.sort_unstable();
        diff.examples = shown.into_iter().map(example).collect();
    }
    Ok(())
}

/// `M -> Male, F -> Female`.
fn recodings(examples: impl ExactSizeIterator<Item = CellExample>) -> String {
    let more = examples.len().saturating_sub(RECODINGS_NAMED);
    let short = |cell: Cell| clipped(&cell.unwrap_or_default());
    let named =
        examples.take(RECODINGS_NAMED).map(|example| format!("{} -> {}", short(example.source), short(example.target)));
    named.chain((more > 0).then(|| format!("and {more} more"))).collect::<Vec<_>>().join(", ")
}

fn row_examples(case: &Case) -> Result<RowExamples> {
    let (outcome, columns) = (case.outcome, case.columns().collect::<Vec<_>>());
    let mut examples = RowExamples::default();
    for side in Side::BOTH {
        let place = |position| case.plan.views[side].place(position);
        let positions: Vec<u64> = outcome.sink.only_in[side].iter().take(case.request.examples).collect();
        let rows = case.shown_rows(&outcome.rereads[side].broken, side, &columns, &positions)?;
        let rows = rows
            .into_iter()
            .zip(positions)
            .map(|(values, position)| RowExample::new(values, place(position)))
            .collect();
        *(if side == Side::Source { &mut examples.only_in_source } else { &mut examples.only_in_target }) = rows;

        let repeats = outcome.sink.first_repeats(side);
        let keys = case.shown_rows(
            &outcome.rereads[side].all,
            side,
            &outcome.key,
            &repeats.iter().map(|repeat| repeat.first).collect::<Vec<_>>(),
        )?;
        examples.repeated.extend(
            keys.into_iter()
                .zip(repeats)
                .map(|(key, repeat)| RepeatedExample::new(side, key, repeat.rows, place(repeat.first))),
        );
    }
    Ok(examples)
}
