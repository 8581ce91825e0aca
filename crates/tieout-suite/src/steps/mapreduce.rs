//! `mapreduce`: a Hadoop Streaming job, run here phase by phase.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tieout::arrow::array::{ArrayRef, StringArray};
use tieout::dataset::Dataset;
use tieout::yaml::{Node, Shape};
use tieout::{DiffRequest, Error, Input, Kept, Key, Result, Sides, StepReport, ValueType, metric};
use tieout_jobs::Job;

use super::job::{Expectations, LAUNCH, launch};
use super::{Action, Reach, Run, judged, part};
use crate::bind::Binder;
use crate::tree::{Fields, items};

const PHASES: [&str; 3] = ["map", "shuffle", "reduce"];

/// Lines, each of which is a key, or a key, a tab and a value.
type Lines = Vec<String>;

enum Given {
    Lines(Lines),
    /// The location of files.
    Files(String),
}

struct MapReduce {
    input: Given,
    mapper: Job,
    combiner: Option<Job>,
    reducer: Job,
    reducers: usize,
    within: Option<Duration>,
    /// The pairs after each of [`PHASES`].
    expected: [Option<Given>; 3],
    comparison: DiffRequest,
    out: Option<PathBuf>,
    scratch: PathBuf,
}

pub fn bind(node: &Node, binder: &Binder) -> Result<Box<dyn Action>> {
    let own = [
        "input",
        "mapper",
        "combiner",
        "reducer",
        "reducers",
        "within",
        "out",
        "after-map",
        "after-shuffle",
        "after-reduce",
    ];
    let fields = Fields::any(node, &own)?;
    let mut comparison = binder.comparison(fields, &[&own[..], &LAUNCH].concat())?;
    comparison.key = Key::of(["key"]);
    comparison.types.push(("key".to_owned(), ValueType::Text));
    let given = |node: &Node| {
        let line = |node: &Node| {
            Ok(if matches!(node.shape, Shape::List(_)) {
                binder.texts(node)?.join("\t")
            } else {
                binder.text(node, "a line")?
            })
        };
        Ok(match &node.shape {
            Shape::List(lines) => Given::Lines(lines.iter().map(line).collect::<Result<_>>()?),
            Shape::Mapping(pairs) => {
                let pairs =
                    pairs.iter().flat_map(|pair| items(&pair.value).iter().map(move |value| (&pair.name, value)));
                Given::Lines(pairs.map(|(key, value)| Ok(format!("{key}\t{}", line(value)?))).collect::<Result<_>>()?)
            }
            _ => Given::Files(binder.location(node)?),
        })
    };
    let [map, shuffle, reduce] = PHASES.map(|phase| fields.read(&format!("after-{phase}"), given));
    let out = fields.read("out", |node| {
        binder.path(node).and_then(|path| binder.may_change(&path.to_string_lossy()).map(|_| path))
    })?;
    Ok(Box::new(MapReduce {
        input: fields.needed("input", given)?,
        mapper: launch(fields.need("mapper")?, fields, binder)?,
        combiner: fields.read("combiner", |node| launch(node, fields, binder))?,
        reducer: launch(fields.need("reducer")?, fields, binder)?,
        reducers: fields.read("reducers", |node| binder.several(node))?.unwrap_or(3),
        within: fields.read("within", |node| binder.duration(node))?,
        expected: [map?, shuffle?, reduce?],
        comparison,
        out,
        scratch: binder.scratch.join(format!("mapreduce-{}", node.line)),
    }))
}

impl Given {
    /// Its lines, for each of its files.
    fn read(&self, run: &Run) -> Result<Vec<Lines>> {
        match self {
            Self::Lines(lines) => Ok(vec![lines.clone()]),
            Self::Files(location) => {
                let files = crate::drill::read_files(location, false, run.context())?.1;
                files.iter().map(|(name, bytes)| lines_of(bytes).map_err(|error| error.in_file(name))).collect()
            }
        }
    }
}

fn lines_of(bytes: &[u8]) -> Result<Lines> {
    let text = std::str::from_utf8(bytes).map_err(|_| Error::new("the lines are not UTF-8 text"))?;
    Ok(text.trim_start_matches('\u{feff}').lines().map(str::to_owned).collect())
}

fn pair(line: &str) -> (&str, &str) {
    line.split_once('\t').unwrap_or((line, ""))
}

/// The reducer that Hadoop's default partitioner gives a key of text.
fn partition(key: &str, reducers: usize) -> usize {
    let hash = key.bytes().fold(1i32, |hash, byte| hash.wrapping_mul(31).wrapping_add((byte as i8).into()));
    (hash & i32::MAX) as usize % reducers
}

fn sorted(mut lines: Lines) -> Lines {
    lines.sort_by(|a, b| pair(a).0.cmp(pair(b).0));
    lines
}

/// A run stops at a task that fails, with its report, or at an error.
type Stopped = Box<StepReport>;

impl MapReduce {
    /// One task: `job` over `lines`.
    fn task(&self, role: &str, job: &Job, lines: &[String], run: &Run) -> Result<Lines, Stopped> {
        let (stdin, stdout) = (self.scratch.join("in"), self.scratch.join("out"));
        let job = Job { stdin: Some(stdin.clone()), stdout: Some(stdout.clone()), ..job.clone() };
        let outcome =
            save(&stdin, lines).and_then(|()| Expectations::default().judge(&job.run(self.within, run.context())?));
        match part(&format!("the {role}"), outcome) {
            report if report.verdict > Some(tieout::Verdict::Warn) => Err(report.into()),
            _ => {
                let printed = Given::Files(stdout.display().to_string()).read(run);
                printed.map(|files| files.concat()).map_err(|error| part(&format!("the {role}"), Err(error)).into())
            }
        }
    }

