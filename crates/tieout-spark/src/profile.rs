//! The figures of a profile, from a cluster.
//!
//! One statement finds each column's exact facts. A second counts every value of the columns that have few, a third
//! draws a sample of the others, and a last one proves the keys.

use std::sync::Arc;

use arrow::array::{AsArray, BooleanArray, RecordBatch};
use arrow::compute::{filter, is_not_null};
use arrow::datatypes::Float64Type;
use tieout_dataset::{Context, Dataset, arrow_error};
use tieout_model::{Error, Result};
use tieout_profile::{Extent, KEPT, Measured, Profile, Scope, Summary};
use tieout_sql::spark::{Attempt, cannot, pattern, text};
use tieout_values::build::Digits;
use tieout_values::column::Kind;
use tieout_values::{Float, Width};

use crate::canon::{Canon, hash};
use crate::table::{Table, number};
use crate::totals::sums;

/// A column whose distinct count is estimated at no more is sure to have few enough values to list.
const FEW: u64 = 9000;
/// So many first rows suggest keys of several columns.
const FIRST_ROWS: usize = 16_384;
/// How many figures the first statement gives for each column.
const FACTS: usize = 10;

/// Profiles a `dataset` on a cluster.
pub fn profile(dataset: &Arc<dyn Dataset>, scope: &Scope, context: &Context) -> Attempt<Profile> {
    let table = Table::of(&**dataset).ok_or_else(|| Error::internal("the data is not on a cluster"))?;
    let columns = scope.columns(table)?;
    if table.options().timezone.is_some() {
        return cannot("--read gives its times a zone");
    }
    context.progress().begin("profiling on the cluster", 0);
    let facts = columns.iter().map(|&column| facts_of(table, column)).collect::<Attempt<Vec<_>>>()?;
    let cells: String = facts.iter().flatten().map(|cell| format!(",\n  {cell}")).collect();
    let facts = table.cluster.query(&format!("SELECT count(*){cells} FROM {}", table.from), context)?.whole()?;
    let (rows, fact) =
        (number(&facts, 0, 0) as u64, |at: usize, fact: usize| number(&facts, 1 + at * FACTS + fact, 0) as u64);
    let (few, many): (Vec<usize>, Vec<usize>) =
        (0..columns.len()).partition(|&at| fact(at, 1) <= FEW || fact(at, 0) <= KEPT as u64);

    let names = |those: &[usize]| those.iter().map(|&at| table.column(columns[at])).collect::<Vec<_>>();
    let fetch = |those: &[usize], query: &dyn Fn() -> String| {
        (!those.is_empty()).then(|| table.cluster.query(&query(), context)?.whole()).transpose()
    };
    // Each row has a value in just one of the columns, unless it counts NULLs.
    let counted = fetch(&few, &|| {
        let cells = names(&few).join(", ");
        format!("SELECT {cells}, count(*) FROM {} GROUP BY GROUPING SETS ({cells})", table.from)
    })?;
    // A column's cells are drawn by the values of their whole row, so that the sample is the same in every run.
    let sample = fetch(&many, &|| {
        let (cells, lot) = (names(&many), hash(2, names(&Vec::from_iter(0..columns.len())).iter().map(String::as_str)));
        let is_drawn = |&at: &usize| {
            format!("lot <= {}L", (i64::MIN as f64 + KEPT as f64 / fact(at, 0) as f64 * u64::MAX as f64) as i64)
        };
        let drawn: Vec<String> =
            many.iter().zip(cells).map(|(at, cell)| format!("IF({}, {cell}, NULL) AS d{at}", is_drawn(at))).collect();
        let any: Vec<String> = many.iter().map(|at| format!("d{at} IS NOT NULL")).collect();
        let most = 2 * KEPT * many.len();
        format!(
            "SELECT * FROM (SELECT {} FROM (SELECT *, {lot} AS lot FROM {})) WHERE {} LIMIT {most}",
            drawn.join(", "),
            table.from,
            any.join(" OR ")
        )
    })?;

    let mut measured = Vec::new();
    for at in 0..columns.len() {
        let (batch, slot) = match few.binary_search(&at) {
            Ok(slot) => (counted.as_ref(), slot),
            Err(before) => (sample.as_ref(), at - before),
        };
        let batch = batch.ok_or_else(|| Error::internal("a column was not fetched"))?;
        let filled: BooleanArray = is_not_null(batch.column(slot)).map_err(arrow_error)?;
        let extent = match few.contains(&at) {
            true => {
                Extent::Whole(filled.values().set_indices().map(|row| number(batch, few.len(), row) as u64).collect())
            }
            false => Extent::Sample(summary(&facts, 1 + at * FACTS)),
        };
        if matches!(&extent, Extent::Whole(counts) if counts.iter().sum::<u64>() != fact(at, 0)) {
            return Err(crate::changed_meanwhile().into());
        }
        let values = filter(batch.column(slot), &filled).map_err(arrow_error)?;
        measured.push(Measured { nulls: rows - fact(at, 0), values, extent });
    }
    let distinct = |keys: &[Vec<usize>]| distinct(table, keys, context);
    let mut profile = Profile::of_measured(&table.head(FIRST_ROWS), scope, (rows, measured), &distinct, context)?;
    profile.data.notes.push(format!("profiled on {}", table.cluster.address.name));
    Ok(profile)
}

