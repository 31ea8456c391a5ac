//! Writes a stream of numbers as its plan says, unless a plainer way turns out shorter.

use std::borrow::Cow;

use permafrost_model::Level;

use super::{Grouping, Method, Plan};
use crate::v2::encoder::{Encoder, Shortest};
use crate::v2::error::Result;
use crate::v2::estimate::log2;
use crate::v2::groups::{Groups, bounds};
use crate::v2::numbers::ranked::Ranking;
use crate::v2::numbers::{self, move_to_front, number_mixing, positional, ratio, steps};

/// Below this length the mixer is quick, and learns too little to be sure of beating the transforms.
const SHORT_STREAM: usize = 1 << 14;

/// Whether values that take `bytes` in tables seem to be drawn evenly and independently, which no model can improve on.
fn is_noise(values: &[i64], bytes: usize) -> bool {
    let (min, max) = bounds(values);
    values.len() > 4096 && bytes as f32 * 8.0 > values.len() as f32 * log2(max.abs_diff(min) as f32 + 1.0) * 0.995
}

impl Plan {
    pub fn write(&self, values: &[i64], encoder: &Encoder, out: &mut Vec<u8>) -> Result<()> {
        if encoder.level == Level::Fast {
            return numbers::write(values, encoder, out);
        }
        if let Some(width) = self.matrix_width.filter(|&width| values.len().is_multiple_of(width)) {
            return positional::write(values, width, encoder, out);
        }
        let (mut shortest, tabled) = (Shortest::default(), &encoder.at(Level::Default));
        shortest.offer(|out| self.write_steps(values, tabled, out, Self::write_grouped))?;
        let transforms = !self.formula.terms.is_empty() || self.divisor.is_some() || self.grouping.is_some();
        if transforms && shortest.len() as f32 * 8.0 > self.plain_bits * 0.95 {
            shortest.offer(|out| numbers::write(values, tabled, out))?;
        }
        if encoder.level == Level::Max && shortest.len() > 16 + values.len() / 1024 && !is_noise(values, shortest.len())
        {
            // The mixer sees most in values as they are, if they recur and no transform all but removes them.
            let suits_mixer =
                shortest.len() > values.len() / 32 && Groups::of(values).len() * 6 < values.len().max(1024);
            if suits_mixer {
                shortest.offer(|out| self.write_steps(values, encoder, out, Self::write_mixed))?;
            }
            if !suits_mixer || values.len() < SHORT_STREAM {
                shortest.offer(|out| self.write_steps(values, encoder, out, Self::write_grouped))?;
            }
        }
        shortest.finish(out);
        Ok(())
    }

    /// Applies the formula and the divisor, and lets `finish` write what they leave.
    fn write_steps(
        &self,
        values: &[i64],
        encoder: &Encoder,
        out: &mut Vec<u8>,
        finish: fn(&Self, &[i64], &Encoder, &mut Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        let mut values = Cow::from(values);
        if !self.formula.terms.is_empty() {
            values = self.formula.write(&values, &encoder.scope, out).into();
        }
        if let Some(divisor) = self.divisor {
            values = ratio::write(&values, divisor, encoder, out)?.into();
        }
        finish(self, &values, encoder, out)
    }

    fn write_grouped(&self, values: &[i64], encoder: &Encoder, out: &mut Vec<u8>) -> Result<()> {
        match &self.grouping {
            None => numbers::write(values, encoder, out),
            Some(Grouping { keys, method: Method::Steps }) => steps::write(values, keys, encoder, out),
            Some(Grouping { keys, method: Method::MoveToFront { depth } }) => {
                move_to_front::write(values, keys, *depth, encoder, out)
            }
            Some(Grouping { keys, method: Method::RankSteps }) => {
                let ranking = Ranking::by_value(&Groups::of(values));
                ranking.write_list(encoder, out)?;
                steps::write(&ranking.ranks, keys, encoder, out)
            }
        }
    }

    fn write_mixed(&self, values: &[i64], encoder: &Encoder, out: &mut Vec<u8>) -> Result<()> {
        let (keys, groups) = (self.grouping.as_ref().map_or(&[][..], |grouping| &grouping.keys), Groups::of(values));
        let (min, max) = bounds(&groups.values);
        if max.abs_diff(min) < 256.max(2 * groups.len() as u64) {
            number_mixing::write(values, keys, encoder, out)?;
        } else {
            let ranking = Ranking::by_value(&groups);
            ranking.write_list(encoder, out)?;
            number_mixing::write(&ranking.ranks, keys, encoder, out)?;
        }
        Ok(())
    }
}
