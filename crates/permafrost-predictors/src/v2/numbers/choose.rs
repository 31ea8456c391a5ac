//! Chooses a stream's encoding from a sample.

use permafrost_model::Level;

use super::ranked::Ranking;
use super::thresholds::*;
use super::tokens::MAX_TOKENS;
use super::{delta, fresh, number_mixing, packed, pco, planes, rans, runs, scaled};
use crate::v2::encoder::{Encoder, Shortest};
use crate::v2::encoding::Encoding;
use crate::v2::error::Result;
use crate::v2::estimate::{self, entropy, log2, smooth_bits, spread, unit_of};
use crate::v2::groups::{Groups, bounds, ranks_in};
use crate::v2::wire::{Put, bit_width};

/// Writes a stream. It never takes more than 12 bytes plus, for each value, the bits of the values' range.
pub(crate) fn write(values: &[i64], encoder: &Encoder, out: &mut Vec<u8>) -> Result<()> {
    let Some(&first) = values.first() else { return Ok(()) };
    if values.iter().all(|&value| value == first) {
        out.put_encoding(Encoding::Constant);
        out.put_signed(first);
        return Ok(());
    }
    let stream = Stream::new(values, encoder);
    let mut shortest = Shortest::default();
    if values.len() >= MIN_CODED_LEN {
        stream.offer_all(&mut shortest)?;
    }
    // Packing takes at least a bit for each value, so a result below that spares the pass that finds the range.
    if shortest.len() > values.len() / 8 {
        let (min, max) = stream.bounds();
        if shortest.len() > values.len() * bit_width(max.abs_diff(min)) as usize / 8 {
            shortest.offer(|out| {
                packed::write(values, min, max, out);
                Ok(())
            })?;
        }
    }
    shortest.finish(out);
    Ok(())
}

struct Stream<'a> {
    values: &'a [i64],
    encoder: &'a Encoder<'a>,
    /// Sampled items, none of them the first.
    positions: Vec<usize>,
    bounds: std::cell::OnceCell<(i64, i64)>,
}

enum Way {
    Direct,
    Runs,
    Delta,
    ByValue(Groups),
    ByFrequency(Groups, Vec<u32>),
}

impl<'a> Stream<'a> {
    fn new(values: &'a [i64], encoder: &'a Encoder<'a>) -> Self {
        let Sampling { step, counts } = if encoder.level == Level::Fast { FAST_SAMPLING } else { SAMPLING };
        let count = (values.len() / step).clamp(*counts.start(), *counts.end());
        let positions = spread(values.len() - 1, count).into_iter().map(|item| item + 1).collect();
        Self { values, encoder, positions, bounds: Default::default() }
    }

    fn bounds(&self) -> (i64, i64) {
        *self.bounds.get_or_init(|| bounds(self.values))
    }

    fn sample(&self, value_at: impl Fn(usize) -> i64) -> Vec<i64> {
        self.positions.iter().map(|&item| value_at(item)).collect()
    }

    fn offer_all(&self, shortest: &mut Shortest) -> Result<()> {
        let Self { values, encoder, .. } = *self;
        if encoder.depth >= MAX_TRANSFORM_DEPTH {
            return shortest.offer(|out| self.write(Way::Direct, out));
        }
        let sample = self.sample(|item| values[item]);
        let mut ways = self.simple_ways(&sample);
        ways.sort_by(|a, b| a.0.total_cmp(&b.0));
        // Runs leave fewer values to divide.
        if !matches!(ways[0].1, Way::Runs) && self.offer_scaled(&sample, shortest)? {
            return Ok(());
        }
        ways.extend(self.dictionary_ways(&sample, ways[0].0));
        ways.sort_by(|a, b| a.0.total_cmp(&b.0));
        // The estimates know nothing of contexts, which help direct coding most.
        let close = ways[0].0 * DIRECT_SLACK_FACTOR + DIRECT_SLACK_BITS * sample.len() as f32;
        let tries_direct = encoder.level == Level::Default && encoder.depth < MAX_TRIAL_DEPTH;
        for (place, (bits, way)) in ways.into_iter().enumerate() {
            let matters = shortest.len() > NEGLIGIBLE_BYTES + values.len() / VALUES_PER_NEGLIGIBLE_BYTE;
            let may_win = bits < close || values.len() < ALWAYS_TRIED_LEN;
            if place == 0 || (tries_direct && matters && matches!(way, Way::Direct) && may_win) {
                shortest.offer(|out| self.write(way, out))?;
            }
        }
        self.offer_fresh(shortest)?;
        self.offer_libraries(shortest)
    }

