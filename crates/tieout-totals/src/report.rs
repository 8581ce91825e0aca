//! From what was found to the report.

use std::collections::BTreeMap;

use tieout_dataset::{Context, Dataset, RowSet, ScanRequest, collect};
use tieout_model::words::{count, counted};
use tieout_model::*;
use tieout_values::column::Kind;
use tieout_values::{Form, Number, Pairing, Value, show};

use crate::figures::{COUNTS, NOT_NUMBERS, NULLS};
use crate::job::{Job, Role};
use crate::judge::{Books, Outcome, balances, sums_agree};
use crate::leg::{Leg, REJECTS, Rejects, SOURCE, TARGET};

struct Writer<'a> {
    job: &'a Job<'a>,
    pairings: &'a [Pairing],
    legs: &'a [Leg<'a>],
    outcome: &'a Outcome,
}

pub fn build(
    job: &Job,
    pairings: &[Pairing],
    inputs: Sides<Input>,
    rejects: Option<&Rejects>,
    outcome: &Outcome,
    context: &Context,
) -> Result<Report> {
    let forms = rejects.map(|rejects| rejects.forms(job, pairings)).transpose()?.unwrap_or_default();
    let third = rejects.map(|rejects| rejects.leg(&forms));
    let legs: Vec<Leg> = Leg::sides(job, pairings).into_iter().chain(third).collect();
    let (writer, plan) = (Writer { job, pairings, legs: &legs, outcome }, &job.plan);

    let mut report = TotalsReport::default();
    Sides { source: report.source, target: report.target } = inputs;
    report.rejects = rejects.map(|rejects| rejects.view.input());
    report.rows = writer.rows(&outcome.whole);
    report.column_counts = plan.origins.as_ref().map(|origin| origin.dataset.schema().fields().len() as u64);
    Sides { source: report.columns_only_in_source, target: report.columns_only_in_target } =
        Sides::from_fn(|side| plan.lone_columns(side, pairings));
    report.columns_ignored = plan.ignored_columns(pairings);
    let masked = plan.columns.iter().filter(|column| column.masked);
    report.columns_masked = masked.map(|column| column.name().to_owned()).collect();
    report.columns = writer.columns().map(|column| writer.totalled(column)).collect();
    report.groups = (!job.by.is_empty()).then(|| writer.groups(context)).transpose()?;
    report.warnings = writer.warnings();

    let lone = report.columns_only_in_source.len() + report.columns_only_in_target.len();
    let failures = [
        (TotalsFailure::Totals, !report.rows.agrees || report.columns.iter().any(|column| !column.totals.agrees())),
        (TotalsFailure::Groups, report.groups.iter().any(|groups| groups.broken() > 0)),
        (TotalsFailure::NotNumbers, report.columns.iter().any(|column| column.lacks_numbers)),
        (TotalsFailure::Columns, lone > 0),
        (TotalsFailure::Empty, outcome.read.iter().all(|read| read.rows == 0) && !job.request.allow_empty),
    ];
    report.failures = failures.into_iter().filter(|failure| failure.1).map(|failure| failure.0).collect();
    let verdict = match () {
        () if !report.failures.is_empty() => Verdict::Fail,
        () if !report.warnings.is_empty() => Verdict::Warn,
        () => Verdict::Pass,
    };
    Ok(Report::new(ReportKind::Totals, verdict, Findings::Totals(Box::new(report))))
}

