//! Tables of how often each token occurs. They hold square roots, because a count is no surer than its square root.

use permafrost_model::varint::{unzigzag, zigzag};

use crate::v2::bits::{BitReader, BitWriter};
use crate::v2::error::{CodecError, Result, ensure};

const MAX_ROOT: u64 = u16::MAX as u64;

/// The root whose square is nearest to half of `count`. Only a count of zero gives zero.
pub(crate) fn root_of(count: u32) -> u32 {
    (2 * count).isqrt().div_ceil(2)
}

pub(crate) fn write(roots: &[u32]) -> Vec<u8> {
    let (mut bits, mut previous, mut rest) = (BitWriter::default(), 0, roots);
    while let Some((&root, after)) = rest.split_first() {
        put_gamma(&mut bits, zigzag(i64::from(root) - i64::from(previous)));
        (previous, rest) = (root, after);
        if root == 0 {
            let zeros = rest.iter().take_while(|&&root| root == 0).count();
            put_gamma(&mut bits, zeros as u64);
            rest = &rest[zeros..];
        }
    }
    bits.finish()
}

pub(crate) fn read(bytes: &[u8], count: usize) -> Result<Vec<u32>> {
    let (mut bits, mut root, mut roots) = (BitReader::new(bytes), 0, Vec::with_capacity(count));
    while roots.len() < count {
        root += unzigzag(get_gamma(&mut bits)?);
        let copies = if root == 0 { 1 + get_gamma(&mut bits)? as usize } else { 1 };
        ensure(root as u64 <= MAX_ROOT && copies <= count - roots.len(), "a weight is out of range")?;
        roots.resize(roots.len() + copies, root as u32);
    }
    Ok(roots)
}

fn put_gamma(bits: &mut BitWriter, value: u64) {
    let width = (value + 1).ilog2();
    bits.put(1 << width, width + 1);
    bits.put(value + 1 - (1 << width), width);
}

fn get_gamma(bits: &mut BitReader) -> Result<u64> {
    let width = (0..20).find(|_| bits.get(1) == 1).ok_or(CodecError::Malformed("a weight is out of range"))?;
    Ok((1 << width) + bits.get(width) - 1)
}

/// Shares out `total`, at least one to each token that occurs, in proportion to the squares of `roots`.
pub(crate) fn frequencies(roots: &[u32], total: u32) -> Vec<u32> {
    let weight = |root: u32| u64::from(root) * u64::from(root);
    let sum = roots.iter().map(|&root| weight(root)).sum::<u64>();
    let is_rare = |root: u32| weight(root) * u64::from(total) < sum;
    let rare = roots.iter().filter(|&&root| root > 0 && is_rare(root)).count() as u64;
    let common = roots.iter().filter(|&&root| !is_rare(root)).map(|&root| weight(root)).sum::<u64>().max(1);
    let share = |&root: &u32| ((weight(root) * (u64::from(total) - rare) / common) as u32).max(root.min(1));
    let mut shares: Vec<u32> = roots.iter().map(share).collect();
    // What rounding left over goes to the first of the greatest; what it overdrew comes from them one at a time.
    loop {
        let shared: u32 = shares.iter().sum();
        let Some(greatest) = shares.iter_mut().rev().max() else { return shares };
        if shared <= total {
            *greatest += total - shared;
            return shares;
        }
        *greatest -= 1;
    }
}
