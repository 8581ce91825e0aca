//! The rows that a condition chooses.

use arrow::array::*;
use tieout_model::Result;

use crate::folder::{Folder, agree, column, is_refusal, told};

/// The chosen rows, counted from 1.
fn rows(folder: &Folder, file: &str, condition: &str) -> Result<Vec<u64>> {
    let dataset = folder.open(file)?;
    let rows = tieout_sql::select_rows(&dataset, condition, &folder.mask, &folder.context)?;
    Ok(rows.iter().map(|position| dataset.place(position).line - u64::from(file.ends_with("csv"))).collect())
}

fn answer(folder: &Folder, file: &str, condition: &str) -> String {
    rows(folder, file, condition).map_or_else(|error| told(&error), |rows| rows.iter().map(u64::to_string).collect())
}

#[test]
fn one_condition_chooses_the_same_rows_in_any_format() {
    let hour = |hour: i64| (19_813 * 24 + hour) * 3_600_000;
    let amounts = Decimal128Array::from(vec![950, 1000, 10_000]).with_precision_and_scale(9, 2).unwrap();
    let declared = vec![
        column("ID", Int32Array::from(vec![4, 5, 10])),
        column("day", Date32Array::from(vec![19_813, 19_814, 19_813])),
        column("ts", TimestampMillisecondArray::from(vec![hour(0), hour(23), hour(24)]).with_timezone("UTC")),
        column("a b", StringArray::from(vec![None, Some("it's"), Some("x")])),
        column("flag", BooleanArray::from(vec![Some(true), Some(false), None])),
        column("amount", amounts),
    ];
    let csv = |[yes, no]: [&str; 2]| {
        format!(
            "id,day,ts,a b,flag,amount\n4,31/03/2024,2024-03-31,,{yes},9.5\n\
             5,01/04/2024,2024-04-01T01:00:00+02:00,it's,{no},10\n10,31/03/2024,2024-04-01 00:00,x,,100\n"
        )
    };
    let folder = Folder::of(&csv(["true", "FALSE"])).csv("bits", &csv(["1", "0"])).csv("letters", &csv(["Y", "N"]));
    let folder = folder.parquet("t", declared);
    let cases = [
        ("day = '2024-03-31'", "13"),
        ("CAST(ts AS DATE) = '2024-03-31'", "12"),
        ("ts >= '2024-03-31 23:00:00'", "23"),
        ("id BETWEEN 5 AND 9", "2"),
        ("id IN (4, 10) AND NOT amount > 10", "1"),
        ("\"a b\" IS NULL", "1"),
        ("\"a b\" = 'it''s'", "2"),
        ("flag = true", "1"),
        ("flag <> true", "2"),
        ("coalesce(\"a b\", 'x') = 'x'", "13"),
        ("amount / id = 2", "2"),
        ("1 = 1", "123"),
        ("false", ""),
    ];
    for file in ["t.csv", "bits.csv", "letters.csv", "t.parquet"] {
        agree(&cases, |condition| answer(&folder, file, condition), |answer, expected| answer == expected);
    }
}

#[test]
fn a_condition_must_be_one_steady_test_of_a_row() {
    let folder = Folder::of("id,amount,day\n1,NA,03/04/2021\n2,5,03/04/2021\n");
    let cases = [
        ("id", "not true or false"),
        ("amuont > 1", "the closest name is `amount`"),
        ("amuont + 1 > 1", "the closest name is `amount`"),
        ("id = 1 amount", "should end before `amount`"),
        ("id = 1; drop table t", "should end"),
        ("", "does not parse"),
        ("random() < 0.5", "random()"),
        ("current_date > '2024-01-01'", "from run to run"),
        ("id > avg(id)", "one row at a time"),
        ("id in (select 1)", "one row at a time"),
        ("amount > 10", "--read nulls=NA"),
        ("day = '2021-04-03'", "date-format"),
        ("1 / (id - 2) > 0", "division by zero"),
    ];
    agree(&cases, |condition| answer(&folder, "t.csv", condition), is_refusal);
    assert_eq!(answer(&folder, "t.csv", "id = 2"), "2");
}

#[test]
fn a_blank_row_is_all_null() {
    let folder = Folder::of("a,b\n1,2\n,\n");
    assert_eq!(["a is null", "a <> 1"].map(|condition| answer(&folder, "t.csv", condition)), ["2", ""]);
}

#[test]
fn under_a_mask_real_values_count_but_are_never_quoted() {
    let mut folder = Folder::of("ssn,n\nsecret,None\nother,1\n");
    assert!(answer(&folder, "t.csv", "cast(ssn as int) > 0").contains("secret"));
    folder.mask = vec!["ssn".to_owned(), "n".to_owned()];
    assert_eq!(answer(&folder, "t.csv", "ssn = 'other'"), "2");
    for condition in ["cast(ssn as int) > 0", "to_date(ssn) is null", "n > 0"] {
        let answer = answer(&folder, "t.csv", condition);
        assert!(is_refusal(&answer, "") && !answer.contains("secret") && !answer.contains("None"), "{answer}");
    }
}

#[test]
fn many_rows_are_chosen_alike_at_any_setting() {
    let mut folder = Folder::of(&(1..=200_000).fold("id,x\n".to_owned(), |csv, id| csv + &format!("{id},x\n")));
    let expected: Vec<u64> = (1..=200_000).filter(|id| id % 97 < 3).collect();
    for (threads, batch_rows) in [(1, 16_384), (4, 100)] {
        (folder.context.threads, folder.context.batch_rows) = (threads, batch_rows);
        assert_eq!(rows(&folder, "t.csv", "id % 97 < 3").unwrap(), expected);
    }
}
