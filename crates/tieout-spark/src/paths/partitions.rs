//! The columns that folders stand for. To tieout they are text, and Spark guesses their types: it makes 7 of `007`.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::datatypes::{FieldRef, Schema};
use percent_encoding::percent_decode_str;
use tieout_dataset::Dataset;
use tieout_model::names;
use tieout_sql::spark::{Attempt, cannot};
use tieout_values::column::{Kind, Mark, undeclared};

use super::footers::Group;
use super::listing::Listing;
use crate::table::Table;

/// What Hive and Spark call the folder of NULL.
pub const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

pub struct Partitions {
    /// Each one's name, and its values but NULL.
    columns: Vec<(String, BTreeSet<String>)>,
    /// Whether every folder is one's. Spark passes over any other.
    pub are_all_folders: bool,
}

impl Partitions {
    pub fn of(listing: &Listing) -> Attempt<Self> {
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let mut all = Self { columns: Vec::new(), are_all_folders: true };
        for (at, file) in listing.files.iter().enumerate() {
            let named: Vec<_> = file.folders().filter_map(|folder| folder.split_once('=')).collect();
            all.are_all_folders &= named.len() == file.folders().count();
            if at == 0 {
                all.columns = named.iter().map(|(name, _)| (decoded(name), BTreeSet::new())).collect();
            }
            let is_alike = named.iter().map(|(name, _)| decoded(name)).eq(all.columns.iter().map(|it| it.0.clone()));
            if !is_alike || !(all.are_all_folders || all.is_empty()) {
                return cannot("the files do not all lie in the same kinds of partition folder");
            }
            for ((_, values), (_, value)) in all.columns.iter_mut().zip(named) {
                // Spark takes each escape for a character, where several may be the bytes of one.
                if value.contains('%')
                    && !decoded(value).chars().filter(|it| !it.is_ascii()).eq(value.chars().filter(|it| !it.is_ascii()))
                {
                    return cannot("Spark misreads the escapes in the names of partition folders");
                }
                values.extend((value != NULL).then(|| decoded(value)));
            }
        }
        Ok(all)
    }

    pub fn is_empty(&self) -> bool {
        self.columns.is_empty()
    }

    pub fn has(&self, name: &str) -> bool {
        self.columns.iter().any(|column| column.0 == name)
    }

    /// `table` with the zeros that Spark took off its numbers. Refuses one whose folders it changed in any other way.
    pub fn respell(&self, mut table: Table, groups: &[Group]) -> Attempt<Table> {
        // A column that the files have too keeps their type, and has been held against them.
        let is_in_files = |name: &str| groups.iter().any(|group| group.schema.field_with_name(name).is_ok());
        for (name, values) in self.columns.iter().filter(|column| !is_in_files(&column.0)) {
            let Some((column, field)) = table.schema.column_with_name(name) else {
                return cannot(format!("Spark does not see the partition column `{name}`"));
            };
            let is_integer = |width: usize| {
                values
                    .iter()
                    .all(|value| value.parse::<i64>().is_ok_and(|number| format!("{number:0width$}") == *value))
            };
            let width = values.iter().map(String::len).min().unwrap_or(0);
            match Kind::of(field) {
                Kind::Text | Kind::Null | Kind::Date => {}
                Kind::Integer { .. } if is_integer(0) => table.guessed.push(name.clone()),
                Kind::Integer { .. } if is_integer(width) => table = spelled(&table, column, width),
                Kind::Timestamp { .. }
                    if table.options().timezone.is_none()
                        && values.iter().all(|value| value.len() == "2024-01-31 10:00:00".len()) => {}
                Kind::Float(_)
                    if values.iter().all(|value| value.parse::<f64>().is_ok_and(|it| it.to_string() == *value)) => {}
                _ => return cannot(format!("Spark reads the folders of `{name}` as other values than they spell")),
            }
        }
        Ok(table)
    }
}

/// `table` with a `column` of integers as text of at least so many digits.
fn spelled(table: &Table, column: usize, width: usize) -> Table {
    let cell = |at| match table.column(at) {
        cell if at == column => format!("IF({cell} IS NULL, NULL, format_string('%0{width}d', {cell})) AS {cell}"),
        cell => cell,
    };
    let mut fields: Vec<FieldRef> = table.schema.fields().to_vec();
    let cells: Vec<String> = (0..fields.len()).map(cell).collect();
    fields[column] = Arc::new(Mark::Padded.put_on(undeclared(fields[column].name())));
    let mut table = table.with_rows(&format!("SELECT {} FROM {}", cells.join(", "), table.from));
    table.schema = Arc::new(Schema::new(fields));
    table
}

/// Turns the integers of partition folders back into text where they may meet text or folders in another of `datasets`.
/// `month=08` is 8 opposite a number, but it is not `month=8`.
pub fn as_written(datasets: &mut [&mut Arc<dyn Dataset>]) {
    let schemas: Vec<_> = datasets.iter().map(|dataset| dataset.schema().clone()).collect();
    for (own, dataset) in datasets.iter_mut().enumerate() {
        let Some(mut table) = Table::of(&***dataset).cloned() else { continue };
        let others = || schemas.iter().enumerate().filter(|other| other.0 != own).map(|other| other.1.fields());
        for name in std::mem::take(&mut table.guessed) {
            // Without a column of its name, any may be renamed to it.
            let meets =
                |fields: &arrow::datatypes::Fields| match names::find(&name, fields.iter().map(|it| &**it.name())) {
                    Some(at) => Mark::Padded.is_on(&fields[at]) || Kind::of(&fields[at]) == Kind::Text,
                    None => fields.iter().any(|field| Mark::Padded.is_on(field)),
                };
            if let Some((column, _)) = table.schema.column_with_name(&name).filter(|_| others().any(meets)) {
                table = spelled(&table, column, 1);
                **dataset = Arc::new(table.clone());
            }
        }
    }
}
