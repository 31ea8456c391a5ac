//! Splits CSV text into records and fields.
//!
//! A quote opens a field only at its start. One that is never closed, or is closed badly on a later line, is an
//! ordinary character, so that a stray quote does not swallow the rows after it.

use fearless_simd::{Level, dispatch, prelude::*, u8x64};
use memchr::{memchr2, memchr3};

use crate::cell::quoting::closing_quote;
use crate::column::Span;
use crate::limits::MAX_QUOTED_BYTES;

/// What separates fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Separator {
    pub(crate) delimiter: u8,
    /// Whether a space follows the delimiter.
    pub(crate) padded: bool,
}

/// What a quote at the start of a field turns out to be.
enum Opening {
    /// The quoted part ends before this position.
    Closed(usize),
    Stray,
    /// Stray if the text ends here; more text may close it.
    Open,
}

impl Separator {
    /// Whether the quote at `at` starts a field of the record that begins at `record`.
    #[inline]
    fn starts_field(self, text: &[u8], record: usize, at: usize) -> bool {
        let at = at - usize::from(self.padded && at > record && text[at - 1] == b' ');
        at == record || text[at - 1] == self.delimiter
    }

    #[inline]
    fn open(self, text: &[u8], at: usize) -> Opening {
        let inner = &text[at + 1..text.len().min(at + 1 + MAX_QUOTED_BYTES)];
        let Some(close) = closing_quote(inner) else {
            return if inner.len() == MAX_QUOTED_BYTES { Opening::Stray } else { Opening::Open };
        };
        let end = at + close + 2;
        match text[end..].iter().find(|&&byte| byte != b' ' || byte == self.delimiter) {
            None | Some(b'\n' | b'\r') => Opening::Closed(end),
            Some(&byte) if byte == self.delimiter || memchr2(b'\n', b'\r', &inner[..close]).is_none() => {
                Opening::Closed(end)
            }
            Some(_) => Opening::Stray,
        }
    }

    /// Where the record that begins at `record` meets its line end. `None` if the text ends first or, unless it
    /// `is_whole`, if what follows it could change the answer.
    #[inline]
    pub(crate) fn find_line_end(self, text: &[u8], record: usize, is_whole: bool) -> Option<usize> {
        let mut at = record;
        loop {
            at += memchr3(b'"', b'\n', b'\r', &text[at..])?;
            if text[at] != b'"' {
                return Some(at);
            }
            at = match self.starts_field(text, record, at).then(|| self.open(text, at)) {
                Some(Opening::Closed(end)) => end,
                Some(Opening::Open) if !is_whole => return None,
                _ => at + 1,
            };
        }
    }
}

/// The position after the line end at `at`.
#[inline]
pub(crate) fn after_line_end(text: &[u8], at: usize) -> usize {
    at + 1 + usize::from(text[at] == b'\r' && text.get(at + 1) == Some(&b'\n'))
}

/// Walks over the records of a text, finding delimiters 64 bytes at a time.
pub(crate) struct Records<'a> {
    text: &'a [u8],
    separator: Separator,
    level: Level,
    /// Where the next record begins.
    pub(crate) position: usize,
    /// The number of quoted fields so far.
    pub(crate) quoted_fields: usize,
    /// How many of them go on after a closing quote that has a backslash before it.
    pub(crate) escaped_quotes: u64,
}

impl<'a> Records<'a> {
    pub(crate) fn new(text: &'a [u8], position: usize, separator: Separator) -> Self {
        Self { text, separator, level: Level::new(), position, quoted_fields: 0, escaped_quotes: 0 }
    }

    /// Appends the next record's fields, but not many more than `limit`, and returns its extent without the line end.
    #[inline]
    pub(crate) fn next(&mut self, fields: &mut Vec<Span>, limit: usize) -> Option<Span> {
        dispatch!(self.level, simd => self.next_with(simd, fields, limit))
    }

