//! A diff under one key, as hashes in SQL.

use std::sync::Arc;

use tieout_dataset::{Context, Dataset};
use tieout_diff::{Plan, Spellings};
use tieout_model::{DiffRequest, Error, Side, Sides};
use tieout_sql::spark::{Attempt, Stop, cannot};

use super::sent;
use crate::canon::{Canon, Cells, any, hash};
use crate::client::{Cluster, random};
use crate::table::Table;

pub struct Job<'a> {
    pub request: &'a DiffRequest,
    /// The plan, in which a side on the cluster has no rows.
    pub plan: &'a Plan,
    pub key: Vec<usize>,
    /// `None` for a side that is on this machine.
    pub tables: Sides<Option<&'a Table>>,
    pub cluster: Arc<Cluster>,
    /// What stands after `FROM` for each side.
    pub from: Sides<String>,
    /// For each of the plan's columns, unless the cluster does not look at it.
    pub canons: Vec<Option<Canon>>,
    /// The columns whose hash is a row's *lot*. Rows with different lots never pair, if `pairs_surely`.
    lot: Vec<usize>,
    pub pairs_surely: bool,
    pub is_tolerant: bool,
    /// A hash proves rows equal only under a seed that nobody could know.
    seeds: [u64; 2],
    pub mask: &'a [String],
    pub context: &'a Context,
}

impl<'a> Job<'a> {
    pub fn new(
        request: &'a DiffRequest,
        plan: &'a Plan,
        key: Vec<usize>,
        tables: Sides<Option<&'a Table>>,
        mask: &'a [String],
        context: &'a Context,
    ) -> Attempt<Self> {
        let table = tables.source.or(tables.target).ok_or_else(|| Error::internal("no side is on a cluster"))?;
        let pairings = Spellings::guess(plan, context)?.pairings(&key, false);
        let is_tolerant = pairings.iter().any(|pairing| pairing.form.is_tolerant());
        let (from, canons) = match (tables.source, tables.target) {
            (Some(source), Some(target)) => {
                let tables = Sides { source, target };
                let canon = |column| Self::canon(request, plan, tables, column, key.contains(&column)).map(Some);
                (tables.map(|table| table.from.clone()), (0..plan.columns.len()).map(canon).collect::<Attempt<_>>()?)
            }
            (Some(_), _) => sent::send_keys(plan, &key, Side::Target, table, context)?,
            _ => sent::send_keys(plan, &key, Side::Source, table, context)?,
        };
        let is_exact = |column: &usize| canons[*column].as_ref().is_some_and(|canon: &Canon| canon.exact);
        let lot = match () {
            () if !key.is_empty() => key.clone(),
            // Rows that could match under a tolerance are merged together, so they must have one lot.
            () if is_tolerant => (0..canons.len()).filter(is_exact).collect(),
            () => (0..canons.len()).filter(|&column| canons[column].is_some()).collect(),
        };
        let (pairs_surely, cluster, seeds) = (lot.iter().all(is_exact), table.cluster.clone(), [random()?, random()?]);
        Ok(Self {
            request,
            plan,
            key,
            tables,
            cluster,
            from,
            canons,
            lot,
            pairs_surely,
            is_tolerant,
            seeds,
            mask,
            context,
        })
    }

    fn canon(request: &DiffRequest, plan: &Plan, tables: Sides<&Table>, index: usize, is_key: bool) -> Attempt<Canon> {
        let (column, zones) = (&plan.columns[index], tables.map(|table| table.options().timezone.as_deref()));
        let mut rules = column.rules.clone();
        if is_key {
            rules.clear_margins();
        }
        let sql = Sides::from_fn(|side| tables[side].cell(&column.selectors[side]));
        let fields = plan.views.as_ref().map(|view| view.schema().field(index));
        let cells = Cells { sql: sql.as_ref().map(String::as_str), fields, rules: &rules, zones };
        let is_filtered = request.source.filter.is_some() || request.target.filter.is_some();
        let is_spelled =
            tables.iter().any(|table| table.options().decimal.is_some() || table.options().date_format.is_some());
        let canon = Canon::of(cells).and_then(|canon| match () {
            () if canon.fragile && is_filtered => cannot("all rows settle how its text is read, whatever --where says"),
            () if canon.fragile && is_spelled => cannot("--read says how its text is read"),
            () if is_key && !canon.exact && !rules.trim && !rules.ignore_case => cannot("it could repeat by value"),
            () => Ok(canon),
        });
        canon.map_err(|stop| match stop {
            Stop::Cannot(why) => Stop::Cannot(format!("the cluster cannot compare `{}`, since {why}", column.name())),
            stop => stop,
        })
    }

    pub fn is_fragile(&self) -> bool {
        self.canons.iter().flatten().any(|canon| canon.fragile)
    }

    /// The columns whose changed cells the cluster can count.
    pub fn exact_columns(&self) -> impl Iterator<Item = usize> {
        let is_exact = |column: &usize| self.canons[*column].as_ref().is_some_and(|canon| canon.exact);
        (0..self.canons.len()).filter(is_exact).filter(|column| !self.key.contains(column))
    }

    fn values(&self, side: Side, columns: impl Iterator<Item = usize>) -> impl Iterator<Item = &str> {
        columns.filter_map(move |column| Some(&*self.canons[column].as_ref()?.value[side]))
    }

    /// The lot, as `l1` and `l2`. Its seeds are fixed, so that a sample that is drawn by lot is the same in every run.
    pub fn lots(&self, side: Side) -> String {
        let half = |seed| hash(seed, self.values(side, self.lot.iter().copied()));
        format!("{} AS l1, {} AS l2", half(2), half(4))
    }

    /// The hash of all columns but those `apart`, as `h1` and `h2`.
    pub fn prints(&self, side: Side, apart: &[usize]) -> String {
        let columns = || (0..self.canons.len()).filter(|column| !apart.contains(column));
        let [first, second] = self.seeds.map(|seed| hash(seed, self.values(side, columns())));
        format!("{first} AS h1, {second} AS h2")
    }

    /// The hash of one column.
    pub fn print(&self, side: Side, column: usize) -> String {
        hash(self.seeds[0], self.values(side, std::iter::once(column)))
    }

    /// The rows of both sides, in partitions by lot: the lot, the hash, that of each column `apart` as `a0` and so on,
    /// `t` for 1 in the target, and whether the row is `odd`.
    pub fn rows(&self, apart: &[usize]) -> String {
        let side = |side: Side| {
            let own = apart.iter().enumerate().map(|(at, &column)| format!("{} AS a{at}, ", self.print(side, column)));
            let odd = match self.tables[side] {
                Some(_) => any(self.canons.iter().flatten().flat_map(|canon| &canon.odd[side])),
                None => "true".to_owned(),
            };
            let (lots, prints, own) = (self.lots(side), self.prints(side, apart), own.collect::<String>());
            format!("SELECT {lots},\n  {prints},\n  {own}{} AS t, {odd} AS odd FROM {}", side as u8, self.from[side])
        };
        format!(
            "SELECT /*+ REPARTITION(l1) */ * FROM (\n  {}\n  UNION ALL\n  {})",
            side(Side::Source),
            side(Side::Target)
        )
    }
}
