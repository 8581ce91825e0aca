//! The options of a diff by the names of their flags, which YAML uses too.

use crate::{Data, DiffRequest, Error, Key, Narrowing, Result, names};

/// What an option takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Takes {
    /// `true` or `false`.
    Switch,
    /// One value.
    Value,
    /// One value. It may be set again, for more.
    Values,
    /// Names with commas between them. It may be set again, for more.
    Names,
    /// `NAME=VALUE`. It may be set again, for more.
    Assignment,
}

/// One option of a diff.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct DiffOption {
    /// Its flag, without the dashes in front.
    pub name: &'static str,
    /// What it takes.
    pub takes: Takes,
    set: Setter,
}

type Setter = fn(&mut DiffRequest, &str) -> Result<()>;

const fn option(name: &'static str, takes: Takes, set: Setter) -> DiffOption {
    DiffOption { name, takes, set }
}

impl DiffOption {
    /// Every option, in the order in which to set them: one for both sides comes before that for each.
    pub const ALL: &[DiffOption] = &[
        option("tables", Takes::Names, |request, list| add(&mut request.tables, list)),
        option("key", Takes::Names, |request, list| {
            let mut key = if let Key::Columns(key) = &request.key { key.clone() } else { Vec::new() };
            add(&mut key, list).and_then(|()| put(&mut request.key, Key::Columns(key)))
        }),
        option("no-key", Takes::Switch, |request, on| match (switch(on)?, &request.key) {
            (true, Key::Columns(_)) => Err(Error::new("`key` and `no-key` cannot both be given")),
            (true, _) => put(&mut request.key, Key::None),
            (false, _) => Ok(()),
        }),
        option("where", Takes::Value, |request, sql| both(request, sql, restrict)),
        option("where-source", Takes::Value, |request, sql| restrict(&mut request.source, sql)),
        option("where-target", Takes::Value, |request, sql| restrict(&mut request.target, sql)),
        option("columns", Takes::Names, |request, list| add(&mut request.columns, list)),
        option("ignore", Takes::Names, |request, list| add(&mut request.ignore, list)),
        option("map", Takes::Assignment, |request, pair| {
            let (source, target) = assignment(pair, "--map SOURCE=TARGET")?;
            names::unquote(target).map(|target| request.map.push((source, target)))
        }),
        option("type", Takes::Assignment, |request, pair| {
            let (column, named) = assignment(pair, "--type COL=TYPE")?;
            named.parse().map(|named| request.types.push((column, named)))
        }),
        option("ignore-types", Takes::Switch, |request, on| put(&mut request.ignore_types, switch(on)?)),
        option("abs-tol", Takes::Assignment, |request, text| text.parse().map(|own| request.abs_tol.push(own))),
        option("rel-tol", Takes::Assignment, |request, text| text.parse().map(|own| request.rel_tol.push(own))),
        option("time-tol", Takes::Assignment, |request, text| text.parse().map(|own| request.time_tol.push(own))),
        option("ignore-case", Takes::Switch, |request, on| put(&mut request.ignore_case, switch(on)?)),
        option("trim", Takes::Switch, |request, on| put(&mut request.trim, switch(on)?)),
        option("exact", Takes::Switch, |request, on| put(&mut request.exact, switch(on)?)),
        option("allow", Takes::Value, |request, text| put(&mut request.allow, Some(text.parse()?))),
        option("allow-empty", Takes::Switch, |request, on| put(&mut request.allow_empty, switch(on)?)),
        option("remigrate-from", Takes::Value, |request, text| put(&mut request.remigrate_from, text.parse()?)),
        option("examples", Takes::Value, |request, text| {
            let number = text.parse().map_err(|_| Error::new(format!("`examples` takes a number, not `{text}`")))?;
            put(&mut request.examples, number)
        }),
        option("breaks", Takes::Value, |request, folder| put(&mut request.breaks, Some(folder.into()))),
        option("read", Takes::Assignment, |request, pair| both(request, pair, |data, pair| data.read.set(pair))),
        option("read-source", Takes::Assignment, |request, pair| request.source.read.set(pair)),
        option("read-target", Takes::Assignment, |request, pair| request.target.read.set(pair)),
        option("narrow", Takes::Switch, |request, on| narrow(request, on, Narrowing::Always)),
        option("no-narrow", Takes::Switch, |request, on| narrow(request, on, Narrowing::Never)),
    ];

    /// Sets it from the text that its flag would take.
    pub fn set(&self, request: &mut DiffRequest, value: &str) -> Result<()> {
        (self.set)(request, value)
    }
}

impl DiffRequest {
    /// Sets the option that the flag `--NAME` sets. A switch takes `true` or `false`.
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let option = DiffOption::ALL.iter().find(|option| option.name == name).ok_or_else(|| {
            let known = DiffOption::ALL.iter().map(|option| option.name);
            Error::new(format!("there is no option `{name}`")).help(names::suggest(name, known))
        })?;
        option.set(self, value)
    }
}

pub(crate) fn put<T>(field: &mut T, value: T) -> Result<()> {
    *field = value;
    Ok(())
}

pub(crate) fn add(names: &mut Vec<String>, list: &str) -> Result<()> {
    names::split_list(list).map(|more| names.extend(more))
}

/// Reads `true` or `false`.
pub fn switch(text: &str) -> Result<bool> {
    text.to_lowercase().parse().map_err(|_| Error::new(format!("`{text}` is neither true nor false")))
}

fn narrow(request: &mut DiffRequest, on: &str, narrowing: Narrowing) -> Result<()> {
    if switch(on)? { put(&mut request.narrowing, narrowing) } else { Ok(()) }
}

pub(crate) fn assignment<'a>(text: &'a str, usage: &str) -> Result<(String, &'a str)> {
    match names::split_assignment(text)? {
        (Some(name), value) => Ok((name, value)),
        (None, _) => Err(Error::new(format!("`{text}` has no `=`")).help(format!("write it as {usage}"))),
    }
}

fn both(request: &mut DiffRequest, text: &str, set: fn(&mut Data, &str) -> Result<()>) -> Result<()> {
    set(&mut request.source, text).and_then(|()| set(&mut request.target, text))
}

/// Keeps only the rows that also meet `condition`.
pub(crate) fn restrict(data: &mut Data, condition: &str) -> Result<()> {
    let filter = data.filter.take().map_or(condition.to_owned(), |earlier| format!("({earlier}) AND ({condition})"));
    put(&mut data.filter, Some(filter))
}
