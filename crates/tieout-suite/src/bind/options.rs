//! The options of commands, and amounts.

use std::time::Duration;

use tieout::yaml::{Entry, Node, Shape, at_least, refuse_unknown};
use tieout::{DiffRequest, Error, Result, names};
use tieout_commands::{Call, Command, Role};
use tieout_values::Value;

use super::Binder;
use crate::tree::{At, Fields, items, literal};

impl Binder {
    /// A command with `fields` for its options.
    pub fn call(&self, command: &[&str], fields: &[Entry]) -> Result<Call> {
        let roles = Call::fields(command)?;
        let named = |Entry { name, line, value }: &Entry| {
            let mut value = value.clone();
            if roles.contains(&(name, Role::Data)) {
                let label = if name == "source" { "expected" } else { name };
                self.name_datasets(&mut value, name == "table", &format!("the {label} rows"))?;
            }
            Ok(Entry { name: name.clone(), line: *line, value })
        };
        Call::new(command, &fields.iter().map(named).collect::<Result<Vec<_>>>()?, &|role, text| match role {
            Role::Data => self.location_of(text),
            Role::Path => Ok(self.path_of(text)?.display().to_string()),
            Role::Sql => self.variables.sql(text, false),
            Role::Text => self.variables.text(text),
        })
    }

    /// Puts a name in place of each dataset that is written out in `node`.
    fn name_datasets(&self, node: &mut Node, are_named: bool, label: &str) -> Result<()> {
        match &mut node.shape {
            Shape::Mapping(all) if are_named => {
                all.iter_mut().try_for_each(|own| self.name_datasets(&mut own.value, false, label))
            }
            Shape::List(all) => all.iter_mut().try_for_each(|own| self.name_datasets(own, false, label)),
            Shape::Mapping(_) => self.dataset(node, label).map(|name| node.shape = Shape::Scalar(name)),
            _ => Ok(()),
        }
    }

    /// An error for the first of `fields` that is neither among `own` nor an option of `command` other than `barred`.
    pub fn refuse_others(fields: Fields, own: &[&str], command: &[&str], barred: &[&str]) -> Result<()> {
        let options = Call::fields(command)?.into_iter().map(|field| field.0).filter(|name| !barred.contains(name));
        refuse_unknown(fields.entries, &options.chain(own.iter().copied()).collect::<Vec<_>>())
    }

    /// The options of a diff among `fields`, for a step whose own fields are `own` and which makes both sides itself.
    pub fn comparison(&self, fields: Fields, own: &[&str]) -> Result<DiffRequest> {
        Self::refuse_others(fields, own, &["diff"], &["source", "target", "tables", "report", "mask", "breaks"])?;
        let sides = ["source", "target"].map(|side| At(fields.line).entry(side, At(fields.line).text(literal("./."))));
        match self.call(&["diff"], &[&fields.without(own)[..], &sides].concat())?.command {
            Command::Diff(options) => options.request(),
            _ => Err(Error::internal("a diff has other options")),
        }
    }

    /// Names in a list, or in one text with commas between them.
    pub fn names(&self, node: &Node) -> Result<Vec<String>> {
        names::split_list(&node.as_list(&|text| self.variables.text(text))?)
    }

    /// One text, or a list of them.
    pub fn texts(&self, node: &Node) -> Result<Vec<String>> {
        match items(node) {
            [] => Err(node.is_not("a text, or a list of them")),
            all => all.iter().map(|item| self.text(item, "a text")).collect(),
        }
    }

    /// What `parse` makes of a scalar that should be what is `wanted`.
    pub fn amount<T>(&self, node: &Node, wanted: &str, parse: impl FnOnce(&str) -> Option<T>) -> Result<T> {
        let text = self.text(node, wanted)?;
        parse(text.trim()).ok_or_else(|| at_least(node.line, Error::new(format!("`{text}` is not {wanted}"))))
    }

    pub fn duration(&self, node: &Node) -> Result<Duration> {
        self.amount(node, "a time such as 500ms, 30s or 5m", |text| match tieout_values::text::interval(text)? {
            Value::Interval(0, nanos @ 1..) => u64::try_from(nanos).ok().map(Duration::from_nanos),
            _ => None,
        })
    }

    pub fn bytes(&self, node: &Node) -> Result<u64> {
        let has_unit = |text: &&str| text.ends_with(char::is_alphabetic);
        self.amount(node, "a size such as 512MB", |text| {
            Some(Some(text).filter(has_unit)?.parse::<bytesize::ByteSize>().ok()?.0)
        })
    }

    /// A number above 0, which may have commas or `_` between its digits.
    pub fn number(&self, node: &Node) -> Result<f64> {
        let parse = |text: &str| {
            text.replace([',', '_'], "").parse().ok().filter(|number: &f64| number.is_normal() && *number > 0.0)
        };
        self.amount(node, "a number above 0", parse)
    }

    /// How many of something there are to be, beside one.
    pub fn several(&self, node: &Node) -> Result<usize> {
        self.amount(node, "a number from 2 to 1000", |text| {
            text.parse().ok().filter(|number| (2..=1000).contains(number))
        })
    }
}
