//! Byte ranges in, atomic writes out. This crate never knows what the bytes mean.
//!
//! With the `cloud` feature, a [`Url`] does the same in S3, Google Cloud Storage and Azure Blob Storage.
//!
//! ```
//! use std::io::Write;
//! use permafrost_store::{Access, FileObject, NewFile, Object, Overwrite, Sink};
//!
//! let folder = tempfile::tempdir()?;
//! let path = folder.path().join("greeting");
//! let mut file = Box::new(NewFile::create(&path, Overwrite::No, Access::default())?);
//! file.write_all(b"hello, ice")?;
//! assert!(!path.exists());
//! file.commit()?;
//! assert_eq!(FileObject::open(&path)?.read(7..10)?, "ice");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod access;
mod block_writer;
mod cached_ends;
#[cfg(feature = "cloud")]
pub mod cloud;
mod durable;
mod error;
mod file;
mod locked_file;
mod memory;
mod new_file;
#[cfg(not(feature = "cloud"))]
mod no_cloud;
mod object;
mod positioned;
mod restoring;
mod sink;
mod url;

pub use access::Access;
pub use cached_ends::CachedEnds;
pub use durable::create_folders;
pub use error::StoreError;
pub use file::FileObject;
pub use locked_file::{Appendable, LockedFile};
pub use memory::{LoggedObject, MemorySink};
pub use new_file::{NewFile, Overwrite};
pub use object::{HEAD_LEN, Object, ObjectReader};
pub use restoring::{Attributes, FolderWriter, Modified};
pub use sink::{Sink, StreamSink, standard_output};

pub use crate::url::{Listed, Scheme, Url};
