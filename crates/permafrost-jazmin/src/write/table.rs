//! One table while its version is being written: its chunks, then their indexes, statistics and directories.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use arrow_array::ArrayRef;
use permafrost_model::{Level, Result};

use super::indexing::IndexBuilder;
use super::output::Output;
use super::piece::{EncodedChunk, Piece, SortKey, out_of_order};
use super::shape::{self, Shape};
use crate::layout::catalog::{
    Block, BlockStatistics, ColumnStatistics, Definitions, Directory, Group, IndexEntry, Partition, Reference,
    TableEntry,
};
use crate::layout::section::{SectionId, SegmentId};
use crate::layout::wire::differences;
use crate::locks::grant::OwnerDirectory;
use crate::locks::vault::id_text;
use crate::read::{Contents, StoredTable};
use crate::values::column::Column;
use crate::values::key::KeyForm;
use crate::{Codec, IndexKind, JazminError};

pub struct TableDraft {
    pub number: usize,
    /// Without the indexes, and without what is in `added` and `deleted`.
    pub entry: TableEntry,
    pub indexes: Vec<IndexEntry>,
    /// The directories that this version adds, once it has been given its rows.
    pub added: Option<Vec<Partition>>,
    /// Every deleted row, where this version deletes some.
    pub deleted: Option<BTreeSet<u64>>,
    pub is_nested: bool,
    pub is_typed: bool,
    /// The number of directories that each partition had before.
    directories: BTreeMap<Vec<u8>, usize>,
}

impl TableDraft {
    pub fn start(number: usize, name: &str, shape: &Shape, output: &mut Output) -> Result<Self> {
        let groups = shape.groups.iter().map(|group| define(number, group, shape, output)).collect::<Result<_>>()?;
        let entry = TableEntry {
            name: name.into(),
            column_count: shape.columns.len() as u32,
            groups,
            sorted_by: shape.sorted_by.iter().map(|&column| shape.name(column)).collect(),
            partition_by: shape.partition_by.map(|column| shape.name(column)).unwrap_or_default(),
            ..TableEntry::default()
        };
        let is_nested = shape.columns.iter().any(|column| !column.children.is_empty());
        Ok(Self {
            number,
            entry,
            indexes: Vec::new(),
            added: None,
            deleted: None,
            is_nested,
            is_typed: shape.columns.iter().any(Column::is_typed),
            directories: BTreeMap::new(),
        })
    }

    pub fn resume(table: &StoredTable, contents: &Contents) -> Result<Self> {
        let partitions = &table.listing(&contents.sections)?.partitions;
        // An index of an unknown kind cannot be kept up to date.
        let indexes = table.indexes(&contents.sections)?.iter().filter(|index| IndexKind::named(&index.kind).is_some());
        Ok(Self {
            number: table.number,
            entry: TableEntry { indexes: Vec::new(), ..table.entry().clone() },
            indexes: indexes.cloned().collect(),
            added: None,
            deleted: None,
            is_typed: table.columns.iter().any(Column::is_typed),
            is_nested: table.columns.iter().any(|column| !column.children.is_empty()),
            directories: partitions.iter().map(|(id, directories)| (id.clone(), directories.len())).collect(),
        })
    }

    /// Defines anew the groups in which a column is no longer as it was `before`.
    pub fn redefine(&mut self, before: &[Column], shape: &Shape, output: &mut Output) -> Result<()> {
        for (listed, group) in self.entry.groups.iter_mut().zip(&shape.groups) {
            if group.columns.iter().any(|&at| before[at].field != shape.columns[at].field) {
                *listed = define(self.number, group, shape, output)?;
            }
        }
        Ok(())
    }

    /// Gets ready for the rows of append number `append`.
    pub fn begin<'a>(&'a mut self, shape: &'a Shape, output: &'a mut Output, append: u32) -> Result<Session<'a>> {
        if self.added.is_some() {
            return Err(JazminError::Misuse("a table was extended twice in one append").into());
        }
        let indexes = shape.indexes.iter().map(|&(column, kind)| IndexBuilder::new(shape, column, kind)).collect();
        Ok(Session { draft: self, shape, output, append, indexes, segments: BTreeMap::new(), last_key: None })
    }
}

/// A group's entry in the header. The columns of a restricted group go into a section of their own.
fn define(table: usize, group: &shape::Group, shape: &Shape, output: &mut Output) -> Result<Group> {
    let columns: Vec<_> = group.columns.iter().map(|&column| shape.columns[column].definition.clone()).collect();
    let (name, column_count) = (group.name.clone(), columns.len() as u32);
    if !group.is_restricted() {
        return Ok(Group { name, columns, ..Group::default() });
    }
    let definitions = output.message(&SectionId::columns(table, &name), &Definitions { columns })?;
    Ok(Group { name, column_count, definitions: Some(definitions), columns: Vec::new() })
}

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

impl Session<'_> {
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
