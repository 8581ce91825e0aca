//! Folders and globs, beyond what a case can say.

use arrow::array::RecordBatch;
use serde_json::json;
use tieout::dataset::{RowSet, ScanRequest, collect};
use tieout::{Data, DiffRequest, Key, Session, Sides};

use crate::support::{Random, Sandbox, any_session, by_id, fates, findings, for_seeds, tables};

#[derive(Clone)]
struct Row {
    id: i64,
    day: usize,
    note: String,
}

fn rows(count: usize, random: &mut Random) -> Vec<Row> {
    let row = |id| Row {
        id: id as i64,
        day: random.below(3),
        note: random.pick(&["plain", "a,b", "two\nlines", "say \"hi\"", "é"]).to_owned(),
    };
    (0..count).map(row).collect()
}

fn table(rows: &[&Row], with_day: bool) -> RecordBatch {
    let column = |kind, text: fn(&Row) -> String| tables::typed(kind, rows.iter().map(|row| Some(text(row))));
    let mut columns =
        vec![("id", column("Int64", |row| row.id.to_string())), ("note", column("Utf8", |row| row.note.clone()))];
    columns.extend(with_day.then(|| ("day", column("Int64", |row| row.day.to_string()))));
    tables::table(columns)
}

/// Writes `rows` into `folder`, in parts of any sizes.
fn scatter(sandbox: &Sandbox, folder: &str, rows: &[Row], (format, partitioned): (&str, bool), random: &mut Random) {
    let parts = 1 + random.below(4);
    let places: Vec<usize> = rows.iter().map(|_| random.below(parts)).collect();
    for (day, part) in (0..3).flat_map(|day| (0..=parts).map(move |part| (day, part))) {
        let own = rows.iter().zip(&places).filter(|(row, place)| row.day == day && **place == part);
        let own: Vec<&Row> = own.map(|(row, _)| row).collect();
        let name = format!("{folder}/day{}{day}/part-{part}.{format}", if partitioned { "=" } else { "-" });
        let table = table(&own, !partitioned);
        let text = || tables::csv(&tables::records(&table), &csv::WriterBuilder::new());
        let line = |row: &&Row| match partitioned {
            true => format!("{}\n", json!({"id": row.id, "note": row.note})),
            false => format!("{}\n", json!({"id": row.id, "note": row.note, "day": row.day})),
        };
        match format {
            "csv" => sandbox.write(&name, text()),
            "csv.gz" => sandbox.write(&name, tables::gzip(text())),
            "jsonl" => sandbox.write(&name, own.iter().map(line).collect::<String>()),
            _ => sandbox.write(&name, tables::parquet(&table, tables::any_properties(random))),
        };
    }
}

#[test]
fn one_row_that_is_altered_moved_dropped_or_doubled_is_found() {
    for_seeds(60, |random, sandbox| {
        let source = rows(2 + random.below(150), random);
        let (mut target, chosen, count) = (source.clone(), random.below(source.len()), source.len() as u64);
        let wanted = match random.below(5) {
            0 => [count, 0, 0, 0],
            1 => {
                target[chosen].note.push('!');
                [count - 1, 1, 0, 0]
            }
            2 => {
                target[chosen].day = (target[chosen].day + 1) % 3;
                [count - 1, 1, 0, 0]
            }
            3 => {
                target.remove(chosen);
                [count - 1, 0, 1, 0]
            }
            _ => {
                target.push(source[chosen].clone());
                [count, 0, 0, 1]
            }
        };
        random.shuffle(&mut target);
        let layout = |random: &mut Random| (random.pick(&["csv", "csv.gz", "jsonl", "parquet"]), random.percent(50));
        let first = layout(random);
        // Sides of one layout are compared as raw records.
        let second = if random.percent(50) { first } else { layout(random) };
        scatter(sandbox, "source", &source, first, random);
        scatter(sandbox, "target", &target, second, random);

        let mut request = DiffRequest::new(&*sandbox.path("source"), &*sandbox.path("target"));
        request.key = Key::of(["id"]);
        let found = findings(&any_session(random), &request);
        assert_eq!(fates(&found), wanted, "{first:?} against {second:?}");
        assert_eq!(found, findings(&Session::default(), &request));
    });
}

