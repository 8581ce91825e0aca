//! What every database offers.

use std::sync::Arc;

use tieout_base::{Error, ReadOptions, Result};
use tieout_dataset::{Context, Dataset, Needs};

use crate::{Choice, TableName};

/// An open database, which is only ever read.
///
/// Its datasets name themselves in [`Dataset::input`] by their address without its credentials, and give their
/// [`Dataset::primary_key`]. They may outlive it. One whose second scan could differ from its first says so in
/// [`Dataset::is_repeatable`].
pub trait Database: Send + Sync {
    /// Its tables, without views or the system's own, in order of name. A table that a bare name reaches has no
    /// schema in its name.
    fn tables(&self) -> Result<Vec<TableName>>;

    /// A table or a view. [`TableName::find_in`] gives the rule for its name, and the error for a missing one.
    fn table(&self, name: &TableName, options: &ReadOptions, context: &Context) -> Result<Arc<dyn Dataset>>;

    /// The same for work that reads only the columns that it `needs`. A database that reads a table as it opens it
    /// leaves the others [unfetched](Needs::unfetched), but for those of the primary key.
    fn table_for(
        &self,
        name: &TableName,
        _needs: &Needs,
        options: &ReadOptions,
        context: &Context,
    ) -> Result<Arc<dyn Dataset>> {
        self.table(name, options, context)
    }

    /// The result of a query in the database's own language.
    fn query(&self, query: &str, options: &ReadOptions, context: &Context) -> Result<Arc<dyn Dataset>>;

    /// The table or the query that was chosen, for work that reads only the columns that it `needs`.
    fn open(
        &self,
        choice: &Choice,
        needs: &Needs,
        options: &ReadOptions,
        context: &Context,
    ) -> Result<Arc<dyn Dataset>> {
        match choice {
            Choice::Table(name) => self.table_for(name, needs, options, context),
            Choice::Query(query) => self.query(query, options, context),
            Choice::Whole => {
                let example = self.tables()?.first().map_or("orders".to_owned(), TableName::to_string);
                Err(Error::new("this is a whole database, and one table is needed")
                    .help(format!("add the table's name, as in #{example}, or #sql: and a query")))
            }
        }
    }
}
