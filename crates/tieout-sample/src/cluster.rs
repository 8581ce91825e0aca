//! The scans of a table that is on a cluster.
//!
//! The cluster has no blocks of its own. It says how each value [stands](crate::model) among those that the blocks
//! mention, and the model says which blocks that means. Each row has a *lot*, a hash of its values. For each combination
//! the cluster names the least lot, and those rows come back with some that are drawn by lot. All else is then done with
//! those few, as if they were the table.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::Int64Type;
use tieout_check::{Column, Source, is_of_rows};
use tieout_dataset::{Context, Dataset};
use tieout_model::SampleRequest;
use tieout_profile::{Profile, Scope};
use tieout_sql::spark::{Attempt, cannot, text};

use crate::model::{Census, Model, dependencies};
use crate::table::{Prepared, Table};
use crate::tuples::Tuples;
use crate::witnesses::Witnesses;
use crate::{Studied, fill};

/// So many rows are drawn by lot, so that the cover has a choice.
const DRAWN: u64 = 5_000;
/// The most sets of fields whose combinations are looked for, and the most rows of an answer.
const MOST_SETS: usize = 20_000;
const MOST_ANSWERS: usize = 2_000_000;

/// A cluster, with the rows of one table. That [`Table`]'s own dataset has only the first of them.
pub trait Cluster {
    /// The rows, as they stay there.
    fn data(&self) -> Arc<dyn Dataset>;

    /// Their profile.
    fn profile(&self, scope: &Scope) -> Attempt<Profile>;

    /// What stands after `FROM` for them, each with its `lot`.
    fn rows(&self) -> Attempt<String>;

    /// The result of a query in Spark's SQL.
    fn ask(&self, query: &str) -> Attempt<RecordBatch>;

    /// A row for each of `lots`, and about this `share` of all. Rows that are alike are drawn as one, unless `apart`.
    fn fetch(&self, lots: &BTreeSet<i64>, share: f64, apart: bool) -> Attempt<Fetched>;
}

/// Rows that came back, in the order of their lots.
pub struct Fetched {
    /// The rows.
    pub rows: Arc<dyn Dataset>,
    /// The positions of those that were drawn.
    pub drawn: Vec<u64>,
}

/// Refuses a request that needs rows which no block leads to.
pub fn refuse(request: &SampleRequest, tables: &[Table]) -> Attempt<()> {
    let has_checks = |table: &Table| table.rules.iter().any(|file| file.rules.declared().iter().any(is_of_rows));
    match () {
        () if !request.queries.is_empty() => cannot("--for needs every row here"),
        () if request.update => cannot("--update needs every row here"),
        () if tables.iter().any(has_checks) => cannot("references, and the rows that break rules, are looked for here"),
        () => Ok(()),
    }
}

/// Has the cluster scan `table`, which is then left with the rows that came back.
pub fn study(
    table: &mut Prepared,
    cluster: &dyn Cluster,
    request: &SampleRequest,
    context: &Context,
) -> Attempt<Studied> {
    let (mut profile, strength) = (cluster.profile(&table.scope())?, usize::from(request.strength));
    let census = |texts: &[&Column]| Census::take_there(cluster, &*table.source.dataset, texts, context);
    let model = Model::new(table, &profile, Vec::new(), &[], census, context)?;
    profile.columns.iter_mut().for_each(|column| column.values = Vec::new());
    let tuples = Tuples::new(model.blocks.len(), model.groups(), strength, context);
    let tuples = tuples.map_err(|error| error.in_file(&profile.data.name))?;
    let (counts, occurs) = (vec![0; tuples.blocks], vec![false; tuples.count()]);
    let mut found = Found { cluster, tuples, counts, occurs, lots: BTreeSet::new() };

    context.progress().begin("finding combinations on the cluster", 0);
    let standings = model.standings_in_spark(&cluster.data(), context)?;
    let classes = found.blocks(&model, &standings)?;
    found.combinations(&standings, classes)?;
    let drawn = request.rows.map_or(DRAWN, |rows| fill::to_draw(rows).max(DRAWN));
    let fetched = cluster.fetch(&found.lots, drawn as f64 / profile.rows.max(1) as f64, request.rows.is_some())?;

    // The rows that came back are sorted into blocks here, and must show just what the cluster has said.
    let own = Witnesses::find(&*fetched.rows, fetched.rows.size().rows, &model, strength, 1, context)?;
    if own.occurs != found.occurs {
        return cannot("Spark does not sort its rows into blocks as tieout does");
    }
    let witnesses = Witnesses { rows: profile.rows, counts: found.counts, ..own };
    (table.source, table.table.dataset) = (Source::new(fetched.rows.clone())?, fetched.rows);
    Ok(Studied {
        dependencies: dependencies(&model, &witnesses),
        profile,
        model,
        witnesses,
        drawn: Some(fetched.drawn),
    })
}

/// For one field, each set of blocks that are combined with others, with the standings that have just those.
type Classes = Vec<(Vec<u32>, Vec<String>)>;

/// What the cluster has found.
struct Found<'a> {
    cluster: &'a dyn Cluster,
    tuples: Tuples,
    counts: Vec<u64>,
    occurs: Vec<bool>,
    /// Those of rows that together have all that occurs.
    lots: BTreeSet<i64>,
}

