//! The types that columns get, and what may be done with each.

use std::sync::Arc;

use arrow::array::*;
use arrow::datatypes::{DataType, Field, Int8Type, Schema, SchemaRef};
use tieout_dataset::{Batch, Context, Dataset, Parts, Positions, Scan, ScanRequest, Size};
use tieout_model::{Input, Place, ReadOptions, Result, SqlRequest};
use tieout_values::column::{Mark, WIDE_TIMESTAMP};

use crate::folder::{Folder, agree, column, rows_of, told};

#[test]
fn all_values_of_undeclared_text_give_its_type() {
    let wide = format!("{}.5", "9".repeat(50));
    let (too_wide, shown_wide) = (format!("1|{}", "9".repeat(80)), format!("Decimal256(51, 1),{wide}"));
    let answer = |values: &str| {
        let csv: String = values.split('|').map(|value| format!("\"{value}\",x\n")).collect();
        Folder::of(&format!("v,w\n{csv}")).answer("select arrow_typeof(max(v)), max(v) from t")
    };
    let cases = [
        ("9|10||-3", "Int64,10"),
        ("9|10.50|1e-3", "Decimal128(5, 3),10.500"),
        ("9223372036854775808|1", "Decimal128(19, 0),9223372036854775808"),
        (&wide, &shown_wide),
        (&too_wide, &format!("Utf8,{}", "9".repeat(80))),
        ("1,234.5|7", "Decimal128(5, 1),1234.5"),
        ("1.234|0,5", "Decimal128(5, 1),1234.0"),
        ("00420|5", "Utf8,5"),
        ("+49|10", "Utf8,10"),
        ("12E3|9", "Utf8,9"),
        ("NaN|9", "Utf8,NaN"),
        ("03/04/2021|01/25/2021", "Date32,2021-03-04"),
        ("2024-03-31|9999-12-31T23:59:59.5Z", "Timestamp(µs),9999-12-31 23:59:59.500"),
        ("2024-03-31 01:00:00.000000001+01:00", "Timestamp(ns),2024-03-31 00:00:00.000000001"),
        ("TRUE|false", "Boolean,true"),
        ("true|1", "Utf8,true"),
        ("|", "Null,NULL"),
    ];
    agree(&cases, answer, |answer, expected| answer == expected);
}

#[test]
fn the_last_row_counts_as_much_as_the_first() {
    let many = "1.234;1;1;03/04/2021\n".repeat(60_000);
    Folder::of(&format!("a;b;c;d\n{many}0,5;0.125;x;01/13/2021\n"))
        .gives(&[("select sum(a), sum(b), max(c), max(d) from t", "74040000.5,60000.125,x,2021-03-04")]);
}

#[test]
fn an_open_spelling_is_an_error_in_a_column_that_is_used() {
    let folder = Folder::of("id;day;n\n1;03/04/2021;1,234\n");
    folder.gives(&[("select id from t", "1"), ("select id from (select * from t)", "1")]);
    folder.refuses(&[("select day from t", "--read date-format=dmy"), ("select sum(n) from t", "--read decimal=,")]);
    folder.reading("date-format=mdy").reading("decimal=,").gives(&[("select * from t", "1,2021-03-04,1.234")]);
}

#[test]
fn text_is_never_quietly_compared_with_a_number() {
    let folder = Folder::of("id,amount,zip\n1,9,00420\n2,100,420\n3,NA,7\n");
    let uses = [
        "id from t where amount > 10",
        "id from t where amount = 9",
        "id from t where amount > '10'",
        "id from t where amount between 1 and 10",
        "id from t where amount in (9, 10)",
        "id from t where id in (select amount from t)",
        "a from (select amount as a from t) where a > 10",
        "amount + 1 from t",
        "-amount from t",
        "sum(amount) from t",
        "max(amount) from t",
        "round(amount) from t",
        "coalesce(amount, 0) from t",
        "id from t order by amount",
        "id from t union select amount from t",
        "* from (select id as amount from t) a join t using (amount)",
    ];
    for sql in uses.map(|sql| format!("select {sql}")) {
        folder.refuses(&[(&sql, "`amount`"), (&sql, "--read nulls=NA")]);
    }
    folder.refuses(&[
        ("select id from t where zip = 420", "`zip`"),
        ("select id from t where id = 'NA'", "not a number"),
    ]);
    folder.gives(&[
        ("select id from t where amount = 'NA' or zip = '00420'", "1; 3"),
        ("select id from t where cast(amount as int) > 10", "2"),
        ("select id from t where id >= '2.5'", "3"),
        ("select try_cast(x as int) from (values ('7'), ('x'), ('1.5')) v(x)", "7; NULL; NULL"),
    ]);
    assert!(folder.run("select amount from t", None).unwrap().inputs[0].notes.concat().contains("nulls=NA"));
    folder.reading("nulls=NA").gives(&[("select id from t where amount > 10", "2")]);
}

