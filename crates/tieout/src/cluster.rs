//! Handing work to a Spark cluster.

use std::path::Path;
use std::sync::Arc;

use tieout_check::RuleFile;
use tieout_dataset::{Dataset, Needs, spool};
use tieout_diff::Origin;
use tieout_model::*;
use tieout_profile::{Profile, Scope};
use tieout_spark::{Attempt, Folder, Ran, Stop, filtered, holds};

use crate::Session;

type Named = Vec<(String, Arc<dyn Dataset>)>;

impl Session {
    /// The same session with its work done by `engine`: a Spark cluster such as `sc://host:15002`, the name that
    /// `tieout.yml` gives one, or `local`. By default work runs on a cluster if its data is there.
    pub fn with_engine(&self, engine: &str) -> Result<Self> {
        let named = if engine == tieout_spark::LOCAL { engine.to_owned() } else { self.resolve(engine)? };
        let mut session = self.clone();
        session.engine = session.engine.named(&named)?;
        Ok(session)
    }

    /// The same session, which gives `listener` each statement before it goes to a cluster.
    pub fn explaining(&self, listener: impl Fn(&str) + Send + Sync + 'static) -> Result<Self> {
        if !self.mask.is_empty() {
            return Err(Error::new("--explain could show masked values").help("leave out --explain or --mask"));
        }
        let mut session = self.clone();
        session.engine = session.engine.explaining(listener);
        Ok(session)
    }

    /// Does the work `there`, if any of `datasets` is on a cluster and it can be done there. Otherwise does it `here`.
    pub(crate) fn either(
        &self,
        datasets: &[&dyn Dataset],
        there: impl FnOnce() -> Attempt<Report>,
        here: impl FnOnce() -> Result<Report>,
    ) -> Result<Report> {
        let why = match self.engine.run(datasets, &self.context, there)? {
            Ran::There(report) => return Ok(report),
            Ran::Not(why) => why,
        };
        let mut report = here()?;
        let input = match &mut report.findings {
            Findings::Diff(diff) if diff.source.format != "spark" && diff.target.format == "spark" => {
                Some(&mut diff.target)
            }
            Findings::Diff(diff) => Some(&mut diff.source),
            Findings::Totals(totals) => Some(&mut totals.source),
            Findings::Check(check) => Some(&mut check.data),
            Findings::Sample(sample) => {
                sample.sampled.iter_mut().map(|table| &mut table.data).find(|data| data.format == "spark")
            }
            _ => None,
        };
        input.into_iter().for_each(|input| input.notes.extend(why.clone()));
        Ok(report)
    }

    /// The output that `path` names, if it is for a cluster to write.
    pub(crate) fn output_on_cluster(&self, path: Option<&Path>) -> Result<Option<Folder>> {
        let Some(written) = path.and_then(Path::to_str).filter(|path| path.contains('#')) else { return Ok(None) };
        self.engine.output(&self.resolve(written)?, &self.opened(), &self.context)
    }

    /// The rows of `dataset` that meet a `filter`, which its cluster applies if it has one.
    pub(crate) fn origin_anywhere(&self, dataset: &Arc<dyn Dataset>, filter: Option<&str>) -> Attempt<Origin> {
        match holds(&**dataset) {
            true => Ok(filtered(dataset, filter, &self.context)?.into()),
            false => Ok(self.origin(dataset.clone(), filter)?),
        }
    }

    /// Copies each dataset that can be read only once and stands beside one on a cluster, since work that the cluster
    /// turns down has to read it again. Partition folders that meet others are compared as they are written.
    pub(crate) fn beside_cluster(&self, mut datasets: Vec<&mut Arc<dyn Dataset>>) -> Result<()> {
        if datasets.iter().any(|dataset| holds(&***dataset)) {
            tieout_spark::as_written(&mut datasets);
            for dataset in datasets.iter_mut().filter(|dataset| !holds(&****dataset)) {
                **dataset = spool(dataset.clone(), &self.context)?;
            }
        }
        Ok(())
    }

