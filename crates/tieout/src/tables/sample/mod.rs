//! The tables of a sample, opened and given their rules.

mod declared;
mod rules;

use std::sync::Arc;

use tieout_connect::{Choice, Location};
use tieout_dataset::{Dataset, Needs, spool};
use tieout_files::location::{Glob, split};
use tieout_model::location::shown;
use tieout_model::*;
use tieout_sample::{Table, table_name};

use super::holder::{Holder, is_database};
use super::pairs::{self, Pair};
use crate::Session;

impl Session {
    /// Writes a few real rows that cover some tables, with all that they refer to.
    pub fn sample(&self, request: &SampleRequest) -> Result<Report> {
        let (mut tables, mut places) = (Vec::new(), Vec::new());
        let each = self.sharing(request.data.len());
        for data in &request.data {
            let location = self.resolve(&data.location)?;
            let found = match is_database(&location) || !request.tables.is_empty() {
                true => each.tables_in(&location, data, &request.tables)?,
                false => vec![each.one_table(&location, data)?],
            };
            places.extend(found.iter().map(|table| declared::Place::of(&location, &table.name)));
            tables.extend(found);
        }
        for (at, table) in tables.iter().enumerate() {
            if names::find(&table.name, tables[..at].iter().map(|other| other.name.as_str())).is_some() {
                return Err(Error::new(format!("two tables are called `{}`", table.name))
                    .help("to sample several files as one table, name their folder or put their glob in quotes"));
            }
        }
        if tables.is_empty() {
            return Err(Error::new("there is no table to sample").help("check the name, and the user's rights"));
        }
        declared::add(&mut tables, &places, &self.context)?;
        // A line that does not read may hold a hidden value.
        let is_discreet = !self.mask.is_empty() || !request.pseudonymize.is_empty();
        rules::add(&mut tables, &request.rules).map_err(|error| if is_discreet { error.quoting("") } else { error })?;
        let open = |data: &Data| self.open_filtered(data);
        let there = || tieout_spark::sample(request, &tables, &open, &self.mask, &self.context);
        let here = || {
            let (mut tables, each) = (tables.clone(), self.sharing(tables.len()));
            for table in &mut tables {
                table.dataset = spool(table.dataset.clone(), &each.context)?;
            }
            tieout_sample::sample(request, tables, &open, &self.mask, &self.context)
        };
        self.either(&tables.iter().map(|table| &*table.dataset).collect::<Vec<_>>(), there, here)
    }

    /// A `dataset` that can be read again, unless it is on a cluster.
    fn kept(&self, dataset: Arc<dyn Dataset>) -> Result<Arc<dyn Dataset>> {
        if tieout_spark::holds(&*dataset) { Ok(dataset) } else { spool(dataset, &self.context) }
    }

    /// The same session with its part of the memory, where the copies of so many tables are all held at once.
    fn sharing(&self, tables: usize) -> Self {
        let mut session = self.clone();
        session.context.memory_limit /= tables.div_ceil(2).max(1);
        session
    }

    fn one_table(&self, location: &str, data: &Data) -> Result<Table> {
        let mut table = Table::new("data", data.clone(), self.kept(self.open_table(data)?)?);
        if self.is_given(location) {
            table.name = table.dataset.input().name;
        } else if tieout_spark::handles(location) {
            // The address may hold a token.
            table.name = match location.split_once('#').unwrap_or_default().1 {
                query if query.to_lowercase().starts_with("sql:") => "query".to_owned(),
                path if path.contains('/') => table_name(Glob::split(path)?.map_or(path, |(folder, _)| folder)),
                name => name.replace('"', ""),
            };
        } else if tieout_connect::handles(location) {
            table.name = match Location::parse(location).map(|location| location.choice) {
                Ok(Choice::Table(name)) => name.parts().join("."),
                Ok(Choice::Query(_)) => "query".to_owned(),
                _ => table_name(shown(location).split('?').next().unwrap_or_default()),
            };
        } else if location != "-" {
            let (path, sheet) = split(location);
            let is_remote = path.contains("://");
            let path = if is_remote { path.split('?').next().unwrap_or_default() } else { &path };
            let glob = Glob::split(path).ok().flatten().filter(|_| !std::path::Path::new(path).exists());
            let path = glob.map_or(path, |(folder, _)| folder);
            // A folder such as `.` has its name from its whole path.
            let is_dots =
                path.trim_end_matches('/').rsplit('/').next().is_none_or(|last| last.trim_matches('.').is_empty());
            let whole = std::path::Path::new(".").join(path).canonicalize().ok().filter(|_| is_dots);
            let path = whole.map_or(path.to_owned(), |whole| whole.display().to_string());
            let file = path.trim_end_matches(['/', '\\']).rsplit(['/', '\\']).next().filter(|file| !file.is_empty());
            table.name = sheet.clone().or(file.map(table_name)).unwrap_or(table.name);
            table.file = file.filter(|_| sheet.is_none()).map(str::to_owned);
        }
        Ok(table)
    }

    /// The tables of a database, a folder or a workbook that `patterns` choose.
    fn tables_in(&self, location: &str, data: &Data, patterns: &[String]) -> Result<Vec<Table>> {
        if data.filter.is_some() {
            return Err(Error::new("--where is for one table").help("name the table, as in shop.db#orders"));
        }
        let holder = Holder::open(location, self)?;
        let pair = |table: super::holder::Table| Pair {
            name: table.name.clone(),
            tables: Sides { source: Some(table), target: None },
            options: None,
        };
        let listed: Vec<Pair> = holder.tables()?.into_iter().map(pair).collect();
        let chosen = if listed.is_empty() { listed } else { pairs::choose(listed, patterns)?.0 };
        let each = self.sharing(chosen.len());
        let open = |own: super::holder::Table| {
            let dataset = holder.read(&own, &Needs::all(), &data.read, &each)?;
            let dataset = each.kept(dataset)?;
            let mut data = data.clone();
            data.location = own.file().map_or_else(|| format!("{}#{}", data.location, own.name), str::to_owned);
            let mut table = Table::new(&own.name, data, dataset);
            let file = own.file().filter(|file| split(file).1.is_none());
            table.file = file.and_then(|file| file.trim_end_matches('/').rsplit(['/', '\\']).next()).map(str::to_owned);
            Ok(table)
        };
        chosen.into_iter().filter_map(|pair| pair.tables.source).map(open).collect()
    }
}
