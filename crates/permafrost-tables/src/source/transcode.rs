//! A whole document as UTF-8. Its own bytes are not kept, so none may be replaced.

use std::io::{BufRead, BufReader, Cursor, Read};

use encoding_rs::DecoderResult;
use permafrost_model::Result;

use super::charset::Charset;
use crate::error::TableError;
use crate::transcript::Blocks;

/// Enough to tell UTF-16 by, with or without its mark.
const MARK_BYTES: u64 = 4;
const BLOCK_BYTES: usize = 1 << 16;

/// Goes by the byte-order mark, and without one by the `given` encoding. UTF-8 passes unchecked.
pub(crate) fn transcode(mut input: impl Read + Send + 'static, given: Option<Charset>) -> Result<Box<dyn Read + Send>> {
    let mut head = Vec::new();
    (&mut input).take(MARK_BYTES).read_to_end(&mut head)?;
    let (charset, mark) = Charset::from_mark(&head).unwrap_or((given.unwrap_or(Charset::UTF_8), 0));
    let input = Cursor::new(head.split_off(mark)).chain(input);
    if charset == Charset::UTF_8 {
        return Ok(Box::new(input));
    }
    let (mut input, mut offset) = (BufReader::with_capacity(BLOCK_BYTES, input), mark as u64);
    let mut unfinished = Some(charset.decoder());
    Ok(Box::new(Blocks::new(move || {
        let Some(decoder) = &mut unfinished else { return Ok(Vec::new()) };
        let (bytes, mut text) = (input.fill_buf()?, String::with_capacity(BLOCK_BYTES));
        let is_last = bytes.is_empty();
        let (outcome, length) = decoder.decode_to_string_without_replacement(bytes, &mut text, is_last);
        input.consume(length);
        offset += length as u64;
        if matches!(outcome, DecoderResult::Malformed(..)) {
            return Err(TableError::Undecodable { encoding: charset.name(), offset }.into());
        }
        unfinished.take_if(|_| is_last);
        Ok(vec![text.into_bytes()])
    })))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text_of(bytes: &[u8], label: &str) -> Option<String> {
        let given = Charset::from_label(label.as_bytes()).ok();
        std::io::read_to_string(transcode(Cursor::new(bytes.to_vec()), given).ok()?).ok()
    }

    #[test]
    fn nothing_is_replaced() {
        assert_eq!(text_of(&[0xE9; 2 * BLOCK_BYTES], "latin1").unwrap(), "é".repeat(2 * BLOCK_BYTES));
        assert_eq!(text_of(b"\xFF\xFEa\0\xFD\xFF", "").unwrap(), "a\u{FFFD}");
        assert_eq!(text_of(b"[\0]\0", "").unwrap(), "[]");
        assert_eq!(text_of(b"\xFF\xFEa\0\0\xD8a\0", ""), None);
        assert_eq!(text_of(b"\xFF\xFEa\0b", ""), None);
        assert_eq!(text_of(b"a\x81\x20", "sjis"), None);
    }
}
