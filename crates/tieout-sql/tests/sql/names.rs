//! How names are matched, and how the result's columns are headed.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int32Array, StructArray};

use crate::folder::{Folder, column};

#[test]
fn names_ignore_case_unless_quoted() {
    let folder = Folder::new().csv("Places", "LocID,a b,Größe\n4,x,1\n");
    folder.gives(&[
        ("select LocID + locid + LOCID + \"LocID\" from places", "16"),
        ("select P.locid, \"a b\", GRÖßE from \"Places\" p", "4,x,1"),
        ("with Few as (select locid as Total from PLACES) select TOTAL from few order by total", "4"),
        ("select * except (locid) from places", "x,1"),
    ]);
    folder.refuses(&[
        ("select \"locid\" from places", "the closest name is `LocID`"),
        ("select lcoid from places", "has no column `lcoid`"),
        ("select 1 from place", "the closest name is `Places`"),
        ("select 1 from \"places\"", "no table `places`"),
    ]);
}

#[test]
fn tables_may_spell_one_name_differently() {
    let folder = Folder::new().csv("a", "ID,x\n1,p\n2,q\n").csv("b", "id,y\n2,r\n");
    folder.gives(&[
        ("select x, y from a join b using (id)", "q,r"),
        ("select x, y from a natural join b", "q,r"),
        ("select x from a join b on a.\"ID\" = b.\"id\"", "q"),
        ("select x from a where exists (select 1 from b where id = 1)", ""),
    ]);
    folder.refuses(&[("select id from a, b", "more than one table")]);
    assert_eq!(folder.run("select * from a join b on a.id = b.id", None).unwrap().columns, ["ID", "x", "id", "y"]);
}

#[test]
fn repeated_names_are_told_apart() {
    let folder = Folder::of("q,q,n,N\n1,2,3,4\n");
    folder.gives(&[("select q, \"q (2)\", n, N from t", "1,2,3,4")]);
    assert_eq!(folder.run("select * from t", None).unwrap().columns, ["q", "q (2)", "n", "N"]);
}

#[test]
fn the_result_is_headed_as_the_query_was_written() {
    let report = Folder::of("Id,n\n1,2\n").run("select id, sum(n), count(*), max(n) as N from t group by id", None);
    assert_eq!(report.unwrap().columns, ["Id", "sum(n)", "count(*)", "N"]);
}

#[test]
fn fields_of_structs_ignore_case_too() {
    let zip: ArrayRef = Arc::new(Int32Array::from(vec![7]));
    let folder = Folder::new().parquet("p", vec![column("Home", StructArray::try_from(vec![("Zip", zip)]).unwrap())]);
    folder.gives(&[("select home.zip + 1, home from p where HOME.ZIP = 7", "8,{\"Zip\": 7}")]);
}
