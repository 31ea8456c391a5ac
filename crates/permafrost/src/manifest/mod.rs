//! Lists of files with their SHA-256, as `sha256sum` writes and checks them.
//!
//! ```
//! use permafrost::manifest::{Manifest, verify_manifest};
//! use permafrost::{Collection, FreezeOptions, Keys, Place, VerifyOptions, freeze};
//!
//! let folder = tempfile::tempdir()?;
//! let [source, archive] = ["cores.csv", "cores.permafrost"].map(|name| folder.path().join(name));
//! std::fs::write(&source, "site,depth\nEsker,12\n")?;
//! let places = [Place::from(&archive)];
//! freeze(vec![Place::from(&source).into()], &places[0], &FreezeOptions::default())?;
//!
//! let vault = Collection::open(&places, &Keys::default())?;
//! let text = vault.checksums()?.to_text();
//! assert!(text.ends_with(b"  cores.csv\n"));
//! let report = verify_manifest(&vault, &places, &Manifest::parse(&text)?, &VerifyOptions::default(), |_, _| Ok(()))?;
//! assert!(report.passes());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod checking;
mod listing;
mod matching;
mod text;

use std::io::Read;

use permafrost_model::{Error, ErrorKind, Result};

pub use self::checking::{ManifestFault, ManifestReport, verify_manifest};
pub use self::listing::Checksums;
pub(crate) use self::matching::{Matcher, Sighting};
use crate::Place;

/// Holds about ten million lines. A longer file is surely something else.
const MAX_BYTES: u64 = 1 << 30;

/// The files that some archives must hold between them. It is never empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Manifest {
    files: Vec<ListedFile>,
}

/// One line of a manifest.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ListedFile {
    /// As it is written, without any escapes. It need not be UTF-8.
    pub path: Vec<u8>,
    /// The digest of the original file.
    pub sha256: [u8; 32],
    /// How much of it must come back.
    pub fidelity: Fidelity,
}

/// How much of a file comes back, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fidelity {
    /// Its values, rounded.
    Rounded,
    /// Its values, or what it unpacks to.
    Repacked,
    /// Its very bytes.
    Exact,
}

/// Why some text is no manifest.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum ManifestError {
    #[error("the manifest lists no file, so it would prove nothing")]
    Empty,
    #[error("line {0} is not a SHA-256 and a name, as sha256sum writes them")]
    BadLine(usize),
    #[error("line {0} has another kind of digest, such as MD5 or SHA-512; archives record SHA-256")]
    OtherDigest(usize),
    #[error("it is wrapped in a PGP signature; check that and unwrap it with `gpg --decrypt`")]
    Signed,
    #[error("it is longer than a manifest may be, which is {} MiB", MAX_BYTES >> 20)]
    TooLong,
}

impl From<ManifestError> for Error {
    fn from(error: ManifestError) -> Self {
        Self::new(if error == ManifestError::TooLong { ErrorKind::Limit } else { ErrorKind::Input }, error)
    }
}

impl Manifest {
    /// Reads a file, an object or the standard input.
    pub fn read(place: &Place) -> Result<Self> {
        let mut text = Vec::new();
        place.open()?.into_stream().take(MAX_BYTES + 1).read_to_end(&mut text)?;
        let manifest = if text.len() as u64 > MAX_BYTES { Err(ManifestError::TooLong) } else { Self::parse(&text) };
        manifest.map_err(|error| Error::from(error).at(place))
    }

    /// Takes the forms of `sha256sum`, with and without `--tag`, of BSD's `sha256` and of `openssl dgst`. Any other
    /// line is an error, unless it is blank or a comment.
    pub fn parse(text: &[u8]) -> Result<Self, ManifestError> {
        Self::new(text::parse(text)?)
    }

    fn new(files: Vec<ListedFile>) -> Result<Self, ManifestError> {
        if files.is_empty() { Err(ManifestError::Empty) } else { Ok(Self { files }) }
    }

    /// In the order of their lines.
    pub fn files(&self) -> &[ListedFile] {
        &self.files
    }

    /// What `sha256sum -c` reads. A file that does not come back exactly is in a comment, which that passes over.
    pub fn to_text(&self) -> Vec<u8> {
        self.files.iter().flat_map(text::print).collect()
    }
}
