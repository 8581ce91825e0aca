//! The spreadsheet that analysts keep, with a row for each target column, as the tree of a mapping.

use tieout::yaml::{Entry, Node, at_least};
use tieout::{Error, Result, ValueType, names};

use super::grid::Row;
use crate::tree::{At, literal};

/// What a rule's cell says of a column that is copied, or looked up.
const COPIED: [&str; 9] =
    ["lookup", "direct", "direct move", "direct map", "straight move", "copy", "as is", "1:1", "none"];

pub fn tree(rows: &[Row]) -> Result<Node> {
    let (mut columns, mut joins, mut filters, mut key, mut groups) = (vec![], vec![], vec![], vec![], vec![]);
    for row in rows {
        let at = row.at;
        let mut take = || {
            filters.extend(row.cells.get("where").map(|filter| (at, format!("({}\n)", literal(filter)))));
            for (field, kind) in [("join", "inner"), ("left join", "left")] {
                let join = |data| {
                    at.entries(
                        [at.entry("data", data), at.entry("kind", at.text(kind))]
                            .into_iter()
                            .chain(row.copied(&["on", "by"])),
                    )
                };
                joins.extend(row.text(field).map(join));
            }
            let is_about_rows = |field: &&str| ["where", "join", "left join", "on", "by"].contains(field);
            let Some(target) = row.cells.get("target") else {
                return if row.cells.keys().all(is_about_rows) {
                    Ok(())
                } else {
                    Err(Error::new("this row names no target column"))
                };
            };
            key.extend(row.is_yes("key")?.filter(|&yes| yes).map(|_| at.text(literal(target))));
            groups.extend(row.is_yes("group-by")?.filter(|&yes| yes).map(|_| at.text(literal(target))));
            row.column().map(|fields| columns.push(at.entry(target, at.entries(fields))))
        };
        take().map_err(|error| at_least(at.0, error))?;
    }
    let top = At(columns.first().ok_or_else(|| Error::new("the mapping has no row for a target column"))?.line);
    let lists = [("join", joins), ("key", key), ("group-by", groups)].into_iter().filter(|list| !list.1.is_empty());
    let lists = lists.map(|(name, items)| At(items[0].line).entry(name, top.list(items)));
    let all = filters.iter().map(|filter| &*filter.1).collect::<Vec<_>>().join(" AND ");
    let all = if filters.len() == 1 { all[1..all.len() - 2].to_owned() } else { all };
    let filter = filters.first().map(|(at, _)| at.entry("where", at.text(all)));
    Ok(top.entries(lists.chain(filter).chain([top.entry("columns", top.entries(columns))])))
}

impl Row {
    fn text(&self, field: &str) -> Option<Node> {
        self.cells.get(field).map(|text| self.at.text(literal(text)))
    }

    fn copied(&self, fields: &[&str]) -> Vec<Entry> {
        fields.iter().filter_map(|field| Some(self.at.entry(field, self.text(field)?))).collect()
    }

    fn is_yes(&self, field: &str) -> Result<Option<bool>> {
        let answer = |text: &String| match &*text.to_lowercase() {
            "y" | "yes" | "true" | "x" | "1" | "pk" | "✓" => Ok(true),
            "n" | "no" | "false" | "0" | "-" => Ok(false),
            _ => Err(Error::new(format!("`{field}` takes yes or no, not `{text}`"))),
        };
        self.cells.get(field).map(answer).transpose()
    }

    /// The fields of its target column.
    fn column(&self) -> Result<Vec<Entry>> {
        let at = self.at;
        let mut fields = self.copied(&["min", "max", "max_length", "matches"]);
        let rule = self.cells.get("rule").filter(|rule| !COPIED.contains(&&*rule.to_lowercase()));
        // A spreadsheet takes a quote at the start of a cell for its own mark of text, and drops it.
        let is_unopened = |rule: &str| rule.ends_with('\'') && rule.matches('\'').count() == 1;
        let rule =
            rule.map(|rule| at.text(literal(&if is_unopened(rule) { format!("'{rule}") } else { rule.clone() })));
        let is_lookup = self.cells.contains_key("lookup");
        fields.extend(rule.or(self.text("source").filter(|_| !is_lookup)).map(|rule| at.entry("rule", rule)));
        fields.extend(self.copied(&["lookup", "take", "otherwise"]));
        if ["join", "left join"].iter().all(|join| !self.cells.contains_key(join)) {
            fields.extend(self.copied(&["on"]));
            fields.extend(self.text("by").or(self.text("source").filter(|_| is_lookup)).map(|by| at.entry("by", by)));
        }
        let is_not_null = self.cells.get("type").is_some_and(|written| written.to_lowercase().contains("not null"));
        let is_required = self.is_yes("required")?.or(self.is_yes("nullable")?.map(|is_nullable| !is_nullable));
        let switches = [("required", is_required.or(Some(is_not_null))), ("unique", self.is_yes("unique")?)]
            .into_iter()
            .filter(|own| own.1 == Some(true));
        fields.extend(switches.map(|(name, _)| at.entry(name, at.text("true"))));
        if let Some(values) = self.cells.get("in") {
            let values = names::split_list(&values.replace('\n', ","))?;
            let bare = values
                .iter()
                .map(|own| own.strip_prefix('\'').unwrap_or(own))
                .map(|own| own.strip_suffix('\'').unwrap_or(own));
            fields.push(at.entry("in", at.list(bare.map(|value| at.text(literal(value))))));
        }
        if let Some(written) = self.cells.get("type") {
            let named = tieout_contracts::type_named(written)
                .ok_or_else(|| Error::new(format!("tieout does not know the type `{written}`")))?;
            fields.push(at.entry("type", at.text(named.name())));
            let length = written.split(['(', ')']).nth(1).and_then(|size| size.split_whitespace().next());
            let length = length.filter(|length| length.parse::<u64>().is_ok());
            let length = length.filter(|_| named == ValueType::Text && !self.cells.contains_key("max_length"));
            fields.extend(length.map(|length| at.entry("max_length", at.text(length))));
        }
        Ok(fields)
    }
}
