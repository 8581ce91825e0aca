//! The cases of a frame and of those inside it, each with all the rows that it needs.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array};
use arrow::row::RowConverter;
use tieout_dataset::{Context, RowSet, arrow_error};
use tieout_model::{Error, Result};
use tieout_sql::shape::{Edge, Frame, Joins, Origin, Source, Term, Test, column_name, sources_in};

use super::probe::{Aim, Probe, Prober, Seeds, outer_columns, seeded};
use super::renamed::Renamed;
use super::sieve::{Joined, MOST_GROUPS};
use crate::selection::RowId;
use crate::table::Prepared;

/// A group whose aggregates a condition looks at is kept whole if it has up to so many rows; up to the second number
/// where that is what it takes for the query to give any.
const MOST_MEMBERS: [usize; 2] = [100, 2_000];
/// How many groups are covered where there are too many to cover each.
const SOME_GROUPS: usize = 2;

/// One way for a query's conditions to come out.
pub struct Case {
    pub words: String,
    pub found: Option<Found>,
}

/// The rows of a case, and the outer row that they go with.
pub struct Found {
    seed: usize,
    pub rows: Vec<RowId>,
}

/// What a row needs of a frame that hangs on it.
#[derive(Clone, Copy, PartialEq)]
enum Need {
    Nothing,
    /// One of its rows, or all of them.
    One,
    All,
}

/// A frame that hangs on the rows of another: the members of a summary, or the near misses of a join.
struct Inner {
    frame: Frame,
    loose: Vec<Test>,
    need: Need,
    /// The id of the summary or of the joined source.
    id: usize,
}

/// A frame that is ready to be probed.
struct Level {
    frame: Frame,
    loose: Vec<Test>,
    edges: Vec<Edge>,
    inner: Vec<Inner>,
    /// The outer columns of each inner frame.
    carried: Vec<Vec<String>>,
    whole: Vec<usize>,
}

impl Level {
    fn probe<'p>(&'p self, seeds: Option<&'p Seeds>) -> Probe<'p> {
        Probe { frame: &self.frame, loose: &self.loose, seeds, carried: &self.carried, whole: &self.whole }
    }
}

/// A row that was kept, with the rows of inner frames that go with it.
struct Kept {
    joined: Joined,
    /// The inner frame whose row is there already. Another could hide what it shows.
    settled: Option<usize>,
    /// Whether its groups may be large.
    is_vital: bool,
}

impl From<Joined> for Kept {
    fn from(joined: Joined) -> Self {
        Self { joined, settled: None, is_vital: false }
    }
}

pub struct Explorer<'a> {
    prober: Prober<'a>,
    /// The row without a partner for each join that has been looked at, by the tables and columns of its sides.
    lonely: HashMap<String, Option<Vec<RowId>>>,
    /// What could not be probed.
    pub problems: Vec<Error>,
}

impl<'a> Explorer<'a> {
    pub fn new(tables: &'a [Prepared], earlier: &'a [RowSet], context: &'a Context) -> Self {
        let sizes = tables.iter().map(|table| table.source.dataset.size().rows).collect();
        Self { prober: Prober { tables, earlier, sizes, context }, lonely: HashMap::new(), problems: Vec::new() }
    }

    /// The cases of the frame of a query.
    pub fn explore(&mut self, frame: &Frame) -> Vec<Case> {
        if frame.sources.is_empty() {
            Vec::new()
        } else {
            self.attempt(|explorer| explorer.cases(frame, &[], None, true))
        }
    }

    /// What `work` gives, or else nothing and a problem: one part that fails does not spoil the others.
    fn attempt<T: Default>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> T {
        work(self).unwrap_or_else(|error| {
            self.problems.push(error);
            T::default()
        })
    }

