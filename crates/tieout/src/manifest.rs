//! Proving that data arrived whole.

use std::path::Path;
use std::sync::Arc;

use tieout_connect::kafka::{self, Topic};
use tieout_dataset::{Dataset, spool};
use tieout_files::write::refuse_inputs;
use tieout_manifest::{Subject, Visit};
use tieout_model::location::shown;
use tieout_model::{Data, ReadOptions, Report, Result, VerifyManifestRequest, WriteManifestRequest};

use crate::Session;

impl Session {
    /// Writes the manifest of files, a table or a topic.
    pub fn write_manifest(&self, request: &WriteManifestRequest) -> Result<Report> {
        let mut request = request.clone();
        request.data = self.resolve(&request.data)?;
        // A manifest may stand among the files of a folder, but cannot be its own data.
        refuse_inputs(&request.manifest, Path::new(&request.data).is_file().then_some(&*request.data))?;
        self.with_subject(&request.data, |subject| tieout_manifest::write(&request, subject, &self.context))
    }

    /// As [`Session::write_manifest`], for the rows of a dataset that is already open. The request's `data` only names it.
    pub fn write_manifest_of(&self, request: &WriteManifestRequest, dataset: Arc<dyn Dataset>) -> Result<Report> {
        tieout_manifest::write(request, Subject::Rows(&|_| Ok(dataset.clone())), &self.context)
    }

    /// Holds files, a table or a topic to a manifest, and feeds to their own header and trailer records.
    pub fn verify_manifest(&self, request: &VerifyManifestRequest) -> Result<Report> {
        let mut request = request.clone();
        request.data = self.resolve(&request.data)?;
        self.with_subject(&request.data, |subject| tieout_manifest::verify(&request, subject, &self.context))
    }

    /// As [`Session::verify_manifest`], for the rows of a dataset that is already open.
    pub fn verify_manifest_of(&self, request: &VerifyManifestRequest, dataset: Arc<dyn Dataset>) -> Result<Report> {
        tieout_manifest::verify(request, Subject::Rows(&|_| Ok(dataset.clone())), &self.context)
    }

    fn with_subject(&self, location: &str, run: impl FnOnce(Subject) -> Result<Report>) -> Result<Report> {
        let open = |options: &ReadOptions| {
            let mut data = Data::from(location);
            data.read = options.clone();
            // Only a server's own copy is sure to have types that hold all its values.
            let dataset = self.streamed(self.open(&data)?)?;
            if dataset.remote().is_some() { spool(dataset, &self.context) } else { Ok(dataset) }
        };
        let messages = |visit: Visit| {
            let mut read = || {
                let mut topic = Topic::open(location)?;
                topic.stretches().to_vec().iter().try_for_each(|stretch| {
                    topic.read(stretch, &self.context, |message| {
                        visit(message.key, message.value);
                        Ok(())
                    })
                })
            };
            read().map_err(|error| error.in_file(shown(location)))
        };
        run(match () {
            () if self.is_given(location) => Subject::Rows(&open),
            () if kafka::handles(location) => Subject::Messages(&messages),
            // A SQLite database without a table's name is a file like any other.
            () if tieout_spark::handles(location) => Subject::Rows(&open),
            () if tieout_connect::handles(location) && !Path::new(location).is_file() => Subject::Rows(&open),
            () => Subject::Files,
        })
    }
}
