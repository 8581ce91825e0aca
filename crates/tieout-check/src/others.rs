//! The other datasets that rules name.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use tieout_dataset::Dataset;
use tieout_dataset::storage::lock;
use tieout_model::{Data, Result, names, variables};

use crate::{Opener, RuleFile};

/// The name by which rules know the dataset under test.
pub const OWN_NAME: &str = "data";

/// Opens each dataset once, when a check first needs it.
pub struct Others<'a> {
    file: &'a RuleFile,
    /// The dataset under test, before any filter: a row may refer to one that the filter leaves out.
    pub own: Arc<dyn Dataset>,
    open: Opener<'a>,
    opened: Mutex<BTreeMap<String, Result<Arc<dyn Dataset>>>>,
    locations: Mutex<Vec<String>>,
}

impl<'a> Others<'a> {
    pub fn new(file: &'a RuleFile, own: Arc<dyn Dataset>, open: Opener<'a>) -> Self {
        Self { file, own, open, opened: Mutex::default(), locations: Mutex::default() }
    }

    /// The names under `datasets`, and those that the user gave or a contract found.
    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        let given = self.file.tables.iter().map(|table| table.0.as_str());
        let listed = self.file.rules.datasets.iter().map(|dataset| dataset.0.as_str());
        let others = given.clone();
        listed.filter(move |name| names::find(name, others.clone()).is_none()).chain(given)
    }

    /// The locations that have been opened.
    pub fn locations(&self) -> Vec<String> {
        lock(&self.locations).clone()
    }

    /// The dataset with this name, or at this location.
    pub fn get(&self, name: &str) -> Result<Arc<dyn Dataset>> {
        if name == OWN_NAME {
            return Ok(self.own.clone());
        }
        let open = || {
            let data = self.file.dataset(name)?;
            lock(&self.locations).push(data.location.clone());
            (self.open)(&data)
        };
        lock(&self.opened).entry(name.to_owned()).or_insert_with(open).clone()
    }
}

impl RuleFile {
    /// Where the other dataset with this name is, and how it is read.
    pub fn dataset(&self, name: &str) -> Result<Data> {
        if let Some(index) = names::find(name, self.tables.iter().map(|table| table.0.as_str())) {
            return Ok(self.tables[index].1.clone());
        }
        let listed = self.rules.datasets.iter().map(|dataset| dataset.0.as_str());
        let Some(index) = names::find(name, listed) else { return self.at(name) };
        let source = &self.rules.datasets[index].1;
        let mut data = self.at(&source.data)?;
        for (option, value) in source.read.iter() {
            data.read.set(&format!("{option}={}", variables::expand(value)?))?;
        }
        data.filter = source.filter.as_deref().map(variables::expand).transpose()?;
        Ok(data)
    }

    /// A path starts from the rule file's folder. An address and a named connection stay as they are.
    fn at(&self, written: &str) -> Result<Data> {
        let written = variables::expand_address(written)?;
        let beside = |path: &str| self.folder().join(path);
        let is_word = |text: &str| !text.contains(['/', '\\', '.']);
        let has_scheme = written.split_once(':').is_some_and(|(scheme, _)| scheme.len() > 1 && is_word(scheme));
        let is_connection = written.split_once('#').is_some_and(|(name, _)| is_word(name) && !beside(name).exists());
        Ok(if has_scheme || is_connection { written.into() } else { Data::from(Path::new(&beside(&written))) })
    }
}
