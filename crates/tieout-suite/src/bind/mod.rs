//! From a draft to a test that can run: every variable, path and option is resolved here.

mod datasets;
mod options;
mod variables;

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tieout::yaml::{Entry, Node, at_least};
use tieout::{Error, Result, Session, TestReport};

pub use self::datasets::{Source, Sources};
pub use self::variables::Variables;
use crate::read::{Draft, Suite, Written};
use crate::steps::{self, Step};
use crate::tree::File;

/// Stands before a path in a scenario that starts from the suite's folder, if that has such a file. No path can hold it.
pub const BESIDE_SUITE: char = '\0';

/// A test that is ready to run, or what a suite does around its tests.
pub struct Test {
    pub about: TestReport,
    pub scratch: PathBuf,
    pub session: Session,
    /// Its services, its setup and its own steps.
    pub steps: Vec<Step>,
    pub teardown: Vec<Step>,
    /// For an example of an outline: each name with its value.
    pub example: Vec<(String, String)>,
}

impl Test {
    /// The values of its example that stand under a name of `mask`.
    pub fn secrets<'a>(&'a self, mask: &'a [String]) -> impl Iterator<Item = &'a str> {
        let is_masked = |name: &str| tieout::names::find(name, mask.iter().map(String::as_str)).is_some();
        self.example.iter().filter(move |(name, value)| is_masked(name) && !value.is_empty()).map(|own| &*own.1)
    }

    /// Takes those out of its own name and those of its steps.
    pub fn hide(&mut self, mask: &[String]) {
        for secret in Vec::from_iter(self.secrets(mask).map(str::to_owned)) {
            let case = format!("line {}", self.about.line);
            (self.about.name, self.about.case) = (format!("{} [{case}]", self.about.base_name()), Some(case));
            self.steps.iter_mut().for_each(|step| step.about.name = step.about.name.replace(&secret, tieout::MASKED));
        }
    }
}

/// What the steps of one test are read against.
#[derive(Clone)]
pub struct Binder {
    /// The file that holds the steps.
    pub file: Arc<File>,
    /// Where paths and commands start: the suite's folder, or a scenario's scratch folder.
    pub folder: PathBuf,
    /// The suite's folder.
    pub home: PathBuf,
    pub scratch: PathBuf,
    pub variables: Variables,
    pub session: Session,
    /// Named datasets, each with the file that names it and the folder from which its paths start.
    datasets: Vec<(Entry, Arc<File>, PathBuf)>,
    writable: Vec<Node>,
    /// The datasets of the step being bound that no location can name.
    pub sources: RefCell<Sources>,
    /// All that earlier steps have said, by which to tell a file that is misspelt from one that they will make.
    said: RefCell<String>,
}

impl Binder {
    /// The binder of a suite's own setup and teardown.
    pub fn of_suite(suite: &Suite, given: &[(String, String)], scratch: &Path, session: &Session) -> Result<Self> {
        let (file, home) = (&suite.shared.file, suite.shared.file.folder());
        let mut variables = Variables::new(given);
        variables.set_path("SUITE_DIR", home)?;
        variables.set_path("SUITE_SCRATCH", scratch)?;
        let empty = Self {
            file: file.clone(),
            folder: home.to_owned(),
            home: home.to_owned(),
            scratch: scratch.to_owned(),
            variables,
            session: session.configured_in(home)?,
            datasets: Vec::new(),
            writable: suite.writable.clone(),
            sources: RefCell::default(),
            said: RefCell::default(),
        };
        empty.within(&suite.shared, scratch)
    }

    /// The binder of one of the suite's tests.
    pub fn within(&self, draft: &Draft, scratch: &Path) -> Result<Self> {
        let mut binder = Self { file: draft.file.clone(), scratch: scratch.to_owned(), ..self.clone() };
        if draft.about.feature.is_some() {
            binder.folder = scratch.to_owned();
        }
        binder.variables.set_path("SCRATCH", scratch)?;
        draft
            .variables
            .iter()
            .try_for_each(|entry| binder.variables.define(entry))
            .map_err(|error| draft.file.locate(error))?;
        binder
            .datasets
            .extend(draft.datasets.iter().map(|own| (own.clone(), draft.file.clone(), binder.folder.clone())));
        Ok(binder)
    }

