//! One table on its way from an archive to that archive's successor.

use std::collections::{HashMap, HashSet, VecDeque};
use std::io::{Cursor, Read};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use arrow_schema::{DataType, Schema};
use permafrost_model::{Chunk, ChunkTask, Feed, Result, Source, Statistics, Table};
use permafrost_tables::excision::ColumnPaths;
use permafrost_tables::{Format, SchemaUnion, TextProbe, TextTable, has_range_index, has_source_conventions, is_mixed};
use sha2::{Digest, Sha256};

use super::remains::Remains;
use crate::tree::{Entry, Extent, PathKeys, Pieces, RowSpan, SourceId, is_from_path, shown};
use crate::write::ReadPlan;
use crate::write::folder::{Carried, MANY_SOURCES, Move, Pack, Packable};
use crate::write::tasks::task_of;
use crate::{OperationError, TableReader};

/// How a table's text gets into the new archive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Method {
    /// It is printed and read again.
    Reread,
    /// Its chunks are coded again as they are cut.
    Copy,
}

pub(super) struct TableRewrite {
    remains: Arc<Remains>,
    old: TableReader,
    /// The new table's position, once it is written.
    pub(super) position: Option<usize>,
    plan: ReadPlan,
    method: Method,
    /// Whether the schema tells sources by their positions, which must then stay.
    keeps_positions: bool,
    /// The named sources that go into the list of files, so that they can share chunks.
    newly_listed: HashSet<usize>,
    waiting: VecDeque<usize>,
    /// The next source, if it has been printed already.
    printed: Option<(usize, Packable)>,
    text: TextTable,
    copied: Option<(Range<usize>, usize)>,
    has_copies: bool,
    /// Whether the archive has other tables.
    has_siblings: bool,
    sources: Vec<Source>,
    moves: Vec<Moved>,
    /// Those of the new chunks, if the table loses anything.
    columns: Arc<Mutex<ColumnPaths>>,
}

/// Where an old source is now.
struct Moved {
    old: usize,
    new: usize,
    /// The rows of the new source before its own.
    first_row: u64,
    /// Ranges of its text, and where each begins now.
    text: Vec<Move>,
}

impl TableRewrite {
    /// `paths` are those in the list of files, and gains those of the sources that join it.
    pub(super) fn new(
        remains: Arc<Remains>,
        plan: &ReadPlan,
        method: Method,
        paths: &mut HashSet<Vec<u8>>,
    ) -> Result<Self> {
        let old = &remains.old.clone();
        let table = old.table();
        let waiting = VecDeque::from_iter((0..table.sources.len()).filter(|&at| remains.sources[at].is_some()));
        let keeps_positions = has_source_conventions(&table.schema);
        let named = Vec::from_iter(
            waiting.iter().copied().filter(|&at| table.sources[at].exact && !table.sources[at].is_listed()),
        );
        let are_many =
            (named.len() > MANY_SOURCES || old.archive.has_tree()?) && method == Method::Reread && !keeps_positions;
        let newly_listed =
            named.into_iter().filter(|&at| are_many && paths.insert(table.sources[at].name.clone().into())).collect();
        let mut text = TextTable::new(plan.options.text.clone(), plan.budget.limits);
        text.continue_from(&old.without_path_keys().table().schema);
        // A table that records no sources has its chunks all the same.
        let copied = table.sources.is_empty().then(|| old.chunks().map(|chunks| (0..chunks.len(), 0))).transpose()?;
        Ok(Self {
            remains,
            old: old.clone(),
            position: None,
            plan: plan.clone(),
            method,
            keeps_positions,
            newly_listed,
            waiting,
            printed: None,
            text,
            has_copies: copied.is_some(),
            has_siblings: old.archive.tables()?.len() > 1,
            copied,
            sources: Vec::new(),
            moves: Vec::new(),
            columns: Arc::default(),
        })
    }

