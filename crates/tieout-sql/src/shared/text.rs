//! What can be told from SQL without any data.

use std::ops::ControlFlow;

use datafusion::functions_aggregate::all_default_aggregate_functions;
use datafusion::sql::sqlparser::ast::{Expr, visit_expressions};
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::tokenizer::{Token, Tokenizer};
use tieout_model::Result;
use tieout_values::{Value, calendar};

use crate::syntax::Tokens;

/// The calls of aggregates in a condition, each once. One that holds a query, or does not parse, has none.
pub fn aggregates_in(condition: &str) -> Vec<String> {
    let parsed = Tokens::of(condition).ok().filter(|tokens| !tokens.has_query());
    let (functions, mut calls) = (all_default_aggregate_functions(), Vec::new());
    let is_aggregate =
        |name: String| functions.iter().any(|function| function.name() == name || function.aliases().contains(&name));
    let _ = visit_expressions(&parsed.and_then(|tokens| tokens.expression().ok()), |expr| {
        if let Expr::Function(call) = expr
            && is_aggregate(call.name.to_string().to_lowercase())
            && !calls.contains(&call.to_string())
        {
            calls.push(call.to_string());
        }
        ControlFlow::<()>::Continue(())
    });
    calls
}

/// The names of the tables that a query reads.
pub fn relations_in(query: &str) -> Result<Vec<String>> {
    Ok(Tokens::of(query)?.outline()?.relations.into_iter().map(|relation| relation.value).collect())
}

/// `sql` with a constant in place of each look at the clock, so that all of it sees one `instant`, in UTC.
pub fn at_instant(sql: &str, instant: i128) -> String {
    let Ok(tokens) = Tokenizer::new(&GenericDialect, sql).with_unescape(false).tokenize() else {
        return sql.to_owned();
    };
    let now = format!("CAST('{}' AS TIMESTAMP)", Value::Instant(instant - instant.rem_euclid(1000)));
    let today = format!("CAST('{}' AS DATE)", Value::Date(calendar::split(instant).0));
    let (mut text, mut rest, mut changed) = (String::new(), &tokens[..], false);
    while let [token, after @ ..] = rest {
        let called = after.strip_prefix(&[Token::LParen, Token::RParen]);
        let word = if let Token::Word(word) = token { word.to_string().to_lowercase() } else { String::new() };
        let constant = match (word.as_str(), called) {
            ("current_timestamp", _) | ("now", Some(_)) => Some(&now),
            ("current_date", _) | ("today", Some(_)) => Some(&today),
            _ => None,
        };
        text += &constant.cloned().unwrap_or_else(|| token.to_string());
        changed |= constant.is_some();
        rest = constant.and(called).unwrap_or(after);
    }
    if changed { text } else { sql.to_owned() }
}
