//! A request resolved against a schema: which columns are compared, counted and written.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field};
use tieout_dataset::{Dataset, Selector, View};
use tieout_diff::{Path, display_names, masked_by};
use tieout_model::{Error, Result, names};

use crate::ROW_COUNT;

/// The part that each column plays.
#[non_exhaustive]
pub struct Layout {
    /// The data. It can be read again.
    pub dataset: Arc<dyn Dataset>,
    /// The parts of the key, and after them the counts if there are any.
    pub compared: View,
    /// Where each part of the key stands.
    pub key: Vec<Selector>,
    /// Their names.
    pub key_names: Vec<String>,
    /// The column of counts that the data already has.
    pub counts: Option<usize>,
    /// The columns that are copied to the output.
    pub copied: Vec<usize>,
    /// For each written column, the count last, whether it is masked.
    pub masked: Vec<bool>,
}

impl Layout {
    /// The layout under a `key`, which is all columns if it is empty. No row is read.
    pub fn new(dataset: Arc<dyn Dataset>, key: &[String], mask: &[String]) -> Result<Self> {
        let (schema, data) = (dataset.schema(), dataset.input().name);
        let columns = display_names(schema);
        let unknown = |name: &str| names::unknown_column(&data, name, columns.iter().map(String::as_str));

        let (counts, copied): (Vec<usize>, Vec<usize>) =
            (0..columns.len()).partition(|&column| names::loose(schema.field(column).name()) == ROW_COUNT);
        if counts.len() > 1 {
            let error = Error::new(format!("{data} has more than one column `{ROW_COUNT}`"));
            return Err(error.in_file(&data).help("rename all but the one that counts its rows"));
        }
        let counts = counts.first().copied();

        let part = |name: &String| match Path::find(name, schema, &columns).ok_or_else(|| unknown(name))? {
            path if path.in_list => {
                Err(Error::new(format!("the key `{name}` reaches into a list")).help("name the whole list"))
            }
            path if Some(path.column) == counts => {
                Err(Error::new(format!("`{ROW_COUNT}` is added up, so it cannot be part of the key")))
            }
            path => {
                let members = path.members.iter().map(|member| member.1.name());
                Ok((path.selector(), members.fold(columns[path.column].clone(), |name, inner| name + "." + inner)))
            }
        };
        let (mut selectors, key_names): (Vec<Selector>, Vec<String>) = match key {
            [] => copied.iter().map(|&column| (column.into(), columns[column].clone())).unzip(),
            key => key.iter().map(part).collect::<Result<_>>()?,
        };
        let key = selectors.clone();
        selectors.extend(counts.map(Selector::from));

        let mut hidden = vec![false; columns.len()];
        for name in mask {
            let found = Some(masked_by(name, schema)).filter(|found| !found.is_empty());
            found.ok_or_else(|| unknown(name))?.into_iter().for_each(|column| hidden[column] = true);
        }
        let masked = copied.iter().map(|&column| hidden[column]).chain([counts.is_some_and(|column| hidden[column])]);
        let masked = masked.collect();
        Ok(Self { compared: View::new(dataset.clone(), selectors), dataset, key, key_names, counts, copied, masked })
    }

    /// The columns of the output.
    pub fn written_fields(&self) -> Vec<Field> {
        let copied = self.copied.iter().map(|&column| self.dataset.schema().field(column).clone());
        let fields = copied.chain([Field::new(ROW_COUNT, DataType::Int64, true)]).zip(&self.masked);
        fields
            .map(|(field, &masked)| if masked { Field::new(field.name(), DataType::Utf8, true) } else { field })
            .collect()
    }
}
