//! The options of the commands that make a table: `tieout dedupe` and `tieout sql`.

use std::path::PathBuf;

use tieout::{DedupeRequest, Result, SqlRequest, names};

use crate::words::{assignments, columns, data};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  tieout dedupe orders.csv --key id --keep last --out latest.parquet")]
pub struct DedupeArgs {
    /// The data: a file, a folder, a table, or - for standard input
    pub data: String,
    /// The file to write: .parquet, .xlsx, .csv, .tsv, .jsonl or .json
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Rows are copies when these columns are equal [default: all columns]
    #[arg(short, long, value_name = "COLS")]
    key: Vec<String>,
    /// Which copy to keep
    #[arg(long, value_name = "first|last", default_value = "first")]
    keep: String,
    /// Set a reading option, as for diff
    #[arg(long, value_name = "NAME=VALUE")]
    read: Vec<String>,
}

impl DedupeArgs {
    pub fn request(&self) -> Result<DedupeRequest> {
        let mut request = DedupeRequest::new(data(&self.data, &self.read)?, &self.out);
        (request.key, request.keep) = (columns(&self.key)?, self.keep.parse()?);
        Ok(request)
    }
}

const SQL_EXAMPLES: &str = r#"Examples:
  tieout sql "select region, sum(amount) from orders group by 1" --table orders=orders.csv
  tieout sql "select * from 'breaks/changed.parquet' where _cause = 'unexplained'" --out rest.csv"#;

#[derive(clap::Args)]
#[command(after_help = SQL_EXAMPLES)]
pub struct SqlArgs {
    /// One query. It may name a file in single quotes
    pub query: String,
    /// Give a dataset a name
    #[arg(long, value_name = "NAME=DATA")]
    table: Vec<String>,
    /// Write the result to a file: .parquet, .xlsx, .csv, .tsv, .jsonl or .json
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Set a reading option for every dataset, as for diff
    #[arg(long, value_name = "NAME=VALUE")]
    read: Vec<String>,
}

impl SqlArgs {
    pub fn locations(&self) -> Vec<&str> {
        self.table.iter().filter_map(|table| Some(names::split_assignment(table).ok()?.1)).collect()
    }

    pub fn request(&self) -> Result<SqlRequest> {
        let mut request = SqlRequest::new(&self.query);
        request.tables = assignments(&self.table, "--table NAME=DATA", |location| data(location, &self.read))?;
        request.read = data("", &self.read)?.read;
        request.out.clone_from(&self.out);
        Ok(request)
    }
}
