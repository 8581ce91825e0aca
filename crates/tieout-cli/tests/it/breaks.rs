//! The files of `--breaks`.

use crate::support::Sandbox;

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "id,v,w\n1,same,0\n2,old,5\n3,lost,0\n4,twice,0\n5,gone,0\n");
    sandbox.write("b.csv", "id,v,w\n6,new,0\n5,,0\n4,twice,0\n4,twice,0\n2,OLD,-5\n1,same,0.0\n");
    sandbox
}

#[test]
fn each_file_has_its_rows() {
    let sandbox = sandbox();
    assert_eq!(sandbox.run("tieout diff a.csv b.csv --key id --breaks out").exit, Some(1));
    let lines = |name| sandbox.lines(&format!("out/{name}.parquet"));
    assert_eq!(lines("only_in_source"), ["id,v,w", "3,lost,0"]);
    assert_eq!(lines("only_in_target"), ["id,v,w", "6,new,0", "4,twice,0"]);
    assert_eq!(
        lines("changed"),
        [
            "id,_column,_source,_target,_cause",
            "2,v,old,OLD,letter_case",
            "2,w,5,-5,sign_flipped",
            "5,v,gone,,became_null"
        ]
    );
    assert_eq!(lines("repeated"), ["id,_side,_row_count", "4,target,2"]);
    let deleted = ["2,old,5,delete", "3,lost,0,delete", "5,gone,0,delete"];
    let inserted = ["6,new,0,insert", "5,,0,insert", "4,twice,0,insert", "2,OLD,-5,insert"];
    assert_eq!(lines("delta"), [&["id,v,w,_operation"][..], &deleted, &inserted].concat());
}

#[test]
fn a_pass_leaves_no_breaks_of_an_earlier_run() {
    let sandbox = sandbox();
    let run = sandbox.run("tieout diff a.csv b.csv --breaks out; tieout diff a.csv a.csv --no-key --breaks out");
    assert_eq!(run.exit, Some(0));
    let rows: Vec<_> = sandbox.list("out").iter().map(|name| sandbox.lines(&format!("out/{name}")).len() - 1).collect();
    assert_eq!(rows, [0; 5]);
}

#[test]
fn a_file_of_breaks_is_a_dataset() {
    let sandbox = sandbox();
    sandbox.write("lost.csv", "id,v,w\n3,lost,0.00\n");
    let run = sandbox.run("tieout diff a.csv b.csv --breaks out; tieout diff out/only_in_source.parquet lost.csv");
    assert_eq!(run.exit, Some(0), "{run:?}");
}

#[test]
fn a_column_of_the_data_gives_way_to_one_of_the_file() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "id,_operation\n1,x\n");
    sandbox.write("b.csv", "id,_operation\n1,y\n");
    assert_eq!(sandbox.run("tieout diff a.csv b.csv --breaks out").exit, Some(1));
    assert_eq!(sandbox.lines("out/delta.parquet"), ["id,_operation (2),_operation", "1,x,delete", "1,y,insert"]);
}
