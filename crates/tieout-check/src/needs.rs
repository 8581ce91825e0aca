//! The columns that rules speak of.

use std::sync::Arc;

use arrow::datatypes::Schema;
use tieout_dataset::{Context, Dataset, Needs};
use tieout_model::rules::{Declared, Rule};
use tieout_model::{CheckRequest, Result, names};
use tieout_values::found::Found;

use crate::RuleFile;

impl RuleFile {
    /// The columns that a check may read, of the data under test and of any other.
    pub fn needs(&self, request: &CheckRequest, mask: &[String]) -> Needs {
        // Files have whole rows, and a contract that is not yet fitted has no rules.
        let is_whole = request.out.is_some() || request.breaks.is_some() || self.declared().is_empty();
        let Some(checks) = self.filled_in(0).ok().filter(|_| !is_whole) else { return Needs::all() };
        let mut needs = Needs::none().and(mask).and(&request.data.filter);
        for check in &checks {
            let of_schema = matches!(check.rule, Rule::Present | Rule::Absent | Rule::Only | Rule::InOrder);
            needs = if of_schema { needs.looking_up(&check.columns) } else { needs.and(own_columns(check)) };
            let sql = match &check.rule {
                Rule::Row(sql) | Rule::Table(sql) => Some(format!("SELECT ({sql}\n)")),
                Rule::Sql(query, _) => Some(query.clone()),
                _ => None,
            };
            if sql.as_deref().is_some_and(tieout_sql::implies_columns) {
                return Needs::all();
            }
            needs = match (needs.and(&check.when).and(sql), &check.rule) {
                (needs, Rule::References(to)) => {
                    needs.and(&to.column).and(to.columns.as_deref().unwrap_or_default()).and(&to.filter)
                }
                (needs, Rule::Drift(from)) => needs.and(&from.column),
                (needs, _) => needs,
            };
        }
        needs
    }
}

/// The columns under test that a check names outside its SQL.
fn own_columns(check: &Declared) -> impl Iterator<Item = &String> {
    let more = match &check.rule {
        Rule::Order(_, along) => along.iter().collect(),
        Rule::NoOverlap(ranges) => vec![&ranges.from, &ranges.to],
        _ => Vec::new(),
    };
    check.columns.iter().chain(&check.by).chain(more)
}

/// `dataset`, with the columns that `checks` and `mask` name if it has neither columns nor rows, as an empty JSON list.
pub fn filled_in(
    dataset: Arc<dyn Dataset>,
    checks: &[Declared],
    mask: &[String],
    context: &Context,
) -> Result<Arc<dyn Dataset>> {
    if !dataset.schema().fields().is_empty() {
        return Ok(dataset);
    }
    // The rule about their order gives them that.
    let (ordered, others): (Vec<_>, Vec<_>) = checks.iter().partition(|check| check.rule == Rule::InOrder);
    let expected = ordered.into_iter().chain(others).filter(|check| check.rule != Rule::Absent);
    let mut seen = std::collections::HashSet::new();
    let named = expected.flat_map(own_columns).chain(mask).filter(|name| seen.insert(names::loose(name)));
    let schema = Schema::new(named.map(|name| Found::default().field(name)).collect::<Vec<_>>());
    tieout_diff::filled_in(&dataset, &Arc::new(schema), context)
}
