//! What a history says: trends, what is usual, and estimates.

use std::path::Path;

use rusqlite::{Params, Row, params};
use tieout_model::{
    Error, Estimate, Findings, HistoryReport, HistoryRequest, InputSize, PastRun, PastStep, Report, ReportKind, Result,
    StepReport, TestReport, Trend, Verdict, metric, names,
};

use crate::estimate::estimate;
use crate::store::{DEFAULT_FILE, Store, VERDICTS};

/// How many sound runs make what is usual, and how many an estimate.
const USUAL_RUNS: u32 = 10;
const ESTIMATE_RUNS: u32 = 100;

/// The sound runs of the step ?4 since the last accepted one, the newest first: the metric ?5, and the metric ?6 if it is
/// there. The test is ?2 in the file ?1, in the case ?3 or, for NULL, in any.
const SERIES: &str = r#"
    WITH own AS (SELECT * FROM tests WHERE file = ?1 AND name = ?2 AND "case" = coalesce(?3, "case"))
    SELECT wanted.value, size.value
    FROM own JOIN steps ON steps.test = own.id AND steps.name = ?4 AND steps.verdict IN ('pass', 'warn')
    JOIN metrics wanted ON wanted.step = steps.id AND wanted.name = ?5
    LEFT JOIN metrics size ON size.step = steps.id AND size.name = ?6
    WHERE own.id >= (SELECT coalesce(max(id), 0) FROM own mark WHERE accepted AND mark."case" = own."case")
    ORDER BY steps.id DESC LIMIT ?7"#;

/// What a metric has lately been.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Usual {
    /// The median or, for the time of a job whose input was measured, the estimate for that input.
    pub value: f64,
    /// How many runs it rests on.
    pub runs: u64,
}

impl Store {
    fn rows<T>(&self, query: &str, given: impl Params, read: impl Fn(&Row) -> rusqlite::Result<T>) -> Result<Vec<T>> {
        let rows = || self.connection.prepare(query)?.query_map(given, read)?.collect::<Result<_, _>>();
        rows().map_err(self.failed())
    }

