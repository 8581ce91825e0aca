//! From the names that users type to columns and nested fields.

use std::collections::HashMap;

use arrow::datatypes::{Field, Schema};
use tieout_dataset::Selector;
use tieout_model::names;
use tieout_values::column::{element_of, members_of};

/// The names of a schema's columns. A repeated name has its occurrence after it, as in `q (2)`.
pub fn display_names(schema: &Schema) -> Vec<String> {
    let mut seen: HashMap<&str, usize> = HashMap::new();
    let name = |(field, occurrence): (&Field, usize)| match occurrence {
        1 => field.name().clone(),
        _ => format!("{} ({occurrence})", field.name()),
    };
    let numbered = schema
        .fields()
        .iter()
        .map(|field| (&**field, *seen.entry(field.name()).and_modify(|seen| *seen += 1).or_insert(1)));
    numbered.map(name).collect()
}

/// The columns that a mask on `name` hides: the one that holds it, and any other that is called the same.
pub fn masked_by(name: &str, schema: &Schema) -> Vec<usize> {
    let Some(path) = Path::find(name, schema, &display_names(schema)) else { return Vec::new() };
    let loose = |column: usize| names::loose(schema.field(column).name());
    (0..schema.fields().len()).filter(|&column| loose(column) == loose(path.column)).collect()
}

/// A column, or a field inside one.
#[derive(Debug, Clone)]
pub struct Path<'a> {
    /// The index of the column.
    pub column: usize,
    /// The index and the field at each depth of structs. Lists on the way are passed through.
    pub members: Vec<(usize, &'a Field)>,
    /// Whether there is a list on the way.
    pub in_list: bool,
    /// What the path ends at.
    pub field: &'a Field,
}

impl<'a> Path<'a> {
    /// What `name` means in `schema`, whose columns are called `columns`: a column of that name if there is one,
    /// else a nested field such as `a.b` or `a[].b`.
    pub fn find(name: &str, schema: &'a Schema, columns: &[String]) -> Option<Self> {
        splits(name).find_map(|(head, rest)| {
            let column = names::find(head, columns.iter().map(String::as_str))?;
            Self { column, members: Vec::new(), in_list: false, field: schema.field(column) }.descend(rest)
        })
    }

    fn descend(self, rest: &str) -> Option<Self> {
        if rest.is_empty() {
            return Some(self);
        }
        if let Some(rest) = rest.strip_prefix("[]") {
            return Self { field: element_of(self.field)?, in_list: true, ..self }.descend(rest);
        }
        let members = members_of(self.field);
        splits(rest.strip_prefix('.')?).find_map(|(head, rest)| {
            let index = names::find(head, members.iter().map(|member| member.name().as_str()))?;
            let mut inner = Self { field: members[index], ..self.clone() };
            inner.members.push((index, members[index]));
            inner.descend(rest)
        })
    }

    /// The selector of the path, which must not be in a list.
    pub fn selector(&self) -> Selector {
        Selector { column: self.column, members: self.members.iter().map(|member| member.0).collect() }
    }
}

/// Each way to cut a path into a first name and the rest, the longest name first.
fn splits(path: &str) -> impl Iterator<Item = (&str, &str)> {
    std::iter::once((path, "")).chain(path.rmatch_indices(['.', '[']).map(|(at, _)| path.split_at(at)))
}
