//! What a user should hear about an operation that succeeded.

use std::fmt;

use permafrost_model::{Damage, Loss};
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
    BadManifest(String),
    TableLacking { table: String, count: usize },
    ReadAsText { column: String },
    SourceRepeated { count: usize, first: String },
    In { archive: String, notice: Box<Notice> },
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(notice) => notice.fmt(f),
            Self::ValuesOnly { source } => write!(f, "the values of {source} are kept, but not its bytes"),
            Self::Renamed { source, stored } => write!(f, "a second {source} is stored as {stored}"),
            Self::TypesNotApplied { table } => {
                write!(f, "--type applies only to text, so table {table:?} keeps its own types")
            }
            Self::Regrouped => f.write_str("rows are grouped, so neither their order nor the sources' bytes are kept"),
            Self::Rounded(Loss { column, max_error }) => {
                write!(f, "column {column:?} is rounded, by up to {max_error} (in seconds, for times)")
            }
            Self::FormatKeepsValues { format } => write!(
                f,
                "format {format} keeps the values, but not the sources' bytes, names, digests or lines that are not rows"
            ),
            Self::EncryptedByVariable => f.write_str("the archive is encrypted with the key in PERMAFROST_KEY"),
            Self::SlotsNotCopied { archive } => {
                write!(f, "only the keys given now open the new archive, not all those of {archive}")
            }
            Self::NotKept { archive, what } => write!(f, "not kept from {archive}: {}", what.join("; ")),
            Self::Healed(Damage { place, healable: false }) => {
                write!(f, "the archive ends in {place}; its last complete version was used")
            }
            Self::Healed(damage) => write!(f, "damage at {} was healed in reading; run repair soon", damage.place),
            Self::ThawedAsValues { source } => write!(f, "{source} is written from its values, not its original bytes"),
            Self::UnknownExtension { output } => {
                write!(f, "the name {output} picks no format, so it is text; for another, use --to")
            }
            Self::Partial => f.write_str("the archive is a salvage, and lacks rows"),
            Self::PassedOver { within, count, first } => {
                let files = first_of(*count, first);
                write!(f, "{within}: passed over what is hidden or not named *.permafrost or *.jzm: {files}")
            }
            Self::Uncommitted { count, first } => {
                write!(f, "passed over what its job has not committed: {}", first_of(*count, first))
            }
            Self::BadManifest(why) => f.write_str(why),
            Self::TableLacking { table, count } => {
                write!(f, "passed over {count} of the archives, for having no table {table:?}")
            }
            Self::ReadAsText { column } => {
                write!(f, "column {column:?} is read as text, since no other type holds it in all the archives")
            }
            Self::SourceRepeated { count, first } => {
                write!(f, "rows come twice, since an earlier archive has the same source: {}", first_of(*count, first))
            }
            Self::In { archive, notice } => write!(f, "{archive}: {notice}"),
        }
    }
}

fn first_of(count: usize, first: &str) -> String {
    if count > 1 { format!("{first} and {} more", count - 1) } else { first.to_owned() }
}
