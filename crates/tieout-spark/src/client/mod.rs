//! A client of Spark Connect: one session, in which statements run and views are made.

mod address;
mod messages;
mod results;

use std::future::Future;
use std::pin::pin;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use arrow::ipc::writer::StreamWriter;
use hyper::http::uri::PathAndQuery;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::{Client, connect::HttpConnector};
use hyper_util::rt::TokioExecutor;
use tieout_dataset::storage::lock;
use tieout_dataset::{Context, arrow_error};
use tieout_model::{Error, Result};
use tokio::runtime::Runtime;
use tonic::client::Grpc;
use tonic::{Code, Request, Status};
use tonic_prost::{ProstCodec, prost};

pub use self::address::{Address, Limits, SCHEME};
pub use self::messages::Files;
use self::messages::*;
pub use self::results::{Declared, Results};

/// The session's settings, so that no answer depends on the cluster's own.
const SETTINGS: [(&str, &str); 21] = [
    ("spark.sql.ansi.enabled", "true"),
    ("spark.sql.session.timeZone", "UTC"),
    ("spark.sql.timestampType", "TIMESTAMP_LTZ"),
    ("spark.sql.caseSensitive", "false"),
    ("spark.sql.parser.escapedStringLiterals", "false"),
    ("spark.sql.variable.substitute", "false"),
    ("spark.sql.legacy.charVarcharAsString", "false"),
    ("spark.sql.legacy.literal.pickMinimumPrecision", "true"),
    ("spark.sql.decimalOperations.allowPrecisionLoss", "false"),
    // Spark could otherwise pass over a file, or over a column that only some files have, without a word.
    ("spark.sql.files.ignoreCorruptFiles", "false"),
    ("spark.sql.files.ignoreMissingFiles", "false"),
    ("spark.sql.parquet.mergeSchema", "true"),
    ("spark.sql.orc.mergeSchema", "true"),
    ("spark.sql.parquet.inferTimestampNTZ.enabled", "true"),
    ("spark.sql.parquet.int96TimestampConversion", "false"),
    ("spark.sql.parquet.int96RebaseModeInRead", "CORRECTED"),
    ("spark.sql.parquet.datetimeRebaseModeInRead", "CORRECTED"),
    // The first few rows of each kind are then chosen before a shuffle, not after it.
    ("spark.sql.optimizer.windowGroupLimitThreshold", "1000001"),
    ("spark.sql.execution.arrow.useLargeVarTypes", "false"),
    ("spark.sql.execution.arrow.compression.codec", "zstd"),
    ("spark.sql.execution.arrow.maxRecordsPerBatch", "16384"),
];

/// How often a wait looks whether the run was cancelled.
const GLANCE: Duration = Duration::from_millis(100);
/// How long a server may take to open a session, and to end one.
const GREETING: Duration = Duration::from_secs(120);
const FAREWELL: Duration = Duration::from_secs(5);

/// The format that gives a row for each file: its `path`, its `length` and its `content`.
pub const BYTES: &str = "binaryFile";

/// Every session that may still be open.
static SESSIONS: Mutex<Vec<Weak<Cluster>>> = Mutex::new(Vec::new());

/// What to do before the next session is opened.
static PREPARE: Mutex<Option<fn()>> = Mutex::new(None);

/// Has `prepare` run once, before this process first opens a session. A front end can then see to [`release_all`], and
/// pay nothing in a run that needs no cluster.
pub fn on_first_session(prepare: fn()) {
    *lock(&PREPARE) = Some(prepare);
}

/// Cancels the jobs of every session of this process, and ends those sessions. For a process that is about to die.
pub fn release_all() {
    let open: Vec<_> = lock(&SESSIONS).iter().filter_map(Weak::upgrade).collect();
    open.iter().for_each(|cluster| cluster.release());
}

/// Is told each statement before it is sent.
pub type Listener = Arc<dyn Fn(&str) + Send + Sync>;

type Channel = Grpc<Client<HttpsConnector<HttpConnector>, tonic::body::Body>>;

