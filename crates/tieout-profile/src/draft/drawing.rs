//! The hints with which `generate` draws values like those that were seen.

use std::net::{Ipv4Addr, Ipv6Addr};

use tieout_model::ValueType;
use tieout_values::calendar::{SECOND, date_of, split};
use tieout_values::column::{Kind, element_of};
use tieout_values::{Value, text};

use super::yaml::{is_writable, scalar};
use crate::round::whole_digits;
use crate::{Column, Profile};

/// A value that comes fewer times than this, on average, may be someone's own. It is not written down.
const COMMON: u64 = 5;

impl Profile {
    /// The `generate` of the column at this index, unless there is nothing to say.
    pub(super) fn drawing(&self, at: usize, is_key: bool) -> Option<String> {
        let column = &self.columns[at];
        let is_object = |outer: &&Column| Kind::of(&outer.field) == Kind::Struct;
        let is_around =
            |outer: &&Column| column.name.strip_prefix(&outer.name) == Some(&format!(".{}", column.field.name()));
        // A field is NULL wherever its object is, and that is the object's own share.
        let outer = self.columns[..at].iter().rev().filter(|_| !column.top).filter(is_object).find(is_around);
        let cells = outer.map_or(column.cells, Column::filled).max(1);
        let lacking = cells.saturating_sub(column.filled());
        let mut hints = Vec::new();
        if column.nulls > 0 {
            let percent = (10_000.0 * lacking as f64 / cells as f64).round().max(lacking.min(1) as f64) / 100.0;
            hints.push(format!("nulls: {percent}%"));
            let may_go = lacking > 0 && column.filled() > 0 && !column.name.ends_with("[]");
            hints.extend(
                (may_go && self.data.format.to_lowercase().starts_with("json")).then(|| "omit: true".to_owned()),
            );
        }
        if !column.masked {
            hints.extend(column.weights().map(|weights| vec![weights]).unwrap_or_else(|| column.spread(is_key)));
        }
        (!hints.is_empty()).then(|| format!("{{{}}}", hints.join(", ")))
    }
}

impl Column {
    fn weights(&self) -> Option<String> {
        let is_listed =
            self.counted && self.commonest.len() as u64 == self.distinct && self.filled() >= COMMON * self.distinct;
        let weight = |(value, count): &(Value, u64)| match value {
            Value::Text(text) if text.len() <= 60 && is_writable(text) => Some(format!("{}: {count}", scalar(text))),
            Value::Bool(_) => Some(format!("'{value}': {count}")),
            Value::Number(number) if whole_digits(number) <= 9 && number.places() <= 6 => {
                Some(format!("{value}: {count}"))
            }
            _ => None,
        };
        let weights = self.commonest.iter().map(weight).collect::<Option<Vec<_>>>()?;
        (is_listed && self.drafted_type().is_some()).then(|| format!("weights: {{{}}}", weights.join(", ")))
    }

    fn spread(&self, is_key: bool) -> Vec<String> {
        let lengths = self.lengths().filter(|lengths| lengths[1] <= 10_000);
        let between = |[least, most]: [u64; 2]| format!("between: [{least}, {most}]");
        let repeats = self.filled() >= COMMON * self.distinct && self.distinct > 0;
        let distinct = repeats.then(|| format!("distinct: {}", self.distinct));
        match self.drafted_type() {
            Some(ValueType::Text) => {
                let length = || lengths.map(|lengths| between(lengths.map(|length| length.max(1))));
                self.look().or_else(length).into_iter().chain(distinct).collect()
            }
            Some(ValueType::Uuid) => distinct.into_iter().collect(),
            Some(_) => self.figures(is_key).unwrap_or_default(),
            None => lengths.filter(|_| element_of(&self.field).is_some()).map(between).into_iter().collect(),
        }
    }

