//! The statements that run checks on a cluster.

use std::sync::{Arc, Mutex};

use arrow::array::AsArray;
use arrow::datatypes::{Field, Schema};
use tieout_check::{Adding, Cluster, FAILED_FILE, Judged, RowCheck, RowTest, RuleFile, Wanted};
use tieout_dataset::storage::lock;
use tieout_dataset::{Context, Dataset, RowSet, ScanRequest, Selector, View};
use tieout_diff::masked_by;
use tieout_model::words::counted;
use tieout_model::{CheckRequest, Data, Error, Findings, MASKED, Report, Side, Sides};
use tieout_sql::spark::{Attempt, cannot, refuse_large, text};
use tieout_values::column::Kind;
use tieout_values::{Form, Rules};

use crate::canon::{Canon, Cells};
use crate::fetched::Fetched;
use crate::keys::{converted, converts, gathered, opposite_file};
use crate::output::{Folder, scratch};
use crate::table::{Table, number};

/// Opens another dataset that rules name. One on a cluster stays there.
pub type Opener<'a> = &'a (dyn Fn(&Data) -> Attempt<Arc<dyn Dataset>> + Sync);

/// Holds a `dataset` on a cluster against rules. With a `folder`, the cluster writes the breaks there.
pub fn check(
    request: &CheckRequest,
    rules: &RuleFile,
    dataset: &Arc<dyn Dataset>,
    (open, folder): (Opener, Option<&Folder>),
    mask: &[String],
    context: &Context,
) -> Attempt<Report> {
    let chosen = crate::filtered(dataset, request.data.filter.as_deref(), context)?;
    let table = Table::of(&*chosen).ok_or_else(|| Error::internal("the data is not on a cluster"))?;
    let there = There { all: dataset, table, open, failures: Mutex::default(), mask, context };
    let (mut request, scratch) = (request.clone(), folder.map(|_| scratch()).transpose()?);
    request.breaks = scratch.as_ref().map(|scratch| scratch.path().to_owned()).or(request.breaks);
    let (mut report, indices) = tieout_check::check_on(&request, rules, &there, folder.is_none(), mask, context)?;
    let Findings::Check(findings) = &mut report.findings else { return Ok(report) };
    findings.data.notes.push(format!("checked on {}", table.cluster.address.name));
    if let Some((folder, scratch)) = folder.zip(scratch) {
        let masked: Vec<usize> = mask.iter().flat_map(|name| masked_by(name, &table.schema)).collect();
        let cell = |column| if masked.contains(&column) { text(MASKED) } else { table.column(column) };
        let cells = (0..table.schema.fields().len()).map(cell).collect::<Vec<_>>().join(", ");
        let names: Vec<String> = indices.iter().map(|&index| text(&findings.checks[index].name)).collect();
        let (names, file) = (names.join(", "), text(&table.input.name));
        let select = |failures| format!("SELECT array({names})[failed], {file}, NULL, NULL, {cells} FROM {failures}");
        folder
            .write(scratch.path(), FAILED_FILE, |_| lock(&there.failures).take().map(select).into_iter().collect())?;
        findings.breaks = Some(folder.name.clone());
    }
    Ok(report)
}

struct There<'a> {
    all: &'a Arc<dyn Dataset>,
    table: &'a Table,
    open: Opener<'a>,
    /// What stands after `FROM` for each row once for each check that it `failed`, if any did.
    failures: Mutex<Option<String>>,
    mask: &'a [String],
    context: &'a Context,
}

/// A key of the rows under test, and the keys that it is looked up among.
struct Lookup {
    ours: Vec<String>,
    theirs: Vec<String>,
    /// What follows `FROM`, up to the grouping.
    from: String,
}

