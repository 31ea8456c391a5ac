//! The catalog: the archive's labels and tables, and where their chunks are.

use std::ops::Range;

use permafrost_model::{Erasure, Labels, Level, Loss, Quant, Source};

use super::feature::{put_frame_features, take_frame_features};
use super::{Cursor, Feature, Features, FrameRef, LayoutError, Put, Record};

const LEVELS: [Level; 3] = [Level::Fast, Level::Default, Level::Max];
const QUANTS: [Quant; 4] = [Quant::None, Quant::High, Quant::Medium, Quant::Low];

/// Describes one version of an archive.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Catalog {
    /// What the writer said about the archive.
    pub labels: Labels,
    /// The level at which it was frozen.
    pub level: Level,
    /// The names of the columns that have Bloom filters.
    pub indexes: Vec<String>,
    /// The tables.
    pub tables: Vec<TableEntry>,
    /// What salvage could not recover.
    pub lost: Vec<LostRows>,
    /// The features that its schemas use, which add no fields.
    pub declared: Features,
    /// The fields that a later release added. A reader can do without them, but a writer cannot keep them true.
    pub later_fields: Vec<u8>,
}

/// A table in the catalog.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TableEntry {
    /// Its name.
    pub name: String,
    /// The number of rows.
    pub rows: u64,
    /// The schema that readers see.
    pub schema: Vec<u8>,
    /// One for each field of that schema.
    pub usage: Vec<Usage>,
    /// The columns that were rounded.
    pub losses: Vec<Loss>,
    /// The columns by which rows were grouped.
    pub partitioned_by: Vec<String>,
    /// The distinct schemas of its chunks, each as counted bytes.
    pub chunk_schemas: Log,
    /// Its [`Source`]s.
    pub sources: Log,
    /// Its [`ChunkEntry`]s.
    pub chunks: Log,
    /// The statistics of each chunk, as counted bytes.
    pub statistics: Log,
    /// The [`DateRun`](super::DateRun)s of its sources.
    pub source_dates: Log,
}

/// How a column is stored, for people to read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// The encoding of most of its bytes.
    pub encoding: String,
    /// The length of its blocks.
    pub bytes: u64,
}

/// A list of records that only grows. The older ones may sit in pages, which an append never writes again.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Log {
    /// The older records.
    pub pages: Vec<Page>,
    /// The number of newer records.
    pub inline_count: usize,
    /// Those records, back to back.
    pub inline: Vec<u8>,
}

/// A frame of records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Page {
    /// How many.
    pub count: usize,
    /// Where.
    pub frame: FrameRef,
}

/// A chunk in the catalog.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ChunkEntry {
    /// The frame of its head.
    pub head: FrameRef,
    /// The length of the blocks after that frame.
    pub blocks_len: u64,
    /// The number of rows.
    pub rows: u64,
    /// Its position among the table's sources.
    pub source: usize,
    /// Its position among the table's chunk schemas.
    pub schema: usize,
}

/// Rows that a salvage lacks, counted from 0 in the archive that was salvaged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LostRows {
    /// The table's position.
    pub table: usize,
    /// The first lost row.
    pub start: u64,
    /// The row after the last. `None` where the catalog was lost too, so that any number of rows may have followed.
    pub end: Option<u64>,
}

impl Catalog {
    /// The features that it takes to read this catalog.
    pub fn features(&self) -> Features {
        let has_dates = self.tables.iter().any(|table| table.source_dates.count() > 0);
        let for_fields =
            [has_dates.then_some(Feature::SourceDates), self.labels.erasures.first().map(|_| Feature::Erasures)];
        self.declared.iter().copied().chain(for_fields.into_iter().flatten()).collect()
    }
}

impl Record for Catalog {
    const NAME: &'static str = "catalog";

    fn put(&self, out: &mut Vec<u8>) {
        out.put_signed(self.labels.created);
        out.put_bytes(&self.labels.comment);
        out.put_varint(self.labels.retention_days.into());
        out.push(QUANTS.iter().take_while(|quant| **quant != self.labels.quant).count() as u8);
        out.push(LEVELS.iter().take_while(|level| **level != self.level).count() as u8);
        out.put_list(&self.indexes, |name, out| out.put_bytes(name));
        out.put_list(&self.tables, TableEntry::put);
        out.put_list(&self.lost, |lost, out| {
            out.put_size(lost.table);
            out.put_varint(lost.start);
            out.put_varint(lost.end.map_or(0, |end| end.saturating_add(1)));
        });
        let features = self.features();
        put_frame_features(&features, out);
        if features.contains(&Feature::SourceDates) {
            self.tables.iter().for_each(|table| table.source_dates.put(out));
        }
        if features.contains(&Feature::Erasures) {
            out.put_list(&self.labels.erasures, |erasure, out| {
                out.put_signed(erasure.time);
                out.put_varint(erasure.rows);
                out.put_varint(erasure.files);
            });
        }
        out.extend(&self.later_fields);
    }

