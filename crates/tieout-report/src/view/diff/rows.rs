//! Tables of whole rows: those on one side only, and those that share a key.

use tieout_model::words::counted;
use tieout_model::{BreakKind, DiffReport, RowExample, Side};

use super::{has_visible_key, input, input_of, key_values};
use crate::show::{Phrase, Piece, phrase};
use crate::view::{Finding, Kind, Part, Shade, Table};

pub(super) fn tables(diff: &DiffReport) -> Vec<Table<'_>> {
    [only_in(diff, Side::Source), only_in(diff, Side::Target), repeated(diff)].into_iter().flatten().collect()
}

/// The title of one side's lone rows, and the first of them.
fn lone_rows(diff: &DiffReport, side: Side) -> (&'static str, &[RowExample]) {
    match side {
        Side::Source => ("Only in source", &diff.examples.only_in_source),
        Side::Target => ("Only in target", &diff.examples.only_in_target),
    }
}

/// Where each key column stands among the columns.
fn key_positions(diff: &DiffReport) -> Vec<usize> {
    diff.key.iter().filter_map(|name| diff.columns.iter().position(|column| column.name == *name)).collect()
}

fn only_in(diff: &DiffReport, side: Side) -> Option<Table<'_>> {
    let (title, examples) = lone_rows(diff, side);
    // The key comes first, since a narrow format drops the last columns.
    let key = key_positions(diff);
    let order: Vec<_> = key.iter().copied().chain((0..diff.columns.len()).filter(|at| !key.contains(at))).collect();
    let names = order.iter().map(|&at| Kind::Data.named(Piece::Name(&diff.columns[at].name)));
    let is_placed = examples.iter().any(|example| input::is_placed(input_of(diff, side), &example.at));
    let rows = examples.iter().map(|example| {
        let cells = order.iter().map(|&at| example.values.get(at).map(|cell| Piece::Cell(cell.as_deref())).into());
        is_placed.then(|| input::place(input_of(diff, side), &example.at)).into_iter().chain(cells).collect()
    });
    let table = Table::new(title, "row", is_placed.then(|| Kind::Text.named("at")).into_iter().chain(names), rows)?;
    Some(table.first_of(diff.rows.of(BreakKind::only_in(side))))
}

fn repeated(diff: &DiffReport) -> Option<Table<'_>> {
    let columns = [Kind::Text.named("side"), Kind::Count.named("rows"), Kind::Text.named("first at")];
    let rows = diff.examples.repeated.iter().map(|example| {
        let place = input::place(input_of(diff, example.side), &example.at);
        vec![example.side.name().into(), Piece::Count(example.rows).into(), place, key_values(diff, &example.key)]
    });
    let table = Table::new("Repeated keys", "key", columns.into_iter().chain([Kind::Text.named("key")]), rows)?;
    Some(table.first_of(diff.repeated_keys.iter().map(|repeated| repeated.keys).sum()))
}

pub(super) fn finding(diff: &DiffReport, side: Side) -> Option<Finding<'_>> {
    let (title, examples) = lone_rows(diff, side);
    let kind = BreakKind::only_in(side);
    let count = Some(diff.rows.of(kind)).filter(|&count| count > 0)?;
    let first = examples.first().map(|example| {
        if has_visible_key(diff) {
            key_values(diff, key_positions(diff).into_iter().filter_map(|at| example.values.get(at)))
        } else {
            input::place(input_of(diff, side), &example.at)
        }
    });
    Some(Finding {
        title: title.into(),
        extent: counted(count, "row"),
        parts: vec![Part { label: title.to_lowercase(), count, shade: Shade::Broken(kind) }],
        summary: if side == Side::Source { "missing from the target" } else { "extra in the target" }.into(),
        example: first.map(|first| phrase!["first: ", first]).into(),
        evidence: only_in(diff, side).into_iter().collect(),
    })
}

pub(super) fn repeated_finding(diff: &DiffReport) -> Option<Finding<'_>> {
    let table = repeated(diff)?;
    let first = diff.examples.repeated.first().map(|example| phrase!["first: ", key_values(diff, &example.key)]);
    Some(Finding {
        title: table.title.into(),
        extent: counted(table.total, "key"),
        parts: Vec::new(),
        summary: "not in itself a difference".into(),
        example: Phrase::from(first),
        evidence: vec![table],
    })
}
