//! A database is asked only for the columns that a command reads.

use serde_json::Value;

use super::*;

/// Commands that read no `heavy` of the tables `A` and `B`. Those have `id`, `amount`, `heavy` and `Item Name` too, and a
/// key only in `A`.
const LIGHT: [&str; 11] = [
    "diff A B --ignore heavy",
    "diff A B --columns amount",
    "diff B A --columns 'item name' --where 'amount > 1' --abs-tol amount=1",
    "diff A B --no-key --columns id --map id=amount --mask 'Item Name'",
    "totals A B --by 'item name' --columns amount",
    "sql 'select count(*), max(\"Item Name\") from t' --table t=B",
    "sql 'select sum(AMOUNT) from t join u using (id)' --table t=B --table u=keys.csv",
    "profile B --ignore heavy",
    "profile A --columns amount --where 'id > 1'",
    "check A rules.yml",
    "check B rules.yml --where \"\\\"Item Name\\\" <> 'x'\"",
];

const RULES: &str = "
datasets: {other: {data: 'B'}}
columns:
  amount: {max: 2, references: {data: other, column: id}}
checks:
  - present: [heavy]
  - {row: 'amount > 0', when: '\"Item Name\" is not null'}
  - {table: 'count(*) > 0'}
  - {sql: 'select id from other where id < 0'}
";

/// The report of each of the commands on the tables at `a` and `b`, from `run`, without what names or times the tables.
pub fn reports(sandbox: &Sandbox, [a, b]: [&str; 2], run: impl Fn(&str) -> Run) -> Vec<Value> {
    fn scrub(value: &mut Value) {
        match value {
            Value::Object(fields) => {
                fields.retain(|name, _| {
                    !["command", "seconds", "started", "source", "target", "data", "inputs"].contains(&&**name)
                });
                fields.values_mut().for_each(scrub);
            }
            Value::Array(items) => items.iter_mut().for_each(scrub),
            _ => {}
        }
    }
    sandbox.write("keys.csv", "id\n1\n2\n");
    sandbox.write("rules.yml", RULES.replace("'B'", &format!("'{b}'")));
    let report = |command: &str| {
        let command = format!("{command} ").replace(" A ", &format!(" '{a}' ")).replace("B ", &format!("'{b}' "));
        let run = run(&format!("tieout {command} --format json"));
        assert!(matches!(run.exit, Some(0 | 1)), "{command}: {run:?}");
        let mut report = run.json();
        scrub(&mut report);
        report
    };
    LIGHT.map(report).into()
}

#[test]
fn sqlite_reads_no_other_column_and_gives_the_same_reports() {
    let sandbox = Sandbox::new();
    let [light, heavy] =
        [("light.db", "1"), ("heavy.db", "abs(-9223372036854775807 - sign(id))")].map(|(name, heavy)| {
            let sql = format!(
                r#"create table a (id integer primary key, amount, "Item Name");
               insert into a values (1, 3, 'x'), (2, 2, 'y'), (3, 1, 'y');
               create index covering on a (amount);
               create view b as select id, amount + (id = 2) as amount, "Item Name", {heavy} as heavy from a;
               alter table a add column heavy"#
            );
            sqlite(&sandbox, name, &sql);
            reports(&sandbox, [&format!("{name}#a"), &format!("{name}#b")], |command| sandbox.run(command))
        });
    assert_eq!(light, heavy);
    // The key is the one that only the other side declares, and a row's line is that of a whole scan.
    assert_eq!(heavy[1]["key"], serde_json::json!(["id"]));
    assert_eq!(heavy[9]["checks"][0]["examples"][0]["at"]["line"], 1, "{}", heavy[9]);
    for command in
        ["diff heavy.db#a heavy.db#b --ignore heavy --breaks out", "sql 'select * from t' --table t=heavy.db#b"]
    {
        assert_refused(&sandbox.run(&format!("tieout {command}")), "overflow");
    }
}

#[test]
fn nor_does_the_diff_of_every_table_or_a_suite() {
    let sandbox = Sandbox::new();
    let both = "create table u as select 1 as k";
    let table = "create table t (id integer primary key, amount, heavy); insert into t values (1, 3, 0)";
    let view = "create view t as select k as id, 3 as amount, abs(-9223372036854775807 - k) as heavy from u";
    sqlite(&sandbox, "a.db", &format!("{both}; {table}"));
    sqlite(&sandbox, "b.db", &format!("{both}; {view}"));
    sandbox
        .write("s.yml", "tests: [{name: t, steps: [{check: {data: 'b.db#t', rules: {columns: {amount: {max: 3}}}}}]}]");
    sandbox.write("tieout.yml", "tables: {t: {target: t}}");
    assert_eq!(sandbox.run("tieout diff a.db b.db").exit, Some(2));
    let passes = |command: &str| {
        let run = sandbox.run(command);
        assert_eq!(run.exit, Some(0), "{run:?}");
    };
    passes("tieout diff a.db b.db --ignore heavy");
    passes("tieout test s.yml");
    sandbox.write("tieout.yml", "tables: {t: {target: t, columns: [amount]}}");
    passes("tieout diff a.db b.db --key k");
}
