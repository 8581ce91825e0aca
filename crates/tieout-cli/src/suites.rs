//! The commands that work on suites: `test`, `history` and `init`.

use std::io::{IsTerminal, Write, stderr};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use tieout::{
    Error, History, HistoryRequest, InputSize, Report, Result, Session, TestReport, TestRequest, Verdict, amounts,
    names,
};

const TEST_EXAMPLES: &str = "Examples:
  tieout test
  tieout test pipeline/ --tags 'smoke and not spark' --jobs 4 --report junit.xml
  tieout test trades.feature --name 'void trades' --scratch kept/ --var day=2024-03-31";

const HISTORY_EXAMPLES: &str = "Examples:
  tieout history
  tieout history 'nightly load'
  tieout history 'nightly load' --estimate 40GB";

#[derive(clap::Args)]
#[command(after_help = TEST_EXAMPLES)]
pub struct TestArgs {
    /// Suites (*.tieout.yml), feature files, or folders to search for both [default: .]
    paths: Vec<PathBuf>,
    /// Run only the tests with these tags: one, or a condition with and, or, not and brackets
    #[arg(short, long, visible_alias = "tag", value_name = "TAGS")]
    tags: Vec<String>,
    /// Run only the tests whose name holds this text
    #[arg(short, long, value_name = "TEXT")]
    name: Vec<String>,
    /// Take each --name as a whole name
    #[arg(long, requires = "name")]
    exact: bool,
    /// Give a variable this value in every suite
    #[arg(long = "var", value_name = "NAME=VALUE")]
    variables: Vec<String>,
    /// Run so many tests at once
    #[arg(short, long, value_name = "N", default_value = "1")]
    jobs: NonZeroUsize,
    /// Keep each test's scratch folder, under this one
    #[arg(long, value_name = "DIR")]
    scratch: Option<PathBuf>,
    /// Also write the results in the JSON of Cucumber
    #[arg(long, value_name = "FILE")]
    cucumber_json: Option<PathBuf>,
    /// Keep results in this file [default: .tieout/history.db]
    #[arg(long, value_name = "FILE")]
    history: Option<PathBuf>,
    /// Neither keep results nor look at earlier ones
    #[arg(long, conflicts_with_all = ["history", "accept"])]
    no_history: bool,
    /// Take this run's figures as the usual ones from now on
    #[arg(long)]
    accept: bool,
    /// Name the tests that would run, and run none
    #[arg(long)]
    pub list: bool,
}

impl TestArgs {
    pub fn request(&self) -> Result<TestRequest> {
        let variable = |text: &String| match names::split_assignment(text)? {
            (Some(name), value) => Ok((name, value.to_owned())),
            (None, _) => Err(Error::new("a --var has no `=`").help("write it as --var NAME=VALUE")),
        };
        let mut request = TestRequest::default();
        (request.paths, request.tags, request.names) = (self.paths.clone(), self.tags.clone(), self.name.clone());
        request.exact = self.exact;
        request.variables = self.variables.iter().map(variable).collect::<Result<_>>()?;
        (request.jobs, request.scratch, request.accept) = (self.jobs.get(), self.scratch.clone(), self.accept);
        request.history =
            if self.no_history { History::None } else { self.history.clone().map_or(History::Default, History::File) };
        Ok(request)
    }

    /// A line for each test.
    pub fn listed(&self) -> Result<String> {
        let line = |TestReport { file, line, name, tags, .. }: TestReport| {
            format!(
                "{file}:{line}: {}{}\n",
                name.replace(char::is_control, " "),
                String::from_iter(tags.iter().map(|tag| format!(" @{tag}")))
            )
        };
        Ok(tieout_suite::list(&self.request()?)?.into_iter().map(line).collect())
    }

    pub fn run(&self, session: &Session, ended: &(dyn Fn(&TestReport) + Sync)) -> Result<Report> {
        let cucumber = self.cucumber_json.as_deref().map(tieout::ReportFile::cucumber).transpose()?;
        cucumber.iter().for_each(|file| file.withdraw(tieout::ReportKind::Test));
        let result = self.request().and_then(|request| tieout_suite::test(&request, session, ended));
        if let Some(file) = &cucumber {
            let stopped = result.as_ref().err().map(|error| Report::error(tieout::ReportKind::Test, error));
            let report = stopped.as_ref().or(result.as_ref().ok());
            report.into_iter().try_for_each(|report| session.save(report, file))?;
        }
        result
    }
}

/// Tells a person who is watching of a test that took long or did not pass.
pub fn show_progress(test: &TestReport) {
    if stderr().is_terminal() && (test.seconds > 1.0 || test.verdict > Verdict::Warn) {
        let (verdict, name) = (format!("{:?}", test.verdict).to_lowercase(), test.name.replace(char::is_control, " "));
        _ = writeln!(stderr(), "{verdict:5} {name} ({})", amounts::seconds(test.seconds));
    }
}

#[derive(clap::Args)]
#[command(after_help = HISTORY_EXAMPLES)]
pub struct HistoryArgs {
    /// Show only the tests whose name holds this text. One test is shown with every metric
    name: Option<String>,
    /// Estimate each job's time on so many rows or, with a unit such as GB, on files of that size
    #[arg(long, value_name = "ROWS|SIZE")]
    estimate: Option<String>,
    /// Show so many runs of each test
    #[arg(long, value_name = "N", default_value = "20")]
    last: NonZeroUsize,
    /// The history to read [default: .tieout/history.db]
    #[arg(long, value_name = "FILE")]
    history: Option<PathBuf>,
}

impl HistoryArgs {
    pub fn run(&self) -> Result<Report> {
        let size = |text: &String| {
            let rows = text.replace([',', '_'], "").trim_end_matches("rows").trim().parse().ok().map(InputSize::Rows);
            // `5M` could be either.
            let bytes = text.parse::<bytesize::ByteSize>().ok().filter(|_| text.ends_with(['B', 'b']));
            rows.or(bytes.map(|size| InputSize::Bytes(size.0))).ok_or_else(|| {
                Error::new(format!("`{text}` is not a size")).help("write rows as 5000000, and bytes as 40GB")
            })
        };
        let mut request = HistoryRequest::default();
        (request.file, request.name, request.last) = (self.history.clone(), self.name.clone(), self.last.get());
        request.estimate = self.estimate.as_ref().map(size).transpose()?;
        tieout_suite::history(&request)
    }
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  tieout init tests/ && tieout test tests/")]
pub struct InitArgs {
    /// Where to write it [default: .]
    folder: Option<PathBuf>,
}

impl InitArgs {
    /// Says what it wrote.
    pub fn run(&self) -> Result<String> {
        let paths = tieout_suite::init(&self.folder.clone().unwrap_or_default())?;
        let written = paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(" and ");
        Ok(format!("Wrote {written}. Run them with `tieout test`.\n"))
    }
}
