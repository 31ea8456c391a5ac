//! Storage in memory that fails on request, and knows what a power cut would leave.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard};

use permafrost_model::Result;
use permafrost_store::{Appendable, Object, Sink};

use super::support::object;

/// Which steps fail. Each write, truncation, sync and commit is a step, and a failing write stores its first half.
#[derive(Clone, Copy, Debug, Default)]
pub enum Fault {
    #[default]
    None,
    Once(usize),
    /// The disk or the process dies.
    From(usize),
    /// From this step on, the file cannot grow.
    FullFrom(usize),
}

#[derive(Clone, Default)]
pub struct Disk(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    bytes: Vec<u8>,
    synced: Vec<u8>,
    /// The writes since the last sync.
    unsynced: Vec<(usize, Vec<u8>)>,
    /// Each content that a power cut could have left.
    after_power_cuts: Vec<Vec<u8>>,
    /// What has been written to it as a sink.
    draft: Vec<u8>,
    steps: usize,
    fault: Fault,
}

impl Disk {
    pub fn holding(bytes: &[u8]) -> Self {
        Self::failing(bytes, Fault::None)
    }

    pub fn failing(bytes: &[u8], fault: Fault) -> Self {
        Self(Arc::new(Mutex::new(State { bytes: bytes.into(), synced: bytes.into(), fault, ..State::default() })))
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.state().bytes.clone()
    }

    pub fn steps(&self) -> usize {
        self.state().steps
    }

    pub fn after_power_cuts(&self) -> Vec<Vec<u8>> {
        self.state().after_power_cuts.clone()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }
}

impl State {
    fn step(&mut self, grows: bool) -> io::Result<()> {
        self.steps += 1;
        match self.fault {
            Fault::Once(step) if self.steps == step => Err(io::Error::other("it failed once")),
            Fault::From(step) if self.steps >= step => Err(io::Error::other("it is dead")),
            Fault::FullFrom(step) if self.steps >= step && grows => Err(io::ErrorKind::StorageFull.into()),
            _ => Ok(()),
        }
    }
}

fn put(file: &mut Vec<u8>, offset: usize, bytes: &[u8]) {
    file.resize(file.len().max(offset + bytes.len()), 0);
    file[offset..offset + bytes.len()].copy_from_slice(bytes);
}

impl Appendable for Disk {
    fn object(&self) -> Result<Arc<dyn Object>> {
        Ok(object(&self.bytes()))
    }

    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        let (state, offset) = (&mut *self.state(), offset as usize);
        if matches!(state.fault, Fault::From(step) if state.steps >= step) {
            return Ok(state.step(false)?);
        }
        let outcome = state.step(offset + bytes.len() > state.bytes.len());
        let stored = if outcome.is_ok() { bytes } else { &bytes[..bytes.len() / 2] };
        put(&mut state.bytes, offset, stored);
        state.unsynced.push((offset, stored.into()));
        for subset in 0..1 << state.unsynced.len() {
            let mut left = state.synced.clone();
            let reached = state.unsynced.iter().enumerate().filter(|(index, _)| subset >> index & 1 == 1);
            reached.for_each(|(_, (offset, bytes))| put(&mut left, *offset, bytes));
            state.after_power_cuts.push(left);
        }
        Ok(outcome?)
    }

    fn truncate(&mut self, length: u64) -> Result<()> {
        let mut state = self.state();
        state.step(false)?;
        state.bytes.truncate(length as usize);
        Ok(())
    }

    fn sync(&mut self) -> Result<()> {
        let state = &mut *self.state();
        state.step(false)?;
        state.synced.clone_from(&state.bytes);
        state.unsynced.clear();
        Ok(())
    }
}

impl Write for Disk {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut state = self.state();
        state.step(true)?;
        state.draft.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Sink for Disk {
    fn commit(self: Box<Self>) -> Result<()> {
        let state = &mut *self.state();
        state.step(true)?;
        state.bytes = std::mem::take(&mut state.draft);
        Ok(())
    }
}
