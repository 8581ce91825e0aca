//! A command as a step.

use tieout::yaml::{Entry, Node, Shape};
use tieout::{
    CheckRequest, Error, Findings, Report, Result, RuleFile, RuleSource, Session, Settings, SqlRequest, StepReport,
    metric,
};
use tieout_commands::{Call, Command};
use tieout_files::write::refuse_inputs;

use super::{Action, Reach, Run, judged};
use crate::bind::{Binder, Source};
use crate::mapping::Mapped;
use crate::tree::{At, Fields, is_mapping, literal, to_yaml};

/// The fields by which a command writes what a later step may read.
const OUTPUTS: [&str; 2] = ["out", "suggest"];

struct Commanded {
    call: Call,
    settings: Settings,
    work: Work,
    /// Whether the target may have rows beside the source's.
    allows_extra_rows: bool,
    reach: Reach,
}

/// What a suite adds to a command.
enum Work {
    Plain,
    Check(Box<CheckRequest>, Option<Box<RuleFile>>),
    Sql(Box<SqlRequest>),
    Mapped(Box<Mapped>),
}

pub fn bind(words: &[&str], node: &Node, binder: &Binder) -> Result<Box<dyn Action>> {
    let fields = Fields::any(node, &Vec::from_iter(Call::fields(words)?.into_iter().map(|field| field.0)))?;
    let own: &[&str] = if words == ["diff"] { &["mapping", "depth", "allow-extra-rows"] } else { &[] };
    Binder::refuse_others(fields, own, words, &[])?;
    let mut options = fields.without(own);
    let rules = fields.get("rules").filter(|_| words == ["check"]).map(|node| rules(node, binder)).transpose()?;
    let inline =
        options.iter_mut().filter(|option| option.name == "rules" && rules.is_some() && is_mapping(&option.value));
    inline.for_each(|option| option.value.shape = Shape::Scalar("rules".into()));

    let call = binder.call(words, &options)?;
    let work = match (&call.command, rules) {
        (Command::Check(options), Some((rules, text))) => {
            let mut request = options.request()?;
            let listed = rules.iter().flat_map(|file| file.rules.datasets.iter().map(|own| &own.0));
            let taken: Vec<String> = request.tables.iter().map(|own| &own.0).chain(listed).cloned().collect();
            let is_word = |letter: char| letter.is_alphanumeric() || "_-".contains(letter);
            let is_named =
                |name: &&str| text.split(|letter| !is_word(letter)).any(|word| word.eq_ignore_ascii_case(name));
            let named = binder
                .dataset_names()
                .filter(is_named)
                .filter(|name| *name != "data" && !taken.iter().any(|own| own == name));
            let tables = binder.tables(named.map(|name| (name.to_owned(), false)).collect())?;
            request.tables.extend(tables.into_iter().map(|(name, location)| (name, location.into())));
            Work::Check(request.into(), rules.map(Box::new))
        }
        (Command::Sql(options), _) => {
            let mut request = options.request()?;
            let mut named = fields.needed("query", |_| tieout_sql::tables_of(&request.query))?;
            named.retain(|(name, _)| request.tables.iter().all(|own| !own.0.eq_ignore_ascii_case(name)));
            for (name, location) in fields.needed("query", |_| binder.tables(named))? {
                let mut data = tieout::Data::from(location);
                data.read = request.read.clone();
                request.tables.push((name, data));
            }
            Work::Sql(request.into())
        }
        _ if fields.get("mapping").and(fields.get("allow-extra-rows")).is_some() => {
            let help = "choose the target's rows with `where-target`";
            return Err(Error::new("`allow-extra-rows` cannot go with a `mapping`").help(help));
        }
        (Command::Diff(options), _) if fields.get("mapping").is_some() => {
            Work::Mapped(Mapped::bind(fields, options.request()?, binder)?.into())
        }
        _ if fields.get("depth").is_some() => return Err(Error::new("`depth` needs a `mapping`")),
        (command, _) => command.data().map(|_| Work::Plain)?,
    };

    let outputs: Vec<&Node> = OUTPUTS.iter().filter_map(|name| fields.get(name)).collect();
    for (_, source) in &binder.sources.borrow().all.clone() {
        if let Source::Located { location, .. } = &**source {
            outputs.iter().try_for_each(|out| refuse_inputs(&binder.path(out)?, [location.as_str()]))?;
        }
    }
    let mut reach = Reach::Nothing;
    for name in OUTPUTS.into_iter().chain((words == ["manifest", "write"]).then_some("manifest")) {
        if let Some(is_shared) = fields.read(name, |out| binder.may_change(&binder.path(out)?.to_string_lossy()))? {
            reach = reach.max(if is_shared { Reach::Others } else { Reach::Test });
        }
    }
    let (settings, allows_extra_rows) = (call.shared.settings()?, fields.is_on("allow-extra-rows")?);
    Ok(Box::new(Commanded { call, settings, work, allows_extra_rows, reach }))
}

/// The rules of a check, unless an earlier step is still to write them, and their text.
fn rules(node: &Node, binder: &Binder) -> Result<(Option<RuleFile>, String)> {
    if is_mapping(node) {
        return inline_rules(node, binder).map(|(rules, text)| (Some(rules), text));
    }
    match binder.document(node, "rule file")? {
        (path, true) => {
            let rules = RuleFile::load(&path.as_path().into())?;
            Ok((Some(rules), tieout::yaml::read(RuleSource::split(&path).0)?))
        }
        (_, false) => Ok((None, String::new())),
    }
}