#[test]
fn like_text_files_give_raw_records() {
    let sandbox = Sandbox::new();
    let dialect = |name: &str, files: [&str; 2]| {
        for (index, text) in files.iter().enumerate() {
            sandbox.write(&format!("{name}/{index}"), text);
        }
        Session::default().open(&Data::from(&*sandbox.path(name))).unwrap().record_dialect().is_some()
    };
    assert!(dialect("csv", ["id,v\n1,a\n", "id,v\n2,b\n"]));
    assert!(dialect("json", [r#"{"id":1}"#, r#"{"v":2,"id":0.5}"#]));
    assert!(!dialect("reordered", ["id,v\n1,a\n", "v,id\nb,2\n"]));
    assert!(!dialect("respelled", [r#"{"id":1}"#, r#"{"ID":2}"#]));
}

#[test]
fn large_files_and_small_ones_have_the_same_close_positions_in_every_scan() {
    let (sandbox, filler) = (Sandbox::new(), "x".repeat(4000));
    let sizes = [3, 2200, 2200, 0, 5];
    for (index, size) in sizes.iter().enumerate() {
        let lines = (0..*size).map(|row| format!("{index}.csv:{},{filler}\n", row + 2));
        sandbox.write(&format!("data/{index}.csv"), "place,filler\n".to_owned() + &lines.collect::<String>());
    }
    // A few rows are asked for first, before any scan has learnt where the large files end.
    let read = |threads, memory_limit, rows: Option<&RowSet>| {
        let mut session = Session::default();
        (session.context.threads, session.context.memory_limit) = (threads, memory_limit);
        let folder = session.open(&Data::from(&*sandbox.path("data"))).unwrap();
        let mut request = ScanRequest::new([0], &session.context);
        request.rows = rows;
        let mut found = Vec::new();
        for batch in collect(&*folder, request).unwrap() {
            found.extend(batch.positions.iter().zip(tables::texts(&batch.columns[0])));
        }
        for (position, text) in found.iter().step_by(500).chain(found.last()) {
            let place = folder.place(*position);
            assert_eq!(format!("{}:{}", place.file.unwrap(), place.line), *text);
        }
        found
    };
    let all = read(4, 1 << 30, None);
    assert_eq!(all.len(), sizes.iter().sum::<usize>());
    assert!(all.last().unwrap().0 < all.len() as u64 + 20);
    assert_eq!(read(1, 1000, None), all);
    let some: Vec<_> = all.iter().skip(2300).step_by(301).cloned().collect();
    assert_eq!(read(3, 1 << 30, Some(&RowSet::of(&some.iter().map(|row| row.0).collect::<Vec<_>>()))), some);
}

#[test]
fn more_files_than_handles() {
    let sandbox = Sandbox::new();
    for id in 0..400 {
        sandbox.write(&format!("plain/{id}.csv"), format!("id,v\n{id},a\n"));
        sandbox.write(
            &format!("packed/{id}.csv.gz"),
            tables::gzip(format!("id,v\n{id},{}\n", if id == 399 { "b" } else { "a" })),
        );
    }
    let report = sandbox.run("ulimit -n 128; tieout diff plain packed -k id --threads 4 --format json").json();
    assert_eq!((&report["rows"]["matched"], &report["rows"]["changed"]), (&json!(399), &json!(1)), "{report}");
}

#[test]
fn a_file_that_changes_or_vanishes_after_it_was_listed_is_an_error() {
    for (replacement, says) in [(Some("id\n77777\n"), "changed"), (None, "no longer there")] {
        let (sandbox, session) = (Sandbox::new(), Session::default());
        // The first file is no longer among those that are open.
        (0..100).for_each(|id| drop(sandbox.write(&format!("data/{id:03}.csv"), format!("id\n{id}\n"))));
        let sides = Sides::from_fn(|_| session.open(&Data::from(&*sandbox.path("data"))).unwrap());
        match replacement {
            Some(text) => drop(sandbox.write("data/000.csv", text)),
            None => std::fs::remove_file(sandbox.path("data/000.csv")).unwrap(),
        }
        let error = session.diff_datasets(&DiffRequest::new("a", "b"), sides).unwrap_err().to_string();
        assert!(error.contains(says) && error.contains("000.csv"), "{error}");
    }
}

#[test]
fn links_are_followed_unless_they_lead_nowhere_or_back() {
    let sandbox = Sandbox::new();
    sandbox.write("elsewhere/a.csv", "id\n1\n");
    let run = |link: &str| sandbox.run(&format!("rm -rf data; mkdir data; {link}; tieout diff data elsewhere/a.csv"));
    assert_eq!(run("ln -s ../elsewhere data/linked").exit, Some(0));
    for odd in ["ln -s . data/odd", "ln -s gone data/odd", "mkfifo data/odd"] {
        let run = run(&format!("cp elsewhere/a.csv data; {odd}"));
        assert!(run.exit == Some(2) && run.stderr.contains("data/odd"), "{run:?}");
    }
}

#[test]
fn no_output_replaces_a_file_of_an_input() {
    let sandbox = Sandbox::new();
    let files =
        ["in/day=1/a.csv", "in/b.json", "in/changed.parquet", "t/_delta_log/0.json", "outside.json", "book.xlsx"];
    files.iter().for_each(|name| drop(sandbox.write(name, "id\n1\n")));
    sandbox.run("mkdir linked; ln -s ../outside.json linked/a.json");
    for command in [
        "dedupe in/day=1 --out in/day=1/a.csv",
        "dedupe 'in/*/*.csv' --out in/day=1/../day=1/a.csv",
        "sql \"from 'in/day=*'\" --out in/day=1/a.csv",
        "sql 'from t' --table t=in/day=1/ --out in/day=1/a.csv",
        "diff missing in --report in/b.json",
        "diff in t --report t/_delta_log/0.json",
        "diff 'in/*.parquet' in/day=1 --breaks in",
        "diff linked linked --report outside.json",
        "diff 'book.xlsx#Sheet1' in --report book.xlsx",
    ] {
        let run = sandbox.run(&format!("tieout {command}"));
        assert!(run.exit == Some(2) && run.stderr.contains("would replace the input"), "{command}: {run:?}");
        assert!(files.iter().all(|name| sandbox.read(name) == b"id\n1\n"), "{command}");
    }
    // What an input does not read may be written again and again.
    for report in ["in/day=1/_report.json", "in/b.json"].repeat(2) {
        assert_eq!(sandbox.run(&format!("tieout diff in/day=1 'in/day=1/*.csv' --report {report}")).exit, Some(0));
    }
}

#[test]
fn the_files_of_a_table_format_are_never_read_as_they_lie() {
    for (format, marker, data) in [
        ("Iceberg", "metadata/00001-5f2a.metadata.json", "data/day=1"),
        ("Hudi", ".hoodie/hoodie.properties", "2024/01"),
        ("Paimon", "schema/schema-0", "day=1/bucket-0"),
        ("ACID", "day=1/delete_delta_0000002_0000002_0000/bucket_00000", "day=1/base_0000001"),
        ("Delta", "_delta_log/00000000000000000000.json", "day=1"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(&format!("lake/t/{marker}"), "{}");
        sandbox.write(&format!("lake/t/{data}/a.csv"), "id\n1\n");
        sandbox.write("lake/plain.tsv", "id\n1\n");
        for location in
            ["lake/t", "lake", "lake/*", "lake/**/*.csv", &format!("lake/t/{data}"), &format!("lake/t/{data}/*.csv")]
        {
            let run = sandbox.run(&format!("tieout diff '{location}' lake/plain.tsv"));
            assert!(run.exit == Some(2) && run.stderr.contains(format), "{location}: {run:?}");
        }
        let run = sandbox.run(&format!("tieout diff 'lake/**/*.tsv' lake/t/{data}/a.csv"));
        assert_eq!(run.exit, Some(0), "{run:?}");
    }
}

/// Ten parts of rows in no order, each of one of five days, and a copy of the rows that `keep` chooses.
fn lose(sandbox: &Sandbox, keep: impl Fn(usize, usize) -> bool) {
    let mut target = "id,day\n".to_owned();
    for part in 0..10 {
        let ids = (0..3000).map(|row| row * 10 + part);
        sandbox.write(
            &format!("source/day=d{}/part-{part}.csv", part / 2),
            ids.clone().fold("id\n".to_owned(), |text, id| text + &format!("{id}\n")),
        );
        target.extend(ids.filter(|&id| keep(part, id)).map(|id| format!("{id},d{}\n", part / 2)));
    }
    sandbox.write("target.csv", target);
}

#[test]
fn a_segment_names_a_file_unless_a_column_says_as_much() {
    let segments = |keep: fn(usize, usize) -> bool| {
        let sandbox = Sandbox::new();
        lose(&sandbox, keep);
        let found = by_id(&sandbox.path("source"), &sandbox.path("target.csv")).segments;
        found.into_iter().map(|segment| format!("{} {}", segment.rows, segment.condition)).collect::<Vec<_>>()
    };
    assert_eq!(segments(|part, id| part != 7 && id != 0), ["3000 _file = 'day=d3/part-7.csv'"]);
    assert_eq!(segments(|part, _| part / 2 != 3), ["6000 day = 'd3'"]);
    assert_eq!(segments(|_, id| id % 97 != 0), [""; 0]);
}

#[test]
fn a_masked_partition_is_in_no_path() {
    let sandbox = Sandbox::new();
    for name in ["a/name=Zelda/p.csv", "a/name=Zelda/_SUCCESS", "b/name=Zorro/p.csv", "bad/name=Zorro/p.csv"] {
        sandbox.write(name, if name.starts_with("bad") { "id\n1\n\"2" } else { "id\n1\n" });
    }
    for (target, exit) in [("b", 1), ("bad", 2)] {
        let run = sandbox.run(&format!("tieout diff a {target} -k id --mask NAME --format json"));
        let output = format!("{}{}", run.stdout, run.stderr);
        assert!(run.exit == Some(exit) && output.contains("name=[masked]/p.csv"), "{output}");
        assert!(!output.contains("Zelda") && !output.contains("Zorro"), "{output}");
    }
}
