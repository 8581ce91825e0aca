//! Reconciling counts and sums.

use std::sync::Arc;

use tieout_dataset::Dataset;
use tieout_model::{Data, Error, Findings, Report, Result, Sides, TotalsRequest};

use crate::Session;

impl Session {
    /// Reconciles the row counts, NULL counts and sums of two datasets.
    pub fn totals(&self, request: &TotalsRequest) -> Result<Report> {
        let data = Sides { source: &request.source, target: &request.target };
        if data.iter().copied().chain(&request.rejects).filter(|data| data.location == "-").count() > 1 {
            return Err(Error::new("only one dataset can be standard input").help("name a file or a pipe instead"));
        }
        let datasets = self.open_for_totals(request)?;
        // A job that rejects nothing often leaves a file without even a header.
        let (rejects, is_empty) = match request.rejects.as_ref().map(|data| self.open(data)).transpose() {
            Err(error) if tieout_files::is_empty(&error) => (None, true),
            rejects => (rejects?, false),
        };
        let mut report = self.totals_of_datasets(request, datasets, rejects)?;
        if let Findings::Totals(totals) = &mut report.findings {
            totals.target.notes.extend(is_empty.then(|| "the file of rejects is empty".to_owned()));
        }
        Ok(report)
    }

    /// As [`Session::totals`], for datasets that are already open. The request's locations are not used.
    pub fn totals_of_datasets(
        &self,
        request: &TotalsRequest,
        mut datasets: Sides<Arc<dyn Dataset>>,
        mut rejects: Option<Arc<dyn Dataset>>,
    ) -> Result<Report> {
        let filters = Sides { source: &request.source, target: &request.target }.map(filter_of);
        let of_rejects = request.rejects.as_ref().and_then(filter_of);
        let outline = |origins| tieout_totals::plan(request, &self.mask, origins, &self.context);
        self.beside_cluster([&mut datasets.source, &mut datasets.target].into_iter().chain(&mut rejects).collect())?;
        let all: Vec<_> = datasets.iter().chain(&rejects).collect();
        let there = || {
            let origins = all.iter().zip([filters.source, filters.target, of_rejects]);
            let origins = origins.map(|(dataset, filter)| self.origin_anywhere(dataset, filter));
            tieout_spark::totals(request, origins.collect::<Result<_, _>>()?, &self.mask, &self.context)
        };
        let here = || {
            let origins = self.origins(datasets.clone(), filters, outline)?;
            let rejects = rejects.clone().map(|dataset| self.origin(dataset, of_rejects)).transpose()?;
            tieout_totals::totals(request, &self.mask, origins, rejects, &self.context)
        };
        let mut report = self.either(&all.iter().map(|dataset| &***dataset).collect::<Vec<_>>(), there, here)?;
        if let Findings::Totals(totals) = &mut report.findings {
            let inputs = [&mut totals.source, &mut totals.target].into_iter().chain(&mut totals.rejects);
            for (input, filter) in inputs.zip([filters.source, filters.target, of_rejects]) {
                input.filter = filter.map(|filter| self.shown(filter));
            }
        }
        Ok(report)
    }
}

fn filter_of(data: &Data) -> Option<&str> {
    data.filter.as_deref()
}
