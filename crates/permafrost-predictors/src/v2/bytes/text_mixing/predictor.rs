//! Predicts each bit of text from the history of bits under each context, and from the longest match.

use super::contexts::{Contexts, MAX_CONTEXTS};
use super::history::{SLOT_STATES, STATES, States};
use super::matcher::{MAX_LENGTH, Matcher};
use crate::v2::mixing::{BitCoder, Counter, Mixer, Node, Table, Tree, hash, stretch};
use crate::v2::wire::bit_width;

pub(super) struct Predictor<'s, 'a> {
    tree: &'s Tree,
    contexts: Contexts<'s, 'a>,
    /// Each context's hash for the present byte, and its slot for the present questions.
    keys: [u64; MAX_CONTEXTS],
    slots: [usize; MAX_CONTEXTS],
    /// The answers since the slots were found, after a leading 1.
    path: usize,
    matcher: Matcher,
    states: &'static States,
    table: Table<u8, u8, SLOT_STATES>,
    /// What each history has turned out to mean under each context.
    meanings: [[Counter; 256]; MAX_CONTEXTS],
    /// By the question.
    order_zero: [Counter; 256],
    /// By the match's length and its bit.
    matches: [[Counter; 2]; MAX_LENGTH + 1],
    mixer: Mixer<3, 3>,
}

impl<'s, 'a> Predictor<'s, 'a> {
    pub fn new(tree: &'s Tree, length: usize, contexts: Contexts<'s, 'a>) -> Self {
        let (bits, states) = (bit_width(length as u64), &*STATES);
        Self {
            tree,
            keys: [0; MAX_CONTEXTS],
            slots: [0; MAX_CONTEXTS],
            path: 0,
            contexts,
            matcher: Matcher::new(bits.clamp(10, 20)),
            states,
            table: Table::new((bits + 1).min(22)),
            meanings: [states.meanings(); MAX_CONTEXTS],
            order_zero: [Counter::default(); 256],
            matches: Default::default(),
            mixer: Mixer::new(if length < 1 << 14 { [1, 88, 1] } else { [256, 88, 48 * 8] }, 8),
        }
    }

    /// Codes the byte after `past` and returns it. A decoder ignores `byte`.
    pub fn code(&mut self, past: &[u8], byte: u8, coder: &mut impl BitCoder) -> u8 {
        self.keys = self.contexts.after(past);
        let candidates = self.matcher.note(past.len(), self.contexts.latest);
        self.find_slots(0);
        let (expected, situation, mut depth) = (self.matcher.expect(past, candidates), self.contexts.situation(), 0);
        self.tree.find(|node| {
            if self.path > SLOT_STATES {
                self.find_slots(node.split);
            }
            depth += 1;
            self.ask(node, expected, situation * 8 + depth.min(8) - 1, byte >= node.split, coder)
        })
    }

    #[inline(always)]
    fn find_slots(&mut self, split: u8) {
        let (keys, states) = (self.keys.map(|key| hash(key, split.into())), self.states);
        let worth = |state| states.worth(state);
        self.table.find(&keys[..self.contexts.len()], &mut self.slots, |key| (key >> 24) as u8, worth);
        self.path = 1;
    }

    #[inline(always)]
    fn ask(&mut self, node: Node, expected: u8, situation: usize, answer: bool, coder: &mut impl BitCoder) -> bool {
        let (count, place) = (self.contexts.len().min(MAX_CONTEXTS), (self.path - 1).min(SLOT_STATES - 1));
        let (mut inputs, mut histories, mut known) = ([[0; 8]; 3], [0; MAX_CONTEXTS], 0);
        let flat = inputs.as_flattened_mut();
        for index in 0..count {
            histories[index] = self.table.slots[self.slots[index]].states[place].into();
            let chance = self.meanings[index][histories[index]].chance();
            flat[2 * index] = stretch(chance);
            flat[2 * index + 1] = (chance >> 6) as i16 - 512;
            known += usize::from(histories[index] != 0);
        }
        let length = self.matcher.length * usize::from((node.first..=node.last).contains(&expected));
        let matched = &mut self.matches[length][usize::from(length > 0 && expected >= node.split)];
        let order_zero = &mut self.order_zero[usize::from(node.split)];
        flat[20] = stretch(matched.chance());
        flat[21] = (matched.chance() >> 6) as i16 - 512;
        flat[22] = stretch(order_zero.chance());
        flat[23] = 256;
        let answer =
            self.mixer.code(&inputs, [node.split.into(), known * 8 + length.div_ceil(5), situation], answer, coder);
        for (index, &history) in histories[..count].iter().enumerate() {
            self.meanings[index][history].learn(answer);
            self.table.slots[self.slots[index]].states[place] = self.states.next[history][usize::from(answer)];
        }
        matched.learn(answer);
        order_zero.learn(answer);
        self.path = self.path * 2 + usize::from(answer);
        answer
    }
}
