//! A stretch of a Kafka topic: `kafka://HOST:PORT/TOPIC?from=...&to=...`.
//!
//! The stretch is fixed when the topic is opened. tieout joins no group and commits no offset, and it sees only the
//! messages of committed transactions.

mod bounds;
mod database;
mod rows;

use std::ops::Range;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::{ClientConfig, ClientContext, Message as _, Offset, TopicPartitionList};
use tieout_base::{Error, Result};
use tieout_dataset::Context;
use tieout_dataset::storage::lock;

use self::bounds::Bound;
pub(crate) use self::database::connect;
use crate::{secrets, settings};

/// How an address starts.
pub(crate) const SCHEME: &str = "kafka://";

/// How long a broker may stay silent, unless the address sets a `timeout`.
const PATIENCE: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(100);

/// Properties of the client that an address may change.
const DEFAULTS: [(&str, &str); 5] = [
    ("check.crcs", "true"),
    ("client.id", "tieout"),
    ("group.id", "tieout"),
    ("fetch.wait.max.ms", "10"),
    ("fetch.queue.backoff.ms", "10"),
];

/// Those that it may not.
const FIXED: [(&str, &str); 6] = [
    ("isolation.level", "read_committed"),
    ("enable.auto.commit", "false"),
    ("enable.auto.offset.store", "false"),
    ("enable.partition.eof", "true"),
    ("allow.auto.create.topics", "false"),
    ("auto.offset.reset", "error"),
];

/// Whether `location` is that of a topic.
pub fn handles(location: &str) -> bool {
    location.get(..SCHEME.len()).is_some_and(|start| start.eq_ignore_ascii_case(SCHEME))
}

/// One message.
#[non_exhaustive]
pub struct Message<'a> {
    /// Where it stands in its partition.
    pub offset: i64,
    /// Its key, if it has one.
    pub key: Option<&'a [u8]>,
    /// Its content. A tombstone has none.
    pub value: Option<&'a [u8]>,
}

/// The offsets that are read of one partition.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stretch {
    /// The number of the partition.
    pub partition: i32,
    /// From the first offset to just past the last. Not every offset has a message.
    pub offsets: Range<i64>,
}

/// An open topic.
pub struct Topic {
    address: String,
    name: String,
    stretches: Vec<Stretch>,
    from: Bound,
    to: Bound,
    patience: Duration,
    consumer: BaseConsumer<LastWords>,
}

/// Keeps the client's last complaint, which says more than the code of an error does.
#[derive(Default)]
struct LastWords(Mutex<String>);

impl ClientContext for LastWords {
    fn error(&self, error: KafkaError, reason: &str) {
        let vague = [RDKafkaErrorCode::AllBrokersDown, RDKafkaErrorCode::PartitionEOF];
        if !error.rdkafka_error_code().is_some_and(|code| vague.contains(&code)) {
            reason.clone_into(&mut lock(&self.0));
        }
    }
}

impl ConsumerContext for LastWords {}

impl Topic {
    /// Connects, and fixes the stretch of each partition. The topic may also be named after a `#`.
    pub fn open(location: &str) -> Result<Self> {
        let usage = || Error::new("the address does not name one topic").help("write it as kafka://HOST:PORT/TOPIC");
        let (address, chosen) = location.split_once('#').unwrap_or((location, ""));
        let (path, settings) = settings::split(address.get(SCHEME.len()..).ok_or_else(usage)?)?;
        let (brokers, own) = path.split_once('/').unwrap_or((path, ""));
        let (("", name) | (name, "")) = (own.trim_end_matches('/'), chosen) else { return Err(usage()) };
        if name.is_empty() || !name.chars().all(|letter| letter.is_ascii_alphanumeric() || "._-".contains(letter)) {
            return Err(usage());
        }
        let mut config = ClientConfig::new();
        DEFAULTS.into_iter().chain(FIXED).for_each(|(name, value)| _ = config.set(name, value));
        let (user, brokers) = brokers.rsplit_once('@').map_or((None, brokers), |(user, rest)| (Some(user), rest));
        if let Some((user, password)) = user.map(|user| user.split_once(':').unwrap_or((user, ""))) {
            config.set("sasl.username", settings::decoded(user)).set("sasl.password", settings::decoded(password));
        }
        config.set("bootstrap.servers", brokers);
        let (mut from, mut to, mut patience) = (Bound::Open, Bound::Open, PATIENCE);
        for (name, value) in &settings {
            match &**name {
                "from" => from = Bound::parse(name, value)?,
                "to" => to = Bound::parse(name, value)?,
                "timeout" => {
                    let seconds = value.trim_end_matches('s').parse::<u16>().ok().filter(|&seconds| seconds > 0);
                    let seconds =
                        seconds.ok_or_else(|| Error::new(format!("`timeout` takes seconds, not `{value}`")))?;
                    patience = Duration::from_secs(seconds.into());
                }
                _ if FIXED.iter().any(|fixed| fixed.0 == name.trim_start_matches("topic.")) => {
                    return Err(Error::new(format!("`{name}` cannot be changed"))
                        .help("tieout reads committed messages, all of them, and commits no offset"));
                }
                _ => _ = config.set(name, value),
            }
        }
        let consumer = config.create_with_context(LastWords::default()).map_err(|error| refused(address, error))?;
        // A broker tells a reader of committed messages that a partition ends where its oldest open transaction starts,
        // though later messages may be committed.
        config.set("isolation.level", "read_uncommitted").remove("group.id");
        let ends: BaseConsumer = config.create().map_err(|error| refused(address, error))?;
        let (address, name) = (address.to_owned(), name.to_owned());
        let mut topic = Self { address, name, stretches: Vec::new(), from, to, patience, consumer };
        topic.stretches =
            topic.partitions()?.into_iter().map(|own| topic.stretch(own, &ends)).collect::<Result<_>>()?;
        topic.stretches.iter().try_for_each(|stretch| topic.await_transactions(stretch))?;
        Ok(topic)
    }

