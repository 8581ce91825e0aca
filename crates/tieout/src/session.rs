//! From requests to reports.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use tieout_check::RuleFile;
use tieout_dataset::storage::lock;
use tieout_dataset::{Context, Dataset, Needs, View, spool_only};
use tieout_diff::Origin;
use tieout_files::write::{Output, refuse_inputs};
use tieout_model::*;

use crate::config::Config;
use crate::{Kept, ReportFile, tables};

/// Runs requests under one set of [`Settings`].
#[derive(Debug, Clone, Default)]
pub struct Session {
    /// The limits in force. Another thread may watch its progress, or cancel it.
    pub context: Context,
    pub(crate) mask: Vec<String>,
    /// The locations that have been read.
    opened: Arc<Mutex<Vec<String>>>,
    /// Datasets that a front end has made, each under a location of its choice.
    given: Vec<(String, Opener)>,
    pub(crate) engine: tieout_spark::Engine,
    config_file: Option<PathBuf>,
    config: Arc<OnceLock<Result<Config>>>,
}

/// Makes a dataset that no location can name, with the reading options that a request gives for it.
#[derive(Clone)]
struct Opener(Arc<Open>);

type Open = dyn Fn(&Session, &ReadOptions) -> Result<Arc<dyn Dataset>> + Send + Sync;

impl std::fmt::Debug for Opener {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Opener")
    }
}

impl Session {
    /// A session with these settings.
    pub fn new(settings: &Settings) -> Self {
        Self {
            context: Context::new(settings),
            mask: settings.mask.clone(),
            opened: Arc::default(),
            given: Vec::new(),
            engine: Default::default(),
            config_file: settings.config.clone(),
            config: Arc::default(),
        }
    }

    /// The same session, in which the location `name` stands for what `open` gives: rows in memory, say, or a query.
    pub fn with_dataset(
        &self,
        name: &str,
        open: impl Fn(&Session, &ReadOptions) -> Result<Arc<dyn Dataset>> + Send + Sync + 'static,
    ) -> Self {
        let mut session = self.clone();
        session.given.retain(|given| given.0 != name);
        session.given.push((name.to_owned(), Opener(Arc::new(open))));
        session
    }

    fn given(&self, location: &str) -> Option<&Opener> {
        self.given.iter().find(|given| given.0 == location).map(|given| &given.1)
    }

    /// Whether `location` is a name that [`Session::with_dataset`] has given.
    pub(crate) fn is_given(&self, location: &str) -> bool {
        self.given(location).is_some()
    }

    /// `location`, with the address of a connection that `tieout.yml` names in place of its name. It may hold a password.
    pub fn resolve(&self, location: &str) -> Result<String> {
        if self.given(location).is_some() { Ok(location.to_owned()) } else { self.config()?.resolve(location) }
    }

    pub(crate) fn config(&self) -> Result<&Config> {
        self.config.get_or_init(|| Config::load(self.config_file.as_deref())).as_ref().map_err(Clone::clone)
    }

    /// The same session, with whatever `settings` give in place of its own. Their mask adds to its own.
    pub fn under(&self, settings: &Settings) -> Self {
        let mut session = self.masking([&self.mask[..], &settings.mask].concat());
        let memory_limit = settings.memory_limit.map(|limit| usize::try_from(limit).unwrap_or(usize::MAX));
        session.context.memory_limit = memory_limit.unwrap_or(self.context.memory_limit);
        session.context.threads = settings.threads.unwrap_or(self.context.threads);
        if settings.config.is_some() {
            (session.config_file, session.config) = (settings.config.clone(), Arc::default());
        }
        session
    }

    /// The same session with the `tieout.yml` of `folder`, if that has one and the settings named none.
    pub fn configured_in(&self, folder: &Path) -> Result<Self> {
        let mut settings = Settings::default();
        settings.config = Config::find_in(folder)?.filter(|_| self.config_file.is_none());
        Ok(self.under(&settings))
    }

    /// The same session with another mask.
    pub fn masking(&self, mask: Vec<String>) -> Self {
        let mut session = self.clone();
        session.context.mask = mask.clone().into();
        Self { mask, ..session }
    }

    /// Makes something for both sides at once, since each may have to wait for a server.
    pub(crate) fn on_both<T: Send>(&self, make: impl Fn(Side) -> Result<T> + Sync) -> Result<Sides<T>> {
        let made = Mutex::new(Sides::<Option<T>>::default());
        let task =
            |(): &mut (), index: usize| make(Side::BOTH[index]).map(|own| lock(&made)[Side::BOTH[index]] = Some(own));
        self.context.each(2, || (), task)?;
        Sides::try_from_fn(|side| lock(&made)[side].take().ok_or_else(|| Error::internal("a side was not opened")))
    }

