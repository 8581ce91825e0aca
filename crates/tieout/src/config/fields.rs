//! The options of a diff as YAML fields, which have the names of the flags.

use tieout_model::variables::expand;
use tieout_model::{DiffOption, DiffRequest, Key, Result, names};

use crate::yaml::{self, Entry, at_least};

/// An error for the first of `fields` that is neither an option that `is_allowed` nor one of `others`.
pub fn refuse_unknown(fields: &[Entry], is_allowed: fn(&DiffOption) -> bool, others: &[&str]) -> Result<()> {
    let options = DiffOption::ALL.iter().filter(|option| is_allowed(option)).map(|option| option.name);
    yaml::refuse_unknown(fields, &options.chain(others.iter().copied()).collect::<Vec<_>>())
}

/// Sets each option that is among `fields`. A key takes the place of the request's; other lists add to its own.
pub fn apply(fields: &[Entry], request: &mut DiffRequest) -> Result<()> {
    if fields.iter().any(|field| matches!(&*field.name, "key" | "no-key")) {
        request.key = Key::Infer;
    }
    for option in DiffOption::ALL {
        let Some(field) = fields.iter().find(|field| field.name == option.name) else { continue };
        let set = |texts: Vec<String>| texts.iter().try_for_each(|text| option.set(request, text));
        field
            .value
            .as_flags(option.name, option.takes, &expand)
            .and_then(set)
            .map_err(|error| at_least(field.line, error))?;
    }
    Ok(())
}

/// The names in a list, or in one text with commas between them.
pub fn names(field: &Entry) -> Result<Vec<String>> {
    let names = field.value.as_list(&expand).and_then(|list| names::split_list(&list));
    names.map_err(|error| at_least(field.line, error))
}