/// A session on a cluster. Its views and its jobs end with it.
pub struct Cluster {
    pub address: Address,
    session: String,
    /// Its settings beside [`SETTINGS`].
    settings: &'static [(&'static str, &'static str)],
    /// The server's own name for the session. It tells if the server was started again, without the settings.
    server_session: Option<String>,
    channel: Mutex<Channel>,
    runtime: Option<Runtime>,
    views: AtomicU64,
    listener: Option<Listener>,
}

impl Cluster {
    pub fn connect(address: Address, listener: Option<Listener>, context: &Context) -> Result<Arc<Self>> {
        Self::open(address, &[], listener, context)
    }

    /// Another session, which has these `settings` too.
    pub fn beside(&self, settings: &'static [(&str, &str)], context: &Context) -> Result<Arc<Self>> {
        Self::open(self.address.clone(), settings, self.listener.clone(), context)
    }

    fn open(
        address: Address,
        settings: &'static [(&str, &str)],
        listener: Option<Listener>,
        context: &Context,
    ) -> Result<Arc<Self>> {
        lock(&PREPARE).take().into_iter().for_each(|prepare| prepare());
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let runtime = runtime.map_err(|error| Error::new(format!("cannot open a connection: {error}")))?;
        let mut cluster = Self {
            channel: Mutex::new(channel(&address)?),
            address,
            session: uuid()?,
            settings,
            server_session: None,
            runtime: Some(runtime),
            views: AtomicU64::new(0),
            listener,
        };
        let answer = cluster.configure(GREETING, context)?;
        cluster.server_session = answer.map_err(|status| cluster.refusal(&status, context))?.server_session;
        let cluster = Arc::new(cluster);
        let mut sessions = lock(&SESSIONS);
        sessions.retain(|session| session.strong_count() > 0);
        sessions.push(Arc::downgrade(&cluster));
        Ok(cluster)
    }

    fn configure(&self, patience: Duration, context: &Context) -> Result<Result<Configured, Status>> {
        let pairs = SETTINGS.iter().chain(self.settings);
        let pairs = pairs.map(|&(key, value)| Pair { key: key.to_owned(), value: value.to_owned() }).collect();
        let request = Configure {
            session: self.session.clone(),
            user: self.user(),
            operation: Some(Configuring { set: Some(Pairs { pairs }) }),
            client: self.address.agent.clone(),
        };
        self.wait(self.call("Config", request), patience, context)
    }

    /// Waits until the server answers on a new connection, and still has the session.
    fn reconnect(&self, context: &Context) -> Result<()> {
        let (start, patience) = (Instant::now(), self.limits().retry);
        loop {
            std::thread::sleep(GLANCE * 3);
            *lock(&self.channel) = channel(&self.address)?;
            let error = match self.configure(patience.max(FAREWELL), context)? {
                Ok(answer) if answer.server_session == self.server_session => return Ok(()),
                Ok(_) => self.started_again(),
                Err(status) if is_lost(&status) && start.elapsed() < patience => continue,
                Err(status) => self.refusal(&status, context),
            };
            return Err(error.help("run again once the server is back"));
        }
    }

    fn started_again(&self) -> Error {
        Error::new(format!("{} was started again, and has lost the work", self.address.name))
    }

    pub fn limits(&self) -> Limits {
        self.address.limits
    }

    /// Starts a query.
    pub fn query(self: &Arc<Self>, sql: &str, context: &Context) -> Result<Results> {
        self.tell(sql);
        self.query_quietly(sql, context)
    }

    /// The same for one that only asks what there is, and that `--explain` leaves out.
    pub fn query_quietly(self: &Arc<Self>, sql: &str, context: &Context) -> Result<Results> {
        Results::start(self.clone(), Plan { root: Some(Relation::of_sql(sql)), command: None }, context)
    }

    /// Runs a statement that writes.
    pub fn execute(self: &Arc<Self>, sql: &str, context: &Context) -> Result<()> {
        self.tell(sql);
        self.command(Command { sql: Some(Sql { query: sql.to_owned() }), view: None }, context)
    }

