//! Adds rows to an archive in place, without rewriting what is committed.

use permafrost_crypto::Keyring;
use permafrost_model::{ArchiveReader, Feed, Level, Result, Table};
use permafrost_store::Appendable;

use super::assembler::Assembler;
use super::draft::TableDraft;
use super::reader::nth;
use super::stripes::StripeWriter;
use super::transaction::Transaction;
use super::{ArchiveError, Reader, Writer};

/// Adds one version to an archive: more rows for its tables, new tables, or both.
///
/// Nothing shows before [`finish`](Self::finish). After an error, or when it is dropped, the file gets its old
/// bytes back. The new chunks have the archive's own level, indexes, parity and data key.
pub struct Appender {
    reader: Reader,
    writer: Writer,
    extended: Vec<usize>,
}

impl Appender {
    /// Takes a file that is locked, such as a [`LockedFile`](permafrost_store::LockedFile), and holds it to the end.
    ///
    /// An encrypted archive needs a key that reads. Keys for a plain one are an error.
    pub fn open(file: Box<dyn Appendable>, keys: &Keyring) -> Result<Self> {
        let object = file.object()?;
        let reader = Reader::open(object.clone(), keys)?;
        let (version, unlocked) = (&reader.version, reader.unlocked_for_change()?);
        let header = version.trailer.header.clone();
        if header.lock.is_none() && !keys.is_empty() {
            return Err(ArchiveError::NotEncrypted.into());
        }
        let ([Some(first), Some(second)], []) = (version.records, &reader.content.flaws()[..]) else {
            return Err(ArchiveError::RepairFirst.into());
        };
        let transaction = Transaction::new(file, object.size(), version.end(), [first, second]);
        let stripes = StripeWriter::resume(Box::new(transaction), version.trailer.parity_percent, &version.stripes)?;
        let assembler = Assembler::resume(stripes, header.features, unlocked.locking.clone(), unlocked.catalog.clone());
        Ok(Self { reader, writer: Writer::around(assembler), extended: Vec::new() })
    }

    /// The committed version, with its tables and labels.
    pub fn reader(&self) -> &Reader {
        &self.reader
    }

    /// Encodes the new rows, and those of later appends, at another level.
    pub fn set_level(&mut self, level: Level) {
        self.writer.assembler.iter_mut().for_each(|assembler| assembler.catalog.level = level);
    }

    /// Adds all that `feed` has to a committed table, once for each table.
    ///
    /// The feed yields only the new chunks, but describes the table as it will be: each chunk's `source` counts the
    /// committed sources first, and [`Feed::finish`] gives all sources, all rows and the schema that readers will see.
    /// To refuse the append, the feed fails.
    pub fn extend_table(&mut self, table: usize, feed: &mut dyn Feed) -> Result<Table> {
        let committed = nth(self.reader.tables()?, table, "table")?;
        if self.extended.contains(&table) {
            return Err(ArchiveError::Misuse { what: "a table was extended twice in one append" }.into());
        }
        self.extended.push(table);
        self.writer.write(feed, Some((&self.reader, table)), |assembler| {
            let entry = assembler.catalog.tables[table].clone();
            let schemas = self.reader.frames()?.records(&entry.chunk_schemas)?;
            let mut draft = TableDraft::resume(table, entry, committed, schemas);
            assembler.reopen_table(&mut draft).map(|()| draft)
        })
    }

    /// The writer of the new version, for new tables and labels.
    pub fn writer(&mut self) -> &mut Writer {
        &mut self.writer
    }

    /// Commits the new version, and returns the archive's length.
    pub fn finish(self) -> Result<u64> {
        self.writer.finish()
    }
}
