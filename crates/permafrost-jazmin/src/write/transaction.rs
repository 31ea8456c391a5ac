//! An append in place, which is undone unless it is committed.

use std::io::{self, Write};

use permafrost_model::Result;
use permafrost_store::{Appendable, Sink};

use crate::layout::frame::Preamble;
use crate::read::Version;

pub struct Transaction {
    file: Box<dyn Appendable>,
    flags: u16,
    /// Where the last complete version ends.
    start: u64,
    /// Where the next byte goes, while there is something to undo.
    position: Option<u64>,
}

impl Transaction {
    pub fn new(file: Box<dyn Appendable>, version: &Version) -> Self {
        Self { file, flags: version.preamble.flags, start: version.end, position: None }
    }

    /// The flag is durable before the first new byte, because only with it do readers look behind a torn tail.
    fn begin(&mut self) -> Result<u64> {
        self.position = Some(self.start);
        self.file.truncate(self.start)?;
        self.set_flags(self.flags | Preamble::APPENDED).map(|()| self.start)
    }

    fn set_flags(&mut self, flags: u16) -> Result<()> {
        self.file.write_at(Preamble::FLAGS_OFFSET, &flags.to_le_bytes())?;
        self.file.sync()
    }

    fn undo(&mut self) -> Result<()> {
        self.file.truncate(self.start)?;
        self.file.sync()?;
        self.set_flags(self.flags)
    }
}

impl Write for Transaction {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let position = self.position.map_or_else(|| self.begin(), Ok)?;
        self.file.write_at(position, bytes)?;
        self.position = Some(position + bytes.len() as u64);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(self.file.sync()?)
    }
}

impl Sink for Transaction {
    fn commit(mut self: Box<Self>) -> Result<()> {
        self.file.sync().map(|()| self.position = None)
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        if self.position.is_some() {
            // If this fails too, the tail is torn, and readers fall back on the same version.
            drop(self.undo());
        }
    }
}
