//! The options of the commands that hold a source against a target: `tieout diff` and `tieout totals`.

/// The name of an option, and each value that it was given.
pub type Given<'a> = (&'static str, &'a [String]);

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Filters {
    /// Take only the rows that meet a SQL condition
    #[arg(long = "where", value_name = "SQL", help_heading = "Rows", allow_hyphen_values = true)]
    filter: Option<String>,
    /// The same, for the source only
    #[arg(long, value_name = "SQL", help_heading = "Rows", allow_hyphen_values = true)]
    where_source: Option<String>,
    /// The same, for the target only
    #[arg(long, value_name = "SQL", help_heading = "Rows", allow_hyphen_values = true)]
    where_target: Option<String>,
}

impl Filters {
    pub fn given(&self) -> [Given<'_>; 3] {
        [("where", &self.filter), ("where-source", &self.where_source), ("where-target", &self.where_target)]
            .map(|(name, sql)| (name, sql.as_slice()))
    }

    pub fn sql(&self) -> impl Iterator<Item = &str> {
        self.given().into_iter().flat_map(|given| given.1).map(String::as_str)
    }
}

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Pairing {
    /// Leave these columns out
    #[arg(long, value_name = "COLS", help_heading = "Columns")]
    ignore: Vec<String>,
    /// Pair a source column with a target column of another name
    #[arg(long, value_name = "SOURCE=TARGET", help_heading = "Columns")]
    map: Vec<String>,
    /// Read a column of text as text, integer, number, boolean, date, timestamp, time, uuid or json
    #[arg(long = "type", value_name = "COL=TYPE", help_heading = "Columns")]
    types: Vec<String>,
}

impl Pairing {
    pub fn given(&self) -> [Given<'_>; 3] {
        [("ignore", &self.ignore), ("map", &self.map), ("type", &self.types)]
    }
}

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Reading {
    /// Set a reading option: format, delimiter, quote, escape, header, names, skip, footer, nulls, encoding,
    /// decimal, date-format or timezone
    #[arg(long, value_name = "NAME=VALUE", help_heading = "Reading")]
    read: Vec<String>,
    /// The same, for the source only
    #[arg(long, value_name = "NAME=VALUE", help_heading = "Reading")]
    read_source: Vec<String>,
    /// The same, for the target only
    #[arg(long, value_name = "NAME=VALUE", help_heading = "Reading")]
    read_target: Vec<String>,
}

impl Reading {
    pub fn given(&self) -> [Given<'_>; 3] {
        [("read", &self.read), ("read-source", &self.read_source), ("read-target", &self.read_target)]
    }
}
