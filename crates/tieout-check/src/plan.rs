//! From a declared check to its measure.

use std::sync::Arc;

use tieout_dataset::Context;
use tieout_model::rules::{Declared, Rule};
use tieout_model::{Error, Result, Side, Sides, ValueType};
use tieout_values::spelling::{Evidence, Given, Settled};
use tieout_values::{Form, Habits, Pairing, Rules};

use crate::column::{Column, Source};
use crate::measure::{Apart, Measure};
use crate::reader::{Reader, typed};
use crate::run::Run;
use crate::sql::{self, Compiled};
use crate::{keys, schema, sorted, values};

/// One side of a form that a check reads a column through, and that notes how its values are spelled.
pub struct Spelled {
    form: Arc<Form>,
    side: Side,
    given: Given,
    column: String,
    /// The dataset, if it is not the one under test.
    other: Option<String>,
}

impl Spelled {
    /// The spelling that all the values show, once they have been read.
    pub fn settled(&self) -> Settled {
        self.given.settle(self.form.seen(self.side).only(self.form.spelled(self.side)))
    }

    /// Whether the values were read under another spelling than the one that they show.
    pub fn is_overturned(&self) -> bool {
        self.form.spelled(self.side) != Evidence::default()
            && self.settled().spelling != self.form.settled(self.side).spelling
    }

    /// Whether it reads text of the dataset under test as numbers or dates.
    pub fn reads_text_under_test(&self) -> bool {
        self.other.is_none() && self.form.spelled(self.side) != Evidence::default()
    }

    /// The error for a spelling that is open, and matters.
    pub fn ambiguity(&self) -> Error {
        let error = self.settled().ambiguity(&self.column, "--read");
        self.other.iter().fold(error, |error, other| {
            error.help(format!("list {other} under `datasets`, with its `date-format` or `decimal` under `read`"))
        })
    }
}

/// Plans one check.
pub struct Planner<'a> {
    pub run: &'a Run<'a>,
    pub check: &'a Declared,
    /// The run's context, with the check's own part of the memory.
    pub context: Context,
    /// The spellings to read under, in the order in which they are asked for. Where it has none, they are guessed.
    spellings: &'a [Settled],
    pub spelled: Vec<Spelled>,
    /// The columns under test that the check reads.
    pub used: Vec<Column>,
}

/// Whether a rule holds something for each row or value.
pub fn needs_memory(check: &Declared) -> bool {
    use Rule::*;
    matches!(check.rule, Unique | References(_) | Order(..) | NoGaps(_) | NoOverlap(_))
        || matches!(check.rule, Quantile(_) | Distinct(_) | Drift(_) | Freshness(_))
        || (matches!(check.rule, Rows(_)) && !check.by.is_empty())
}

impl<'a> Planner<'a> {
    pub fn new(run: &'a Run<'a>, check: &'a Declared, spellings: &'a [Settled], context: Context) -> Self {
        Self { run, check, context, spellings, spelled: Vec::new(), used: Vec::new() }
    }

    pub fn measure(&mut self, compiled: &'a Compiled) -> Result<Box<dyn Measure + 'a>> {
        let (run, check) = (self.run, self.check);
        match &check.rule {
            Rule::Broken(reason) => Err(Error::new(reason)),
            Rule::Present | Rule::Absent | Rule::Only | Rule::InOrder => {
                Ok(Box::new(Apart(move || Ok(schema::judge(check, &run.data)))))
            }
            Rule::Values(rules) => values::plan(self, rules),
            Rule::Unique => keys::unique(self),
            Rule::References(reference) => keys::references(self, reference),
            Rule::Row(condition) => sql::row(self, condition, compiled),
            Rule::Table(condition) => sql::table(self, condition, compiled),
            Rule::Sql(query, bounds) => Ok(Box::new(Apart(move || sql::query(run, check, query, bounds.as_ref())))),
            Rule::Rows(bounds) => sorted::rows(self, bounds),
            Rule::Distinct(bounds) => sorted::distinct(self, bounds),
            Rule::Quantile(quantile) => sorted::quantile(self, quantile),
            Rule::Freshness(age) => sorted::freshness(self, age),
            Rule::Drift(drift) => sorted::drift(self, drift),
            Rule::Order(direction, along) => sorted::order(self, *direction, along),
            Rule::NoGaps(step) => sorted::no_gaps(self, step),
            Rule::NoOverlap(ranges) => sorted::no_overlap(self, ranges),
        }
    }

    /// The column under test that `name` means. The scan will read it.
    pub fn column(&mut self, name: &str) -> Result<Column> {
        let column = self.run.data.column(name)?;
        self.reads(column.clone());
        Ok(column)
    }

    /// The one column that the check is about.
    pub fn subject(&mut self) -> Result<Column> {
        self.column(self.check.columns.first().ok_or_else(|| Error::new("the rule names no column"))?)
    }

    /// Counts `column` among those that the check reads.
    pub fn reads(&mut self, column: Column) {
        if !self.used.contains(&column) {
            self.used.push(column);
        }
    }

    /// Reads a column under test as its own type, else as the one that the rule `needs`.
    pub fn reader(&mut self, column: &Column, needs: Option<ValueType>) -> Result<Reader> {
        let data = &self.run.data;
        let habits = self.habits(data, column, 0)?;
        let reader = Reader::new(&column.field, self.run.type_of(column, self.check), needs, &habits);
        self.watch(&reader.form, Side::Source, data, column);
        Ok(reader)
    }

    /// The form of a column under test against itself.
    pub fn alone(&mut self, column: &Column) -> Result<Arc<Form>> {
        let (data, rules) = (&self.run.data, typed(self.run.type_of(column, self.check)));
        let form = Arc::new(Form::alone(&column.field, &rules, &self.habits(data, column, 0)?));
        self.watch(&form, Side::Source, data, column);
        Ok(form)
    }

    /// The form of a column under test, as the source, against one of an `other` dataset. `rules` is given its type.
    pub fn pair(
        &mut self,
        ours: &Column,
        other: &Source,
        theirs: &Column,
        rules: fn(Option<ValueType>) -> Rules,
    ) -> Result<Arc<Form>> {
        let (data, rules) = (&self.run.data, rules(self.run.type_of(ours, self.check)));
        let habits = Sides { source: self.habits(data, ours, 0)?, target: self.habits(other, theirs, 1)? };
        let fields = Sides { source: &ours.field, target: &theirs.field };
        let form = Arc::new(Pairing::new(fields, &rules, habits.as_ref()).form);
        self.watch(&form, Side::Source, data, ours);
        self.watch(&form, Side::Target, other, theirs);
        Ok(form)
    }

    /// The habits of the column that will be watched after so many `more`.
    fn habits(&self, source: &Source, column: &Column, more: usize) -> Result<Habits> {
        let given = self.spellings.get(self.spelled.len() + more).cloned().map(Ok);
        Ok(Habits { settled: given.unwrap_or_else(|| source.guess(column, &self.context))?, ..source.habits.clone() })
    }

    fn watch(&mut self, form: &Arc<Form>, side: Side, source: &Source, column: &Column) {
        let other = (side == Side::Target).then(|| source.dataset.input().name);
        let (form, given, column) = (form.clone(), source.habits.given.clone(), column.name.clone());
        self.spelled.push(Spelled { form, side, given, column, other });
    }
}
