//! Suites, plain-English scenarios, mappings and drills.
//!
//! Files are first *read* into drafts of tests, whose steps are trees of names and values: a Gherkin sentence becomes
//! the same tree as its YAML. The chosen drafts are then *bound*, which resolves each variable, path and option, so that
//! a mistake is an error before anything has run. Only then are they *run*.
//!
//! ```no_run
//! let mut request = tieout::TestRequest::default();
//! request.tags.push("smoke".into());
//! let report = tieout_suite::test(&request, &tieout::Session::default(), &|test| println!("{}", test.name))?;
//! # Ok::<(), tieout::Error>(())
//! ```

mod bind;
mod drill;
mod init;
mod mapping;
mod read;
mod run;
mod scenario;
mod steps;
mod tree;

pub use init::init;
use tieout::{Report, Result, Session, TestReport, TestRequest};
pub use tieout_history::report as history;
pub use tieout_jobs::cancel_on_interrupt;

/// The tests that `request` chooses, none of which has been run.
pub fn list(request: &TestRequest) -> Result<Vec<TestReport>> {
    let chosen = read::choose(request)?;
    Ok(chosen.suites.into_iter().flat_map(|suite| suite.tests).map(|test| test.about).collect())
}

/// Runs the tests that `request` chooses, and tells `ended` of each as it ends.
///
/// An [`Error`](tieout::Error) means that nothing was run, or that the run was cancelled or its mask was misspelt.
pub fn test(request: &TestRequest, session: &Session, ended: &(dyn Fn(&TestReport) + Sync)) -> Result<Report> {
    run::all(read::choose(request)?, request, session, ended)
}
