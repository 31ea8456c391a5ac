//! Finds the rows that files repeat, as daily snapshots do, and has chunks borrow them.
//!
//! A chunk goes through two jobs. The first parses it and takes a [`Sample`]. The [`Scout`] compares that with the
//! samples of earlier chunks, in order, so that the archive does not depend on the threads. Where it finds a lead, the
//! second job waits until those chunks are written, reads them back as any reader would, and matches every row.

mod bases;
mod kept;
mod matcher;
mod patching;
mod profile;
mod sample;
mod scout;

use permafrost_format::v2::Fingerprint;
use permafrost_model::{Chunk, ChunkTask, Feed, Jobs, Result};

use self::kept::{Copies, KeptChunks};
use self::sample::Sample;
use self::scout::{Lead, Scout};
use super::Reader;
use super::assembler::Assembler;
use super::borrowing::{PartCache, Shelf};
use super::chunk::{EncodedChunk, Encoder};
use super::draft::TableDraft;

/// Each wrong guess among the chunks of earlier versions costs an append the time to decode one.
const MAX_WRONG_GUESSES: usize = 2;

/// The first chunk of a task. Further ones are rare, and too sparse to hold at once, so they are stored as they are.
struct Parsed {
    first: Option<(Chunk, Option<Sample>)>,
    rest: ChunkTask,
}

/// What a writer knows of its earlier chunks. It counts by *tickets*: one for each committed chunk, then one for each
/// task. Named files each have a table, so it lasts from one table to the next.
pub struct History {
    scout: Scout,
    /// For each ticket that has been written, its chunk if that can be read back.
    written: Vec<Option<Fingerprint>>,
    copies: Copies,
    cache: PartCache,
}

impl History {
    /// Starts with nothing, or with the chunks of a table that is extended.
    pub fn new(committed: Option<(&Reader, usize)>) -> Result<Self> {
        let (table, entries) = match committed {
            Some((reader, table)) => (table, &reader.listing(table)?.entries[..]),
            None => (0, &[][..]),
        };
        Ok(Self {
            scout: Scout::after(entries.iter().map(|entry| (table, entry.source))),
            written: entries.iter().map(|entry| Some(entry.head.fingerprint)).collect(),
            copies: Copies::new()?,
            cache: PartCache::default(),
        })
    }
}

/// The serial part of writing a table.
struct Sequence<'a> {
    assembler: &'a mut Assembler,
    draft: &'a mut TableDraft,
    kept: &'a KeptChunks<'a>,
    shelf: Shelf<'a>,
    scout: &'a mut Scout,
    written: &'a mut Vec<Option<Fingerprint>>,
    wrong_guesses: usize,
}

/// A task's chunks, and whether the first may be worth borrowing from.
type Encoded = (Vec<EncodedChunk>, bool);

/// Writes the `first` task and all that `feed` has after it. `committed` is the table that they extend.
pub fn write_chunks(
    first: ChunkTask,
    feed: &mut dyn Feed,
    assembler: &mut Assembler,
    draft: &mut TableDraft,
    committed: Option<(&Reader, usize)>,
    History { scout, written, copies, cache }: &mut History,
) -> Result<()> {
    let encoder = assembler.encoder();
    let kept = KeptChunks { committed, copies, sealer: encoder.sealer.clone() };
    let shelf = Shelf { chunks: &kept, cache };
    let mut sequence = Sequence { assembler, draft, kept: &kept, shelf, scout, written, wrong_guesses: 0 };
    let encoder = &encoder;
    rayon::in_place_scope_fifo(|scope| {
        let mut parsing = Jobs::new(scope);
        let mut encoding = Jobs::new(scope);
        let mut has_more = true;
        parsing.start(|| parse(first));
        loop {
            while let Some(encoded) = encoding.finished() {
                sequence.write(encoded?)?;
            }
            while has_more && parsing.count() + encoding.count() < feed.window().max(1) {
                let task = feed.next_task().transpose();
                has_more = matches!(task, Some(Ok(_)));
                task.into_iter().for_each(|task| parsing.start(|| parse(task?)));
            }
            if let Some(parsed) = parsing.wait() {
                let parsed = parsed?;
                let lead = sequence.find_lead(&parsed, &mut encoding)?;
                encoding.start(move || encode(parsed, lead, encoder, shelf));
            } else if let Some(encoded) = encoding.wait() {
                sequence.write(encoded?)?;
            } else {
                return Ok(());
            }
        }
    })
}

