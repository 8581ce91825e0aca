//! The view of a diff of every table: a line for each, and then their own views with the table's name in front.

use std::cmp::Reverse;

use tieout_model::words::{count, counted};
use tieout_model::{BreakKind, DiffReport, Side, TableReport, TablesReport, Verdict, names};

use super::{Check, Concentration, Finding, Kind, Part, Shade, Table, View, diff, error_place, verdict_word};
use crate::show::{Phrase, Piece, phrase};

/// The tables that were compared, each with its own view.
type Views<'a> = [(&'a TableReport, View<'a>)];

pub(super) fn view(report: &TablesReport, verdict: Verdict) -> View<'_> {
    let mut tables: Vec<_> = report.tables.iter().collect();
    tables.sort_by_key(|table| Reverse((table.verdict, table.diff.as_ref().map(|diff| diff.health.broken_rows))));
    let own = tables.iter().filter_map(|&table| Some((table, diff::view(table.diff.as_ref()?, table.verdict))));
    let views: Vec<_> = own.collect();
    let sentences = |of: for<'v, 'p> fn(&'v View<'p>) -> &'v [Phrase<'p>]| {
        views.iter().flat_map(move |(table, view)| of(view).iter().map(|sentence| about(table, sentence.clone())))
    };
    let is_sound = verdict <= Verdict::Warn;
    let legend = legend(&views);
    View {
        headline: headline(report),
        tally: if is_sound { Vec::new() } else { tally(report) },
        facts: vec![rows_compared(report)],
        problems: problems(report).into_iter().chain(sentences(|view| &view.problems)).collect(),
        breakdown: overview(
            tables.iter().copied().filter(|table| table.verdict > Verdict::Warn && table.diff.is_some()),
        )
        .map(|table| Table { title: "Tables that differ", ..table }),
        causes: causes(&views),
        patterns: sentences(|view| &view.patterns).collect(),
        segments: views.iter().flat_map(|(table, view)| view.segments.iter().map(|own| segment(table, own))).collect(),
        notes: notes(report, &views),
        advice: Some(advice(report, verdict)),
        checks: checks(report, &views),
        unjudged: report.tables.iter().filter_map(unjudged).collect(),
        listings: stacked(&views, |view| &view.listings),
        reference: overview(&report.tables).into_iter().chain(stacked(&views, |view| &view.reference)).collect(),
        findings: views.into_iter().flat_map(|(table, view)| findings(table, view.findings, &legend)).collect(),
        legend,
        ..View::default()
    }
}

fn about<'a>(table: &'a TableReport, sentence: Phrase<'a>) -> Phrase<'a> {
    phrase![Piece::Name(&table.name), ": ", sentence]
}

fn number(report: &TablesReport, is_counted: impl Fn(&TableReport) -> bool) -> u64 {
    report.tables.iter().filter(|table| is_counted(table)).count() as u64
}

fn headline(report: &TablesReport) -> Phrase<'_> {
    let all = counted(report.tables.len() as u64, "table");
    let [failed, unread] = [Verdict::Fail, Verdict::Error].map(|verdict| number(report, |own| own.verdict == verdict));
    let allowed = number(report, |table| table.diff.as_ref().is_some_and(|diff| diff.health.broken_rows > 0));
    let outcome = match (failed, unread) {
        _ if report.empty => format!("have no rows in {all}"),
        (0, 0) if allowed > 0 => format!("differ in {} of {all}, within what is allowed", count(allowed)),
        (0, 0) if report.tables.len() == 1 => format!("match in {all}"),
        (0, 0) => format!("match in all {all}"),
        (_, 0) => format!("differ in {} of {all}", count(failed)),
        (0, _) => format!("could not be compared in {} of {all}", count(unread)),
        _ => format!("differ in {} of {all}, and {} could not be compared", count(failed), count(unread)),
    };
    phrase![Piece::Name(&report.source), " and ", Piece::Name(&report.target), " ", outcome]
}