    /// Gives a query a name in the session. Spark lists its files now, so every later statement reads the same ones.
    pub fn view(self: &Arc<Self>, sql: &str, context: &Context) -> Result<String> {
        self.name(Relation::of_sql(sql), Some(sql), context)
    }

    /// The same for some files.
    pub fn read(self: &Arc<Self>, files: Files, context: &Context) -> Result<String> {
        let paths = tieout_model::words::counted(files.paths.len() as u64, "path");
        let told = format!("/* {} at {paths}, from {} on */", files.format, files.paths.first().map_or("", |it| it));
        let told = Some(&*told).filter(|_| files.format != BYTES);
        self.name(Relation::of_files(files), told, context)
    }

    /// The same for lines of text: each one's `value`, and what Spark knows of its `file`.
    pub fn read_lines(self: &Arc<Self>, files: Files, context: &Context) -> Result<String> {
        self.name(Relation::of_files(files).select(&["value", "_metadata AS file"]), None, context)
    }

    /// Sends rows up, and gives their name in the session.
    pub fn upload(self: &Arc<Self>, schema: &SchemaRef, batches: &[RecordBatch], context: &Context) -> Result<String> {
        let mut writer = StreamWriter::try_new(Vec::new(), schema).map_err(arrow_error)?;
        // A server stops reading at the first batch without rows, and needs at least one batch.
        let filled: Vec<&RecordBatch> = batches.iter().filter(|batch| batch.num_rows() > 0).collect();
        let empty = RecordBatch::new_empty(schema.clone());
        let sent = if filled.is_empty() { vec![&empty] } else { filled };
        sent.iter().try_for_each(|batch| writer.write(batch)).map_err(arrow_error)?;
        let local = Some(LocalRelation { data: writer.into_inner().map_err(arrow_error)? });
        let rows = tieout_model::words::counted(batches.iter().map(|batch| batch.num_rows() as u64).sum(), "row");
        self.name(Relation { local, ..Relation::default() }, Some(&format!("/* {rows} sent up */")), context)
    }

    fn name(self: &Arc<Self>, relation: Relation, told: Option<&str>, context: &Context) -> Result<String> {
        let name = format!("tieout_{}", self.views.fetch_add(1, Relaxed) + 1);
        told.iter().for_each(|told| self.tell(&format!("CREATE TEMPORARY VIEW {name} AS {told}")));
        let view = Some(CreateView { input: Some(relation), name: name.clone() });
        self.command(Command { view, sql: None }, context).map(|()| name)
    }

    fn command(self: &Arc<Self>, command: Command, context: &Context) -> Result<()> {
        let results = Results::start(self.clone(), Plan { root: None, command: Some(command) }, context)?;
        results.into_iter().try_for_each(|batch| batch.map(drop))
    }

    fn tell(&self, sql: &str) {
        self.listener.iter().for_each(|listener| listener(sql));
    }

    fn user(&self) -> Option<User> {
        Some(User { id: self.address.user.clone() })
    }

    /// A channel, and the request and the path for a `method`.
    fn prepare<M>(&self, method: &str, message: M) -> (Channel, Request<M>, PathAndQuery) {
        let mut request = Request::new(message);
        *request.metadata_mut() = self.address.headers.clone();
        let path = format!("/spark.connect.SparkConnectService/{method}").parse().expect("a method's name is a path");
        (lock(&self.channel).clone(), request, path)
    }

    fn call<M, A>(&self, method: &str, message: M) -> impl Future<Output = Result<A, Status>> + use<M, A>
    where
        M: prost::Message + 'static,
        A: prost::Message + Default + 'static,
    {
        let (mut channel, request, path) = self.prepare(method, message);
        async move { Ok(channel.unary(request, path, ProstCodec::default()).await?.into_inner()) }
    }

