//! A table, a query or a path on a cluster, as a dataset.

use std::any::Any;
use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::{DataType, Field, Int64Type, Schema, SchemaRef};
use tieout_dataset::{
    Batch, Context, Dataset, Parts, Positions, Remote, Scan, ScanRequest, Selector, Size, Wanted, spool_only,
};
use tieout_model::{Error, Input, Place, ReadOptions, Result};
use tieout_sql::spark::column_name;
use tieout_values::column::Mark;

use crate::client::{Cluster, Declared};

/// Rows on a cluster.
#[derive(Clone)]
pub struct Table {
    pub cluster: Arc<Cluster>,
    /// What stands after `FROM`. Its columns have the names that [`Table::column`] gives.
    pub from: String,
    pub input: Input,
    pub schema: SchemaRef,
    /// The names of the columns of integers that stand for the text of partition folders.
    pub guessed: Vec<String>,
    options: ReadOptions,
    /// Whether it is being copied, and so must not be asked for a copy.
    copying: bool,
}

impl Table {
    /// The result of `query`, under a `name` for reports.
    pub fn of_query(
        cluster: &Arc<Cluster>,
        query: &str,
        name: &str,
        options: &ReadOptions,
        context: &Context,
    ) -> Result<Self> {
        Self::trimming(cluster, (query, name), options, |_| true, context)
    }

    /// The same, where a column of `CHAR(n)` loses its padding only if `is_padded` says so of its name.
    pub fn trimming(
        cluster: &Arc<Cluster>,
        (query, name): (&str, &str),
        options: &ReadOptions,
        is_padded: impl Fn(&str) -> bool,
        context: &Context,
    ) -> Result<Self> {
        let view = cluster.view(query, context)?;
        let mut results = cluster.query_quietly(&format!("SELECT * FROM {view} LIMIT 0"), context)?;
        let found = results.whole()?.schema();
        let (mut fields, mut names, mut cells) = (Vec::new(), Vec::new(), Vec::new());
        for (index, field) in found.fields().iter().enumerate() {
            let (name, plain) = (column_name(index, field.name()), Field::new(field.name(), DataType::Utf8, true));
            // The cast drops a collation, under which unequal text would pass for equal.
            let (field, cell) = match (results.declared.get(index), field.data_type()) {
                (Some(Declared::Variant), _) => (Mark::Json.put_on(plain), format!("to_json({name}) AS {name}")),
                (Some(Declared::Padded), _) if is_padded(field.name()) => {
                    (plain, format!("rtrim(CAST({name} AS STRING)) AS {name}"))
                }
                (_, DataType::Utf8) => (plain, format!("CAST({name} AS STRING) AS {name}")),
                (_, data_type) => (plain.with_data_type(data_type.clone()), name.clone()),
            };
            fields.push(field);
            names.push(name);
            cells.push(cell);
        }
        if fields.is_empty() {
            return Err(Error::new("the table has no columns"));
        }
        let from = format!("(SELECT {} FROM {view} AS t({}))", cells.join(", "), names.join(", "));
        Ok(Self {
            cluster: cluster.clone(),
            from,
            input: Input::new(name, "spark"),
            schema: Arc::new(Schema::new(fields)),
            guessed: Vec::new(),
            options: options.clone(),
            copying: false,
        })
    }

    /// `dataset`, if it is on a cluster.
    pub fn of(dataset: &dyn Dataset) -> Option<&Self> {
        (dataset.remote()? as &dyn Any).downcast_ref()
    }

    /// The name in SQL of the column with this index.
    pub fn column(&self, index: usize) -> String {
        column_name(index, self.schema.field(index).name())
    }

    /// The same for several, with commas between them.
    pub fn columns(&self, indices: impl IntoIterator<Item = usize>) -> String {
        indices.into_iter().map(|index| self.column(index)).collect::<Vec<_>>().join(", ")
    }

    /// A column, or a field inside one, in SQL.
    pub fn cell(&self, selector: &Selector) -> String {
        tieout_sql::spark::cell(selector, &self.schema)
    }

    /// The same columns with other rows, which `query` gives.
    pub fn with_rows(&self, query: &str) -> Self {
        Self { from: format!("({query})"), ..self.clone() }
    }

    /// Only the rows that meet a condition in Spark's SQL.
    pub fn only(&self, condition: &str) -> Self {
        self.with_rows(&format!("SELECT * FROM {} WHERE {condition}", self.from))
    }

    /// Whether any column holds timestamps of the type that Spark gives to an INT96 and to those of ORC.
    pub fn has_instants(&self) -> bool {
        self.schema.flattened_fields().iter().any(|field| matches!(field.data_type(), DataType::Timestamp(_, Some(_))))
    }

    /// The first rows, in the order in which Spark reads them.
    pub fn head(&self, rows: usize) -> Self {
        self.with_rows(&format!("SELECT * FROM {} LIMIT {rows}", self.from))
    }

    pub fn count(&self, context: &Context) -> Result<u64> {
        let counted = self.cluster.query(&format!("SELECT count(*) FROM {}", self.from), context)?.whole()?;
        Ok(number(&counted, 0, 0) as u64)
    }
}

/// A cell of a column of BIGINT. NULL, as the sum of nothing is, counts as 0.
pub fn number(batch: &RecordBatch, column: usize, row: usize) -> i64 {
    let numbers = batch.column(column).as_primitive::<Int64Type>();
    if arrow::array::Array::is_null(numbers, row) { 0 } else { numbers.value(row) }
}

impl Dataset for Table {
    fn input(&self) -> Input {
        self.input.clone()
    }

    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn size(&self) -> Size {
        Size::default()
    }

    fn scan<'a>(&'a self, request: ScanRequest<'a>) -> Result<Box<dyn Scan + 'a>> {
        let cells = if request.columns.is_empty() { "true".to_owned() } else { self.columns(request.columns.clone()) };
        Ok(Parts::scan(1, move |_| {
            let results = self.cluster.query(&format!("SELECT {cells} FROM {}", self.from), request.context)?;
            let (width, rows, mut end) = (request.columns.len(), request.rows, 0);
            Ok(results.map(move |batch| {
                let batch = batch.map_err(|error| error.in_file(&self.input.name))?;
                let span = end..end + batch.num_rows() as u64;
                end = span.end;
                Batch::new(batch.columns()[..width].to_vec(), Positions::Run(span)).only(rows)
            }))
        }))
    }

    fn place(&self, position: u64) -> Place {
        Place::at(position + 1)
    }

    fn options(&self) -> &ReadOptions {
        &self.options
    }

    fn is_repeatable(&self) -> bool {
        false
    }

    fn remote(&self) -> Option<&dyn Remote> {
        (!self.copying).then_some(self)
    }
}

impl Remote for Table {
    fn copy(&self, wanted: &Wanted, context: &Context) -> Result<Arc<dyn Dataset>> {
        spool_only(Arc::new(Self { copying: true, ..self.clone() }), wanted, context)
    }
}
