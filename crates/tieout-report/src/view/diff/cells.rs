//! Tables of changed cells and their causes.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use tieout_model::words::{count, counted};
use tieout_model::{Cause, CellExample, ColumnDiff, DiffReport, Side, Sides, TypeChange};

use super::{has_visible_key, input, input_of, key_values};
use crate::show::{Phrase, Piece, phrase};
use crate::view::{Column, Finding, Kind, Part, Shade, Table};

/// How a table of changes is laid out.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    /// Each example is one phrase, for narrow formats.
    Line,
    /// Old and new values have cells of their own.
    Sheet,
    /// As `Sheet`, under the name of its one column.
    Detail,
}

/// A table in the making, whose rows each end with an example.
struct Changes<'a> {
    diff: &'a DiffReport,
    form: Form,
    rows: Vec<Vec<Phrase<'a>>>,
}

impl<'a> Changes<'a> {
    fn new(diff: &'a DiffReport, form: Form) -> Self {
        Self { diff, form, rows: Vec::new() }
    }

    fn add(&mut self, column: &'a ColumnDiff, lead: impl IntoIterator<Item = Phrase<'a>>, example: &'a CellExample) {
        let name = (self.form != Form::Detail).then(|| Piece::Name(&column.name).into());
        let mut row: Vec<_> = name.into_iter().chain(lead).collect();
        if self.form == Form::Line {
            row.push(in_one_line(self.diff, example));
        } else {
            row.extend(Side::BOTH.map(|side| Piece::ChangedCell(values(example), side).into()));
            row.extend((!self.diff.key.is_empty()).then(|| key_values(self.diff, &example.key)));
            let placed = |side| Some(&example.at[side]).filter(|at| input::is_placed(input_of(self.diff, side), at));
            row.extend(Side::BOTH.map(|side| placed(side).map(input::position).into()));
        }
        self.rows.push(row);
    }

