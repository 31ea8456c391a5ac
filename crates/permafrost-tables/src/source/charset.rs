//! Between a file's bytes and UTF-8, with a patch for each line that would not come back the same.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{BIG5, Decoder, Encoding, GB18030, GBK, SHIFT_JIS, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use crate::error::TableError;

/// A line, counted from 0, with its real bytes.
pub(crate) type Patch = (u32, Vec<u8>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Charset(&'static Encoding);

/// A piece as UTF-8.
pub(crate) struct Decoded<'a> {
    pub(crate) text: Cow<'a, [u8]>,
    /// The positions in `text` of the cuts that were given.
    pub(crate) cuts: Vec<usize>,
    pub(crate) patches: Vec<Patch>,
}

impl<'a> Decoded<'a> {
    pub(crate) fn unchanged(raw: &'a [u8], cuts: &[usize]) -> Self {
        Self { text: raw.into(), cuts: cuts.to_vec(), patches: Vec::new() }
    }
}

/// The text before and from the first character that is not ASCII.
pub(crate) struct Excerpt(String, String);

impl Excerpt {
    /// Enough to recognise a cell by.
    const SIDE_BYTES: usize = 24;

    /// As much of it as belongs to one cell.
    pub(crate) fn cell(&self, delimiter: &[u8]) -> String {
        let ends_cell = |c: char| c == '"' || c.is_control() || (c.is_ascii() && delimiter.contains(&(c as u8)));
        let (before, after) = (self.0.rsplit(ends_cell).next(), self.1.split(ends_cell).next());
        [before, after].map(Option::unwrap_or_default).concat().trim().to_owned()
    }
}

impl Charset {
    pub(crate) const UTF_8: Self = Self(UTF_8);

    /// Records are found before decoding, so delimiters and line ends must look like ASCII or UTF-16.
    pub(crate) fn from_label(label: &[u8]) -> Result<Self, TableError> {
        let charset = Encoding::for_label(label)
            .map(Self)
            .filter(|charset| charset.0.is_ascii_compatible() || charset.unit() == 2);
        charset.ok_or_else(|| TableError::UnknownEncoding(String::from_utf8_lossy(label).into_owned()))
    }

    /// With the length of the byte-order mark. Without one, UTF-16 shows by the zeros in its first letters.
    pub(crate) fn from_mark(head: &[u8]) -> Option<(Self, usize)> {
        match head {
            [b' '..=b'~', 0, 1..=b'~', 0, ..] => Some((Self(UTF_16LE), 0)),
            [0, b' '..=b'~', 0, 1..=b'~', ..] => Some((Self(UTF_16BE), 0)),
            _ => Encoding::for_bom(head).map(|(encoding, length)| (Self(encoding), length)),
        }
    }

    /// From the first bytes that are not all ASCII.
    pub(crate) fn guess(sample: &[u8]) -> Self {
        let count = |(good, bad), chunk: std::str::Utf8Chunk<'_>| {
            (
                good + chunk.valid().bytes().filter(|&byte| byte >= 0xC0).count(),
                bad + usize::from(!chunk.invalid().is_empty()),
            )
        };
        // A damaged cell, or a character cut by the sample's end, must not change how all the others read.
        let (good, bad) = sample.utf8_chunks().fold((0, 0), count);
        if good >= bad {
            return Self::UTF_8;
        }
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(sample, false);
        Self(detector.guess(None, Utf8Detection::Deny))
    }

    /// `at` is the first byte of `raw` that is not ASCII.
    pub(crate) fn excerpt(self, raw: &[u8], at: usize) -> Excerpt {
        let before = self.decode_lossily(&raw[at.saturating_sub(Excerpt::SIDE_BYTES)..at]);
        let after = self.decode_lossily(&raw[at..raw.len().min(at + Excerpt::SIDE_BYTES)]);
        Excerpt(before.into(), after.trim_end_matches(char::REPLACEMENT_CHARACTER).into())
    }

    pub(crate) fn decoder(self) -> Decoder {
        self.0.new_decoder_without_bom_handling()
    }

    pub(crate) fn name(self) -> &'static str {
        self.0.name()
    }

    /// The bytes in a code unit.
    pub(crate) fn unit(self) -> usize {
        if self.0 == UTF_16LE || self.0 == UTF_16BE { 2 } else { 1 }
    }

    /// Whether every byte that looks like ASCII punctuation is that.
    pub(crate) fn is_own_outline(self) -> bool {
        self.unit() == 1 && ![SHIFT_JIS, GBK, GB18030, BIG5].contains(&self.0)
    }

    /// Adds a byte for each code unit of `raw`, which is ASCII only where the text is.
    pub(crate) fn extend_outline(self, outline: &mut Vec<u8>, raw: &[u8]) {
        const LEAD: u8 = 0x81;
        if self.unit() > 1 || self.is_own_outline() {
            return outline.extend(raw.chunks(self.unit()).map(|unit| self.outline(unit)));
        }
        // A character's second byte may look like a backslash, a brace or a bar.
        let mut last = outline.last().copied().unwrap_or(0);
        outline.extend(raw.iter().map(|&byte| {
            last = match byte {
                0x40.. if last == LEAD => 0x80,
                0xA0..=0xDF if self.0 == SHIFT_JIS => 0x80,
                0x81..=0xFE => LEAD,
                _ => byte,
            };
            last
        }));
    }

    /// A code unit's character if that is ASCII, and otherwise some byte that is not.
    fn outline(self, unit: &[u8]) -> u8 {
        match (unit, self.0 == UTF_16BE) {
            ([byte], _) if self.unit() == 1 => *byte,
            ([0, byte], true) | ([byte, 0], false) => *byte,
            _ => 0x80,
        }
    }

    pub(crate) fn decode<'a>(self, raw: &'a [u8], cuts: &[usize]) -> Decoded<'a> {
        if self == Self::UTF_8 && simdutf8::basic::from_utf8(raw).is_ok() {
            return Decoded::unchanged(raw, cuts);
        }
        let (mut text, mut start, mut is_exact) = (Vec::new(), 0, true);
        let cuts = cuts.iter().map(|&end| {
            let segment = &raw[std::mem::replace(&mut start, end)..end];
            let decoded = self.decode_lossily(segment);
            is_exact &= self.encode(&decoded) == segment;
            text.extend_from_slice(decoded.as_bytes());
            text.len()
        });
        let cuts = cuts.collect();
        let lines = (0..).zip(self.lines(if is_exact { &[] } else { raw }));
        let changed = lines.filter(|(_, line)| self.encode(&self.decode_lossily(line)) != *line);
        Decoded { text: text.into(), cuts, patches: changed.map(|(number, line)| (number, line.to_vec())).collect() }
    }

    /// Bytes that are no UTF-8 nearly always come from a Western Windows program.
    pub(crate) fn decode_lossily(self, raw: &[u8]) -> Cow<'_, str> {
        if self != Self::UTF_8 {
            return self.0.decode_without_bom_handling(raw).0;
        }
        let parts = raw
            .utf8_chunks()
            .flat_map(|chunk| [chunk.valid().into(), WINDOWS_1252.decode_without_bom_handling(chunk.invalid()).0]);
        parts.collect::<String>().into()
    }

    /// Each line ends with one carriage return or line feed.
    fn lines(self, mut raw: &[u8]) -> impl Iterator<Item = &[u8]> {
        std::iter::from_fn(move || {
            let end = raw.chunks(self.unit()).position(|unit| matches!(self.outline(unit), b'\n' | b'\r'));
            raw.split_off(..end.map_or(raw.len(), |end| (end + 1) * self.unit())).filter(|line| !line.is_empty())
        })
    }

    fn encode(self, text: &str) -> Cow<'_, [u8]> {
        match self.unit() {
            1 => self.0.encode(text).0,
            _ if self.0 == UTF_16BE => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            _ => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        }
    }

    /// How many bytes some text takes that has no patches. `None` if it must be UTF-8, and is not.
    pub(crate) fn encoded_len(self, text: &[u8]) -> Option<usize> {
        Some(if self == Self::UTF_8 { text.len() } else { self.encode(str::from_utf8(text).ok()?).len() })
    }

    /// The inverse of [`decode`](Self::decode). `None` if `text` is not UTF-8.
    pub(crate) fn restore(self, text: Vec<u8>, patches: &[Patch]) -> Option<Vec<u8>> {
        if self == Self::UTF_8 && patches.is_empty() {
            return Some(text);
        }
        let text = simdutf8::basic::from_utf8(&text).ok()?;
        if patches.is_empty() {
            return Some(self.encode(text).into_owned());
        }
        let (mut raw, mut patches) = (Vec::with_capacity(text.len()), patches.iter().peekable());
        for (number, line) in (0..).zip(text.split_inclusive(['\n', '\r'])) {
            match patches.next_if(|(patched, _)| *patched == number) {
                Some((_, bytes)) => raw.extend_from_slice(bytes),
                None => raw.extend_from_slice(&self.encode(line)),
            }
        }
        Some(raw)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(1000))]

        #[test]
        fn any_bytes_come_back_from_any_encoding(
            raw in prop::collection::vec(prop_oneof![Just(b'\n'), Just(b'\r'), Just(0), Just(0xD8), any::<u8>()], 0..40),
            label in prop::sample::select(vec!["utf-8", "utf-16le", "utf-16be", "latin1", "sjis", "gbk", "big5", "euc-kr", "euc-jp"]),
        ) {
            let charset = Charset::from_label(label.as_bytes()).unwrap();
            let decoded = charset.decode(&raw, &[0, raw.len()]);
            prop_assert_eq!(charset.restore(decoded.text.to_vec(), &decoded.patches), Some(raw.clone()));
        }
    }
}