    /// Whether all its sources are dropped.
    pub(super) fn is_empty(&self) -> bool {
        self.waiting.is_empty() && !self.old.table().sources.is_empty()
    }

    /// What is left of the source at an old position.
    fn old_source(&self, position: usize) -> &Source {
        self.remains.sources[position].as_ref().unwrap_or(&self.old.table().sources[position])
    }

    /// The format of a source whose text can be read by itself. A dump's needs what the rest of the dump declares.
    fn text_format(&self, position: usize) -> Option<Format> {
        let source = self.old_source(position);
        source.format.parse().ok().filter(|format| source.exact && *format != Format::Sql)
    }

    fn pack_limit(&self) -> usize {
        self.plan.pack_limit(self.old.schema.fields().len())
    }

    /// A source's text, if it may share a chunk.
    fn packable(&self, position: usize) -> Result<Option<Packable>> {
        let source = self.old_source(position);
        let may_share = self.method == Method::Reread
            && (source.is_listed() || self.newly_listed.contains(&position))
            && source.bytes <= self.pack_limit() as u64;
        let Some(format) = self.text_format(position).filter(|_| may_share) else { return Ok(None) };
        let text = self.remains.text_of(position)?;
        let probe = TextProbe::of(&source.name, format, &text, &self.plan.options.text)?;
        Ok(probe.and_then(|probe| Packable::of(&Arc::new(probe), &text)))
    }

    fn find_task(&mut self) -> Result<Option<ChunkTask>> {
        loop {
            self.plan.budget.resources.cancel.check()?;
            if let Some((chunks, source)) = &mut self.copied
                && let Some(chunk) = chunks.next()
            {
                let remains = self.remains.clone();
                return Ok(Some(task_of(*source, move || remains.chunk(chunk))));
            }
            if let Some(task) = self.text.next_task()? {
                return Ok(Some(task));
            }
            if !self.begin_next()? {
                return Ok(None);
            }
        }
    }

    /// Begins the next source, unless none is left.
    fn begin_next(&mut self) -> Result<bool> {
        let (position, packable) = match self.printed.take() {
            Some((position, text)) => (position, Some(text)),
            None => match self.waiting.pop_front() {
                Some(position) => (position, self.packable(position)?),
                None => return Ok(false),
            },
        };
        if self.keeps_positions {
            let gap = Source { notes: vec![Source::LISTED], ..self.old_source(position).clone() };
            self.sources.resize(position, Source { bytes: 0, rows: 0, exact: false, name: String::new(), ..gap });
        }
        let mut source = self.old_source(position).clone();
        if let Some(first) = packable {
            return self.begin_pack(position, first).map(|()| true);
        }
        let new = self.sources.len();
        match (self.method, self.text_format(position)) {
            // That may also be the text through which some small documents were read.
            (Method::Reread, _) if self.remains.is_cut(position) => {
                let text = self.remains.text_of(position)?;
                self.text.open(new, &source.name, source.format.parse()?, Box::new(Cursor::new(text)))?;
            }
            (Method::Reread, Some(format)) => {
                let mut parts = self.old.text_parts(position);
                let text: Box<dyn Read + Send> = Box::new(Pieces::new(move || parts.next().transpose()));
                self.text.open(new, &source.name, format, text)?;
            }
            _ => {
                self.copied = Some((self.old.chunks_of(position..position + 1)?, new));
                self.has_copies = true;
            }
        }
        source.notes.extend(self.newly_listed.contains(&position).then_some(Source::LISTED));
        let text = self.remains.moves(position, &[(0..source.bytes, 0)]);
        self.moves.push(Moved { old: position, new, first_row: 0, text });
        self.plan.budget.resources.progress.advance(source.rows);
        self.sources.push(source);
        Ok(true)
    }

