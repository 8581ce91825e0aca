//! The view of `tieout manifest`.

use tieout_model::words::{count, counted};
use tieout_model::{BreakKind, FileFate, ManifestEntry, ManifestReport, Measure};

use super::{Check, Finding, Kind, Part, Shade, Table, View};
use crate::show::{Phrase, Piece, phrase};

/// Each way in which a file can be wrong, with its word, its title and its colour.
const FAULTS: [(FileFate, &str, &str, BreakKind); 3] = [
    (FileFate::Missing, "missing", "Missing", BreakKind::OnlyInSource),
    (FileFate::Altered, "altered", "Altered", BreakKind::Changed),
    (FileFate::Extra, "extra", "Extra", BreakKind::OnlyInTarget),
];

pub(super) fn view(report: &ManifestReport) -> View<'_> {
    let with = |fate| report.entries.iter().filter(move |entry| entry.fate == fate);
    let part = |label: &str, count, shade| Part { label: label.to_owned(), count, shade };
    let faults = FAULTS.map(|(fate, word, _, kind)| part(word, with(fate).count() as u64, Shade::Broken(kind)));
    let findings = FAULTS.iter().zip(&faults).filter_map(|(&(fate, _, title, _), part)| {
        Some(Finding {
            title: title.into(),
            extent: counted(part.count, "file"),
            parts: vec![part.clone()],
            summary: Phrase::list(with(fate).map(|entry| Piece::Name(&entry.name))),
            example: Phrase::default(),
            evidence: vec![table(title, with(fate))?],
        })
    });
    let findings = findings.collect();
    let broken = table("Files that are wrong", report.entries.iter().filter(|entry| entry.fate != FileFate::Matched));
    let tally = [part("matched", report.files.matched, Shade::Sound)].into_iter().chain(faults);
    let warnings = report.warnings.iter().map(|warning| warning.as_str().into());
    View {
        headline: headline(report),
        tally: if broken.is_some() && total(report) > 1 { tally.collect() } else { Vec::new() },
        facts: facts(report),
        problems: problems(report).chain(warnings).collect(),
        listings: broken.iter().cloned().collect(),
        causes: broken,
        findings,
        reference: whole(report).into_iter().collect(),
        notes: report.notes.iter().map(|note| note.as_str().into()).collect(),
        checks: report.entries.iter().map(check).collect(),
        ..View::default()
    }
}

fn total(report: &ManifestReport) -> u64 {
    report.files.matched + report.files.altered + report.files.missing + report.files.extra
}

/// `row` or `message` where the data is not files.
fn unit(report: &ManifestReport) -> Option<&'static str> {
    ["row", "message"]
        .into_iter()
        .find(|unit| report.measures.first().is_some_and(|first| *first == format!("{unit}s")))
}

fn headline(report: &ManifestReport) -> Phrase<'_> {
    let (data, files) = (Piece::Name(&report.data), counted(total(report), "file"));
    let amount = unit(report).map_or(files.clone(), |unit| counted(report.records.unwrap_or(0), unit));
    let against =
        report.manifest.as_deref().map_or("its control records".into(), |name| Phrase::from(Piece::Name(name)));
    match total(report) - report.files.matched {
        _ if report.written => phrase![against, format!(" describes {amount} of "), data],
        _ if report.empty => phrase![data, " is empty"],
        0 => phrase![data, " matches ", against, format!(" in {amount}")],
        _ if total(report) == 1 => phrase![data, " does not match ", against],
        wrong => phrase![data, " differs from ", against, format!(" in {} of {files}", count(wrong))],
    }
}

fn facts(report: &ManifestReport) -> Vec<Phrase<'_>> {
    let amounts = [(report.bytes, "byte"), (report.records.filter(|_| unit(report).is_none()), "record")];
    let amounts = amounts.into_iter().filter_map(|(amount, noun)| Some(counted(amount?, noun).into()));
    let measures = Phrase::list(report.measures.iter().map(String::as_str));
    let measures = (report.files.matched + report.files.altered > 0).then(|| match report.measures.is_empty() {
        true => "only names were checked".into(),
        false => phrase![if report.written { "with: " } else { "checked: " }, measures],
    });
    amounts.chain(measures).collect()
}

fn problems(report: &ManifestReport) -> impl Iterator<Item = Phrase<'_>> {
    let late = report
        .deadline_missed
        .as_deref()
        .map(|wait| phrase!["The deadline has passed: ", Piece::Code("--wait "), Piece::Code(wait), "."]);
    late.into_iter()
        .chain(report.empty.then(|| phrase!["There is no row. ", Piece::Code("--allow-empty"), " accepts this."]))
}

/// `bytes: expected 120, found 80`.
fn change(measure: &Measure) -> Phrase<'_> {
    let [expected, found] = [&measure.expected, &measure.found].map(|text| match text.len() {
        // The start of a checksum tells it from another.
        32 | 64 if text.bytes().all(|byte| byte.is_ascii_hexdigit()) => format!("{}...", &text[..8]),
        _ => text.clone(),
    });
    phrase![measure.name.as_str(), format!(": expected {expected}, found {found}")]
}

fn changes(entry: &ManifestEntry) -> Vec<Phrase<'_>> {
    entry.measures.iter().filter(|measure| !measure.agrees).map(change).collect()
}

fn word(fate: FileFate) -> &'static str {
    FAULTS.iter().find(|fault| fault.0 == fate).map_or("matched", |fault| fault.1)
}

/// A line for each file, with how it differs.
fn table<'a>(title: &'static str, entries: impl Iterator<Item = &'a ManifestEntry>) -> Option<Table<'a>> {
    let rows = entries.map(|entry| {
        let how = changes(entry).into_iter().reduce(|all, next| phrase![all, "; ", next]);
        vec![word(entry.fate).into(), Piece::Name(&entry.name).into(), how.into()]
    });
    Table::new(title, "file", ["is", "file", "how"].map(|name| Kind::Text.named(name)), rows)
        .map(Table::without_blank_columns)
}

/// The files with nothing wrong, and a column for each measure.
fn whole(report: &ManifestReport) -> Option<Table<'_>> {
    let rows = report.entries.iter().filter(|entry| entry.fate == FileFate::Matched).map(|entry| {
        let found = |name: &str| {
            entry.measures.iter().find(|measure| measure.name == name).map(|measure| measure.found.as_str())
        };
        let cells = report.measures.iter().map(|name| found(name).into());
        [Piece::Name(&entry.name).into()].into_iter().chain(cells).collect()
    });
    let names = ["file"].into_iter().chain(report.measures.iter().map(String::as_str));
    Some(Table::new("Files", "file", names.map(|name| Kind::Text.named(name)), rows)?.first_of(report.files.matched))
}

fn check(entry: &ManifestEntry) -> Check<'_> {
    let failures = match entry.fate {
        FileFate::Matched | FileFate::Altered => changes(entry),
        fate => vec![phrase!["the file is ", word(fate)]],
    };
    Check { group: Some("file"), name: Piece::Name(&entry.name).into(), failures, evidence: Vec::new() }
}
