//! The built-in steps: what each sentence means.

use tieout::yaml::{Entry, Node, Shape};
use tieout::{Error, Result, names};
use tieout_connect::quote;
use tieout_gherkin::Step;

use super::Values;
use super::sentence::{Token, outline, shown, starts, tokens};
use crate::read::{Draft, Written};
use crate::tree::{At, literal};

/// What stands under a sentence.
#[derive(Clone, Copy, PartialEq)]
enum Under {
    Nothing,
    Table,
    Document,
    Either,
}

use Under::{Document, Either, Nothing, Table};

/// The kind of a step, and its fields.
type Meant = (&'static str, Vec<Entry>);

type Meaning = fn(&Said) -> Result<Meant>;

/// Each sentence, what stands under it, and what it means. Of two that start alike, the longer is first.
const SENTENCES: &[(&str, Under, Meaning)] = &[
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
    (r#"the dataset "" is """#, Nothing, |said| {
        Ok(("dataset", vec![said.at.entry(&said.values[0], said.reference(1))]))
    }),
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
        Ok(said.check(
            1,
            [(
                "table",
                said.at.text(format!("abs(sum({}) - ({})) <= {}", said.column(), said.values[2], said.values[3])),
            )],
        ))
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
const CLAUSES: [(&str, &str, &str); 13] = [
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

/// Whether `text` starts as a sentence with a value does.
pub fn is_known(text: &str) -> bool {
    let tokens = tokens(text, &Values::default());
    SENTENCES.iter().any(|(pattern, ..)| starts(pattern, &tokens).is_some_and(|(values, _)| !values.is_empty()))
}

/// A file that a scenario only reads may lie beside the suite, which is what this mark before its path says.
fn reference(path: &str) -> String {
    format!("{}{path}", crate::bind::BESIDE_SUITE)
}

/// A sentence that is known.
pub struct Said<'a> {
    step: &'a Step,
    examples: &'a Values<'a>,
    at: At,
    values: Vec<String>,
    meaning: Meaning,
    /// The words that follow it.
    rest: Vec<Token>,
}

impl<'a> Said<'a> {
    pub fn new(step: &'a Step, examples: &'a Values) -> Result<Self> {
        let mut words = tokens(&step.text, examples);
        // A command may hold quotes of its own.
        let command =
            step.text.strip_prefix("I run \"").and_then(|rest| rest.strip_suffix('"')).filter(|_| words.len() > 3);
        if let Some(command) = command {
            words.splice(2.., [Token::Quoted(examples.as_variables(&command.replace("\\\"", "\"")))]);
        }
        let found =
            SENTENCES.iter().find_map(|(pattern, under, meaning)| Some((starts(pattern, &words)?, *under, *meaning)));
        let ((values, rest), under, meaning) = found.ok_or_else(|| unknown(&words))?;
        let said = Self { step, examples, at: At(step.line), values, meaning, rest: rest.to_vec() };
        let wrong = match (under, step.table.is_empty(), step.document.is_none()) {
            (Nothing, true, true) | (Table | Either, false, true) | (Document | Either, true, false) => {
                return Ok(said);
            }
            _ if !rest.is_empty() => return Err(unknown(&words)),
            (Nothing, ..) => "takes no table or text under it",
            (Table, ..) => "needs a table under it",
            (Document, ..) => "needs a text between lines of \"\"\" under it",
            (Either, ..) => "needs a table, or a text between lines of \"\"\", under it",
        };
        Err(Error::new(format!("this step {wrong}")))
    }

    /// Adds what it means to `draft`, and says whether that checks anything.
    pub fn add_to(self, draft: &mut Draft) -> Result<bool> {
        let (kind, mut fields) = (self.meaning)(&self)?;
        self.add_clauses(kind, &mut fields)?;
        if kind == "outcome" {
            let job = draft.steps.iter_mut().rev().find_map(|step| match &mut step.node.shape {
                Shape::Mapping(all) => all.iter_mut().find(|own| own.name == "run"),
                _ => None,
            });
            let Some(Shape::Mapping(job)) = job.map(|job| &mut job.value.shape) else {
                return Err(Error::new("no job has been run before this step"));
            };
            if fields[0].name == "exit" && job.iter().all(|own| own.name != "exit") {
                job.push(self.at.entry("exit", self.at.text("any")));
            }
        }
        let (list, what) = match kind {
            "variable" => (&mut draft.variables, "variable"),
            "dataset" => (&mut draft.datasets, "dataset"),
            _ => {
                let sentence = Some((self.step.keyword.clone(), self.examples.step_name(self.step)));
                draft.steps.push(Written { node: self.at.fields([(kind, self.at.entries(fields))]), sentence });
                return Ok(kind != "write");
            }
        };
        match list.iter().any(|own| own.name == fields[0].name) {
            true => Err(Error::new(format!(
                "the {what} `{}` is given twice, and holds for the whole scenario",
                fields[0].name
            ))),
            false => {
                list.extend(fields);
                Ok(false)
            }
        }
    }

    fn add_clauses(&self, kind: &str, fields: &mut Vec<Entry>) -> Result<()> {
        let (at, mut rest) = (self.at, &self.rest[..]);
        let clauses = CLAUSES.iter().filter(|clause| clause.1.split(' ').any(|own| own == kind));
        while !rest.is_empty() {
            let Some(((values, after), field)) =
                clauses.clone().find_map(|(pattern, _, field)| Some((starts(pattern, rest)?, *field)))
            else {
                let known = Vec::from_iter(
                    clauses.filter(|clause| clause.0 != "and").map(|clause| format!("`{}`", shown(clause.0))),
                );
                let error = unknown(&tokens(&self.step.text, self.examples));
                return Err(if known.is_empty() {
                    error
                } else {
                    Error::new("the end of this step is not known")
                        .help(format!("it may end with {}", known.join(", ")))
                });
            };
            rest = after;
            let (field, value) = match (field, &values[..]) {
                ("", _) => continue,
                ("tolerance", [amount, column @ ..]) => {
                    let field = if amount.ends_with('%') {
                        "rel-tol"
                    } else if amount.ends_with(char::is_alphabetic) {
                        "time-tol"
                    } else {
                        "abs-tol"
                    };
                    (
                        field,
                        at.list([at.text(
                            column.first().map_or(amount.clone(), |column| format!("{}={amount}", quote(column, '"'))),
                        )]),
                    )
                }
                (field, values) => (field, at.text(values.first().map_or("true", String::as_str))),
            };
            match (fields.iter_mut().find(|own| own.name == field).map(|own| &mut own.value.shape), value.shape.clone())
            {
                (None, _) => fields.push(at.entry(field, value)),
                (Some(Shape::List(earlier)), Shape::List(more)) => earlier.extend(more),
                _ => return Err(Error::new("this step says the same thing twice")),
            }
        }
        Ok(())
    }

    fn of<const N: usize>(&self, kind: &'static str, fields: [(&str, Node); N]) -> Meant {
        (kind, fields.map(|(name, value)| self.at.entry(name, value)).into())
    }

    fn text(&self, index: usize) -> Node {
        self.at.text(&self.values[index])
    }

    /// A value with those of the example in it, for where no variable can stand.
    fn plain(&self, index: usize) -> String {
        let examples = self.examples.0.iter().enumerate();
        examples.fold(self.values[index].clone(), |text, (index, own)| {
            text.replace(&format!("${{{}}}", super::variable(index)), own.1)
        })
    }

    fn reference(&self, index: usize) -> Node {
        self.at.text(reference(&self.values[index]))
    }

    /// The first value, as the name of a column in SQL. Only a name that needs quotes has them, since they make case count.
    fn column(&self) -> String {
        let name = self.plain(0);
        literal(&if name.chars().all(|letter| letter.is_alphanumeric() || letter == '_') {
            name
        } else {
            quote(&name, '"')
        })
    }

    fn list(&self, index: usize) -> Result<Node> {
        Ok(self.at.list(names::split_list(&self.plain(index))?.iter().map(|name| self.at.text(literal(name)))))
    }

    fn document(&self) -> Node {
        self.at.text(self.examples.as_variables(self.step.document.as_deref().unwrap_or_default()))
    }

    /// The document as a tree, with the lines that it has in the file.
    fn yaml(&self) -> Result<Node> {
        let text = self.examples.filled(self.step.document.as_deref().unwrap_or_default());
        Node::parse(&("\n".repeat(self.at.0 as usize + 1) + &text))
    }

    fn rows(&self) -> Node {
        let cell = |at: At, text: &String| at.text(literal(&self.examples.filled(text)));
        self.at.list(
            self.step.table.iter().map(|row| At(row.line).list(row.cells.iter().map(|text| cell(At(row.line), text)))),
        )
    }

    fn printed(&self, stream: &str, how: &str) -> Meant {
        self.of("outcome", [(stream, self.at.fields([(how, self.text(0))]))])
    }

    /// The diff of the table with `target`, perhaps in `only_listed` columns, and perhaps with `others` of its rows.
    fn rows_of(&self, target: Node, only_listed: bool, others: bool) -> Meant {
        let (at, rows) = (self.at, self.rows());
        let header = crate::tree::items(&rows)[0].clone();
        let (kind, mut fields) = self.of("diff", [("source", at.fields([("rows", rows)])), ("target", target)]);
        fields.extend(only_listed.then(|| at.entry("columns", header)));
        fields.extend(others.then(|| at.entry("allow-extra-rows", at.text("true"))));
        fields.extend((self.step.table.len() == 1 && !others).then(|| at.entry("allow-empty", at.text("true"))));
        (kind, fields)
    }

    /// One check of the dataset that the value at `data` names.
    fn check<const N: usize>(&self, data: usize, rule: [(&str, Node); N]) -> Meant {
        self.of(
            "check",
            [("data", self.text(data)), ("rules", self.at.fields([("checks", self.at.list([self.at.fields(rule)]))]))],
        )
    }

    fn count(&self, data: Node, bounds: &[(&str, &str)]) -> Meant {
        let at = self.at;
        let rule = at.fields([("rows", at.fields(bounds.iter().map(|&(name, value)| (name, at.text(value)))))]);
        self.of(
            "check",
            [("data", data), ("rules", at.fields([("checks", at.list([rule]))])), ("allow-empty", at.text("true"))],
        )
    }
}

fn unknown(words: &[Token]) -> Error {
    let said = outline(words);
    let distance = |pattern: &&str| {
        let known = shown(pattern).replace("...", "").to_lowercase();
        // Clauses may follow, so the start counts for more than the end.
        let start: String = said.chars().take(known.chars().count()).collect();
        2 * strsim::damerau_levenshtein(&start, &known) + strsim::damerau_levenshtein(&said, &known)
    };
    let closest = SENTENCES.iter().map(|sentence| sentence.0).min_by_key(distance).map(shown).unwrap_or_default();
    Error::new("there is no such step").help(format!("the closest is `{closest}`"))
}
