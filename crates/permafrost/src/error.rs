//! What can go wrong in joining an input to an archive, or an archive to an output.

use arrow_schema::ArrowError;
use permafrost_model::{Error, ErrorKind, Remedy, Term};
use permafrost_tables::Format;

/// A failure of an operation itself, rather than of a format or of storage.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum OperationError {
    #[error("there is no input")]
    NoInput,
    #[error("the archive has no table")]
    NoTable,
    #[error("standard input can be read only once")]
    PipeTwice,
    #[error("{0} is also an input, and an input is never overwritten; choose another output")]
    OutputIsInput(String),
    #[error("it is a folder; name the files in it")]
    InputIsFolder,
    #[error(
        "a folder is stored byte for byte, which takes format 2 with no rounding or grouping; name the files in it"
    )]
    FolderNeedsBytes,
    #[error(
        "a SQL dump takes format 2 with no rounding or grouping; freeze it so, and convert a table of that archive"
    )]
    DumpNeedsBytes,
    #[error("only files can be given beside a folder; save it as one, or append it afterwards")]
    BesideFolder,
    #[error("it is a socket, a device or a named pipe, which cannot be stored")]
    SpecialFile,
    #[error("its key is no path that a disk could have")]
    KeyIsNoPath,
    #[error("the name {0} is not UTF-8, as a key in an object store must be; thaw to a disk")]
    NameIsNoKey(String),
    #[error("there is no object under this prefix")]
    EmptyPrefix,
    #[error("{pattern:?} is no valid glob: {why}")]
    BadPattern { pattern: String, why: String },
    #[error("it is stored with other content")]
    FileChanged,
    #[error("it was stored by itself as {0}, and its rows would count twice")]
    StoredByName(String),
    #[error("it is stored as a folder with files in it; rename it, or start another archive")]
    WasFolder,
    #[error("the inputs have two different files with this path; keep them in separate archives")]
    PathTaken,
    #[error("table {0:?} did not read back as it was, so nothing was changed; report this as a bug")]
    RewriteDiffers(String),
    #[error("{files} must be kept until {until}")]
    Retained { files: String, until: String },
    #[error("its retention of {days} days would be shortened")]
    ShortensRetention { days: u32 },
    #[error(
        "matching rows also lie in the bytes of {0}, which cannot be edited here; first replace each such file with an \
         edited one, or erase it whole"
    )]
    Uneditable(String),
    #[error("rows were erased from a stored file of this name, and this one is old enough to bring them back")]
    OriginalOfEdited,
    #[error("the archive has files, and no table")]
    OnlyFiles,
    #[error("{0} of its files are in no table, and would be lost")]
    FilesWouldBeLost(usize),
    #[error("{given:?} stands for {count} files that are not all rows of one table")]
    ManyFiles { given: String, count: usize },
    #[error("{0} is a link or an empty folder, and has no bytes of its own")]
    NoBytes(String),
    #[error("{0} is stored as bytes, and has no rows")]
    NoRows(String),
    #[error("only the values of {0} are kept, so ask for its rows")]
    OnlyValues(String),
    #[error("there is no file {0:?} in the archive; ls lists those that it has")]
    NoSuchFile(String),
    #[error("{path} lies inside {outer} and comes only as it is; for rows or another format, name {outer}")]
    InsideCompressed { path: String, outer: String },
    #[error("some of a file's bytes are not in the archive; it is damaged, or a salvage")]
    ContentMissing,
    #[error("a table's metadata may not have the key permafrost.role, which marks an archive's own tables")]
    ReservedMetadata,
    #[error("no archive is there; in a folder, those are the files named *.permafrost or *.jzm")]
    NoArchives,
    #[error("its job has not committed it, so it may repeat other rows; to read it all the same, copy it elsewhere")]
    Uncommitted,
    #[error("it is no list of a job's archives; restore it from a copy")]
    BadManifest,
    #[error("a task wrote it, but it is not there; the driver and the executors must share the folder")]
    PartMissing,
    #[error("{pattern:?} is no valid regular expression: {why}")]
    BadRegex { pattern: String, why: String },
    #[error("a line is longer than {0} MiB, so the rest of the file was not searched")]
    LongLine(usize),
    #[error("it is compressed more than {0} times over, so it was not searched")]
    WrappedTooOften(usize),
    #[error("several rows of the {side} table have {key}; add a column to the key, or compare whole rows")]
    RepeatedKey { key: String, side: &'static str },
    #[error("the {side} table has no column {column:?}, so that cannot be in the key")]
    KeyOnOneSide { column: String, side: &'static str },
    #[error("the two tables have no column in common")]
    NothingToCompare,
    #[error("files are compared by their paths, with no key and no table")]
    FilesHaveNoKey,
    #[error("{0} came from no file, so only its rows can be compared")]
    NoDigest(String),
    #[error("it is no file, and no valid glob: {0}")]
    BadGlob(String),
    #[error("it changed while it was read; try again once nothing writes to it")]
    SourceChanged,
    #[error("this build has no support for {0}")]
    FormatNotBuilt(Format),
    #[error("{0} cannot be written; use csv, tsv, jsonl, json, xml, parquet or arrow")]
    UnwritableFormat(String),
    #[error("an option does not apply to format {format}")]
    OptionNotForFormat { option: Term, format: &'static str },
    #[error("in format 2 a codec stands for a level, and another level was given")]
    CodecBesideLevel,
    #[error("there is no format {0:?}; use 2, 1.3 or jzm")]
    UnknownContainer(String),
    #[error(
        "there is no codec {0:?} for this format; jzm has none, deflate and brotli, and the others zstd, lzma2 and zpaq"
    )]
    UnknownCodec(String),
    #[error("cannot read {}: {cause}", path.display())]
    SecretFile {
        path: std::path::PathBuf,
        #[source]
        cause: std::io::Error,
    },
    #[error("format {format} holds one table, and there are {}: {}", names.len(), names.join(", "))]
    OneTableOnly { format: &'static str, names: Vec<String> },
    #[error("its chunks cannot be resized without losing the source's bytes; thaw it and freeze the result")]
    CannotRechunk,
    #[error("the archive has {} tables: {}", .0.len(), .0.join(", "))]
    WhichTable(Vec<String>),
    #[error("there is no {what} {name:?}; the archive has: {}", known.join(", "))]
    UnknownName { what: &'static str, name: String, known: Vec<String> },
    #[error(
        "the rows were regrouped into partitions, so they no longer belong to a source; choose them by a condition"
    )]
    SourcesAreMixed,
    #[error("a folder takes whole sources, in their own formats; name a file for a query or a conversion")]
    FolderTakesSources,
    #[error(
        "it is not encrypted, yet a key was given; it may not be the archive that you expect (to read plain and \
         encrypted archives together, put the key in PERMAFROST_KEY)"
    )]
    KeyForPlainArchive,
    #[error("it is encrypted")]
    Locked,
    #[error("it is encrypted, and the archive that its rows would join is not")]
    WouldDecrypt,
    #[error("it is a salvage that lacks rows (audit lists them)")]
    Partial,
    #[error("{name} is already stored as {stored}")]
    AlreadyStored { name: String, stored: String },
    #[error("{0} is in an archive among the inputs already; leave it out")]
    GivenTwice(String),
    #[error("{0} is in an earlier archive too, and regrouped rows cannot be left out; give only one of the two")]
    RepeatIsMixed(String),
    #[error("{name} shares no column with the table")]
    Unrelated { name: String, can_start_table: bool },
    #[error("PERMAFROST_KEY is set but empty; give it a key, or unset it to write an archive that is not encrypted")]
    EmptyKey,
    #[error("only format 2 can be {0}; convert the archive with freeze")]
    NeedsFormat2(&'static str),
    #[error("only format 2 has the parity that repair needs; restore this file from a copy")]
    NoParity,
    #[error("this needs a JAZMIN file")]
    NeedsJazmin,
    #[error("its embedded files, {0} in all, would be lost")]
    EmbeddedFiles(usize),
    #[error("this needs an archive in a file, not a pipe")]
    NeedsFile,
    #[error(
        "an object in a store cannot be changed in place; freeze new rows as another archive under the same prefix, \
         which thaw reads as one table, or change a downloaded copy"
    )]
    ObjectIsFixed,
    #[error("an object in a store cannot be changed in place")]
    RekeyNeedsOutput,
    #[error("a storage class applies only to an s3://, gs:// or az:// output")]
    StorageClassNeedsUrl,
    #[error("the text of {0} does not match its stored digest; the archive is damaged")]
    DigestDiffers(String),
    #[error("column {0:?} did not read back as it was given; format 2 holds every value")]
    ColumnDiffers(String),
    #[error(
        "no file has a digest to list; formats 1.3 and JAZMIN record none, nor do salvages or rows that came from no file"
    )]
    NoChecksums,
    #[error("it exists and is no catalog, so it is not replaced; choose another name")]
    NoCatalog,
    #[error(
        "only some of the given keys open it, and each would open the catalog; give only keys that open the same \
         archives, and make a catalog for each such group"
    )]
    KeysDiffer,
    #[error("a pipe or an archive cannot be sampled; name the files or their folder")]
    CannotSample,
    #[error("a price is a number such as 0.023, for a gigabyte and a month, and not {0:?}")]
    BadPrice(String),
    #[error("SOURCE_DATE_EPOCH must be a whole number of seconds, not {0:?}")]
    BadEpoch(String),
    #[error(transparent)]
    Arrow(#[from] ArrowError),
}

