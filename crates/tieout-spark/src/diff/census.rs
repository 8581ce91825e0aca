//! The statements that count, and what they find.
//!
//! Each gives its counts and the first keys of each class at once. Both come from one last aggregate, and use all of
//! its columns, so that Spark works it out only once.

use std::collections::BTreeMap;

use arrow::array::RecordBatch;
use tieout_diff::Tally;
use tieout_model::{RepeatedKeys, Result, Side, Sides};

use super::SAMPLE;
use super::job::Job;
use crate::table::number;

/// A key of more rows is fetched only if it must be.
const LARGE: u64 = 1000;

/// What the cluster can tell about the rows of one key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// All match.
    Equal,
    /// All match, and each side has several.
    Repeated,
    /// All of the target's match, and the source has more.
    InSource,
    InTarget,
    /// Each side has one, and they are not written alike.
    Pair,
    /// Nothing.
    Doubtful,
}

impl Class {
    pub const LISTED: [Class; 5] = [Class::Repeated, Class::InSource, Class::InTarget, Class::Pair, Class::Doubtful];

    pub fn only_in(side: Side) -> Self {
        if side == Side::Source { Class::InSource } else { Class::InTarget }
    }
}

/// The counts for some keys.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Figures {
    pub keys: u64,
    pub sides: Sides<u64>,
    /// Pairs of rows with equal hashes.
    pub matched: u64,
    /// Keys of [`Class::Pair`].
    pub pairs: u64,
    /// Rows that are left over, and are copies of one that matched.
    pub copies: Sides<u64>,
    pub repeated: Sides<RepeatedKeys>,
}

impl Figures {
    /// Each figure of one key, in the order of [`Figures::each`].
    fn in_sql(is_keyed: bool) -> [String; 11] {
        let repeats = |rows: &str, figure: &str| format!("IF({is_keyed} AND {rows} > 1, {figure}, 0)");
        let is_pair = format!("IF(class = {}, 1, 0)", Class::Pair as u8);
        let [one, s, t, m, cs, ct] = ["1", "s", "t", "m", "cs", "ct"].map(str::to_owned);
        [one, s, t, m, is_pair, cs, ct, repeats("s", "1"), repeats("s", "s"), repeats("t", "1"), repeats("t", "t")]
    }

    fn each(&mut self) -> [&mut u64; 11] {
        let Self { keys, sides, matched, pairs, copies, repeated: Sides { source, target } } = self;
        let (s, t, cs, ct) = (&mut sides.source, &mut sides.target, &mut copies.source, &mut copies.target);
        [keys, s, t, matched, pairs, cs, ct, &mut source.keys, &mut source.rows, &mut target.keys, &mut target.rows]
    }

    fn read(batch: &RecordBatch, first: usize, row: usize) -> Self {
        let mut figures = Self::default();
        figures
            .each()
            .into_iter()
            .zip(first..)
            .for_each(|(figure, column)| *figure = number(batch, column, row) as u64);
        figures
    }

    pub fn of_pairs(pairs: u64) -> Self {
        Self { keys: pairs, sides: Sides::from_fn(|_| pairs), pairs, ..Self::default() }
    }

    pub fn add(&mut self, mut other: Self) {
        self.each().into_iter().zip(other.each()).for_each(|(ours, theirs)| *ours += *theirs);
    }

    pub fn remove(&mut self, mut other: Self) {
        self.each().into_iter().zip(other.each()).for_each(|(ours, theirs)| *ours -= *theirs);
    }

    pub fn rows(&self) -> u64 {
        self.sides.source + self.sides.target
    }

    /// What became of the rows, if no key is doubtful and every pair is known to differ.
    pub fn tally(&self) -> Tally {
        let mut tally = Tally::default();
        (tally.matched, tally.changed, tally.copies, tally.repeated) =
            (self.matched, self.pairs, self.copies, self.repeated);
        tally.only_in = self.sides.map(|rows| rows - self.matched - self.pairs);
        tally
    }
}

/// One key.
#[derive(Debug, Clone)]
pub struct Listed {
    pub lot: [i64; 2],
    pub figures: Figures,
    /// Whether it stands for pairs that are not fetched.
    pub is_sample: bool,
}

impl Listed {
    pub fn as_sample(&self, is_sample: bool) -> Self {
        Self { is_sample, ..self.clone() }
    }
}

