//! gzip and zip files, taken apart into their content and a recipe that rebuilds them bit for bit.
//!
//! The content is that of all members, one after another. It can be read without the recipe.

#[cfg(feature = "preflate")]
mod corrections;
#[cfg(feature = "preflate")]
mod opening;
mod rebuild;
mod recipe;

use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

use flate2::bufread::DeflateDecoder;
use permafrost_model::Result;
use permafrost_store::{Object, ObjectReader};

pub use self::rebuild::rebuild;
pub use self::recipe::{is_gzip, named_members};

/// Each read of an object may be a request.
const BUFFER_BYTES: usize = 256 << 10;

/// A gzip or zip file that has been taken apart.
pub struct Opened {
    /// What it takes, beside the content, to rebuild the file.
    pub recipe: Vec<u8>,
    /// Where the content lies in the file.
    pub members: Members,
}

/// The members of a file, in order.
#[derive(Clone, Debug, Default)]
pub struct Members(Arc<[Member]>);

/// One member of a zip or gzip file.
#[derive(Clone, Debug)]
pub struct Member {
    /// Its path. Empty in gzip, and where it could not be unpacked.
    pub name: Vec<u8>,
    /// Its place in the content.
    pub content: Range<u64>,
    /// Its place in the file.
    stored: Range<u64>,
    is_deflated: bool,
}

/// Takes a file apart, and proves that it can be rebuilt. `observe` is shown the content.
///
/// `None` for a file of another kind, a broken one, or one whose compressor cannot be followed.
#[cfg_attr(not(feature = "preflate"), expect(unused_variables))]
pub fn open(file: &Arc<dyn Object>, observe: &mut dyn FnMut(&[u8])) -> Result<Option<Opened>> {
    #[cfg(feature = "preflate")]
    return opening::open(file, observe);
    #[cfg(not(feature = "preflate"))]
    Ok(None)
}

impl Members {
    /// Each member.
    pub fn iter(&self) -> impl Iterator<Item = &Member> {
        self.0.iter()
    }

    /// The length of the content.
    pub fn content_bytes(&self) -> u64 {
        self.0.last().map_or(0, |last| last.content.end)
    }

    /// Reads the content of `file`, from the start of the member that has this offset. Returns where that is.
    pub fn read_from(&self, file: Arc<dyn Object>, offset: u64) -> (u64, Box<dyn Read + Send>) {
        let next = self.0.partition_point(|member| member.content.end <= offset);
        let start = self.0.get(next).map_or(self.content_bytes(), |member| member.content.start);
        (start, Box::new(Content { file, members: self.clone(), next, current: Box::new(io::empty()) }))
    }
}

struct Content {
    file: Arc<dyn Object>,
    members: Members,
    next: usize,
    current: Box<dyn Read + Send>,
}

impl Read for Content {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.current.read(buffer)?;
            let Some(member) = self.members.0.get(self.next).filter(|_| count == 0 && !buffer.is_empty()) else {
                return Ok(count);
            };
            self.next += 1;
            let mut file = ObjectReader::new(self.file.clone());
            file.seek(SeekFrom::Start(member.stored.start))?;
            let length = member.stored.end - member.stored.start;
            let stored = BufReader::with_capacity(length.min(BUFFER_BYTES as u64) as usize, file.take(length));
            self.current = if member.is_deflated { Box::new(DeflateDecoder::new(stored)) } else { Box::new(stored) };
        }
    }
}
