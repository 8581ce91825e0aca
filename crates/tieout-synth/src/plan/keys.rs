//! Columns whose values follow from the number of the row: keys, sequences and ranges.

use std::sync::Arc;

use arrow::compute::sort;
use tieout_dataset::arrow_error;
use tieout_model::rules::{Bounds, Declared, Direction, Rule, Scalar, ValueRule};
use tieout_model::words::{count, counted};
use tieout_model::{Error, Result};
use tieout_values::calendar::{DAY, date_of};
use tieout_values::{Value, text};

use super::{BASE, Beat, FILLED, Plan, Shape, WIDE, Way};
use crate::values::{Form, Kind, Source, Spread, share};

/// What rules about several rows ask of one node.
#[derive(Debug, Clone, Default)]
pub struct Key {
    unique: bool,
    order: Option<Direction>,
    step: Option<String>,
    /// Whether it is the end of a range rather than the start, and the node of the other.
    range: Option<(bool, usize)>,
    /// The nodes within whose groups it runs.
    by: Vec<usize>,
    /// The age of its latest value, in nanoseconds, and whether each group needs one.
    fresh: Option<(i128, bool)>,
}

impl Key {
    pub fn is_any(&self) -> bool {
        self.unique || self.is_sequence() || self.fresh.is_some()
    }

    pub fn is_unique(&self) -> bool {
        self.unique
    }

    fn is_sequence(&self) -> bool {
        self.order.is_some() || self.step.is_some() || self.range.is_some()
    }

    fn is_strict(&self) -> bool {
        self.unique || self.range.is_some() || matches!(self.order, Some(Direction::Increasing | Direction::Decreasing))
    }
}

/// The most that `bounds` allow of a count.
pub fn most_of(bounds: &Bounds) -> Option<u64> {
    let count = |limit: &Option<Scalar>| limit.as_deref().and_then(|it| Kind::Integer.around(it));
    let limits = [count(&bounds.equals), count(&bounds.max)].map(|it| Some(it?[0]));
    limits
        .into_iter()
        .chain([count(&bounds.below).map(|it| it[1] - 1)])
        .flatten()
        .min()
        .map(|it| it.clamp(0, u64::MAX.into()) as u64)
}

fn least_of(bounds: &Bounds) -> Option<u64> {
    let count = |limit: &Option<Scalar>| limit.as_deref().and_then(|it| Kind::Integer.around(it));
    let limits = [count(&bounds.equals), count(&bounds.min)].map(|it| Some(it?[1]));
    limits
        .into_iter()
        .chain([count(&bounds.above).map(|it| it[0] + 1)])
        .flatten()
        .max()
        .map(|it| it.clamp(0, u64::MAX.into()) as u64)
}

/// How many numbers `source` may give from its usual start.
fn room(source: &Source) -> u64 {
    source.allowed[1].abs_diff(source.allowed[0]).saturating_add(1)
}

/// The usual range of `source`, widened to so many numbers as far as its rules allow.
fn widened(source: &Source, numbers: u64) -> [i64; 2] {
    let more = numbers.saturating_sub(1);
    let most = source.usual[0].saturating_add_unsigned(more).clamp(source.usual[1], source.allowed[1]);
    [most.saturating_sub_unsigned(more).clamp(source.allowed[0], source.usual[0]), most]
}

