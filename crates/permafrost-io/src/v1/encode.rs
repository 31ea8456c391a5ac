//! One chunk's columns to stored bytes, proved by decoding them again.

use arrow_array::Array;
use arrow_buffer::BooleanBuffer;
use permafrost_crypto::Cipher;
use permafrost_format::v1::{IndexEntry, NO_PARTITION, Payload, frame};
use permafrost_model::{Result, SettledChunk, Statistics};

use super::decode::{BINDING, StoredChunk, binding};
use super::error::in_column;
use super::layout::Layout;
use super::{ContainerError, MAX_PLAIN_BYTES, Options, bounds, partition_keys};

/// What all the chunks of an archive have in common.
pub(super) struct Encoder<'a> {
    pub layout: &'a Layout,
    pub options: &'a Options,
    pub cipher: Option<&'a Cipher>,
    /// The positions of the columns that get partition keys.
    pub keyed: Vec<usize>,
    /// The positions of the columns that get bounds.
    pub bounded: Vec<usize>,
}

impl Encoder<'_> {
    /// The chunk's frame, and an index entry for it as if it were the first.
    pub fn encode(&self, number: usize, chunk: &dyn SettledChunk) -> Result<(Vec<u8>, IndexEntry)> {
        let packed = self.options.codec.compress(&self.payload(number, chunk)?, self.options.level)?;
        let data = match self.cipher {
            Some(cipher) => cipher.seal(&packed, &[])?,
            None => packed,
        };
        let mut entry = self.describe(number, chunk)?;
        let frame = frame(&data, &mut entry)?;
        let all: Vec<_> = (0..self.layout.columns.len()).collect();
        chunk.check(&StoredChunk { number, entry: &entry, frame: &frame }.decode(self.layout, self.cipher, &all)?)?;
        Ok((frame, entry))
    }

    fn payload(&self, number: usize, chunk: &dyn SettledChunk) -> Result<Vec<u8>> {
        let mut parts = Vec::new();
        for (position, (column, array)) in self.layout.columns.iter().zip(chunk.columns().columns()).enumerate() {
            let values = match column.encoding.predictor().is_text() {
                true => column.encoding.encode(&chunk.text(position)?),
                false => column.encoding.encode(array),
            };
            parts.push((column.name.as_str(), values.map_err(in_column(&column.name))?));
            if let Some(name) = &column.validity
                && let Some(nulls) = array.logical_nulls().filter(|nulls| nulls.null_count() > 0)
            {
                // Packed anew, so that no bit from beyond a slice is stored.
                let bitmap = BooleanBuffer::from_iter(nulls.iter());
                parts.push((name, bitmap.values()[..nulls.len().div_ceil(8)].to_vec()));
            }
        }
        parts.extend(self.cipher.map(|_| (BINDING, binding(self.layout, number))));
        let plain = Payload(parts.iter().map(|(name, values)| (*name, values.as_slice())).collect()).to_bytes()?;
        if plain.len() > MAX_PLAIN_BYTES {
            return Err(ContainerError::LargeChunk(MAX_PLAIN_BYTES as u64).into());
        }
        Ok(plain)
    }

    fn describe(&self, chunk_id: usize, chunk: &dyn SettledChunk) -> Result<IndexEntry> {
        let batch = chunk.columns();
        let (row_end, part_col) = (batch.num_rows() as i64 - 1, NO_PARTITION.into());
        let mut entry = IndexEntry { chunk_id, row_end, part_col, ..IndexEntry::default() };
        for &position in &self.bounded {
            entry.bounds.insert(position, bounds::to_bounds(Statistics::of(batch.column(position))));
        }
        // In reverse, so that the first column with a key ends up in `part_col`.
        for &position in self.keyed.iter().rev() {
            if let Some(key) = partition_keys::key_for(&chunk.text(position)?) {
                let name = &self.layout.columns[position].name;
                entry.partition_keys.insert(name.clone(), key.clone());
                (entry.part_col, entry.part_key) = (name.clone(), key);
            }
        }
        Ok(entry)
    }
}