/// Rules that are written out in the binder's file, and their text.
pub fn inline_rules(node: &Node, binder: &Binder) -> Result<(RuleFile, String)> {
    let mut node = node.clone();
    from_folder(&mut node, binder)?;
    let yaml = to_yaml(&node, &|name, text| match name {
        "row" | "table" | "sql" | "when" | "where" => binder.variables.sql(text, false).map(|sql| literal(&sql)),
        // A check looks for variables in these itself, and must find none.
        "in" | "not_in" | "min" | "max" | "above" | "below" | "equals" => {
            binder.variables.text(text).map(|text| literal(&text))
        }
        "data" => Ok(text.to_owned()),
        _ => binder.variables.text(text),
    })?;
    Ok((RuleFile::inside(&binder.file.path, &binder.file.text, &yaml)?, yaml))
}

/// Makes each path that rules name a whole one, since those of a scenario do not start from its file's folder.
fn from_folder(node: &mut Node, binder: &Binder) -> Result<()> {
    match &mut node.shape {
        Shape::List(items) => items.iter_mut().try_for_each(|item| from_folder(item, binder)),
        Shape::Mapping(entries) => entries.iter_mut().try_for_each(|Entry { name, value, line }| {
            let is_path = |text: &&str| name == "data" && text.contains(['.', '/', '$']);
            let Some(written) = value.text("").ok().filter(is_path) else { return from_folder(value, binder) };
            let location = binder.location_of(written)?;
            let whole = std::path::absolute(&location).ok().filter(|_| !location.contains(':'));
            *value = At(*line).text(literal(&whole.map_or(location, |path| path.display().to_string())));
            Ok(())
        }),
        _ => Ok(()),
    }
}

impl Action for Commanded {
    fn run(&self, run: &mut Run) -> Result<Vec<StepReport>> {
        let Call { command, shared, .. } = &self.call;
        let (kind, inputs) = (command.kind(), command.inputs());
        let mut parts = Vec::new();
        run.session = shared.on_engine(run.session.clone())?;
        let session = self.session(run).under(&self.settings);
        let report = shared.report_on(kind, &inputs, &session, || match &self.work {
            Work::Plain => command.run(&session),
            Work::Check(request, Some(rules)) => session.check_rules(request, rules),
            Work::Check(request, None) => session.check(request),
            Work::Sql(request) => session.sql(request),
            Work::Mapped(mapped) => mapped.run(run, &self.settings, &mut parts),
        });
        let lacks_nothing = |diff: &tieout::DiffReport| {
            let failures = diff.failures.iter().all(|failure| *failure == tieout::Failure::Rows);
            failures && diff.rows.source > 0 && diff.rows.matched == diff.rows.source && diff.rows.only_in_target > 0
        };
        match report.diff().filter(|diff| self.allows_extra_rows && lacks_nothing(diff)) {
            Some(diff) => {
                let mut report = judged(Vec::new());
                report
                    .remarks
                    .push(format!("the target has {} more", tieout::words::counted(diff.rows.only_in_target, "row")));
                Ok(vec![report])
            }
            None if parts.is_empty() || matches!(report.findings, Findings::Error { .. }) => {
                Ok(vec![with_metrics(report)])
            }
            None => Ok(parts),
        }
    }

    fn reach(&self) -> Reach {
        self.reach
    }
}

impl Commanded {
    /// The session with as much of the run's mask as the step's data has.
    fn session(&self, run: &Run) -> Session {
        let inputs = match &self.work {
            _ if run.mask.names.is_empty() => return run.session.clone(),
            Work::Mapped(_) => Vec::new(),
            Work::Check(request, _) => vec![request.data.clone()],
            Work::Sql(request) => request.tables.iter().map(|table| table.1.clone()).collect(),
            Work::Plain => self.call.command.data().unwrap_or_default(),
        };
        match inputs.iter().map(|data| run.session.open(data)).collect::<Result<Vec<_>>>() {
            Ok(opened) => {
                run.hiding(opened.iter().zip(&inputs).map(|(own, data)| (&**own, run.derives_secrets(&data.location))))
            }
            // A whole database is no dataset. The command then says which names it lacks.
            Err(_) => {
                tieout::dataset::storage::lock(&run.mask.found).extend(run.mask.names.iter().cloned());
                run.session.masking(run.mask.names.clone())
            }
        }
    }
}

/// `report` as that of a step, with the figures that history keeps.
pub fn with_metrics(report: Report) -> StepReport {
    let counts = match &report.findings {
        Findings::Diff(diff) => {
            vec![
                (metric::ROWS, diff.rows.target),
                ("source_rows", diff.rows.source),
                ("broken_rows", diff.health.broken_rows),
            ]
        }
        Findings::Check(check) => vec![(metric::ROWS, check.row_count), ("broken_rows", check.health.broken_rows)],
        Findings::Totals(totals) => vec![(metric::ROWS, totals.rows.target), ("source_rows", totals.rows.source)],
        Findings::Profile(profile) => vec![(metric::ROWS, profile.row_count)],
        Findings::Dedupe(dedupe) => vec![(metric::ROWS, dedupe.rows_written), ("source_rows", dedupe.rows_read)],
        Findings::Sql(sql) => vec![(metric::ROWS, sql.row_count)],
        _ => Vec::new(),
    };
    let mut metrics: Vec<(String, f64)> =
        counts.into_iter().map(|(name, count)| (name.to_owned(), count as f64)).collect();
    if let Findings::Sql(tieout::SqlReport { columns, rows, row_count: 1, .. }) = &report.findings {
        let number = |cell: &Option<String>| cell.as_ref()?.parse().ok().filter(|number: &f64| number.is_finite());
        metrics.extend(
            columns.iter().zip(rows.iter().flatten()).filter_map(|(name, cell)| Some((name.clone(), number(cell)?))),
        );
    }
    let mut step = StepReport::from(report);
    step.metrics = metrics.into_iter().collect();
    step
}
