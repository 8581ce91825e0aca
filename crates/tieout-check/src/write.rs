//! The files of a run: every failure, and the rows that passed. None is put in place until all are complete.

use std::path::PathBuf;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, StringArray, new_null_array};
use arrow::datatypes::{DataType, Field, Schema};
use tieout_dataset::{Batch, RowSet, ScanRequest, in_order};
use tieout_diff::display_names;
use tieout_files::write::{Output, TableWriter};
use tieout_model::{CheckReport, CheckRequest, Error, MASKED, Result};

use crate::RuleFile;
use crate::outcome::Outcome;
use crate::results::{is_hidden, union};
use crate::run::Run;

/// The file that a folder of breaks has.
pub const FAILED_FILE: &str = "failed.parquet";

fn failed_path(request: &CheckRequest) -> Option<PathBuf> {
    request.breaks.as_ref().map(|folder| folder.join(FAILED_FILE))
}

/// An error if a file of the run would replace the rules, one of `inputs`, or the other file.
pub fn refuse_inputs<'a>(
    request: &CheckRequest,
    rules: &'a RuleFile,
    inputs: impl IntoIterator<Item = &'a str>,
) -> Result<()> {
    let inputs: Vec<&str> = inputs.into_iter().chain(rules.path.iter().filter_map(|path| path.to_str())).collect();
    let paths: Vec<PathBuf> = failed_path(request).into_iter().chain(request.out.clone()).collect();
    if let [failed, out] = &paths[..]
        && std::path::absolute(failed).ok() == std::path::absolute(out).ok()
    {
        return Err(Error::new("--out names the file that --breaks writes").help("choose another name"));
    }
    paths.iter().try_for_each(|path| tieout_files::write::refuse_inputs(path, inputs.iter().copied()))
}

/// The files, started before the scan so that a wrong name wastes no time.
pub struct Files {
    failed: Option<TableWriter>,
    passed: Option<TableWriter>,
}

fn text(name: &str) -> Field {
    Field::new(name, DataType::Utf8, true)
}

/// The data's columns as they are written.
fn data_fields(run: &Run) -> Vec<Field> {
    let fields = run.data.dataset.schema().fields().iter().enumerate();
    fields
        .map(|(at, field)| if run.masked.contains(&at) { text(field.name()) } else { field.as_ref().clone() })
        .collect()
}

fn data_columns(run: &Run, batch: Batch) -> Vec<ArrayRef> {
    let masked = Arc::new(StringArray::new_repeated(MASKED, if run.masked.is_empty() { 0 } else { batch.len() }));
    let columns = batch.columns.into_iter().enumerate();
    columns.map(|(at, array)| if run.masked.contains(&at) { masked.clone() } else { array }).collect()
}

impl Files {
    pub fn create(run: &Run) -> Result<Self> {
        let own = [text("_check"), text("_file"), Field::new("_line", DataType::Int64, true), text("_detail")];
        let schema = Schema::new(own.into_iter().chain(data_fields(run)).collect::<Vec<_>>());
        let fields = schema.fields().iter().zip(display_names(&schema));
        let fields = fields.map(|(field, name)| field.as_ref().clone().with_name(name)).collect();
        let failed = failed_path(run.request).map(|path| TableWriter::create(&path, fields, run.context));
        let passed = run.request.out.as_ref().map(|path| TableWriter::create(path, data_fields(run), run.context));
        Ok(Self { failed: failed.transpose()?, passed: passed.transpose()? })
    }

