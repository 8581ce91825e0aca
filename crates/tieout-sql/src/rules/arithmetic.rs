//! Arithmetic on numbers that is exact, or else an error.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Decimal256Array, make_array};
use arrow::compute::kernels::numeric;
use arrow::compute::try_binary;
use arrow::datatypes::{ArrowNativeTypeOp, DataType, Decimal256Type, i256};
use arrow::error::ArrowError;
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::logical_expr::planner::{ExprPlanner, PlannerResult, RawBinaryExpr};
use datafusion::logical_expr::{
    ColumnarValue, Expr, ExprSchemable, Operator, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, lit,
};
use datafusion::sql::sqlparser::ast::BinaryOperator;
use tieout_values::Number;

use super::QUOTIENT_PLACES;
use super::convert::{ANYTHING, Cause, Convert, invoke};
use crate::error::{Planned, carry, overflow};
use crate::types::{Digits, Family, fits_int64};

/// One of `+`, `-`, `*`, `/` and `%`.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Arithmetic(pub Operator);

impl Arithmetic {
    /// Whether operands of these types are its business rather than that of dates and intervals.
    /// Text is, so that it can be refused by name.
    pub fn takes(types: [&DataType; 2]) -> bool {
        types.iter().all(|side| matches!(Family::of(side), Family::Null | Family::Number | Family::Text))
    }

    /// The expression that applies it.
    pub fn of(self, operands: [Expr; 2], types: [&DataType; 2]) -> Expr {
        // Beside a decimal, a constant takes only the digits that it has, and leaves the rest to the result.
        let fitted = operands.map(|operand| match operand {
            Expr::Literal(ScalarValue::Int64(Some(integer)), _) if types.iter().any(|side| side.is_decimal()) => {
                let digits = Digits::of(&Number::from(integer)).total().max(1) as u8;
                lit(ScalarValue::Decimal128(Some(integer.into()), digits, 0))
            }
            operand => operand,
        });
        ScalarUDF::new_from_impl(self).call(fitted.into())
    }

    fn result_type(&self, left: &DataType, right: &DataType) -> DataType {
        let (a, b) = (Digits::of_type(left), Digits::of_type(right));
        match self.0 {
            _ if left.is_floating() || right.is_floating() => DataType::Float64,
            Operator::Divide => Digits { whole: a.whole + b.places, places: a.places.max(QUOTIENT_PLACES) }.decimal(),
            _ if fits_int64(left) && fits_int64(right) => DataType::Int64,
            Operator::Multiply => Digits { whole: a.whole + b.whole, places: a.places + b.places }.decimal(),
            _ => Digits { whole: a.or(b).whole + 1, ..a.or(b) }.decimal(),
        }
    }

    fn apply(&self, left: &ArrayRef, right: &ArrayRef) -> Planned<ArrayRef> {
        let to = self.result_type(left.data_type(), right.data_type());
        let result = match (self.0, to.is_decimal()) {
            (Operator::Multiply, true) => product(left, right, &to)?,
            (Operator::Divide, true) => quotient(left, right, &to)?,
            (operator, _) => {
                let kernel = match operator {
                    Operator::Plus => numeric::add,
                    Operator::Minus => numeric::sub,
                    Operator::Multiply => numeric::mul,
                    Operator::Divide => numeric::div,
                    _ => numeric::rem,
                };
                kernel(&converted(left, &to)?, &converted(right, &to)?)?
            }
        };
        if !to.is_decimal() {
            return converted(&result, &to);
        }
        // The type has room for any result, unless it is the widest and had to give some up.
        let result = make_array(result.into_data().into_builder().data_type(to.clone()).build()?);
        if let Some(wide) = result.as_primitive_opt::<Decimal256Type>() {
            wide.validate_decimal_precision(wide.precision()).map_err(|_| carry(overflow()))?;
        }
        Ok(result)
    }
}

fn converted(array: &ArrayRef, to: &DataType) -> Planned<ArrayRef> {
    Convert::new(to.clone(), Cause::Implied).apply(array)
}

/// The array with its own places, as a decimal of `precision` digits.
fn widened(array: &ArrayRef, precision: i32) -> Planned<ArrayRef> {
    let places = Digits::of_type(array.data_type()).places;
    converted(array, &Digits { whole: precision - places, places }.decimal())
}

fn product(left: &ArrayRef, right: &ArrayRef, to: &DataType) -> Planned<ArrayRef> {
    let precision = Digits::of_type(to).total();
    Ok(numeric::mul(&widened(left, precision)?, &widened(right, precision)?)?)
}

/// Rounded half away from zero, where Arrow would cut it off after four more places.
fn quotient(left: &ArrayRef, right: &ArrayRef, to: &DataType) -> Planned<ArrayRef> {
    let [a, b, places] = [left.data_type(), right.data_type(), to].map(|side| Digits::of_type(side).places);
    let shift = i256::from_i128(10).pow_checked((places + b - a) as u32)?;
    let divide = |dividend: i256, divisor: i256| -> Result<i256, ArrowError> {
        let half = divisor.wrapping_abs() >> 1u8;
        let away = if dividend.is_negative() { half.wrapping_neg() } else { half };
        dividend.mul_checked(shift)?.add_checked(away)?.div_checked(divisor)
    };
    let [left, right] = [widened(left, Digits::MAX)?, widened(right, Digits::MAX)?];
    let digits: Decimal256Array =
        try_binary(left.as_primitive::<Decimal256Type>(), right.as_primitive::<Decimal256Type>(), divide)?;
    converted(&(Arc::new(digits.with_precision_and_scale(Digits::MAX as u8, places as i8)?) as ArrayRef), to)
}

impl ScalarUDFImpl for Arithmetic {
    fn name(&self) -> &str {
        "arithmetic"
    }

    fn schema_name(&self, args: &[Expr]) -> Planned<String> {
        Ok(format!("({} {} {})", args[0].schema_name(), self.0, args[1].schema_name()))
    }

    fn signature(&self) -> &Signature {
        &ANYTHING
    }

    fn return_type(&self, types: &[DataType]) -> Planned<DataType> {
        Ok(self.result_type(&types[0], &types[1]))
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Planned<ColumnarValue> {
        invoke(call, |arrays| self.apply(&arrays[0], &arrays[1]))
    }
}

/// Plans arithmetic as [`Arithmetic`] wherever the types of its operands are known already.
#[derive(Debug)]
pub struct Planner;

impl ExprPlanner for Planner {
    fn plan_binary_op(&self, raw: RawBinaryExpr, schema: &DFSchema) -> Planned<PlannerResult<RawBinaryExpr>> {
        let operator = match raw.op {
            BinaryOperator::Plus => Operator::Plus,
            BinaryOperator::Minus => Operator::Minus,
            BinaryOperator::Multiply => Operator::Multiply,
            BinaryOperator::Divide => Operator::Divide,
            BinaryOperator::Modulo => Operator::Modulo,
            _ => return Ok(PlannerResult::Original(raw)),
        };
        Ok(match (raw.left.get_type(schema), raw.right.get_type(schema)) {
            (Ok(left), Ok(right)) if Arithmetic::takes([&left, &right]) => {
                PlannerResult::Planned(Arithmetic(operator).of([raw.left, raw.right], [&left, &right]))
            }
            _ => PlannerResult::Original(raw),
        })
    }
}
