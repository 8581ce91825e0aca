//! The view of `tieout totals`.

mod lines;

use std::collections::BTreeMap;

use tieout_model::words::{count, counted};
use tieout_model::{BreakKind, Groups, Input, TotalledColumn, TotalsFailure, TotalsReport, Verdict};

use self::lines::{Line, grouped};
use super::{Check, Finding, Part, Shade, View, input, listed, lone_columns};
use crate::show::{Phrase, Piece, phrase};

/// A run that passes shows its sums if they are no more than this.
const SHOWN_SUMS: usize = 4;

pub(super) fn view(report: &TotalsReport, verdict: Verdict) -> View<'_> {
    let differing = || all_lines(report).filter(|line| !line.agrees);
    let groups = report.groups.as_ref();
    let broken = groups.and_then(lines::broken_groups);
    // Counts of nothing would drown the rest.
    let is_telling = |line: &Line| !line.agrees || line.amounts.iter().any(|amount| amount.as_count() != Some(0));
    let by_group = groups.and_then(|groups| lines::by_group("Totals by group", groups, is_telling));
    let warnings = report.warnings.iter().map(|warning| warning.as_str().into());
    View {
        headline: headline(report),
        tally: groups.filter(|groups| groups.broken() > 0).map(tally).unwrap_or_default(),
        facts: facts(report, verdict),
        problems: shape(report)
            .into_iter()
            .chain(strays(report, true))
            .chain(emptiness(report))
            .chain(warnings)
            .collect(),
        causes: lines::table("Totals that differ", differing()),
        samples: broken.iter().cloned().collect(),
        findings: findings(report),
        listings: broken.into_iter().collect(),
        reference: [lines::table("Totals", all_lines(report)), by_group, input::reading(&inputs(report))]
            .into_iter()
            .flatten()
            .collect(),
        notes: notes(report),
        advice: (differing().next().is_some() || report.failures.contains(&TotalsFailure::Groups))
            .then(|| phrase!["To find the rows behind a difference, run ", Piece::Code("tieout diff"), "."]),
        checks: checks(report),
        ..View::default()
    }
}

fn all_lines(report: &TotalsReport) -> impl Iterator<Item = Line<'_>> {
    let columns = report.columns.iter().flat_map(|column| Line::of_column(&column.totals));
    [Line::of_rows(&report.rows)].into_iter().chain(columns)
}

fn inputs(report: &TotalsReport) -> Vec<(Phrase<'_>, &Input)> {
    let inputs = [&report.source, &report.target].into_iter().chain(&report.rejects);
    ["source", "target", "rejects"].into_iter().map(Phrase::from).zip(inputs).collect()
}

fn headline(report: &TotalsReport) -> Phrase<'_> {
    let has = |failure| report.failures.contains(&failure);
    let totals = counted(all_lines(report).count() as u64, "total");
    let differing = format!("{} of {totals}", count(all_lines(report).filter(|line| !line.agrees).count() as u64));
    let (broken, all) =
        report.groups.as_ref().map_or((0, 0), |groups| (groups.broken(), groups.broken() + groups.matched));
    let groups = counted(all, "group");
    let outcome = match (has(TotalsFailure::Totals), broken > 0) {
        (true, true) => format!("differ in {differing}, and in {} of {groups}", count(broken)),
        (true, false) => format!("differ in {differing}"),
        (false, true) => format!("agree over all rows, but differ in {} of {groups}", count(broken)),
        _ if has(TotalsFailure::NotNumbers) => "hold values that cannot be summed".to_owned(),
        _ if has(TotalsFailure::Columns) => "do not have the same columns".to_owned(),
        _ if report.rows.source == 0 => "have no rows".to_owned(),
        _ if report.groups.is_some() => format!("agree in {totals}, over all rows and in {groups}"),
        _ => format!("agree in {totals}"),
    };
    let rejects = report.rejects.as_ref().map(|rejects| phrase![" plus ", Piece::Name(&rejects.name)]);
    phrase![Piece::Name(&report.source.name), " and ", Piece::Name(&report.target.name), rejects, " ", outcome]
}