    /// Writes the files, and names them in the `report`. All positions lie below `end`.
    pub fn write(
        self,
        run: &Run,
        outcomes: &[Result<Outcome>],
        (broken, end): (&RowSet, u64),
        report: &mut CheckReport,
    ) -> Result<()> {
        refuse_inputs(run.request, run.file, run.others.locations().iter().map(String::as_str))?;
        let mut outputs = Vec::new();
        if let Some(mut writer) = self.failed {
            run.context.progress().begin("writing failures", 0);
            write_rows(&mut writer, run, outcomes, report, end)?;
            write_others(&mut writer, run, outcomes, report)?;
            outputs.push(writer.finish()?);
            report.breaks = run.request.breaks.as_ref().map(|folder| folder.display().to_string());
        }
        match self.passed {
            Some(_) if outcomes.iter().any(Result::is_err) => {
                report.warnings.push("The rows that passed were not written, since a check could not be run.".into());
            }
            Some(mut writer) => {
                run.context.progress().begin("writing rows", report.row_count);
                in_order(&*run.data.dataset, ScanRequest::all(&*run.data.dataset, run.context), |batch| {
                    let batch = batch.without_blank()?;
                    let sound = |&row: &u32| !broken.contains(batch.positions.get(row as usize));
                    let rows: Vec<u32> = (0..batch.len() as u32).filter(sound).collect();
                    writer.write(&data_columns(run, batch.take(&rows)?)).map(|()| true)
                })?;
                outputs.push(writer.finish()?);
                report.out = run.request.out.as_ref().map(|path| path.display().to_string());
            }
            None => {}
        }
        Output::commit_all(outputs)
    }
}

/// Each row of the data once for each check that it fails, in the data's order.
fn write_rows(
    writer: &mut TableWriter,
    run: &Run,
    outcomes: &[Result<Outcome>],
    report: &CheckReport,
    end: u64,
) -> Result<()> {
    let sets =
        outcomes.iter().enumerate().filter_map(|(at, outcome)| Some((at, outcome.as_ref().ok()?.failed_rows()?)));
    let (sets, dataset): (Vec<_>, _) = (sets.collect(), &*run.data.dataset);
    if sets.iter().all(|set| set.1.iter().next().is_none()) {
        return Ok(());
    }
    let all = union(sets.iter().map(|set| set.1), end);
    in_order(dataset, ScanRequest::all(dataset, run.context).only(&all), |batch| {
        let failing = |(row, position): (usize, u64)| {
            sets.iter().filter(move |set| set.1.contains(position)).map(move |set| (row as u32, set.0))
        };
        let failures: Vec<(u32, usize)> = batch.positions.iter().enumerate().flat_map(failing).collect();
        for failures in failures.chunks(run.context.batch_rows) {
            let rows = batch.take(&failures.iter().map(|failure| failure.0).collect::<Vec<_>>())?;
            let places: Vec<_> = rows.positions.iter().map(|position| dataset.place(position)).collect();
            let files = places.iter().map(|place| place.file.as_ref().unwrap_or(&report.data.name));
            let own: [ArrayRef; 4] = [
                Arc::new(StringArray::from_iter_values(failures.iter().map(|failure| &report.checks[failure.1].name))),
                Arc::new(StringArray::from_iter_values(files)),
                Arc::new(Int64Array::from_iter_values(places.iter().map(|place| place.line as i64))),
                Arc::new(StringArray::new_null(rows.len())),
            ];
            writer.write(&own.into_iter().chain(data_columns(run, rows)).collect::<Vec<_>>())?;
        }
        Ok(true)
    })
}

/// The failures that are no row of the data, each with its `_detail`.
fn write_others(writer: &mut TableWriter, run: &Run, outcomes: &[Result<Outcome>], report: &CheckReport) -> Result<()> {
    let fields = data_fields(run);
    for ((outcome, result), check) in outcomes.iter().zip(&report.checks).zip(&run.declared) {
        let mut write = |details: &mut dyn Iterator<Item = &str>| {
            let hidden = is_hidden(run, check);
            let details: StringArray = details.map(|detail| Some(if hidden { MASKED } else { detail })).collect();
            let rows = arrow::array::Array::len(&details);
            let own: [ArrayRef; 4] = [
                Arc::new(StringArray::new_repeated(&result.name, rows)),
                Arc::new(StringArray::new_null(rows)),
                Arc::new(Int64Array::new_null(rows)),
                Arc::new(details),
            ];
            let nothing = fields.iter().map(|field| new_null_array(field.data_type(), rows));
            writer.write(&own.into_iter().chain(nothing).collect::<Vec<_>>())
        };
        let Ok(outcome) = outcome else { continue };
        match outcome.listing() {
            Some(listing) => listing.lines().try_for_each(|lines| write(&mut lines?.lines()))?,
            None if outcome.failed_rows().is_none() && outcome.counts(0).0 > 0 => {
                write(&mut [result.detail.as_deref().unwrap_or(&result.rule)].into_iter())?;
            }
            None => {}
        }
    }
    Ok(())
}
