//! The parts that both context-mixing models are made of. All of it is integer arithmetic.
//!
//! A *chance* is the probability of a 1, out of 65,536. A *logit* is its logarithm of odds, in 256ths.

mod coder;
mod counter;
mod logit;
mod mixer;
mod table;
mod tree;

pub(crate) use self::coder::{BitCoder, BitDecoder, BitEncoder};
pub(crate) use self::counter::Counter;
pub(crate) use self::logit::{squash, stretch};
pub(crate) use self::mixer::Mixer;
pub(crate) use self::table::{Table, hash};
pub(crate) use self::tree::{Node, Tree};
