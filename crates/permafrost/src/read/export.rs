//! Writes rows in a table format.

use arrow_array::RecordBatch;
use arrow_schema::{Schema, SchemaRef};
use permafrost_model::Result;
use permafrost_store::Sink;
use permafrost_tables::{Format, Frame, Text, typed};

use super::printout::Printout;
use super::scan::Matches;
use super::{Scan, batch_of};
use crate::{OperationError, Resources};

/// Where rows come from.
pub(super) trait RowSource {
    /// `prepare`s runs of rows in parallel, and hands them to `consume` in order. Returns the number of rows.
    fn run<T: Send>(
        self,
        prepare: impl Fn(&Matches) -> Result<T> + Sync,
        consume: impl FnMut(T) -> Result<()>,
    ) -> Result<u64>;
}

impl Scan {
    /// Writes the rows to `sink` and commits it. Returns the number of rows.
    pub fn export(&self, format: Format, sink: Box<dyn Sink>) -> Result<u64> {
        export(self, &self.0.fields, self.schema(), format, sink, &self.0.resources)
    }
}

/// `fields` are those of `schema`, with any notes on how their text was read.
pub(super) fn export(
    source: impl RowSource,
    fields: &Schema,
    schema: &SchemaRef,
    format: Format,
    sink: Box<dyn Sink>,
    resources: &Resources,
) -> Result<u64> {
    let mut writer = match format {
        _ if format.is_input_only() => return Err(OperationError::UnwritableFormat(format.to_string()).into()),
        text if text.is_text() => return export_text(source, fields, schema, format, sink),
        #[cfg(feature = "parquet")]
        Format::Parquet => typed::parquet_writer(sink, schema.clone(), resources.batch_bytes())?,
        Format::Arrow => typed::arrow_file_writer(sink, schema.clone())?,
        Format::ArrowStream => typed::arrow_stream_writer(sink, schema.clone())?,
        _ => return Err(OperationError::FormatNotBuilt(format).into()),
    };
    // Columns that a chunk lacks cost nothing until a writer lays them out, and a sparse table may lack thousands.
    let most_rows = (resources.batch_cells() / schema.fields().len().max(1)).max(1);
    let write = |batch: RecordBatch| {
        let part = |first| batch.slice(first, most_rows.min(batch.num_rows() - first));
        (0..batch.num_rows()).step_by(most_rows).try_for_each(|first| writer.write(&part(first)))
    };
    let rows = source.run(|matches| batch_of(schema, &matches.columns, matches.rows), write)?;
    writer.finish().map(|()| rows)
}

fn export_text(
    source: impl RowSource,
    fields: &Schema,
    schema: &SchemaRef,
    format: Format,
    mut sink: Box<dyn Sink>,
) -> Result<u64> {
    let Frame { opening, mut first_row_skip, closing } = Frame::new(schema, format);
    // Dictionaries stay as they are, since each of their entries is printed only once.
    let prepare = |matches: &Matches| Printout::begin(Text::standard(&matches.with_dictionaries(fields)?, format)?);
    // The header waits for the first rows, so that an archive that cannot be read at all prints nothing.
    let mut opening = Some(opening);
    let rows = source.run(prepare, |printout| {
        sink.write_all(&opening.take().unwrap_or_default())?;
        printout.finish(|part| Ok(sink.write_all(&part[std::mem::take(&mut first_row_skip)..])?))
    })?;
    sink.write_all(&[&opening.unwrap_or_default(), closing].concat())?;
    sink.commit().map(|()| rows)
}
