//! A step of a scenario, held against the sentences that are known.

use tieout::yaml::{Entry, Node, Shape};
use tieout::{Error, Result, names};
use tieout_connect::quote;
use tieout_gherkin::Step;

use super::Values;
use super::meaning::Under::{Document, Either, Nothing, Table};
use super::meaning::{CLAUSES, Meaning, Meant, SENTENCES};
use super::sentence::{Token, outline, shown, starts, tokens};
use crate::read::{Draft, Written};
use crate::tree::{At, literal};

/// How many values the sentence has that `text` starts as, if it starts as any.
pub fn values_in(text: &str) -> Option<usize> {
    let tokens = tokens(text, &Values::default());
    SENTENCES.iter().find_map(|(pattern, ..)| starts(pattern, &tokens)).map(|(values, _)| values.len())
}

/// A file that a scenario only reads may lie beside the suite, which is what this mark before its path says.
pub fn reference(path: &str) -> String {
    format!("{}{path}", crate::bind::BESIDE_SUITE)
}

/// A sentence that is known.
pub struct Said<'a> {
    pub step: &'a Step,
    pub examples: &'a Values<'a>,
    pub at: At,
    pub values: Vec<String>,
    meaning: Meaning,
    /// The words that follow it.
    rest: Vec<Token>,
}

impl<'a> Said<'a> {
    pub fn new(step: &'a Step, examples: &'a Values) -> Result<Self> {
        let mut words = tokens(&step.text, examples);
        // A command may hold quotes of its own, the first of which opens something.
        let opens = |command: &&str| command.split_once('"').is_some_and(|(_, after)| !after.starts_with([' ', ',']));
        let command = step.text.strip_prefix("I run \"").and_then(|rest| rest.strip_suffix('"')).filter(opens);
        examples.refuse_unknown(step)?;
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
                let sentence = Some((self.step.keyword.clone(), self.examples.filled(&self.step.text)));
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

    pub fn of<const N: usize>(&self, kind: &'static str, fields: [(&str, Node); N]) -> Meant {
        (kind, fields.map(|(name, value)| self.at.entry(name, value)).into())
    }

    pub fn text(&self, index: usize) -> Node {
        self.at.text(&self.values[index])
    }

    /// A value with those of the example in it, for where no variable can stand.
    pub fn plain(&self, index: usize) -> String {
        let examples = self.examples.0.iter().enumerate();
        examples.fold(self.values[index].clone(), |text, (index, own)| {
            text.replace(&format!("${{{}}}", super::variable(index)), own.1)
        })
    }

    pub fn reference(&self, index: usize) -> Node {
        self.at.text(reference(&self.values[index]))
    }

    /// The first value, as the name of a column in SQL. Only a name that needs quotes has them, since they make case count.
    pub fn column(&self) -> String {
        let name = self.plain(0);
        literal(&if name.chars().all(|letter| letter.is_alphanumeric() || letter == '_') {
            name
        } else {
            quote(&name, '"')
        })
    }

    pub fn list(&self, index: usize) -> Result<Node> {
        Ok(self.at.list(names::split_list(&self.plain(index))?.iter().map(|name| self.at.text(literal(name)))))
    }

    pub fn document(&self) -> Node {
        self.at.text(self.examples.as_variables(self.step.document.as_deref().unwrap_or_default()))
    }

    /// The document as a tree, with the lines that it has in the file.
    pub fn yaml(&self) -> Result<Node> {
        let text = self.examples.filled(self.step.document.as_deref().unwrap_or_default());
        Node::parse(&("\n".repeat(self.at.0 as usize + 1) + &text))
    }

    pub fn rows(&self) -> Node {
        let cell = |at: At, text: &String| at.text(literal(&self.examples.filled(text)));
        self.at.list(
            self.step.table.iter().map(|row| At(row.line).list(row.cells.iter().map(|text| cell(At(row.line), text)))),
        )
    }

    pub fn printed(&self, stream: &str, how: &str) -> Meant {
        self.of("outcome", [(stream, self.at.fields([(how, self.text(0))]))])
    }

    /// The diff of the table with `target`, perhaps in `only_listed` columns, and perhaps with `others` of its rows.
    pub fn rows_of(&self, target: Node, only_listed: bool, others: bool) -> Meant {
        let (at, rows) = (self.at, self.rows());
        let header = crate::tree::items(&rows)[0].clone();
        let (kind, mut fields) = self.of("diff", [("source", at.fields([("rows", rows)])), ("target", target)]);
        fields.extend(only_listed.then(|| at.entry("columns", header)));
        fields.extend(others.then(|| at.entry("allow-extra-rows", at.text("true"))));
        fields.extend((self.step.table.len() == 1 && !others).then(|| at.entry("allow-empty", at.text("true"))));
        (kind, fields)
    }

    /// One check of the dataset that the value at `data` names.
    pub fn check<const N: usize>(&self, data: usize, rule: [(&str, Node); N]) -> Meant {
        self.of(
            "check",
            [("data", self.text(data)), ("rules", self.at.fields([("checks", self.at.list([self.at.fields(rule)]))]))],
        )
    }

    pub fn count(&self, data: Node, bounds: &[(&str, &str)]) -> Meant {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_docs_give_every_sentence() {
        let docs = include_str!("../../../../docs/scenarios.md");
        let patterns = SENTENCES.iter().map(|sentence| sentence.0).chain(CLAUSES.iter().map(|clause| clause.0));
        let missing: Vec<_> = patterns.map(shown).filter(|shown| !docs.contains(&format!("`{shown}"))).collect();
        assert!(missing.is_empty(), "{missing:#?}");
    }
}