    fn begin_pack(&mut self, first_position: usize, first: Packable) -> Result<()> {
        let mut pack = Pack::new(&first);
        let mut members = Vec::new();
        let mut next = Some((first_position, first));
        while let Some((position, text)) = next.take() {
            if !members.is_empty() && (self.keeps_positions || !pack.accepts(&text, self.pack_limit())) {
                self.printed = Some((position, text));
                break;
            }
            pack.push(&text);
            members.push(position);
            if let Some(&position) = self.waiting.front()
                && let Some(text) = self.packable(position)?
            {
                self.waiting.pop_front();
                next = Some((position, text));
            }
        }
        let format = pack.format();
        let (text, moves) = pack.finish();
        let new = self.sources.len();
        let mut first_row = 0;
        for (&old, moves) in members.iter().zip(moves) {
            self.moves.push(Moved { old, new, first_row, text: self.remains.moves(old, &moves) });
            first_row += self.old_source(old).rows;
        }
        self.plan.budget.resources.progress.advance(first_row);
        let source = Source {
            name: self.remains.name_of(&members),
            bytes: text.len() as u64,
            sha256: Sha256::digest(&text).into(),
            notes: vec![Source::LISTED],
            stored: members.iter().filter_map(|&old| self.old_source(old).stored).max(),
            ..self.old_source(first_position).clone()
        };
        self.text.open(new, &source.name, format, Box::new(Cursor::new(text)))?;
        self.sources.push(source);
        Ok(())
    }

    /// The old schema, but for what only the rows that go had brought about: a column, or if their text is read again
    /// a wider type.
    fn schema(&self, found: &Schema) -> Result<Arc<Schema>> {
        let old = &self.remains.schema;
        if !self.remains.has_changed() {
            return Ok(old.clone());
        }
        let is_typed = |source: &Source| source.format.parse().is_ok_and(Format::is_typed) && !is_mixed(source);
        if !self.sources.is_empty()
            && self.sources.iter().all(is_typed)
            && !has_range_index(old)
            && !self.remains.is_edited
        {
            return self.joined_schema();
        }
        let mut before = ColumnPaths::default();
        self.old.chunks()?.iter().for_each(|chunk| before.add(&chunk.schema));
        let prune =
            |schema: &Schema| before.prune(schema, &self.columns.lock().unwrap_or_else(PoisonError::into_inner)).into();
        if self.has_copies || self.keeps_positions {
            return Ok(prune(old));
        }
        let mut fields = Vec::new();
        for (column, field) in old.fields().iter().enumerate() {
            match found.fields().find(field.name()) {
                _ if is_from_path(field) => fields.push(field.clone()),
                Some((_, own)) => {
                    let narrows =
                        may_be_widened(field.data_type(), own.data_type()) && self.old.has_inferred_type(column)?;
                    fields.push(if narrows { own } else { field }.clone());
                }
                None => {}
            }
        }
        Ok(prune(&Schema::new_with_metadata(fields, old.metadata().clone())))
    }

    /// The schema that a freeze gives to the typed sources which stay.
    fn joined_schema(&self) -> Result<Arc<Schema>> {
        let mut union = SchemaUnion::default();
        let mut table = self.old.table().clone();
        for &Moved { old, new, .. } in &self.moves {
            table.schema = self.old.source_schema(old)?;
            table.sources = vec![self.old_source(old).clone()];
            table.rows = table.sources[0].rows;
            let mut runs = vec![Vec::new(); table.schema.fields().len()];
            for chunk in self.old.chunks_of(old..old + 1)? {
                let batch = self.old.read_whole(chunk)?.columns;
                for (runs, values) in runs.iter_mut().zip(batch.columns()) {
                    runs.push((Statistics::of(values), values.len() as u64));
                }
            }
            union.add(&table, &Vec::from_iter(runs.into_iter().map(Statistics::of_runs)), &[new])?;
        }
        let mut keys = PathKeys::default();
        keys.add_stored(&self.old.table().schema);
        Ok(keys.after(union.finish().0).into())
    }

