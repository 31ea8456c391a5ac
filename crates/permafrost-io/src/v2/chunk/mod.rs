//! One chunk: a batch as blocks, and blocks as a batch.

mod decode;
mod encode;
mod stored;

pub use decode::{decode, decode_whole, needed_blocks};
pub use encode::{EncodedChunk, Encoder};
pub use stored::StoredChunk;
