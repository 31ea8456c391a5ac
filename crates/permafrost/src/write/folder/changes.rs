//! Tells what an append brings that is new, and what it would replace.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::Metadata;

use permafrost_model::{Error, Result};
use permafrost_store::Attributes;
use permafrost_tables::Wrapper;

use super::member::{Member, Naming};
use super::routing::Routed;
use crate::names::numbered;
use crate::notice::first_of;
use crate::tree::{Entry, Kind, Tree};
use crate::write::Unwrapped;
use crate::write::rewrite::DroppedFiles;
use crate::{AppendOptions, Archive, Input, Notice, OperationError, Progress, StoredFile, retention};

/// How the inputs of an append stand to what is stored.
#[derive(Default)]
pub(crate) struct Changes {
    /// Stored entries with the time and the mode that they have now.
    pub(crate) updates: Vec<Entry>,
    /// The files whose rows must leave their tables.
    pub(crate) dropped: DroppedFiles,
    /// The stored paths with rows whose files are not, or no longer, among the inputs.
    pub(super) departed: Vec<Box<[u8]>>,
    /// The paths of the files that have changed, and those under which their stored versions stay.
    pub(super) versions: BTreeMap<Box<[u8]>, Box<[u8]>>,
    /// The files that have changed, where nothing was said about such.
    refused: Vec<String>,
    /// The paths whose stored content is replaced by other content, and when that was stored.
    discarded: Vec<(String, i64)>,
    /// How many files are stored as they are, and how many are replaced.
    pub(crate) unchanged: u64,
    pub(crate) replaced: u64,
    /// About the originals of edited files, which are passed over.
    pub(crate) notices: Vec<Notice>,
}

impl Changes {
    /// Takes from the inputs what the archive has already.
    pub(crate) fn find(routed: &mut Routed, archive: &Archive, options: &AppendOptions) -> Result<Self> {
        let mut changes = Self::default();
        if !routed.walk.members.is_empty() {
            let tree = archive.tree()?;
            let named = NamedFiles::of(archive)?;
            let is_due = |member: &Member| {
                let path = &member.entry.path;
                member.origin == Naming::Named || tree.find(path).is_some() || named.ending(path).next().is_some()
            };
            routed.walk.take_digests(&options.resources.progress, is_due)?;
            let given =
                HashSet::<Box<[u8]>>::from_iter(routed.walk.members.iter().map(|member| member.entry.path.clone()));
            let mut new = Vec::new();
            for mut member in std::mem::take(&mut routed.walk.members) {
                let is_listed = tree.find(&member.entry.path).is_some();
                if changes.is_new(&mut member, &tree, options)?
                    && (is_listed || changes.is_new_beside_named(&member, &named, &tree, options)?)
                {
                    new.push(member);
                }
            }
            routed.walk.members = new;
            if let Some(first) = changes.refused.first() {
                return Err(Error::from(OperationError::FileChanged).at(first_of(changes.refused.len(), first)));
            }
            for (path, version) in &mut changes.versions {
                let mut paths = (1..).map(|number| version_path(path, number));
                *version = paths.find(|own| tree.find(own).is_none() && !given.contains(own)).unwrap_or_default();
            }
            let has_left = |path| !given.contains(path) || changes.versions.contains_key(path);
            let with_rows = tree.entries.iter().filter(|old| !old.rows.is_empty() && !options.allow_repeats);
            changes.departed = with_rows.map(|old| &old.path).filter(|path| has_left(*path)).cloned().collect();
        }
        if !routed.tables.is_empty() && (options.replace || !options.allow_repeats) {
            changes.sift_named(routed, archive, options)?;
        }
        if !options.despite_retention {
            changes.check_none_is_retained(archive, options.stored.map_or_else(retention::now, Ok)?)?;
        }
        Ok(changes)
    }

    fn check_none_is_retained(&self, archive: &Archive, now: i64) -> Result<()> {
        let Some(labels) = &archive.summary().labels else { return Ok(()) };
        let end = |stored| retention::end_after(labels, stored, now);
        let retained = self.discarded.iter().filter_map(|(path, stored)| Some((path.as_str(), end(*stored)?)));
        retention::refuse_retained(retained).map_err(|error| archive.locate(error))
    }

