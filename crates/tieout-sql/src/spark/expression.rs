//! Expressions.

use arrow::datatypes::{DataType, IntervalMonthDayNano};
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{DFSchemaRef, ScalarValue};
use datafusion::logical_expr::simplify::SimplifyContext;
use datafusion::logical_expr::{BinaryExpr, Cast, Expr, ExprSchemable, Operator, Subquery, Volatility};
use datafusion::optimizer::simplify_expressions::ExprSimplifier;
use tieout_values::cell;

use super::relation::Writer;
use super::words::{has_microseconds, literal, quotient, text, type_in_sql};
use super::{Attempt, Stop, cannot, pattern};
use crate::rules::{Cause, QUOTIENT_PLACES};
use crate::types::{Digits, Family, name_of, unnamed};

/// A double holds every number of so many digits.
const DOUBLE_DIGITS: i32 = 15;

/// The columns that an expression can name.
pub struct Scope<'a> {
    schema: DFSchemaRef,
    /// The name in Spark of each.
    names: Vec<String>,
    /// Those of the query around a subquery.
    outer: Option<&'a Scope<'a>>,
}

impl<'a> Scope<'a> {
    pub fn new(schema: DFSchemaRef, names: Vec<String>, outer: Option<&'a Scope<'a>>) -> Self {
        Self { schema, names, outer }
    }

    pub fn type_of(&self, expr: &Expr) -> Attempt<DataType> {
        expr.get_type(&self.schema).or_else(|_| cannot("the type of an expression is not known"))
    }

    /// The value of `expr`, if it has the same in every row. It is worked out here, by tieout's rules.
    pub fn constant(&self, expr: &Expr) -> Option<ScalarValue> {
        let varies = |part: &Expr| {
            Ok(match part {
                Expr::ScalarFunction(call) => call.func.signature().volatility != Volatility::Immutable,
                Expr::Column(_) | Expr::OuterReferenceColumn(..) => true,
                Expr::AggregateFunction(_) | Expr::WindowFunction(_) => true,
                _ => matches!(part, Expr::Exists(_) | Expr::InSubquery(_) | Expr::ScalarSubquery(_)),
            })
        };
        if expr.exists(varies).ok()? {
            return None;
        }
        let simplifier = ExprSimplifier::new(SimplifyContext::builder().with_schema(self.schema.clone()).build());
        if let Expr::Literal(value, _) = simplifier.simplify(expr.clone()).ok()? { Some(value) } else { None }
    }

    /// The same for text.
    pub fn words(&self, expr: &Expr) -> Option<String> {
        Some(self.constant(expr)?.try_as_str()??.to_owned())
    }
}

fn not(negated: bool) -> &'static str {
    if negated { "NOT " } else { "" }
}

