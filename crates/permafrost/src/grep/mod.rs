//! Searches the lines of an archive's files.
//!
//! One thread goes through the files and cuts them into [`Job`]s, the pool searches those, and the caller's thread
//! joins the lines that were cut and hands on the matches in order.

mod blocks;
mod chunks;
mod files;
mod jobs;
mod matches;
mod pattern;
mod streams;

use std::borrow::Cow;
use std::cell::Cell;
use std::sync::Arc;

use bytes::Bytes;
use permafrost_model::{Error, ErrorKind, Result, map_in_order_within};
use permafrost_tables::search::Encoding;

use self::files::Walker;
use self::jobs::{Job, Search};
use self::matches::Matches;
use self::pattern::Pattern;
use crate::relay::relay;
use crate::{Collection, Notice, Place};

/// How to read a pattern, and where to look.
#[derive(Clone, Debug, Default)]
pub struct GrepOptions {
    /// The pattern is plain text, and no regular expression.
    pub fixed: bool,
    /// Upper and lower case are the same.
    pub ignore_case: bool,
    /// Only the files with this path or name, below this folder, or that this glob matches.
    pub source: Option<String>,
    /// Stop after this many lines in all.
    pub limit: Option<u64>,
    /// Leave each file at its first match.
    pub first_only: bool,
}

/// A file that is being searched.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SearchedFile {
    /// Where its archive is, unless that came from an object.
    pub archive: Option<Place>,
    /// Its path, which for a member of a zip file goes on with that one's name. It need not be UTF-8.
    pub path: Vec<u8>,
    /// Whether it is no text. Its matches are counted, and not shown.
    pub is_binary: bool,
}

/// A line that matches.
#[derive(Clone, Debug)]
pub struct Line {
    bytes: Bytes,
    /// `None` for UTF-8.
    encoding: Option<Encoding>,
}

/// What a search tells of a file.
#[derive(Clone, Copy, Debug)]
pub enum Found<'a> {
    /// Its next line that matches.
    Line(&'a Line),
    /// It has been searched, and so many of its lines match.
    Count(u64),
}

/// How a search went.
#[derive(Debug, Default)]
#[must_use = "the files in its failures were not searched"]
pub struct GrepReport {
    /// The lines that match, in all files.
    pub lines: u64,
    /// Why some archives or files could not be searched, in whole or in part. All others were.
    pub failures: Vec<Error>,
    /// What the user should hear.
    pub notices: Vec<Notice>,
}

/// Tells `found` of each line that matches a regular expression, in each file of an [`Archive`](crate::Archive) or a
/// [`Collection`]. Each line of `pattern` is an alternative.
///
/// It looks inside compressed files. What has rows and no lines, such as Parquet, is searched as CSV.
pub fn grep(
    archives: impl Into<Collection>,
    pattern: &str,
    options: &GrepOptions,
    found: impl FnMut(&SearchedFile, Found<'_>) -> Result<()>,
) -> Result<GrepReport> {
    let archives = archives.into();
    let search = Arc::new(Search::new(Pattern::new(pattern, options)?));
    let batches = {
        let (archives, search, source) = (archives.clone(), search.clone(), options.source.clone());
        relay(move |send| Walker::walk(&archives, source.as_deref(), &search, send))
    };
    let largest = Cell::new(0);
    let batches = batches.inspect(|batch| {
        largest.set(largest.get().max(batch.iter().flatten().map(Job::bytes).fold(0, u64::saturating_add)));
    });
    let mut matches = Matches::new(&search, options, found);
    let outcome = map_in_order_within(
        batches,
        || archives.resources().window(largest.get()),
        |jobs| Ok(Vec::from_iter(jobs.into_iter().map(|job| job.run(&search)))),
        |outcomes| outcomes.into_iter().try_for_each(|outcome| matches.take(outcome)),
    );
    match outcome {
        Err(error) if error.kind() == ErrorKind::Cancelled && matches.is_at_limit() => {}
        outcome => outcome?,
    }
    let mut report = matches.into_report();
    report.notices.extend(archives.notices());
    Ok(report)
}

impl Line {
    /// The line as its file has it, without the line feed. That of a file in UTF-16 is turned into UTF-8.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The line as read in its file's encoding, without a carriage return at its end.
    pub fn text(&self) -> Cow<'_, str> {
        let bytes = self.bytes.strip_suffix(b"\r").unwrap_or(&self.bytes);
        self.encoding
            .and_then(|encoding| encoding.decode(bytes))
            .map_or_else(|| String::from_utf8_lossy(bytes), Cow::from)
    }
}
