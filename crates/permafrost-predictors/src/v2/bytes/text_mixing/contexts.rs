//! What is known before each byte: the latest bytes and words, and the matching places in the line above and in the
//! parent's cell.

use super::Sources;
use crate::v2::mixing::hash;

pub(super) const MAX_CONTEXTS: usize = 10;

pub(super) struct Contexts<'s, 'a> {
    /// The last eight bytes, the latest lowest.
    pub latest: u64,
    /// A hash of the word so far; 0 between words.
    pub word: u64,
    last_word: u64,
    /// The bytes so far of a UTF-8 character, how many more it needs, and the whole character before it.
    partial: u32,
    owed: u32,
    character: u32,
    terminator: u8,
    line: usize,
    line_start: usize,
    above: std::ops::Range<usize>,
    above_guide: Guide,
    sources: Option<&'s Sources<'a>>,
    source: &'a [u8],
    source_guide: Guide,
}

impl<'s, 'a> Contexts<'s, 'a> {
    pub fn new(terminator: u8, sources: Option<&'s Sources<'a>>, line: usize) -> Self {
        Self {
            latest: 0,
            word: 0,
            last_word: 0,
            partial: 0,
            owed: 0,
            character: 0,
            terminator,
            line,
            line_start: 0,
            above: 0..0,
            above_guide: Guide::default(),
            sources,
            source: sources.map_or(&[], |sources| sources(line)),
            source_guide: Guide::default(),
        }
    }

    pub fn len(&self) -> usize {
        if self.sources.is_some() { MAX_CONTEXTS } else { MAX_CONTEXTS - 2 }
    }

    /// A hash of each context, after `past`, which has grown by one byte since the last call.
    pub fn after(&mut self, past: &[u8]) -> [u64; MAX_CONTEXTS] {
        if let Some(&byte) = past.last() {
            self.note(byte, past);
        }
        let (partial, order) = (u64::from(self.partial), |bytes: u32| self.latest & !(u64::MAX << (8 * bytes)));
        let (above, _) = character_at(&past[self.above.clone()], self.above_guide.position);
        let (source, after_source) = character_at(self.source, self.source_guide.position);
        let (next_source, _) = character_at(self.source, after_source);
        let pair = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
        let script = self.character >> 8;
        let contexts = [
            (0, order(1)),
            (0, order(2)),
            (0, order(3)),
            (0, order(4)),
            (0, order(6)),
            (self.word, order(1)),
            (self.word, hash(self.last_word, order(1))),
            (partial, pair(above, self.above_guide.streak.min(3) + 4 * script)),
            (partial, pair(source, self.source_guide.streak.min(3) + 4 * script)),
            (hash(partial, self.character.into()), pair(source, next_source)),
        ];
        std::array::from_fn(|index| hash(hash(index as u64, contexts[index].0), contexts[index].1))
    }

    /// A number below 48 that tells how the line compares with its guides.
    pub fn situation(&self) -> usize {
        let streaks = self.source_guide.streak.min(3) * 4 + self.above_guide.streak.min(3);
        (streaks * 3 + if self.owed > 0 { 2 } else { u32::from(self.word != 0) }) as usize
    }

    fn note(&mut self, byte: u8, past: &[u8]) {
        self.latest = self.latest << 8 | u64::from(byte);
        if byte != self.terminator && (byte.is_ascii_alphanumeric() || byte >= 0x80) {
            self.word = hash(self.word, byte.to_ascii_lowercase().into());
        } else if self.word != 0 {
            self.last_word = std::mem::take(&mut self.word);
        }
        if byte == self.terminator {
            self.line += 1;
            self.above = std::mem::replace(&mut self.line_start, past.len())..past.len() - 1;
            self.source = self.sources.map_or(&[], |sources| sources(self.line));
            (self.above_guide, self.source_guide) = Default::default();
            (self.partial, self.owed, self.character) = (0, 0, 0);
            return;
        }
        self.owed = if self.owed > 0 { self.owed - 1 } else { followers_of(byte) };
        self.partial = self.partial << 8 | u32::from(byte);
        if self.owed == 0 {
            self.character = std::mem::take(&mut self.partial);
            self.above_guide.follow(&past[self.above.clone()], self.character);
            self.source_guide.follow(self.source, self.character);
        }
    }
}

/// A place in a similar text that keeps step with the line, a character for a character, even across scripts.
#[derive(Default)]
struct Guide {
    position: usize,
    /// How many characters in a row agreed.
    streak: u32,
}

impl Guide {
    fn follow(&mut self, text: &[u8], character: u32) {
        let (expected, next) = character_at(text, self.position);
        let ((second, after_second), (first, after_first)) = (character_at(text, next), character_at(text, 0));
        (self.position, self.streak) = if character == expected {
            (next, self.streak + 1)
        } else if character == second {
            (after_second, 0)
        } else if character == first && (character < 0x61 || next == self.position) {
            (after_first, 0)
        } else {
            (next, 0)
        };
    }
}

/// How many bytes follow `lead` in a UTF-8 character.
fn followers_of(lead: u8) -> u32 {
    lead.leading_ones().clamp(1, 4) - 1
}

/// The bytes of the character at `position`, or 0 at the end, and the position after it.
fn character_at(text: &[u8], position: usize) -> (u32, usize) {
    let end = text.get(position).map_or(position, |&lead| text.len().min(position + 1 + followers_of(lead) as usize));
    (text[position..end].iter().fold(0, |character, &byte| character << 8 | u32::from(byte)), end)
}
