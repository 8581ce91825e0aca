//! Connecting, failing, and reading no more than is needed.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use tieout::{DiffRequest, Session};

use super::{Db, Engine, PASSWORD, Relay, read_in_full, request};
use crate::connectors::needs::reports;
use crate::connectors::rows_of;
use crate::support::{Random, Run, Sandbox, any_session, fates, findings};

fn with_orders(engine: Engine) -> Db {
    let db = Db::new(engine);
    db.run("create table orders (id int primary key, item text); insert into orders values (1, 'a'), (2, 'b')");
    db
}

/// Two equal tables `a` and `b`, each of 1 KB a row.
fn with_bulk(db: Db, rows: u32) -> Db {
    for table in ["a", "b"] {
        db.run(&format!(
            "create table {table} (id int primary key, amount int, filler text); \
             insert into {table} select n, n, repeat('x', 1000) from {}",
            db.numbers(rows)
        ));
    }
    db
}

/// Runs a script without the user's own settings, and makes sure that it shows no password.
fn run(sandbox: &Sandbox, script: &str) -> Run {
    let run = sandbox.run(&format!("export HOME=\"$PWD\"; unset PGPASSWORD PGPASSFILE MYSQL_PWD; {script}"));
    assert!(!format!("{run:?}").contains("secret"), "{run:?}");
    run
}

fn count(location: &str) -> String {
    format!("tieout sql 'select count(*) from t' --table 't={location}'")
}

#[track_caller]
fn assert_error(run: &Run, cause: &str) {
    assert!(run.exit == Some(2) && run.stderr.to_lowercase().contains(cause), "{run:?}");
}

#[track_caller]
fn assert_passes(run: &Run) {
    assert_eq!(run.exit, Some(0), "{run:?}");
}

pub fn a_wrong_password_and_a_missing_table_are_errors(engine: Engine) {
    let (db, sandbox) = (with_orders(engine), Sandbox::new());
    let diff = |source: &str| run(&sandbox, &format!("tieout diff '{source}' '{}' --report r.html", db.at("#orders")));
    assert_passes(&diff(&db.at("#ORDERS")));
    assert!(!String::from_utf8(sandbox.read("r.html")).unwrap().contains("secret"));
    let refusal = engine.either("password authentication failed", "access denied");
    assert_error(&diff(&(db.url_as("tieout:wrong-secret", db.port) + "#orders")), refusal);
    assert_error(&diff(&(db.url_as("tieout:secret#secret", db.port) + "#orders")), "%23");
    assert_error(&diff(&(db.url_as("tieout:secret/secret", db.port) + "#orders")), "%2f");
    let missing = diff(&db.at("#ordres"));
    assert_error(&missing, "has no table `ordres`");
    assert_error(&missing, "the closest name is `orders`");
    assert_error(&diff(&db.at("#sql:select nope from orders")), "nope");
}

pub fn passwords_come_from_where_the_usual_client_finds_them(engine: Engine) {
    let (db, sandbox) = (with_orders(engine), Sandbox::new());
    let query = count(&(db.url_as("tieout", db.port) + "#orders"));
    let variable = engine.either("PGPASSWORD", "MYSQL_PWD");
    assert_error(&run(&sandbox, &query), &variable.to_lowercase());
    assert_passes(&run(&sandbox, &format!("export {variable}={PASSWORD}; {query}")));

    let (name, text) = engine.either(
        (".pgpass", format!("127.0.0.1:{}:*:tieout:{PASSWORD}\n", db.port)),
        (".my.cnf", format!("[client]\npassword = \"{PASSWORD}\"\n")),
    );
    std::fs::set_permissions(sandbox.write(name, text), PermissionsExt::from_mode(0o600)).unwrap();
    assert_passes(&run(&sandbox, &query));
}

