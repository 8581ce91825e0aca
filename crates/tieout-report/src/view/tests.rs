//! The view of a run of tests: a line for each, and the view of each of its steps.

use tieout_model::amounts::{bytes, digits, seconds};
use tieout_model::words::{count, counted};
use tieout_model::{BreakKind, GrowthRun, MappingReport, StepReport, TestReport, TestsReport, Verdict, metric};

use super::{Kind, Part, Shade, Table, View, verdict_word};
use crate::show::{Phrase, Piece, phrase};

/// How many remarks of steps that passed are repeated under the verdict.
const MOST_NOTES: usize = 10;
/// The width of the longest bar of a chart, in characters.
const BAR: f64 = 16.0;

/// One test, with what there is to say of each step.
pub(crate) struct Test<'a> {
    pub report: &'a TestReport,
    /// Its file and line.
    pub place: Phrase<'a>,
    /// What concerns it as a whole.
    pub sentences: Vec<Phrase<'a>>,
    pub steps: Vec<Step<'a>>,
}

pub(crate) struct Step<'a> {
    pub report: &'a StepReport,
    pub title: Phrase<'a>,
    pub view: View<'a>,
}

impl Step<'_> {
    /// Whether it is shown even where passes are not.
    pub fn is_notable(&self) -> bool {
        self.report.verdict > Some(Verdict::Pass) || !self.report.growth.is_empty()
    }
}

impl<'a> Test<'a> {
    pub fn of(report: &'a TestReport) -> Self {
        let skipped = report.steps.iter().filter(|step| step.verdict.is_none()).count() as u64;
        let stage = report
            .first_failed_stage
            .as_deref()
            .map(|stage| phrase!["The first stage to go wrong is ", Piece::Name(stage), "."]);
        let skipped = match &report.not_run {
            Some(why) => Some(phrase!["Not run: ", why.as_str(), "."]),
            None => (skipped > 0).then(|| format!("{} did not run.", counted(skipped, "later step")).into()),
        };
        let scratch = report.scratch.as_deref().map(|folder| phrase!["Its files are in ", Piece::Name(folder)]);
        Self {
            report,
            place: phrase![Piece::Code(&report.file), format!(":{}", report.line)],
            sentences: stage.into_iter().chain(skipped).chain(scratch).collect(),
            steps: report.steps.iter().map(step).collect(),
        }
    }

    pub fn is_notable(&self) -> bool {
        self.report.verdict > Verdict::Pass || self.steps.iter().any(Step::is_notable)
    }

    /// The tests that a short report shows. Those that passed come last, so that they crowd out no failure.
    pub fn notable(tests: &[Self]) -> impl Iterator<Item = &Self> {
        let (failed, passed): (Vec<_>, Vec<_>) =
            tests.iter().filter(|test| test.is_notable()).partition(|test| test.report.verdict > Verdict::Warn);
        failed.into_iter().chain(passed)
    }
}

pub(super) fn view(report: &TestsReport) -> View<'_> {
    let number = |verdict| report.tests.iter().filter(|test| test.verdict == verdict).count() as u64;
    let [passed, warned, failed, errors] = [Verdict::Pass, Verdict::Warn, Verdict::Fail, Verdict::Error].map(number);
    let all = counted(report.tests.len() as u64, "test");
    let verb = |number: u64, verb: &str| {
        format!("{verb}{}", if number == 1 { if verb == "pass" { "es" } else { "s" } } else { "" })
    };
    let headline = match (failed, errors) {
        (0, 0) if warned > 0 => format!("{all} {}, {} with warnings", verb(passed + warned, "pass"), count(warned)),
        (0, 0) => format!("{all} {}", verb(passed, "pass")),
        (_, 0) => format!("{} of {all} {}", count(failed), verb(failed, "fail")),
        (0, _) => format!("{} of {all} reached no verdict", count(errors)),
        _ => format!("{} of {all} {}, and {} reached no verdict", count(failed), verb(failed, "fail"), count(errors)),
    };
    let part = |label: &str, count, shade| Part { label: label.to_owned(), count, shade };
    let tally = [
        part("passed", passed + warned, Shade::Sound),
        part("failed", failed, Shade::Broken(BreakKind::OnlyInSource)),
        part("no verdict", errors, Shade::Neutral),
    ];
    let left_out = (report.tests_left_out > 0)
        .then(|| format!("{} left out by the filters", counted(report.tests_left_out, "test")));
    let tests: Vec<Test> = report.tests.iter().map(Test::of).collect();
    View {
        headline: headline.into(),
        tally: tally
            .into_iter()
            .filter(|part| failed + errors > 0 && (part.count > 0 || part.shade == Shade::Sound))
            .collect(),
        facts: [format!("in {}", seconds(report.seconds))].into_iter().chain(left_out).map(Into::into).collect(),
        problems: report.warnings.iter().map(|warning| warning.as_str().into()).collect(),
        notes: notes(report),
        listings: listings(&tests),
        tests,
        ..View::default()
    }
}

