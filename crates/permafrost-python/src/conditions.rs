//! Predicates from the plain tuples of `_conditions.py`.

use permafrost::{MAX_FILTER_DEPTH, Operator, Predicate, Value};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::errors::{to_exception, usage};

/// A test's name, its column, and its operands: values, or the conditions that it combines.
type Parts<'py> = (String, String, Vec<Bound<'py, PyAny>>);

/// A predicate as an argument.
pub struct Condition(pub Predicate);

impl<'py> FromPyObject<'_, 'py> for Condition {
    type Error = PyErr;

    fn extract(given: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        predicate(&given, 0).map(Self)
    }
}

fn predicate(given: &Bound<'_, PyAny>, depth: usize) -> PyResult<Predicate> {
    if depth > MAX_FILTER_DEPTH {
        return Err(refusal(given, format!("the filter is nested more than {MAX_FILTER_DEPTH} levels deep")));
    }
    let (test, column, operands): Parts<'_> = given.extract()?;
    let inner = |operand| predicate(operand, depth + 1);
    let all_inner = || operands.iter().map(inner).collect::<PyResult<Vec<_>>>();
    Ok(match (test.as_str(), &operands[..]) {
        ("and", _) => all_inner()?.into_iter().fold(Predicate::constant(true), Predicate::and),
        ("or", _) => all_inner()?.into_iter().fold(Predicate::constant(false), Predicate::or),
        ("not", [operand]) => !inner(operand)?,
        ("is_true", [operand]) => inner(operand)?.is_true(),
        ("is_null", []) => Predicate::is_null(column),
        ("is_in", _) => Predicate::is_in(column, operands.iter().map(value).collect::<PyResult<Vec<_>>>()?),
        ("starts_with", [text]) => Predicate::starts_with(column, text.extract()?),
        ("ends_with", [text]) => Predicate::ends_with(column, text.extract()?),
        ("contains", [text]) => Predicate::contains(column, text.extract()?),
        ("=", [operand]) => Predicate::compare(column, Operator::Equal, value(operand)?),
        ("!=", [operand]) => Predicate::compare(column, Operator::NotEqual, value(operand)?),
        ("<", [operand]) => Predicate::compare(column, Operator::Less, value(operand)?),
        ("<=", [operand]) => Predicate::compare(column, Operator::AtMost, value(operand)?),
        (">", [operand]) => Predicate::compare(column, Operator::Greater, value(operand)?),
        (">=", [operand]) => Predicate::compare(column, Operator::AtLeast, value(operand)?),
        _ => return Err(refusal(given, format!("there is no test {test:?} with {} operands", operands.len()))),
    })
}

fn value(given: &Bound<'_, PyAny>) -> PyResult<Value> {
    let (kind, content): (String, Bound<'_, PyAny>) = given.extract()?;
    Ok(match kind.as_str() {
        "null" => Value::NULL,
        "boolean" => content.extract::<bool>()?.into(),
        "float" => content.extract::<f64>()?.into(),
        "decimal" => Value::decimal(content.extract::<String>()?),
        "text" => content.extract::<String>()?.into(),
        "bytes" => Value::bytes(content.cast::<PyBytes>()?.as_bytes()),
        "instant" => Value::instant(content.extract()?),
        "duration" => Value::duration(content.extract()?),
        _ => return Err(refusal(given, format!("there is no kind of value {kind:?}"))),
    })
}

fn refusal(given: &Bound<'_, PyAny>, message: String) -> PyErr {
    to_exception(given.py(), &usage(message))
}

/// The metadata of a schema message in Arrow's IPC form, in order and with its repeated keys, which pyarrow drops.
#[pyfunction]
pub fn metadata_pairs(message: &[u8]) -> Option<Vec<(String, String)>> {
    const PREFIX_BYTES: usize = 8;
    let schema = arrow_ipc::root_as_message(message.get(PREFIX_BYTES..)?).ok()?.header_as_schema()?;
    schema.custom_metadata()?.iter().map(|pair| Some((pair.key()?.to_owned(), pair.value()?.to_owned()))).collect()
}
