//! One connection, and what its errors mean.

use mysql_async::prelude::Queryable;
use mysql_async::{Conn, DriverError, Row, SslOpts};
use tieout_base::{Error, Result};
use tieout_dataset::Context;

use super::settings::Target;
use super::types::push;
use crate::server::{Gatherer, Runner, causes, lost};

/// The modes that say what the text of a query means, which stay as the server has them. Without `ANSI_QUOTES`, a name in
/// double quotes would be a text that is the same in every row. No SQL of tieout's own depends on them.
const SYNTAX_MODES: [&str; 4] = ["ANSI_QUOTES", "PIPES_AS_CONCAT", "NO_BACKSLASH_ESCAPES", "HIGH_NOT_PRECEDENCE"];

/// The warnings of a result that was cut short: by `GROUP_CONCAT`, by `max_allowed_packet`, and by MariaDB's limits on
/// recursion and on the rows that are examined.
const CUT_SHORT: [&str; 3] = ["1260", "1301", "1931"];

/// Whatever else could change how a value reads, or cut a result short.
const SETTINGS: [&str; 2] = [
    "set names utf8mb4, time_zone = '+00:00', sql_select_limit = 18446744073709551615, \
     sql_auto_is_null = 0, sql_quote_show_create = 1, lc_time_names = 'en_US', group_concat_max_len = 4294967295, \
     net_write_timeout = 3600",
    "set session transaction isolation level repeatable read, read only",
];

pub struct Connection {
    /// `None` once it is closing.
    conn: Option<Conn>,
    runner: Runner,
}

impl Connection {
    /// A connection that can only read.
    pub fn open(target: &Target, context: &Context) -> Result<Self> {
        let mut connection = Self::plain(target, context)?;
        let kept = SYNTAX_MODES.map(|mode| format!("if(find_in_set('{mode}', @@sql_mode), '{mode}', null)"));
        connection.execute(&format!("set sql_mode = concat_ws(',', {})", kept.join(", ")))?;
        SETTINGS.iter().try_for_each(|settings| connection.execute(settings))?;
        Ok(connection)
    }

    /// A connection as the server gives it.
    pub fn plain(target: &Target, context: &Context) -> Result<Self> {
        let runner = Runner::new(context)?;
        let connect = async {
            match Conn::new(target.options.clone()).await {
                Err(mysql_async::Error::Driver(DriverError::NoClientSslFlagFromServer)) if target.may_be_plain => {
                    Conn::new(target.options.clone().ssl_opts(None::<SslOpts>)).await
                }
                result => result,
            }
        };
        let conn = runner.run(async {
            let answer = tokio::time::timeout(target.patience, connect).await;
            answer.map_err(|_| Error::new("cannot connect: the server does not answer"))?.map_err(refusal)
        })?;
        Ok(Self { conn: Some(conn), runner })
    }

    fn parts(&mut self) -> Result<(&mut Conn, &Runner)> {
        Ok((self.conn.as_mut().ok_or_else(|| Error::internal("the connection is closed"))?, &self.runner))
    }

    /// Runs statements, up to the first that fails.
    pub fn execute(&mut self, statements: &str) -> Result<()> {
        let (conn, runner) = self.parts()?;
        runner.run(async { conn.query_drop(statements).await.map_err(failure) })
    }

    /// The rows of a statement of tieout's own, as text. NULL is empty.
    pub fn texts(&mut self, statement: &str) -> Result<Vec<Vec<String>>> {
        let (conn, runner) = self.parts()?;
        let rows: Vec<Row> = runner.run(async { conn.query(statement).await.map_err(failure) })?;
        let text = |value| match value {
            mysql_async::Value::Bytes(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
            _ => String::new(),
        };
        Ok(rows.into_iter().map(|row| row.unwrap().into_iter().map(text).collect()).collect())
    }

    /// The columns of one statement, which is not run.
    pub fn describe(&mut self, statement: &str) -> Result<Vec<mysql_async::Column>> {
        let (conn, runner) = self.parts()?;
        runner.run(async {
            let prepared = conn.prep(statement).await.map_err(failure)?;
            let (columns, parameters) = (prepared.columns().to_vec(), prepared.num_params());
            conn.close(prepared).await.map_err(failure)?;
            if parameters > 0 { Err(Error::new("tieout runs only queries without parameters")) } else { Ok(columns) }
        })
    }

    /// An error if the server has warned that it cut the last result short.
    pub fn check_whole(&mut self) -> Result<()> {
        if self.parts()?.0.get_warnings() == 0 {
            return Ok(());
        }
        match self.texts("show warnings")?.iter().find(|warning| CUT_SHORT.contains(&&*warning[1])) {
            Some(warning) => Err(Error::new(format!("the server cut the result short: {}", warning[2]))
                .help("raise that limit on the server, or ask for less")),
            None => Ok(()),
        }
    }

    /// Reads all rows of `query`. A prepared statement is always just one, and its floats come with all their bits.
    pub fn read(&mut self, query: &str, rows: &mut Gatherer) -> Result<()> {
        let (conn, runner) = self.parts()?;
        runner.run(async {
            let prepared = conn.prep(query).await.map_err(failure)?;
            let mut result = conn.exec_iter(&prepared, ()).await.map_err(failure)?;
            while let Some(row) = result.next().await.map_err(failure)? {
                let mut bytes = 0;
                for (value, cells) in row.unwrap().into_iter().zip(&mut rows.columns) {
                    bytes += if let mysql_async::Value::Bytes(bytes) = &value { bytes.len() + 4 } else { 8 };
                    push(value, cells).ok_or_else(|| cells.misfit())?;
                }
                rows.end_row(bytes)?;
            }
            result.drop_result().await.map_err(failure)?;
            conn.close(prepared).await.map_err(failure)
        })
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if let Some(conn) = self.conn.take() {
            self.runner.close(conn.disconnect());
        }
    }
}

fn cause(error: &mysql_async::Error) -> String {
    match error {
        mysql_async::Error::Server(error) => error.message.clone(),
        error => causes(error).replace("Input/output error: ", ""),
    }
}

fn refusal(error: mysql_async::Error) -> Error {
    let cause = cause(&error);
    Error::new(format!("cannot connect: {cause}")).help(match () {
        () if cause.contains("password") => "check the user, and give the password in MYSQL_PWD or ~/.my.cnf",
        () if cause.contains("certificate") || cause.contains("SSL") => {
            "check ssl-mode and ssl-ca, and the host's name"
        }
        () => "check the host, the port, the user and the database, and that the server is running",
    })
}

fn failure(error: mysql_async::Error) -> Error {
    // The server is shutting down, or has killed the connection.
    const ENDED: [u16; 2] = [1053, 1927];
    match error {
        mysql_async::Error::Server(error) if ENDED.contains(&error.code) => lost(&error.message),
        mysql_async::Error::Server(error) => Error::new(format!("the server says: {}", error.message)),
        error => lost(&cause(&error)),
    }
}
