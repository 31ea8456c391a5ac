//! Checks the stripes that a reader passes through, so that decoding and checking take one download between them.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use bytes::Bytes;
use permafrost_format::v2::Stripe;
use permafrost_model::{ErrorKind, Result};
use permafrost_store::Object;

use super::{Flaw, mend};

/// Threads read out of order, so stripes are kept until those after them are this long. A read that starts no
/// further than this beyond the stripes so far still counts as going forward.
const REACH: u64 = 16 << 20;

/// An archive's bytes. Until it has [begun](Self::begin), it only passes reads on.
pub struct Inspection {
    object: Arc<dyn Object>,
    stripes: OnceLock<Vec<Stripe>>,
    window: Mutex<Window>,
    /// For the position of each stripe that has been checked.
    flaws: Mutex<HashMap<usize, Vec<Flaw>>>,
}

#[derive(Default)]
struct Window {
    /// The position of the first stripe that has not been fetched.
    next: usize,
    held: VecDeque<Held>,
}

/// One stripe, as an object of which nothing else may be read.
#[derive(Clone)]
struct Held {
    start: u64,
    bytes: Bytes,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Inspection {
    pub fn new(object: Arc<dyn Object>) -> Self {
        Self { object, stripes: OnceLock::new(), window: Mutex::default(), flaws: Mutex::default() }
    }

    /// From now on, a reader that goes forward fetches whole stripes, and each is checked.
    pub fn begin(&self, stripes: &[Stripe]) {
        self.stripes.get_or_init(|| stripes.to_vec());
    }

    /// The flaws of the stripe at this position, which is fetched unless it has been checked.
    pub fn flaws_of(&self, position: usize, stripe: Stripe) -> Result<Vec<Flaw>> {
        // Nobody will come back to these, and no more are to be kept.
        *lock(&self.window) = Window { next: usize::MAX, held: VecDeque::new() };
        let known = lock(&self.flaws).remove(&position);
        known.map_or_else(|| Ok(mend(stripe, std::slice::from_ref(&self.object))?.flaws), Ok)
    }

    /// Fetches the stripes up to the end of `range`, if that is near. Returns them, each with its position.
    fn advance(&self, window: &mut Window, stripes: &[Stripe], range: &Range<u64>) -> Result<Vec<(usize, Held)>> {
        let is_due = |stripe: &&Stripe| stripe.start < range.end && range.start < stripe.end().saturating_add(REACH);
        let mut fetched = Vec::new();
        while let Some(stripe) = stripes.get(window.next).filter(is_due) {
            let rest = stripe.start..self.object.size().max(stripe.start);
            self.object.read_ahead(std::slice::from_ref(&rest));
            match self.object.read(stripe.start..stripe.end()) {
                Ok(bytes) => {
                    let held = Held { start: stripe.start, bytes };
                    window.held.push_back(held.clone());
                    fetched.push((window.next, held));
                }
                // A stripe with a bad sector is left to the end.
                Err(error) if error.kind() == ErrorKind::Damaged => {}
                Err(error) => return Err(error),
            }
            window.next += 1;
        }
        while window.held.pop_front_if(|held| held.size().saturating_add(REACH) < range.start).is_some() {}
        Ok(fetched)
    }
}

impl Window {
    fn read(&self, range: &Range<u64>) -> Option<Bytes> {
        let touched = self.held.iter().filter(|held| held.start < range.end && range.start < held.size());
        let parts = touched.map(|held| held.part(range.start.max(held.start)..range.end.min(held.size())));
        let parts = Vec::from_iter(parts);
        let is_whole = parts.iter().map(|part| part.len() as u64).sum::<u64>() == range.end - range.start;
        is_whole.then(|| if let [only] = &parts[..] { only.clone() } else { parts.concat().into() })
    }
}

impl Held {
    fn part(&self, range: Range<u64>) -> Bytes {
        self.bytes.slice((range.start - self.start) as usize..(range.end - self.start) as usize)
    }
}

impl Object for Held {
    fn size(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }

    fn fetch(&self, range: Range<u64>) -> Result<Bytes> {
        Ok(self.part(range))
    }
}

impl Object for Inspection {
    fn size(&self) -> u64 {
        self.object.size()
    }

    fn fetch(&self, range: Range<u64>) -> Result<Bytes> {
        let Some(stripes) = self.stripes.get() else { return self.object.fetch(range) };
        let mut window = lock(&self.window);
        let fetched = self.advance(&mut window, stripes, &range)?;
        let bytes = window.read(&range);
        // Checking is parallel, and a thread that waits for its parts may begin another read.
        drop(window);
        for (position, held) in fetched {
            let flaws = mend(stripes[position], &[Arc::new(held)])?.flaws;
            lock(&self.flaws).insert(position, flaws);
        }
        bytes.map_or_else(|| self.object.fetch(range), Ok)
    }

    fn read_many(&self, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        match self.stripes.get() {
            Some(_) => ranges.iter().map(|range| self.read(range.clone())).collect(),
            None => self.object.read_many(ranges),
        }
    }

    fn is_remote(&self) -> bool {
        self.object.is_remote()
    }

    fn read_ahead(&self, ranges: &[Range<u64>]) {
        self.object.read_ahead(ranges);
    }
}
