//! Compressed files, and files that hold no table.

use std::io::Write;

use tieout::{DiffRequest, Session};

use crate::support::{Random, Sandbox, by_id, fates, tables};

const CODECS: [(&str, &str); 4] = [("gzip", "gz"), ("zstd", "zst"), ("bzip2", "bz2"), ("xz", "xz")];

pub fn pack(codec: &str, bytes: &[u8]) -> Vec<u8> {
    fn fed<W: Write>(mut encoder: W, bytes: &[u8]) -> W {
        encoder.write_all(bytes).unwrap();
        encoder
    }
    match codec {
        "gzip" => fed(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()), bytes).finish(),
        "bzip2" => fed(bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast()), bytes).finish(),
        "xz" => fed(liblzma::write::XzEncoder::new(Vec::new(), 0), bytes).finish(),
        _ => zstd::encode_all(bytes, 1),
    }
    .unwrap()
}

fn error_of(sandbox: &Sandbox, name: &str, bytes: &[u8]) -> String {
    let request = DiffRequest::new(&*sandbox.write(name, bytes), &*sandbox.write("plain.csv", "id\n1\n"));
    let error = Session::default().diff(&request).expect_err(name);
    assert!(error.detail().file.as_ref().is_some_and(|file| file.ends_with(name)), "{error}");
    error.detail().message.clone()
}

#[test]
fn every_member_is_read_whatever_the_file_is_named() {
    let sandbox = Sandbox::new();
    let plain = sandbox.write("plain.csv", "id,v\n1,a\n2,b\n");
    for (codec, extension) in CODECS {
        let members = ["id,v\n1,", "", "a\n2,b\n3,c\n"].map(|text| pack(codec, text.as_bytes())).concat();
        for name in [&format!("t.csv.{extension}"), "t.csv", "t"] {
            let diff = by_id(&sandbox.write(name, &members), &plain);
            assert_eq!((fates(&diff), diff.source.read["compression"].as_str()), ([2, 0, 1, 0], codec), "{name}");
        }
        let run = sandbox.run("cat t | tieout diff - plain.csv --key id --format json");
        assert_eq!((run.exit, &run.json()["rows"]["source"]), (Some(1), &3.into()), "{run:?}");
    }
}

#[test]
fn the_format_is_known_under_the_compression() {
    let sandbox = Sandbox::new();
    let table = tables::table([("id", tables::typed("Int64", (0..200_000).map(|id| Some(id.to_string()))))]);
    let (parquet, text) = (sandbox.save("t.parquet", &table), sandbox.save("t.csv", &table));
    for name in ["t.parquet", "t.csv"] {
        let twice = sandbox.write("packed", pack("zstd", &pack("gzip", &sandbox.read(name))));
        assert_eq!(fates(&by_id(&twice, &parquet)), [200_000, 0, 0, 0]);
    }
    assert_eq!(fates(&by_id(&sandbox.write("unpacked.csv.gz", sandbox.read("t.csv")), &text)), [200_000, 0, 0, 0]);
    let tabs = sandbox.write("one.TSV.GZ", pack("gzip", b"id\n1,2,3\n"));
    assert_eq!(by_id(&tabs, &text).source.read["delimiter"], "tab");
}

#[test]
fn an_archive_that_is_cut_off_anywhere_is_an_error() {
    let sandbox = Sandbox::new();
    for (codec, extension) in CODECS {
        let first = pack(codec, b"id\n1\n");
        let whole = [&first[..], &pack(codec, b"2\n3\n")].concat();
        for length in (0..whole.len()).filter(|&length| length != first.len()) {
            let message = error_of(&sandbox, &format!("t.csv.{extension}"), &whole[..length]);
            assert!(message.starts_with(&format!("the {codec} data")), "{length} bytes: {message}");
        }
        assert!(error_of(&sandbox, "t", &[&whole[..], b"4\n5\n6\n7\n8\n9\n10\n"].concat()).contains(codec));
    }
}

#[test]
fn a_wrong_checksum_and_endless_packing_are_errors() {
    let (sandbox, mut packed) = (Sandbox::new(), pack("gzip", b"id\n1\n"));
    let deep = (0..3).fold(packed.clone(), |bytes, _| pack("gzip", &bytes));
    assert!(error_of(&sandbox, "deep.gz", &deep).contains("more than 3 times"));
    let checksum = packed.len() - 8;
    packed[checksum] ^= 1;
    assert!(error_of(&sandbox, "t.gz", &packed).contains("checksum"));
}

#[test]
fn what_holds_no_table_is_refused_by_name() {
    let (sandbox, mut random) = (Sandbox::new(), Random::new(1));
    let noise: Vec<u8> = (0..3000).map(|_| random.bits() as u8).collect();
    let tar = pack("gzip", &[&b"t.csv"[..], &[0; 252], b"ustar\0", &[0; 249], b"id\n1\n"].concat());
    for (name, bytes, words) in [
        ("t.csv", &b"PK\x03\x04\x14\0\0\0\x08\0"[..], "zip"),
        ("t.tar.gz", &tar, "tar archive"),
        ("part-00000", b"SEQ\x06\x19org.apache.hadoop.io.Text", "SequenceFile"),
        ("part-00000.csv.snappy", b"\0\0\0\x05\0\0\0\x07\x05\x10id\n1\n", "Snappy"),
        ("t.csv", b"\x89PNG\r\n\x1a\n", "PNG"),
        ("t.csv", b"%PDF-1.7\n1 0 obj\n", "PDF"),
        ("t.csv", b"\n<!DOCTYPE html>\n<title>Not found</title>\n", "HTML"),
        ("t.csv", b"version https://git-lfs.github.com/spec/v1\nsize 12\n", "Git LFS"),
        ("t.csv", b"i\0d\0\n\0", "not text"),
        ("t.csv", &noise, "not text"),
    ] {
        let message = error_of(&sandbox, name, bytes);
        assert!(message.contains(words), "{name}: {message}");
    }
}
