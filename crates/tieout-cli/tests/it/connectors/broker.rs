//! What a Kafka broker says and librdkafka's mock does not, put into the mock's answers on their way: where open and
//! aborted transactions start, and the offset of a time. The topic is `t`, and has one partition.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};
use std::time::Duration;

use rdkafka::ClientConfig;
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{BaseRecord, DefaultProducerContext, Producer, ThreadedProducer};
use rdkafka::types::RDKafkaApiKey::{Fetch, ListOffsets};
use serde_json::json;

use super::kafka::{MIDNIGHT, WAIT, send};
use super::*;
use crate::support::loopback::listen;

type Cluster = MockCluster<'static, DefaultProducerContext>;

#[derive(Default)]
struct Facts {
    /// The first offset of an open transaction, or 0 for none.
    open: AtomicI64,
    /// The offsets of an aborted transaction, with its marker.
    aborted: Range<i64>,
    /// The time of each message.
    times: Vec<i64>,
}

fn cluster() -> Cluster {
    let cluster = MockCluster::new(1).unwrap();
    cluster.create_topic("t", 1, 1).unwrap();
    cluster
}

fn frame(mut stream: &TcpStream) -> Option<Vec<u8>> {
    let mut length = [0; 4];
    stream.read_exact(&mut length).ok()?;
    let mut bytes = vec![0; u32::from_be_bytes(length) as usize];
    stream.read_exact(&mut bytes).ok().map(|()| bytes)
}

fn put(mut stream: &TcpStream, bytes: &[u8]) -> Option<()> {
    stream.write_all(&[&(bytes.len() as u32).to_be_bytes(), bytes].concat()).ok()
}

/// The location of the topic, through a broker that knows `facts`.
fn through(cluster: &Cluster, facts: Arc<Facts>) -> String {
    // The versions whose fields stand at fixed places.
    cluster.apiversion(ListOffsets, Some(2), Some(2)).and(cluster.apiversion(Fetch, Some(4), Some(4))).unwrap();
    let mock: u16 = cluster.bootstrap_servers().rsplit(':').next().unwrap().parse().unwrap();
    let named = |port: u16| [&b"127.0.0.1\0\0"[..], &port.to_be_bytes()].concat();
    let port = listen(move |client| {
        let Ok(server) = TcpStream::connect(("127.0.0.1", mock)) else { return };
        while let Some(request) = frame(&client)
            && let Some(mut answer) = put(&server, &request).and_then(|()| frame(&server))
        {
            match i16::from(request[1]) {
                key if key == ListOffsets as i16 => facts.mend_offset(&request, &mut answer),
                key if key == Fetch as i16 => facts.list_aborted(&mut answer),
                _ => {}
            }
            // The mock names itself as the leader and as the coordinator.
            if let Some(at) = answer.windows(13).position(|own| own == named(mock)) {
                answer[at..at + 13].copy_from_slice(&named(client.local_addr().unwrap().port()));
            }
            put(&client, &answer);
        }
    });
    format!("kafka://127.0.0.1:{port}/t")
}

impl Facts {
    fn mend_offset(&self, request: &[u8], answer: &mut [u8]) {
        let (only_committed, open) = (request[request.len() - 24] == 1, self.open.load(SeqCst));
        let offset = match i64::from_be_bytes(*request.last_chunk().unwrap()) {
            -1 if only_committed && open > 0 => open,
            time @ 0.. => self.times.iter().position(|&own| own >= time).map_or(-1, |offset| offset as i64),
            _ => return,
        };
        *answer.last_chunk_mut().unwrap() = offset.to_be_bytes();
    }

    fn list_aborted(&self, answer: &mut Vec<u8>) {
        // The count of aborted transactions, and the first batch with its offset and its producer.
        const COUNT: usize = 41;
        const BATCH: usize = 49;
        let word = |at: usize| answer.get(at..).and_then(<[u8]>::first_chunk::<8>).copied();
        if let Some((offset, producer)) = word(BATCH).zip(word(BATCH + 43))
            && self.aborted.contains(&i64::from_be_bytes(offset))
        {
            let listed = [&1i32.to_be_bytes()[..], &producer, &self.aborted.start.to_be_bytes()].concat();
            answer.splice(COUNT..COUNT + 4, listed);
        }
    }
}

