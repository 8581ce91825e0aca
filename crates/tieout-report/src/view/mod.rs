//! What a report says, in words and tables. The formats differ only in layout and in how much they show.

mod check;
mod diff;
mod generate;
mod history;
mod input;
mod manifest;
mod profile;
mod result;
mod sample;
mod table;
mod tables;
mod tests;
mod totals;

pub(crate) use profile::{Bar, Chart, Portrait};
pub(crate) use table::{Column, Kind, Table};
pub(crate) use tests::{Step, Test, step_word};
use tieout_model::words::counted;
use tieout_model::{BreakKind, ErrorDetail, Findings, Report, ReportKind, Verdict};

use crate::show::{Phrase, Piece, phrase};

/// Everything that there is to say of one report. Whatever does not apply is empty.
#[derive(Default)]
pub(crate) struct View<'a> {
    /// The sentence that follows the verdict.
    pub headline: Phrase<'a>,
    /// What became of the rows.
    pub tally: Vec<Part>,
    /// Short facts that stand with the tally, such as the key.
    pub facts: Vec<Phrase<'a>>,
    /// Reasons for a failure or a warning that the headline does not give in full.
    pub problems: Vec<Phrase<'a>>,
    /// The parts of a run that failed, one line for each.
    pub breakdown: Option<Table<'a>>,
    /// Why cells differ, one line for each cause.
    pub causes: Option<Table<'a>>,
    /// What the breaks have in common.
    pub patterns: Vec<Phrase<'a>>,
    /// Where they concentrate.
    pub segments: Vec<Concentration<'a>>,
    /// Small tables to look things up from: the commonest changes, and rows.
    pub samples: Vec<Table<'a>>,
    /// The rows that were asked for.
    pub result: Option<Table<'a>>,
    /// Tables that describe the data, shown whatever the verdict by formats that have no charts.
    pub overview: Vec<Table<'a>>,
    /// The same as charts.
    pub portraits: Vec<Portrait<'a>>,
    /// What is wrong, worst first, each with its evidence.
    pub findings: Vec<Finding<'a>>,
    /// The causes into which the findings divide, commonest first.
    pub legend: Vec<Part>,
    /// All the evidence, in flat tables.
    pub listings: Vec<Table<'a>>,
    /// What was compared, and how it was read.
    pub reference: Vec<Table<'a>>,
    /// Whatever was ignored, tolerated, skipped or unusual.
    pub notes: Vec<Phrase<'a>>,
    /// What to do.
    pub advice: Option<Phrase<'a>>,
    /// The verdict, divided into tests.
    pub checks: Vec<Check<'a>>,
    /// Tests that reached no verdict. Their failures say why.
    pub unjudged: Vec<Check<'a>>,
    /// The tests of a suite, each with the views of its steps.
    pub tests: Vec<Test<'a>>,
    /// The command that gives the report again.
    pub command: Option<Phrase<'a>>,
}

/// A part of a whole, for a chart.
#[derive(Clone)]
pub(crate) struct Part {
    pub label: String,
    pub count: u64,
    pub shade: Shade,
}

/// What a [`Part`] stands for. The format chooses the colour.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shade {
    /// Rows with nothing wrong.
    Sound,
    /// Broken rows.
    Broken(BreakKind),
    /// The cause of this rank, the commonest being 0.
    Cause(usize),
    /// Neither good nor bad, or not explained.
    Neutral,
}

/// A condition that holds more than its share of the breaks.
pub(crate) struct Concentration<'a> {
    pub sentence: Phrase<'a>,
    pub breaks: BreakKind,
    /// Its share of the breaks, then of all rows, each from 0 to 1 and in words.
    pub shares: [(f64, String); 2],
}

/// One thing that is wrong, or worth a look.
pub(crate) struct Finding<'a> {
    pub title: Phrase<'a>,
    /// How many cells or rows it touches, such as `12 cells`.
    pub extent: String,
    /// The same, by cause.
    pub parts: Vec<Part>,
    pub summary: Phrase<'a>,
    pub example: Phrase<'a>,
    pub evidence: Vec<Table<'a>>,
}

impl Finding<'_> {
    /// How many cells or rows it touches.
    pub fn count(&self) -> u64 {
        self.parts.iter().map(|part| part.count).sum()
    }
}

