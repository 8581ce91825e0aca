//! DataFusion's errors as tieout's, and tieout's on their way through DataFusion.

use arrow::error::ArrowError;
use datafusion::common::{DataFusionError, SchemaError};
use tieout_model::{Error, names};

use crate::syntax::malformed;

/// The result of anything that DataFusion does or calls.
pub type Planned<T> = Result<T, DataFusionError>;

/// `error` in a form that [`explain`] gives back whole.
pub fn carry(error: Error) -> DataFusionError {
    DataFusionError::External(Box::new(error))
}

/// Whether the memory limit stopped the query.
pub fn is_out_of_memory(error: &DataFusionError) -> bool {
    matches!(error.find_root(), DataFusionError::ResourcesExhausted(_))
}

/// The error as one line. `data` names the dataset if there is only one.
pub fn explain(error: &DataFusionError, data: Option<&str>) -> Error {
    match error.find_root() {
        DataFusionError::External(cause) => {
            cause.downcast_ref().cloned().unwrap_or_else(|| one_line(&cause.to_string()))
        }
        DataFusionError::IoError(cause) => of_disk(cause),
        DataFusionError::SQL(cause, _) => malformed(cause),
        DataFusionError::SchemaError(cause, _) => about_names(cause, data),
        DataFusionError::ResourcesExhausted(_) => Error::new("the query needs more memory than the limit allows")
            .help("raise --memory-limit, or lower --threads"),
        DataFusionError::ArrowError(cause, _) => match &**cause {
            ArrowError::DivideByZero => Error::new("division by zero").help("write the divisor as nullif(divisor, 0)"),
            ArrowError::ArithmeticOverflow(_) => overflow(),
            ArrowError::IoError(_, cause) => of_disk(cause),
            cause => one_line(&cause.to_string()),
        },
        DataFusionError::NotImplemented(what) if what.starts_with("Physical plan") && what.contains("<subquery>") => {
            Error::new("a subquery of this form is not supported").help("write it as a join")
        }
        other => one_line(&other.message()),
    }
}

/// The error that a spill file has put inside `error`.
fn of_disk(error: &std::io::Error) -> Error {
    error.get_ref().and_then(|cause| cause.downcast_ref()).cloned().unwrap_or_else(|| one_line(&error.to_string()))
}

/// The error for a result that its type does not hold.
pub fn overflow() -> Error {
    Error::new("a result overflows its type").help("cast an operand to a wider type, such as DECIMAL(38, 0) or DOUBLE")
}

fn about_names(error: &SchemaError, data: Option<&str>) -> Error {
    match error {
        SchemaError::FieldNotFound { field, valid_fields } => {
            // If some table has the column, it is the table's name that is wrong.
            let qualified = field.relation.is_some() && valid_fields.iter().any(|valid| valid.name == field.name);
            let name =
                |column: &datafusion::common::Column| if qualified { column.flat_name() } else { column.name.clone() };
            let (missing, valid) = (name(field), valid_fields.iter().map(name).collect::<Vec<_>>());
            let valid = valid.iter().map(String::as_str);
            match data {
                Some(data) => names::unknown_column(data, &missing, valid),
                None if valid_fields.is_empty() => Error::new(format!("there is no column `{missing}`")),
                None => Error::new(format!("there is no column `{missing}`")).help(names::suggest(&missing, valid)),
            }
        }
        SchemaError::AmbiguousReference { field } => {
            Error::new(format!("more than one table has a column `{}`", field.name))
                .help("put the table's name before it")
        }
        SchemaError::DuplicateQualifiedField { name, .. } | SchemaError::DuplicateUnqualifiedField { name } => {
            Error::new(format!("the query has two columns called `{name}`")).help("rename a column or a table with AS")
        }
    }
}

/// The first line of a message, without the labels of the layers that it came through.
fn one_line(message: &str) -> Error {
    let mut line = message.lines().next().unwrap_or_default();
    let is_label = |label: &str| label.len() < 32 && (label.ends_with(" error") || label.starts_with("Error during"));
    while let Some((_, rest)) = line.split_once(": ").filter(|(label, _)| is_label(label)) {
        line = rest;
    }
    // What follows these is a list of signatures.
    for start in [" No function matches", ", errors: "] {
        line = line.split(start).next().unwrap_or(line);
    }
    let error = Error::new(line.trim_end_matches(['.', ' ']));
    message
        .lines()
        .find(|line| line.starts_with("Did you mean"))
        .into_iter()
        .fold(error, |error, hint| error.help(hint))
}
