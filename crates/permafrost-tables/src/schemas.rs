//! One schema for rows that come from several sources.

use std::collections::HashMap;

use arrow_schema::{DataType, Field, Schema};
use permafrost_model::{DECIMAL_TEXT, Statistics, locate_columns, widen};
use serde_json::{Value, json};

use crate::TextNotice;
use crate::column::reading::{READING_KEY, is_json};
use crate::column::stored::fits_float;
use crate::error::TableError;
use crate::typed::nesting::map_children;

/// The columns of both, in types that hold the values of both. Fails for a column that has no such type.
pub fn merge_schemas(earlier: &Schema, later: &Schema) -> Result<Schema, TableError> {
    merge(earlier, later, |_, _, _| false)
}

/// The same, where the `bounds` of each earlier column may show that its integers fit a later float.
pub fn extend_schema(earlier: &Schema, bounds: &[Statistics], later: &Schema) -> Result<Schema, TableError> {
    merge(earlier, later, |column, old, new| {
        old.data_type().is_integer()
            && new.data_type() == &DataType::Float64
            && !would_round(old, bounds.get(column), new)
    })
}

fn would_round(old: &Field, bounds: Option<&Statistics>, new: &Field) -> bool {
    old.data_type().is_numeric()
        && new.data_type().is_floating()
        && !bounds.is_some_and(|bounds| fits_float(old, bounds))
}

/// The same, where `later` was [continued from](crate::TextTable::continue_from) `earlier` and so knows its values.
/// Its `notices` tell which row is to blame for a conflict.
pub fn continue_schema(
    earlier: &Schema,
    bounds: &[Statistics],
    later: &Schema,
    notices: &[TextNotice],
) -> permafrost_model::Result<Schema> {
    // A type that the user gave is checked only against the new cells.
    let holds = |column, old: &Field, new: &Field| grows_into(old, new) && !would_round(old, bounds.get(column), new);
    merge(earlier, later, holds).map_err(|error| {
        let cause = notices.iter().find_map(|notice| match (notice, &error) {
            (TextNotice::WidenedToText { column, source, row }, TableError::Conflict { column: blamed, .. })
                if column == blamed =>
            {
                Some(format!("row {row} of {source}"))
            }
            _ => None,
        });
        cause.into_iter().fold(error.into(), permafrost_model::Error::at)
    })
}

fn merge(
    earlier: &Schema,
    later: &Schema,
    holds: impl Fn(usize, &Field, &Field) -> bool,
) -> Result<Schema, TableError> {
    let merged =
        earlier.fields().iter().zip(locate_columns(earlier, later)).enumerate().map(|(column, (old, position))| {
            let Some(new) = position.map(|position| later.field(position)) else {
                return Ok(old.as_ref().clone().with_nullable(true));
            };
            let conflict = || TableError::Conflict {
                column: old.name().clone(),
                earlier: old.data_type().clone(),
                later: new.data_type().clone(),
            };
            let has_values = |field: &Field| field.data_type() != &DataType::Null;
            let data_type = match holds(column, old, new) {
                true => new.data_type().clone(),
                false if is_json(old) != is_json(new) && has_values(old) && has_values(new) => {
                    return Err(TableError::JsonConflict { column: old.name().clone() });
                }
                false if changes_meaning(old, new) && has_values(old) && has_values(new) => {
                    return Err(TableError::ExtensionConflict { column: old.name().clone() });
                }
                false => widen(old.data_type(), new.data_type()).ok_or_else(conflict)?,
            };
            let metadata: HashMap<_, _> =
                old.metadata().iter().chain(new.metadata()).map(|(k, v)| (k.clone(), v.clone())).collect();
            Ok(Field::new(old.name(), data_type, old.is_nullable() || new.is_nullable()).with_metadata(metadata))
        });
    let added = later.fields().iter().zip(locate_columns(later, earlier)).filter(|(_, position)| position.is_none());
    let fields = merged.chain(added.map(|(field, _)| Ok(field.as_ref().clone().with_nullable(true))));
    Ok(Schema::new_with_metadata(fields.collect::<Result<Vec<_>, _>>()?, earlier.metadata().clone()))
}

/// Whether the same stored value means one thing in each, such as a month and a day, or a point on two maps.
pub(crate) fn has_other_extension(a: &Field, b: &Field) -> bool {
    let settings = |field: &Field| match field.extension_type_metadata().unwrap_or_default() {
        "" => json!({}),
        text => serde_json::from_str(text).unwrap_or_else(|_| Value::from(text)),
    };
    a.extension_type_name() != b.extension_type_name()
        || (a.extension_type_metadata() != b.extension_type_metadata() && settings(a) != settings(b))
}

/// Decimals that are stored as text may be joined by plain text, which is how most sources would spell them.
fn changes_meaning(old: &Field, new: &Field) -> bool {
    has_other_extension(old, new)
        && (old.extension_type_name(), new.extension_type_name()) != (Some(DECIMAL_TEXT), None)
}

/// Whether the new type is the old one's kind, only wider.
fn grows_into(old: &Field, new: &Field) -> bool {
    use DataType::*;
    match (old.data_type(), new.data_type()) {
        (Null, _) => true,
        _ if is_json(old) != is_json(new) => false,
        (Struct(old), Struct(new)) => {
            old.iter().all(|old| new.find(old.name()).is_some_and(|(_, new)| grows_into(old, new)))
        }
        // Stored text rules out every other type, unless it is all null tokens.
        (Utf8, new) if new.is_numeric() || new.is_temporal() => true,
        (List(old), List(new)) => grows_into(old, new),
        (Date32 | Timestamp(..), Timestamp(..)) | (Time32(_) | Time64(_), Time32(_) | Time64(_)) => true,
        (old, new) => old == new || (old.is_numeric() && new.is_numeric()),
    }
}

/// A schema without the notes on how its text was read, which mean nothing to other programs.
pub fn export_schema(schema: &Schema) -> Schema {
    let fields: Vec<_> = schema.fields().iter().map(|field| export_field(field)).collect();
    Schema::new_with_metadata(fields, schema.metadata().clone())
}

pub(crate) fn export_field(field: &Field) -> Field {
    let mut field = field.clone().with_data_type(map_children(field.data_type(), export_field));
    field.metadata_mut().remove(READING_KEY);
    field
}

#[cfg(test)]
mod tests {
    use arrow_schema::extension::{EXTENSION_TYPE_METADATA_KEY, EXTENSION_TYPE_NAME_KEY};

    use super::*;

    fn periods(settings: &str) -> Schema {
        let labels = [(EXTENSION_TYPE_NAME_KEY, "period"), (EXTENSION_TYPE_METADATA_KEY, settings)];
        let labels: HashMap<_, _> = labels.map(|(key, value)| (key.to_owned(), value.to_owned())).into();
        Schema::new(vec![Field::new("p", DataType::Int64, true).with_metadata(labels)])
    }

    #[test]
    fn later_rows_cannot_change_what_a_column_means() {
        let months = periods(r#"{"freq": "M"}"#);
        let plain = |data_type| Schema::new(vec![Field::new("p", data_type, true)]);
        for other in [periods(r#"{"freq": "D"}"#), plain(DataType::Int64)] {
            assert!(matches!(merge_schemas(&months, &other), Err(TableError::ExtensionConflict { .. })));
            assert!(matches!(extend_schema(&other, &[], &months), Err(TableError::ExtensionConflict { .. })));
        }
        assert!(merge_schemas(&months, &periods(r#"{"freq":"M"}"#)).is_ok());
        assert_eq!(merge_schemas(&months, &plain(DataType::Null)).unwrap(), months);
    }
}