    /// The quantiles of numbers, dates or times; of a key, just its range.
    fn figures(&self, is_key: bool) -> Option<Vec<String>> {
        let [least, most] = self.range.as_ref()?;
        // The tails of dates say little, and take much room.
        let is_wanted = |percent: u8| !is_key && (least.as_nanos().is_none() || percent.is_multiple_of(25));
        let inner =
            self.quantiles.iter().filter(|quantile| is_wanted(quantile.0)).map(|(percent, value)| (*percent, value));
        let points: Vec<(u8, &Value)> = [(0, least)].into_iter().chain(inner).chain([(100, most)]).collect();
        let places = |value: &Value| match (value.as_decimal(), value.as_nanos()) {
            (Some(number), _) => Some(number.scale().clamp(0, 6)).filter(|places| whole_digits(&number) + places <= 17),
            (_, Some(nanos)) if (1000..=9999).contains(&date_of(split(nanos).0).0) => {
                Some([SECOND, SECOND / 1000].iter().position(|unit| nanos % unit == 0).map_or(6, |at| 3 * at as i32))
            }
            _ => None,
        };
        let places = points.iter().try_fold(0, |most, point| Some(places(point.1)?.max(most)))?;
        let written =
            |value: &Value| value.as_decimal().map_or_else(|| value.to_string(), |it| it.truncated(places).to_string());
        let spread = match is_key {
            true => format!("between: [{}, {}]", written(least), written(most)),
            false => {
                let points = points.iter().map(|(percent, value)| format!("{percent}%: {}", written(value)));
                format!("quantiles: {{{}}}", points.collect::<Vec<_>>().join(", "))
            }
        };
        let usual = if self.value_type == Some(ValueType::Number) { 2 } else { 0 };
        let has_places = places != usual && self.value_type != Some(ValueType::Integer);
        Some(has_places.then(|| format!("places: {places}")).into_iter().chain([spread]).collect())
    }

    /// What its text looks like, where that is something that can be drawn.
    fn look(&self) -> Option<String> {
        let [Value::Text(least), Value::Text(most)] = self.range.as_ref()? else { return None };
        let both = |test: fn(&str) -> bool| test(least) && test(most);
        let fakes = [
            (!self.facts.not_addresses, "email"),
            (both(|it| it.len() == 36 && text::uuid(it).is_some()), "uuid"),
            (both(|it| it.parse::<Ipv4Addr>().is_ok()), "ipv4"),
            (both(|it| it.parse::<Ipv6Addr>().is_ok()), "ipv6"),
            (both(|it| it.starts_with("http://") || it.starts_with("https://")), "url"),
        ];
        let rule = self.shape().map_or("", |shape| shape.rule);
        if let Some((_, fake)) = fakes.iter().find(|fake| fake.0 && (rule != "length" || fake.1 == "uuid")) {
            return Some(format!("fake: {fake}"));
        }
        if both(|it| it.starts_with(['1', '2']) && text::iso_stamp(it.as_bytes()).is_some()) {
            return Some(format!("between: [{}, {}]", scalar(least), scalar(most)));
        }
        let shown: u64 = self.patterns.iter().map(|pattern| pattern.1).sum();
        let are_codes = self.patterns.iter().all(|(pattern, _)| pattern.contains('9') && pattern.len() <= 60);
        let pattern = match (rule, &self.facts.outline) {
            ("matches", outline) => {
                outline.tight_expression().filter(|tight| outline.expression().as_ref() != Some(tight))
            }
            ("max_length", _) if are_codes && 10 * shown >= 9 * self.filled() => {
                Some(self.patterns.iter().map(|pattern| expression(&pattern.0)).collect::<Vec<_>>().join("|"))
            }
            _ => None,
        };
        pattern.filter(|pattern| is_writable(pattern)).map(|pattern| format!("pattern: {}", scalar(&pattern)))
    }
}

/// A regular expression for one of the patterns that reports show.
fn expression(pattern: &str) -> String {
    let marks: Vec<char> = pattern.chars().collect();
    let run = |run: &[char]| {
        let class = match run[0] {
            '9' => "[0-9]".to_owned(),
            'A' => "[A-Z]".to_owned(),
            'a' => "[a-z]{2,6}".to_owned(),
            mark if r"\.+*?()|[]{}^$".contains(mark) => format!("\\{mark}"),
            mark => mark.to_string(),
        };
        if run.len() > 1 { format!("{class}{{{}}}", run.len()) } else { class }
    };
    marks.chunk_by(|a, b| a == b).map(run).collect()
}