fn tally(groups: &Groups) -> Vec<Part> {
    let parts = [
        ("groups matched", groups.matched, Shade::Sound),
        ("changed", groups.changed, Shade::Broken(BreakKind::Changed)),
        ("only in source", groups.only_in_source, Shade::Broken(BreakKind::OnlyInSource)),
        ("only in target", groups.only_in_target, Shade::Broken(BreakKind::OnlyInTarget)),
    ];
    parts.map(|(label, count, shade)| Part { label: label.to_owned(), count, shade }).into()
}

fn facts(report: &TotalsReport, verdict: Verdict) -> Vec<Phrase<'_>> {
    let (rows, columns) = (&report.rows, report.column_counts);
    let rejected = rows.rejected.map(|rejected| format!(" = {} + {} rejected", count(rows.target), count(rejected)));
    let mut facts: Vec<Phrase> =
        rows.agrees.then(|| phrase![counted(rows.source, "row"), rejected]).into_iter().collect();
    facts.push(match columns.source == columns.target {
        true => counted(columns.source, "column").into(),
        false => format!("{} and {}", count(columns.source), counted(columns.target, "column")).into(),
    });
    let sums: Vec<_> =
        report.columns.iter().filter_map(|column| Some((&column.totals.name, column.totals.sum.as_ref()?))).collect();
    if verdict != Verdict::Fail && (1..=SHOWN_SUMS).contains(&sums.len()) {
        facts.extend(sums.iter().map(|(name, sum)| phrase!["sum of ", Piece::Name(name), " ", grouped(&sum.source)]));
    } else {
        facts.push(counted(sums.len() as u64, "sum").into());
    }
    facts.extend(report.groups.iter().map(|groups| phrase!["by: ", Phrase::names(&groups.by)]));
    facts
}

fn shape(report: &TotalsReport) -> Vec<Phrase<'_>> {
    lone_columns(&report.columns_only_in_source, &report.columns_only_in_target)
}

fn emptiness(report: &TotalsReport) -> Option<Phrase<'static>> {
    let sentence = || phrase!["There is no row to add up. ", Piece::Code("--allow-empty"), " accepts this."];
    report.failures.contains(&TotalsFailure::Empty).then(sentence)
}

/// For each column whose sum leaves values out, the first of them: either where that is `wrong`, or where it is not.
fn strays(report: &TotalsReport, wrong: bool) -> impl Iterator<Item = Phrase<'_>> {
    let is_wrong =
        |column: &TotalledColumn| column.lacks_numbers || column.totals.not_numbers.iter().any(|others| !others.agrees);
    report.columns.iter().filter(move |column| is_wrong(column) == wrong).filter_map(|column| stray(report, column))
}

fn stray<'a>(report: &'a TotalsReport, column: &'a TotalledColumn) -> Option<Phrase<'a>> {
    let (first, others) = (column.first_not_number.as_ref()?, column.totals.not_numbers.as_ref()?);
    let dataset = inputs(report).into_iter().find(|input| input.1.name == first.dataset)?.1;
    let most = others.source.max(others.target + others.rejected.unwrap_or(0));
    let what = if most == 1 {
        "1 value that is no number:".to_owned()
    } else {
        format!("{} values that are no numbers, such as", count(most))
    };
    Some(phrase![
        Piece::Name(&column.totals.name),
        format!(" has {what} "),
        Piece::Value(first.value.as_deref()),
        " in ",
        Piece::Name(&first.dataset),
        ", ",
        input::place(dataset, &first.at),
    ])
}

