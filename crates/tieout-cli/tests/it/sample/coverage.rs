//! Blocks, and the rows that cover them.

use tieout::{Findings, SampleRequest};

use super::checker::{Rows, check, model};
use super::{lines, refusal, sample, text};
use crate::support::tables::{table, typed};
use crate::support::{Random, Sandbox, any_session, for_seeds};

/// Columns of many kinds, some of them rarely filled or rarely odd.
fn any_table(random: &mut Random) -> arrow::array::RecordBatch {
    let rows = random.pick(&[1, 9, 150, 400]);
    let column = |at: usize| {
        let (kind, nulls) = (random.below(8), random.pick(&[0, 0, 1, 30]));
        let mut cell = |row: usize| match kind {
            0 => random.pick(&["open", "open", "paid", "void"]).to_owned(),
            1 => (random.within(-50..900) * random.pick(&[1, 1, 1, 1000])).to_string(),
            2 => format!("{}.{:02}", random.within(0..300), random.within(0..100)),
            3 => format!("20{}-0{}-1{}", random.within(10..30), random.within(1..10), random.within(0..10)),
            4 => format!("{}-{}", random.pick(&["AB", "AB", "xyz", "É"]), random.within(1..2000)),
            5 => {
                (0..random.within(1..9)).map(|_| random.pick(&["a", "Bc", " ", "d,", "\"", "é"])).collect::<String>()
                    + "z"
            }
            6 => random.pick(&["true", "false"]).to_owned(),
            _ => format!("{}.5", row as i64 - random.within(0..20)),
        };
        let cells: Vec<String> = (0..rows).map(&mut cell).collect();
        let cells = cells.into_iter().map(|cell| Some(cell).filter(|_| !random.percent(nulls)));
        (
            format!("c{at}"),
            typed(["Utf8", "Int64", "Decimal128(9, 2)", "Date32", "Utf8", "Utf8", "Boolean", "Float64"][kind], cells),
        )
    };
    let columns: Vec<_> = (0..4).map(column).collect();
    table(columns.into_iter().chain([("id".to_owned(), typed("Int32", (0..rows).map(|row| Some(row.to_string()))))]))
}

#[test]
fn any_table_is_covered_by_rows_that_are_all_needed_and_the_same_under_any_limits() {
    for_seeds(12, |random, sandbox| {
        let name = random.pick(&["t.csv", "t.parquet"]);
        let mut request = SampleRequest::new([&*sandbox.save(name, &any_table(random))], sandbox.path("out"));
        request.strength = random.pick(&[1, 2, 2, 3]);
        let mut run = || {
            let Findings::Sample(report) = any_session(random).sample(&request).unwrap().findings else { panic!() };
            (report, Rows::read(sandbox, &format!("out/{name}")))
        };
        let ((report, rows), (again, same)) = (run(), run());
        assert_eq!((&report, &rows.rows), (&again, &same.rows));

        let rules = model(sandbox, "out/_model/t.yml");
        let (combinations, spare) = check(&rules, &Rows::read(sandbox, name), &rows, request.strength.into());
        assert_eq!(spare, [0usize; 0]);
        assert_eq!(report.sampled[0].coverage.iter().map(|own| own.in_sample).sum::<u64>(), combinations as u64);
        assert_eq!(sandbox.run(&format!("tieout check {name} out/_model/t.yml")).exit, Some(0));
    });
}

#[test]
fn the_search_finds_the_least_cover_of_a_full_grid() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "t.csv",
        lines("a,b,c,d", 81, |row| format!("a{},b{},c{},d{}", row % 3, row / 3 % 3, row / 9 % 3, row / 27)),
    );
    assert_eq!(sample(&sandbox, "t.csv --out out")["sampled"][0]["rows_written"], 9);
}

