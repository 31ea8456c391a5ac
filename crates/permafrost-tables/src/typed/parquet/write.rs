//! Writing Parquet, with the columns of a row group encoded in parallel.

use std::io::Write;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, new_empty_array};
use arrow_schema::{Field, Schema, SchemaRef};
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::arrow::{ArrowSchemaConverter, add_encoded_arrow_schema_to_metadata};
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use permafrost_model::{Error, Result};
use permafrost_store::Sink;
use rayon::prelude::*;

use super::FORMAT;
use super::logical::annotation;
use super::schema::{annotated, leaves, unranked};
use super::storable::storable;
use crate::typed::guard::{Attempt, catching};
use crate::typed::{BatchWriter, TypedError};

/// A row group is held in memory until it has this many rows, or this many encoded bytes.
const GROUP_ROWS: usize = 1 << 20;
const GROUP_BYTES: usize = 64 << 20;

/// Starts a Parquet file, compressed with zstd. Seconds are stored as milliseconds, Parquet's longest unit.
pub fn parquet_writer(sink: Box<dyn Sink>, schema: SchemaRef) -> Result<Box<dyn BatchWriter>> {
    let columns =
        schema.fields().iter().map(|field| naming(field, || Column::new(field))).collect::<Result<Vec<_>>>()?;
    let (file, factory) = catching(|| start(&schema, &columns)).map_err(failure)?;
    Ok(Box::new(ParquetWriter { sink, file, factory, columns, rows: 0 }))
}

fn start(schema: &Schema, columns: &[Column]) -> Attempt<(SerializedFileWriter<Vec<u8>>, ArrowRowGroupWriterFactory)> {
    let entries = schema.metadata().iter().map(|(key, value)| KeyValue::new(key.clone(), value.clone()));
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_key_value_metadata(Some(entries.collect()))
        .build();
    let hint = Schema::new_with_metadata(unranked(schema.fields(), |_| false), schema.metadata().clone());
    add_encoded_arrow_schema_to_metadata(&hint, &mut properties);

    let stored = Arc::new(Schema::new(columns.iter().map(|column| column.field.clone()).collect::<Vec<_>>()));
    let groups = stored.fields().iter().map(|field| annotation(field));
    let plain = ArrowSchemaConverter::new().convert(&stored)?;
    let descriptor = annotated(&plain, groups, leaves(stored.fields()).iter().map(annotation))?;
    let file = SerializedFileWriter::new(Vec::new(), descriptor.root_schema_ptr(), Arc::new(properties))?;
    let factory = ArrowRowGroupWriterFactory::try_new(&file, stored)?;
    Ok((file, factory))
}

struct ParquetWriter {
    sink: Box<dyn Sink>,
    /// Writes to memory, so that the sink's own errors reach the caller as they are.
    file: SerializedFileWriter<Vec<u8>>,
    factory: ArrowRowGroupWriterFactory,
    columns: Vec<Column>,
    /// The rows of the open row group.
    rows: usize,
}

impl BatchWriter for ParquetWriter {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        if batch.num_columns() != self.columns.len() {
            return Err(TypedError::unwritable(FORMAT, "a batch has other columns than the schema"));
        }
        if self.columns.is_empty() && batch.num_rows() > 0 {
            return Err(TypedError::unwritable(
                FORMAT,
                "it cannot hold rows that have no columns; write Arrow instead",
            ));
        }
        let mut done = 0;
        while done < batch.num_rows() {
            let part = batch.slice(done, (batch.num_rows() - done).min(GROUP_ROWS - self.rows));
            self.add_to_group(&part)?;
            done += part.num_rows();
            let leaves = self.columns.iter().flat_map(|column| &column.writers);
            if self.rows == GROUP_ROWS || leaves.map(ArrowColumnWriter::memory_size).sum::<usize>() >= GROUP_BYTES {
                self.close_group()?;
            }
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        if self.rows > 0 {
            self.close_group()?;
        }
        let Self { mut sink, file, .. } = *self;
        sink.write_all(&catching(|| Ok(file.into_inner()?)).map_err(failure)?)?;
        sink.commit()
    }
}

impl ParquetWriter {
    fn add_to_group(&mut self, batch: &RecordBatch) -> Result<()> {
        if self.rows == 0 {
            let group = self.file.flushed_row_groups().len();
            let mut writers = self.factory.create_column_writers(group).map_err(failure)?.into_iter();
            for column in &mut self.columns {
                column.writers.extend(writers.by_ref().take(column.leaves));
            }
        }
        self.rows += batch.num_rows();
        // Collected first, so that the leftmost column's error is the one reported at any thread count.
        let outcomes: Vec<_> =
            self.columns.par_iter_mut().zip(batch.columns()).map(|(column, array)| column.write(array)).collect();
        outcomes.into_iter().collect()
    }

    fn close_group(&mut self) -> Result<()> {
        self.rows = 0;
        let writers: Vec<_> = self.columns.iter_mut().flat_map(|column| column.writers.drain(..)).collect();
        let chunks: Vec<_> = writers.into_par_iter().map(|writer| catching(|| Ok(writer.close()?))).collect();
        catching(|| {
            let mut group = self.file.next_row_group()?;
            for chunk in chunks {
                chunk?.append_to_row_group(&mut group)?;
            }
            Ok(group.close()?)
        })
        .map_err(failure)?;
        Ok(self.sink.write_all(&std::mem::take(self.file.inner_mut()))?)
    }
}

/// A top-level column, in its storable type.
struct Column {
    field: Field,
    leaves: usize,
    /// One for each leaf, while a row group is open.
    writers: Vec<ArrowColumnWriter>,
}

impl Column {
    fn new(field: &Field) -> Attempt<Self> {
        let field = field.clone().with_data_type(storable(&new_empty_array(field.data_type()))?.data_type().clone());
        let leaves = ArrowSchemaConverter::new().convert(&Schema::new(vec![field.clone()]))?.num_columns();
        Ok(Self { field, leaves, writers: Vec::new() })
    }

    fn write(&mut self, array: &ArrayRef) -> Result<()> {
        naming(&self.field, || {
            let leaves = compute_leaves(&self.field, &storable(array)?)?;
            Ok(self.writers.iter_mut().zip(&leaves).try_for_each(|(writer, leaf)| writer.write(leaf))?)
        })
    }
}

/// Blames a failure on a column.
fn naming<T>(field: &Field, work: impl FnOnce() -> Attempt<T>) -> Result<T> {
    catching(work).map_err(|cause| {
        let remedy = "write Arrow instead, or leave the column out with --columns";
        TypedError::UnfitColumn { format: FORMAT, column: field.name().clone(), cause: cause.to_string(), remedy }
            .into()
    })
}

fn failure(cause: impl std::fmt::Display) -> Error {
    TypedError::unwritable(FORMAT, cause)
}