impl Plan<'_> {
    /// Each check on the number of all rows, with the least and the most that it allows.
    pub fn row_bounds(checks: &[Declared]) -> impl Iterator<Item = (&Declared, u64, u64)> {
        checks.iter().filter(|check| check.when.is_none() && check.by.is_empty()).filter_map(|check| {
            match &check.rule {
                Rule::Rows(bounds) => Some((check, least_of(bounds).unwrap_or(0), most_of(bounds).unwrap_or(u64::MAX))),
                _ => None,
            }
        })
    }

    pub fn is_key(&self, node: usize) -> bool {
        self.nodes[node].key.is_any() || self.nodes.iter().any(|other| other.key.by.contains(&node))
    }

    pub(super) fn find_keys(&mut self) -> Result<()> {
        for check in self.checks.clone() {
            let (nodes, by) = (self.all(&check.columns), self.all(&check.by));
            match (&check.rule, &nodes[..]) {
                (Rule::Unique, &[node]) if check.when.is_none() => self.nodes[node].key.unique = true,
                (Rule::Order(direction, along), &[node]) => {
                    self.nodes[node].key.order = Some(*direction);
                    for along in self.all(along.first()) {
                        self.nodes[along].key.order.get_or_insert(Direction::Increasing);
                    }
                }
                (Rule::NoGaps(step), &[node]) => {
                    (self.nodes[node].key.step, self.nodes[node].key.by) = (Some(step.0.clone()), by)
                }
                (Rule::NoOverlap(ranges), _) => {
                    if let [from, to] = self.all([&ranges.from, &ranges.to])[..] {
                        (self.nodes[from].key.range, self.nodes[to].key.range) =
                            (Some((false, to)), Some((true, from)));
                        (self.nodes[from].key.by, self.nodes[to].key.by) = (by.clone(), by);
                    }
                }
                (Rule::Freshness(age), &[node]) => {
                    let age = if let Some(Value::Interval(0, nanos)) = text::interval(age) { nanos } else { 0 };
                    self.nodes[node].key.fresh = Some((age, !by.is_empty() || check.when.is_some()));
                }
                (Rule::Distinct(bounds), &[node]) => {
                    let hinted = &mut self.nodes[node].hints.distinct;
                    *hinted = hinted.iter().copied().chain(most_of(bounds).filter(|&most| most > 0)).min();
                }
                _ => {}
            }
        }
        (0..self.nodes.len()).for_each(|node| self.aim_at_quantiles(node));
        Ok(())
    }

    /// Where no hint says how a column is spread, puts each quantile that a rule bounds well within its bounds.
    fn aim_at_quantiles(&mut self, node: usize) {
        let Shape::Leaf(kind) = self.nodes[node].shape else { return };
        let (hints, ends) = (&self.nodes[node].hints, self.limits(node, &[]).ends(kind).unwrap_or_default());
        let point = |(_, check): (usize, &Declared)| {
            let Rule::Quantile(quantile) = &check.rule else { return None };
            let [least, most] = [&quantile.min, &quantile.max].map(|bound| Some(kind.around(bound.as_deref()?)?[0]));
            let usual = kind.usual().map(i128::from);
            let least = least.or(ends[0]).or(most.map(|most| usual[0].min(most - 2)))?;
            let most = most.or(ends[1]).unwrap_or(least + usual[1] - usual[0]);
            // Chance moves the share, so the values on either side of it are within the bounds too.
            let at = share(&quantile.at).ok()?;
            let (margin, inset) = ((at.min(1.0 - at) / 2.5).min(0.1), (most - least) / 8);
            let point = |at: f64, ticks: i128| Some((format!("{at:.6}"), Scalar(kind.written(ticks.try_into().ok()?))));
            Some([point(at - margin, least + inset)?, point(at + margin, most - inset)?])
        };
        if hints.quantiles.is_empty() && hints.mean.is_none() && hints.distribution.is_none() {
            let mut points: Vec<(String, Scalar)> = self.checks_of(node).filter_map(point).flatten().collect();
            // The bounds of two quantiles may overlap. The shares all have six places, so they sort as text.
            let mut values = Vec::from_iter(points.iter().map(|point| point.1.clone()));
            values.sort_by_key(|value| kind.exactly(value));
            points.sort();
            self.nodes[node].hints.quantiles.0 = points.into_iter().map(|point| point.0).zip(values).collect();
        }
    }

    /// Fits the keys to so many `rows`, with room for some `more` where there is any.
    pub fn fit(&mut self, rows: u64, more: u64) -> Result<()> {
        self.room = u64::MAX;
        self.nodes.iter_mut().for_each(|node| node.is_fixed = false);
        for node in 0..self.nodes.len() {
            self.fit_node(node, rows.max(1), more).map_err(|error| self.about(node, error))?;
        }
        self.find_uniques(rows);
        for (index, check) in self.checks.iter().enumerate() {
            let node = self.all(&check.columns).first().map(|&node| &self.nodes[node]);
            let runs = node.is_some_and(|it| {
                it.is_fixed && it.key.by.is_empty() && it.parent.is_none() && it.ways[0].nulls == 0.0
            });
            let counts = |way: &Way| way.beat == Beat::Row && matches!(way.source.form, Form::Ticks(_));
            let is_plain =
                runs && node.is_some_and(|it| counts(&it.ways[0])) && check.when.is_none() && check.by.is_empty();
            self.proven[index] |= match &check.rule {
                Rule::Values(_) | Rule::Row(_) => true,
                Rule::Order(direction, along) => {
                    is_plain && along.is_empty() && node.is_some_and(|it| it.key.order == Some(*direction))
                }
                // JSON has no field that no row has.
                Rule::Present => {
                    node.is_some_and(|it| it.hints.omit != Some(true) && it.parent.is_none())
                        && check.columns.len() == 1
                }
                _ => false,
            };
        }
        Ok(())
    }

    fn set_source(&mut self, node: usize, source: Source, beat: Beat) {
        let source = Arc::new(source);
        for way in [BASE, FILLED] {
            let way = &mut self.nodes[node].ways[usize::from(way)];
            (way.source, way.beat) = (source.clone(), beat);
        }
    }

    /// The node's source as one whose numbers each give another value.
    fn countable(&self, node: usize) -> Option<Source> {
        let source = self.nodes[node].plain.as_deref().filter(|_| matches!(self.nodes[node].shape, Shape::Leaf(_)))?;
        match source.form {
            _ if self.nodes[node].ways[0].formula.is_some() => None,
            Form::Text(..) => source.numbered(),
            // A count starts from 1.
            Form::Ticks(Kind::Integer) if source.usual[0] == 0 && source.usual[1] > 0 => {
                Some(Source { usual: [1, source.usual[1]], ..source.clone() })
            }
            _ => Some(source.clone()),
        }
    }

    fn fit_node(&mut self, node: usize, rows: u64, more: u64) -> Result<()> {
        let key = self.nodes[node].key.clone();
        let Some(mut source) = self.countable(node).filter(|_| key.is_any()) else { return Ok(()) };
        let lists = self.ancestors(node).filter(|&above| self.nodes[above].shape == Shape::List);
        let (rows, mut beat) = (lists.fold(rows, |rows, list| rows.saturating_mul(self.stride(list))), Beat::Row);
        let kind = match &source.form {
            Form::Ticks(kind) => Some(*kind),
            Form::Stamps(style) => Some(style.kind),
            _ => None,
        };
        let latest = key.fresh.zip(kind.and_then(Kind::nanos)).map(|((age, each), tick)| {
            let latest = (self.now.div_euclid(tick) as i64).clamp(source.allowed[0], source.allowed[1]);
            let back = (if each { age / 2 } else { 365 * DAY } / tick) as i64;
            let least = if each || source.usual[0] >= latest { latest - back } else { source.usual[0] };
            (source.usual, source.allowed[1]) = ([least.max(source.allowed[0]), latest], latest);
            latest
        });
        if !key.is_sequence()
            && !(key.unique && self.keeps_any_value(node) && (room(&source) >= rows || !self.is_in_list(node)))
        {
            if let Some(latest) = latest {
                source.spread = Spread::Except(Box::new(Spread::even(source.usual)), 0, latest);
                self.set_source(node, source, beat);
            }
            return Ok(());
        }
        if let Some(other) = key.range.and_then(|(_, other)| self.countable(other)) {
            let both = |a: [i64; 2], b: [i64; 2]| Some([a[0].max(b[0]), a[1].min(b[1])]).filter(|it| it[0] <= it[1]);
            source.allowed = both(source.allowed, other.allowed).unwrap_or(source.allowed);
            source.usual =
                both(source.usual, other.usual).and_then(|it| both(it, source.allowed)).unwrap_or(source.allowed);
        }
        let (each, mut slots) = (if key.range.is_some() { 2 } else { 1 }, rows);
        if let [group, ..] = key.by[..] {
            let groups = self.countable(group).map_or(u64::MAX, |group| room(&group));
            let run = rows.isqrt().min(room(&source) / each).max(rows.div_ceil(groups)).max(1);
            self.set_groups(&key.by, rows.div_ceil(run), run);
            if !key.unique {
                (slots, beat) = (run, Beat::Within(run));
            }
        }
        if key.is_strict() && room(&source) / each < slots {
            let error = Error::new(format!(
                "its rules allow {}, too few for {} rows",
                counted(room(&source), "value"),
                count(rows)
            ));
            return Err(error.help("ask for fewer rows, or give the column more room"));
        }
        let is_roomy = !key.is_strict() || room(&source) / each >= slots + more;
        let slots = slots + if is_roomy && beat == Beat::Row && latest.is_none() { more } else { 0 };
        if beat == Beat::Row {
            self.room = self.room.min(slots);
        }
        if let (Form::Members(members), true) = (&source.form, key.is_sequence()) {
            source.form = Form::Members(sort(members, None).map_err(arrow_error)?);
        }
        source.spread = spread(&key, &source, kind, slots, latest);
        self.set_source(node, source, beat);
        self.nodes[node].is_fixed = true;
        Ok(())
    }

    /// Whether no rule could refuse a value that the node's source gives, so that none need be drawn again.
    fn keeps_any_value(&self, node: usize) -> bool {
        let is_open = |rule: &ValueRule| matches!(rule, ValueRule::NotIn(_) | ValueRule::NotMatches(_));
        let is_blamed = self.duties.iter().any(|duty| match duty.subject {
            Some(subject) => subject == node && self.checks[duty.check].when.is_some(),
            None => duty.suspects.contains(&node) && duty.suspects.iter().all(|&other| self.is_key(other)),
        });
        !is_blamed && !self.nodes[node].rules.iter().any(is_open)
    }

    /// Makes each `run` of rows one of so many `groups` of the nodes `by`.
    fn set_groups(&mut self, by: &[usize], groups: u64, run: u64) {
        for &node in by {
            let counted = self.countable(node).filter(|source| node == by[0] && room(source) >= groups).map(|source| {
                Source { spread: Spread::Steps { first: widened(&source, groups)[0], step: 1 }, ..source }
            });
            let source = counted.unwrap_or_else(|| Source::clone(&self.nodes[node].ways[0].source));
            self.set_source(node, source, Beat::Run(run));
            (self.nodes[node].is_fixed, self.nodes[node].ways[0].nulls) = (true, 0.0);
        }
    }

    fn find_uniques(&mut self, rows: u64) {
        self.uniques.clear();
        for check in (0..self.checks.len()).filter(|&check| self.checks[check].rule == Rule::Unique).collect::<Vec<_>>()
        {
            let nodes = self.all(&self.checks[check].columns);
            let counts = |&node: &usize| {
                self.nodes[node].is_fixed && self.nodes[node].key.unique && self.nodes[node].ways[0].beat == Beat::Row
            };
            if let Some(key) = nodes.iter().copied().find(counts) {
                // Two listed values may be spellings of one.
                self.proven[check] =
                    !self.is_in_list(key) && !matches!(self.nodes[key].ways[0].source.form, Form::Members(_));
                continue;
            }
            for &node in nodes.iter().filter(|&&node| !self.nodes[node].is_fixed).collect::<Vec<_>>() {
                let way = &mut self.nodes[node].ways[usize::from(WIDE)];
                if matches!(way.source.form, Form::Ticks(_) | Form::Stamps(_)) {
                    let spread = Spread::even(widened(&way.source, rows.saturating_mul(4)));
                    way.source = Arc::new(Source { spread, ..Source::clone(&way.source) });
                }
            }
            self.uniques.push(super::Unique { check, nodes });
        }
    }
}

