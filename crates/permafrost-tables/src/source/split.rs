//! Cuts a stream into pieces of whole records, without parsing their fields.

use std::io::Read;

use bytes::Bytes;
use memchr::{memchr2, memchr2_iter};
use permafrost_model::Result;

use super::charset::{Charset, Excerpt};
use super::checksums::SHORT_SOURCE_BYTES;
use crate::cell::punctuation::Punctuation;
use crate::csv::asides;
use crate::dump::rows::RowSyntax;
use crate::error::TableError;
use crate::json::frames::Arrangement;
use crate::limits::{MAX_RECORD_BYTES, check_record_length};
use crate::log::Opening;

/// Read at a time: little enough to be scanned while it is still in the cache.
const READ_BYTES: usize = 1 << 18;
/// A piece is parsed in segments of about this size, in parallel. Joining them costs a copy, so only the first piece,
/// which may be the only one, has smaller ones.
const SEGMENT_BYTES: usize = 2 << 20;
const FIRST_SEGMENT_BYTES: usize = 1 << 20;
/// Each column costs something in each segment, which a few very wide records would not repay.
const MIN_SEGMENT_RECORDS: usize = 512;
/// The sample from which a dialect is found has this many lines, within these sizes.
const HEAD_LINES: usize = 200;
const HEAD_BYTES: std::ops::RangeInclusive<usize> = READ_BYTES..=16 << 20;
/// The sample from which an encoding is guessed.
const GUESS_BYTES: usize = 1 << 16;

/// Finds the ends of records.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Framing {
    Csv(Punctuation),
    Json(Arrangement),
    Sql(RowSyntax),
    Log(Opening),
}

impl Framing {
    /// The end of the record at `start`, line end included. `None` if more text is needed to tell.
    #[inline]
    pub(super) fn record_end(self, outline: &[u8], start: usize, is_whole: bool) -> Option<usize> {
        let end = match self {
            Self::Csv(punctuation) => asides::record_end(punctuation, outline, start, is_whole),
            Self::Json(arrangement) => arrangement.next_record(outline, start),
            Self::Sql(syntax) => syntax.record_end(outline, start, is_whole),
            Self::Log(opening) => opening.record_end(outline, start, is_whole),
        };
        end.or((is_whole && start < outline.len()).then_some(outline.len()))
    }
}

/// Whole records, with whatever lies between them.
pub(super) struct Piece {
    pub(super) raw: Bytes,
    pub(super) charset: Charset,
    /// The bounds of its segments. Before the first lie the byte-order mark, titles and header.
    pub(super) cuts: Vec<usize>,
    pub(super) records: usize,
    /// Whether its source is long enough for checksums.
    pub(super) is_of_long_source: bool,
}

impl Piece {
    /// Splits it in the middle of its records. It must have at least two.
    pub(super) fn halve(self, framing: Framing) -> [Self; 2] {
        let unit = self.charset.unit();
        let mut outline = Vec::new();
        self.charset.extend_outline(&mut outline, &self.raw);
        let first = self.records / 2;
        let middle = (0..first).fold(self.cuts[0] / unit, |at, _| framing.record_end(&outline, at, true).unwrap_or(at));
        let middle = self.raw.len().min(middle * unit);
        let before = self.cuts.iter().copied().take_while(|&cut| cut < middle).chain([middle]);
        let after = [0].into_iter().chain(self.cuts.iter().filter(|&&cut| cut > middle).map(|cut| cut - middle));
        [
            Self { raw: self.raw.slice(..middle), cuts: before.collect(), records: first, ..self },
            Self { raw: self.raw.slice(middle..), cuts: after.collect(), records: self.records - first, ..self },
        ]
    }
}

