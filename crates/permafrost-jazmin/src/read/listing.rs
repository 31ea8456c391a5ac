//! A table's chunks, gathered from the directories of the partitions that a key sees.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::OnceLock;

use permafrost_model::{ChunkInfo, Result, check_room};

use super::sections::Sections;
use super::{StoredTable, cached};
use crate::JazminError;
use crate::error::{Parsed, ensure};
use crate::index::postings::Postings;
use crate::layout::catalog::{
    Block, BlockStatistics, ColumnStatistics, Delta, Directory, PartitionTable, Reference, check_distinct, required,
};
use crate::layout::section::{Lock, SectionId, SegmentId};
use crate::layout::wire::running_sums;
use crate::locks::vault::id_text;

/// A chunk without columns takes no bytes, so its rows need a limit of their own.
pub const MAX_CHUNK_ROWS: usize = 1 << 26;

#[derive(Default)]
pub struct Listing {
    /// The directories of each partition, by its id.
    pub partitions: BTreeMap<Vec<u8>, Vec<Reference>>,
    pub segments: Vec<Segment>,
    /// In the order of their rows.
    pub chunks: Vec<StoredChunk>,
    /// Ascending row ids.
    pub deleted: Vec<u64>,
    /// The positions in `chunks` of those that have rows left. Callers number chunks by their place in this list.
    pub live: Vec<usize>,
    pub infos: Vec<ChunkInfo>,
}

pub struct StoredChunk {
    pub ordinal: u64,
    pub rows: Range<u64>,
    /// One for each column group.
    pub parts: Vec<Reference>,
    pub segment: usize,
    pub place_in_segment: usize,
}

/// One directory, and its statistics.
pub struct Segment {
    pub id: SegmentId,
    pub blocks: Vec<Block>,
    chunks: usize,
    loaded: Vec<OnceLock<Vec<ColumnStatistics>>>,
    /// For a column's position, its block and its place there.
    covered: OnceLock<HashMap<u32, (usize, usize)>>,
}

impl Listing {
    pub fn load(table: &StoredTable, sections: &Sections) -> Result<Self> {
        let (entry, partitions) = (table.entry(), partitions(table, sections)?);
        check_distinct(partitions.values().flatten())?;
        let mut listing = Self::default();
        for (id, directories) in &partitions {
            let partition = id_text(id);
            if table.columns.is_empty() && entry.column_count > 0
                || !sections.vault.sees(&Lock::Partition(partition.clone()))
            {
                continue;
            }
            for (number, section) in directories.iter().enumerate() {
                let id = SegmentId { table: table.number, partition: partition.clone(), number };
                listing.add(sections.message(&id.directory(), section)?, id, entry.groups.len())?;
            }
        }
        listing.partitions = partitions;
        listing.chunks.sort_unstable_by_key(|chunk| chunk.ordinal);
        listing.check(table, sections)?;
        if let Some(section) = &entry.deletes {
            let payload = sections.read(&SectionId::deletes(table.number, entry.deleted_rows), section)?;
            check_room(payload.len().saturating_mul(size_of::<u64>()))?;
            listing.deleted = Postings::from_section(&payload)?.rows().collect::<Parsed<_>>()?;
        }
        let are_sound =
            listing.deleted.len() as u64 == entry.deleted_rows && listing.deleted.last() < Some(&entry.rows);
        ensure(are_sound, "the deleted rows are not those that the header counts")?;
        for (at, chunk) in listing.chunks.iter().enumerate() {
            let rows = chunk.rows.end - chunk.rows.start - listing.deleted_in(chunk).len() as u64;
            let ranges = || chunk.parts.iter().map(Reference::range);
            let position =
                ranges().next().map_or(0, |first| first.start)..ranges().next_back().map_or(0, |last| last.end);
            if rows > 0 {
                listing.live.push(at);
                listing.infos.push(ChunkInfo { rows, source: 0, schema: table.chunk_schema.clone(), position });
            }
        }
        Ok(listing)
    }

