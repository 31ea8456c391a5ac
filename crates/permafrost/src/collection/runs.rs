//! Parts of a table that other processes can read, each opening only one archive.

use std::ops::Range;

use arrow_schema::SchemaRef;
use permafrost_filter::Predicate;
use permafrost_model::Result;

use super::{Collection, CollectionTable};
use crate::audit::first_rows_of;
use crate::{Archive, Keys, OperationError, Place, Query, Resources};

/// Neighbouring chunks of one archive.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    /// The archive.
    pub place: Place,
    /// The table's position in it.
    pub table: usize,
    /// The rows of the chunks, for a [`Query`].
    pub rows: Range<u64>,
    /// About how much they decode to.
    pub bytes: u64,
    /// Tells the archive from one that has replaced it.
    pub stamp: [u8; 32],
}

impl CollectionTable {
    /// The schema to [open](Run::open) its runs with. Unlike a scan's, it says how text was read.
    pub fn run_schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// Divides the chunks that may match into runs of at most about `bytes`, or else of one chunk.
    pub fn runs(&self, filter: Option<Predicate>, bytes: u64) -> Result<Vec<Run>> {
        let mut runs = Vec::new();
        for needed in self.scan(&Query { filter, ..Query::default() })?.needed_chunks() {
            let (outline, chunks) = needed.map(|(at, chunks)| (&self.outlines[at], chunks))?;
            let place = self.collection.place(outline.member).ok_or(OperationError::NeedsFile)?;
            let starts: Vec<u64> = first_rows_of(outline.chunks.iter().map(|(_, rows)| *rows).chain([0])).collect();
            let (stamp, length) = (outline.stamp(), (bytes / outline.chunk_bytes.max(1)).max(1));
            runs.extend(chunks.chunks(length.try_into().unwrap_or(usize::MAX)).map(|run| Run {
                place: place.clone(),
                table: outline.index,
                rows: starts[run[0]]..starts[run[run.len() - 1] + 1],
                bytes: outline.chunk_bytes.saturating_mul(run.len() as u64),
                stamp,
            }));
        }
        Ok(runs)
    }
}

impl Run {
    /// Its archive's table alone, in the [`schema`](CollectionTable::run_schema) of the table that the run was cut from.
    pub fn open(&self, keys: &Keys, schema: SchemaRef, resources: Resources) -> Result<CollectionTable> {
        // Whether a salvage may be read was settled when the run was cut.
        let archive = Archive::open(&self.place, keys)?.with_resources(resources).allow_partial();
        archive.check_readable()?;
        let tables = archive.tables()?;
        let own = tables.get(self.table).map(|table| CollectionTable::of_one(Collection::from(&archive), table));
        match own.transpose()?.filter(|own| own.outlines[0].stamp() == self.stamp) {
            Some(own) => Ok(CollectionTable { schema, ..own }),
            None => Err(archive.locate(OperationError::SourceChanged.into())),
        }
    }
}