impl OperationError {
    /// For a name that is not among the `known` ones, of which there may be too many to list.
    pub(crate) fn unknown<'a>(what: &'static str, name: &str, known: impl Iterator<Item = &'a String>) -> Self {
        const MAX_LISTED: usize = 50;
        let mut seen = std::collections::HashSet::new();
        let mut distinct = known.filter(|name| seen.insert(*name)).cloned();
        let mut known: Vec<_> = distinct.by_ref().take(MAX_LISTED).collect();
        known.extend(distinct.next().map(|_| "…".to_owned()));
        Self::UnknownName { what, name: name.to_owned(), known }
    }

    fn remedy(&self) -> Option<Remedy> {
        Some(match self {
            Self::OptionNotForFormat { option, .. } => Remedy::LeaveOut(option.clone()),
            Self::CodecBesideLevel => Remedy::LeaveOut(Term::Codec),
            Self::OneTableOnly { .. } => Remedy::JoinOrChooseTable,
            Self::WhichTable(_) => Remedy::ChooseTable,
            Self::SpecialFile | Self::KeyIsNoPath => Remedy::Exclude,
            Self::FileChanged => Remedy::KeepVersionsOrReplace,
            Self::StoredByName(_) => Remedy::Replace,
            Self::OnlyFiles | Self::ManyFiles { .. } | Self::NoBytes(_) => Remedy::ThawToFolder,
            Self::FilesWouldBeLost(_) => Remedy::ChooseTableOrDropFiles,
            Self::Retained { .. } | Self::ShortensRetention { .. } => Remedy::DespiteRetention,
            Self::OriginalOfEdited => Remedy::AppendAnyway,
            Self::Locked => Remedy::GiveKey,
            Self::WouldDecrypt => Remedy::DecryptFirst,
            Self::Partial => Remedy::AllowPartial,
            Self::AlreadyStored { .. } => Remedy::AppendAgain,
            Self::Unrelated { can_start_table: true, .. } => Remedy::StartTable,
            Self::Unrelated { .. } => Remedy::AppendAnyway,
            Self::NeedsJazmin => Remedy::ConvertToJazmin,
            Self::EmbeddedFiles(_) => Remedy::ExtractFiles,
            Self::RekeyNeedsOutput => Remedy::RekeyCopy,
            _ => return None,
        })
    }
}