#[test]
fn what_stands_in_one_row_of_many_is_found() {
    let (sandbox, mut random) = (Sandbox::new(), Random::new(1));
    let line = |row: usize| {
        let status = if row == 7_001 { "disputed" } else { ["open", "paid"][row % 2] };
        let amount = if row == 12_345 { String::new() } else { random.within(1..90_000).to_string() };
        let code = format!("AB{}{:06}", if row == 19_999 { '_' } else { '-' }, random.within(0..999_999));
        let words =
            (0..random.within(3..12)).map(|_| random.pick(&["a", "few", "Words", "or", "so."])).collect::<Vec<_>>();
        format!(
            "{row},{status},{amount},{code},{},shop{}",
            words.join(if row == 15_000 { "|" } else { " " }),
            if row == 400 { 999 } else { row % 400 }
        )
    };
    sandbox.write("t.csv", lines("id,status,amount,code,note,shop", 25_000, line));
    sample(&sandbox, "t.csv --out out --strength 1");
    let rows = Rows::read(&sandbox, "out/t.csv");
    assert!(["7001", "12345", "19999", "15000", "400"].iter().all(|id| rows.has("id", id)) && rows.rows.len() < 20);
}

#[test]
fn bands_part_clusters_and_dependencies_become_checks() {
    let (sandbox, mut random) = (Sandbox::new(), Random::new(2));
    let line = |row: usize| {
        let (size, start) = (
            random.within(0..1000)
                + [100, 5_000, 90_000][usize::from(!row.is_multiple_of(10)) + usize::from(row % 10 > 8)],
            random.within(0..5000),
        );
        let end = if row == 3_333 { start - 1 } else { start + random.within(1..50) };
        format!("{size},{start},{end},{}", ["open,", "closed,yes"][row % 2])
    };
    sandbox.write("t.csv", lines("weight,since,upto,status,paid", 4_000, line));
    let report = sample(&sandbox, "t.csv --out out");
    let rules = model(&sandbox, "out/_model/t.yml");
    let starts =
        rules.columns[0].1.blocks.as_ref().unwrap().0.iter().filter_map(|block| block.min.as_ref()?.parse().ok());
    let starts: Vec<u32> = starts.collect();
    assert!(
        [5_000..5_020, 90_000..90_020].iter().all(|edge| starts.iter().any(|start| edge.contains(start))),
        "{starts:?}"
    );
    let found = report["sampled"][0]["dependencies"].to_string().replace("\\\"", "");
    for words in [
        "since < upto, in all but a few rows",
        "status = 'open', paid is NULL",
        "status = 'closed', paid is never NULL",
    ] {
        assert!(found.contains(words), "{found}");
    }
    assert!(
        Rows::read(&sandbox, "out/t.csv")
            .rows
            .iter()
            .any(|row| row[1].parse::<i64>().unwrap() > row[2].parse().unwrap())
    );
}

