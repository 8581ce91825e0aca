//! The columns that folders such as `day=2024-01-31` stand for.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, StringArray};
use arrow::datatypes::Field;
use tieout_base::{Error, ReadOptions, Result, Side, Sides, names};
use tieout_values::column::{Kind, Mark, undeclared};
use tieout_values::{Form, Habits, Pairing, Rules, Value, found};

use super::Member;
use crate::locate::partition;

/// What Hive and Spark call the folder of NULL.
const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// One partition column.
pub struct Partition {
    pub name: String,
    /// The index of the folder's column of that name.
    pub column: usize,
    /// Whether files have that column too.
    pub is_in_files: bool,
}

/// Finds the partition columns of `members`, adds to `fields` those that it lacks, and gives each member its values.
pub fn find(members: &mut [Member], fields: &mut Vec<Field>, options: &ReadOptions) -> Result<Vec<Partition>> {
    let (mut partitions, own) = (Vec::<Partition>::new(), fields.len());
    let mut values: Vec<Vec<Option<Option<String>>>> = Vec::new();
    for member in members.iter() {
        let mut named = vec![None; partitions.len()];
        for (name, value) in
            member.file.name.rsplit('/').skip(1).collect::<Vec<_>>().into_iter().rev().filter_map(partition)
        {
            let index = names::find(&name, partitions.iter().map(|known| &*known.name)).unwrap_or_else(|| {
                let column = names::find(&name, fields[..own].iter().map(|field| &**field.name()));
                fields.extend(column.is_none().then(|| text_field(&name)));
                let (is_in_files, column) = (column.is_some(), column.unwrap_or(fields.len() - 1));
                partitions.push(Partition { name: name.clone(), column, is_in_files });
                named.push(None);
                partitions.len() - 1
            });
            let value = Some(value).filter(|value| value != NULL && !options.nulls.contains(value));
            if named[index].replace(value.clone()).is_some_and(|outer| outer != value) {
                return Err(Error::new(format!("two folders above the file give `{name}` different values"))
                    .in_file(member.file.shown())
                    .help("name the inner folder, or rename one of them"));
            }
        }
        values.push(named);
    }
    for (member, mut named) in members.iter_mut().zip(values) {
        named.resize(partitions.len(), None);
        let constant = |(value, partition): (&Option<Option<String>>, &Partition)| {
            value.as_ref().map(|value| constant(value.as_deref(), &fields[partition.column])).transpose()
        };
        let constants = named.iter().zip(&partitions).map(constant).collect::<Result<_>>();
        member.constants = constants.map_err(|error| error.in_file(member.file.shown()))?;
        if !partitions.is_empty() {
            member.label = format!("{named:?}").into_bytes();
        }
    }
    Ok(partitions)
}

fn text_field(name: &str) -> Field {
    Mark::Padded.put_on(undeclared(name))
}

/// A folder's `text` as one cell of `field`.
fn constant(text: Option<&str>, field: &Field) -> Result<ArrayRef> {
    if Kind::of(field) == Kind::Undeclared {
        return Ok(Arc::new(StringArray::from(vec![text])));
    }
    let (written, habits) = (text_field(field.name()), Habits::default());
    let fields = Sides { source: &written, target: field };
    let form = Pairing::new(fields, &Rules::default(), Sides::from_fn(|_| &habits)).form;
    let value = text.map_or(Value::Null, |text| form.canonical(Side::Source, Value::text(text)));
    found::array(field, &[value]).map_err(|_| disagreement(field))
}

/// An error unless every cell of a file's own column is what its folder says. Some programs take the one, and some the
/// other.
pub fn check_agreement(form: &Form, cells: &dyn Array, constant: &dyn Array) -> Result<()> {
    // Hive puts empty text in the folder of NULL.
    let meaning = |stored| match form.identity(Side::Source, stored) {
        Value::Text(text) if text.is_empty() => Value::Null,
        value => value,
    };
    let mut last = form.cell(Side::Source, constant, 0);
    let wanted = meaning(last.clone());
    for stored in (0..cells.len()).map(|row| form.cell(Side::Source, cells, row)) {
        if stored != last && meaning(stored.clone()) != wanted {
            return Err(disagreement(form.field(Side::Source)));
        }
        last = stored;
    }
    Ok(())
}

fn disagreement(field: &Field) -> Error {
    Error::new(format!("the file's column `{}` does not have the value that its folder is named for", field.name()))
        .help("rows may be in the wrong partition; name one partition's folder to read the file's own values")
}
