//! Finding columns by name.

use std::collections::{HashMap, VecDeque};

use arrow_schema::Schema;

use crate::{Error, ErrorKind};

/// The extension name of a `Utf8` column of decimal numbers, each with its own scale and of any length.
pub const DECIMAL_TEXT: &str = "permafrost.decimal";

/// A name that no column has.
#[derive(Debug, thiserror::Error)]
#[error("there is no column {name:?}{}", nearest.as_ref().map(|n| format!("; did you mean {n:?}?")).unwrap_or_default())]
pub struct UnknownColumn {
    /// The name that was asked for.
    pub name: String,
    /// The most similar name in the table.
    pub nearest: Option<String>,
}

impl From<UnknownColumn> for Error {
    fn from(error: UnknownColumn) -> Self {
        Self::new(ErrorKind::Usage, error)
    }
}

/// The position of the first column called `name`.
pub fn find_column(schema: &Schema, name: &str) -> Result<usize, UnknownColumn> {
    let names = || schema.fields().iter().map(|field| field.name());
    names().position(|other| other == name).ok_or_else(|| {
        let wanted = name.to_lowercase();
        let nearest = names().min_by_key(|other| strsim::osa_distance(&other.to_lowercase(), &wanted));
        UnknownColumn { name: name.to_owned(), nearest: nearest.cloned() }
    })
}

/// For each column of `table`, its position in `chunk`. Columns that share a name pair up in order.
pub fn locate_columns(table: &Schema, chunk: &Schema) -> Vec<Option<usize>> {
    let mut positions: HashMap<&str, VecDeque<usize>> = HashMap::new();
    for (position, field) in chunk.fields().iter().enumerate() {
        positions.entry(field.name()).or_default().push_back(position);
    }
    table.fields().iter().map(|field| positions.get_mut(field.name().as_str())?.pop_front()).collect()
}

#[cfg(test)]
mod tests {
    use arrow_schema::{DataType, Field};

    use super::*;

    fn schema(names: &[&str]) -> Schema {
        Schema::new(names.iter().map(|name| Field::new(*name, DataType::Null, true)).collect::<Vec<_>>())
    }

    #[test]
    fn an_unknown_name_suggests_the_nearest() {
        let error = find_column(&schema(&["origin", "Carrier"]), "carreir").unwrap_err();
        assert_eq!(error.to_string(), r#"there is no column "carreir"; did you mean "Carrier"?"#);
    }

    #[test]
    fn repeated_names_pair_up_in_order() {
        assert_eq!(locate_columns(&schema(&["a", "b", "a"]), &schema(&["a", "a"])), [Some(0), None, Some(1)]);
    }
}