    /// Tells the files where their rows and their text are now, and lists the sources that have become files.
    pub(super) fn move_files(rewrites: &[Self], carried: &mut Carried) -> Result<()> {
        let mut moved = HashMap::new();
        for (rewrite, table) in rewrites.iter().filter_map(|rewrite| Some((rewrite, rewrite.position? as u32))) {
            let created = rewrite.old.archive.summary().labels.as_ref().map_or(0, |labels| labels.created);
            for own in &rewrite.moves {
                let old = rewrite.remains.id(own.old);
                let new = SourceId { table, source: own.new as u32 };
                own.text.iter().for_each(|(range, start)| carried.relocation.add(old, range.clone(), new, *start));
                moved.insert(old, (rewrite, own, new));
                if rewrite.newly_listed.contains(&own.old) {
                    carried.entries.push(entry_of(&rewrite.old.table().sources[own.old], old, created));
                }
            }
        }
        for Entry { path, rows, .. } in &mut carried.entries {
            for span in rows {
                let missing = || carried.archive.locate(OperationError::ContentMissing).at(shown(path));
                let (rewrite, own, source) = *moved.get(&span.source).ok_or_else(missing)?;
                let left_out = |rows| rewrite.remains.left_out.count_in(own.old, rows);
                let first_row = own.first_row + span.first_row - left_out(0..span.first_row);
                let rows = span.rows - left_out(span.first_row..span.first_row.saturating_add(span.rows));
                *span = RowSpan { source, first_row, rows };
            }
        }
        Ok(())
    }
}

/// Whether further rows can have made the `old` type of the one that is `found` without them.
fn may_be_widened(old: &DataType, found: &DataType) -> bool {
    let are_numbers = old.is_numeric() && found.is_numeric();
    let are_times = old.is_temporal() && found.is_temporal();
    old != found && !found.is_null() && (*old == DataType::Utf8 || are_numbers || are_times)
}

/// A named source as a file in the list.
pub(crate) fn entry_of(source: &Source, id: SourceId, created: i64) -> Entry {
    Entry {
        path: source.name.as_bytes().into(),
        stored: source.stored.unwrap_or(created),
        bytes: source.bytes,
        sha256: source.sha256,
        content: [Extent { source: Some(id), start: 0, length: source.bytes }].into(),
        rows: [RowSpan { source: id, first_row: 0, rows: source.rows }].into(),
        is_edited: source.is_edited(),
        ..Entry::default()
    }
}

impl Feed for TableRewrite {
    fn next_task(&mut self) -> Result<Option<ChunkTask>> {
        let task = self.find_task()?;
        if !self.remains.has_changed() {
            return Ok(task);
        }
        let columns = self.columns.clone();
        let note = move |chunk: &Result<Chunk>| {
            let mut columns = columns.lock().unwrap_or_else(PoisonError::into_inner);
            chunk.iter().for_each(|chunk| columns.add(chunk.batch.columns.schema_ref()));
        };
        Ok(task.map(|task| Box::new(task.inspect(note)) as ChunkTask))
    }

    fn window(&self) -> usize {
        self.plan.budget.window(self.old.schema.fields().len())
    }

    fn may_repeat(&self) -> bool {
        let sources = &self.old.table().sources;
        sources.len() > 1 || sources.iter().any(Source::is_listed) || self.has_siblings
    }

    fn finish(&mut self) -> Result<Table> {
        let survey = self.text.finish()?;
        for (position, found) in survey.sources {
            let source = &mut self.sources[position];
            source.notes.retain(|flag| [Source::LISTED, Source::EDITED].contains(flag));
            source.notes.splice(..0, found.notes);
            source.rows = found.rows;
            source.other_lines = found.other_lines;
        }
        let old = self.old.table();
        let rows = match old.sources.is_empty() {
            true => old.rows - self.remains.left_out.count(),
            false => self.sources.iter().map(|source| source.rows).sum(),
        };
        Ok(Table { schema: self.schema(&survey.schema)?, rows, sources: self.sources.clone(), ..old.clone() })
    }
}