pub fn tls_trusts_what_it_is_told_to(engine: Engine) {
    let (db, sandbox, ca) = (with_orders(engine), Sandbox::new(), engine.variable("_CA"));
    let cipher = |settings: &str| {
        let query = match engine {
            Engine::Postgres => "select ssl as secure from pg_stat_ssl where pid = pg_backend_pid()",
            _ => "select 1 as secure",
        };
        run(
            &sandbox,
            &format!("tieout sql 'select * from t' --table 't={}'", db.at(&format!("?{settings}#sql:{query}"))),
        )
    };
    let [off, chain, full] = engine.either(
        ["sslmode=disable", "sslmode=verify-ca&sslrootcert=", "sslmode=verify-full&sslrootcert="],
        ["ssl-mode=DISABLED", "ssl-mode=VERIFY_CA&ssl-ca=", "ssl-mode=VERIFY_IDENTITY&ssl-ca="],
    );
    [String::new(), off.to_owned(), format!("{full}{ca}")].iter().for_each(|settings| assert_passes(&cipher(settings)));
    let made = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=other -keyout other.key -out other.crt";
    assert_passes(&sandbox.run(made));
    assert_error(&cipher(&format!("{chain}other.crt")), "certificate");

    // The certificate names 127.0.0.1 only.
    let by_name =
        |mode: &str| run(&sandbox, &count(&db.at(&format!("?{mode}{ca}#orders")).replace("@127.0.0.1", "@localhost")));
    assert_error(&by_name(full), "certificate");

    if engine == Engine::Postgres {
        assert_passes(&by_name(chain));
        assert!(cipher("").stdout.contains("true") && cipher(off).stdout.contains("false"));
    } else {
        assert_passes(&cipher(&format!("{chain}{ca}")));
        assert_error(&by_name(chain), "certificate");
        let user = format!("{}@'127.0.0.1'", db.name);
        db.run(&format!("create user {user} identified by 'x' require ssl; grant select on orders to {user}"));
        let strict = |settings: &str| {
            run(&sandbox, &count(&format!("{}?{settings}#orders", db.url_as(&format!("{}:x", db.name), db.port))))
        };
        let (usual, plain) = (strict(""), strict(off));
        db.run(&format!("drop user {user}"));
        assert_passes(&usual);
        assert_error(&plain, "access denied");
    }
}

pub fn nothing_can_be_written(engine: Engine) {
    let db = with_orders(engine);
    db.run(engine.either(
        "create function wipe() returns int language sql as 'delete from orders returning 1'",
        "\ndelimiter //\ncreate function wipe() returns int deterministic begin delete from orders; return 1; end//\ndelimiter ;\nselect 1",
    ));
    let error = |query: &str| {
        let diff = Session::default().diff(&DiffRequest::new(db.at(&format!("#sql:{query}")), db.at("#orders")));
        diff.expect_err(query).to_string().to_lowercase().replace('-', " ")
    };
    for query in
        ["delete from orders", "drop table orders", "select 1; delete from orders", "delete from orders returning id"]
    {
        error(query);
    }
    assert!(error("select wipe() as id").contains("read only"));
    assert_eq!(fates(&read_in_full(&request(&db.at("#orders"), &db.at("#orders")))), [2, 0, 0, 0]);
}

