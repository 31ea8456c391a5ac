//! Makes the text through which a source is read if it is not CSV or JSON Lines itself.

use std::io::{self, BufRead, Cursor, Read};

use permafrost_model::Result;

/// RFC 4180 lines of one width, written field by field. The fields that are left out are empty.
pub(crate) struct CsvLines {
    pub(crate) text: Vec<u8>,
    last_position: usize,
    position: usize,
}

impl CsvLines {
    pub(crate) fn new(width: usize) -> Self {
        Self { text: Vec::new(), last_position: width.saturating_sub(1), position: 0 }
    }

    /// The text, ready for a later field of the row.
    #[inline]
    pub(crate) fn field(&mut self, position: usize) -> &mut Vec<u8> {
        match position - std::mem::replace(&mut self.position, position) {
            1 => self.text.push(b','),
            commas => self.text.resize(self.text.len() + commas, b','),
        }
        &mut self.text
    }

    pub(crate) fn end_row(&mut self) {
        self.field(self.last_position).extend_from_slice(b"\r\n");
        self.position = 0;
    }
}

pub(crate) fn push_quoted(csv: &mut Vec<u8>, text: &[u8]) {
    let mut start = 0;
    csv.push(b'"');
    for quote in memchr::memchr_iter(b'"', text) {
        // The quote ends this part and begins the next.
        csv.extend_from_slice(&text[start..=quote]);
        start = quote;
    }
    csv.extend_from_slice(&text[start..]);
    csv.push(b'"');
}

/// A stream that is made a few blocks at a time, and ends when none come.
pub(crate) struct Blocks<F> {
    make: F,
    current: Cursor<Vec<u8>>,
    waiting: std::vec::IntoIter<Vec<u8>>,
}

impl<F: FnMut() -> Result<Vec<Vec<u8>>>> Blocks<F> {
    pub(crate) fn new(make: F) -> Self {
        Self { make, current: Cursor::default(), waiting: Vec::new().into_iter() }
    }
}

impl<F: FnMut() -> Result<Vec<Vec<u8>>>> Read for Blocks<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.current.fill_buf()?.is_empty() {
            if self.waiting.len() == 0 {
                self.waiting = (self.make)()?.into_iter();
            }
            let Some(block) = self.waiting.next() else { break };
            self.current = Cursor::new(block);
        }
        self.current.read(buffer)
    }
}