    /// Keeps outputs from replacing the file at `location`.
    pub(crate) fn note_opened(&self, location: &str) {
        lock(&self.opened).push(location.to_owned());
    }

    /// The locations that have been read.
    pub(crate) fn opened(&self) -> Vec<String> {
        lock(&self.opened).clone()
    }

    /// Opens a dataset, without applying its filter.
    pub fn open(&self, data: &Data) -> Result<Arc<dyn Dataset>> {
        self.open_for(data, &Needs::all())
    }

    /// The same for work that reads only the columns that it `needs`.
    pub(crate) fn open_for(&self, data: &Data, needs: &Needs) -> Result<Arc<dyn Dataset>> {
        if let Some(Opener(open)) = self.given(&data.location) {
            return open(self, &data.read);
        }
        let mut data = data.clone();
        data.location = self.resolve(&data.location)?;
        self.note_opened(&data.location);
        if let Some(table) = self.engine.open(&data.location, &data.read, &self.context)? {
            return Ok(table);
        }
        if tieout_connect::handles(&data.location) {
            return tieout_connect::open(&data.location, needs, &data.read, &self.context);
        }
        tieout_lake::open(&data.location, &data.read, &self.context)
    }

    /// Writes a report file whole, or leaves it as it was. It must not be a file that the session has read.
    pub fn save(&self, report: &Report, file: &ReportFile) -> Result<()> {
        self.refuse_opened(&file.path)?;
        Output::save(&file.path, &file.format.render(report)?)
    }

    /// Writes a report file or, failing that, removes an earlier one that would pass for this run's.
    pub fn save_or_remove(&self, report: &Report, file: &ReportFile) {
        if self.refuse_opened(&file.path).is_ok() && self.save(report, file).is_err() && file.path.is_file() {
            let _ = std::fs::remove_file(&file.path);
        }
    }

    pub(crate) fn refuse_opened(&self, path: &Path) -> Result<()> {
        refuse_inputs(path, lock(&self.opened).iter().map(String::as_str))
    }

    /// Compares every row and cell of two datasets. Given a whole database, or `tables`, it does so for each table.
    pub fn diff(&self, request: &DiffRequest) -> Result<Report> {
        let mut request = request.clone();
        for data in [&mut request.source, &mut request.target] {
            data.location = self.resolve(&data.location)?;
        }
        let request = &request;
        if tables::is_asked(self, request) {
            if self.output_on_cluster(request.breaks.as_deref())?.is_some() {
                return Err(Error::new("the breaks of many tables go to a folder on this machine"));
            }
            return tables::diff(self, request);
        }
        let data = Sides { source: &request.source, target: &request.target };
        if data.iter().all(|data| data.location == "-") {
            return Err(Error::new("only one side can be standard input").help("name a file or a pipe for the other"));
        }
        for file in request.breaks.iter().flat_map(|folder| tieout_explain::BREAK_FILES.map(|name| folder.join(name))) {
            refuse_inputs(&file, data.iter().map(|data| data.location.as_str()))?;
        }
        self.diff_datasets(request, self.open_for_diff(request, |side, needs| self.open_for(data[side], needs))?)
    }

    /// As [`Session::diff`], for datasets that are already open. The request's locations are not used.
    pub fn diff_datasets(&self, request: &DiffRequest, datasets: Sides<Arc<dyn Dataset>>) -> Result<Report> {
        let filters = Sides { source: &request.source.filter, target: &request.target.filter };
        let mut report = self.diff_anywhere(request, datasets)?;
        if let Findings::Diff(diff) = &mut report.findings {
            Sides { source: diff.source.filter, target: diff.target.filter } =
                filters.map(|filter| filter.as_deref().map(|filter| self.shown(filter)));
        }
        Ok(report)
    }

    /// Holds a dataset against rules. A check that cannot be run gives a report whose verdict is `Error`.
    pub fn check(&self, request: &CheckRequest) -> Result<Report> {
        // A line that does not read may hold a masked value.
        let discreet = |error: Error| if self.mask.is_empty() { error } else { error.quoting("") };
        self.check_rules(request, &RuleFile::load(&request.rules).map_err(discreet)?)
    }

    /// As [`Session::check`], for rules that are loaded.
    pub fn check_rules(&self, request: &CheckRequest, rules: &RuleFile) -> Result<Report> {
        let is_database = tieout_connect::has_tables(&self.resolve(&request.data.location)?);
        let needs = if is_database { rules.needs(request, &self.mask) } else { Needs::all() };
        self.check_dataset(request, rules, self.open_for(&request.data, &needs)?)
    }

