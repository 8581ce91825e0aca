//! Which file of a folder a row is in.

use tieout_model::{Side, names};
use tieout_values::Value;

use crate::Case;

/// What a condition calls a row's file.
pub const FILE_COLUMN: &str = "_file";

/// The name of each file of one side, after the position at which it ends.
pub struct Files(Vec<(u64, Value<'static>)>);

impl Files {
    /// The files of a side that has several, and no column that could be taken for them.
    pub fn of(case: &Case, side: Side) -> Option<Self> {
        let files = case.plan.views[side].files();
        let is_taken = case.plan.columns.iter().any(|column| names::loose(&column.names[side]) == FILE_COLUMN);
        (files.len() > 1 && !is_taken).then(|| {
            Self(files.into_iter().map(|(name, positions)| (positions.end, Value::Text(name.into()))).collect())
        })
    }

    pub fn at(&self, position: u64) -> Option<&Value<'static>> {
        self.0.get(self.0.partition_point(|file| file.0 <= position)).map(|file| &file.1)
    }
}
