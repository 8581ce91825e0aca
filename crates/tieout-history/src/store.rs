//! The file, and writing to it.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior, params};
use tieout_model::{Error, Result, TestReport, Verdict, metric};

/// Where results are kept unless the user says otherwise.
pub const DEFAULT_FILE: &str = ".tieout/history.db";

const FORMAT: i32 = 1;
/// `tieo`, which tells a history from any other SQLite file.
const APPLICATION: i32 = 0x7469_656f;
/// How long a run waits for others to finish writing.
const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) const VERDICTS: [(&str, Verdict); 4] =
    [("pass", Verdict::Pass), ("warn", Verdict::Warn), ("fail", Verdict::Fail), ("error", Verdict::Error)];

/// An open history.
pub struct Store {
    path: PathBuf,
    pub(crate) connection: Connection,
}

impl Store {
    /// Opens a history, and makes it if it is not there.
    pub fn create(path: &Path) -> Result<Self> {
        let folder = path.parent().unwrap_or(Path::new(""));
        std::fs::create_dir_all(folder).map_err(|error| failure(path, error))?;
        if path == Path::new(DEFAULT_FILE) && !path.exists() {
            std::fs::write(folder.join(".gitignore"), "*\n").map_err(|error| failure(path, error))?;
        }
        let mut store = Self::connect(path, OpenFlags::SQLITE_OPEN_CREATE)?;
        store.lay_out().map_err(|error| failure(path, error))?;
        store.check()?;
        store.log_ahead().map_err(|error| failure(path, error))?;
        Ok(store)
    }

    /// Opens a history that is there.
    pub fn open(path: &Path) -> Result<Self> {
        if !path.exists() {
            let help = "run `tieout test` in this folder first, or name a history with --history";
            return Err(Error::new(format!("there is no history at {}", path.display())).help(help));
        }
        let store = Self::connect(path, OpenFlags::empty())?;
        store.check().map(|()| store)
    }

    fn connect(path: &Path, flags: OpenFlags) -> Result<Self> {
        // A whole path cannot be taken for a URI, or for the database in memory.
        let whole = std::path::absolute(path).map_err(|error| failure(path, error))?;
        let connection = Connection::open_with_flags(whole, flags | OpenFlags::SQLITE_OPEN_READ_WRITE);
        let connection = connection.and_then(|open| open.busy_timeout(PATIENCE).map(|()| open));
        Ok(Self { path: path.to_owned(), connection: connection.map_err(|error| failure(path, error))? })
    }

    /// Gives an empty file its tables.
    fn lay_out(&mut self) -> rusqlite::Result<()> {
        let writing = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        if writing.query_row("SELECT count(*) = 0 FROM sqlite_schema", [], |row| row.get(0))? {
            writing.execute_batch(include_str!("schema.sql"))?;
            writing.execute_batch(&format!("PRAGMA application_id = {APPLICATION}; PRAGMA user_version = {FORMAT}"))?;
        }
        writing.commit()
    }

    fn check(&self) -> Result<()> {
        let query = "SELECT * FROM pragma_application_id, pragma_user_version";
        match self.connection.query_row(query, [], |row| Ok((row.get(0)?, row.get(1)?))).map_err(self.failed())? {
            (APPLICATION, FORMAT) => Ok(()),
            (APPLICATION, newer) => {
                Err(failure(&self.path, format!("its format is {newer}, and this tieout knows {FORMAT}"))
                    .help("use a newer tieout"))
            }
            _ => Err(failure(&self.path, "it is another program's database").help("name another file")),
        }
    }

    /// With a log, a commit survives the end of the process without waiting for the disk.
    fn log_ahead(&self) -> rusqlite::Result<()> {
        let started = Instant::now();
        loop {
            // SQLite does not wait for its turn to change this.
            match self.connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL") {
                Err(error)
                    if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && started.elapsed() < PATIENCE =>
                {
                    std::thread::sleep(Duration::from_millis(5));
                }
                result => return result,
            }
        }
    }

    /// Adds a test. With `accepted`, runs before it no longer count as usual.
    pub fn add(&mut self, test: &TestReport, accepted: bool) -> Result<()> {
        let word = |verdict| VERDICTS.iter().find(|known| known.1 == verdict).map(|known| known.0);
        let at = format!("{:.0}", jiff::Timestamp::now());
        let file = self.key_of(&test.file);
        let mut add = || {
            let writing = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let case = test.case.as_deref().unwrap_or_default();
            let row = params![file, test.base_name(), case, at, word(test.verdict), test.seconds, accepted];
            let id = writing.prepare("INSERT INTO tests VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)")?.insert(row)?;
            for (step, verdict) in test.steps.iter().filter_map(|step| Some((step, step.verdict?))) {
                let row = params![id, step.name, word(verdict)];
                let id = writing.prepare("INSERT INTO steps VALUES (NULL, ?, ?, ?)")?.insert(row)?;
                let metrics = step.metrics.iter().map(|(name, value)| (name.as_str(), *value));
                for (name, value) in metrics.chain([(metric::SECONDS, step.seconds)]).filter(|own| own.1.is_finite()) {
                    writing.prepare("REPLACE INTO metrics VALUES (?, ?, ?)")?.execute(params![id, name, value])?;
                }
            }
            writing.commit()
        };
        add().map_err(self.failed())
    }

    pub(crate) fn failed(&self) -> impl Fn(rusqlite::Error) -> Error {
        |error| failure(&self.path, error)
    }

    /// One name for a file, wherever tieout is run from: its path in its git checkout, or else from the history.
    pub(crate) fn key_of(&self, file: &str) -> String {
        let whole = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let (path, history) = (whole(file.as_ref()), whole(&self.path));
        let checkout = path.ancestors().find(|folder| folder.join(".git").exists());
        let root = checkout.or(history.ancestors().find(|folder| path.starts_with(folder)));
        let relative = root.and_then(|root| path.strip_prefix(root).ok()).unwrap_or(&path);
        relative.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
    }
}

fn failure(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::new(format!("cannot use the history {}: {cause}", path.display())).in_file(path.display())
}