fn tally(report: &TablesReport) -> Vec<Part> {
    let part = |label: &str, count, shade| Part { label: label.to_owned(), count, shade };
    let alone = |side| number(report, |table| table.only_in == Some(side));
    let differing = number(report, |table| table.verdict == Verdict::Fail && table.diff.is_some());
    let parts = [
        part("tables passed", number(report, |table| table.verdict <= Verdict::Warn), Shade::Sound),
        part("differ", differing, Shade::Broken(BreakKind::Changed)),
        part("only in source", alone(Side::Source), Shade::Broken(BreakKind::OnlyInSource)),
        part("only in target", alone(Side::Target), Shade::Broken(BreakKind::OnlyInTarget)),
        part("not compared", number(report, |table| table.error.is_some()), Shade::Neutral),
    ];
    parts.into_iter().filter(|part| part.count > 0 || part.shade == Shade::Sound).collect()
}

fn rows_compared(report: &TablesReport) -> Phrase<'static> {
    let diffs = report.tables.iter().filter_map(|table| table.diff.as_ref());
    let matched = diffs.clone().map(|diff| diff.rows.matched).sum();
    match diffs.map(|diff| diff.health.broken_rows).sum() {
        0 => format!("{} matched", counted(matched, "row")).into(),
        broken => format!("{} of {} broken", count(broken), counted(matched + broken, "row")).into(),
    }
}

/// Why a table could not be compared.
fn setback(table: &TableReport) -> Option<Phrase<'_>> {
    let error = table.error.as_ref()?;
    let place = error_place(error).map(|place| phrase![" (", place, ")"]);
    Some(phrase![error.message.as_str(), place, error.help.as_deref().map(|help| phrase!["; ", help])])
}

fn emptiness(report: &TablesReport) -> Option<Phrase<'static>> {
    let accepts =
        || phrase!["No table has a row, so no data was compared. ", Piece::Code("--allow-empty"), " accepts this."];
    report.empty.then(accepts)
}

fn problems(report: &TablesReport) -> Vec<Phrase<'_>> {
    let unread = report
        .tables
        .iter()
        .filter_map(|table| Some(phrase![Piece::Name(&table.name), " could not be compared: ", setback(table)?]));
    let sides = [("source", &report.tables_only_in_source), ("target", &report.tables_only_in_target)];
    let alone = sides.into_iter().filter(|(_, names)| !names.is_empty()).map(|(side, names)| {
        phrase![format!("{} only in the {side}: ", counted(names.len() as u64, "table")), Phrase::names(names)]
    });
    unread.chain(alone).chain(emptiness(report)).collect()
}

/// A line for each of `tables`.
fn overview<'a>(tables: impl IntoIterator<Item = &'a TableReport>) -> Option<Table<'a>> {
    let row = |table: &'a TableReport| {
        let verdict =
            table.only_in.map_or(verdict_word(table.verdict).to_owned(), |side| format!("only in {}", side.name()));
        let rows = table.diff.iter().map(|diff| diff.rows);
        let counts = rows.flat_map(|rows| [rows.matched, rows.changed, rows.only_in_source, rows.only_in_target]);
        [Piece::Name(&table.name).into(), verdict.into()]
            .into_iter()
            .chain(counts.map(|rows| Piece::Count(rows).into()))
            .collect()
    };
    let counts = ["matched", "changed", "only in source", "only in target"].map(|header| Kind::Count.named(header));
    let columns = [Kind::Text.named("table"), Kind::Text.named("verdict")].into_iter().chain(counts);
    Table::new("Tables", "table", columns, tables.into_iter().map(row))
}

/// The causes of the tables that failed, each under `table.column`.
fn causes<'a>(views: &Views<'a>) -> Option<Table<'a>> {
    let own = views.iter().filter(|(table, _)| table.verdict == Verdict::Fail);
    let own = own.filter_map(|(table, view)| Some((*table, view.causes.clone()?)));
    let named = own.map(|(table, mut causes)| {
        causes.rows.iter_mut().for_each(|row| row[0] = phrase![Piece::Name(&table.name), ".", row[0].clone()]);
        causes
    });
    named.reduce(|mut all, more| {
        all.total += more.total;
        all.rows.extend(more.rows);
        all
    })
}

fn segment<'a>(table: &'a TableReport, own: &Concentration<'a>) -> Concentration<'a> {
    Concentration { sentence: about(table, own.sentence.clone()), breaks: own.breaks, shares: own.shares.clone() }
}

