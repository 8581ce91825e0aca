//! S3, as SeaweedFS serves it.

use std::sync::Arc;

use object_store::aws::AmazonS3Builder;

use super::store::{Store, tests};
use crate::support::Sandbox;
use crate::support::loopback::{only, proxy};

const PORT: u16 = 18333;

fn store() -> Arc<Store> {
    let builder = AmazonS3Builder::new()
        .with_endpoint(format!("http://127.0.0.1:{PORT}"))
        .with_allow_http(true)
        .with_access_key_id("tieout-test")
        .with_secret_access_key("tieout-test-secret")
        .with_bucket_name("tieout");
    Store::new(
        || builder.build().unwrap(),
        |watch| (proxy(PORT, move |piece| watch(piece.len())), "s3://tieout".to_owned()),
    )
}

tests!(store);

#[test]
#[ignore = "needs scripts/servers"]
fn a_wrong_key_is_refused_and_not_shown() {
    let run = Sandbox::new().run(&format!(
        "{} export AWS_SECRET_ACCESS_KEY=hunter2; tieout diff s3://tieout/t/ s3://tieout/t/",
        only(PORT)
    ));
    assert!(run.exit == Some(2) && run.stderr.contains("SignatureDoesNotMatch"), "{run:?}");
    assert!(!run.stderr.contains("hunter2") && !run.stderr.contains("tieout-test"), "{run:?}");
}
