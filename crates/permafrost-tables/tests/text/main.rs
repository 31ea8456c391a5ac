//! Text comes back byte for byte, and is typed all the same.

mod as_saved;
mod checksums;
mod dialects;
mod dumps;
mod json;
mod logs;
mod properties;
mod standard;
mod types;

use std::io::Cursor;
use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchOptions};
use permafrost_model::{Batch, Projection, Result, Source};
use permafrost_tables::typed::ChunkLimits;
use permafrost_tables::{Conformer, Format, Stored, Text, TextNotice, TextOptions, TextTable, unpack};

struct Reading {
    table: RecordBatch,
    notices: Vec<TextNotice>,
    chunks: Vec<Batch>,
}

/// Reads text in chunks of `rows`, and demands its bytes back.
fn read_in_chunks(text: &[u8], format: Format, options: &TextOptions, limits: ChunkLimits) -> Result<Reading> {
    let mut reader = TextTable::new(options.clone(), limits);
    reader.open(0, "in", format, Box::new(Cursor::new(text.to_vec())))?;
    read_opened(reader, text, format)
}

fn read_opened(mut reader: TextTable, text: &[u8], format: Format) -> Result<Reading> {
    let (mut chunks, mut checks, mut restored) = (Vec::new(), Vec::new(), Vec::new());
    while let Some(job) = reader.next_task()? {
        for chunk in job {
            let chunk = chunk?;
            let printed = Text::of_source(&chunk.batch)?;
            printed.parts().for_each(|rows| restored.extend(printed.print(rows).unwrap()));
            checks.push((chunk.check)(&chunk.batch));
            chunks.push(chunk.batch);
        }
    }
    assert!(restored == text || !format.keeps_bytes(), "{:?} came back", restored.escape_ascii().to_string());
    checks.into_iter().collect::<Result<()>>()?;

    let mut survey = reader.finish()?;
    let (schema, found) = (Arc::new(survey.schema), survey.sources.remove(&0).unwrap());
    let (name, format, bytes, sha256, other_lines) = Default::default();
    let source = Source {
        name,
        format,
        bytes,
        sha256,
        other_lines,
        rows: found.rows,
        exact: true,
        notes: found.notes,
        stored: None,
    };
    let conform = |batch: &Batch| {
        let conformer = Conformer::new(schema.clone(), batch.columns.schema(), Some(&source));
        let projection = Projection { columns: (0..batch.columns.num_columns()).collect(), spelling: true };
        let stored = Stored { projection: &projection, batch };
        let columns = conformer.columns(&stored, &Vec::from_iter(0..schema.fields().len()))?;
        let columns = columns.iter().zip(schema.fields()).map(|(column, field)| unpack(column, field));
        let rows = RecordBatchOptions::new().with_row_count(Some(batch.columns.num_rows()));
        Ok(RecordBatch::try_new_with_options(schema.clone(), columns.collect::<Result<_>>()?, &rows).unwrap())
    };
    let conformed = chunks.iter().map(conform).collect::<Result<Vec<_>>>()?;
    let table = arrow_select::concat::concat_batches(&schema, &conformed).unwrap();
    assert_eq!(table.num_rows() as u64, source.rows);
    Ok(Reading { table, notices: survey.notices, chunks })
}

/// Reads text at several chunk sizes, and demands the same table from each.
fn read_with(text: impl AsRef<[u8]>, format: Format, options: &TextOptions) -> Result<Reading> {
    let read = |rows, bytes| read_in_chunks(text.as_ref(), format, options, ChunkLimits::new(rows, bytes));
    let whole = read(1 << 20, 1 << 25)?;
    for (rows, bytes) in [(1, 1 << 25), (3, 1 << 25), (1 << 20, 24)] {
        assert_eq!(read(rows, bytes)?.table, whole.table, "in chunks of {rows} rows or {bytes} bytes");
    }
    Ok(whole)
}

fn read(text: impl AsRef<[u8]>, format: Format) -> Reading {
    read_with(text, format, &TextOptions::default()).unwrap()
}

impl Reading {
    fn printed(&self, format: Format) -> String {
        let text = Text::standard(&self.table, format).unwrap();
        String::from_utf8(text.parts().flat_map(|rows| text.print(rows).unwrap()).collect()).unwrap()
    }

    /// Such as `a: Int64, b: Utf8`.
    fn types(&self) -> String {
        let fields = self.table.schema_ref().fields().iter().map(|field| match field.extension_type_name() {
            Some(extension) => format!("{}: {extension}", field.name()),
            None => format!("{}: {}", field.name(), field.data_type()),
        });
        fields.collect::<Vec<_>>().join(", ")
    }
}
