//! The order of writes and syncs by which an append leaves the old version or the new, wherever it stops.

use std::io::{self, Write};

use permafrost_format::v2::Commit;
use permafrost_model::Result;
use permafrost_store::{Appendable, Sink};

/// A sink at the end of an archive. Dropped without a commit, it puts the file back as it was.
pub struct Transaction {
    file: Box<dyn Appendable>,
    /// The length of the file, which an abandoned append makes longer than the archive.
    old_size: u64,
    old_end: u64,
    old_records: [Commit; 2],
    end: u64,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// There is nothing to undo.
    Clean,
    /// The records hold no other length than the old one.
    Writing,
    /// A record may hold the new length.
    Committing,
}

impl Transaction {
    pub fn new(file: Box<dyn Appendable>, old_size: u64, old_end: u64, old_records: [Commit; 2]) -> Self {
        Self { file, old_size, old_end, old_records, end: old_end, stage: Stage::Clean }
    }

    /// Empty records mean that the archive ends where the file does, so they get the old length before it grows.
    fn begin(&mut self) -> Result<()> {
        self.stage = Stage::Writing;
        if self.old_records != [Commit::Length(self.old_end); 2] {
            self.set_records([Commit::Length(self.old_end); 2])?;
        }
        if self.old_size > self.old_end {
            self.file.truncate(self.old_end)?;
        }
        Ok(())
    }

    fn add(&mut self, bytes: &[u8]) -> Result<()> {
        if self.stage == Stage::Clean {
            self.begin()?;
        }
        self.file.write_at(self.end, bytes)?;
        self.end += bytes.len() as u64;
        Ok(())
    }

    /// One at a time, so that a torn write leaves the other intact.
    fn set_records(&mut self, records: [Commit; 2]) -> Result<()> {
        Commit::offsets().into_iter().zip(records).try_for_each(|(offset, record)| {
            self.file.write_at(offset as u64, &record.to_bytes())?;
            self.file.sync()
        })
    }

    fn roll_back(&mut self) -> Result<()> {
        if self.stage == Stage::Committing {
            self.set_records([Commit::Length(self.old_end); 2])?;
        }
        self.file.truncate(self.old_end)?;
        self.file.sync()?;
        self.set_records(self.old_records)
    }
}

impl Write for Transaction {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.add(bytes)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Sink for Transaction {
    fn commit(mut self: Box<Self>) -> Result<()> {
        self.file.sync()?;
        self.stage = Stage::Committing;
        self.set_records([Commit::Length(self.end); 2])?;
        self.stage = Stage::Clean;
        Ok(())
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        // Each step of a roll-back leaves a whole version, so one that fails does no harm.
        if self.stage != Stage::Clean
            && let Err(error) = self.roll_back()
        {
            tracing::warn!("the abandoned append could not be removed: {error}");
        }
    }
}
