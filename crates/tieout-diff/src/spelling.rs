//! Settling how each column of text spells its numbers and dates.
//!
//! The first rows give a guess. All values of a column are looked at only if one that the diff had to read as a
//! number or a date could read otherwise, so files that are equal as bytes never pay for it.

use tieout_dataset::Context;
use tieout_dataset::survey::{glance, habits, survey};
use tieout_model::{Error, Input, Result, Side, Sides};
use tieout_values::spelling::{Evidence, Order};
use tieout_values::{Habits, Pairing};

use crate::{Plan, Tally};

/// What is known about the spelling of each column of a plan.
pub struct Spellings<'a> {
    plan: &'a Plan,
    habits: Sides<Habits>,
    columns: Vec<Known>,
}

#[derive(Clone, Copy, Default)]
struct Known {
    /// The evidence that bears on how each side is read.
    relevant: Sides<Evidence>,
    seen: Sides<Evidence>,
    /// Whether `seen` is that of all values.
    complete: bool,
}

impl Known {
    fn is_spelled(&self, side: Side) -> bool {
        self.relevant[side] != Evidence::default()
    }

    /// Whether any value has shown anything. If not, the column is read as the options say.
    fn has_evidence(&self) -> bool {
        self.seen != Sides::default()
    }

    fn both_spelled(&self) -> bool {
        Side::BOTH.iter().all(|&side| self.is_spelled(side))
    }
}

impl<'a> Spellings<'a> {
    /// Guesses from the first rows.
    pub fn guess(plan: &'a Plan, context: &Context) -> Result<Self> {
        Self::guess_for(plan, |_| true, context)
    }

    /// The same where only some columns will be read as numbers or dates.
    pub fn guess_for(plan: &'a Plan, is_read: impl Fn(usize) -> bool, context: &Context) -> Result<Self> {
        let habits = Sides::try_from_fn(|side| habits(&*plan.views[side]))?;
        let mut spellings = Self { plan, habits, columns: vec![Known::default(); plan.columns.len()] };
        let pairings = spellings.pairings(&[], false);
        for (column, pairing) in pairings.iter().enumerate().filter(|(column, _)| is_read(*column)) {
            spellings.columns[column].relevant = Sides::from_fn(|side| pairing.form.spelled(side));
        }
        let all: Vec<usize> = (0..plan.columns.len()).collect();
        spellings.look(&all, |dataset, columns| glance(dataset, columns, context))?;
        spellings.settle_open(context)?;
        Ok(spellings)
    }

    /// Adds the evidence that `gather` finds in the text sides of `columns`.
    fn look(
        &mut self,
        columns: &[usize],
        gather: impl Fn(&dyn tieout_dataset::Dataset, &[usize]) -> Result<Vec<Evidence>>,
    ) -> Result<()> {
        for side in Side::BOTH {
            let columns: Vec<usize> =
                columns.iter().copied().filter(|&column| self.columns[column].is_spelled(side)).collect();
            for (&column, seen) in columns.iter().zip(gather(&self.plan.unfiltered(side), &columns)?) {
                let known = &mut self.columns[column];
                known.seen[side] |= seen.only(known.relevant[side]);
            }
        }
        Ok(())
    }

    fn complete(&mut self, columns: &[usize], context: &Context) -> Result<()> {
        columns.iter().for_each(|&column| self.columns[column].complete = true);
        self.look(columns, |dataset, columns| survey(dataset, columns, context))
    }

    /// Opposite a declared column every spelling matters, so one that all values leave open is an error.
    fn settle_open(&mut self, context: &Context) -> Result<()> {
        let open = |this: &Self| -> Vec<(usize, Side)> {
            let columns = (0..this.columns.len()).filter(|&column| !this.columns[column].both_spelled());
            columns.filter_map(|column| Some((column, this.open_side(column)?))).collect()
        };
        let unfinished: Vec<usize> =
            open(self).iter().map(|open| open.0).filter(|&column| !self.columns[column].complete).collect();
        self.complete(&unfinished, context)?;
        open(self).first().map_or(Ok(()), |&(column, side)| Err(self.ambiguity(column, side)))
    }

    fn open_side(&self, column: usize) -> Option<Side> {
        let habits = self.columns[column].has_evidence().then(|| self.habits_of(column))?;
        Side::BOTH.into_iter().find(|&side| habits[side].settled.is_open())
    }

    /// The error for a column whose spelling on one side is open, and matters.
    pub fn ambiguity(&self, column: usize, side: Side) -> Error {
        let option = format!("--read-{}", side.name());
        self.habits_of(column)[side]
            .settled
            .ambiguity(self.plan.columns[column].name(), &option)
            .in_file(self.plan.views[side].input().name)
    }

    fn habits_of(&self, column: usize) -> Sides<Habits> {
        let known = &self.columns[column];
        let own = Sides::from_fn(|side| self.habits[side].given.settle(known.seen[side]));
        Sides::from_fn(|side| {
            let mut settled = own[side].clone();
            if known.both_spelled() {
                settled.follow(known.seen[side], &own[side.other()], known.seen[side.other()]);
            } else {
                // Opposite a number, digits in groups of three are no telephone number.
                settled.spelling.spaced = true;
            }
            Habits { settled, ..self.habits[side].clone() }
        })
    }

