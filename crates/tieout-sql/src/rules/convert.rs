//! Casts, by tieout's value rules.

use std::hash::{Hash, Hasher};
use std::sync::LazyLock;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use tieout_model::Error;
use tieout_values::calendar::DAY;
use tieout_values::column::nanos_in;
use tieout_values::{Float, Value, Width, cell};

use crate::error::{Planned, carry};
use crate::reading::Reading;
use crate::types::{Digits, Family, build, name_of, plain, unnamed};

/// The signature of a function that checks its own arguments.
pub static ANYTHING: LazyLock<Signature> = LazyLock::new(|| Signature::variadic_any(Volatility::Immutable));

/// Who asked for a cast, and so what it may lose.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Cause {
    /// The user wrote `CAST`. A number or a timestamp may lose its finer part.
    Cast,
    /// The user wrote `TRY_CAST`. A value that does not convert is NULL.
    TryCast,
    /// An operation needs another type. Nothing is lost, except that a number becomes the nearest float.
    Implied,
    /// A test for equality needs another type. A number must be one that a float spells.
    Equality,
}

/// A cast. As a function it is safe from the optimizer, which would turn `CAST(x AS INT) = 5` into `x = 5`.
#[derive(Debug, PartialEq, Eq)]
pub struct Convert {
    pub to: DataType,
    pub cause: Cause,
    pub reading: Reading,
}

impl Hash for Convert {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.to, self.cause).hash(state);
    }
}

impl Convert {
    /// A cast of values that are not the text of a column.
    pub fn new(to: DataType, cause: Cause) -> Self {
        Self { to, cause, reading: Reading::unsettled() }
    }

    /// The expression that casts `expr`.
    pub fn of(self, expr: Expr) -> Expr {
        ScalarUDF::new_from_impl(self).call(vec![expr])
    }

    pub fn apply(&self, array: &ArrayRef) -> Planned<ArrayRef> {
        let (from, to) = (array.data_type(), &self.to);
        let asked = matches!(self.cause, Cause::Cast | Cause::TryCast);
        let by_rules = match (Family::of(from), Family::of(to)) {
            _ if from == to => false,
            // Only Arrow knows what a clock shows in a zone that the query itself named.
            _ if asked && [from, to].iter().any(|side| is_local(side)) => false,
            (Family::Text, family) => family.is_read(),
            (family, Family::Text) => family.is_read(),
            (Family::Number, Family::Number) if to.is_floating() => !from.is_floating() || *to == DataType::Float64,
            (Family::Number, Family::Number) => !asked && (from.is_floating() || loses_places(from, to)),
            (Family::Number, Family::Boolean) => !asked,
            (from, to) => from == to && matches!(to, Family::Instant),
        };
        if by_rules {
            return self.by_rules(array);
        }
        let options = CastOptions { safe: self.cause == Cause::TryCast, ..CastOptions::default() };
        let array = cast_with_options(array, to, &options)?;
        Ok(match array.as_primitive_opt::<arrow::datatypes::Float64Type>() {
            Some(floats) => std::sync::Arc::new(floats.unary::<_, arrow::datatypes::Float64Type>(plain)),
            None => array,
        })
    }

    fn by_rules(&self, array: &ArrayRef) -> Planned<ArrayRef> {
        let (field, family) = (unnamed(array.data_type()), Family::of(&self.to));
        let value = |row| self.value(cell(array, row, &field), family);
        let fits = |value: &Value| build(std::iter::once(Some(value.clone())), &self.to).is_ok();
        let built = build((0..array.len()).map(value), &self.to).or_else(|row| match self.cause {
            Cause::TryCast => {
                build((0..array.len()).map(|row| value(row).filter(fits).or(Some(Value::Null))), &self.to)
            }
            _ => Err(row),
        });
        built.map_err(|row| {
            let shown = cell(array, row, &field).to_string();
            let shown: String = shown.chars().take(60).flat_map(char::escape_debug).collect();
            carry(Error::new(format!("`{shown}` cannot be taken as {} without doubt or loss", name_of(&self.to))).help(
                match self.cause {
                    Cause::Cast => "TRY_CAST gives NULL for such a value",
                    _ => "say how to convert it with CAST or TRY_CAST",
                },
            ))
        })
    }

    fn value<'a>(&self, stored: Value<'a>, family: Family) -> Option<Value<'a>> {
        let value = if let Value::Text(text) = &stored { self.reading.read(text, family)? } else { stored.clone() };
        let floor = |nanos: i128, unit| Value::Instant(nanos - nanos.rem_euclid(unit));
        Some(match (value, &self.to, self.cause) {
            (Value::Number(number), DataType::Float64, Cause::Equality) => {
                Value::Float(Float::spelled_by(&number, Width::Double, true)?)
            }
            (Value::Instant(nanos), DataType::Date32 | DataType::Date64, Cause::Cast | Cause::TryCast) => {
                floor(nanos, DAY)
            }
            (Value::Instant(nanos), &DataType::Timestamp(unit, _), Cause::Cast | Cause::TryCast)
                if !matches!(stored, Value::Text(_)) =>
            {
                floor(nanos, nanos_in(&unit))
            }
            (Value::Date(day), DataType::Timestamp(..), _) => self.reading.at(i128::from(day) * DAY),
            (value, ..) => value,
        })
    }
}

fn is_local(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Timestamp(_, Some(zone)) if !matches!(&**zone, "UTC" | "+00:00"))
}

fn loses_places(from: &DataType, to: &DataType) -> bool {
    Digits::of_type(from).places > Digits::of_type(to).places
}

/// Applies a function of arrays to the arguments of a call. Constants stay constants.
pub fn invoke(call: ScalarFunctionArgs, function: impl Fn(&[ArrayRef]) -> Planned<ArrayRef>) -> Planned<ColumnarValue> {
    let result = function(&ColumnarValue::values_to_arrays(&call.args)?)?;
    if call.args.iter().all(|argument| matches!(argument, ColumnarValue::Scalar(_))) {
        return ScalarValue::try_from_array(&result, 0).map(ColumnarValue::Scalar);
    }
    Ok(ColumnarValue::Array(result))
}

impl ScalarUDFImpl for Convert {
    fn name(&self) -> &str {
        "convert"
    }

    /// The optimizer tells columns apart by name, so two different casts of one column must not share theirs.
    fn schema_name(&self, args: &[Expr]) -> Planned<String> {
        Ok(format!("{:?}({} AS {})", self.cause, args[0].schema_name(), self.to))
    }

    fn signature(&self) -> &Signature {
        &ANYTHING
    }

    fn return_type(&self, _: &[DataType]) -> Planned<DataType> {
        Ok(self.to.clone())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Planned<ColumnarValue> {
        invoke(call, |arrays| self.apply(&arrays[0]))
    }
}
