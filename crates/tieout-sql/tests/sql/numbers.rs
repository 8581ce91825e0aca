//! Arithmetic, sums and comparisons give the right number or an error.

use arrow::array::*;

use crate::folder::{Folder, column};

#[test]
fn arithmetic_is_exact() {
    Folder::of("a,b,big\n7,0.1,9223372036854775807\n").gives(&[
        (
            "select 0.1 + 0.2 = 0.3, b + 0.2, b * b, a - b, a % 4, 7.5 % 2, 1e3 * b from t",
            "true,0.3,0.01,6.9,3,1.5,100.0",
        ),
        ("select a / 2, -2 / 3, b / 8, 1 / b from t", "3.5,-0.666666666666666667,0.0125,10"),
        (
            "select big + 0.5, big * 2.0, big / 1 from t",
            "9223372036854775807.5,18446744073709551614.0,9223372036854775807",
        ),
        ("select cast(big as decimal(38, 0)) * big from t", "85070591730234615847396907784232501249"),
        ("select floor(big) = big, ceil(big) = big, trunc(big) = big from t", "true,true,true"),
        ("select lag(a, 1, 0.5) over (order by a) from t", "0.5"),
        ("select a + null, a / nullif(0, 0), a + '1' from t", "NULL,NULL,8"),
        ("select round(a / 3, 2), floor(a / 2), abs(-b) from t", "2.33,3,0.1"),
        ("select case when a = 7 then 1 else 1 / (a - 7) end from t", "1"),
        ("select a / 2 as half, count(*) from t group by half having half > 3 order by half + 1", "3.5,1"),
        ("select a + 1, count(*) from t group by a + 1 order by a + 1", "8,1"),
        ("select (select count(*) from t where t.a = q.same) from (select a / 2 * 2 as same from t) q", "1"),
    ]);
}

#[test]
fn what_does_not_fit_is_an_error() {
    let folder = Folder::of("big,low\n9223372036854775807,-9223372036854775808\n");
    let huge = format!("select {0}.0 * {0} from t", "9".repeat(40));
    folder.refuses(&[
        ("select big + 1 from t", "overflows"),
        ("select big * big from t", "overflows"),
        ("select -low from t", "overflows"),
        ("select abs(low) from t", "overflow"),
        ("select 9223372036854775807 + 1", "overflows"),
        (&huge, "overflows"),
        ("select big / 0 from t", "division by zero"),
        ("select cast(big as int) from t", "9223372036854775807"),
    ]);
    let narrow = Folder::new()
        .parquet("p", vec![column("n", Int8Array::from(vec![100])), column("u", UInt64Array::from(vec![0]))]);
    narrow.gives(&[("select n * n, u - n, u - u - 1 from p", "10000,-100,-1")]);
}

#[test]
fn sums_do_not_overflow() {
    let (big, wide) = (i64::MAX, "9".repeat(38));
    let folder = Folder::of(&format!("g,big,wide,n\n1,{big},{wide},1\n1,{big},{wide},1\n2,2,2,0\n"));
    let (twice, all) = ("18446744073709551614", "18446744073709551616");
    folder.gives(&[
        ("select sum(big), sum(wide) from t", &format!("{all},2{}", "0".repeat(38))),
        ("select sum(big) from t group by g order by g", &format!("{twice}; 2")),
        ("select sum(big) over () from t limit 1", all),
        ("select sum(distinct big), sum(big) from t", &format!("9223372036854775809,{all}")),
        ("select count(distinct g), sum(n), sum(n + 1) from t", "2,2,5"),
        (
            "select avg(big), avg(n), avg(distinct n), median(g / 2) from t",
            "6148914691236517205.333333333333333333,0.666666666666666667,0.5,0.5",
        ),
        ("select median(x) from (values (1), (2)) v(x)", "1.5"),
        ("select sum(n), avg(n) from t where g = 3", "NULL,NULL"),
        ("select g, sum(n) filter (where n > 0) from t group by rollup (g) order by g", "1,2; 2,NULL; NULL,2"),
    ]);
    Folder::of(&format!("n,none\n{0},\n{0},\n", "9".repeat(76))).refuses(&[("select sum(n) from t", "overflows")]);
    Folder::of("n,none\n1,\n")
        .gives(&[("select sum(none), avg(none), count(none), min(none + 1) from t", "NULL,NULL,0,NULL")]);
}

#[test]
fn a_sum_of_floats_does_not_depend_on_their_order() {
    let floats = |values: &[f64]| Folder::new().parquet("p", vec![column("f", Float64Array::from(values.to_vec()))]);
    floats(&[1e30, 0.1, -1e30, 0.2, 0.2]).gives(&[
        ("select sum(f), avg(f), sum(distinct f), count(distinct f) from p", "0.5,0.1,0.3,4"),
        ("select f > 0, sum(f) from p where abs(f) < 1 group by 1", "true,0.5"),
        ("select sum(f) over (rows 1 preceding) from p offset 4", "0.4"),
    ]);
    floats(&[f64::INFINITY, 1.0, f64::NEG_INFINITY])
        .gives(&[("select sum(f) = 'NaN', sum(abs(f)) = 'inf' from p", "true,true")]);
}

#[test]
fn floats_compare_by_the_value_rules() {
    let columns = vec![
        column("id", Int32Array::from(vec![1, 2, 3, 4, 5, 6])),
        column("f", Float64Array::from(vec![0.0, -0.0, 0.1, 1e-20, -f64::NAN, 9_007_199_254_740_992.0])),
        column("single", Float32Array::from(vec![0.1; 6])),
    ];
    let folder = Folder::of("n,x\n0.1,a\n0,b\n").parquet("p", columns);
    folder.gives(&[
        ("select id from p where f = 0", "1; 2"),
        ("select id from p where -f in (0, 5, 6, 7, 8)", "1; 2"),
        ("select id from p where f = 0.1 and single = 0.1 and single = f", "3"),
        ("select id from p where f > 0.0 and f < 0.05", "4"),
        ("select id from p where f = 'NaN'", "5"),
        ("select count(distinct f) from p", "5"),
        ("select coalesce(f, 0.5) > 0 from p where id = 4", "true"),
        ("select id, x from p join t on f = n order by id", "1,b; 2,b; 3,a"),
        ("select id from p where f in (select n from t) order by id", "1; 2; 3"),
        ("select count(*) from (select f from p except select n from t)", "3"),
        ("select count(*) from (select n from t union select f from p)", "5"),
    ]);
    folder.refuses(&[("select id from p where f = 9007199254740993", "9007199254740993")]);
}

#[test]
fn a_cast_in_a_comparison_is_not_dropped() {
    Folder::of("id,n\n1,5.25\n2,5.00\n3,4.99\n").gives(&[
        ("select id from t where cast(n as int) = 5", "1; 2"),
        ("select id from t where cast(n as decimal(3, 1)) = 5.0", "2; 3"),
        ("select id from t where cast(id as text) = '01'", ""),
        ("select id from t where n = 5.251 or id = 1.5", ""),
    ]);
}
