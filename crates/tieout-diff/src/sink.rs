//! Where breaks go.

use arrow::array::ArrayRef;
use bytemuck::{Pod, Zeroable};
use tieout_model::{Result, Side, Sides};

/// A key that several rows of one side have.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub struct Repeat {
    /// The position of the first of them.
    pub first: u64,
    /// How many they are.
    pub rows: u64,
}

/// Receives every break of a diff exactly once, from any thread and in any order. Rows are named by position.
///
/// A diff may have to start again, as when a late row overturns a guess. It then drops its sink and makes another.
pub trait Sink: Sync {
    /// Pairs of rows in which a cell differs.
    fn changed_rows(&self, rows: Sides<&[u64]>) -> Result<()>;

    /// Cells that differ in one column of the plan, with their rows.
    fn changed_cells(&self, column: usize, rows: Sides<Vec<u64>>, cells: Sides<ArrayRef>) -> Result<()>;

    /// Rows without a partner.
    fn only_in(&self, side: Side, rows: &[u64]) -> Result<()>;

    /// Keys that repeat.
    fn repeated(&self, side: Side, keys: Vec<Repeat>) -> Result<()>;
}

/// The sink for a diff of which only the counts are wanted.
impl Sink for () {
    fn changed_rows(&self, _: Sides<&[u64]>) -> Result<()> {
        Ok(())
    }

    fn changed_cells(&self, _: usize, _: Sides<Vec<u64>>, _: Sides<ArrayRef>) -> Result<()> {
        Ok(())
    }

    fn only_in(&self, _: Side, _: &[u64]) -> Result<()> {
        Ok(())
    }

    fn repeated(&self, _: Side, _: Vec<Repeat>) -> Result<()> {
        Ok(())
    }
}