impl Writer<'_> {
    fn columns(&self) -> impl Iterator<Item = usize> {
        (0..self.pairings.len()).filter(|&column| self.outcome.judged[column])
    }

    fn balance<T: Default>(&self, [source, target, rejected]: [T; 3], difference: String, agrees: bool) -> Balance<T> {
        let mut balance = Balance::default();
        (balance.source, balance.target, balance.difference, balance.agrees) = (source, target, difference, agrees);
        balance.rejected = Some(rejected).filter(|_| self.legs.len() > REJECTS);
        balance
    }

    fn of_counts(&self, counts: [u64; 3]) -> Balance<u64> {
        let difference = i128::from(counts[TARGET] + counts[REJECTS]) - i128::from(counts[SOURCE]);
        self.balance(counts, difference.to_string(), balances(counts))
    }

    fn rows(&self, books: &Books) -> Balance<u64> {
        self.of_counts(books.each_ref().map(|figures| figures.rows.get(0)))
    }

    /// How many values of `column` in all datasets are numbers, and how many are not.
    fn mix(&self, column: usize) -> (u64, u64) {
        let all = |kind| counts(&self.outcome.whole, column, kind).iter().sum::<u64>();
        let rows: u64 = self.outcome.read.iter().map(|read| read.rows).sum();
        (rows - all(NULLS) - all(NOT_NUMBERS), all(NOT_NUMBERS))
    }

    fn has_sum(&self, column: usize) -> bool {
        match self.job.roles[column] {
            Role::Open => self.mix(column).0 > 0,
            role => role.is_summed(),
        }
    }

    fn totals(&self, books: &Books, column: usize) -> ColumnTotals {
        let mut totals = ColumnTotals::default();
        totals.name = self.job.plan.columns[column].name().to_owned();
        let counts: [_; COUNTS] = std::array::from_fn(|kind| counts(books, column, kind));
        totals.nulls = self.of_counts(counts[NULLS]);
        if self.has_sum(column) {
            totals.sum = Some(self.sum(books, column));
            [_, totals.not_numbers, totals.nan, totals.infinite, totals.negative_infinite] =
                counts.map(|counts| (counts != [0; 3]).then(|| self.of_counts(counts)));
        }
        totals
    }

    fn sum(&self, books: &Books, column: usize) -> Balance<String> {
        let (sums, pairing) = (sums(books, column), &self.pairings[column]);
        let difference = &(&sums[TARGET] + &sums[REJECTS]) - &sums[SOURCE];
        // All with the same decimal places, so that they can be read one under another.
        let declared = Side::BOTH.map(|side| match pairing.form.kind(side) {
            Kind::Decimal { scale, .. } => scale.into(),
            _ => 0,
        });
        let places = sums.iter().map(Number::places).chain(declared).max().unwrap_or(0).max(0);
        let shown = |number: &Number| match self.job.plan.columns[column].masked {
            true => MASKED.to_owned(),
            false => (&number.trimmed() + &Number::new(0, places)).to_string(),
        };
        self.balance(sums.each_ref().map(shown), shown(&difference), sums_agree(pairing, sums.clone()).0)
    }

    fn totalled(&self, index: usize) -> TotalledColumn {
        let (column, whole, breaks) = (&self.job.plan.columns[index], &self.outcome.whole, self.outcome.breaks[index]);
        let mut totalled = TotalledColumn::default();
        totalled.totals = self.totals(whole, index);
        totalled.target_name = Some(column.names.target.clone()).filter(|name| name != column.name());
        totalled.broken_groups = breaks.nulls;
        if !self.has_sum(index) {
            return totalled;
        }
        totalled.broken_groups = breaks.any;
        totalled.tolerance = self.pairings[index].form.margins().describe();
        totalled.tolerated = breaks.tolerated + u64::from(sums_agree(&self.pairings[index], sums(whole, index)).1);
        totalled.lacks_numbers =
            self.job.roles[index] == Role::Numbers && counts(whole, index, NOT_NUMBERS)[TARGET] > 0;
        totalled.first_not_number = [TARGET, SOURCE, REJECTS].into_iter().find_map(|leg| {
            let ((position, value), dataset) = (self.outcome.read[leg].strays.get(&index)?, self.legs[leg].dataset);
            let mut stray = StrayValue::default();
            (stray.dataset, stray.at) = (dataset.input().name, dataset.place(*position));
            stray.value = if column.masked { Some(MASKED.to_owned()) } else { value.clone() };
            Some(stray)
        });
        totalled
    }

    fn groups(&self, context: &Context) -> Result<Groups> {
        let mut groups = Groups::default();
        groups.by = self.job.by.iter().map(|&column| self.job.plan.columns[column].name().to_owned()).collect();
        [groups.matched, groups.changed, groups.only_in_source, groups.only_in_target] = self.outcome.fates;
        let mut keys = self.legs.iter().map(|leg| self.keys(leg, context)).collect::<Result<Vec<_>>>()?;
        let mut listed = Vec::new();
        for (rank, books) in &self.outcome.listed {
            let key = keys[rank.leg].remove(&rank.position).ok_or_else(|| changed(self.legs[rank.leg].dataset))?;
            let (order, key): (Vec<Value>, _) = key.into_iter().unzip();
            let mut group = GroupTotals::default();
            (group.key, group.agrees, group.rows) = (key, rank.agrees, self.rows(books));
            group.columns = self.columns().map(|column| self.totals(books, column)).collect();
            listed.push((order, group));
        }
        listed.sort_by(|(a, first), (b, second)| {
            a.iter().zip(b).fold(first.agrees.cmp(&second.agrees), |order, (a, b)| order.then(a.cmp_by_size(b)))
        });
        groups.examples = listed.into_iter().map(|(_, group)| group).collect();
        Ok(groups)
    }

    /// The keys of the listed groups that begin in `leg`, by position: each part as it sorts and as it is shown.
    fn keys(&self, leg: &Leg, context: &Context) -> Result<BTreeMap<u64, Vec<(Value<'static>, Cell)>>> {
        let ranks = self.outcome.listed.keys().filter(|rank| rank.leg == leg.number);
        let positions: Vec<u64> = ranks.map(|rank| rank.position).collect();
        let mut keys = BTreeMap::new();
        if positions.is_empty() {
            return Ok(keys);
        }
        let by: Vec<usize> = self.job.by.iter().filter_map(|&column| leg.index_of(column)).collect();
        let rows = RowSet::of(&positions);
        for batch in collect(leg.dataset, ScanRequest::new(by.iter().copied(), context).only(&rows))? {
            for (row, position) in batch.positions.iter().enumerate() {
                let part = |(&own, array): (&usize, &arrow::array::ArrayRef)| {
                    let (column, form): (usize, &Form) = leg.columns[own];
                    // Even their order would tell something of masked values.
                    if self.job.plan.columns[column].masked {
                        return (Value::Null, Some(MASKED.to_owned()));
                    }
                    let value = form.canonical(leg.side, form.cell(leg.side, array, row)).into_owned();
                    let shown = show(array, row, form.field(leg.side)).filter(|_| value != Value::Null);
                    (value, shown)
                };
                keys.insert(position, by.iter().zip(&batch.columns).map(part).collect());
            }
        }
        Ok(keys)
    }

    fn warnings(&self) -> Vec<String> {
        let name = |column: usize| self.job.plan.columns[column].name();
        let mut warnings = Vec::new();
        for (read, dataset) in self.outcome.read.iter().zip(["source", "target", "rejects"]) {
            if read.blank > 0 {
                warnings.push(format!("Skipped {} of only separators in the {dataset}.", counted(read.blank, "row")));
            }
        }
        let lacking: Vec<&str> = (0..self.pairings.len()).filter(|&at| !self.outcome.judged[at]).map(name).collect();
        if !lacking.is_empty() {
            warnings.push(format!("Not reconciled, since the rejects lack them: {}.", lacking.join(", ")));
        }
        // In a column of words, it is the numbers that are there by chance.
        for column in self.columns().filter(|&column| self.job.roles[column] == Role::Open) {
            let (numbers, others) = self.mix(column);
            let kept = counts(&self.outcome.whole, column, NOT_NUMBERS)[TARGET];
            if kept > 0 && numbers >= others {
                let (name, kept) = (name(column), count(kept));
                warnings.push(format!(
                    "Most values of {name} are numbers, but its sum leaves out {kept} in the target. \
                     --read nulls=WORD or --type {name}=number or =text says what they are."
                ));
            }
        }
        warnings
    }
}

fn counts(books: &Books, column: usize, kind: usize) -> [u64; 3] {
    books.each_ref().map(|figures| figures.columns[column].counts[kind].get(0))
}

fn sums(books: &Books, column: usize) -> [Number; 3] {
    books.each_ref().map(|figures| figures.columns[column].sums.get(0))
}

fn changed(dataset: &dyn Dataset) -> Error {
    Error::new("the data changed while it was being read")
        .in_file(dataset.input().name)
        .help("run again once nothing is writing to it")
}