/// The filled cells, about how many differ, the least, the greatest, those not finite, the sum, the least and the most
/// characters, those with white space at an end, and those that are no address.
fn facts_of(table: &Table, column: usize) -> Attempt<[String; FACTS]> {
    let (cell, field) = (table.column(column), table.schema.field(column));
    let mut facts = [(); FACTS].map(|()| "CAST(NULL AS BIGINT)".to_owned());
    let mut finite = cell.clone();
    match Kind::of(field) {
        Kind::Integer { .. } | Kind::Decimal { .. } => {
            facts[5] = format!("try_sum(CAST({cell} AS DECIMAL(38, {})))", Digits::of_type(field.data_type()).places);
        }
        Kind::Float(_) => {
            finite = format!("IF(abs({cell}) < CAST('Infinity' AS DOUBLE), {cell}, NULL)");
            (facts[4], facts[5]) = (format!("count({cell}) - count({finite})"), format!("sum({finite})"));
        }
        Kind::Text | Kind::Json => {
            let matching = |regex| pattern(regex).map(|java| format!("{cell} RLIKE {}", text(&java)));
            [facts[6], facts[7]] = ["min", "max"].map(|end| format!("CAST({end}(char_length({cell})) AS BIGINT)"));
            facts[8] = format!("count_if({})", matching(r"\A\s|\s\z")?);
            facts[9] = format!("count_if(NOT {})", matching(r"\A[^@ ]+@[^@ ]+\z")?);
        }
        Kind::Boolean | Kind::Date | Kind::Timestamp { .. } | Kind::Time(_) | Kind::Binary | Kind::Interval => {}
        _ => return cannot(format!("`{}` is nested or has no type; --ignore leaves it out", field.name())),
    }
    (facts[0], facts[1]) = (
        format!("count({cell})"),
        format!("approx_count_distinct({}, 0.02)", Canon::alone(&cell, field, None)?.value.source),
    );
    [facts[2], facts[3]] = ["min", "max"].map(|end| format!("{end}({finite})"));
    Ok(facts)
}

fn summary(facts: &RecordBatch, first: usize) -> Summary {
    let (array, figure) =
        (|fact: usize| facts.column(first + fact), |fact: usize| number(facts, first + fact, 0) as u64);
    let sum = match array(5).as_primitive_opt::<Float64Type>() {
        _ if array(5).is_null(0) => None,
        Some(floats) => Float::new(floats.value(0), Width::Double).shortest(),
        None => sums(facts, first + 5).next(),
    };
    Summary {
        ends: [array(2).clone(), array(3).clone()],
        not_finite: figure(4),
        sum,
        lengths: array(6).is_valid(0).then(|| [figure(6), figure(7)]),
        spaced: figure(8),
        are_addresses: array(9).is_valid(0) && figure(9) == 0,
        distinct: figure(1),
    }
}

/// How many different values each of these sets of columns has. None of them holds a NULL.
fn distinct(table: &Table, keys: &[Vec<usize>], context: &Context) -> Result<Vec<u64>> {
    let counts: Vec<String> =
        keys.iter().map(|key| format!("count(DISTINCT {})", table.columns(key.iter().copied()))).collect();
    let found = table.cluster.query(&format!("SELECT {} FROM {}", counts.join(", "), table.from), context)?.whole()?;
    Ok((0..keys.len()).map(|at| number(&found, at, 0) as u64).collect())
}
