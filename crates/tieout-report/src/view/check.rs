//! The view of a check.

use std::cmp::Reverse;

use tieout_model::rules::Severity;
use tieout_model::words::{count, counted, percent};
use tieout_model::{BreakKind, CheckExample, CheckReport, CheckResult, Recommendation, Verdict};

use super::{Check, Finding, Kind, Part, Shade, Table, View, error_place, input};
use crate::show::{Phrase, Piece, phrase};

/// How many values of an example stand on its check's line.
const VALUES: usize = 4;

pub(super) fn view(report: &CheckReport, verdict: Verdict) -> View<'_> {
    let mut notable: Vec<_> = report.checks.iter().filter(|check| check.verdict != Verdict::Pass).collect();
    notable.sort_by_key(|check| Reverse(check.verdict));
    let allowed = report.checks.iter().filter(|check| check.verdict == Verdict::Pass && failed(check) > 0);

    // A run that passes has no table in the terminal, so its warnings are sentences.
    let warned = notable.iter().filter(|_| verdict == Verdict::Warn && report.row_count > 0);
    let warned = warned.map(|check| phrase![name(check), ": ", trouble(report, check)]);
    let empty = report.empty.then(|| phrase!["The data has no rows. ", Piece::Code("--allow-empty"), " accepts this."]);
    let warnings = report.warnings.iter().map(|warning| warning.as_str().into());

    let mut notes: Vec<_> = allowed.clone().map(|check| phrase![name(check), ": ", extent_in_full(check)]).collect();
    notes.extend(input::notes(Piece::Name(&report.data.name), &report.data));
    notes.extend(
        (!report.columns_masked.is_empty()).then(|| phrase!["masked: ", Phrase::names(&report.columns_masked)]),
    );
    notes.extend(report.breaks.as_deref().map(|folder| phrase!["every failure is in ", Piece::Name(folder)]));
    notes.extend(report.out.as_deref().map(|file| phrase!["the rows that passed are in ", Piece::Name(file)]));

    let (broken, tests) = (report.health.broken_rows, report.checks.iter().map(|check| (check, test(report, check))));
    let (errors, checks): (Vec<_>, Vec<_>) = tests.partition(|(check, _)| check.verdict == Verdict::Error);
    let tally = [
        Part { label: "sound rows".into(), count: report.row_count.saturating_sub(broken), shade: Shade::Sound },
        Part { label: "broken rows".into(), count: broken, shade: Shade::Broken(BreakKind::Changed) },
    ];
    View {
        headline: headline(report),
        tally: if broken > 0 { tally.into() } else { Vec::new() },
        facts: report.rules.as_deref().map(|file| phrase!["rules: ", Piece::Name(file)]).into_iter().collect(),
        problems: empty.into_iter().chain(warned).chain(warnings).collect(),
        causes: summary(report, &notable).filter(|_| !report.empty),
        findings: notable.iter().copied().chain(allowed).map(|check| finding(report, check)).collect(),
        listings: all_examples(report).into_iter().collect(),
        reference: all_checks(report).into_iter().chain(input::reading(&[("data".into(), &report.data)])).collect(),
        notes,
        advice: Some(advice(report, verdict)),
        checks: checks.into_iter().map(|test| test.1).collect(),
        unjudged: errors.into_iter().map(|test| test.1).collect(),
        ..View::default()
    }
}

fn headline(report: &CheckReport) -> Phrase<'_> {
    let with = |verdict| report.checks.iter().filter(|check| check.verdict == verdict).count() as u64;
    let (all, rows) = (counted(report.checks.len() as u64, "check"), counted(report.row_count, "row"));
    let outcome = match [Verdict::Error, Verdict::Fail, Verdict::Warn].map(with) {
        [0, 0, _] if report.row_count == 0 => " has no rows".to_owned(),
        [0, 0, 0] if report.checks.len() == 1 => format!(" passes its {all}, on {rows}"),
        [0, 0, 0] => format!(" passes all {all}, on {rows}"),
        [0, 0, warned] => {
            format!(" passes {} of {all}, with {}", count(with(Verdict::Pass)), counted(warned, "warning"))
        }
        [0, failed, _] => format!(" fails {} of {all}", count(failed)),
        [errors, 0, _] => format!(": {} of {all} could not be run", count(errors)),
        [errors, failed, _] => format!(" fails {} of {all}, and {} could not be run", count(failed), count(errors)),
    };
    phrase![Piece::Name(&report.data.name), outcome]
}

