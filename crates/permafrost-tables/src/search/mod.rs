//! What a search of text needs to know of encodings and spellings.

mod encoding;
mod sieve;

pub use encoding::Encoding;
pub use sieve::Sieve;
