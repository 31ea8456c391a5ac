//! The table archive that you can delete the originals for.
//!
//! [`freeze`] stores folders and tables, and [`append`] adds to them. An [`Archive`] gives them back: as the bytes that came in
//! ([`thaw`]), or as Arrow batches that answer a [`Query`]. [`verify`] and [`repair`] keep an archive sound. A
//! [`Collection`] reads the archives of a folder, a prefix or a glob as one.
//!
//! ```
//! use permafrost::{Archive, FreezeOptions, Keys, Place, Predicate, Query, ThawOptions, freeze, thaw};
//!
//! let folder = tempfile::tempdir()?;
//! let [source, frozen, copy] = ["cores.csv", "cores.permafrost", "copy.csv"].map(|name| folder.path().join(name));
//! std::fs::write(&source, "site;depth\r\nEsker;12,50\r\nPingo;3,25\r\n")?;
//! freeze(vec![Place::from(&source).into()], &Place::from(&frozen), &FreezeOptions::default())?;
//!
//! let archive = Archive::open(&Place::from(&frozen), &Keys::default())?;
//! thaw(&archive, &Place::from(&copy), &ThawOptions::default())?;
//! assert_eq!(std::fs::read(&copy)?, std::fs::read(&source)?);
//!
//! let deep = Query { filter: Some(Predicate::from_sql("depth > 10")?), ..Query::default() };
//! let batches = archive.table(None)?.scan(&deep)?.read_all()?;
//! assert_eq!(batches[0].num_rows(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
mod manual {}

#[cfg(test)]
mod ambient_tests;
pub mod audit;
pub mod catalog;
mod collection;
mod container;
mod diff;
mod error;
mod estimate;
mod fingerprint;
mod grep;
pub mod jzm;
mod keys;
#[cfg(feature = "cloud")]
pub mod kms;
pub mod manifest;
mod names;
mod notice;
mod place;
mod price;
mod progress;
mod read;
mod recovery;
mod relay;
mod repeats;
mod resources;
pub mod retention;
mod secret_files;
mod spool;
mod thaw;
mod tree;
mod verify;
mod write;

pub use collection::{Collection, CollectionTable, CommitJob, Split};
pub use container::{Container, ContainerChoice};
pub use diff::{Change, ColumnChange, Counts, Diff, DiffOptions, FileChange, Side, diff};
pub use error::OperationError;
pub use estimate::{Estimate, EstimateOptions, LevelEstimate, estimate};
pub use grep::{Found, GrepOptions, GrepReport, Line, SearchedFile, grep};
pub use keys::Keys;
pub use notice::Notice;
pub use permafrost_crypto::{Identity, Key, KeyProvider, Keyring, Password, Recipient};
pub use permafrost_filter::{ColumnName, MAX_DEPTH as MAX_FILTER_DEPTH, Operator, Predicate, Value};
pub use permafrost_io::v1::{Codec, Predictor};
pub use permafrost_io::v2::Rekey;
pub use permafrost_model::{
    Cancel, Cancelled, ChunkInfo, ColumnUsage, Damage, Erasure, Error, ErrorKind, Labels, Level, Loss, Quant, Remedy,
    Result, Scalar, Source, Statistics, Summary, Table, Term, Wording, thread_pool, word_message,
};
#[cfg(feature = "cloud")]
pub use permafrost_store::cloud;
pub use permafrost_store::{Access, FileObject, Modified, NewFile, Object, Overwrite, Sink, StoreError, Url};
pub use permafrost_tables::typed::TypedRows;
pub use permafrost_tables::{
    Delimiter, Escape, Format, Header, QuoteMark, TextNotice, TextOptions, TypeHint, display_text, standard_text,
};
pub use place::Place;
pub use price::{Price, YearlyCost};
pub use progress::{Progress, Step};
pub use read::{Archive, Overview, Query, Rows, Scan, ScanTask, TableReader};
pub use recovery::{Salvage, rekey, rekey_to, repair, salvage};
pub use resources::Resources;
pub use secret_files::{KeyKind, SecretFiles, keygen};
pub use thaw::{ThawOptions, ThawReport, thaw, thaw_into};
pub use tree::{FileKind, SOURCE_COLUMN, StoredFile};
pub use verify::{
    FileFault, Held, Shortfall, Verdict, Verified, VerifyOptions, verify, verify_all, verify_each, verify_object,
};
pub use write::{
    AppendOptions, CompactOptions, CompactReport, EraseOptions, EraseReport, EraseTarget, ErasedFile, Fate,
    FolderOptions, FreezeOptions, FreezeReport, Input, LabelOptions, LabelReport, ReadOptions, append, compact, erase,
    freeze, label,
};
