//! Where bytes come from and go to.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use permafrost_model::{Error, Result};
use permafrost_store::{
    Access, FileObject, NewFile, Object, ObjectReader, Overwrite, Sink, StoreError, StreamSink, Url,
};

use crate::OperationError;
use crate::spool::Spool;

/// A file, an object in a store, or standard input or output.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Place {
    /// A file, a named pipe or a device.
    File(PathBuf),
    /// Standard input when it is read, and standard output when it is written.
    Pipe,
    /// An object in a store or on the web.
    Url(Url),
}

/// `-` stands for the pipe, and what starts with `scheme://` for a URL.
impl<P: AsRef<Path>> From<&P> for Place {
    fn from(path: &P) -> Self {
        let path = path.as_ref();
        if let Some(path) = path.to_str().and_then(|text| text.strip_prefix("file://")) {
            return Self::File(path.into());
        }
        if let Some(url) = path.to_str().and_then(Url::parse) {
            return Self::Url(url);
        }
        if ["-", "/dev/stdout"].map(Path::new).contains(&path) { Self::Pipe } else { Self::File(path.into()) }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Pipe => f.write_str("-"),
            Self::Url(url) => url.fmt(f),
        }
    }
}

/// An input that has been opened.
pub(crate) enum Opened {
    File(File, PathBuf),
    Remote(Arc<dyn Object>),
    Stream(Box<dyn Read + Send>),
}

impl Opened {
    /// All its bytes, front to back.
    pub(crate) fn into_stream(self) -> Box<dyn Read + Send> {
        match self {
            Self::File(file, _) => Box::new(file),
            Self::Remote(object) => {
                object.read_all_ahead();
                Box::new(ObjectReader::new(object))
            }
            Self::Stream(stream) => stream,
        }
    }
}

impl Place {
    /// The last part of its name.
    pub(crate) fn base_name(&self) -> String {
        match self {
            Self::File(path) => path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            Self::Pipe => "stdin".to_owned(),
            Self::Url(url) => url.key().rsplit('/').next().unwrap_or_default().to_owned(),
        }
    }

    /// Its folders from the root down, and then its own name. A pipe, named or not, lies in none.
    pub(crate) fn parts(&self) -> Option<Vec<String>> {
        match self {
            Self::File(path) if path.is_file() => {
                let folder = std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?;
                let folders = folder.iter().skip(1).map(|name| name.to_string_lossy().into_owned());
                Some(folders.chain([self.base_name()]).collect())
            }
            Self::Url(url) => Some(url.key().split('/').map(str::to_owned).collect()),
            _ => None,
        }
    }

    /// This output, in a tier of an object store such as `DEEP_ARCHIVE`.
    pub fn with_storage_class(self, class: &str) -> Result<Self> {
        match self {
            Self::Url(url) => Ok(Self::Url(url.with_storage_class(class))),
            _ => Err(OperationError::StorageClassNeedsUrl.into()),
        }
    }

    /// The file, for an operation that changes an archive where it lies.
    pub(crate) fn path(&self) -> Result<&Path> {
        match self {
            Self::File(path) => Ok(path),
            Self::Pipe => Err(OperationError::NeedsFile.into()),
            Self::Url(_) => Err(Error::from(OperationError::ObjectIsFixed).at(self)),
        }
    }

    pub(crate) fn open(&self) -> Result<Opened> {
        let path = match self {
            Self::File(path) => path,
            Self::Pipe => return Ok(Opened::Stream(Box::new(io::stdin()))),
            Self::Url(url) => {
                return url
                    .open()?
                    .map_or_else(|| url.download().map(Opened::Stream), |object| Ok(Opened::Remote(object)));
            }
        };
        let file = File::open(path).map_err(|cause| StoreError::File { action: "open", path: path.clone(), cause })?;
        match file.metadata()?.file_type() {
            kind if kind.is_file() => Ok(Opened::File(file, path.clone())),
            kind if kind.is_dir() => Err(Error::from(OperationError::InputIsFolder).at(self)),
            _ => Ok(Opened::Stream(Box::new(file))),
        }
    }

