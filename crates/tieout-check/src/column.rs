//! A dataset's columns, and the fields inside them, by the names that rules use.

use std::sync::{Arc, OnceLock};

use arrow::array::{Array, ArrayRef, AsArray, BooleanBufferBuilder, UInt64Array, new_null_array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{cast, take};
use arrow::datatypes::{DataType, Field, Schema};
use tieout_dataset::survey::{glance, habits};
use tieout_dataset::{Context, Dataset, Selector, arrow_error};
use tieout_diff::{Path, display_names};
use tieout_model::{Error, Result, names};
use tieout_sql::spark::{self, Attempt, cannot};
use tieout_values::column::{Mark, element_of};
use tieout_values::spelling::{Evidence, Settled};
use tieout_values::{Habits, Value, cell};

/// A repeatable dataset that checks read.
pub struct Source {
    /// Its rows.
    pub dataset: Arc<dyn Dataset>,
    /// The names of its columns.
    pub names: Vec<String>,
    /// How the user said that it writes values.
    pub habits: Habits,
    /// What the first rows show about the spelling of each undeclared column.
    glanced: OnceLock<Result<Vec<(usize, Evidence)>>>,
}

impl Source {
    /// The columns of `dataset`.
    pub fn new(dataset: Arc<dyn Dataset>) -> Result<Self> {
        let (names, habits) = (display_names(dataset.schema()), habits(&*dataset)?);
        Ok(Self { dataset, names, habits, glanced: OnceLock::new() })
    }

    /// What `name` means: a column if there is one, else a nested field.
    pub fn find(&self, name: &str) -> Option<Column> {
        let schema = self.dataset.schema();
        let path = Path::find(name, schema, &self.names)?;
        let (mut field, mut name) = (schema.field(path.column), self.names[path.column].clone());
        let (mut steps, mut members) = (Vec::new(), path.members.iter());
        while !std::ptr::eq(field, path.field) {
            if let Some(element) = element_of(field) {
                (field, name) = (element, name + "[]");
                steps.push(Step::Elements);
            } else {
                let &(index, member) = members.next()?;
                (field, name) = (member, format!("{name}.{}", member.name()));
                steps.push(Step::Member(index, member.name().clone()));
            }
        }
        Some(Column { name, index: path.column, steps, field: field.clone() })
    }

    /// As [`Source::find`], with an error for a name that means nothing.
    pub fn column(&self, name: &str) -> Result<Column> {
        let unknown = || names::unknown_column(&self.dataset.input().name, name, self.names.iter().map(String::as_str));
        self.find(name).ok_or_else(unknown)
    }

    /// The whole column with this index.
    pub fn whole(&self, index: usize) -> Column {
        let field = self.dataset.schema().field(index).clone();
        Column { name: self.names[index].clone(), index, steps: Vec::new(), field }
    }

    /// A guess at how `column` is spelled.
    pub fn guess(&self, column: &Column, context: &Context) -> Result<Settled> {
        if !Mark::Undeclared.is_on(&column.field) {
            return Ok(self.habits.settled.clone());
        }
        let glanced = self.glanced.get_or_init(|| {
            let fields = self.dataset.schema().fields();
            let columns: Vec<usize> = (0..fields.len()).filter(|&at| Mark::Undeclared.is_on(&fields[at])).collect();
            Ok(columns.iter().copied().zip(glance(&*self.dataset, &columns, context)?).collect())
        });
        let seen = glanced.as_ref().map_err(Clone::clone)?.iter().find(|seen| seen.0 == column.index);
        Ok(self.habits.given.settle(seen.map(|seen| seen.1).unwrap_or_default()))
    }
}

#[derive(Debug, Clone, PartialEq)]
enum Step {
    Member(usize, String),
    Elements,
}

/// A column, or a field inside one.
#[derive(Debug, Clone, PartialEq)]
pub struct Column {
    /// Its name as the dataset spells it.
    pub name: String,
    /// The index of the column that it is, or is in.
    pub index: usize,
    steps: Vec<Step>,
    /// What it declares.
    pub field: Field,
}

impl Column {
    /// Whether a row has any number of its values, rather than one.
    pub fn in_list(&self) -> bool {
        self.steps.contains(&Step::Elements)
    }

    /// The column, for a rule that needs one value from each row.
    pub fn single(self) -> Result<Self> {
        if self.in_list() {
            let error = Error::new(format!("this rule needs one value a row, and `{}` is in a list", self.name));
            return Err(error.help("write it with `sql` and unnest()"));
        }
        Ok(self)
    }

    /// Its name in SQL.
    pub fn in_sql(&self, source: &Source) -> String {
        let column = format!("\"{}\"", source.names[self.index].replace('"', "\"\""));
        self.steps.iter().fold(column, |sql, step| match step {
            Step::Member(_, name) => format!("{sql}['{}']", name.replace('\'', "''")),
            Step::Elements => sql,
        })
    }

    /// Where it stands, if a row has one value of it.
    pub fn selector(&self) -> Attempt<Selector> {
        let member =
            |step: &Step| if let Step::Member(index, _) = step { Ok(*index) } else { cannot("it reaches into a list") };
        Ok(Selector { column: self.index, members: self.steps.iter().map(member).collect::<Attempt<_>>()? })
    }

    /// Its cell in Spark's SQL, where the dataset has this `schema`.
    pub fn in_spark(&self, schema: &Schema) -> Attempt<String> {
        let cell = spark::cell(&self.selector()?, schema);
        // The cast drops a collation.
        Ok(if self.field.data_type() == &DataType::Utf8 { format!("CAST({cell} AS STRING)") } else { cell })
    }

    /// Its values, from the array of the column that it is in.
    pub fn cells(&self, array: &ArrayRef) -> Result<Cells> {
        self.steps.iter().try_fold(Cells { array: array.clone(), owners: None }, |cells, step| match step {
            Step::Member(index, _) => {
                Ok(Cells { array: Selector { column: 0, members: vec![*index] }.select(&cells.array)?, ..cells })
            }
            Step::Elements => cells.elements(),
        })
    }
}

/// The values of one column in a batch.
pub struct Cells {
    /// The values.
    pub array: ArrayRef,
    /// The row of each value, where they come from lists.
    owners: Option<Vec<usize>>,
}

impl Cells {
    /// The row that value `index` is in.
    #[inline]
    pub fn row(&self, index: usize) -> usize {
        self.owners.as_ref().map_or(index, |owners| owners[index])
    }

    /// Which of so many `rows` have any of these `values`.
    pub fn rows_with(&self, values: BooleanBuffer, rows: usize) -> BooleanBuffer {
        let Some(owners) = &self.owners else { return values };
        let mut found = BooleanBufferBuilder::new(rows);
        found.append_n(rows, false);
        values.set_indices().for_each(|index| found.set_bit(owners[index], true));
        found.finish()
    }

    fn elements(self) -> Result<Self> {
        let stored = Field::new("", self.array.data_type().clone(), true);
        let Some(element) = element_of(&stored) else {
            return Ok(Self { array: new_null_array(&DataType::Null, 0), owners: Some(Vec::new()) });
        };
        let lists = cast(&self.array, &DataType::LargeList(element.clone().into())).map_err(arrow_error)?;
        let (lists, offsets) = (lists.as_list::<i64>(), lists.as_list::<i64>().offsets());
        let filled = (0..lists.len()).filter(|&list| lists.is_valid(list));
        let (indices, owners): (Vec<u64>, Vec<usize>) = filled
            .flat_map(|list| (offsets[list] as u64..offsets[list + 1] as u64).zip(std::iter::repeat(self.row(list))))
            .unzip();
        let array = take(lists.values(), &UInt64Array::from(indices), None).map_err(arrow_error)?;
        Ok(Self { array, owners: Some(owners) })
    }
}

/// Which cells of `array` are not NULL, as an empty field of undeclared text is.
pub fn filled(array: &dyn Array, field: &Field) -> BooleanBuffer {
    let valid = array.logical_nulls().map_or_else(|| BooleanBuffer::new_set(array.len()), |nulls| nulls.into_inner());
    if !Mark::Undeclared.is_on(field) {
        return valid;
    }
    let written = match array.as_string_opt::<i32>().map(|texts| texts.value_offsets()) {
        Some(offsets) => BooleanBuffer::collect_bool(array.len(), |row| offsets[row] != offsets[row + 1]),
        None => BooleanBuffer::collect_bool(array.len(), |row| cell(array, row, field) != Value::text("")),
    };
    &valid & &written
}
