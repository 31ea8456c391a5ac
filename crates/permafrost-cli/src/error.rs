//! Flags that cannot work together, or cannot work here.

use std::io;
use std::path::PathBuf;

use permafrost::{Error, ErrorKind};

#[derive(Debug, thiserror::Error)]
pub enum FlagError {
    #[error("name the archive with -o")]
    NoOutput,
    #[error("binary output would garble the terminal; name a file with -o, or pipe it")]
    BinaryToTerminal,
    #[error("cannot ask for a password: {0}; use --password-file")]
    Prompt(io::Error),
    #[error("the key file does not hold {0}")]
    WrongKindOfKey(&'static str),
    #[error("{} exists already, and a key is never overwritten here; choose another name", .0.display())]
    SecretExists(PathBuf),
    #[error("{0:?} is embedded already; choose another path with --as, or replace it with --force")]
    EmbeddedTwice(String),
    #[error("{} is not a regular file, so it cannot be embedded", .0.display())]
    NotAFile(PathBuf),
    #[error("the two passwords differ")]
    PasswordsDiffer,
    #[error("there is nothing to change; add or remove a slot, or use --rotate")]
    NoChange,
    #[error("repair works on the stored bytes and checks no key; leave the key out, or add --salvage")]
    KeyForRepair,
    #[error("{0} is in the catalog, and no longer among the archives; if it was meant to go, add --forget-missing")]
    ArchiveMissing(String),
    #[error("name the archives after the query")]
    NoArchive,
    #[error("standard input cannot hold both an archive and statements; give the query as an argument")]
    ArchiveAndStatements,
    #[error("this output takes the rows of one statement, and there are {0}")]
    StatementCount(usize),
    #[error(
        "SQL takes a second program, permafrost-sql, beside this one or on the PATH; in the project's folder, install \
         it with `cargo install --locked --path crates/permafrost-sql`"
    )]
    NoSqlProgram,
}

impl From<FlagError> for Error {
    fn from(error: FlagError) -> Self {
        let kind = match error {
            FlagError::KeyForRepair | FlagError::NoOutput | FlagError::BinaryToTerminal | FlagError::NoChange => {
                ErrorKind::Usage
            }
            FlagError::WrongKindOfKey(_) | FlagError::NotAFile(_) => ErrorKind::Usage,
            FlagError::NoArchive | FlagError::ArchiveAndStatements | FlagError::StatementCount(_) => ErrorKind::Usage,
            FlagError::NoSqlProgram | FlagError::ArchiveMissing(_) => ErrorKind::NotFound,
            FlagError::EmbeddedTwice(_) | FlagError::SecretExists(_) => ErrorKind::Exists,
            FlagError::Prompt(_) | FlagError::PasswordsDiffer => ErrorKind::Key,
        };
        Self::new(kind, error)
    }
}
