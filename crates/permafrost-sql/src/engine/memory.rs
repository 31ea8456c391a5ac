//! Shares a limited memory among the steps of a plan.

use std::fmt;

use datafusion::error::Result;
use datafusion::execution::memory_pool::{
    FairSpillPool, GreedyMemoryPool, MemoryConsumer, MemoryLimit, MemoryPool, MemoryReservation,
};

/// A few merges may hold this much, however small their batches. The limit is an aim, and no reason to fail them.
const MIN_REFUSED_BYTES: usize = 128 << 20;

/// The steps that can spill do so at half of the memory. The others fail only if they alone pass all of it.
///
/// In one pool, sorts take all that is free, and leave nothing for the merge of the first that must spill.
#[derive(Debug)]
pub(super) struct SplitPool {
    spilling: FairSpillPool,
    fixed: GreedyMemoryPool,
    bytes: usize,
}

impl SplitPool {
    pub(super) fn new(bytes: usize) -> Self {
        let fixed = GreedyMemoryPool::new(bytes.max(MIN_REFUSED_BYTES));
        Self { spilling: FairSpillPool::new(bytes / 2), fixed, bytes }
    }

    fn pool_of(&self, consumer: &MemoryConsumer) -> &dyn MemoryPool {
        if consumer.can_spill() { &self.spilling } else { &self.fixed }
    }
}

impl fmt::Display for SplitPool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} and {}", self.spilling, self.fixed)
    }
}

impl MemoryPool for SplitPool {
    fn name(&self) -> &str {
        "split"
    }

    fn register(&self, consumer: &MemoryConsumer) {
        self.pool_of(consumer).register(consumer);
    }

    fn unregister(&self, consumer: &MemoryConsumer) {
        self.pool_of(consumer).unregister(consumer);
    }

    fn grow(&self, reservation: &MemoryReservation, bytes: usize) {
        self.pool_of(reservation.consumer()).grow(reservation, bytes);
    }

    fn shrink(&self, reservation: &MemoryReservation, bytes: usize) {
        self.pool_of(reservation.consumer()).shrink(reservation, bytes);
    }

    fn try_grow(&self, reservation: &MemoryReservation, bytes: usize) -> Result<()> {
        // A step that holds nothing has nothing to spill, and cannot go on without one batch.
        if reservation.consumer().can_spill() && reservation.size() == 0 {
            self.grow(reservation, bytes);
            return Ok(());
        }
        self.pool_of(reservation.consumer()).try_grow(reservation, bytes)
    }

    fn reserved(&self) -> usize {
        self.spilling.reserved() + self.fixed.reserved()
    }

    fn memory_limit(&self) -> MemoryLimit {
        MemoryLimit::Finite(self.bytes)
    }
}
