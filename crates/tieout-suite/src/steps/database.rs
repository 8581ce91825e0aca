//! Changing a test database: `execute`, and the tables that `write` fills.

use std::path::PathBuf;
use std::sync::Arc;

use tieout::arrow::array::Array;
use tieout::arrow::datatypes::Field;
use tieout::column::Kind;
use tieout::dataset::{Dataset, ScanRequest, in_order};
use tieout::yaml::Node;
use tieout::{Error, Result, StepReport, names};
use tieout_connect::write::{Dialect, execute};
use tieout_connect::{TableName, quote};
use tieout_files::write::as_text;

use super::write::{typed, without_casts};
use super::{Action, Reach, Run, judged};
use crate::bind::{Binder, Variables};
use crate::tree::Fields;

/// The most SQL that fills one table. It is sent as one piece, so that the table is filled whole or not at all.
const MOST_BYTES: usize = 16 << 20;

struct Execute {
    database: String,
    statements: Statements,
    variables: Variables,
    is_shared: bool,
}

enum Statements {
    Given(String),
    File(PathBuf),
}

pub fn bind(node: &Node, binder: &Binder) -> Result<Box<dyn Action>> {
    let fields = Fields::of(node, &["database", "sql", "file"])?;
    let database = binder.location(fields.need("database")?)?;
    let is_shared = fields.needed("database", |_| binder.may_change(&database))?;
    let address = binder.session.resolve(&database)?;
    if address.contains('#') {
        return Err(Error::new("statements run on a whole database").help("leave out the `#` and what follows it"));
    }
    Dialect::of(&address)?;
    let statements = match (fields.get("sql"), fields.get("file")) {
        (Some(_), None) => Statements::Given(fields.needed("sql", |sql| {
            let written = sql.text("SQL")?;
            binder.variables.sql(written, false).map(|_| written.to_owned())
        })?),
        (None, Some(file)) => Statements::File(binder.document(file, "SQL file")?.0),
        _ => return Err(Error::new("`execute` takes one of `sql` and `file`")),
    };
    Ok(Box::new(Execute { database, statements, variables: binder.variables.clone(), is_shared }))
}

impl Action for Execute {
    fn run(&self, run: &mut Run) -> Result<Vec<StepReport>> {
        let address = run.session.resolve(&self.database)?;
        let written = match &self.statements {
            Statements::Given(sql) => sql.clone(),
            Statements::File(path) => tieout::yaml::read(path)?,
        };
        let mut statements = self.variables.sql(&written, false)?;
        if statements.contains('\\') && backslashes_escape(&address, run)? {
            statements = self.variables.sql(&written, true)?;
        }
        execute(&address, &statements, run.context()).map(|()| vec![judged(Vec::new())])
    }

    fn reach(&self) -> Reach {
        if self.is_shared { Reach::Others } else { Reach::Test }
    }
}

/// Whether a backslash in a text is an escape. It is in MySQL, unless the server is set otherwise.
fn backslashes_escape(address: &str, run: &Run) -> Result<bool> {
    const ASK: &str = "select 1 as escapes from dual where @@global.sql_mode not like '%NO_BACKSLASH_ESCAPES%'";
    let mut escapes = false;
    if Dialect::of(address)? == Dialect::Mysql {
        let answer = tieout_connect::connect(address, run.context())?.query(ASK, &Default::default(), run.context())?;
        in_order(&*answer, ScanRequest::all(&*answer, run.context()), |batch| {
            escapes |= !batch.is_empty();
            Ok(true)
        })?;
    }
    Ok(escapes)
}

