//! Kafka topics, in librdkafka's mock cluster.

use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{BaseRecord, DefaultProducerContext, Producer, ThreadedProducer};
use rdkafka::types::{RDKafkaApiKey, RDKafkaRespErr};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};
use serde_json::json;

use super::*;
use crate::hunt::{Hunt, Spot, Table};

pub const WAIT: Duration = Duration::from_secs(60);
/// 2024-03-31 in milliseconds.
pub const MIDNIGHT: i64 = 1_711_843_200_000;

/// Sends each message to its partition, the first at [`MIDNIGHT`] and the others an hour apart. A new topic has four
/// partitions.
pub fn send(brokers: &str, topic: &str, messages: &[(i32, Option<&str>)]) -> String {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", brokers).set("compression.type", "zstd").set("max.in.flight", "1");
    let producer: ThreadedProducer<DefaultProducerContext> = config.create().unwrap();
    producer.client().fetch_metadata(Some(topic), WAIT).unwrap();
    for (&(partition, payload), hour) in messages.iter().zip(0..) {
        let record = BaseRecord::<(), str>::to(topic).partition(partition).timestamp(MIDNIGHT + hour * 3_600_000);
        producer.send(BaseRecord { payload, ..record }).map_err(|failed| failed.0).unwrap();
    }
    producer.flush(WAIT).unwrap();
    format!("kafka://{brokers}/{topic}")
}

/// The hunt for false passes, in JSON on several lines and in three of the partitions.
pub fn hunt(brokers: &str) {
    let put = |table: &Table, spot: &mut Spot| {
        let documents = Vec::from_iter(table.objects().iter().map(|object| object.replacen('{', "{\n", 1)));
        let messages = Vec::from_iter((0..3).cycle().zip(documents.iter().map(|own| Some(&**own))));
        send(brokers, &unique(&spot.name), &messages).into()
    };
    Hunt { is_table: true, ..Hunt::of(&put) }.run(1);
}

fn cluster() -> MockCluster<'static, DefaultProducerContext> {
    MockCluster::new(1).unwrap()
}

#[test]
fn one_altered_dropped_or_doubled_message_is_found() {
    hunt(&cluster().bootstrap_servers());
}

#[test]
fn delimited_messages_are_rows_that_stand_at_their_offsets() {
    let (cluster, sandbox) = (cluster(), Sandbox::new());
    let messages = [(0, Some("1;\"a\nb\"\r\n")), (0, None), (0, Some("2;b")), (2, Some("3;c\n")), (2, Some("4;d"))];
    let topic = send(&cluster.bootstrap_servers(), "t", &messages);
    sandbox.write("a.csv", "id,v\n1,\"a\nb\"\n2,x\n3,c\n");
    let report = sandbox.run(&format!("tieout diff a.csv {topic} --read-target names=id,v --format json")).json();
    assert_eq!(report["rows"]["matched"], 2, "{report}");
    assert_eq!(report["columns"][1]["examples"][0]["at"]["target"], json!({"file": "partition 0", "line": 2}));
    assert_eq!(report["examples"]["only_in_target"][0]["at"], json!({"file": "partition 2", "line": 1}));
    assert_eq!(report["target"]["notes"], json!(["skipped 1 tombstone"]));
    assert_eq!(report["target"]["read"]["to"], "0:3,1:0,2:2,3:0");
}

#[test]
fn from_and_to_fix_the_stretch_and_no_offset_is_committed() {
    let (cluster, sandbox) = (cluster(), Sandbox::new());
    let brokers = cluster.bootstrap_servers();
    cluster.create_topic("t", 2, 1).unwrap();
    let documents: Vec<_> = (0..6).map(|id| json!({"id": id}).to_string()).collect();
    let topic = send(&brokers, "t", &(0..2).cycle().zip(documents.iter().map(|own| Some(&**own))).collect::<Vec<_>>());
    assert_eq!(rows_of(&sandbox, &format!("{topic}?from=1&to=2")), json!([["2"], ["3"]]));
    assert_eq!(rows_of(&sandbox, &format!("kafka://{brokers}?from=0:2&to=1:1#t")), json!([["4"], ["1"]]));
    let hours = format!("{topic}?from=2024-03-31T03:00:00+02:00&to=2024-03-31T04:00:00Z");
    assert_eq!(rows_of(&sandbox, &hours), json!([["2"], ["1"], ["3"]]));
    for (settings, words) in [
        ("to=4", "has not reached offset 4"),
        ("from=2:0", "no partition 2"),
        ("from=2&to=1", "is after"),
        ("from=03/04/2024", "neither an offset nor a time"),
        ("enable.auto.commit=true", "cannot be changed"),
        ("isolation.level=read_uncommitted", "cannot be changed"),
    ] {
        assert_refused(&sandbox.run(&format!("tieout dedupe '{topic}?{settings}' --out o.csv")), words);
    }

    let mut config = ClientConfig::new();
    let observer: BaseConsumer = config.set("bootstrap.servers", &brokers).set("group.id", "tieout").create().unwrap();
    let mut partitions = TopicPartitionList::new();
    partitions.add_partition_range("t", 0, 1);
    let committed = observer.committed_offsets(partitions, WAIT).unwrap();
    assert_eq!(committed.elements().iter().map(|own| own.offset()).collect::<Vec<_>>(), [Offset::Invalid; 2]);
}

