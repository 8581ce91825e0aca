//! Chosen rows, columns and nested fields of a dataset.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, make_array, new_null_array};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use tieout_base::{Input, Place, ReadOptions, Result};
use tieout_values::column::members_of;

use crate::{Batch, Dataset, Part, RowSet, Scan, ScanRequest, Size, arrow_error};

/// A column, or a field of structs inside it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Selector {
    /// The index of the column.
    pub column: usize,
    /// The index of the field at each depth.
    pub members: Vec<usize>,
}

impl From<usize> for Selector {
    fn from(column: usize) -> Self {
        Self { column, members: Vec::new() }
    }
}

impl Selector {
    /// The field that it selects.
    pub fn field<'a>(&self, schema: &'a Schema) -> &'a Field {
        self.members.iter().fold(schema.field(self.column), |field, &member| members_of(field)[member])
    }

    /// The selected cells of `column`. A field of a NULL struct is NULL.
    pub fn select(&self, column: &ArrayRef) -> Result<ArrayRef> {
        self.members.iter().try_fold(column.clone(), |outer, &member| {
            let Some(inner) = outer.as_struct_opt().map(|structs| structs.column(member)) else {
                return Ok(new_null_array(&DataType::Null, outer.len()));
            };
            if outer.null_count() == 0 || inner.data_type().is_null() {
                return Ok(inner.clone());
            }
            let nulls = NullBuffer::union(outer.nulls(), inner.nulls());
            inner.to_data().into_builder().nulls(nulls).build().map(make_array).map_err(arrow_error)
        })
    }
}

/// Part of another dataset, with the same positions.
pub struct View {
    origin: Arc<dyn Dataset>,
    selectors: Vec<Selector>,
    schema: SchemaRef,
    rows: Option<Arc<RowSet>>,
}

impl View {
    /// The view of `origin` with one column for each selector.
    pub fn new(origin: Arc<dyn Dataset>, selectors: Vec<Selector>) -> Self {
        let fields = selectors.iter().map(|selector| selector.field(origin.schema()).clone().with_nullable(true));
        Self { schema: Arc::new(Schema::new(fields.collect::<Vec<_>>())), origin, selectors, rows: None }
    }

    /// The view of all columns of `origin`.
    pub fn whole(origin: Arc<dyn Dataset>) -> Self {
        let selectors = (0..origin.schema().fields().len()).map(Selector::from).collect();
        Self::new(origin, selectors)
    }

    /// The same with whatever `mark` puts on each field, which it gets with its index.
    pub fn marked(self, mark: impl Fn(usize, &mut Field)) -> Self {
        let mut fields: Vec<Field> = self.schema.fields().iter().map(|field| field.as_ref().clone()).collect();
        fields.iter_mut().enumerate().for_each(|(index, field)| mark(index, field));
        Self { schema: Arc::new(Schema::new(fields)), ..self }
    }

    /// The same with only these rows, or all if `None`.
    pub fn only(self, rows: Option<Arc<RowSet>>) -> Self {
        Self { rows, ..self }
    }
}

impl Dataset for View {
    fn input(&self) -> Input {
        self.origin.input()
    }

    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn size(&self) -> Size {
        let size = self.origin.size();
        self.rows
            .as_ref()
            .map(|rows| rows.count())
            .map_or(size, |rows| Size { rows, bytes: rows * size.per_row() as u64 })
    }

    fn scan<'a>(&'a self, request: ScanRequest<'a>) -> Result<Box<dyn Scan + 'a>> {
        let selectors: Vec<&Selector> = request.columns.iter().map(|&column| &self.selectors[column]).collect();
        let mut columns: Vec<usize> = selectors.iter().map(|selector| selector.column).collect();
        columns.sort_unstable();
        columns.dedup();
        let selectors = selectors
            .into_iter()
            .map(|selector| (columns.partition_point(|&column| column < selector.column), selector));
        let (selectors, own) = (selectors.collect(), self.rows.as_deref());
        let inner = self.origin.scan(ScanRequest { columns, rows: request.rows.or(own), ..request })?;
        Ok(Box::new(ViewScan { inner, selectors, rows: request.rows.and(own) }))
    }

    fn place(&self, position: u64) -> Place {
        self.origin.place(position)
    }

    fn files(&self) -> Vec<(String, std::ops::Range<u64>)> {
        self.origin.files()
    }

    fn options(&self) -> &ReadOptions {
        self.origin.options()
    }

    fn is_repeatable(&self) -> bool {
        self.origin.is_repeatable()
    }

    fn seeks_cheaply(&self) -> bool {
        self.origin.seeks_cheaply()
    }

    fn reads_columns_apart(&self) -> bool {
        self.origin.reads_columns_apart()
    }

    fn rows_unpacked_at_once(&self) -> u64 {
        self.origin.rows_unpacked_at_once()
    }

    /// A record stands for the view's cells only if the view has every column in its place.
    fn record_dialect(&self) -> Option<String> {
        let whole = self.selectors.iter().cloned().eq((0..self.origin.schema().fields().len()).map(Selector::from));
        self.origin.record_dialect().filter(|_| whole && self.rows.is_none())
    }
}

struct ViewScan<'a> {
    inner: Box<dyn Scan + 'a>,
    /// Each selector, with where its column stands in the inner scan.
    selectors: Vec<(usize, &'a Selector)>,
    /// The view's rows, where the inner scan was asked for others.
    rows: Option<&'a RowSet>,
}

impl Scan for ViewScan<'_> {
    fn next_part(&self) -> Option<Part<'_>> {
        let select = |batch: Result<Batch>| {
            let batch = batch?.only(self.rows)?;
            let columns = self.selectors.iter().map(|(index, selector)| selector.select(&batch.columns[*index]));
            Ok(Batch { columns: columns.collect::<Result<_>>()?, ..batch })
        };
        self.inner.next_part().map(|part| Part { number: part.number, batches: Box::new(part.batches.map(select)) })
    }
}
