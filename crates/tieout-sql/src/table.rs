//! A dataset as a SQL table.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions, StringArray};
use arrow::datatypes::{Field, Schema, SchemaRef};
use tieout_dataset::survey::habits;
use tieout_dataset::{Batch, Context, Dataset, ScanRequest, Wanted, arrow_error, spool_only};
use tieout_diff::display_names;
use tieout_model::words::counted;
use tieout_model::{Input, MASKED, Result};
use tieout_values::Habits;

use crate::column::Column;
use crate::guess::guess;
use crate::names::Names;
use crate::reading::Reading;
use crate::survey::{Finding, survey};

/// A dataset whose columns have their SQL names and types.
pub struct Table {
    pub dataset: Arc<dyn Dataset>,
    pub columns: Vec<Arc<Column>>,
    pub schema: SchemaRef,
    /// The most blank rows that a scan has skipped.
    pub blank: AtomicU64,
    /// What to say about the columns that the SQL uses.
    pub notes: Vec<String>,
}

impl Table {
    /// Finds the types of the columns that `names` mentions, or of `all`. The others that declare none are text.
    pub fn new(
        dataset: Arc<dyn Dataset>,
        names: &Names,
        all: bool,
        masked: &[usize],
        context: &Context,
    ) -> Result<Self> {
        Self::typed_by(survey, dataset, names, all, masked, context)
    }

    /// The table with a guess at the types of the columns that `names` mentions.
    pub fn guessed(dataset: Arc<dyn Dataset>, names: &Names, context: &Context) -> Result<Self> {
        Self::typed_by(guess, dataset, names, false, &[], context)
    }

    /// Whether the type of any column is a guess.
    pub fn is_guessed(&self) -> bool {
        self.columns.iter().any(|column| column.guess.is_some())
    }

    fn typed_by(
        survey: impl Fn(&dyn Dataset, &[usize], &Habits, &Context) -> Result<Vec<Finding>>,
        dataset: Arc<dyn Dataset>,
        names: &Names,
        all: bool,
        masked: &[usize],
        context: &Context,
    ) -> Result<Self> {
        let named = display_names(dataset.schema()).into_iter().enumerate();
        let wanted = Wanted::of(named.filter(|(_, name)| all || names.mentions(name)).map(|(index, _)| index));
        let (dataset, mut columns) = (spool_only(dataset, &wanted, context)?, Vec::new());
        let habits = habits(&*dataset)?;
        for (index, name) in display_names(dataset.schema()).into_iter().enumerate() {
            let reading = Reading { zone: habits.zone.clone(), ..Reading::unsettled() };
            columns.push(Column::new(name, dataset.schema().field(index), reading, masked.contains(&index)));
        }

        let used = |column: &Column| all || names.mentions(&column.name);
        let is_open = |column: &Column| used(column) && !column.masked && Column::needs_survey(&column.stored);
        let open: Vec<usize> = (0..columns.len()).filter(|&index| is_open(&columns[index])).collect();
        for (&index, finding) in open.iter().zip(survey(&*dataset, &open, &habits, context)?) {
            columns[index].settle(finding);
        }

        let field = |column: &Column| Field::new(names.spell(&column.name), column.data_type.clone(), true);
        Ok(Self {
            schema: Arc::new(Schema::new(columns.iter().map(field).collect::<Vec<_>>())),
            notes: columns.iter().filter(|column| used(column)).filter_map(|column| column.note.clone()).collect(),
            columns: columns.into_iter().map(Arc::new).collect(),
            blank: AtomicU64::new(0),
            dataset,
        })
    }

    /// Makes advice about words for NULL name the usual one, rather than the one that the data holds.
    pub fn forget_null_words(&mut self) {
        let spoiled = self.columns.iter_mut().filter_map(|column| Arc::get_mut(column)?.spoiled.as_mut());
        spoiled.for_each(|(_, word)| "NA".clone_into(word));
    }

    /// Gives dates among which stand infinities or zero dates their declared type, as a condition needs.
    pub fn order_irregular_dates(&mut self) {
        self.columns.iter_mut().filter_map(Arc::get_mut).for_each(Column::order_if_irregular);
        let fields = self.schema.fields().iter().zip(&self.columns);
        let fields = fields.map(|(field, column)| (**field).clone().with_data_type(column.data_type.clone()));
        self.schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
    }

    /// The columns with these indices. One whose spelling is open is an error.
    pub fn choose(self: &Arc<Self>, indices: Vec<usize>) -> Result<Chosen> {
        if let Some(doubt) = indices.iter().find_map(|&index| self.columns[index].doubt.clone()) {
            return Err(doubt.in_file(self.dataset.input().name));
        }
        let schema = Arc::new(self.schema.project(&indices).map_err(arrow_error)?);
        Ok(Chosen { table: self.clone(), indices, schema })
    }

    /// How it was read.
    pub fn input(&self) -> Input {
        let mut input = self.dataset.input();
        input.notes.extend(self.notes.iter().cloned());
        if let Some(zone) = &self.dataset.options().timezone {
            input.read.insert("timezone".to_owned(), zone.clone());
            input.notes.push(format!("times without a zone are in {zone}; the query saw them in UTC"));
        }
        match self.blank.load(Relaxed) {
            0 => {}
            rows => input.notes.push(format!("skipped {}", counted(rows, "blank row"))),
        }
        input
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.dataset.input().name)
    }
}

/// Some columns of a table.
#[derive(Debug, Clone)]
pub struct Chosen {
    pub table: Arc<Table>,
    pub indices: Vec<usize>,
    pub schema: SchemaRef,
}

impl Chosen {
    /// The scan that reads them. A masked column is never read.
    pub fn request<'a>(&self, context: &'a Context) -> ScanRequest<'a> {
        ScanRequest::new(self.indices.iter().copied().filter(|&index| !self.table.columns[index].masked), context)
    }

    /// A batch of that scan in the SQL types.
    pub fn convert(&self, batch: &Batch) -> Result<RecordBatch> {
        let mut arrays = batch.columns.iter();
        let columns = self.indices.iter().map(|&index| &self.table.columns[index]).map(|column| {
            match (!column.masked).then(|| arrays.next()).flatten() {
                Some(array) => column.convert(array).map_err(|error| error.in_file(self.table.dataset.input().name)),
                None => Ok(Arc::new(StringArray::new_repeated(MASKED, batch.len())) as ArrayRef),
            }
        });
        self.batch_of(columns.collect::<Result<_>>()?, batch.len())
    }

    /// So many `rows` of arrays that are in the SQL types.
    pub fn batch_of(&self, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        RecordBatch::try_new_with_options(self.schema.clone(), columns, &options).map_err(arrow_error)
    }
}
