//! Reads the rows and statistics of a chunk.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, RecordBatch};
use permafrost_model::{Recent, Result, Statistics, record_batch};

use super::listing::StoredChunk;
use super::{Contents, StoredTable, nth};
use crate::JazminError;
use crate::error::{Malformed, Parsed};
use crate::values::convert::restore;
use crate::values::{decode, statistics};

/// The parts that were unpacked last, by table, ordinal and group: a query reads a chunk for its filter's columns, and
/// then again for the others.
pub type RecentParts = Recent<(usize, u64, usize), Arc<Vec<u8>>>;

impl Contents {
    pub fn read_chunk(&self, table: usize, number: usize, columns: &[usize]) -> Result<RecordBatch> {
        let table = self.table(table)?;
        let stored = self.read_live(table, number, columns)?;
        let arrays = columns.iter().zip(&stored).map(|(&column, array)| restore(&table.columns[column], array));
        let schema = table.chunk_schema.project(columns).map_err(JazminError::from)?;
        let rows = table.listing(&self.sections)?.infos[number].rows as usize;
        let batch = record_batch(schema.into(), arrays.collect::<Result<_>>()?, rows);
        Ok(batch.map_err(|_| Malformed("a chunk's values do not suit its columns"))?)
    }

    /// The rows that are not deleted, in their stored types.
    pub fn read_live(&self, table: &StoredTable, number: usize, columns: &[usize]) -> Result<Vec<ArrayRef>> {
        let listing = table.listing(&self.sections)?;
        let chunk = listing.live_chunk(number)?;
        let (arrays, deleted) = (self.read_stored(table, chunk, columns)?, listing.deleted_in(chunk));
        if deleted.is_empty() {
            return Ok(arrays);
        }
        let kept = BooleanArray::from_iter(chunk.rows.clone().map(|row| Some(deleted.binary_search(&row).is_err())));
        arrays.iter().map(|array| Ok(arrow_select::filter::filter(array, &kept).map_err(JazminError::from)?)).collect()
    }

    /// Every row, deleted or not, in their stored types.
    pub fn read_stored(&self, table: &StoredTable, chunk: &StoredChunk, columns: &[usize]) -> Result<Vec<ArrayRef>> {
        let (segment, groups) = (&table.listing(&self.sections)?.segments[chunk.segment], &table.entry().groups);
        let mut parts = vec![None; groups.len()];
        for &column in columns {
            let (group, _) = *nth(&table.places, column)?;
            if parts[group].is_none() {
                let load = || {
                    self.sections
                        .read(&segment.id.chunk_part(chunk.ordinal, &groups[group].name), &chunk.parts[group])
                        .map(Arc::new)
                };
                parts[group] = Some(self.recent.get_or_load((table.number, chunk.ordinal, group), load)?);
            }
        }
        let streams = parts
            .iter()
            .zip(&table.group_sizes)
            .map(|(part, &size)| part.as_ref().map_or(Ok(Vec::new()), |part| decode::split(part, size)));
        let (streams, rows) = (streams.collect::<Parsed<Vec<_>>>()?, (chunk.rows.end - chunk.rows.start) as usize);
        let decoded = columns.iter().map(|&column| {
            let ((group, stream), column) = (table.places[column], &table.columns[column]);
            decode::decode(column, streams[group][stream], rows)
                .map_err(|error| error.at(format_args!("column {:?}", column.field.name())))
        });
        decoded.collect()
    }

    pub fn statistics(&self, table: usize, number: usize, column: usize) -> Result<Statistics> {
        let table = self.table(table)?;
        let listing = table.listing(&self.sections)?;
        let (chunk, (group, _), column) =
            (listing.live_chunk(number)?, *nth(&table.places, column)?, &table.columns[column]);
        let (segment, group) = (&listing.segments[chunk.segment], &table.entry().groups[group].name);
        let Some(stored) = segment.statistics(&self.sections, column.definition.position, group)? else {
            return Ok(Statistics::default());
        };
        let mut found = statistics::read(column.kind, stored, chunk.place_in_segment);
        let (all, live) = (chunk.rows.end - chunk.rows.start, listing.infos[number].rows);
        found.nulls = match found.nulls {
            Some(nulls) if nulls == all => Some(live),
            Some(1..) if live < all => None,
            nulls => nulls,
        };
        Ok(found)
    }
}
