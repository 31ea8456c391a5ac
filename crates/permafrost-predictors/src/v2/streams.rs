//! Self-describing blocks that are no columns: spelling streams and metadata.

use arrow_array::ArrayRef;
use arrow_schema::DataType;
use permafrost_model::{Level, Result};

use super::arrays::{Flat, read_values};
use super::bytes;
use super::error::CodecError;
use super::limits::{Budget, MAX_PACKING_RATIO};
use super::scope::Scope;
use super::wire::{Put, Reader};

const STREAM_TYPES: [DataType; 2] = [DataType::UInt32, DataType::Binary];

/// Encodes streams, each a `UInt32Array` or a `BinaryArray` without nulls, with their count, types and lengths.
pub fn encode_streams(streams: &[ArrayRef], level: Level) -> Result<Vec<u8>> {
    let (mut out, budget) = (Vec::new(), Budget::default());
    out.put_size(streams.len());
    for stream in streams {
        let kind = STREAM_TYPES.iter().position(|kind| kind == stream.data_type() && stream.null_count() == 0);
        let kind = kind.ok_or(CodecError::Misuse("a stream must be UInt32 or Binary, without nulls"))?;
        out.put_size(stream.len() * 2 + kind);
        Flat::of_values(stream, level, &budget)?.write_alone(&mut out)?;
    }
    Ok(out)
}

/// The inverse of [`encode_streams`].
pub fn decode_streams(bytes: &[u8], budget: &Budget) -> Result<Vec<ArrayRef>> {
    let mut reader = Reader::new(bytes, budget);
    let mut streams = Vec::new();
    for _ in 0..reader.size(bytes.len())? {
        let head = reader.size(usize::MAX)?;
        streams.push(read_values(&mut reader, &STREAM_TYPES[head % 2], head / 2)?);
    }
    reader.finish()?;
    Ok(streams)
}

/// Compresses metadata. It grows by at most 6 bytes, and is padded where it would shrink too much to be believed.
pub fn pack_bytes(bytes: &[u8], level: Level) -> Result<Vec<u8>> {
    Budget::default().spend_text(bytes.len())?;
    let mut out = Vec::new();
    out.put_size(bytes.len());
    bytes::write_metadata(bytes, level, &mut out)?;
    out.resize(out.len().max(bytes.len().div_ceil(MAX_PACKING_RATIO)), 0);
    Ok(out)
}

/// The inverse of [`pack_bytes`]. It refuses to give more than `limit` bytes.
pub fn unpack_bytes(packed: &[u8], limit: usize) -> Result<Vec<u8>> {
    let budget = Budget::default();
    let mut reader = Reader::new(packed, &budget);
    let length = reader.size(usize::MAX)?;
    let limit = limit.min(packed.len().saturating_mul(MAX_PACKING_RATIO));
    if length > limit {
        return Err(CodecError::TooLarge { what: "the unpacked metadata", limit: limit as u64 }.into());
    }
    budget.spend_text(length)?;
    Ok(bytes::read(&mut reader, length, &Scope::default())?)
}
