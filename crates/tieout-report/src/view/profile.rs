//! The view of a profile. Every estimate has a `~` before it.

use tieout_model::words::{count, counted, percent};
use tieout_model::{ColumnProfile, Estimated, Frequency, ProfileReport, Verdict};

use super::{Kind, Table, View, input};
use crate::show::{Phrase, Piece, phrase};

/// A profile of at most so many columns gives their histograms and commonest values at once.
const FEW_COLUMNS: usize = 2;
/// A column with at most so many values is summed up by naming them.
const FEW_VALUES: u64 = 7;

/// One column, with its charts.
pub(crate) struct Portrait<'a> {
    pub name: Phrase<'a>,
    pub value_type: Phrase<'a>,
    /// Labels and what they stand for.
    pub figures: Vec<(&'static str, Phrase<'a>)>,
    pub notes: Vec<Phrase<'a>>,
    /// The histogram, with its lower and its upper end.
    pub histogram: Option<(Chart<'a>, [Phrase<'a>; 2])>,
    pub rankings: Vec<Chart<'a>>,
}

/// Some parts of a column.
pub(crate) struct Chart<'a> {
    pub title: &'static str,
    pub bars: Vec<Bar<'a>>,
}

/// One part of a column.
pub(crate) struct Bar<'a> {
    pub label: Phrase<'a>,
    pub count: u64,
    /// The count, and its share of the cells that are not NULL, as they are shown.
    pub amounts: [Phrase<'a>; 2],
}

pub(super) fn view(report: &ProfileReport, verdict: Verdict) -> View<'_> {
    let (name, columns) = (Piece::Name(&report.data.name), &report.columns);
    let keys = report.candidate_keys.iter().map(|key| match key.len() {
        1 => Phrase::names(key),
        _ => phrase!["(", Phrase::names(key), ")"],
    });
    let keys = match report.candidate_keys.len() {
        0 => "no key found".into(),
        1 => phrase!["candidate key: ", Phrase::list(keys)],
        _ => phrase!["candidate keys: ", Phrase::list(keys)],
    };
    let drafted = report
        .suggested
        .as_ref()
        .map(|suggested| phrase!["drafted ", counted(suggested.rules, "rule"), " in ", Piece::Name(&suggested.file)]);
    let doubts = columns.iter().filter_map(|column| column.doubt.as_deref().map(Phrase::from));
    let remarks = columns
        .iter()
        .flat_map(|column| column.notes.iter().map(|note| phrase![Piece::Name(&column.name), ": ", note.as_str()]));
    let is_estimated = columns.iter().any(|column| !column.estimated.is_empty());
    let estimates = is_estimated.then(|| "a figure after ~ is an estimate, and all others are exact".into());
    let details: Vec<_> = charts(columns).into_iter().flatten().collect();
    let (open, folded) =
        if columns.len() <= FEW_COLUMNS { (details.clone(), Vec::new()) } else { (Vec::new(), details.clone()) };
    let has_rows = report.row_count > 0;
    View {
        headline: match has_rows {
            true => phrase![name.clone(), " has ", counted(report.row_count, "row")],
            false => phrase![name.clone(), " has no rows"],
        },
        facts: has_rows.then_some(keys).into_iter().chain(drafted).collect(),
        problems: doubts.collect(),
        overview: overview(columns).into_iter().chain(open).filter(|_| has_rows).collect(),
        portraits: columns.iter().map(portrait).collect(),
        samples: folded,
        listings: figures(columns).into_iter().chain(details).collect(),
        notes: input::notes(name, &report.data).chain(remarks).chain(estimates).collect(),
        advice: (verdict == Verdict::Fail)
            .then(|| phrase!["If that is expected, give ", Piece::Code("--allow-empty"), "."]),
        reference: input::reading(&[("data".into(), &report.data)]).into_iter().collect(),
        ..View::default()
    }
}

fn mark(column: &ColumnProfile, figure: Estimated) -> Option<&'static str> {
    column.estimated.contains(&figure).then_some("~")
}

/// A count. An estimate is given to three digits, since more would be noise.
fn amount<'a>(column: &ColumnProfile, figure: Estimated, number: u64) -> Phrase<'a> {
    let unit = 10u64.pow(number.checked_ilog10().unwrap_or(0).saturating_sub(2));
    match mark(column, figure) {
        Some(mark) => phrase![mark, count(number.saturating_add(unit / 2) / unit * unit)],
        None => Piece::Count(number).into(),
    }
}

fn share<'a>(column: &ColumnProfile, figure: Option<Estimated>, number: u64) -> Phrase<'a> {
    let filled = column.cells.saturating_sub(column.nulls).max(1);
    phrase![figure.and_then(|figure| mark(column, figure)), percent(number as f64 / filled as f64)]
}

fn distinct<'a>(column: &ColumnProfile) -> Option<Phrase<'a>> {
    column.distinct.map(|distinct| amount(column, Estimated::Distinct, distinct))
}

