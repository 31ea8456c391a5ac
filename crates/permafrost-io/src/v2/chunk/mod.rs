//! One chunk: a batch as blocks, and those blocks in a file. `borrowing` decodes them.

mod allowance;
mod encode;
mod partial;
mod stored;

pub use allowance::allowance;
pub use encode::{Coded, CodedColumn, EncodedChunk, Encoder, Proved};
pub use partial::{decode_spelling, needed_blocks};
pub use stored::StoredChunk;
