//! Predicts each bit from the histories under many contexts and from two matches. Four sets of weights each give an
//! opinion, and a second mixer weighs those.

use super::super::contexts as basic;
use super::super::history::{SLOT_STATES, STATES, States};
use super::contexts::{Contexts, MAX_MODELS, Models};
use super::matches::Matches;
use crate::v2::mixing::{BitCoder, Counter, Mixer, Node, Table, Tree, hash, squash, stretch};
use crate::v2::wire::bit_width;

/// The rates to which the two mixers' learning slows.
const FIRST_RATE: i32 = 14;
const SECOND_RATE: i32 = 10;
/// The pairs of votes, times the grades of a match.
const MATCH_STATES: usize = 9 * 32;

pub(crate) struct Predictor<'s, 'a> {
    tree: &'s Tree,
    contexts: Contexts<'s, 'a>,
    models: usize,
    /// Each model's hash for the present byte, and its slot for the present questions.
    keys: [u64; MAX_MODELS],
    slots: [usize; MAX_MODELS],
    /// The answers since the slots were found, after a leading 1.
    path: usize,
    matches: Matches,
    states: &'static States,
    table: Table<u8, u8, SLOT_STATES>,
    /// What each history has turned out to mean, by the matches' vote and by the model.
    meanings: Vec<[[Counter; 256]; MAX_MODELS]>,
    /// How far each match can be trusted, by its state and its misses.
    trust: Vec<[Counter; 8]>,
    /// Counters are more exact than histories where text keeps its habits. These go by the question, and by no
    /// context, the last byte or the word.
    counters: Vec<Counter>,
    /// Where the counters of the present three contexts start.
    counter_starts: [usize; 3],
    first: Mixer<4, 4>,
    second: Mixer<1, 1>,
}

impl<'s, 'a> Predictor<'s, 'a> {
    pub fn new(tree: &'s Tree, length: usize, basic: basic::Contexts<'s, 'a>, models: Models) -> Self {
        let (bits, states) = (bit_width(length as u64), &*STATES);
        Self {
            tree,
            contexts: Contexts::new(basic, models),
            models: models.len(),
            keys: [0; MAX_MODELS],
            slots: [0; MAX_MODELS],
            path: 0,
            matches: Matches::new((bits + 1).min(22)),
            states,
            table: Table::new((bits + 1).min(22)),
            meanings: vec![[states.meanings(); MAX_MODELS]; 3],
            trust: vec![Default::default(); 2 * MATCH_STATES],
            counters: vec![Counter::default(); 258 * 256 + (1 << (bits + 2).min(22))],
            counter_starts: [0; 3],
            first: Mixer::new([256, (MAX_MODELS + 1) * 15, 48 * 8, MATCH_STATES], 10),
            second: Mixer::new([256], 4),
        }
    }

    /// Codes the byte after `past` and returns it. A decoder ignores `byte`.
    pub fn code(&mut self, past: &[u8], byte: u8, coder: &mut impl BitCoder) -> u8 {
        self.matches.follow(past);
        self.keys = self.contexts.after(past, &self.matches.both);
        let basic = &self.contexts.basic;
        let (last, situation) = (basic.latest & 0xff, basic.situation());
        let word = hash(basic.word, last) as usize & (self.counters.len() - 258 * 256 - 1);
        self.counter_starts = [0, 256 + 256 * last as usize, 257 * 256 + word];
        self.find_slots(0);
        let mut depth = 0;
        self.tree.find(|node| {
            if self.path > SLOT_STATES {
                self.find_slots(node.split);
            }
            depth += 1;
            self.ask(node, situation * 8 + depth.min(8) - 1, byte >= node.split, coder)
        })
    }

    #[inline(always)]
    fn find_slots(&mut self, split: u8) {
        let (keys, states) = (self.keys.map(|key| hash(key, split.into())), self.states);
        self.table.find(&keys[..self.models], &mut self.slots, |key| (key >> 24) as u8, |state| states.worth(state));
        self.path = 1;
    }

    #[inline(always)]
    fn ask(&mut self, node: Node, situation: usize, answer: bool, coder: &mut impl BitCoder) -> bool {
        let (models, place) = (self.models.min(MAX_MODELS), (self.path - 1).min(SLOT_STATES - 1));
        let ([long, short], split) = (&self.matches.both, usize::from(node.split));
        let votes = [long.vote(node), short.vote(node)];
        let meanings = &mut self.meanings[if votes[0] > 0 { votes[0] } else { votes[1] }];
        let (mut inputs, mut histories, mut known) = ([[0; 8]; 4], [0; MAX_MODELS], 0);
        let flat = inputs.as_flattened_mut();
        for model in 0..models {
            histories[model] = self.table.slots[self.slots[model]].states[place];
            let chance = meanings[model][usize::from(histories[model])].chance();
            flat[2 * model] = stretch(chance);
            flat[2 * model + 1] = (chance >> 6) as i16 - 512;
            known += usize::from(histories[model] != 0);
        }
        let poll = (votes[0] * 3 + votes[1]) * 32;
        let trusts = [(poll + long.grade(), long), (MATCH_STATES + poll + short.grade(), short)]
            .map(|(state, found)| (state, found.misses.count_ones().min(7) as usize));
        for (index, (state, misses)) in trusts.into_iter().enumerate() {
            flat[26 + index] = if votes[index] > 0 { stretch(self.trust[state][misses].chance()) } else { 0 };
        }
        for (input, start) in flat[28..].iter_mut().zip(self.counter_starts) {
            *input = stretch(self.counters[start + split].chance());
        }
        flat[31] = 256;

        let reach = if votes[0] > 0 { 1 + long.grade() / 8 } else { 0 };
        let accord = if votes[1] > 0 { 1 + usize::from(votes[0] == votes[1]) } else { 0 };
        let first = self.first.mix(&inputs, [split, (known * 5 + reach) * 3 + accord, situation, poll + short.grade()]);
        let opinions = std::array::from_fn(|set| first.logits.get(set).map_or(0, |&logit| logit as i16));
        let second = self.second.mix(&[opinions], [split]);
        let answer = coder.code(answer, squash(second.logits[0]));

        self.first.learn(&first, answer, FIRST_RATE);
        self.second.learn(&second, answer, SECOND_RATE);
        for (model, history) in histories[..models].iter().map(|&history| usize::from(history)).enumerate() {
            meanings[model][history].learn(answer);
            self.table.slots[self.slots[model]].states[place] = self.states.next[history][usize::from(answer)];
        }
        trusts.into_iter().for_each(|(state, misses)| self.trust[state][misses].learn(answer));
        self.counter_starts.into_iter().for_each(|start| self.counters[start + split].learn(answer));
        self.path = self.path * 2 + usize::from(answer);
        answer
    }
}