    /// Whether what is written to it cannot be taken back.
    pub(crate) fn is_stream(&self) -> bool {
        match self {
            Self::File(path) => path.metadata().is_ok_and(|found| !found.is_file()),
            Self::Pipe => true,
            Self::Url(_) => false,
        }
    }

    /// Opens it for reading by range, which spools a stream.
    pub(crate) fn object(&self) -> Result<Arc<dyn Object>> {
        match self.open()? {
            Opened::File(file, path) => Ok(Arc::new(FileObject::new(file, &path)?)),
            Opened::Remote(object) => Ok(object),
            Opened::Stream(stream) => Spool::fill(stream),
        }
    }

    /// Fails if writing here would replace one of `inputs`, under whatever name.
    pub fn check_apart_from<'a>(&self, inputs: impl IntoIterator<Item = &'a Place>) -> Result<()> {
        let output = self.metadata("/dev/stdout").filter(fs::Metadata::is_file);
        let is_output = |input: &Place| match (self, input, &output) {
            (Self::Url(output), Self::Url(input), _) => output.is_same_object(input),
            (_, _, Some(output)) => input.metadata("/dev/stdin").is_some_and(|input| is_same_file(output, &input)),
            _ => false,
        };
        if inputs.into_iter().any(is_output) {
            return Err(OperationError::OutputIsInput(self.to_string()).into());
        }
        Ok(())
    }

    /// Whether both are the same file or object, under whatever names.
    pub(crate) fn is_same_file(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Url(a), Self::Url(b)) => a.is_same_object(b),
            _ => {
                self.metadata("/dev/stdin").zip(other.metadata("/dev/stdin")).is_some_and(|(a, b)| is_same_file(&a, &b))
            }
        }
    }

    fn metadata(&self, pipe: &str) -> Option<fs::Metadata> {
        match self {
            Self::File(path) => fs::metadata(path).ok(),
            Self::Pipe => fs::metadata(pipe).ok(),
            Self::Url(_) => None,
        }
    }

    /// The widest permissions for a file that is made from these.
    pub(crate) fn access_of<'a>(inputs: impl IntoIterator<Item = &'a Place>) -> Access {
        let files = inputs.into_iter().filter_map(|input| input.metadata("/dev/stdin")).filter(fs::Metadata::is_file);
        files.fold(Access::default(), |access, file| access.and(Access::of(&file)))
    }

    /// Starts an output. A file appears only when the sink is committed, is never one of `inputs`, and is no more
    /// readable than any of them.
    pub fn create<'a>(
        &self,
        overwrite: Overwrite,
        inputs: impl IntoIterator<Item = &'a Place>,
    ) -> Result<Box<dyn Sink>> {
        self.create_within(Access::default(), overwrite, inputs)
    }

    /// Starts an output as [`create`](Self::create) does, which is also no more readable than `access` allows.
    pub fn create_within<'a>(
        &self,
        access: Access,
        overwrite: Overwrite,
        inputs: impl IntoIterator<Item = &'a Place>,
    ) -> Result<Box<dyn Sink>> {
        let inputs = Vec::from_iter(inputs);
        self.check_apart_from(inputs.iter().copied())?;
        let existing = self.path().ok().and_then(|path| path.metadata().ok());
        Ok(match (self, existing) {
            (Self::Pipe, _) => permafrost_store::standard_output()?,
            (Self::Url(url), _) => url.create(overwrite)?,
            (Self::File(path), Some(device)) if !device.is_file() && !device.is_dir() => {
                let file = File::options().write(true).open(path);
                Box::new(StreamSink(file.map_err(|cause| StoreError::File {
                    action: "open",
                    path: path.clone(),
                    cause,
                })?))
            }
            (Self::File(path), _) => Box::new(NewFile::create(path, overwrite, access.and(Self::access_of(inputs)))?),
        })
    }
}

#[cfg(unix)]
pub(crate) fn is_same_file(a: &fs::Metadata, b: &fs::Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    (a.dev(), a.ino()) == (b.dev(), b.ino())
}

/// Without inode numbers, files that cannot be told apart count as one.
#[cfg(not(unix))]
pub(crate) fn is_same_file(a: &fs::Metadata, b: &fs::Metadata) -> bool {
    (a.len(), a.created().ok(), a.modified().ok()) == (b.len(), b.created().ok(), b.modified().ok())
}