fn null_share(column: &ColumnProfile) -> String {
    percent(column.nulls as f64 / column.cells.max(1) as f64)
}

fn cell(value: &Option<String>) -> Option<Phrase<'_>> {
    value.as_deref().map(|value| Piece::Cell(Some(value)).into())
}

fn quantile(column: &ColumnProfile, at: u8) -> Option<Phrase<'_>> {
    let found = column.quantiles.iter().find(|quantile| quantile.percent == at)?;
    Some(phrase![mark(column, Estimated::Quantiles), Piece::Cell(Some(&found.value))])
}

fn length(column: &ColumnProfile) -> Option<String> {
    let (least, most) = column.min_length.zip(column.max_length)?;
    let most_of = counted(most, if column.value_type == "text" { "character" } else { "element" });
    Some(if least == most { most_of } else { format!("{} to {most_of}", count(least)) })
}

fn overview(columns: &[ColumnProfile]) -> Option<Table<'_>> {
    let headers = [(Kind::Text, "column"), (Kind::Text, "type"), (Kind::Count, "NULL"), (Kind::Count, "distinct")];
    let headers = headers.into_iter().chain([(Kind::Text, "values")]).map(|(kind, header)| kind.named(header));
    let rows = columns.iter().map(|column| {
        let name = Piece::Name(&column.name).into();
        vec![name, column.value_type.as_str().into(), null_share(column).into(), distinct(column).into(), gist(column)]
    });
    Table::new("Columns", "column", headers, rows)
}

/// The one thing that says most of a column's values, in a few words.
fn gist(column: &ColumnProfile) -> Phrase<'_> {
    let with_share = |one: &'_ Frequency| share(column, Some(Estimated::Commonest), one.count);
    let filled = column.cells.saturating_sub(column.nulls);
    let is_few = column.distinct.is_some_and(|distinct| distinct <= FEW_VALUES);
    let leads = |one: &&Frequency| one.count > 1 && one.count >= filled / 10;
    match (&column.commonest[..], column.min.as_deref().zip(column.max.as_deref())) {
        _ if column.masked => "masked".into(),
        ([only], _) if only.count == filled => phrase!["always ", Piece::Value(Some(&only.value))],
        (_, Some((least, most))) if !column.quantiles.is_empty() => {
            // Times that are days apart are told by their days.
            let is_long = column.value_type == "timestamp" && day(least) != day(most);
            let (least, most) = if is_long { (day(least), day(most)) } else { (least, most) };
            let has_room = column.mean.is_some() && least.len() + 2 * most.len() <= 20;
            let median = quantile(column, 50).filter(|_| has_room).map(|median| phrase![", median ", median]);
            phrase![Piece::Cell(Some(least)), " to ", Piece::Cell(Some(most)), median]
        }
        (commonest @ [first, ..], _) if is_few || leads(&first) => {
            // Names that are long leave room for fewer.
            let mut room = 32usize;
            let fit = commonest
                .iter()
                .take_while(|one| room.checked_sub(one.value.len() + 8).map(|left| room = left).is_some());
            let named = &commonest[..fit.count().max(1)];
            let list = named.iter().map(|one| phrase![Piece::Value(Some(&one.value)), " ", with_share(one)]);
            phrase![Phrase::list(list), (column.distinct != Some(named.len() as u64)).then_some(", ...")]
        }
        _ => match column.patterns.first().filter(|first| first.count > filled / 2) {
            Some(first) => {
                let share = share(column, Some(Estimated::Patterns), first.count);
                phrase![share, " like ", Piece::Cell(Some(&first.value))]
            }
            None => length(column).into(),
        },
    }
}

fn day(timestamp: &str) -> &str {
    timestamp.split(' ').next().unwrap_or(timestamp)
}

/// Every figure of every column, for a workbook.
fn figures(columns: &[ColumnProfile]) -> Option<Table<'_>> {
    const PERCENTS: [u8; 7] = [1, 5, 25, 50, 75, 95, 99];
    let counts = ["cells", "NULLs", "distinct", "least length", "greatest length"].map(|name| Kind::Count.named(name));
    let headers = (["column", "type", "declared"].map(|name| Kind::Text.named(name)).into_iter().chain(counts))
        .chain(["min", "max", "mean"].map(|name| Kind::Text.named(name)))
        .chain(PERCENTS.map(|at| Kind::Text.named(format!("{at}%"))));
    let rows = columns.iter().map(|column| {
        let first = [
            Piece::Name(&column.name).into(),
            column.value_type.as_str().into(),
            column.declared.as_deref().into(),
            Piece::Count(column.cells).into(),
            Piece::Count(column.nulls).into(),
            distinct(column).into(),
            column.min_length.map(Piece::Count).into(),
            column.max_length.map(Piece::Count).into(),
        ];
        let values = [&column.min, &column.max, &column.mean].map(cell).into_iter();
        first.into_iter().chain(values.chain(PERCENTS.map(|at| quantile(column, at))).map(Phrase::from)).collect()
    });
    Table::new("Columns", "column", headers, rows).map(Table::without_blank_columns)
}