    fn table(self, title: &'static str, noun: &'static str, lead: &[Column<'a>]) -> Option<Table<'a>> {
        let name = (self.form != Form::Detail).then(|| Kind::Text.named("column"));
        let mut columns: Vec<_> = name.into_iter().chain(lead.iter().cloned()).collect();
        if self.form == Form::Line {
            columns.push(Kind::Text.named("for example"));
        } else {
            let place = |side: Side| format!("{} {}", side.name(), input::unit(input_of(self.diff, side)));
            columns.extend(Side::BOTH.map(|side| Kind::Changed(side).named(side.name())));
            columns.extend((!self.diff.key.is_empty()).then(|| Kind::Text.named("key")));
            columns.extend(Side::BOTH.map(|side| Kind::Text.named(place(side))));
        }
        Table::new(title, noun, columns, self.rows)
    }
}

fn values(example: &CellExample) -> Sides<Option<&str>> {
    Sides { source: example.source.as_deref(), target: example.target.as_deref() }
}

/// `id 17: 1.25 -> 1.3`.
fn in_one_line<'a>(diff: &'a DiffReport, example: &'a CellExample) -> Phrase<'a> {
    let row = if has_visible_key(diff) {
        key_values(diff, &example.key)
    } else {
        phrase!["source ", input::place(&diff.source, &example.at.source)]
    };
    phrase![row, ": ", Piece::Change(values(example))]
}

pub(super) fn causes<'a>(diff: &'a DiffReport, columns: &[&'a ColumnDiff], form: Form) -> Option<Table<'a>> {
    let mut changes = Changes::new(diff, form);
    for column in columns {
        for cause in &column.causes {
            changes.add(column, [Piece::Count(cause.cells).into(), cause.detail.as_str().into()], &cause.example);
        }
    }
    let table = changes.table("Causes", "cause", &[Kind::Count.named("changed"), Kind::Text.named("why")])?;
    Some(Table { grouped: form == Form::Line, ..table })
}

pub(super) fn commonest<'a>(diff: &'a DiffReport, columns: &[&'a ColumnDiff], form: Form) -> Option<Table<'a>> {
    let all = columns.iter().flat_map(|&column| column.commonest.iter().map(move |change| (column, change)));
    // A summary has no room for a change that is only a sliver of its column's.
    let mut all: Vec<_> =
        all.filter(|(column, change)| form != Form::Line || change.cells * 100 >= column.changed).collect();
    all.sort_by_key(|(_, change)| Reverse(change.cells));
    let mut changes = Changes::new(diff, form);
    for (column, change) in all {
        changes.add(column, [Piece::Count(change.cells).into()], &change.example);
    }
    changes.table("Commonest changes", "common change", &[Kind::Count.named("times")])
}

pub(super) fn examples<'a>(diff: &'a DiffReport, columns: &[&'a ColumnDiff], form: Form) -> Option<Table<'a>> {
    let mut changes = Changes::new(diff, form);
    for column in columns {
        for example in &column.examples {
            changes.add(column, [cause_label(example.cause).into()], example);
        }
    }
    let total = columns.iter().map(|column| column.changed).sum();
    Some(changes.table("Examples", "changed cell", &[Kind::Text.named("cause")])?.first_of(total))
}

pub(super) fn cause_label(cause: Cause) -> String {
    cause.name().replace('_', " ").replace("null", "NULL")
}

/// A column's causes in one line.
pub(super) fn summary(column: &ColumnDiff) -> Phrase<'_> {
    let has_several = column.causes.len() > 1;
    Phrase::list(
        (column.causes.iter())
            .map(|cause| phrase![cause.detail.as_str(), has_several.then(|| format!(" ({})", count(cause.cells)))]),
    )
}

/// The cells that each cause explains in all columns together.
pub(super) fn legend(columns: &[&ColumnDiff]) -> Vec<Part> {
    let mut cells = BTreeMap::<Cause, u64>::new();
    for cause in columns.iter().flat_map(|column| &column.causes) {
        *cells.entry(cause.cause).or_default() += cause.cells;
    }
    let mut cells: Vec<_> = cells.into_iter().collect();
    cells.sort_by_key(|&(cause, count)| (cause == Cause::Unexplained, Reverse(count)));
    let part = |(rank, (cause, count))| {
        let shade = if cause == Cause::Unexplained { Shade::Neutral } else { Shade::Cause(rank) };
        Part { label: cause_label(cause), count, shade }
    };
    cells.into_iter().enumerate().map(part).collect()
}

pub(super) fn finding<'a>(diff: &'a DiffReport, column: &'a ColumnDiff, legend: &[Part]) -> Finding<'a> {
    let parts = column.causes.iter().filter_map(|cause| {
        let label = cause_label(cause.cause);
        legend.iter().find(|part| part.label == label).map(|part| Part { count: cause.cells, ..part.clone() })
    });
    // One cause is already told in full by the summary and the examples.
    let causes = causes(diff, &[column], Form::Detail).filter(|table| table.total > 1 || column.examples.is_empty());
    let tables = [causes, commonest(diff, &[column], Form::Detail), examples(diff, &[column], Form::Detail)];
    Finding {
        title: Piece::Name(&column.name).into(),
        extent: counted(column.changed, "cell"),
        parts: parts.collect(),
        summary: summary(column),
        example: column.causes.first().map(|cause| in_one_line(diff, &cause.example)).into(),
        evidence: tables.into_iter().flatten().collect(),
    }
}

/// Every compared column, whether or not it changed.
pub(super) fn columns(diff: &DiffReport) -> Option<Table<'_>> {
    let counts = ["changed", "tolerated", "respelled"].map(|header| Kind::Count.named(header));
    let texts = ["source type", "target type", "types", "tolerance", "name in target"];
    let headers =
        [Kind::Text.named("column")].into_iter().chain(counts).chain(texts.map(|text| Kind::Text.named(text)));
    let rows = diff.columns.iter().map(|column| {
        let types = match column.types {
            TypeChange::Same => "same",
            TypeChange::Undeclared => "undeclared",
            TypeChange::Widened => "widened",
            TypeChange::Narrowed => "narrowed",
            _ => "different",
        };
        let mut row = vec![Piece::Name(&column.name).into()];
        row.extend([column.changed, column.tolerated, column.respelled].map(|cells| Piece::Count(cells).into()));
        row.extend([&column.source_type, &column.target_type].map(|name| name.as_deref().map(Piece::Name).into()));
        row.extend([types.into(), column.tolerance.as_deref().into()]);
        row.push(column.target_name.as_deref().map(Piece::Name).into());
        row
    });
    Table::new("Columns", "column", headers, rows).map(Table::without_blank_columns)
}
