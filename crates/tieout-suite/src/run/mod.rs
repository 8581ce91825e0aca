//! Running the chosen tests: each suite's setup, its tests, and its teardown.

mod test;

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use tieout::dataset::storage::lock;
use tieout::{
    Error, Findings, History, Report, ReportKind, Result, Session, TestReport, TestRequest, TestsReport, Verdict,
};
use tieout_files::write::Aside;
use tieout_history::{DEFAULT_FILE, Store};

use self::test::Running;
use crate::bind::{Binder, Test};
use crate::read::{Chosen, Draft};
use crate::steps::{Mask, Reach};

/// The tag of a test that no other may run beside.
const SERIAL: &str = "serial";

/// Tests, and what their suite does around them if it does anything.
struct Group {
    around: Option<Test>,
    tests: Vec<Test>,
}

/// What all tests of a run share.
struct Runner<'a> {
    request: &'a TestRequest,
    mask: Mask,
    history: Option<Mutex<Store>>,
    warnings: Mutex<Vec<String>>,
    ended: &'a (dyn Fn(&TestReport) + Sync),
}

pub fn all(
    chosen: Chosen,
    request: &TestRequest,
    session: &Session,
    ended: &(dyn Fn(&TestReport) + Sync),
) -> Result<Report> {
    let started = Instant::now();
    let mask = Mask { names: session.context.mask.to_vec(), ..Mask::default() };
    // A line that is quoted may hold a masked value.
    let discreet = |error: Error| if mask.names.is_empty() { error } else { error.quoting("") };
    let folder = scratch(request.scratch.as_deref())?;
    let mut groups = bind(&chosen, request, folder.path(), &session.masking(Vec::new())).map_err(discreet)?;

    groups.iter_mut().flat_map(|group| &mut group.tests).for_each(|test| test.hide(&mask.names));

    let mut warnings = chosen.warnings.clone();
    let history = match &request.history {
        History::None => None,
        History::File(path) => Some(Store::create(path)?),
        // A checkout that cannot be written to can still be tested.
        History::Default => {
            Store::create(DEFAULT_FILE.as_ref()).inspect_err(|error| warnings.push(error.detail().message.clone())).ok()
        }
    };
    if request.scratch.is_some() {
        folder.keep();
    }
    let runner = Runner { request, mask, history: history.map(Mutex::new), warnings: warnings.into(), ended };
    let mut found = TestsReport::default();
    found.tests = groups.iter().flat_map(|group| runner.group(group)).collect();
    session.context.check()?;
    runner.check_mask()?;
    (found.tests_left_out, found.seconds) = (chosen.left_out, started.elapsed().as_secs_f64());
    found.warnings = std::mem::take(&mut lock(&runner.warnings));
    found.warnings.dedup();
    let least = if found.warnings.is_empty() { Verdict::Pass } else { Verdict::Warn };
    let verdict = found.tests.iter().map(|test| test.verdict).fold(least, Verdict::max);
    Ok(Report::new(ReportKind::Test, verdict, Findings::Tests(found.into())))
}

/// A new folder for this run, inside `parent` or else among the temporary files.
fn scratch(parent: Option<&Path>) -> Result<Aside> {
    let parent = std::path::absolute(parent.map_or_else(std::env::temp_dir, Path::to_owned));
    parent.and_then(|parent| Aside::folder(&parent, "tieout-")).map_err(|error| {
        Error::new(format!("cannot make a scratch folder: {error}")).help("check TMPDIR, or --scratch")
    })
}

