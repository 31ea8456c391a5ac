//! Context mixing over values. A value is found by yes-or-no questions of the form "is it at least this?", and each
//! answer is predicted by several models, each of which looks at some features of the row.

mod predictor;
mod recipe;
mod tree;

use self::predictor::Predictor;
use self::recipe::Recipe;
use self::tree::Tree;
use super::symbols::tokenize;
use super::tokens::Tokens;
use super::weights;
use crate::v2::encoder::Encoder;
use crate::v2::encoding::Encoding;
use crate::v2::error::{Result, ensure};
use crate::v2::groups::bounds;
use crate::v2::mixing::{BitDecoder, BitEncoder};
use crate::v2::scope::Scope;
use crate::v2::wire::{Put, Reader};

/// `keys` are parents whose groups are known to tell much about the values.
pub(crate) fn write(values: &[i64], keys: &[usize], encoder: &Encoder, out: &mut Vec<u8>) {
    let (min, max) = bounds(values);
    let (tokens, items, counts) = tokenize(values, (min, max));
    // The weights only shape the tree of questions, so rough ones do.
    let rough = |&count: &u32| weights::root_of((u64::from(count) * 512).div_ceil(values.len() as u64) as u32);
    let roots: Vec<u32> = counts[..tokens.len].iter().map(rough).collect();
    let recipe = Recipe::choose(values, &items, keys, &encoder.scope);
    out.put_encoding(Encoding::Mixed);
    tokens.write(out);
    out.put_sized(&weights::write(&roots));
    recipe.write(out);
    let (mut predictor, mut coder) =
        (Predictor::new(Tree::new(&tokens, &roots), &recipe, &encoder.scope, values.len()), BitEncoder::new());
    for (item, (&value, token)) in values.iter().zip(items).enumerate() {
        predictor.code(item, token, value, &mut coder);
    }
    out.put_sized(&coder.finish());
}

pub(super) fn read(reader: &mut Reader, count: usize, scope: &Scope) -> Result<Vec<i64>> {
    let tokens = Tokens::read(reader)?;
    let roots = weights::read(reader.sized()?, tokens.len)?;
    ensure(roots.iter().any(|&root| root > 0), "no token has a weight")?;
    let recipe = Recipe::read(reader, scope)?;
    let mut predictor = Predictor::new(Tree::new(&tokens, &roots), &recipe, scope, count);
    let (mut coder, mut values) = (BitDecoder::new(reader.sized()?), Vec::with_capacity(count));
    for item in 0..count {
        values.push(predictor.code(item, 0, 0, &mut coder));
        ensure(!coder.is_overdrawn(), "it ends too soon")?;
    }
    Ok(values)
}
