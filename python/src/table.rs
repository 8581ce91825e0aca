//! Rows that a command has written, as an Arrow stream.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use tempfile::TempDir;
use tieout::{Error, Result};

use crate::{exception, stream};

/// Where a run has written: a file, or a folder of them.
#[derive(Clone)]
pub struct Written {
    pub path: PathBuf,
    /// When the run ended. A file that is newer is another run's.
    pub until: SystemTime,
    /// The folder that it is in, if that was made for it. It goes when nothing needs it any more.
    pub scratch: Option<Arc<TempDir>>,
}

/// A Parquet file that a run has written.
#[pyclass(frozen, module = "tieout._native")]
pub struct Table {
    file: Written,
    /// How many rows it has.
    #[pyo3(get)]
    rows: i64,
    /// The names of its columns.
    #[pyo3(get)]
    columns: Vec<String>,
}

impl Table {
    /// The file at `within` in the folder that was `written`, or else the file that was.
    pub fn new(written: &Written, within: Option<&Path>) -> Result<Self> {
        let path = within.map_or(written.path.clone(), |within| written.path.join(within));
        let file = Written { path, ..written.clone() };
        let reader = open(&file)?;
        let columns = reader.schema().fields().iter().map(|field| field.name().clone()).collect();
        Ok(Self { rows: reader.metadata().file_metadata().num_rows(), columns, file })
    }
}

#[pymethods]
impl Table {
    fn stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let reader = open(&self.file).map_err(exception)?.with_batch_size(1 << 16).build();
        stream::export(py, Box::new(reader.map_err(|error| exception(Error::internal(error)))?))
    }
}

fn open(written: &Written) -> Result<ParquetRecordBatchReaderBuilder<File>> {
    let failed = |error: Error| error.in_file(written.path.display());
    let file = File::open(&written.path).map_err(|error| failed(Error::new(format!("cannot open it: {error}"))))?;
    let is_newer = || file.metadata().and_then(|metadata| metadata.modified()).is_ok_and(|time| time > written.until);
    if written.scratch.is_none() && is_newer() {
        return Err(failed(Error::new("the file has been written again since this run").help("give each run its own")));
    }
    ParquetRecordBatchReaderBuilder::try_new(file)
        .map_err(|_| failed(Error::new("only rows that were written as Parquet are given back").help("read the file")))
}
