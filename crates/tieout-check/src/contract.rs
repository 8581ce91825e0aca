//! Rules that are fitted to the data: those of a contract, and the tables that the user gives.

use tieout_contracts::Subject;
use tieout_dataset::Dataset;
use tieout_diff::display_names;
use tieout_model::{CheckRequest, Data, Error, ReadOptions, Result, names};
use tieout_values::column::Kind;

use crate::RuleFile;
use crate::others::OWN_NAME;

impl RuleFile {
    /// The file as it bears on `dataset`: a contract has become the rules of one of its tables.
    pub fn fitted(&self, request: &CheckRequest, dataset: &dyn Dataset) -> Result<Self> {
        let (mut subject, schema) = (Subject::default(), dataset.schema());
        let are_text = schema.fields().iter().map(|field| Kind::of(field).is_text());
        subject.columns = display_names(schema).into_iter().zip(are_text).collect();
        subject.timezone.clone_from(&dataset.options().timezone);
        self.fitted_to(request, subject)
    }

    /// The same for data that is not there yet. A contract is then left behind, so that its rules no longer change.
    pub fn for_new_data(&self, request: &CheckRequest) -> Result<Self> {
        Ok(Self { contract: None, ..self.fitted_to(request, Subject::default())? })
    }

    fn fitted_to(&self, request: &CheckRequest, mut subject: Subject) -> Result<Self> {
        if request.tables.iter().any(|(name, _)| names::loose(name) == OWN_NAME) {
            return Err(Error::new("`data` is the name of the dataset under test").help("give --table another name"));
        }
        let mut fitted = Self { tables: request.tables.clone(), ..self.clone() };
        if let Some((contract, table)) = &self.contract {
            (subject.location, subject.table) = (request.data.location.clone(), table.clone());
            self.folder().clone_into(&mut subject.folder);
            subject.given = request.tables.iter().map(|table| table.0.clone()).collect();
            let translation = contract.translate(&subject).map_err(|error| self.locate(error.detail().line, error))?;
            (fitted.rules, fitted.notes) = (translation.rules, translation.notes);
            fitted.tables.extend(translation.found.into_iter().map(|(name, location)| (name, location.into())));
        }
        for (_, table) in fitted.tables.iter_mut().filter(|(_, table)| table.read == ReadOptions::default()) {
            read_alike(table, &request.data);
        }
        Ok(fitted)
    }
}

/// Gives `table` the options of `data` that a whole export has in common.
fn read_alike(table: &mut Data, data: &Data) {
    let ending = |data: &Data| Some(data.location.rsplit(['/', '\\']).next()?.split_once('.')?.1.to_lowercase());
    let is_alike = ending(table) == ending(data);
    let (ours, theirs) = (&mut table.read, data.read.clone());
    ours.timezone = theirs.timezone;
    if is_alike {
        (ours.delimiter, ours.quote, ours.backslash) = (theirs.delimiter, theirs.quote, theirs.backslash);
        (ours.encoding, ours.nulls) = (theirs.encoding, theirs.nulls);
        (ours.decimal, ours.date_format) = (theirs.decimal, theirs.date_format);
    }
}
