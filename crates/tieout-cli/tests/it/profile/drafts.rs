//! The rules of `--suggest`.

use tieout::{CheckRequest, Findings, ProfileRequest, Session, Verdict};

use super::csv;
use super::tables::{TYPES, column};
use crate::support::tables::{any_properties, parquet, table};
use crate::support::{Random, Sandbox, for_seeds};

/// Drafts rules for a file, and holds the file against them.
fn assert_passes_its_draft(sandbox: &Sandbox, name: &str, options: &[&str]) {
    let (session, rules) = (Session::default(), sandbox.path("rules.yml"));
    let mut request = ProfileRequest::new(&*sandbox.path(name));
    options.iter().for_each(|option| request.data.read.set(option).unwrap());
    request.suggest = Some(rules.clone());
    let drafted = session.profile(&request).unwrap().profile().unwrap().suggested.clone().unwrap();
    let text = String::from_utf8(sandbox.read("rules.yml")).unwrap();
    let report =
        session.check(&CheckRequest::new(request.data, &*rules)).unwrap_or_else(|error| panic!("{error} in\n{text}"));
    let Findings::Check(findings) = &report.findings else { panic!("{report:?}") };
    let not_passed: Vec<_> = findings.checks.iter().filter(|check| check.verdict != Verdict::Pass).collect();
    assert!(not_passed.is_empty(), "{not_passed:#?} in\n{text}");
    assert_eq!(findings.checks.len() as u64, drafted.rules);
}

/// Ways to write a column, in which `#` is a digit and `|` parts the choices for each cell.
const SPELLINGS: [&str; 26] = [
    "#|##|-#",
    "1#.##|#",
    "#,#|1.###,##",
    "1,###|#",
    "1,###.#|1 ###.5",
    "0##|1##",
    "#.#e+#|#e-#|1e+3#",
    "#|#.0|NaN|-inf",
    "#|NA|NULL",
    "true|FALSE",
    "yes|no|N|null|~",
    "20##-0#-1#",
    "199#-01-1#|2024-03-01T0#:00:00+05:00",
    "0#/0#/2021|2#/01/2021",
    "0#/0#/2021",
    "1# Mar 201#|0001-01-01|9999-12-31",
    "0#:3#|1#:00:0#.5",
    "123e4567-e89b-12d3-a456-4266141740##|123E4567-E89B-12D3-A456-4266141740##",
    "AB-##|CD-###",
    "(#) #+#.[#]\\|(#) ##+#.[#]\\",
    "a#@b#.org",
    "it's|\"a\": b|# x| a |${HOME}|a\nb|\u{85}|é|[x]",
    "${#}#",
    "x|X|1|1.0",
    "99999999999999999999999999999999999999999#",
    "0.0000000000000000000000000000000000#1|0.0#",
];
const NAMES: [&str; 12] = ["id", "ID", "a.b", "order no", "null", "007", "#x: y", "${x}", "é\"'", "x[]", "id", "-"];

fn any_text(random: &mut Random) -> Vec<u8> {
    let rows = random.pick(&[1, 3, 12, 60, 300]);
    let columns: Vec<Vec<String>> = (0..6)
        .map(|at| {
            let (choices, empties) =
                (Vec::from_iter(random.pick(&SPELLINGS).split('|')), random.pick(&[0, 0, 20, 100]));
            let (choices, digits) = (&choices[..=random.below(choices.len())], random.pick(&[1, 3, 9]));
            let name = random.pick(&NAMES).to_owned();
            let mut cell = || match at > 0 && random.percent(empties) {
                true => String::new(),
                false => random
                    .pick(choices)
                    .chars()
                    .map(|one| if one == '#' { char::from(b'1' + random.below(digits) as u8) } else { one })
                    .collect(),
            };
            [name].into_iter().chain((0..rows).map(|_| cell())).collect()
        })
        .collect();
    let records: Vec<Vec<String>> =
        (0..=rows).map(|row| columns.iter().map(|column| column[row].clone()).collect()).collect();
    crate::support::tables::csv(&records, ::csv::WriterBuilder::new().quote_style(::csv::QuoteStyle::Always))
}

