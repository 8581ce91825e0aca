//! MongoDB.

use mongodb::bson::spec::BinarySubtype;
use mongodb::bson::{Binary, Bson, DateTime, Document, Regex, Timestamp, doc};
use mongodb::sync::Client;
use serde_json::json;
use tieout::DiffRequest;

use super::sql::Relay;
use crate::connectors::needs::reports;
use crate::connectors::{assert_refused, quoted, rows_of, unique};
use crate::hunt::{Column, Hunt, Spot, Table};
use crate::support::{Sandbox, any_session, fates, findings, for_seeds};

fn address(database: &str) -> String {
    format!("{}/{database}?authSource=admin", std::env::var("TIEOUT_MONGODB").expect("scripts/servers sets this"))
}

fn database(name: &str) -> mongodb::sync::Database {
    Client::with_uri_str(address(name)).unwrap().database(name)
}

/// Fills a collection, and gives its location.
fn load(name: &str, collection: &str, documents: impl IntoIterator<Item = Document>) -> String {
    database(name).collection::<Document>(collection).insert_many(documents).run().unwrap();
    format!("{}#{collection}", address(name))
}

#[test]
#[ignore = "needs scripts/servers mongodb"]
fn one_altered_dropped_or_doubled_document_is_found() {
    let field = |(&column, cell): (&Column, &Option<String>)| {
        let text = cell.as_deref()?;
        let value = match column {
            Column::Amount => Bson::Decimal128(text.parse().unwrap()),
            Column::Ratio => Bson::Double(text.parse().unwrap()),
            Column::Day => DateTime::parse_rfc3339_str(format!("{text}T00:00:00Z")).unwrap().into(),
            Column::Region | Column::Stamp | Column::Word | Column::Note => text.into(),
            _ => serde_json::from_str(text).unwrap(),
        };
        Some((column.name(), value))
    };
    let put = |table: &Table, spot: &mut Spot| {
        let documents = table.rows.iter().map(|row| table.columns.iter().zip(row).filter_map(field).collect());
        load("faults", &unique(&spot.name), documents).into()
    };
    let request = |request: &mut DiffRequest, _: &mut _| request.ignore.push("_id".to_owned());
    Hunt { request: &request, ..Hunt::of(&put) }.run(1);
}

#[test]
#[ignore = "needs scripts/servers mongodb"]
fn no_two_values_are_taken_for_each_other() {
    let decimal = |text: &str| Bson::Decimal128(text.parse().unwrap());
    let binary = |subtype, byte| Bson::Binary(Binary { subtype, bytes: vec![byte; 16] });
    let instant = |millis| Bson::DateTime(DateTime::from_millis(millis));
    let regex = |options: &str| Regex { pattern: "a".try_into().unwrap(), options: options.try_into().unwrap() };
    #[rustfmt::skip]
    let values: Vec<Bson> = vec![
        Bson::Null, "".into(), "1".into(), 1.into(), true.into(), 1f64.next_up().into(), i64::MAX.into(),
        (i64::MAX - 1).into(), f64::NAN.into(), f64::INFINITY.into(), decimal("1.000000000000000000000000000000001"),
        decimal("9.999999999999999999999999999999999E+6144"), decimal("1E-6176"), decimal("-Infinity"),
        instant(0), instant(1), instant(i64::MAX), instant(i64::MAX - 1), binary(BinarySubtype::Uuid, 0xf1),
        binary(BinarySubtype::Uuid, 0xf2), binary(BinarySubtype::UuidOld, 0xf1), binary(BinarySubtype::Generic, 0xf3),
        Bson::ObjectId([1; 12].into()), Bson::ObjectId([2; 12].into()), regex("").into(), regex("i").into(),
        Timestamp { time: 1, increment: 1 }.into(), Timestamp { time: 1, increment: 2 }.into(), Bson::MinKey, Bson::MaxKey,
        Bson::Array(vec![]), vec![1, 2].into(), vec![2, 1].into(), doc! {"a": 1}.into(), doc! {"a": "1"}.into(),
        doc! {"b": [{"c": 0.1}]}.into(), doc! {"b": [{"c": 0.1f64.next_up()}]}.into(),
    ];
    for_seeds(40, |random, _| {
        // Neighbours are alike. A few of them make a column of one type, and many a mixed one.
        let (first, count) = (random.below(values.len()), random.pick(&[2, 3, values.len()]));
        let pairs: Vec<_> = (0..60).map(|_| [0, 1].map(|_| (first + random.below(count)) % values.len())).collect();
        let [source, target] = [0, 1].map(|side| {
            load(
                "values",
                &unique("t"),
                pairs.iter().zip(0..).map(|(pair, id)| doc! {"_id": id, "v": &values[pair[side]]}),
            )
        });
        let changed = pairs.iter().filter(|[source, target]| source != target).count() as u64;
        let diff = findings(&any_session(random), &DiffRequest::new(source, target));
        assert_eq!(fates(&diff), [60 - changed, changed, 0, 0], "{count} values from {:?}", values[first]);
    });
}

