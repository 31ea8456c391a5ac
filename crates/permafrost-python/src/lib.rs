//! The compiled part of the Python package. Its callers are the package's own modules, which check and default every
//! argument; `_native.pyi` describes it.

mod archive;
mod asking;
mod conditions;
mod erasing;
mod errors;
mod keys;
mod options;
mod recovery;
mod spark;
mod threads;
mod vault;
mod wording;
mod writing;

use pyo3::prelude::*;

/// Chunks allocate and free large buffers all the time, which the system's allocator hands back to the kernel.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::archive::{Batches, Table, thaw_to};
    #[pymodule_export]
    use crate::asking::{diff, grep};
    #[pymodule_export]
    use crate::conditions::metadata_pairs;
    #[pymodule_export]
    use crate::erasing::{erase, label};
    #[pymodule_export]
    use crate::keys::keygen;
    #[pymodule_export]
    use crate::recovery::{audit, ls, rekey, repair, restore, salvage, verify};
    #[pymodule_export]
    use crate::spark::{Job, open_run, plan_runs};
    #[pymodule_export]
    use crate::threads::stop_all;
    #[pymodule_export]
    use crate::vault::{catalog, checksums, estimate};
    #[pymodule_export]
    use crate::writing::{append, compact, freeze};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
