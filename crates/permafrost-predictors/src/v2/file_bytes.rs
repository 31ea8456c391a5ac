//! Blocks of files that are no tables, which may be text, programs, databases or pictures.

use std::io::{Read, Write};

use lzma_rust2::{Lzma2Options, Lzma2Reader, Lzma2Writer};
use permafrost_model::{Level, Result};
use zstd::zstd_safe::CParameter;

use super::bytes;
use super::encoder::Encoder;
use super::encoding::Encoding;
use super::error::{CodecError, ensure};
use super::limits::Budget;
use super::scope::Scope;
use super::wire::{Put, Reader};

/// The longest block. It bounds what a reader allocates for one.
pub const MAX_FILE_BYTES: usize = 64 << 20;

/// The first byte of a block: a stream of bytes as columns have it, or raw LZMA2.
const STREAM: u8 = 0;
const LZMA2: u8 = 1;

/// LZMA2 allows no smaller dictionary.
const MIN_DICTIONARY: usize = 4096;
/// A block is coded both ways up to this length, and a longer one is judged by a sample of it.
const SAMPLE_BYTES: usize = 512 << 10;
/// Enough runs that one odd file does not decide for a block of many.
const SAMPLE_RUNS: usize = 4;
/// zstd's own default, at which it keeps up with a disk.
const QUICK_EFFORT: i32 = 3;

/// Compresses at most [`MAX_FILE_BYTES`]. What cannot shrink is noticed quickly, and grows by two bytes.
pub fn compress_file_bytes(block: &[u8], level: Level) -> Result<Vec<u8>> {
    if block.len() > MAX_FILE_BYTES {
        return Err(CodecError::Misuse("a block of file bytes is too long").into());
    }
    let far = with_far_matches(block)?;
    // Pictures and archives shrink by a few percent whatever the coder, so a slow one would gain next to nothing.
    if far.len() > block.len() - block.len() / 16 && block.len() > MIN_DICTIONARY {
        return Ok(if far.len() < block.len() { far } else { [&[STREAM, Encoding::Stored as u8], block].concat() });
    }
    // So little is left of a block of zeros that a slow coder could save nothing to speak of.
    if level == Level::Fast || far.len() < block.len() / 4096 {
        return Ok(far);
    }
    let modelled = || as_stream(block, level);
    let candidates = if level == Level::Max && block.len() <= bytes::MIXED_SEGMENT {
        // LZMA could win only by repeats that lie further apart than the mixer looks.
        vec![modelled()?]
    } else if level == Level::Max || block.len() <= SAMPLE_BYTES {
        let (modelled, matched) = rayon::join(modelled, || as_lzma2(block));
        vec![modelled?, matched?]
    } else if suits_sorting(block, far.len())? {
        vec![modelled()?]
    } else {
        vec![as_lzma2(block)?]
    };
    Ok(candidates.into_iter().fold(far, |best, other| if other.len() < best.len() { other } else { best }))
}

/// The inverse of [`compress_file_bytes`], for a block of this length.
pub fn decompress_file_bytes(packed: &[u8], length: usize) -> Result<Vec<u8>> {
    if length > MAX_FILE_BYTES {
        return Err(CodecError::TooLarge { what: "a block of file bytes", limit: MAX_FILE_BYTES as u64 }.into());
    }
    // The Burrows-Wheeler transform has two numbers for each run.
    let budget = Budget::new(18 * length as u64 + (1 << 20));
    budget.spend_text(length)?;
    match packed.split_first() {
        Some((&STREAM, stream)) => Ok(bytes::read(&mut Reader::new(stream, &budget), length, &Scope::default())?),
        Some((&LZMA2, stream)) => {
            let mut block = Vec::with_capacity(length);
            let outcome =
                Lzma2Reader::new(stream, dictionary_for(length), None).take(length as u64).read_to_end(&mut block);
            ensure(outcome.ok() == Some(length), "LZMA2 refuses it")?;
            Ok(block)
        }
        _ => Err(CodecError::Malformed("a block of file bytes has an unknown method").into()),
    }
}