impl From<OperationError> for Error {
    fn from(error: OperationError) -> Self {
        use OperationError::*;
        let kind = match error {
            NoInput | NoTable | PipeTwice | UnwritableFormat(_) | OptionNotForFormat { .. } | OneTableOnly { .. } => {
                ErrorKind::Usage
            }
            CannotRechunk | WhichTable(_) | UnknownName { .. } | SourcesAreMixed | FolderTakesSources => {
                ErrorKind::Usage
            }
            NeedsFile | StorageClassNeedsUrl | BadEpoch(_) | UnknownContainer(_) | UnknownCodec(_) => ErrorKind::Usage,
            OutputIsInput(_) | AlreadyStored { .. } | GivenTwice(_) | RepeatIsMixed(_) => ErrorKind::Exists,
            InputIsFolder | SourceChanged | Arrow(_) => ErrorKind::Input,
            FormatNotBuilt(_) | NeedsFormat2(_) | NoParity | NeedsJazmin | ObjectIsFixed | RekeyNeedsOutput => {
                ErrorKind::Unsupported
            }
            FolderNeedsBytes | BesideFolder | BadPattern { .. } | OnlyFiles | ManyFiles { .. } => ErrorKind::Usage,
            DumpNeedsBytes | NoBytes(_) | NoRows(_) | OnlyValues(_) | NoSuchFile(_) => ErrorKind::Usage,
            InsideCompressed { .. } => ErrorKind::Usage,
            SpecialFile | KeyIsNoPath | ReservedMetadata => ErrorKind::Input,
            EmptyPrefix => ErrorKind::NotFound,
            FileChanged | StoredByName(_) | WasFolder | PathTaken => ErrorKind::Exists,
            RewriteDiffers(_) => ErrorKind::Mismatch,
            OriginalOfEdited => ErrorKind::Exists,
            Retained { .. } | ShortensRetention { .. } | Uneditable(_) => ErrorKind::Unfit,
            NameIsNoKey(_) | FilesWouldBeLost(_) => ErrorKind::Unfit,
            ContentMissing => ErrorKind::Damaged,
            BadRegex { .. } | KeyOnOneSide { .. } | NothingToCompare | FilesHaveNoKey | NoDigest(_) => ErrorKind::Usage,
            LongLine(_) | WrappedTooOften(_) => ErrorKind::Limit,
            RepeatedKey { .. } => ErrorKind::Input,
            NoArchives | Uncommitted => ErrorKind::Input,
            NoChecksums => ErrorKind::Unsupported,
            NoCatalog => ErrorKind::Exists,
            KeysDiffer => ErrorKind::Key,
            CannotSample | BadPrice(_) => ErrorKind::Usage,
            BadManifest => ErrorKind::Damaged,
            PartMissing => ErrorKind::Io,
            BadGlob(_) | CodecBesideLevel => ErrorKind::Usage,
            EmbeddedFiles(_) | Unrelated { .. } => ErrorKind::Unfit,
            KeyForPlainArchive | EmptyKey | Locked | WouldDecrypt | SecretFile { .. } => ErrorKind::Key,
            Partial | DigestDiffers(_) => ErrorKind::Damaged,
            ColumnDiffers(_) => ErrorKind::Unfit,
        };
        let remedy = error.remedy();
        Self::new(kind, error).with_remedy(remedy)
    }
}

/// For `map_err` on Arrow's kernels.
pub(crate) fn arrow(error: ArrowError) -> Error {
    OperationError::from(error).into()
}
