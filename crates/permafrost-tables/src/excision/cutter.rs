//! Finds the text that leaves a source with some of its rows.
//!
//! A row on lines of its own takes those along. An item of a JSON array or of an `INSERT` takes one comma along, and
//! the last item to leave a statement takes the statement. So what becomes of some text may show only chunks later.

use std::ops::Range;

use memchr::{memchr, memchr2, memmem, memrchr};
use permafrost_model::Result;
use permafrost_model::ranges::{join, touches};

use super::printed::{ByteOffsets, Form, Printed, Row};
use crate::TableError;

/// Takes the chunks of one source, in order.
#[derive(Default)]
pub struct Cutter {
    /// See [`for_files`](Self::for_files).
    last_rows: Vec<u64>,
    wanted: Option<Vec<Range<u64>>>,
    cuts: Cuts,
    /// The rows and the bytes of the chunks so far.
    rows: u64,
    bytes: u64,
    is_array: bool,
    /// Whether the text that stays ends within a line so far.
    is_within_line: bool,
    undecided: Option<Undecided>,
}

/// What leaves a source. All ranges ascend.
#[derive(Clone, Debug, Default)]
pub struct Cuts {
    /// For each of its chunks, what [`without_rows`](super::without_rows) takes.
    pub in_chunks: Vec<Vec<Range<usize>>>,
    /// The same in the source's bytes.
    pub in_bytes: Vec<Range<u64>>,
}

/// Some text of a chunk.
struct Piece {
    chunk: usize,
    text: Range<usize>,
    bytes: Option<Range<u64>>,
}

/// Text that stays only if a further item of its list does.
enum Undecided {
    /// The comma after the last item that stays.
    Comma { piece: Piece, ends_file: bool },
    /// `INSERT INTO t VALUES`, none of whose items stay so far.
    Statement(Piece),
}

/// The chunk in hand.
struct Chunk<'a> {
    printed: &'a Printed,
    position: usize,
    offsets: ByteOffsets<'a>,
}

impl Chunk<'_> {
    fn text(&self, range: Range<usize>) -> &[u8] {
        &self.printed.text[range]
    }

    /// Pieces must be asked for in order.
    fn piece(&mut self, text: Range<usize>) -> Piece {
        let bytes = self.offsets.of(text.start).zip(self.offsets.of(text.end));
        Piece { chunk: self.position, text, bytes: bytes.map(|(start, end)| start..end) }
    }

    /// Where a row ends if its comma, its line end and the lines after it do not count.
    fn item_end(&self, row: Row) -> usize {
        let closing = self.text(row.closing..row.end);
        let length = match self.printed.form() {
            Form::Delimited => Some(0),
            Form::Log => memchr2(b'\r', b'\n', closing).or(Some(closing.len())),
            Form::Json => memrchr(b'}', closing).map(|at| at + 1),
            Form::Inserts => memchr(b')', closing).map(|at| at + 1),
        };
        row.closing + length.unwrap_or(0)
    }

    /// Where the line end lies that follows `start`, or `end` twice.
    fn line_end(&self, start: usize, end: usize) -> Range<usize> {
        let at = memchr2(b'\r', b'\n', self.text(start..end)).map_or(end, |length| start + length);
        at..end.min(at + if self.text(at..end).starts_with(b"\r\n") { 2 } else { 1 })
    }

    fn is_blank_or_comment(&self, line: &Range<usize>) -> bool {
        let line = self.text(line.clone()).trim_ascii();
        line.is_empty() || line.starts_with(b"#") || line.starts_with(b"--")
    }
}

impl Cutter {
    /// For a source that holds several files, which have these ascending `last_rows`. With `wanted`, the lines that are
    /// no rows go too, but for a header and those that touch these ascending ranges of bytes.
    pub fn for_files(last_rows: Vec<u64>, wanted: Option<Vec<Range<u64>>>) -> Self {
        Self { last_rows, wanted, ..Self::default() }
    }

    /// Takes the next chunk, which loses these ascending `rows`.
    pub fn add(&mut self, printed: &Printed, rows: &[Range<usize>]) -> Result<()> {
        let position = self.cuts.in_chunks.len();
        self.cuts.in_chunks.push(Vec::new());
        let chunk = &mut Chunk { printed, position, offsets: ByteOffsets::new(printed, self.bytes) };
        self.is_array |= position == 0 && printed.form() == Form::Json && printed.setting.prefix.contains(&b'[');
        self.sift_other_lines(chunk, 0..printed.setting.prefix.len(), position == 0)?;
        let mut rows = rows.iter().cloned().flatten().peekable();
        for (at, &row) in printed.rows.iter().enumerate() {
            let goes = rows.next_if_eq(&at).is_some();
            match self.is_array || printed.form() == Form::Inserts {
                true => self.add_item(chunk, row, goes)?,
                false => self.add_line(chunk, row, goes)?,
            }
            self.rows += 1;
        }
        self.bytes = chunk.offsets.of(printed.text.len()).ok_or(TableError::Unspellable)?;
        Ok(())
    }

