//! One table from rules.

use std::sync::Mutex;

use arrow::array::new_null_array;
use arrow::datatypes::{DataType, Field};
use tieout_check::Sieve;
use tieout_dataset::Context;
use tieout_dataset::storage::lock;
use tieout_files::write::{Output, Part};
use tieout_model::words::{count, counted};
use tieout_model::{CheckRequest, Error, GenerateRequest, Generated, Result};

use crate::draw::Rows;
use crate::plan::Plan;
use crate::settle::{Maker, Seen};
use crate::target::Volume;
use crate::{INVALID, Table, invalid, levels};

/// The rows of a table where nothing says how many.
const USUAL_ROWS: u64 = 1000;

/// How many valid rows a table has before any covering array is known: those asked for, or what its rules suggest.
pub fn planned_rows(plan: &Plan, table: &Table, request: &GenerateRequest) -> Result<u64> {
    let bounds = || Plan::row_bounds(&plan.checks);
    let least = bounds().map(|bound| bound.1).max().unwrap_or(0);
    let most = bounds().map(|bound| bound.2).min().unwrap_or(u64::MAX);
    let rows = table.rows.unwrap_or(if request.strength.is_some() { least } else { USUAL_ROWS.min(most).max(least) });
    within_bounds(plan, rows).map(|()| rows)
}

fn within_bounds(plan: &Plan, rows: u64) -> Result<()> {
    let Some((check, least, most)) = Plan::row_bounds(&plan.checks).find(|bound| !(bound.1..=bound.2).contains(&rows))
    else {
        return Ok(());
    };
    let wanted = if rows < least { format!("at least {}", count(least)) } else { format!("at most {}", count(most)) };
    let error = Error::new(format!("{} would break `{}`, which wants {wanted}", counted(rows, "row"), check.name));
    Err(plan.file.locate(check.line, error.help(format!("ask for other --rows, or give --skip '{}'", check.name))))
}

/// Writes the draft of a table.
pub fn write(
    plan: &mut Plan,
    table: &Table,
    (request, judged): (&GenerateRequest, &CheckRequest),
    findings: &mut Generated,
    context: &Context,
) -> Result<Output> {
    let mut fields = plan.fields();
    fields.extend(request.invalid.then(|| Field::new(INVALID, DataType::Utf8, true)));
    let writer = table.writer(fields, findings, context)?;
    Sieve::with(judged, plan.file, plan.blank(), context, |sieve| {
        let mut rows = planned_rows(plan, table, request)?;
        let mut array = levels::Array::default();
        if let Some(strength) = request.strength {
            plan.fit(rows, 0)?;
            array = levels::array(plan, sieve, strength, rows.max(1), context)?;
            if table.rows.is_none() && rows > array.rows.len() as u64 {
                plan.notes.push(format!("a rule wants {} rows, so more were drawn", count(rows)));
            }
            rows = table.rows_with(array.rows.len(), rows)?;
            within_bounds(plan, rows)?;
        }
        let breaches = if request.invalid { plan.breaches()? } else { Vec::new() };
        plan.fit(rows, invalid::most_rows(&breaches))?;
        let bytes = plan.roots.iter().map(|&root| plan.bytes(root)).fold(0, u64::saturating_add);
        let volume = Volume::new(rows, bytes, plan.layout).map_err(|error| plan.file.locate(None, error))?;
        // Keys that are kept apart by a record of earlier rows need the rows in order.
        let is_serial = !plan.uniques.is_empty();
        if let Some(unique) = plan
            .uniques
            .first()
            .filter(|_| rows.saturating_mul(24 * plan.uniques.len() as u64) > context.memory_limit.max(8 << 20) as u64)
        {
            let check = &plan.checks[unique.check];
            let error = Error::new(format!(
                "keeping `{}` for {} takes more memory than there is",
                check.name,
                counted(rows, "row")
            ));
            return Err(plan
                .file
                .locate(check.line, error.help("raise --memory-limit, or make one of its columns unique by itself")));
        }

        let (plan, seen, broken) = (&*plan, Mutex::new(Seen::new(plan)), Mutex::new(Vec::new()));
        let maker = Maker { plan, sieve, context };
        let batch = |numbers: std::ops::Range<u64>| {
            let mut rows = Rows::new(numbers.clone(), plan);
            for (row, picks) in array.rows.iter().skip(numbers.start as usize).take(rows.numbers.len()).enumerate() {
                picks.iter().for_each(|&(node, pick)| rows.set(node, row, pick));
            }
            let (count, mut seen) = (rows.numbers.len(), is_serial.then(|| lock(&seen)));
            let mut columns = maker.valid(rows, seen.as_deref_mut())?;
            columns.extend(request.invalid.then(|| new_null_array(&DataType::Utf8, count)));
            context.progress().advance(count);
            Ok(columns)
        };
        let part = |number: usize| -> Result<Part> {
            let mut part = volume.batches(number).map(batch).collect::<Result<Part>>()?;
            if request.invalid && number + 1 == volume.parts() {
                let (batches, rules) = maker.invalid(&breaches, rows, &mut lock(&seen))?;
                part.extend(batches);
                *lock(&broken) = rules;
            }
            Ok(part)
        };
        let output = writer.write_parts(volume.parts(), &volume.context(is_serial, context), part)?;
        findings.invalid = std::mem::take(&mut lock(&broken));
        findings.row_count = rows + findings.invalid.iter().map(|rule| rule.rows).sum::<u64>();
        (findings.covering, findings.notes) = (array.findings.clone(), plan.notes.clone());
        Ok(output)
    })
}
