//! Transformation tests: a target held against what a mapping makes of its source.
//!
//! A mapping is compiled to one query, whose result is then one side of an ordinary diff.

mod grid;
mod query;
mod read;
mod sheet;

use std::sync::Arc;

use tieout::dataset::Dataset;
use tieout::{
    CheckRequest, DiffRequest, Error, Key, MappingReport, MappingRule, Report, Result, RuleFile, Settings, Sides,
    StepReport, Verdict, names,
};
use tieout_diff::display_names;

use self::query::{Compiled, Tables};
use crate::bind::Binder;
use crate::steps::{Run, part, with_metrics, without_values};
use crate::tree::{Fields, File};

/// How each column of a target comes from a source.
#[derive(Default)]
struct Mapping {
    file: Arc<File>,
    /// Whether it has a file of its own.
    is_apart: bool,
    line: u64,
    rules: Vec<Rule>,
    joins: Vec<Join>,
    filter: Option<String>,
    /// Target columns, or else expressions.
    group_by: Vec<String>,
    having: Option<String>,
    key: Vec<String>,
    /// The datasets that it names, each with its location.
    tables: Vec<(String, String)>,
    /// What it says of the target's types and ranges.
    checks: Option<RuleFile>,
    /// Each column that it names, with its line.
    columns: Vec<(String, u64)>,
    /// The headers of its sheet that say nothing to tieout.
    passed_over: Vec<String>,
}

#[derive(Clone)]
struct Rule {
    column: String,
    line: u64,
    how: How,
}

#[derive(Clone)]
enum How {
    /// SQL, or the name of a column as it is.
    Expression(String),
    Lookup(Lookup),
}

#[derive(Clone)]
struct Lookup {
    table: String,
    /// What is sought, and the columns of the table in which it is.
    by: Vec<String>,
    on: Vec<String>,
    take: String,
    filter: Option<String>,
    otherwise: Option<String>,
}

struct Join {
    table: String,
    is_left: bool,
    /// `ON` or `USING`, and what follows it.
    condition: String,
}

impl std::fmt::Display for How {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            How::Expression(sql) => f.write_str(sql),
            How::Lookup(Lookup { table, by, take, .. }) => write!(f, "{take} from {table} by {}", by.join(", ")),
        }
    }
}

/// A diff with a mapping.
pub struct Mapped {
    mapping: Mapping,
    request: DiffRequest,
    /// The name by which its SQL knows the source.
    source: String,
    /// Whether the rules are recomputed, rather than only the target's types and ranges checked.
    is_deep: bool,
}

impl Mapped {
    pub fn bind(fields: Fields, mut request: DiffRequest, binder: &Binder) -> Result<Self> {
        let depths = [("types", false), ("values", true)];
        let is_deep =
            fields.read("depth", |node| names::choose("depth", &binder.text(node, "types or values")?, &depths))?;
        let key = if let Key::Columns(key) = &request.key { &key[..] } else { &[] };
        let shallow = (is_deep == Some(false)).then_some(key);
        let mut mapping = fields.needed("mapping", |node| read::mapping(node, shallow, binder))?;
        if is_deep == Some(false) && mapping.checks.is_none() {
            return Err(
                Error::new("the mapping gives no type or range to check").help("add some, such as `type: date`")
            );
        }
        for (source, column) in std::mem::take(&mut request.map) {
            mapping.rules.push(Rule { column, line: fields.line, how: How::Expression(source) });
        }
        if let Some(filter) = request.source.filter.take() {
            mapping.tables.extend(binder.tables(tieout_sql::tables_in(&filter)?)?);
            mapping.filter = Some(mapping.filter.map_or(filter.clone(), |own| format!("({own}\n) AND ({filter}\n)")));
        }
        if request.key == Key::Infer && !mapping.key.is_empty() {
            request.key = Key::Columns(mapping.key.clone());
        }
        let named = fields.get("source").and_then(|node| node.text("").ok());
        let named = named.filter(|name| binder.dataset_names().any(|own| own == *name) && !mapping.mentions("source."));
        Ok(Self { mapping, request, source: named.unwrap_or("source").to_owned(), is_deep: is_deep.unwrap_or(true) })
    }

