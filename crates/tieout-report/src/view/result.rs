//! The views of commands that make data rather than judge it.

use tieout_model::words::counted;
use tieout_model::{DedupeReport, SqlReport};

use super::{Kind, Part, Shade, Table, View, input};
use crate::show::{Phrase, Piece, phrase};

pub(super) fn dedupe(report: &DedupeReport) -> View<'_> {
    let dropped = report.rows_read.saturating_sub(report.rows_written);
    let key = if report.key.is_empty() { "the whole row".into() } else { Phrase::names(&report.key) };
    View {
        headline: phrase![
            Piece::Name(&report.out),
            " holds ",
            Piece::Count(report.rows_written),
            format!(" of the {} of ", counted(report.rows_read, "row")),
            Piece::Name(&report.data.name),
        ],
        tally: vec![
            Part { label: "kept".to_owned(), count: report.rows_written, shade: Shade::Sound },
            Part { label: "copies dropped".to_owned(), count: dropped, shade: Shade::Neutral },
        ],
        facts: vec![phrase!["rows with copies ", Piece::Count(report.rows_repeated)], phrase!["key: ", key]],
        notes: input::notes(Piece::Name(&report.data.name), &report.data).collect(),
        reference: input::reading(&[("data".into(), &report.data)]).into_iter().collect(),
        ..View::default()
    }
}

pub(super) fn sql(report: &SqlReport) -> View<'_> {
    let columns = report.columns.iter().map(|name| Kind::Data.named(Piece::Name(name)));
    let rows = report.rows.iter().map(|row| row.iter().map(|cell| Piece::Cell(cell.as_deref()).into()).collect());
    let result = Table::new("Result", "row", columns, rows).map(|table| table.first_of(report.row_count));
    let inputs: Vec<_> = report.inputs.iter().map(|input| (Phrase::from(Piece::Name(&input.name)), input)).collect();
    let written = report.out.as_deref().map(|out| phrase![", written to ", Piece::Name(out)]);
    let is_partial = report.out.is_none() && (report.rows.len() as u64) < report.row_count;
    View {
        headline: phrase!["the query gave ", counted(report.row_count, "row"), written],
        facts: result.is_none().then(|| phrase!["columns: ", Phrase::names(&report.columns)]).into_iter().collect(),
        result,
        notes: inputs.iter().flat_map(|(label, input)| input::notes(label.clone(), input)).collect(),
        advice: is_partial.then(|| phrase!["To keep every row, give ", Piece::Code("--out FILE"), "."]),
        reference: input::reading(&inputs).into_iter().collect(),
        ..View::default()
    }
}
