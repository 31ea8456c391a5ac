//! From an archive to rows, text and files.

mod archive;
mod export;
mod folder;
mod plan;
mod printout;
mod restore;
mod scan;
mod table;
mod thaw;

pub use archive::Archive;
pub use plan::Query;
pub use scan::Scan;
pub use table::TableReader;
pub(crate) use table::batch_of;
pub use thaw::{ThawOptions, ThawReport, thaw, thaw_into};
