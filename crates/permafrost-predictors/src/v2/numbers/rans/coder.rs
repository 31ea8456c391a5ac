//! Range asymmetric numeral systems over four lanes, each a quarter of the stream, so that a core overlaps their work.

use std::hint::select_unpredictable;

use permafrost_model::vectorized;

use crate::v2::error::{CodecError, Result, ensure};
use crate::v2::numbers::tokens::MAX_TOKENS;
use crate::v2::weights::frequencies;

pub(super) const LANES: usize = 4;
pub(super) const MIN_SCALE: u32 = 8;
pub(super) const MAX_SCALE: u32 = 14;
const FLOOR: u32 = 1 << 16;

/// A token's share of the slots.
#[derive(Clone, Copy, Default)]
struct Share {
    start: u16,
    size: u16,
}

/// The shares of each token in each context, out of 2 to the power `scale`.
pub(super) struct Tables {
    shares: Vec<[Share; MAX_TOKENS]>,
    scale: u32,
}

impl Tables {
    pub fn new(roots: &[u32], tokens: usize, scale: u32) -> Self {
        let shares_of = |roots| {
            let (mut shares, mut start) = ([Share::default(); MAX_TOKENS], 0);
            for (share, size) in shares.iter_mut().zip(frequencies(roots, 1 << scale)) {
                *share = Share { start, size: size as u16 };
                start += size as u16;
            }
            shares
        };
        Self { shares: roots.chunks(tokens).map(shares_of).collect(), scale }
    }

    pub fn encode(&self, tokens: &[u8], context_of: impl Fn(usize) -> usize) -> Vec<u8> {
        let (mut states, quarter, scale) = ([FLOOR; LANES], tokens.len() / LANES, self.scale);
        let (mut words, mut first) = (vec![[0; 2]; tokens.len() + 1], tokens.len());
        let mut put = |state: &mut u32, item: usize| {
            let share = self.shares[context_of(item)][usize::from(tokens[item])];
            let size = u32::from(share.size);
            let is_full = *state >> (32 - scale) >= size;
            words[first] = (*state as u16).to_le_bytes();
            first -= usize::from(is_full);
            let kept = select_unpredictable(is_full, *state >> 16, *state);
            *state = ((kept / size) << scale) + kept % size + u32::from(share.start);
        };
        (quarter * LANES..tokens.len()).rev().for_each(|item| put(&mut states[LANES - 1], item));
        for step in (0..quarter).rev() {
            for lane in (0..LANES).rev() {
                put(&mut states[lane], lane * quarter + step);
            }
        }
        [states.map(u32::to_le_bytes).as_flattened(), words[first + 1..].as_flattened()].concat()
    }

    /// Replaces each of `items` with its token. `context_of` sees the item as it was, and its lane's `memory`.
    pub fn decode(
        &self,
        bytes: &[u8],
        items: &mut [u8],
        context_of: impl Fn(u8, u8) -> usize,
        remember: impl Fn(u8, u8) -> u8,
    ) -> Result<()> {
        let (slots, scale) = (self.slots(), self.scale);
        let find = |item, memory, slot: u32| {
            let context = context_of(item, memory);
            let token = slots[(context << scale) + slot as usize];
            (token, self.shares[context][usize::from(token)])
        };
        vectorized!(Self::run(bytes, items, scale, find, remember))
    }

    /// The same with one context. A scale that is known to the compiler spares it the bounds checks and slow shifts.
    pub fn decode_plain(&self, bytes: &[u8], items: &mut [u8]) -> Result<()> {
        match self.scale {
            12 => self.decode_at::<12>(bytes, items),
            13 => self.decode_at::<13>(bytes, items),
            14 => self.decode_at::<14>(bytes, items),
            _ => self.decode(bytes, items, |_, _| 0, |_, _| 0),
        }
    }

    fn decode_at<const SCALE: u32>(&self, bytes: &[u8], items: &mut [u8]) -> Result<()> {
        let (slots, shares) = (self.slots(), &self.shares[0]);
        let slots = &slots[..1 << SCALE];
        let find = |_, _, slot: u32| (slots[slot as usize], shares[usize::from(slots[slot as usize])]);
        Self::run(bytes, items, SCALE, find, |_, _| 0)
    }

    /// `find` gives the token that owns a slot, and its share, for an item and its lane's memory.
    #[inline(always)]
    fn run(
        bytes: &[u8],
        items: &mut [u8],
        scale: u32,
        find: impl Fn(u8, u8, u32) -> (u8, Share),
        remember: impl Fn(u8, u8) -> u8,
    ) -> Result<()> {
        let (head, words) =
            bytes.split_first_chunk::<{ 4 * LANES }>().ok_or(CodecError::Malformed("it ends too soon"))?;
        let mut lanes: [_; LANES] = std::array::from_fn(|lane| (u32::from_le_bytes(head.as_chunks().0[lane]), 0));
        let mut decoder = Decoder { words: words.as_chunks().0, used: 0, scale, find, remember };
        let quarter = items.len() / LANES;
        let (front, back) = items.split_at_mut(2 * quarter);
        let ((first, second), (third, fourth)) = (front.split_at_mut(quarter), back.split_at_mut(quarter));
        for ((a, b), (c, d)) in first.iter_mut().zip(second).zip(third.iter_mut().zip(&mut *fourth)) {
            decoder.get(&mut lanes[0], a);
            decoder.get(&mut lanes[1], b);
            decoder.get(&mut lanes[2], c);
            decoder.get(&mut lanes[3], d);
        }
        for item in &mut fourth[quarter..] {
            decoder.get(&mut lanes[3], item);
        }
        let has_ended = decoder.used == decoder.words.len() && lanes.iter().all(|lane| lane.0 == FLOOR);
        ensure(has_ended, "the symbols do not end as they must")
    }

    /// The token that owns each slot of each context.
    fn slots(&self) -> Vec<u8> {
        let mut slots = Vec::with_capacity(self.shares.len() << self.scale);
        for (token, share) in self.shares.iter().flat_map(|shares| (0..=u8::MAX).zip(shares)) {
            slots.resize(slots.len() + usize::from(share.size), token);
        }
        slots
    }
}

/// What the lanes share while they decode.
struct Decoder<'a, F, R> {
    words: &'a [[u8; 2]],
    used: usize,
    scale: u32,
    find: F,
    remember: R,
}

impl<F: Fn(u8, u8, u32) -> (u8, Share), R: Fn(u8, u8) -> u8> Decoder<'_, F, R> {
    #[inline(always)]
    fn get(&mut self, (state, memory): &mut (u32, u8), item: &mut u8) {
        let slot = *state & ((1 << self.scale) - 1);
        let (token, share) = (self.find)(*item, *memory, slot);
        let kept = u32::from(share.size) * (*state >> self.scale) + (slot - u32::from(share.start));
        let word = self.words.get(self.used).map_or(0, |&word| u16::from_le_bytes(word));
        *state = select_unpredictable(kept < FLOOR, kept << 16 | u32::from(word), kept);
        self.used += usize::from(kept < FLOOR);
        (*item, *memory) = (token, (self.remember)(*memory, token));
    }
}
