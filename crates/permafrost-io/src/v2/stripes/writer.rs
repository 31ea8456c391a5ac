//! Cuts the content into stripes as it is written.

use permafrost_format::v2::{Commit, FrameRef, Geometry, Header, Mark, PREAMBLE_LEN, SIGNATURE, Stripe, Trailer};
use permafrost_model::Result;
use permafrost_store::Sink;
use sha2::{Digest, Sha256};

use super::parity;
use crate::v2::ArchiveError;

/// The data in a full stripe.
const STRIPE_LEN: usize = 64 << 20;
/// Without parity a longer stripe gains nothing, and a stripe is held in memory.
const BARE_STRIPE_LEN: usize = 4 << 20;
/// A sink has no buffer of its own.
const WRITE_LEN: usize = 256 << 10;
const SECTOR_LEN: usize = 4 << 10;
/// In a shorter file, healing a whole sector would cost more than a few percent.
const SECTOR_FILE_LEN: u64 = 256 << 10;

/// Takes the content of one version, front to back.
pub struct StripeWriter {
    sink: Box<dyn Sink>,
    percent: u8,
    stripe_len: usize,
    /// The stripes before the open one, as runs of equal ones.
    runs: Vec<(u64, Geometry)>,
    /// The open stripe's offset in the file, and its position in the content.
    offset: u64,
    position: u64,
    /// Its data so far, of which the sink and the digest have the first `written` bytes.
    data: Vec<u8>,
    written: usize,
    digest: Sha256,
    /// The burst that a short last stripe must heal, so as not to be the weak end of a long archive.
    least_burst: usize,
}

impl StripeWriter {
    /// Starts a file, and writes its preamble.
    pub fn create(sink: Box<dyn Sink>, percent: u8) -> Result<Self> {
        let mut writer = Self::resume(sink, percent, &[])?;
        writer.sink.write_all(&[&SIGNATURE[..], &Commit::Empty.to_bytes().repeat(2)].concat())?;
        writer.data.extend(SIGNATURE);
        writer.data.resize(PREAMBLE_LEN, 0);
        writer.digest.update(&writer.data);
        writer.written = PREAMBLE_LEN;
        Ok(writer)
    }

    /// Starts a version that follows `stripes`.
    pub fn resume(sink: Box<dyn Sink>, percent: u8, stripes: &[Stripe]) -> Result<Self> {
        let stripe_len = match percent {
            0 => BARE_STRIPE_LEN,
            1..=100 => STRIPE_LEN,
            _ => return Err(ArchiveError::ParityPercent { percent }.into()),
        };
        if percent > 0 {
            parity::prepare_in_background();
        }
        let (runs, data, digest) = Default::default();
        let mut writer =
            Self { sink, percent, stripe_len, runs, offset: 0, position: 0, data, written: 0, digest, least_burst: 0 };
        stripes.iter().for_each(|stripe| writer.pass(stripe.geometry));
        Ok(writer)
    }

    /// Lets a small archive have several stripes.
    #[cfg(test)]
    pub fn set_stripe_len(&mut self, length: usize) {
        self.stripe_len = length;
    }

    /// Where the next byte will be in the content.
    pub fn position(&self) -> u64 {
        self.position + self.data.len() as u64
    }

    /// Where the next byte will be in the file.
    pub fn offset(&self) -> u64 {
        self.offset + self.data.len() as u64
    }

    /// Adds to the content.
    pub fn write(&mut self, mut bytes: &[u8]) -> Result<()> {
        while !bytes.is_empty() {
            let fitting;
            (fitting, bytes) = bytes.split_at(bytes.len().min(self.stripe_len - self.data.len()));
            self.data.extend_from_slice(fitting);
            if self.data.len() == self.stripe_len {
                self.close(&[])?;
                self.least_burst = self.stripe_len * usize::from(self.percent) / 200;
            } else if self.data.len() - self.written >= WRITE_LEN {
                self.flush()?;
            }
        }
        Ok(())
    }

    /// Ends the content with `back` and the trailer, commits, and returns the file's length.
    pub fn finish(mut self, back: &[u8], header: Header, catalog: FrameRef) -> Result<u64> {
        let trailer = Trailer { header, parity_percent: self.percent, runs: self.runs.clone(), catalog };
        self.close(&[back, &trailer.to_bytes()].concat())?;
        permafrost_model::Cancel::check_thread()?;
        self.sink.commit()?;
        Ok(self.offset)
    }

    fn flush(&mut self) -> Result<()> {
        let pending = &self.data[self.written..];
        self.digest.update(pending);
        self.sink.write_all(pending)?;
        self.written = self.data.len();
        Ok(())
    }

    fn close(&mut self, back: &[u8]) -> Result<()> {
        self.flush()?;
        let plan = |burst| parity::plan(self.data.len(), back.len(), self.percent, burst);
        let geometry = plan(self.least_burst).and_then(|geometry| {
            let is_short = self.offset + (geometry.stored_len() as u64) < SECTOR_FILE_LEN;
            if is_short { Some(geometry) } else { plan(self.least_burst.max(SECTOR_LEN)) }
        });
        let geometry = geometry.ok_or(ArchiveError::TooLarge { part: "trailer" })?;
        self.data.extend_from_slice(back);
        self.digest.update(back);
        let mark =
            Mark { stripe: Stripe { start: self.offset, geometry }, digest: self.digest.finalize_reset().into() };
        self.sink.write_all(&parity::guard(&mark, &self.data)?)?;
        self.data.clear();
        self.written = 0;
        self.pass(geometry);
        Ok(())
    }

    fn pass(&mut self, geometry: Geometry) {
        match self.runs.last_mut() {
            Some((count, last)) if *last == geometry => *count += 1,
            _ => self.runs.push((1, geometry)),
        }
        self.offset += geometry.stored_len() as u64;
        self.position += geometry.data_len() as u64;
    }
}
