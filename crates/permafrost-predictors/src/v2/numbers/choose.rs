//! Chooses a stream's encoding from a sample.

use permafrost_model::Level;

use super::ranked::Ranking;
use super::{delta, mixed, packed, pco, planes, runs, scaled, symbols};
use crate::v2::encoder::{Encoder, Shortest};
use crate::v2::encoding::Encoding;
use crate::v2::error::Result;
use crate::v2::estimate::{self, entropy, log2, smooth_bits, spread, unit_of};
use crate::v2::groups::{Groups, bounds, ranks_in};
use crate::v2::wire::{Put, bit_width};

/// A stream inside this many encodings gets no further transform. It keeps every block within the nesting limit.
const MAX_TRANSFORM_DEPTH: usize = 8;

/// Writes a stream. It never takes more than 12 bytes plus, for each value, the bits of the values' range.
pub(crate) fn write(values: &[i64], encoder: &Encoder, out: &mut Vec<u8>) -> Result<()> {
    let Some(&first) = values.first() else { return Ok(()) };
    if values.iter().all(|&value| value == first) {
        out.put_encoding(Encoding::Constant);
        out.put_signed(first);
        return Ok(());
    }
    let (stream, mut shortest) = (Stream::new(values, encoder), Shortest::default());
    if values.len() >= 8 {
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
        let count = if encoder.level == Level::Fast {
            (values.len() / 8).clamp(32, 256)
        } else {
            (values.len() / 32).clamp(512, 4096)
        };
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
        let (values, encoder) = (self.values, self.encoder);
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
        let close = ways[0].0 * 1.25 + 0.1 * sample.len() as f32;
        let tries_direct = encoder.level == Level::Default && encoder.depth < 3;
        for (place, (bits, way)) in ways.into_iter().enumerate() {
            let matters = shortest.len() > 24 + values.len() / 2048;
            if place == 0
                || (tries_direct && matters && matches!(way, Way::Direct) && (bits < close || values.len() < 4096))
            {
                shortest.offer(|out| self.write(way, out))?;
            }
        }
        self.offer_libraries(shortest)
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
        let (values, size) = (self.values, sample.len() as f32);
        let steps = self.sample(|item| values[item].wrapping_sub(values[item - 1]));
        let (direct, delta) = (smooth_bits(sample), smooth_bits(&steps));
        let mut ways = vec![(direct, Way::Direct), (delta * 1.02 + 0.01 * size, Way::Delta)];
        let (heads, jumps): (Vec<i64>, Vec<i64>) = sample.iter().zip(&steps).filter(|&(_, &step)| step != 0).unzip();
        if heads.len() * 16 < sample.len() {
            ways.push((-1.0, Way::Runs));
        } else if heads.len() * 3 < sample.len() * 2 {
            let lengths = entropy(&[heads.len() as u32, (sample.len() - heads.len()) as u32]);
            ways.push((lengths + smooth_bits(&heads).min(smooth_bits(&jumps)), Way::Runs));
        }
        ways
    }

    /// Ways that need a pass over the stream to be rated, where they might beat `best`.
    fn dictionary_ways(&self, sample: &[i64], best: f32) -> Vec<(f32, Way)> {
        let (values, size, mut ways) = (self.values, sample.len() as f32, Vec::new());
        if best < 0.5 * size {
            return ways;
        }
        let (min, max) = self.bounds();
        let scale = size / values.len() as f32;
        let is_promising = match self.encoder.level {
            _ if max.abs_diff(min) < 256 && values.len() > 4096 => false,
            Level::Fast => best > 3.0 * size && estimate::bits(sample) < best - size,
            _ => !values.is_sorted(),
        };
        if !is_promising {
            return ways;
        }
        let groups = Groups::of(values);
        let (sizes, distinct) = (groups.sizes(), groups.len() as f32);
        let sparseness = log2((max.abs_diff(min) as f32 + 1.0) / distinct);
        let list = (distinct * (sparseness + 1.5).min(2.0 * sparseness + 0.1) + 100.0) * scale;
        let by_frequency = (entropy(&sizes) + distinct * 1.2) * scale + list + 0.05 * size;
        let mut by_value = f32::INFINITY;
        if sparseness > 0.5 && list < best / 2.0 {
            let ranks = ranks_in(&groups.ascending());
            let rank_at = |item: usize| ranks[groups.ids[item] as usize];
            let direct = if groups.len() <= 256 { entropy(&sizes) * scale } else { smooth_bits(&self.sample(rank_at)) };
            by_value = direct.min(smooth_bits(&self.sample(|item| rank_at(item) - rank_at(item - 1)))) + list;
        }
        let is_ranked_already = sparseness < 0.01 && groups.len() <= 256;
        if by_value <= by_frequency {
            ways.push((by_value + 0.02 * size, Way::ByValue(groups)));
        } else if !is_ranked_already {
            ways.push((by_frequency, Way::ByFrequency(groups, sizes)));
        }
        ways
    }

    fn write(&self, way: Way, out: &mut Vec<u8>) -> Result<()> {
        let (values, encoder) = (self.values, self.encoder);
        match way {
            Way::Direct if encoder.level == Level::Max => mixed::write(values, &[], encoder, out)?,
            Way::Direct => symbols::write(values, self.bounds(), encoder, out),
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
        let (values, encoder) = (self.values, self.encoder);
        let bits_each = shortest.len() as f32 * 8.0 / values.len() as f32;
        if shortest.len() > 48 && bits_each > 0.05 && encoder.depth < 3 && has_echoes(values, bits_each, encoder.level)
        {
            shortest.offer(|out| planes::write(values, encoder, out))?;
        }
        let is_long = values.len() >= if encoder.level == Level::Fast { 4096 } else { 64 };
        if bits_each > 20.0 && encoder.depth == 0 && is_long {
            let (stretch, mut trial) = (&values[..values.len().min(2048)], Vec::new());
            pco::write(stretch, encoder.level, &mut trial)?;
            if trial.len() as f32 * 8.0 / (stretch.len() as f32) < bits_each * 0.99 {
                shortest.offer(|out| pco::write(values, encoder.level, out))?;
            }
        }
        Ok(())
    }
}

/// Whether most stretches of the stream, each too rich in information to recur by chance, have occurred before.
fn has_echoes(values: &[i64], bits_each: f32, level: Level) -> bool {
    let reach = if level == Level::Fast { values.len() / 32 + 512 } else { values.len() / 2 };
    const PROBES: usize = 16;
    let length = ((48.0 / bits_each) as usize).max(3);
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
    let offsets = spread((values.len() / 2 - 2 * length).max(1), PROBES);
    let (first, rest) = offsets.split_at(offsets.len().min(2));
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
