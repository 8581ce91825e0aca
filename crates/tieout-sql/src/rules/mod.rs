//! Where tieout's value rules replace DataFusion's.
//!
//! DataFusion lets integers and sums wrap around, cuts quotients short, rounds floats into decimals, reads text by
//! rules of its own, and may drop a cast from a comparison. These rules rewrite a plan before it is optimized, so
//! that each such step gives the right answer or an error.

mod arithmetic;
mod convert;
mod operand;
mod rewrite;
mod total;

use std::sync::Arc;

use arrow::datatypes::{DataType, FieldRef, TimeUnit};
use datafusion::execution::SessionStateBuilder;
use datafusion::logical_expr::planner::TypePlanner;
use datafusion::sql::sqlparser::ast;

pub use self::arithmetic::Arithmetic;
pub use self::convert::{Cause, Convert};
pub use self::rewrite::{apply, apply_to};
use crate::error::Planned;
use crate::types::unnamed;

/// The decimal places of a quotient or an average, unless its operand has more.
pub const QUOTIENT_PLACES: i32 = 18;

/// Gives arithmetic and totals their final types as the SQL is first planned, since later steps copy those types.
pub fn install(mut builder: SessionStateBuilder) -> SessionStateBuilder {
    builder.expr_planners().get_or_insert_default().insert(0, Arc::new(arithmetic::Planner));
    let aggregates = builder.aggregate_functions().get_or_insert_default();
    aggregates.retain(|function| !matches!(function.name(), "sum" | "avg"));
    aggregates.extend(total::functions());
    builder.with_type_planner(Arc::new(Timestamps))
}

/// A plain `TIMESTAMP` has microseconds, as in PostgreSQL. Nanoseconds would not reach the year 9999.
#[derive(Debug)]
struct Timestamps;

impl TypePlanner for Timestamps {
    fn plan_type_field(&self, written: &ast::DataType) -> Planned<Option<FieldRef>> {
        let plain = matches!(written, ast::DataType::Timestamp(None, _));
        Ok(plain.then(|| Arc::new(unnamed(&DataType::Timestamp(TimeUnit::Microsecond, None)))))
    }
}