fn bind(chosen: &Chosen, request: &TestRequest, root: &Path, session: &Session) -> Result<Vec<Group>> {
    let mut numbers = 1..;
    let mut folder = |draft: &Draft| -> PathBuf {
        // The values of an example may be masked.
        let name = if draft.example.is_empty() { &draft.about.name } else { draft.about.base_name() };
        let words = name.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let name: String = words.flat_map(|word| ["-", word]).collect();
        root.join(format!("{}{}", numbers.next().unwrap_or(0), &name[..name.len().min(40)].to_lowercase()))
    };
    let mut groups: Vec<Group> = Vec::new();
    for suite in &chosen.suites {
        let binder = Binder::of_suite(suite, &request.variables, &folder(&suite.shared), session)?;
        let around = binder.test(&suite.shared)?;
        let tests = suite.tests.iter().map(|draft| binder.within(draft, &folder(draft))?.test(draft));
        let tests = tests.collect::<Result<Vec<_>>>()?;
        make(&around.scratch)?;
        match (groups.last_mut(), around.steps.is_empty() && around.teardown.is_empty()) {
            (Some(Group { around: None, tests: earlier }), true) => earlier.extend(tests),
            (_, is_bare) => groups.push(Group { around: (!is_bare).then_some(around), tests }),
        }
    }
    Ok(groups)
}

fn make(folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder).map_err(|error| Error::new(format!("cannot make {}: {error}", folder.display())))
}

impl Runner<'_> {
    fn group(&self, Group { around, tests }: &Group) -> Vec<TestReport> {
        let Some(around) = around else { return self.tests(tests) };
        let mut running = Running::start(around, self, 1);
        let setup = running.take_report("setup");
        let mut reports = Vec::from_iter((setup.verdict > Verdict::Pass).then(|| self.end(setup.clone())));
        if setup.verdict > Verdict::Warn {
            let skipped = |test: &Test| self.end(test::not_run(test, "the suite's setup did not pass"));
            reports.extend(tests.iter().map(skipped));
        } else {
            reports.extend(self.tests(tests));
        }
        running.tear_down();
        let teardown = running.take_report("teardown");
        reports.extend((teardown.verdict > Verdict::Pass).then(|| self.end(teardown)));
        reports
    }

    /// Runs tests in their order, as many at once as may be.
    fn tests(&self, tests: &[Test]) -> Vec<TestReport> {
        let is_serial = |test: &Test| {
            test.about.tags.iter().any(|tag| tag == SERIAL)
                || test
                    .steps
                    .iter()
                    .chain(&test.teardown)
                    .any(|step| step.action.reach() == Reach::Others || !step.usual.is_empty())
        };
        let mut reports = Vec::new();
        for batch in tests.chunk_by(|a, b| !is_serial(a) && !is_serial(b)) {
            let (jobs, next, done) =
                (self.request.jobs.clamp(1, batch.len()), AtomicUsize::new(0), Mutex::new(Vec::new()));
            let work = || {
                let numbers = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
                for (index, test) in numbers.map_while(|index| Some((index, batch.get(index)?))) {
                    let report = self.end(Running::whole(test, self, jobs));
                    lock(&done).push((index, report));
                }
            };
            std::thread::scope(|scope| {
                // Fewer threads than were asked for still run every test.
                (1..jobs).for_each(|_| drop(std::thread::Builder::new().spawn_scoped(scope, work)));
                work();
            });
            let mut done = std::mem::take(&mut *lock(&done));
            done.sort_by_key(|test| test.0);
            reports.extend(done.into_iter().map(|test| test.1));
        }
        reports
    }

    fn end(&self, report: TestReport) -> TestReport {
        if let Some(history) = self.history.as_ref().filter(|_| report.not_run.is_none()) {
            let added = lock(history).add(&report, self.request.accept && report.verdict <= Verdict::Warn);
            lock(&self.warnings).extend(added.err().map(|error| error.detail().message.clone()));
        }
        (self.ended)(&report);
        report
    }

    /// A misspelt mask has hidden nothing, so no finding may be shown.
    fn check_mask(&self) -> Result<()> {
        match self.mask.names.iter().find(|name| !lock(&self.mask.found).contains(*name)) {
            Some(name) => {
                Err(Error::new(format!("no step's data has a column `{name}` to mask")).help("check its name"))
            }
            None => Ok(()),
        }
    }
}
