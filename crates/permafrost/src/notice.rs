//! What a user should hear about an operation that succeeded.

use std::fmt;

use permafrost_model::{Damage, Loss, Remedy, Term, Wording, word_message};
use permafrost_tables::TextNotice;

/// Something that was chosen, given up or overcome.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Notice {
    Text(TextNotice),
    ValuesOnly { source: String },
    Renamed { source: String, stored: String },
    TypesNotApplied { table: String },
    Regrouped,
    Rounded(Loss),
    FormatKeepsValues { format: &'static str },
    EncryptedByVariable,
    SlotsNotCopied { archive: String },
    NotKept { archive: String, what: Vec<&'static str> },
    Healed(Damage),
    ThawedAsValues { source: String },
    UnknownExtension { output: String },
    Partial,
    PassedOver { within: String, count: usize, first: String },
    Uncommitted { count: usize, first: String },
    BadManifest { why: String, remedy: Option<Remedy> },
    TableLacking { table: String, count: usize },
    NewTable { table: String },
    AccessNarrowed,
    UnsavedFormulas { sheet: String, what: String },
    CellsAside { sheet: String, count: u64 },
    ElementsAside { source: String, count: usize, first: String },
    SourceRepeated { count: usize, first: String },
    SourcesAlike { count: usize, first: String },
    FilesStored { in_tables: usize, tables: usize, as_bytes: usize, repacked: usize },
    StoredAsBytes { file: String },
    NotUnpacked { file: String },
    NoSharedColumn { file: String, table: String },
    DumpKeepsItsTables,
    DumpWouldGiveTables { file: String, dump: &'static str },
    NoTable { files: usize, why: String },
    RepackWouldSave { bytes: u64 },
    ArchiveLeftOut,
    Moved { from: String, to: String },
    TableRenamed { from: String, to: String },
    Compacted { before: u64, after: u64 },
    NotCompacted { why: String },
    ChunksKept { table: String },
    CopiesStay { count: usize, first: String },
    NoRetention,
    FilesExpired { count: usize },
    OtherNamesKeepIt,
    OriginalOfEdited { file: String },
    FileLost { path: String },
    LinksLeftOut { count: usize, first: String },
    SearchedAsCsv { count: usize, first: String },
    OnlyBytesDiffer,
    ListedAsComments { count: usize, first: String },
    NotInManifest { count: usize, first: String },
    LockedInCatalog { count: usize, first: String },
    ColdAndUnknown { count: usize, first: String },
    Forgotten { count: usize, first: String },
    Repeated { first: Box<Notice>, others: usize },
    In { archive: String, notice: Box<Notice> },
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.worded(Term::neutral))
    }
}

impl Notice {
    /// What there is to say about a sheet of a workbook.
    #[cfg(feature = "xlsx")]
    pub(crate) fn of_sheet(workbook: &str, own: &permafrost_tables::typed::Sheet) -> Vec<Self> {
        let sheet = || format!("{workbook}, sheet {:?}", own.name);
        let unsaved = own.unsaved.as_ref().map(|what| Self::UnsavedFormulas { sheet: sheet(), what: what.to_string() });
        let aside = (own.cells_left_out > 0).then(|| Self::CellsAside { sheet: sheet(), count: own.cells_left_out });
        unsaved.into_iter().chain(aside).collect()
    }

    /// Tells of the `names` of the elements beside the rows of an XML source, if there are any.
    pub(crate) fn of_elements_aside(source: &str, names: &[String]) -> Option<Self> {
        Some(Self::ElementsAside {
            source: source.to_owned(),
            count: names.len(),
            first: format!("<{}>", names.first()?),
        })
    }

