//! From an archive to rows and text.

mod archive;
mod chunk;
mod export;
mod joining;
mod outline;
mod overview;
mod plan;
mod printout;
mod restore;
mod row_sets;
mod rows;
mod scan;
mod table;
mod task;

pub use archive::Archive;
pub(crate) use chunk::batch_of;
pub(crate) use joining::settle_doubts;
pub(crate) use outline::{ChunkOutline, Outline};
pub use overview::Overview;
pub use plan::Query;
pub(crate) use row_sets::RowSet;
pub use rows::Rows;
pub use scan::Scan;
pub use table::TableReader;
pub(crate) use table::chunk_places;
pub use task::ScanTask;
