//! The functions, aggregates and windows that mean the same on both engines.

use arrow::datatypes::DataType;
use datafusion::logical_expr::expr::{AggregateFunction, ScalarFunction, WindowFunction};
use datafusion::logical_expr::{Expr, SortExpr};

use super::expression::Scope;
use super::relation::Writer;
use super::words::{identifier, quotient, text, type_in_sql};
use super::{Attempt, cannot, pattern};
use crate::rules::{Arithmetic, Convert, QUOTIENT_PLACES};
use crate::types::{Digits, Family};

impl Writer {
    pub fn function(&self, call: &ScalarFunction, to: &DataType, scope: &Scope) -> Attempt<String> {
        let (name, arguments) = (call.func.name(), &call.args[..]);
        if let Some(Arithmetic(operator)) = call.func.inner().downcast_ref() {
            return self.arithmetic(*operator, arguments, to, scope);
        }
        if let Some(Convert { to, cause, .. }) = call.func.inner().downcast_ref() {
            return self.cast(&arguments[0], to, *cause, scope);
        }
        if name == "get_field" {
            return self.member(arguments, scope);
        }
        let types = arguments.iter().map(|argument| scope.type_of(argument)).collect::<Attempt<Vec<_>>>()?;
        let write = |index: usize| self.plain(&arguments[index], scope);
        let all = || self.list(arguments, scope);
        let is = |index: usize, family| types.get(index).is_some_and(|found| Family::of(found) == family);
        let words = |index: usize| scope.words(arguments.get(index)?);
        let count = |index: usize| {
            let count = scope.constant(arguments.get(index)?)?.cast_to(&DataType::Int32).ok()?;
            i32::try_from(count).ok().filter(|count| *count >= 0)
        };
        let of_text = (0..types.len()).all(|index| is(index, Family::Text));
        let unit = words(0).map(|unit| unit.to_lowercase()).filter(|_| is(1, Family::Instant));
        let is_exact = types.first().is_some_and(|first| first.is_decimal() || first.is_integer());
        let has_words = words(1).is_some_and(|words| !words.is_empty());
        let sql = match (name, arguments.len(), unit.as_deref()) {
            ("coalesce" | "nvl" | "nullif" | "greatest" | "least", 2.., _) | ("nvl2", 3, _) | ("abs", 1, _) => {
                format!("{name}({})", all()?)
            }
            ("upper" | "lower" | "ltrim" | "rtrim" | "btrim" | "character_length" | "octet_length", 1, _)
                if of_text =>
            {
                format!("{name}({})", all()?)
            }
            ("concat", 1.., _) if of_text => format!("concat_ws('', {})", all()?),
            ("concat_ws", 2.., _) if of_text => format!("concat_ws({})", all()?),
            ("starts_with" | "ends_with" | "contains", 2, _) if of_text => {
                format!("{}({})", name.replace('_', ""), all()?)
            }
            ("replace", 3, _) if of_text && has_words => format!("replace({})", all()?),
            ("strpos", 2, _) if of_text && has_words => format!("instr({})", all()?),
            ("left" | "right", 2, _) if is(0, Family::Text) && count(1).is_some() => format!("{name}({})", all()?),
            ("substr", 2 | 3, _) if is(0, Family::Text) && count(1) > Some(0) && count(types.len() - 1).is_some() => {
                format!("substr({})", all()?)
            }
            ("regexp_like", 2, _) if of_text && has_words => {
                format!("{} RLIKE {}", write(0)?, text(&pattern(&words(1).unwrap_or_default())?))
            }
            ("round" | "floor" | "ceil", 1, _) if is_exact => format!("{name}({})", all()?),
            ("round", 2, _) if is_exact && count(1).is_some() => {
                let (digits, places) = (Digits::of_type(to), count(1).unwrap_or_default());
                let to = if to.is_decimal() {
                    &Digits { places: digits.places.min(places), ..digits }.decimal()
                } else {
                    to
                };
                return Ok(format!("CAST(round({}, {places}) AS {})", write(0)?, type_in_sql(to)?));
            }
            ("isnan", 1, _) if types[0].is_floating() => format!("IF({0} IS NULL, NULL, isnan({0}))", write(0)?),
            ("date_part", 2, Some(unit @ ("year" | "quarter" | "month" | "day" | "hour" | "minute"))) => {
                format!("{unit}({})", write(1)?)
            }
            ("date_trunc", 2, Some(unit @ ("year" | "quarter" | "month" | "week" | "day" | "hour" | "minute"))) => {
                format!("date_trunc('{unit}', {})", write(1)?)
            }
            _ => return cannot(format!("Spark may work out this use of {name}() in another way")),
        };
        Ok(format!("CAST({sql} AS {})", type_in_sql(to)?))
    }

