//! What can go wrong with a statement, and the way of errors through DataFusion and back.

use datafusion::arrow::datatypes::{DataType, Field, Schema};
use datafusion::common::{Column, SchemaError};
use datafusion::error::DataFusionError;
use datafusion::sql::sqlparser::parser::ParserError;
use permafrost::{Error, ErrorKind};
use permafrost_model::find_column;

/// A statement that has no answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum SqlError {
    #[error("cannot read the statement: {0}")]
    Syntax(String),
    #[error("the statement is too long or nested too deeply; for a long chain of OR, use IN")]
    TooDeep,
    #[error("one statement is answered at a time, and there are {0}")]
    NotOneStatement(usize),
    #[error("SQL here only reads the archives; use SELECT, EXPLAIN, DESCRIBE or SHOW TABLES")]
    NotAQuery,
    /// DataFusion would silently answer another question.
    #[error("{what} is not supported; {instead}")]
    Misread { what: &'static str, instead: &'static str },
    #[error("beside _source, {0}")]
    BesideSource(&'static str),
    #[error("the query needs more memory than it was given, in a step that cannot spill to disk: {0}")]
    OutOfMemory(String),
    /// DataFusion found no way to run it.
    #[error("{0}")]
    Invalid(String),
    /// It failed while it ran, as on damage or on a number that overflows.
    #[error("{0}")]
    Failed(String),
}

impl From<SqlError> for Error {
    fn from(error: SqlError) -> Self {
        use SqlError::*;
        let kind = match error {
            Syntax(_) | NotOneStatement(_) | NotAQuery | Misread { .. } | BesideSource(_) | Invalid(_) => {
                ErrorKind::Usage
            }
            TooDeep | OutOfMemory(_) => ErrorKind::Limit,
            Failed(_) => ErrorKind::Input,
        };
        Self::new(kind, error)
    }
}

impl From<ParserError> for SqlError {
    fn from(error: ParserError) -> Self {
        match error {
            ParserError::TokenizerError(message) | ParserError::ParserError(message) => Self::Syntax(message),
            ParserError::RecursionLimitExceeded => Self::TooDeep,
        }
    }
}

/// For `map_err` on the way into DataFusion.
pub(crate) fn external(error: impl Into<Error>) -> DataFusionError {
    DataFusionError::External(Box::new(error.into()))
}

/// For `map_err` on the way out. An error of our own keeps its kind and its remedy.
pub(crate) fn reported(error: DataFusionError) -> Error {
    // Threads share an error, so it can only be borrowed.
    let mut causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    if let Some(own) = causes.find_map(|cause| cause.downcast_ref::<Error>()) {
        return Error::new(own.kind(), SqlError::Failed(own.fact())).with_remedy(own.remedy().cloned());
    }
    let root = error.find_root();
    let message = root.message().replace('\n', " ");
    match root {
        DataFusionError::SchemaError(cause, _)
            if let SchemaError::FieldNotFound { field, valid_fields } = &**cause
                && let Some(error) = unknown_column(field, valid_fields) =>
        {
            error
        }
        DataFusionError::ResourcesExhausted(_) => SqlError::OutOfMemory(message).into(),
        DataFusionError::NotImplemented(_) => SqlError::Invalid(format!("this is not supported: {message}")).into(),
        DataFusionError::Plan(_) | DataFusionError::SQL(..) | DataFusionError::SchemaError(..) => {
            SqlError::Invalid(message).into()
        }
        _ => SqlError::Failed(message).into(),
    }
}

/// The message that a filter gives too, unless only the name of the column's table is wrong.
fn unknown_column(wanted: &Column, known: &[Column]) -> Option<Error> {
    let fields = known.iter().map(|column| Field::new(column.name(), DataType::Null, true));
    find_column(&Schema::new(Vec::from_iter(fields)), wanted.name()).err().map(Error::from)
}
