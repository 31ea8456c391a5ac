//! A file on its way into the list of files, and how its content is read again.

use std::collections::VecDeque;
use std::fs::{File, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use permafrost_model::{Error, Result, default_window, map_in_order, map_in_order_waiting};
use permafrost_store::{FileObject, Listed, Object, ObjectReader, StoreError, Url};
use permafrost_tables::Wrapper;
use permafrost_tables::deflated::Members;

use crate::resources::REMOTE_LANES;
use crate::tree::{Entry, Pieces, shown};
use crate::{Input, OperationError, Place};

/// A stream is read this much at a time.
const READ_BYTES: u64 = 1 << 20;
/// Short files, and short parts of files, are fetched side by side, this much at a time.
pub(super) const BATCH_BYTES: u64 = 4 << 20;
pub(super) const BATCH_FILES: usize = 1024;
/// Handing a task to a thread costs about as much as reading a few small files.
const FILES_PER_TASK: usize = 32;
/// Reading all of a file up to this long costs less than the calls that it takes to read a part.
const SMALL_FILE_BYTES: u64 = 16 << 10;

pub(crate) struct Member {
    /// Its digest is there once it has been surveyed, and its extents once all tables are written.
    pub(crate) entry: Entry,
    pub(super) body: Body,
    /// `None` where its content is its own bytes.
    pub(super) inside: Option<Box<Inside>>,
    pub(super) origin: Naming,
}

/// How a file came to be an input.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Naming {
    InFolder,
    /// In a folder of Delta, Iceberg or Hudi. Their logs record each file's length, and which files still count.
    InLakehouse,
    Named,
    /// It was named, and its tables are stored already.
    Document,
}

/// Where a file's bytes are. A `stamp` differs once they may have changed.
#[derive(Clone)]
pub(crate) enum Body {
    Local { path: PathBuf, stamp: u64 },
    Remote { url: Box<Url>, stamp: u64 },
    Held(Arc<dyn Object>),
}

/// The content of a compressed file.
pub(super) enum Inside {
    /// With the place of its recipe among all.
    Deflated(Members, Range<u64>),
    /// With the length of the content.
    Unwrapped(Wrapper, u64),
    /// For content that is read in many turns, each of which would unpack all before it.
    Spooled(Arc<dyn Object>, Option<Range<u64>>),
}

impl Body {
    pub(crate) fn local(path: PathBuf, metadata: &Metadata) -> Self {
        Self::Local { path, stamp: local_stamp(metadata) }
    }
}

pub(super) fn local_stamp(metadata: &Metadata) -> u64 {
    let mut hasher = DefaultHasher::new();
    (metadata.len(), metadata.modified().ok()).hash(&mut hasher);
    // Unlike the time of modification, that of the last change cannot be set back.
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        (metadata.ino(), metadata.ctime(), metadata.ctime_nsec()).hash(&mut hasher);
    }
    hasher.finish()
}

pub(super) fn remote_stamp(object: &Listed) -> u64 {
    let mut hasher = DefaultHasher::new();
    (&object.key, object.size, object.modified, &object.tag).hash(&mut hasher);
    hasher.finish()
}

impl Member {
    pub(super) fn new(entry: Entry, body: Body, origin: Naming) -> Self {
        Self { entry, body, inside: None, origin }
    }

