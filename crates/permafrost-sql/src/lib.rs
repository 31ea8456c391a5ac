//! SQL over Permafrost archives, on [DataFusion](datafusion).
//!
//! An [`Engine`] answers statements as `permafrost sql` does. An [`ArchiveTable`] is a table for a DataFusion session of
//! your own.
//!
//! ```
//! use datafusion::prelude::SessionContext;
//! use permafrost::{Collection, FreezeOptions, Keys, Place, freeze};
//! use permafrost_sql::{ArchiveTable, Engine};
//!
//! let folder = tempfile::tempdir()?;
//! let [source, frozen] = ["cores.csv", "cores.permafrost"].map(|name| folder.path().join(name));
//! std::fs::write(&source, "site,depth\nEsker,12\nPingo,3\nEsker,7\n")?;
//! freeze(vec![Place::from(&source).into()], &Place::from(&frozen), &FreezeOptions::default())?;
//! let archives = Collection::open(&[Place::from(&frozen)], &Keys::default())?;
//!
//! let mut rows = Engine::open(&archives)?.answer("SELECT site FROM cores WHERE depth > 5")?;
//! assert_eq!(rows.batches.next().unwrap()?.num_rows(), 2);
//!
//! let session = SessionContext::new();
//! session.register_table("cores", std::sync::Arc::new(ArchiveTable::new(archives.table(None)?)))?;
//! let count = async { session.sql("SELECT DISTINCT site FROM cores").await?.count().await };
//! assert_eq!(tokio::runtime::Runtime::new()?.block_on(count)?, 2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod engine;
mod error;
mod table;

pub use datafusion;
pub use engine::{Engine, split_statements};
pub use error::SqlError;
pub use table::ArchiveTable;