    /// As [`Session::check`], for rules that are loaded and a dataset that is open.
    pub fn check_dataset(&self, request: &CheckRequest, rules: &RuleFile, dataset: Arc<dyn Dataset>) -> Result<Report> {
        let mut report = self.check_anywhere(request, rules, dataset)?;
        if let Findings::Check(check) = &mut report.findings {
            check.data.filter = request.data.filter.as_deref().map(|filter| self.shown(filter));
        }
        Ok(report)
    }

    /// Writes one copy of each row.
    pub fn dedupe(&self, request: &DedupeRequest) -> Result<Report> {
        let mut findings = self.dedupe_anywhere(request)?;
        findings.data.filter = request.data.filter.as_deref().map(|filter| self.shown(filter));
        Ok(Report::new(ReportKind::Dedupe, Verdict::Pass, Findings::Dedupe(findings)))
    }

    /// Runs a query. Beside the request's tables, it may name a file in single quotes.
    pub fn sql(&self, request: &SqlRequest) -> Result<Report> {
        let needs = match tieout_sql::implies_columns(&request.query) {
            true => Needs::all(),
            false => Needs::none().and([&request.query]).and(&self.mask),
        };
        let table = |(name, data): &(String, Data)| Ok((name.clone(), self.open_table_for(data, &needs)?));
        let tables = request.tables.iter().map(table).collect::<Result<_>>()?;
        let open = |location: &str| {
            let mut data = Data::from(location);
            data.read = request.read.clone();
            self.open_for(&data, &needs)
        };
        let findings = self.sql_anywhere(request, tables, &open)?;
        Ok(Report::new(ReportKind::Sql, Verdict::Pass, Findings::Sql(findings)))
    }

    /// The result of `query` over `tables`, as a dataset called `name` whose text is read with `options`.
    pub fn open_query(
        &self,
        name: &str,
        query: &str,
        tables: Vec<(String, Arc<dyn Dataset>)>,
        options: &ReadOptions,
    ) -> Result<Arc<dyn Dataset>> {
        let here = |tables, open: &crate::cluster::Open, why: Option<String>| {
            let mut input = Input::new(name, "query");
            input.notes.extend(why);
            let start = |fields| Kept::new(input.clone(), fields, &self.context);
            let mut result = tieout_sql::query_into(query, tables, open, &self.context, start)?;
            result.options = options.clone();
            Ok(Arc::new(result) as Arc<dyn Dataset>)
        };
        let open = |path: &str| self.open(&path.into());
        self.query_anywhere((query, (name, options)), (tables, &open), &[], |result, _| Ok(result), here)
    }

    /// Opens a dataset, with only the rows that its filter chooses.
    pub fn open_filtered(&self, data: &Data) -> Result<Arc<dyn Dataset>> {
        self.open_filtered_for(data, &Needs::all())
    }

    pub(crate) fn open_filtered_for(&self, data: &Data, needs: &Needs) -> Result<Arc<dyn Dataset>> {
        self.only_where_for(self.streamed(self.open_table_for(data, needs)?)?, None, needs)
    }

    /// The rows of `dataset` that a `filter` chooses, which can be read again.
    pub(crate) fn only_where(&self, dataset: Arc<dyn Dataset>, filter: Option<&str>) -> Result<Arc<dyn Dataset>> {
        self.only_where_for(dataset, filter, &Needs::all())
    }

    pub(crate) fn only_where_for(
        &self,
        dataset: Arc<dyn Dataset>,
        filter: Option<&str>,
        needs: &Needs,
    ) -> Result<Arc<dyn Dataset>> {
        let Origin { dataset, rows } = self.origin_for(dataset, filter, needs)?;
        Ok(if rows.is_some() { Arc::new(View::whole(dataset).only(rows)) } else { dataset })
    }

    pub(crate) fn origin(&self, dataset: Arc<dyn Dataset>, filter: Option<&str>) -> Result<Origin> {
        self.origin_for(dataset, filter, &Needs::all())
    }

    fn origin_for(&self, dataset: Arc<dyn Dataset>, filter: Option<&str>, needs: &Needs) -> Result<Origin> {
        let mut wanted = needs.clone().and(filter).of(&*dataset);
        if let Some(filter) = filter.filter(|_| dataset.remote().is_some()) {
            wanted.tests = tieout_sql::wanted_by(filter, dataset.schema())?.tests;
        }
        let dataset = spool_only(dataset, &wanted, &self.context)?;
        let select = |filter| tieout_sql::select_rows(&dataset, filter, &self.mask, &self.context).map(Arc::new);
        Ok(Origin { rows: filter.map(select).transpose()?, dataset })
    }

    /// SQL that a report may show. If it names a masked column, it may also hold one of its values.
    pub fn shown(&self, sql: &str) -> String {
        let mentions =
            |name: &String| name.split(['.', '[']).any(|part| names::loose(sql).contains(&names::loose(part)));
        if self.mask.iter().any(mentions) { MASKED } else { sql }.to_owned()
    }
}