/// One test of the many that make a verdict.
pub(crate) struct Check<'a> {
    /// What it tests, such as `column`, where there are many of a kind.
    pub group: Option<&'static str>,
    pub name: Phrase<'a>,
    /// Why it failed; empty if it did not.
    pub failures: Vec<Phrase<'a>>,
    pub evidence: Vec<Table<'a>>,
}

impl<'a> View<'a> {
    /// The view of any report.
    pub fn of(report: &'a Report) -> Self {
        let view = Self::of_findings(&report.findings, report.verdict);
        Self { command: report.command.as_deref().map(|command| Piece::Code(command).into()), ..view }
    }

    fn of_findings(findings: &'a Findings, verdict: Verdict) -> Self {
        match findings {
            Findings::Diff(diff) => diff::view(diff, verdict),
            Findings::Profile(profile) => profile::view(profile, verdict),
            Findings::Check(found) => check::view(found, verdict),
            Findings::Dedupe(dedupe) => result::dedupe(dedupe),
            Findings::Generate(generated) => generate::view(generated),
            Findings::Sample(sample) => sample::view(sample, verdict),
            Findings::Sql(sql) => result::sql(sql),
            Findings::Tables(tables) => tables::view(tables, verdict),
            Findings::Totals(totals) => totals::view(totals, verdict),
            Findings::Manifest(manifest) => manifest::view(manifest),
            Findings::Tests(found) => tests::view(found),
            Findings::History(found) => history::view(found),
            Findings::Error { error } => Self::of_error(error),
            _ => Self { headline: "the findings are in the JSON report".into(), ..Self::default() },
        }
    }

    fn of_error(error: &'a ErrorDetail) -> Self {
        Self {
            headline: error.message.as_str().into(),
            facts: error_place(error).map(|place| phrase!["in ", place]).into_iter().collect(),
            advice: error.help.as_deref().map(|help| phrase!["Help: ", help]),
            ..Self::default()
        }
    }

    /// The tally and then the facts, for formats that have no chart.
    pub fn figures(&self) -> impl Iterator<Item = Phrase<'a>> {
        let tally = self.tally.iter().map(|part| phrase![part.label.clone(), " ", Piece::Count(part.count)]);
        tally.chain(self.facts.iter().cloned())
    }

    /// The patterns and then the segments, as sentences.
    pub fn insights(&self) -> impl Iterator<Item = &Phrase<'a>> {
        self.patterns.iter().chain(self.segments.iter().map(|segment| &segment.sentence))
    }
}

/// `label: a, b`, unless there is nothing to list.
fn listed<'a>(label: impl Into<Phrase<'a>>, items: impl IntoIterator<Item = Phrase<'a>>) -> Option<Phrase<'a>> {
    let items: Vec<_> = items.into_iter().collect();
    (!items.is_empty()).then(|| phrase![label, ": ", Phrase::list(items)])
}

/// A sentence for each side that has columns which the other lacks.
fn lone_columns<'a>(source: &'a [String], target: &'a [String]) -> Vec<Phrase<'a>> {
    let sides = [("source", source), ("target", target)];
    let sides = sides.into_iter().filter(|(_, names)| !names.is_empty());
    sides
        .map(|(side, names)| {
            phrase![format!("{} only in the {side}: ", counted(names.len() as u64, "column")), Phrase::names(names)]
        })
        .collect()
}

/// `file:line`, or as much of it as is known.
pub(crate) fn error_place(error: &ErrorDetail) -> Option<Phrase<'_>> {
    match (&error.file, error.line) {
        (Some(file), line) => Some(phrase![Piece::Name(file), line.map(|line| format!(":{line}"))]),
        (None, line) => line.map(|line| format!("line {line}").into()),
    }
}

/// The verdict as a report's first word.
pub(crate) fn verdict_word(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Pass => "PASS",
        Verdict::Warn => "WARN",
        Verdict::Fail => "FAIL",
        Verdict::Error => "ERROR",
    }
}

/// The command that made a report, such as `tieout diff`.
pub(crate) fn command_name(kind: ReportKind) -> String {
    match serde_json::to_value(if kind == ReportKind::Tables { ReportKind::Diff } else { kind }) {
        Ok(serde_json::Value::String(name)) if kind != ReportKind::Usage => format!("tieout {name}"),
        _ => "tieout".to_owned(),
    }
}