    fn add(&mut self, directory: Directory, id: SegmentId, groups: usize) -> Result<()> {
        let (ordinals, starts) = (running_sums(&directory.ordinal_steps)?, running_sums(&directory.first_row_steps)?);
        let parts = Reference::from_lists(&directory.offset_steps, &directory.lengths, &directory.digests)?;
        let chunks = ordinals.len();
        let lists_agree =
            [starts.len(), directory.rows.len()] == [chunks; 2] && Some(parts.len()) == chunks.checked_mul(groups);
        ensure(lists_agree, "a directory's lists differ in length")?;
        let mut parts = parts.into_iter();
        for (at, rows) in directory.rows.into_iter().enumerate() {
            if rows as usize > MAX_CHUNK_ROWS {
                return Err(JazminError::TooLarge("a chunk has more than 67,108,864 rows").into());
            }
            let (rows, parts) =
                (starts[at]..starts[at].saturating_add(rows.into()), parts.by_ref().take(groups).collect());
            self.chunks.push(StoredChunk {
                ordinal: ordinals[at],
                rows,
                parts,
                segment: self.segments.len(),
                place_in_segment: at,
            });
        }
        let loaded = directory.blocks.iter().map(|_| OnceLock::new()).collect();
        self.segments.push(Segment { id, blocks: directory.blocks, chunks, loaded, covered: OnceLock::new() });
        Ok(())
    }

    /// The chunks must follow each other, and cover the table unless the key sees only some.
    fn check(&self, table: &StoredTable, sections: &Sections) -> Result<()> {
        let (entry, mut next, mut rows) = (table.entry(), (0, 0), 0);
        for chunk in &self.chunks {
            ensure(chunk.ordinal >= next.0 && chunk.rows.start >= next.1, "a table's chunks overlap")?;
            ensure(
                chunk.ordinal < entry.chunks.into() && chunk.rows.end <= entry.rows,
                "a chunk lies beyond its table",
            )?;
            chunk.parts.iter().try_for_each(|part| sections.check_bounds(part))?;
            (next, rows) = ((chunk.ordinal + 1, chunk.rows.end), rows + (chunk.rows.end - chunk.rows.start));
        }
        let is_whole = rows == entry.rows && self.chunks.len() == entry.chunks as usize;
        Ok(ensure(is_whole || !sections.vault.sees(&Lock::Owner), "a table lacks some of its chunks")?)
    }

    pub fn live_chunk(&self, number: usize) -> Result<&StoredChunk> {
        Ok(&self.chunks[*super::nth(&self.live, number)?])
    }

    pub fn deleted_in(&self, chunk: &StoredChunk) -> &[u64] {
        let before = |end| self.deleted.partition_point(|row| *row < end);
        &self.deleted[before(chunk.rows.start)..before(chunk.rows.end)]
    }
}

/// Those of the header and the partition table, with what each append's delta added.
fn partitions(table: &StoredTable, sections: &Sections) -> Result<BTreeMap<Vec<u8>, Vec<Reference>>> {
    let mut listed = table.entry().partitions.clone();
    if let Some(section) = &table.entry().partition_table {
        listed.extend(sections.message::<PartitionTable>(&SectionId::partitions(table.number), section)?.partitions);
    }
    for (number, section) in table.header.deltas.iter().enumerate() {
        let Delta { tables } = sections.message(&SectionId::delta(number), section)?;
        listed.extend(
            tables.into_iter().filter(|delta| delta.table as usize == table.number).flat_map(|delta| delta.partitions),
        );
    }
    let mut partitions = BTreeMap::<_, Vec<_>>::new();
    listed.into_iter().for_each(|partition| partitions.entry(partition.id).or_default().extend(partition.segments));
    Ok(partitions)
}

impl Segment {
    /// The statistics of the column at `position`, which is in `group`, if there are any.
    pub fn statistics(&self, sections: &Sections, position: u32, group: &str) -> Result<Option<&ColumnStatistics>> {
        let covered = self.covered.get_or_init(|| {
            let blocks = self.blocks.iter().enumerate();
            blocks
                .flat_map(|(number, block)| (0..).zip(&block.columns).map(move |(at, column)| (*column, (number, at))))
                .collect()
        });
        let Some(&(number, at)) = covered.get(&position) else { return Ok(None) };
        let load = || {
            let block = &self.blocks[number];
            let BlockStatistics { columns } =
                sections.message(&self.id.statistics(number, group), required(&block.section)?)?;
            let is_complete = |column: &ColumnStatistics| {
                [column.nulls.len(), column.min.len(), column.max.len()] == [self.chunks; 3]
            };
            ensure(
                columns.len() == block.columns.len() && columns.iter().all(is_complete),
                "statistics do not cover their chunks",
            )?;
            Ok(columns)
        };
        Ok(cached(&self.loaded[number], load)?.get(at))
    }
}
