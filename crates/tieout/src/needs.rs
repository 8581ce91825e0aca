//! Opening datasets for no more columns than a request can use.

use std::sync::Arc;

use tieout_dataset::{Dataset, Needs};
use tieout_model::{Data, DiffRequest, Key, Result, Side, Sides, Tolerance, TotalsRequest, ValueType, names};

use crate::Session;

type Datasets = Sides<Arc<dyn Dataset>>;

impl Session {
    /// Opens both sides of a diff with `open`.
    pub(crate) fn open_for_diff(
        &self,
        request: &DiffRequest,
        open: impl Fn(Side, &Needs) -> Result<Arc<dyn Dataset>> + Sync,
    ) -> Result<Datasets> {
        let data = Sides { source: &request.source, target: &request.target };
        let key = if let Key::Columns(key) = &request.key { &key[..] } else { &[] };
        // Break files have every column of a row.
        let chosen =
            if request.breaks.is_some() { Needs::all() } else { Needs::chosen(&request.columns, &request.ignore) };
        let tolerances = [&request.abs_tol, &request.rel_tol, &request.time_tol].into_iter().flatten();
        let needs = self.with_options(chosen.and(key), data, &request.map, tolerances, &request.types);
        // To unpack a file or to wait for a server keeps at most one thread busy.
        let mut datasets = self.on_both(|side| open(side, &needs))?;

        // Among many tables, one that lacks the given key has its own.
        let lacks = |name: &String| datasets.source.schema().field_with_name(name).is_err();
        let may_infer = request.key == Key::Infer || key.iter().any(lacks);
        // A primary key that only the other side declares need not be among the chosen columns.
        for side in Side::BOTH.into_iter().filter(|_| may_infer && !request.columns.is_empty()) {
            let key = datasets[side.other()].primary_key().unwrap_or_default();
            let mut unfetched = datasets[side].schema().fields().iter().filter(|field| Needs::is_unfetched(field));
            if unfetched.any(|field| names::find(field.name(), key.iter().map(String::as_str)).is_some()) {
                datasets[side] = open(side, &needs.clone().and(&key))?;
            }
        }
        Ok(datasets)
    }

    /// Opens both sides of totals.
    pub(crate) fn open_for_totals(&self, request: &TotalsRequest) -> Result<Datasets> {
        let data = Sides { source: &request.source, target: &request.target };
        let chosen = Needs::chosen(&request.columns, &request.ignore).and(&request.by).and(&request.sum);
        let tolerances = request.abs_tol.iter().chain(&request.rel_tol);
        let needs = self.with_options(chosen, data, &request.map, tolerances, &request.types);
        Sides::try_from_fn(|side| self.open_for(data[side], &needs))
    }

    fn with_options<'a>(
        &self,
        needs: Needs,
        data: Sides<&Data>,
        map: &[(String, String)],
        tolerances: impl Iterator<Item = &'a Tolerance>,
        types: &[(String, ValueType)],
    ) -> Needs {
        needs
            .and(&self.mask)
            .and(data.iter().flat_map(|data| &data.filter))
            .and(map.iter().flat_map(|(source, target)| [source, target]))
            .and(tolerances.flat_map(|tolerance| &tolerance.column))
            .and(types.iter().map(|(name, _)| name))
    }
}
