//! Many conditions over one scan, which their caller makes.
//!
//! Finding the types of undeclared columns would take a scan of its own. So they may be *guessed* from the first
//! rows instead: each batch then either bears the guess out or overturns it, and the caller starts again without one.

mod formula;
mod summary;
mod text;

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::DataType;
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{DFSchema, DFSchemaRef, DataFusionError};
use datafusion::datasource::provider_as_source;
use datafusion::execution::SessionState;
use datafusion::logical_expr::simplify::SimplifyContext;
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, LogicalPlanBuilder, UNNAMED_TABLE};
use datafusion::optimizer::simplify_expressions::ExprSimplifier;
use datafusion::physical_plan::PhysicalExpr;
use datafusion::sql::sqlparser::ast::{self, ExprWithAlias};
use tieout_dataset::{Context, Dataset};
use tieout_model::{Error, Result};

pub use self::formula::{Formula, equations_in, mentions_in};
pub use self::summary::{Summary, Summing};
pub use self::text::{aggregates_in, at_instant, relations_in};
use crate::condition::{one_row_only, refuse_unsteady};
use crate::error::{Planned, carry, explain};
use crate::names::Names;
use crate::scan::Provider;
use crate::syntax::Tokens;
use crate::table::{Chosen, Table};
use crate::types::name_of;
use crate::{engine, rules};

/// SQL that is ready for the batches of one scan. Each piece that could not be made ready has an error of its own.
#[non_exhaustive]
pub struct Shared {
    /// The conditions on single rows.
    pub conditions: Vec<Result<Condition>>,
    /// The conditions on aggregates. One that only a whole query can work out is `None`.
    pub summaries: Vec<Result<Option<Summary>>>,
    chosen: Chosen,
}

/// The SQL to make ready.
#[derive(Debug, Clone, Copy)]
pub struct Wanted<'a> {
    /// Conditions on single rows.
    pub conditions: &'a [String],
    /// Conditions on aggregates.
    pub summaries: &'a [String],
    /// Whether errors must quote no data.
    pub discreet: bool,
}

impl Shared {
    /// Makes SQL over a repeatable `dataset` ready, with types that are a `guess` or else come from all values.
    pub fn new(dataset: &Arc<dyn Dataset>, wanted: Wanted, guess: bool, context: &Context) -> Result<Self> {
        let shared = engine::run(context, || async { Self::compile(dataset, wanted, guess, context) })?;
        let refused = shared.conditions.iter().any(Result::is_err) || shared.summaries.iter().any(Result::is_err);
        // The guess may be what is wrong.
        if refused && shared.chosen.table.is_guessed() {
            Self::new(dataset, wanted, false, context)
        } else {
            Ok(shared)
        }
    }

    /// The columns of the dataset that the SQL uses.
    pub fn columns(&self) -> &[usize] {
        &self.chosen.indices
    }

    /// What to say about how those columns are read.
    pub fn notes(&self) -> &[String] {
        &self.chosen.table.notes
    }

    /// So many `rows` in their SQL types, from an array for each of [`Shared::columns`]; or `None` if they overturn
    /// the guess.
    pub fn convert(&self, arrays: &[ArrayRef], rows: usize) -> Result<Option<RecordBatch>> {
        let columns = self.columns().iter().map(|&index| &self.chosen.table.columns[index]);
        let converted = columns.zip(arrays).map(|(column, array)| column.convert_guessed(array));
        converted.collect::<Result<Option<_>>>()?.map(|columns| self.chosen.batch_of(columns, rows)).transpose()
    }

    fn compile(dataset: &Arc<dyn Dataset>, wanted: Wanted, guess: bool, context: &Context) -> Result<Self> {
        let all = wanted.conditions.iter().chain(wanted.summaries).filter_map(|text| Tokens::of(text).ok());
        let names = Names::new(&Tokens::joined(all), Vec::new(), std::iter::once(&**dataset.schema()));
        let mut table = match guess {
            true => Table::guessed(dataset.clone(), &names, context)?,
            false => Table::new(dataset.clone(), &names, false, &[], context)?,
        };
        table.order_irregular_dates();
        if wanted.discreet {
            table.forget_null_words();
        }
        let blame = Blame { data: dataset.input().name, discreet: wanted.discreet };
        let planner = Planner::new(Arc::new(table), names, context).map_err(|error| blame.plain(&error))?;

        let conditions: Vec<_> = wanted.conditions.iter().map(|text| planner.condition(text)).collect();
        let summaries: Vec<_> = wanted.summaries.iter().map(|text| planner.summary(text)).collect();
        let exprs = conditions.iter().flatten().chain(summaries.iter().flatten().flatten().flat_map(|plan| &plan.0));
        let mut indices: Vec<usize> = exprs.flat_map(|expr| planner.columns_of(expr)).collect();
        indices.sort_unstable();
        indices.dedup();
        let chosen = planner.table.choose(indices)?;
        let schema = Arc::new(DFSchema::try_from(chosen.schema.clone()).map_err(Error::internal)?);

        let condition = |expr: Planned<Expr>| {
            let ready = expr.and_then(|expr| Ok((planner.columns_of(&expr), planner.lower(expr, &schema)?)));
            let (columns, test) = ready.map_err(|error| blame.plain(&error))?;
            Ok(Condition { columns, test, blame: blame.clone() })
        };
        let summary = |plan: Planned<Option<summary::Plan>>| {
            let ready = |plan| Summary::new(plan, &planner, &schema, blame.clone());
            plan.and_then(|plan| plan.map(ready).transpose()).map_err(|error| blame.plain(&error))
        };
        Ok(Self {
            conditions: conditions.into_iter().map(condition).collect(),
            summaries: summaries.into_iter().map(summary).collect(),
            chosen,
        })
    }
}