fn advice(report: &CheckReport, verdict: Verdict) -> Phrase<'_> {
    let share = percent(report.health.broken_share);
    let of_rows = |check: &CheckResult| check.verdict == Verdict::Fail && check.failed_rows.is_some();
    let advice = match report.health.recommendation {
        _ if verdict == Verdict::Error => "mend the checks that could not be run, and run again.".to_owned(),
        Recommendation::Accept => "accept.".to_owned(),
        Recommendation::Remigrate => format!("remigrate. {share} of rows are broken: fix the cause and reload."),
        _ if report.empty => "repair. Find out why there are no rows.".to_owned(),
        _ if report.health.broken_rows > 0 && report.checks.iter().any(of_rows) => {
            format!("repair. {share} of rows are broken.")
        }
        _ => "repair. The fault is in the table as a whole.".to_owned(),
    };
    phrase!["Recommendation: ", advice]
}

fn name(check: &CheckResult) -> Phrase<'_> {
    check.name.as_str().into()
}

fn word(verdict: Verdict) -> Phrase<'static> {
    super::verdict_word(verdict).to_lowercase().into()
}

fn failed(check: &CheckResult) -> u64 {
    check.failed_groups.or(check.failed_rows).unwrap_or(0)
}

/// `3 of 1,000 rows` or `2 of 5 groups`; empty for a check that counts no failures.
fn extent(check: &CheckResult) -> String {
    match (failed(check), check.evaluated_groups, check.evaluated_rows) {
        (0, ..) => String::new(),
        (failed, Some(groups), _) => format!("{} of {}", count(failed), counted(groups, "group")),
        (failed, None, Some(rows)) => format!("{} of {}", count(failed), counted(rows, "row")),
        (failed, None, None) => counted(failed, "row"),
    }
}

/// The same with its share, and how that stands to the allowance.
fn extent_in_full(check: &CheckResult) -> Phrase<'static> {
    let all = check.evaluated_groups.or(check.evaluated_rows).filter(|&all| all > 0);
    let share = all.map(|all| format!(" ({})", percent(failed(check) as f64 / all as f64)));
    let standing = if check.verdict == Verdict::Pass { "within" } else { "over" };
    let allowance = check.allow.as_deref().map(|allow| format!(", {standing} the allowance of {allow}"));
    phrase![extent(check), " failed", share, allowance]
}

/// `line 3: age -1`.
fn example<'a>(report: &'a CheckReport, check: &'a CheckResult, example: &'a CheckExample, most: usize) -> Phrase<'a> {
    let place = example.at.as_ref().map(|at| phrase![input::place(&report.data, at), ": "]);
    let values = check.columns.iter().zip(&example.values).take(most);
    phrase![
        place,
        Phrase::list(values.map(|(name, value)| phrase![Piece::Name(name), " ", Piece::Value(value.as_deref())]))
    ]
}

/// The one thing that shows best why a check did not pass.
fn reason<'a>(report: &'a CheckReport, check: &'a CheckResult) -> Phrase<'a> {
    let is_idle = check.verdict == Verdict::Warn && failed(check) == 0 && check.evaluated_rows == Some(0);
    match (&check.error, &check.detail, check.examples.first()) {
        (Some(error), ..) => error.message.as_str().into(),
        (_, Some(detail), _) => detail.as_str().into(),
        (_, _, Some(first)) => example(report, check, first, VALUES),
        _ if is_idle => "it had no value to evaluate".into(),
        _ if failed(check) == 0 => "it does not hold".into(),
        _ => Phrase::default(),
    }
}

/// The extent and the reason together.
fn trouble<'a>(report: &'a CheckReport, check: &'a CheckResult) -> Phrase<'a> {
    match reason(report, check) {
        reason if failed(check) == 0 => reason,
        reason => phrase![extent_in_full(check), (reason != Phrase::default()).then(|| phrase!["; ", reason])],
    }
}

/// A line for each check that did not pass.
fn summary<'a>(report: &'a CheckReport, notable: &[&'a CheckResult]) -> Option<Table<'a>> {
    let mixed = notable.iter().any(|check| check.verdict != Verdict::Fail);
    let rows = notable.iter().map(|check| {
        vec![
            name(check),
            mixed.then(|| word(check.verdict)).into(),
            Some(extent(check)).filter(|text| !text.is_empty()).into(),
            reason(report, check),
        ]
    });
    let columns = [Kind::Text.named("check"), Kind::Text.named("result"), Kind::Count.named("failed")];
    let table = Table::new(
        "Checks that did not pass",
        "check",
        columns.into_iter().chain([Kind::Text.named("what was found")]),
        rows,
    )?;
    Some(table.without_blank_columns())
}

/// What a check asks and, if it could not be run, where it is and what to try.
fn background(check: &CheckResult) -> Vec<Phrase<'_>> {
    let mut lines = vec![phrase!["rule: ", Piece::Code(&check.rule)]];
    lines.extend(check.description.as_deref().map(Phrase::from));
    if let Some(error) = &check.error {
        let quote = error.quote.as_deref().map(|quote| phrase![": ", Piece::Code(quote)]);
        lines.extend(error_place(error).map(|place| phrase!["in ", place, quote]));
        lines.extend(error.help.as_deref().map(|help| phrase!["help: ", help]));
    }
    lines
}

