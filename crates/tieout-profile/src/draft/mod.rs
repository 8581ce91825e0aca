//! A rule file drafted from a profile.
//!
//! Each rule rests only on what is known exactly, so the data passes it. Which rules are drafted, and how much room
//! they leave, is a guess at what will hold of tomorrow's data too.

mod bounds;
mod drawing;
pub mod yaml;

use std::fmt::Write;

use tieout_diff::is_named_like_a_key;
use tieout_model::ValueType;
use tieout_model::words::{count, counted};
use tieout_values::{Number, Value};

use self::yaml::{comment, is_writable, scalar};
use crate::keys::is_meant_as_key;
use crate::round::Step;
use crate::{Column, Profile};

/// The most values that a set of text may have, and a set of integers.
const MOST_WORDS: u64 = 20;
const MOST_CODES: u64 = 8;
/// Fewer values than this show nothing of a column's range, pattern or length.
const EVIDENCE: u64 = 10;

/// A drafted rule file.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Draft {
    /// The file, as YAML with comments.
    pub text: String,
    /// How many rules it has.
    pub rules: u64,
}

/// One rule of a column.
struct Line {
    rule: &'static str,
    value: String,
    /// What the data showed, where the rule leaves more room.
    seen: Option<String>,
}

impl Line {
    fn new(rule: &'static str, value: impl ToString) -> Self {
        Self { rule, value: value.to_string(), seen: None }
    }

    fn seen(self, seen: impl ToString) -> Self {
        Self { seen: Some(seen.to_string()), ..self }
    }
}

impl Profile {
    /// Rules that the data passes. Nothing in them shows a value of a masked column. The draft says so if the data
    /// was read `with_options`, which a check then needs too.
    pub fn draft(&self, with_options: bool) -> Draft {
        let mut text = comment(&format!(
            "Drafted by tieout from the {} of {}, which pass.",
            counted(self.rows, "row"),
            self.data.name
        ));
        text += &comment("Ranges and lengths leave room to spare. Tighten what you know, and delete what was chance.");
        if with_options {
            text += &comment("Give `tieout check` the same --read options.");
        }
        if let Some(filter) = &self.data.filter {
            text += &comment(&format!("They hold for the rows of --where: {filter}"));
        }
        let mut rules = 0;
        let columns = self.columns.iter().enumerate().filter(|(_, column)| column.named && is_writable(&column.name));
        for (number, (at, column)) in columns.enumerate() {
            text += if number == 0 { "columns:\n" } else { "" };
            let _ = writeln!(text, "  {}:", scalar(&column.name));
            let doubt = column.doubt.as_ref().map(|doubt| doubt.detail().message.clone());
            for note in doubt.or_else(|| column.spoiled().filter(|_| !column.masked)).iter() {
                let _ = write!(text, "    {}", comment(&format!("No type is drafted: {note}")));
            }
            for Line { rule, value, seen } in column.lines(self.keys.contains(&vec![at])) {
                let seen = seen.map_or("\n".to_owned(), |seen| format!("  {}", comment(&format!("seen: {seen}"))));
                let _ = write!(text, "    {rule}: {value}{seen}");
                rules += 1;
            }
            let drawing = self.drawing(at, self.keys.contains(&vec![at]) && is_meant_as_key(column));
            text.extend(drawing.map(|drawing| format!("    generate: {drawing}\n")));
        }
        let checks = self.checks();
        text += if checks.is_empty() { "" } else { "checks:\n" };
        Draft { rules: rules + checks.len() as u64, text: text + &checks.concat() }
    }

