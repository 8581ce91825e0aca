//! From paths to the drafts of the tests that were asked for.

mod find;
mod suite;
mod tags;

use std::sync::Arc;

use tieout::yaml::{Entry, Node};
use tieout::{Error, Result, TestReport, TestRequest, names};

use self::tags::Condition;
use crate::tree::File;

/// A suite with the scenarios of its feature files, or a feature file that belongs to none.
pub struct Suite {
    /// What all its tests share. Its `steps` are the suite's setup.
    pub shared: Draft,
    /// The locations that its tests may change, beside their scratch folders.
    pub writable: Vec<Node>,
    pub tests: Vec<Draft>,
}

/// A test as it is written.
#[derive(Clone)]
pub struct Draft {
    pub about: TestReport,
    pub file: Arc<File>,
    /// A later one takes the place of an earlier one of its name.
    pub variables: Vec<Entry>,
    pub datasets: Vec<Entry>,
    pub services: Vec<Entry>,
    pub setup: Vec<Written>,
    pub steps: Vec<Written>,
    pub teardown: Vec<Written>,
    /// For an example of an outline: each name with its value.
    pub example: Vec<(String, String)>,
    /// A mistake in a scenario, which matters only if that is chosen.
    pub mistake: Option<Error>,
}

/// A step as it is written.
#[derive(Clone)]
pub struct Written {
    pub node: Node,
    /// For a sentence: its keyword and its text.
    pub sentence: Option<(String, String)>,
}

impl Draft {
    pub fn new(name: &str, file: &Arc<File>, line: u64) -> Self {
        Self {
            about: TestReport::new(name, file.path.display().to_string(), line),
            file: file.clone(),
            variables: Vec::new(),
            datasets: Vec::new(),
            services: Vec::new(),
            setup: Vec::new(),
            steps: Vec::new(),
            teardown: Vec::new(),
            example: Vec::new(),
            mistake: None,
        }
    }

    /// Whether it defines the variable `name`, or its file uses that.
    pub fn knows(&self, name: &str) -> bool {
        self.variables.iter().any(|own| own.name == name)
            || [format!("${name}"), format!("${{{name}}}")].iter().any(|usage| self.file.text.contains(usage))
    }

    /// The same as its case of this name.
    pub fn in_case(&self, case: &str, line: u64) -> Self {
        let mut draft = self.clone();
        (draft.about.name, draft.about.line) = (format!("{} [{case}]", self.about.name), line);
        draft.about.case = Some(case.to_owned());
        draft
    }
}

/// The suites that have a chosen test, with only those.
pub struct Chosen {
    pub suites: Vec<Suite>,
    pub left_out: u64,
    pub warnings: Vec<String>,
}

pub fn choose(request: &TestRequest) -> Result<Chosen> {
    let conditions = request.tags.iter().map(|text| Condition::parse(text)).collect::<Result<Vec<_>>>()?;
    let mut suites = find::suites(&request.paths)?;
    refuse_unused_variables(request, &suites)?;
    let all: Vec<TestReport> = suites.iter().flat_map(|suite| &suite.tests).map(|test| test.about.clone()).collect();
    let is_chosen = |test: &TestReport| {
        let fits = |name: &String| match request.exact {
            true => test.name == *name,
            false => names::loose(&test.name).contains(&names::loose(name)),
        };
        (request.names.is_empty() || request.names.iter().any(fits))
            && conditions.iter().all(|condition| condition.holds(&test.tags))
    };
    suites.iter_mut().for_each(|suite| suite.tests.retain(|test| is_chosen(&test.about)));
    suites.retain(|suite| !suite.tests.is_empty());
    if suites.is_empty() {
        return Err(none_chosen(request, &all));
    }
    let is_unknown = |tag: &&str| all.iter().flat_map(|test| &test.tags).all(|own| own.to_lowercase() != *tag);
    let unknown = conditions.iter().flat_map(Condition::wanted).filter(is_unknown);
    let warnings = unknown.map(|tag| format!("no test has the tag `{tag}`")).collect();
    Ok(Chosen { warnings, left_out: all.iter().filter(|test| !is_chosen(test)).count() as u64, suites })
}

fn none_chosen(request: &TestRequest, all: &[TestReport]) -> Error {
    let tags: std::collections::BTreeSet<&str> = all.iter().flat_map(|test| &test.tags).map(String::as_str).collect();
    match request.names.first() {
        _ if all.is_empty() => Error::new("no test was found")
            .help("name a *.tieout.yml or *.feature file that has some, or write a first one with `tieout init`"),
        Some(name) => {
            Error::new("no test meets the filters").help(names::suggest(name, all.iter().map(|test| &*test.name)))
        }
        None if tags.is_empty() => Error::new("no test has a tag"),
        None => Error::new("no test has such tags").help(format!("the tags are {}", Vec::from_iter(tags).join(", "))),
    }
}

/// A misspelt `--var` would leave the suite's own value in force.
fn refuse_unused_variables(request: &TestRequest, suites: &[Suite]) -> Result<()> {
    let drafts = suites.iter().flat_map(|suite| [&suite.shared].into_iter().chain(&suite.tests));
    let is_used = |name: &str| drafts.clone().any(|draft| draft.knows(name));
    let Some((name, _)) = request.variables.iter().find(|variable| !is_used(&variable.0)) else { return Ok(()) };
    let closest = names::closest(name, drafts.flat_map(|draft| &draft.variables).map(|own| &*own.name));
    let help = closest.map_or("list it under `variables:`".to_owned(), |own| format!("the closest name is `{own}`"));
    Err(Error::new(format!("no suite has a variable `{name}`")).help(help))
}
