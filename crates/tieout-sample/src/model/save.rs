//! A model as a rule file.

use std::fmt::Write;

use serde_json::Value;
use tieout_model::rules::{Check, ColumnRules, Reference, Rules};
use tieout_model::{Error, Result, location};
use tieout_profile::Profile;
use tieout_profile::yaml::{comment, is_writable, scalar};

use super::Model;
use crate::table::Prepared;

/// The rule file of a table: its own rules or else drafted ones, with its blocks and its `dependencies`.
///
/// It has these `references` in place of the table's own, and nothing that could show a value of a hidden column.
pub fn saved(
    table: &Prepared,
    profile: &Profile,
    model: &Model,
    dependencies: &[Check],
    references: Vec<Check>,
) -> Result<String> {
    let mut rules = match &table.rules {
        Some(file) => moved(file),
        None if profile.rows == 0 => Rules::default(),
        None => {
            let mut draft = tieout_check::parse(&profile.draft(false).text)?;
            // A sample has fewer.
            draft.checks.retain(|check| check.rows.is_none());
            draft
        }
    };
    rules.columns.iter_mut().for_each(|column| column.1.references = None);
    rules.checks.retain(|check| check.references.is_none() && dependencies.iter().all(|new| new.name != check.name));
    rules.checks.extend(dependencies.iter().cloned());
    rules.blocks.clone_from(&model.row_blocks);
    for spec in model.specs.iter().filter(|spec| is_writable(&spec.name)) {
        let is_it = |name: &str| name == spec.name || table.source.find(name).is_some_and(|own| own.name == spec.name);
        let at = rules.columns.iter().position(|column| column.0 == spec.name);
        let at = at.or_else(|| rules.columns.iter().position(|column| is_it(&column.0))).unwrap_or_else(|| {
            rules.columns.push((spec.name.clone(), ColumnRules::default()));
            rules.columns.len() - 1
        });
        rules.columns[at].1.blocks = Some(spec.blocks.clone());
    }
    hide(&mut rules, table)?;
    rules.checks.extend(references);
    for address in places(&mut rules).filter(|address| !address.contains("${")) {
        *address = location::shown(address);
    }

    let mut text = comment(&format!("The model by which tieout sampled {}.", profile.data.name));
    text += &comment("Edit it and run again with --update, or copy it and give it with --rules.");
    text += &comment("NULL is a block of every column, and so is whatever fits no other.");
    write(&mut text, &serde_json::to_value(&rules).map_err(Error::internal)?, 0);
    Ok(text)
}

/// Rules whose paths hold wherever their file is.
fn moved(file: &tieout_check::RuleFile) -> Rules {
    let mut rules = file.rules.clone();
    for path in places(&mut rules) {
        if let Ok(whole) = file.folder().join(&path).canonicalize() {
            *path = whole.display().to_string();
        }
    }
    rules
}

/// Where the other datasets of some rules are.
fn places(rules: &mut Rules) -> impl Iterator<Item = &mut String> {
    let of_columns = rules.columns.iter_mut().map(|(_, own)| (&mut own.drift, &mut own.references));
    let all = of_columns.chain(rules.checks.iter_mut().map(|own| (&mut own.drift, &mut own.references)));
    let named = all.flat_map(|(drift, to)| {
        drift.iter_mut().map(|own| &mut own.data).chain(to.iter_mut().map(|own| &mut own.data))
    });
    named.chain(rules.datasets.iter_mut().map(|own| &mut own.1.data))
}

fn hide(rules: &mut Rules, table: &Prepared) -> Result<()> {
    if table.hidden.is_empty() {
        return Ok(());
    }
    for (name, own) in rules.columns.iter_mut() {
        if table.source.find(name).is_some_and(|column| table.hidden.contains(&column.index)) {
            let mut bare = ColumnRules::default();
            (bare.present, bare.required) = (Some(true), own.required);
            if table.source.find(name).is_some_and(|column| !table.masked.contains(&column.index)) {
                (bare.value_type, bare.unique) = (own.value_type, own.unique);
            }
            bare.blocks = own.blocks.take().filter(|blocks| blocks.0.is_empty());
            *own = bare;
        } else if own.when.as_deref().is_some_and(|when| table.mentions_hidden(when)) {
            let blocks = own.blocks.take();
            *own = ColumnRules::default();
            (own.present, own.blocks) = (Some(true), blocks);
        }
    }
    let texts =
        rules.checks.iter().map(serde_json::to_string).collect::<Result<Vec<_>, _>>().map_err(Error::internal)?;
    let mut texts = texts.iter();
    rules.checks.retain(|_| !texts.next().is_some_and(|text| table.mentions_hidden(text)));
    rules.blocks.retain(|block| !table.mentions_hidden(&block.condition));
    Ok(())
}

/// A reference as a check.
pub fn reference(columns: &[String], to: Reference, when: Option<String>) -> Check {
    let mut check = Check::default();
    match columns {
        [only] => check.column = Some(only.clone()),
        _ => check.columns = Some(columns.iter().collect()),
    }
    (check.references, check.when) = (Some(to), when);
    check
}

/// Writes the outer levels of a rule file as lines, and each block, check and rule on one.
fn write(text: &mut String, value: &Value, depth: usize) {
    let indent = "  ".repeat(depth);
    for (name, inner) in value.as_object().into_iter().flatten() {
        let _ = write!(text, "{indent}{}:", scalar(name));
        match inner {
            Value::Object(entries) if depth < 2 && !entries.is_empty() => {
                text.push('\n');
                write(text, inner, depth + 1);
            }
            Value::Array(items) if items.iter().any(Value::is_object) => {
                text.push('\n');
                items.iter().for_each(|item| _ = writeln!(text, "{indent}  - {}", inline(item)));
            }
            _ => _ = writeln!(text, " {}", inline(inner)),
        }
    }
}

fn inline(value: &Value) -> String {
    match value {
        Value::String(text) => scalar(text),
        Value::Array(items) => format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", ")),
        Value::Object(entries) => {
            let entries = entries.iter().map(|(name, value)| format!("{}: {}", scalar(name), inline(value)));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
        }
        plain => plain.to_string(),
    }
}
