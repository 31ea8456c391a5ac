//! From inputs to an archive.

mod append;
mod chain;
mod compact;
mod erase;
mod folder;
mod freeze;
mod growing;
mod input;
mod label;
mod lineage;
mod merge;
mod parked;
mod partition;
mod plan;
pub(crate) mod rewrite;
mod rounding;
mod settled;
mod sources;
mod tasks;

pub(crate) use append::{Append, narrow_access};
pub use append::{AppendOptions, append};
pub(crate) use chain::{Chain, Joining};
pub use compact::{CompactOptions, CompactReport, compact};
pub use erase::{EraseOptions, EraseReport, EraseTarget, ErasedFile, Fate, erase};
pub use folder::FolderOptions;
pub(crate) use folder::{Member, Walk};
pub use freeze::{FreezeOptions, FreezeReport, freeze};
pub(crate) use growing::grow;
pub(crate) use input::{Content, Part, Unwrapped};
pub use input::{Input, ReadOptions};
pub use label::{LabelOptions, LabelReport, label};
pub(crate) use parked::spool;
pub(crate) use partition::sort;
pub(crate) use plan::{Budget, ReadPlan};
pub(crate) use settled::Settled;
pub(crate) use tasks::{same_values, task_of};
