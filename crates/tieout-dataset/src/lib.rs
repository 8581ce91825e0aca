//! What every source of rows is, and the machinery that all work on rows shares.
//!
//! A [`Dataset`] yields [`Batch`]es in parallel parts. A [`Context`] holds the threads, the memory limit and the
//! means to cancel. A [`Partitioner`] sorts blocks into partitions, on disk once its budget is spent.

mod batch;
mod context;
mod dataset;
mod held;
mod needs;
mod partition;
mod remote;
mod row_set;
mod rows;
pub mod sample;
mod scatter;
mod spool;
pub mod storage;
pub mod survey;
pub mod vector;
mod view;

pub use arrow;
pub use batch::{Batch, Meter, Positions, Records};
pub use context::{Context, Progress, panic_message};
pub use dataset::{Dataset, Part, Parts, Scan, ScanRequest, Size, collect, for_each_batch, head, in_order, next_batch};
pub use held::{Held, Picked};
pub use needs::Needs;
pub use partition::{Block, Partitioner};
pub use remote::{Check, Literal, Remote, Test, Wanted, slots_of};
pub use row_set::RowSet;
pub use rows::{RowWriter, Rows};
pub use scatter::Scatter;
pub use spool::{spool, spool_only};
pub use view::{Selector, View};

/// The error for an Arrow kernel that refused arrays of tieout's own making.
pub fn arrow_error(error: arrow::error::ArrowError) -> tieout_base::Error {
    match error {
        arrow::error::ArrowError::OffsetOverflowError(_) => {
            tieout_base::Error::new("a few thousand values of one column hold more than 2 GB together")
                .help("leave that column out with --ignore")
        }
        error => tieout_base::Error::internal(error),
    }
}
