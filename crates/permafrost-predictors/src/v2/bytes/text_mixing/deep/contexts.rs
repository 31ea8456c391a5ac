//! The contexts of the stronger model, and which of them suit a stream.

use super::super::contexts as basic;
use super::matches::Match;
use crate::v2::error::{Result, ensure};
use crate::v2::mixing::hash;
use crate::v2::wire::{Put, Reader, members};

/// Each model takes two of the mixer's inputs, and time.
pub(super) const MAX_MODELS: usize = 13;
const CONTEXTS: usize = basic::MAX_CONTEXTS + 8;

// The numbers of the contexts, of which the first ten are the basic ones.
const ORDER_1: u64 = 1 << 0;
const ORDERS_2_TO_6: u64 = 0b1111 << 1;
const WORD: u64 = 1 << 5;
const WORD_PAIR: u64 = 1 << 6;
const LINE_ABOVE: u64 = 1 << 7;
const SOURCE: u64 = 0b11 << 8;
const GUESSES: u64 = 1 << 10;
const SPARSE: u64 = 0b11 << 11;
const FOLLOWERS_OF_BYTE: u64 = 1 << 13;
const FOLLOWERS_OF_PAIR: u64 = 1 << 14;
const SHAPE: u64 = 1 << 15;
const WORD_SKIPPED: u64 = 1 << 16;
const MISSES: u64 = 1 << 17;

/// A bit for each context that has a model.
#[derive(Clone, Copy)]
pub(crate) struct Models(u64);

impl Models {
    /// Chooses by how often each byte occurs. `None` if the basic model will do.
    pub fn choose(counts: &[u32; 256], has_source: bool) -> Option<Self> {
        /// Longer prose overfills the table, and was seen to gain 1 or 2% for thrice the time.
        const MAX_PROSE_BYTES: u64 = 4 << 20;
        let total = |bytes: &[u32]| bytes.iter().map(|&count| u64::from(count)).sum::<u64>();
        let is_binary = total(&counts[..usize::from(b'\t')]) * 32 > total(counts);
        let is_numeric = total(&counts[usize::from(b'0')..=usize::from(b'9')]) * 6 > total(counts);
        let always = ORDERS_2_TO_6 | WORD | GUESSES | SHAPE;
        let chosen = match (has_source, is_binary, is_numeric) {
            (true, ..) => LINE_ABOVE | SOURCE | WORD_PAIR | FOLLOWERS_OF_PAIR,
            (_, true, _) => ORDER_1 | SPARSE | FOLLOWERS_OF_BYTE | FOLLOWERS_OF_PAIR | MISSES,
            (_, _, true) => LINE_ABOVE | WORD_PAIR | FOLLOWERS_OF_BYTE | FOLLOWERS_OF_PAIR | MISSES,
            _ => LINE_ABOVE | WORD_PAIR | FOLLOWERS_OF_PAIR | WORD_SKIPPED,
        };
        (is_binary || is_numeric || total(counts) <= MAX_PROSE_BYTES).then_some(Self(always | chosen))
    }

    pub fn write(self, out: &mut Vec<u8>) {
        out.put_varint(self.0);
    }

    pub fn read(reader: &mut Reader) -> Result<Self> {
        let models = reader.size((1 << CONTEXTS) - 1)? as u64;
        ensure(models.count_ones() as usize <= MAX_MODELS, "there are too many models").map(|()| Self(models))
    }

    pub(super) fn len(self) -> usize {
        (self.0.count_ones() as usize).min(MAX_MODELS)
    }
}

pub(super) struct Contexts<'s, 'a> {
    pub basic: basic::Contexts<'s, 'a>,
    models: Models,
    /// The last two bytes that followed each byte, and each pair.
    after_byte: [u16; 256],
    after_pair: Vec<u16>,
    /// The kinds of the latest characters, with a run of letters as one.
    shape: u64,
    /// The word so far, and the two before it.
    words: [u64; 3],
}

impl<'s, 'a> Contexts<'s, 'a> {
    pub fn new(basic: basic::Contexts<'s, 'a>, models: Models) -> Self {
        Self { basic, models, after_byte: [0; 256], after_pair: vec![0; 1 << 16], shape: 0, words: [0; 3] }
    }

    /// A hash of each model's context, after `past`, which has grown by one byte since the last call.
    pub fn after(&mut self, past: &[u8], [long, short]: &[Match; 2]) -> [u64; MAX_MODELS] {
        let basic = self.basic.after(past);
        if let Some(&byte) = past.last() {
            self.note(byte);
        }
        let (latest, best) = (self.basic.latest, if long.guess() > 0 { long } else { short });
        let (byte, pair) = (latest & 0xff, latest & 0xffff);
        let further = [
            long.guess() << 24 | short.guess() << 8 | byte,
            latest & 0xff_ff00,
            latest & 0xffff_0000,
            u64::from(self.after_byte[byte as usize]) << 8 | byte,
            u64::from(self.after_pair[pair as usize]) << 16 | pair,
            self.shape,
            hash(self.words[0], self.words[2]),
            best.guess() << 16 | u64::from(best.misses & 0xff) << 8 | u64::from(best.error),
        ];
        let mut keys = [0; MAX_MODELS];
        for (key, context) in keys.iter_mut().zip(members(self.models.0)) {
            *key = match context.checked_sub(basic.len()) {
                None => basic[context],
                Some(index) => hash(hash(context as u64, 0), further[index]),
            };
        }
        keys
    }

    fn note(&mut self, byte: u8) {
        let before = self.basic.latest >> 8;
        for followers in [&mut self.after_byte[before as usize & 0xff], &mut self.after_pair[before as usize & 0xffff]]
        {
            *followers = *followers << 8 | u16::from(byte);
        }
        let kind = match byte {
            b'a'..=b'z' | 0x80..=0xff => b'a',
            b'A'..=b'Z' => b'A',
            b'0'..=b'9' => b'0',
            other => other,
        };
        if kind != self.shape as u8 || kind == b'0' {
            self.shape = self.shape << 8 | u64::from(kind);
        }
        let ([word, last, earlier], now) = (self.words, self.basic.word);
        self.words = if now == 0 && word != 0 { [0, word, last] } else { [now, last, earlier] };
    }
}