/// The remarks of steps that passed, and the time of each phase of a MapReduce job.
fn notes(report: &TestsReport) -> Vec<Phrase<'_>> {
    let mut notes = Vec::new();
    for test in &report.tests {
        let phases = test.steps.iter().filter(|step| step.step == "mapreduce").filter_map(|step| {
            let phase = step.name.rsplit(": ").next().filter(|phase| ["map", "shuffle", "reduce"].contains(phase))?;
            Some(format!("{phase} {}", seconds(step.seconds)))
        });
        notes.extend(super::listed(test.name.as_str(), phases.map(Phrase::from)));
        for step in test.steps.iter().filter(|step| step.verdict == Some(Verdict::Pass)) {
            notes.extend(
                step.remarks
                    .iter()
                    .map(|remark| phrase![test.name.as_str(), format!(", line {}: ", step.line), remark.as_str()]),
            );
        }
    }
    notes.dedup();
    if notes.len() > MOST_NOTES {
        let more = notes.split_off(MOST_NOTES).len() as u64;
        notes.push(format!("and {} in the HTML and JSON reports", counted(more, "more note")).into());
    }
    notes
}

fn step(report: &StepReport) -> Step<'_> {
    let reasons = report.reasons.iter().map(|reason| Phrase::from(reason.as_str()));
    let remarks = report.remarks.iter().map(|remark| Phrase::from(remark.as_str()));
    // A step that has reasons of its own fails in spite of its findings.
    let verdict = report.verdict.filter(|_| report.reasons.is_empty()).unwrap_or(Verdict::Pass);
    let mut view = report.findings.as_ref().map_or_else(View::default, |findings| View::of_findings(findings, verdict));
    // What is done about a failed test is for its author to say.
    view.advice = view.advice.filter(|_| verdict == Verdict::Error);
    if view.headline == Phrase::default() || !report.reasons.is_empty() {
        let mut sentences = reasons.chain(remarks);
        view =
            View { headline: sentences.next().unwrap_or_default(), problems: sentences.collect(), ..View::default() };
    } else {
        view.notes.extend(remarks);
    }
    let measured = [metric::INPUT_ROWS, metric::INPUT_BYTES, metric::PEAK_MEMORY].into_iter().filter_map(|name| {
        Some(
            format!("{} {}", name.replace('_', " "), tieout_model::amounts::metric(name, *report.metrics.get(name)?))
                .into(),
        )
    });
    view.facts.extend(measured);
    report.mapping.iter().for_each(|mapping| add_mapping(&mut view, mapping));
    if let Some(chart) = growth(&report.growth) {
        if view.headline == Phrase::default() {
            view.headline = "time and memory grow within their limits".into();
        }
        view.breakdown = Some(chart);
    }
    let title = phrase![report.keyword.as_deref(), report.name.as_str()];
    Step { report, title, view }
}

fn add_mapping<'a>(view: &mut View<'a>, mapping: &'a MappingReport) {
    let line = |line: u64| Phrase::from(line.to_string());
    let table = |title, is_shown: fn(u64) -> bool| {
        let rows = mapping.rules.iter().filter(|rule| is_shown(rule.broken_rows)).map(|rule| {
            let column = rule.column.as_deref().map_or("(which rows)".into(), |name| Piece::Name(name).into());
            vec![column, Piece::Count(rule.broken_rows).into(), line(rule.line), Piece::Code(&rule.rule).into()]
        });
        let columns = [
            Kind::Text.named("rule for"),
            Kind::Count.named("broken"),
            Kind::Count.named("line"),
            Kind::Text.named("which says"),
        ];
        Table::new(title, "rule", columns, rows)
    };
    view.breakdown = table("Broken rules", |broken| broken > 0).or(view.breakdown.take());
    view.reference.extend(table("Rules", |_| true));
    view.facts.extend(mapping.file.as_deref().map(|file| phrase!["mapping: ", Piece::Name(file)]));
    let names = |names: &'a [String]| names.iter().map(|name| Phrase::from(Piece::Name(name)));
    view.problems.extend(super::listed("No rule covers", names(&mapping.uncovered)));
    view.notes.extend(super::listed("taken from the source's column of the same name", names(&mapping.by_name)));
}

