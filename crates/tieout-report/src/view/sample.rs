//! The view of a sample: how much it covers, and how it stands to its data.

use tieout_model::words::{count, counted, percent};
use tieout_model::{CoveredQuery, KeptReference, SampleReport, SampledBlock, SampledTable, Verdict};

use super::{Bar, Chart, Kind, Part, Portrait, Shade, Table, View, input};
use crate::show::{Phrase, Piece, phrase};

const SIZES: [&str; 3] = ["blocks", "pairs", "triples"];
/// The most blocks of one column that a chart has.
const MOST_BARS: usize = 40;

fn share(part: u64, whole: u64) -> String {
    percent(part as f64 / whole.max(1) as f64)
}

pub(super) fn view(report: &SampleReport, verdict: Verdict) -> View<'_> {
    let tables = &report.sampled;
    let sum = |figure: fn(&SampledTable) -> u64| tables.iter().map(figure).sum::<u64>();
    let (read, written) = (sum(|table| table.rows_read), sum(|table| table.rows_written));
    let (place, source) = match &tables[..] {
        [only] => (&only.file, Phrase::from(Piece::Name(&only.data.name))),
        _ => (&report.out, counted(tables.len() as u64, "table").into()),
    };
    if verdict == Verdict::Fail {
        let advice = phrase!["If that is as it should be, give ", Piece::Code("--allow-empty"), "."];
        return View { headline: phrase!["no rows were read from ", source], advice: Some(advice), ..View::default() };
    }
    let of = format!(" of the {} of ", counted(read, "row"));
    let reasons = [
        ("kept", sum(|table| table.reasons.earlier)),
        ("for blocks", sum(|table| table.reasons.blocks)),
        ("for queries", sum(|table| table.reasons.queries)),
        ("referred to", sum(|table| table.reasons.references)),
        ("filling", sum(|table| table.reasons.filling)),
    ];
    let tally = reasons.into_iter().enumerate().filter(|(_, reason)| reason.1 > 0);
    let inputs: Vec<_> = tables.iter().map(|table| (Phrase::from(Piece::Name(&table.name)), &table.data)).collect();
    let overview: Vec<_> = coverage(report).into_iter().chain(queries(&report.queries)).collect();
    let details = [not_covered(report), references(&report.references), dependencies(tables), distributions(tables)];
    View {
        headline: phrase![
            Piece::Name(place),
            " holds ",
            Piece::Count(written),
            of,
            source,
            format!(" ({})", share(written, read))
        ],
        tally: tally
            .map(|(rank, (label, count))| Part { label: label.to_owned(), count, shade: Shade::Cause(rank) })
            .collect(),
        problems: report.warnings.iter().map(|warning| warning.as_str().into()).collect(),
        portraits: tables.iter().flat_map(|table| portraits(table, tables.len() > 1)).collect(),
        reference: overview
            .iter()
            .cloned()
            .chain(details.into_iter().flatten())
            .chain(input::reading(&inputs))
            .collect(),
        overview,
        notes: notes(report)
            .into_iter()
            .chain(inputs.iter().flat_map(|(name, data)| input::notes(name.clone(), data)))
            .collect(),
        ..View::default()
    }
}

fn coverage(report: &SampleReport) -> Option<Table<'_>> {
    let figures = ["rows", "sample"].into_iter().chain(SIZES.into_iter().take(report.strength.into()));
    let columns = [Kind::Text.named("table")].into_iter().chain(figures.map(|header| Kind::Count.named(header)));
    let rows = report.sampled.iter().map(|table| {
        let covered = table.coverage.iter().map(|own| match own.in_sample == own.in_data {
            true => format!("all {}", count(own.in_data)).into(),
            false => format!("{} of {}", count(own.in_sample), count(own.in_data)).into(),
        });
        let start = [Piece::Name(&table.name), Piece::Count(table.rows_read), Piece::Count(table.rows_written)];
        start.into_iter().map(Phrase::from).chain(covered).collect()
    });
    Table::new("Coverage", "table", columns, rows)
}

fn queries(queries: &[CoveredQuery]) -> Option<Table<'_>> {
    let figures = ["gives rows", "cases covered", "not in the data"].map(|header| Kind::Count.named(header));
    let rows = queries.iter().map(|query| {
        let figures = [query.rows, Some(query.covered), Some(query.not_covered.len() as u64)];
        [Piece::Name(&query.name).into()]
            .into_iter()
            .chain(figures.map(|figure| figure.map(Piece::Count).into()))
            .collect()
    });
    Table::new("Queries", "query", [Kind::Text.named("query")].into_iter().chain(figures), rows)
}

fn column_of(block: &SampledBlock) -> Phrase<'_> {
    block.column.as_deref().map_or("whole rows".into(), |name| Piece::Name(name).into())
}

/// The blocks that the rules give and no row is in.
fn empty_blocks(table: &SampledTable) -> impl Iterator<Item = &SampledBlock> {
    table.blocks.iter().filter(|block| block.in_data == 0)
}

fn not_covered(report: &SampleReport) -> Option<Table<'_>> {
    let blocks = report.sampled.iter().flat_map(|table| {
        empty_blocks(table).map(|block| {
            vec![Piece::Name(&table.name).into(), phrase![column_of(block), ": ", Piece::Code(&block.name)]]
        })
    });
    let cases = report.queries.iter().flat_map(|query| {
        query.not_covered.iter().map(|case| vec![Piece::Name(&query.name).into(), Piece::Code(case).into()])
    });
    let columns = ["table or query", "no rows were found for"].map(|header| Kind::Text.named(header));
    Table::new("Not covered", "case", columns, blocks.chain(cases))
}

