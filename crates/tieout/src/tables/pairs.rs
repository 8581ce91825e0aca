//! Which table is compared with which.

use globset::GlobBuilder;
use tieout_model::{Error, Result, Side, Sides, names};
use tieout_values::pair_names;

use super::holder::{Holder, Table};
use crate::config::{Config, TableOptions};

/// A table of one side, with its partner if it has one.
pub struct Pair<'a> {
    pub name: String,
    pub tables: Sides<Option<Table>>,
    pub options: Option<TableOptions<'a>>,
}

impl Pair<'_> {
    /// Each name by which a user may know it.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let own = self.tables.iter().flatten().flat_map(|table| [&*table.name, table.bare_name()]);
        [&*self.name].into_iter().chain(own)
    }
}

/// Every table of both sides, in order of name.
pub fn pair<'a>(holders: &Sides<Holder>, config: &'a Config) -> Result<Vec<Pair<'a>>> {
    let mut free = Sides::try_from_fn(|side| holders[side].tables())?;
    let (mut pairs, mut plain) = (Vec::new(), Vec::new());
    for options in config.tables() {
        let choices = Sides::try_from_fn(|side| options.choice(side))?;
        if choices.iter().all(Option::is_none) {
            plain.push(options);
            continue;
        }
        let tables = Sides::try_from_fn(|side| {
            let name = choices[side].as_deref().unwrap_or(options.name());
            // A query stands in for the table of the entry's name.
            let replaced = if holders[side].is_query(name) { options.name() } else { name };
            let listed = find(replaced, &free[side], |table| vec![&table.name, table.bare_name()])?;
            let listed = listed.map(|index| free[side].remove(index)).filter(|_| replaced == name);
            listed.map_or_else(|| holders[side].unlisted(name), Ok).map(Some)
        });
        let tables = tables.map_err(|error| options.locate(error))?;
        pairs.push(Pair { name: options.name().to_owned(), tables, options: Some(options) });
    }
    let named = pairs.len();
    pairs.extend(by_name(free));
    for options in plain {
        // A misspelt name would leave a table without its options, and so without its mask.
        let index = find(options.name(), &pairs[named..], |pair| pair.names().collect()).and_then(|index| {
            let help = names::suggest(options.name(), pairs.iter().map(|pair| &*pair.name));
            index.ok_or_else(|| Error::new(format!("neither side has a table `{}`", options.name())).help(help))
        });
        let pair = &mut pairs[named + index.map_err(|error| options.locate(error))?];
        if pair.options.replace(options).is_some() {
            return Err(options.locate(Error::new(format!("the table `{}` has options twice", pair.name))));
        }
    }
    pairs.sort_by_cached_key(|pair| (names::loose(&pair.name), pair.name.clone()));
    Ok(pairs)
}

/// Pairs as columns do. Of those left over, `sales.orders` then pairs with a bare `orders`, if no other could.
fn by_name<'a>(tables: Sides<Vec<Table>>) -> Vec<Pair<'a>> {
    let names = tables.as_ref().map(|tables| tables.iter().map(|table| &*table.name).collect::<Vec<_>>());
    let mut pairs = pair_names(names.as_ref().map(Vec::as_slice), |_| None);
    let mut left = std::collections::BTreeMap::<String, Sides<Vec<usize>>>::new();
    for (index, pair) in pairs.iter().enumerate() {
        for side in Side::BOTH.into_iter().filter(|side| pair[side.other()].is_none()) {
            let bare = pair[side].map(|own| names::loose(tables[side][own].bare_name())).unwrap_or_default();
            left.entry(bare).or_default()[side].push(index);
        }
    }
    for alike in left.values() {
        let (&[source], &[target]) = (&alike.source[..], &alike.target[..]) else { continue };
        let joined = Sides { source: pairs[source].source, target: pairs[target].target };
        let is_bare =
            |side: &Side| joined[*side].is_some_and(|own| tables[*side][own].bare_name() == names[*side][own]);
        if Side::BOTH.iter().any(is_bare) {
            (pairs[source], pairs[target]) = (joined, Sides::default());
        }
    }
    let pair = |indices: Sides<Option<usize>>| {
        let tables = Sides::from_fn(|side| indices[side].map(|index| tables[side][index].clone()));
        let name = tables.iter().flatten().next()?.name.clone();
        Some(Pair { name, tables, options: None })
    };
    pairs.into_iter().filter_map(pair).collect()
}

/// The one item that is called `name`: by its first name before any other, and exactly before ignoring case.
fn find<T>(name: &str, items: &[T], names_of: impl Fn(&T) -> Vec<&str>) -> Result<Option<usize>> {
    let exact: fn(&str) -> String = str::to_owned;
    for (count, form) in [(1, exact), (1, names::loose), (usize::MAX, exact), (usize::MAX, names::loose)] {
        let fits = |index: &usize| names_of(&items[*index]).iter().take(count).any(|own| form(own) == form(name));
        match (0..items.len()).filter(fits).collect::<Vec<_>>()[..] {
            [] => {}
            [index] => return Ok(Some(index)),
            _ => {
                return Err(Error::new(format!("several tables are called `{name}`"))
                    .help("write its whole name, in its own case"));
            }
        }
    }
    Ok(None)
}

/// The pairs that `--tables` chooses, and the names of the others. `*` and `?` stand for any letters and any one, and
/// `!` in front leaves tables out.
pub fn choose<'a>(pairs: Vec<Pair<'a>>, patterns: &[String]) -> Result<(Vec<Pair<'a>>, Vec<String>)> {
    let (excluded, included): (Vec<_>, Vec<_>) = patterns.iter().partition(|pattern| pattern.starts_with('!'));
    let mut chosen = vec![included.is_empty(); pairs.len()];
    let included = included.into_iter().map(|pattern| (&pattern[..], true));
    for (pattern, is_chosen) in included.chain(excluded.into_iter().map(|pattern| (&pattern[1..], false))) {
        let glob = globset::escape(&names::loose(pattern)).replace("[*]", "*").replace("[?]", "?");
        let glob = GlobBuilder::new(&glob).backslash_escape(false).build().map_err(Error::new)?.compile_matcher();
        // A name that is some table's own means no other.
        let is_own = pairs.iter().any(|pair| pair.name == pattern);
        let fits = |pair: &Pair| {
            if is_own { pair.name == pattern } else { pair.names().any(|name| glob.is_match(names::loose(name))) }
        };
        if !pairs.iter().any(fits) {
            let help = names::suggest(pattern, pairs.iter().map(|pair| &*pair.name));
            return Err(Error::new(format!("neither side has a table `{pattern}`")).help(help));
        }
        pairs.iter().zip(&mut chosen).filter(|(pair, _)| fits(pair)).for_each(|(_, chosen)| *chosen = is_chosen);
    }
    let (chosen, others): (Vec<_>, Vec<_>) = pairs.into_iter().zip(chosen).partition(|(_, is_chosen)| *is_chosen);
    if chosen.is_empty() {
        return Err(Error::new("--tables leaves no table to compare"));
    }
    Ok((chosen.into_iter().map(|(pair, _)| pair).collect(), others.into_iter().map(|(pair, _)| pair.name).collect()))
}
