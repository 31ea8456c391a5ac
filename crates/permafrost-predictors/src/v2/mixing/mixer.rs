//! Weighs logits into one chance, and learns the weights.

use wide::{i16x8, i32x4, i32x8};

use super::coder::BitCoder;
use super::logit::{clamp, squash};

/// A weight of 1.
const UNIT: i32 = 1 << 20;

/// Mixes `8 * V` inputs with each of `S` sets of weights that the caller selects, and averages the results.
pub(crate) struct Mixer<const V: usize, const S: usize> {
    sets: [Vec<Weights<V>>; S],
    /// The rate to which learning slows.
    least_rate: i32,
}

#[derive(Clone)]
struct Weights<const V: usize> {
    weights: [i32x8; V],
    /// What is left of a quicker start.
    boost: i32,
}

impl<const V: usize, const S: usize> Mixer<V, S> {
    /// `sizes` are the number of sets under each selector. Each weight starts as 1 / `divisor`.
    pub fn new(sizes: [usize; S], divisor: usize, least_rate: i32) -> Self {
        let fresh = Weights { weights: [i32x8::splat(UNIT / divisor as i32); V], boost: 24 << 10 };
        Self { sets: sizes.map(|size| vec![fresh.clone(); size]), least_rate }
    }

    #[inline(always)]
    pub fn code(&mut self, inputs: &[[i16; 8]; V], selected: [usize; S], bit: bool, coder: &mut impl BitCoder) -> bool {
        let selected: [usize; S] = std::array::from_fn(|set| selected[set].min(self.sets[set].len() - 1));
        let (inputs, mut logits) = (inputs.map(i16x8::from_array), [0; S]);
        for set in 0..S {
            let (weights, mut sums) = (&self.sets[set][selected[set]].weights, i32x4::ZERO);
            for vector in 0..V {
                sums += i16x8::from_i32x8_saturate(weights[vector] >> 8).dot(inputs[vector]);
            }
            logits[set] = clamp(sums.reduce_add() >> 12);
        }
        let bit = coder.code(bit, squash(logits.iter().sum::<i32>() / S as i32));
        for set in 0..S {
            let error = (i32::from(bit) << 16) - i32::from(squash(logits[set]));
            if error.abs() < 64 {
                continue;
            }
            let Weights { weights, boost } = &mut self.sets[set][selected[set]];
            let step = i16x8::splat(((error * (self.least_rate + (*boost >> 10))) >> 6) as i16);
            *boost -= *boost >> 10;
            for vector in 0..V {
                weights[vector] += (inputs[vector].widening_mul(step) + i32x8::splat(1 << 10)) >> 11;
            }
        }
        bit
    }
}
