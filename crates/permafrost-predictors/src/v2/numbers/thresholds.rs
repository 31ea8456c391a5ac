//! The numbers by which [`choose`](super::choose) trades time for size.
//!
//! They are no part of the format: a change alters which encoding a stream gets, never how one is read. The reasons
//! say why each exists and which way it errs. Settle a new value with `cargo xtask bench`.

use std::ops::RangeInclusive;

/// How much of a stream is sampled: one value in `step`, within `counts`.
pub struct Sampling {
    pub step: usize,
    pub counts: RangeInclusive<usize>,
}

/// Enough to tell runs and differences from noise.
pub const FAST_SAMPLING: Sampling = Sampling { step: 8, counts: 32..=256 };
/// Enough to rank ways that are close, at a small share of the time that coding takes.
pub const SAMPLING: Sampling = Sampling { step: 32, counts: 512..=4096 };

// Which ways are tried at all.

/// In a shorter stream, any other encoding's header outweighs what it saves over packing.
pub const MIN_CODED_LEN: usize = 8;
/// A stream inside this many encodings gets no further transform. It keeps every block within the nesting limit.
pub const MAX_TRANSFORM_DEPTH: usize = 8;
/// A stream inside this many encodings is written one way only, as each trial multiplies those of the streams in it.
pub const MAX_TRIAL_DEPTH: usize = 3;

// A trial of direct coding beside the best estimate, which knows nothing of contexts.

/// Contexts may make up for an estimate that is worse by this factor.
pub const DIRECT_SLACK_FACTOR: f32 = 1.25;
/// And for this many bits a value, since a factor leaves no room where the estimate is near zero.
pub const DIRECT_SLACK_BITS: f32 = 0.1;
/// A shorter stream is tried whatever its estimate, as the trial is quick and headers blur the estimates.
pub const ALWAYS_TRIED_LEN: usize = 4096;
/// A result of this many bytes is about what an entropy coder's table and states take, so no trial can beat it.
pub const NEGLIGIBLE_BYTES: usize = 24;
/// Nor is a further byte in this many values worth a pass over them.
pub const VALUES_PER_NEGLIGIBLE_BYTE: usize = 2048;

// Differences and runs.

/// Differences cost a pass to undo and hide the values from contexts, so they must win by this factor.
pub const DELTA_HANDICAP_FACTOR: f32 = 1.02;
/// And by this many bits a value, which settles ties near zero.
pub const DELTA_HANDICAP_BITS: f32 = 0.01;
/// Runs longer than this on average are taken unrated: they leave little to code, and the sample has too few to rate.
pub const SURE_RUN_LEN: usize = 16;
/// Stands in for their rating: below every real one.
pub const SURE_RUNS_ESTIMATE: f32 = -1.0;
/// Runs shorter on average than this fraction, as numerator and denominator, spend on lengths what they save on values.
pub const MIN_RUN_LEN: (usize, usize) = (3, 2);

// Lists of the distinct values, which take a pass with a hash table to rate.

/// A stream that takes fewer bits a value has too little to gain for that pass.
pub const MIN_BITS_FOR_LIST: f32 = 0.5;
/// Ranks add nothing where each value in the range has a token of its own. But up to this length, a list may still be
/// shorter than the coder's table with all its gaps.
pub const MAX_LEN_FOR_NARROW_LIST: usize = 4096;
/// At `fast`, the pass is only for a stream that takes more bits a value than this.
pub const FAST_MIN_BITS_FOR_LIST: f32 = 3.0;
/// And whose sample repeats itself enough to save this many bits a value.
pub const FAST_MIN_LIST_GAIN_BITS: f32 = 1.0;
/// A sorted list stores gaps. Random ones take the logarithm of their mean, and about log2(e) bits more.
pub const GAP_EXTRA_BITS: f32 = 1.5;
/// In a dense list nearly every gap is 1, and the cost falls with that logarithm at about this slope.
pub const DENSE_GAP_SLOPE: f32 = 2.0;
/// No gap is quite free.
pub const DENSE_GAP_BITS: f32 = 0.1;
/// The list is a stream of its own, with a count and headers.
pub const LIST_HEADER_BITS: f32 = 100.0;
/// A list by frequency also stores each value's class of frequency.
pub const FREQUENCY_CLASS_BITS: f32 = 1.2;
/// Ranks by frequency lose the values' order, which contexts could use, so they must win by this many bits a value.
pub const BY_FREQUENCY_HANDICAP_BITS: f32 = 0.05;
/// Ranks by value keep it, and need only pay for the look-up.
pub const BY_VALUE_HANDICAP_BITS: f32 = 0.02;
/// Ranks by value only close gaps, and save at most the logarithm of the mean gap. Less than this is not worth rating.
pub const MIN_SPARSENESS: f32 = 0.5;
/// Nor are they worth it if the list alone takes this share of the best estimate.
pub const MAX_LIST_SHARE: f32 = 0.5;
/// Below this the values have no gaps, to the precision of the logarithm: they are ranks already.
pub const GAPLESS_SPARSENESS: f32 = 0.01;

/// Codes that first appear in order are written again as such if that may save this share.
pub const MIN_FRESH_SHARE: f32 = 0.03;

// Byte coders, for sequences that recur.

/// A result of this many bytes is less than the planes' own headers and first matches would take.
pub const MIN_BYTES_FOR_PLANES: usize = 48;
/// With fewer bits a value there is little to gain, and a telling stretch would be long to search for.
pub const MIN_BITS_FOR_PLANES: f32 = 0.05;
/// A stretch with this much information does not recur by chance in a stream of any length that a chunk has.
pub const ECHO_BITS: f32 = 48.0;
/// One or two wide values may recur as values do, without any sequence.
pub const MIN_ECHO_LEN: usize = 3;
/// Each probe searches much of the stream, and this many tell whether most stretches recur.
pub const ECHO_PROBES: usize = 16;
/// Most streams have no echoes, so the search ends if these first probes find none.
pub const FIRST_ECHO_PROBES: usize = 2;
/// At `fast`, a probe looks back over one part in this many, so that all of them cost less than one pass.
pub const FAST_REACH_DIVISOR: usize = 32;
/// And over this many values more, so that a short stream still shows its period.
pub const FAST_MIN_REACH: usize = 512;

// The pco library.

/// Its finer bins and common multiples beat tokens only where values are wide.
pub const MIN_BITS_FOR_PCO: f32 = 20.0;
/// Its header outweighs its gain in a shorter stream.
pub const MIN_PCO_LEN: usize = 64;
/// At `fast`, the trial must not be most of the stream.
pub const FAST_MIN_PCO_LEN: usize = 4096;
/// Long enough for its header not to decide the trial.
pub const PCO_TRIAL_LEN: usize = 2048;
/// A trial that does not come below this share of the best so far is not worth coding the stream again.
pub const PCO_MAX_SHARE: f32 = 0.99;
