//! Takes a scan's batches in one long job, and hands them to a caller outside the pool.
//!
//! A job for each batch would deadlock: a thread that waits in the middle of decoding a chunk takes other jobs
//! meanwhile, and might take the one that waits for that very chunk.

use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};

use arrow_array::RecordBatch;
use permafrost::{Error, ErrorKind, Result};
use pyo3::prelude::*;

use crate::errors::to_exception;
use crate::threads::{SIGNAL_INTERVAL, Workers};

pub type Rest = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// The receiver is dropped first, which ends the job before its pool is handed back.
pub struct Relay {
    /// Until the first batch is asked for.
    unstarted: Option<(Rest, SyncSender<Result<RecordBatch>>)>,
    receiver: Receiver<Result<RecordBatch>>,
    workers: Workers,
}

impl Relay {
    pub fn new(rest: Rest, workers: Workers) -> Self {
        let (sender, receiver) = mpsc::sync_channel(0);
        Self { unstarted: Some((rest, sender)), receiver, workers }
    }

    fn start(&mut self) -> Result<()> {
        self.workers.check_process()?;
        if let Some((mut rest, sender)) = self.unstarted.take() {
            self.workers.spawn(move || {
                let send_all = || rest.all(|batch| sender.send(batch).is_ok());
                // A panic in a detached job would abort the process.
                if panic::catch_unwind(AssertUnwindSafe(send_all)).is_err() {
                    drop(sender.send(Err(Error::new(ErrorKind::Io, io::Error::other("the scan panicked")))));
                }
            });
        }
        Ok(())
    }

    /// For a caller that may not be Python at all.
    pub fn next_plainly(&mut self) -> Result<Option<RecordBatch>> {
        self.start()?;
        self.receiver.recv().ok().transpose()
    }

    /// Waits without the GIL. An exception from a signal handler cancels the scan.
    pub fn next(&mut self, py: Python<'_>) -> PyResult<Option<RecordBatch>> {
        self.start().map_err(|error| to_exception(py, &error))?;
        loop {
            let receiver = &mut self.receiver;
            match py.detach(move || receiver.recv_timeout(SIGNAL_INTERVAL)) {
                Ok(batch) => return batch.map(Some).map_err(|error| to_exception(py, &error)),
                Err(RecvTimeoutError::Disconnected) => return Ok(None),
                Err(RecvTimeoutError::Timeout) => {
                    py.check_signals().inspect_err(|_| self.workers.cancel().request())?
                }
            }
        }
    }
}
