//! What all checks of one run share.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use tieout_dataset::{Context, Dataset, Needs, View, spool_only};
use tieout_diff::masked_by;
use tieout_model::rules::{Declared, Drift, Reference, Rule, Scalar, ValueRule};
use tieout_model::{CheckRequest, Error, Result, ValueType, names, variables};
use tieout_sql::shared::at_instant;
use tieout_values::calendar::Zone;
use tieout_values::text::iso_stamp;

use crate::cluster::Away;
use crate::column::{Column, Source};
use crate::others::{OWN_NAME, Others};
use crate::{Opener, RuleFile};

pub struct Run<'a> {
    pub request: &'a CheckRequest,
    pub file: &'a RuleFile,
    /// The rows under test.
    pub data: Source,
    /// The same as SQL reads them, with the types that the rules give.
    pub typed: Arc<dyn Dataset>,
    pub others: Others<'a>,
    /// The checks as they were written.
    pub declared: Vec<Declared>,
    /// The same with the environment and the clock filled in.
    pub checks: Vec<Result<Declared>>,
    /// The type that the rules give each column, by its name.
    types: HashMap<String, ValueType>,
    pub mask: &'a [String],
    /// The indices of the masked columns.
    pub masked: Vec<usize>,
    /// The time of the run, in nanoseconds.
    pub now: i128,
    /// The cluster that has the rows, if they are checked there.
    pub away: Option<&'a Away<'a>>,
    pub context: &'a Context,
}

impl<'a> Run<'a> {
    pub fn new(
        request: &'a CheckRequest,
        file: &'a RuleFile,
        dataset: Arc<dyn Dataset>,
        open: Opener<'a>,
        mask: &'a [String],
        context: &'a Context,
    ) -> Result<Self> {
        let declared = file.declared();
        if declared.is_empty() {
            let error = Error::new("the rules declare no check").help("list some under `columns` or `checks`");
            return Err(file.locate(None, error));
        }
        let needs = if dataset.remote().is_some() { file.needs(request, mask) } else { Needs::all() };
        let mut wanted = needs.of(&*dataset);
        // A server may leave out rows that the filter would, unless others can refer to them.
        if let Some(filter) = request.data.filter.as_deref().filter(|_| dataset.remote().is_some())
            && !declared.iter().any(refers_to_own)
        {
            wanted.tests = tieout_sql::wanted_by(filter, dataset.schema())?.tests;
        }
        let whole = crate::needs::filled_in(spool_only(dataset, &wanted, context)?, &declared, mask, context)?;
        let data = Source::new(only_where(&whole, request.data.filter.as_deref(), mask, context)?)?;
        let now = time_of_run(request.as_of.as_deref(), data.habits.zone.as_ref())?;
        let mut masked = Vec::new();
        for name in mask {
            data.column(name)?;
            masked.extend(masked_by(name, whole.schema()));
        }
        let typed = |check: &Declared| Some((data.find(check.columns.first()?)?.name, own_type(check)?));
        let types: HashMap<_, _> =
            declared.iter().rev().filter(|check| check.when.is_none()).filter_map(typed).collect();
        let checks = declared.iter().map(|check| filled_in(check.clone(), now)).collect();
        let typed = tieout_sql::expecting(data.dataset.clone(), |index| types.get(&data.names[index]).copied());
        let others = Others::new(file, whole, open);
        Ok(Self { request, file, data, typed, others, declared, checks, types, mask, masked, now, away: None, context })
    }

    /// Puts other rows, which have the same columns, under test.
    pub fn turn_to(&mut self, rows: Arc<dyn Dataset>) -> Result<()> {
        self.data = Source::new(rows.clone())?;
        self.typed = tieout_sql::expecting(rows, |index| self.types.get(&self.data.names[index]).copied());
        Ok(())
    }

    /// The type that the rules give `column`, as `check` sees it.
    pub fn type_of(&self, column: &Column, check: &Declared) -> Option<ValueType> {
        own_type(check).or(self.types.get(&column.name).copied())
    }

    /// Whether `text` could name a masked column, and so hold one of its values.
    pub fn mentions_masked(&self, text: &str) -> bool {
        self.masked.iter().any(|&column| names::loose(text).contains(&names::loose(&self.data.names[column])))
    }
}

/// The instant that `--as-of` names in a `zone`, or else the present one, in nanoseconds.
pub fn time_of_run(as_of: Option<&str>, zone: Option<&Zone>) -> Result<i128> {
    let Some(text) = as_of else {
        return Ok(SystemTime::now().duration_since(UNIX_EPOCH).map_err(Error::internal)?.as_nanos() as i128);
    };
    let refusal = || Error::new(format!("`{text}` is not a date or a time")).help("write it like 2024-03-31T06:00:00Z");
    iso_stamp(text.as_bytes()).map(|stamp| stamp.instant(zone)).ok_or_else(refusal)
}

/// The rows of `dataset` for which a SQL condition is true, or all if there is none.
pub fn only_where(
    dataset: &Arc<dyn Dataset>,
    condition: Option<&str>,
    mask: &[String],
    context: &Context,
) -> Result<Arc<dyn Dataset>> {
    let Some(condition) = condition else { return Ok(dataset.clone()) };
    let rows = tieout_sql::select_rows(dataset, condition, mask, context)?;
    Ok(Arc::new(View::whole(dataset.clone()).only(Some(Arc::new(rows)))))
}

pub fn refers_to_own(check: &Declared) -> bool {
    matches!(&check.rule, Rule::References(Reference { data, .. }) | Rule::Drift(Drift { data, .. }) if data == OWN_NAME)
}

fn own_type(check: &Declared) -> Option<ValueType> {
    let Rule::Values(rules) = &check.rule else { return None };
    rules.iter().find_map(|rule| if let ValueRule::Type(value_type) = rule { Some(*value_type) } else { None })
}

/// `check` with the value of each `${VAR}` in its SQL and its values, and with the time in its SQL.
pub fn filled_in(mut check: Declared, now: i128) -> Result<Declared> {
    let (mut sql, mut scalars): (Vec<&mut String>, Vec<&mut Scalar>) = (check.when.iter_mut().collect(), Vec::new());
    let mut bounds = None;
    match &mut check.rule {
        Rule::Row(text) | Rule::Table(text) => sql.push(text),
        Rule::Sql(text, value) => {
            sql.push(text);
            bounds = value.as_mut();
        }
        Rule::References(reference) => sql.extend(&mut reference.filter),
        Rule::Rows(limits) | Rule::Distinct(limits) => bounds = Some(limits),
        Rule::NoGaps(scalar) | Rule::Freshness(scalar) => scalars.push(scalar),
        Rule::Quantile(quantile) => scalars.extend(quantile.min.iter_mut().chain(&mut quantile.max)),
        Rule::Drift(drift) => scalars.push(&mut drift.max),
        Rule::Values(rules) => {
            use ValueRule::*;
            scalars.extend(rules.iter_mut().flat_map(|rule| match rule {
                In(members) | NotIn(members) => &mut members[..],
                Min(bound) | Max(bound) | Above(bound) | Below(bound) => std::slice::from_mut(bound),
                _ => &mut [],
            }));
        }
        _ => {}
    }
    let limits = bounds.into_iter().flat_map(|b| [&mut b.equals, &mut b.min, &mut b.max, &mut b.above, &mut b.below]);
    for scalar in scalars.into_iter().chain(limits.flatten()) {
        scalar.0 = variables::expand(scalar)?;
    }
    for text in sql {
        *text = at_instant(&variables::expand(text)?, now);
    }
    Ok(check)
}
