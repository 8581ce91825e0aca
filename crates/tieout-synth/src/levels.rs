//! A covering array from rules: each column's values are split into levels, and the checks say which go together.

use tieout_check::Sieve;
use tieout_cover::chance::Weighted;
use tieout_cover::{Effort, Formula, Space, cover};
use tieout_dataset::Context;
use tieout_model::rules::{Block, Declared, Drawing, Rule, Scalar, ValueRule};
use tieout_model::words::count;
use tieout_model::{Cell, Covering, Error, Result};
use tieout_values::text::plain_number;

use crate::draw::{Hold, Pick, Rows};
use crate::findings::covering;
use crate::plan::{Beat, FILLED, NULL, Plan, Shape, WIDE};
use crate::settle::{Aim, Maker};
use crate::values::{Form, Kind, Limits, Source};

/// The most combinations of levels that one check may be asked about.
const MOST_ASKED: usize = 300_000;
/// The longest text, and the longest list, that stands for a bound on a length.
const LONGEST: [u64; 2] = [10_000, 100];

/// One kind of value.
#[derive(Clone)]
struct Level {
    label: Cell,
    pick: Pick,
    /// Nothing is inside it: it is NULL or an empty list, or is not there.
    is_hollow: bool,
    /// It needs one row, and no combinations.
    alone: bool,
}

/// A node whose levels are combined.
struct Factor {
    node: usize,
    levels: Vec<Level>,
    /// Its last level stands for not being there, since what it is inside is hollow.
    may_be_absent: bool,
}

/// The first rows of a table.
#[derive(Default)]
pub struct Array {
    /// For each row, the picks of some nodes.
    pub rows: Vec<Vec<(usize, Pick)>>,
    pub findings: Option<Covering>,
}

pub fn array(plan: &mut Plan, sieve: &Sieve, strength: usize, room: u64, context: &Context) -> Result<Array> {
    let (mut factors, mut lone) = (Vec::<Factor>::new(), Vec::new());
    for node in 0..plan.nodes.len() {
        let (alone, mut levels): (Vec<_>, Vec<_>) = plan.levels(node)?.into_iter().partition(|level| level.alone);
        lone.extend(alone.into_iter().map(|level| (node, level)));
        let hollows = |factor: &Factor| {
            plan.ancestors(node).any(|above| above == factor.node) && factor.levels.iter().any(|it| it.is_hollow)
        };
        let may_be_absent = !levels.is_empty() && factors.iter().any(hollows);
        levels.extend(may_be_absent.then(|| Level::new(Some("(absent)".into()), NULL, Hold::All, true)));
        factors.extend((!levels.is_empty()).then_some(Factor { node, levels, may_be_absent }));
    }
    if factors.iter().all(|factor| factor.levels.len() < 2) {
        let error = Error::new("no column has values to combine").help("give some `in`, `min` and `max`, or `blocks`");
        return Err(plan.file.locate(None, error));
    }
    if !plan.file.rules.blocks.is_empty() {
        plan.notes.push("the blocks of whole rows are for `sample`, and were not covered".into());
    }
    let prober = Prober { maker: Maker { plan, sieve, context }, room };
    let mut space = Space::new(factors.iter().map(|factor| factor.levels.len()).collect());
    for (index, factor) in factors.iter_mut().enumerate() {
        let sound = prober.sound(factor)?;
        if sound.contains(&false) {
            space.require(Formula::Among(index, sound));
        }
    }
    for (index, factor) in factors.iter().enumerate().filter(|(_, factor)| factor.may_be_absent) {
        let above =
            factors.iter().enumerate().filter(|(_, other)| plan.ancestors(factor.node).any(|it| it == other.node));
        let hollow = Formula::Any(
            above.map(|(at, it)| Formula::Among(at, it.levels.iter().map(|it| it.is_hollow).collect())).collect(),
        );
        let absent = Formula::is(index, factor.levels.len(), factor.levels.len() - 1);
        space.require(Formula::All(vec![hollow.implies(absent.clone()), absent.implies(hollow)]));
    }
    (0..plan.duties.len()).try_for_each(|duty| {
        prober.constraint(duty, &factors).map(|it| it.into_iter().for_each(|it| space.require(it)))
    })?;

    let weights: Vec<_> =
        factors.iter().map(|factor| weights(&plan.nodes[factor.node].hints, &factor.levels)).collect();
    let array = cover(&space, &weights, Effort::new(strength, plan.seed, context))?;
    if array.rows.is_empty() {
        return Err(plan
            .file
            .locate(None, Error::new("the rules allow no row of these values").help("see that they agree")));
    }
    let picks =
        |row: &Vec<u16>| factors.iter().zip(row).map(|(it, &at)| (it.node, it.levels[usize::from(at)].pick)).collect();
    let mut rows: Vec<Vec<_>> = array.rows.iter().map(picks).collect();
    let labels = factors
        .iter()
        .map(|it| (plan.nodes[it.node].path.as_str(), it.levels.iter().map(|it| it.label.clone()).collect()));
    let findings = covering(&array, labels, context);
    let mut unmet = Vec::new();
    for (node, level) in lone {
        let picks = prober.present(node, level.pick);
        match prober.passing(std::slice::from_ref(&picks), &Vec::from_iter(0..plan.duties.len()))?[0] {
            true => rows.push(picks),
            false => unmet
                .push(format!("no row that keeps the rules has one of the lone blocks of {}", plan.nodes[node].path)),
        }
    }
    unmet.dedup();
    plan.notes.extend(unmet);
    Ok(Array { rows, findings: Some(findings) })
}

