//! Which rules are for which table of a sample.

use std::path::Path;

use tieout_check::RuleFile;
use tieout_model::{Error, Result, RuleSource, names};
use tieout_sample::{Table, table_name};

/// The table that a rule file is named for, as `orders.yml` and `orders-rules.yml` are.
fn named_for(path: &Path, tables: &[Table]) -> Option<usize> {
    let (stem, known) = (table_name(&path.display().to_string()), tables.iter().map(|table| table.name.as_str()));
    let bare = stem.strip_suffix("rules").and_then(|rest| rest.strip_suffix(['-', '_', '.']));
    names::find(&stem, known.clone()).or_else(|| names::find(bare?, known))
}

fn give(table: &mut Table, file: RuleFile) -> Result<()> {
    match table.rules.replace(file) {
        Some(_) => Err(Error::new(format!("{} is given two rule files", table.name)).help("join them into one")),
        None => Ok(()),
    }
}

/// Gives the `tables` their rules.
pub fn add(tables: &mut [Table], all: &[(Option<String>, RuleSource)]) -> Result<()> {
    for (name, source) in all {
        let known = tables.iter().map(|table| table.name.as_str());
        let unknown =
            |name: &String| Error::new(format!("there is no table `{name}`")).help(names::suggest(name, known.clone()));
        let named =
            name.as_ref().map(|name| names::find(name, known.clone()).ok_or_else(|| unknown(name))).transpose()?;
        let path = if let RuleSource::File(path) = source { Some(&**path) } else { None };
        if let Some(folder) = path.filter(|path| path.is_dir()) {
            add_folder(tables, folder)?;
            continue;
        }
        let file = RuleFile::load(source)?;
        let own = named.or((tables.len() == 1).then_some(0));
        match (own.or_else(|| named_for(path.filter(|path| !file.is_contract() || !path.exists())?, tables)), path) {
            (Some(table), _) => give(&mut tables[table], file)?,
            (None, Some(path)) if file.is_contract() => add_contract(tables, path)?,
            (None, _) => {
                let error = Error::new("there are several tables, and these rules are named for none");
                return Err(file.locate(None, error.help("write --rules TABLE=FILE, or call the file TABLE.yml")));
            }
        }
    }
    Ok(())
}

/// A folder may have rules for tables that are not being sampled, but must have some for one that is.
fn add_folder(tables: &mut [Table], folder: &Path) -> Result<()> {
    let refusal = |cause: String| Error::new(format!("cannot read the rules: {cause}")).in_file(folder.display());
    let entries = std::fs::read_dir(folder).map_err(|error| refusal(error.to_string()))?;
    let is_rules = |path: &Path| {
        path.extension()
            .is_some_and(|ending| ["yml", "yaml", "json"].iter().any(|own| ending.eq_ignore_ascii_case(own)))
    };
    let paths = entries.flatten().map(|entry| entry.path()).filter(|path| is_rules(path));
    let mut found: Vec<_> = paths.filter_map(|path| Some((named_for(&path, tables)?, path))).collect();
    if found.is_empty() {
        return Err(refusal("no file there is named for a table".to_owned()).help("call each one TABLE.yml"));
    }
    found.sort();
    found.into_iter().try_for_each(|(table, path)| give(&mut tables[table], RuleFile::load(&RuleSource::File(path))?))
}

/// A contract or a dbt file is for each table that it speaks of.
fn add_contract(tables: &mut [Table], path: &Path) -> Result<()> {
    let mut is_used = false;
    for table in tables {
        let file = RuleFile::load(&RuleSource::File(format!("{}#{}", path.display(), table.name).into()))?;
        if file.speaks_of(&table.name) {
            give(table, file)?;
            is_used = true;
        }
    }
    let error = Error::new("it speaks of none of the tables").in_file(path.display());
    if is_used { Ok(()) } else { Err(error.help("write --rules TABLE=FILE#NAME")) }
}
