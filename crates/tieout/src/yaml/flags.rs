//! A field as the flag of the same name.
//!
//! A field takes what its flag takes. It also takes a list in place of a repeated flag, and a mapping in place of
//! `NAME=VALUE`. A name in a list or a mapping is one name, whatever it holds.

use tieout_connect::quote;
use tieout_model::{Result, Takes};

use super::{Entry, Node, Shape};

/// Gives what a scalar stands for, as by expanding its variables.
type Resolve<'a> = &'a dyn Fn(&str) -> Result<String>;

impl Node {
    /// What each use of the flag `--option` would be given.
    pub fn as_flags(&self, option: &str, takes: Takes, resolve: Resolve) -> Result<Vec<String>> {
        let scalar = |node: &Node, wanted: &str| resolve(node.text(wanted)?);
        let assignment = |Entry { name, value, .. }: &Entry| {
            Ok(match option {
                "map" => format!("{}={}", quote(name, '"'), quote(&scalar(value, "a name")?, '"')),
                reading if reading.starts_with("read") => match value.shape {
                    Shape::List(_) => format!("{name}={}", value.as_list(resolve)?),
                    _ => format!("{name}={}", scalar(value, "a value")?),
                },
                _ => format!("{}={}", quote(name, '"'), scalar(value, "one value")?),
            })
        };
        match (takes, &self.shape) {
            (Takes::Names, _) => Ok(vec![self.as_list(resolve)?]),
            (Takes::Assignment, Shape::Mapping(entries)) => entries.iter().map(assignment).collect(),
            (Takes::Assignment | Takes::Values, Shape::List(items)) => {
                Ok(items.iter().map(|item| item.as_flags(option, takes, resolve)).collect::<Result<Vec<_>>>()?.concat())
            }
            (Takes::Switch, _) => Ok(vec![scalar(self, "true or false")?]),
            _ => Ok(vec![scalar(self, &format!("a value for `{option}`"))?]),
        }
    }

    /// Names as a flag takes them.
    pub fn as_list(&self, resolve: Resolve) -> Result<String> {
        match &self.shape {
            Shape::List(items) if !items.is_empty() => {
                let quoted = items.iter().map(|item| Ok(quote(&resolve(item.text("a name")?)?, '"')));
                Ok(quoted.collect::<Result<Vec<_>>>()?.join(","))
            }
            _ => resolve(self.text("one name or more, such as [id, day]")?),
        }
    }
}
