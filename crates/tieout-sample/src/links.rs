//! References between the tables of a sample, and the rows that they lead to.

use std::path::Path;

use foldhash::{HashMap, HashSet};
use tieout_check::{Column, RuleFile};
use tieout_dataset::{Context, RowSet, for_each_batch};
use tieout_model::rules::{Check, Declared, Reference, Rule};
use tieout_model::{Data, Error, Result, Side, Sides, names, variables};

use crate::key::Key;
use crate::model::{reference, rules_of};
use crate::table::{Prepared, table_name};

/// The bytes that a row takes on both sides of an [`Index`].
const INDEX_BYTES: u64 = 120;

/// Rows of one table that call for rows of another, or of the same.
pub struct Link {
    /// The index of the table that refers, as the source, and of the one that is referred to.
    pub tables: Sides<usize>,
    pub key: Key,
    /// On each side, the condition that chooses the rows that count, and those rows.
    conditions: Sides<Option<String>>,
    rows: Sides<Option<RowSet>>,
    /// Whether it leads from a row that repeats a key to another that has it, rather than being a reference.
    pub is_twin: bool,
}

/// What each row refers to, for a link that would else take a scan for each step of a long chain.
pub type Index = HashMap<u64, Vec<Option<u64>>>;

/// The table that is at the same place as `data`, or else has its name.
pub fn table_at(data: &Data, tables: &[Prepared]) -> Option<usize> {
    let whole = |data: &Data| Path::new(&data.location).canonicalize().ok();
    let is_there = |own: &Data| own.location == data.location || (whole(own).is_some() && whole(own) == whole(data));
    let by_name = |name: &str| names::find(name, tables.iter().map(|own| own.table.name.as_str()));
    let name = table_name(&data.location);
    let last = data.location.rsplit(['/', '\\']).next().unwrap_or_default();
    (tables.iter().position(|own| is_there(&own.table.data)))
        .or_else(|| by_name(last).or_else(|| by_name(&name)))
        .or_else(|| tables.iter().position(|own| crate::table::safe(&own.table.name) == name))
        .or_else(|| by_name(name.rsplit_once('.').filter(|_| data.location.contains('#'))?.1))
}

/// The references of all tables, and for each table those that lead out of the sample.
pub fn find(tables: &[Prepared], context: &Context) -> Result<(Vec<Link>, Vec<Vec<Check>>)> {
    let (mut links, mut outside) = (Vec::<Link>::new(), vec![Vec::new(); tables.len()]);
    for (from, table) in tables.iter().enumerate() {
        let mut found = Vec::new();
        for key in &table.table.declared {
            let Some(to) = tables.iter().position(|own| own.table.name == key.to_table) else { continue };
            let primary = || tables[to].table.dataset.primary_key().unwrap_or_default();
            let names = Sides {
                source: key.columns.clone(),
                target: if key.to_columns.is_empty() { primary() } else { key.to_columns.clone() },
            };
            let link = Link::new(tables, Sides { source: from, target: to }, names, Sides::default(), context);
            found.push(link.map_err(|error| error.in_file(table.table.dataset.input().name))?);
        }
        for (file, check) in
            table.rules.iter().flat_map(|file| file.rules.declared().into_iter().map(move |check| (file, check)))
        {
            let link = of_rule(tables, from, file, &check, &mut outside[from], context);
            found.extend(link.map_err(|error| table.locate(check.line, error))?);
        }
        for link in found {
            let is_same = |known: &Link| {
                (known.tables, &known.key.columns, &known.conditions)
                    == (link.tables, &link.key.columns, &link.conditions)
            };
            if !links.iter().any(is_same) {
                links.push(link);
            }
        }
    }
    Ok((links, outside))
}

