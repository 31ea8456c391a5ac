//! One chunk: a batch as blocks, and blocks as a batch.

mod allowance;
mod decode;
mod encode;
mod stored;

pub use allowance::allowance;
pub use decode::{decode, decode_spelling, decode_whole, needed_blocks};
pub use encode::{EncodedChunk, Encoder};
pub use stored::StoredChunk;
