//! The rows of one table from the files of a folder, with a record of where each file went.

use std::collections::VecDeque;
use std::io::{Cursor, Read};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use permafrost_model::{Chunk, ChunkTask, Feed, Result, Table};
use permafrost_tables::{Format, RowCounter, TextProbe};

use super::member::{BATCH_BYTES, BATCH_FILES, for_each_file};
use super::pack::{Move, Pack, Packable};
use super::survey::{Reading, Unit};
use super::walk::Walk;
use crate::fingerprint::Watched;
use crate::notice::first_of;
use crate::tree::{Extent, RowSpan, SourceId};
use crate::write::input::Origin;
use crate::write::{Chain, Content, Part, ReadPlan};
use crate::{OperationError, Progress};

/// The text that an XML file or a sheet comes as has no known length, and a sheet's is many times its file's.
const MAX_SMALL_DOCUMENT_BYTES: u64 = 256 << 10;

/// Where the tables hold a file.
#[derive(Clone, Default)]
pub(super) struct Placement {
    /// Each with its offset in the file's content.
    pub(super) extents: Vec<(u64, Extent)>,
    pub(super) rows: Vec<RowSpan>,
}

/// A source that has been begun.
struct Begun {
    source: usize,
    /// Each file, and where the bytes of its content are in the source's text.
    files: Vec<(usize, Vec<Move>)>,
    /// Where there are several files.
    counter: Option<RowCounter>,
}

/// The tables of the file that was opened last, since each of a workbook's sheets may go to another table.
#[derive(Default)]
pub(super) struct OpenFile(Option<(usize, Vec<Option<Part>>)>);

pub(super) struct FolderFeed<'a> {
    pub(super) chain: Chain,
    walk: &'a Walk,
    plan: ReadPlan,
    progress: Progress,
    open_file: &'a mut OpenFile,
    waiting: VecDeque<Unit>,
    /// The next units, each with its text if that is short.
    fetched: VecDeque<(Unit, Option<Small>)>,
    begun: Vec<Begun>,
    /// The position in `begun` of the first source that failed.
    failed: Arc<OnceLock<usize>>,
}

/// All of a short text.
enum Small {
    Packable(Packable),
    Alone(Bytes),
    /// It is no table after all.
    Unsound,
}

impl<'a> FolderFeed<'a> {
    pub(super) fn new(
        chain: Chain,
        walk: &'a Walk,
        units: Vec<Unit>,
        plan: &ReadPlan,
        open_file: &'a mut OpenFile,
    ) -> Self {
        Self {
            chain,
            walk,
            plan: plan.for_listed_files(),
            progress: plan.budget.resources.progress.clone(),
            open_file,
            waiting: units.into(),
            fetched: VecDeque::new(),
            begun: Vec::new(),
            failed: Arc::default(),
        }
    }

    /// The files of the source that failed, if the failure was one source's.
    pub(super) fn culprits(&self) -> Vec<usize> {
        let failed = self.failed.get().and_then(|&at| self.begun.get(at));
        failed.into_iter().flat_map(|begun| &begun.files).map(|(file, _)| *file).collect()
    }

    /// Records where the files went, once all of the table at this position has been written.
    pub(super) fn place(self, table: &Table, position: usize, placements: &mut [Placement]) {
        for Begun { source, files, counter } in self.begun {
            let id = SourceId { table: position as u32, source: source as u32 };
            let counts = counter.map_or_else(|| vec![table.sources[source].rows], |counter| counter.rows().collect());
            let mut first_row = 0;
            for ((file, moves), rows) in files.into_iter().zip(counts) {
                let extent = |(range, start): Move| {
                    (range.start, Extent { source: Some(id), start, length: range.end - range.start })
                };
                let placement = &mut placements[file];
                placement.extents.reserve_exact(moves.len());
                placement.extents.extend(moves.into_iter().map(extent));
                placement.rows.reserve_exact(1);
                placement.rows.push(RowSpan { source: id, first_row, rows });
                first_row += rows;
            }
        }
    }

    fn pack_limit(&self, unit: &Unit) -> usize {
        self.plan.pack_limit(unit.reading.columns().len())
    }