    fn is_new(&mut self, member: &mut Member, tree: &Tree, options: &AppendOptions) -> Result<bool> {
        let given = member.name().into_owned();
        for number in 2.. {
            let new = &member.entry;
            let Some(old) = tree.find(&new.path) else { break };
            let is_same = if new.is_file() { old.is_file() && old.sha256 == new.sha256 } else { old.kind == new.kind };
            let is_named = member.origin == Naming::Named;
            let wants_bytes = options.replace && !options.folders.repack && old.is_file() && !old.is_exact();
            if is_same && !wants_bytes && !(is_named && options.allow_repeats) {
                self.unchanged += u64::from(new.is_file());
                if old.attributes != new.attributes && !is_named {
                    self.updates.push(Entry { attributes: new.attributes, ..old.clone() });
                }
                return Ok(false);
            }
            // The stored file has no digest of its original any more.
            if old.is_edited && !is_named && old.attributes.modified == new.attributes.modified {
                self.notices.push(Notice::OriginalOfEdited { file: given });
                return Ok(false);
            }
            if old.kind == Kind::Folder && !is_named && !tree.below(&old.path).is_empty() {
                return Err(Error::from(OperationError::WasFolder).at(given));
            }
            if options.replace && !(is_named && old.kind == Kind::Folder) {
                self.replaced += 1;
                self.discarded.extend((!is_same).then_some((given, old.stored)));
                self.dropped.listed.extend((!old.rows.is_empty()).then(|| old.path.to_vec()));
                break;
            }
            if !is_named {
                match options.keep_versions {
                    true => drop(self.versions.insert(old.path.clone(), Box::default())),
                    false => self.refused.push(given),
                }
                break;
            }
            member.entry.path = numbered(&given, number).into_bytes().into();
        }
        Ok(true)
    }

    /// Whether a file that the list lacks is to be stored, though it may have been named by itself before.
    fn is_new_beside_named(
        &mut self,
        member: &Member,
        named: &NamedFiles,
        tree: &Tree,
        options: &AppendOptions,
    ) -> Result<bool> {
        let new = &member.entry;
        for old in named.ending(&new.path).filter(|_| new.is_file() && member.origin != Naming::Named) {
            let has_same_path = *old.path == *new.path;
            let has_same_bytes = old.sha256 == Some(new.sha256);
            if has_same_path && has_same_bytes && old.exact {
                self.unchanged += 1;
                return Ok(false);
            }
            if !has_same_path && (!has_same_bytes || options.allow_repeats) {
                continue;
            }
            if !options.replace {
                return Err(Error::from(OperationError::StoredByName(old.name().into())).at(member.name()));
            }
            self.replaced += u64::from(self.dropped.add(old, tree));
            self.discarded.extend((!has_same_bytes).then(|| (old.name().into(), old.stored)));
        }
        Ok(true)
    }