    /// All that leaves.
    pub fn finish(mut self) -> Cuts {
        self.cuts.in_chunks.iter_mut().for_each(join);
        join(&mut self.cuts.in_bytes);
        self.cuts
    }

    fn cut(&mut self, Piece { chunk, text, bytes }: Piece) -> Result<()> {
        if !text.is_empty() {
            self.cuts.in_bytes.push(bytes.ok_or(TableError::CutInStrayBytes)?);
            self.cuts.in_chunks[chunk].push(text);
        }
        Ok(())
    }

    fn add_line(&mut self, chunk: &mut Chunk<'_>, row: Row, goes: bool) -> Result<()> {
        let line_end = chunk.line_end(chunk.item_end(row), row.end);
        let mut rest = line_end.end..row.end;
        if goes {
            if chunk.printed.form() == Form::Log {
                // A record may go on over further lines.
                let own = chunk.printed.lines(rest.clone()).filter(|line| !chunk.is_blank_or_comment(line)).last();
                rest.start = own.map_or(rest.start, |last| chunk.line_end(last.start, row.end).end);
            }
            // Objects of JSON may share a line, which the earlier ones need the end of.
            let end = if self.is_within_line { line_end.start } else { rest.start };
            self.cut(chunk.piece(row.start..end))?;
        }
        self.is_within_line = line_end.is_empty() && (self.is_within_line || !goes);
        self.sift_other_lines(chunk, rest, false)
    }

    fn add_item(&mut self, chunk: &mut Chunk<'_>, row: Row, goes: bool) -> Result<()> {
        let item_end = chunk.item_end(row);
        let after = chunk.text(item_end..row.end);
        let has_next = after.trim_ascii_start().starts_with(b",") && !(self.is_array && after.contains(&b']'));
        let ends_file = self.last_rows.binary_search(&self.rows).is_ok();
        let comma = |chunk: &mut Chunk<'_>| {
            has_next.then(|| Undecided::Comma { piece: chunk.piece(item_end..row.end), ends_file })
        };
        if !goes {
            self.undecided = comma(chunk);
            return Ok(());
        }
        match self.undecided.take() {
            // The comma between two files belongs to neither, so each must be a whole array without it.
            Some(Undecided::Comma { piece, ends_file: ended_file }) if !has_next || (ends_file && !ended_file) => {
                self.cut(piece)?;
                self.cut(chunk.piece(row.start..item_end))?;
                self.undecided = comma(chunk);
            }
            Some(Undecided::Statement(piece)) if !has_next => {
                self.cut(piece)?;
                self.cut(chunk.piece(row.start..row.end))?;
            }
            None if self.is_array => self.cut(chunk.piece(row.start..if has_next { row.end } else { item_end }))?,
            None => {
                let item = row.start + memrchr(b'(', chunk.text(row.start..row.opened)).unwrap_or(0);
                let mut lines = chunk.printed.lines(row.start..item);
                let mut start = lines.find(|line| !chunk.is_blank_or_comment(line)).map_or(item, |line| line.start);
                if has_next {
                    self.undecided = Some(Undecided::Statement(chunk.piece(start..item)));
                    start = item;
                }
                self.cut(chunk.piece(start..row.end))?;
            }
            undecided => {
                self.cut(chunk.piece(row.start..row.end))?;
                self.undecided = undecided;
            }
        }
        Ok(())
    }

    /// Cuts the titles, comments and blank lines that no file wants any more.
    fn sift_other_lines(&mut self, chunk: &mut Chunk<'_>, lines: Range<usize>, has_header: bool) -> Result<()> {
        if self.wanted.is_none() || !matches!(chunk.printed.form(), Form::Delimited | Form::Log) {
            return Ok(());
        }
        let header = chunk.printed.first_column.as_ref().filter(|_| has_header && chunk.printed.form() != Form::Log);
        let mut start = lines.start;
        while start < lines.end {
            let line = start..chunk.line_end(start, lines.end).end;
            start = line.end;
            let is_header =
                header.is_some_and(|name| memmem::find(chunk.text(line.clone()), name.as_bytes()).is_some());
            let piece = chunk.piece(line);
            let is_unwanted = |(wanted, bytes): (&Vec<_>, Range<u64>)| !touches(wanted, &bytes);
            if !is_header && self.wanted.as_ref().zip(piece.bytes.clone()).is_some_and(is_unwanted) {
                self.cut(piece)?;
            }
        }
        Ok(())
    }
}