impl There<'_> {
    fn alone(&self, selector: &Selector) -> Attempt<String> {
        let canon = Canon::alone(&self.table.cell(selector), selector.field(&self.table.schema), None)?;
        if canon.exact { Ok(canon.value.source) } else { cannot("it compares documents") }
    }

    fn reference(&self, other: &Arc<dyn Dataset>, parts: &[(Sides<Selector>, Arc<Form>)]) -> Attempt<Lookup> {
        let Some(theirs) = Table::of(&**other) else { return self.send(other, parts) };
        if !Arc::ptr_eq(&theirs.cluster, &self.table.cluster) {
            return cannot(format!("{} is not on the same cluster", theirs.input.name));
        }
        let (tables, mut keys) = (Sides { source: self.table, target: theirs }, Sides::<Vec<String>>::default());
        for (selectors, form) in parts {
            let sql = Sides::from_fn(|side| tables[side].cell(&selectors[side]));
            let (fields, zones) =
                (Sides::from_fn(|side| form.field(side)), tables.map(|table| table.options().timezone.as_deref()));
            let canon =
                Canon::of(Cells { sql: sql.as_ref().map(String::as_str), fields, rules: &Rules::default(), zones })?;
            if !canon.exact || canon.odd.iter().any(|odd| !odd.is_empty()) {
                return cannot("the two keys are of types that only tieout's rules compare");
            }
            Side::BOTH.into_iter().for_each(|side| keys[side].push(canon.value[side].clone()));
        }
        Ok(Lookup { ours: keys.source, theirs: keys.target, from: theirs.from.clone() })
    }

    /// Sends the keys of a small file up, in the types of the table's.
    fn send(&self, file: &Arc<dyn Dataset>, parts: &[(Sides<Selector>, Arc<Form>)]) -> Attempt<Lookup> {
        refuse_large(&**file)?;
        if file.options().timezone.is_some() || !parts.iter().all(|(_, form)| converts(form, Side::Target)) {
            return cannot("the two keys are of types that only tieout's rules compare");
        }
        let keys = View::new(file.clone(), parts.iter().map(|(selectors, _)| selectors.target.clone()).collect());
        let field =
            |(at, (_, form)): (usize, &(_, Arc<Form>))| form.field(Side::Source).clone().with_name(format!("k{at}"));
        let schema = Arc::new(Schema::new(parts.iter().enumerate().map(field).collect::<Vec<Field>>()));
        let batches = gathered((&keys, ScanRequest::all(&keys, self.context)), &schema, |batch| {
            parts.iter().zip(&batch.columns).map(|((_, form), array)| converted(form, Side::Target, array)).collect()
        })?;
        let given = tieout_dataset::survey::habits(&**file)?.given;
        let is_in_doubt = |form: &Form| {
            let settled = given.settle(form.seen(Side::Target).only(form.spelled(Side::Target)));
            form.spelled(Side::Target) != Default::default()
                && (settled.is_open() || settled.spelling != form.settled(Side::Target).spelling)
        };
        if parts.iter().any(|(_, form)| is_in_doubt(form)) {
            return cannot(format!("{} could be read in two ways", file.input().name));
        }
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for (at, (selectors, form)) in parts.iter().enumerate() {
            let canon = opposite_file(&self.table.cell(&selectors.source), &format!("k{at}"), form, Side::Target)?;
            ours.push(canon.value.source);
            theirs.push(canon.value.target);
        }
        Ok(Lookup { ours, theirs, from: self.table.cluster.upload(&schema, &batches, self.context)? })
    }
}

/// What stands after `FROM` for the rows `from` a table with their truth under each check, as `t0` and so on.
fn truths(from: &str, checks: &[RowCheck]) -> String {
    let truths: String =
        checks.iter().enumerate().map(|(at, check)| format!(",\n  {} AS t{at}", check.truth)).collect();
    format!("(SELECT *{truths} FROM {from}{})", checks.iter().map(|check| &*check.join).collect::<String>())
}

/// The condition that a row with its [`truths`] fails a grave check.
fn is_broken(checks: &[RowCheck]) -> String {
    let grave = checks.iter().enumerate().filter(|(_, check)| check.is_grave).map(|(at, _)| format!("NOT t{at}"));
    crate::canon::any(grave.collect::<Vec<_>>().iter())
}

