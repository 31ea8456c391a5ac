//! The processor's widest vector instructions, chosen at run time.

/// Evaluates an expression in a copy that is compiled for this processor's instructions.
///
/// Only what is inlined into it gains, so it should be a plain loop, or call a function that is always inlined.
#[macro_export]
macro_rules! vectorized {
    ($work:expr) => {
        $crate::fearless_simd::dispatch!($crate::fearless_simd::Level::new(), _ => $work)
    };
}

/// The least and the greatest of `values`.
pub fn bounds(values: &[i64]) -> (i64, i64) {
    vectorized!({
        let mut min = i64::MAX;
        let mut max = i64::MIN;
        for &value in values {
            min = min.min(value);
            max = max.max(value);
        }
        (min, max)
    })
}
