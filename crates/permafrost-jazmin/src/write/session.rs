//! Writes a table's new rows: its chunks, then their indexes, statistics and directories.

use std::collections::{BTreeMap, HashSet};

use arrow_array::ArrayRef;
use permafrost_model::{Level, Result};

use super::indexing::IndexBuilder;
use super::output::Output;
use super::piece::{EncodedChunk, Piece, SortKey, out_of_order};
use super::shape::Shape;
use super::table::TableDraft;
use crate::layout::catalog::{Block, BlockStatistics, ColumnStatistics, Directory, Partition, Reference};
use crate::layout::section::SegmentId;
use crate::layout::wire::differences;
use crate::locks::grant::OwnerDirectory;
use crate::locks::vault::id_text;
use crate::values::key::KeyForm;
use crate::{Codec, JazminError};

/// Takes a table's new rows, in order.
pub struct Session<'a> {
    draft: &'a mut TableDraft,
    shape: &'a Shape,
    output: &'a mut Output,
    append: u32,
    indexes: Vec<IndexBuilder>,
    /// By the partition's name.
    segments: BTreeMap<String, SegmentDraft>,
    last_key: Option<SortKey<'static>>,
}

/// The new chunks of one partition.
struct SegmentDraft {
    id: SegmentId,
    partition: Vec<u8>,
    ordinals: Vec<u64>,
    first_rows: Vec<u64>,
    rows: Vec<u32>,
    parts: Vec<Reference>,
    statistics: Vec<ColumnStatistics>,
}

impl<'a> Session<'a> {
    /// Gets ready for the rows of append number `append`.
    pub fn new(draft: &'a mut TableDraft, shape: &'a Shape, output: &'a mut Output, append: u32) -> Result<Self> {
        if draft.added.is_some() {
            return Err(JazminError::Misuse("a table was extended twice in one append").into());
        }
        let indexes = shape.indexes.iter().map(|&(column, kind)| IndexBuilder::new(shape, column, kind)).collect();
        Ok(Self { draft, shape, output, append, indexes, segments: BTreeMap::new(), last_key: None })
    }

    pub fn compression(&self) -> (Codec, Level) {
        self.output.compression
    }

    /// The new rows must not sort before the last of these, which are given as the table's sort columns.
    pub fn follow(&mut self, earlier: Option<Vec<ArrayRef>>) {
        let last = |(&column, values): (&usize, &ArrayRef)| {
            let cell = values.slice(values.len() - 1, 1);
            KeyForm::of_rows(self.shape.columns[column].kind, &cell).next().flatten().map(KeyForm::into_owned)
        };
        self.last_key = earlier.map(|earlier| self.shape.sorted_by.iter().zip(&earlier).map(last).collect());
    }

    pub fn add(&mut self, Piece { rows, chunks }: Piece) -> Result<()> {
        let Some(first_key) = rows.keys(self.shape, &self.shape.sorted_by).next() else { return Ok(()) };
        if self.last_key.as_ref().is_some_and(|last| *last > first_key) {
            return Err(out_of_order(self.shape));
        }
        self.follow(Some(self.shape.sorted_by.iter().map(|&column| rows.columns[column].clone()).collect()));
        IndexBuilder::add_to_each(&mut self.indexes, &rows, self.draft.entry.rows)?;
        chunks.into_iter().try_for_each(|chunk| self.add_chunk(chunk))
    }

    fn add_chunk(&mut self, chunk: EncodedChunk) -> Result<()> {
        let TableDraft { number, entry, directories, .. } = &mut *self.draft;
        let segment = self.segments.entry(chunk.partition).or_insert_with_key(|name| {
            let partition = self.output.vault.id_of(name);
            SegmentDraft {
                id: SegmentId {
                    table: *number,
                    partition: id_text(&partition),
                    number: directories.get(&partition).copied().unwrap_or(0),
                },
                partition,
                ordinals: Vec::new(),
                first_rows: Vec::new(),
                rows: Vec::new(),
                parts: Vec::new(),
                statistics: vec![ColumnStatistics::default(); self.shape.columns.len()],
            }
        });
        for (group, part) in self.shape.groups.iter().zip(&chunk.parts) {
            segment.parts.push(self.output.packed(&segment.id.chunk_part(entry.chunks.into(), &group.name), part)?);
        }
        segment.ordinals.push(entry.chunks.into());
        segment.first_rows.push(entry.rows);
        segment.rows.push(chunk.rows);
        chunk
            .statistics
            .into_iter()
            .zip(&mut segment.statistics)
            .for_each(|(measured, column)| measured.add_to(column));
        entry.rows += u64::from(chunk.rows);
        entry.chunks = entry.chunks.checked_add(1).ok_or(JazminError::TooLarge("a table has too many chunks"))?;
        Ok(())
    }

    pub fn finish(self, owner: &mut OwnerDirectory) -> Result<()> {
        let Self { draft, shape, output, append, indexes, segments, .. } = self;
        if append == 0 || !segments.is_empty() {
            for index in indexes {
                draft.indexes.push(index.write(shape, draft.number, append, output)?);
            }
        }
        let known: HashSet<&String> = owner.partitions.iter().collect();
        let new: Vec<String> = segments.keys().filter(|name| !known.contains(name)).cloned().collect();
        owner.partitions.extend(new);
        draft.added = Some(segments.into_values().map(|segment| segment.write(shape, output)).collect::<Result<_>>()?);
        Ok(())
    }
}

impl SegmentDraft {
    fn write(mut self, shape: &Shape, output: &mut Output) -> Result<Partition> {
        let mut blocks = Vec::new();
        for group in &shape.groups {
            // A shared file has many partitions, and a block for each of their columns would be too many.
            let width = if output.vault.is_shared() { group.columns.len().max(1) } else { 1 };
            for covered in group.columns.chunks(width) {
                let columns = covered.iter().map(|&column| std::mem::take(&mut self.statistics[column])).collect();
                let section =
                    output.message(&self.id.statistics(blocks.len(), &group.name), &BlockStatistics { columns })?;
                blocks.push(Block {
                    columns: covered.iter().map(|&column| column as u32).collect(),
                    section: Some(section),
                });
            }
        }
        let (offset_steps, lengths, digests) = Reference::to_lists(&self.parts);
        let (ordinal_steps, first_row_steps) = (differences(self.ordinals), differences(self.first_rows));
        let directory =
            Directory { ordinal_steps, first_row_steps, rows: self.rows, offset_steps, lengths, digests, blocks };
        Ok(Partition { id: self.partition, segments: vec![output.message(&self.id.directory(), &directory)?] })
    }
}