    fn offer_fresh(&self, shortest: &mut Shortest) -> Result<()> {
        let Self { values, encoder, .. } = *self;
        let may_pay = encoder.level != Level::Fast && encoder.depth < MAX_TRIAL_DEPTH;
        let Some(places) = may_pay.then(|| fresh::first_places(values)).flatten() else { return Ok(()) };
        if fresh::gain(values.len(), places.len()) > MIN_FRESH_SHARE * 8.0 * shortest.len() as f32 + LIST_HEADER_BITS {
            shortest.offer(|out| fresh::write(values, &places, encoder, out))?;
        }
        Ok(())
    }

    fn offer_scaled(&self, sample: &[i64], shortest: &mut Shortest) -> Result<bool> {
        if unit_of(sample) < 2 {
            return Ok(false);
        }
        let (min, max) = self.bounds();
        let unit = unit_of(&[sample, &[min, max]].concat());
        let Some(multiples) = (unit > 1).then(|| scaled::multiples(self.values, min, unit)).flatten() else {
            return Ok(false);
        };
        shortest.offer(|out| scaled::write(&multiples, min, unit, self.encoder, out)).map(|()| true)
    }

    /// Ways that the sample alone can rate, with the bits that it would take.
    fn simple_ways(&self, sample: &[i64]) -> Vec<(f32, Way)> {
        let values = self.values;
        let size = sample.len() as f32;
        let steps = self.sample(|item| values[item].wrapping_sub(values[item - 1]));
        let delta = smooth_bits(&steps) * DELTA_HANDICAP_FACTOR + DELTA_HANDICAP_BITS * size;
        let mut ways = vec![(smooth_bits(sample), Way::Direct), (delta, Way::Delta)];
        let (heads, jumps): (Vec<i64>, Vec<i64>) = sample.iter().zip(&steps).filter(|&(_, &step)| step != 0).unzip();
        if heads.len() * SURE_RUN_LEN < sample.len() {
            ways.push((SURE_RUNS_ESTIMATE, Way::Runs));
        } else if heads.len() * MIN_RUN_LEN.0 < sample.len() * MIN_RUN_LEN.1 {
            let lengths = entropy(&[heads.len() as u32, (sample.len() - heads.len()) as u32]);
            ways.push((lengths + smooth_bits(&heads).min(smooth_bits(&jumps)), Way::Runs));
        }
        ways
    }

    /// Ways that need a pass over the stream to be rated, where they might beat `best`.
    fn dictionary_ways(&self, sample: &[i64], best: f32) -> Vec<(f32, Way)> {
        let values = self.values;
        let size = sample.len() as f32;
        let mut ways = Vec::new();
        if best < MIN_BITS_FOR_LIST * size {
            return ways;
        }
        let (min, max) = self.bounds();
        let scale = size / values.len() as f32;
        let is_promising = match self.encoder.level {
            _ if max.abs_diff(min) < MAX_TOKENS as u64 && values.len() > MAX_LEN_FOR_NARROW_LIST => false,
            Level::Fast => {
                best > FAST_MIN_BITS_FOR_LIST * size && estimate::bits(sample) < best - FAST_MIN_LIST_GAIN_BITS * size
            }
            _ => !values.is_sorted(),
        };
        if !is_promising {
            return ways;
        }
        let groups = Groups::of(values);
        let sizes = groups.sizes();
        let distinct = groups.len() as f32;
        // The logarithm of the mean gap between distinct values.
        let sparseness = log2((max.abs_diff(min) as f32 + 1.0) / distinct);
        let gap_bits = (sparseness + GAP_EXTRA_BITS).min(DENSE_GAP_SLOPE * sparseness + DENSE_GAP_BITS);
        let list = (distinct * gap_bits + LIST_HEADER_BITS) * scale;
        let by_frequency =
            (entropy(&sizes) + distinct * FREQUENCY_CLASS_BITS) * scale + list + BY_FREQUENCY_HANDICAP_BITS * size;
        let mut by_value = f32::INFINITY;
        if sparseness > MIN_SPARSENESS && list < best * MAX_LIST_SHARE {
            let ranks = ranks_in(&groups.ascending());
            let rank_at = |item: usize| ranks[groups.ids[item] as usize];
            let direct =
                if groups.len() <= MAX_TOKENS { entropy(&sizes) * scale } else { smooth_bits(&self.sample(rank_at)) };
            by_value = direct.min(smooth_bits(&self.sample(|item| rank_at(item) - rank_at(item - 1)))) + list;
        }
        let is_ranked_already = sparseness < GAPLESS_SPARSENESS && groups.len() <= MAX_TOKENS;
        if by_value <= by_frequency {
            ways.push((by_value + BY_VALUE_HANDICAP_BITS * size, Way::ByValue(groups)));
        } else if !is_ranked_already {
            ways.push((by_frequency, Way::ByFrequency(groups, sizes)));
        }
        ways
    }

