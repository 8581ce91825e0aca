//! The verdict of a diff in words: what happened, every reason for it, and what to do.

use tieout_model::words::{count, counted, percent};
use tieout_model::{ColumnDiff, DiffReport, Failure, Recommendation, TypeChange};

use super::type_change;
use crate::show::{Phrase, Piece, phrase};

pub(super) fn headline(diff: &DiffReport) -> Phrase<'_> {
    let has = |failure| diff.failures.contains(&failure);
    let outcome = match diff.rows.matched {
        _ if has(Failure::Rows) => phrase!["differ in ", broken_rows(diff)],
        _ if has(Failure::Columns) => "do not have the same columns".into(),
        _ if has(Failure::Types) => "do not have the same column types".into(),
        _ if diff.health.broken_rows > 0 => phrase!["differ in ", broken_rows(diff)],
        0 => "have no rows".into(),
        1 => "match in their 1 row".into(),
        matched => format!("match in all {} rows", count(matched)).into(),
    };
    phrase![Piece::Name(&diff.source.name), " and ", Piece::Name(&diff.target.name), " ", outcome]
}

/// `3 of 1,000 rows (0.3%)`, and how that stands to the allowance.
fn broken_rows(diff: &DiffReport) -> Phrase<'_> {
    let broken = diff.health.broken_rows;
    let total = counted(diff.rows.matched + broken, "row");
    let standing = if diff.failures.contains(&Failure::Rows) { "over" } else { "within" };
    let allowance = diff.allow.as_deref().map(|allow| format!(", {standing} the allowance of {allow}"));
    phrase![format!("{} of {total} ({})", count(broken), percent(diff.health.broken_share)), allowance]
}

/// Broken rows that are allowed, where another failure took the headline.
pub(super) fn allowed_rows(diff: &DiffReport) -> Option<Phrase<'_>> {
    let is_unsaid = diff.health.broken_rows > 0 && !diff.failures.is_empty() && !diff.failures.contains(&Failure::Rows);
    is_unsaid.then(|| phrase!["broken: ", broken_rows(diff)])
}

pub(super) fn problems(diff: &DiffReport) -> Vec<Phrase<'_>> {
    let retyped = diff.columns.iter().filter(|column| has_failed_type(diff, column));
    let retyped: Vec<_> = retyped.map(with_types).collect();
    let types = (!retyped.is_empty()).then(|| {
        let hint = phrase![". ", Piece::Code("--ignore-types"), " accepts this."];
        phrase!["Types of different kinds: ", Phrase::list(retyped), hint]
    });
    let warnings = diff.warnings.iter().map(|warning| warning.as_str().into());
    lone_columns(diff).into_iter().chain(types).chain(emptiness(diff)).chain(warnings).collect()
}

/// `amount (int64 -> int32)`.
pub(super) fn with_types(column: &ColumnDiff) -> Phrase<'_> {
    phrase![Piece::Name(&column.name), " (", type_change(column), ")"]
}

pub(super) fn has_failed_type(diff: &DiffReport, column: &ColumnDiff) -> bool {
    column.types == TypeChange::Different && diff.failures.contains(&Failure::Types)
}

pub(super) fn lone_columns(diff: &DiffReport) -> Vec<Phrase<'_>> {
    crate::view::lone_columns(&diff.columns_only_in_source, &diff.columns_only_in_target)
}

pub(super) fn emptiness(diff: &DiffReport) -> Option<Phrase<'static>> {
    diff.failures.contains(&Failure::Empty).then(|| {
        phrase!["Neither side has a row, so no data was compared. ", Piece::Code("--allow-empty"), " accepts this."]
    })
}

pub(super) fn advice(diff: &DiffReport) -> Phrase<'_> {
    let share = percent(diff.health.broken_share);
    let advice = match diff.health.recommendation {
        Recommendation::Accept => "accept.".to_owned(),
        Recommendation::Remigrate => format!("remigrate. {share} of rows are broken: fix the cause and reload."),
        _ if diff.failures.contains(&Failure::Rows) => format!("repair. {share} of rows are broken."),
        _ if diff.failures == [Failure::Empty] => "repair. Find out why there are no rows.".to_owned(),
        _ => "repair. The fault is in the columns.".to_owned(),
    };
    phrase!["Recommendation: ", advice]
}
