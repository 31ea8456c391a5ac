//! Where bytes come from and go to.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use permafrost_model::{Error, Result};
use permafrost_store::{FileObject, NewFile, Object, Overwrite, Sink, StoreError, StreamSink};

use crate::OperationError;
use crate::spool::Spool;

/// A file, or standard input or output.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Place {
    /// A file, a named pipe or a device.
    File(PathBuf),
    /// Standard input when it is read, and standard output when it is written.
    Pipe,
}

/// `-` stands for the pipe.
impl<P: AsRef<Path>> From<&P> for Place {
    fn from(path: &P) -> Self {
        let path = path.as_ref();
        if ["-", "/dev/stdout"].map(Path::new).contains(&path) { Self::Pipe } else { Self::File(path.into()) }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Pipe => f.write_str("-"),
        }
    }
}

/// An input that has been opened.
pub(crate) enum Opened {
    File(File, PathBuf),
    Stream(Box<dyn Read + Send>),
}

impl Place {
    /// The last part of its name.
    pub(crate) fn base_name(&self) -> String {
        match self {
            Self::File(path) => path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            Self::Pipe => "stdin".to_owned(),
        }
    }

    pub(crate) fn path(&self) -> Result<&Path> {
        match self {
            Self::File(path) => Ok(path),
            Self::Pipe => Err(OperationError::NeedsFile.into()),
        }
    }

    pub(crate) fn open(&self) -> Result<Opened> {
        let Self::File(path) = self else { return Ok(Opened::Stream(Box::new(io::stdin()))) };
        let file = File::open(path).map_err(|cause| StoreError::File { action: "open", path: path.clone(), cause })?;
        match file.metadata()?.file_type() {
            kind if kind.is_file() => Ok(Opened::File(file, path.clone())),
            kind if kind.is_dir() => Err(Error::from(OperationError::InputIsFolder).at(self)),
            _ => Ok(Opened::Stream(Box::new(file))),
        }
    }

    /// Opens it for reading by range, which spools a stream.
    pub(crate) fn object(&self) -> Result<Arc<dyn Object>> {
        match self.open()? {
            Opened::File(file, path) => Ok(Arc::new(FileObject::new(file, &path)?)),
            Opened::Stream(stream) => Spool::fill(stream),
        }
    }

    /// Fails if writing here would replace one of `inputs`, under whatever name.
    pub fn check_apart_from<'a>(&self, inputs: impl IntoIterator<Item = &'a Place>) -> Result<()> {
        let metadata = |place: &Place, pipe| fs::metadata(place.path().unwrap_or(Path::new(pipe))).ok();
        let Some(output) = metadata(self, "/dev/stdout").filter(fs::Metadata::is_file) else { return Ok(()) };
        if inputs
            .into_iter()
            .filter_map(|input| metadata(input, "/dev/stdin"))
            .any(|input| is_same_file(&output, &input))
        {
            return Err(OperationError::OutputIsInput(self.to_string()).into());
        }
        Ok(())
    }

    /// Starts an output. A file appears only when the sink is committed, and is never one of `inputs`.
    pub fn create<'a>(
        &self,
        overwrite: Overwrite,
        inputs: impl IntoIterator<Item = &'a Place>,
    ) -> Result<Box<dyn Sink>> {
        self.check_apart_from(inputs)?;
        let existing = self.path().ok().and_then(|path| path.metadata().ok());
        Ok(match (self, existing) {
            (Self::Pipe, _) => Box::new(StreamSink(io::stdout())),
            (Self::File(path), Some(device)) if !device.is_file() && !device.is_dir() => {
                let file = File::options().write(true).open(path);
                Box::new(StreamSink(file.map_err(|cause| StoreError::File {
                    action: "open",
                    path: path.clone(),
                    cause,
                })?))
            }
            (Self::File(path), _) => Box::new(NewFile::create(path, overwrite)?),
        })
    }
}

#[cfg(unix)]
fn is_same_file(a: &fs::Metadata, b: &fs::Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    (a.dev(), a.ino()) == (b.dev(), b.ino())
}

/// Without inode numbers, files that cannot be told apart count as one.
#[cfg(not(unix))]
fn is_same_file(a: &fs::Metadata, b: &fs::Metadata) -> bool {
    (a.len(), a.created().ok(), a.modified().ok()) == (b.len(), b.created().ok(), b.modified().ok())
}
