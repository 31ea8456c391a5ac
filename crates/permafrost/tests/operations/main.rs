//! The operations, through the public interface alone.

mod arbitrary;
mod changing_source;
mod checked_text;
mod collections;
mod comparing;
#[cfg(unix)]
mod forged_trees;
mod jobs;
mod metadata;
mod ranking;
mod reads;
mod routes;
mod safekeeping;
mod searching;
#[cfg(unix)]
mod trees;
mod waiting_rows;

use arrow_array::RecordBatch;
use bytes::Bytes;
use permafrost::{FreezeOptions, Input, Place, Result, TypedRows};
use tempfile::TempDir;

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn place(&self, name: &str) -> Place {
        Place::from(&self.0.path().join(name))
    }
}

/// The archive's bytes.
fn frozen(input: Input, options: &FreezeOptions) -> Result<Bytes> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("archive");
    permafrost::freeze(vec![input], &Place::from(&path), options)?;
    Ok(std::fs::read(path)?.into())
}

fn rows_of(batch: &RecordBatch) -> Input {
    let rows = TypedRows { schema: batch.schema(), batches: Box::new([Ok(batch.clone())].into_iter()) };
    Input::Rows { name: "table".into(), rows }
}
