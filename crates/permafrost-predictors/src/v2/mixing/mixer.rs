//! Weighs logits into one chance, and learns the weights.

use wide::{i16x8, i32x4, i32x8};

use super::coder::BitCoder;
use super::logit::{clamp, squash};

/// A weight of 1.
const UNIT: i32 = 1 << 20;
/// Learning starts at the sum of these and slows to the first. The sum keeps a step within 16 bits.
const LEAST_RATE: i32 = 14;
const FIRST_BOOST: i32 = 112;
/// An error below this teaches too little to be worth the time.
const SLIGHT_ERROR: i32 = 256;

/// Mixes `8 * V` inputs with each of `S` sets of weights that the caller selects.
pub(crate) struct Mixer<const V: usize, const S: usize> {
    sets: [Vec<Weights<V>>; S],
}

/// What each selected set of weights made of some inputs.
pub(crate) struct Mix<const V: usize, const S: usize> {
    inputs: [i16x8; V],
    selected: [usize; S],
    pub logits: [i32; S],
}

#[derive(Clone)]
struct Weights<const V: usize> {
    weights: [i32x8; V],
    /// What is left of a quicker start.
    boost: i32,
}

impl<const V: usize, const S: usize> Mixer<V, S> {
    /// `sizes` are the number of sets under each selector. Each weight starts as 1 / `divisor`.
    pub fn new(sizes: [usize; S], divisor: usize) -> Self {
        let fresh = Weights { weights: [i32x8::splat(UNIT / divisor as i32); V], boost: FIRST_BOOST << 10 };
        Self { sets: sizes.map(|size| vec![fresh.clone(); size]) }
    }

    /// Codes a bit by the mean of the sets' logits.
    #[inline(always)]
    pub fn code(&mut self, inputs: &[[i16; 8]; V], selected: [usize; S], bit: bool, coder: &mut impl BitCoder) -> bool {
        let mix = self.mix(inputs, selected);
        let bit = coder.code(bit, squash(mix.logits.iter().sum::<i32>() / S as i32));
        self.learn(&mix, bit, LEAST_RATE);
        bit
    }

    #[inline(always)]
    pub fn mix(&self, inputs: &[[i16; 8]; V], selected: [usize; S]) -> Mix<V, S> {
        let selected: [usize; S] = std::array::from_fn(|set| selected[set].min(self.sets[set].len() - 1));
        let (inputs, mut logits) = (inputs.map(i16x8::from_array), [0; S]);
        for set in 0..S {
            let (weights, mut sums) = (&self.sets[set][selected[set]].weights, i32x4::ZERO);
            for vector in 0..V {
                sums += i16x8::from_i32x8_saturate(weights[vector] >> 8).dot(inputs[vector]);
            }
            logits[set] = clamp(sums.reduce_add() >> 12);
        }
        Mix { inputs, selected, logits }
    }

    /// `least_rate` is at most [`LEAST_RATE`].
    #[inline(always)]
    pub fn learn(&mut self, mix: &Mix<V, S>, bit: bool, least_rate: i32) {
        for set in 0..S {
            let error = (i32::from(bit) << 16) - i32::from(squash(mix.logits[set]));
            if error.abs() < SLIGHT_ERROR {
                continue;
            }
            let Weights { weights, boost } = &mut self.sets[set][mix.selected[set]];
            let step = i16x8::splat(((error * (least_rate + (*boost >> 10))) >> 8) as i16);
            *boost -= *boost >> 10;
            for (weights, inputs) in weights.iter_mut().zip(mix.inputs) {
                *weights += (inputs.widening_mul(step) + i32x8::splat(1 << 8)) >> 9;
            }
        }
    }
}
