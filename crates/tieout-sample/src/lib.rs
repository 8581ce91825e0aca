//! Small sets of real rows that cover large ones.
//!
//! A table's profile and rules give its *model*, which splits each field into *blocks*. One scan finds a *witness* for
//! each combination of blocks that occurs, and leaves a few thousand candidates. A search that reads no data then chooses
//! a [`cover`] among them. Queries add the rows that tell their cases apart, and references the rows that are referred to.

mod cluster;
mod cover;
mod fill;
mod key;
mod links;
mod model;
mod pseudonym;
mod queries;
mod report;
mod run;
mod selection;
mod table;
mod tuples;
mod update;
mod witnesses;
mod write;

use arrow::array::{Array, BooleanArray};
use arrow::buffer::BooleanBuffer;
use tieout_check::Column;
use tieout_model::rules::Check;
use tieout_profile::Profile;

pub use crate::cluster::{Cluster, Fetched};
pub use crate::cover::cover;
use crate::model::Model;
pub use crate::run::{sample, sample_on};
pub use crate::table::{ForeignKey, Table, table_name};
pub use crate::tuples::Tuples;
pub use crate::witnesses::Row;
use crate::witnesses::Witnesses;

/// What all the rows of a table show.
struct Studied {
    profile: Profile,
    model: Model,
    witnesses: Witnesses,
    dependencies: Vec<Check>,
    /// Where only some rows came from a cluster, those that were drawn by lot.
    drawn: Option<Vec<u64>>,
}

/// The indices of the whole columns that hold these, in rising order.
fn indices<'c>(columns: impl IntoIterator<Item = &'c Column>) -> Vec<usize> {
    let indices: std::collections::BTreeSet<usize> = columns.into_iter().map(|column| column.index).collect();
    indices.into_iter().collect()
}

/// Where a condition is true, rather than false or NULL.
fn truth(condition: &BooleanArray) -> BooleanBuffer {
    condition.nulls().map_or(condition.values().clone(), |known| known.inner() & condition.values())
}