    fn take(input: &mut Cursor<'_>) -> Result<Self, LayoutError> {
        let mut catalog = Self {
            labels: Labels {
                created: input.signed()?,
                comment: input.text()?,
                retention_days: input.varint()?,
                quant: input.choice(&QUANTS)?,
                erasures: Vec::new(),
            },
            level: input.choice(&LEVELS)?,
            indexes: input.list(Cursor::text)?,
            tables: input.list(TableEntry::take)?,
            lost: input.list(|input| {
                Ok(LostRows {
                    table: input.varint()?,
                    start: input.varint()?,
                    end: input.varint::<u64>()?.checked_sub(1),
                })
            })?,
            declared: take_frame_features(input)?,
            later_fields: Vec::new(),
        };
        if catalog.declared.remove(&Feature::SourceDates) {
            for table in &mut catalog.tables {
                table.source_dates = Log::take(input)?;
            }
        }
        if catalog.declared.remove(&Feature::Erasures) {
            catalog.labels.erasures = input
                .list(|input| Ok(Erasure { time: input.signed()?, rows: input.varint()?, files: input.varint()? }))?;
        }
        catalog.later_fields = input.slice(input.rest().len())?.to_vec();
        Ok(catalog)
    }
}

impl Record for TableEntry {
    const NAME: &'static str = "table entry";

    fn put(&self, out: &mut Vec<u8>) {
        out.put_bytes(&self.name);
        out.put_varint(self.rows);
        out.put_bytes(&self.schema);
        out.put_list(&self.usage, |usage, out| {
            out.put_bytes(&usage.encoding);
            out.put_varint(usage.bytes);
        });
        out.put_list(&self.losses, |loss, out| {
            out.put_bytes(&loss.column);
            out.extend(loss.max_error.to_le_bytes());
        });
        out.put_list(&self.partitioned_by, |name, out| out.put_bytes(name));
        [&self.chunk_schemas, &self.sources, &self.chunks, &self.statistics].into_iter().for_each(|log| log.put(out));
    }

    fn take(input: &mut Cursor<'_>) -> Result<Self, LayoutError> {
        Ok(Self {
            name: input.text()?,
            rows: input.varint()?,
            schema: input.bytes()?.to_vec(),
            usage: input.list(|input| Ok(Usage { encoding: input.text()?, bytes: input.varint()? }))?,
            losses: input
                .list(|input| Ok(Loss { column: input.text()?, max_error: f64::from_le_bytes(input.array()?) }))?,
            partitioned_by: input.list(Cursor::text)?,
            chunk_schemas: Log::take(input)?,
            sources: Log::take(input)?,
            chunks: Log::take(input)?,
            statistics: Log::take(input)?,
            source_dates: Log::default(),
        })
    }
}

impl Log {
    /// Adds a record.
    pub fn push(&mut self, record: &impl Record) {
        record.put(&mut self.inline);
        self.inline_count += 1;
    }

    /// The number of records.
    pub fn count(&self) -> usize {
        self.pages.iter().fold(self.inline_count, |sum, page| sum.saturating_add(page.count))
    }

    /// The page of a record, or `None` for an inline one, and its position there.
    pub fn locate(&self, mut record: usize) -> (Option<usize>, usize) {
        for (index, page) in self.pages.iter().enumerate() {
            match record.checked_sub(page.count) {
                Some(later) => record = later,
                None => return (Some(index), record),
            }
        }
        (None, record)
    }
}

impl Record for Log {
    const NAME: &'static str = "catalog list";

    fn put(&self, out: &mut Vec<u8>) {
        out.put_list(&self.pages, |page, out| {
            out.put_size(page.count);
            page.frame.put(out);
        });
        out.put_size(self.inline_count);
        out.put_bytes(&self.inline);
    }

    fn take(input: &mut Cursor<'_>) -> Result<Self, LayoutError> {
        Ok(Self {
            pages: input.list(|input| Ok(Page { count: input.varint()?, frame: FrameRef::take(input)? }))?,
            inline_count: input.varint()?,
            inline: input.bytes()?.to_vec(),
        })
    }
}

impl ChunkEntry {
    /// The place of the head and the blocks in the content.
    pub fn range(&self) -> Range<u64> {
        self.head.position..self.head.range().end.saturating_add(self.blocks_len)
    }
}

impl Record for ChunkEntry {
    const NAME: &'static str = "list of chunks";

    fn put(&self, out: &mut Vec<u8>) {
        self.head.put(out);
        out.put_varint(self.blocks_len);
        out.put_varint(self.rows);
        out.put_size(self.source);
        out.put_size(self.schema);
    }

    fn take(input: &mut Cursor<'_>) -> Result<Self, LayoutError> {
        Ok(Self {
            head: FrameRef::take(input)?,
            blocks_len: input.varint()?,
            rows: input.varint()?,
            source: input.varint()?,
            schema: input.varint()?,
        })
    }
}

/// Without its date, which [`TableEntry::source_dates`] holds.
impl Record for Source {
    const NAME: &'static str = "list of sources";

    fn put(&self, out: &mut Vec<u8>) {
        out.put_bytes(&self.name);
        out.put_bytes(&self.format);
        out.put_varint(self.bytes);
        out.extend(self.sha256);
        out.put_varint(self.rows);
        out.put_varint(self.other_lines);
        out.push(self.exact.into());
        out.put_bytes(&self.notes);
    }

    fn take(input: &mut Cursor<'_>) -> Result<Self, LayoutError> {
        Ok(Self {
            name: input.text()?,
            format: input.text()?,
            bytes: input.varint()?,
            sha256: input.array()?,
            rows: input.varint()?,
            other_lines: input.varint()?,
            exact: input.flag()?,
            notes: input.bytes()?.to_vec(),
            stored: None,
        })
    }
}

/// Counted bytes, for the records whose inside takes Arrow's types to read.
impl Record for Vec<u8> {
    const NAME: &'static str = "catalog list";

    fn put(&self, out: &mut Vec<u8>) {
        out.put_bytes(self);
    }

    fn take(input: &mut Cursor<'_>) -> Result<Self, LayoutError> {
        Ok(input.bytes()?.to_vec())
    }
}