fn end<'a>(table: &'a str, columns: &'a [String]) -> Phrase<'a> {
    phrase![Piece::Name(table), " (", Phrase::names(columns), ")"]
}

fn references(all: &[KeptReference]) -> Option<Table<'_>> {
    let rows = all.iter().map(|own| {
        vec![end(&own.table, &own.columns), end(&own.to_table, &own.to_columns), Piece::Count(own.orphans).into()]
    });
    Table::new(
        "References",
        "reference",
        [Kind::Text.named("from"), Kind::Text.named("to"), Kind::Count.named("orphans")],
        rows,
    )
}

fn dependencies(tables: &[SampledTable]) -> Option<Table<'_>> {
    let rows = tables.iter().flat_map(|table| {
        table.dependencies.iter().map(|words| vec![Piece::Name(&table.name).into(), Piece::Code(words).into()])
    });
    Table::new("Dependencies", "rule", ["table", "the data shows that"].map(|header| Kind::Text.named(header)), rows)
}

fn distributions(tables: &[SampledTable]) -> Option<Table<'_>> {
    let names = ["table", "column", "block"].map(|header| Kind::Text.named(header));
    let figures = ["in the data", "share", "in the sample", "its share"].map(|header| Kind::Count.named(header));
    let rows = tables.iter().flat_map(|table| {
        table.blocks.iter().map(|block| {
            let amounts = [(block.in_data, table.rows_read), (block.in_sample, table.rows_written)];
            let amounts =
                amounts.into_iter().flat_map(|(part, whole)| [Piece::Count(part).into(), share(part, whole).into()]);
            [Piece::Name(&table.name).into(), column_of(block), Piece::Code(&block.name).into()]
                .into_iter()
                .chain(amounts)
                .collect()
        })
    });
    Table::new("Distributions", "block", names.into_iter().chain(figures), rows)
}

/// For each column, a chart of its blocks in the data and one of them in the sample.
fn portraits<'a>(table: &'a SampledTable, is_one_of_many: bool) -> Vec<Portrait<'a>> {
    let portrait = |blocks: &'a [SampledBlock]| {
        let chart = |title, whole: u64, part: fn(&SampledBlock) -> u64| {
            let bar = |block: &'a SampledBlock| Bar {
                label: Piece::Code(&block.name).into(),
                count: part(block),
                amounts: [Piece::Count(part(block)).into(), share(part(block), whole).into()],
            };
            Chart { title, bars: blocks.iter().take(MOST_BARS).map(bar).collect() }
        };
        let hidden = blocks.len().checked_sub(MOST_BARS).filter(|&hidden| hidden > 0);
        Portrait {
            name: column_of(&blocks[0]),
            value_type: is_one_of_many.then(|| Piece::Name(&table.name)).into(),
            figures: vec![("blocks", Piece::Count(blocks.len() as u64).into())],
            notes: hidden
                .map(|hidden| format!("{} not drawn", counted(hidden as u64, "block")).into())
                .into_iter()
                .collect(),
            histogram: None,
            rankings: vec![
                chart("In the data", table.rows_read, |block| block.in_data),
                chart("In the sample", table.rows_written, |block| block.in_sample),
            ],
        }
    };
    table.blocks.chunk_by(|a, b| a.column == b.column).map(portrait).collect()
}

fn notes(report: &SampleReport) -> Vec<Phrase<'_>> {
    let mut notes = Vec::new();
    if !report.references.is_empty() {
        notes.push(format!("{} followed", counted(report.references.len() as u64, "reference")).into());
    } else if report.sampled.len() > 1 {
        notes.push(phrase!["no references are known between the tables; give them with ", Piece::Code("--rules")]);
    }
    for own in report.references.iter().filter(|own| own.orphans > 0) {
        let words = format!(": {} with nothing to refer to, as in the data", counted(own.orphans, "row"));
        notes.push(phrase![end(&own.table, &own.columns), words]);
    }
    for table in &report.sampled {
        let about = |words: &'static str| phrase![Piece::Name(&table.name), ": ", words];
        let empty = empty_blocks(table).map(|block| phrase![column_of(block), " ", Piece::Code(&block.name)]);
        let broken = table.blocks.iter().filter(|block| block.column.is_none());
        let broken = broken.filter_map(|block| Some(Piece::Name(block.name.strip_prefix("breaks ")?).into()));
        notes.extend(super::listed(about("no row is in"), empty));
        notes.extend(super::listed(about("has rows that break"), broken));
        notes.extend(super::listed(
            about("pseudonyms stand in"),
            table.pseudonymized.iter().map(|name| Piece::Name(name).into()),
        ));
        notes.extend(
            (table.rows_gone > 0)
                .then(|| phrase![about("dropped "), counted(table.rows_gone, "row"), " that the data no longer has"]),
        );
    }
    let model = report.sampled.first().map(|first| match report.sampled.len() {
        1 => &first.model,
        _ => first.model.rsplit_once(['/', '\\']).map_or(&*first.model, |parts| parts.0),
    });
    notes.extend(model.map(|model| phrase!["the blocks are in ", Piece::Name(model)]));
    notes
}