    /// Its name in Kafka.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What is read of each partition, in order of their numbers.
    pub fn stretches(&self) -> &[Stretch] {
        &self.stretches
    }

    fn partitions(&self) -> Result<Vec<i32>> {
        let metadata = self.consumer.fetch_metadata(Some(&self.name), self.patience);
        let metadata = metadata.map_err(|error| self.failed(error))?;
        let topic = metadata.topics().first().ok_or_else(|| self.failed("the broker described no topic"))?;
        match topic.error().map(RDKafkaErrorCode::from) {
            None if !topic.partitions().is_empty() => {}
            None | Some(RDKafkaErrorCode::UnknownTopicOrPartition) => {
                return Err(
                    Error::new(format!("there is no topic `{}`", self.name)).help("check its name and its case")
                );
            }
            Some(code) => return Err(self.failed(code)),
        }
        let mut partitions: Vec<i32> = topic.partitions().iter().map(|partition| partition.id()).collect();
        partitions.sort_unstable();
        match self.from.stray(&partitions).or(self.to.stray(&partitions)) {
            Some(stray) => Err(Error::new(format!("the topic has no partition {stray}"))
                .help(format!("its partitions are numbered from 0 to {}", partitions.len() - 1))),
            None => Ok(partitions),
        }
    }

    fn stretch(&self, partition: i32, ends: &BaseConsumer) -> Result<Stretch> {
        let marks = ends.fetch_watermarks(&self.name, partition, self.patience);
        let (low, high) = marks.map_err(|error| self.failed(error))?;
        let mut offsets = self.from.offset(partition).unwrap_or(low)..self.to.offset(partition).unwrap_or(high);
        if let Some(lacking) = [offsets.start, offsets.end].into_iter().find(|offset| !(low..=high).contains(offset)) {
            let why = if lacking < low { "no longer has" } else { "has not reached" };
            return Err(Error::new(format!("partition {partition} {why} offset {lacking}"))
                .help(format!("it can be read from {low} to {high}; give each partition its own, as in 0:100,1:250")));
        }
        if offsets.start > offsets.end || self.from.time().zip(self.to.time()).is_some_and(|(from, to)| from > to) {
            return Err(Error::new(format!("`from` is after `to` in partition {partition}")));
        }
        // Times need not rise within a partition, so the broker's index only spares the messages before the first.
        if let Some(time) = self.from.time() {
            let found = self.consumer.offsets_for_times(self.at(partition, time)?, self.patience);
            let found = found.map_err(|error| self.failed(error))?;
            if let Some(Offset::Offset(first)) = found.elements().first().map(|element| element.offset()) {
                offsets.start = first.clamp(offsets.start, offsets.end);
            }
        }
        Ok(Stretch { partition, offsets })
    }

    /// Waits until every transaction that started within `stretch`, or before it, is committed or aborted.
    fn await_transactions(&self, &Stretch { partition, ref offsets }: &Stretch) -> Result<()> {
        let start = Instant::now();
        while !offsets.is_empty()
            && let open = self.stable_end(partition)?
            && open < offsets.end
        {
            if start.elapsed() > self.patience {
                return Err(Error::new(format!(
                    "a transaction is still open at offset {open} of partition {partition}"
                ))
                .help(format!("?timeout=SECONDS waits longer, and ?to={partition}:{open} reads only up to it")));
            }
            std::thread::sleep(POLL);
        }
        Ok(())
    }

