//! The lists of `sha256sum` and `md5sum`.

use super::verify;
use crate::support::Sandbox;

/// The checksums of `abc`.
const MD5: &str = "900150983cd24fb0d6963f7d28e17f72";
const SHA: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

fn with_file(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    std::fs::create_dir_all(sandbox.path("out/in")).unwrap();
    sandbox.write(&format!("out/{name}"), "abc");
    sandbox
}

#[test]
fn every_form_of_list_passes_the_file_and_fails_an_altered_one() {
    let utf16 = format!("\u{feff}{SHA}  in/a (1).txt\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let lists = [
        format!("{SHA}  in/a (1).txt\n"),
        format!("{MD5} *./in/a (1).txt"),
        format!("{MD5} in/a (1).txt\r"),
        format!("\u{feff}# made today\r\n\r\n{}\tin\\a (1).txt \r\n", SHA.to_uppercase()),
        format!("SHA256 (in/a (1).txt) = {SHA}\nMD5 (in/a (1).txt) = {MD5}\n"),
        format!("SHA2-256(in/a (1).txt)= {SHA}\n"),
        format!("{SHA}  /home/etl/out/in/a (1).txt\0"),
        "CRC32 (in/a (1).txt) = 352441C2\n".to_owned(),
    ];
    for list in lists.map(String::into_bytes).into_iter().chain([utf16]) {
        let (sandbox, shown) = (with_file("in/a (1).txt"), String::from_utf8_lossy(&list));
        sandbox.write("list", &list);
        assert_eq!(verify(&sandbox, "out list"), "Pass", "{shown}");
        sandbox.write("out/in/a (1).txt", "abd");
        assert!(verify(&sandbox, "out list").starts_with("Fail, Altered in/a (1).txt "), "{shown}");
    }
}

#[test]
fn a_written_list_escapes_names_as_gnu_does() {
    let sandbox = with_file("a\\b\nc");
    assert_eq!(
        sandbox.run("tieout manifest write out out/SHA256SUMS && tieout manifest write out/a* a.md5").exit,
        Some(0)
    );
    assert_eq!(sandbox.read("out/SHA256SUMS"), format!("\\{SHA}  a\\\\b\\nc\n").as_bytes());
    assert_eq!(sandbox.read("a.md5"), format!("\\{MD5}  a\\\\b\\nc\n").as_bytes());
    assert_eq!(verify(&sandbox, "out out/SHA256SUMS"), "Pass");
}

#[test]
fn one_file_is_held_to_one_checksum_whatever_its_name() {
    let sandbox = with_file("a");
    for (list, wanted) in [
        (format!("{SHA}\n"), "Pass"),
        (format!("{SHA}  b\n"), "Pass"),
        (format!("{SHA}  a\n{SHA}  b\n"), "Fail, Missing b"),
    ] {
        sandbox.write("list", &list);
        assert_eq!(verify(&sandbox, "out/a list"), wanted, "{list}");
    }
}

#[test]
fn a_line_that_cannot_be_checked_is_an_error() {
    let sandbox = with_file("a");
    for line in [
        format!("{}  b", &SHA[..40]),
        format!("{}  b", &SHA[..63]),
        format!("SHA1 (b) = {}", &SHA[..40]),
        format!("MD5 (b) = {SHA}"),
        format!("{}  a", SHA.replace('b', "c")),
        format!("\\{SHA}  b\\t"),
        "b: OK".to_owned(),
    ] {
        sandbox.write("list", format!("{SHA}  a\n{line}\n"));
        let report = sandbox.run("tieout manifest verify out list --format json").json();
        assert_eq!(
            (report["error"]["file"].as_str(), report["error"]["line"].as_u64()),
            (Some("list"), Some(2)),
            "{line}"
        );
    }
}
