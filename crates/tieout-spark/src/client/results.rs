//! The rows of one statement, which go on where they stopped if the connection is lost.

use std::sync::Arc;
use std::time::Duration;

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use arrow::ipc::reader::StreamReader;
use tieout_dataset::{Context, arrow_error};
use tieout_model::{Error, Result};
use tonic::{Status, Streaming};
use tonic_prost::{ProstCodec, prost};

use super::messages::*;
use super::{Cluster, is_lost, uuid};

/// A server ends each stream after two minutes, so one that is silent for longer is lost.
const SILENCE: Duration = Duration::from_secs(180);
/// A connection that is lost so often without bringing anything will not bring it.
const MOST_LOSSES: u32 = 10;

/// What Spark declares about a column, where Arrow cannot say it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Declared {
    Plain,
    /// `CHAR(n)`.
    Padded,
    Variant,
}

/// A running statement. To drop it cancels its job.
pub struct Results {
    cluster: Arc<Cluster>,
    context: Context,
    request: Execute,
    stream: Option<Streaming<Executed>>,
    /// Whether the server may have the statement already.
    sent: bool,
    last_response: Option<String>,
    rows: u64,
    complete: bool,
    /// One for each column, once the first batch has come.
    pub declared: Vec<Declared>,
}

impl Results {
    pub(super) fn start(cluster: Arc<Cluster>, plan: Plan, context: &Context) -> Result<Self> {
        let request = Execute {
            session: cluster.session.clone(),
            user: cluster.user(),
            plan: Some(plan),
            client: cluster.address.agent.clone(),
            option: Some(RequestOption { reattach: Some(Reattachable { on: true }) }),
            operation: uuid()?,
            server_session: cluster.server_session.clone(),
        };
        let (context, declared) = (context.clone(), Vec::new());
        Ok(Self {
            cluster,
            context,
            request,
            stream: None,
            sent: false,
            last_response: None,
            rows: 0,
            complete: false,
            declared,
        })
    }

    /// All rows as one batch. For results that are known to be small.
    pub fn whole(&mut self) -> Result<RecordBatch> {
        let batches = self.by_ref().collect::<Result<Vec<_>>>()?;
        let first = batches.first().ok_or_else(|| Error::new("Spark sent a result without columns"))?;
        concat_batches(&first.schema(), &batches).map_err(arrow_error)
    }

    async fn attach<M: prost::Message + 'static>(
        cluster: &Cluster,
        method: &str,
        message: M,
    ) -> Result<Streaming<Executed>, Status> {
        let (mut channel, request, path) = cluster.prepare(method, message);
        Ok(channel.server_streaming(request, path, ProstCodec::default()).await?.into_inner())
    }

    /// The next response, or `None` where the server has ended this stream of them.
    async fn receive(&mut self) -> Result<Option<Executed>, Status> {
        let stream = match &mut self.stream {
            Some(stream) => stream,
            none if std::mem::replace(&mut self.sent, true) => {
                let Execute { session, user, operation, client, server_session, .. } = self.request.clone();
                let after = self.last_response.clone();
                let request = Reattach { session, user, operation, client, after, server_session };
                none.insert(Self::attach(&self.cluster, "ReattachExecute", request).await?)
            }
            none => none.insert(Self::attach(&self.cluster, "ExecutePlan", self.request.clone()).await?),
        };
        stream.message().await
    }

    fn response(&mut self) -> Result<Executed> {
        let (cluster, context, mut losses) = (self.cluster.clone(), self.context.clone(), 0);
        loop {
            let status = match cluster.wait(self.receive(), SILENCE, &context)? {
                Ok(Some(response)) => return Ok(response),
                Ok(None) => None,
                Err(status) => Some(status),
            };
            self.stream = None;
            let Some(status) = status else { continue };
            let never_arrived = self.last_response.is_none() && status.message().contains("OPERATION_NOT_FOUND");
            losses += 1;
            if losses > MOST_LOSSES || !(never_arrived || is_lost(&status)) {
                return Err(cluster.refusal(&status, &context));
            }
            self.sent = !never_arrived;
            cluster.reconnect(&context)?;
        }
    }

    fn batch(&mut self) -> Result<Option<RecordBatch>> {
        while !self.complete {
            let Executed { batch, schema, response, complete, server_session } = self.response()?;
            if server_session.is_some() && server_session != self.cluster.server_session {
                return Err(self.cluster.started_again());
            }
            (self.last_response, self.complete) = (Some(response), complete.is_some());
            if let Some(columns) = schema.and_then(|schema| schema.members) {
                self.declared = columns.members.iter().map(declared).collect();
            }
            let Some(ArrowBatch { rows, data, start }) = batch else { continue };
            let damaged = |why: String| Error::new(format!("the rows that Spark sent cannot be read: {why}"));
            let reader = StreamReader::try_new(&data[..], None).map_err(|error| damaged(error.to_string()))?;
            let schema = reader.schema();
            let batch = reader.collect::<Result<Vec<_>, _>>().and_then(|batches| concat_batches(&schema, &batches));
            let batch = batch.map_err(|error| damaged(error.to_string()))?;
            if batch.num_rows() as u64 != rows || start.is_some_and(|start| start != self.rows) {
                return Err(damaged("some are missing, or came twice".to_owned()));
            }
            self.rows += rows;
            return Ok(Some(batch));
        }
        Ok(None)
    }
}

fn declared(member: &Member) -> Declared {
    match &member.data_type {
        Some(DataType { variant: Some(_), .. }) => Declared::Variant,
        Some(DataType { char: Some(_), .. }) => Declared::Padded,
        _ if member.metadata.contains(r#""__CHAR_VARCHAR_TYPE_STRING":"char("#) => Declared::Padded,
        _ => Declared::Plain,
    }
}

impl Iterator for Results {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        self.batch().inspect_err(|_| self.complete = true).transpose()
    }
}

impl Drop for Results {
    fn drop(&mut self) {
        let Execute { session, user, operation, .. } = std::mem::take(&mut self.request);
        let request = ReleaseExecute { session, user, operation, all: Some(Nothing {}) };
        // Nothing waits for the answer: the end of the session releases whatever this did not.
        if let Some(runtime) = self.cluster.runtime.as_ref().filter(|_| self.sent) {
            runtime.spawn(self.cluster.call::<_, Nothing>("ReleaseExecute", request));
        }
    }
}