/// How much each level is preferred where any would do.
fn weights(hints: &Drawing, levels: &[Level]) -> Option<Weighted> {
    let weight = |level: &Level| {
        let (_, weight) = hints.weights.iter().find(|weight| Some(&weight.0) == level.label.as_ref())?;
        Some(plain_number(weight.trim_end_matches('%'))?.to_f64())
    };
    (!hints.weights.is_empty())
        .then(|| Weighted::new(&Vec::from_iter(levels.iter().map(|it| weight(it).unwrap_or(0.0)))))
}

impl Level {
    fn new(label: Cell, way: u16, hold: Hold, is_hollow: bool) -> Self {
        Self { label, pick: Pick::held(way, hold), is_hollow, alone: false }
    }
}

/// A level before it has a way: its label, its source, and whether it stands alone.
type Wanted = (String, Source, bool);

impl Plan<'_> {
    /// The levels of a node, or none if it is left to chance.
    fn levels(&mut self, node: usize) -> Result<Vec<Level>> {
        let own = &self.nodes[node];
        let is_worked = own.ways.iter().any(|way| way.formula.is_some());
        if self.is_key(node) || is_worked || self.is_spare_key(node) || own.blocks.as_ref().is_some_and(Vec::is_empty) {
            return Ok(Vec::new());
        }
        let is_tied = !own.tied.is_empty();
        if is_tied && (own.tied.len() > 1 || self.duties.iter().any(|it| it.is_forced && it.suspects.contains(&node))) {
            return Ok(Vec::new());
        }
        let is_judged = self.is_judged(node);
        let is_of_spread = |(_, check): (usize, &Declared)| matches!(check.rule, Rule::Distinct(_) | Rule::Quantile(_));
        let wanted = match &own.blocks {
            _ if is_tied || self.checks_of(node).any(is_of_spread) => Vec::new(),
            Some(blocks) => blocks.iter().flat_map(|block| self.of_block(node, block)).collect(),
            None => self.usual_levels(node)?,
        };
        let (mut levels, mut labels) = (Vec::new(), foldhash::HashSet::default());
        for (label, source, alone) in wanted.into_iter().filter(|it| labels.insert(it.0.clone())) {
            let is_hollow = self.nodes[node].shape == Shape::List && source.usual[1] == 0;
            let is_constant = source.allowed[0] == source.allowed[1] && !matches!(source.form, Form::Text(..));
            let way = self.add_way(node, source)?;
            // What a check says of a level must hold in each row that has it.
            let hold = if is_judged || is_constant { Hold::All } else { Hold::Way };
            if is_judged {
                self.nodes[node].ways[usize::from(way)].beat = Beat::Frozen;
            }
            levels.push(Level { alone, ..Level::new(Some(label), way, hold, is_hollow) });
        }
        if levels.iter().all(|level| level.alone) {
            levels.push(Level::new(Some("(any)".into()), FILLED, Hold::Way, false));
        }
        let own = &self.nodes[node];
        let is_barred =
            own.rules.contains(&ValueRule::Required) || own.hints.nulls.is_none() && own.ways[0].nulls == 0.0;
        levels.extend((!is_barred).then(|| Level::new(None, NULL, Hold::All, true)));
        let is_inert = levels.len() == 1 && levels[0].pick.hold == Hold::Way && own.children.is_empty() && !is_judged;
        Ok(if is_inert { Vec::new() } else { levels })
    }

    /// Whether a check holds the node against other columns.
    fn is_judged(&self, node: usize) -> bool {
        let mut duties =
            self.duties.iter().filter(|it| it.subject != Some(node) || self.checks[it.check].when.is_some());
        duties.any(|duty| duty.suspects.contains(&node) || duty.choosers.contains(&node))
    }

    /// Whether the node is the one part of a key that is left free, so that rows can differ in it.
    fn is_spare_key(&self, node: usize) -> bool {
        let room = |&part: &usize| {
            self.nodes[part].ways[0].source.allowed[1].abs_diff(self.nodes[part].ways[0].source.allowed[0])
        };
        let is_open = |part: usize| matches!(self.nodes[part].ways[0].source.form, Form::Text(..));
        self.uniques.iter().any(|it| {
            self.drawn(it.nodes.clone()).into_iter().max_by_key(|part| (is_open(*part), room(part))) == Some(node)
        })
    }

    fn members(&self, node: usize) -> Option<Vec<Wanted>> {
        let own = &self.nodes[node];
        let weighted =
            Some(Vec::from_iter(own.hints.weights.iter().map(|it| it.0.clone()))).filter(|it| !it.is_empty());
        let both = (own.shape == Shape::Leaf(Kind::Boolean)).then(|| vec!["false".to_owned(), "true".to_owned()]);
        let kind = self.subject(node, &own.hints).kind;
        let level =
            |value: String| Some((Source::of(kind.members([value.as_str()])?), value)).map(|it| (it.1, it.0, false));
        Some(self.limits(node, &[]).members.or(both).or(weighted)?.into_iter().filter_map(level).collect())
    }

    fn within(&self, node: usize, label: String, rules: &[ValueRule]) -> Option<Wanted> {
        Some((label, self.narrowed(node, &self.limits(node, rules)).ok()?.made_sure(self.seed)?, false))
    }

    fn of_block(&self, node: usize, block: &Block) -> Vec<Wanted> {
        let written = || {
            let bounds = [
                (">= ", &block.min),
                ("> ", &block.above),
                ("<= ", &block.max),
                ("< ", &block.below),
                ("", &block.value),
            ];
            let lengths =
                [("length ", block.length), ("length >= ", block.min_length), ("length <= ", block.max_length)];
            let patterns = [("matches ", &block.matches), ("contains ", &block.contains), ("lacks ", &block.lacks)];
            let words = (bounds.iter().filter_map(|(word, it)| Some(format!("{word}{}", it.as_ref()?))))
                .chain(lengths.iter().filter_map(|(word, it)| Some(format!("{word}{}", (*it)?))))
                .chain(patterns.iter().filter_map(|(word, it)| Some(format!("{word}{}", it.as_ref()?))))
                .chain(block.one_of.iter().flatten().map(Scalar::to_string));
            words.collect::<Vec<_>>().join(", ")
        };
        let wanted = match block.each {
            true => self.members(node).unwrap_or_default(),
            false => {
                Vec::from_iter(self.within(node, block.name.clone().unwrap_or_else(written), &Limits::rules_of(block)))
            }
        };
        wanted.into_iter().map(|(label, source, _)| (label, source, block.alone)).collect()
    }

    /// Each listed value; or else the bounds, the values around them that SQL and other rules mind, and any other.
    fn usual_levels(&self, node: usize) -> Result<Vec<Wanted>> {
        use ValueRule::*;
        let (own, limits) = (&self.nodes[node], self.limits(node, &[]));
        let of_length = |length: u64| self.within(node, format!("(length {length})"), &[Length(length)]);
        let [least, most] = limits.lengths;
        let kind = match own.shape {
            Shape::Object => return Ok(Vec::new()),
            Shape::List => {
                let lengths = [least, least + 1, if most <= LONGEST[1] { most } else { least + 3 }];
                return Ok(lengths.into_iter().filter_map(of_length).collect());
            }
            Shape::Leaf(kind) => kind,
        };
        if let Some(members) = self.members(node) {
            return Ok(members);
        }
        let (mut values, mut levels) = (self.edges(node), Vec::new());
        for rule in self.all_rules(node) {
            match rule {
                In(members) => values.extend(members.into_iter().map(|member| member.0)),
                Min(_) | Max(_) | Above(_) | Below(_) if kind.is_ordered() => {
                    let [least, most] =
                        Limits::of([&rule], self.now).ends(kind).map_err(|error| self.about(node, error))?;
                    let edges = least.map(|it| [it - 1, it]).into_iter().chain(most.map(|it| [it, it + 1])).flatten();
                    values.extend(edges.filter_map(|ticks| Some(kind.written(ticks.try_into().ok()?))));
                }
                _ => {}
            }
        }
        let allowed = own.ways[0].source.allowed;
        if matches!(kind, Kind::Integer | Kind::Number(_))
            && allowed[0] < 0
            && limits.bounds.iter().any(|it| !it.is_empty())
        {
            values.push(kind.written(0));
        }
        values.sort_by_key(|value| kind.exactly(value));
        levels.extend(values.iter().filter_map(|value| Some((value.clone(), self.constant(node, value)?, false))));
        if kind.is_text() && least != most {
            let least = least.max(u64::from(!self.layout.nests()));
            let edges =
                [(limits.lengths[0] > 0 || most < u64::MAX).then_some(least), (most <= LONGEST[0]).then_some(most)];
            levels.extend(edges.into_iter().flatten().filter_map(of_length));
        }
        for cure in self
            .duties
            .iter()
            .flat_map(|duty| &duty.cures)
            .filter(|cure| cure.node == node && cure.way > WIDE && kind.is_text())
        {
            let (source, check) = (&own.ways[usize::from(cure.way)].source, &self.checks[cure.check]);
            if matches!(source.form, Form::Text(..)) && !matches!(&check.rule, Rule::Values(it) if it[..] == [Required])
            {
                levels.push((
                    format!("(as when {})", check.when.as_deref().unwrap_or_default()),
                    Source::clone(source),
                    false,
                ));
            }
        }
        let inside = [Above(kind.written(allowed[0]).into()), Below(kind.written(allowed[1]).into())];
        let other = self.narrowed(node, &self.limits(node, if kind.is_ordered() { &inside } else { &[] }));
        let is_left = !kind.is_ordered() || allowed[1].abs_diff(allowed[0]) >= levels.len() as u64;
        levels.extend(other.ok().filter(|_| is_left).map(|source| ("(any)".to_owned(), source, false)));
        Ok(levels)
    }
}