    /// The offset up to which a partition can be read.
    fn stable_end(&self, partition: i32) -> Result<i64> {
        let marks = self.consumer.fetch_watermarks(&self.name, partition, self.patience);
        marks.map(|(_, high)| high).map_err(|error| self.failed(error))
    }

    fn at(&self, partition: i32, offset: i64) -> Result<TopicPartitionList> {
        let mut list = TopicPartitionList::new();
        list.add_partition_offset(&self.name, partition, Offset::Offset(offset)).map_err(|error| self.failed(error))?;
        Ok(list)
    }

    /// Hands each message of one stretch to `visit`, in order. It ends with an error rather than leave one out.
    pub fn read(
        &mut self,
        stretch: &Stretch,
        context: &Context,
        mut visit: impl FnMut(Message) -> Result<()>,
    ) -> Result<()> {
        let Stretch { partition, mut offsets } = stretch.clone();
        if offsets.is_empty() {
            return Ok(());
        }
        self.consumer.assign(&self.at(partition, offsets.start)?).map_err(|error| self.failed(error))?;
        let mut heard = Instant::now();
        while !offsets.is_empty() {
            match self.consumer.poll(POLL) {
                Some(Ok(message)) if message.partition() == partition => {
                    let offset = message.offset();
                    if offsets.contains(&offset)
                        && self.is_in_time(message.timestamp().to_millis(), partition, offset)?
                    {
                        visit(Message { offset, key: message.key(), value: message.payload() })?;
                        context.progress().advance(1);
                    }
                    (offsets.start, heard) = (offsets.start.max(offset + 1), Instant::now());
                }
                // The last offsets may be those of a transaction's marker, or of messages that were aborted.
                Some(Err(KafkaError::PartitionEOF(ended))) if ended == partition => {
                    self.check_reaches(partition, offsets.end)?;
                    break;
                }
                Some(Ok(_) | Err(KafkaError::PartitionEOF(_))) => {}
                Some(Err(error)) if !is_passing(&error) => return Err(self.failed(error)),
                _ if heard.elapsed() > self.patience => {
                    let at = offsets.start;
                    return Err(self.failed(format!("partition {partition} fell silent at offset {at}")));
                }
                _ => {}
            }
            context.check()?;
        }
        self.consumer.unassign().map_err(|error| self.failed(error))
    }

    /// An error if the partition now ends before `end`, as it does once a broker has lost its last messages.
    fn check_reaches(&self, partition: i32, end: i64) -> Result<()> {
        match self.stable_end(partition)? {
            high if high < end => Err(Error::new(format!("partition {partition} shrank from offset {end} to {high}"))
                .help("run again once its brokers are in step")),
            _ => Ok(()),
        }
    }

    fn is_in_time(&self, time: Option<i64>, partition: i32, offset: i64) -> Result<bool> {
        match (time, self.from.time(), self.to.time()) {
            (_, None, None) => Ok(true),
            (Some(time), from, to) => Ok(from.is_none_or(|from| time >= from) && to.is_none_or(|to| time < to)),
            (None, ..) => {
                Err(Error::new(format!("the message at offset {offset} of partition {partition} has no time"))
                    .help("give `from` and `to` as offsets"))
            }
        }
    }

    fn failed(&self, cause: impl std::fmt::Display) -> Error {
        // The client's complaints are delivered by polling.
        (0..20).for_each(|_| drop(self.consumer.poll(Duration::ZERO)));
        let words = lock(&self.consumer.context().0).clone();
        let cause = if words.is_empty() { cause.to_string() } else { format!("{cause}: {words}") };
        Error::new(format!("Kafka: {}", secrets::without(&self.address, &cause)))
            .help("check the broker's address, and that it is running; ?timeout=SECONDS waits longer")
    }
}

/// Whether the client will get over `error` by itself, without losing a message.
fn is_passing(error: &KafkaError) -> bool {
    use RDKafkaErrorCode::*;
    matches!(
        error,
        KafkaError::MessageConsumption(
            BrokerTransportFailure | AllBrokersDown | Resolve | OperationTimedOut | GroupAuthorizationFailed
        )
    )
}

/// The error for settings that the client does not take. Its own error would repeat a value, which may be a password.
fn refused(address: &str, error: KafkaError) -> Error {
    let cause = match error {
        KafkaError::ClientConfig(_, cause, ..) | KafkaError::ClientCreation(cause) => cause,
        error => error.to_string(),
    };
    let help = match cause.contains("OpenSSL") || cause.contains("No provider") {
        true => "TLS and SCRAM need OpenSSL: build with `cargo build --release --features kafka-tls`",
        false => "after `?` stand from, to, timeout and the properties of librdkafka",
    };
    Error::new(format!("Kafka: {}", secrets::without(address, &cause))).help(help)
}
