//! The metadata that is true of several sources together. Each source keeps its own in its chunks.

use std::collections::{BTreeMap, BTreeSet};

use arrow_schema::{Field, Fields, Schema};
use permafrost_model::Table;
use serde_json::{Value, json};

use super::pandas::{self, PandasUnion};
use crate::error::TableError;

/// What the Python package notes of a frame, which it joins by itself from each source's own.
pub(crate) const PYTHON_NOTES: &str = "permafrost.pandas";
/// Spark takes a file's columns from here, and does not see any others.
const SPARK_SCHEMA: &str = "org.apache.spark.sql.parquet.row.metadata";
/// GeoParquet's description of the geometry columns.
const GEO: &str = "geo";
/// The members of such a description that say what the coordinates mean.
const GEO_MEANING: [&str; 4] = ["crs", "encoding", "edges", "epoch"];

type Entries = BTreeMap<String, String>;

/// The entries that several parts all have.
#[derive(Default)]
pub(super) struct Agreed {
    /// `None` before the first part.
    entries: Option<Entries>,
    differing: BTreeSet<String>,
}

impl Agreed {
    pub(super) fn add<'a>(&mut self, own: impl Iterator<Item = (&'a String, &'a String)>) {
        let mut own: Entries = own.map(|(key, text)| (key.clone(), text.clone())).collect();
        let Some(entries) = &mut self.entries else {
            self.entries = Some(own);
            return;
        };
        own.remove(PYTHON_NOTES);
        let differs = |key: &String, text: &mut String| key != PYTHON_NOTES && own.remove(key).as_ref() != Some(text);
        self.differing.extend(entries.extract_if(.., differs).map(|(key, _)| key));
        self.differing.extend(own.into_keys());
    }

    pub(super) fn entries(&self) -> Entries {
        self.entries.clone().unwrap_or_default()
    }
}

/// The metadata of a whole table.
#[derive(Default)]
pub(super) struct MetadataUnion {
    agreed: Agreed,
    pandas: PandasUnion,
    geo: Option<Value>,
    /// The columns that Spark's schema describes.
    spark_fields: Option<Fields>,
    parts: usize,
}

impl MetadataUnion {
    /// Text has no metadata, and so `has_a_say` in none.
    pub(super) fn add(&mut self, table: &Table, has_a_say: bool) -> Result<(), TableError> {
        self.parts += 1;
        if !has_a_say {
            return Ok(());
        }
        let own = table.schema.metadata();
        let geo = own.get(GEO).and_then(|text| parse_geo(text));
        let is_pandas = self.pandas.add(&table.schema, table.rows);
        let is_joined_apart = |key: &str| (key == GEO && geo.is_some()) || (key == pandas::KEY && is_pandas);
        self.agreed.add(own.iter().filter(|(key, _)| !is_joined_apart(key)));
        if own.contains_key(SPARK_SCHEMA) {
            self.spark_fields.get_or_insert_with(|| table.schema.fields().clone());
        }
        match (&mut self.geo, geo) {
            (Some(known), Some(later)) => join_geo(known, &later)?,
            (known @ None, later) => *known = later,
            (Some(_), None) => {}
        }
        Ok(())
    }

    pub(super) fn add_text(&mut self) {
        self.parts += 1;
    }

    /// The keys that are left out, since the parts disagree on them.
    pub(super) fn differing_keys(&self) -> Vec<String> {
        self.agreed.differing.iter().filter(|key| *key != PYTHON_NOTES).cloned().collect()
    }

    pub(super) fn settle(&self, fields: &[Field]) -> Entries {
        let mut entries = self.agreed.entries();
        let is_same =
            |(own, spark): (&Field, &Field)| own.name() == spark.name() && own.data_type() == spark.data_type();
        let is_described = self.spark_fields.as_ref().is_some_and(|spark| {
            spark.len() == fields.len() && fields.iter().zip(spark.iter().map(AsRef::as_ref)).all(is_same)
        });
        if !is_described {
            entries.remove(SPARK_SCHEMA);
        }
        entries.extend(self.pandas.settle(fields).map(|text| (pandas::KEY.to_owned(), text)));
        if let Some(mut geo) = self.geo.clone() {
            // Readers skip a file by its box and trust its kinds of shape, so those may only be unknown.
            for column in geo_columns(&mut geo).filter(|_| self.parts > 1).filter_map(Value::as_object_mut) {
                column.shift_remove("bbox");
                column.shift_remove("orientation");
                column.insert("geometry_types".into(), json!([]));
            }
            entries.insert(GEO.to_owned(), geo.to_string());
        }
        entries
    }
}

fn parse_geo(text: &str) -> Option<Value> {
    serde_json::from_str(text).ok().filter(|geo: &Value| geo["columns"].is_object())
}

fn geo_columns(geo: &mut Value) -> impl Iterator<Item = &mut Value> {
    geo["columns"].as_object_mut().into_iter().flat_map(|columns| columns.values_mut())
}

/// Fails where the same coordinates would lie on two maps.
fn join_geo(known: &mut Value, later: &Value) -> Result<(), TableError> {
    for (name, described) in later["columns"].as_object().into_iter().flatten() {
        let earlier = &mut known["columns"][name];
        if earlier.is_null() {
            earlier.clone_from(described);
        } else if GEO_MEANING.iter().any(|member| earlier.get(member) != described.get(member)) {
            return Err(TableError::MapConflict { column: name.clone() });
        }
    }
    Ok(())
}

/// Some of a schema's columns, with the metadata that is still true of them.
pub fn project_schema(schema: &Schema, columns: &[usize]) -> Schema {
    let fields: Fields = columns.iter().map(|&column| schema.fields()[column].clone()).collect();
    let mut metadata = schema.metadata().clone();
    metadata.retain(|key, _| ![pandas::KEY, PYTHON_NOTES, SPARK_SCHEMA].contains(&key.as_str()));
    if let Some(mut geo) = metadata.get(GEO).and_then(|text| parse_geo(text)) {
        metadata.remove(GEO);
        let mut described = geo["columns"].as_object().cloned().unwrap_or_default();
        described.retain(|name, _| fields.find(name).is_some());
        // A covering names a column of boxes, which may be gone.
        described
            .values_mut()
            .filter_map(Value::as_object_mut)
            .for_each(|column| drop(column.shift_remove("covering")));
        let primary = geo["primary_column"].as_str().filter(|name| described.contains_key(*name));
        if let Some(primary) = primary.or(described.keys().next().map(String::as_str)) {
            geo["primary_column"] = primary.into();
            geo["columns"] = described.into();
            metadata.insert(GEO, geo.to_string());
        }
    }
    Schema::new(fields).with_metadata(metadata)
}
