//! Reading all that can be read of a file with bad sectors or a lost tail.

use std::ops::Range;

use permafrost_model::{ErrorKind, Result};
use permafrost_store::Object;

/// The smallest piece that a disk fails in.
const SECTOR_LEN: u64 = 512;

/// Bytes with zeros in place of those that could not be read.
pub struct Scraped {
    pub bytes: Vec<u8>,
    /// The offsets of those zeros in the file.
    pub gaps: Vec<Range<u64>>,
}

/// Reads `range`, whose length the caller has bounded. A failure that is not damage, such as a time-out, is an error.
pub fn scrape(object: &dyn Object, range: Range<u64>) -> Result<Scraped> {
    let mut scraped = Scraped { bytes: Vec::new(), gaps: Vec::new() };
    let end = object.size().clamp(range.start, range.end);
    scraped.read(object, range.start..end)?;
    scraped.skip(end..range.end);
    Ok(scraped)
}

impl Scraped {
    fn read(&mut self, object: &dyn Object, range: Range<u64>) -> Result<()> {
        if range.is_empty() {
            return Ok(());
        }
        match object.read(range.clone()) {
            Ok(bytes) if self.bytes.is_empty() => self.bytes = bytes.into(),
            Ok(bytes) => self.bytes.extend_from_slice(&bytes),
            Err(error) if error.kind() != ErrorKind::Damaged => return Err(error),
            Err(_) => match (range.start / SECTOR_LEN, (range.end - 1) / SECTOR_LEN) {
                (first, last) if first == last => self.skip(range),
                (first, last) => {
                    let middle = (first.midpoint(last) + 1) * SECTOR_LEN;
                    self.read(object, range.start..middle)?;
                    self.read(object, middle..range.end)?;
                }
            },
        }
        Ok(())
    }

    fn skip(&mut self, range: Range<u64>) {
        if !range.is_empty() {
            self.bytes.resize(self.bytes.len() + (range.end - range.start) as usize, 0);
            self.gaps.push(range);
        }
    }
}
