//! Rows that were worked out from archives, on their way to an output.

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use permafrost_model::{Result, default_window, map_in_order};
use permafrost_store::{Access, Overwrite, Sink};
use permafrost_tables::Format;

use super::export::{RowSource, export};
use super::scan::Matches;
use crate::names::extension;
use crate::thaw::format_of_output;
use crate::{Collection, Notice, Place, Resources, ThawReport};

/// Batches that are written as a query's are, whatever made them.
pub struct Rows {
    /// The schema of each batch.
    pub schema: SchemaRef,
    /// The rows in order.
    pub batches: Box<dyn Iterator<Item = Result<RecordBatch>> + Send>,
    /// The widest permissions for a file that is made from them.
    pub access: Access,
}

impl Rows {
    /// Writes them to `output`, which is none of the `archives` that they come from.
    ///
    /// With no `format`, the output's extension decides, and failing that they are CSV.
    pub fn save(
        self,
        archives: &Collection,
        output: &Place,
        format: Option<Format>,
        overwrite: Overwrite,
    ) -> Result<ThawReport> {
        let name = if *output == Place::Pipe || format.is_some() { String::new() } else { output.base_name() };
        let named_format = format_of_output(&name)?;
        let sink = output.create_within(self.access, overwrite, archives.places())?;
        let rows = self.export(format.or(named_format).unwrap_or(Format::Csv), sink, archives.resources())?;
        let is_unknown = named_format.is_none() && !extension(&name).is_empty();
        let notices = Vec::from_iter(is_unknown.then_some(Notice::UnknownExtension { output: name }));
        Ok(ThawReport { rows, outputs: 1, exact_outputs: 0, notices })
    }

    /// Writes them to `sink` and commits it. Returns the number of rows.
    pub fn export(self, format: Format, sink: Box<dyn Sink>, resources: &Resources) -> Result<u64> {
        let schema = self.schema.clone();
        export(self, &schema, &schema, format, sink, resources)
    }
}

impl RowSource for Rows {
    fn run<T: Send>(
        self,
        prepare: impl Fn(&Matches) -> Result<T> + Sync,
        consume: impl FnMut(T) -> Result<()>,
    ) -> Result<u64> {
        let mut rows = 0;
        let batches = self.batches.filter(|batch| !batch.as_ref().is_ok_and(|batch| batch.num_rows() == 0));
        let counted = batches.inspect(|batch| rows += batch.as_ref().map_or(0, RecordBatch::num_rows) as u64);
        let work = |batch: RecordBatch| prepare(&Matches { columns: batch.columns().to_vec(), rows: batch.num_rows() });
        map_in_order(counted, default_window(), work, consume)?;
        Ok(rows)
    }
}