/// The start of a statement, which defines `copies` with the rows that each side has of each hash, and `classed`
/// with the class of each key.
pub fn classed(job: &Job) -> String {
    let [equal, repeated, in_source, in_target, pair, doubtful] =
        [Class::Equal, Class::Repeated, Class::InSource, Class::InTarget, Class::Pair, Class::Doubtful]
            .map(|class| class as u8);
    let (is_keyed, surely) = (!job.key.is_empty(), job.pairs_surely);
    // Under a tolerance, equal rows do not cancel first.
    let cancels = if job.is_tolerant { "m = 0" } else { "true" };
    format!(
        "WITH hashed AS ({}),
copies AS (SELECT l1, l2, h1, h2, sum(1 - t) AS s, sum(t) AS t, max(odd) AS odd FROM hashed GROUP BY l1, l2, h1, h2),
keyed AS (SELECT l1, l2, sum(s) AS s, sum(t) AS t, sum(least(s, t)) AS m, max(odd) AS odd,
  sum(IF(s > t AND t > 0, s - t, 0)) AS cs, sum(IF(t > s AND s > 0, t - s, 0)) AS ct FROM copies GROUP BY l1, l2),
classed AS (SELECT *, CASE WHEN odd THEN {doubtful} WHEN s = m AND t = m THEN IF({is_keyed} AND m > 1, {repeated}, {equal})
  WHEN NOT {surely} THEN {doubtful} WHEN t = m AND {cancels} THEN {in_source} WHEN s = m AND {cancels} THEN {in_target}
  WHEN {is_keyed} AND s = 1 AND t = 1 THEN {pair} ELSE {doubtful} END AS class FROM keyed)",
        job.rows(&[])
    )
}

/// A query for the lots of one class.
pub fn keys_of(job: &Job, class: Class) -> String {
    format!("{}\nSELECT l1, l2 FROM classed WHERE class = {}", classed(job), class as u8)
}

/// The end of a statement. It gives a row with the `totals` of each `kind` in `found`, and then a row for each of its
/// first keys, of the kinds that are `listed`. Each row starts with the kind, whether it is one key, and the lot.
fn totals_and_first(job: &Job, totals: &[(&str, String)], listed: &str) -> String {
    let all: Vec<String> = totals.iter().map(|(total, figure)| format!("{total}({figure})")).collect();
    let own: Vec<&str> = totals.iter().map(|(_, figure)| &**figure).collect();
    format!(
        "SELECT CAST(kind AS BIGINT), 0L, 0L, 0L, {} FROM found GROUP BY kind
UNION ALL
SELECT CAST(kind AS BIGINT), 1L, l1, l2, {} FROM
  (SELECT *, row_number() OVER (PARTITION BY kind ORDER BY l1) AS nth FROM found WHERE {listed}) WHERE nth <= {}",
        all.join(", "),
        own.join(", "),
        job.cluster.limits().fetch
    )
}

fn listed(batch: &RecordBatch, row: usize, figures: Figures) -> Option<Listed> {
    let lot = [2, 3].map(|column| number(batch, column, row));
    (number(batch, 1, row) == 1).then_some(Listed { lot, figures, is_sample: false })
}

/// What the first statement finds.
#[derive(Default)]
pub struct Census {
    figures: BTreeMap<u8, Figures>,
    /// In the order of their lots.
    listed: BTreeMap<u8, Vec<Listed>>,
    pub is_odd: bool,
    /// The most rows that one key has.
    largest: u64,
}

impl Census {
    pub fn take(job: &Job) -> Result<Self> {
        let figures = Figures::in_sql(!job.key.is_empty()).map(|figure| ("sum", format!("n * {figure}")));
        let totals = [&[("max", "IF(odd, 1L, 0L)".to_owned()), ("max", "s + t".to_owned())], &figures[..]].concat();
        // A kind is twice the class, and one more for a key that is too large to list.
        let kind = format!("class * 2 + IF(s + t > {LARGE} AND class <> {}, 1, 0)", Class::Doubtful as u8);
        let statement = format!(
            "{},
found AS (SELECT l1, l2, class, s, t, m, cs, ct, odd, count(*) AS n, max({kind}) AS kind FROM
  (SELECT IF(class = 0, 0L, l1) AS l1, IF(class = 0, 0L, l2) AS l2, class, s, t, m, cs, ct, odd FROM classed)
  GROUP BY l1, l2, class, s, t, m, cs, ct, odd)
{}",
            classed(job),
            totals_and_first(job, &totals, "kind > 0 AND kind % 2 = 0")
        );
        let (batch, mut census) = (job.cluster.query(&statement, job.context)?.whole()?, Self::default());
        for row in 0..batch.num_rows() {
            let (class, figures) = ((number(&batch, 0, row) / 2) as u8, Figures::read(&batch, 6, row));
            match listed(&batch, row, figures) {
                Some(key) => census.listed.entry(class).or_default().push(key),
                None => census.figures.entry(class).or_default().add(figures),
            }
            census.is_odd |= number(&batch, 4, row) == 1;
            census.largest = census.largest.max(number(&batch, 5, row) as u64);
        }
        census.listed.values_mut().for_each(|keys| keys.sort_by_key(|key| key.lot));
        Ok(census)
    }