    /// Passes over the named files that are stored under their names. A stream is told only once it has been read.
    fn sift_named(&mut self, routed: &mut Routed, archive: &Archive, options: &AppendOptions) -> Result<()> {
        let is_in_table = |file: &StoredFile| {
            options.table.as_ref().map_or(!file.tables.is_empty(), |name| file.tables.contains(name))
        };
        let mut by_name = HashMap::<String, Vec<StoredFile>>::new();
        let mut lengths = HashSet::new();
        for file in archive.files()?.filter(is_in_table) {
            lengths.insert(file.bytes);
            by_name.entry(crate::names::base_name(&file.name()).to_owned()).or_default().push(file);
        }
        let has_tree = archive.has_tree()?;
        for (name, input) in std::mem::take(&mut routed.tables).into_waiting() {
            let own_name = Wrapper::inner_name(&name).to_owned();
            let namesakes = by_name.get(crate::names::base_name(&own_name)).map_or(&[][..], Vec::as_slice);
            let is_own_path =
                |file: &&StoredFile| file.name().rsplit('/').zip(own_name.rsplit('/')).all(|(a, b)| a == b);
            let local = input.place().filter(|place| place.path().is_ok_and(|path| path.is_file()));
            // The tables know nothing of the digests of files that share a source.
            let may_be_listed = |length| has_tree && lengths.contains(&length);
            let length = local.and_then(|place| Some(place.path().ok()?.metadata().ok()?.len()));
            let digest = match local.filter(|_| !namesakes.is_empty() || length.is_some_and(may_be_listed)) {
                Some(_) => unpacked_digest(&name, &input)?,
                None => None,
            };
            if digest.is_some() && !options.allow_repeats {
                if namesakes.iter().filter(is_own_path).any(|file| file.sha256 == digest) {
                    self.unchanged += 1;
                    continue;
                }
                if let Some(twin) = by_name.values().flatten().find(|file| file.sha256 == digest && file.bytes > 0) {
                    return Err(OperationError::AlreadyStored { name, stored: twin.name().into() }.into());
                }
            }
            if let Some(old) = namesakes.iter().find(|file| options.replace && file.name() == own_name) {
                self.replaced += 1;
                self.discarded.push((own_name.clone(), old.stored));
                self.dropped.add(old, &*archive.tree()?);
            }
            routed.tables.push(name, input);
        }
        Ok(())
    }
}

/// Fails for a named file that may be the original of an edited one: it has that name, and is older than the erasure.
pub(crate) fn check_none_was_edited(inputs: &[Input], archive: &Archive) -> Result<()> {
    let Some(erased) =
        archive.summary().labels.as_ref().and_then(|labels| labels.erasures.iter().map(|own| own.time).max())
    else {
        return Ok(());
    };
    let name_of = |path: &str| crate::names::base_name(Wrapper::inner_name(path)).to_owned();
    let edited = archive.files()?.filter(|file| file.edited && file.modified.is_none());
    let edited = HashSet::<String>::from_iter(edited.map(|file| name_of(&file.name())));
    for place in inputs.iter().filter_map(Input::place).filter(|place| edited.contains(&name_of(&place.base_name()))) {
        let metadata = place.path().ok().and_then(|path| path.metadata().ok()).filter(Metadata::is_file);
        if metadata.and_then(|own| Attributes::of(&own).modified).is_some_and(|time| time.seconds <= erased) {
            return Err(Error::from(OperationError::OriginalOfEdited).at(place));
        }
    }
    Ok(())
}

/// The stored files with rows that were named by themselves, and so have only the end of their path.
struct NamedFiles(HashMap<Vec<u8>, StoredFile>);

impl NamedFiles {
    fn of(archive: &Archive) -> Result<Self> {
        let named = archive.files()?.filter(|file| file.modified.is_none() && file.rows > 0);
        Ok(Self(named.map(|file| (file.path.clone(), file)).collect()))
    }

    /// Those that a path is, or ends with.
    fn ending<'a>(&'a self, path: &'a [u8]) -> impl Iterator<Item = &'a StoredFile> {
        let starts = std::iter::once(0).chain(memchr::memchr_iter(b'/', path).map(|slash| slash + 1));
        starts.filter_map(|start| self.0.get(&path[start..]))
    }
}

/// `a~1.csv` for `a.csv`.
fn version_path(path: &[u8], number: usize) -> Box<[u8]> {
    let name = path.iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash + 1);
    let dot = path[name..].iter().skip(1).position(|&byte| byte == b'.').map_or(path.len(), |dot| name + 1 + dot);
    [&path[..dot], format!("~{number}").as_bytes(), &path[dot..]].concat().into()
}

/// That of what a file unpacks to. `None` for an archive, whose own sources count.
fn unpacked_digest(name: &str, input: &Input) -> Result<Option<[u8; 32]>> {
    let Some(place) = input.place() else { return Ok(None) };
    let mut input =
        Unwrapped::new(name.to_owned(), place.open()?, &Progress::default()).map_err(|error| error.at(name))?;
    if input.is_archive() {
        return Ok(None);
    }
    Ok(Some(input.finish_digest()?.1))
}
