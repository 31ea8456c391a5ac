//! Writes a file in the way that costs the kernel least.

use std::fs::File;
use std::io::{self, IoSlice, Write};

/// A write that starts and ends at multiples of this fills a few large pages of the cache, and not many small ones.
const BLOCK_BYTES: u64 = 128 << 10;
/// Room is reserved in steps, since the length that is expected may be a false claim.
const RESERVE_BYTES: u64 = 32 << 20;

/// Adds to the end of a file, and holds back what follows the last whole block until it is flushed.
pub(crate) struct BlockWriter {
    file: File,
    /// The file's length, without `held`.
    written: u64,
    held: Vec<u8>,
    /// The length up to which room has been reserved.
    reserved: u64,
    expected: u64,
}

impl BlockWriter {
    /// For a file that is now `length` bytes long.
    pub(crate) fn new(file: File, length: u64) -> Self {
        Self { file, written: length, held: Vec::new(), reserved: length, expected: 0 }
    }

    pub(crate) fn file(&self) -> &File {
        &self.file
    }

    pub(crate) fn written(&self) -> u64 {
        self.written
    }

    pub(crate) fn expect(&mut self, bytes: u64) {
        self.expected = (self.written + self.held.len() as u64).saturating_add(bytes);
    }

    /// Gives back the room that a failure left unused, unless another writer has added to the file.
    #[cfg(unix)]
    pub(crate) fn release_room(&self) -> io::Result<()> {
        let length = self.file.metadata()?.len();
        if self.reserved > length && length <= self.written { self.file.set_len(length) } else { Ok(()) }
    }

    /// Writes what is held, and then `more`.
    fn send(&mut self, more: &[u8]) -> io::Result<()> {
        let end = self.written + (self.held.len() + more.len()) as u64;
        if end > self.reserved && self.expected > end {
            self.reserved = self.expected.min(end + RESERVE_BYTES);
            reserve(&self.file, self.written..self.reserved);
        }
        let outcome = write_both(&self.file, &self.held, more);
        // After a failure some of it may be in the file, and must not follow a second time.
        self.held.clear();
        self.written = end;
        outcome
    }
}

fn write_both(mut file: &File, first: &[u8], second: &[u8]) -> io::Result<()> {
    let count = match file.write_vectored(&[first, second].map(IoSlice::new)) {
        Err(error) if error.kind() == io::ErrorKind::Interrupted => 0,
        outcome => outcome?,
    };
    file.write_all(&first[count.min(first.len())..])?;
    file.write_all(&second[count.saturating_sub(first.len())..])
}

/// Spares ext4 finding room block by block. Others gain little, and btrfs would no longer compress the file. It is
/// only advice: a write reports a disk that is full.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
fn reserve(file: &File, range: std::ops::Range<u64>) {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{FallocateFlags, FsWord, fallocate, fstatfs};
        const EXT4: FsWord = 0xEF53;
        if fstatfs(file).is_ok_and(|system| system.f_type == EXT4) {
            fallocate(file, FallocateFlags::KEEP_SIZE, range.start, range.end - range.start).ok();
        }
    }
}

impl Write for BlockWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let end = self.written + (self.held.len() + bytes.len()) as u64;
        let (whole, rest) = bytes.split_at(bytes.len().saturating_sub((end % BLOCK_BYTES) as usize));
        if !whole.is_empty() {
            self.send(whole)?;
        }
        self.held.extend_from_slice(rest);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.held.is_empty() { Ok(()) } else { self.send(&[]) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_file_grows_by_whole_blocks_and_ends_as_written_whatever_was_expected() {
        let block = BLOCK_BYTES as usize;
        let lengths = [0, 5, block - 12, 1, 3 * block, block - 1, 0, 77];
        let bytes = Vec::from_iter((0..7 + lengths.iter().sum::<usize>()).map(|at| (at % 251) as u8));
        for expected in [0, 1000, bytes.len() as u64 - 7, u64::MAX] {
            let file = tempfile::NamedTempFile::new().unwrap();
            let (start, mut rest) = bytes.split_at(7);
            std::fs::write(file.path(), start).unwrap();
            let mut writer = BlockWriter::new(File::options().append(true).open(file.path()).unwrap(), 7);
            writer.expect(expected);
            for length in lengths {
                writer.write_all(rest.split_off(..length).unwrap()).unwrap();
                let whole_blocks = (bytes.len() - rest.len()) / block * block;
                assert_eq!(file.path().metadata().unwrap().len(), whole_blocks.max(7) as u64);
            }
            writer.flush().unwrap();
            #[cfg(unix)]
            {
                writer.release_room().unwrap();
                let allocated = std::os::unix::fs::MetadataExt::blocks(&file.path().metadata().unwrap()) * 512;
                assert!(allocated < RESERVE_BYTES / 2, "{allocated}");
            }
            assert_eq!(std::fs::read(file.path()).unwrap(), bytes);
        }
    }
}
