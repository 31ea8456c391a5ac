//! Guesses from samples at what a stream will cost. Only encoders use them, and they use no maths library, so every
//! platform makes the same choices.

use num_integer::gcd;

use super::wire::bit_width;

/// The base 2 logarithm of a positive number, to about four places.
pub(crate) fn log2(x: f32) -> f32 {
    let exponent = (x.to_bits() >> 23) as i32 - 127;
    let t = f32::from_bits(x.to_bits() & 0x7f_ffff | 0x3f80_0000) - 1.0;
    exponent as f32 + t * (1.438_07 + t * (-0.674_76 + t * (0.317_07 - t * 0.080_38)))
}

/// `count` positions below `len`, or all of them if there are no more. Any leading part is itself spread evenly, and
/// no period in the data lines up with them.
pub(crate) fn spread(len: usize, count: usize) -> Vec<usize> {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9;
    let mut stride = ((len as u64 * GOLDEN_RATIO) >> 32).max(1);
    while len > 0 && gcd(stride, len as u64) != 1 {
        stride += 1;
    }
    let next = |&position: &usize| Some(position + stride as usize).map(|next| next.checked_sub(len).unwrap_or(next));
    std::iter::successors(Some(len / 2), next).take(count.min(len)).collect()
}

/// The greatest unit by whose multiples all `values` differ; 0 if they do not differ.
pub(crate) fn unit_of(values: &[i64]) -> u64 {
    let mut unit = 0;
    for difference in values.iter().map(|value| value.abs_diff(values[0])) {
        // The unit soon settles, and one division is quicker than finding it again.
        if !difference.is_multiple_of(unit) {
            unit = gcd(difference, unit);
        }
        if unit == 1 {
            break;
        }
    }
    unit
}

/// The median of the first few values of a sample.
pub(crate) fn centre_of(sample: &[i64]) -> i64 {
    let mut few = [0; 63];
    let few = &mut few[..sample.len().min(63)];
    few.copy_from_slice(&sample[..few.len()]);
    if few.is_empty() { 0 } else { *few.select_nth_unstable(few.len() / 2).1 }
}

/// The bits that items with these counts take in all, allowing for a sample's being more orderly than its source.
pub(crate) fn entropy(counts: &[u32]) -> f32 {
    let (mut total, mut sum, mut kinds) = (0.0, 0.0, 0.0);
    for count in counts.iter().filter(|&&count| count > 0).map(|&count| count as f32) {
        (total, sum, kinds) = (total + count, sum + count * log2(count), kinds + 1.0);
    }
    if kinds < 2.0 { 0.0 } else { total * log2(total) - sum + 0.9 * (kinds - 1.0) }
}

/// The bits that a sample takes in all, if its distribution is smooth around one centre.
pub(crate) fn smooth_bits(sample: &[i64]) -> f32 {
    let (centre, unit) = (centre_of(sample), unit_of(sample));
    let (mut counts, mut extra_bits, mut most_shift) = ([0; 512], 0, 0);
    for &value in sample {
        let distance = if unit > 1 { value.abs_diff(centre) / unit } else { value.abs_diff(centre) };
        let shift = bit_width(distance).saturating_sub(3);
        counts[(shift as usize * 4 + (distance >> shift) as usize) * 2 + usize::from(value < centre)] += 1;
        (extra_bits, most_shift) = (extra_bits + shift, most_shift.max(shift));
    }
    entropy(&counts[..(most_shift as usize + 2) * 8]) + extra_bits as f32
}

/// Like [`smooth_bits`], but values that recur may be cheaper than their neighbours.
pub(crate) fn bits(sample: &[i64]) -> f32 {
    let slots = (sample.len() * 4).next_power_of_two().max(2);
    let slot_of = |value: i64| ((value as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - slots.ilog2())) as usize;
    let (mut owners, mut counts) = (vec![0; slots], vec![0u32; slots]);
    for &value in sample {
        let slot = slot_of(value);
        owners[slot] = if counts[slot] == 0 { value } else { owners[slot] };
        counts[slot] += u32::from(owners[slot] == value);
    }
    let is_rare = |&value: &i64| owners[slot_of(value)] != value || counts[slot_of(value)] < 3;
    let rare: Vec<i64> = sample.iter().copied().filter(is_rare).collect();
    let smooth = smooth_bits(sample);
    if rare.len() * 2 > sample.len() {
        return smooth;
    }
    counts.retain(|&count| count >= 3);
    counts.push(rare.len() as u32);
    smooth.min(entropy(&counts) + counts.len() as f32 + smooth_bits(&rare))
}

/// The bits that a stream of `population` symbols saves by keeping a table for each context, judged on a sample.
///
/// Each sampled symbol is priced by the counts of the others, so that sparse tables do not look better than they are.
pub(crate) fn context_gain(symbols: &[u8], contexts: &[u8], population: usize) -> f32 {
    const PRIOR_WEIGHT: f32 = 4.0;
    const BITS_PER_ENTRY: f32 = 5.0;
    let [width, height] = [symbols, contexts].map(|all| usize::from(all.iter().copied().max().unwrap_or(0)) + 1);
    let mut cells = vec![0u16; width * height];
    for (&symbol, &context) in symbols.iter().zip(contexts) {
        let cell = &mut cells[usize::from(context) * width + usize::from(symbol)];
        *cell = cell.saturating_add(1);
    }
    let mut overall = vec![0.0; width];
    for row in cells.chunks(width) {
        overall.iter_mut().zip(row).for_each(|(sum, &count)| *sum += f32::from(count));
    }
    let (sampled, mut gain, mut entries) = (symbols.len().max(1) as f32, 0.0, 0.0);
    for row in cells.chunks(width) {
        let others = row.iter().map(|&count| u32::from(count)).sum::<u32>() as f32 - 1.0;
        for (&count, &sum) in row.iter().zip(&overall).filter(|&(&count, _)| count > 0) {
            let prior = (sum - 0.5) / (sampled - 0.5);
            let chance = (f32::from(count) - 1.0 + PRIOR_WEIGHT * prior) / (others + PRIOR_WEIGHT);
            gain += f32::from(count) * log2(chance / prior);
            entries += 1.0;
        }
    }
    entries -= overall.iter().filter(|&&sum| sum > 0.0).count() as f32;
    // The whole stream teaches the tables more than the sample could: about half a bit for each entry.
    (gain + 0.5 * entries) * population as f32 / sampled - entries * BITS_PER_ENTRY - height as f32 * 16.0
}

/// One step of Gauss-Jordan elimination. In a matrix of covariances, it leaves in each pivot's row that variable's
/// least-squares weight for each other, and in the other rows what is still unexplained.
pub(crate) fn eliminate(matrix: &mut [Vec<f64>], pivot: usize) {
    let unit: Vec<f64> = matrix[pivot].iter().map(|entry| entry / matrix[pivot][pivot]).collect();
    for row in &mut *matrix {
        let factor = row[pivot];
        row.iter_mut().zip(&unit).for_each(|(entry, unit)| *entry -= factor * unit);
    }
    matrix[pivot] = unit;
}