    #[inline(always)]
    fn next_with<S: Simd>(&mut self, simd: S, fields: &mut Vec<Span>, limit: usize) -> Option<Span> {
        let (text, record) = (self.text, self.position);
        if record >= text.len() {
            return None;
        }
        let (mut field, mut window, limit) = (record, record, fields.len().saturating_add(limit));
        let end = loop {
            if window >= text.len() || fields.len() > limit {
                self.position = text.len();
                break text.len();
            }
            let (delimiters, others) = classify(simd, &text[window..], self.separator.delimiter);
            let mut before_other = delimiters & others.wrapping_sub(1) & !others;
            let count = fields.len() + before_other.count_ones() as usize;
            // A fixed number at a time, and then the surplus is dropped: how many there are is hard to predict.
            while fields.len() < count {
                let mut spans = [Span::default(); 8];
                for span in &mut spans {
                    let at = window + before_other.trailing_zeros() as usize;
                    before_other &= before_other.wrapping_sub(1);
                    *span = Span::new(std::mem::replace(&mut field, at + 1), at);
                }
                fields.extend_from_slice(&spans);
                if fields.len() >= count {
                    fields.truncate(count);
                    field = fields[count - 1].end as usize + 1;
                }
            }
            if others == 0 {
                window += 64;
                continue;
            }
            let at = window + others.trailing_zeros() as usize;
            if text[at] != b'"' {
                self.position = after_line_end(text, at);
                break at;
            }
            window = at + 1;
            if self.separator.starts_field(text, record, at)
                && let Opening::Closed(end) = self.separator.open(text, at)
            {
                self.quoted_fields += 1;
                if text[end - 2] == b'\\' {
                    let ends_field = |byte: &u8| [self.separator.delimiter, b'\n', b'\r'].contains(byte);
                    self.escaped_quotes += u64::from(!text.get(end).is_none_or(ends_field));
                }
                window = end;
            }
        };
        fields.push(Span::new(field, end));
        Some(Span::new(record, end))
    }
}

/// For the first 64 bytes, a bit for each delimiter, and a bit for each quote or line end.
#[inline(always)]
fn classify<S: Simd>(simd: S, text: &[u8], delimiter: u8) -> (u64, u64) {
    let padded;
    let window = match text.first_chunk::<64>() {
        Some(window) => window,
        None => {
            padded = std::array::from_fn(|at| text.get(at).copied().unwrap_or(0xFF));
            &padded
        }
    };
    let bytes = u8x64::from_slice(simd, window);
    let others = bytes.simd_eq(b'"') | bytes.simd_eq(b'\n') | bytes.simd_eq(b'\r');
    (bytes.simd_eq(delimiter).to_bitmask(), others.to_bitmask())
}

/// Whether a record holds no cell: it is separators and spaces, a Markdown fence, or the end-of-file mark of DOS.
#[inline]
pub(crate) fn is_blank(record: &[u8], delimiter: u8) -> bool {
    record.iter().all(|&byte| byte == delimiter || byte == b' ' || byte == b'\t') || matches!(record, b"```" | b"\x1a")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const COMMA: Separator = Separator { delimiter: b',', padded: false };

    fn split(text: &str) -> Vec<Vec<&str>> {
        let mut records = Records::new(text.as_bytes(), 0, COMMA);
        let record = || {
            let mut fields = Vec::new();
            records.next(&mut fields, usize::MAX)?;
            Some(fields.iter().map(|field| &text[field.start as usize..field.end as usize]).collect())
        };
        std::iter::from_fn(record).collect()
    }

    #[test]
    fn quotes_hold_delimiters_and_line_ends() {
        assert_eq!(
            split("a,\"b,\"\"\n\",c\r\n\r5\" nail,"),
            [vec!["a", "\"b,\"\"\n\"", "c"], vec![""], vec!["5\" nail", ""]]
        );
    }

    #[test]
    fn a_stray_quote_swallows_no_rows() {
        assert_eq!(split("\"open,1\nb,2\n\"c\",3"), [["\"open", "1"], ["b", "2"], ["\"c\"", "3"]]);
    }

    proptest! {
        #![proptest_config(crate::seeded(1000))]

        #[test]
        fn the_quick_search_for_line_ends_agrees(text in "[ab,\" \n\r]{0,150}", padded in any::<bool>()) {
            let (text, separator) = (text.as_bytes(), Separator { padded, ..COMMA });
            let mut records = Records::new(text, 0, separator);
            while let Some(record) = records.next(&mut Vec::new(), usize::MAX) {
                let end = separator.find_line_end(text, record.start as usize, true);
                prop_assert_eq!(end.unwrap_or(text.len()), record.end as usize);
            }
        }
    }
}
