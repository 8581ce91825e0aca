//! Holding a draft against its rules, as `tieout check` would, before it takes its place.

use tieout_check::{Opener, RuleFile};
use tieout_dataset::Context;
use tieout_model::rules::{Declared, Rule, Severity};
use tieout_model::{CheckReport, CheckRequest, CheckResult, Error, Generated, Result, Verdict};

use crate::INVALID;
use crate::target::Layout;

/// A Parquet file of more rows is held only against the rules that its rows were not made to keep. Any other format may
/// change what a value means, and so is always held against all.
const FULLY_CHECKED: u64 = 200_000;

/// The rows of a draft that are meant to keep the rules.
pub fn valid_rows() -> String {
    format!("{INVALID} is null")
}

/// An error unless the valid rows at the request's location keep the rules, of which some are `proven`.
pub fn verify(
    file: &RuleFile,
    mut request: CheckRequest,
    proven: &[bool],
    findings: &mut Generated,
    open: Opener,
    context: &Context,
) -> Result<()> {
    let (mut file, declared) = (file.clone(), file.declared());
    let labels = findings.columns.iter().any(|name| name == INVALID);
    let is_trusted = findings.row_count > FULLY_CHECKED && Layout::of(findings.out.as_ref()) == Layout::Parquet;
    let is_settled = |(check, proven): (&Declared, &bool)| {
        ((*proven && is_trusted) || (labels && check.rule == Rule::Only)).then(|| check.name.clone())
    };
    file.left_out.extend(declared.iter().zip(proven).filter_map(is_settled));
    if file.declared().is_empty() || findings.row_count == 0 {
        return Ok(());
    }
    (request.examples, request.allow_empty) = (0, true);
    let dataset = open(&request.data)?;
    let run = |request: &CheckRequest| -> Result<CheckReport> {
        let report = tieout_check::check(request, &file, dataset.clone(), open, &[], context)?;
        report.check().cloned().ok_or_else(|| Error::internal("the check gave no findings"))
    };
    let whole = run(&request)?;
    request.data.filter = labels.then(valid_rows);
    let valid = if labels { run(&request)? } else { whole.clone() };

    for result in &valid.checks {
        let line = declared.iter().find(|check| check.name == result.name).and_then(|check| check.line);
        let detail =
            result.detail.as_ref().filter(|_| context.mask.is_empty()).map_or(String::new(), |it| format!(": {it}"));
        let said = format!("the rows do not keep `{}`{detail}", result.name);
        let skip = format!("leave it out with --skip '{}'", result.name);
        match (&result.error, result.verdict) {
            (Some(error), _) => {
                let said = Error::new(format!("`{}` cannot be checked: {}", result.name, error.message));
                return Err(file.locate(line, said.help(error.help.clone().unwrap_or(skip))));
            }
            (_, Verdict::Fail) => {
                let help = format!(
                    "say how to draw its columns under `generate`, try other --rows or another format, or {skip}"
                );
                return Err(file.locate(line, Error::new(said).help(help)));
            }
            (_, Verdict::Warn) if result.evaluated_rows == Some(0) => {
                findings.notes.push(format!("{} applies to no valid row", result.name))
            }
            (_, Verdict::Warn) if result.severity == Severity::Warn => findings.warnings.push(said),
            _ => {}
        }
    }
    if !valid.warnings.is_empty() {
        findings.notes.push("some rows are NULL in every column, which this format shows as blank".into());
    }
    for (after, before) in whole.checks.iter().zip(&valid.checks).filter(|_| labels) {
        let meant = findings.invalid.iter().find(|rule| rule.name == after.name).map_or(0, |rule| rule.rows);
        let failed = |result: &CheckResult| result.failed_rows.unwrap_or(u64::from(result.verdict >= Verdict::Fail));
        if failed(after) != failed(before) + meant {
            let (name, more) = (&after.name, failed(after).saturating_sub(failed(before)));
            findings.warnings.push(match after.failed_rows {
                Some(_) => format!("in this file {more} of the invalid rows fail {name}, where {meant} should"),
                None => format!("with the invalid rows, the table also fails {name}"),
            });
        }
    }
    Ok(())
}
