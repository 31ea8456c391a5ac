//! Writing Parquet, with the columns of a row group encoded in parallel.

use std::io::Write;
use std::sync::Arc;

use arrow_array::{RecordBatch, new_empty_array};
use arrow_schema::{Field, Schema, SchemaRef};
use parquet::arrow::ArrowSchemaConverter;
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesBuilder};
use parquet::file::writer::SerializedFileWriter;
use permafrost_model::{Error, Result};
use permafrost_store::Sink;
use rayon::prelude::*;

use super::FORMAT;
use super::column::{Column, Settings, naming};
use super::hint::Hint;
use super::logical::annotation;
use super::schema::{annotated, leaves};
use super::storable::storable;
use crate::typed::guard::{Attempt, catching};
use crate::typed::rechunk::size_of_rows;
use crate::typed::{BatchWriter, TypedError};

const GROUP_ROWS: usize = 1 << 20;
/// What a leaf's compressor and buffers take, which the library does not count.
const WRITER_BYTES: usize = 1 << 20;
/// The footer keeps several hundred bytes for each leaf of each group, so smaller groups would save no memory.
const LEAST_LEAF_BYTES: usize = 4 << 10;
/// With more leaves than this, most have one page in a group, and an index of pages only adds to the footer.
const MOST_INDEXED_LEAVES: usize = 256;

/// Starts a Parquet file, compressed with zstd. Seconds are stored as milliseconds, Parquet's longest unit.
///
/// A row group ends when it takes about `memory` bytes.
pub fn parquet_writer(sink: Box<dyn Sink>, schema: SchemaRef, memory: usize) -> Result<Box<dyn BatchWriter>> {
    let fields = schema.fields().iter().map(|field| naming(field, || stored_field(field)));
    let stored = Schema::new(fields.collect::<Result<Vec<_>>>()?);
    let leaves = leaves(stored.fields()).len();
    let file = catching(|| start(&stored, properties(leaves).build())).map_err(failure)?;
    let nodes = stored.fields().iter().zip(file.schema_descr().root_schema().get_fields());
    Ok(Box::new(ParquetWriter {
        columns: nodes.map(|(field, node)| Column::new(Field::clone(field), node.clone())).collect(),
        sink,
        file,
        hint: Hint::new(schema),
        settings: Settings::new(|| properties(leaves)),
        encodes_at_once: leaves * WRITER_BYTES <= memory / 2,
        memory: memory.max(leaves * LEAST_LEAF_BYTES),
        rows: 0,
        held_bytes: 0,
    }))
}

fn stored_field(field: &Field) -> Attempt<Field> {
    let field = field.clone().with_data_type(storable(&new_empty_array(field.data_type()))?.data_type().clone());
    ArrowSchemaConverter::new().convert(&Schema::new(vec![field.clone()]))?;
    Ok(field)
}

fn properties(leaves: usize) -> WriterPropertiesBuilder {
    let properties = WriterProperties::builder().set_compression(Compression::ZSTD(ZstdLevel::default()));
    if leaves <= MOST_INDEXED_LEAVES {
        return properties;
    }
    properties.set_statistics_enabled(EnabledStatistics::Chunk).set_offset_index_disabled(true)
}

fn start(stored: &Schema, properties: WriterProperties) -> Attempt<SerializedFileWriter<Vec<u8>>> {
    let groups = stored.fields().iter().map(|field| annotation(field));
    let plain = ArrowSchemaConverter::new().convert(stored)?;
    let descriptor = annotated(&plain, groups, leaves(stored.fields()).iter().map(annotation))?;
    Ok(SerializedFileWriter::new(Vec::new(), descriptor.root_schema_ptr(), Arc::new(properties))?)
}

struct ParquetWriter {
    sink: Box<dyn Sink>,
    /// Writes to memory, so that the sink's own errors reach the caller as they are.
    file: SerializedFileWriter<Vec<u8>>,
    hint: Hint,
    settings: Settings,
    columns: Vec<Column>,
    /// Whether all columns can have their writers at once. If not, rows wait for the end of their group.
    encodes_at_once: bool,
    memory: usize,
    /// The rows of the open row group, and the memory that they take.
    rows: usize,
    held_bytes: usize,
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
        self.hint.observe(batch);
        let mut done = 0;
        while done < batch.num_rows() {
            let part = batch.slice(done, (batch.num_rows() - done).min(GROUP_ROWS - self.rows));
            self.add_to_group(&part)?;
            done += part.num_rows();
            if self.rows == GROUP_ROWS || self.held_bytes >= self.memory {
                self.close_group()?;
            }
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        if self.rows > 0 {
            self.close_group()?;
        }
        let Self { mut sink, mut file, hint, .. } = *self;
        hint.into_metadata().into_iter().for_each(|entry| file.append_key_value_metadata(entry));
        sink.write_all(&catching(|| Ok(file.into_inner()?)).map_err(failure)?)?;
        sink.commit()
    }
}

impl ParquetWriter {
    fn add_to_group(&mut self, batch: &RecordBatch) -> Result<()> {
        self.rows += batch.num_rows();
        self.columns.iter_mut().zip(batch.columns()).for_each(|(column, array)| column.waiting.push(array.clone()));
        if self.encodes_at_once {
            self.each_column(Column::encode_waiting)?;
            // They are copied once more on their way to the sink.
            self.held_bytes = 2 * self.columns.iter().map(Column::encoded_bytes).sum::<usize>();
        } else {
            self.held_bytes = self.held_bytes.saturating_add(size_of_rows(batch));
        }
        Ok(())
    }

    fn close_group(&mut self) -> Result<()> {
        (self.rows, self.held_bytes) = (0, 0);
        let chunks = self.each_column(Column::close_group)?;
        catching(|| {
            let mut group = self.file.next_row_group()?;
            chunks.into_iter().flatten().try_for_each(|chunk| chunk.append_to_row_group(&mut group))?;
            Ok(group.close()?)
        })
        .map_err(failure)?;
        Ok(self.sink.write_all(&std::mem::take(self.file.inner_mut()))?)
    }

    fn each_column<T: Send>(&mut self, work: fn(&mut Column, &Settings) -> Result<T>) -> Result<Vec<T>> {
        // Collected first, so that the leftmost column's error is the one reported at any thread count.
        let outcomes: Vec<_> = self.columns.par_iter_mut().map(|column| work(column, &self.settings)).collect();
        outcomes.into_iter().collect()
    }
}

fn failure(cause: impl std::fmt::Display) -> Error {
    TypedError::unwritable(FORMAT, cause)
}