/// Whether the Burrows-Wheeler transform, which is several times quicker, will also beat LZMA.
fn suits_sorting(block: &[u8], far_length: usize) -> Result<bool> {
    // It sorts a few megabytes at a time, so it misses repeats that lie further apart, and so would a sample.
    let near_length = zstd::bulk::compress(block, QUICK_EFFORT).map_err(CodecError::library)?.len();
    if far_length < near_length - near_length / 8 {
        return Ok(false);
    }
    let runs = block.chunks(block.len().div_ceil(SAMPLE_RUNS));
    let sample = Vec::from_iter(runs.flat_map(|run| run.iter().take(SAMPLE_BYTES / SAMPLE_RUNS).copied()));
    Ok(as_stream(&sample, Level::Default)?.len() < as_lzma2(&sample)?.len())
}

fn with_far_matches(block: &[u8]) -> Result<Vec<u8>> {
    let compress = || {
        let mut context = zstd::bulk::Compressor::new(QUICK_EFFORT)?;
        context.set_parameter(CParameter::EnableLongDistanceMatching(true))?;
        context.set_parameter(CParameter::WindowLog(MAX_FILE_BYTES.ilog2()))?;
        context.compress(block)
    };
    let mut packed = vec![STREAM];
    packed.put_encoding(Encoding::Zstd);
    packed.put_sized(&compress().map_err(CodecError::library)?);
    Ok(packed)
}

fn as_stream(block: &[u8], level: Level) -> Result<Vec<u8>> {
    let mut packed = vec![STREAM];
    bytes::write(block, &Encoder::new(level), &mut packed)?;
    Ok(packed)
}

fn as_lzma2(block: &[u8]) -> Result<Vec<u8>> {
    // The higher presets differ from this one only in their dictionary.
    let mut options = Lzma2Options::with_preset(6);
    options.lzma_options.dict_size = dictionary_for(block.len());
    let mut writer = Lzma2Writer::new(vec![LZMA2], options);
    Ok(writer.write_all(block).and_then(|()| writer.finish()).map_err(CodecError::library)?)
}

fn dictionary_for(length: usize) -> u32 {
    length.clamp(MIN_DICTIONARY, MAX_FILE_BYTES) as u32
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn noise(length: usize) -> Vec<u8> {
        let mut state = 1_u64;
        let next = |_| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (state >> 56) as u8
        };
        (0..length).map(next).collect()
    }

    #[test]
    fn noise_passes_through_unless_it_repeats() {
        let once = noise(100_000);
        assert_eq!(compress_file_bytes(&once, Level::Default).unwrap().len(), once.len() + 2);
        assert!(compress_file_bytes(&once.repeat(3), Level::Fast).unwrap().len() < once.len() + 200);
    }

    proptest! {
        #![proptest_config(permafrost_model::arbitrary::seeded(32))]

        #[test]
        fn any_block_comes_back_by_every_method(
            words in prop::collection::vec(prop::collection::vec(any::<u8>(), 0..20), 1..6),
            picks in prop::collection::vec(any::<prop::sample::Index>(), 0..200),
            level in prop::sample::select(&Level::ALL[..]),
        ) {
            let block: Vec<u8> = picks.iter().flat_map(|pick| pick.get(&words).clone()).collect();
            for packed in [compress_file_bytes(&block, level), as_lzma2(&block), with_far_matches(&block)] {
                prop_assert_eq!(&decompress_file_bytes(&packed.unwrap(), block.len()).unwrap(), &block);
            }
        }

        #[test]
        fn any_bytes_give_an_error_or_the_stated_length(
            method in 0..3_u8,
            rest in prop::collection::vec(any::<u8>(), 0..60),
            length in 0..100_usize,
        ) {
            let block = decompress_file_bytes(&[&[method], &rest[..]].concat(), length);
            prop_assert!(block.ok().is_none_or(|block| block.len() == length));
        }
    }
}