    /// The pairs after each phase and the time that it took, with a map task for each of `splits`.
    fn job(
        &self,
        splits: &[&[String]],
        reducers: usize,
        combines: bool,
        run: &Run,
    ) -> Result<[(Lines, Duration); 3], Stopped> {
        let started = Instant::now();
        let mapped =
            splits.iter().map(|split| self.task("mapper", &self.mapper, split, run)).collect::<Result<Vec<_>, _>>()?;
        let map = (mapped.concat(), started.elapsed());

        let (started, mut partitions) = (Instant::now(), vec![Lines::new(); reducers]);
        // Hadoop promises no order among the values of one key.
        for lines in mapped.into_iter().rev() {
            let mut own = vec![Lines::new(); reducers];
            lines.into_iter().for_each(|line| own[partition(pair(&line).0, reducers)].push(line));
            for (all, lines) in partitions.iter_mut().zip(own).filter(|(_, lines)| !lines.is_empty()) {
                all.extend(match self.combiner.as_ref().filter(|_| combines) {
                    Some(combiner) => self.task("combiner", combiner, &with_tabs(sorted(lines)), run)?,
                    None => lines,
                });
            }
        }
        let partitions: Vec<Lines> = partitions.into_iter().map(sorted).map(with_tabs).collect();
        let shuffle = (partitions.concat(), started.elapsed());

        // Hadoop starts the program only for a partition that has a pair.
        let (started, filled) = (Instant::now(), partitions.iter().filter(|lines| !lines.is_empty()));
        let reduced =
            filled.map(|lines| self.task("reducer", &self.reducer, lines, run)).collect::<Result<Vec<_>, _>>()?;
        Ok([map, shuffle, (reduced.concat(), started.elapsed())])
    }

    fn compare(&self, sides: [(&str, &[String]); 2], run: &Run) -> Result<StepReport> {
        let [source, target] = sides.map(|(name, lines)| {
            let fields = ["key", "value"].map(tieout::column::undeclared).into();
            let mut kept = Kept::new(Input::new(name, "hadoop"), fields, run.context());
            let (keys, values): (Vec<_>, Vec<_>) = lines.iter().map(|line| pair(line)).unzip();
            kept.push([keys, values].map(|texts| Arc::new(StringArray::from(texts)) as ArrayRef).into())?;
            Ok::<Arc<dyn Dataset>, Error>(Arc::new(kept))
        });
        run.compare(&self.comparison, Sides { source: source?, target: target? })
    }

    fn parts(&self, files: &[Lines], parts: &mut Vec<StepReport>, run: &Run) -> Result<(), Stopped> {
        let whole: Vec<&[String]> = files.iter().map(Vec::as_slice).collect();
        let phases = self.job(&whole, 1, true, run)?;
        for ((phase, expected), (lines, elapsed)) in PHASES.iter().zip(&self.expected).zip(&phases) {
            let against = |expected: &Given| {
                self.compare(
                    [
                        ("the expected pairs", &expected.read(run)?.concat()),
                        (&format!("the pairs after {phase}"), lines),
                    ],
                    run,
                )
            };
            let mut report = part(phase, expected.as_ref().map_or(Ok(judged(Vec::new())), against));
            report.seconds = elapsed.as_secs_f64();
            report.metrics.insert(metric::ROWS.to_owned(), lines.len() as f64);
            parts.push(report);
        }
        let reduced = &phases[2].0;
        self.out.iter().try_for_each(|out| save(out, reduced)).map_err(|error| part("out", Err(error)))?;

        let splits: Vec<_> =
            files.iter().flat_map(|lines| lines.chunks(lines.len().div_ceil(self.reducers).max(1))).collect();
        let several = format!("{} mappers and reducers", self.reducers);
        let others = [(&*several, &splits, self.reducers, true), ("no combiner", &whole, 1, false)];
        for (name, splits, reducers, combines) in others.into_iter().take(1 + usize::from(self.combiner.is_some())) {
            let (started, [.., (other, _)]) = (Instant::now(), self.job(splits, reducers, combines, run)?);
            let sides = [("the output of one reducer", &reduced[..]), (&format!("the output with {name}"), &other)];
            let mut report = part(name, self.compare(sides, run));
            report.seconds = started.elapsed().as_secs_f64();
            parts.push(report);
        }
        Ok(())
    }
}

/// Lines as Hadoop gives them to a reducer, with a tab after a key that has no value.
fn with_tabs(mut lines: Lines) -> Lines {
    lines.iter_mut().filter(|line| !line.contains('\t')).for_each(|line| line.push('\t'));
    lines
}

fn save(path: &Path, lines: &[String]) -> Result<()> {
    crate::drill::write_file(path, lines.iter().flat_map(|line| [line, "\n"]).collect::<String>().as_bytes())
}

impl Action for MapReduce {
    fn run(&self, run: &mut Run) -> Result<Vec<StepReport>> {
        let mut parts = Vec::new();
        let stopped = self.parts(&self.input.read(run)?, &mut parts, run).err();
        Ok(parts.into_iter().chain(stopped.map(|report| *report)).collect())
    }

    fn reach(&self) -> Reach {
        Reach::Test
    }
}

#[cfg(test)]
mod tests {
    /// `new Text(key).hashCode()` starts at 1, and takes bytes as signed.
    #[test]
    fn keys_go_where_hadoop_sends_them() {
        assert_eq!(
            [("a", 1000), ("ab", 10_000), ("é", 1000)].map(|(key, of)| super::partition(key, of)),
            [128, 4066, 631]
        );
    }
}