    /// Adds a report of each depth to `parts`, and gives the worst of them.
    pub fn run(&self, run: &Run, settings: &Settings, parts: &mut Vec<StepReport>) -> Result<Report> {
        let Self { mapping, request, .. } = self;
        let session = run.session.under(settings);
        let (source, target) = (session.open(&request.source)?, session.open(&request.target)?);
        let tables = Tables::open(mapping, &self.source, source, &session)?;
        let compiled = Compiled::new(mapping, &tables, &display_names(target.schema()));
        let mut about = MappingReport::default();
        about.file = mapping.is_apart.then(|| mapping.file.path.display().to_string());
        let is_left_out = |name: &&String| {
            let among = |list: &[String]| names::find(name, list.iter().map(String::as_str)).is_some();
            among(&request.ignore) || !(request.columns.is_empty() || among(&request.columns))
        };
        let counted = |columns: &[String]| columns.iter().filter(|name| !is_left_out(name)).cloned().collect();
        (about.by_name, about.uncovered) = (counted(&compiled.by_name), counted(&compiled.uncovered));

        // A column that is made from a masked one is masked too.
        let mut settings = settings.clone();
        let is_secret = |text: &str| run.is_secret(text) || session.shown(text) != text;
        let is_all_secret = run.derives_secrets(&request.source.location);
        let derived = compiled.rules.iter().filter(|rule| is_all_secret || is_secret(&rule.how.to_string()));
        settings.mask.retain(|name| !tieout_diff::masked_by(name, target.schema()).is_empty());
        settings.mask.extend(derived.map(|rule| rule.column.clone()));
        run.hiding(tables.all().map(|table| (&**table, false)));
        let hiding = run.hiding([(&*target, run.derives_secrets(&request.target.location))]).under(&settings);

        let mut reports = Vec::new();
        if let Some(rules) = &mapping.checks {
            let mut check = CheckRequest::new(request.target.clone(), rules.rules.clone());
            (check.allow_empty, check.examples) = (request.allow_empty, request.examples);
            check.tables =
                mapping.tables.iter().map(|(name, location)| (name.clone(), location.as_str().into())).collect();
            reports.push(("types and ranges", hiding.check_dataset(&check, rules, session.open(&request.target)?)?));
        }
        if self.is_deep {
            let name = format!("{} as mapped", tables.source.input().name);
            let mask = || run.mask.names.iter().chain(&*session.context.mask);
            let has_secrets =
                |table: &Arc<dyn Dataset>| mask().any(|name| !tieout_diff::masked_by(name, table.schema()).is_empty());
            let discreet =
                |error| if is_all_secret || tables.all().any(has_secrets) { without_values(&error) } else { error };
            let expected = compiled.open(&name, &session).map_err(|error| discreet(compiled.blame(error, &session)))?;
            let request = compiled.fit(request, &*expected, &*target);
            let report = hiding.diff_datasets(&request, Sides { source: expected, target: target.clone() })?;
            about.rules =
                compiled.results(&report, &|text| if is_secret(text) { tieout::MASKED } else { text }.to_owned());
            reports.push((if reports.is_empty() { "" } else { "values" }, report));
        }

        parts.extend(reports.iter().map(|(name, report)| part(name, Ok(with_metrics(report.clone())))));
        if let Some(last) = parts.last_mut() {
            last.verdict = last.verdict.max((!about.uncovered.is_empty()).then_some(Verdict::Warn));
            last.mapping = Some(about);
            let headers = Some(mapping.passed_over.join(", ")).filter(|headers| !headers.is_empty());
            last.remarks.extend(headers.map(|headers| format!("passed over in the mapping: {headers}")));
        }
        let worst = reports.into_iter().map(|report| report.1).max_by_key(|report| report.verdict);
        worst.ok_or_else(|| Error::internal("a mapping has nothing to check"))
    }
}

impl Mapping {
    fn mentions(&self, word: &str) -> bool {
        let rules = self.rules.iter().map(|rule| rule.how.to_string());
        let others =
            self.joins.iter().map(|join| &join.condition).chain(&self.filter).chain(&self.having).chain(&self.group_by);
        rules.chain(others.cloned()).any(|sql| sql.to_lowercase().contains(word))
    }

    /// What it says of which rows there are.
    fn row_rule(&self) -> String {
        let joins = self
            .joins
            .iter()
            .map(|join| format!("{} join {}", if join.is_left { "left" } else { "inner" }, join.table));
        let filter = self.filter.iter().map(|filter| format!("where {}", filter.replace("\n)", ")")));
        let groups = (!self.group_by.is_empty()).then(|| format!("one for each {}", self.group_by.join(", ")));
        let said: Vec<_> =
            joins.chain(filter).chain(groups).chain(self.having.iter().map(|own| format!("having {own}"))).collect();
        if said.is_empty() { "one for each source row".to_owned() } else { said.join(", ") }
    }
}

impl Compiled<'_> {
    /// `request` in the names of the mapped rows. It may use those of source columns that are only renamed, or not used.
    fn fit(&self, request: &DiffRequest, expected: &dyn Dataset, target: &dyn Dataset) -> DiffRequest {
        let has = |dataset: &dyn Dataset, name: &str| !tieout_diff::masked_by(name, dataset.schema()).is_empty();
        let mut request = request.clone();
        request.ignore.retain(|name| has(expected, name) || has(target, name) || !has(&*self.tables.source, name));
        if let Key::Columns(key) = &mut request.key {
            for name in key.iter_mut().filter(|name| !has(expected, name)) {
                let renamed = self.rules.iter().find(|rule| names::loose(&rule.how.to_string()) == names::loose(name));
                renamed.into_iter().for_each(|rule| name.clone_from(&rule.column));
            }
        }
        request
    }

    /// How many rows break each rule of the mapping.
    fn results(&self, report: &Report, shown: &dyn Fn(&str) -> String) -> Vec<MappingRule> {
        let Some(diff) = report.diff() else { return Vec::new() };
        let result = |column: Option<&String>, rule: String, line, broken_rows| {
            let mut result = MappingRule::default();
            (result.column, result.rule, result.line, result.broken_rows) =
                (column.cloned(), shown(&rule), line, broken_rows);
            result
        };
        let unpaired = diff.rows.only_in_source + diff.rows.only_in_target;
        let columns = self.rules.iter().filter(|rule| !diff.columns_ignored.contains(&rule.column)).map(|rule| {
            let changed = diff.columns.iter().find(|column| column.name == rule.column).map(|column| column.changed);
            result(Some(&rule.column), rule.how.to_string(), rule.line, changed.unwrap_or(diff.rows.source))
        });
        [result(None, self.mapping.row_rule(), self.mapping.line, unpaired)].into_iter().chain(columns).collect()
    }
}