    pub(crate) fn name(&self) -> std::borrow::Cow<'_, str> {
        shown(&self.entry.path)
    }

    pub(crate) fn place(&self) -> Option<Place> {
        match &self.body {
            Body::Local { path, .. } => Some(Place::File(path.clone())),
            Body::Remote { url, .. } => Some(Place::Url(Url::clone(url))),
            Body::Held(_) => None,
        }
    }

    pub(super) fn changed(&self) -> Error {
        Error::from(OperationError::SourceChanged).at(self.name())
    }

    /// The file's own bytes.
    pub(super) fn object(&self) -> Result<Arc<dyn Object>> {
        let object: Arc<dyn Object> = match &self.body {
            // One byte more shows that it has grown.
            Body::Local { path, .. } if self.entry.bytes <= SMALL_FILE_BYTES => {
                Arc::new(read_start(path, self.entry.bytes + 1)?)
            }
            Body::Local { path, .. } => Arc::new(FileObject::open(path)?),
            Body::Remote { url, .. } => Place::Url(Url::clone(url)).object()?,
            Body::Held(object) => object.clone(),
        };
        if object.size() == self.entry.bytes { Ok(object) } else { Err(self.changed()) }
    }

    /// The file for the reader of its format.
    pub(super) fn input(&self) -> Result<Input> {
        Ok(match self.place() {
            Some(place) => place.into(),
            None => Input::Stream { name: self.name().into(), bytes: Box::new(ObjectReader::new(self.object()?)) },
        })
    }

    pub(super) fn content_bytes(&self) -> u64 {
        match self.inside.as_deref() {
            None => self.entry.bytes,
            Some(Inside::Deflated(members, _)) => members.content_bytes(),
            Some(Inside::Unwrapped(_, length)) => *length,
            Some(Inside::Spooled(content, _)) => content.size(),
        }
    }

    pub(super) fn recipe(&self) -> Option<Range<u64>> {
        match self.inside.as_deref()? {
            Inside::Deflated(_, recipe) => Some(recipe.clone()),
            Inside::Spooled(_, recipe) => recipe.clone(),
            Inside::Unwrapped(..) => None,
        }
    }

    /// Some ascending ranges of its content, end to end.
    pub(super) fn read(&self, ranges: Vec<Range<u64>>) -> Result<Box<dyn Read + Send>> {
        let mut ranges = VecDeque::from(ranges);
        let first = ranges.front().map_or(0, |first| first.start);
        let (mut offset, mut content) = match self.inside.as_deref() {
            None => (0, Content::Seekable(with_read_ahead(self.object()?, ranges.make_contiguous()))),
            Some(Inside::Spooled(content, _)) => (0, Content::Seekable(ObjectReader::new(content.clone()))),
            Some(Inside::Deflated(members, _)) => {
                let (offset, stream) = members.read_from(self.object()?, first);
                (offset, Content::Stream(stream))
            }
            Some(Inside::Unwrapped(wrapper, _)) => {
                (0, Content::Stream(wrapper.open(Box::new(ObjectReader::new(self.object()?)))?))
            }
        };
        let name = self.name().into_owned();
        Ok(Box::new(Pieces::new(move || {
            let Some(range) = ranges.pop_front() else { return Ok(None) };
            let end = range.end.min(range.start + READ_BYTES);
            if end < range.end {
                ranges.push_front(end..range.end);
            }
            let mut piece = vec![0; (end - range.start) as usize];
            let gap = range.start - std::mem::replace(&mut offset, end);
            match content.read_after(gap, &mut piece) {
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                    Err(Error::from(OperationError::SourceChanged).at(&name))
                }
                outcome => Ok(outcome.map(|()| Some(piece.into()))?),
            }
        })))
    }

    /// The same in memory.
    pub(super) fn read_all(&self, ranges: Vec<Range<u64>>) -> Result<Bytes> {
        if let ([only], None) = (&ranges[..], &self.inside) {
            return self.object()?.read(only.clone());
        }
        let mut bytes = Vec::with_capacity(ranges.iter().map(|range| range.end - range.start).sum::<u64>() as usize);
        self.read(ranges)?.read_to_end(&mut bytes)?;
        Ok(bytes.into())
    }
}

/// The first `most` bytes of a file, or all that it has.
fn read_start(path: &Path, most: u64) -> Result<Bytes> {
    let failure = |action| move |cause| StoreError::File { action, path: path.into(), cause };
    let mut bytes = Vec::with_capacity(most as usize);
    File::open(path).map_err(failure("open"))?.take(most).read_to_end(&mut bytes).map_err(failure("read"))?;
    Ok(bytes.into())
}

fn with_read_ahead(object: Arc<dyn Object>, ranges: &[Range<u64>]) -> ObjectReader {
    object.read_ahead(ranges);
    ObjectReader::new(object)
}

enum Content {
    Seekable(ObjectReader),
    Stream(Box<dyn Read + Send>),
}

impl Content {
    fn read_after(&mut self, gap: u64, piece: &mut [u8]) -> io::Result<()> {
        match self {
            Self::Seekable(reader) => reader.seek(SeekFrom::Current(gap as i64)).and_then(|_| reader.read_exact(piece)),
            Self::Stream(stream) => {
                io::copy(&mut stream.take(gap), &mut io::sink()).and_then(|_| stream.read_exact(piece))
            }
        }
    }
}

/// Does `work` for many files side by side, and hands the results to `consume` in order. `bytes` tells about how much
/// each one reads. A task's own state starts as the default.
pub(crate) fn for_each_file<I: Send, S: Default, T: Send>(
    items: impl IntoIterator<Item = I>,
    is_remote: bool,
    bytes: impl Fn(&I) -> u64,
    work: impl Fn(I, &mut S) -> Result<T> + Sync,
    mut consume: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let mut items = items.into_iter();
    let most = if is_remote { 1 } else { FILES_PER_TASK };
    let tasks = std::iter::from_fn(|| {
        let mut task = Vec::new();
        let mut room = READ_BYTES;
        while let Some(item) = (room > 0 && task.len() < most).then(|| items.next()).flatten() {
            room = room.saturating_sub(bytes(&item));
            task.push(item);
        }
        (!task.is_empty()).then_some(Ok(task))
    });
    let run = |task: Vec<I>| {
        let mut state = S::default();
        task.into_iter().map(|item| work(item, &mut state)).collect::<Result<Vec<_>>>()
    };
    let consume_all = |results: Vec<T>| results.into_iter().try_for_each(&mut consume);
    match is_remote {
        true => map_in_order_waiting(tasks, REMOTE_LANES, run, consume_all),
        false => map_in_order(tasks, 2 * default_window(), run, consume_all),
    }
}
