//! One query that streams the joined rows of a frame past a [`Sieve`].

use std::collections::BTreeSet;
use std::sync::Arc;

use tieout_dataset::{Context, Dataset, RowSet};
use tieout_model::{Error, Result};
use tieout_sql::shape::{COUNT, Frame, Joins, Origin, POSITION, Source, Test, column_name, columns_in, table_name};

use super::cases::{Cases, Columns};
use super::renamed::Renamed;
use super::sieve::Sieve;
use crate::table::Prepared;

/// The id of the source that holds a frame's [`Seeds`].
const SEEDS: usize = 0;

/// The values from outside that a frame refers to: one row for each outer row that it is probed for.
pub struct Seeds {
    pub dataset: Arc<dyn Dataset>,
    pub count: usize,
    /// The names of the outer columns, which are its own but for the last.
    pub names: Vec<String>,
}

impl Seeds {
    /// The name of the column that holds the outer one with this index.
    pub fn column(index: usize) -> String {
        column_name(SEEDS, index)
    }

    /// The name of the column that numbers them.
    pub fn number() -> String {
        column_name(SEEDS, POSITION)
    }
}

/// What a probe is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Aim {
    /// The best row for each case.
    Cases,
    /// The same, with the conditions applied first, where what they would rule out makes the probe fail.
    GuardedCases,
    /// For each seed, up to so many rows that meet all the conditions.
    Members(usize),
}

/// The columns of a probe, by what they are for.
pub struct Plan<'a> {
    pub aim: Aim,
    pub cases: Cases,
    /// For each table that is read: its index, the column of its positions, and its rows in an earlier sample.
    pub positions: Vec<(usize, usize, &'a RowSet)>,
    pub seed: Option<usize>,
    /// For each frame that is to be probed next, the columns that it refers to.
    pub carried: Vec<Vec<usize>>,
    pub groups: Vec<usize>,
    /// What makes a row better: a column and whether it should be great, and then the sizes of its groups.
    pub order: Option<(usize, bool)>,
    pub weights: Vec<usize>,
}

/// All that probes need to know of the tables.
pub struct Prober<'a> {
    pub tables: &'a [Prepared],
    pub earlier: &'a [RowSet],
    pub sizes: Vec<u64>,
    pub context: &'a Context,
}

/// A frame to probe.
pub struct Probe<'p> {
    pub frame: &'p Frame,
    /// Conditions by which it is not to be joined.
    pub loose: &'p [Test],
    pub seeds: Option<&'p Seeds>,
    pub carried: &'p [Vec<String>],
    /// The summaries whose groups are kept whole, and so should be small.
    pub whole: &'p [usize],
}

/// All that a frame says, and all the frames inside it.
fn all_sql(frame: &Frame) -> String {
    let inner = frame.all_sources().into_iter().filter_map(|source| match &source.kind {
        Origin::Summary(summary) => {
            Some(all_sql(&summary.frame) + &summary.ties.iter().map(Test::sql).collect::<String>())
        }
        _ => None,
    });
    inner.fold(frame.tests_sql(), |all, more| all + " " + &more)
}

/// The sources of a frame and of all the frames inside it.
fn sources_within(frame: &Frame) -> Vec<&Source> {
    let within = |source| match source {
        &Source { kind: Origin::Summary(ref summary), .. } => {
            [source].into_iter().chain(sources_within(&summary.frame)).collect()
        }
        _ => vec![source],
    };
    frame.all_sources().into_iter().flat_map(within).collect()
}

/// The columns that a frame refers to and does not have.
pub fn outer_columns(frame: &Frame) -> Vec<String> {
    let own: BTreeSet<usize> = sources_within(frame).into_iter().map(|source| source.id).collect();
    columns_in(&all_sql(frame)).into_iter().filter(|column| !own.contains(&column.0)).map(|column| column.1).collect()
}

/// `frame` with the seeds as a source, whose columns stand for those from outside.
pub fn seeded(frame: &Frame, seeds: &Seeds) -> Frame {
    let mut frame = frame.clone();
    frame.rename(&|name| seeds.names.iter().position(|own| own == name).map(Seeds::column));
    frame.sources.push(Source { id: SEEDS, kind: Origin::Given(seeds.count as u64) });
    frame
}

impl Prober<'_> {
    /// Runs a probe of a frame that has been [`seeded`] if it has seeds, and hands what it found to `take`.
    pub fn run<T>(&self, probe: &Probe, aim: Aim, take: impl FnOnce(Sieve) -> T) -> Result<T> {
        let Probe { frame, seeds, .. } = *probe;
        let (joins, mut columns) = (Joins::of(frame, probe.loose, &self.sizes)?, Columns::default());
        let (from, cases) = match aim {
            Aim::Cases => (joins.sql.clone(), Cases::new(&joins.left_over, &frame.branches, &mut columns)),
            Aim::GuardedCases => (joins.filtered(), Cases::new(&joins.left_over, &[], &mut columns)),
            Aim::Members(_) => (joins.filtered(), Cases::new(&[], &[], &mut columns)),
        };
        let mut position = |source: &Source| match source.kind {
            Origin::Table(table) => Some((table, columns.of(&column_name(source.id, POSITION)), &self.earlier[table])),
            _ => None,
        };
        let positions = frame.all_sources().into_iter().filter_map(&mut position).collect();
        let has_cases = !matches!(aim, Aim::Members(_));
        let plan = Plan {
            aim,
            cases,
            positions,
            seed: seeds.map(|_| columns.of(&Seeds::number())),
            carried: probe.carried.iter().map(|names| names.iter().map(|name| columns.of(name)).collect()).collect(),
            groups: frame.groups.iter().filter(|_| has_cases).map(|key| columns.of(&key.sql)).collect(),
            order: frame.order.as_ref().filter(|_| has_cases).map(|order| (columns.of(&order.0.sql), order.1)),
            weights: probe.whole.iter().map(|&id| columns.of(&column_name(id, COUNT))).collect(),
        };
        columns.of("true");

        let items: Vec<String> = columns.0.iter().enumerate().map(|(at, sql)| format!("{sql} AS c{at}")).collect();
        let dataset = |source: &Source| match source.kind {
            Origin::Table(table) => Some(Renamed::source(self.tables[table].source.dataset.clone(), source.id)),
            Origin::Given(_) => seeds.map(|seeds| seeds.dataset.clone()),
            Origin::Summary(_) => None,
        };
        let tables =
            sources_within(frame).into_iter().filter_map(|source| Some((table_name(source.id), dataset(source)?)));
        let (sql, refuse) = (format!("SELECT {} FROM {from}", items.join(", ")), |_: &str| {
            Err(Error::internal("a probe names a file"))
        });
        tieout_sql::query_into(&sql, tables.collect(), &refuse, self.context, |fields| Sieve::new(&plan, &fields))
            .map(take)
    }
}