    pub fn of(&self, class: Class) -> Figures {
        self.figures.get(&(class as u8)).copied().unwrap_or_default()
    }

    pub fn listed(&self, class: Class) -> &[Listed] {
        self.listed.get(&(class as u8)).map_or(&[], Vec::as_slice)
    }

    pub fn total(&self) -> Figures {
        let mut total = Figures::default();
        self.figures.values().for_each(|figures| total.add(*figures));
        total
    }

    /// The lot up to which rows are a sample of all, if one is needed to tell where breaks concentrate. Every broken
    /// key up to it is among those that are `taken`.
    pub fn baseline(&self, taken: &[Listed]) -> Option<i64> {
        let total = self.total();
        let is_sound = total.sides == Sides::from_fn(|_| total.matched);
        if is_sound || self.largest > LARGE {
            return None;
        }
        let share = SAMPLE as f64 / total.sides.source.max(total.sides.target) as f64;
        let taken: std::collections::HashSet<_> = taken.iter().map(|key| key.lot).collect();
        let end = |class| {
            let keys = self.listed(class);
            let left = keys.iter().find(|key| !taken.contains(&key.lot)).map(|key| key.lot[0].saturating_sub(1));
            left.or(keys.last().filter(|_| keys.len() as u64 != self.of(class).keys).map(|key| key.lot[0]))
        };
        let ends = [Class::InSource, Class::InTarget, Class::Pair].into_iter().filter_map(end);
        ends.chain([(i64::MIN as f64 + share * u64::MAX as f64) as i64]).min()
    }
}

/// What a comparison of the pairs that have not been fetched finds.
pub struct Cells {
    /// The pairs that differ only in the columns that were compared apart.
    pub changed: u64,
    /// How many of those differ in each column.
    pub counts: Vec<u64>,
    /// The pairs that differ in some other column, the first of them, and a query for the lots of all.
    pub others: u64,
    pub listed: Vec<Listed>,
    pub query: String,
}

impl Cells {
    /// `fetched` names relations of lots.
    pub fn take(job: &Job, apart: &[usize], fetched: &[String]) -> Result<Self> {
        let each = |write: fn(usize) -> String| (0..apart.len()).map(write).collect::<String>();
        let pairs = format!(
            "WITH hashed AS ({}),
paired AS (SELECT l1, l2, IF(bit_xor(h1) = 0 AND bit_xor(h2) = 0, 0, 1) AS other{} FROM hashed
  GROUP BY l1, l2 HAVING count(*) = 2 AND sum(t) = 1 AND NOT max(odd)),
unseen AS (SELECT * FROM paired{} WHERE other = 1{})",
            job.rows(apart),
            each(|at| format!(", IF(bit_xor(a{at}) = 0, 0, 1) AS d{at}")),
            except(fetched),
            each(|at| format!(" OR d{at} = 1")),
        );
        let totals: Vec<_> = ["n".to_owned()].into_iter().chain((0..apart.len()).map(|at| format!("d{at}"))).collect();
        let statement = format!(
            "{pairs},
found AS (SELECT k1 AS l1, k2 AS l2, max(other) AS kind, count(*) AS n{} FROM
  (SELECT *, l1 * other AS k1, l2 * other AS k2 FROM unseen) GROUP BY k1, k2)
{}",
            each(|at| format!(", sum(d{at}) AS d{at}")),
            totals_and_first(job, &totals.into_iter().map(|figure| ("sum", figure)).collect::<Vec<_>>(), "kind = 1")
        );
        let batch = job.cluster.query(&statement, job.context)?.whole()?;
        let query = format!("{pairs}\nSELECT l1, l2 FROM unseen WHERE other = 1");
        let mut cells = Self { changed: 0, counts: vec![0; apart.len()], others: 0, listed: Vec::new(), query };
        for row in 0..batch.num_rows() {
            let figure = |at: usize| number(&batch, 4 + at, row) as u64;
            match listed(&batch, row, Figures::of_pairs(1)) {
                Some(key) => cells.listed.push(key),
                None if number(&batch, 0, row) == 1 => cells.others = figure(0),
                None => (cells.changed, cells.counts) = (figure(0), (1..=apart.len()).map(figure).collect()),
            }
        }
        cells.listed.sort_by_key(|key| key.lot);
        Ok(cells)
    }
}

/// The joins that leave out the rows with the lots of these relations.
pub fn except(relations: &[String]) -> String {
    relations.iter().map(|relation| format!(" LEFT ANTI JOIN {relation} USING (l1, l2)")).collect()
}
