//! The datasets that are added up, each with the forms of its columns.

use std::sync::Arc;

use tieout_dataset::survey::{habits, survey};
use tieout_dataset::{Context, Dataset, Selector, View};
use tieout_diff::{Origin, Path, display_names};
use tieout_model::{Result, Side, names};
use tieout_values::column::Kind;
use tieout_values::spelling::Evidence;
use tieout_values::sum::Adder;
use tieout_values::{Form, Habits, Pairing};

use crate::job::Job;

/// Where each dataset's figures stand in an array of all three.
pub const SOURCE: usize = 0;
pub const TARGET: usize = 1;
pub const REJECTS: usize = 2;

/// One dataset.
pub struct Leg<'a> {
    /// [`SOURCE`], [`TARGET`] or [`REJECTS`].
    pub number: usize,
    pub dataset: &'a dyn Dataset,
    /// The side of the forms that reads it.
    pub side: Side,
    /// For each of its columns, which of the plan's it is, and its form.
    pub columns: Vec<(usize, &'a Form)>,
}

impl<'a> Leg<'a> {
    /// The source and the target.
    pub fn sides(job: &'a Job, pairings: &'a [Pairing]) -> [Self; 2] {
        [(SOURCE, Side::Source), (TARGET, Side::Target)].map(|(number, side)| Self {
            number,
            dataset: &*job.plan.views[side],
            side,
            columns: pairings.iter().map(|pairing| &pairing.form).enumerate().collect(),
        })
    }

    /// Those of its columns that have to be read: all but those with nothing to sum and no NULL to count.
    pub fn wanted(&self, job: &Job) -> Vec<usize> {
        let is_idle = |(column, form): (usize, &Form)| {
            let selector = &job.plan.columns[column].selectors[self.side];
            self.number != REJECTS
                && !(job.roles[column].is_summed() || job.by.contains(&column))
                && !Adder::new(form, self.side).finds_nulls_in_text()
                && selector.members.is_empty()
                && job.plan.origins[self.side].dataset.cannot_be_null(selector.column)
        };
        (0..self.columns.len()).filter(|&own| !is_idle(self.columns[own])).collect()
    }

    /// Where one of the plan's columns stands among its own.
    pub fn index_of(&self, column: usize) -> Option<usize> {
        self.columns.binary_search_by_key(&column, |own| own.0).ok()
    }
}

/// The rejected rows. They may have the source's names or the target's, and other columns beside.
pub struct Rejects {
    pub view: Arc<dyn Dataset>,
    /// For each of the view's columns, which of the plan's it is.
    pub columns: Vec<usize>,
    /// Where each of them stands in the dataset.
    pub selectors: Vec<Selector>,
    habits: Habits,
    /// What the values of each column show about their spelling.
    evidence: Vec<Evidence>,
}

impl Rejects {
    pub fn new(origin: Origin, job: &Job, context: &Context) -> Result<Self> {
        let schema = origin.dataset.schema();
        let known = display_names(schema);
        let (mut columns, mut selectors) = (Vec::new(), Vec::new());
        for (index, column) in job.plan.columns.iter().enumerate() {
            match column.names.iter().find_map(|name| Path::find(name, schema, &known).filter(|path| !path.in_list)) {
                Some(path) => {
                    columns.push(index);
                    selectors.push(path.selector());
                }
                None if job.by.contains(&index) || job.sum.contains(&index) => {
                    // In a file without a header, the names are the values of its first row.
                    let listed = known.iter().filter(|_| !job.plan.masked.iter().flatten().any(|&masked| masked));
                    let name = origin.dataset.input().name;
                    let error = names::unknown_column(&name, column.name(), listed.clone().map(String::as_str));
                    return Err(if listed.count() == 0 { error.help("check that it has a header") } else { error });
                }
                None => {}
            }
        }
        let whole = View::new(origin.dataset.clone(), selectors.clone());
        let is_read = |&own: &usize| job.roles[columns[own]].is_summed() || job.by.contains(&columns[own]);
        let is_text = |&own: &usize| Kind::of(whole.schema().field(own)).is_text();
        let spelled: Vec<usize> = (0..columns.len()).filter(is_read).filter(is_text).collect();
        let mut evidence = vec![Evidence::default(); columns.len()];
        spelled.iter().zip(survey(&whole, &spelled, context)?).for_each(|(&own, seen)| evidence[own] = seen);
        Ok(Self { habits: habits(&whole)?, view: Arc::new(whole.only(origin.rows)), columns, selectors, evidence })
    }

    /// The plan's columns in which it cannot tell empty text from NULL.
    pub fn undeclared(&self) -> impl Iterator<Item = usize> {
        let columns = self.columns.iter().zip(self.view.schema().fields());
        columns.filter(|(_, field)| Kind::of(field) == Kind::Undeclared).map(|(&column, _)| column)
    }

    /// The forms under which its columns are read as the source's were.
    pub fn forms(&self, job: &Job, pairings: &[Pairing]) -> Result<Vec<Form>> {
        let form = |(own, &column): (usize, &usize)| {
            let (pair, field) = (&pairings[column].form, self.view.schema().field(own));
            let third = |habits: &Habits| pair.third(field, &job.plan.columns[column].rules, habits);
            // A few rows, and faulty ones at that, show less about a spelling than the source that they came from.
            let relevant = third(&self.habits).spelled(Side::Source);
            let (ours, theirs) = (self.evidence[own].only(relevant), pair.seen(Side::Source).only(relevant));
            let mut settled = self.habits.given.settle(ours | theirs);
            settled.follow(ours, pair.settled(Side::Source), theirs);
            settled.spelling.spaced |= !pair.is_loose();
            if pair.kind(Side::Source).is_text() && (ours | theirs) == theirs && self.habits.given == Default::default()
            {
                settled = pair.settled(Side::Source).clone();
            } else if settled.is_open() && ours.has(Evidence::MAYBE_COMMA | Evidence::ORDERS) {
                let name = job.plan.columns[column].name();
                return Err(settled.ambiguity(name, "--read-rejects").in_file(self.view.input().name));
            }
            Ok(third(&Habits { settled, ..self.habits.clone() }))
        };
        self.columns.iter().enumerate().map(form).collect()
    }

    pub fn leg<'a>(&'a self, forms: &'a [Form]) -> Leg<'a> {
        let columns = self.columns.iter().copied().zip(forms).collect();
        Leg { number: REJECTS, dataset: &*self.view, side: Side::Source, columns }
    }
}