#[test]
#[ignore = "needs scripts/servers mongodb"]
fn a_database_ties_out_with_its_export_whenever_a_field_first_appears() {
    let (name, sandbox) = (unique("shop"), Sandbox::new());
    let document = |id| match id {
        299 => doc! {"id": id, "to": "unknown", "late": true},
        _ if id % 2 == 0 => doc! {"id": id, "to": {"city": "Oslo"}},
        _ => doc! {"id": id, "to": {"zip": "0171"}},
    };
    load(&name, "sales.orders", (0..300).map(document));
    sandbox.run("mkdir export");
    let lines = (0..300).rev().map(|id| serde_json::to_string(&document(id)).unwrap() + "\n");
    sandbox.write("export/sales.orders.jsonl", lines.collect::<String>());
    for_seeds(6, |random, _| {
        let report = any_session(random).diff(&DiffRequest::new(address(&name), &*sandbox.path("export"))).unwrap();
        let diff = report.tables().unwrap().tables[0].diff.clone().unwrap();
        assert_eq!(
            (report.verdict.exit_code(), fates(&diff), diff.columns_ignored),
            (0, [300, 0, 0, 0], vec!["_id".into()])
        );
    });
}

#[test]
#[ignore = "needs scripts/servers mongodb"]
fn queries_only_read_and_mistakes_are_named() {
    let (name, sandbox) = (unique("shop"), Sandbox::new());
    let orders = load(&name, "orders", (0..3).map(|id| doc! {"_id": id, "at": DateTime::from_millis(id * 1000)}));
    let query = |query: &str| format!("{}#sql:{query}", address(&name));
    let since = r#"db.orders.find({"at": {"$gt": {"$date": "1970-01-01T00:00:01Z"}}}, {"_id": 0})"#;
    assert_eq!(rows_of(&sandbox, &query(since)), json!([["1970-01-01 00:00:02"]]));
    assert_eq!(rows_of(&sandbox, &query(r#"db.orders.aggregate([{"$count": "n"}])"#)), json!([["3"]]));
    for (location, words) in [
        (query(r#"db.orders.aggregate([{"$out": "copy"}])"#), "only reads"),
        (query("select * from orders"), "db.NAME.find"),
        (query("db.order.find()"), "the closest name is `orders`"),
        (format!("{orders}s"), "the closest name is `orders`"),
        (orders.replace("-secret", "-secret-not"), "authentication failed"),
    ] {
        let run = sandbox.run(&format!("tieout dedupe {} --out o.csv", quoted(&location)));
        assert_refused(&run, words);
        assert!(!run.stderr.contains("test-secret"), "{run:?}");
    }
    assert_eq!(database(&name).list_collection_names().run().unwrap(), ["orders"]);
}

#[test]
#[ignore = "needs scripts/servers mongodb"]
fn a_connection_that_ends_in_mid_read_is_an_error() {
    let (name, sandbox) = (unique("cut"), Sandbox::new());
    load(&name, "t", (0..500).map(|id| doc! {"_id": id}));
    let cut = doc! {"failCommands": ["getMore"], "closeConnection": true, "appName": &name};
    let command = doc! {"configureFailPoint": "failCommand", "mode": {"times": 1}, "data": cut};
    database("admin").run_command(command).run().unwrap();
    assert_refused(
        &sandbox.run(&format!("tieout dedupe '{}&appName={name}#t' --out o.csv", address(&name))),
        "MongoDB: ",
    );
}

#[test]
#[ignore = "needs scripts/servers mongodb"]
fn only_the_needed_fields_are_fetched() {
    let (name, sandbox) = (unique("needs"), Sandbox::new());
    let document = |id: i32| match doc! {"_id": id, "id": id, "amount": id, "Item Name": "y", "heavy": "x".repeat(2000)}
    {
        last if id == 2000 => last.into_iter().chain([("late".to_owned(), 1.into())]).collect(),
        other => other,
    };
    let port = address("").rsplit([':', '/']).nth(1).unwrap().to_owned();
    let relay = Relay::to(port.parse().unwrap());
    let [a, b] = ["a", "b"].map(|collection| {
        let location = load(&name, collection, (1..=2000).map(document));
        location.replace(&format!(":{port}/"), &format!(":{}/", relay.port))
    });
    let reports = reports(&sandbox, [&a, &b], |command| {
        let (run, bytes) = relay.count(|| sandbox.run(command));
        assert!(bytes < 2_000_000, "{command}");
        run
    });
    let compared = reports[0]["columns"].as_array().unwrap().iter().map(|column| column["name"].as_str().unwrap());
    assert_eq!(compared.collect::<Vec<_>>(), ["_id", "id", "amount", "Item Name", "late"]);
    assert_eq!(reports[0]["columns_ignored"], json!(["heavy"]));
}

#[test]
#[ignore = "needs scripts/servers mongodb"]
fn a_user_who_may_read_only_one_collection_reads_it() {
    let (name, sandbox) = (unique("narrow"), Sandbox::new());
    let orders = load(&name, "orders", [doc! {"_id": 1}]);
    let privilege = doc! {"resource": {"db": &name, "collection": "orders"}, "actions": ["find"]};
    for command in [
        doc! {"createRole": &name, "privileges": [privilege], "roles": []},
        doc! {"createUser": &name, "pwd": "tieout-test-secret", "roles": [&name]},
    ] {
        database("admin").run_command(command).run().unwrap();
    }
    assert_eq!(rows_of(&sandbox, &orders.replace("//tieout:", &format!("//{name}:"))), json!([["1"]]));
}