    fn level(&self, frame: &Frame, loose: &[Test], seeds: Option<&Seeds>) -> Result<Level> {
        let mut frame = frame.clone();
        // The loose conditions are renamed with the others.
        let at: Vec<usize> =
            loose.iter().filter_map(|test| frame.conditions.iter().position(|own| own == test)).collect();
        frame = seeds.map_or(frame.clone(), |seeds| seeded(&frame, seeds));
        let loose: Vec<Test> = at.into_iter().map(|at| frame.conditions[at].clone()).collect();
        let (edges, asked, mut inner) =
            (Joins::of(&frame, &loose, &self.prober.sizes)?.edges, frame.tests_sql(), Vec::new());
        for source in frame.all_sources() {
            let Origin::Summary(summary) = &source.kind else { continue };
            let mut members = summary.frame.clone();
            members.conditions.extend(summary.ties.iter().cloned());
            // The row that would change an aggregate most is the one that is likeliest to show a mistake.
            let first = summary.values.iter().find_map(|(call, argument)| {
                Some((argument.clone()?, !call.to_lowercase().trim_start_matches('(').starts_with("min")))
            });
            (members.order, members.groups) = (first, Vec::new());
            let is_measured = !summary.is_existence && asked.contains(&column_name(source.id, "v"));
            let need = if is_measured && !summary.ties.is_empty() { Need::All } else { Need::One };
            inner.push(Inner { frame: members, loose: Vec::new(), need, id: source.id });
        }
        for edge in edges.iter().filter(|edge| edge.on.len() > 1 && loose.is_empty()) {
            let ends = sources_in(&Test::All(edge.on.clone()).sql());
            let is_table = |source: &&Source| ends.contains(&source.id) && matches!(source.kind, Origin::Table(_));
            let tables: Vec<&Source> = frame.all_sources().into_iter().filter(is_table).collect();
            let Some(&source) = tables.iter().find(|source| source.id == edge.source).or(tables.first()) else {
                continue;
            };
            for test in edge.on.iter().filter(|test| matches!(test, Test::Compare(_, "=", _))) {
                let mut near = alone(&frame, source);
                near.conditions.extend(edge.on.iter().cloned());
                inner.push(Inner { frame: near, loose: vec![test.clone()], need: Need::Nothing, id: source.id });
            }
        }
        let carried = inner.iter().map(|inner| outer_columns(&inner.frame)).collect();
        let whole = inner.iter().filter(|inner| inner.need == Need::All).map(|inner| inner.id).collect();
        Ok(Level { frame, loose, edges, inner, carried, whole })
    }

    fn cases(&mut self, frame: &Frame, loose: &[Test], seeds: Option<&Seeds>, is_top: bool) -> Result<Vec<Case>> {
        let level = self.level(frame, loose, seeds)?;
        let run = |aim| {
            self.prober.run(&level.probe(seeds), aim, |sieve| {
                let mut picks: Vec<(String, Option<Kept>)> = Vec::new();
                for (number, (goal, best)) in sieve.plan.cases.goals.iter().zip(sieve.goals).enumerate() {
                    let kept = best.into_rows().next().map(|joined| Kept { is_vital: number == 0, ..joined.into() });
                    if (is_top || number > 0) && (goal.is_expected || kept.is_some()) {
                        picks.push((goal.words.clone(), kept));
                    }
                }
                let wanted = if sieve.groups.len() > MOST_GROUPS { SOME_GROUPS } else { MOST_GROUPS };
                let mut groups: Vec<_> = sieve.groups.into_values().collect();
                groups.sort_by_key(|group| group.offered < 2);
                for (number, group) in groups.into_iter().take(wanted).enumerate() {
                    let rows = group.into_rows().take(if number == 0 { 2 } else { 1 });
                    picks.extend(rows.map(|joined| ("a group".to_owned(), Some(joined.into()))));
                }
                (picks, Vec::from_iter(sieve.pool.into_rows()), sieve.converters)
            })
        };
        let (mut picks, pool, converters) = run(Aim::Cases).or_else(|error| {
            let guarded = run(Aim::GuardedCases);
            self.problems.push(error);
            guarded
        })?;

        // The inner frames that have cases for which no rows were found.
        let mut open = Vec::new();
        for (at, inner) in level.inner.iter().enumerate().filter(|_| !pool.is_empty()) {
            let (own, of_rows) =
                self.seeds(&level.carried[at], converters[at].as_ref(), pool.iter().map(|row| &*row.carried[at]))?;
            for case in self.attempt(|explorer| explorer.cases(&inner.frame, &inner.loose, own.as_ref(), false)) {
                let kept = case.found.and_then(|found| {
                    let mut joined = pool[of_rows.iter().position(|&seed| seed == found.seed)?].clone();
                    joined.rows.extend(found.rows);
                    Some(Kept { settled: (inner.need == Need::One).then_some(at), ..joined.into() })
                });
                open.extend(kept.is_none().then_some(inner.id));
                if inner.need != Need::Nothing || kept.is_some() {
                    picks.push((case.words, kept));
                }
            }
        }
        self.complete(
            &level,
            &converters,
            &mut picks.iter_mut().filter_map(|pick| pick.1.as_mut()).collect::<Vec<_>>(),
        )?;
        let case = |(words, kept): (String, Option<Kept>)| Case {
            words,
            found: kept.map(|kept| Found { seed: kept.joined.seed, rows: kept.joined.rows }),
        };
        let mut cases: Vec<Case> = picks.into_iter().map(case).collect();
        // A subquery's other cases may stand only beside outer rows for which it has no row.
        open.dedup();
        for joined in open.into_iter().filter(|_| is_top).filter_map(|id| joined_with_subquery(frame, id)) {
            for case in self.attempt(|explorer| explorer.cases(&joined, &[], None, false)) {
                if let Some(known) = cases.iter_mut().find(|known| known.found.is_none() && known.words == case.words) {
                    known.found = case.found;
                }
            }
        }
        for edge in level.edges.iter().filter(|_| is_top || seeds.is_none()) {
            cases.extend(self.attempt(|explorer| explorer.without_partner(&level.frame, edge)));
        }
        Ok(cases)
    }

