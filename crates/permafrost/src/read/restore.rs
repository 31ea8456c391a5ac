//! Gives back a text source's own bytes, or the text through which it was read.

use std::io::Write;

use bytes::Bytes;
use permafrost_model::{Batch, Result, map_in_order};
use permafrost_tables::{Format, SHORT_SOURCE_BYTES, Text};

use super::TableReader;
use super::printout::Printout;
use crate::OperationError;
use crate::fingerprint::Fingerprint;
use crate::relay::{HAS_THREADS, relay};

impl TableReader {
    /// Writes the bytes of the [exact](permafrost_model::Source::exact) source at this position. Each part is checked
    /// before it is written. Release 0.1.0 stored no checksums, so its long sources are checked at the end.
    pub fn restore(&self, source: usize, out: &mut dyn Write) -> Result<()> {
        let expected = &self.table().sources[source];
        let fingerprint = Fingerprint::default();
        if expected.bytes < SHORT_SOURCE_BYTES as u64 {
            let text = self.text_of(source)?;
            fingerprint.add(&text);
            self.check_fingerprint(source, &fingerprint)?;
            return Ok(out.write_all(&text)?);
        }
        let mut checked_bytes = 0;
        self.spell(source, Text::of_source, |part, is_checked| {
            match is_checked {
                true => checked_bytes += part.len() as u64,
                false => fingerprint.add(part),
            }
            Ok(out.write_all(part)?)
        })?;
        match checked_bytes {
            0 => self.check_fingerprint(source, &fingerprint),
            all if all == expected.bytes && fingerprint.get().0 == 0 => Ok(()),
            _ => self.check_digest(source),
        }
    }

    /// Checks an exact source against its stored length and digest.
    pub(crate) fn check_digest(&self, source: usize) -> Result<()> {
        let fingerprint = Fingerprint::default();
        self.spell(source, Text::of_source, |part, _| {
            fingerprint.add(part);
            Ok(())
        })?;
        self.check_fingerprint(source, &fingerprint)
    }

    fn check_fingerprint(&self, source: usize, fingerprint: &Fingerprint) -> Result<()> {
        let expected = &self.table().sources[source];
        if fingerprint.get() != (expected.bytes, expected.sha256) {
            return Err(self.archive.locate(OperationError::DigestDiffers(expected.name.clone())));
        }
        Ok(())
    }

    /// All the text of an exact source that is known to be short.
    pub(crate) fn text_of(&self, source: usize) -> Result<Bytes> {
        let own = &self.table().sources[source];
        let mut text = Vec::with_capacity(own.bytes as usize);
        self.spell(source, Text::of_source, |part, _| {
            if (text.len() + part.len()) as u64 > own.bytes {
                return Err(self.archive.locate(OperationError::DigestDiffers(own.name.clone())));
            }
            text.extend_from_slice(part);
            Ok(())
        })?;
        Ok(text.into())
    }

    /// The text of a source of any length, decoded ahead on other threads where there are any.
    pub(crate) fn text_parts(&self, source: usize) -> Box<dyn Iterator<Item = Result<Bytes>> + Send> {
        let table = self.clone();
        if HAS_THREADS {
            return Box::new(relay(move |send| {
                table.spell(source, Text::of_source, |part, _| send(Bytes::copy_from_slice(part)))
            }));
        }
        match self.chunks_of(source..source + 1) {
            Ok(chunks) => Box::new(chunks.map(move |chunk| table.text_of_chunk(chunk))),
            Err(error) => Box::new(std::iter::once(Err(error))),
        }
    }

    fn text_of_chunk(&self, chunk: usize) -> Result<Bytes> {
        let batch = self.read_whole(chunk)?;
        let print = |text: Text| text.parts().map(|rows| text.print(rows)).collect::<Result<Vec<_>>>();
        let parts = Text::of_source(&batch).and_then(print).map_err(|error| self.archive.locate(error))?;
        Ok(parts.concat().into())
    }

    /// Writes a sheet as CSV, or a JSON document's records as JSON Lines or an array, with each cell as it was spelled.
    pub(crate) fn transcribe(&self, source: usize, format: Format, out: &mut dyn Write) -> Result<()> {
        let text = if format == Format::Csv { Text::of_source } else { Text::of_document_as_lines };
        if format != Format::Json {
            return self.spell(source, text, |part, _| Ok(out.write_all(part)?));
        }
        out.write_all(b"[")?;
        let mut separator: &[u8] = b"\n";
        self.spell(source, text, |part, _| {
            let records = part.split(|&byte| byte == b'\n').filter(|record| !record.is_empty());
            let texts: Vec<&[u8]> =
                records.flat_map(|record| [std::mem::replace(&mut separator, b",\n"), record]).collect();
            Ok(out.write_all(&texts.concat())?)
        })?;
        Ok(out.write_all(b"\n]\n")?)
    }

    /// Hands a source's text to `consume`, in parts of whole records, and tells it whether a checksum has matched.
    fn spell(
        &self,
        source: usize,
        text: fn(&Batch) -> Result<Text>,
        mut consume: impl FnMut(&[u8], bool) -> Result<()>,
    ) -> Result<()> {
        self.archive.check_readable()?;
        let progress = &self.archive.resources.progress;
        progress.begin("thawing", Some(self.table().sources[source].bytes));
        let own = self.chunks_of(source..source + 1)?;
        self.read_ahead(own.clone())?;
        let decode = |chunk| {
            let begin = |text: Text| Ok((text.has_checksums(), Printout::begin(text)?));
            text(&self.read_whole(chunk)?).and_then(begin).map_err(|error| self.archive.locate(error))
        };
        map_in_order(own.map(Ok), self.window()?, decode, |(is_checked, printout)| {
            printout.finish(|part| {
                progress.advance(part.len() as u64);
                consume(part, is_checked)
            })
        })
    }
}
