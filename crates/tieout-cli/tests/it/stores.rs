//! HTTP, and the clients of the stores, against a server on 127.0.0.1.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use crate::support::loopback::{http, large_csv, only};
use crate::support::{Run, Sandbox, tables};

const TAG: &str = "ETag: \"1\"\r\nLast-Modified: Mon, 01 Jan 2024 00:00:00 GMT\r\n";
const SMALL: &[u8] = b"id,v\n1,a\n";

fn answer(status: &str, headers: &str, body: &[u8]) -> Vec<u8> {
    let head = format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n{headers}\r\n", body.len());
    [head.as_bytes(), body].concat()
}

/// The first and the last byte that a request asks for.
fn range(request: &str) -> Option<(usize, usize)> {
    let (first, last) = request.lines().find_map(|line| line.strip_prefix("range: bytes="))?.split_once('-')?;
    Some((first.parse().ok()?, last.parse().ok()?))
}

/// What a sound server answers.
fn file(request: &str, headers: &str, bytes: &[u8]) -> Vec<u8> {
    match range(request) {
        Some((first, last)) => {
            let headers = format!("{headers}Content-Range: bytes {first}-{last}/{}\r\n", bytes.len());
            answer("206 Partial Content", &headers, &bytes[first..=last])
        }
        None => answer("200 OK", headers, bytes),
    }
}

fn is_late(request: &str) -> bool {
    range(request).is_some_and(|(first, _)| first > 0)
}

/// Compares `location`, in which `PORT` is that of a server that gives these answers, with `bytes`.
fn diff(script: &str, location: &str, bytes: &[u8], answer: impl Fn(&str) -> Vec<u8> + Send + Sync + 'static) -> Run {
    let (sandbox, port) = (Sandbox::new(), http(answer));
    sandbox.write("local", bytes);
    let command = format!("{} {script} tieout diff '{location}' local -k id --format json", only(port));
    sandbox.run(&command.replace("PORT", &port.to_string()))
}

const WEB: &str = "http://127.0.0.1:PORT/a.csv";
const STORES: [&str; 4] = [WEB, "s3://bucket/a.csv", "gs://bucket/a.csv", "az://box/a.csv"];

fn assert_passes(run: &Run) {
    assert_eq!(run.exit, Some(0), "{run:?}");
}

fn assert_says(run: &Run, words: &str) {
    assert!(run.exit == Some(2) && run.stdout.contains(words), "{words}: {run:?}");
}

#[test]
fn each_byte_is_fetched_once() {
    for location in STORES {
        let (bytes, sent) = (large_csv(), Arc::new(AtomicUsize::new(0)));
        let count = sent.clone();
        // A changed row makes the diff come back to the file.
        let run = diff("sed -i '900s/,0/,1/' local;", location, &large_csv(), move |request| {
            count.fetch_add(range(request).map_or(0, |(first, last)| last - first + 1), Relaxed);
            file(request, TAG, &bytes)
        });
        assert_eq!((&run.json()["rows"]["matched"], run.exit), (&1199.into(), Some(1)), "{run:?}");
        assert_eq!(sent.load(Relaxed), large_csv().len() + usize::from(location == WEB));
    }
}

#[test]
fn parquet_and_compressed_files_are_read_over_http() {
    let table = tables::table([("id", tables::typed("Int64", (0..5000).map(|id| Some(id.to_string()))))]);
    for bytes in [tables::parquet(&table, Default::default()), tables::gzip(SMALL)] {
        assert_passes(&diff("", "http://127.0.0.1:PORT/export?id=7", &bytes.clone(), move |request| {
            file(request, TAG, &bytes)
        }));
    }
}

#[test]
fn a_server_without_ranges_or_versions_is_read_in_one_go() {
    assert_passes(&diff("", WEB, SMALL, |_| answer("200 OK", "Content-Type: text/html\r\n", SMALL)));
    let bytes = large_csv();
    assert_passes(&diff("", WEB, &large_csv(), move |request| {
        if is_late(request) { answer("403 Forbidden", "", b"") } else { file(request, "", &bytes) }
    }));
    let chunked = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n9\r\nid,v\n1,a\n\r\n0\r\n\r\n";
    assert_passes(&diff("", WEB, SMALL, |_| chunked.to_vec()));
}

#[test]
fn a_dropped_connection_and_a_busy_server_are_tried_again() {
    for (location, has_ranges) in [(WEB, true), (WEB, false), (STORES[1], true)] {
        let (bytes, faults) = (large_csv(), Arc::new(AtomicUsize::new(0)));
        let count = faults.clone();
        let run = diff("", location, &large_csv(), move |request| {
            let whole = file(if has_ranges { request } else { "" }, TAG, &bytes);
            match (whole.len() > 1000 && request.starts_with("GET")).then(|| count.fetch_add(1, Relaxed)) {
                Some(0) => whole[..whole.len() / 2].to_vec(),
                Some(1) => answer("503 Service Unavailable", "", b""),
                _ => whole,
            }
        });
        assert_passes(&run);
        assert!(faults.load(Relaxed) > 2);
    }
}