    /// The seeds that these encoded values make, unless they have no columns, and the number of each one's seed.
    fn seeds<'v>(
        &self,
        names: &[String],
        converter: Option<&RowConverter>,
        values: impl Iterator<Item = &'v [u8]>,
    ) -> Result<(Option<Seeds>, Vec<usize>)> {
        let (mut numbers, mut distinct) = (BTreeMap::new(), Vec::new());
        let number = |value| {
            *numbers.entry(value).or_insert_with(|| {
                distinct.push(value);
                distinct.len() - 1
            })
        };
        let of_rows = values.map(number).collect();
        if names.is_empty() {
            return Ok((None, of_rows));
        }
        let converter =
            converter.ok_or_else(|| Error::new("tieout cannot follow a subquery on values of such a type"))?;
        let parser = converter.parser();
        let arrays = converter.convert_rows(distinct.iter().map(|value| parser.parse(value))).map_err(arrow_error)?;
        let mut columns: Vec<(String, ArrayRef)> =
            arrays.into_iter().enumerate().map(|(at, array)| (Seeds::column(at), array)).collect();
        columns.push((Seeds::number(), Arc::new(Int64Array::from_iter_values(0..distinct.len() as i64))));
        let dataset = Renamed::given(self.prober.tables[0].source.dataset.clone(), columns);
        Ok((Some(Seeds { dataset, count: distinct.len(), names: names.to_vec() }), of_rows))
    }

    /// Adds to each kept row those of inner frames that make its summaries what they are.
    fn complete(&mut self, level: &Level, converters: &[Option<RowConverter>], kept: &mut [&mut Kept]) -> Result<()> {
        for (at, inner) in level.inner.iter().enumerate().filter(|inner| inner.1.need != Need::Nothing) {
            let mut open: Vec<_> = kept.iter_mut().filter(|kept| kept.settled != Some(at)).collect();
            if open.is_empty() {
                continue;
            }
            let values = open.iter().map(|kept| &*kept.joined.carried[at]);
            let (seeds, of_rows) = self.seeds(&level.carried[at], converters[at].as_ref(), values)?;
            let vital: Vec<usize> = open.iter().zip(&of_rows).filter(|row| row.0.is_vital).map(|row| *row.1).collect();
            let members = self.attempt(|explorer| explorer.members(inner, seeds.as_ref(), &vital));
            for (kept, seed) in open.iter_mut().zip(of_rows) {
                kept.joined.rows.extend(members.get(&seed).into_iter().flatten());
            }
        }
        Ok(())
    }

    /// For each seed, the rows of an inner frame that it needs.
    fn members(
        &mut self,
        inner: &Inner,
        seeds: Option<&Seeds>,
        vital: &[usize],
    ) -> Result<BTreeMap<usize, Vec<RowId>>> {
        let level = self.level(&inner.frame, &[], seeds)?;
        let aim = Aim::Members(if inner.need == Need::All { MOST_MEMBERS[1] } else { 1 });
        let (mut kept, converters) = self.prober.run(&level.probe(seeds), aim, |sieve| {
            let mut kept = Vec::new();
            for (seed, best) in sieve.members {
                let is_vital = vital.contains(&seed);
                let wanted = if best.offered <= MOST_MEMBERS[usize::from(is_vital)] { best.offered } else { 2 };
                kept.extend(best.into_rows().take(wanted).map(|joined| Kept { is_vital, ..joined.into() }));
            }
            (kept, sieve.converters)
        })?;
        self.complete(&level, &converters, &mut kept.iter_mut().collect::<Vec<_>>())?;
        let mut rows = BTreeMap::<usize, Vec<RowId>>::new();
        kept.into_iter().for_each(|kept| rows.entry(kept.joined.seed).or_default().extend(kept.joined.rows));
        Ok(rows)
    }

    /// For each side of a join of two tables, a row that has no partner on the other.
    fn without_partner(&mut self, frame: &Frame, edge: &Edge) -> Result<Vec<Case>> {
        let (on, all) = (Test::All(edge.on.clone()), frame.all_sources());
        let table = |id: usize| {
            all.iter().find_map(|source| match source.kind {
                Origin::Table(table) if source.id == id => Some((*source, table)),
                _ => None,
            })
        };
        let ends: Option<Vec<_>> = sources_in(&on.sql()).into_iter().map(table).collect();
        let Some(&[first, second]) = ends.as_deref() else { return Ok(Vec::new()) };
        let mut cases = Vec::new();
        for ((own, own_table), (other, other_table)) in [(first, second), (second, first)] {
            let partner = Frame {
                sources: vec![other.clone()],
                conditions: edge.on.clone(),
                is_subquery: true,
                ..Frame::default()
            };
            let absent = Test::Holds(Term::made(format!("({} IS NULL)", partner.marker().unwrap_or_default())));
            let find = |mut frame: Frame| {
                frame.conditions.push(absent.clone());
                frame.optional.push(partner.clone());
                let probe = Probe { frame: &frame, loose: &[], seeds: None, carried: &[], whole: &[] };
                self.prober.run(&probe, Aim::Members(1), |sieve| {
                    Some(sieve.members.into_values().next()?.into_rows().next()?.rows)
                })
            };
            let sides = edge.on.iter().filter_map(|test| test.across(|id| id == own.id));
            let (near, far): (Vec<&Term>, Vec<&Term>) = sides.unzip();
            let plain = |terms: &[&Term], id| {
                terms.iter().map(|term| term.sql.replace(&column_name(id, ""), "")).collect::<Vec<_>>().join(",")
            };
            let key = format!("{own_table}: {}; {other_table}: {}", plain(&near, own.id), plain(&far, other.id));
            let any = match self.lonely.get(&key) {
                Some(known) => known.clone(),
                None => find(Frame { sources: vec![own.clone()], ..Frame::default() })?,
            };
            let filtered = Some(alone(frame, own)).filter(|filtered| any.is_some() && !filtered.conditions.is_empty());
            let rows = filtered.map(find).transpose()?.flatten().or(any.clone());
            self.lonely.insert(key, any);
            let shown = |terms: &[&Term]| terms.iter().map(|term| term.shown.as_str()).collect::<Vec<_>>().join(", ");
            let words = format!("{} has no partner in {}", shown(&near), shown(&far));
            cases.push(Case { words, found: rows.map(|rows| Found { seed: 0, rows }) });
        }
        Ok(cases)
    }
}

