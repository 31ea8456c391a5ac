//! Reading Parquet, a page of each column at a time.

use std::sync::Arc;

use arrow_ipc::convert::try_schema_from_ipc_buffer;
use arrow_schema::{DataType, Field, Schema, SchemaRef, TimeUnit};
use base64::prelude::{BASE64_STANDARD, Engine};
use hashbrown::HashMap;
use parquet::arrow::ARROW_SCHEMA_META_KEY;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit as StoredUnit};
use parquet::file::metadata::{FileMetaData, KeyValue, ParquetMetaData};
use permafrost_model::Result;
use permafrost_store::Object;

use super::categories::is_category;
use super::entries::add_surplus;
use super::footer::read_footer;
use super::groups::{ParquetFile, RowGroups};
use super::logical::{annotated, is_int96, is_unknown, labelled};
use super::places::{Place, leaves, map_fields, map_nodes, nodes};
use super::source::Source;
use super::{FORMAT, int96};
use crate::typed::guard::{Attempt, Guard};
use crate::typed::rankings::unranked;
use crate::typed::{ChunkLimits, TypedRows, rechunk};

/// Spark leaves its own schema in the footer under this key.
const SPARK_SCHEMA_KEY: &str = "org.apache.spark.sql.parquet.row.metadata";

/// Reads a Parquet file. Columns of INT96 timestamps are read twice, first to choose their unit.
pub fn read_parquet(object: Arc<dyn Object>, limits: ChunkLimits) -> Result<TypedRows> {
    let guard = Guard::new(FORMAT);
    let source = Source(Arc::new(guard.watch(object)));
    let (metadata, schema) = guard.run(|| open(&source))?;
    let mut groups = RowGroups::new(ParquetFile { source, metadata, schema: schema.clone(), limits });
    Ok(rechunk(guard.rows(schema, move || groups.next_batch()), limits))
}

/// The number of rows that a Parquet file's footer claims.
pub fn count_parquet_rows(object: Arc<dyn Object>) -> Result<u64> {
    let guard = Guard::new(FORMAT);
    let watched = guard.watch(object);
    guard.run(|| Ok(read_footer(&watched)?.0.file_metadata().num_rows().try_into().unwrap_or(0)))
}

fn open(source: &Source) -> Attempt<(ArrowReaderMetadata, SchemaRef)> {
    let (stored, encoded_types) = read_footer(&*source.0)?;
    let written = written_leaves(stored.file_metadata()).unwrap_or_default();
    let file = Arc::new(corrected(&stored, &written)?);
    let mut metadata = ArrowReaderMetadata::try_new(file.clone(), ArrowReaderOptions::new())?;

    let mut exact_types = Vec::new();
    for (column, leaf) in leaves(metadata.schema().fields()).into_iter().enumerate() {
        exact_types.push(exact_type(source, &file, column, leaf.data_type(), written.get(column))?);
    }
    let nodes = nodes(stored.file_metadata().schema_descr()).into_iter();
    let nodes: HashMap<_, _> = nodes.filter_map(|(place, node)| Some((place?, node))).collect();
    let fields = map_fields(metadata.schema().fields(), |place, mut field| {
        if let Place::Leaf(column) = place {
            field.set_data_type(exact_types[column].clone());
        }
        match nodes.get(&place) {
            Some(node) => labelled(field, node, encoded_types.get(&place)),
            None => field,
        }
    });
    if fields != *metadata.schema().fields() {
        let schema = Schema::new_with_metadata(fields, metadata.schema().metadata().clone());
        metadata = ArrowReaderMetadata::try_new(file, ArrowReaderOptions::new().with_schema(Arc::new(schema)))?;
    }

    let mut schema = Schema::clone(metadata.schema());
    // The library builds any other dictionary anew, in the order of its first rows.
    schema.fields = schema.fields.iter().map(|field| unranked(field, |field| is_category(field.data_type()))).collect();
    add_surplus(&mut schema, entries(stored.file_metadata()));
    Ok((metadata, Arc::new(schema)))
}

fn entries(file: &FileMetaData) -> &[KeyValue] {
    file.key_value_metadata().map_or(&[], Vec::as_slice)
}

/// The leaves of the Arrow schema that the writer left in the file, if it did.
fn written_leaves(file: &FileMetaData) -> Option<Vec<Field>> {
    let entry = entries(file).iter().rfind(|entry| entry.key == ARROW_SCHEMA_META_KEY)?;
    let schema = try_schema_from_ipc_buffer(&BASE64_STANDARD.decode(entry.value.as_ref()?).ok()?).ok()?;
    Some(leaves(schema.fields()))
}

/// Steers the library around two ways of losing data. It reads no rows where the file's total is wrongly zero. And
/// it drops the months of an `INTERVAL` that was not written from Arrow's, which is therefore read as twelve bytes.
/// It would also refuse an integer whose logical type it does not know.
fn corrected(stored: &ParquetMetaData, written: &[Field]) -> Attempt<ParquetMetaData> {
    let file = stored.file_metadata();
    let schema = Arc::new(map_nodes(file.schema_descr(), |place, node| {
        let Place::Leaf(column) = place else { return None };
        let has_unit = matches!(written.get(column).map(Field::data_type), Some(DataType::Interval(_)));
        match node.get_basic_info().converted_type() {
            ConvertedType::INTERVAL if !has_unit => Some(annotated(node, (None, ConvertedType::NONE))),
            ConvertedType::DECIMAL => None,
            converted => is_unknown(node).then(|| annotated(node, (None, converted))),
        }
    })?);
    let rows = stored.row_groups().iter().try_fold(0i64, |sum, group| sum.checked_add(group.num_rows()));
    let rows = rows.filter(|rows| [0, *rows].contains(&file.num_rows())).ok_or("its row counts do not add up")?;
    let (created_by, entries) = (file.created_by().map(String::from), file.key_value_metadata().cloned());
    let file = FileMetaData::new(file.version(), rows, created_by, entries, schema, None);
    Ok(ParquetMetaData::new(file, stored.row_groups().to_vec()))
}

/// A timestamp takes the unit that its stored values need, and the time zone that it was written with.
fn exact_type(
    source: &Source,
    file: &ParquetMetaData,
    column: usize,
    read: &DataType,
    written: Option<&Field>,
) -> Attempt<DataType> {
    let DataType::Timestamp(unit, zone) = read else { return Ok(read.clone()) };
    let descriptor = file.file_metadata().schema_descr().column(column);
    let is_from_spark = || entries(file.file_metadata()).iter().any(|entry| entry.key == SPARK_SCHEMA_KEY);
    if is_int96(descriptor.self_type()) && written.is_none() && is_from_spark() {
        // Spark stores only instants as INT96, and counts them in microseconds.
        let unit = int96::unit_for(source, file, column, TimeUnit::Microsecond)?;
        return Ok(DataType::Timestamp(unit, Some("UTC".into())));
    }
    let unit = match descriptor.logical_type_ref() {
        _ if is_int96(descriptor.self_type()) => int96::unit_for(source, file, column, *unit)?,
        // The library would relabel these with any unit that the Arrow schema names.
        Some(LogicalType::Timestamp(stored)) if stored.unit == StoredUnit::NANOS => TimeUnit::Nanosecond,
        _ => *unit,
    };
    Ok(match written.map(Field::data_type) {
        Some(DataType::Timestamp(_, written @ Some(_))) => DataType::Timestamp(unit, written.clone()),
        _ => DataType::Timestamp(unit, zone.clone()),
    })
}
