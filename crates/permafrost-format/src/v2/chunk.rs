//! The head of a chunk: all that it takes to find, check and decode the chunk's blocks without the catalog.

use super::feature::{put_frame_features, take_frame_features};
use super::{Cursor, Digest, Feature, Features, Fingerprint, LayoutError, Put, Record};

/// The payload of a chunk's frame.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChunkHead {
    /// The frame's offset in the file, by which salvage tells it from one in an archive that is stored in a cell.
    pub offset: u64,
    /// The table's position in the catalog.
    pub table: usize,
    /// The position of the chunk's source among the table's.
    pub source: usize,
    /// The number of the table's rows before this chunk.
    pub first_row: u64,
    /// A [`ChunkLayout`], compressed.
    pub packed_layout: Vec<u8>,
}

/// The part of a head that does not depend on the chunk's place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChunkLayout {
    /// The number of rows.
    pub rows: u64,
    /// The chunk's own schema.
    pub schema: Vec<u8>,
    /// The blocks, in the order in which those that are not inline follow the frame.
    pub blocks: Vec<BlockEntry>,
    /// The block that spells whole records. The chunk has a spelling exactly when it has this.
    pub spelling: Option<usize>,
    /// One for each field of the schema. Column `n` is in block `n`.
    pub columns: Vec<ColumnEntry>,
    /// What a reader must understand to decode the chunk.
    pub features: Features,
    /// Present exactly with [`Feature::BorrowedRows`]. The block after the columns' then says where each row is from.
    pub lineage: Option<Lineage>,
}

/// What a chunk that borrows rows needs of other chunks.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lineage {
    /// How many versions its rows have been through. Only writers use it, to keep chains short.
    pub generation: u32,
    /// Every earlier chunk through which its rows come, each after those that it borrows from in turn.
    pub lenders: Vec<Lender>,
}

/// An earlier chunk of the same table, or a chunk of an earlier table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lender {
    /// That of its head, which names it even where the catalog is lost.
    pub fingerprint: Fingerprint,
    /// The number of its rows.
    pub rows: u32,
}

impl Lineage {
    /// Bounds what one read fetches. A chain of 14 versions has room for three chunks of each.
    pub const MAX_LENDERS: usize = 48;
}

/// What a column needs besides its block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ColumnEntry {
    /// The columns that must be decoded first.
    pub parents: Vec<usize>,
    /// The block that holds its Bloom filter.
    pub filter: Option<usize>,
}

/// A block, or the way to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BlockEntry {
    /// Too small to be worth a digest and a request of its own.
    Inline(Vec<u8>),
    /// After the frame.
    Stored {
        /// The stored length.
        length: u64,
        /// The digest of the stored bytes.
        digest: Digest,
    },
}

impl ChunkLayout {
    /// The chunks that it cannot be read without.
    pub fn lenders(&self) -> &[Lender] {
        self.lineage.as_ref().map_or(&[], |lineage| &lineage.lenders)
    }

    /// The length of the blocks after the frame.
    pub fn stored_len(&self) -> u64 {
        self.blocks.iter().map(BlockEntry::stored_len).fold(0, u64::saturating_add)
    }
}

impl BlockEntry {
    /// The bytes that it takes after the frame.
    pub fn stored_len(&self) -> u64 {
        match self {
            Self::Inline(_) => 0,
            Self::Stored { length, .. } => *length,
        }
    }
}

impl Record for ChunkHead {
    const NAME: &'static str = "chunk head";

    fn put(&self, out: &mut Vec<u8>) {
        out.put_varint(self.offset);
        out.put_size(self.table);
        out.put_size(self.source);
        out.put_varint(self.first_row);
        out.put_bytes(&self.packed_layout);
    }

    fn take(input: &mut Cursor<'_>) -> Result<Self, LayoutError> {
        Ok(Self {
            offset: input.varint()?,
            table: input.varint()?,
            source: input.varint()?,
            first_row: input.varint()?,
            packed_layout: input.bytes()?.to_vec(),
        })
    }
}

impl Record for ChunkLayout {
    const NAME: &'static str = "chunk layout";

    fn put(&self, out: &mut Vec<u8>) {
        let put_block = |block: Option<usize>, out: &mut Vec<u8>| out.put_size(block.map_or(0, |index| index + 1));
        out.put_varint(self.rows);
        out.put_bytes(&self.schema);
        put_block(self.spelling, out);
        out.put_list(&self.columns, |column, out| {
            out.put_list(&column.parents, |parent, out| out.put_size(*parent));
            put_block(column.filter, out);
        });
        out.put_list(&self.blocks, BlockEntry::put);
        put_frame_features(&self.features, out);
        self.lineage.iter().for_each(|lineage| lineage.put(out));
    }

    fn take(input: &mut Cursor<'_>) -> Result<Self, LayoutError> {
        let take_block = |input: &mut Cursor<'_>| input.varint().map(|number: usize| number.checked_sub(1));
        let mut layout = Self {
            rows: input.varint()?,
            schema: input.bytes()?.to_vec(),
            spelling: take_block(input)?,
            columns: input
                .list(|input| Ok(ColumnEntry { parents: input.list(Cursor::varint)?, filter: take_block(input)? }))?,
            blocks: input.list(BlockEntry::take)?,
            features: take_frame_features(input)?,
            lineage: None,
        };
        if layout.features.contains(&Feature::BorrowedRows) {
            layout.lineage = Some(Lineage::take(input)?);
        }
        let Self { columns, blocks, spelling, lineage, .. } = &layout;
        let consistent = columns.len() + usize::from(lineage.is_some()) <= blocks.len()
            && columns.iter().flat_map(|column| &column.parents).all(|parent| *parent < columns.len())
            && columns.iter().filter_map(|column| column.filter).chain(*spelling).all(|block| block < blocks.len());
        consistent.then_some(layout).ok_or_else(|| input.malformed())
    }
}

impl Record for Lineage {
    const NAME: &'static str = "list of lenders";

    fn put(&self, out: &mut Vec<u8>) {
        out.put_varint(self.generation.into());
        out.put_list(&self.lenders, |lender, out| {
            out.extend(lender.fingerprint);
            out.put_varint(lender.rows.into());
        });
    }

    fn take(input: &mut Cursor<'_>) -> Result<Self, LayoutError> {
        let generation = input.varint()?;
        let lenders = input.list(|input| Ok(Lender { fingerprint: input.array()?, rows: input.varint()? }))?;
        (lenders.len() <= Self::MAX_LENDERS).then_some(Self { generation, lenders }).ok_or_else(|| input.malformed())
    }
}

impl Record for BlockEntry {
    const NAME: &'static str = "block entry";

    fn put(&self, out: &mut Vec<u8>) {
        match self {
            Self::Inline(bytes) => {
                out.put_size(bytes.len() << 1);
                out.extend(bytes);
            }
            Self::Stored { length, digest } => {
                out.put_varint(length << 1 | 1);
                out.extend(digest);
            }
        }
    }

    fn take(input: &mut Cursor<'_>) -> Result<Self, LayoutError> {
        let code: u64 = input.varint()?;
        Ok(match code & 1 {
            0 => Self::Inline(input.slice(usize::try_from(code >> 1).unwrap_or(usize::MAX))?.to_vec()),
            _ => Self::Stored { length: code >> 1, digest: input.array()? },
        })
    }
}