    /// A field of structs, by its names.
    fn member(&self, arguments: &[Expr], scope: &Scope) -> Attempt<String> {
        let (mut sql, mut holder) = (self.expression(&arguments[0], scope)?, scope.type_of(&arguments[0])?);
        for name in &arguments[1..] {
            let DataType::Struct(members) = &holder else { return cannot("the SQL looks a key up in a map") };
            let Some((_, member)) = scope.words(name).and_then(|name| members.find(&name)) else {
                return cannot("the SQL names a field that is not known");
            };
            (sql, holder) = (format!("{sql}.{}", identifier(member.name())), member.data_type().clone());
        }
        // The cast drops a collation.
        Ok(if Family::of(&holder) == Family::Text { format!("CAST({sql} AS STRING)") } else { sql })
    }

    pub fn aggregate(&self, call: &AggregateFunction, to: &DataType, scope: &Scope) -> Attempt<String> {
        let (name, params) = (call.func.name(), &call.params);
        let ([argument], []) = (&params.args[..], &params.order_by[..]) else {
            return cannot(format!("Spark may work out this use of {name}() in another way"));
        };
        let (from, distinct) = (scope.type_of(argument)?, if params.distinct { "DISTINCT " } else { "" });
        let filter = params.filter.as_deref().map(|filter| self.expression(filter, scope)).transpose()?;
        let filter = filter.map(|filter| format!(" FILTER (WHERE {filter})")).unwrap_or_default();
        let apply = |name: &str, argument: &str| format!("{name}({distinct}{argument}){filter}");
        let (argument, places) = (self.plain(argument, scope)?, Digits::of_type(&from).places);
        let sum = || apply("sum", &format!("CAST({argument} AS DECIMAL(38, {places}))"));
        let is_exact = from.is_integer() || from.is_decimal();
        let sql = match name {
            "count" | "min" | "max" | "bool_and" | "bool_or" => apply(name, &argument),
            "sum" | "total" if is_exact => sum(),
            "avg" | "mean" if is_exact && places <= QUOTIENT_PLACES => {
                quotient(&sum(), &apply("count", &argument), places)
            }
            "sum" | "total" | "avg" | "mean" => {
                return cannot("Spark's sum of floats depends on the order of the rows");
            }
            _ => return cannot(format!("Spark may work out {name}() in another way")),
        };
        Ok(format!("CAST({sql} AS {})", type_in_sql(to)?))
    }

    pub fn window(&self, call: &WindowFunction, scope: &Scope) -> Attempt<String> {
        let (name, params) = (call.fun.name(), &call.params);
        if !matches!(name, "row_number" | "rank" | "dense_rank") || params.order_by.is_empty() {
            return cannot(format!("Spark may work out {name}() over a window in another way"));
        }
        let parts = self.list(&params.partition_by, scope)?;
        let parts = if parts.is_empty() { parts } else { format!("PARTITION BY {parts} ") };
        Ok(format!("CAST({name}() OVER ({parts}ORDER BY {}) AS BIGINT)", self.order(&params.order_by, scope)?))
    }

    pub fn order(&self, keys: &[SortExpr], scope: &Scope) -> Attempt<String> {
        let key = |key: &SortExpr| {
            let (way, nulls) = (if key.asc { "ASC" } else { "DESC" }, if key.nulls_first { "FIRST" } else { "LAST" });
            Ok(format!("{} {way} NULLS {nulls}", self.plain(&key.expr, scope)?))
        };
        Ok(keys.iter().map(key).collect::<Attempt<Vec<_>>>()?.join(", "))
    }
}
