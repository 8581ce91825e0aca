//! From requests to reports.

use std::sync::Arc;

use tieout_dataset::{Context, Dataset, spool};
use tieout_diff::{Origin, Plan};
use tieout_files::write::refuse_inputs;
use tieout_model::{Data, DiffRequest, Error, Findings, MASKED, Report, Result, Settings, Sides, names};

/// Runs requests under one set of [`Settings`].
#[derive(Debug, Clone, Default)]
pub struct Session {
    /// The limits in force. Another thread may watch its progress, or cancel it.
    pub context: Context,
    mask: Vec<String>,
}

impl Session {
    /// A session with these settings.
    pub fn new(settings: &Settings) -> Self {
        Self { context: Context::new(settings), mask: settings.mask.clone() }
    }

    /// Opens a dataset, without applying its filter.
    pub fn open(&self, data: &Data) -> Result<Arc<dyn Dataset>> {
        tieout_files::open(&data.location, &data.read, &self.context)
    }

    /// Compares every row and cell of two datasets.
    pub fn diff(&self, request: &DiffRequest) -> Result<Report> {
        let data = Sides { source: &request.source, target: &request.target };
        if data.iter().all(|data| data.location == "-") {
            return Err(Error::new("only one side can be standard input").help("name a file or a pipe for the other"));
        }
        for file in request.breaks.iter().flat_map(|folder| tieout_explain::BREAK_FILES.map(|name| folder.join(name))) {
            refuse_inputs(&file, data.iter().map(|data| data.location.as_str()))?;
        }
        self.diff_datasets(request, Sides::try_from_fn(|side| self.open(data[side]))?)
    }

    /// As [`Session::diff`], for datasets that are already open. The request's locations are not used.
    pub fn diff_datasets(&self, request: &DiffRequest, datasets: Sides<Arc<dyn Dataset>>) -> Result<Report> {
        let filters = Sides { source: &request.source.filter, target: &request.target.filter };
        let origins = Sides::try_from_fn(|side| self.origin(datasets[side].clone(), filters[side].as_deref()))?;
        let plan = Plan::new(request, &self.mask, origins, &self.context)?;
        let mut report = tieout_explain::diff(request, &plan, &self.context)?;
        if let Findings::Diff(diff) = &mut report.findings {
            Sides { source: diff.source.filter, target: diff.target.filter } =
                filters.map(|filter| filter.as_deref().map(|filter| self.shown(filter)));
        }
        Ok(report)
    }

    fn origin(&self, dataset: Arc<dyn Dataset>, filter: Option<&str>) -> Result<Origin> {
        let dataset = spool(dataset, &self.context)?;
        let rows = filter.map(|_| Err(Error::new("SELECT_ROWS"))).transpose()?;
        Ok(Origin { dataset, rows })
    }

    /// SQL that a report may show. If it names a masked column, it may also hold one of its values.
    pub fn shown(&self, sql: &str) -> String {
        let mentions =
            |name: &String| name.split(['.', '[']).any(|part| names::loose(sql).contains(&names::loose(part)));
        if self.mask.iter().any(mentions) { MASKED } else { sql }.to_owned()
    }
}