pub(super) struct Splitter {
    input: Box<dyn Read + Send>,
    raw: Vec<u8>,
    /// A byte for each code unit of `raw`, unless that is its own outline.
    outline: Vec<u8>,
    /// `None` while all has been ASCII.
    charset: Option<Charset>,
    /// The text around the first character that depends on the guess of the encoding.
    pub(super) first_guessed: Option<Excerpt>,
    is_at_end: bool,
    /// Where in the input `raw` begins.
    offset: u64,
    /// The code units before the first record.
    pub(super) preamble: usize,
}

impl Splitter {
    /// For text that has records from its first byte on.
    pub(super) fn unread(input: Box<dyn Read + Send>, charset: Option<Charset>) -> Self {
        let (raw, outline) = (Vec::with_capacity(READ_BYTES), Vec::new());
        Self { input, raw, outline, charset, first_guessed: None, is_at_end: false, offset: 0, preamble: 0 }
    }

    /// Reads the first lines.
    pub(super) fn new(input: Box<dyn Read + Send>, charset: Option<Charset>) -> Result<Self> {
        let mut splitter = Self::unread(input, charset);
        splitter.read_more(*HEAD_BYTES.start())?;
        if let Some((_, length)) = Charset::from_mark(&splitter.raw).filter(|(marked, _)| *marked == splitter.charset())
        {
            splitter.preamble = length / splitter.charset().unit();
        }
        // Comments show nothing, however many there are.
        let lacks_lines = |outline: &[u8]| {
            let ends = memchr2_iter(b'\n', b'\r', outline);
            ends.filter(|&at| !matches!(outline[at + 1..], [b'#', ..] | [b'\n', b'#', ..])).nth(HEAD_LINES).is_none()
        };
        while !splitter.is_at_end && splitter.raw.len() < *HEAD_BYTES.end() && lacks_lines(splitter.outline()) {
            splitter.read_more(splitter.raw.len())?;
        }
        // The header, or the first of a line of JSON objects, must be whole, however long it is.
        let lacks_record = |outline: &[u8]| {
            let next = Arrangement::Array.next_record(outline, 0);
            memchr2(b'\n', b'\r', outline).is_none() && next.is_none_or(|next| outline[next] != b'{')
        };
        while !splitter.is_at_end && lacks_record(&splitter.outline()[splitter.preamble..]) {
            splitter.read_more_of_record(0)?;
        }
        Ok(splitter)
    }

    pub(super) fn charset(&self) -> Charset {
        self.charset.unwrap_or(Charset::UTF_8)
    }

    fn outline(&self) -> &[u8] {
        if self.charset().is_own_outline() { &self.raw } else { &self.outline }
    }