fn parse(mut task: ChunkTask) -> Result<Parsed> {
    let first = task.next().transpose()?.map(|chunk| {
        let sample = Sample::of(&chunk.batch);
        (chunk, sample)
    });
    Ok(Parsed { first, rest: task })
}

fn encode(parsed: Parsed, lead: Option<Lead<Fingerprint>>, encoder: &Encoder, shelf: Shelf<'_>) -> Result<Encoded> {
    let mut chunks = Vec::new();
    let mut may_lend = false;
    if let Some((chunk, sample)) = parsed.first {
        may_lend = sample.is_some();
        chunks.push(match sample.zip(lead) {
            Some((sample, lead)) => patching::encode(chunk, &sample.profile, &lead, encoder, shelf)?,
            None => encoder.encode(chunk)?,
        });
    }
    for chunk in parsed.rest {
        chunks.push(encoder.encode(chunk?)?);
    }
    Ok((chunks, may_lend))
}

impl Sequence<'_> {
    fn write(&mut self, (chunks, may_lend): Encoded) -> Result<()> {
        let mut lender = None;
        for (position, chunk) in chunks.into_iter().enumerate() {
            let schema = chunk.schema.clone();
            let borrows = chunk.layout.lineage.is_some();
            let placed = self.assembler.add_chunk(self.draft, chunk)?;
            if may_lend && position == 0 {
                lender = self.kept.copies.keep(&placed, schema, borrows);
            }
        }
        self.written.push(lender);
        Ok(())
    }

    /// Writes chunks until that of an earlier ticket is among them.
    fn wait_for(&mut self, ticket: usize, encoding: &mut Jobs<'_, '_, Encoded>) -> Result<Option<Fingerprint>> {
        while self.written.len() <= ticket
            && let Some(encoded) = encoding.wait()
        {
            self.write(encoded?)?;
        }
        Ok(self.written.get(ticket).copied().flatten())
    }

    /// Gives the next task its ticket.
    fn find_lead(
        &mut self,
        parsed: &Parsed,
        encoding: &mut Jobs<'_, '_, Encoded>,
    ) -> Result<Option<Lead<Fingerprint>>> {
        let Some((chunk, Some(sample))) = &parsed.first else {
            self.scout.pass();
            return Ok(None);
        };
        let mut lead = self.scout.lead(sample);
        let has_bases = |lead: &Option<Lead<usize>>| lead.as_ref().is_some_and(|lead| !lead.bases.is_empty());
        for ticket in self.scout.expected() {
            if !has_bases(&lead) {
                self.read_sample(ticket, chunk, encoding)?;
                lead = self.scout.lead(sample);
            }
        }
        while !has_bases(&lead)
            && self.wrong_guesses < MAX_WRONG_GUESSES
            && let Some((reader, table)) = self.kept.committed
        {
            let is_new = |ticket| !self.scout.knows(ticket);
            if let Some(ticket) = bases::guess(reader, table, &chunk.batch.columns, is_new) {
                self.read_sample(ticket, chunk, encoding)?;
                lead = self.scout.lead(sample);
            }
            self.wrong_guesses += usize::from(!has_bases(&lead));
        }
        self.scout.add((self.draft.index, chunk.source), sample.sketch.clone(), lead.as_ref());
        let Some(Lead { bases: tickets, keys }) = lead else { return Ok(None) };
        let mut bases = Vec::new();
        for ticket in tickets {
            bases.extend(self.wait_for(ticket, encoding)?);
        }
        Ok(Some(Lead { bases, keys }))
    }

    /// Lets the scout know an earlier chunk that `new` may repeat. One that cannot be read just lends nothing.
    fn read_sample(&mut self, ticket: usize, new: &Chunk, encoding: &mut Jobs<'_, '_, Encoded>) -> Result<()> {
        let chunk = self.wait_for(ticket, encoding)?;
        let batch = chunk.and_then(|chunk| self.shelf.read_like(chunk, new.batch.columns.schema_ref()).ok());
        if let Some(sample) = batch.and_then(|batch| Sample::of(&batch)) {
            self.scout.remember(ticket, sample.sketch);
        }
        Ok(())
    }
}
