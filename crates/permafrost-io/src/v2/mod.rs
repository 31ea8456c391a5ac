//! Format 2: exact, small, self-healing archives, as `docs/format-2.md` specifies them.

mod assembler;
mod bloom;
mod chunk;
mod draft;
mod error;
mod listing;
mod reader;
mod recent;
mod repair;
mod schema;
mod sealing;
mod statistics;
mod stripes;
mod summary;
mod writer;

pub use error::ArchiveError;
pub use permafrost_format::v2::LostRows;
pub use reader::Reader;
pub use repair::{find_damage, repair};
pub(crate) use stripes::ends_with_mark;
pub use writer::{Options, Writer};

#[cfg(test)]
mod tests;
