//! The files in a zip file, each as a stream.

use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::sync::Arc;

use flate2::CrcReader;
use flate2::bufread::DeflateDecoder;
use permafrost_model::Result;
use permafrost_store::{Object, ObjectReader};
use zip::{CompressionMethod, ZipArchive};

use crate::Wrapper;
use crate::typed::guard::{Attempt, Guard};
use crate::wrapper::Unwrapped;

/// All are open at once, with some 200 KiB of buffers each.
const MAX_FILES: usize = 1_000;

/// Where macOS puts each file's Finder attributes.
const MAC_ATTRIBUTES: &str = "__MACOSX/";

/// A file in a zip file.
pub struct ZippedFile {
    /// Its path there.
    pub name: String,
    /// Its length, as the zip file claims it.
    pub length: u64,
    /// Its bytes, which fail at their end if their checksum is wrong.
    pub bytes: Box<dyn Read + Send>,
}

/// The files in a zip file, in its order. `None` if it is a workbook, and its files are only parts.
pub fn unzip(object: &Arc<dyn Object>) -> Result<Option<Vec<ZippedFile>>> {
    open_all(object, false)
}

/// The same, also for a workbook or another document.
pub fn zipped_parts(object: &Arc<dyn Object>) -> Result<Vec<ZippedFile>> {
    Ok(open_all(object, true)?.unwrap_or_default())
}

fn open_all(object: &Arc<dyn Object>, opens_documents: bool) -> Result<Option<Vec<ZippedFile>>> {
    let guard = Guard::new("a zip file");
    let watched: Arc<dyn Object> = Arc::new(guard.watch(object.clone()));
    guard.run(|| {
        let mut archive = ZipArchive::new(BufReader::new(ObjectReader::new(watched)))?;
        if !opens_documents
            && ["[Content_Types].xml", "mimetype"].iter().any(|part| archive.index_for_name(part).is_some())
        {
            return Ok(None);
        }
        let mut files = Vec::new();
        for index in 0..archive.len() {
            files.extend(open(object, &mut archive, index)?);
            if files.len() > MAX_FILES {
                return Err(format!("it has more than {MAX_FILES} files; unzip it first").into());
            }
        }
        if files.is_empty() { Err("it has no file".into()) } else { Ok(Some(files)) }
    })
}

/// `None` for an entry that is no file. The library's own readers borrow the archive, so only one could be open.
fn open(
    object: &Arc<dyn Object>,
    archive: &mut ZipArchive<impl Read + Seek>,
    index: usize,
) -> Attempt<Option<ZippedFile>> {
    let entry = archive.by_index_raw(index)?;
    let name = entry.name()?.replace('\\', "/");
    if entry.is_dir() || name.starts_with(MAC_ATTRIBUTES) {
        return Ok(None);
    }
    if entry.encrypted() {
        return Err(format!("{name:?} has a password; unzip it first").into());
    }
    let mut file = ObjectReader::new(object.clone());
    file.seek(SeekFrom::Start(entry.data_start().ok_or("an entry has no data")?))?;
    let stored = Box::new(file.take(entry.compressed_size()));
    let bytes: Box<dyn Read + Send> = match entry.compression() {
        CompressionMethod::STORE => stored,
        CompressionMethod::DEFLATE => Box::new(DeflateDecoder::new(BufReader::new(stored))),
        CompressionMethod::BZIP2 => Wrapper::Bzip2.open(stored)?,
        CompressionMethod::ZSTD => Wrapper::Zstd.open(stored)?,
        CompressionMethod::XZ => Wrapper::Xz.open(stored)?,
        _ => return Err(format!("{name:?} has a kind of compression that cannot be read; unzip it first").into()),
    };
    let checked = Checked { bytes: CrcReader::new(bytes), checksum: entry.crc32() };
    Ok(Some(ZippedFile { name, length: entry.size(), bytes: Box::new(Unwrapped(checked)) }))
}

struct Checked {
    bytes: CrcReader<Box<dyn Read + Send>>,
    checksum: u32,
}

impl Read for Checked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.bytes.read(buffer)?;
        if count == 0 && !buffer.is_empty() && self.bytes.crc().sum() != self.checksum {
            return Err(io::Error::new(io::ErrorKind::InvalidData, "its checksum is wrong"));
        }
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Cursor, Write};

    use bytes::Bytes;
    use zip::ZipWriter;
    use zip::write::SimpleFileOptions;

    use super::*;

    fn texts(file: Vec<u8>) -> Result<Vec<(String, String)>> {
        let files = unzip(&(Arc::new(Bytes::from(file)) as _))?.unwrap_or_default();
        files.into_iter().map(|file| Ok((file.name, io::read_to_string(file.bytes)?))).collect()
    }

    #[test]
    fn each_file_comes_whole_or_not_at_all() {
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        zip.add_directory("d", SimpleFileOptions::default()).unwrap();
        for (name, method) in [
            ("d/a.csv", CompressionMethod::STORE),
            ("__MACOSX/d/._a.csv", CompressionMethod::STORE),
            ("b.csv", CompressionMethod::DEFLATE),
        ] {
            zip.start_file(name, SimpleFileOptions::default().compression_method(method)).unwrap();
            zip.write_all(b"n\n1\n").unwrap();
        }
        let file = zip.finish().unwrap().into_inner();
        assert_eq!(texts(file.clone()).unwrap(), ["d/a.csv", "b.csv"].map(|name| (name.into(), "n\n1\n".into())));
        for at in 0..file.len() {
            assert!(texts(file[..at].to_vec()).is_err(), "{at}");
            let mut damaged = file.clone();
            damaged[at] ^= 4;
            assert!(
                texts(damaged).unwrap_or_default().iter().all(|(name, text)| text == "n\n1\n" || name.len() < 3),
                "{at}"
            );
        }
    }
}
