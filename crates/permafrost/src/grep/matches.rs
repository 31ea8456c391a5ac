//! Takes the outcomes of jobs in order, joins the lines that span them, and hands on what matches.

use permafrost_model::{Cancelled, Error, ErrorKind, Result};
use permafrost_tables::search::Encoding;

use super::blocks::Searched;
use super::chunks::TextChunk;
use super::jobs::{Outcome, Search};
use super::{Found, GrepOptions, GrepReport, Line, SearchedFile};
use crate::tree::shown;
use crate::{Notice, OperationError};

/// A line is held whole, and a file without line feeds may be of any length.
const MAX_LINE_BYTES: usize = 256 << 20;

pub(super) struct Matches<'a, F> {
    search: &'a Search,
    options: &'a GrepOptions,
    found: F,
    report: GrepReport,
    /// How many files have no lines of their own, and the first of them.
    without_lines: Option<(usize, String)>,
    file: SearchedFile,
    /// How many files came before this one.
    number: u64,
    count: u64,
    /// The start of a line that has not ended yet, and the encoding of the text before it.
    unfinished: (Vec<u8>, Option<Encoding>),
    /// The chunks just before the next block that were not printed.
    skipped: Vec<TextChunk>,
}

impl<'a, F: FnMut(&SearchedFile, Found<'_>) -> Result<()>> Matches<'a, F> {
    pub(super) fn new(search: &'a Search, options: &'a GrepOptions, found: F) -> Self {
        Self {
            search,
            options,
            found,
            report: GrepReport::default(),
            without_lines: None,
            file: SearchedFile::default(),
            number: 0,
            count: 0,
            unfinished: Default::default(),
            skipped: Vec::new(),
        }
    }

    pub(super) fn is_at_limit(&self) -> bool {
        self.options.limit.is_some_and(|limit| self.report.lines >= limit)
    }

    pub(super) fn into_report(mut self) -> GrepReport {
        self.report.notices.extend(self.without_lines.map(|(count, first)| Notice::SearchedAsCsv { count, first }));
        self.report
    }

    /// Fails as cancelled once the limit is reached.
    pub(super) fn take(&mut self, outcome: Outcome) -> Result<()> {
        match outcome {
            Outcome::Begin { file, has_lines } => {
                if !has_lines {
                    self.without_lines.get_or_insert_with(|| (0, shown(&file.path).into())).0 += 1;
                }
                self.file = file;
            }
            Outcome::Failed(error) => self.fail(error)?,
            Outcome::End => return self.end_file(),
            _ if self.search.is_settled(self.number) => {}
            Outcome::Searched(blocks) => self.add_blocks(blocks)?,
            Outcome::Skipped(chunk) if self.unfinished.0.is_empty() => self.skipped.push(chunk),
            Outcome::Skipped(chunk) => match chunk.search_whole(&self.search.pattern) {
                Ok(blocks) => self.add_blocks(blocks)?,
                Err(error) => self.fail(error)?,
            },
        }
        if self.is_at_limit() { self.end_file() } else { Ok(()) }
    }

    fn fail(&mut self, error: Error) -> Result<()> {
        if error.kind() == ErrorKind::Cancelled {
            return Err(error);
        }
        self.unfinished = Default::default();
        self.skipped.clear();
        self.report.failures.push(error);
        Ok(())
    }

    fn end_file(&mut self) -> Result<()> {
        if !self.unfinished.0.is_empty() {
            self.end_line(&[], None)?;
        }
        (self.found)(&self.file, Found::Count(std::mem::take(&mut self.count)))?;
        self.number += 1;
        self.unfinished = Default::default();
        self.skipped.clear();
        if self.is_at_limit() { Err(Cancelled.into()) } else { Ok(()) }
    }

    fn add_blocks(&mut self, blocks: Vec<Searched>) -> Result<()> {
        for Searched { head, lines, tail, encoding } in blocks {
            if !self.skipped.is_empty() {
                let has_word = |head: &Vec<u8>| self.search.pattern.sieve.as_ref().is_none_or(|own| own.is_in(head));
                let is_needed = head.as_ref().is_none_or(has_word);
                self.recover_start(is_needed).or_else(|error| self.fail(error))?;
            }
            if let Some(head) = head {
                self.end_line(&head, encoding)?;
            }
            lines.iter().try_for_each(|line| self.hand_on(line))?;
            if self.unfinished.0.len() + tail.len() > MAX_LINE_BYTES {
                self.search.settle(self.number);
                let error = Error::from(OperationError::LongLine(MAX_LINE_BYTES >> 20)).at(shown(&self.file.path));
                return self.fail(self.file.archive.iter().fold(error, Error::at));
            }
            self.unfinished.0.extend(tail);
            self.unfinished.1 = encoding.or(self.unfinished.1);
        }
        Ok(())
    }

    /// Prints as many of the skipped chunks as hold the start of the next line, if that line may match.
    fn recover_start(&mut self, is_needed: bool) -> Result<()> {
        for chunk in std::mem::take(&mut self.skipped).iter().rev().filter(|_| is_needed) {
            for block in chunk.search_whole(&self.search.pattern)?.into_iter().rev() {
                self.unfinished.0.splice(..0, block.tail);
                if block.head.is_some() || self.unfinished.0.len() > MAX_LINE_BYTES {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    fn end_line(&mut self, rest: &[u8], encoding: Option<Encoding>) -> Result<()> {
        let (mut bytes, earlier) = std::mem::take(&mut self.unfinished);
        bytes.extend_from_slice(rest);
        let encoding = encoding.or(earlier).or_else(|| Encoding::guess(&bytes).filter(|_| !self.file.is_binary));
        let line = Line { bytes: bytes.into(), encoding };
        if self.search.pattern.matches(&line) { self.hand_on(&line) } else { Ok(()) }
    }

    fn hand_on(&mut self, line: &Line) -> Result<()> {
        if self.is_at_limit() || self.search.is_settled(self.number) {
            return Ok(());
        }
        self.count += 1;
        self.report.lines += 1;
        if self.options.first_only {
            self.search.settle(self.number);
        }
        if self.file.is_binary { Ok(()) } else { (self.found)(&self.file, Found::Line(line)) }
    }
}
