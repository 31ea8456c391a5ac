//! What an archive records about a table, whatever the container.

use std::collections::HashSet;

use arrow_schema::SchemaRef;

/// A table as a whole, known once its input has ended.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    /// Unique in its archive. Empty where the container has no names.
    pub name: String,
    /// The one schema that readers see, with field and schema metadata.
    pub schema: SchemaRef,
    /// The number of rows.
    pub rows: u64,
    /// The inputs, in the order of their rows. Empty where the container records none.
    pub sources: Vec<Source>,
    /// The columns that were rounded on request.
    pub losses: Vec<Loss>,
    /// The columns by which rows were grouped.
    pub partitioned_by: Vec<String>,
}

/// One input of a table.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Source {
    /// The file's name, perhaps after folders and `/`. It comes from the archive, so it is never safe to use as a path unchecked.
    pub name: String,
    /// The input format's name, such as `csv`.
    pub format: String,
    /// The length in bytes.
    pub bytes: u64,
    /// The digest of those bytes.
    pub sha256: [u8; 32],
    /// The rows that it gave.
    pub rows: u64,
    /// Titles and blank lines: kept, but not rows.
    pub other_lines: u64,
    /// Whether its bytes can be restored, and not only its values.
    pub exact: bool,
    /// What `permafrost-tables` learnt about it. Opaque to containers, and as secret as the rows.
    pub notes: Vec<u8>,
    /// When it was stored, in seconds since 1970, in UTC. `None` stands for [`Labels::created`].
    pub stored: Option<i64>,
}

impl Source {
    /// The flag in its notes that [`is_listed`](Self::is_listed) looks for.
    pub const LISTED: u8 = b'f';
    /// The flag that [`is_edited`](Self::is_edited) looks for.
    pub const EDITED: u8 = b'e';

    /// Whether rows have been erased from it. Its length and digest are then those of what is left.
    pub fn is_edited(&self) -> bool {
        self.notes.contains(&Self::EDITED)
    }

    /// Whether the archive's list of files says which files its rows and its text belong to. It is then no file
    /// itself, and may hold many, or part of one.
    pub fn is_listed(&self) -> bool {
        self.notes.contains(&Self::LISTED)
    }
}

/// The length of the sources that are files. A workbook counts once, though each sheet is a source.
pub fn total_bytes<'a>(sources: impl IntoIterator<Item = &'a Source>) -> u64 {
    let mut workbooks = HashSet::new();
    let files = sources.into_iter().filter(|source| source.format != "xlsx" || workbooks.insert(source.sha256));
    files.fold(0, |sum, source| sum.saturating_add(source.bytes))
}

/// How far rounding moved a column's values.
#[derive(Clone, Debug, PartialEq)]
pub struct Loss {
    /// The column's name.
    pub column: String,
    /// The largest change, in the column's own unit, or in seconds for times.
    pub max_error: f64,
}

/// What the writer says about the archive itself.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Labels {
    /// Seconds since 1970, in UTC.
    pub created: i64,
    /// Free text.
    pub comment: String,
    /// How long to keep the archive; 0 is for ever.
    pub retention_days: u32,
    /// The rounding that was applied before the rows reached the writer.
    pub quant: Quant,
    /// What has been erased from it, in order. Only format 2 records that.
    pub erasures: Vec<Erasure>,
}

/// That something was erased. It never says what, since a condition or a path may itself name a person.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Erasure {
    /// Seconds since 1970, in UTC.
    pub time: i64,
    /// The rows that went, by themselves or with their files.
    pub rows: u64,
    /// The files and links that went whole.
    pub files: u64,
}

/// The trade between speed and size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Level {
    /// The quickest.
    Fast,
    /// Small, at a speed fit for daily use.
    #[default]
    Default,
    /// The smallest.
    Max,
}

/// How much precision the user gives up, from the least to the most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Quant {
    /// Nothing.
    #[default]
    None,
    /// Floats keep 32 bits.
    High,
    /// Floats are rounded to integers, and timestamps floored to minutes.
    Medium,
    /// Floats are rounded to tens, and timestamps floored to hours.
    Low,
}

impl Level {
    /// From the quickest to the smallest.
    pub const ALL: [Self; 3] = [Self::Fast, Self::Default, Self::Max];

    /// The name that users type.
    pub fn name(self) -> &'static str {
        match self {
            Self::Fast => "fast",
            Self::Default => "default",
            Self::Max => "max",
        }
    }
}

impl Quant {
    /// From the least loss to the most.
    pub const ALL: [Self; 4] = [Self::None, Self::High, Self::Medium, Self::Low];

    /// The name that users type.
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::High => "high",
            Self::Medium => "medium",
            Self::Low => "low",
        }
    }
}