#[test]
fn nested_fields_have_blocks() {
    let sandbox = Sandbox::new();
    let line = |row: usize| {
        let (role, sku) = (if row == 77 { "root" } else { "user" }, if row == 150 { "gift" } else { "book" });
        let items = if row == 211 { String::new() } else { format!(r#"{{"sku":"book"}},{{"sku":"{sku}"}}"#) };
        format!(r#"{{"id":{row},"actor":{{"role":"{role}"}},"items":[{items}]}}"#)
    };
    sandbox.write("t.jsonl", lines(r#"{"id":300,"items":[]}"#, 300, line));
    sample(&sandbox, "t.jsonl --out out");
    let written = text(&sandbox, "out/t.jsonl");
    assert!(
        [r#"{"id":300,"items":[]}"#.to_owned(), line(77), line(150), line(211)]
            .iter()
            .all(|line| written.contains(line)),
        "{written}"
    );
}

#[test]
fn rules_give_blocks_and_the_rows_that_break_them_are_kept() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "t.csv",
        lines("id,age,tag", 500, |row| {
            format!("{},{},x", if row == 400 { 40 } else { row }, if row == 99 { 130 } else { row % 90 })
        }),
    );
    let rules = "columns:\n  id: {unique: true, blocks: none}\n  age:\n    max: 120\n    blocks: [{below: 18}, {min: 18}, {value: 200}]\n\
                 blocks: [{where: id = 321}]\n";
    sandbox.write("rules.yml", rules);
    let report = sample(&sandbox, "t.csv --rules rules.yml --out out");
    assert!(["99", "321"].iter().all(|id| Rows::read(&sandbox, "out/t.csv").has("id", id)));
    let failures = sandbox.run("tieout check out/t.csv rules.yml --format json").json();
    let failed = failures["checks"].as_array().unwrap().iter().map(|check| check["failed_rows"].as_u64().unwrap());
    assert_eq!(failed.collect::<Vec<_>>(), [2, 1]);
    assert!(
        report["sampled"][0]["blocks"]
            .as_array()
            .unwrap()
            .iter()
            .any(|block| block["name"] == "200" && block["in_data"] == 0)
    );

    for (blocks, words) in [
        ("[{min: soon}]", "`soon` cannot be a value"),
        ("[{}]", "has no condition"),
        ("[{matches: '('}]", "not a regular"),
        ("all", "`each`, `none`"),
    ] {
        sandbox.write("bad.yml", format!("columns:\n  age:\n    blocks: {blocks}\n"));
        let error = refusal(&sandbox, "t.csv --rules bad.yml --out bad");
        assert!(error.contains(words) && error.contains("bad.yml:3"), "{error}");
    }
}

#[test]
fn filling_up_keeps_the_distributions() {
    let (sandbox, mut random) = (Sandbox::new(), Random::new(3));
    let line = |row| {
        format!(
            "{row},{},k{}",
            if random.percent(90) { "usual" } else { random.pick(&["a", "b", "c", "d"]) },
            random.below(4)
        )
    };
    sandbox.write("t.csv", lines("id,kind,other", 6_000, line));
    for (rows, written) in [(300, 300), (5_990, 5_990), (9_000, 6_000)] {
        sample(&sandbox, &format!("t.csv --out out --rows {rows}"));
        let kinds = Rows::read(&sandbox, "out/t.csv").cells(&["kind"]);
        let usual = kinds.iter().filter(|kind| *kind == "usual").count() as f64 / kinds.len() as f64;
        assert!(kinds.len() == written && (usual - 0.9).abs() < 0.015, "{} rows, {usual}", kinds.len());
    }
    assert_eq!(sample(&sandbox, "t.csv --out out --rows 3")["verdict"], "warn");
}

#[test]
fn an_update_keeps_what_is_still_there_and_adds_what_is_new() {
    let (sandbox, mut random) = (Sandbox::new(), Random::new(4));
    let data = lines("id,kind,amount", 2_000, |row| format!("{row},k{},{}", random.below(5), random.within(1..9_000)));
    sandbox.write("t.csv", &data);
    sample(&sandbox, "t.csv --out out");
    let first = text(&sandbox, "out/t.csv");
    sample(&sandbox, "t.csv --out out --update");
    assert_eq!(text(&sandbox, "out/t.csv"), first);

    let (gone, mut rows) = (first.lines().nth(4).unwrap(), Vec::from_iter(data.lines().skip(1)));
    rows.retain(|row| *row != gone);
    rows.push("2000,fresh,77");
    random.shuffle(&mut rows);
    sandbox.write("t.csv", lines("id,kind,amount", rows.len(), |row| rows[row].to_owned()));
    assert_eq!(sample(&sandbox, "t.csv --out out --update")["sampled"][0]["rows_gone"], 1);
    let second = text(&sandbox, "out/t.csv");
    assert!(first.lines().all(|row| second.lines().any(|own| own == row) != (row == gone)) && second.contains("fresh"));
    assert!(second.lines().count() <= first.lines().count() + 2);
    check(&model(&sandbox, "out/_model/t.yml"), &Rows::read(&sandbox, "t.csv"), &Rows::read(&sandbox, "out/t.csv"), 2);
}

#[test]
fn an_update_finds_its_rows_again_in_any_format() {
    for name in ["same.ods", "same.xls", "same.xlsx", "same.orc", "same.null.avro", "same.xml", "same.jsonl"] {
        let (sandbox, path) = (Sandbox::new(), crate::formats::files("awkward", name).remove(0));
        let reports = ["", "--update"].map(|flag| sample(&sandbox, &format!("'{}' --out out {flag}", path.display())));
        assert_eq!(reports[1]["sampled"][0]["rows_gone"], 0, "{name}");
    }
}
