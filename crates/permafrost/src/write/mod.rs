//! From inputs to an archive.

mod append;
mod choice;
mod committed;
mod container;
pub(crate) mod feed;
mod freeze;
pub(crate) mod input;
mod merge;
mod parked;
mod partition;
mod reshape;
mod settled;
pub(crate) mod sources;

pub use append::{AppendOptions, append};
pub use choice::ContainerChoice;
pub use container::Container;
pub(crate) use feed::spool;
pub use freeze::{FreezeOptions, FreezeReport, freeze};
pub use input::{Input, ReadOptions};