#[test]
fn dates_and_timestamps_compare_as_instants() {
    let folder = Folder::of("id,day,ts\n1,2024-03-31,2024-03-31 23:30:00\n2,9999-12-31,9999-12-31 00:00:00\n");
    folder.gives(&[
        ("select id from t where day = '31 March 2024'", "1"),
        ("select id from t where day = '2024-03-31 10:00'", ""),
        ("select id from t where day = ts", "2"),
        ("select id from t where ts = timestamp '9999-12-31 00:00:00'", "2"),
        ("select id from t where ts > date '2024-03-31' and ts < '2024-04-01'", "1"),
        (
            "select day + 1, ts + interval '1 hour', extract(month from day) from t where id = 1",
            "2024-04-01,2024-04-01 00:30:00,3",
        ),
        ("select cast(ts as text) || '!' from t where id = 1", "2024-03-31 23:30:00!"),
        (
            "select cast(ts as date), count(*) from t group by rollup (cast(ts as date))",
            "NULL,2; 2024-03-31,1; 9999-12-31,1",
        ),
        ("select cast(timestamp '1969-12-31 23:00' as date)", "1969-12-31"),
    ]);
    folder.refuses(&[
        ("select id from t where day = '03/04/2024'", "not a date"),
        ("select id from t where day > 5", "`5`"),
    ]);
}

#[test]
fn times_without_a_zone_are_in_the_one_that_is_given() {
    let micros = || TimestampMicrosecondArray::from(vec![1_719_793_800_000_000]);
    let declared = vec![column("local", micros()), column("instant", micros().with_timezone("UTC"))];
    let folder = Folder::of("day,ts\n2024-07-01,2024-07-01 00:30:00\n").parquet("p", declared);
    folder.reading("timezone=Europe/Paris").gives(&[
        ("select day, ts, cast(ts as date) from t", "2024-07-01,2024-06-30 22:30:00,2024-06-30"),
        ("select local, instant from p", "2024-06-30 22:30:00,2024-07-01 00:30:00"),
        ("select count(*) from t join p on ts = local where ts = '2024-07-01 00:30+02:00'", "1"),
    ]);
}

#[test]
fn declared_text_stays_text() {
    let folder = Folder::new().parquet("p", vec![column("s", StringArray::from(vec![Some("10"), Some(""), None]))]);
    folder.gives(&[("select s, s is null from p", "10,false; ,false; NULL,true")]);
    folder.refuses(&[("select * from p where s > 9", "the column `s` is text")]);
}

/// Columns that no file written here could give, in one batch that can be read once.
struct Marked(SchemaRef, Vec<ArrayRef>, ReadOptions);

impl Dataset for Marked {
    fn input(&self) -> Input {
        Input::new("marked", "memory")
    }

    fn schema(&self) -> &SchemaRef {
        &self.0
    }

    fn size(&self) -> Size {
        Size::default()
    }

    fn scan<'a>(&'a self, request: ScanRequest<'a>) -> Result<Box<dyn Scan + 'a>> {
        Ok(Parts::scan(1, move |_| {
            Ok([Ok(Batch::new(self.1.clone(), Positions::Run(0..1)).project(&request.columns))])
        }))
    }

    fn place(&self, position: u64) -> Place {
        Place::at(position + 1)
    }

    fn options(&self) -> &ReadOptions {
        &self.2
    }

    fn is_repeatable(&self) -> bool {
        false
    }
}

#[test]
fn marks_and_narrow_arrays_keep_their_meaning() {
    let field = |name, data_type| Field::new(name, data_type, true);
    let far = Decimal128Array::from(vec![253_402_214_400_000_001_000]).with_data_type(WIDE_TIMESTAMP);
    let uuid = FixedSizeBinaryArray::try_from_iter([[0xab; 16]].into_iter()).unwrap();
    let columns: [(Field, ArrayRef); 6] = [
        (Mark::WideTimestamp.put_on(field("ts", WIDE_TIMESTAMP)), Arc::new(far)),
        (Mark::Uuid.put_on(field("id", DataType::FixedSizeBinary(16))), Arc::new(uuid)),
        (Mark::Char.put_on(field("code", DataType::Utf8)), Arc::new(StringArray::from(vec!["a  "]))),
        (Mark::Json.put_on(field("doc", DataType::Utf8)), Arc::new(StringArray::from(vec!["[1]"]))),
        (field("n", DataType::Int64), Arc::new(Int8Array::from(vec![100]))),
        (field("word", DataType::Utf8), Arc::new(DictionaryArray::<Int8Type>::from_iter(["w"]))),
    ];
    let (fields, arrays): (Vec<_>, _) = columns.into_iter().unzip();
    let dataset: Arc<dyn Dataset> = Arc::new(Marked(Arc::new(Schema::new(fields)), arrays, ReadOptions::default()));
    let answer = |sql: &str| {
        let tables = vec![("m".to_owned(), dataset.clone())];
        let report = tieout_sql::query(&SqlRequest::new(sql), tables, &|_| unreachable!(), &[], &Context::default());
        report.map_or_else(|error| told(&error), |report| rows_of(&report))
    };
    let cases = [
        ("select * from m", "9999-12-31 00:00:00.000001,abababab-abab-abab-abab-abababababab,a,[1],100,w"),
        ("select n * n from m where cast(ts as date) = '9999-12-31' and code = 'a' and word = 'w'", "10000"),
        ("select n from m where id = 'ABABABABABABABABABABABABABABABAB'", "100"),
    ];
    agree(&cases, answer, |answer, expected| answer == expected);
}
