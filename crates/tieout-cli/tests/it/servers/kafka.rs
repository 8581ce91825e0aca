//! A cluster of three brokers in another process.

use crate::connectors::kafka::hunt;

#[test]
#[ignore = "needs scripts/servers kafka"]
fn one_altered_dropped_or_doubled_message_is_found() {
    hunt(&std::env::var("TIEOUT_KAFKA").expect("scripts/servers sets this"));
}