    /// What the user can do about it, where that takes a setting or an operation.
    pub fn remedy(&self) -> Option<Remedy> {
        match self {
            Self::Text(notice) => notice.remedy(),
            Self::TypesNotApplied { .. } => Some(Remedy::Check(Term::Types)),
            Self::UnknownExtension { .. } => Some(Remedy::NameOutputFormat),
            Self::BadManifest { remedy, .. } => remedy.clone(),
            Self::NoSharedColumn { .. } => Some(Remedy::ReadHeaderAsData),
            Self::RepackWouldSave { .. } => Some(Remedy::Repack),
            Self::In { notice, .. } | Self::Repeated { first: notice, .. } => notice.remedy(),
            _ => None,
        }
    }

    /// The whole message, in a front end's own terms.
    pub fn worded(&self, wording: Wording) -> String {
        word_message(self.fact(), self.remedy().as_ref(), wording)
    }

    /// What happened, without the remedy.
    pub fn fact(&self) -> String {
        match self {
            Self::Text(notice) => notice.fact(),
            Self::ValuesOnly { source } => format!("the values of {source} are kept, but not its bytes"),
            Self::Renamed { source, stored } => format!("a second {source} is stored as {stored}"),
            Self::TypesNotApplied { table } => {
                format!("given types apply only to text, so table {table:?} keeps its own types")
            }
            Self::Regrouped => "rows are grouped, so neither their order nor the sources' bytes are kept".to_owned(),
            Self::Rounded(Loss { column, max_error }) => {
                format!("column {column:?} is rounded, by up to {max_error} (in seconds, for times)")
            }
            Self::FormatKeepsValues { format } => format!(
                "format {format} keeps the values, but not the sources' bytes, names, digests or lines that are not rows"
            ),
            Self::EncryptedByVariable => "the archive is encrypted with the key in PERMAFROST_KEY".to_owned(),
            Self::SlotsNotCopied { archive } => {
                format!("only the keys given now open the new archive, not all those of {archive}")
            }
            Self::NotKept { archive, what } => format!("not kept from {archive}: {}", what.join("; ")),
            Self::Healed(Damage { place, healable: false }) => {
                format!("the archive ends in {place}; its last complete version was used")
            }
            Self::Healed(damage) => format!("damage at {} was healed in reading; run repair soon", damage.place),
            Self::ThawedAsValues { source } => format!("{source} is written from its values, not its original bytes"),
            Self::UnknownExtension { output } => {
                format!("the name {output} picks no format, so it is text")
            }
            Self::Partial => "the archive is a salvage, and lacks rows".to_owned(),
            Self::PassedOver { within, count, first } => {
                let files = first_of(*count, first);
                format!("{within}: passed over what is hidden or not named *.permafrost or *.jzm: {files}")
            }
            Self::Uncommitted { count, first } => {
                format!("passed over what its job has not committed: {}", first_of(*count, first))
            }
            Self::BadManifest { why, .. } => why.to_owned(),
            Self::TableLacking { table, count } => {
                format!("passed over {count} of the archives, for having no table {table:?}")
            }
            Self::NewTable { table } => format!("the archive had no table {table:?}, so it was started"),
            Self::UnsavedFormulas { sheet, what } => format!("{sheet}: {what}"),
            Self::CellsAside { sheet, count } => {
                format!("{sheet}: {count} cell(s) lie outside what the sheet declares as a table, and are in no row")
            }
            Self::ElementsAside { source, count, first } => {
                format!(
                    "{source} has elements beside its rows, which are not in the table: {}",
                    first_of(*count, first)
                )
            }
            Self::AccessNarrowed => "the archive is now no more readable than the files that were added".to_owned(),
            Self::SourceRepeated { count, first } => {
                format!("a source that several archives hold counts once: {}", first_of(*count, first))
            }
            Self::SourcesAlike { count, first } => format!(
                "a source with the name and bytes of an earlier one may be another file, so its rows count too: {}",
                first_of(*count, first)
            ),
            Self::FilesStored { in_tables, tables, as_bytes, repacked } => {
                let repacked = if *repacked > 0 { format!("; {repacked} repacked") } else { String::new() };
                format!("{in_tables} file(s) went into {tables} table(s), and {as_bytes} are stored as bytes{repacked}")
            }
            Self::StoredAsBytes { file } => format!("{file} is no table, and is stored as bytes"),
            Self::NotUnpacked { file } => {
                format!(
                    "{file} cannot be rebuilt from its content, so it is stored as bytes and its rows are in no table"
                )
            }
            Self::NoSharedColumn { file, table } => {
                format!("{file} shares no column with the first file of table {table:?}, so its header may be a row")
            }
            Self::DumpKeepsItsTables => "the tables of a SQL dump stay apart, under their own names".to_owned(),
            Self::DumpWouldGiveTables { file, dump } => format!("to get the tables of {file}, freeze {dump}"),
            Self::NoTable { files, why } => format!("{files} file(s) are stored as bytes, and in no table: {why}"),
            Self::RepackWouldSave { bytes } => {
                format!(
                    "up to {:.1} MB is spent on the very bytes of Parquet, Arrow or gzip files",
                    *bytes as f64 / 1e6
                )
            }
            Self::Moved { from, to } => format!("{to} was stored as {from}, so its rows are not added again"),
            Self::ArchiveLeftOut => "the archive lies in the folder, and is not stored in itself".to_owned(),
            Self::TableRenamed { from, to } => {
                format!("table {from:?} has more than one file now, and is named {to:?}")
            }
            Self::Compacted { before, after } => format!("the archive was compacted from {before} to {after} bytes"),
            Self::NotCompacted { why } => format!("all is stored, but the archive could not be compacted: {why}"),
            Self::ChunksKept { table } => {
                format!(
                    "table {table:?} keeps its chunks, since its text reads differently without the options that it was frozen with"
                )
            }
            Self::CopiesStay { count, first } => {
                format!("the same content stays under another path: {}", first_of(*count, first))
            }
            Self::NoRetention => "the archive states no retention, so nothing in it expires".to_owned(),
            Self::FilesExpired { count } => format!("{count} file(s) are now past their retention"),
            Self::OtherNamesKeepIt => "the archive had hard links, and those still hold what was erased".to_owned(),
            Self::OriginalOfEdited { file } => {
                format!("{file} still has rows that were erased from the archive, and is not stored again")
            }
            Self::FileLost { path } => format!("{path} is not restored, since the salvage lacks some of it"),
            Self::LinksLeftOut { count, first } => {
                format!("an object store has no links, so these are left out: {}", first_of(*count, first))
            }
            Self::SearchedAsCsv { count, first } => {
                format!("where no lines are stored, the rows were searched as CSV: {}", first_of(*count, first))
            }
            Self::OnlyBytesDiffer => {
                "the rows are the same, but not the files: their names, spelling or order differ, or lines that are no rows"
                    .to_owned()
            }
            Self::ListedAsComments { count, first } => format!(
                "what does not come back byte for byte is listed in comments, which only verify checks: {}",
                first_of(*count, first)
            ),
            Self::NotInManifest { count, first } => {
                format!("the manifest does not cover what has no digest to list: {}", first_of(*count, first))
            }
            Self::LockedInCatalog { count, first } => {
                format!("the catalog lacks the contents of what its keys do not open: {}", first_of(*count, first))
            }
            Self::ColdAndUnknown { count, first } => format!(
                "the catalog lacks the present contents of what was cold before it could be opened: {}",
                first_of(*count, first)
            ),
            Self::Forgotten { count, first } => {
                format!("the catalog has forgotten what is missing: {}", first_of(*count, first))
            }
            Self::Repeated { first, others } => format!("{} (and {others} more like this)", first.fact()),
            Self::In { archive, notice } => format!("{archive}: {}", notice.fact()),
        }
    }
}

pub(crate) fn first_of(count: usize, first: &str) -> String {
    if count > 1 { format!("{first} and {} more", count - 1) } else { first.to_owned() }
}
