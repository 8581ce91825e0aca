//! The JSON reader against a JSON library, on random documents.

use serde_json::{Map, Value, json};
use tieout::dataset::{ScanRequest, collect};
use tieout::{DiffRequest, Key};
use tieout_values::{Value as Cell, cell, text};

use crate::support::{Random, any_session, fates, findings, for_seeds};

/// A value whose kind mostly follows from its `name`, so that columns are typed as often as mixed.
fn value(name: usize, depth: usize, random: &mut Random) -> Value {
    let kind = if random.percent(1) { random.below(8) } else { name + depth };
    match kind % if depth > 2 { 5 } else { 7 } {
        _ if random.percent(10) => Value::Null,
        0 => json!(random.within(-1000..1000)),
        1 => json!(random.within(-100_000..100_000) as f64 / random.pick(&[4.0, 100.0, 7.0e9])),
        2 => json!(random.pick(&[
            "",
            "1",
            "é\"\\\n",
            "}],\"",
            "😀 a text that is longer than the blocks that are searched"
        ])),
        3 => json!(random.percent(50)),
        4 => json!(random.bits() >> random.below(64)),
        5 => (0..random.below(3)).map(|_| value(name, depth + 1, random)).collect(),
        _ => Value::Object(fields(3, depth + 1, random)),
    }
}

fn fields(count: usize, depth: usize, random: &mut Random) -> Map<String, Value> {
    let mut names: Vec<usize> = (0..count).filter(|_| random.percent(90)).collect();
    if random.percent(20) {
        random.shuffle(&mut names);
    }
    names.into_iter().map(|name| (format!("{name}{}", "é".repeat(name * 4)), value(name, depth, random))).collect()
}

fn records(random: &mut Random) -> Vec<Value> {
    let record = |id: usize, random: &mut Random| {
        let mut record = fields(8, 0, random);
        record.insert("id".to_owned(), json!(id));
        Value::Object(record)
    };
    (0..random.pick(&[2, 30, 300])).map(|id| record(id, random)).collect()
}

fn written(records: &[Value], random: &mut Random) -> String {
    match random.below(4) {
        0 => records.iter().map(|record| format!("{record}\n")).collect(),
        1 => records.iter().map(|record| format!("{record:#}")).collect(),
        2 => json!(records).to_string(),
        _ => format!("{:#}", json!(records)),
    }
}

/// Without the fields that are null, and with the others in order.
fn plain(value: Cell) -> Cell<'static> {
    match value {
        Cell::List(items) => Cell::List(items.into_iter().map(plain).collect()),
        Cell::Record(fields) => {
            let filled = fields.into_iter().filter(|field| field.1 != Cell::Null);
            let mut fields: Vec<_> = filled.map(|(name, value)| (plain(name), plain(value))).collect();
            fields.sort();
            Cell::Record(fields)
        }
        value => value.into_owned(),
    }
}

#[test]
fn every_record_reads_as_the_library_reads_it() {
    for_seeds(60, |random, sandbox| {
        let (records, session) = (records(random), any_session(random));
        let file = sandbox.write("t.json", written(&records, random));
        let dataset = session.open(&file.as_path().into()).unwrap();
        let mut read = Vec::new();
        for batch in collect(&*dataset, ScanRequest::all(&*dataset, &session.context)).unwrap() {
            read.extend((0..batch.len()).map(|row| {
                let cells = dataset.schema().fields().iter().zip(&batch.columns);
                let entries = cells.map(|(field, array)| (Cell::text(field.name()), cell(array, row, field)));
                plain(Cell::Record(entries.collect()))
            }));
        }
        let expected = records.iter().map(|record| plain(text::json(&record.to_string()).unwrap()));
        assert_eq!(read, expected.collect::<Vec<_>>());
    });
}

#[test]
fn one_altered_lost_or_doubled_record_is_found() {
    for_seeds(60, |random, sandbox| {
        let source = records(random);
        let (mut target, rows) = (source.clone(), source.len() as u64);
        let row = random.below(source.len());
        let expected = match random.below(3) {
            0 => {
                let cells: Vec<&mut Value> = target[row].as_object_mut().unwrap().values_mut().collect();
                let (id, index) = (cells.len() - 1, random.below(cells.len()));
                let cell = cells.into_iter().nth(index).unwrap();
                *cell = if cell.is_string() { json!([cell.take()]) } else { json!(cell.to_string()) };
                if index == id { [rows - 1, 0, 1, 1] } else { [rows - 1, 1, 0, 0] }
            }
            1 => {
                target.remove(row);
                [rows - 1, 0, 1, 0]
            }
            _ => {
                target.push(source[row].clone());
                [rows, 0, 0, 1]
            }
        };
        random.shuffle(&mut target);
        let [source, target] = [("a.json", source), ("b.json", target)]
            .map(|(name, records)| sandbox.write(name, written(&records, random)));
        let mut request = DiffRequest::new(source.as_path(), target.as_path());
        request.key = Key::of(["id"]);
        assert_eq!(fates(&findings(&any_session(random), &request)), expected);
    });
}