fn of_rule(
    tables: &[Prepared],
    from: usize,
    file: &RuleFile,
    check: &Declared,
    outside: &mut Vec<Check>,
    context: &Context,
) -> Result<Option<Link>> {
    let Rule::References(to) = &check.rule else { return Ok(None) };
    let data = (to.data != "data").then(|| file.dataset(&to.data)).transpose()?;
    let Some(target) = data.as_ref().map_or(Some(from), |data| table_at(data, tables)) else {
        let mut moved = to.clone();
        let is_listed = file.rules.datasets.iter().any(|dataset| dataset.0 == to.data);
        if let Some(whole) = data.and_then(|data| Path::new(&data.location).canonicalize().ok()).filter(|_| !is_listed)
        {
            moved.data = whole.display().to_string();
        }
        outside.push(reference(&check.columns, moved, check.when.clone()));
        return Ok(None);
    };
    let named: Vec<String> =
        to.column.iter().chain(to.columns.iter().flat_map(|names| names.iter())).cloned().collect();
    let names =
        Sides { source: check.columns.clone(), target: if named.is_empty() { check.columns.clone() } else { named } };
    let filters = data.and_then(|data| data.filter).into_iter().chain(to.filter.clone());
    let filter = filters.reduce(|first, second| format!("({first}) and ({second})"));
    let conditions = Sides { source: check.when.clone(), target: filter };
    Link::new(tables, Sides { source: from, target }, names, conditions, context).map(Some)
}

impl Link {
    fn new(
        all: &[Prepared],
        tables: Sides<usize>,
        names: Sides<Vec<String>>,
        conditions: Sides<Option<String>>,
        context: &Context,
    ) -> Result<Self> {
        let own = tables.map(|table| &all[table]);
        if names.source.len() != names.target.len() {
            return Err(Error::new(format!(
                "the two sides of the reference to {} do not have as many columns",
                own.target.table.name
            )));
        }
        let columns = Sides::try_from_fn(|side| {
            let single = |column: Column| if names[side].len() == 1 { Ok(column) } else { column.single() };
            names[side].iter().map(|name| single(own[side].source.column(name)?)).collect::<Result<Vec<_>>>()
        })?;
        let rows = Sides::try_from_fn(|side| {
            let (dataset, mask) = (&own[side].source.dataset, own[side].names_of(&own[side].hidden));
            let select =
                |condition: &str| tieout_sql::select_rows(dataset, &variables::expand(condition)?, &mask, context);
            conditions[side].as_deref().map(select).transpose()
        })?;
        let rules = own.source.rules.as_ref().map(|file| &file.rules);
        let type_of = |column: &Column| rules_of(rules, &own.source.source, column)?.value_type;
        let key = Key::new(own.map(|table| &table.source), columns, type_of, context)?;
        Ok(Self { tables, key, conditions, rows, is_twin: false })
    }

    /// The link from each of the `rows` that break a rule of uniqueness to another with its key. One row would not.
    pub fn twin(all: &[Prepared], table: usize, check: &Declared, rows: &RowSet, context: &Context) -> Result<Self> {
        let (tables, names) = (Sides::from_fn(|_| table), Sides::from_fn(|_| check.columns.clone()));
        let copy = |_| {
            let copy = RowSet::new(rows.iter().last().map_or(0, |last| last + 1));
            copy.extend(rows.iter());
            Some(copy)
        };
        Ok(Self {
            rows: Sides::from_fn(copy),
            is_twin: true,
            ..Self::new(all, tables, names, Sides::default(), context)?
        })
    }

    /// The names of one side's columns.
    pub fn names(&self, side: Side) -> Vec<String> {
        self.key.columns[side].iter().map(|column| column.name.clone()).collect()
    }

    /// The rule that it is, where the table that it refers to is at `data`.
    pub fn as_check(&self, data: String, tables: &[Prepared]) -> Check {
        let shown =
            |side: Side| self.conditions[side].clone().filter(|sql| !tables[self.tables[side]].mentions_hidden(sql));
        let mut to = Reference::new(data, self.names(Side::Target));
        to.filter = shown(Side::Target);
        reference(&self.names(Side::Source), to, shown(Side::Source))
    }