fn examples<'a>(report: &'a CheckReport, check: &'a CheckResult) -> Option<Table<'a>> {
    let placed = check.examples.iter().any(|example| example.at.is_some());
    let names = check.columns.iter().map(|name| Kind::Data.named(Piece::Name(name)));
    let rows = check.examples.iter().map(|example| {
        let place = placed.then(|| example.at.as_ref().map(|at| input::place(&report.data, at)).into());
        place.into_iter().chain(example.values.iter().map(|cell| Piece::Cell(cell.as_deref()).into())).collect()
    });
    let (title, noun) = if check.failed_groups.is_some() { ("Failed groups", "group") } else { ("Failed rows", "row") };
    let table = Table::new(title, noun, placed.then(|| Kind::Text.named("at")).into_iter().chain(names), rows)?;
    Some(table.first_of(failed(check)))
}

fn finding<'a>(report: &'a CheckReport, check: &'a CheckResult) -> Finding<'a> {
    let shade = if check.verdict == Verdict::Fail { Shade::Broken(BreakKind::Changed) } else { Shade::Neutral };
    let standing = match check.verdict {
        Verdict::Error => "could not be run: ",
        Verdict::Warn => "warning: ",
        Verdict::Pass => "allowed: ",
        Verdict::Fail => "",
    };
    let about = Table::new(
        "The check",
        "line",
        [Kind::Text.named("about")],
        background(check).into_iter().map(|line| vec![line]),
    );
    let is_told = check.description.is_some() || check.error.is_some() || check.examples.is_empty();
    Finding {
        title: name(check),
        extent: extent(check),
        parts: vec![Part { label: "failed".to_owned(), count: failed(check), shade }],
        summary: phrase![standing, Piece::Code(&check.rule)],
        example: reason(report, check),
        evidence: about.filter(|_| is_told).into_iter().chain(examples(report, check)).collect(),
    }
}

fn test<'a>(report: &'a CheckReport, check: &'a CheckResult) -> Check<'a> {
    let failures = (check.verdict >= Verdict::Fail).then(|| [vec![trouble(report, check)], background(check)].concat());
    let evidence = examples(report, check).into_iter().collect();
    Check { group: None, name: name(check), failures: failures.unwrap_or_default(), evidence }
}

fn all_checks(report: &CheckReport) -> Option<Table<'_>> {
    let columns = ["check", "result"].map(|header| Kind::Text.named(header)).into_iter();
    let columns = columns.chain(["failed", "evaluated"].map(|header| Kind::Count.named(header)));
    let columns = columns
        .chain(["of", "allow", "severity", "rule", "found", "description"].map(|header| Kind::Text.named(header)));
    let rows = report.checks.iter().map(|check| {
        let unit =
            check.evaluated_groups.map(|_| "groups").or(check.evaluated_rows.or(check.failed_rows).map(|_| "rows"));
        vec![
            name(check),
            word(check.verdict),
            check.failed_groups.or(check.failed_rows).map(Piece::Count).into(),
            check.evaluated_groups.or(check.evaluated_rows).map(Piece::Count).into(),
            unit.into(),
            check.allow.as_deref().into(),
            (check.severity == Severity::Warn).then_some("warn").into(),
            Piece::Code(&check.rule).into(),
            check.error.as_ref().map(|error| error.message.as_str()).or(check.detail.as_deref()).into(),
            check.description.as_deref().into(),
        ]
    });
    Table::new("Checks", "check", columns, rows).map(Table::without_blank_columns)
}

/// Every example, with a line for each of its values.
fn all_examples(report: &CheckReport) -> Option<Table<'_>> {
    let mut rows = Vec::new();
    for check in &report.checks {
        for (number, example) in (1..).zip(&check.examples) {
            let place = Phrase::from(example.at.as_ref().map(|at| input::place(&report.data, at)));
            rows.extend(check.columns.iter().zip(&example.values).map(|(column, value)| {
                let cells = [Piece::Name(column).into(), Piece::Cell(value.as_deref()).into()];
                [name(check), Piece::Count(number).into(), place.clone()].into_iter().chain(cells).collect()
            }));
        }
    }
    let columns = [Kind::Text.named("check"), Kind::Count.named("example"), Kind::Text.named("at")];
    Table::new(
        "Examples",
        "value",
        columns.into_iter().chain([Kind::Text.named("column"), Kind::Data.named("value")]),
        rows,
    )
}
