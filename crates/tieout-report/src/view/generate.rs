//! The view of `tieout generate`.

use tieout_model::words::{count, counted};
use tieout_model::{Cell, Covering, GenerateReport, Generated};

use super::{Kind, Part, Shade, Table, View, listed};
use crate::show::{Phrase, Piece, phrase};

pub(super) fn view(report: &GenerateReport) -> View<'_> {
    let tables = &report.generated;
    let sum = |of: fn(&Generated) -> u64| tables.iter().map(of).sum::<u64>();
    let (rows, invalid) = (sum(|table| table.row_count), sum(invalid_rows));
    let covering = sum(|table| table.covering.as_ref().map_or(0, |covering| covering.rows));
    let parts = [
        ("covering", covering, Shade::Sound),
        ("drawn", rows.saturating_sub(covering + invalid), Shade::Neutral),
        ("invalid on purpose", invalid, Shade::Cause(0)),
    ];
    let parts = parts.into_iter().filter(|part| part.1 > 0 && part.1 < rows);
    let mut view = View {
        headline: match &tables[..] {
            [table] => phrase![Piece::Name(&table.out), " holds ", counted(rows, "row"), covers(table)],
            _ => phrase![counted(tables.len() as u64, "table"), " hold ", counted(rows, "row")],
        },
        tally: parts.map(|(label, count, shade)| Part { label: label.to_owned(), count, shade }).collect(),
        facts: vec![format!("seed: {}", report.seed).into()],
        ..View::default()
    };
    for table in tables {
        let of =
            |said: Phrase<'static>| phrase![(tables.len() > 1).then(|| phrase![Piece::Name(&table.name), ": "]), said];
        view.problems.extend(table.warnings.iter().map(|warning| of(warning.clone().into())));
        view.notes.extend(table.notes.iter().map(|note| of(note.clone().into())));
        view.notes.extend(table.covering.iter().flat_map(remarks).map(|remark| phrase![of(Phrase::default()), remark]));
        view.notes.extend(listed(of("skipped".into()), table.skipped.iter().map(|name| Piece::Name(name).into())));
    }
    if tables.len() > 1 {
        let columns = [Kind::Text.named("table"), Kind::Count.named("rows"), Kind::Text.named("file")];
        let lines = tables.iter().map(|table| {
            let file = phrase![Piece::Name(&table.out), covers(table)];
            vec![Piece::Name(&table.name).into(), Piece::Count(table.row_count).into(), file]
        });
        view.overview.extend(Table::new("Tables", "table", columns, lines));
    }
    view.overview.extend(broken(tables));
    view.listings.extend(view.overview.iter().cloned().chain(factors(tables)));
    view
}

fn invalid_rows(table: &Generated) -> u64 {
    table.invalid.iter().map(|rule| rule.rows).sum()
}

fn combination(covering: &Covering) -> &'static str {
    ["value", "pair", "triple"].get((covering.strength as usize).wrapping_sub(1)).copied().unwrap_or("combination")
}

fn covers(table: &Generated) -> Option<String> {
    let covering = table.covering.as_ref()?;
    Some(format!(", which cover all {}", counted(covering.covered, combination(covering))))
}

fn remarks(covering: &Covering) -> Vec<Phrase<'_>> {
    let ruled_out = format!("the constraints rule out {}", counted(covering.ruled_out, combination(covering)));
    let least = format!("no array of this strength has fewer than {} rows", count(covering.least_rows));
    let values = covering.factors.iter().flat_map(|factor| {
        factor.ruled_out.iter().map(|value| phrase![Piece::Name(&factor.name), " ", Piece::Cell(value.as_deref())])
    });
    let remarks = [(covering.ruled_out > 0).then(|| ruled_out.into()), listed("no row can have", values)];
    remarks.into_iter().flatten().chain((covering.rows == covering.least_rows).then(|| least.into())).collect()
}

/// A name, after that of its table if there are several.
fn within<'a>(tables: &[Generated], table: &'a Generated, name: &'a str) -> Phrase<'a> {
    phrase![(tables.len() > 1).then(|| phrase![Piece::Name(&table.name), ": "]), Piece::Name(name)]
}

fn broken(tables: &[Generated]) -> Option<Table<'_>> {
    let lines = tables.iter().flat_map(|table| {
        table.invalid.iter().map(move |rule| {
            let why_not = rule.why_not.as_deref().unwrap_or_default();
            vec![within(tables, table, &rule.name), Piece::Count(rule.rows).into(), why_not.into()]
        })
    });
    let columns = [Kind::Text.named("broken rule"), Kind::Count.named("rows"), Kind::Text.named("why none")];
    let all_broken = tables.iter().flat_map(|table| &table.invalid).all(|rule| rule.why_not.is_none());
    Table::new("Invalid rows", "rule", columns.into_iter().take(if all_broken { 2 } else { 3 }), lines)
}

fn factors(tables: &[Generated]) -> Option<Table<'_>> {
    fn cells(values: &[Cell]) -> Phrase<'_> {
        Phrase::list(values.iter().map(|value| Piece::Cell(value.as_deref())))
    }
    let lines = tables.iter().flat_map(|table| {
        let factors = table.covering.iter().flat_map(|covering| &covering.factors);
        factors.map(move |factor| vec![within(tables, table, &factor.name), cells(&factor.values)])
    });
    Table::new("Values combined", "column", [Kind::Text.named("column"), Kind::Data.named("values")], lines)
}