    /// Hands each thread's state the keys without NULL of one side's rows that count: all, or `only` these.
    fn scan<S: Default + Send>(
        &self,
        (side, only): (Side, Option<&RowSet>),
        tables: &[Prepared],
        context: &Context,
        take: impl Fn(&mut S, u128, u64) + Sync,
    ) -> Result<Vec<S>> {
        let mut request = self.key.request(side, context);
        request.rows = only.or(self.rows[side].as_ref());
        let (columns, dataset) = (request.columns.clone(), &*tables[self.tables[side]].source.dataset);
        let start = || (self.key.printers(side, &columns), S::default());
        let states = for_each_batch(vec![(dataset, request)], start, |(printers, state), _, batch| {
            let prints = printers.prints(&batch)?.into_iter().filter(|key| !key.has_null);
            prints.for_each(|key| take(state, key.print, key.position));
            Ok(())
        })?;
        Ok(states.into_iter().map(|state| state.1).collect())
    }

    /// What each of these `rows` refers to: a row, or none if there is none. Of several, one that `is_chosen` is taken.
    pub fn follow(
        &self,
        rows: &[u64],
        is_chosen: impl Fn(u64) -> bool + Sync,
        tables: &[Prepared],
        context: &Context,
    ) -> Result<Index> {
        let counts = |row: &u64| self.rows.source.as_ref().is_none_or(|counted| counted.contains(*row));
        let rows: Vec<u64> = rows.iter().copied().filter(counts).collect();
        if rows.is_empty() {
            return Ok(Index::default());
        }
        self.index(Some(&RowSet::of(&rows)), is_chosen, tables, context)
    }

    /// The same for all rows.
    pub fn follow_all(&self, tables: &[Prepared], context: &Context) -> Result<Index> {
        let table = &tables[self.tables.source];
        if table.source.dataset.size().rows * INDEX_BYTES > context.share(50) as u64 {
            let error = Error::new(format!("the rows of {} refer to each other in long chains", table.table.name));
            return Err(error.help("raise --memory-limit, so that all their keys can be held"));
        }
        self.index(None, |_| false, tables, context)
    }

    fn index(
        &self,
        only: Option<&RowSet>,
        is_chosen: impl Fn(u64) -> bool + Sync,
        tables: &[Prepared],
        context: &Context,
    ) -> Result<Index> {
        context.progress().begin("following references", tables[self.tables.target].source.dataset.size().rows);
        let note = |keys: &mut Vec<(u64, u128)>, print, position| keys.push((position, print));
        let keys: Vec<(u64, u128)> = self.scan((Side::Source, only), tables, context, note)?.concat();
        if keys.is_empty() {
            return Ok(Index::default());
        }
        // The two best rows of each key, since a twin must not be the row itself.
        type Best = HashMap<u128, [(bool, u64); 2]>;
        const NONE: (bool, u64) = (true, u64::MAX);
        let offer = |best: &mut Best, print: u128, row: (bool, u64)| {
            let [first, second] = best.entry(print).or_insert([NONE; 2]);
            if row != *first {
                (*first, *second) = (row.min(*first), row.max(*first).min(*second));
            }
        };
        let wanted: HashSet<u128> = keys.iter().map(|key| key.1).collect();
        let found = self.scan((Side::Target, None), tables, context, |best: &mut Best, print, position| {
            if wanted.contains(&print) {
                offer(best, print, (!is_chosen(position), position));
            }
        })?;
        let (mut best, mut index) = (Best::default(), Index::default());
        for (print, rows) in found.into_iter().flatten() {
            rows.into_iter().for_each(|row| offer(&mut best, print, row));
        }
        for (position, print) in keys {
            let rows = best.get(&print).into_iter().flatten().filter(|row| **row != NONE).map(|row| row.1);
            index.entry(position).or_default().push(rows.into_iter().find(|&row| !self.is_twin || row != position));
        }
        Ok(index)
    }
}
