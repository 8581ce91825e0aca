//! What the breaks have in common.

use std::collections::{BTreeMap, BTreeSet};

use tieout_model::words::{count, counted, percent};
use tieout_model::{BreakKind, Cause, ColumnDiff, DiffReport, Segment, Side};

use super::cells::cause_label;
use crate::show::{Phrase, Piece, phrase};
use crate::view::Concentration;

/// From this many changed columns on, a reader needs them summed up.
const MANY_COLUMNS: usize = 10;

pub(super) fn patterns<'a>(diff: &'a DiffReport, changed: &[&ColumnDiff]) -> Vec<Phrase<'a>> {
    let of_rows = diff.patterns.iter().map(|pattern| pattern.detail.as_str().into());
    (changed.len() >= MANY_COLUMNS).then(|| across_columns(diff, changed)).into_iter().chain(of_rows).collect()
}

fn across_columns(diff: &DiffReport, changed: &[&ColumnDiff]) -> Phrase<'static> {
    let mut columns = BTreeMap::<Cause, u64>::new();
    for column in changed {
        for cause in column.causes.iter().map(|cause| cause.cause).collect::<BTreeSet<_>>() {
            *columns.entry(cause).or_default() += 1;
        }
    }
    let mut columns: Vec<_> = columns.into_iter().collect();
    columns.sort_by_key(|&(_, number)| std::cmp::Reverse(number));
    let causes = columns.into_iter().map(|(cause, number)| format!("{} in {}", cause_label(cause), count(number)));
    let all = counted(diff.columns.len() as u64, "column");
    phrase![format!("{} of {all} changed: ", count(changed.len() as u64)), Phrase::list(causes), "."]
}

pub(super) fn concentration<'a>(diff: &'a DiffReport, segment: &'a Segment) -> Concentration<'a> {
    let column = diff.columns.iter().find(|column| Some(&column.name) == segment.column.as_ref());
    let total = column.map_or(diff.rows.of(segment.breaks), |column| column.changed).max(segment.rows);
    let noun = match segment.breaks {
        BreakKind::Changed => "changed row",
        BreakKind::OnlyInSource => "missing row",
        BreakKind::OnlyInTarget => "extra row",
    };
    let share = segment.rows as f64 / total.max(1) as f64;
    let subject = match segment.column.as_deref() {
        Some(name) => phrase![counted(total, "row"), " with a change in ", Piece::Name(name)],
        None => counted(total, noun).into(),
    };
    let subject = match segment.rows {
        1 if total == 1 => phrase!["The ", subject],
        rows if rows == total => phrase!["All ", subject],
        rows => phrase![Piece::Count(rows), " of ", subject, format!(" ({})", percent(share))],
    };
    let verb = if segment.rows == 1 { " has " } else { " have " };
    let of_all = share_of_all_rows(segment, segment.breaks.side());
    Concentration {
        sentence: phrase![subject, verb, Piece::Code(&segment.condition), format!(", as do {of_all}.")],
        breaks: segment.breaks,
        shares: [(share, format!("{} of these breaks", percent(share))), (segment.share_of_all_rows, of_all)],
    }
}

fn share_of_all_rows(segment: &Segment, side: Side) -> String {
    // A sample that held none of the rows, or nothing else, does not prove 0% or 100%.
    let share = match segment.share_of_all_rows {
        share if !segment.estimated => percent(share),
        ..=0.0 => "an estimated handful".to_owned(),
        1.0.. => "an estimated vast majority".to_owned(),
        share => format!("an estimated {}", percent(share)),
    };
    format!("{share} of all {} rows", side.name())
}
