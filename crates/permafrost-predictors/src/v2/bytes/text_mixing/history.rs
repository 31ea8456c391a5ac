//! The bits seen under a context, summed up in one byte: about how many zeros and ones, and which came last.

use std::sync::LazyLock;

use crate::v2::mixing::Counter;

/// A slot holds the histories of four answers in a row.
pub(super) const SLOT_STATES: usize = 15;

/// How many of one bit a state can count, given that many of the other.
const MOST: [u8; 8] = [40, 28, 14, 9, 7, 6, 6, 0];

pub(super) struct States {
    /// The state after each bit. State 0 has seen nothing.
    pub next: [[u8; 2]; 256],
    /// The zeros and the ones.
    pub counts: [[u8; 2]; 256],
}

pub(super) static STATES: LazyLock<States> = LazyLock::new(|| {
    let (mut states, mut found) = (States { next: [[0; 2]; 256], counts: [[0; 2]; 256] }, vec![([0, 0], 0)]);
    let mut state = 0;
    while let Some(&(counts, _)) = found.get(state) {
        states.counts[state] = counts;
        for bit in 0..2 {
            let successor = (after(counts, bit), bit);
            let known = found.iter().position(|&other| other == successor);
            states.next[state][bit] = u8::try_from(known.unwrap_or(found.len())).expect("the states fit in a byte");
            found.extend(known.is_none().then_some(successor));
        }
        state += 1;
    }
    states
});

impl States {
    /// How many bits a state has seen.
    #[inline(always)]
    pub fn worth(&self, state: u8) -> u32 {
        let [zeros, ones] = self.counts[usize::from(state)];
        u32::from(zeros + ones)
    }

    /// For each state, a counter that starts at what its counts suggest.
    pub fn meanings(&self) -> [Counter; 256] {
        let first_guess = |[zeros, ones]: [u8; 2]| (u32::from(ones) * 2 + 1) * 0x8000 / (u32::from(zeros + ones) + 1);
        self.counts.map(|counts| Counter::leaning(first_guess(counts) as u16))
    }
}

/// A bit adds to its own count, and discounts the other's: what is recent matters more.
fn after(mut counts: [u8; 2], bit: usize) -> [u8; 2] {
    counts[1 - bit] = match counts[1 - bit] {
        few @ 0..=3 => few,
        many => (many / 4 + 3).min(6),
    };
    counts[bit] += 1;
    while counts[0].max(counts[1]) > MOST[usize::from(counts[0].min(counts[1]))] {
        counts[usize::from(counts[1] > counts[0] || (counts[1] == counts[0] && bit == 1))] -= 1;
    }
    counts
}