pub fn any_name_is_quoted(engine: Engine) {
    let db = Db::new(engine);
    db.run(r#"create table "a.b`'""\; --" ("select" int primary key, "x""`'\ y" int, "Ünï" int)"#);
    db.run(r#"insert into "a.b`'""\; --" values (1, 2, 3)"#);
    let table = db.at(r#"#"a.b`'""\; --""#);
    let diff = super::narrowed(&DiffRequest::new(&*table, &*table));
    assert_eq!(diff, read_in_full(&DiffRequest::new(&*table, &*table)));
    assert_eq!(
        (fates(&diff), &diff.key[..], &*diff.columns[1].name),
        ([1, 0, 0, 0], &["select".to_owned()][..], r#"x"`'\ y"#)
    );
}

pub fn a_server_that_stops_in_mid_read_is_an_error(engine: Engine) {
    /// A server for this test alone.
    struct Own(Engine, u16, tempfile::TempDir);

    impl Own {
        fn script(&self, action: &str) -> bool {
            let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/servers"));
            script.env(format!("TIEOUT_{}_PORT", self.0.name().to_uppercase()), self.1.to_string());
            script.env("TMPDIR", self.2.path()).args([action, &self.0.name()]).status().unwrap().success()
        }
    }

    impl Drop for Own {
        fn drop(&mut self) {
            self.script("stop");
        }
    }

    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let own = Own(engine, port, tempfile::tempdir().unwrap());
    std::fs::set_permissions(own.2.path(), PermissionsExt::from_mode(0o755)).unwrap();
    assert!(own.script("start"));
    let (db, relay, sandbox) = (with_bulk(Db::on(engine, port), 30_000), Relay::to(port), Sandbox::new());
    let diff = format!("tieout diff '{}' '{}' --no-narrow", db.via(relay.port, "#a"), db.via(relay.port, "#b"));
    let stopped = relay.interrupt(1 << 20, || run(&sandbox, &diff), || assert!(own.script("stop")));
    assert_error(&stopped, "the connection to the server was lost");
    assert_error(&run(&sandbox, &count(&db.at("#a"))), "cannot connect");
}

pub fn writes_during_the_read_are_not_seen(engine: Engine) {
    let db = with_bulk(Db::new(engine), 40_000);
    let relay = Relay::to(db.port);
    let request = DiffRequest::new(db.via(relay.port, "#a"), db.via(relay.port, "#b"));
    let write = || {
        db.run("update a set amount = -1 where id % 1000 = 0; delete from b where id % 999 = 0");
    };
    assert_eq!(fates(&relay.interrupt(1 << 20, || read_in_full(&request), write)), [40_000, 0, 0, 0]);
    let after = [39_920, 40, 40, 0];
    assert_eq!(fates(&read_in_full(&request)), after);

    // The first checksums have arrived, and the rows have not.
    let mend = || {
        db.run("update a set amount = id where amount < 0; delete from a where id % 999 = 0 or id < 10");
    };
    assert_eq!(fates(&relay.interrupt(40_000, || super::narrowed(&request), mend)), after);
}

pub fn only_the_needed_columns_and_rows_are_fetched(engine: Engine) {
    let (db, sandbox) = (with_bulk(Db::new(engine), 2000), Sandbox::new());
    let relay = Relay::to(db.port);
    let (a, b) = (db.via(relay.port, "#a"), db.via(relay.port, "#b"));
    let bytes = |command: &str| {
        let (run, bytes) = relay.count(|| run(&sandbox, command));
        assert_passes(&run);
        bytes
    };
    assert!(bytes(&format!("tieout sql 'select * from t' --table 't={b}' --out b.parquet")) > 2_000_000);
    for command in [
        format!("tieout diff '{a}' '{b}' --ignore filler"),
        format!("tieout diff '{a}' b.parquet --columns id --where 'amount % 2 = 0'"),
        format!("tieout diff '{a}' '{b}' --where 'id between 10 and 20 and amount % 2 = 0'"),
        format!("tieout sql 'select sum(amount) from t' --table 't={a}'"),
        format!("tieout totals '{a}' '{b}' --ignore filler"),
        count(&a),
    ] {
        assert!(bytes(&command) < 200_000, "{command}");
    }

    db.run(&format!(
        r#"create table c (id int primary key, amount int, "Item Name" text, heavy text);
           insert into c select n, n, 'y', repeat('x', 20000) from {}; create view d as select * from c"#,
        db.numbers(20)
    ));
    reports(&sandbox, [&db.via(relay.port, "#c"), &db.via(relay.port, "#d")], |command| {
        let (run, bytes) = relay.count(|| run(&sandbox, command));
        assert!(bytes < 200_000, "{command}");
        run
    });
}

/// The servers of the tests have `ANSI_QUOTES` and the like.
pub fn a_query_means_what_it_does_to_the_servers_own_client(engine: Engine) {
    let (db, sandbox) = (with_orders(engine), Sandbox::new());
    let query = db.at(r#"#sql:select "item" || '\n' as v from orders where id = 1"#);
    assert_eq!(rows_of(&sandbox, &query), serde_json::json!([[r"a\n"]]));
}

pub fn a_condition_chooses_the_same_rows_as_in_a_file(engine: Engine) {
    let (db, sandbox) = (Db::new(engine), Sandbox::new());
    let stamp = engine.either("timestamptz", "timestamp(6) null");
    db.run(&format!(
        "create table t (id int primary key, amount decimal(5, 2), name varchar(9), code char(3), day date, at {stamp}); \
         insert into t values (1, 1.5, 'eu', 'a', '2024-01-01', '2024-01-01 00:00:00'), \
           (2, -1.5, 'EU', 'A', '2024-01-02', '2024-01-01 00:00:00.5'), (3, null, 'eu ', 'b', null, null), \
           (4, 0, 'Zed', null, '2023-12-31', '2023-12-31 23:59:59'), (5, 2, null, 'a', '2024-01-01', '2024-01-02 00:00:00')"
    ));
    assert_passes(&run(&sandbox, &format!("tieout sql 'select * from t' --table 't={}' --out t.parquet", db.at("#t"))));
    for (condition, rows) in [
        ("name = 'eu'", 1),
        ("name < 'a'", 2),
        ("NAME in ('EU', 'Zed') and id >= 2.5", 1),
        ("code = 'a' and name is not null", 1),
        ("amount between -1.5 and 1.499", 2),
        ("1.5 <= amount or amount is null", 3),
        ("not (amount > 0)", 2),
        ("day > '2024-01-01'", 1),
        ("day = date '2024-01-01' and at <= '2024-01-01'", 1),
        ("at < timestamp '2024-01-01 00:00:01' and (at > '2023-12-31 23:59:59')", 2),
    ] {
        let mut request = request(&db.at("#t"), sandbox.path("t.parquet").to_str().unwrap());
        request.ignore = vec!["code".to_owned()];
        (request.source.filter, request.target.filter) = (Some(condition.to_owned()), Some(condition.to_owned()));
        assert_eq!(fates(&read_in_full(&request)), [rows, 0, 0, 0], "{condition}");
    }
}

pub fn the_answer_is_the_same_under_any_limits(engine: Engine) {
    let db = Db::new(engine);
    let (amount, odd) = engine.either(("numeric", "infinity"), ("decimal(30, 4)", "0000-00-00"));
    for table in ["a", "b"] {
        db.run(&format!(
            "create table {table} (id int primary key, amount {amount}, day date); \
             insert into {table} select n, n * case when n > 200 then 0.0001 else 1000 end, \
               case when n = 150 then '{odd}' else {} end from {}",
            engine.either("date '2024-01-01'", "'2024-01-01'"),
            db.numbers(300)
        ));
    }
    db.run("update b set amount = amount + 1 where id % 50 = 0; delete from b where id = 7");
    let mut request = DiffRequest::new(db.at("#a"), db.at("#b"));
    request.source.filter = Some("day <= '2024-01-01' or day > '2024-01-01'".to_owned());
    let (expected, mut random) = (read_in_full(&request), Random::new(0));
    assert_eq!(fates(&expected), [293, 6, 1, 0]);
    (0..8).for_each(|_| assert_eq!(findings(&any_session(&mut random), &request), expected));
}

pub fn a_suite_fills_and_changes_tables(engine: Engine) {
    let (db, sandbox) = (Db::new(engine), Sandbox::new());
    db.run("create table known (id int primary key, note varchar(40), day date); insert into known values (9, 'old', null)");
    let suite = r#"
writable: ["${DB}"]
variables: {note: 'it''s \'}
datasets:
  db: ${DB}
  given:
    rows:
      - [ID, Note, day, price, fine, at]
      - [1, "${note}'); drop table known; --", 2024-03-31, 1.50, true, 2024-03-31 02:30:00.25]
      - [2, é, '', '', false, '']
  typed: {sql: "select * from given"}
  few: {sql: "select id, note, day from given"}
tests:
  - name: fills
    steps:
      - write: {data: db#fresh, from: given}
      - diff: {source: given, target: db#fresh, ignore: fine}
      - diff: {source: typed, target: db#fresh}
      - write: {data: db#known, from: few}
      - diff: {source: few, target: db#known}
      - execute: {database: db, sql: "delete from known where id = 1; update known set note = '${note}'"}
      - diff: {source: {rows: [{id: 2, note: "${note}"}]}, target: db#known, ignore: day}
  - name: a later statement fails
    steps: [execute: {database: db, sql: select 1; select * from missing}]
  - name: a row does not fit
    steps: [write: {data: db#known, rows: [{id: 3}, {id: three}]}]
  - name: nothing was lost
    steps: [diff: {source: {rows: [id: 2]}, target: db#known, columns: id}]
"#;
    sandbox.write("s.tieout.yml", suite);
    let run = sandbox.run(&format!("DB='{}' tieout test --format json", db.at("")));
    let verdicts: Vec<_> = run.json()["tests"].as_array().unwrap().iter().map(|test| test["verdict"].clone()).collect();
    assert_eq!(verdicts, ["pass", "error", "error", "pass"], "{}", run.stdout);
    assert!(!run.stdout.contains(PASSWORD));
}
