//! Reads a JSON document as JSON Lines: each item of an outer array, or each outer object, becomes a line.

use std::io::{self, BufRead, BufReader, Read};

use permafrost_model::Error;

use crate::error::TableError;

pub(crate) struct AsLines<R> {
    input: BufReader<R>,
    state: State,
    ready: io::Cursor<Vec<u8>>,
}

/// Only brackets and strings are followed here; each line is checked when it is parsed.
#[derive(Default)]
struct State {
    depth: usize,
    in_outer_array: bool,
    in_string: bool,
    after_backslash: bool,
    /// Whether an item has ended and no comma has followed.
    after_item: bool,
    after_space: bool,
    last: u8,
    offset: u64,
}

impl<R: Read> AsLines<R> {
    pub(crate) fn new(input: R) -> Self {
        Self { input: BufReader::with_capacity(1 << 16, input), state: State::default(), ready: io::Cursor::default() }
    }
}

impl State {
    fn step(&mut self, byte: u8, out: &mut Vec<u8>) -> Option<()> {
        if self.in_string {
            self.in_string = self.after_backslash || byte != b'"';
            self.after_backslash = !self.after_backslash && byte == b'\\';
            out.push(byte);
            return (byte != b'\n' && byte != b'\r').then_some(());
        }
        match (byte, self.depth) {
            (b' ' | b'\t' | b'\n' | b'\r', _) => self.after_space = true,
            (b'[', 0) if !self.in_outer_array => (self.in_outer_array, self.after_item) = (true, false),
            (b']', 0) if self.in_outer_array => (self.in_outer_array, self.after_item) = (false, false),
            (b',', 0) if self.after_item => self.after_item = false,
            (_, 0) if byte != b'{' || (self.after_item && self.in_outer_array) => return None,
            _ => {
                // Dropping the space in `1 2` would make a valid number of a mistake.
                let is_word = |byte: u8| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte);
                if std::mem::take(&mut self.after_space) && is_word(byte) && is_word(self.last) {
                    return None;
                }
                out.push(byte);
                self.last = byte;
                match byte {
                    b'"' => self.in_string = true,
                    b'{' | b'[' => self.depth += 1,
                    b'}' | b']' => self.depth -= 1,
                    _ => {}
                }
                if self.depth == 0 {
                    out.push(b'\n');
                    self.after_item = true;
                }
            }
        }
        Some(())
    }
}

impl<R: Read> Read for AsLines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let state = &mut self.state;
        let broken = |offset| io::Error::from(Error::from(TableError::NotJsonRecords { offset }));
        while self.ready.fill_buf()?.is_empty() {
            let (bytes, mut lines) = (self.input.fill_buf()?, Vec::new());
            if bytes.is_empty() {
                return if state.depth > 0 || state.in_outer_array { Err(broken(state.offset)) } else { Ok(0) };
            }
            for &byte in bytes {
                state.step(byte, &mut lines).ok_or_else(|| broken(state.offset))?;
                state.offset += 1;
            }
            let length = bytes.len();
            self.input.consume(length);
            self.ready = io::Cursor::new(lines);
        }
        self.ready.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(document: &str) -> Option<String> {
        io::read_to_string(AsLines::new(document.as_bytes())).ok()
    }

    #[test]
    fn each_item_becomes_a_line() {
        assert_eq!(
            lines("[\n {\"a\": [1,\n 2]},\n {\"b\": \"] \\\"\"},\n]\n").unwrap(),
            "{\"a\":[1,2]}\n{\"b\":\"] \\\"\"}\n"
        );
        assert_eq!(lines("{\n\"a\": 1\n}\n{}").unwrap(), "{\"a\":1}\n{}\n");
    }

    #[test]
    fn other_documents_are_refused() {
        for document in ["[1]", "[{}", "[{} {}]", "[{\"a\": 1 2}]", "{\"a\":", "[,{}]", "}"] {
            assert_eq!(lines(document), None, "{document}");
        }
    }
}
