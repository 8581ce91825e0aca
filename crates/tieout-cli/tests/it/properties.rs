//! The tuned paths against their twin, on random tables under random settings.

use tieout::{Key, Session, Verdict};

use crate::support::{any_session, fates, findings, for_seeds, tables};
use crate::twin::{self, Answer, Cell, Keys, Pair, Row, Value};

#[test]
fn any_order_and_settings_give_the_twins_answer() {
    for_seeds(300, |random, sandbox| {
        let mut pair = Pair::any(random);
        let answer = pair.answer();
        for session in [Session::default(), any_session(random)] {
            let diff = findings(&session, &pair.request(sandbox, random));
            assert_eq!(Answer::of(&diff), answer, "{} under {:?}", pair.describe(), session.context);
            for column in &diff.columns {
                assert_eq!(column.causes.iter().map(|cause| cause.cells).sum::<u64>(), column.changed);
            }
        }
    });
}

#[test]
fn the_whole_report_is_the_same_under_any_settings() {
    for_seeds(150, |random, sandbox| {
        let mut pair = Pair::any(random);
        let mut request = pair.request(sandbox, random);
        if random.percent(20) {
            request.key = Key::Infer;
        }
        let json = |session: &Session| tieout::render::json(&session.diff(&request).unwrap());
        let usual = json(&Session::default());
        for session in [any_session(random), any_session(random)] {
            let other = json(&session);
            let first = usual.lines().zip(other.lines()).position(|(usual, other)| usual != other);
            let around = |json: &str| {
                first.map(|at| json.lines().skip(at.saturating_sub(8)).take(11).map(str::trim).collect::<String>())
            };
            assert_eq!(around(&other), around(&usual), "{} under {:?}", pair.describe(), session.context);
        }
    });
}

#[test]
fn one_altered_dropped_or_doubled_row_is_found() {
    for_seeds(300, |random, sandbox| {
        let mut pair = Pair::equal(random);
        // A text file may have any number of rows of only separators.
        let is_filled = |pair: &Pair, row: &Row| pair.as_read(row).iter().any(|cell| cell.value != Value::Null);
        pair.rows.source = pair.rows.source.iter().filter(|row| is_filled(&pair, row)).cloned().collect();
        pair.rows.target = pair.rows.source.clone();
        let count = pair.rows.source.len() as u64;
        let session = any_session(random);
        let verdict = session.diff(&pair.request(sandbox, random)).unwrap().verdict;
        assert_eq!(verdict, if count > 0 { Verdict::Pass } else { Verdict::Fail }, "{}", pair.describe());

        let Some(mut row) = pair.rows.target.pop() else { return };
        let expected = match random.below(3) {
            0 => [count - 1, 0, 1, 0],
            1 => {
                pair.rows.target.extend([row.clone(), row]);
                [count, 0, 0, 1]
            }
            _ => {
                let (column, before) = (2 + random.below(row.len() - 2), pair.as_read(&row));
                while pair.as_read(&row)[column].value == before[column].value || !is_filled(&pair, &row) {
                    row[column] = Cell { value: pair.value(pair.kinds[column], random), respelled: false };
                }
                pair.rows.target.push(row);
                if pair.keys == Keys::Absent { [count - 1, 0, 1, 1] } else { [count - 1, 1, 0, 0] }
            }
        };
        assert_eq!(fates(&findings(&session, &pair.request(sandbox, random))), expected, "{}", pair.describe());
    });
}

#[test]
fn the_delta_turns_the_source_into_the_target() {
    for_seeds(100, |random, sandbox| {
        let mut pair = Pair::any(random);
        pair.tolerance = None;
        let mut request = pair.request(sandbox, random);
        request.breaks = Some(sandbox.path("breaks"));
        let session = any_session(random);
        let diff = findings(&session, &request);
        let rows_in = |name: &str| sandbox.lines(&format!("breaks/{name}.parquet")).len() as u64 - 1;
        assert_eq!(["only_in_source", "only_in_target"].map(rows_in), fates(&diff)[2..]);
        assert_eq!(rows_in("changed"), diff.columns.iter().map(|column| column.changed).sum::<u64>());
        assert_eq!(rows_in("repeated"), diff.repeated_keys.iter().map(|repeated| repeated.keys).sum::<u64>());

        let delta = tables::read_parquet(&sandbox.path("breaks/delta.parquet"));
        let mut deleted = Vec::new();
        for (row, operation) in twin::rows_of(&delta, &pair.kinds).into_iter().zip(tables::texts(&delta["_operation"]))
        {
            (if operation == "insert" { &mut pair.rows.source } else { &mut deleted }).push(row);
        }
        let values = |row: &Row| pair.as_read(row).into_iter().map(|cell| cell.value).collect::<Vec<_>>();
        let mut patched: Vec<_> = pair.rows.source.iter().map(|row| (values(row), row.clone())).collect();
        for row in deleted.iter().map(values) {
            patched.swap_remove(patched.iter().position(|other| other.0 == row).expect("a row of the source"));
        }
        pair.rows.source = patched.into_iter().map(|(_, row)| row).collect();
        // With no key, spellings have no say in which rows pair.
        pair.keys = Keys::Absent;
        assert_eq!(pair.answer().fates[1..], [0, 0, 0], "{}", pair.describe());
    });
}
