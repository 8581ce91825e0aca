//! What a condition needs of a dataset, before any row of it is read.

use arrow::datatypes::Schema;
use datafusion::sql::sqlparser::ast::{BinaryOperator, DataType, Expr, TimezoneInfo, UnaryOperator, Value};
use tieout_dataset::{Check, Literal, Test, Wanted};
use tieout_diff::display_names;
use tieout_model::Result;

use crate::names::Names;
use crate::syntax::Tokens;

/// The columns that `condition` may read, and simple tests that every row passes for which it is true.
pub fn wanted_by(condition: &str, schema: &Schema) -> Result<Wanted> {
    let (tokens, columns) = (Tokens::of(condition)?, display_names(schema));
    let names = Names::new(&tokens, Vec::new(), std::iter::once(schema));
    let mut wanted = Wanted::of((0..columns.len()).filter(|&column| names.mentions(&columns[column])));
    let column = |expr: &Expr| match expr {
        Expr::Identifier(name) => columns.iter().position(|column| names.spell(column) == name.value),
        _ => None,
    };
    let whole = names.respell(&tokens).expression()?;
    let mut parts = vec![&whole];
    while let Some(part) = parts.pop() {
        match part {
            Expr::Nested(inner) => parts.push(inner),
            Expr::BinaryOp { left, op: BinaryOperator::And, right } => parts.extend([&**right, &**left]),
            part => {
                let (subject, checks) = checks(part).unwrap_or((part, Vec::new()));
                wanted.tests.extend(checks.into_iter().filter_map(|check| Some(Test::new(column(subject)?, check))));
            }
        }
    }
    Ok(wanted)
}

/// Whether `query` may read columns that it does not name, as `*` does. One that does not parse may.
pub fn implies_columns(query: &str) -> bool {
    Tokens::of(query).and_then(|tokens| tokens.outline()).map_or(true, |outline| outline.implies_columns)
}

/// What `condition` is about, and checks that follow from it.
fn checks(condition: &Expr) -> Option<(&Expr, Vec<Check>)> {
    use BinaryOperator::*;
    Some(match condition {
        Expr::IsNull(subject) => (subject, vec![Check::Null]),
        Expr::IsNotNull(subject) => (subject, vec![Check::NotNull]),
        Expr::InList { expr, list, negated: false } => {
            (expr, vec![Check::Among(list.iter().map(literal).collect::<Option<_>>()?)])
        }
        Expr::Between { expr, negated: false, low, high } => {
            (expr, vec![Check::AtLeast(literal(low)?), Check::AtMost(literal(high)?)])
        }
        Expr::BinaryOp { left, op, right } => {
            let flipped = literal(left).is_some();
            let (subject, value) = if flipped { (right, literal(left)?) } else { (left, literal(right)?) };
            let check = match (op, flipped) {
                (Eq, _) => Check::Among(vec![value]),
                (Gt | GtEq, false) | (Lt | LtEq, true) => Check::AtLeast(value),
                (Lt | LtEq, false) | (Gt | GtEq, true) => Check::AtMost(value),
                _ => return None,
            };
            (subject, vec![check])
        }
        _ => return None,
    })
}

fn literal(expr: &Expr) -> Option<Literal> {
    match expr {
        Expr::Value(value) => match &value.value {
            Value::Number(digits, false) => Some(Literal::Number(digits.to_string())),
            Value::SingleQuotedString(text) => Some(Literal::Text(text.clone())),
            _ => None,
        },
        Expr::UnaryOp { op: UnaryOperator::Minus, expr } => match literal(expr)? {
            Literal::Number(digits) => Some(Literal::Number(format!("-{digits}"))),
            _ => None,
        },
        Expr::TypedString(typed) => match (&typed.data_type, &typed.value.value) {
            (DataType::Date, Value::SingleQuotedString(text)) if text.len() == 10 => {
                Some(Literal::Moment(text.clone()))
            }
            (DataType::Timestamp(None, TimezoneInfo::None), Value::SingleQuotedString(text)) => {
                Some(Literal::Moment(text.clone()))
            }
            _ => None,
        },
        _ => None,
    }
}
