//! HDFS, as Hadoop serves it.

use std::sync::Arc;

use hdfs_native_object_store::HdfsObjectStoreBuilder;

use super::store::{Store, Watch, tests};
use crate::support::loopback::proxy;

const NAME_NODE: u16 = 19000;
const DATA_NODE: u16 = 19010;

/// A data node's port as the name node tells it: the fourth field of a protobuf message, in three bytes.
fn told(port: u16) -> [u8; 4] {
    assert!(port >= 1 << 14);
    [4 << 3, port as u8 | 0x80, (port >> 7) as u8 | 0x80, (port >> 14) as u8]
}

/// Data comes from the data node, so the name node's answers are made to name a proxy for that.
fn through(watch: Watch) -> (u16, String) {
    let data = proxy(DATA_NODE, move |piece| watch(piece.len()));
    let names = proxy(NAME_NODE, move |piece| {
        while let Some(at) = piece.windows(4).position(|bytes| bytes == told(DATA_NODE)) {
            piece[at..at + 4].copy_from_slice(&told(data));
        }
        true
    });
    (names, format!("hdfs://127.0.0.1:{names}"))
}

fn store() -> Arc<Store> {
    Store::new(
        || HdfsObjectStoreBuilder::new().with_url(format!("hdfs://127.0.0.1:{NAME_NODE}")).build().unwrap(),
        through,
    )
}

tests!(store);
