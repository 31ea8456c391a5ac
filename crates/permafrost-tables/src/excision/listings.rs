//! The categories that pandas frames and Polars list in a schema's metadata, beside the dictionaries that hold them.

use std::io::Cursor;
use std::sync::Arc;

use arrow_array::{ArrayRef, StringArray};
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{Field, Metadata, Schema};
use arrow_select::filter::filter_record_batch;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::Categories;
use crate::join::PYTHON_NOTES;
use crate::typed::guard::Attempt;
use crate::typed::nesting::map_children;
use crate::typed::{ChunkLimits, read_arrow_stream};

/// The keys under which a field lists the categories of a Polars Enum: its two, and the Python package's.
const ENUMS: [&str; 3] = ["_PL_ENUM_VALUES", "_PL_ENUM_VALUES2", "permafrost.polars.first_enum"];
/// The size of the batches in which a list in Arrow's format is read.
const LIST_BATCHES: ChunkLimits = ChunkLimits::new(1 << 20, 64 << 20);

/// The positions of the columns that have such a list. After a format without dictionaries, they hold plain values.
pub(super) fn listed_columns(schema: &Schema) -> Vec<usize> {
    let of_table = notes_in(schema.metadata());
    let is_listed = |field: &Field| {
        is_category(&of_table["dtypes"][field.name()])
            || is_category(&notes_in(field.metadata())["dtypes"])
            || ENUMS.iter().any(|key| field.metadata().contains_key(key))
    };
    (0..schema.fields().len()).filter(|&column| is_listed(schema.field(column))).collect()
}

/// The schema with none of the `going` in any list. A list that cannot be edited is left out, since the dictionaries
/// have its values too.
pub(super) fn unlist(schema: &Schema, going: &Categories) -> Schema {
    let fields = Vec::from_iter(schema.fields().iter().map(|field| unlist_in_field(field, going)));
    Schema::new_with_metadata(fields, unlist_in_metadata(schema.metadata().clone(), going))
}

fn unlist_in_field(field: &Field, going: &Categories) -> Field {
    let data_type = map_children(field.data_type(), |child| unlist_in_field(child, going));
    field.clone().with_data_type(data_type).with_metadata(unlist_in_metadata(field.metadata().clone(), going))
}

fn unlist_in_metadata(mut metadata: Metadata, going: &Categories) -> Metadata {
    for key in ENUMS {
        if let Some(list) = metadata.remove(key).and_then(|list| edited_enum(&list, going)) {
            metadata.insert(key, list);
        }
    }
    let mut notes = notes_in(&metadata);
    if let Some(dtypes) = notes.get_mut("dtypes") {
        unlist_in_dtypes(dtypes, going);
        metadata.insert(PYTHON_NOTES, notes.to_string());
    }
    metadata
}

fn notes_in(metadata: &Metadata) -> Value {
    metadata.get(PYTHON_NOTES).and_then(|notes| serde_json::from_str(notes).ok()).unwrap_or_default()
}

fn is_category(dtype: &Value) -> bool {
    dtype["kind"] == "category"
}

/// A field's notes have one dtype, and a schema's have one for each name.
fn unlist_in_dtypes(dtypes: &mut Value, going: &Categories) {
    if !is_category(dtypes) {
        let named = dtypes.as_object_mut().into_iter().flat_map(|named| named.values_mut());
        return named.for_each(|dtype| unlist_in_dtypes(dtype, going));
    }
    let edit = |list: &mut Value| *list = edited_list(list.take(), going).unwrap_or_default();
    edit(&mut dtypes["categories"]);
    dtypes.get_mut("later_categories").and_then(Value::as_array_mut).into_iter().flatten().for_each(edit);
}

fn edited_list(mut list: Value, going: &Categories) -> Option<Value> {
    if let Some(stream) = list["arrow"].as_str() {
        list["arrow"] = edited_stream(stream, going).ok()?.into();
    } else {
        let names = list["objects"].as_array()?.iter().map(Value::as_str).collect::<Option<_>>()?;
        list["objects"] = staying_names(names, going)?.into();
    }
    Some(list)
}

/// For an Arrow stream of one column, in Base64.
fn edited_stream(stream: &str, going: &Categories) -> Attempt<String> {
    let old = read_arrow_stream(Box::new(Cursor::new(BASE64_STANDARD.decode(stream)?)), LIST_BATCHES)?;
    let mut new = StreamWriter::try_new(Vec::new(), &old.schema)?;
    for batch in old.batches {
        let batch = batch?;
        let values = batch.columns().first().ok_or("the list has no column")?;
        new.write(&filter_record_batch(&batch, &going.spares(values)?)?)?;
    }
    Ok(BASE64_STANDARD.encode(new.into_inner()?))
}

/// Each name follows its length in bytes and a semicolon.
fn edited_enum(mut list: &str, going: &Categories) -> Option<String> {
    let mut names = Vec::new();
    while !list.is_empty() {
        let (length, rest) = list.split_once(';')?;
        let (name, rest) = rest.split_at_checked(length.parse().ok()?)?;
        names.push(name);
        list = rest;
    }
    Some(staying_names(names, going)?.iter().map(|name| format!("{};{name}", name.len())).collect())
}

fn staying_names<'a>(names: Vec<&'a str>, going: &Categories) -> Option<Vec<&'a str>> {
    let stays = going.spares(&(Arc::new(StringArray::from(names.clone())) as ArrayRef)).ok()?;
    Some(stays.values().set_indices().map(|at| names[at]).collect())
}
