//! Predicts each bit of text from the history of bits under each context, and from the longest match.

use super::Sources;
use super::contexts::{Contexts, MAX_CONTEXTS};
use super::history::{STATES, States};
use super::matcher::{MAX_LENGTH, Matcher};
use crate::v2::mixing::{BitCoder, Counter, Mixer, Table, hash, stretch};
use crate::v2::wire::bit_width;

/// A slot holds the histories of four bits in a row.
const SLOT_STATES: usize = 15;

pub(super) struct Predictor<'s, 'a> {
    contexts: Contexts<'s, 'a>,
    matcher: Matcher,
    states: &'static States,
    table: Table<u8, u8, SLOT_STATES>,
    /// What each history has turned out to mean under each context.
    meanings: [[Counter; 256]; MAX_CONTEXTS],
    /// By the bits so far of the byte.
    order_zero: [Counter; 256],
    /// By the match's length and its bit.
    matches: [[Counter; 2]; MAX_LENGTH + 1],
    mixer: Mixer<3, 3>,
}

impl<'s, 'a> Predictor<'s, 'a> {
    pub fn new(length: usize, terminator: u8, sources: Option<&'s Sources<'a>>, line: usize) -> Self {
        let (bits, states) = (bit_width(length as u64), &*STATES);
        let first_guess = |[zeros, ones]: [u8; 2]| {
            Counter::leaning(((u32::from(ones) * 2 + 1) * 0x8000 / (u32::from(zeros + ones) + 1)) as u16)
        };
        Self {
            contexts: Contexts::new(terminator, sources, line),
            matcher: Matcher::new((bits + 1).min(22)),
            states,
            table: Table::new((bits + 3).min(22)),
            meanings: [states.counts.map(first_guess); MAX_CONTEXTS],
            order_zero: [Counter::default(); 256],
            matches: Default::default(),
            mixer: Mixer::new(if length < 1 << 14 { [1, 64, 1] } else { [256, 64, 48 * 8] }, 6, 3),
        }
    }

    /// Codes the byte after `past` and returns it. A decoder ignores `byte`.
    pub fn code(&mut self, past: &[u8], byte: u8, coder: &mut impl BitCoder) -> u8 {
        let (mut keys, count) = (self.contexts.after(past), self.contexts.len());
        let (mut slots, situation, states) = ([0; MAX_CONTEXTS], self.contexts.situation(), self.states);
        let expected = self.matcher.expect(past, self.contexts.latest).map_or(0, |byte| usize::from(byte) | 0x100);
        // Each holds the bits so far after a leading 1: of the byte, and of its present half.
        let (mut partial, mut path) = (1, 1);
        for place in (0..8).rev() {
            if place == 3 {
                keys = keys.map(|key| hash(key, partial as u64));
            }
            if place % 4 == 3 {
                let worth = |state: u8| u32::from(states.counts[usize::from(state)].iter().sum::<u8>());
                self.table.find(&keys[..count], &mut slots, |key| (key >> 24) as u8, worth);
                path = 1;
            }
            let (mut inputs, mut histories) = ([[0; 8]; 3], [0; MAX_CONTEXTS]);
            let flat = inputs.as_flattened_mut();
            for index in 0..count.min(MAX_CONTEXTS) {
                histories[index] = self.table.slots[slots[index]].states[path - 1];
                let chance = self.meanings[index][usize::from(histories[index])].chance();
                let is_known = i16::from(histories[index] != 0);
                flat[2 * index] = stretch(chance) * is_known;
                flat[2 * index + 1] = ((chance >> 6) as i16 - 512) * is_known;
            }
            let length = if expected >> (place + 1) == partial { self.matcher.length } else { 0 };
            let matched = &mut self.matches[length][expected >> place & 1];
            flat[20] = if length > 0 { stretch(matched.chance()) } else { 0 };
            flat[21] = if length > 0 { (matched.chance() >> 6) as i16 - 512 } else { 0 };
            flat[22] = stretch(self.order_zero[partial].chance());
            flat[23] = 256;
            let known = histories[1..7].iter().filter(|&&history| history != 0).count();
            let selected = [partial, known * 8 + length.div_ceil(5), situation * 8 + place];
            let bit = self.mixer.code(&inputs, selected, byte >> place & 1 == 1, coder);
            for index in 0..count.min(MAX_CONTEXTS) {
                let history = usize::from(histories[index]);
                self.meanings[index][history].learn(bit);
                self.table.slots[slots[index]].states[path - 1] = states.next[history][usize::from(bit)];
            }
            matched.learn(bit);
            self.order_zero[partial].learn(bit);
            (partial, path) = (partial * 2 + usize::from(bit), path * 2 + usize::from(bit));
        }
        partial as u8
    }
}
