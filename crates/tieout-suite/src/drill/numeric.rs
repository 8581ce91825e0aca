//! `numeric`: whether a job's arithmetic holds up.
//!
//! Nothing knows the right answer for a changed input. So each part compares two runs that exact arithmetic would make
//! equal, or nearly so.

use tieout::yaml::Node;
use tieout::{DiffRequest, Result, Sides, StepReport, Verdict};

use super::input::Rewritten;
use super::table::{Arrangement, Table};
use super::{Drilled, Outputs, Trial};
use crate::bind::Binder;
use crate::steps::judged;
use crate::tree::{Fields, is_mapping};

/// The share by which two results may differ, unless the user gives a tolerance.
const TOLERANCE: &str = "1e-6";
/// The three disturbances, as multiples of the power of ten above the greatest value.
const HUGE: f64 = 1e14;
const OFFSET: f64 = 1e6;
const NUDGE: f64 = 1e-12;
/// The greatest power of ten that 64 bits hold.
const MOST: f64 = 1e18;

pub struct Numeric {
    /// The input's columns that are disturbed.
    columns: Vec<String>,
    /// The output's columns that do not change when every value moves by one amount, such as a variance.
    unshifted: Vec<String>,
}

impl Numeric {
    pub fn bind(node: &Node, binder: &Binder) -> Result<Self> {
        if !is_mapping(node) {
            return Ok(Self { columns: binder.names(node)?, unshifted: Vec::new() });
        }
        let fields = Fields::of(node, &["columns", "unshifted"])?;
        let unshifted = fields.read("unshifted", |node| binder.names(node))?.unwrap_or_default();
        Ok(Self { columns: fields.needed("columns", |node| binder.names(node))?, unshifted })
    }

    pub fn drill(&self, trial: &mut Trial) {
        let input = trial.input().and_then(|input| input.read(trial.run));
        let numbers = input.and_then(|input| Numbers::of(input, &self.columns, &trial.drill.comparison));
        let numbers = match numbers {
            Ok(numbers) => numbers,
            Err(error) => return trial.part("numeric", |_| Err(error.into())),
        };
        let (scale, request) = (numbers.scale, &numbers.request);
        let unchanged = |value: f64, _: usize| value;
        trial.part("numbers in order", |trial| {
            let descending = numbers.run(trial, "with the numbers descending", Order::Descending, &unchanged, None)?;
            let ascending = numbers.run(trial, "with the numbers ascending", Order::Ascending, &unchanged, None)?;
            trial.compare(request, Sides { source: &ascending, target: &descending }).map(Some)
        });
        trial.part("huge beside tiny", |trial| {
            numbers.if_they_fit((scale * HUGE).min(MOST), || {
                let huge = (scale * HUGE).min(MOST);
                let together = numbers.run(
                    trial,
                    "with two huge values that cancel at once",
                    Order::Given,
                    &unchanged,
                    Some((huge, false)),
                )?;
                let apart = numbers.run(
                    trial,
                    "with two huge values that cancel last",
                    Order::Given,
                    &unchanged,
                    Some((huge, true)),
                )?;
                trial.compare(request, Sides { source: &together, target: &apart })
            })
        });
        trial.part("large offset", |trial| {
            numbers.if_they_fit(scale * (OFFSET + 1.0), || {
                let moved = |value: f64, _: usize| value + scale * OFFSET;
                let ascending = numbers.run(trial, "with a large offset", Order::Ascending, &moved, None)?;
                if self.unshifted.is_empty() {
                    let descending =
                        numbers.run(trial, "with that offset in another order", Order::Descending, &moved, None)?;
                    return trial.compare(request, Sides { source: &ascending, target: &descending });
                }
                let mut request = request.clone();
                request.columns.clone_from(&self.unshifted);
                trial.compare(&request, Sides { source: &trial.undisturbed, target: &ascending })
            })
        });
        trial.part("tiny perturbation", |trial| {
            let nudged = |value: f64, row: usize| value * if row.is_multiple_of(2) { 1.0 + NUDGE } else { 1.0 - NUDGE };
            if numbers.are_whole {
                return Ok(Some(passed_over("the numbers are whole, so they have no tiny changes", Verdict::Pass)));
            }
            let outputs = numbers.run(trial, "with tiny changes", Order::Given, &nudged, None)?;
            trial.compare(request, Sides { source: &trial.undisturbed, target: &outputs }).map(Some)
        });
    }
}

