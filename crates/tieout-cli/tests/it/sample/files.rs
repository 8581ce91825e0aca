//! Where a sample is written, and as what.

use super::{lines, refusal, sample, text};
use crate::support::Sandbox;
use crate::support::tables::gzip;

#[test]
fn a_sample_has_the_name_and_the_dialect_of_its_input() {
    let sandbox = Sandbox::new();
    let files: [(&str, &[u8], &str); 6] = [
        ("semi.csv", b"a;b\n1,5;x\n2,5;\"y;z\"\n", ""),
        ("pipes.tbl", b"1|x\n2|y\n", "--read header=false"),
        ("old.txt", b"a\tb\n1\tcaf\xe9\n2\t\\N\n", r"--read encoding=latin1 --read 'nulls=\N'"),
        ("lines.json", b"{\"a\": 1, \"b\": null}\n{\"a\": 2.50}\n", ""),
        ("list.json", b"[\n{\"a\": 1},\n{\"b\": true}\n]\n", ""),
        ("one.csv", b"a\nx\n\ny\n", ""),
    ];
    for (name, bytes, options) in files {
        sandbox.write(name, bytes);
        for update in ["", "--update"] {
            assert_eq!(
                sample(&sandbox, &format!("{name} --out out --rows 9 {options} {update}"))["sampled"][0]["rows_gone"],
                0
            );
            let same = sandbox.run(&format!("tieout diff {name} out/{name} --no-key {options}")).exit == Some(0);
            assert!(same && (name == "one.csv" || sandbox.read(&format!("out/{name}")) == bytes), "{name}");
        }
    }
    sandbox.write("packed.csv.gz", gzip("a,b\n1,x\n"));
    sandbox.write("tree.xml", "<all><row><a>1</a></row><row><a>2</a></row></all>");
    sample(&sandbox, "packed.csv.gz tree.xml --out other");
    assert_eq!(sandbox.list("other"), ["_model", "packed.csv.gz", "tree.parquet"]);
    assert_eq!(sandbox.run("gzip -dc other/packed.csv.gz").stdout, "a,b\n1,x\n");
    sample(&sandbox, "- --out piped < semi.csv");
    assert_eq!(sandbox.read("piped/data.csv"), files[0].1);
}

#[test]
fn a_folder_keeps_its_partitions_and_loses_stale_files() {
    let sandbox = Sandbox::new();
    for day in 1..=3 {
        sandbox.write(
            &format!("sales/day={day}/part-0.csv"),
            lines("id,kind", 50, |row| format!("{},k{}", day * 100 + row, row % 2)),
        );
    }
    sample(&sandbox, "sales --out out");
    assert!(text(&sandbox, "out/sales/day=2/part-0.csv").starts_with("id,kind\n2"));
    sandbox.run("rm -r sales/day=3");
    sample(&sandbox, "'sales/*/*.csv' --out out");
    assert_eq!(
        sandbox.run("cd out; find sales -type f | sort").stdout,
        "sales/day=1/part-0.csv\nsales/day=2/part-0.csv\n"
    );
    sample(&sandbox, "sales --out hidden --mask day");
    assert_eq!(sandbox.list("hidden/sales"), ["part-0.csv"]);

    sandbox.write("mine/sales/notes.txt", "keep me");
    assert!(refusal(&sandbox, "sales --out mine").contains("is no sample"));
    assert!(refusal(&sandbox, "sales --out sales/small").contains("inside the data"));
    assert!(refusal(&sandbox, "sales --out .").contains("choose another --out"));
    assert_eq!(text(&sandbox, "mine/sales/notes.txt"), "keep me");
}

#[test]
fn nothing_is_written_over_an_input_or_for_no_rows() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "a,b\n1,x\n");
    assert!(refusal(&sandbox, "t.csv --out .").contains("would replace the input"));
    assert!(refusal(&sandbox, "t.csv ./t.csv --out out").contains("two tables"));
    assert!(refusal(&sandbox, "t.csv --out out --ignore c").contains("no table has a column `c`"));
    sample(&sandbox, "t.csv --out out");
    sandbox.write("t.csv", "a,b\n");
    assert_eq!(sandbox.run("tieout sample t.csv --out out").exit, Some(1));
    assert_eq!(
        (text(&sandbox, "out/t.csv"), sandbox.list("out")),
        ("a,b\n1,x\n".to_owned(), vec!["_model".to_owned(), "t.csv".to_owned()])
    );
    sample(&sandbox, "t.csv --out out --allow-empty");
    assert_eq!(text(&sandbox, "out/t.csv"), "a,b\n");
}
