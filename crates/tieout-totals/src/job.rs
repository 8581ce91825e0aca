//! A request resolved against two schemas. Columns pair as they do in a diff.

use tieout_dataset::Context;
use tieout_diff::{Origin, Path, Plan, Spellings, display_names};
use tieout_model::{DiffRequest, Error, Key, Result, Side, Sides, TotalsRequest, ValueType};
use tieout_values::column::{Kind, type_name};
use tieout_values::{Habits, Pairing};

use crate::Added;
use crate::leg::Rejects;

/// What is totalled in a column, beside its NULLs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Nothing.
    Counted,
    /// Whatever numbers it turns out to hold, since no side says what it holds.
    Open,
    /// Its numbers. A side is declared to hold nothing else.
    Declared,
    /// Its numbers. The user said that it holds nothing else.
    Numbers,
}

impl Role {
    pub fn is_summed(self) -> bool {
        self != Role::Counted
    }
}

pub struct Job<'a> {
    pub request: &'a TotalsRequest,
    pub plan: Plan,
    /// The columns that make the groups.
    pub by: Vec<usize>,
    /// The columns that `--sum` names.
    pub sum: Vec<usize>,
    pub roles: Vec<Role>,
    /// For each leg, the groups that a cluster has added up.
    pub added: [Option<&'a Added>; 3],
}

impl<'a> Job<'a> {
    pub fn new(request: &'a TotalsRequest, mask: &[String], origins: Sides<Origin>, context: &Context) -> Result<Self> {
        let named = [&request.by[..], &request.sum[..]].concat();
        refuse_unreachable(&named, &request.ignore, &origins.source)?;
        let mut pairs = DiffRequest::new("", "");
        (pairs.key, pairs.map, pairs.types) = (Key::None, request.map.clone(), request.types.clone());
        (pairs.columns, pairs.ignore) = (request.columns.clone(), request.ignore.clone());
        (pairs.abs_tol, pairs.rel_tol) = (request.abs_tol.clone(), request.rel_tol.clone());
        let (plan, mut by) = Plan::with_columns(&pairs, &named, mask, origins, context)?;
        let sum = by.split_off(request.by.len());

        let mut job = Self { request, plan, by, sum, roles: Vec::new(), added: [None; 3] };
        for column in 0..job.plan.columns.len() {
            let role = job.settle_role(column)?;
            job.roles.push(role);
        }
        Ok(job)
    }

    fn settle_role(&mut self, index: usize) -> Result<Role> {
        let column = &mut self.plan.columns[index];
        let fields = self.plan.views.as_ref().map(|view| view.schema().field(index));
        let is_typed = matches!(column.rules.value_type, Some(ValueType::Integer | ValueType::Number));
        if self.sum.contains(&index) {
            let name = column.name();
            let may_hold_numbers =
                |kind: Kind| kind.is_number() || kind.is_text() || [Kind::Null, Kind::Mixed].contains(&kind);
            if let Some(side) = Side::BOTH.into_iter().find(|&side| !may_hold_numbers(Kind::of(fields[side]))) {
                let declared = type_name(fields[side]).unwrap_or_default();
                return Err(Error::new(format!("the column `{name}` holds {declared}, so it has no sum"))
                    .in_file(self.plan.views[side].input().name)
                    .help("leave it out of --sum; its NULLs are counted all the same"));
            }
            if column.rules.value_type.is_some() && !is_typed {
                return Err(Error::new(format!("--type says that `{name}` holds no numbers, so it has no sum"))
                    .help("leave it out of --sum, or out of --type"));
            }
            column.rules.value_type.get_or_insert(ValueType::Number);
            return Ok(Role::Numbers);
        }
        let habits = Habits::default();
        let form = Pairing::new(fields, &column.rules, Sides::from_fn(|_| &habits)).form;
        let kinds = fields.map(Kind::of);
        Ok(match () {
            () if !self.sum.is_empty() || self.by.contains(&index) || !form.holds_numbers() => Role::Counted,
            () if is_typed => Role::Numbers,
            () if kinds.iter().any(|kind| kind.is_number()) => Role::Declared,
            () => Role::Open,
        })
    }

    /// The pairing of each column. No tolerance applies to those that make the groups.
    pub fn pairings(&self, spellings: &Spellings, flipped: bool, rejects: Option<&Rejects>) -> Vec<Pairing> {
        let keys: Vec<usize> = self.by.iter().copied().filter(|column| !self.sum.contains(column)).collect();
        let mut pairings = spellings.pairings(&keys, flipped);
        rejects
            .into_iter()
            .flat_map(Rejects::undeclared)
            .for_each(|column| pairings[column].form.take_empty_for_null());
        pairings
    }
}

/// An error if a column that makes groups or is to be summed lies in a list, or is ignored.
fn refuse_unreachable(named: &[String], ignored: &[String], source: &Origin) -> Result<()> {
    let schema = source.dataset.schema();
    let columns = display_names(schema);
    let find = |name: &String| Path::find(name, schema, &columns);
    for (name, path) in named.iter().filter_map(|name| Some((name, find(name)?))) {
        if path.in_list {
            return Err(Error::new(format!("`{name}` lies inside a list, where --by and --sum do not reach"))
                .help("make one row of each element first, with tieout sql and unnest"));
        }
        if ignored.iter().filter_map(find).any(|other| other.selector() == path.selector()) {
            return Err(Error::new(format!("`{name}` is named in --by or --sum, so it cannot be ignored")));
        }
    }
    Ok(())
}