fn ranked<'a>(column: &ColumnProfile, parts: &'a [Frequency], figure: Option<Estimated>) -> Vec<Bar<'a>> {
    let bar = |part: &'a Frequency| {
        let number = figure.map_or(Piece::Count(part.count).into(), |figure| amount(column, figure, part.count));
        let label = Piece::Cell(Some(&part.value)).into();
        Bar { label, count: part.count, amounts: [number, share(column, figure, part.count)] }
    };
    parts.iter().map(bar).collect()
}

/// The title of each kind of chart, what its bars stand for, and how they are made.
type Charting = (&'static str, &'static str, for<'a> fn(&'a ColumnProfile) -> Vec<Bar<'a>>);

const CHARTS: [Charting; 4] = [
    ("Histogram", "range", |column| {
        let bars = column.histogram.iter().map(|bin| Bar {
            label: phrase![Piece::Cell(Some(&bin.from)), " to under ", Piece::Cell(Some(&bin.below))],
            count: bin.count,
            amounts: [
                amount(column, Estimated::Histogram, bin.count),
                share(column, Some(Estimated::Histogram), bin.count),
            ],
        });
        bars.collect()
    }),
    ("Commonest values", "value", |column| ranked(column, &column.commonest, Some(Estimated::Commonest))),
    ("Patterns", "pattern", |column| ranked(column, &column.patterns, Some(Estimated::Patterns))),
    ("Types", "type", |column| ranked(column, &column.types, None)),
];

/// The charts of all columns, as tables.
fn charts(columns: &[ColumnProfile]) -> [Option<Table<'_>>; 4] {
    CHARTS.map(|(title, noun, bars)| {
        let headers = [(Kind::Text, "column"), (Kind::Count, "cells"), (Kind::Count, "share"), (Kind::Text, noun)];
        let rows = columns.iter().flat_map(|column| {
            let row = |Bar { label, amounts: [number, share], .. }| {
                vec![Piece::Name(&column.name).into(), number, share, label]
            };
            bars(column).into_iter().map(row)
        });
        Table::new(title, noun, headers.map(|(kind, header)| kind.named(header)), rows)
            .map(|table| Table { grouped: true, ..table })
    })
}

fn portrait(column: &ColumnProfile) -> Portrait<'_> {
    let nulls = phrase![Piece::Count(column.nulls), (column.nulls > 0).then(|| format!(" ({})", null_share(column)))];
    let is_spread = column.distinct.is_some_and(|distinct| distinct > FEW_VALUES);
    let figures = [
        ("NULL", Some(nulls)),
        ("distinct", distinct(column)),
        ("elements", column.name.contains("[]").then(|| Piece::Count(column.cells).into())),
        ("mean", cell(&column.mean)),
        ("length", length(column).map(Phrase::from)),
        ("min", cell(&column.min).filter(|_| is_spread)),
        ("max", cell(&column.max).filter(|_| is_spread)),
    ];
    let quantiles = [("5%", 5), ("25%", 25), ("median", 50), ("75%", 75), ("95%", 95)];
    let is_shown = |at| is_spread && (at == 50 || column.mean.is_some());
    let quantiles = quantiles.map(|(label, at)| (label, quantile(column, at).filter(|_| is_shown(at))));
    let [histogram, mut commonest, patterns, types] =
        CHARTS.map(|(title, _, bars)| Chart { title, bars: bars(column) });
    // Beside a histogram, or among many, a value is worth its line only if it stands out.
    let stands_out = |bar: &Bar| bar.count >= (column.cells.saturating_sub(column.nulls) / 100).max(2);
    let worthy = commonest.bars.iter().filter(|bar| stands_out(bar)).count();
    commonest.bars.truncate(match (is_spread, column.histogram.is_empty()) {
        (false, _) => usize::MAX,
        (true, true) => worthy.clamp(3, 10),
        (true, false) => worthy.min(3),
    });
    let rankings = [Some(commonest), is_spread.then_some(patterns), Some(types)].into_iter().flatten();
    let ends = column.histogram.first().zip(column.histogram.last()).filter(|_| is_spread);
    let masked = column.masked.then_some("its values are masked");
    let declared = column.declared.as_deref().filter(|declared| *declared != column.value_type);
    Portrait {
        name: Piece::Name(&column.name).into(),
        value_type: declared.unwrap_or(&column.value_type).into(),
        figures: figures.into_iter().chain(quantiles).filter_map(|(label, figure)| Some((label, figure?))).collect(),
        notes: column.notes.iter().chain(&column.doubt).map(String::as_str).chain(masked).map(Phrase::from).collect(),
        histogram: ends
            .map(|(first, last)| (histogram, [&first.from, &last.below].map(|end| Piece::Cell(Some(end)).into()))),
        rankings: rankings.filter(|chart| !chart.bars.is_empty()).collect(),
    }
}