impl Writer {
    pub fn expression(&self, expr: &Expr, scope: &Scope) -> Attempt<String> {
        let write = |expr: &Expr| self.expression(expr, scope);
        if let Some(array) = scope.constant(expr).and_then(|value| value.to_array().ok()) {
            return literal(&cell(&array, 0, &unnamed(array.data_type())), array.data_type());
        }
        let test = |subject: &Expr, test: &str| Ok::<_, Stop>(format!("({} IS {test})", write(subject)?));
        let subquery = |query: &Subquery| self.relation(&query.subquery, Some(scope)).map(|relation| relation.sql);
        Ok(match expr {
            Expr::Alias(alias) => write(&alias.expr)?,
            Expr::Column(column) => named(Some(scope), column)?,
            Expr::OuterReferenceColumn(_, column) => named(scope.outer, column)?,
            Expr::Not(inner) => format!("(NOT {})", write(inner)?),
            Expr::Negative(inner) if scope.type_of(inner)?.is_numeric() => format!("(- {})", write(inner)?),
            Expr::IsNull(inner) | Expr::IsUnknown(inner) => test(inner, "NULL")?,
            Expr::IsNotNull(inner) | Expr::IsNotUnknown(inner) => test(inner, "NOT NULL")?,
            Expr::IsTrue(inner) => test(inner, "TRUE")?,
            Expr::IsFalse(inner) => test(inner, "FALSE")?,
            Expr::IsNotTrue(inner) => test(inner, "NOT TRUE")?,
            Expr::IsNotFalse(inner) => test(inner, "NOT FALSE")?,
            Expr::BinaryExpr(binary) => self.binary(binary, &scope.type_of(expr)?, scope)?,
            Expr::Between(range) => {
                let (subject, low, high) = (self.plain(&range.expr, scope)?, write(&range.low)?, write(&range.high)?);
                format!("({subject} {}BETWEEN {low} AND {high})", not(range.negated))
            }
            Expr::InList(test) => {
                format!(
                    "({} {}IN ({}))",
                    self.plain(&test.expr, scope)?,
                    not(test.negated),
                    self.list(&test.list, scope)?
                )
            }
            Expr::Like(like) => match scope.words(&like.pattern) {
                Some(words) if !words.contains('\\') && like.escape_char.is_none() && !like.case_insensitive => {
                    format!("({} {}LIKE {})", write(&like.expr)?, not(like.negated), text(&words))
                }
                _ => return cannot("LIKE has an escape, ignores case, or has a pattern that varies"),
            },
            Expr::Case(case) => {
                let mut sql = format!("CASE {}", case.expr.as_deref().map(write).transpose()?.unwrap_or_default());
                for (test, result) in &case.when_then_expr {
                    sql += &format!(" WHEN {} THEN {}", write(test)?, write(result)?);
                }
                let otherwise = case.else_expr.as_deref().map(write).transpose()?;
                format!("({sql} ELSE {} END)", otherwise.as_deref().unwrap_or("NULL"))
            }
            Expr::Cast(Cast { expr, field }) => self.cast(expr, field.data_type(), Cause::Implied, scope)?,
            Expr::ScalarFunction(call) => self.function(call, &scope.type_of(expr)?, scope)?,
            Expr::AggregateFunction(call) => self.aggregate(call, &scope.type_of(expr)?, scope)?,
            Expr::WindowFunction(call) => self.window(call, scope)?,
            Expr::Exists(test) => format!("({}EXISTS ({}))", not(test.negated), subquery(&test.subquery)?),
            Expr::InSubquery(test) => {
                format!("({} {}IN ({}))", self.plain(&test.expr, scope)?, not(test.negated), subquery(&test.subquery)?)
            }
            Expr::ScalarSubquery(query) => format!("({})", subquery(query)?),
            other => return cannot(format!("the SQL has a {}", other.variant_name())),
        })
    }

    /// An expression that is compared, grouped or sorted. The engines differ over NULLs inside nested values.
    pub fn plain(&self, expr: &Expr, scope: &Scope) -> Attempt<String> {
        type_in_sql(&scope.type_of(expr)?)?;
        self.expression(expr, scope)
    }

    pub fn list(&self, exprs: &[Expr], scope: &Scope) -> Attempt<String> {
        Ok(exprs.iter().map(|expr| self.plain(expr, scope)).collect::<Attempt<Vec<_>>>()?.join(", "))
    }

    fn binary(&self, BinaryExpr { left, op, right }: &BinaryExpr, to: &DataType, scope: &Scope) -> Attempt<String> {
        use Operator::*;
        let ours = self.plain(left, scope)?;
        match (op, scope.constant(right)) {
            (RegexMatch | RegexNotMatch | RegexIMatch | RegexNotIMatch, Some(_)) => {
                let flags = if matches!(op, RegexIMatch | RegexNotIMatch) { "(?i)" } else { "" };
                let Some(words) = scope.words(right) else { return cannot("a pattern is NULL") };
                let negated = not(matches!(op, RegexNotMatch | RegexNotIMatch));
                return Ok(format!("({ours} {negated}RLIKE {})", text(&pattern(&format!("{flags}{words}"))?)));
            }
            (Plus | Minus, Some(ScalarValue::IntervalMonthDayNano(Some(span)))) => {
                let IntervalMonthDayNano { months, days, nanoseconds } = span;
                let is_even = nanoseconds == 0 || (has_microseconds(to) && nanoseconds % 1_000_000_000 == 0);
                if Family::of(to) == Family::Instant && is_even {
                    let span = format!("make_interval(0, {months}, 0, {days}, 0, 0, {})", nanoseconds / 1_000_000_000);
                    return Ok(format!("CAST({ours} {op} {span} AS {})", type_in_sql(to)?));
                }
            }
            _ => {}
        }
        let (theirs, types) = (self.plain(right, scope)?, [scope.type_of(left)?, scope.type_of(right)?]);
        match op {
            Eq | NotEq | Lt | LtEq | Gt | GtEq | And | Or | IsDistinctFrom | IsNotDistinctFrom => {}
            StringConcat if types.iter().all(|side| Family::of(side) == Family::Text) => {}
            Minus if types.iter().all(|side| *side == DataType::Date32) && *to == DataType::Int64 => {
                return Ok(format!("CAST(datediff({ours}, {theirs}) AS BIGINT)"));
            }
            _ => return cannot(format!("the SQL applies `{op}` to {}", name_of(&types[0]))),
        }
        Ok(format!("({ours} {op} {theirs})"))
    }

