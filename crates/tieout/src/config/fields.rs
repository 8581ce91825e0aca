//! The options of a diff as YAML fields, which have the names of the flags.
//!
//! A field takes what its flag takes. It also takes a list in place of a repeated flag, and a mapping in place of
//! `NAME=VALUE`. A name in a list or a mapping is one name, whatever it holds.

use tieout_connect::quote;
use tieout_model::variables::expand;
use tieout_model::{DiffOption, DiffRequest, Error, Key, Result, Takes, names};

use super::yaml::{Entry, Node, Shape};

/// An error for the first of `fields` that is neither an option that `is_allowed` nor one of `others`.
pub fn refuse_unknown(fields: &[Entry], is_allowed: fn(&DiffOption) -> bool, others: &[&str]) -> Result<()> {
    let options = DiffOption::ALL.iter().filter(|option| is_allowed(option)).map(|option| option.name);
    super::refuse_unknown(fields, &options.chain(others.iter().copied()).collect::<Vec<_>>())
}

/// Sets each option that is among `fields`. A key takes the place of the request's; other lists add to its own.
pub fn apply(fields: &[Entry], request: &mut DiffRequest) -> Result<()> {
    if fields.iter().any(|field| matches!(&*field.name, "key" | "no-key")) {
        request.key = Key::Infer;
    }
    for option in DiffOption::ALL {
        let Some(field) = fields.iter().find(|field| field.name == option.name) else { continue };
        let set = |texts: Vec<String>| texts.iter().try_for_each(|text| option.set(request, text));
        as_flags(option, &field.value).and_then(set).map_err(|error| at_least(field.line, error))?;
    }
    Ok(())
}

/// The names in a list, or in one text with commas between them.
pub fn names(field: &Entry) -> Result<Vec<String>> {
    let names = as_list(&field.value).and_then(|list| names::split_list(&list));
    names.map_err(|error| at_least(field.line, error))
}

/// `error` at `line`, unless it has its own.
pub fn at_least(line: u64, error: Error) -> Error {
    if error.detail().line.is_some() { error } else { error.at_line(line) }
}

fn scalar(node: &Node, wanted: &str) -> Result<String> {
    expand(node.text(wanted)?)
}

/// Names as a flag takes them.
fn as_list(node: &Node) -> Result<String> {
    match &node.shape {
        Shape::List(items) if !items.is_empty() => {
            let quoted = items.iter().map(|item| Ok(quote(&scalar(item, "a name")?, '"')));
            Ok(quoted.collect::<Result<Vec<_>>>()?.join(","))
        }
        _ => scalar(node, "one name or more, such as [id, day]"),
    }
}

/// What each use of the flag would be given.
fn as_flags(option: &DiffOption, node: &Node) -> Result<Vec<String>> {
    let assignment = |Entry { name, value, .. }: &Entry| {
        Ok(match option.name {
            "map" => format!("{}={}", quote(name, '"'), quote(&scalar(value, "a name")?, '"')),
            reading if reading.starts_with("read") => match value.shape {
                Shape::List(_) => format!("{name}={}", as_list(value)?),
                _ => format!("{name}={}", scalar(value, "a value")?),
            },
            _ => format!("{}={}", quote(name, '"'), scalar(value, "one value")?),
        })
    };
    match (option.takes, &node.shape) {
        (Takes::Names, _) => Ok(vec![as_list(node)?]),
        (Takes::Assignment, Shape::Mapping(entries)) => entries.iter().map(assignment).collect(),
        (Takes::Assignment, Shape::List(items)) => {
            Ok(items.iter().map(|item| as_flags(option, item)).collect::<Result<Vec<_>>>()?.concat())
        }
        (Takes::Switch, _) => Ok(vec![scalar(node, "true or false")?]),
        _ => Ok(vec![scalar(node, &format!("a value for `{}`", option.name))?]),
    }
}
