//! The view of past runs: trends and estimates.

use tieout_model::amounts::{self, bytes, seconds};
use tieout_model::words::counted;
use tieout_model::{Estimate, HistoryReport, InputSize, PastRun, Trend, Verdict, metric};

use super::{Kind, Table, View, verdict_word};
use crate::show::{Phrase, Piece, phrase};

/// How many runs a line of a chart shows.
const CHARTED: usize = 20;

pub(super) fn view(report: &HistoryReport) -> View<'_> {
    let runs = report.trends.iter().map(|trend| trend.runs.len() as u64).sum();
    let tests = counted(report.trends.len() as u64, "test");
    let tables = match &report.trends[..] {
        _ if !report.estimates.is_empty() => vec![estimates(&report.estimates)],
        [only] => vec![trends(&report.trends), metrics(only)],
        all => vec![trends(all)],
    };
    let tables: Vec<_> = tables.into_iter().flatten().collect();
    View {
        headline: phrase![format!("the last {} of {tests} in ", counted(runs, "run")), Piece::Name(&report.history)],
        notes: report.estimates.iter().filter_map(caution).collect(),
        listings: tables.iter().cloned().chain(all_runs(&report.trends)).collect(),
        overview: tables,
        ..View::default()
    }
}

/// Values as a line of bars that start from zero, the oldest first.
fn spark(values: &[f64]) -> String {
    let values = &values[values.len().saturating_sub(CHARTED)..];
    let most = values.iter().fold(f64::MIN_POSITIVE, |most, value| value.abs().max(most));
    values
        .iter()
        .map(|value| ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'][(value.abs() / most * 7.0).round() as usize])
        .collect()
}

fn trends<'a>(trends: &'a [Trend]) -> Option<Table<'a>> {
    let row = |Trend { name, runs, .. }: &'a Trend| {
        let passed = runs.iter().filter(|run| run.verdict <= Verdict::Warn).count();
        let (last, times): (&PastRun, Vec<f64>) = (runs.last()?, runs.iter().map(|run| run.seconds).collect());
        let cells = [
            verdict_word(last.verdict).to_owned(),
            format!("{passed}/{}", runs.len()),
            seconds(last.seconds),
            spark(&times),
        ];
        Some([Phrase::from(name.as_str())].into_iter().chain(cells.map(Phrase::from)).collect())
    };
    let columns = [
        Kind::Text.named("test"),
        Kind::Text.named("last"),
        Kind::Count.named("passed"),
        Kind::Count.named("took"),
        Kind::Text.named("times"),
    ];
    Table::new("Trends", "test", columns, trends.iter().filter_map(row))
}

/// Each metric of each step of the last run, with its values in the others.
fn metrics(trend: &Trend) -> Option<Table<'_>> {
    let rows = trend.runs.last()?.steps.iter().flat_map(|step| {
        let earlier = trend.runs.iter().filter_map(move |run| run.steps.iter().find(|own| own.name == step.name));
        step.metrics.iter().map(move |(name, &value)| {
            let values: Vec<f64> = earlier.clone().filter_map(|step| step.metrics.get(name).copied()).collect();
            vec![
                step.name.as_str().into(),
                Piece::Name(name).into(),
                amounts::metric(name, value).into(),
                spark(&values).into(),
            ]
        })
    });
    let columns =
        [Kind::Text.named("step"), Kind::Text.named("metric"), Kind::Count.named("last"), Kind::Text.named("trend")];
    Table::new("Metrics", "metric", columns, rows).map(|table| Table { grouped: true, ..table })
}

fn all_runs(trends: &[Trend]) -> Option<Table<'_>> {
    let rows = trends.iter().flat_map(|Trend { file, name, runs, .. }| {
        runs.iter().map(move |run| {
            let rows = run
                .steps
                .iter()
                .find_map(|step| step.metrics.get(metric::INPUT_ROWS))
                .map(|rows| Piece::Count(*rows as u64));
            let words = [name.as_str(), &run.at, verdict_word(run.verdict)].map(Phrase::from);
            [Piece::Name(file).into()]
                .into_iter()
                .chain(words)
                .chain([seconds(run.seconds).into(), rows.into()])
                .collect()
        })
    });
    let columns = ["file", "test", "at", "verdict", "time", "input rows"].map(|header| Kind::Text.named(header));
    Table::new("Runs", "run", columns, rows)
}

/// An amount in the measure of `size`.
fn measured(size: InputSize, amount: u64) -> String {
    if matches!(size, InputSize::Rows(_)) { counted(amount, "row") } else { bytes(amount) }
}

fn asked(estimate: &Estimate) -> u64 {
    let (InputSize::Rows(amount) | InputSize::Bytes(amount)) = estimate.size;
    amount
}

fn estimates<'a>(estimates: &'a [Estimate]) -> Option<Table<'a>> {
    let row = |own: &'a Estimate| {
        let job = phrase![own.test.as_str(), ": ", own.step.as_str()];
        vec![seconds(own.seconds).into(), measured(own.size, asked(own)).into(), Piece::Count(own.runs).into(), job]
    };
    let columns =
        [Kind::Count.named("estimate"), Kind::Count.named("for"), Kind::Count.named("runs"), Kind::Text.named("job")];
    Table::new("Estimates", "estimate", columns, estimates.iter().map(row))
}

fn caution(estimate: &Estimate) -> Option<Phrase<'_>> {
    let [least, most] = estimate.sizes;
    let why = match () {
        () if asked(estimate) / 10 > most => format!("has run on no more than {}", measured(estimate.size, most)),
        () if most - least.min(most) < most / 5 => {
            "has run on one size, so its time is taken to be in proportion".to_owned()
        }
        () => return None,
    };
    Some(phrase![estimate.test.as_str(), " ", why])
}