    /// A diff, wherever it runs and wherever its breaks go.
    pub(crate) fn diff_anywhere(&self, request: &DiffRequest, mut datasets: Sides<Arc<dyn Dataset>>) -> Result<Report> {
        let (filters, folder) = (Sides { source: &request.source, target: &request.target }, request.breaks.as_deref());
        let folder = self.output_on_cluster(folder)?;
        self.beside_cluster(vec![&mut datasets.source, &mut datasets.target])?;
        let there = || {
            let origins =
                Sides::try_from_fn(|side| self.origin_anywhere(&datasets[side], filters[side].filter.as_deref()))?;
            tieout_spark::diff(request, &origins, folder.as_ref(), &self.mask, &self.context)
        };
        let run = |request: &DiffRequest| {
            tieout_explain::diff(request, &self.plan(request, datasets.clone())?, &self.context)
        };
        let here = || {
            let Some(folder) = &folder else { return run(request) };
            let mut report = folder.fill(&tieout_explain::BREAK_FILES, |scratch| {
                let mut request = request.clone();
                request.breaks = Some(scratch.to_owned());
                run(&request)
            })?;
            if let Findings::Diff(diff) = &mut report.findings {
                diff.breaks = Some(folder.name.clone());
            }
            Ok(report)
        };
        self.either(&[&*datasets.source, &*datasets.target], there, here)
    }

    /// A check, wherever it runs and wherever its breaks go.
    pub(crate) fn check_anywhere(
        &self,
        request: &CheckRequest,
        rules: &RuleFile,
        dataset: Arc<dyn Dataset>,
    ) -> Result<Report> {
        let folder = self.output_on_cluster(request.breaks.as_deref())?;
        if self.output_on_cluster(request.out.as_deref())?.is_some() {
            return Err(Error::new("the rows that pass go to a file on this machine").help("give --out a file"));
        }
        let open = |data: &Data| match self.open(data)? {
            other if holds(&*other) => filtered(&other, data.filter.as_deref(), &self.context),
            other => Ok(self.only_where(other, data.filter.as_deref())?),
        };
        let there =
            || tieout_spark::check(request, rules, &dataset, (&open, folder.as_ref()), &self.mask, &self.context);
        let run = |request: &CheckRequest| {
            let open = |data: &Data| self.open_filtered_for(data, &rules.needs(request, &self.mask));
            tieout_check::check(request, rules, dataset.clone(), &open, &self.mask, &self.context)
        };
        let here = || {
            let Some(folder) = &folder else { return run(request) };
            let mut report = folder.fill(&[tieout_check::FAILED_FILE], |scratch| {
                let mut request = request.clone();
                request.breaks = Some(scratch.to_owned());
                run(&request)
            })?;
            if let Findings::Check(check) = &mut report.findings {
                check.breaks = Some(folder.name.clone());
            }
            Ok(report)
        };
        self.either(&[&*dataset], there, here)
    }

    pub(crate) fn profile_anywhere(&self, data: &Data, scope: &Scope) -> Result<Profile> {
        let needs = Needs::chosen(&scope.columns, &scope.ignore).and(&scope.mask).and(&data.filter);
        let (dataset, filter, context) = (self.open_for(data, &needs)?, data.filter.as_deref(), &self.context);
        let there = || tieout_spark::profile(&filtered(&dataset, filter, context)?, scope, context);
        let why = match self.engine.run(&[&*dataset], context, there)? {
            Ran::There(profile) => return Ok(profile),
            Ran::Not(why) => why,
        };
        let mut profile = Profile::of(&*self.only_where_for(dataset, filter, &needs)?, scope, context)?;
        profile.data.notes.extend(why);
        Ok(profile)
    }

    pub(crate) fn dedupe_anywhere(&self, request: &DedupeRequest) -> Result<DedupeReport> {
        let (dataset, filter, context) = (self.open(&request.data)?, request.data.filter.as_deref(), &self.context);
        let folder = self.output_on_cluster(Some(&request.out))?;
        let there = || {
            tieout_spark::dedupe(request, &filtered(&dataset, filter, context)?, folder.as_ref(), &self.mask, context)
        };
        let why = match self.engine.run(&[&*dataset], context, there)? {
            Ran::There(findings) => return Ok(findings),
            Ran::Not(why) if folder.is_some() => return Err(not_there(why)),
            Ran::Not(why) => why,
        };
        let mut findings = tieout_dedupe::dedupe(request, self.only_where(dataset, filter)?, &self.mask, context)?;
        findings.data.notes.extend(why);
        Ok(findings)
    }

    /// Opens a table of a query. One on a cluster stays there, if the cluster can apply its filter.
    pub fn open_table(&self, data: &Data) -> Result<Arc<dyn Dataset>> {
        self.open_table_for(data, &Needs::all())
    }

