//! Work that reads all of each archive in a collection, within one budget of memory.

use std::sync::Arc;

use permafrost_model::Result;

use super::Collection;
use crate::{Archive, Progress, Resources};

const USUAL_RATIO: u64 = 10;

impl Collection {
    /// Runs a task on each archive, and hands the outcomes to `consume` in order.
    ///
    /// Small archives are worked on side by side. A large one, whose chunks keep all threads busy, waits for its turn.
    pub(crate) fn run<T: Task>(&self, task: T, mut consume: impl FnMut(usize, T::Outcome) -> Result<()>) -> Result<()> {
        let (task, memory) = (Arc::new(task), self.resources.total_memory() / self.lanes() as u64);
        let (share, shared_task) =
            (Resources { memory: Some(memory), progress: Progress::default(), ..self.resources.clone() }, task.clone());
        let mut turns = self.ahead(0..self.len(), move |all, member| {
            let (opened, bytes) = shared_task.open(all, member);
            match all.len() > 1 && share.holds(bytes) {
                true => Turn::<T>::Done(shared_task.finish(opened, &share)),
                false => Turn::Waiting(opened),
            }
        });
        let outcome = turns.by_ref().enumerate().try_for_each(|(member, turn)| {
            let outcome = match turn {
                Turn::Done(outcome) => outcome,
                Turn::Waiting(opened) => task.finish(opened, &self.resources),
            };
            self.resources.cancel.check()?;
            consume(member, outcome)
        });
        turns.stop();
        outcome
    }
}

/// Work that reads all of an archive.
pub(crate) trait Task: Send + Sync + 'static {
    type Opened: Send;
    type Outcome: Send;

    /// Opens the archive, and tells how many bytes it decodes to.
    fn open(&self, collection: &Collection, member: usize) -> (Self::Opened, u64);

    fn finish(&self, opened: Self::Opened, resources: &Resources) -> Self::Outcome;
}

/// About how many bytes an archive's rows take. Only a text source's length tells; others may be compressed.
pub(crate) fn decoded_bytes(archive: &Archive) -> u64 {
    let summary = archive.summary();
    summary.source_bytes.unwrap_or(0).max(summary.bytes.saturating_mul(USUAL_RATIO))
}

enum Turn<T: Task> {
    Done(T::Outcome),
    Waiting(T::Opened),
}
