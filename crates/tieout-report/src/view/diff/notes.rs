//! Whatever a diff ignored, tolerated or skipped. A pass means less than it seems unless these are said.

use std::collections::BTreeMap;

use tieout_model::words::{count, counted};
use tieout_model::{ColumnDiff, DiffReport, Failure, Side, TypeChange};

use super::verdict::{allowed_rows, with_types};
use super::{input, input_of};
use crate::show::{Phrase, Piece, phrase};
use crate::view::listed;

pub(super) fn all(diff: &DiffReport) -> Vec<Phrase<'_>> {
    let mut notes: Vec<_> = allowed_rows(diff).into_iter().collect();
    notes.extend(Side::BOTH.into_iter().flat_map(|side| input::notes(side.name(), input_of(diff, side))));
    notes.extend(listed("ignored", diff.columns_ignored.iter().map(|name| Piece::Name(name).into())));
    notes.extend(listed("masked", diff.columns_masked.iter().map(|name| Piece::Name(name).into())));
    notes.extend(diff.relaxations.iter().map(|relaxation| relaxation.as_str().into()));
    notes.extend(tolerances(diff));
    notes.extend(cells(diff, "tolerated", |column| column.tolerated));
    notes.extend(cells(diff, "respelled (one value, written two ways)", |column| column.respelled));
    let estimated = diff.columns.iter().filter(|column| column.causes.iter().any(|cause| cause.estimated));
    notes.extend(listed("causes estimated from a sample", estimated.map(|column| Piece::Name(&column.name).into())));
    notes.extend(renamings(diff));
    notes.extend(types(diff));
    notes.extend(Side::BOTH.into_iter().filter_map(|side| repeated_keys(diff, side)));
    notes.extend(diff.breaks.as_deref().map(|folder| phrase!["every break is in ", Piece::Name(folder)]));
    notes
}

/// One note for each tolerance, since one option often covers many columns.
fn tolerances(diff: &DiffReport) -> impl Iterator<Item = Phrase<'_>> {
    let mut columns = BTreeMap::<&str, Vec<Phrase>>::new();
    for column in &diff.columns {
        if let Some(tolerance) = &column.tolerance {
            columns.entry(tolerance).or_default().push(Piece::Name(&column.name).into());
        }
    }
    columns.into_iter().filter_map(|(tolerance, names)| listed(phrase!["compared ", tolerance], names))
}

/// `12 cells tolerated: a (10), b (2)`.
fn cells<'a>(diff: &'a DiffReport, what: &str, cells_of: fn(&ColumnDiff) -> u64) -> Option<Phrase<'a>> {
    let mut columns: Vec<_> = diff.columns.iter().filter(|column| cells_of(column) > 0).collect();
    columns.sort_by_key(|column| std::cmp::Reverse(cells_of(column)));
    let total = columns.iter().map(|column| cells_of(column)).sum();
    let items = columns.iter().map(|column| {
        phrase![Piece::Name(&column.name), (columns.len() > 1).then(|| format!(" ({})", count(cells_of(column))))]
    });
    listed(format!("{} {what}", counted(total, "cell")), items)
}

/// The columns that have another name in the target.
pub(crate) fn renamings(diff: &DiffReport) -> Option<Phrase<'_>> {
    listed("paired across names", diff.columns.iter().filter_map(renaming))
}

fn renaming(column: &ColumnDiff) -> Option<Phrase<'_>> {
    Some(phrase![Piece::Name(&column.name), " -> ", Piece::Name(column.target_name.as_deref()?)])
}

fn types(diff: &DiffReport) -> impl Iterator<Item = Phrase<'_>> {
    let accepted = (!diff.failures.contains(&Failure::Types))
        .then_some((TypeChange::Different, "types of different kinds, accepted"));
    let changes = [(TypeChange::Narrowed, "types narrowed"), (TypeChange::Widened, "types widened")];
    accepted.into_iter().chain(changes).filter_map(|(change, label)| {
        listed(label, diff.columns.iter().filter(|column| column.types == change).map(with_types))
    })
}

fn repeated_keys(diff: &DiffReport, side: Side) -> Option<Phrase<'static>> {
    let repeated = diff.repeated_keys[side];
    let (keys, rows) = (counted(repeated.keys, "repeated key"), counted(repeated.rows, "row"));
    (repeated.keys > 0).then(|| format!("{}: {keys}, in {rows}", side.name()).into())
}