    fn checks(&self) -> Vec<String> {
        let names = |key: &Vec<usize>| key.iter().map(|&at| self.columns[at].name.as_str()).collect::<Vec<_>>();
        let is_drafted = |&at: &usize| is_writable(&self.columns[at].name) && self.columns[at].drafted_type().is_some();
        let key = self.keys.iter().find(|key| key.len() > 1 && key.iter().all(is_drafted)).map(names);
        let unique = key.map(|key| {
            let (name, list) = (format!("one row for each {}", key.join(", ")), key.into_iter().map(scalar));
            format!("  - name: {}\n    unique: [{}]\n", scalar(&name), list.collect::<Vec<_>>().join(", "))
        });
        let half = Number::new((self.rows / 2).max(1).into(), 0);
        let least = Step::from(&(&half * &Number::new(1, 1)), true).floor(&half);
        let enough = format!("  - name: enough rows\n    rows: {{min: {least}}}  # seen: {}\n", count(self.rows));
        unique.into_iter().chain([enough]).collect()
    }
}

impl Column {
    /// The type to draft. Any rule but `required` needs one, so that a check reads the values as the profile did.
    fn drafted_type(&self) -> Option<ValueType> {
        let is_sure = self.filled() > 0 && self.doubt.is_none() && self.spoiled().is_none();
        // A declared document has not been read, and may not be one.
        self.value_type.filter(|&value_type| value_type != ValueType::Json && is_sure)
    }

    fn lines(&self, is_key: bool) -> Vec<Line> {
        let value_type = self.drafted_type();
        let mut lines = Vec::from_iter(value_type.map(|value_type| Line::new("type", value_type.name())));
        lines.extend((self.nulls == 0 && self.cells > 0).then(|| Line::new("required", true)));
        let is_key = is_key && value_type.is_some() && is_meant_as_key(self);
        lines.extend(is_key.then(|| Line::new("unique", true)));
        if !self.masked && self.filled() >= EVIDENCE {
            let grows = is_key || is_named_like_a_key(&self.name);
            match (value_type, self.set()) {
                (Some(_), Some(set)) => lines.push(Line::new("in", format!("[{}]", set.join(", ")))),
                (Some(ValueType::Text), _) => lines.extend(self.shape()),
                (Some(ValueType::Integer | ValueType::Number), _) => lines.extend(bounds::of_numbers(self, grows)),
                (Some(ValueType::Date | ValueType::Timestamp), _) => lines.extend(bounds::of_instants(self)),
                _ => {}
            }
        }
        if lines.is_empty() {
            lines.push(Line::new("present", true));
        }
        lines
    }

    /// All its values, if they are few and each comes so often that there are unlikely to be others.
    fn set(&self) -> Option<Vec<String>> {
        let most = if self.value_type == Some(ValueType::Text) { MOST_WORDS } else { MOST_CODES };
        let lone = self.commonest.iter().filter(|(_, count)| *count == 1).count() as u64;
        let closed = self.counted && self.distinct <= most && self.filled() >= (5 * self.distinct).max(50 * lone);
        let mut values: Vec<&Value> = self.commonest.iter().map(|(value, _)| value).collect();
        values.sort();
        let written = |value: &&Value| match value {
            Value::Text(text) if text.len() <= 60 && is_writable(text) => Some(scalar(text)),
            Value::Number(number) if self.value_type == Some(ValueType::Integer) => {
                Some(number.at_scale(0)?.to_string())
            }
            _ => None,
        };
        // Integers that follow each other are a count, which may well go on.
        let is_count = matches!(values[..], [Value::Number(first), _, .., Value::Number(last)]
            if (last - first) < Number::new(2 * values.len() as i128, 0));
        values.iter().map(written).collect::<Option<_>>().filter(|_| closed && !is_count)
    }

    /// The form that all its text has, or else a limit on its length.
    fn shape(&self) -> Option<Line> {
        let address = (!self.facts.not_addresses).then(|| "[^@ ]+@[^@ ]+".to_owned());
        let expression = address.or_else(|| self.facts.outline.expression());
        if let Some(expression) = expression.filter(|expression| self.distinct >= EVIDENCE && is_writable(expression)) {
            return Some(Line::new("matches", scalar(&expression)));
        }
        let [least, most] = self.lengths()?;
        if least == most && self.distinct >= EVIDENCE {
            return Some(Line::new("length", most));
        }
        let room = Step::from(&Number::new((2 * most).max(50).into(), 0), true).size();
        Some(Line::new("max_length", room).seen(most))
    }
}