    /// The pairing of each column by what is known now, or with the other choice for what is open if `flipped`.
    pub fn pairings(&self, key: &[usize], flipped: bool) -> Vec<Pairing> {
        let pair = |(index, column): (usize, &crate::Column)| {
            let (mut habits, mut rules) = (self.habits_of(index), column.rules.clone());
            if flipped {
                Side::BOTH.into_iter().for_each(|side| habits[side].settled.flip());
            }
            if key.contains(&index) {
                rules.clear_margins();
            }
            Pairing::new(self.plan.views.as_ref().map(|view| view.schema().field(index)), &rules, habits.as_ref())
        };
        self.plan.columns.iter().enumerate().map(pair).collect()
    }

    /// Learns from the values that were read under `pairings`, and says whether their spellings hold.
    pub fn confirm(&mut self, pairings: &[Pairing], context: &Context) -> Result<bool> {
        let mut doubted = Vec::new();
        for (column, known) in self.columns.iter_mut().enumerate().filter(|(_, known)| !known.complete) {
            let form = &pairings[column].form;
            // Opposite a declared column, every value of the rows that count has been read.
            let read_all = !known.both_spelled() && self.plan.origins.iter().all(|origin| origin.rows.is_none());
            let hangs = |side| form.seen(side).only(known.relevant[side]).hangs_on_the_rest(known.seen[side]);
            if !read_all && Side::BOTH.into_iter().any(hangs) {
                doubted.push(column);
            }
            for side in Side::BOTH {
                known.seen[side] |= form.seen(side).only(known.relevant[side]);
            }
            known.complete = read_all;
        }
        self.complete(&doubted, context)?;
        self.settle_open(context)?;
        Ok((0..self.columns.len()).filter(|&column| self.columns[column].has_evidence()).all(|column| {
            let habits = self.habits_of(column);
            Side::BOTH.iter().all(|&side| habits[side].settled.spelling == pairings[column].form.settled(side).spelling)
        }))
    }

    /// The columns in which a value was read under a spelling that is still open, with the side.
    pub fn open<'s>(&'s self, pairings: &'s [Pairing]) -> impl Iterator<Item = (usize, Side)> + 's {
        pairings.iter().enumerate().filter_map(|(column, pairing)| {
            let read = |side| pairing.form.seen(side).has(Evidence::ORDERS | Evidence::MAYBE_COMMA);
            Some((column, self.open_side(column).filter(|_| Side::BOTH.into_iter().any(read))?))
        })
    }

    /// An error if the other reading of the open spellings gave `other` breaks.
    pub fn refuse_if_it_matters(&self, pairings: &[Pairing], tally: &Tally, other: Option<&Tally>) -> Result<()> {
        let differs =
            |column: usize| other.is_none_or(|other| other.cells(column).changed != tally.cells(column).changed);
        let rows_differ = other.is_none_or(|other| (other.only_in, other.broken) != (tally.only_in, tally.broken));
        let blamed =
            self.open(pairings).find(|open| differs(open.0)).or(self.open(pairings).next().filter(|_| rows_differ));
        blamed.map_or(Ok(()), |(column, side)| Err(self.ambiguity(column, side)))
    }

    /// How one side was read, spellings included.
    pub fn describe(&self, side: Side) -> Input {
        let mut input = self.plan.views[side].input();
        let options = self.plan.views[side].options();
        let mut note = |option: &str, value: &str, what: &str, applies: &dyn Fn(&Habits, Evidence) -> bool| {
            let columns = (0..self.columns.len())
                .filter(|&column| self.columns[column].has_evidence())
                .filter(|&column| applies(&self.habits_of(column)[side], self.columns[column].seen[side]));
            let names: Vec<&str> = columns.map(|column| self.plan.columns[column].name()).collect();
            if !names.is_empty() {
                input
                    .read
                    .entry(option.to_owned())
                    .and_modify(|known| *known = "by column".to_owned())
                    .or_insert(value.to_owned());
                let more = if names.len() > 5 { ", ..." } else { "" };
                input.notes.push(format!("{what} in {}{more}", names[..names.len().min(5)].join(", ")));
            }
        };
        let ordered = |order| {
            move |habits: &Habits, seen: Evidence| {
                seen.has(Evidence::ORDERS) && !habits.settled.order_open && habits.settled.spelling.order == order
            }
        };
        note("decimal", ",", "decimal commas", &|habits, seen| {
            seen.has(Evidence::MARKS) && habits.settled.spelling.decimal_comma
        });
        note("date-format", "dmy", "day-first dates", &ordered(Order::DayFirst));
        note("date-format", "mdy", "month-first dates", &ordered(Order::MonthFirst));
        if let Some(format) = &options.date_format {
            input.read.insert("date-format".to_owned(), format.clone());
        }
        if let Some(zone) = &options.timezone {
            input.read.insert("timezone".to_owned(), zone.clone());
            input.notes.push(format!("times without a zone are in {zone}"));
        }
        input
    }
}
