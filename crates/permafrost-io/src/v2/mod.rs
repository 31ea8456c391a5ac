//! Format 2: exact, small, self-healing archives, as `docs/format-2.md` specifies them.
//!
//! | To | Use |
//! |---|---|
//! | Write an archive | [`Writer`] |
//! | Read one, healing as it goes | [`Reader`] |
//! | Add rows in place | [`Appender`] |
//! | Record a tree of files beside the tables | [`files`] |
//! | Check or restore its bytes, without a key | [`find_damage`], [`repair()`] |
//! | Save the intact chunks of one that is beyond repair | [`salvage()`] |
//! | Change its keys or labels | [`rekey()`], [`Reseal`] |

mod append;
mod assembler;
mod bloom;
mod borrowing;
mod chunk;
mod draft;
mod error;
pub mod files;
mod listing;
mod reader;
mod repair;
mod repeats;
mod reseal;
mod salvage;
mod schema;
mod sealing;
mod statistics;
mod stripes;
mod summary;
mod transaction;
mod writer;

pub use append::Appender;
pub use error::ArchiveError;
pub use permafrost_format::v2::{Feature, LostRows};
pub use reader::Reader;
pub use repair::{find_damage, repair};
pub use reseal::{Rekey, Reseal, rekey};
pub use salvage::{Salvaged, salvage};
pub use stripes::is_format_2;
pub use writer::{Options, Writer};

#[cfg(test)]
mod tests;
