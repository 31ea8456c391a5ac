//! Linear prediction: what is left after a weighted sum of earlier items, for the steps of a smooth or periodic series.

use permafrost_model::Level;

use super::thresholds::MAX_TRIAL_DEPTH;
use crate::v2::encoder::{Encoder, Shortest};
use crate::v2::encoding::Encoding;
use crate::v2::error::{Result, ensure};
use crate::v2::estimate::{centre_of, eliminate, smooth_bits, spread, unit_of};
use crate::v2::scope::Scope;
use crate::v2::wire::{Put, Reader};

const MAX_TAPS: usize = 8;
/// The binary places of a weight.
const SHIFT: u32 = 12;
/// The nearest items are always candidates.
const NEAR_LAGS: usize = 6;
/// The longest period that is looked for. It covers a year of days, and a day in steps of three minutes.
const MAX_PERIOD: usize = 512;
/// How many items a fit goes by, and how many the search for a period.
const FITTED: usize = 768;
const PROBED: usize = 128;
/// With fewer bits a value, rounding the prediction adds as much noise as the prediction removes.
const MIN_BITS: f32 = 2.5;

#[derive(Clone, Copy)]
struct Tap {
    lag: usize,
    weight: i64,
}

#[inline]
fn prediction(taps: &[Tap], past: &[i64]) -> i64 {
    let term = |tap: &Tap| past.get(past.len().wrapping_sub(tap.lag)).map_or(0, |value| value.wrapping_mul(tap.weight));
    taps.iter().map(term).fold(1 << (SHIFT - 1), i64::wrapping_add) >> SHIFT
}

/// Writes the steps of a series, with a prediction where that is shorter.
pub(super) fn write_steps(steps: &[i64], encoder: &Encoder, out: &mut Vec<u8>) -> Result<()> {
    let may_pay = encoder.level != Level::Fast && encoder.depth <= MAX_TRIAL_DEPTH && steps.len() >= 2 * MAX_PERIOD;
    let Some(taps) = may_pay.then(|| fit(steps)).flatten() else { return super::write(steps, encoder, out) };
    let mut shortest = Shortest::default();
    shortest.offer(|out| super::write(steps, encoder, out))?;
    shortest.offer(|out| write(steps, &taps, encoder, out))?;
    shortest.finish(out);
    Ok(())
}

fn write(values: &[i64], taps: &[Tap], encoder: &Encoder, out: &mut Vec<u8>) -> Result<()> {
    out.put_encoding(Encoding::Linear);
    out.put_size(taps.len());
    for tap in taps {
        out.put_size(tap.lag);
        out.put_signed(tap.weight);
    }
    let residual = |item: usize| values[item].wrapping_sub(prediction(taps, &values[..item]));
    super::write(&(0..values.len()).map(residual).collect::<Vec<_>>(), &encoder.inner(), out)
}

pub(super) fn read(reader: &mut Reader, count: usize, scope: &Scope) -> Result<Vec<i64>> {
    let mut taps = Vec::new();
    for _ in 0..reader.size(MAX_TAPS)? {
        taps.push(Tap { lag: reader.size(count)?, weight: reader.signed()? });
    }
    ensure(taps.iter().all(|tap| tap.lag > 0), "an item predicts itself")?;
    let mut values = super::read(reader, count, scope)?;
    for item in 0..count {
        values[item] = values[item].wrapping_add(prediction(&taps, &values[..item]));
    }
    Ok(values)
}

/// The least-squares taps, if they shorten a sample.
fn fit(values: &[i64]) -> Option<Vec<Tap>> {
    let items: Vec<usize> = spread(values.len() - MAX_PERIOD, FITTED).into_iter().map(|at| at + MAX_PERIOD).collect();
    let sample: Vec<i64> = items.iter().map(|&item| values[item]).collect();
    let plain_bits = smooth_bits(&sample);
    (plain_bits > MIN_BITS * sample.len() as f32 && unit_of(&sample) == 1).then_some(())?;
    // A few jumps would outweigh all the other steps.
    let centre = centre_of(&sample);
    let sizes: Vec<i64> = sample.iter().map(|value| value.saturating_sub(centre).saturating_abs()).collect();
    let reach = centre_of(&sizes).saturating_add(1).saturating_mul(16);
    let tamed = |value: i64| value.saturating_sub(centre).clamp(-reach, reach) as f64;

    let mut likeness = [0.0; MAX_PERIOD];
    for &item in items.iter().take(PROBED) {
        let (value, earlier) = (tamed(values[item]), values[item - MAX_PERIOD..item].iter().rev());
        likeness.iter_mut().zip(earlier).for_each(|(sum, &other)| *sum += value * tamed(other));
    }
    let period = 1 + (NEAR_LAGS + 1..MAX_PERIOD - 1).max_by(|&a, &b| likeness[a].total_cmp(&likeness[b]))?;
    let lags: Vec<usize> = (0..=NEAR_LAGS).chain(period - 1..=period + 1).collect();
    let series_at = |&lag: &usize| items.iter().map(|&item| tamed(values[item - lag])).collect();
    let series: Vec<Vec<f64>> = lags.iter().map(series_at).collect();
    let products = |a: &Vec<f64>| series.iter().map(|b| a.iter().zip(b).map(|(a, b)| a * b).sum()).collect();
    let (mut matrix, mut chosen): (Vec<Vec<f64>>, _) = (series.iter().map(products).collect(), Vec::new());
    while chosen.len() < MAX_TAPS {
        let explained = |at: usize| matrix[at][0] * matrix[at][0] / matrix[at][at];
        let open = (1..lags.len()).filter(|&at| !chosen.contains(&at) && matrix[at][at] > 1.0);
        let best = open.max_by(|&a, &b| explained(a).total_cmp(&explained(b)));
        let Some(pivot) = best.filter(|&best| explained(best) > 0.015 * matrix[0][0]) else { break };
        eliminate(&mut matrix, pivot);
        chosen.push(pivot);
    }
    let tap = |at: usize| Tap { lag: lags[at], weight: (matrix[at][0] * f64::from(1 << SHIFT)) as i64 };
    let taps: Vec<Tap> = chosen.into_iter().map(tap).collect();
    let residual = |&item: &usize| values[item].wrapping_sub(prediction(&taps, &values[..item]));
    let saved = plain_bits - smooth_bits(&items.iter().map(residual).collect::<Vec<_>>());
    (saved > 0.02 * plain_bits + 0.05 * sample.len() as f32).then_some(taps)
}

#[cfg(test)]
crate::v2::testing::property! {
    48,
    fn any_numbers_come_back(values in any_numbers(), taps in proptest::collection::vec((0..9usize, -9000..9000i64), 0..9)) {
        let taps: Vec<Tap> = taps.into_iter().map(|(lag, weight)| Tap { lag: 1 + lag % values.len(), weight }).collect();
        check_numbers(&values, &[0], |encoder, out| write(&values, &taps, encoder, out));
        fit(&values.iter().copied().cycle().take(2 * MAX_PERIOD).collect::<Vec<_>>());
    }
}