    /// One of `+`, `-`, `*`, `/` and `%` on numbers, whose result is of type `to`.
    pub fn arithmetic(&self, operator: Operator, operands: &[Expr], to: &DataType, scope: &Scope) -> Attempt<String> {
        let digits = |operand| Ok::<_, Stop>(Digits::of_type(&scope.type_of(operand)?));
        let operand = |operand| {
            let own = if to.is_decimal() { &digits(operand)?.decimal() } else { to };
            self.cast(operand, own, Cause::Implied, scope)
        };
        let (left, right) = (operand(&operands[0])?, operand(&operands[1])?);
        let result = match operator {
            Operator::Divide if to.is_floating() => {
                format!("IF({right} = 0, {left} * CAST('Infinity' AS DOUBLE), {left} / {right})")
            }
            Operator::Divide if Digits::of_type(to).places == QUOTIENT_PLACES => {
                quotient(&left, &right, digits(&operands[0])?.or(digits(&operands[1])?).places)
            }
            Operator::Divide => return cannot("a quotient has more places than Spark's do"),
            Operator::Modulo if to.is_floating() => return cannot("the SQL takes the remainder of a float"),
            _ => format!("{left} {operator} {right}"),
        };
        Ok(format!("CAST({result} AS {})", type_in_sql(to)?))
    }

    pub fn cast(&self, expr: &Expr, to: &DataType, cause: Cause, scope: &Scope) -> Attempt<String> {
        let from = scope.type_of(expr)?;
        let (have, room) = (Digits::of_type(&from), Digits::of_type(to));
        let is_exact = |side: &DataType| side.is_integer() || side.is_decimal();
        let asked = matches!(cause, Cause::Cast | Cause::TryCast);
        let alike = match (Family::of(&from), Family::of(to)) {
            _ if from == *to => return self.expression(expr, scope),
            (Family::Null, _) | (Family::Text, Family::Text) => true,
            // Spark has no unsigned integers, and fewer digits. Under TRY_CAST it would not say that one is needed.
            _ if to.is_unsigned_integer() || (cause == Cause::TryCast && room.total() > super::words::DIGITS) => false,
            _ if is_exact(&from) && is_exact(to) => asked || have.places <= room.places,
            _ if is_exact(&from) && *to == DataType::Float64 => {
                cause != Cause::Equality || have.total() <= DOUBLE_DIGITS
            }
            (Family::Instant, Family::Instant) => {
                from == DataType::Date32 || has_microseconds(to) || (asked && *to == DataType::Date32)
            }
            (_, Family::Text) => from.is_integer() || from == DataType::Boolean,
            (Family::Boolean, _) => asked && to.is_integer(),
            _ => false,
        };
        if !alike {
            return cannot(format!("the SQL takes {} as {}", name_of(&from), name_of(to)));
        }
        let verb = if cause == Cause::TryCast { "TRY_CAST" } else { "CAST" };
        Ok(format!("{verb}({} AS {})", self.expression(expr, scope)?, type_in_sql(to)?))
    }
}

/// The name of a column in the nearest scope that has it.
fn named(scope: Option<&Scope>, column: &datafusion::common::Column) -> Attempt<String> {
    let mut scopes = std::iter::successors(scope, |scope| scope.outer);
    let found = scopes.find_map(|scope| Some(scope.names[scope.schema.maybe_index_of_column(column)?].clone()));
    found.map_or_else(|| cannot(format!("the place of `{}` in the query is not known", column.name)), Ok)
}