/// A condition on single rows.
pub struct Condition {
    /// The columns of the dataset that it uses.
    pub columns: Vec<usize>,
    test: Arc<dyn PhysicalExpr>,
    blame: Blame,
}

impl Condition {
    /// Its truth for each of `rows`. Only the rows that are `chosen` can cause an error, or have a meaning.
    pub fn evaluate(&self, rows: &RecordBatch, chosen: Option<&BooleanBuffer>) -> Result<BooleanArray> {
        // Leaving rows out costs more than evaluating them.
        let truth = self.test.evaluate(rows).or_else(|error| match chosen {
            Some(chosen) => self.test.evaluate_selection(rows, &BooleanArray::new(chosen.clone(), None)),
            None => Err(error),
        });
        let truth = truth.and_then(|truth| truth.into_array(rows.num_rows()));
        let truth = truth.map_err(|error| self.blame.about_data(&error))?;
        Ok(truth.as_boolean_opt().cloned().unwrap_or_else(|| BooleanArray::new_null(rows.num_rows())))
    }
}

/// How errors are told.
#[derive(Clone)]
struct Blame {
    data: String,
    discreet: bool,
}

impl Blame {
    fn plain(&self, error: &DataFusionError) -> Error {
        explain(error, Some(&self.data))
    }

    fn about_data(&self, error: &DataFusionError) -> Error {
        if self.discreet { discreet_error() } else { self.plain(error) }
    }
}

/// What stands for an error that could quote a masked value.
pub fn discreet_error() -> Error {
    Error::new("the SQL fails on the data").help("the reason could quote data; run it without --mask to see it")
}

/// Plans expressions over one table.
pub(crate) struct Planner {
    table: Arc<Table>,
    names: Names,
    state: SessionState,
    scan: LogicalPlan,
}

impl Planner {
    pub fn new(table: Arc<Table>, names: Names, context: &Context) -> Planned<Self> {
        let source = provider_as_source(Arc::new(Provider { table: table.clone(), context: context.clone() }));
        let scan = LogicalPlanBuilder::scan(UNNAMED_TABLE, source, None)?.build()?;
        Ok(Self { table, names, state: engine::session(context)?, scan })
    }

    pub fn schema(&self) -> &DFSchemaRef {
        self.scan.schema()
    }

    /// The condition on single rows that `text` is, under tieout's rules.
    pub fn condition(&self, text: &str) -> Planned<Expr> {
        let expr = self.plan(self.parse(text)?.ok_or_else(|| carry(one_row_only()))?)?;
        expr.exists(|part| refuse_unsteady(part).map(|()| false).map_err(carry))?;
        self.truth(self.ruled(expr)?)
    }

    /// The expression that `text` is, or `None` if it holds a query.
    fn parse(&self, text: &str) -> Planned<Option<ast::Expr>> {
        let tokens = Tokens::of(text).map_err(carry)?;
        let expression = self.names.respell(&tokens).expression().map_err(carry)?;
        Ok((!tokens.has_query()).then_some(expression))
    }

    fn plan(&self, expr: ast::Expr) -> Planned<Expr> {
        self.state.create_logical_expr_from_sql_expr(ExprWithAlias { expr, alias: None }, self.scan.schema())
    }

    /// `expr` under tieout's rules. A column whose spelling is open is an error.
    fn ruled(&self, expr: Expr) -> Planned<Expr> {
        let expr = rules::apply_to(expr, &self.scan)?;
        self.table.choose(self.columns_of(&expr)).map_err(carry)?;
        Ok(expr)
    }

    fn truth(&self, expr: Expr) -> Planned<Expr> {
        let data_type = expr.get_type(self.scan.schema())?;
        if data_type != DataType::Boolean {
            let error = Error::new(format!("the condition gives {}, not true or false", name_of(&data_type)));
            return Err(carry(error.help("compare it with something, as in `amount > 0` or `flag = true`")));
        }
        Ok(expr)
    }

    /// The columns that `expr` uses, in the table's order.
    pub fn columns_of(&self, expr: &Expr) -> Vec<usize> {
        let columns = expr.column_refs().into_iter();
        let mut indices: Vec<_> =
            columns.filter_map(|column| self.scan.schema().maybe_index_of_column(column)).collect();
        indices.sort_unstable();
        indices
    }

    /// `expr` over batches that have `schema`.
    pub fn lower(&self, expr: Expr, schema: &DFSchemaRef) -> Planned<Arc<dyn PhysicalExpr>> {
        let expr =
            ExprSimplifier::new(SimplifyContext::builder().with_schema(schema.clone()).build()).simplify(expr)?;
        self.state.create_physical_expr(expr, schema)
    }
}
