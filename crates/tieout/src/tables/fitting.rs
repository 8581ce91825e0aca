//! Options that were given for all tables and name columns. Each applies to the tables that have its column.

use std::collections::BTreeMap;

use tieout_dataset::arrow::datatypes::Schema;
use tieout_diff::{Path, display_names};
use tieout_model::{DiffRequest, Error, Key, Result, Side, Sides, Tolerance, names};

use super::pairs::Pair;

/// Fits the options to one table after another, and keeps track of the names that none had.
#[derive(Default)]
pub struct Fitting {
    /// Each option and name, with whether some table had it.
    found: BTreeMap<(&'static str, String), bool>,
    /// The columns of all tables so far.
    columns: Vec<String>,
}

impl Fitting {
    /// `request` and `mask`, without whatever names a column that the tables of `pair` lack.
    pub fn fit(
        &mut self,
        request: &DiffRequest,
        mask: &[String],
        pair: &Pair,
        schemas: Sides<&Schema>,
    ) -> (DiffRequest, Vec<String>) {
        let columns = schemas.map(display_names);
        self.columns.extend(columns.iter().flatten().cloned());
        let has = |side: &Side, name: &str| Path::find(name, schemas[*side], &columns[*side]).is_some();
        // The name of the column that `name` means, which may have the table's in front.
        let column = |name: &str, sides: &[Side]| {
            let is_table = |head: &str| pair.names().any(|table| names::loose(table) == names::loose(head));
            let bare = name.match_indices('.').filter(|(at, _)| is_table(&name[..*at])).map(|(at, _)| &name[at + 1..]);
            [name].into_iter().chain(bare).find(|name| sides.iter().any(|side| has(side, name))).map(str::to_owned)
        };
        let mut note = |option, name: &str, fits| *self.found.entry((option, name.to_owned())).or_default() |= fits;
        let mut keep = |option, name: &mut String, sides: &[Side]| {
            let own = column(name, sides);
            note(option, name, own.is_some());
            own.map(|own| *name = own).is_some()
        };

        let (mut request, mut mask) = (request.clone(), mask.to_vec());
        mask.retain_mut(|name| keep("mask", name, &Side::BOTH));
        request.ignore.retain_mut(|name| keep("ignore", name, &Side::BOTH));
        request.types.retain_mut(|(name, _)| keep("type", name, &[Side::Source]));
        request
            .map
            .retain_mut(|(name, partner)| keep("map", name, &[Side::Source]) & keep("map", partner, &[Side::Target]));
        for (option, tolerances) in
            [("abs-tol", &mut request.abs_tol), ("rel-tol", &mut request.rel_tol), ("time-tol", &mut request.time_tol)]
        {
            let fits = |own: &mut Tolerance| own.column.as_mut().is_none_or(|name| keep(option, name, &[Side::Source]));
            tolerances.retain_mut(fits);
        }
        if let Key::Columns(key) = &mut request.key {
            let length = key.len();
            key.retain_mut(|name| keep("key", name, &[Side::Source]));
            if key.len() < length {
                request.key = Key::Infer;
            }
        }
        (request, mask)
    }

    /// An error if an option names a column that no table had. `unread` is the error of a table that might have it.
    pub fn finish(self, unread: Option<&str>) -> Result<()> {
        let Some(((option, name), _)) = self.found.iter().find(|(_, found)| !**found) else { return Ok(()) };
        let error = Error::new(format!("--{option} names the column `{name}`, which no table that was compared has"));
        Err(match (unread, names::closest(name, self.columns.iter().map(String::as_str))) {
            (Some(cause), _) => error.help(format!("one could not be compared: {cause}")),
            (None, Some(closest)) => error.help(format!("the closest name is `{closest}`")),
            (None, None) => error.help("check the name, and that --tables chooses its table"),
        })
    }
}
