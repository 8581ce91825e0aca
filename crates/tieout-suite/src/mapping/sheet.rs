//! The spreadsheet that analysts keep, with a row for each target column, as the tree of a mapping.

use std::collections::HashMap;
use std::path::Path;

use tieout::arrow::array::Array;
use tieout::dataset::{ScanRequest, collect};
use tieout::yaml::{Entry, Node, at_least};
use tieout::{Error, Result, Session, ValueType, names};
use tieout_files::write::as_text;

use crate::tree::{At, literal};

/// Each field, with the headers that stand for it. Case, spaces and punctuation do not count.
const HEADERS: [(&str, &str); 22] = [
    ("target", "target, target column, target field, target column name, target field name, column, field"),
    ("source", "source, source column, source field, source column name, source field name"),
    ("rule", "rule, transformation, transformation rule, transformation logic, mapping rule, expression, logic, sql"),
    ("type", "type, data type, target type, target data type"),
    ("required", "required, mandatory, not null"),
    ("nullable", "nullable"),
    ("unique", "unique"),
    ("min", "min, minimum"),
    ("max", "max, maximum"),
    ("max_length", "max length, length"),
    ("in", "in, allowed values, valid values"),
    ("matches", "matches, pattern"),
    ("key", "key, primary key, pk"),
    ("lookup", "lookup, lookup table"),
    ("by", "by, lookup by"),
    ("on", "on, lookup on, join on"),
    ("take", "take, lookup column"),
    ("otherwise", "otherwise"),
    ("where", "where, filter"),
    ("join", "join, inner join"),
    ("left join", "left join"),
    ("group-by", "group by"),
];

/// What a rule's cell says of a column that is copied.
const COPIED: [&str; 8] = ["direct", "direct move", "direct map", "straight move", "copy", "as is", "1:1", "none"];

fn plain(header: &str) -> String {
    header.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "")
}

/// The filled cells of one row, by field.
struct Row {
    at: At,
    cells: HashMap<&'static str, String>,
}

pub fn read(path: &Path, session: &Session) -> Result<Node> {
    let (mut columns, mut joins, mut filters, mut key, mut groups) = (vec![], vec![], vec![], vec![], vec![]);
    for row in rows(path, session)? {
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

fn rows(path: &Path, session: &Session) -> Result<Vec<Row>> {
    let sheet = session.open(&path.into())?;
    let headers = sheet.schema().fields();
    let field_of =
        |header: &str| HEADERS.iter().find(|known| known.1.split(", ").any(|name| plain(name) == plain(header)));
    let fields: Vec<Option<&str>> = headers.iter().map(|header| field_of(header.name()).map(|known| known.0)).collect();
    // A header that is nearly one of ours would else be passed over with all its rules.
    for (header, _) in headers.iter().zip(&fields).filter(|(header, field)| field.is_none() && header.name().len() > 5)
    {
        let near = names::closest(header.name(), HEADERS.iter().flat_map(|known| known.1.split(", ")));
        let is_slip =
            |near: &&str| near.len().abs_diff(header.name().len()) < 2 && crate::scenario::is_slip(header.name(), near);
        if let Some(near) = near.filter(is_slip) {
            return Err(Error::new(format!("the header `{}` is not known", header.name()))
                .help(format!("the closest is `{near}`")));
        }
    }
    if let Some((_, Some(field))) =
        fields.iter().enumerate().find(|(index, field)| field.is_some() && fields[..*index].contains(field))
    {
        return Err(Error::new(format!("two headers both give the `{field}`")).help("rename the one that is not meant"));
    }
    if !fields.contains(&Some("target")) {
        return Err(Error::new("the mapping has no header `Target column`")
            .help("it needs that, and `Rule` or `Source column`"));
    }
    let mut rows = Vec::new();
    for batch in collect(&*sheet, ScanRequest::all(&*sheet, &session.context))? {
        let texts: Vec<_> = batch.columns.iter().zip(headers).map(|(array, header)| as_text(array, header)).collect();
        for (row, position) in batch.positions.iter().enumerate() {
            let filled = texts
                .iter()
                .zip(&fields)
                .filter(|(texts, _)| texts.is_valid(row) && !texts.value(row).trim().is_empty());
            let cells = filled.filter_map(|(texts, field)| Some(((*field)?, texts.value(row).trim().to_owned())));
            rows.push(Row { at: At(sheet.place(position).line), cells: cells.collect() });
        }
    }
    Ok(rows)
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
        if self.cells.contains_key("lookup") {
            fields.extend(self.copied(&["lookup", "on", "take", "otherwise"]));
            fields.extend(self.text("by").or(self.text("source")).map(|by| at.entry("by", by)));
        } else {
            // A spreadsheet takes a quote at the start of a cell for its own mark of text, and drops it.
            let mended = rule.map(|rule| {
                if rule.ends_with('\'') && rule.matches('\'').count() == 1 { format!("'{rule}") } else { rule.clone() }
            });
            fields.extend(
                mended.map(|rule| at.text(literal(&rule))).or(self.text("source")).map(|rule| at.entry("rule", rule)),
            );
        }
        let is_required = self.is_yes("required")?.or(self.is_yes("nullable")?.map(|is_nullable| !is_nullable));
        let switches = [("required", is_required), ("unique", self.is_yes("unique")?)]
            .into_iter()
            .filter(|own| own.1 == Some(true));
        fields.extend(switches.map(|(name, _)| at.entry(name, at.text("true"))));
        if let Some(values) = self.cells.get("in") {
            let values = names::split_list(&values.replace('\n', ","))?;
            fields.push(at.entry("in", at.list(values.iter().map(|value| at.text(literal(value))))));
        }
        if let Some(written) = self.cells.get("type") {
            let named = tieout_contracts::type_named(written)
                .ok_or_else(|| Error::new(format!("tieout does not know the type `{written}`")))?;
            fields.push(at.entry("type", at.text(named.name())));
            let length = written.split(['(', ')']).nth(1).map(str::trim).filter(|length| length.parse::<u64>().is_ok());
            let length = length.filter(|_| named == ValueType::Text && !self.cells.contains_key("max_length"));
            fields.extend(length.map(|length| at.entry("max_length", at.text(length))));
        }
        Ok(fields)
    }
}