#[test]
fn an_empty_topic_lacks_every_row() {
    let (cluster, sandbox) = (cluster(), Sandbox::new());
    let topic = send(&cluster.bootstrap_servers(), "t", &[]);
    sandbox.write("a.csv", "id,v\n1,a\n");
    for options in ["", "--read-target names=id,v"] {
        let run = sandbox.run(&format!("tieout diff a.csv {topic} {options} --format json"));
        assert_eq!((run.exit, &run.json()["rows"]["target"]), (Some(1), &json!(0)), "{run:?}");
    }
}

#[test]
fn a_manifest_counts_and_checksums_messages_wherever_they_stand() {
    let (cluster, sandbox) = (cluster(), Sandbox::new());
    let topic = |name, messages: &[_]| send(&cluster.bootstrap_servers(), name, messages);
    let sent = topic("sent", &[(0, Some("a")), (0, Some("b")), (1, None)]);
    assert_eq!(sandbox.run(&format!("tieout manifest write {sent} m.json --format json")).json()["records"], 3);
    for (name, messages, exit) in [
        ("moved", &[(2, None), (2, Some("b")), (3, Some("a"))][..], 0),
        ("altered", &[(0, Some("a")), (0, Some("b")), (1, Some(""))], 1),
        ("dropped", &[(0, Some("a")), (0, Some("b"))], 1),
        ("doubled", &[(0, Some("a")), (0, Some("a")), (0, Some("b")), (1, None)], 1),
    ] {
        let run = sandbox.run(&format!("tieout manifest verify {} m.json", topic(name, messages)));
        assert_eq!(run.exit, Some(exit), "{name}: {run:?}");
    }
}

#[test]
fn a_message_that_is_not_one_row_is_named() {
    let (cluster, sandbox) = (cluster(), Sandbox::new());
    for (topic, messages) in [
        ("halves", [r#"{"a":1}"#, r#"{"a":"#, "2}"]),
        ("list", [r#"{"a":1}"#, "[1]", "{}"]),
        ("avro", ["1,a", "\0\0\0\0\x01", "3,c"]),
        ("two", ["1,a", "2,b\n2,b", "3,c"]),
        ("empty", ["1,a", "", "3,c"]),
        ("ragged", ["1,a", "2,b,b", "3,c"]),
    ] {
        let topic = send(&cluster.bootstrap_servers(), topic, &messages.map(|message| (3, Some(message))));
        assert_refused(&sandbox.run(&format!("tieout dedupe {topic} --out o.csv")), "offset 1 of partition 3");
    }
}

#[test]
fn a_broker_that_fails_is_an_error_and_never_a_shorter_topic() {
    let (cluster, sandbox) = (cluster(), Sandbox::new());
    let topic = send(&cluster.bootstrap_servers(), "t", &[(0, Some("{\"a\":1}"))]);
    let read = |settings: &str| sandbox.run(&format!("tieout dedupe '{topic}{settings}' --out o.csv"));
    cluster.topic_error("tt", RDKafkaRespErr::RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART).unwrap();
    assert_refused(&read("t"), "there is no topic `tt`");
    cluster.request_errors(RDKafkaApiKey::Fetch, &[RDKafkaRespErr::RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE]);
    assert_refused(&read(""), "Kafka: ");
    cluster.request_errors(RDKafkaApiKey::Fetch, &[RDKafkaRespErr::RD_KAFKA_RESP_ERR__TRANSPORT; 1000]);
    assert_refused(&read("?timeout=2"), "fell silent at offset 0");
    cluster.broker_down(1).unwrap();
    assert_refused(&read("?timeout=1"), "transport failure");
}
