//! Joins the records of small texts into one, so that they share chunks and cost what one large file would.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use permafrost_tables::{Alphabet, TextProbe};

use crate::tree::MAX_WHOLE_SOURCE_BYTES;
use crate::write::ReadPlan;

impl ReadPlan {
    /// The most bytes in a pack of this many columns: one chunk's worth, which is also decoded whole.
    pub(crate) fn pack_limit(&self, columns: usize) -> usize {
        self.budget.limits.bytes_for(columns).min(MAX_WHOLE_SOURCE_BYTES as usize)
    }
}

/// One text's header, the records of many, and the first one's closing.
pub(crate) struct Pack {
    probe: Arc<TextProbe>,
    alphabet: Alphabet,
    text: Vec<u8>,
    head_length: usize,
    tail: Bytes,
    /// Where the last body begins, once there is one.
    last_body: Option<usize>,
    /// For each text, what of it lies in the pack, and whether it ends with the pack's tail.
    items: Vec<(Vec<Move>, Option<Range<u64>>)>,
}

/// Some bytes of a text, and where they are now.
pub(crate) type Move = (Range<u64>, u64);

/// A whole text whose records can be joined with others.
pub(crate) struct Packable {
    probe: Arc<TextProbe>,
    text: Bytes,
    body: Range<usize>,
    alphabet: Alphabet,
}

impl Packable {
    pub(crate) fn of(probe: &Arc<TextProbe>, text: &Bytes) -> Option<Self> {
        Some(Self { probe: probe.clone(), text: text.clone(), body: probe.body(text)?, alphabet: Alphabet::of(text) })
    }
}

impl Pack {
    /// Starts with no records, in the form of this text.
    pub(crate) fn new(first: &Packable) -> Self {
        Self {
            probe: first.probe.clone(),
            alphabet: first.alphabet,
            text: first.text[..first.body.start].to_vec(),
            head_length: first.body.start,
            tail: first.text.slice(first.body.end..),
            last_body: None,
            items: Vec::new(),
        }
    }

    /// Whether a text is read alike, and leaves the pack within `limit` bytes.
    pub(crate) fn accepts(&self, other: &Packable, limit: usize) -> bool {
        self.text.len() + other.body.len() + self.tail.len() < limit
            && self.probe.is_like(&other.probe)
            && self.alphabet.join(other.alphabet).is_some()
    }

    /// Adds the records of a text. Returns where they end.
    pub(crate) fn push(&mut self, other: &Packable) -> u64 {
        self.alphabet = self.alphabet.join(other.alphabet).unwrap_or(self.alphabet);
        let wide = |range: Range<usize>| range.start as u64..range.end as u64;
        let mut moves = Vec::<Move>::new();
        if other.text[..other.body.start] == self.text[..self.head_length] {
            moves.push((wide(0..other.body.start), 0));
        }
        if !other.body.is_empty() {
            if let Some(start) = self.last_body {
                self.text.extend_from_slice(self.probe.glue(&self.text[start..]));
            }
            self.last_body = Some(self.text.len());
            moves.push((wide(other.body.clone()), self.text.len() as u64));
            self.text.extend_from_slice(&other.text[other.body.clone()]);
        }
        let has_same_tail = other.text[other.body.end..] == self.tail;
        self.items.push((moves, has_same_tail.then(|| wide(other.body.end..other.text.len()))));
        self.text.len() as u64
    }

    pub(crate) fn format(&self) -> permafrost_tables::Format {
        self.probe.format
    }

    /// The whole text, and for each that was added where its bytes are. A header or a closing that differs is nowhere.
    pub(crate) fn finish(mut self) -> (Bytes, Vec<Vec<Move>>) {
        let tail_start = self.text.len() as u64;
        self.text.extend_from_slice(&self.tail);
        let with_tail = |(mut moves, tail): (Vec<Move>, Option<Range<u64>>)| {
            moves.extend(tail.map(|tail| (tail, tail_start)));
            moves.retain(|(range, _)| !range.is_empty());
            moves
        };
        (self.text.into(), self.items.into_iter().map(with_tail).collect())
    }
}

#[cfg(test)]
mod tests {
    use permafrost_tables::{Format, TextOptions};

    use super::*;

    /// The pack's text. Each text's bytes must be where its moves say.
    fn pack(format: Format, texts: &[&'static str]) -> String {
        let packable = |text: &&'static str| {
            let probe = TextProbe::of("", format, text.as_bytes(), &TextOptions::default()).unwrap().unwrap();
            Packable::of(&probe.into(), &Bytes::from(*text)).unwrap()
        };
        let all = Vec::from_iter(texts.iter().map(packable));
        let mut pack = Pack::new(&all[0]);
        for text in &all {
            assert!(pack.accepts(text, 100));
            pack.push(text);
        }
        let (packed, moves) = pack.finish();
        for (text, (range, start)) in
            texts.iter().zip(moves).flat_map(|(text, moves)| moves.into_iter().map(move |own| (text, own)))
        {
            assert!(packed[start as usize..].starts_with(&text.as_bytes()[range.start as usize..range.end as usize]));
        }
        String::from_utf8(packed.into()).unwrap()
    }

    #[test]
    fn records_follow_each_other_in_the_form_of_the_first_text() {
        assert_eq!(pack(Format::Csv, &["a,b\n1,2", "a,b\n", "\u{feff}a,b\r\n3,4\r\n"]), "a,b\n1,2\n3,4\r\n");
        assert_eq!(pack(Format::Json, &["[\n{\"a\":1}\n]", "[{\"b\":2}, {}]"]), "[\n{\"a\":1},{\"b\":2}, {}\n]");
    }
}