fn notes(report: &TotalsReport) -> Vec<Phrase<'_>> {
    let columns = || report.columns.iter();
    fn name(column: &TotalledColumn) -> Phrase<'_> {
        Piece::Name(&column.totals.name).into()
    }
    let mut notes: Vec<_> = inputs(report).into_iter().flat_map(|(label, data)| input::notes(label, data)).collect();
    for (label, names) in [("ignored", &report.columns_ignored), ("masked", &report.columns_masked)] {
        notes.extend(listed(label, names.iter().map(|name| Piece::Name(name).into())));
    }
    let is_key = |column: &TotalledColumn| report.groups.iter().any(|groups| groups.by.contains(&column.totals.name));
    let counted_only = columns().filter(|column| column.totals.sum.is_none() && !is_key(column));
    notes.extend(listed("not summed, so only NULLs were counted", counted_only.map(name)));
    notes.extend(strays(report, false));
    let not_finite = |column: &&TotalledColumn| {
        [&column.totals.nan, &column.totals.infinite, &column.totals.negative_infinite].iter().any(|n| n.is_some())
    };
    notes.extend(listed("NaN and infinities were counted apart from the sum", columns().filter(not_finite).map(name)));
    let mut tolerances = BTreeMap::<&str, Vec<Phrase>>::new();
    for (column, tolerance) in columns().filter_map(|column| Some((column, column.tolerance.as_deref()?))) {
        let used = (column.tolerated > 0).then(|| format!(" ({} tolerated)", count(column.tolerated)));
        tolerances.entry(tolerance).or_default().push(phrase![name(column), used]);
    }
    notes.extend(tolerances.into_iter().filter_map(|(within, names)| listed(phrase!["sums compared ", within], names)));
    let renamed =
        columns().filter_map(|column| Some(phrase![name(column), " -> ", Piece::Name(column.target_name.as_ref()?)]));
    notes.extend(listed("paired across names", renamed));
    notes
}

fn findings(report: &TotalsReport) -> Vec<Finding<'_>> {
    let part =
        |label: &str, count| vec![Part { label: label.to_owned(), count, shade: Shade::Broken(BreakKind::Changed) }];
    let differing = || all_lines(report).filter(|line| !line.agrees);
    let number = differing().count() as u64;
    let whole = lines::table("Totals that differ", differing()).map(|table| Finding {
        title: "Over all rows".into(),
        extent: counted(number, "total"),
        parts: Vec::new(),
        summary: Phrase::list(differing().map(|line| line.change())),
        example: Phrase::default(),
        evidence: vec![table],
    });
    let groups = report.groups.iter().filter(|groups| groups.broken() > 0).map(|groups| Finding {
        title: "Groups that break".into(),
        extent: counted(groups.broken(), "group"),
        parts: part("broken", groups.broken()),
        summary: phrase!["by ", Phrase::names(&groups.by)],
        example: groups.examples.first().map(|first| phrase!["first: ", lines::key(groups, first)]).into(),
        evidence: lines::broken_groups(groups).into_iter().collect(),
    });
    whole.into_iter().chain(groups).collect()
}

/// The rows, the set of columns, each column, and the groups.
fn checks(report: &TotalsReport) -> Vec<Check<'_>> {
    fn check<'a, I: Iterator<Item = Line<'a>>>(name: Phrase<'a>, lines: impl Fn() -> I) -> Check<'a> {
        let failures = lines().filter(|line| !line.agrees).map(|line| line.change()).collect();
        Check { group: None, name, failures, evidence: lines::table("Totals", lines()).into_iter().collect() }
    }
    let mut rows = check("rows".into(), || [Line::of_rows(&report.rows)].into_iter());
    rows.failures.extend(emptiness(report));
    let mut checks =
        vec![rows, Check { group: None, name: "columns".into(), failures: shape(report), evidence: Vec::new() }];
    for column in &report.columns {
        let mut check = check(Piece::Name(&column.totals.name).into(), || Line::of_column(&column.totals));
        check.failures.extend(stray(report, column).filter(|_| column.lacks_numbers));
        let groups =
            (column.broken_groups > 0).then(|| format!("differs in {}", counted(column.broken_groups, "group")));
        check.failures.extend(groups.map(Phrase::from));
        checks.push(Check { group: Some("column"), ..check });
    }
    checks.extend(report.groups.iter().map(|groups| Check {
        group: None,
        name: "groups".into(),
        failures: (groups.broken() > 0).then(|| headline(report)).into_iter().collect(),
        evidence: lines::broken_groups(groups).into_iter().collect(),
    }));
    checks
}
