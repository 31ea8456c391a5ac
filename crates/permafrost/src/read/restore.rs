//! Gives back a text source's own bytes.

use std::io::Write;

use permafrost_model::{Result, map_in_order};
use permafrost_tables::Text;

use super::TableReader;
use super::printout::Printout;
use crate::OperationError;
use crate::fingerprint::Fingerprint;

impl TableReader {
    /// Writes the bytes of the [exact](permafrost_model::Source::exact) source at this position, and checks them
    /// against its stored length and digest.
    pub fn restore(&self, source: usize, out: &mut dyn Write) -> Result<()> {
        self.archive.check_readable()?;
        let (fingerprint, progress) = (Fingerprint::default(), &self.archive.resources.progress);
        let expected = &self.table().sources[source];
        progress.begin("thawing", Some(expected.bytes));
        // Chunks are in the order of their sources.
        let chunks = self.chunks()?;
        let own = chunks.partition_point(|chunk| chunk.source < source)
            ..chunks.partition_point(|chunk| chunk.source <= source);
        let decode = |chunk| {
            Text::of_source(&self.read_whole(chunk)?)
                .and_then(Printout::begin)
                .map_err(|error| self.archive.locate(error))
        };
        map_in_order(own.map(Ok), self.window()?, decode, |printout| {
            printout.finish(|part| {
                fingerprint.add(part);
                progress.advance(part.len() as u64);
                Ok(out.write_all(part)?)
            })
        })?;
        if fingerprint.get() != (expected.bytes, expected.sha256) {
            return Err(self.archive.locate(OperationError::DigestDiffers(expected.name.clone()).into()));
        }
        Ok(())
    }
}
