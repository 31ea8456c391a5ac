//! The stronger model of text and other bytes: more contexts, matches that survive a miss, and a second mixer.

mod contexts;
mod matches;
mod predictor;

pub(super) use self::contexts::Models;
pub(super) use self::predictor::Predictor;
