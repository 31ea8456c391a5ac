//! Telling a caller how far an operation has come.

use std::fmt;
use std::sync::Arc;

/// A report on the work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// A stage begins.
    Begin {
        /// Such as `reading`.
        stage: &'static str,
        /// The amount of work in it, in any unit, where that is known.
        total: Option<u64>,
    },
    /// This much more of the stage is done.
    Advance(u64),
}

/// A callback for [`Step`]s, called from any thread. The default does nothing.
#[derive(Clone, Default)]
pub struct Progress(Option<Arc<dyn Fn(Step) + Send + Sync>>);

impl Progress {
    /// Sends the steps to `report`.
    pub fn new(report: impl Fn(Step) + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(report)))
    }

    pub(crate) fn begin(&self, stage: &'static str, total: Option<u64>) {
        tracing::debug!(stage, total, "begin");
        self.0.iter().for_each(|report| report(Step::Begin { stage, total }));
    }

    pub(crate) fn advance(&self, amount: u64) {
        self.0.iter().for_each(|report| report(Step::Advance(amount)));
    }
}

impl fmt::Debug for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Progress").finish_non_exhaustive()
    }
}
