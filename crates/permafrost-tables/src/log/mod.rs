//! Logs and plain lines: a [`Scheme`] is learned from the first lines, and splits each record into named cells.
//!
//! What lies between a record's cells is its *layout*, which is stored once for all the records that share it.

mod columns;
mod cursor;
mod declared;
pub(crate) mod detect;
pub(crate) mod layout;
mod learn;
mod logfmt;
mod opening;
pub(crate) mod parse;
pub(crate) mod print;
mod record;
mod scheme;
mod steps;
pub(crate) mod time;
mod web;

pub(crate) use opening::Opening;
pub(crate) use scheme::Scheme;