/// A chart of time and memory at each size.
fn growth(runs: &[GrowthRun]) -> Option<Table<'static>> {
    let bars = |name: &'static str, values: Vec<Option<f64>>, shown: fn(f64) -> String| {
        let most = values.iter().flatten().fold(f64::MIN_POSITIVE, |most, value| value.max(most));
        let first = values.first().copied().flatten();
        runs.iter().zip(values).filter_map(move |(run, value)| {
            let bar = format!("{} {}", "█".repeat((value? / most * BAR).ceil() as usize), shown(value?));
            let grew = first.zip(value).map(|(first, value)| format!("{}x", digits(value / first)));
            Some(vec![
                name.into(),
                format!("{}x", run.times).into(),
                Piece::Count(run.rows).into(),
                grew.into(),
                bar.into(),
            ])
        })
    };
    let times = bars("time", runs.iter().map(|run| Some(run.seconds)).collect(), seconds);
    let peaks = runs.iter().map(|run| run.peak_memory.map(|peak| peak as f64)).collect();
    let counts = ["input", "rows", "grew"].map(|header| Kind::Count.named(header));
    let columns = [Kind::Text.named("measure")].into_iter().chain(counts).chain([Kind::Text.named("")]);
    let rows = times.chain(bars("memory", peaks, |peak| bytes(peak as u64)));
    Table::new("Growth", "run", columns, rows).map(|table| Table { grouped: true, ..table })
}

/// The word for a step's verdict.
pub(crate) fn step_word(verdict: Option<Verdict>) -> &'static str {
    verdict.map_or("SKIP", verdict_word)
}

/// A line for each test, for each step, and for each thing that a step found wrong.
fn listings<'a>(tests: &[Test<'a>]) -> Vec<Table<'a>> {
    let steps = || {
        tests.iter().flat_map(|test| test.steps.iter().map(move |step| (Phrase::from(test.report.name.as_str()), step)))
    };
    let text = |headers: &[&'static str]| Vec::from_iter(headers.iter().map(|header| Kind::Text.named(*header)));
    let of_test = |Test { report, place, sentences, .. }: &Test<'a>| {
        let said = sentences.iter().cloned().reduce(|all, next| phrase![all, " ", next]);
        vec![
            report.name.as_str().into(),
            verdict_word(report.verdict).into(),
            place.clone(),
            seconds(report.seconds).into(),
            said.into(),
        ]
    };
    let of_step = |(test, step): (Phrase<'a>, &Step<'a>)| {
        let (verdict, time) =
            (step_word(step.report.verdict).into(), step.report.verdict.map(|_| seconds(step.report.seconds)).into());
        vec![test, Piece::Count(step.report.line).into(), step.title.clone(), verdict, time, step.view.headline.clone()]
    };
    let findings = steps().filter(|(_, step)| step.is_notable()).flat_map(|(test, Step { title, view, .. })| {
        let tables = view.breakdown.iter().chain(&view.causes).chain(&view.samples);
        let rows = tables.flat_map(|table| {
            table.rows.iter().map(move |row| {
                let cells = table
                    .columns
                    .iter()
                    .zip(row)
                    .map(|(column, cell)| phrase![column.header.clone(), " ", cell.clone()]);
                (table.title, Phrase::list(cells))
            })
        });
        let sentences = view.problems.iter().chain(view.insights()).map(|sentence| ("", sentence.clone()));
        sentences.chain(rows).map(move |(kind, finding)| vec![test.clone(), title.clone(), kind.into(), finding])
    });
    [
        Table::new("Tests", "test", text(&["test", "verdict", "place", "time", "remarks"]), tests.iter().map(of_test)),
        Table::new("Steps", "step", text(&["test", "line", "step", "verdict", "time", "result"]), steps().map(of_step)),
        Table::new("Findings", "finding", text(&["test", "step", "kind", "finding"]), findings),
    ]
    .into_iter()
    .flatten()
    .collect()
}