    /// Waits for `work`, until the run is cancelled. The calling thread may belong to another runtime.
    fn wait<T>(
        &self,
        work: impl Future<Output = Result<T, Status>>,
        patience: Duration,
        context: &Context,
    ) -> Result<Result<T, Status>> {
        let _inside = self.runtime.as_ref().map(Runtime::enter);
        let mut work = pin!(work);
        futures::executor::block_on(tokio::task::unconstrained(async {
            for _ in 0..patience.div_duration_f64(GLANCE) as u64 {
                context.check()?;
                if let Ok(answer) = tokio::time::timeout(GLANCE, &mut work).await {
                    return Ok(answer);
                }
            }
            Ok(Err(Status::unavailable("it does not answer")))
        }))
    }

    /// The error for what the server, or the way to it, has said.
    fn refusal(&self, status: &Status, context: &Context) -> Error {
        let causes = std::iter::successors(std::error::Error::source(status), |cause| cause.source());
        let said = self.address.discreet(&causes.last().map_or(status.message().to_owned(), ToString::to_string));
        // Plans and stack traces follow the first paragraph.
        let said = said.split(['\n']).next().unwrap_or_default().split(" SQLSTATE").next().unwrap_or_default();
        let name = &self.address.name;
        match status.code() {
            Code::Unauthenticated | Code::PermissionDenied => Error::new(format!("{name} refused the token: {said}"))
                .help("give it as in sc://host:port/;token=TOKEN, or in SPARK_CONNECT_AUTHENTICATE_TOKEN"),
            _ if is_lost(status) => Error::new(format!("cannot reach {name}: {said}")).help(match () {
                () if said.contains("certificate") => "SSL_CERT_FILE names a file of authorities to trust",
                () => "check that a Spark Connect server listens there, and whether it needs ;use_ssl=true",
            }),
            _ if !context.mask.is_empty() => {
                let class = said.strip_prefix('[').and_then(|said| said.split_once(']')).map_or("an error", |it| it.0);
                Error::new(format!("Spark stopped with {class}"))
                    .help("the reason could quote data; run it without --mask to see it")
            }
            _ => Error::new(format!("Spark says: {}", said.chars().take(600).collect::<String>())),
        }
    }

    /// Ends the session. The server then cancels its jobs and drops its views.
    fn release(&self) {
        let request = ReleaseSession { session: self.session.clone(), user: self.user() };
        // A server that is gone has nothing to release, and one that is slow ends idle sessions by itself.
        let _ = self.wait(self.call::<_, Nothing>("ReleaseSession", request), FAREWELL, &Context::default());
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.release();
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

/// Whether the connection failed, rather than the work. Spark's own errors come with details.
fn is_lost(status: &Status) -> bool {
    let of_transport = matches!(status.code(), Code::Unknown | Code::Internal | Code::Cancelled);
    // A gateway may ask for another try, or end a stream that it finds too long.
    matches!(status.code(), Code::Unavailable | Code::DeadlineExceeded)
        || String::from_utf8_lossy(status.details()).contains("google.rpc.RetryInfo")
        || (of_transport && status.details().is_empty())
        || status.message().contains("INVALID_CURSOR.DISCONNECTED")
}

fn channel(address: &Address) -> Result<Channel> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(Duration::from_secs(20)));
    tcp.set_keepalive(Some(Duration::from_secs(60)));
    let mut roots = rustls::RootCertStore::empty();
    if address.uses_tls() {
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    }
    let tls = rustls::ClientConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()));
    let tls = tls.with_safe_default_protocol_versions().map_err(Error::internal)?;
    let tls = tls.with_root_certificates(roots).with_no_client_auth();
    let connector =
        HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http().enable_http2().wrap_connector(tcp);
    let mut client = Client::builder(TokioExecutor::new());
    let client = client.http2_only(true).http2_max_header_list_size(1 << 20).build(connector);
    Ok(Grpc::with_origin(client, address.origin.clone()).max_decoding_message_size(i32::MAX as usize))
}

/// A fresh random number.
pub fn random() -> Result<u64> {
    getrandom::u64().map_err(|error| Error::new(format!("the system gives no random numbers: {error}")))
}

fn uuid() -> Result<String> {
    Ok(tieout_values::Value::Uuid(u128::from(random()?) << 64 | u128::from(random()?)).to_string())
}
