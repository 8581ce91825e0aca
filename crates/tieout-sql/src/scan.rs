//! A table's rows for DataFusion: read on all threads, and handed over in the dataset's order.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, TableType};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use futures::{Stream, StreamExt, TryStreamExt};
use tieout_dataset::storage::lock;
use tieout_dataset::{Context, Part, next_batch};
use tieout_model::{Error, Result};
use tokio::sync::mpsc::{Receiver, Sender, channel};

use crate::error::{Planned, carry};
use crate::table::{Chosen, Table};

/// How many batches a thread may read before those ahead of them have been taken.
const BATCHES_AHEAD: usize = 4;

/// The batches of one part.
type Batches = Receiver<Result<RecordBatch>>;

/// A table in DataFusion's catalog.
#[derive(Debug)]
pub struct Provider {
    pub table: Arc<Table>,
    pub context: Context,
}

#[async_trait]
impl TableProvider for Provider {
    fn schema(&self) -> SchemaRef {
        self.table.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    async fn scan(
        &self,
        _: &dyn Session,
        projection: Option<&Vec<usize>>,
        _: &[Expr],
        limit: Option<usize>,
    ) -> Planned<Arc<dyn ExecutionPlan>> {
        let indices = projection.cloned().unwrap_or_else(|| (0..self.table.columns.len()).collect());
        let reader = Reader { chosen: self.table.choose(indices).map_err(carry)?, context: self.context.clone() };
        let schema = reader.chosen.schema.clone();
        Ok(Arc::new(StreamingTableExec::try_new(schema, vec![Arc::new(reader)], None, [], false, limit)?))
    }
}

#[derive(Debug, Clone)]
struct Reader {
    chosen: Chosen,
    context: Context,
}

impl PartitionStream for Reader {
    fn schema(&self) -> &SchemaRef {
        &self.chosen.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let reader = self.clone();
        let parts = futures::stream::once(async move { reader.start() }).try_flatten();
        Box::pin(RecordBatchStreamAdapter::new(
            self.chosen.schema.clone(),
            parts.map_ok(drain).try_flatten().map_err(carry),
        ))
    }
}

fn drain<T>(mut receiver: Receiver<T>) -> impl Stream<Item = T> + Send
where
    T: Send,
{
    futures::stream::poll_fn(move |waker| receiver.poll_recv(waker)).fuse()
}

impl Reader {
    /// Starts threads that read for as long as the stream is kept.
    fn start(self) -> Result<impl Stream<Item = Result<Batches>>> {
        let (parts, receiver) = channel(self.context.threads);
        let read = move || self.guard(&parts, || self.read(&parts));
        std::thread::Builder::new()
            .spawn(read)
            .map_err(|error| Error::new(format!("cannot start a thread: {error}")))?;
        Ok(drain(receiver))
    }

    /// Runs `work`, and sends on its error or its panic. A channel that merely closed would pass for the data's end.
    fn guard<T: Send>(&self, sender: &Sender<Result<T>>, work: impl FnOnce() -> Result<()>) {
        let done = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        if let Err(error) = done.unwrap_or_else(|_| Err(Error::internal("a reader panicked"))) {
            // If nobody listens, nobody needs the rows.
            let _ = sender.blocking_send(Err(error));
        }
    }

    fn read(&self, parts: &Sender<Result<Batches>>) -> Result<()> {
        let scan = self.chosen.table.dataset.scan(self.chosen.request(&self.context))?;
        let (turn, blank) = (Mutex::new(()), AtomicU64::new(0));
        // Parts are queued in the order in which they are taken.
        let next = || {
            let _turn = lock(&turn);
            let (part, (sender, receiver)) = (scan.next_part()?, channel(BATCHES_AHEAD));
            parts.blocking_send(Ok(receiver)).ok().map(|()| (part, sender))
        };
        let work = |_| {
            while let Some((part, sender)) = next() {
                self.guard(&sender, || self.read_part(part, &sender, &blank));
            }
        };
        self.context.on_threads(self.context.threads, work).map(drop)
    }

    fn read_part(&self, mut part: Part, sender: &Sender<Result<RecordBatch>>, blank: &AtomicU64) -> Result<()> {
        let table = &self.chosen.table;
        while let Some(batch) = next_batch(&mut part, &*table.dataset, &self.context)? {
            self.context.progress().advance(batch.len());
            let skipped = batch.blank.len() as u64;
            table.blank.fetch_max(blank.fetch_add(skipped, Relaxed) + skipped, Relaxed);
            if sender.blocking_send(Ok(self.chosen.convert(&batch.without_blank()?)?)).is_err() {
                break;
            }
        }
        Ok(())
    }
}