/// The cells that each cause explains in all tables together.
fn legend(views: &Views) -> Vec<Part> {
    let mut parts: Vec<Part> = Vec::new();
    for part in views.iter().flat_map(|(_, view)| &view.legend) {
        match parts.iter_mut().find(|known| known.label == part.label) {
            Some(known) => known.count += part.count,
            None => parts.push(part.clone()),
        }
    }
    parts.sort_by_key(|part| (part.shade == Shade::Neutral, Reverse(part.count)));
    let explained = parts.iter_mut().enumerate().filter(|(_, part)| part.shade != Shade::Neutral);
    explained.for_each(|(rank, part)| part.shade = Shade::Cause(rank));
    parts
}

fn findings<'a>(table: &'a TableReport, mut findings: Vec<Finding<'a>>, legend: &[Part]) -> Vec<Finding<'a>> {
    for finding in &mut findings {
        finding.title = about(table, std::mem::take(&mut finding.title));
        for part in &mut finding.parts {
            part.shade = legend.iter().find(|known| known.label == part.label).map_or(part.shade, |known| known.shade);
        }
    }
    findings
}

/// The tables of one title from all views as one, with the name of the table in front of each row.
fn stacked<'a>(views: &Views<'a>, of: for<'v> fn(&'v View<'a>) -> &'v [Table<'a>]) -> Vec<Table<'a>> {
    let mut stacks: Vec<Table> = Vec::new();
    for (table, own) in views.iter().flat_map(|(table, view)| of(view).iter().map(move |own| (table, own))) {
        let index = stacks.iter().position(|stack| stack.title == own.title).unwrap_or_else(|| {
            let columns = vec![Kind::Text.named("table")];
            stacks.push(Table { columns, rows: Vec::new(), total: 0, grouped: false, ..*own });
            stacks.len() - 1
        });
        let stack = &mut stacks[index];
        // Tables have no columns in common, so the values of a row share one cell.
        let places = own.columns.iter().map(|column| {
            let column = if column.kind == Kind::Data { Kind::Text.named("row") } else { column.clone() };
            stack.columns.iter().position(|known| known.header == column.header).unwrap_or_else(|| {
                stack.columns.push(column);
                stack.columns.len() - 1
            })
        });
        let places: Vec<usize> = places.collect();
        for cells in &own.rows {
            let mut row = vec![Phrase::default(); stack.columns.len()];
            row[0] = Piece::Name(&table.name).into();
            for ((column, cell), &place) in own.columns.iter().zip(cells).zip(&places) {
                let earlier = std::mem::take(&mut row[place]);
                let gap = (earlier != Phrase::default()).then_some("; ");
                let name = (column.kind == Kind::Data).then(|| phrase![column.header.clone(), " "]);
                row[place] = phrase![earlier, gap, name, cell.clone()];
            }
            stack.rows.push(row);
        }
        stack.total += own.total;
    }
    for stack in &mut stacks {
        stack.rows.iter_mut().for_each(|row| row.resize(stack.columns.len(), Phrase::default()));
    }
    stacks
}

/// What was ignored, tolerated or skipped. A note that several tables share is made once.
fn notes<'a>(report: &'a TablesReport, views: &Views<'a>) -> Vec<Phrase<'a>> {
    let tables = |is_named: &dyn Fn(&DiffReport) -> bool| {
        let named = views.iter().filter(|(table, _)| table.diff.as_deref().is_some_and(is_named));
        named.map(|(table, _)| Piece::Name(&table.name)).collect::<Vec<_>>()
    };
    let listed = [
        ("tables left out", report.tables_left_out.iter().map(|name| Piece::Name(name)).collect()),
        ("empty on both sides", tables(&|diff| diff.rows.source + diff.rows.target == 0)),
        ("compared without a key", tables(&|diff| diff.key.is_empty() && diff.rows.source + diff.rows.target > 0)),
        ("broken rows are allowed in", tables(&|diff| diff.failures.is_empty() && diff.health.broken_rows > 0)),
        ("column names differ in case in", tables(&is_only_recased)),
    ];
    let listed = listed.into_iter().filter(|(_, names)| !names.is_empty());
    let mut notes: Vec<_> = listed.map(|(label, names)| phrase![label, ": ", Phrase::list(names)]).collect();

    let mut shared: Vec<(&Phrase, Vec<Piece>)> = Vec::new();
    for (table, view) in views {
        // The last note of a diff with breaks says where they are.
        let own = view.notes.len() - usize::from(table.diff.as_ref().is_some_and(|diff| diff.breaks.is_some()));
        let recased = table.diff.as_deref().filter(|diff| is_only_recased(diff)).and_then(diff::renamings);
        for note in view.notes[..own].iter().filter(|note| Some(*note) != recased.as_ref()) {
            match shared.iter_mut().find(|known| known.0 == note) {
                Some(known) => known.1.push(Piece::Name(&table.name)),
                None => shared.push((note, vec![Piece::Name(&table.name)])),
            }
        }
    }
    notes.extend(shared.into_iter().map(|(note, tables)| match tables.len() {
        all if all > 1 && all == views.len() => phrase!["every table: ", note.clone()],
        _ => phrase![Phrase::list(tables), ": ", note.clone()],
    }));
    notes.extend(report.breaks.as_deref().map(|folder| phrase!["every break is in a folder of ", Piece::Name(folder)]));
    notes
}

/// Whether some columns have other names in the target, and only by their case, as a migration often leaves them all.
fn is_only_recased(diff: &DiffReport) -> bool {
    let mut renamed = diff.columns.iter().filter_map(|own| Some((&own.name, own.target_name.as_ref()?))).peekable();
    renamed.peek().is_some() && renamed.all(|(source, target)| names::loose(source) == names::loose(target))
}

fn advice(report: &TablesReport, verdict: Verdict) -> Phrase<'_> {
    use tieout_model::Recommendation::{Remigrate, Repair};
    let named = |label: &'static str, is_named: &dyn Fn(&TableReport) -> bool| {
        let names: Vec<_> =
            report.tables.iter().filter(|own| is_named(own)).map(|own| Piece::Name(&own.name)).collect();
        (!names.is_empty()).then(|| phrase![label, " ", Phrase::list(names)])
    };
    let needs = |table: &TableReport, cure| table.diff.as_ref().is_some_and(|diff| diff.health.recommendation == cure);
    let steps = [
        named("load", &|table| table.only_in == Some(Side::Source)),
        named("remigrate", &|table| needs(table, Remigrate)),
        named("repair", &|table| needs(table, Repair)),
        named("account for", &|table| table.only_in == Some(Side::Target)),
        named("run again for", &|table| table.error.is_some()),
    ];
    let steps = steps.into_iter().flatten().reduce(|steps, step| phrase![steps, "; ", step]);
    let otherwise = if verdict <= Verdict::Warn { "accept" } else { "find out why there are no rows" };
    phrase!["Recommendation: ", steps.unwrap_or(otherwise.into()), "."]
}

/// One test for each table.
fn checks<'a>(report: &'a TablesReport, views: &Views<'a>) -> Vec<Check<'a>> {
    let check = |table: &'a TableReport| {
        let view = views.iter().find(|(own, _)| std::ptr::eq(*own, table) && own.verdict == Verdict::Fail);
        let view = view.iter().map(|(_, view)| view);
        let alone = table.only_in.map(|side| format!("the table is only in the {}", side.name()).into());
        let reasons =
            view.clone().flat_map(|view| [&view.headline].into_iter().chain(&view.problems).chain(view.insights()));
        Check {
            group: Some("table"),
            name: Piece::Name(&table.name).into(),
            failures: alone.into_iter().chain(reasons.cloned()).collect(),
            evidence: view.flat_map(|view| view.causes.iter().chain(&view.samples)).cloned().collect(),
        }
    };
    report.tables.iter().filter(|table| table.error.is_none()).map(check).collect()
}

fn unjudged(table: &TableReport) -> Option<Check<'_>> {
    let failures = vec![setback(table)?];
    Some(Check { group: Some("table"), name: Piece::Name(&table.name).into(), failures, evidence: Vec::new() })
}
