//! Columns and their values: types, streams, order, and the way to and from Arrow.

pub mod column;
pub mod convert;
pub mod decimal;
pub mod decode;
pub mod encode;
pub mod key;
pub mod statistics;

/// A stream's first byte is one of these encodings, plus [`HAS_NULLS`].
const PLAIN: u8 = 0;
const DELTA: u8 = 1;
const DICTIONARY: u8 = 2;
const BITMAP: u8 = 3;
const SCALED: u8 = 4;
const NESTED: u8 = 5;
const HAS_NULLS: u8 = 0x10;

/// In a scaled stream, announces a float of eight bytes.
const UNSCALED: u8 = 255;
/// The largest whole number of a scaled float.
const MAX_SCALED: u64 = 1 << 53;
/// The powers of ten that a float holds exactly.
const POWERS: [f64; 23] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20,
    1e21, 1e22,
];
