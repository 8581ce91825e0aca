//! What the tests of PostgreSQL, MariaDB and MySQL share.

pub mod behaviour;
pub mod cells;
pub mod faults;
pub mod keys;
pub mod narrowing;
mod relay;
pub mod types;

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub use relay::Relay;
use tieout::{DiffReport, DiffRequest, Key, Narrowing, Session};

use crate::support::findings;

pub const PASSWORD: &str = "tieout-test-secret";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Engine {
    Postgres,
    Mariadb,
    Mysql,
}

impl Engine {
    /// Its name in `scripts/servers`.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// A variable that the script sets for it, such as `TIEOUT_MYSQL_CA` for `_CA`.
    pub fn variable(self, suffix: &str) -> String {
        let name = format!("TIEOUT_{}{suffix}", self.name().to_uppercase());
        std::env::var(&name).unwrap_or_else(|_| panic!("{name} is not set; run scripts/servers {}", self.name()))
    }

    /// The first for PostgreSQL, and the second for the others.
    pub fn either<T>(self, postgres: T, mysql: T) -> T {
        if self == Engine::Postgres { postgres } else { mysql }
    }
}

/// A database of one test's own.
pub struct Db {
    pub engine: Engine,
    pub port: u16,
    pub name: String,
}

impl Db {
    pub fn new(engine: Engine) -> Self {
        Self::on(engine, engine.variable("").rsplit([':', '/']).nth(1).unwrap().parse().unwrap())
    }

    pub fn on(engine: Engine, port: u16) -> Self {
        static MADE: AtomicUsize = AtomicUsize::new(0);
        let name = format!("test_{}_{}", std::process::id(), MADE.fetch_add(1, Relaxed));
        let db = Self { engine, port, name };
        db.client("tieout", &format!("drop database if exists {0}; create database {0};", db.name)).unwrap();
        db
    }

    /// Runs statements through the database's own client, in UTC and with standard quotes.
    pub fn run(&self, sql: &str) -> &Self {
        let settings = self.engine.either(
            "set timezone = 'UTC'; set datestyle = 'ISO, MDY'; set intervalstyle = 'postgres';",
            "set names utf8mb4, time_zone = '+00:00', sql_select_limit = 1000000, \
             sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES,ALLOW_INVALID_DATES,STRICT_ALL_TABLES';",
        );
        self.client(&self.name, &format!("{settings} {sql};")).unwrap_or_else(|error| panic!("{error}"));
        self
    }

    fn client(&self, database: &str, sql: &str) -> Result<(), String> {
        let words = self.engine.either(
            format!("psql -Xq -v ON_ERROR_STOP=1 -h 127.0.0.1 -p {} -U tieout {database}", self.port),
            format!("mariadb --no-defaults --binary-mode -h 127.0.0.1 -P {} -u tieout {database}", self.port),
        );
        let words: Vec<&str> = words.split(' ').collect();
        let mut client = Command::new(words[0]);
        client.args(&words[1..]).envs([
            ("PGPASSWORD", PASSWORD),
            ("MYSQL_PWD", PASSWORD),
            ("PGCLIENTENCODING", "UTF8"),
        ]);
        let mut client = client.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let written = client.stdin.take().unwrap().write_all(sql.as_bytes());
        let output = client.wait_with_output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        let said = said.lines().filter(|line| line.len() < 400).collect::<Vec<_>>().join("\n");
        if output.status.success() && written.is_ok() { Ok(()) } else { Err(said) }
    }

    /// A `FROM` item whose column `n` counts from 1 to `last`, which is at most 100,000.
    pub fn numbers(&self, last: u32) -> String {
        let digits = (0..10).map(|digit| format!("select {digit} as d")).collect::<Vec<_>>().join(" union all ");
        let tables = ["a", "b", "c", "d", "e"].map(|name| format!("({digits}) as {name}")).join(", ");
        let all = format!("select 1 + a.d + 10 * b.d + 100 * c.d + 1000 * d.d + 10000 * e.d as n from {tables}");
        format!("(select n from ({all}) as every_number where n <= {last} order by n) as numbers")
    }

    /// The URL of the database, with this `login`, through this `port`.
    pub fn url_as(&self, login: &str, port: u16) -> String {
        format!("{}://{login}@127.0.0.1:{port}/{}", self.engine.either("postgres", "mysql"), self.name)
    }

    /// The URL of the database, and then `rest`, such as `#orders`.
    pub fn at(&self, rest: &str) -> String {
        self.via(self.port, rest)
    }

    pub fn via(&self, port: u16, rest: &str) -> String {
        self.url_as(&format!("tieout:{PASSWORD}"), port) + rest
    }
}

impl Drop for Db {
    fn drop(&mut self) {
        // The test may have stopped its server.
        let _ = self.client("tieout", &format!("drop database {}{};", self.name, self.engine.either(" (force)", "")));
    }
}

/// A diff by the key `id`.
pub fn request(source: &str, target: &str) -> DiffRequest {
    let mut request = DiffRequest::new(source, target);
    request.key = Key::of(["id"]);
    request
}

pub fn read_in_full(request: &DiffRequest) -> DiffReport {
    let mut request = request.clone();
    request.narrowing = Narrowing::Never;
    findings(&Session::default(), &request)
}

/// The findings under `--narrow`, and the source's notes on how it went.
pub fn try_narrowed(request: &DiffRequest) -> (DiffReport, String) {
    let mut request = request.clone();
    request.narrowing = Narrowing::Always;
    let mut diff = findings(&Session::default(), &request);
    let notes = diff.source.notes.join("; ");
    for input in [&mut diff.source, &mut diff.target] {
        input.notes.retain(|note| !note.contains("narrowed"));
    }
    (diff, notes)
}

/// The findings of a diff that did not fall back on the full read.
pub fn narrowed(request: &DiffRequest) -> DiffReport {
    let (diff, notes) = try_narrowed(request);
    assert!(notes.starts_with("narrowed: fetched"), "{notes}");
    diff
}

/// The tests that every engine must pass.
macro_rules! tests_of {
    ($engine:expr) => {
        $crate::servers::sql::tests_of!($engine,
            behaviour::a_wrong_password_and_a_missing_table_are_errors,
            behaviour::passwords_come_from_where_the_usual_client_finds_them,
            behaviour::tls_trusts_what_it_is_told_to,
            behaviour::nothing_can_be_written,
            behaviour::any_name_is_quoted,
            behaviour::a_suite_fills_and_changes_tables,
            behaviour::a_server_that_stops_in_mid_read_is_an_error,
            behaviour::writes_during_the_read_are_not_seen,
            behaviour::only_the_needed_columns_and_rows_are_fetched,
            behaviour::a_query_means_what_it_does_to_the_servers_own_client,
            behaviour::a_condition_chooses_the_same_rows_as_in_a_file,
            behaviour::the_answer_is_the_same_under_any_limits,
            faults::each_fault_is_found,
            faults::each_fault_is_found_by_narrowing,
            keys::a_sample_follows_foreign_keys,
            types::every_type_ties_out_with_parquet,
            types::the_smallest_change_is_found,
            narrowing::the_report_is_that_of_the_full_read,
            narrowing::any_key_will_do,
            narrowing::rows_that_only_look_alike_are_told_apart,
            narrowing::it_falls_back_and_says_why
        );
    };
    ($engine:expr, $($module:ident::$test:ident),*) => {
        $(
            #[test]
            #[ignore = "needs a server"]
            fn $test() {
                $crate::servers::sql::$module::$test($engine);
            }
        )*
    };
}
pub(crate) use tests_of;