    fn series(&self, given: impl Params) -> Result<Vec<(f64, Option<f64>)>> {
        self.rows(SERIES, given, |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// What the metric `name` of `step` was in the last runs in which that step did not fail, if there are any.
    pub fn usual(&self, test: &TestReport, step: &StepReport, name: &str) -> Result<Option<Usual>> {
        let measures = [metric::INPUT_ROWS, metric::INPUT_BYTES].into_iter().filter(|_| name == metric::SECONDS);
        let size = measures.filter_map(|measure| Some((measure, *step.metrics.get(measure)?))).next();
        let (file, case, measure) =
            (self.key_of(&test.file), test.case.as_deref().unwrap_or_default(), size.map(|own| own.0));
        let series = self.series(params![file, test.base_name(), case, step.name, name, measure, USUAL_RUNS])?;
        let mut values: Vec<f64> = series.iter().map(|run| run.0).collect();
        values.sort_by(f64::total_cmp);
        let median = values.get(values.len() / 2).map(|upper| (upper + values[(values.len() - 1) / 2]) / 2.0);
        let value = size.and_then(|(_, size)| estimate(&sized(&series), size)).or(median);
        Ok(value.map(|value| Usual { value, runs: values.len() as u64 }))
    }

    fn trend(&self, [file, name, case]: &[String; 3], last: usize) -> Result<Trend> {
        let query = r#"SELECT id, at, verdict, seconds FROM tests WHERE (file, name, "case") = (?, ?, ?)
                       ORDER BY id DESC LIMIT ?"#;
        let run = |row: &Row| {
            Ok((
                row.get(0)?,
                PastRun { at: row.get(1)?, verdict: verdict(row, 2)?, seconds: row.get(3)?, steps: vec![] },
            ))
        };
        let mut trend = Trend::default();
        trend.file.clone_from(file);
        trend.name = if case.is_empty() { name.clone() } else { format!("{name} [{case}]") };
        let last = i64::try_from(last).unwrap_or(i64::MAX);
        for (id, run) in self.rows(query, params![file, name, case, last], run)?.into_iter().rev() {
            trend.runs.push(PastRun { steps: self.steps(id)?, ..run });
        }
        Ok(trend)
    }

    fn steps(&self, test: i64) -> Result<Vec<PastStep>> {
        let step = |row: &Row| Ok((row.get(0)?, row.get(1)?, verdict(row, 2)?));
        let with_metrics = |(id, name, verdict): (i64, String, Verdict)| {
            let metrics = self
                .rows("SELECT name, value FROM metrics WHERE step = ?", [id], |row| Ok((row.get(0)?, row.get(1)?)))?;
            Ok(PastStep { name, verdict, metrics: metrics.into_iter().collect() })
        };
        let steps = self.rows("SELECT id, name, verdict FROM steps WHERE test = ? ORDER BY id", [test], step)?;
        steps.into_iter().map(with_metrics).collect()
    }

    /// An estimate for each job of a test whose input was measured as `size` is.
    fn estimates(&self, file: &str, test: &str, size: InputSize) -> Result<Vec<Estimate>> {
        let (measure, amount) = match size {
            InputSize::Rows(rows) => (metric::INPUT_ROWS, rows),
            InputSize::Bytes(bytes) => (metric::INPUT_BYTES, bytes),
        };
        let query =
            "SELECT DISTINCT steps.name FROM tests JOIN steps ON test = tests.id JOIN metrics ON step = steps.id
                     WHERE (file, tests.name, metrics.name) = (?, ?, ?) ORDER BY 1";
        let mut estimates = Vec::new();
        for step in self.rows(query, [file, test, measure], |row| row.get::<_, String>(0))? {
            let any_case = None::<&str>;
            let runs =
                sized(&self.series(params![file, test, any_case, step, metric::SECONDS, measure, ESTIMATE_RUNS])?);
            let sizes = runs.iter().map(|run| run.0 as u64);
            let sizes = [sizes.clone().min(), sizes.max()].map(Option::unwrap_or_default);
            estimates.extend(estimate(&runs, amount as f64).map(|seconds| Estimate {
                file: file.to_owned(),
                test: test.to_owned(),
                step,
                size,
                seconds,
                runs: runs.len() as u64,
                sizes,
            }));
        }
        Ok(estimates)
    }
}

/// The size and the time of each run that has both.
fn sized(series: &[(f64, Option<f64>)]) -> Vec<(f64, f64)> {
    series.iter().filter_map(|&(seconds, size)| Some((size?, seconds))).collect()
}

fn verdict(row: &Row, column: usize) -> rusqlite::Result<Verdict> {
    let word: String = row.get(column)?;
    Ok(VERDICTS.iter().find(|known| known.0 == word).map_or(Verdict::Error, |known| known.1))
}

/// Reads a history.
pub fn report(request: &HistoryRequest) -> Result<Report> {
    let path = request.file.as_deref().unwrap_or(Path::new(DEFAULT_FILE));
    let store = Store::open(path)?;
    let query = r#"SELECT DISTINCT file, name, "case" FROM tests ORDER BY 1, 2, 3"#;
    let all: Vec<[String; 3]> = store.rows(query, [], |row| Ok([row.get(0)?, row.get(1)?, row.get(2)?]))?;
    let wanted = names::loose(request.name.as_deref().unwrap_or_default());
    let mut chosen: Vec<_> =
        all.iter().filter(|[_, name, case]| names::loose(&format!("{name} [{case}]")).contains(&wanted)).collect();
    if chosen.is_empty() {
        let error = Error::new(format!(
            "the history has no test{}",
            request.name.as_ref().map_or(String::new(), |name| format!(" called `{name}`"))
        ));
        return Err(error
            .in_file(path.display())
            .help(names::suggest(&wanted, all.iter().map(|test| test[1].as_str()))));
    }

    let mut found = HistoryReport::default();
    found.history = path.display().to_string();
    found.trends = chosen.iter().map(|test| store.trend(test, request.last)).collect::<Result<_>>()?;
    if let Some(size) = request.estimate {
        chosen.dedup_by_key(|test| &test[..2]);
        for [file, name, _] in chosen {
            found.estimates.extend(store.estimates(file, name, size)?);
        }
        if found.estimates.is_empty() {
            let error = Error::new("no job has passed with an input that was measured so");
            return Err(error.help("give its `run` step an `input`; only files have a size in bytes"));
        }
    }
    Ok(Report::new(ReportKind::History, Verdict::Pass, Findings::History(Box::new(found))))
}