/// The spread of a key over so many `slots`. One of them is the `latest` value, if there is one.
fn spread(key: &Key, source: &Source, kind: Option<Kind>, slots: u64, latest: Option<i64>) -> Spread {
    let falling = matches!(key.order, Some(Direction::Decreasing | Direction::NotIncreasing));
    let (each, own) = key.range.map_or((1, 0), |(is_end, _)| (2, u64::from(is_end)));
    let [least, most] = widened(source, if key.is_strict() { slots.saturating_mul(each) } else { 1 });
    let (count, last) = (most.abs_diff(least).saturating_add(1), slots as i64 - 1);
    let steps = |step: i64| {
        let length = step.saturating_mul(last);
        let first = latest.map_or(widened(source, (length as u64).saturating_add(1))[0], |latest| latest - length);
        if falling {
            Spread::Steps { first: first.saturating_add(length), step: -step }
        } else {
            Spread::Steps { first, step }
        }
    };
    if let Some((step, kind)) = key.step.as_deref().zip(kind) {
        if let (Some(Value::Interval(months @ 1.., 0)), Some(tick), false) =
            (text::interval(step), kind.nanos(), falling)
        {
            let day = (DAY / tick) as i64;
            let month =
                |ticks: i64| Some(date_of(ticks.div_euclid(day))).map_or(0, |date| date.0 * 12 + i64::from(date.1) - 1);
            let first = latest.map_or(month(source.usual[0] - 1) + 1, |latest| month(latest) - months * last);
            if first.saturating_add(months.saturating_mul(last)) <= month(source.allowed[1])
                && first > month(source.allowed[0] - 1)
            {
                return Spread::Months { first, step: months, day };
            }
        }
        let fitting = ((room(source) - 1) / last.max(1) as u64).min(i64::MAX as u64) as i64;
        // The shortest month has 28 days.
        let wanted = kind.distance(step).unwrap_or(1.0) * if step.contains("month") { 28.0 / 30.0 } else { 1.0 };
        if fitting > 0 {
            return steps(((wanted + 1e-6) as i64).clamp(1, fitting));
        }
        return Spread::Slots { least: source.allowed[0], count: room(source), slots, each, own, falling };
    }
    let is_count =
        kind == Some(Kind::Integer) || (matches!(source.form, Form::Numbered(_)) && source.allowed[1] >= i64::MAX - 1);
    let spread = match key.is_sequence() {
        _ if is_count && key.unique && key.range.is_none() => return steps(1),
        true => Spread::Slots { least, count, slots: slots * each, each, own, falling },
        // The latest value is kept for the first row.
        false => Spread::Shuffled { least, count: count - u64::from(latest.is_some() && count > slots) },
    };
    match latest.filter(|_| key.range.is_none() && (key.is_sequence() || count > slots)) {
        Some(latest) => Spread::Except(Box::new(spread), if falling { 0 } else { last as u64 }, latest),
        None => spread,
    }
}