impl Found<'_> {
    /// The rows of a query, in the order of their lots, which are its first column.
    fn ask(&self, query: &str) -> Attempt<RecordBatch> {
        let answer = self.cluster.ask(&format!("{query} ORDER BY 1, 2, 3 LIMIT {}", MOST_ANSWERS + 1))?;
        if answer.num_rows() > MOST_ANSWERS { cannot("its blocks make too many combinations") } else { Ok(answer) }
    }

    /// Notes that the row with this `lot` has these `blocks`, which rise. It is kept if that is news.
    fn note(&mut self, lot: i64, blocks: &[u32]) {
        self.tuples.each(blocks, |number, _| {
            self.lots.extend((!std::mem::replace(&mut self.occurs[number], true)).then_some(lot));
        });
    }

    /// Counts the rows of each block, given each field's standing in SQL.
    fn blocks(&mut self, model: &Model, standings: &[String]) -> Attempt<Vec<Classes>> {
        let mut classes = vec![Classes::new(); standings.len()];
        if standings.is_empty() {
            return Ok(classes);
        }
        let each = standings.iter().enumerate().map(|(at, standing)| format!("struct({at}L, {standing}, lot)"));
        let all = format!("inline(array(\n  {})) AS (field, standing, lot)", each.collect::<Vec<_>>().join(",\n  "));
        let rows = format!("(SELECT {all} FROM {})", self.cluster.rows()?);
        let found =
            self.ask(&format!("SELECT min(lot), field, standing, count(*) FROM {rows} GROUP BY field, standing"))?;
        for row in 0..found.num_rows() {
            let (field, standing) = (number(&found, 1, row) as usize, found.column(2).as_string::<i32>().value(row));
            let mut blocks = model.blocks_of(field, standing)?;
            blocks.iter().for_each(|&block| self.counts[block as usize] += number(&found, 3, row) as u64);
            self.note(number(&found, 0, row), &blocks);
            blocks.retain(|&block| (block as usize) < self.tuples.groups.len());
            match classes[field].iter_mut().find(|class| class.0 == blocks) {
                Some(class) => class.1.push(text(standing)),
                None => classes[field].push((blocks, vec![text(standing)])),
            }
        }
        Ok(classes)
    }

    /// Finds the combinations that occur.
    fn combinations(&mut self, standings: &[String], classes: Vec<Classes>) -> Attempt<()> {
        let size = self.tuples.strength.min(standings.len());
        if size < 2 || classes.iter().any(Vec::is_empty) {
            return Ok(());
        }
        let mut sets: Vec<Vec<usize>> = vec![Vec::new()];
        for _ in 0..size {
            let longer = |set: Vec<usize>| {
                (set.last().map_or(0, |last| last + 1)..standings.len()).map(move |next| [&set[..], &[next]].concat())
            };
            sets = sets.into_iter().flat_map(longer).collect();
            if sets.len() > MOST_SETS {
                return cannot("it has too many columns for the strength");
            }
        }
        let class = |(at, classes): (usize, &Classes)| {
            let cases = classes
                .iter()
                .enumerate()
                .map(|(number, class)| format!(" WHEN s{at} IN ({}) THEN {number}", class.1.join(", ")));
            format!("CASE{} END AS k{at}", cases.collect::<String>())
        };
        let named = listed(standings.iter().enumerate().map(|(at, standing)| format!("\n  {standing} AS s{at}")));
        let keys = listed((0..standings.len()).map(|at| format!("k{at}")));
        let sorted = listed(classes.iter().enumerate().map(class));
        let rows = format!("(SELECT lot, {sorted} FROM (SELECT lot, {named} FROM {}))", self.cluster.rows()?);
        // Rows that are in the same blocks throughout count as one. A set's classes are the digits of one number.
        let kinds = format!("(SELECT min(lot) AS lot, array({keys}) AS k FROM {rows} GROUP BY {keys})");
        let members = listed(
            sets.iter()
                .enumerate()
                .map(|(at, set)| format!("struct({at}L, {})", listed(set.iter().map(usize::to_string)))),
        );
        let (fields, base) =
            (listed((0..size).map(|at| format!("f{at}"))), classes.iter().map(Vec::len).max().unwrap_or(1));
        let digits = (0..size).rev().fold("0L".to_owned(), |digits, at| format!("({digits} * {base} + k[f{at}])"));
        let each = format!("{kinds} LATERAL VIEW inline(array({members})) AS own, {fields}");
        let found = self.ask(&format!("SELECT min(lot), own, {digits} FROM {each} GROUP BY 2, 3"))?;
        for row in 0..found.num_rows() {
            let mut digits = number(&found, 2, row) as usize;
            let next = |&field: &usize| {
                let class = digits % base;
                digits /= base;
                classes[field].get(class).into_iter().flat_map(|class| class.0.iter().copied())
            };
            let blocks: BTreeSet<u32> = sets[number(&found, 1, row) as usize].iter().flat_map(next).collect();
            self.note(number(&found, 0, row), &Vec::from_iter(blocks));
        }
        Ok(())
    }
}

fn listed(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

/// A cell of a column of BIGINT.
pub fn number(batch: &RecordBatch, column: usize, row: usize) -> i64 {
    batch.column(column).as_primitive::<Int64Type>().value(row)
}
