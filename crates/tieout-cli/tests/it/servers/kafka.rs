//! A cluster of three brokers in another process.

use crate::connectors::finds_each_fault;
use crate::connectors::kafka::send_rows;

#[test]
#[ignore = "needs scripts/servers kafka"]
fn one_altered_dropped_or_doubled_message_is_found() {
    let brokers = std::env::var("TIEOUT_KAFKA").expect("scripts/servers sets this");
    finds_each_fault(5, |_, name, rows| send_rows(&brokers, name, rows));
}
