//! One connection, and what its errors mean.

use futures::TryStreamExt;
use tieout_base::{Error, Result};
use tieout_dataset::Context;
use tokio::task::JoinHandle;
use tokio_postgres::config::SslMode;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, SimpleQueryMessage, Statement};

use super::copy::Decoder;
use super::settings::Target;
use crate::server::{Gatherer, Runner, causes, lost};

pub struct Connection {
    /// The client, and the task that moves its messages. `None` once it is closing.
    link: Option<(Client, JoinHandle<Result<(), tokio_postgres::Error>>)>,
    runner: Runner,
    /// The server's major version.
    pub version: u32,
    pub is_utf8: bool,
}

impl Connection {
    pub fn open(target: &Target, context: &Context) -> Result<Self> {
        let (runner, tls) = (Runner::new(context)?, target.tls.connector()?);
        let (link, version, is_utf8) = runner.run(async {
            let mut first = None;
            for &mode in target.modes {
                let mut config = target.config.clone();
                let attempt = tokio::time::timeout(target.patience, config.ssl_mode(mode).connect(tls.clone()));
                match attempt.await.map_err(|_| Error::new("cannot connect: the server does not answer"))? {
                    Ok((client, connection)) => {
                        let version = connection.parameter("server_version").unwrap_or_default();
                        let major = version.split(|letter: char| !letter.is_ascii_digit()).next().unwrap_or_default();
                        let (version, is_utf8) =
                            (major.parse().unwrap_or(0), connection.parameter("server_encoding") == Some("UTF8"));
                        return Ok(((client, tokio::spawn(connection)), version, is_utf8));
                    }
                    Err(error) if hangs_on_tls(&error, mode) => first = first.or(Some(error)),
                    Err(error) => return Err(refusal(&error, target)),
                }
            }
            Err(first.map_or_else(|| Error::internal("there is no way to connect"), |error| refusal(&error, target)))
        })?;
        Ok(Self { link: Some(link), runner, version, is_utf8 })
    }

    fn client(&self) -> Result<&Client> {
        self.link.as_ref().map(|link| &link.0).ok_or_else(|| Error::internal("the connection is closed"))
    }

    /// Runs statements.
    pub fn execute(&self, statements: &str) -> Result<()> {
        self.texts(statements).map(drop)
    }

    /// The rows of a query of tieout's own, as text. NULL is empty.
    pub fn texts(&self, query: &str) -> Result<Vec<Vec<String>>> {
        let client = self.client()?;
        let messages = self.runner.run(async { client.simple_query(query).await.map_err(failure) })?;
        let cells = |message: SimpleQueryMessage| match message {
            SimpleQueryMessage::Row(row) => Some(
                (0..row.len()).map(|cell| row.try_get(cell).ok().flatten().unwrap_or_default().to_owned()).collect(),
            ),
            _ => None,
        };
        Ok(messages.into_iter().filter_map(cells).collect())
    }

    /// Has the server check one statement, without running it.
    pub fn prepare(&self, statement: &str) -> Result<Statement> {
        let client = self.client()?;
        self.runner.run(async { client.prepare(statement).await.map_err(failure) })
    }

    /// Reads all rows of `query`.
    pub fn copy(&self, query: &str, rows: &mut Gatherer) -> Result<()> {
        let (client, statement) = (self.client()?, format!("copy ({query}) to stdout (format binary)"));
        self.runner.run(async {
            let (messages, mut decoder) = (client.copy_out(&statement).await.map_err(failure)?, Decoder::default());
            let mut messages = std::pin::pin!(messages);
            while let Some(message) = messages.try_next().await.map_err(failure)? {
                decoder.read(&message, rows)?;
            }
            decoder.finish()
        })
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if let Some((client, task)) = self.link.take() {
            drop(client);
            self.runner.close(task);
        }
    }
}

/// Whether the other choice about TLS might be let in.
fn hangs_on_tls(error: &tokio_postgres::Error, mode: SslMode) -> bool {
    error.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION)
        || (mode == SslMode::Prefer && error.to_string().contains("TLS"))
}

fn refusal(error: &tokio_postgres::Error, target: &Target) -> Error {
    let cause = error.as_db_error().map_or_else(|| causes(error), |error| error.message().to_owned());
    let refusal = Error::new(format!("cannot connect: {cause}"));
    match &target.unused_file {
        Some(reason) if cause.contains("password") => refusal.help(reason),
        None if cause.contains("password") => refusal.help("give the password in PGPASSWORD or ~/.pgpass"),
        _ if cause.contains("TLS") => refusal.help("check sslmode and sslrootcert, and the host's name"),
        _ => refusal.help("check the host, the port, the user and the database, and that the server is running"),
    }
}

fn failure(error: tokio_postgres::Error) -> Error {
    let Some(error) = error.as_db_error() else { return lost(&causes(&error)) };
    let failure = Error::new(format!("the server says: {}", error.message()));
    match error.hint() {
        _ if error.code().code().starts_with("57P") => lost(error.message()),
        _ if error.message().contains("row-level security") => {
            failure.help("the user sees only some rows; to compare just those, write #sql:select * from TABLE")
        }
        Some(hint) => failure.help(hint),
        None => failure,
    }
}