/// Makes `rows` the only rows of a table, which is made if it is not there.
pub fn fill(address: &str, table: &TableName, rows: Arc<dyn Dataset>, run: &Run) -> Result<()> {
    let dialect = Dialect::of(address)?;
    let (mark, settings) = match dialect {
        Dialect::Mysql => {
            ('`', "SET NAMES utf8mb4, sql_mode = 'STRICT_ALL_TABLES,NO_BACKSLASH_ESCAPES', time_zone = '+00:00';")
        }
        Dialect::Postgres => ('"', "SET timezone = 'UTC';"),
        _ => ('"', ""),
    };
    let mut script = settings.to_owned();
    let (name, rows, known) = match existing(address, table, run)? {
        Some((table, known)) => (table.quoted(mark), without_casts(rows), known),
        None => {
            let (name, rows) = (table.quoted(mark), typed(rows, run)?);
            let columns = rows
                .schema()
                .fields()
                .iter()
                .map(|own| format!("{} {}", quote(own.name(), mark), type_of(own, dialect)));
            script += &format!("CREATE TABLE {name} ({});", columns.collect::<Vec<_>>().join(", "));
            (name, rows, Vec::new())
        }
    };
    let fields = rows.schema().fields();
    let spelt =
        |own: &str| quote(names::find(own, known.iter().map(String::as_str)).map_or(own, |index| &known[index]), mark);
    let columns = fields.iter().map(|field| spelt(field.name())).collect::<Vec<_>>().join(", ");
    script += &format!("BEGIN; DELETE FROM {name};");
    in_order(&*rows, ScanRequest::all(&*rows, run.context()), |batch| {
        let batch = batch.without_blank()?;
        let texts: Vec<_> =
            batch.columns.iter().zip(fields).map(|(array, field)| (as_text(array, field), Kind::of(field))).collect();
        let row = |row: usize| {
            let cells = texts.iter().map(|(texts, kind)| {
                if texts.is_null(row) { "NULL".to_owned() } else { literal(texts.value(row), *kind, dialect) }
            });
            format!("({})", cells.collect::<Vec<_>>().join(", "))
        };
        if !batch.is_empty() {
            script += &format!(
                "INSERT INTO {name} ({columns}) VALUES {};",
                Vec::from_iter((0..batch.len()).map(row)).join(", ")
            );
        }
        match script.len() > MOST_BYTES {
            true => Err(Error::new("the rows are over 16 MB, too many to write to a table")
                .help("`run` the database's own loader")),
            false => Ok(true),
        }
    })?;
    execute(address, &(script + "COMMIT"), run.context())
}

/// The table as the database spells it, with the names of its columns, if it is there.
fn existing(address: &str, table: &TableName, run: &Run) -> Result<Option<(TableName, Vec<String>)>> {
    if !tieout_connect::handles(address)
        || address.strip_prefix("sqlite:").is_some_and(|path| !std::path::Path::new(path).exists())
    {
        return Ok(None);
    }
    let database = tieout_connect::connect(address, run.context())?;
    let tables = database.tables()?;
    let spelt = table.find_in(&tables).map_or(table, |index| &tables[index]);
    let columns =
        |dataset: Arc<dyn Dataset>| dataset.schema().fields().iter().map(|field| field.name().clone()).collect();
    Ok(database.table(spelt, &Default::default(), run.context()).ok().map(|dataset| (spelt.clone(), columns(dataset))))
}

fn type_of(field: &Field, dialect: Dialect) -> String {
    match (Kind::of(field), dialect) {
        (Kind::Boolean, _) => "BOOLEAN".to_owned(),
        (Kind::Integer { .. }, _) => "BIGINT".to_owned(),
        (Kind::Decimal { precision, scale }, _) => format!("DECIMAL({}, {})", precision.clamp(38, 65), scale.max(0)),
        (Kind::Float(_), _) => "DOUBLE PRECISION".to_owned(),
        (Kind::Date, _) => "DATE".to_owned(),
        (Kind::Timestamp { .. }, Dialect::Mysql) => "DATETIME(6)".to_owned(),
        (Kind::Timestamp { zoned: true, .. }, Dialect::Postgres) => "TIMESTAMPTZ".to_owned(),
        (Kind::Timestamp { .. }, _) => "TIMESTAMP".to_owned(),
        _ => "TEXT".to_owned(),
    }
}

/// A value as text in quotes, which each database reads as the type of its column.
fn literal(text: &str, kind: Kind, dialect: Dialect) -> String {
    match (kind, dialect) {
        (Kind::Boolean, _) => text.to_owned(),
        (Kind::Timestamp { .. }, Dialect::Mysql) => quote(text.trim_end_matches('Z'), '\''),
        // This form does not depend on a setting, which would take hold only after the whole script has been parsed.
        (_, Dialect::Postgres) => format!("E{}", quote(&text.replace('\\', r"\\"), '\'')),
        _ => quote(text, '\''),
    }
}
