//! A dozen faults at once in a million rows.

use std::sync::Arc;

use arrow::array::{ArrayRef, Date32Array, Decimal128Array, Int64Array, StringArray, TimestampSecondArray};
use arrow::compute::cast;

use crate::support::{Random, Sandbox, by_id, tables, why};

const ROWS: u64 = 1_000_000;

/// A column, whose cells are made from some random bits and whether the fault strikes.
struct Fault {
    column: &'static str,
    /// It strikes one row in so many.
    one_in: u64,
    why: &'static str,
    cells: Cells,
}

enum Cells {
    Text(fn(u64, bool) -> Option<String>),
    /// In ten-thousandths.
    Decimal(fn(i128, bool) -> i128),
    Seconds(fn(i64, bool) -> i64),
    Days(fn(i32, bool) -> i32),
}

fn faults() -> [Fault; 13] {
    use Cells::*;
    let fault = |column, one_in, why, cells| Fault { column, one_in, why, cells };
    [
        fault("email", 100, "became_null: became NULL", Text(|n, hit| (!hit).then(|| format!("u{n}")))),
        fault(
            "city",
            5_000,
            "whitespace: white space differs",
            Text(|n, hit| Some(format!("c{n}{}", if hit { " " } else { "" }))),
        ),
        fault(
            "state",
            7,
            "letter_case: letter case differs",
            Text(|n, hit| Some(format!("{}{}", if hit { 'S' } else { 's' }, n % 50))),
        ),
        fault(
            "name",
            900,
            "wrong_encoding: UTF-8 read as Latin-1",
            Text(|n, hit| Some(format!("{}{n}", if hit { "Ã©" } else { "é" }))),
        ),
        fault(
            "zip",
            40,
            "leading_zeros: leading zeros lost",
            Text(|n, hit| Some(format!("{}{}", if hit { "" } else { "0" }, 1000 + n % 9000))),
        ),
        fault(
            "note",
            20_000,
            "truncated: cut to 8 characters",
            Text(|n, hit| Some(format!("{n:06}: see me")[..if hit { 8 } else { 14 }].to_owned())),
        ),
        fault(
            "owner",
            300,
            "constant: always unknown",
            Text(|n, hit| Some(if hit { "unknown".to_owned() } else { format!("o{n}") })),
        ),
        fault(
            "tier",
            3,
            "recoded: G -> Gold, B -> Bronze",
            Text(|n, hit| Some([["B", "Bronze"], ["G", "Gold"]][usize::from(n % 3 > 0)][usize::from(hit)].to_owned())),
        ),
        fault("balance", 2_000, "sign_flipped: sign flipped", Decimal(|n, hit| if hit { -n - 1 } else { n + 1 })),
        fault(
            "rate",
            10,
            "rounded: rounded to 2 places",
            Decimal(|n, hit| if hit { ((n | 1) + 50) / 100 * 100 } else { n | 1 }),
        ),
        fault("price", 60, "scaled: x100", Decimal(|n, hit| (n + 1) * if hit { 100 } else { 1 })),
        fault(
            "created",
            2,
            "time_shifted: shifted by -5 hours",
            Seconds(|n, hit| 1_700_000_000 + n * 37 - if hit { 5 * 3600 } else { 0 }),
        ),
        fault(
            "due",
            700,
            "time_shifted: shifted by +40 days",
            Days(|n, hit| 19_000 + n % 900 + if hit { 40 } else { 0 }),
        ),
    ]
}

impl Fault {
    /// For each row, a number below a million and whether the fault strikes.
    fn lots(&self) -> impl Iterator<Item = (u64, bool)> {
        let (mut random, one_in) = (Random::new(self.one_in), self.one_in);
        (0..ROWS).map(move |_| (random.bits() % 1_000_000, random.bits().is_multiple_of(one_in)))
    }

    fn array(&self, faulty: bool) -> ArrayRef {
        let lots = self.lots().map(|(number, hit)| (number, hit && faulty));
        match self.cells {
            Cells::Text(make) => Arc::new(lots.map(|(n, hit)| make(n, hit)).collect::<StringArray>()),
            Cells::Days(make) => Arc::new(Date32Array::from_iter_values(lots.map(|(n, hit)| make(n as i32, hit)))),
            Cells::Decimal(make) => {
                let digits = Decimal128Array::from_iter_values(lots.map(|(n, hit)| make(n.into(), hit)));
                Arc::new(digits.with_precision_and_scale(18, 4).unwrap())
            }
            Cells::Seconds(make) => {
                let seconds = TimestampSecondArray::from_iter_values(lots.map(|(n, hit)| make(n as i64, hit)));
                cast(&seconds, &"Timestamp(Microsecond, None)".parse().unwrap()).unwrap()
            }
        }
    }
}

#[test]
fn each_of_a_dozen_faults_is_named_with_its_count() {
    let (sandbox, faults) = (Sandbox::new(), faults());
    let [source, target] = [("source.parquet", false), ("target.parquet", true)].map(|(name, faulty)| {
        let ids: ArrayRef = Arc::new(Int64Array::from_iter_values(0..ROWS as i64));
        let columns = faults.iter().map(|fault| (fault.column, fault.array(faulty)));
        sandbox.save(name, &tables::table(std::iter::once(("id", ids)).chain(columns)))
    });
    let diff = by_id(&source, &target);
    let planted =
        faults.iter().map(|fault| vec![format!("{} {}", fault.lots().filter(|lot| lot.1).count(), fault.why)]);
    assert_eq!(diff.columns[1..].iter().map(why).collect::<Vec<_>>(), planted.collect::<Vec<_>>());
    assert_eq!((diff.segments, diff.patterns), (Vec::new(), Vec::new()));
}