#[test]
fn a_file_that_changes_or_vanishes_in_mid_read_is_an_error() {
    for location in STORES {
        for (is_gone, words) in [(false, "changed while it was being read"), (true, "no longer there")] {
            let bytes = large_csv();
            let run = diff("", location, &large_csv(), move |request| match (is_late(request), is_gone) {
                (true, true) => answer("404 Not Found", "", b""),
                (true, false) => file(request, &TAG.replace("\"1\"", "\"2\""), &bytes),
                (false, _) => file(request, TAG, &bytes),
            });
            assert_says(&run, words);
        }
    }
}

#[test]
fn a_page_is_not_a_file() {
    let page = b"<!DOCTYPE html>\n<p>Sign in</p>\n";
    assert_says(
        &diff("", WEB, page, |request| file(request, &format!("{TAG}Content-Type: text/html\r\n"), page)),
        "web page",
    );
    assert_says(&diff("", WEB, SMALL, |_| answer("404 Not Found", "", SMALL)), "404 Not Found");
}

#[test]
fn credentials_are_sent_and_never_shown() {
    let denial = b"<?xml version=\"1.0\"?><Error><Code>SignatureDoesNotMatch</Code><Token-0>hunter2</Token-0></Error>";
    for (location, sent) in [
        ("http://ann:hunter2@127.0.0.1:PORT/a.csv", "authorization: Basic YW5uOmh1bnRlcjI="),
        ("http://127.0.0.1:PORT/a.csv?X-Amz-Signature=hunter2", "?X-Amz-Signature=hunter2"),
        ("az://box/a.csv?sv=1&sig=hunter2", "sig=hunter2"),
        ("s3://bucket/a.csv", "x-amz-security-token: hunter2"),
    ] {
        for (is_welcome, exit) in [(true, 0), (false, 2)] {
            let run = diff("export AWS_SESSION_TOKEN=hunter2;", location, SMALL, move |request| {
                let is_let_in = request.contains(sent) && (is_welcome || request.starts_with("HEAD"));
                if is_let_in { file(request, TAG, SMALL) } else { answer("403 Forbidden", "", denial) }
            });
            assert!(run.exit == Some(exit) && !format!("{run:?}").contains("hunter2"), "{location}: {run:?}");
        }
    }
    let refuse = |_: &str| answer("403 Forbidden", "", b"");
    for location in
        ["s3://key:hunter2@bucket/a.csv", "ftp://ann:hunter2@127.0.0.1:PORT/a.csv", "a' 'b' 'x://ann:hunter2@c"]
    {
        let run = diff("", location, SMALL, refuse);
        assert!(run.exit == Some(2) && !format!("{run:?}").contains("hunter2"), "{location}: {run:?}");
    }
}

#[test]
fn aws_profiles_stand_below_the_environment() {
    let files = r#"mkdir .aws
        printf '[default]\naws_access_key_id = FIRST\naws_secret_access_key = x\n' > .aws/credentials
        printf '# A comment\r\n[ test ]\r\naws_access_key_id=SECOND\r\naws_secret_access_key=x\r\n' >> .aws/credentials
        printf '[profile test]\nregion = eu-north-1\n[profile made]\ncredential_process = cat keys\n' > .aws/config
        echo '{"Version": 1, "AccessKeyId": "THIRD", "SecretAccessKey": "x", "Expiration": "2999-01-01T00:00:00Z"}' > keys
        "#;
    let keyless = "unset AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY;";
    for (script, key, region) in [
        (keyless.to_owned(), "FIRST", "us-east-1"),
        (format!("{keyless} export AWS_PROFILE=test;"), "SECOND", "eu-north-1"),
        (format!("{keyless} export AWS_PROFILE=made AWS_REGION=eu-west-3;"), "THIRD", "eu-west-3"),
        ("export AWS_PROFILE=test;".to_owned(), "tieout-test", "eu-north-1"),
    ] {
        let seen = Arc::new(Mutex::new(String::new()));
        let last = seen.clone();
        assert_passes(&diff(&format!("{files}{script}"), STORES[1], SMALL, move |request| {
            *last.lock().unwrap() = request.to_owned();
            file(request, TAG, SMALL)
        }));
        let seen = seen.lock().unwrap();
        assert!(seen.contains(&format!("Credential={key}/")) && seen.contains(&format!("/{region}/s3/")), "{seen}");
    }
    let run = diff("export AWS_PROFILE=other;", STORES[1], SMALL, |request| file(request, TAG, SMALL));
    assert_says(&run, "no AWS profile `other`");
}
