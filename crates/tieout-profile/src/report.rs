//! A profile as a report.

use tieout_model::words::{count, counted, percent};
use tieout_model::{ColumnProfile, Estimated, Frequency, Percentile, ProfileReport, ValueType};
use tieout_values::Value;
use tieout_values::column::{Kind, Mark, type_name};
use tieout_values::spelling::{Evidence, Order};

use crate::column::TYPES;
use crate::facts::Sort;
use crate::subject::shown;
use crate::{Column, Profile};

/// Text is said to be mostly of another type if at least so many in a hundred of its values are.
const MOSTLY: u64 = 90;

impl Profile {
    /// The profile as the findings of a report, without the values of masked columns.
    pub fn report(&self) -> ProfileReport {
        let mut report = ProfileReport::default();
        report.data = self.data.clone();
        report.row_count = self.rows;
        report.columns = self.columns.iter().map(Column::report).collect();
        let names = |key: &Vec<usize>| key.iter().map(|&at| self.columns[at].name.clone()).collect();
        report.candidate_keys = self.keys.iter().map(names).collect();
        report
    }
}

impl Column {
    fn report(&self) -> ColumnProfile {
        let (mut report, kind) = (ColumnProfile::default(), Kind::of(&self.field));
        report.name.clone_from(&self.name);
        report.value_type = match (self.value_type, kind) {
            (Some(value_type), _) => value_type.name().to_owned(),
            (None, Kind::Undeclared | Kind::Null) => "empty".to_owned(),
            (None, kind) => format!("{kind:?}").to_lowercase(),
        };
        report.declared = type_name(&self.field).filter(|_| !kind.is_nested() && !Mark::Untyped.is_on(&self.field));
        (report.cells, report.nulls, report.masked) = (self.cells, self.nulls, self.masked);
        report.distinct = (!kind.is_nested()).then_some(self.distinct);
        report.estimated.extend((!self.distinct_is_exact).then_some(Estimated::Distinct));
        report.doubt = (self.doubt.as_ref().map(|doubt| doubt.detail()))
            .map(|doubt| format!("{}; {}", doubt.message, doubt.help.as_deref().unwrap_or_default()));
        if self.masked {
            return report;
        }
        [report.min, report.max] = [0, 1].map(|end| self.range.as_ref().map(|range| shown(&range[end])));
        [report.min_length, report.max_length] = [0, 1].map(|end| self.lengths().map(|lengths| lengths[end]));
        report.mean = self.mean.as_ref().map(ToString::to_string);
        report.quantiles = self.quantiles.iter().map(|(at, value)| Percentile::new(*at, shown(value))).collect();
        report.histogram.clone_from(&self.histogram);
        report.commonest = self.commonest.iter().map(|(value, count)| Frequency::new(shown(value), *count)).collect();
        report.patterns =
            self.patterns.iter().map(|(pattern, count)| Frequency::new(pattern.clone(), *count)).collect();
        report.types = self.types();
        report.notes = self.notes();
        let sampled = [
            (Estimated::Quantiles, report.quantiles.len()),
            (Estimated::Histogram, report.histogram.len()),
            (Estimated::Commonest, report.commonest.len()),
            (Estimated::Patterns, report.patterns.len()),
        ];
        report.estimated.extend(sampled.iter().filter(|part| part.1 > 0 && !self.counted).map(|part| part.0));
        report
    }

    /// How many values are of each type, where no one type but text holds them all.
    fn types(&self) -> Vec<Frequency> {
        use Sort::*;
        let types: [(&str, &[Sort]); 9] = [
            ("integer", &[Integer]),
            ("number", &[Number, NotFinite]),
            ("boolean", &[Boolean]),
            ("date", &[Date]),
            ("timestamp", &[Timestamp]),
            ("time", &[Time]),
            ("uuid", &[Uuid]),
            ("text", &[Text, NullWord]),
            ("other", &[Other]),
        ];
        let mut types: Vec<_> =
            types.iter().map(|(name, sorts)| Frequency::new((*name).to_owned(), self.count(sorts))).collect();
        types.retain(|of_type| of_type.count > 0);
        types.sort_by_key(|of_type| std::cmp::Reverse(of_type.count));
        let is_mixed =
            matches!(self.value_type, None | Some(ValueType::Text)) && self.doubt.is_none() && types.len() > 1;
        if is_mixed { types } else { Vec::new() }
    }

