//! Searches a block of text that may begin and end within a line.

use bytes::Bytes;
use memchr::{memchr, memchr_iter, memrchr};
use permafrost_tables::search::Encoding;

use super::Line;
use super::pattern::Pattern;

/// A block that has been searched, but for its two ends.
pub(super) struct Searched {
    /// What comes before its first line feed. `None` if it has none.
    pub(super) head: Option<Vec<u8>>,
    /// Those of its whole lines that match.
    pub(super) lines: Vec<Line>,
    /// What comes after its last line feed.
    pub(super) tail: Vec<u8>,
    pub(super) encoding: Option<Encoding>,
}

impl Searched {
    /// Without an `encoding`, it is guessed for lines that are not UTF-8.
    pub(super) fn new(block: Vec<u8>, encoding: Option<Encoding>, pattern: &Pattern) -> Self {
        Self::with(block, pattern, |lines| encoding.or_else(|| Encoding::guess(lines)))
    }

    /// A zero ends a line too, so that lines stay short where there are no line feeds.
    pub(super) fn of_binary(mut block: Vec<u8>, pattern: &Pattern) -> Self {
        block.iter_mut().for_each(|byte| *byte = if *byte == 0 { b'\n' } else { *byte });
        Self::with(block, pattern, |_| None)
    }

    fn with(block: Vec<u8>, pattern: &Pattern, encoding_of: impl Fn(&[u8]) -> Option<Encoding>) -> Self {
        let Some((first, last)) = memchr(b'\n', &block).zip(memrchr(b'\n', &block)) else {
            return Self { head: None, lines: Vec::new(), tail: block, encoding: encoding_of(&[]) };
        };
        let head = Some(block[..first].to_vec());
        let tail = block[last + 1..].to_vec();
        let whole_lines = Bytes::from(block).slice(first + 1..last + 1);
        let encoding = encoding_of(&whole_lines);
        Self { head, lines: matching_lines(&whole_lines, encoding, pattern), tail, encoding }
    }
}

/// Each line of `text` ends with a line feed.
fn matching_lines(text: &Bytes, encoding: Option<Encoding>, pattern: &Pattern) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut start = 0;
    let mut test =
        |line| lines.extend(Some(Line { bytes: text.slice(line), encoding }).filter(|own| pattern.matches(own)));
    if encoding.is_some() {
        // Only a line that has been decoded shows what it says.
        memchr_iter(b'\n', text).for_each(|end| test(std::mem::replace(&mut start, end + 1)..end));
        return lines;
    }
    while let Some(found) = pattern.rough.shortest_match(&text[start..]).map(|end| start + end)
        && let Some(end) = memchr(b'\n', &text[found..]).map(|length| found + length)
    {
        test(memrchr(b'\n', &text[..found]).map_or(0, |before| before + 1)..end);
        start = end + 1;
    }
    lines
}