/// Asks the checks about levels.
struct Prober<'a> {
    maker: Maker<'a>,
    /// How many rows the keys have been fitted to.
    room: u64,
}

impl Prober<'_> {
    /// For rows with these picks, whether they can meet some duties.
    fn passing(&self, picks: &[Vec<(usize, Pick)>], duties: &[usize]) -> Result<Vec<bool>> {
        let mut rows = Rows::new((0..picks.len() as u64).map(|row| row % self.room), self.maker.plan);
        for (row, picks) in picks.iter().enumerate() {
            picks.iter().for_each(|&(node, pick)| rows.set(node, row, pick));
        }
        let mut passing = vec![true; picks.len()];
        let settled = self.maker.settle(&mut rows, Aim { duties, fail: None, patience: 60, goes_on: true }, None)?;
        settled.stuck.iter().for_each(|stuck| passing[stuck.0] = false);
        Ok(passing)
    }

    /// A pick for a node, with those that make it be there.
    fn present(&self, node: usize, pick: Pick) -> Vec<(usize, Pick)> {
        self.maker
            .plan
            .ancestors(node)
            .map(|above| (above, Pick::held(FILLED, Hold::All)))
            .chain([(node, pick)])
            .collect()
    }

    /// Which levels keep the rules of their own column. One that is frozen takes the first attempt that does.
    fn sound(&self, factor: &mut Factor) -> Result<Vec<bool>> {
        let plan = self.maker.plan;
        let is_own = |&at: &usize| {
            plan.duties[at].subject == Some(factor.node) && plan.checks[plan.duties[at].check].when.is_none()
        };
        let duties = Vec::from_iter((0..plan.duties.len()).filter(is_own));
        let mut sound = vec![false; factor.levels.len()];
        sound[factor.levels.len() - 1] = factor.may_be_absent;
        for attempt in 0..32 {
            let open = Vec::from_iter(
                (0..sound.len()).filter(|&at| !sound[at] && (attempt == 0 || factor.levels[at].pick.hold == Hold::All)),
            );
            if open.is_empty() {
                break;
            }
            open.iter().for_each(|&at| factor.levels[at].pick.attempt = attempt);
            let picks = Vec::from_iter(open.iter().map(|&at| self.present(factor.node, factor.levels[at].pick)));
            open.iter().zip(self.passing(&picks, &duties)?).for_each(|(&at, passes)| sound[at] = passes);
        }
        Ok(sound)
    }

    /// What a duty allows of the factors that it reads, unless it is about one column alone.
    fn constraint(&self, index: usize, factors: &[Factor]) -> Result<Option<Formula>> {
        let plan = self.maker.plan;
        let (duty, check) = (&plan.duties[index], &plan.checks[plan.duties[index].check]);
        let nodes = [&duty.suspects[..], &duty.choosers].concat();
        let is_read = |at: &usize| {
            nodes
                .iter()
                .any(|&node| node == factors[*at].node || plan.ancestors(node).any(|it| it == factors[*at].node))
        };
        let read = Vec::from_iter((0..factors.len()).filter(is_read).map(|at| (at, factors[at].levels.len())));
        if read.is_empty() || (duty.subject.is_some() && duty.worked.is_empty() && check.when.is_none()) {
            return Ok(None);
        }
        let asked =
            read.iter().try_fold(1usize, |all, factor| all.checked_mul(factor.1).filter(|&all| all <= MOST_ASKED));
        let Some(asked) = asked else {
            let error = Error::new(format!(
                "`{}` is about over {} combinations of values",
                check.name,
                count(MOST_ASKED as u64)
            ));
            return Err(plan
                .file
                .locate(check.line, error.help("split it, or give some of its columns `blocks: none`")));
        };
        let picks = |mut rest: usize| {
            let pick = |&(at, size): &(usize, usize)| {
                let level = &factors[at].levels[rest % size];
                rest /= size;
                (factors[at].node, level.pick)
            };
            read.iter().rev().map(pick).collect::<Vec<_>>()
        };
        let mut table = Vec::new();
        for start in (0..asked).step_by(4096) {
            table.extend(self.passing(&Vec::from_iter((start..asked.min(start + 4096)).map(picks)), &[index])?);
        }
        Ok(Some(Formula::of_table(&read, &table)))
    }
}