    fn write(&self, way: Way, out: &mut Vec<u8>) -> Result<()> {
        let Self { values, encoder, .. } = *self;
        match way {
            Way::Direct if encoder.level == Level::Max => number_mixing::write(values, &[], encoder, out)?,
            Way::Direct => rans::write(values, self.bounds(), encoder, out),
            Way::Runs => runs::write(values, encoder, out)?,
            Way::Delta => delta::write(values, encoder, out)?,
            Way::ByValue(groups) => {
                let ranking = Ranking::by_value(&groups);
                ranking.write_list(encoder, out)?;
                write(&ranking.ranks, &encoder.inner(), out)?;
            }
            Way::ByFrequency(groups, sizes) => {
                let ranking = Ranking::by_frequency(&groups, &sizes);
                ranking.write_list(encoder, out)?;
                write(&ranking.ranks, &Encoder { depth: MAX_TRANSFORM_DEPTH, ..encoder.clone() }, out)?;
            }
        }
        Ok(())
    }

    /// Tries byte coders for sequences that recur, and pco for wide values, where a stretch shows that they may win.
    fn offer_libraries(&self, shortest: &mut Shortest) -> Result<()> {
        let Self { values, encoder, .. } = *self;
        let bits_each = shortest.len() as f32 * 8.0 / values.len() as f32;
        let has_room = shortest.len() > MIN_BYTES_FOR_PLANES && bits_each > MIN_BITS_FOR_PLANES;
        if has_room && encoder.depth < MAX_TRIAL_DEPTH && has_echoes(values, bits_each, encoder.level) {
            shortest.offer(|out| planes::write(values, encoder, out))?;
        }
        let is_long = values.len() >= if encoder.level == Level::Fast { FAST_MIN_PCO_LEN } else { MIN_PCO_LEN };
        if bits_each > MIN_BITS_FOR_PCO && encoder.depth == 0 && is_long {
            let stretch = &values[..values.len().min(PCO_TRIAL_LEN)];
            let mut trial = Vec::new();
            pco::write(stretch, encoder.level, &mut trial)?;
            if trial.len() as f32 * 8.0 / (stretch.len() as f32) < bits_each * PCO_MAX_SHARE {
                shortest.offer(|out| pco::write(values, encoder.level, out))?;
            }
        }
        Ok(())
    }
}

/// Whether most stretches of the stream, each too rich in information to recur by chance, have occurred before.
fn has_echoes(values: &[i64], bits_each: f32, level: Level) -> bool {
    let reach =
        if level == Level::Fast { values.len() / FAST_REACH_DIVISOR + FAST_MIN_REACH } else { values.len() / 2 };
    let length = ((ECHO_BITS / bits_each) as usize).max(MIN_ECHO_LEN);
    // The probes start in the second half, and each needs room for two stretches.
    if values.len() < 4 * length {
        return false;
    }
    let has_echo = |&offset: &usize| {
        // A stretch that starts with a change has a rare start, which is quick to look for.
        let start = values.len() / 2 + offset;
        let Some(start) = (start..start + length).find(|&item| values[item] != values[item - 1]) else { return false };
        let stretch = &values[start - 1..start - 1 + length];
        let earlier = &values[start.saturating_sub(reach)..start + length - 2];
        earlier.windows(length).any(|other| (other[0] == stretch[0]) & (other[1] == stretch[1]) && other == stretch)
    };
    let offsets = spread((values.len() / 2 - 2 * length).max(1), ECHO_PROBES);
    let (first, rest) = offsets.split_at(offsets.len().min(FIRST_ECHO_PROBES));
    let found = first.iter().filter(|offset| has_echo(offset)).count();
    found > 0 && (found + rest.iter().filter(|offset| has_echo(offset)).count()) * 2 >= offsets.len()
}

#[cfg(test)]
crate::v2::testing::property! {
    96,
    fn any_numbers_come_back(values in any_numbers(), other in any_numbers()) {
        check_numbers(&values, &other, |encoder, out| write(&values, encoder, out));
    }
}
