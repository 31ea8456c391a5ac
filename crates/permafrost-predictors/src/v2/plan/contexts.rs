//! Estimates what parents tell about the stream that a plan leaves.

use super::profile::{COARSE, Panel, Place};
use super::rating::Rating;
use crate::v2::estimate::context_gain;

/// Rates parents as contexts for a stream, one after another.
pub(super) struct ContextRater<'a> {
    panel: &'a Panel<'a>,
    places: &'a [Place],
    symbols: &'a [u8],
    /// The joint bucket of the first two contexts, and what it saves.
    known: Vec<u8>,
    known_gain: f32,
    count: usize,
    /// What all the contexts so far save.
    pub gain: f32,
}

impl<'a> ContextRater<'a> {
    pub fn new(panel: &'a Panel<'a>, rating: &'a Rating, contexts: &[usize]) -> Self {
        let (places, symbols) = (&rating.places[..], &rating.symbols[..]);
        let mut rater =
            Self { panel, places, symbols, known: vec![0; places.len()], known_gain: 0.0, count: 0, gain: 0.0 };
        for &parent in contexts {
            rater.gain += rater.added_gain(parent);
            if rater.count < 2 {
                let ((by_value, values), (by_change, changes)) = (rater.joined(parent, 1), rater.joined(parent, 2));
                (rater.known_gain, rater.known) =
                    if by_value > by_change { (by_value, values) } else { (by_change, changes) };
            }
            rater.count += 1;
        }
        rater
    }

    /// What `parent` would save beyond the contexts so far.
    pub fn added_gain(&self, parent: usize) -> f32 {
        let signals = if self.count == 0 { [0, 2] } else { [1, 2] };
        signals.into_iter().map(|signal| self.joined(parent, signal).0 - self.known_gain).fold(0.0, f32::max)
    }

    fn joined(&self, parent: usize, signal: usize) -> (f32, Vec<u8>) {
        let signal = &self.panel[parent].signals[signal];
        let join = |(&place, &known): (&Place, &u8)| known * COARSE as u8 + signal[usize::from(place)];
        let contexts: Vec<u8> = self.places.iter().zip(&self.known).map(join).collect();
        let population = self.places.len() * self.panel.rows / self.panel.sample.len();
        (context_gain(self.symbols, &contexts, population), contexts)
    }
}
