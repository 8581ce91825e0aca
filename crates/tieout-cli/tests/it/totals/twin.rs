//! Totals agree with a slow and obvious twin, whatever the formats, threads, batches and memory.

use std::collections::BTreeMap;

use tieout::{Session, TotalsRequest};

use crate::support::tables::{any_properties, parquet, table, typed};
use crate::support::{Random, Sandbox, any_session, for_seeds};

/// A number and a word that make the group, and an amount in cents.
type Row = (Option<i64>, &'static str, Option<i64>);

fn any_row(random: &mut Random, keys: i64, filled: usize) -> Row {
    let (key, cents) = (random.within(0..keys), random.within(-99_999..99_999));
    (Some(key).filter(|_| random.percent(98)), random.pick(&["a", "b"]), Some(cents).filter(|_| random.percent(filled)))
}

fn amount(cents: i64) -> String {
    format!("{}{}.{:02}", if cents < 0 { "-" } else { "" }, cents.abs() / 100, cents.abs() % 100)
}

fn save(name: &str, rows: &[Row], random: &mut Random, sandbox: &Sandbox) -> String {
    let keys = rows.iter().map(|row| row.0.map(|key| key.to_string()));
    let amounts = rows.iter().map(|row| row.2.map(amount));
    let rows = table([
        ("key", typed(random.pick(&["Int64", "Int32", "Float64", "Decimal128(12, 3)"]), keys)),
        ("word", typed("Utf8", rows.iter().map(|row| Some(row.1)))),
        ("amount", typed(random.pick(&["Float64", "Decimal128(9, 2)", "Decimal128(38, 30)"]), amounts)),
    ]);
    let path = match random.percent(40) {
        true => sandbox.save(&format!("{name}.csv"), &rows),
        false => sandbox.write(&format!("{name}.parquet"), parquet(&rows, any_properties(random))),
    };
    path.display().to_string()
}

/// For each group, its rows, NULLs and cents.
fn twin<'a>(rows: impl IntoIterator<Item = &'a Row>) -> BTreeMap<(Option<i64>, &'static str), [i64; 3]> {
    let mut groups = BTreeMap::<_, [i64; 3]>::new();
    for &(key, word, cents) in rows {
        let group = groups.entry((key, word)).or_default();
        *group = [group[0] + 1, group[1] + i64::from(cents.is_none()), group[2] + cents.unwrap_or(0)];
    }
    groups
}

#[test]
fn totals_agree_with_their_twin() {
    for_seeds(30, |random, sandbox| {
        let (keys, count) = (random.pick(&[3, 200, 100_000]), random.pick(&[20, 300, 2000]));
        let filled = random.pick(&[90, 90, 10]);
        let source: Vec<Row> = (0..count).map(|_| any_row(random, keys, filled)).collect();
        let mut target = source.clone();
        for _ in 0..random.pick(&[0, 1, 15]) {
            let (at, other) = (random.below(target.len()), any_row(random, keys, filled));
            match random.below(3) {
                0 => drop(target.swap_remove(at)),
                1 => target.push(other),
                _ => target[at].2 = other.2,
            }
        }
        random.shuffle(&mut target);
        let rejects = target.split_off(target.len() - random.pick(&[0, 4]));
        let mut request =
            TotalsRequest::new(save("source", &source, random, sandbox), save("target", &target, random, sandbox));
        request.rejects = (!rejects.is_empty()).then(|| save("rejects", &rejects, random, sandbox).into());
        (request.by, request.examples) = (vec!["key".into(), "word".into()], 7);

        let report = any_session(random).totals(&request).unwrap();
        assert_eq!(report, Session::default().totals(&request).unwrap());
        let (found, ours, theirs) = (report.totals().unwrap(), twin(&source), twin(target.iter().chain(&rejects)));
        let shared = ours.keys().filter(|key| theirs.contains_key(key)).count();
        let matched = ours.iter().filter(|(key, totals)| theirs.get(key) == Some(totals)).count();
        let groups = found.groups.as_ref().unwrap();
        assert_eq!(
            [groups.matched, groups.changed, groups.only_in_source, groups.only_in_target].map(|count| count as usize),
            [matched, shared - matched, ours.len() - shared, theirs.len() - shared]
        );
        assert_eq!(found.failures.is_empty(), ours == theirs);
        let cents = |text: &str| (text.parse::<f64>().unwrap() * 100.0).round() as i64;
        let sum = found.columns[2].totals.sum.as_ref().unwrap();
        assert_eq!(cents(&sum.source), ours.values().map(|totals| totals[2]).sum::<i64>());
        for group in &groups.examples {
            let word = ["a", "b"].into_iter().find(|word| group.key[1].as_deref() == Some(word)).unwrap();
            let key = (group.key[0].as_deref().map(|key| cents(key) / 100), word);
            let [ours, theirs] = [&ours, &theirs].map(|groups| groups.get(&key).copied().unwrap_or_default());
            let difference = cents(&group.columns[2].sum.as_ref().unwrap().difference);
            assert_eq!(
                (group.agrees, group.rows.source as i64, difference),
                (ours == theirs, ours[0], theirs[2] - ours[2])
            );
        }
    });
}

#[test]
fn a_partition_with_too_many_groups_for_the_memory_is_split_again() {
    let sandbox = Sandbox::new();
    let rows = |last: &str| (0..20_000).fold(format!("key,x\n-1,{last}\n"), |text, key| text + &format!("{key},1\n"));
    let mut request = TotalsRequest::new(&*sandbox.write("a.csv", rows("1")), &*sandbox.write("b.csv", rows("2")));
    request.by = vec!["key".into()];
    let mut session = Session::default();
    session.context.memory_limit = 20_000;
    let groups = session.totals(&request).unwrap().totals().unwrap().groups.clone().unwrap();
    assert_eq!((groups.matched, groups.broken(), groups.examples[0].key[0].as_deref()), (20_000, 1, Some("-1")));
}

#[test]
fn very_many_groups_are_added_up_exactly() {
    // Sums pass 64 bits, and a later row has more decimal places than any before.
    let row = |row: u64| format!("{},{},{}\n", row % 50_000, 999_999_999_999_999_999u64, row % 9);
    let rows = |last: &str| format!("key,large,small\n{}49999,0,{last}\n", (0..500_000).map(row).collect::<String>());
    let sandbox = super::with_files(&rows("0.25"), &rows("0.5"));
    let report = super::totals(&sandbox, "a.csv b.csv --by key --threads 1");
    assert_eq!([&report["groups"]["matched"], &report["groups"]["changed"]], [49_999, 1]);
    let sums = |name: &str| {
        super::sums(&report, report["columns"].as_array().unwrap().iter().position(|it| it["name"] == name).unwrap())
    };
    assert_eq!(sums("large"), ["499999999999999999500000"; 2]);
    assert_eq!(sums("small"), ["1999990.25", "1999990.50"]);
}