    /// The whole lines that have been read so far, as UTF-8.
    pub(super) fn head(&self) -> std::borrow::Cow<'_, [u8]> {
        let last_end =
            self.outline().windows(2).rposition(|pair| pair[0] == b'\n' || (pair[0] == b'\r' && pair[1] != b'\n'));
        let end = last_end.filter(|_| !self.is_at_end).map_or(self.raw.len(), |at| (at + 1) * self.charset().unit());
        self.charset().decode(&self.raw[..end], &[end]).text
    }

    /// All that has been read so far, as UTF-8.
    pub(super) fn all_so_far(&self) -> std::borrow::Cow<'_, [u8]> {
        self.charset().decode(&self.raw, &[self.raw.len()]).text
    }

    /// Passes over the start of [`head`](Self::head), which must end where a line or the text does.
    pub(super) fn skip(&mut self, preamble: &[u8]) {
        let outline = self.outline();
        self.preamble = match preamble.last() {
            Some(b'\n' | b'\r') => {
                let line_ends = memchr2_iter(b'\n', b'\r', preamble).count();
                memchr2_iter(b'\n', b'\r', outline).nth(line_ends - 1).map_or(outline.len(), |at| at + 1)
            }
            _ if matches!(preamble, [] | [0xEF, 0xBB, 0xBF]) => self.preamble,
            _ => outline.len(),
        };
    }

    fn read_more(&mut self, count: usize) -> Result<()> {
        let old = self.raw.len();
        self.is_at_end = (&mut self.input).take(count as u64).read_to_end(&mut self.raw)? < count;
        if self.offset == 0 && old == 0 {
            self.charset = self.charset.or(Charset::from_mark(&self.raw).map(|(charset, _)| charset));
        }
        if self.charset.is_none() && !self.raw[old..].is_ascii() {
            let first = old + self.raw[old..].iter().take_while(|byte| byte.is_ascii()).count();
            self.is_at_end =
                self.is_at_end || (&mut self.input).take(GUESS_BYTES as u64).read_to_end(&mut self.raw)? < GUESS_BYTES;
            // The letters just before it tell the language too.
            self.charset =
                Some(Charset::guess(&self.raw[first.saturating_sub(256)..self.raw.len().min(first + GUESS_BYTES)]));
            self.first_guessed = Some(self.charset().excerpt(&self.raw, first));
        }
        let charset = self.charset();
        if !charset.is_own_outline() {
            let outlined = self.raw.len().min(self.outline.len() * charset.unit());
            charset.extend_outline(&mut self.outline, &self.raw[outlined..]);
        }
        Ok(())
    }

    /// Doubles what there is of the record at `start`, so that scanning it again and again stays linear.
    fn read_more_of_record(&mut self, start: usize) -> Result<()> {
        let pending = self.raw.len() - start;
        check_record_length(pending, self.offset + start as u64)?;
        self.read_more(pending.min(MAX_RECORD_BYTES - pending).max(READ_BYTES).next_multiple_of(2))
    }

    /// The next piece, which ends with the first record that reaches either limit.
    pub(super) fn next(&mut self, framing: Framing, max_records: usize, max_bytes: usize) -> Result<Option<Piece>> {
        if !self.is_at_end {
            let likely = if max_records > READ_BYTES / 64 { max_bytes.min(1 << 26) } else { 0 };
            self.raw.reserve((likely + 2 * READ_BYTES).saturating_sub(self.raw.len()));
        }
        let unit = self.charset().unit();
        let segment_bytes = if self.offset == 0 { FIRST_SEGMENT_BYTES } else { SEGMENT_BYTES };
        let mut end = std::mem::take(&mut self.preamble);
        let (mut cuts, mut records, mut last_cut_record) = (vec![end * unit], 0, 0);
        while records == 0 || (records < max_records && end * unit < max_bytes) {
            match framing.record_end(self.outline(), end, self.is_at_end) {
                Some(next) => {
                    if let Framing::Json(arrangement) = framing {
                        let is_first = self.offset == 0 && records == 0;
                        let is_last = next == self.outline().len();
                        if let Some(at) = arrangement.flaw(&self.outline()[end..next], is_first, is_last) {
                            let offset = self.offset + ((end + at) * unit) as u64;
                            return Err(TableError::NotJsonRecords { offset }.into());
                        }
                    }
                    if (end * unit).saturating_sub(cuts[cuts.len() - 1]) >= segment_bytes
                        && records - last_cut_record >= MIN_SEGMENT_RECORDS
                    {
                        cuts.push(end * unit);
                        last_cut_record = records;
                    }
                    (end, records) = (next, records + 1);
                }
                None if self.is_at_end => break,
                None => self.read_more_of_record(end * unit)?,
            }
        }
        let length = self.raw.len().min(end * unit);
        cuts.iter_mut().for_each(|cut| *cut = length.min(*cut));
        cuts.push(length);
        self.outline.drain(..end.min(self.outline.len()));
        // The first read is longer than a short source, so all pieces agree.
        let is_of_long_source = self.offset + self.raw.len() as u64 >= SHORT_SOURCE_BYTES as u64;
        self.offset += length as u64;
        let rest = self.raw.split_off(length);
        let mut raw = std::mem::replace(&mut self.raw, rest);
        if length < READ_BYTES {
            raw.shrink_to_fit();
        }
        Ok((length > 0).then(|| Piece { raw: raw.into(), charset: self.charset(), cuts, records, is_of_long_source }))
    }
}