fn passed_over(why: &str, verdict: Verdict) -> StepReport {
    let mut report = judged(Vec::new());
    (report.verdict, report.remarks) = (Some(verdict), vec![format!("not run: {why}")]);
    report
}

#[derive(Clone, Copy, PartialEq)]
enum Order {
    Given,
    Ascending,
    Descending,
}

/// An input with the numbers that are to be disturbed.
struct Numbers<'a> {
    input: Rewritten<'a>,
    columns: Vec<String>,
    /// The power of ten above the greatest of them.
    scale: f64,
    are_whole: bool,
    request: DiffRequest,
}

impl<'a> Numbers<'a> {
    fn of(input: Rewritten<'a>, columns: &[String], comparison: &DiffRequest) -> Result<Self> {
        let (mut greatest, mut are_whole) = (0f64, true);
        for (table, column) in input.tables.iter().flat_map(|table| columns.iter().map(move |column| (table, column))) {
            for value in table.numbers(column)?.1.into_iter().flatten() {
                (greatest, are_whole) = (greatest.max(value.abs()), are_whole && value.fract() == 0.0);
            }
        }
        let scale = if greatest > 0.0 { 10f64.powf(greatest.log10().ceil()) } else { 1.0 };
        let mut request = comparison.clone();
        if request.rel_tol.is_empty() && request.abs_tol.is_empty() {
            // A result that should be 0 has no share to differ by.
            request
                .set("rel-tol", TOLERANCE)
                .and_then(|()| request.set("abs-tol", &format!("1e{:.0}", scale.log10() - 9.0)))?;
        }
        Ok(Self { input, columns: columns.to_vec(), scale, are_whole, request })
    }

    /// What `work` finds, unless a column's declared type has no room for `value`.
    fn if_they_fit(&self, value: f64, work: impl FnOnce() -> Drilled<StepReport>) -> Drilled<Option<StepReport>> {
        match self.input.tables.iter().all(|table| self.columns.iter().all(|column| table.has_room(column, value))) {
            true => work().map(Some),
            false => Ok(Some(passed_over("the type of the numbers has no room for it", Verdict::Warn))),
        }
    }

    /// The outputs for the input in `order`, with each number as `change` makes it. With a `pair`, two copies of the
    /// first row stand before the others, with that value and its opposite; or the second stands after them.
    fn run(
        &self,
        trial: &Trial,
        called: &str,
        order: Order,
        change: &dyn Fn(f64, usize) -> f64,
        pair: Option<(f64, bool)>,
    ) -> Drilled<Outputs> {
        let arrange = |table: &Table| {
            let columns = self.columns.iter().map(|column| table.numbers(column)).collect::<Result<Vec<_>>>()?;
            let mut rows = Vec::from_iter(0..table.len() as u32);
            if order != Order::Given {
                let value = |row: &u32| columns[0].1[*row as usize].unwrap_or(0.0);
                rows.sort_by(|a, b| {
                    if order == Order::Ascending {
                        value(a).total_cmp(&value(b))
                    } else {
                        value(b).total_cmp(&value(a))
                    }
                });
            }
            let with = |rows: Vec<u32>, copy, value: &dyn Fn(Option<f64>, usize) -> Option<f64>| {
                let changed = |(column, values): &(usize, Vec<Option<f64>>)| {
                    let text = |row: &u32| value(values[*row as usize], *row as usize).map(|number| number.to_string());
                    (*column, rows.iter().map(text).collect())
                };
                Arrangement { changes: columns.iter().map(changed).collect(), rows, copy }
            };
            let mut all = vec![with(rows, 0, &|value, row| value.map(|value| change(value, row)))];
            if let Some((huge, is_apart)) = pair.filter(|_| table.len() > 0) {
                all.insert(0, with(vec![0], 1, &|_, _| Some(huge)));
                all.insert(if is_apart { 2 } else { 1 }, with(vec![0], 2, &|_, _| Some(-huge)));
            }
            Ok(all)
        };
        trial.rerun(called, &|| self.input.arrange(arrange))
    }
}
