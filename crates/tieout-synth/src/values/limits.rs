//! What several rules together ask of one value.

use tieout_model::rules::{Block, TextFormat, ValueRule};
use tieout_model::{Error, Result};
use tieout_values::Value;
use tieout_values::calendar::split;

use super::Kind;

#[derive(Debug, Clone)]
pub struct Limits {
    pub required: bool,
    pub members: Option<Vec<String>>,
    pub excluded: Vec<String>,
    /// The lower bounds and the upper ones, each with whether it is itself left out.
    pub bounds: [Vec<(String, bool)>; 2],
    pub lengths: [u64; 2],
    /// The patterns that it must match. It is drawn from the last.
    pub patterns: Vec<String>,
    pub avoided: Vec<String>,
    pub format: Option<TextFormat>,
}

impl Limits {
    pub fn of<'a>(rules: impl IntoIterator<Item = &'a ValueRule>, now: i128) -> Self {
        let mut limits = Self {
            required: false,
            members: None,
            excluded: Vec::new(),
            bounds: Default::default(),
            lengths: [0, u64::MAX],
            patterns: Vec::new(),
            avoided: Vec::new(),
            format: None,
        };
        rules.into_iter().for_each(|rule| limits.add(rule, now));
        limits
    }

    fn add(&mut self, rule: &ValueRule, now: i128) {
        let mut bound = |side: usize, bound: &str, strict| {
            let bound = match bound {
                "now" => Value::Instant(now).to_string(),
                "today" => Value::Date(split(now).0).to_string(),
                bound => bound.to_owned(),
            };
            self.bounds[side].push((bound, strict));
        };
        let [least, most] = self.lengths;
        match rule {
            ValueRule::Type(_) => {}
            ValueRule::Required => self.required = true,
            ValueRule::In(members) => {
                let before = self.members.take().map(foldhash::HashSet::from_iter);
                let mut seen = foldhash::HashSet::default();
                let kept = members.iter().filter(|it| before.as_ref().is_none_or(|before| before.contains(&it.0)));
                self.members =
                    Some(kept.filter(|member| seen.insert(*member)).map(|member| member.0.clone()).collect());
            }
            ValueRule::NotIn(members) => self.excluded.extend(members.iter().map(|member| member.0.clone())),
            ValueRule::Min(value) => bound(0, value, false),
            ValueRule::Above(value) => bound(0, value, true),
            ValueRule::Max(value) => bound(1, value, false),
            ValueRule::Below(value) => bound(1, value, true),
            &ValueRule::Length(length) => self.lengths = [least.max(length), most.min(length)],
            &ValueRule::MinLength(length) => self.lengths[0] = least.max(length),
            &ValueRule::MaxLength(length) => self.lengths[1] = most.min(length),
            ValueRule::Matches(pattern) => self.patterns.push(pattern.clone()),
            ValueRule::NotMatches(pattern) => self.avoided.push(pattern.clone()),
            ValueRule::Format(format) => self.format = Some(*format),
        }
    }

    /// The conditions of a block, as rules.
    pub fn rules_of(block: &Block) -> Vec<ValueRule> {
        let anywhere = |part: &String| format!("(?s:.*)(?:{part})(?s:.*)");
        let rules = [
            block.value.clone().map(|value| ValueRule::In(vec![value])),
            block.one_of.clone().map(ValueRule::In),
            block.min.clone().map(ValueRule::Min),
            block.above.clone().map(ValueRule::Above),
            block.max.clone().map(ValueRule::Max),
            block.below.clone().map(ValueRule::Below),
            block.length.map(ValueRule::Length),
            block.min_length.map(ValueRule::MinLength),
            block.max_length.map(ValueRule::MaxLength),
            block.contains.as_ref().map(anywhere).map(ValueRule::Matches),
            block.matches.clone().map(ValueRule::Matches),
            block.lacks.as_ref().map(anywhere).map(ValueRule::NotMatches),
        ];
        rules.into_iter().flatten().collect()
    }

    /// The least and the greatest ticks that the bounds allow, where there are any. The least may be the greater.
    pub fn ends(&self, kind: Kind) -> Result<[Option<i128>; 2]> {
        let ticks = |side: usize| {
            self.bounds[side].iter().map(move |(bound, strict)| {
                let [below, above] = kind.around(bound).ok_or_else(|| {
                    Error::new(format!("`{bound}` is not a value of the column's type"))
                        .help("write a number as 1234.5 and a date as 2024-03-31")
                })?;
                Ok([[above, below + 1], [below, above - 1]][side][usize::from(*strict)])
            })
        };
        let [least, most] = [0, 1].map(|side| ticks(side).collect::<Result<Vec<_>>>());
        Ok([least?.into_iter().max(), most?.into_iter().min()])
    }

    pub fn has_lengths(&self) -> bool {
        self.lengths != [0, u64::MAX]
    }
}
