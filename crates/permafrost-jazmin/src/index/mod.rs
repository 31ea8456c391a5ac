//! Sorted and trigram indexes: their payloads, and how they are built.

pub mod pages;
pub mod postings;
pub mod sorter;
pub mod trigram;

/// How an index finds rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum IndexKind {
    /// By equality, range or prefix, in a column of any ordered type.
    #[default]
    Sorted,
    /// By a piece of text.
    Trigram,
}

impl IndexKind {
    /// The name in files and on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sorted => "sorted",
            Self::Trigram => "trigram",
        }
    }

    /// The kind with this name.
    pub fn named(name: &str) -> Option<Self> {
        [Self::Sorted, Self::Trigram].into_iter().find(|kind| kind.name() == name)
    }
}

/// An index on one column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Index {
    /// The column's name.
    pub column: String,
    /// The kind.
    pub kind: IndexKind,
}
