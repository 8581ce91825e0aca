//! What can be said of Spark without a cluster.

use crate::support::Sandbox;
use crate::support::loopback::http;

#[test]
fn a_server_that_is_not_spark_or_a_bad_address_is_an_error_that_shows_no_token() {
    let (sandbox, port) = (Sandbox::new(), http(|_| b"HTTP/1.1 404 Not Found\r\n\r\n".to_vec()));
    sandbox.write("a.csv", "id\n1\n");
    for (arguments, says) in [
        (format!("a.csv 'sc://127.0.0.1:{port}/;token=hunter22#t'"), "cannot reach"),
        (format!("a.csv a.csv --engine 'sc://127.0.0.1:{port}/;token=hunter22'"), "cannot reach"),
        (format!("a.csv 'sc://127.0.0.1:{port}/;token=hunter22;use_ssl=maybe#t'"), "must be true or false"),
        (format!("a.csv 'sc://127.0.0.1:{port}/;token=hunter22;session_id=1#t'"), "another program's Spark session"),
        (format!("a.csv 'sc://127.0.0.1:{port}/db/;token=hunter22#t'"), "not the address of a Spark Connect server"),
        ("a.csv a.csv --engine spark".to_owned(), "neither `local` nor a Spark cluster"),
    ] {
        let run = sandbox.run(&format!("tieout diff {arguments}"));
        assert!(run.exit == Some(2) && run.stderr.contains(says) && !run.stderr.contains("hunter22"), "{run:?}");
    }
    assert_eq!(sandbox.run("tieout diff a.csv a.csv --engine local").exit, Some(0));
}
