//! JSON Lines and JSON documents: reading them into nested columns, and printing them.

pub(crate) mod embedded;
pub(crate) mod frames;
pub(crate) mod implied;
pub(crate) mod keys;
pub(crate) mod objects;
pub(crate) mod parse;
pub(crate) mod print;
mod repeated_keys;
pub(crate) mod reread;
mod shred;
mod tape;
