//! The built-in steps: what each sentence means.

use tieout::Result;
use tieout::yaml::Entry;

use super::said::{Said, reference};
use crate::tree::literal;

/// What stands under a sentence.
#[derive(Clone, Copy, PartialEq)]
pub enum Under {
    Nothing,
    Table,
    Document,
    Either,
}

use Under::{Document, Either, Nothing, Table};

/// The kind of a step, and its fields.
pub type Meant = (&'static str, Vec<Entry>);

pub type Meaning = fn(&Said) -> Result<Meant>;

/// Each sentence, what stands under it, and what it means. Of two that start alike, the longer is first.
pub const SENTENCES: &[(&str, Under, Meaning)] = &[
    (r#"the file|table "" holds the rows of the sheet "" of """#, Nothing, |said| {
        Ok(said.of(
            "write",
            [
                ("data", said.text(0)),
                ("from", said.at.text(format!("{}#{}", reference(&said.values[2]), said.values[1]))),
            ],
        ))
    }),
    (r#"the file|table "" holds the rows of """#, Nothing, |said| {
        Ok(said.of("write", [("data", said.text(0)), ("from", said.reference(1))]))
    }),
    (r#"the file|table "" is a copy of """#, Nothing, |said| {
        Ok(said.of("write", [("data", said.text(0)), ("from", said.reference(1))]))
    }),
    (r#"the file|table "" holds"#, Either, |said| {
        let text =
            said.step.document.as_ref().map(|text| ("text", said.at.text(literal(&said.examples.filled(text)) + "\n")));
        Ok(said.of("write", [("data", said.text(0)), text.unwrap_or_else(|| ("rows", said.rows()))]))
    }),
    (r#"the variable "" is """#, Nothing, |said| Ok(("variable", vec![said.at.entry(&said.values[0], said.text(1))]))),
    (r#"the dataset "" is this|the query"#, Document, |said| {
        Ok(("dataset", vec![said.at.entry(&said.values[0], said.at.fields([("sql", said.document())]))]))
    }),
    (r#"the dataset "" is """#, Nothing, |said| Ok(("dataset", vec![said.at.entry(&said.values[0], said.text(1))]))),
    (r#"I run the SQL file "" on """#, Nothing, |said| {
        Ok(said.of("execute", [("file", said.reference(0)), ("database", said.text(1))]))
    }),
    (r#"I run the SQL "" on """#, Nothing, |said| {
        Ok(said.of("execute", [("sql", said.text(0)), ("database", said.text(1))]))
    }),
    (r#"I run this SQL on """#, Document, |said| {
        Ok(said.of("execute", [("sql", said.document()), ("database", said.text(0))]))
    }),
    (r#"I save this query to """#, Document, |said| {
        Ok(said.of("sql", [("query", said.document()), ("out", said.text(0))]))
    }),
    (r#"I run """#, Nothing, |said| Ok(said.of("run", [("command", said.text(0))]))),
    ("I run", Document, |said| Ok(said.of("run", [("command", said.document())]))),
    ("it succeeds", Nothing, |said| Ok(said.of("outcome", [("exit", said.at.text("0"))]))),
    ("it fails", Nothing, |said| Ok(said.of("outcome", [("exit", said.at.text("nonzero"))]))),
    ("the exit status|code is N", Nothing, |said| Ok(said.of("outcome", [("exit", said.text(0))]))),
    (r#"the output contains """#, Nothing, |said| Ok(said.printed("stdout", "contains"))),
    (r#"the output does not contain """#, Nothing, |said| Ok(said.printed("stdout", "lacks"))),
    (r#"the output matches """#, Nothing, |said| Ok(said.printed("stdout", "matches"))),
    (r#"the error output contains """#, Nothing, |said| Ok(said.printed("stderr", "contains"))),
    (r#"the error output does not contain """#, Nothing, |said| Ok(said.printed("stderr", "lacks"))),
    (r#"the file "" exists"#, Nothing, |said| Ok(said.of("file", [("path", said.text(0))]))),
    (r#"the file "" does not exist"#, Nothing, |said| {
        Ok(said.of("file", [("path", said.text(0)), ("exists", said.at.text("false"))]))
    }),
    (r#"the file "" contains """#, Nothing, |said| {
        Ok(said.of("file", [("path", said.text(0)), ("contains", said.text(1))]))
    }),
    (r#""" has these rows"#, Table, |said| Ok(said.rows_of(said.text(0), true, false))),
    (r#""" includes these rows"#, Table, |said| Ok(said.rows_of(said.text(0), true, true))),
    (r#""" ties out with these rows"#, Table, |said| Ok(said.rows_of(said.text(0), false, false))),
    (r#""" ties out with """#, Nothing, |said| {
        Ok(said.of("diff", [("source", said.reference(1)), ("target", said.text(0))]))
    }),
    (r#""" ties out with"#, Table, |said| Ok(said.rows_of(said.text(0), false, false))),
    (r#"the query "" gives these rows"#, Table, |said| {
        Ok(said.rows_of(said.at.fields([("sql", said.text(0))]), true, false))
    }),
    (r#"the query "" gives no rows"#, Nothing, |said| {
        Ok(said.count(said.at.fields([("sql", said.text(0))]), &[("equals", "0")]))
    }),
    (r#""" follows from "" by the mapping """#, Nothing, |said| {
        Ok(said.of("diff", [("source", said.reference(1)), ("target", said.text(0)), ("mapping", said.reference(2))]))
    }),
    (r#""" has no rows"#, Nothing, |said| Ok(said.count(said.text(0), &[("equals", "0")]))),
    (r#""" has N rows|row"#, Nothing, |said| Ok(said.count(said.text(0), &[("equals", &said.values[1])]))),
    (r#""" has at least N rows|row"#, Nothing, |said| Ok(said.count(said.text(0), &[("min", &said.values[1])]))),
    (r#""" has at most N rows|row"#, Nothing, |said| Ok(said.count(said.text(0), &[("max", &said.values[1])]))),
    (r#""" has between N and N rows"#, Nothing, |said| {
        Ok(said.count(said.text(0), &[("min", &said.values[1]), ("max", &said.values[2])]))
    }),
    (r#""" has the columns|column """#, Nothing, |said| Ok(said.check(0, [("present", said.list(1)?)]))),
    (r#"the total|sum of "" in "" is N within N"#, Nothing, |said| {
        let [_, _, total, margin] = &said.values[..] else {
            return Err(tieout::Error::internal("a sentence lacks a value"));
        };
        let margin = margin.strip_suffix('%').map_or(margin.clone(), |share| format!("abs({total}) * {share} * 0.01"));
        Ok(said.check(1, [("table", said.at.text(format!("abs(sum({}) - ({total})) <= {margin}", said.column())))]))
    }),
    (r#"the total|sum of "" in "" is N"#, Nothing, |said| {
        Ok(said.check(1, [("table", said.at.text(format!("sum({}) = {}", said.column(), said.values[2])))]))
    }),
    (r#"the totals of "" match those of """#, Nothing, |said| {
        Ok(said.of("totals", [("source", said.reference(1)), ("target", said.text(0))]))
    }),
    (r#""" meets the rules in """#, Nothing, |said| {
        Ok(said.of("check", [("data", said.text(0)), ("rules", said.reference(1))]))
    }),
    (r#""" meets these rules"#, Document, |said| {
        Ok(said.of("check", [("data", said.text(0)), ("rules", said.yaml()?)]))
    }),
    // In plain English, a row of which nothing is known does not have what is asked of every row.
    (r#"every row of "" has """#, Nothing, |said| {
        Ok(said.check(0, [("row", said.at.text(format!("({}) is true", said.values[1])))]))
    }),
    (r#"no row of "" has """#, Nothing, |said| {
        Ok(said.check(0, [("row", said.at.text(format!("({}) is not true", said.values[1])))]))
    }),
    (r#""" in "" is|are unique"#, Nothing, |said| Ok(said.check(1, [("unique", said.list(0)?)]))),
    (r#""" in "" is never empty"#, Nothing, |said| {
        Ok(said.check(1, [("column", said.text(0)), ("required", said.at.text("true"))]))
    }),
    (r#""" in "" is one of """#, Nothing, |said| Ok(said.check(1, [("column", said.text(0)), ("in", said.list(2)?)]))),
    (
        r#""" in "" matches """#,
        Nothing,
        |said| Ok(said.check(1, [("column", said.text(0)), ("matches", said.text(2))])),
    ),
    (r#""" in "" is between N and N"#, Nothing, |said| {
        let column = said.at.fields([("min", said.text(2)), ("max", said.text(3))]);
        let rules = said.at.fields([("columns", said.at.entries([said.at.entry(&said.plain(0), column)]))]);
        Ok(said.of("check", [("data", said.text(1)), ("rules", rules)]))
    }),
];

/// What may follow a sentence: its words, the kinds of step that take it, and the field that it gives.
pub const CLAUSES: [(&str, &str, &str); 13] = [
    (r#"by """#, "diff", "key"),
    (r#"by """#, "totals", "by"),
    (r#"within N for """#, "diff totals", "tolerance"),
    ("within N", "diff totals", "tolerance"),
    ("within N", "run", "within"),
    ("in at most N of memory", "run", "max-memory"),
    ("ignoring case", "diff", "ignore-case"),
    ("ignoring spaces", "diff", "trim"),
    (r#"ignoring """#, "diff totals", "ignore"),
    (r#"where """#, "diff", "where-target"),
    (r#"where """#, "totals check", "where"),
    ("in any order", "diff", ""),
    ("and", "diff totals check run", ""),
];