    pub fn test(&self, draft: &Draft) -> Result<Test> {
        let bind = |written: &[Written]| -> Result<Vec<Step>> {
            let one = |step: &Written| steps::bind(step, self).map_err(|error| at_least(step.node.line, error));
            Ok(written.iter().map(one).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
        };
        let test = || {
            draft.mistake.clone().map_or(Ok(()), Err)?;
            let service = |entry: &Entry| steps::service(entry, self).map_err(|error| at_least(entry.line, error));
            let mut steps = draft.services.iter().map(service).collect::<Result<Vec<_>>>()?;
            steps.extend(bind(&draft.setup)?.into_iter().map(|step| Step { is_needed: true, ..step }));
            steps.extend(bind(&draft.steps)?);
            let (about, scratch, session) = (draft.about.clone(), self.scratch.clone(), self.session.clone());
            Ok(Test {
                about,
                scratch,
                session,
                steps,
                teardown: bind(&draft.teardown)?,
                example: draft.example.clone(),
            })
        };
        test().map_err(|error| self.file.locate(error))
    }

    /// The value of a scalar, with its variables.
    pub fn text(&self, node: &Node, wanted: &str) -> Result<String> {
        self.variables.text(node.text(wanted)?).map_err(|error| at_least(node.line, error))
    }

    /// The file or folder that a scalar names.
    pub fn path(&self, node: &Node) -> Result<PathBuf> {
        self.path_of(node.text("a path")?).map_err(|error| at_least(node.line, error))
    }

    fn path_of(&self, written: &str) -> Result<PathBuf> {
        let (folder, path) = self.starting_point(written)?;
        self.say(&path);
        // Breaks and results may go to a cluster.
        Ok(if datasets::path_in(&path).is_some() { folder.join(path) } else { path.into() })
    }

    /// The folder from which a path or a location starts, and that with its variables.
    fn starting_point(&self, written: &str) -> Result<(&Path, String)> {
        let location = self.variables.location(written.trim_start_matches(BESIDE_SUITE))?;
        // A glob is known by the folder that it starts with.
        let start = location.split('#').next().unwrap_or_default();
        let start =
            start.split_once(['*', '?', '[']).map_or(start, |(start, _)| start.rsplit_once('/').unwrap_or_default().0);
        let is_relative = !start.is_empty() && Path::new(start).is_relative();
        if written.starts_with(BESIDE_SUITE) && is_relative && self.home.join(start).exists() {
            self.sources.borrow_mut().shadowed.push(self.scratch.join(start));
            return Ok((&self.home, location));
        }
        Ok((&self.folder, location))
    }

    /// Notes that a step mentions `text`.
    pub fn say(&self, text: &str) {
        self.said.borrow_mut().extend([text, "\n"]);
    }

    /// The path of a file of rules, and whether it is there yet. One that no earlier step could make must be.
    pub fn document(&self, node: &Node, what: &str) -> Result<(PathBuf, bool)> {
        let said = self.said.borrow().clone();
        let path = self.path(node)?;
        let file = tieout::RuleSource::split(&path).0;
        let is_coming = said.contains(&*file.file_name().unwrap_or_default().to_string_lossy());
        let is_coming = is_coming || (self.is_scratch(file) && self.folder != self.scratch);
        match (file.is_file(), is_coming) {
            (false, false) => Err(Error::new(format!("there is no {what} at {}", file.display())).at_line(node.line)),
            (is_there, _) => Ok((path.clone(), is_there && !is_coming)),
        }
    }

    fn is_scratch(&self, path: &Path) -> bool {
        is_inside(path, &self.scratch)
    }

    /// Whether other tests can see a change at `location`. A location that tests may not change is an error.
    pub fn may_change(&self, location: &str) -> Result<bool> {
        let place = |location: &str| {
            let address = self.session.resolve(location)?.split('#').next().unwrap_or_default().to_owned();
            Ok::<_, Error>(datasets::path_in(&address).map_or(address.clone(), str::to_owned))
        };
        let own = place(location)?;
        let is_path = datasets::path_in(&own).is_some();
        if is_path && self.is_scratch(own.as_ref()) {
            return Ok(false);
        }
        let at_home = Self { folder: self.home.clone(), ..self.clone() };
        let suite_scratch = self.variables.value("SUITE_SCRATCH");
        // One whose variables are not set cannot be the one that is meant.
        let listed = self.writable.iter().map(|node| place(&at_home.location(node)?)).chain([suite_scratch]).flatten();
        if listed.into_iter().any(|other| if is_path { is_inside(own.as_ref(), other.as_ref()) } else { own == other })
        {
            return Ok(true);
        }
        let shown = tieout::location::shown(location.split('#').next().unwrap_or_default());
        Err(Error::new(format!("{shown} is not marked as writable"))
            .help("write under ${SCRATCH} or, if tests may change it, list it under `writable:` in the suite"))
    }
}

/// Whether `path` is `folder` or lies under it, by their names alone.
fn is_inside(path: &Path, folder: &Path) -> bool {
    let plain = |path: &Path| {
        let whole = std::path::absolute(path.join(".")).unwrap_or_else(|_| path.to_owned());
        whole.components().fold(PathBuf::new(), |mut so_far, part| {
            if part == std::path::Component::ParentDir {
                _ = so_far.pop()
            } else {
                so_far.push(part)
            }
            so_far
        })
    };
    plain(path).starts_with(plain(folder))
}