/// The frame of one source, with the conditions that are about it alone. They get no cases of their own.
fn alone(frame: &Frame, source: &Source) -> Frame {
    let own = frame.conditions.iter().map(Test::sql).filter(|sql| sources_in(sql).into_iter().eq([source.id]));
    Frame {
        sources: vec![source.clone()],
        conditions: own.map(|sql| Test::Holds(Term::made(sql))).collect(),
        ..Frame::default()
    }
}

/// `frame` with a join in place of the `EXISTS` or `IN` whose summary has this `id`, if equalities are all that tie it.
fn joined_with_subquery(frame: &Frame, id: usize) -> Option<Frame> {
    let at = frame.optional.iter().position(|own| own.sources.first().is_some_and(|source| source.id == id))?;
    let mut joined = Frame { branches: Vec::new(), groups: Vec::new(), order: None, ..frame.clone() };
    let Origin::Summary(summary) = joined.optional.remove(at).sources.remove(0).kind else { return None };
    let is_equality = |tie: &Test| tie.across(|id| summary.frame.has(id)).is_some();
    if !summary.is_existence || summary.ties.is_empty() || !summary.ties.iter().all(is_equality) {
        return None;
    }
    joined.conditions.retain(|test| !sources_in(&test.sql()).contains(&id));
    joined.conditions.extend(summary.ties);
    joined.merge(summary.frame);
    Some(joined)
}