    pub(crate) fn open_table_for(&self, data: &Data, needs: &Needs) -> Result<Arc<dyn Dataset>> {
        let dataset = self.open_for(data, &needs.clone().and(&data.filter))?;
        let Some(filter) = data.filter.as_deref() else { return Ok(dataset) };
        if holds(&*dataset)
            && let Ran::There(rows) =
                self.engine.run(&[&*dataset], &self.context, || filtered(&dataset, Some(filter), &self.context))?
        {
            return Ok(rows);
        }
        self.only_where_for(dataset, Some(filter), needs)
    }

    /// `dataset`, for work that no cluster can do. One that is on a cluster then says so, and must not be too large.
    pub(crate) fn streamed(&self, dataset: Arc<dyn Dataset>) -> Result<Arc<dyn Dataset>> {
        if !holds(&*dataset) {
            return Ok(dataset);
        }
        let refusal = || Err::<(), _>(Stop::Cannot("this work needs every row here".to_owned()));
        match self.engine.run(&[&*dataset], &self.context, refusal)? {
            Ran::Not(Some(why)) => Ok(tieout_spark::noted(&dataset, why)),
            _ => Ok(dataset),
        }
    }

    /// The result of a query as a dataset of the cluster that has the tables that it will `read`. Some of those may be
    /// replaced by copies.
    fn query_there(
        &self,
        named: (&str, &ReadOptions),
        query: &str,
        read: &mut Named,
        mask: &[String],
    ) -> Result<Ran<Arc<dyn Dataset>>> {
        self.beside_cluster(read.iter_mut().map(|table| &mut table.1).collect())?;
        let datasets: Vec<&dyn Dataset> = read.iter().map(|table| &*table.1).collect();
        self.engine.run(&datasets, &self.context, || tieout_spark::query(query, read, named, mask, &self.context))
    }

    /// Hands a query to the cluster that has its tables, or else gives `here` the tables, the way to open a path that
    /// it names, and any note for the report.
    pub(crate) fn query_anywhere<T>(
        &self,
        (query, named): (&str, (&str, &ReadOptions)),
        (tables, open): (Named, &Open),
        mask: &[String],
        there: impl FnOnce(Arc<dyn Dataset>, &Named) -> Result<T>,
        here: impl FnOnce(Named, &Open, Option<String>) -> Result<T>,
    ) -> Result<T> {
        let mut read = tieout_sql::spark::tables_of(query, tables.clone(), open, mask)?;
        let why = match self.query_there(named, query, &mut read, mask)? {
            Ran::There(result) => return there(result, &read),
            Ran::Not(why) => why,
        };
        let opened = |name: &str| read.iter().find(|table| table.0 == name).map(|table| table.1.clone());
        let latest = |(name, given): (String, _)| (name.clone(), opened(&name).unwrap_or(given));
        here(tables.into_iter().map(latest).collect(), &|path| opened(path).map_or_else(|| open(path), Ok), why)
    }

    pub(crate) fn sql_anywhere(&self, request: &SqlRequest, tables: Named, open: &Open) -> Result<SqlReport> {
        let there = |result, read: &Named| {
            let folder = self.output_on_cluster(request.out.as_deref())?;
            request.out.iter().filter(|_| folder.is_none()).try_for_each(|out| self.refuse_opened(out))?;
            let mut report = tieout_spark::answer(request, &result, folder.as_ref(), &self.context)?;
            report.inputs = read.iter().map(|table| table.1.input()).collect();
            Ok(report)
        };
        let here = |tables, open: &Open, why: Option<String>| {
            if self.output_on_cluster(request.out.as_deref())?.is_some() {
                return Err(not_there(why));
            }
            let mut report = tieout_sql::query(request, tables, open, &self.mask, &self.context)?;
            report.inputs.iter_mut().take(1).for_each(|input| input.notes.extend(why.clone()));
            Ok(report)
        };
        let query = (&*request.query, ("the query", &ReadOptions::default()));
        self.query_anywhere(query, (tables, open), &self.mask, there, here)
    }
}

/// The error for an output on a cluster, where the work did not run there.
fn not_there(why: Option<String>) -> Error {
    let error = Error::new("only work that runs on a cluster can write its output there");
    error.help(why.map_or("give --out a file".to_owned(), |why| format!("give --out a file; this would have {why}")))
}

/// Opens a path that a query names.
pub(crate) type Open<'a> = dyn Fn(&str) -> Result<Arc<dyn Dataset>> + 'a;