#[test]
fn any_text_passes_its_draft() {
    for_seeds(150, |random, sandbox| {
        sandbox.write("a.csv", any_text(random));
        let option =
            random.pick(&["delimiter=,", "timezone=Europe/Berlin", "nulls=NA", "date-format=mdy", "decimal=,"]);
        assert_passes_its_draft(sandbox, "a.csv", &["delimiter=,", option]);
    });
}

#[test]
fn any_typed_table_passes_its_draft() {
    for_seeds(30, |random, sandbox| {
        let (rows, spread) = (random.pick(&[1, 12, 300]), random.pick(&[1, 5, 300, 100_000]));
        let mut columns = TYPES.map(|arrow_type| (arrow_type, column(random, arrow_type, rows, spread).0));
        random.shuffle(&mut columns);
        sandbox.write("a.parquet", parquet(&table(columns), any_properties(random)));
        assert_passes_its_draft(sandbox, "a.parquet", &[random.pick(&["timezone=UTC", "timezone=America/New_York"])]);
    });
}

#[test]
fn any_document_passes_its_draft() {
    fn value(random: &mut Random, shape: &mut Random, depth: usize) -> String {
        let kind = shape.below(if depth < 2 { 8 } else { 5 });
        let inner = shape.bits();
        let nested = |random: &mut Random, at: u64| value(random, &mut Random::new(inner ^ at), depth + 1);
        match kind {
            _ if random.percent((inner % 3 / 2 * 20) as usize) => "null".to_owned(),
            0 => random.within(-3..40).to_string(),
            1 => format!("{}.5", random.below(100)),
            2 => format!("\"{}\"", random.pick(&["a", "", "1", "2024-03-01"])),
            3 => format!("\"K{}\"", random.below(500)),
            4 => random.pick(&["1", "\"1\"", "true", "[1]"]).to_owned(),
            5 => format!("[{}]", (0..random.below(3)).map(|_| nested(random, 0)).collect::<Vec<_>>().join(",")),
            _ => format!(r#"{{"id": {}, "b.c": {}}}"#, nested(random, 1), nested(random, 2)),
        }
    }
    for_seeds(40, |random, sandbox| {
        let seed = random.bits();
        let line = |_| {
            let [a, id, b] = [0, 1, 2].map(|at| value(random, &mut Random::new(seed ^ at), 0));
            format!("{{\"a\": {a}, \"a.id\": {id}, \"b\": {b}}}\n")
        };
        sandbox.write("a.jsonl", (0..40).map(line).collect::<String>());
        assert_passes_its_draft(sandbox, "a.jsonl", &[]);
    });
}

#[test]
fn a_draft_reads_well_and_catches_faults() {
    let sandbox = Sandbox::new();
    let row = |row: usize| {
        let (status, day) = (["open", "closed", "void"][row % 3], row / 10 + 1);
        format!(
            "{},2024-03-{day:02},{},{status},{}.50,SKU-{:04},u{row}@x.org",
            row + 1,
            row % 10,
            10 + row * 7 % 90,
            row % 40
        )
    };
    let good = csv("id,day,line,status,amount,sku,email", 200, row);
    sandbox.write("good.csv", &good);
    let run = sandbox.run("tieout profile good.csv --suggest rules.yml >/dev/null && cat rules.yml");
    assert_eq!(run.stdout, include_str!("draft.yml"));

    for (sound, faulty, caught) in [
        ("\n2,", "\n1,", "id.unique"),
        ("2024-03-01,1,", "2024-03-01,0,", "one row for each day, line"),
        ("2024-03-02", "1970-01-01", "day.min"),
        ("2024-03-02", "2024-02-30", "day.type"),
        ("closed", "Closed", "status.in"),
        (",17.50", ",1750", "amount.max"),
        (",17.50", ",-17.50", "amount.min"),
        (",17.50", ",", "amount.required"),
        ("SKU-0001", "SKU-1", "sku.matches"),
        ("u1@x.org", "u1 at x.org", "email.matches"),
    ] {
        sandbox.write("bad.csv", good.replacen(sound, faulty, 1));
        let report = sandbox.run("tieout check bad.csv rules.yml --format json").json();
        let failed = |check: &serde_json::Value| check["name"] == caught && check["verdict"] == "fail";
        assert!(report["checks"].as_array().unwrap().iter().any(failed), "{caught}: {report}");
    }
}
