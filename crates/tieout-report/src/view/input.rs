//! How datasets were read, and where their rows stand.

use tieout_model::{Input, Place};

use super::{Kind, Table};
use crate::show::{Phrase, Piece, phrase};

/// The filter on a dataset, and whatever was unusual in reading it.
pub(super) fn notes<'a>(label: impl Into<Phrase<'a>>, input: &'a Input) -> impl Iterator<Item = Phrase<'a>> {
    let label = label.into();
    let filter = input.filter.as_deref().map(|filter| phrase!["only rows where ", Piece::Code(filter)]);
    let notes = filter.into_iter().chain(input.notes.iter().map(|note| note.as_str().into()));
    notes.map(move |note| phrase![label.clone(), ": ", note])
}

/// Every reading option in force, with a column for each dataset.
pub(super) fn reading<'a>(inputs: &[(Phrase<'a>, &'a Input)]) -> Option<Table<'a>> {
    let row = |option: &'a str, cell: &dyn Fn(&'a Input) -> Phrase<'a>| {
        [option.into()].into_iter().chain(inputs.iter().map(|(_, input)| cell(input))).collect()
    };
    let mut rows = vec![
        row("name", &|input| Piece::Name(&input.name).into()),
        row("format", &|input| input.format.as_str().into()),
    ];
    let options: std::collections::BTreeSet<_> = inputs.iter().flat_map(|(_, input)| input.read.keys()).collect();
    for option in options.into_iter().filter(|option| *option != "format") {
        rows.push(row(option, &|input| input.read.get(option).map(|value| Piece::Name(value)).into()));
    }
    let headers = ["option".into()].into_iter().chain(inputs.iter().map(|(label, _)| label.clone()));
    let columns = headers.map(|header| Kind::Text.named(header));
    Table::new("How the data was read", "option", columns, rows).filter(|_| !inputs.is_empty())
}

/// What a [`Place`] in this dataset counts.
pub(super) fn unit(input: &Input) -> &'static str {
    match &*input.format {
        "parquet" | "delta" | "avro" | "orc" | "arrow" | "xlsx" | "xlsb" | "xls" | "ods" => "row",
        "sqlite" | "mongodb" | "adbc" | "odbc" | "spark" | "frame" | "query" => "row",
        "kafka" => "offset",
        _ => "line",
    }
}

/// `12`, or `12 of part-1.csv`. Digits are not grouped, so that they can be pasted into an editor.
pub(super) fn position(place: &Place) -> Phrase<'_> {
    phrase![place.line.to_string(), place.file.as_deref().map(|file| phrase![" of ", Piece::Name(file)])]
}

/// `line 12`, or `row 12 of part-1.parquet`.
pub(super) fn place<'a>(input: &Input, place: &'a Place) -> Phrase<'a> {
    if is_placed(input, place) { phrase![unit(input), " ", position(place)] } else { "on the cluster".into() }
}

/// Rows that a cluster has worked on stand in no order.
pub(super) fn is_placed(input: &Input, place: &Place) -> bool {
    input.format != "spark" || place.line > 0
}
