//! The pieces of a search that any thread can do.

use std::sync::atomic::{AtomicU64, Ordering};

use permafrost_model::{Error, Result};
use permafrost_tables::{Format, Text};

use super::SearchedFile;
use super::blocks::Searched;
use super::chunks::{TextChunk, search_text};
use super::pattern::Pattern;
use crate::ScanTask;

/// What the threads of a search share.
pub(super) struct Search {
    pub(super) pattern: Pattern,
    /// How many of the first files need no further reading.
    settled_files: AtomicU64,
}

/// Each file is a `Begin`, its text in order, and an `End`.
pub(super) enum Job {
    Begin {
        file: SearchedFile,
        has_lines: bool,
    },
    Text(Vec<u8>),
    Binary(Vec<u8>),
    /// With the number of its file, counted from 0.
    Chunk(TextChunk, u64),
    /// Rows that are searched as CSV, and about their size.
    Rows(ScanTask, u64),
    End,
    Failed(Error),
}

/// A job that is done.
pub(super) enum Outcome {
    Begin {
        file: SearchedFile,
        has_lines: bool,
    },
    Searched(Vec<Searched>),
    /// No match lies within it, though a line that matches may begin or end there.
    Skipped(TextChunk),
    End,
    Failed(Error),
}

impl Search {
    pub(super) fn new(pattern: Pattern) -> Self {
        Self { pattern, settled_files: AtomicU64::new(0) }
    }

    pub(super) fn settle(&self, file: u64) {
        self.settled_files.store(file + 1, Ordering::Relaxed);
    }

    pub(super) fn is_settled(&self, file: u64) -> bool {
        file < self.settled_files.load(Ordering::Relaxed)
    }
}

impl Job {
    /// About how much text it stands for.
    pub(super) fn bytes(&self) -> u64 {
        match self {
            Self::Text(block) | Self::Binary(block) => block.len() as u64,
            Self::Chunk(chunk, _) => chunk.table.chunk_bytes().unwrap_or(0),
            Self::Rows(_, bytes) => *bytes,
            Self::Begin { .. } | Self::End | Self::Failed(_) => 0,
        }
    }

    pub(super) fn run(self, search: &Search) -> Outcome {
        self.try_to_run(search).unwrap_or_else(Outcome::Failed)
    }

    fn try_to_run(self, search: &Search) -> Result<Outcome> {
        let pattern = &search.pattern;
        Ok(match self {
            Self::Begin { file, has_lines } => Outcome::Begin { file, has_lines },
            Self::Text(block) => Outcome::Searched(vec![Searched::new(block, None, pattern)]),
            Self::Binary(block) => Outcome::Searched(vec![Searched::of_binary(block, pattern)]),
            Self::Chunk(chunk, file) if search.is_settled(file) => Outcome::Skipped(chunk),
            Self::Chunk(chunk, _) => chunk.search(pattern)?.map_or(Outcome::Skipped(chunk), Outcome::Searched),
            Self::Rows(task, _) => Outcome::Searched(match task.read()? {
                Some(rows) => search_text(&Text::standard(&rows, Format::Csv)?, None, pattern)?,
                None => Vec::new(),
            }),
            Self::End => Outcome::End,
            Self::Failed(error) => Outcome::Failed(error),
        })
    }
}
