//! Text inputs as chunks: cut at record boundaries, decoded, parsed in parallel, and surveyed for their final types.

mod by_source;
pub(crate) mod charset;
pub(crate) mod checksums;
mod ledger;
pub(crate) mod notes;
pub(crate) mod notice;
pub(crate) mod parsed;
mod pieces;
pub(crate) mod probe;
pub(crate) mod row_counter;
pub(crate) mod setting;
mod split;
pub(crate) mod survey;
pub(crate) mod table;
pub(crate) mod transcode;
