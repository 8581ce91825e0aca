//! Rows that each break one rule, and keep all others.

use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray};
use tieout_files::write::as_text;
use tieout_model::rules::{Declared, Drawing, Rule, TextFormat, ValueRule};
use tieout_model::{BrokenRule, Result};

use crate::draw::{Hold, Pick, Rows};
use crate::findings::broken;
use crate::plan::{FILLED, NULL, Plan, Shape, named};
use crate::settle::{Aim, Maker, Seen};
use crate::target::Layout;
use crate::values::{Form, Kind, Limits, Source};

const OTHERS_TOO: &str = "other rules would break too";

/// How one row, or two, may break a check.
pub enum Breach {
    /// A node is drawn in this way.
    Way(usize, u16),
    /// Cells are drawn until the row fails.
    Chance,
    /// Two rows share these nodes.
    Twins(Vec<usize>),
    /// A column has text that is not of its type.
    Stray(usize),
}

/// For each check, how it may be broken, or why it cannot be. A check on the columns themselves has no entry.
pub type Breaches = Vec<(usize, Result<Vec<Breach>, &'static str>)>;

impl Plan<'_> {
    pub fn breaches(&mut self) -> Result<Breaches> {
        let mut all = Vec::new();
        for (index, check) in self.checks.clone().into_iter().enumerate() {
            let nodes = self.all(&check.columns);
            let breaches = match (&check.rule, &nodes[..]) {
                (Rule::Present | Rule::Absent | Rule::Only | Rule::InOrder, _) => continue,
                (Rule::Values(rules), &[node]) => self.of_values(node, index, rules)?,
                (Rule::Row(_), _) => Ok(vec![Breach::Chance]),
                (Rule::Unique, _)
                    if check.when.is_none() && nodes.iter().all(|&node| self.can_repeat(node, index, &nodes)) =>
                {
                    Ok(vec![Breach::Twins(nodes)])
                }
                (Rule::References(_), &[node]) if check.when.is_none() && self.is_apart(node, index, false) => self
                    .strangers(node)
                    .map(|source| Ok(vec![Breach::Way(node, self.add_way(node, source)?)]))
                    .transpose()?
                    .ok_or(OTHERS_TOO),
                (Rule::References(_), [_, _, ..]) => Err("it is about several columns"),
                (Rule::Unique | Rule::References(_), _) => Err(OTHERS_TOO),
                _ => Err("it judges rows together"),
            };
            all.push((index, breaches));
        }
        Ok(all)
    }

    /// Whether no check but `own` and those on single rows would mind any value of a node, or a NULL.
    fn is_apart(&self, node: usize, own: usize, is_null: bool) -> bool {
        self.checks.iter().enumerate().all(|(index, check)| match check.rule {
            Rule::Values(_)
            | Rule::Row(_)
            | Rule::Unique
            | Rule::Freshness(_)
            | Rule::Present
            | Rule::Only
            | Rule::InOrder => true,
            Rule::References(_) | Rule::Order(..) | Rule::Distinct(_) | Rule::Quantile(_) | Rule::Drift(_)
                if is_null =>
            {
                true
            }
            _ => index == own || !self.all(named(check)).contains(&node),
        })
    }

    fn can_repeat(&self, node: usize, own: usize, key: &[usize]) -> bool {
        let minds = |(index, check): (usize, &Declared)| match check.rule {
            Rule::Unique => index != own && self.all(&check.columns).iter().all(|other| key.contains(other)),
            Rule::Order(..) | Rule::NoOverlap(_) | Rule::NoGaps(_) => self.all(named(check)).contains(&node),
            _ => false,
        };
        let is_plain =
            self.nodes[node].children.is_empty() && self.nodes[node].ways.iter().all(|way| way.formula.is_none());
        is_plain && !self.is_in_list(node) && !self.checks.iter().enumerate().any(minds)
    }

    /// Values that keep a node's own rules, and are not among those that it refers to.
    fn strangers(&self, node: usize) -> Option<Source> {
        let (field, Shape::Leaf(kind)) = (self.field(node), self.nodes[node].shape) else { return None };
        let Form::Members(members) = &self.nodes[node].ways[0].source.form else { return None };
        let known = as_text(members, &field);
        let own = self.narrowed(node, &self.limits(node, &[])).ok()?;
        let drawn = as_text(&own.draw(self.seed, &Vec::from_iter(0..64), false).ok()?, &field);
        let past = known
            .iter()
            .flatten()
            .filter_map(|it| kind.exactly(it))
            .max()
            .map(|most| kind.written(most.saturating_add(1_000_000)));
        let mut strangers: Vec<&str> = past.as_deref().into_iter().chain(drawn.iter().flatten()).collect();
        known.iter().flatten().for_each(|known| strangers.retain(|stranger| *stranger != known));
        // The other table may have invalid rows of its own, which follow its last key.
        strangers.truncate(if past.as_deref().is_some_and(|past| self.constant(node, past).is_some()) {
            1
        } else {
            64
        });
        kind.members(strangers).map(Source::of)
    }

    fn of_values(
        &mut self,
        node: usize,
        check: usize,
        rules: &[ValueRule],
    ) -> Result<Result<Vec<Breach>, &'static str>> {
        let (mut breaches, mut why_not) = (Vec::new(), OTHERS_TOO);
        let kind = if let Shape::Leaf(kind) = self.nodes[node].shape { Some(kind) } else { None };
        for rule in
            rules.iter().filter(|rule| self.is_apart(node, check, **rule == ValueRule::Required)).collect::<Vec<_>>()
        {
            match (rule, kind) {
                (ValueRule::Required, _) => breaches.push(Breach::Way(node, NULL)),
                // Any value that was put there would break the rule that it is worked out by.
                _ if self.formulas.iter().any(|it| it.node == node)
                    && self.nodes[node].hints.sql.is_none()
                    && !matches!(rule, ValueRule::Type(_)) =>
                {
                    breaches.push(Breach::Chance);
                }
                (ValueRule::Type(_), Some(Kind::Text) | None) => why_not = "any text is of this type",
                (ValueRule::Type(_), Some(kind)) if !kind.is_text() => {
                    let is_read = self.duties.iter().any(|it| {
                        it.subject.is_none() && it.worked.contains(&node)
                            || it.choosers.contains(&node)
                            || it.subject.is_none() && it.suspects.contains(&node)
                    });
                    let is_bare =
                        self.all_rules(node).iter().all(|it| matches!(it, ValueRule::Type(_) | ValueRule::Required));
                    let is_fresh = self.checks_of(node).any(|(_, it)| matches!(it.rule, Rule::Freshness(_)));
                    match self.layout == Layout::Delimited && self.checks[check].when.is_none() {
                        true => breaches.extend((is_bare && !is_read && !is_fresh).then_some(Breach::Stray(node))),
                        false => why_not = "only CSV and TSV can hold it",
                    }
                }
                _ => {
                    for source in self.against(node, rule, rules) {
                        breaches.push(Breach::Way(node, self.add_way(node, source)?));
                    }
                }
            }
        }
        Ok(if breaches.is_empty() { Err(why_not) } else { Ok(breaches) })
    }

    /// Sources of values that just break `rule`, and should keep the node's others and those `beside` it.
    fn against(&self, node: usize, rule: &ValueRule, beside: &[ValueRule]) -> Vec<Source> {
        use ValueRule::*;
        let others = Vec::from_iter(self.nodes[node].rules.iter().chain(beside).filter(|other| *other != rule));
        let hinted = |more: Option<ValueRule>, pattern: Option<&str>| {
            let (mut hints, limits) = (Drawing::default(), Limits::of(others.iter().copied().chain(&more), self.now));
            hints.pattern = pattern.map(str::to_owned);
            self.source(node, &limits, &hints).ok()
        };
        let with = |more: ValueRule| hinted(Some(more), None);
        let is_list = self.nodes[node].shape == Shape::List;
        let shorter =
            |length: u64| length.checked_sub(1).filter(|&it| it > 0 || is_list || self.layout.nests()).map(Length);
        let kind = self.subject(node, &self.nodes[node].hints).kind;
        let sources = match rule {
            In(members) => [with(NotIn(members.clone())), None],
            NotIn(members) => [with(In(members.clone())), None],
            Min(_) | Max(_) | Above(_) | Below(_) => {
                let [least, most] = Limits::of([rule], self.now).ends(kind).unwrap_or_default();
                let past = least.map(|it| it - 1).or(most.map(|it| it + 1)).and_then(|it| i64::try_from(it).ok());
                [past.and_then(|ticks| kind.members([kind.written(ticks).as_str()])).map(Source::of), None]
            }
            &Length(length) => [shorter(length).and_then(with), with(Length(length.saturating_add(1)))],
            &MinLength(length) => [shorter(length).and_then(with), None],
            &MaxLength(length) => [with(Length(length.saturating_add(1))), None],
            Matches(pattern) => [with(NotMatches(pattern.clone())), None],
            NotMatches(pattern) => match self.limits(node, &[]).patterns.last() {
                Some(own) => [hinted(Some(Matches(pattern.clone())), Some(own)), None],
                None => [with(Matches(pattern.clone())), None],
            },
            Format(TextFormat::Trimmed) => [hinted(None, Some("[a-z]+ ")), None],
            Format(_) | Type(_) => [hinted(None, Some("[a-z]+ [a-z]+!")), None],
            Required => [None, None],
        };
        sources.into_iter().flatten().collect()
    }
}