#[test]
fn messages_behind_an_open_transaction_are_waited_for_and_never_left_out() {
    let (cluster, sandbox) = (cluster(), Sandbox::new());
    send(&cluster.bootstrap_servers(), "t", &[r#"{"a":1}"#, r#"{"a":2}"#, r#"{"a":3}"#].map(|own| (0, Some(own))));
    let facts = Arc::new(Facts { open: 1.into(), ..Facts::default() });
    let topic = through(&cluster, facts.clone());
    sandbox.write("a.csv", "a\n1\n");
    assert_refused(&sandbox.run(&format!("tieout diff a.csv '{topic}?timeout=2'")), "still open at offset 1");
    assert_eq!(rows_of(&sandbox, &format!("{topic}?to=0:1")), json!([["1"]]));
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_millis(500));
        facts.open.store(0, SeqCst);
    });
    assert_eq!(rows_of(&sandbox, &topic), json!([["1"], ["2"], ["3"]]));
}

#[test]
fn aborted_messages_are_no_rows() {
    let (cluster, sandbox) = (cluster(), Sandbox::new());
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", cluster.bootstrap_servers()).set("transactional.id", "load");
    let producer: ThreadedProducer<DefaultProducerContext> = config.create().unwrap();
    producer.init_transactions(WAIT).unwrap();
    for (payload, commits) in [(r#"{"a":1}"#, true), (r#"{"a":2}"#, false), (r#"{"a":3}"#, true)] {
        producer.begin_transaction().unwrap();
        producer.send(BaseRecord::<(), str>::to("t").payload(payload)).map_err(|failed| failed.0).unwrap();
        producer.flush(WAIT).unwrap();
        if commits { producer.commit_transaction(WAIT) } else { producer.abort_transaction(WAIT) }.unwrap();
    }
    let topic = through(&cluster, Arc::new(Facts { aborted: 2..4, ..Facts::default() }));
    // The mock gives its markers no checksum.
    assert_refused(&sandbox.run(&format!("tieout profile {topic}")), "CRC32C");
    assert_eq!(rows_of(&sandbox, &format!("{topic}?check.crcs=false")), json!([["1"], ["3"]]));
    assert_eq!(rows_of(&sandbox, &format!("{topic}?check.crcs=false&to=4")), json!([["1"]]));
}

#[test]
fn a_time_is_looked_up_and_then_held_against_each_message() {
    let (cluster, sandbox) = (cluster(), Sandbox::new());
    let times: Vec<i64> = [0, 2, 0, 1, 3].iter().map(|hour| MIDNIGHT + hour * 3_600_000).collect();
    let producer: ThreadedProducer<DefaultProducerContext> =
        ClientConfig::new().set("bootstrap.servers", cluster.bootstrap_servers()).create().unwrap();
    for (offset, &time) in times.iter().enumerate() {
        let payload = json!({"a": offset}).to_string();
        producer.send(BaseRecord::<(), str>::to("t").payload(&payload).timestamp(time)).map_err(|own| own.0).unwrap();
    }
    producer.flush(WAIT).unwrap();
    let topic = through(&cluster, Arc::new(Facts { times, ..Facts::default() }));
    sandbox.write("a.csv", "a\n1\n3\n");
    let diff = |hours: &str| sandbox.run(&format!("tieout diff a.csv '{topic}?{hours}' --format json")).json();
    let report = diff("from=2024-03-31T01:00:00&to=2024-03-31T03:00:00");
    assert_eq!((&report["verdict"], &report["target"]["read"]["from"]), (&json!("pass"), &json!("0:1")), "{report}");
    assert_eq!(diff("from=2024-04-01")["rows"]["target"], 0);
}