    /// For text that is nearly all of another type, or is so but for words such as `NA`: what keeps it from that.
    pub(crate) fn spoiled(&self) -> Option<String> {
        let words = self.count(&[Sort::NullWord]);
        // The last of equals is taken, so the narrowest type comes last.
        let (value_type, sorts) = TYPES.iter().rev().max_by_key(|of| self.count(of.1))?;
        let (fitting, name) = (self.count(sorts), value_type.name());
        let odd = self.filled() - fitting;
        if !matches!(self.value_type, None | Some(ValueType::Text))
            || fitting == self.count(&[Sort::NotFinite])
            || odd == 0
        {
            return None;
        }
        let example = |sort: Sort| self.facts.span(sort).0.as_ref().map(|[least, _]| quoted(least));
        if odd == words {
            let word = example(Sort::NullWord)?;
            let option = format!("--read nulls={}", word.trim_matches('"').replace("\\\\", "\\"));
            return Some(format!(
                "it would be {name} but for {} such as {word}; {option} makes that NULL",
                counted(odd, "value")
            ));
        }
        let example = Sort::ALL.into_iter().rev().filter(|sort| !sorts.contains(sort)).find_map(example);
        let example = example.map(|example| format!(", such as {example}")).unwrap_or_default();
        let (share, verb) = (percent(fitting as f64 / self.filled() as f64), if odd == 1 { "is" } else { "are" });
        (fitting * 100 >= self.filled() * MOSTLY)
            .then(|| format!("it is {share} {name}, but {} {verb} not{example}", counted(odd, "value")))
    }

    fn notes(&self) -> Vec<String> {
        let some = |number: u64, one: &str, many: &str| match number {
            0 => None,
            1 => Some(format!("1 value {one}")),
            _ => Some(format!("{} values {many}", count(number))),
        };
        let (spelling, seen) = (&self.habits.settled.spelling, self.facts.seen);
        let spelled = match self.value_type {
            Some(ValueType::Integer | ValueType::Number) if spelling.decimal_comma && seen.has(Evidence::MARKS) => {
                Some("read with decimal commas")
            }
            Some(ValueType::Date | ValueType::Timestamp) if seen.has(Evidence::ORDERS) => match spelling.order {
                Order::DayFirst => Some("read with the day first"),
                Order::MonthFirst => Some("read with the month first"),
                Order::YearFirst => None,
            },
            _ => None,
        };
        let not_finite = if self.value_type == Some(ValueType::Number) { self.count(&[Sort::NotFinite]) } else { 0 };
        let nearly_unique = self.top && self.distinct_is_exact && self.repeats * 1000 <= self.filled();
        let repeats = if nearly_unique && self.value_type != Some(ValueType::Number) { self.repeats } else { 0 };
        let notes = [
            self.spoiled(),
            spelled.map(str::to_owned),
            some(not_finite, "is NaN or infinite", "are NaN or infinite"),
            some(self.facts.spaced, "starts or ends with white space", "start or end with white space"),
            some(repeats, "repeats another", "repeat others").map(|words| format!("it is nearly unique, but {words}")),
        ];
        notes.into_iter().flatten().collect()
    }
}

/// The start of a value, in quotes and on one line.
fn quoted(value: &Value) -> String {
    let text = shown(value);
    let dots = if text.chars().nth(40).is_some() { "..." } else { "" };
    format!("{:?}", text.chars().take(40).chain(dots.chars()).collect::<String>())
}
