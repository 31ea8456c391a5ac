//! A chunk's text before it is encoded, and where each of its rows lies there.

use std::ops::Range;

use permafrost_model::{Batch, Result};

use super::records::Records;
use crate::Text;
use crate::cell::Syntax;
use crate::cell::sql::Escapes;
use crate::column::spelling::Streams;
use crate::error::BadSpelling;
use crate::source::setting::Setting;

/// A chunk of text that has been printed row by row.
pub struct Printed {
    pub(super) text: Vec<u8>,
    pub(super) rows: Vec<Row>,
    pub(super) setting: Setting,
    pub(super) first_column: Option<String>,
    pub(super) has_checksums: bool,
}

/// Offsets in the text.
#[derive(Clone, Copy)]
pub(super) struct Row {
    pub(super) start: usize,
    /// Where the text before its first cell ends.
    pub(super) opened: usize,
    /// Where the text after its last cell begins. That takes in any further lines that are no rows.
    pub(super) closing: usize,
    pub(super) end: usize,
}

/// How records follow each other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Delimited,
    Log,
    Json,
    Inserts,
}

impl Printed {
    /// Prints a whole chunk that has a spelling.
    pub fn of(batch: &Batch) -> Result<Self> {
        let printer = Text::of_source(batch)?;
        let mut streams = Streams::new(&batch.spelling.as_ref().ok_or(BadSpelling)?.records);
        let setting = Setting::read(&mut streams)?;
        let records = Records::read(setting.syntax, &mut streams, batch.columns.columns())?;
        let mut text = setting.prefix.clone();
        let mut rows = Vec::new();
        for row in 0..batch.columns.num_rows() {
            let start = text.len();
            printer.print_row(row, &mut text)?;
            let [opening, closing] = records.around(row).ok_or(BadSpelling)?;
            let end = text.len();
            let closing = end.checked_sub(closing.len()).filter(|&at| at >= start).ok_or(BadSpelling)?;
            rows.push(Row { start, opened: end.min(start + opening.len()), closing, end });
        }
        let first_column = batch.columns.schema_ref().fields().first().map(|field| field.name().clone());
        Ok(Self { text, rows, setting, first_column, has_checksums: printer.has_checksums() })
    }

    pub(super) fn form(&self) -> Form {
        match self.setting.syntax {
            Syntax::Csv { .. } | Syntax::Punctuated(_) | Syntax::Sql { escapes: Escapes::Copy, .. } => Form::Delimited,
            Syntax::Sql { .. } => Form::Inserts,
            Syntax::Json | Syntax::Bare => Form::Json,
            Syntax::Log => Form::Log,
        }
    }

    /// The lines in a part of the text, as patches count them: each ends with one carriage return or line feed.
    pub(super) fn lines(&self, part: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let lines = self.text[part.clone()].split_inclusive(|byte| matches!(byte, b'\r' | b'\n'));
        lines.scan(part.start, |start, line| Some(std::mem::replace(start, *start + line.len())..*start))
    }

    /// The place of each patched line, and its real bytes.
    pub(super) fn patches(&self) -> Vec<(Range<usize>, &[u8])> {
        let mut patches = self.setting.patches.iter().peekable();
        let lines = (0..).zip(self.lines(0..if self.setting.patches.is_empty() { 0 } else { self.text.len() }));
        lines.filter_map(|(number, line)| Some((line, &patches.next_if(|(own, _)| *own == number)?.1[..]))).collect()
    }
}

/// Turns ascending offsets in a chunk's text into offsets in its source's bytes.
pub(super) struct ByteOffsets<'a> {
    chunk: &'a Printed,
    patches: std::iter::Peekable<std::vec::IntoIter<(Range<usize>, &'a [u8])>>,
    in_text: usize,
    in_bytes: u64,
}

impl<'a> ByteOffsets<'a> {
    /// The chunk begins at `start` in its source.
    pub(super) fn new(chunk: &'a Printed, start: u64) -> Self {
        Self { chunk, patches: chunk.patches().into_iter().peekable(), in_text: 0, in_bytes: start }
    }

    /// `None` inside a patched line, whose bytes do not follow from its text.
    pub(super) fn of(&mut self, offset: usize) -> Option<u64> {
        while let Some((line, bytes)) = self.patches.next_if(|(line, _)| line.end <= offset) {
            self.encode_up_to(line.start)?;
            self.in_text = line.end;
            self.in_bytes += bytes.len() as u64;
        }
        if self.patches.peek().is_some_and(|(line, _)| line.start < offset) {
            return None;
        }
        self.encode_up_to(offset).map(|()| self.in_bytes)
    }

    fn encode_up_to(&mut self, offset: usize) -> Option<()> {
        let text = self.chunk.text.get(self.in_text..offset)?;
        self.in_bytes += self.chunk.setting.charset.encoded_len(text)? as u64;
        self.in_text = offset;
        Some(())
    }
}
