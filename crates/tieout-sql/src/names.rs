//! Names that ignore case unless they are quoted.
//!
//! DataFusion can only lower a name's case or keep it. So each name gets one spelling, in the SQL and in the tables
//! alike, and DataFusion is told to keep it.

use std::collections::{HashMap, HashSet};

use arrow::datatypes::{Field, Schema};
use datafusion::sql::sqlparser::ast::{Expr, Ident, Query, SelectItem};
use datafusion::sql::sqlparser::tokenizer::Word;
use tieout_diff::display_names;
use tieout_model::Result;
use tieout_model::names::loose;
use tieout_values::column::{element_of, entry_of, members_of};

use crate::syntax::{Tokens, select_list};

/// The one spelling of each name.
pub struct Names {
    /// By loose name. `None` where only case tells two columns of a table apart, so that case must count.
    spellings: HashMap<String, Option<String>>,
    /// The names of the tables and their columns, exactly.
    exact: HashSet<String>,
    /// The loose form of each word in the SQL.
    mentioned: HashSet<String>,
}

impl Names {
    /// The names of `tables`, of the columns of `schemas`, and of whatever else `tokens` name.
    pub fn new<'a>(tokens: &Tokens, tables: Vec<String>, schemas: impl Iterator<Item = &'a Schema> + Clone) -> Self {
        let (mut spellings, mut exact) = (HashMap::new(), HashSet::new());
        for siblings in schemas.clone().map(display_names).chain([tables]) {
            let mut seen = HashSet::new();
            for name in siblings {
                let spelling = spellings.entry(loose(&name)).or_insert_with(|| Some(name.clone()));
                if !seen.insert(loose(&name)) {
                    *spelling = None;
                }
                exact.insert(name);
            }
        }
        let mut members = Vec::new();
        schemas.flat_map(|schema| schema.fields()).for_each(|field| gather_members(field, &mut members));
        for name in members.into_iter().chain(tokens.words().map(|word| &word.value)) {
            spellings.entry(loose(name)).or_insert_with(|| Some(name.clone()));
        }
        Self { spellings, exact, mentioned: tokens.words().map(|word| loose(&word.value)).collect() }
    }

    /// The spelling by which DataFusion knows `name`.
    pub fn spell(&self, name: &str) -> String {
        self.spellings.get(&loose(name)).cloned().flatten().unwrap_or_else(|| name.to_owned())
    }

    /// Whether the SQL has a word that could mean the column `name`.
    pub fn mentions(&self, name: &str) -> bool {
        self.mentioned.contains(&loose(name))
    }

    /// `tokens` in the spellings that DataFusion knows. A quoted word that is not exactly a name stays as it is.
    pub fn respell(&self, tokens: &Tokens) -> Tokens {
        tokens.respelled(|Word { value, quote_style, .. }| match quote_style {
            Some(_) if !self.exact.contains(value) => value.clone(),
            _ => self.spell(value),
        })
    }

    /// The query for DataFusion, and for each alias of the result the heading that the user wrote.
    /// An expression without an alias is headed by its own text.
    pub fn query(&self, tokens: &Tokens) -> Result<(Query, HashMap<String, String>)> {
        let (mut written, mut query, mut headings) = (tokens.query()?, self.respell(tokens).query()?, HashMap::new());
        for (written, item) in select_list(&mut written).iter().zip(select_list(&mut query)) {
            match (written, &*item) {
                (SelectItem::ExprWithAlias { alias: written, .. }, SelectItem::ExprWithAlias { alias, .. }) => {
                    headings.insert(alias.value.clone(), written.value.clone());
                }
                (_, SelectItem::UnnamedExpr(Expr::Identifier(_) | Expr::CompoundIdentifier(_))) => {}
                (SelectItem::UnnamedExpr(written), SelectItem::UnnamedExpr(expr)) => {
                    let alias = Ident::with_quote('"', written.to_string());
                    *item = SelectItem::ExprWithAlias { expr: expr.clone(), alias };
                }
                _ => {}
            }
        }
        Ok((query, headings))
    }
}

/// Adds the names of the struct fields inside `field`, at any depth.
fn gather_members<'a>(field: &'a Field, names: &mut Vec<&'a String>) {
    let members = members_of(field);
    names.extend(members.iter().map(|member| member.name()));
    let inside = members.into_iter().chain(element_of(field)).chain(entry_of(field).map(|entry| entry.1));
    inside.for_each(|inner| gather_members(inner, names));
}