/// The most rows that some breaches take.
pub fn most_rows(breaches: &Breaches) -> u64 {
    2 * breaches.iter().map(|(_, breaches)| breaches.as_ref().map_or(0, Vec::len) as u64).sum::<u64>()
}

impl Maker<'_> {
    /// The invalid rows, which follow the row before `first`, each with its rule's name; and what to report.
    pub fn invalid(
        &self,
        breaches: &Breaches,
        first: u64,
        seen: &mut Seen,
    ) -> Result<(Vec<Vec<ArrayRef>>, Vec<BrokenRule>)> {
        let (mut batches, mut findings) = (Vec::<Vec<ArrayRef>>::new(), Vec::new());
        for (check, breaches) in breaches {
            let (name, before) = (&self.plan.checks[*check].name, batches.len());
            let mut why_not = breaches.as_ref().err().copied().unwrap_or(OTHERS_TOO);
            for breach in breaches.iter().flatten() {
                let number = first + batches.len() as u64;
                if number + u64::from(matches!(breach, Breach::Twins(_))) >= self.plan.room {
                    why_not = "a key has no room for more rows";
                    continue;
                }
                let label: ArrayRef = Arc::new(StringArray::from(vec![name.as_str()]));
                let rows = self.breach(*check, breach, number, seen)?.into_iter().flatten();
                batches.extend(rows.map(|columns| [columns, vec![label.clone()]].concat()));
            }
            findings.push(broken(name, batches.len() - before, why_not));
        }
        Ok((batches, findings))
    }

    /// The row with this `number`, and for twins the next too, if they can be made.
    fn breach(
        &self,
        check: usize,
        breach: &Breach,
        number: u64,
        seen: &mut Seen,
    ) -> Result<Option<Vec<Vec<ArrayRef>>>> {
        let (plan, duties) = (self.plan, Vec::from_iter(0..self.plan.duties.len()));
        let mut settle = |rows: &mut Rows, fail| {
            let settled = self.settle(rows, Aim { duties: &duties, fail, patience: 300, goes_on: true }, Some(seen))?;
            Ok::<_, tieout_model::Error>(settled.stuck.is_empty().then_some(settled.columns))
        };
        let mut rows = Rows::new([number], plan);
        let hold = |rows: &mut Rows, node: usize, pick: Pick| {
            plan.ancestors(node).for_each(|above| rows.set(above, 0, Pick::held(FILLED, Hold::Way)));
            rows.set(node, 0, pick);
        };
        Ok(match *breach {
            Breach::Chance => settle(&mut rows, Some(check))?.map(|row| vec![row]),
            Breach::Way(node, way) => {
                hold(&mut rows, node, Pick::held(way, if way == NULL { Hold::All } else { Hold::Way }));
                settle(&mut rows, Some(check))?.map(|row| vec![row])
            }
            Breach::Stray(node) => settle(&mut rows, None)?.map(|mut row| {
                let at = plan.roots.iter().position(|&root| root == node).unwrap_or_default();
                row[at] = Arc::new(StringArray::from(vec!["oops"]));
                vec![row]
            }),
            Breach::Twins(ref nodes) => {
                nodes.iter().for_each(|&node| hold(&mut rows, node, Pick::held(FILLED, Hold::Way)));
                let Some(first) = settle(&mut rows, None)? else { return Ok(None) };
                let mut twin = Rows::new([number + 1], plan);
                for &node in nodes.iter().flat_map(|node| plan.nodes[*node].tied.iter().chain([node])) {
                    hold(&mut twin, node, Pick { hold: Hold::All, repeats: true, ..rows.get(node, 0) });
                }
                settle(&mut twin, Some(check))?.map(|second| vec![first, second])
            }
        })
    }
}