    /// The probe of a text that is short enough to share a chunk.
    fn small_probe<'u>(&self, unit: &'u Unit) -> Option<&'u Arc<TextProbe>> {
        let length = unit.range.end - unit.range.start;
        match &unit.reading {
            Reading::Text(probe) if length <= self.pack_limit(unit) as u64 / 2 => Some(probe),
            Reading::Beside { probe, .. } if length <= MAX_SMALL_DOCUMENT_BYTES => {
                probe.as_ref().filter(|probe| probe.format == Format::Xml)
            }
            _ => None,
        }
    }

    fn fetch(&mut self) -> Result<()> {
        let mut batch = Vec::new();
        let mut room = BATCH_BYTES;
        while let Some(unit) = self.waiting.pop_front_if(|_| room > 0 && batch.len() < BATCH_FILES) {
            room = room.saturating_sub(unit.range.end - unit.range.start);
            let probe = self.small_probe(&unit).cloned();
            batch.push((unit, probe));
        }
        let (walk, plan) = (self.walk, &self.plan);
        let read = |(unit, probe): (Unit, Option<Arc<TextProbe>>), (): &mut ()| {
            let small = probe.map(|probe| read_small(walk, plan, &unit, &probe)).transpose()?;
            Ok((unit, small))
        };
        for_each_file(
            batch,
            walk.is_remote(),
            |(unit, _)| unit.range.end - unit.range.start,
            read,
            |unit| {
                self.fetched.push_back(unit);
                Ok(())
            },
        )
    }

    fn next_unit(&mut self) -> Result<Option<(Unit, Option<Small>)>> {
        if self.fetched.is_empty() {
            self.fetch()?;
        }
        Ok(self.fetched.pop_front())
    }

    /// Whether any of its files is a table after all.
    pub(super) fn has_source(&mut self) -> Result<bool> {
        while let Some(next) = self.next_unit()? {
            if !matches!(next.1, Some(Small::Unsound)) {
                self.fetched.push_front(next);
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Begins the next source, unless none is left.
    fn begin_next(&mut self) -> Result<bool> {
        let Some((unit, small)) = self.next_unit()? else { return Ok(false) };
        let member = &self.walk.members[unit.file];
        let name = member.name().into_owned();
        let whole = || vec![(unit.range.clone(), 0)];
        let (content, moves) = match (small, &unit.reading) {
            (Some(Small::Unsound), _) => return Ok(true),
            (Some(Small::Packable(first)), _) => return self.begin_pack(unit, first).map(|()| true),
            (Some(Small::Alone(text)), Reading::Text(probe)) => {
                (Content::Text(probe.format, Box::new(Cursor::new(text))), whole())
            }
            (_, Reading::Text(probe)) => (Content::Text(probe.format, member.read(vec![unit.range.clone()])?), whole()),
            (_, Reading::Dump(table)) => {
                let shifted = |own: &Range<u64>| unit.range.start + own.start..unit.range.start + own.end;
                let ranges = Vec::from_iter(table.ranges.iter().map(shifted));
                let starts = ranges
                    .iter()
                    .scan(0, |start, range| Some(std::mem::replace(start, *start + range.end - range.start)));
                (
                    Content::Dump(table.clone(), member.read(ranges.clone())?),
                    ranges.iter().cloned().zip(starts).collect(),
                )
            }
            (_, Reading::Beside { index, .. }) => {
                self.begun.push(Begun {
                    source: self.chain.source_count(),
                    files: vec![(unit.file, Vec::new())],
                    counter: None,
                });
                let part = self.open_part(unit.file, *index)?;
                self.progress.advance(member.entry.bytes);
                self.chain.add_path(&name);
                return self.chain.begin_listed(part, None).map(|()| true);
            }
        };
        self.chain.add_path(&name);
        self.begin_text(name, content, vec![(unit.file, moves)], None).map(|()| true)
    }

    fn open_part(&mut self, file: usize, index: usize) -> Result<Part> {
        let member = &self.walk.members[file];
        if self
            .open_file
            .0
            .as_ref()
            .is_none_or(|(open, parts)| *open != file || !matches!(parts.get(index), Some(Some(_))))
        {
            let parts = self.plan.open(member.name().into(), member.input()?)?;
            self.open_file.0 = Some((file, parts.into_iter().map(Some).collect()));
        }
        let part = self.open_file.0.as_mut().and_then(|(_, parts)| parts.get_mut(index)?.take());
        part.ok_or_else(|| member.changed())
    }

    fn begin_pack(&mut self, first_unit: Unit, first: Packable) -> Result<()> {
        let limit = self.pack_limit(&first_unit);
        let name = self.walk.members[first_unit.file].name().into_owned();
        let mut pack = Pack::new(&first);
        let mut units = Vec::new();
        let mut ends = Vec::new();
        let mut next = Some((first_unit, Some(Small::Packable(first))));
        while let Some((unit, small)) = next {
            match small {
                Some(Small::Packable(text)) if units.is_empty() || pack.accepts(&text, limit) => {
                    ends.push(pack.push(&text));
                    self.chain.add_path(&self.walk.members[unit.file].name());
                    units.push((unit.file, unit.range.start));
                }
                Some(Small::Unsound) => {}
                other => {
                    self.fetched.push_front((unit, other));
                    break;
                }
            }
            next = self.next_unit()?;
        }
        let format = pack.format();
        let (text, moves) = pack.finish();
        let in_content = |((file, start), moves): ((usize, u64), Vec<Move>)| {
            let own = moves.into_iter().filter(|_| format.keeps_bytes());
            (file, own.map(|(range, to)| (start + range.start..start + range.end, to)).collect())
        };
        // The name is no file's, unless there is only one.
        let name = first_of(units.len(), &name);
        let files = units.into_iter().zip(moves).map(in_content).collect();
        self.begin_text(name, Content::Text(format, Box::new(Cursor::new(text))), files, Some(RowCounter::new(ends)))
    }

    fn begin_text(
        &mut self,
        name: String,
        content: Content,
        files: Vec<(usize, Vec<Move>)>,
        counter: Option<RowCounter>,
    ) -> Result<()> {
        let origin = Origin::named(name);
        let fingerprint = origin.fingerprint.clone();
        let progress = self.progress.clone();
        let observe = move |bytes: &[u8]| {
            fingerprint.add(bytes);
            progress.advance(bytes.len() as u64);
        };
        let content = match content {
            Content::Text(format, stream) => Content::Text(format, Box::new(Watched::new(stream, observe))),
            Content::Dump(table, stream) => Content::Dump(table, Box::new(Watched::new(stream, observe))),
            other => other,
        };
        self.begun.push(Begun { source: self.chain.source_count(), files, counter: counter.clone() });
        self.chain.begin_listed(Part { table: String::new(), content, origin: origin.into() }, counter)
    }

    fn find_task(&mut self) -> Result<Option<ChunkTask>> {
        loop {
            if let Some(task) = self.chain.next_task()? {
                return Ok(Some(task));
            }
            if !self.begin_next()? {
                return Ok(None);
            }
        }
    }
}

fn read_small(walk: &Walk, plan: &ReadPlan, unit: &Unit, probe: &Arc<TextProbe>) -> Result<Small> {
    let member = &walk.members[unit.file];
    let text = match unit.reading {
        Reading::Beside { index, .. } => {
            let part = plan.open(member.name().into(), member.input()?)?.into_iter().nth(index);
            let Some(Content::Text(_, mut stream)) = part.map(|part| part.content) else {
                return Err(OperationError::SourceChanged.into());
            };
            let mut text = Vec::new();
            stream.read_to_end(&mut text)?;
            text.into()
        }
        _ => member.read_all(vec![unit.range.clone()])?,
    };
    Ok(match probe.is_sound(&text) {
        true => Packable::of(probe, &text).map_or(Small::Alone(text), Small::Packable),
        false => Small::Unsound,
    })
}

impl Feed for FolderFeed<'_> {
    fn next_task(&mut self) -> Result<Option<ChunkTask>> {
        let task = self.find_task();
        let failed = self.failed.clone();
        let source = self.begun.len().saturating_sub(1);
        let blame = move |_: &permafrost_model::Error| {
            failed.get_or_init(|| source);
        };
        let blame_chunk = blame.clone();
        let watch = move |chunk: Result<Chunk>| {
            let Chunk { batch, source, check } = chunk.inspect_err(&blame_chunk)?;
            let blame = blame_chunk.clone();
            Ok(Chunk { batch, source, check: Box::new(move |decoded| check(decoded).inspect_err(blame)) })
        };
        Ok(task.inspect_err(blame)?.map(|task| Box::new(task.map(watch)) as ChunkTask))
    }

    fn window(&self) -> usize {
        self.chain.window()
    }

    fn may_repeat(&self) -> bool {
        let has_pack = self.begun.iter().any(|begun| begun.files.len() > 1);
        has_pack || !self.waiting.is_empty() || !self.fetched.is_empty() || self.chain.may_repeat()
    }

    fn finish(&mut self) -> Result<Table> {
        self.chain.finish()
    }
}
