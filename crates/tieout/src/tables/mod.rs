//! A diff of every table of two databases or folders.

mod breaks;
mod fitting;
mod holder;
mod pairs;
mod sample;

use tieout_model::location::shown;
use tieout_model::*;

use self::breaks::Breaks;
pub use self::breaks::folder_name;
use self::fitting::Fitting;
use self::holder::{Holder, Table};
use self::pairs::Pair;
use crate::Session;

/// Whether `request` asks for every table: it chooses some, or names a whole database.
pub fn is_asked(session: &Session, request: &DiffRequest) -> bool {
    let locations = [&request.source.location, &request.target.location];
    !request.tables.is_empty()
        || locations.iter().any(|location| !session.is_given(location) && holder::is_database(location))
}

/// Compares the tables one after another. An error in one is its own verdict, and the others are still compared.
pub fn diff(session: &Session, request: &DiffRequest) -> Result<Report> {
    if !request.columns.is_empty() {
        return Err(Error::new("--columns is for one table").help("give each table its `columns` in tieout.yml"));
    }
    let locations = Sides { source: &*request.source.location, target: &*request.target.location };
    let holders = Sides::try_from_fn(|side| Holder::open(locations[side], session))?;
    let pairs = pairs::pair(&holders, session.config()?)?;
    if pairs.is_empty() {
        return Err(
            Error::new("neither side has a table").help("check the names of the databases, and the user's rights")
        );
    }
    let (pairs, left_out) = pairs::choose(pairs, &request.tables)?;
    // A mistake in the last table's options is not left to be found hours from now.
    for options in pairs.iter().filter_map(|pair| pair.options) {
        options.apply(&mut request.clone()).and_then(|()| options.mask())?;
    }
    let breaks = request.breaks.as_deref().map(|folder| Breaks::new(folder, locations.iter().copied())).transpose()?;
    let files = pairs.iter().filter_map(|pair| Some(breaks.as_ref()?.place(&pair.name)));
    for file in files.flat_map(|folder| tieout_explain::BREAK_FILES.map(|name| folder.join(name))) {
        session.refuse_opened(&file)?;
    }

    let mut run = Run { session, request, holders: &holders, breaks: breaks.as_ref(), fitting: Fitting::default() };
    let mut report = TablesReport::default();
    for pair in &pairs {
        report.tables.push(run.table(pair));
        session.context.check()?;
    }
    let unread =
        report.tables.iter().find_map(|table| Some(format!("{}: {}", table.name, table.error.as_ref()?.message)));
    run.fitting.finish(unread.as_deref())?;
    if let Some(breaks) = &breaks {
        pairs.iter().try_for_each(|pair| breaks.commit(&pair.name))?;
    }

    let alone = |side| report.tables.iter().filter(move |table| table.only_in == Some(side));
    let alone = Sides::from_fn(|side| alone(side).map(|table| table.name.clone()).collect());
    Sides { source: report.tables_only_in_source, target: report.tables_only_in_target } = alone;
    Sides { source: report.source, target: report.target } = locations.map(shown);
    report.tables_left_out = left_out;
    report.breaks = request.breaks.as_ref().map(|folder| folder.display().to_string());
    let is_empty =
        |table: &TableReport| table.diff.as_ref().is_some_and(|diff| diff.rows.source + diff.rows.target == 0);
    report.empty = !request.allow_empty && report.tables.iter().all(is_empty);
    let verdicts = report.tables.iter().map(|table| table.verdict);
    let verdict = verdicts.fold(if report.empty { Verdict::Fail } else { Verdict::Pass }, Verdict::max);
    Ok(Report::new(ReportKind::Tables, verdict, Findings::Tables(Box::new(report))))
}

struct Run<'a> {
    session: &'a Session,
    request: &'a DiffRequest,
    holders: &'a Sides<Holder>,
    breaks: Option<&'a Breaks>,
    fitting: Fitting,
}

impl Run<'_> {
    fn table(&mut self, pair: &Pair) -> TableReport {
        let name = pair.name.clone();
        let mut report = match (&pair.tables.source, &pair.tables.target) {
            (Some(source), Some(target)) => TableReport::compared(name, self.compare(pair, Sides { source, target })),
            (Some(_), None) => TableReport::alone(name, Side::Source),
            (None, _) => TableReport::alone(name, Side::Target),
        };
        if let (Some(diff), Some(breaks)) = (&mut report.diff, self.breaks) {
            diff.breaks = Some(breaks.place(&pair.name).display().to_string());
        }
        report
    }

    fn compare(&mut self, pair: &Pair, tables: Sides<&Table>) -> Result<Report> {
        // Most databases have some empty table. It is the run as a whole that must see a row.
        let with_own = |mut request: DiffRequest| {
            request.allow_empty = true;
            pair.options.map_or(Ok(()), |options| options.apply(&mut request)).map(|()| request)
        };
        let reading = with_own(self.request.clone())?;
        let read = Sides { source: &reading.source.read, target: &reading.target.read };
        let own_mask = pair.options.map(|options| options.mask()).transpose()?.unwrap_or_default();
        // The name of a partition folder may hold a masked value. Any name may be `table.column`.
        let wide = self.session.mask.iter().flat_map(|name| [&**name, name.rsplit('.').next().unwrap_or(name)]);
        let wide = wide.map(str::to_owned).chain(own_mask.iter().cloned()).collect();
        let (session, holders) = (&self.session.masking(wide), self.holders);
        let datasets = session
            .open_for_diff(&reading, |side, needs| holders[side].read(tables[side], needs, read[side], session))?;

        let schemas = datasets.as_ref().map(|dataset| &**dataset.schema());
        let (request, mut mask) = self.fitting.fit(self.request, &self.session.mask, pair, schemas);
        let mut request = with_own(request)?;
        mask.extend(own_mask);
        request.breaks = self.breaks.map(|breaks| breaks.draft(&pair.name));
        session.masking(mask).diff_datasets(&request, datasets)
    }
}
