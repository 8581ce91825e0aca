//! A model's contract and constraints, and a seed's column types.

use tieout_model::rules::{Check, Names, Reference};
use tieout_model::{Result, ValueType};

use super::test::plain;
use super::{Translator, setting};
use crate::book::{check, on};
use crate::yaml::Node;

/// The type that a warehouse's type stands for.
pub(super) fn value_type(node: &Node) -> Result<ValueType> {
    let written = plain(node)?.trim().to_lowercase();
    crate::type_named(&written).ok_or_else(|| node.error(format!("tieout does not know the type `{written}`")))
}

impl Translator<'_> {
    /// An enforced contract names every column, and the type of each.
    pub(super) fn contract(&mut self) -> Result<()> {
        let node = self.table.node;
        let mut types: Vec<(&str, &Node)> = Vec::new();
        if let Some(contract) = setting(node, "contract")
            && contract.is("enforced")?
        {
            let columns = node.list("columns")?;
            let names = columns.iter().map(|column| column.needed("name")).collect::<Result<Vec<_>>>()?;
            // BigQuery's nested fields are listed with dots.
            let outer = |name: &&'_ str| {
                name.split('.').next().filter(|_| self.book.is_text(name).is_none()).unwrap_or(name).to_owned()
            };
            let mut outer: Vec<String> = names.iter().map(outer).collect();
            outer.dedup();
            self.book.add(
                "contract.present",
                contract.line,
                Ok(check(|check| check.present = Some(Names(outer.clone())))),
            );
            self.book.add("contract.only", contract.line, Ok(check(|check| check.only = Some(Names(outer)))));
            types.extend(
                names.into_iter().zip(columns).filter_map(|(name, column)| Some((name, column.get("data_type")?))),
            );
        }
        let of_seed = setting(node, "column_types").map_or(Ok(&[][..]), Node::entries)?;
        for (column, written) in types.into_iter().chain(of_seed.iter().map(|(column, written)| (&**column, written))) {
            let made = value_type(written).map(|value_type| on(column, |check| check.value_type = Some(value_type)));
            self.book.add(format!("{column}.type"), written.line, made);
        }
        Ok(())
    }

    /// Adds the constraints of `node`, which is this `column` or else the model.
    pub(super) fn constraints(&mut self, node: &Node, column: Option<&str>) -> Result<()> {
        for constraint in node.list("constraints")? {
            let columns = match (column, constraint.get("columns")) {
                (Some(column), _) => vec![column],
                (None, columns) => columns.map_or(Ok(Vec::new()), Node::texts)?,
            };
            let kind = constraint.word("type").unwrap_or("constraint");
            if matches!(kind, "not_null" | "primary_key") {
                for column in &columns {
                    self.book.add(
                        format!("{column}.not_null"),
                        constraint.line,
                        Ok(on(column, |check| check.required = Some(true))),
                    );
                }
            }
            if kind != "not_null" || columns.is_empty() {
                let by_kind = format!("{}.{kind}", columns.join(","));
                let made = self.constraint(constraint, kind, &columns);
                self.book.add(
                    constraint.word("name").unwrap_or(by_kind.trim_start_matches('.')),
                    constraint.line,
                    made,
                );
            }
        }
        Ok(())
    }

    fn constraint(&mut self, node: &Node, kind: &str, columns: &[&str]) -> Result<Check> {
        let columns = Some(Names::from_iter(columns.iter().copied()));
        let expression = || node.get("expression").ok_or_else(|| node.error("`expression` is missing"));
        match kind {
            "check" => plain(expression()?).map(|condition| check(|check| check.row = Some(condition.to_owned()))),
            _ if kind != "custom" && columns.as_ref().is_some_and(|columns| columns.is_empty()) => {
                Err(node.error("`columns` is missing"))
            }
            "unique" | "primary_key" => Ok(check(|check| check.unique = columns)),
            "foreign_key" => {
                let reference = match node.get("to") {
                    Some(to) => {
                        Reference::new(self.reference(to)?, node.get("to_columns").map_or(Ok(Vec::new()), Node::texts)?)
                    }
                    // The older way is `schema.table (columns)`.
                    None => {
                        let written =
                            expression()?.text()?.trim().strip_suffix(')').and_then(|text| text.rsplit_once('('));
                        let (table, to) = written.ok_or_else(|| node.error("give the key as `to` and `to_columns`"))?;
                        let table = table.rsplit('.').next().map(str::trim).filter(|table| !table.contains(['{', '}']));
                        let table = table.ok_or_else(|| node.error("give the key as `to` and `to_columns`"))?;
                        Reference::new(self.named(None, table)?, to.split(',').map(str::trim))
                    }
                };
                Ok(check(|check| (check.columns, check.references) = (columns, Some(reference))))
            }
            _ => Err(node.error(format!("tieout cannot run a constraint of the type `{kind}`"))),
        }
    }
}