impl Cluster for There<'_> {
    fn data(&self, all: bool) -> Arc<dyn Dataset> {
        if all { self.all.clone() } else { Arc::new(self.table.clone()) }
    }

    fn open(&self, data: &Data) -> Attempt<Arc<dyn Dataset>> {
        (self.open)(data)
    }

    fn only(&self, dataset: &Arc<dyn Dataset>, condition: Option<&str>) -> Attempt<Arc<dyn Dataset>> {
        let Some(condition) = condition.filter(|_| !crate::holds(&**dataset)) else {
            return crate::filtered(dataset, condition, self.context);
        };
        let rows = tieout_sql::select_rows(dataset, condition, self.mask, self.context)?;
        Ok(Arc::new(View::whole(dataset.clone()).only(Some(Arc::new(rows)))))
    }

    fn query(&self, query: &str, tables: &[(String, Arc<dyn Dataset>)]) -> Attempt<Arc<dyn Dataset>> {
        if !tables.iter().any(|table| crate::holds(&*table.1)) {
            return cannot("its query reads nothing that is there");
        }
        let result = crate::query(query, tables, (&self.table.input.name, &Default::default()), &[], self.context)?;
        let table = Table::of(&*result).ok_or_else(|| Error::internal("the result is not on a cluster"))?;
        let most = table.cluster.limits().stream.min(i32::MAX as u64 - 1);
        let rows = tieout_dataset::spool(Arc::new(table.head(most as usize + 1)), self.context).map_err(crate::stop)?;
        if rows.size().rows > most { cannot("its query returns too many rows to stream") } else { Ok(rows) }
    }

    fn groups(&self, cells: &[String], when: &str, by: &[String], add: &mut Adding) -> Attempt<()> {
        let grouping = if by.is_empty() { String::new() } else { format!(" GROUP BY {}", by.join(", ")) };
        let (most, mut rows) = (self.table.cluster.limits().stream.clamp(1, i32::MAX as u64 - 1), 0);
        let query =
            format!("SELECT {} FROM {} WHERE {when}{grouping} LIMIT {}", cells.join(", "), self.table.from, most + 1);
        for batch in self.table.cluster.query(&query, self.context)? {
            let batch = batch.map_err(crate::stop)?;
            rows += batch.num_rows() as u64;
            add(&batch)?;
        }
        if rows > most { cannot("it has too many groups or values to stream") } else { Ok(()) }
    }

    fn ready(&self, id: usize, when: &str, test: &RowTest) -> Attempt<RowCheck> {
        let look_up = |Lookup { ours, theirs, from }, having: &str, passes: &str| {
            let named: String =
                theirs.iter().enumerate().map(|(part, key)| format!("{key} AS k{id}_{part}, ")).collect();
            let meets: Vec<String> =
                ours.iter().enumerate().map(|(part, key)| format!("{key} = k{id}_{part}")).collect();
            let (by, on) = (theirs.join(", "), meets.join(" AND "));
            let filled: Vec<String> = ours.iter().map(|key| format!("{key} IS NOT NULL")).collect();
            (
                format!("CASE WHEN {} THEN hit{id} IS {passes} END", filled.join(" AND ")),
                format!("\n  LEFT JOIN (SELECT {named}true AS hit{id} FROM {from} GROUP BY {by}{having}) ON {on}"),
            )
        };
        let (truth, join) = match test {
            RowTest::Meets(condition) => (condition.clone(), String::new()),
            RowTest::Unique(selectors) => {
                let ours: Vec<String> =
                    selectors.iter().map(|selector| self.alone(selector)).collect::<Attempt<_>>()?;
                let from = format!("{} WHERE {when}", self.table.from);
                look_up(Lookup { theirs: ours.clone(), ours, from }, " HAVING count(*) > 1", "NULL")
            }
            RowTest::Refers { other, parts } => look_up(self.reference(other, parts)?, "", "NOT NULL"),
        };
        Ok(RowCheck { truth: format!("CASE WHEN {when} THEN {truth} END"), join, is_grave: true })
    }

    fn stream(&self, columns: Vec<usize>, checks: &[RowCheck], rows: u64) -> Attempt<(Arc<dyn Dataset>, RowSet)> {
        let (table, mut broken) = (self.table, Vec::new());
        let cells: String = columns.iter().map(|&column| format!("{}, ", table.column(column))).collect();
        let numbered = format!("(SELECT *, monotonically_increasing_id() AS place FROM {})", table.from);
        let order = if checks.iter().all(|check| check.join.is_empty()) { "" } else { " ORDER BY place" };
        let query = format!("SELECT {cells}{} FROM {}{order}", is_broken(checks), truths(&numbered, checks));
        let fetched = Fetched::new(table, columns, self.context);
        self.context.progress().begin("streaming from the cluster", rows);
        fetched.fetch(&query, self.context, |batch, first| {
            broken.extend(batch.column(0).as_boolean().values().set_indices().map(|row| first + row as u64));
            Ok(())
        })?;
        if fetched.size().rows == rows {
            Ok((fetched, RowSet::of(&broken)))
        } else {
            Err(crate::changed_meanwhile().into())
        }
    }

    fn most_rows(&self) -> u64 {
        self.table.cluster.limits().stream
    }

    fn copy(&self, dataset: Arc<dyn Dataset>) -> Attempt<Arc<dyn Dataset>> {
        match Table::of(&*dataset) {
            Some(table) if table.count(self.context)? > table.cluster.limits().stream => {
                cannot(format!("a check needs all of {} here", table.input.name))
            }
            _ => Ok(tieout_dataset::spool(dataset, self.context)?),
        }
    }

    fn judge(&self, checks: &[RowCheck], wanted: &Wanted) -> Attempt<Judged> {
        let (table, context, truths) = (self.table, self.context, truths(&self.table.from, checks));
        context.progress().begin("checking on the cluster", 0);
        let each: String = (0..checks.len()).map(|at| format!(", count(t{at}), count_if(NOT t{at})")).collect();
        let broken = is_broken(checks);
        let found = table
            .cluster
            .query(&format!("SELECT count(*), count_if({broken}){each} FROM {truths}"), context)?
            .whole()
            .map_err(crate::stop)?;
        let figure = |column| number(&found, column, 0) as u64;
        let counts: Vec<[u64; 2]> = (0..checks.len()).map(|at| [figure(2 + 2 * at), figure(3 + 2 * at)]).collect();

        let (fetched, mut failed) =
            (Fetched::new(table, wanted.columns.clone(), context), vec![Vec::new(); checks.len()]);
        let failing: Vec<String> = (0..checks.len())
            .filter(|&at| counts[at][1] > 0)
            .map(|at| format!("IF(t{at}, NULL, IF(t{at} IS NULL, NULL, {at}L))"))
            .collect();
        let expected: u64 =
            counts.iter().map(|counts| counts[1].min(wanted.each.map_or(u64::MAX, |each| each as u64))).sum();
        if wanted.each.is_none() && expected > table.cluster.limits().stream {
            return cannot(format!(
                "--breaks needs {} here; sc://host#/folder would keep them there",
                counted(expected, "row")
            ));
        }
        if !failing.is_empty() {
            let failures = format!(
                "(SELECT * FROM (SELECT *, explode(array({})) AS failed FROM {truths}) WHERE failed IS NOT NULL)",
                failing.join(", ")
            );
            // The examples are the rows with the least values, so that they are the same in every run.
            let sortable = wanted.columns.iter().filter(|&&column| !Kind::of(table.schema.field(column)).is_nested());
            let order: String = sortable.map(|&column| format!(", {}", table.column(column))).collect();
            let first = |each| {
                format!(
                    "(SELECT *, row_number() OVER (PARTITION BY failed ORDER BY failed{order}) AS nth FROM {failures}) WHERE nth <= {each}"
                )
            };
            let cells: String = wanted.columns.iter().map(|&column| format!("{}, ", table.column(column))).collect();
            let query = format!("SELECT {cells}failed FROM {}", wanted.each.map_or(failures.clone(), first));
            fetched.fetch(&query, context, |batch, first| {
                (0..batch.num_rows()).for_each(|row| failed[number(batch, 0, row) as usize].push(first + row as u64));
                Ok(())
            })?;
            *lock(&self.failures) = Some(failures);
        }
        if fetched.size().rows != expected {
            return Err(crate::changed_meanwhile().into());
        }
        Ok(Judged { rows: figure(0), broken: figure(1), counts, fetched, failed })
    }
}
