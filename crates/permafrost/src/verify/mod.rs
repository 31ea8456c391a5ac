//! Checks an archive, and tells whether an original can go.

mod compare;
mod folder;
mod original;
mod reading;

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use permafrost_model::{Damage, ErrorKind, Result, map_in_order};
use permafrost_store::Object;

pub(crate) use self::compare::{have_same_rows, scans_agree};
pub use self::folder::FileFault;
use self::original::Holdings;
pub use self::original::{Held, Shortfall};
use self::reading::Original;
use crate::collection::decoded_bytes;
use crate::manifest::{Matcher, Sighting};
use crate::tree::{Entry, restore_each};
use crate::{Archive, Collection, FileKind, Keys, OperationError, Place, ReadOptions, Resources, TableReader};

/// What to check beyond the archive itself.
#[derive(Clone, Debug, Default)]
pub struct VerifyOptions {
    /// Files and folders that the archive must hold.
    pub against: Vec<Place>,
    /// Globs of what in those folders need not be held.
    pub exclude: Vec<String>,
    /// Where an original's bytes are not kept, its values will do.
    pub values: bool,
    /// How to read the originals for their values.
    pub read: ReadOptions,
    /// Without these, only the stored bytes of an encrypted archive are checked.
    pub keys: Keys,
    /// The memory to use, and who hears of the progress.
    pub resources: Resources,
}

/// What [`verify`] found.
#[derive(Debug, Default)]
pub struct Verdict {
    /// The parts that are not as they were written.
    pub damage: Vec<Damage>,
    /// Whether the only damage is an interrupted append, before which the archive is whole.
    pub torn: bool,
    /// Whether it is a salvage that lacks rows.
    pub partial: bool,
    /// The rows that were decoded; `None` if there was no key or too much damage.
    pub rows: Option<u64>,
    /// The files that were rebuilt and checked; 0 if the archive has no list of files.
    pub files: u64,
    /// Those of them that come back with the same content, and not byte for byte.
    pub repacked_files: u64,
    /// For each original, `Ok` with whether its very bytes are held, or why it must be kept.
    pub originals: Vec<Result<Held, Shortfall>>,
    /// What it holds of a manifest's files, on their way into the report on all archives.
    pub(crate) sightings: Vec<Sighting>,
}

impl Verdict {
    /// Whether the archive is whole, undamaged, and holds every original that it was checked against.
    pub fn passes(&self) -> bool {
        self.damage.is_empty() && !self.partial && self.originals.iter().all(Result::is_ok)
    }
}

/// Checks every stored byte, then decodes every chunk and checks each source's digest.
pub fn verify(place: &Place, options: &VerifyOptions) -> Result<Verdict> {
    check(open(place, &options.keys)?, options, &originals_of(options), None, &options.resources)
}

/// Does as [`verify`] does for an archive in any storage, against no originals.
pub fn verify_object(object: Arc<dyn Object>, keys: &Keys, resources: &Resources) -> Result<Verdict> {
    // Only a comparison with originals asks for the place.
    let subject = Subject { place: Place::Pipe, archive: Archive::from_object(object.clone(), keys), object };
    check(subject, &VerifyOptions::default(), &[], None, resources)
}

/// Verifies the archives in parallel, going on past a bad one, and hands each verdict to `report` in order.
pub fn verify_each(
    archives: &Collection,
    options: &VerifyOptions,
    report: impl FnMut(&Place, Result<Verdict>) -> Result<()>,
) -> Result<()> {
    check_each(archives, options, None, report)
}

fn check_each(
    archives: &Collection,
    options: &VerifyOptions,
    manifest: Option<&Matcher<'_>>,
    mut report: impl FnMut(&Place, Result<Verdict>) -> Result<()>,
) -> Result<()> {
    let archives = archives.clone().with_resources(options.resources.clone());
    let place = |member| archives.place(member).ok_or(OperationError::NeedsFile);
    let open = |member| {
        let subject = place(member).map_err(Into::into).and_then(|place| open(place, &options.keys));
        // An original or a wreck may be of any size.
        let bytes = match &subject {
            Ok(Subject { archive: Ok(archive), .. }) if options.against.is_empty() => decoded_bytes(archive),
            _ => u64::MAX,
        };
        (subject, bytes)
    };
    let originals = originals_of(options);
    let check =
        |_, subject: Result<Subject>, resources: &Resources| check(subject?, options, &originals, manifest, resources);
    archives.read_each(open, check, |member, verdict| report(place(member)?, verdict))
}

/// One result of [`verify_all`].
#[derive(Debug)]
pub enum Verified {
    /// That for one archive.
    Archive(Result<Verdict>),
    /// What the undamaged archives of a folder, prefix or glob hold of each original between them.
    Vault(Vec<Result<Held, Shortfall>>),
}

/// Verifies `archives`, which were opened from `places`. Each place must hold all originals: one archive by itself,
/// and those of a folder, prefix or glob between them, whose own verdicts then have none.
pub fn verify_all(
    archives: &Collection,
    places: &[Place],
    options: &VerifyOptions,
    report: impl FnMut(&Place, Verified) -> Result<()>,
) -> Result<()> {
    verify_places(archives, places, options, None, report)
}

pub(crate) fn verify_places(
    archives: &Collection,
    places: &[Place],
    options: &VerifyOptions,
    manifest: Option<&Matcher<'_>>,
    mut report: impl FnMut(&Place, Verified) -> Result<()>,
) -> Result<()> {
    if options.against.is_empty() || !archives.is_many() {
        return check_each(archives, options, manifest, |place, verdict| report(place, Verified::Archive(verdict)));
    }
    for place in places {
        let own = Collection::open(std::slice::from_ref(place), &options.keys)?;
        let mut outcomes = vec![Err(Shortfall::NotStored); options.against.len()];
        let mut has_repacked = false;
        check_each(&own, options, manifest, |archive, mut verdict| {
            if let (Ok(verdict), true) = (&mut verdict, own.is_many()) {
                has_repacked |= verdict.repacked_files > 0;
                let together = if options.values && has_repacked { Held::Values } else { Held::Folder };
                let held = std::mem::take(&mut verdict.originals).into_iter().filter(|_| verdict.damage.is_empty());
                outcomes.iter_mut().zip(held).for_each(|(best, held)| improve(best, held, together));
            }
            report(archive, Verified::Archive(verdict))
        })?;
        if own.is_many() {
            report(place, Verified::Vault(outcomes))?;
        }
    }
    Ok(())
}

/// Adds what one more archive holds of an original. A folder that is whole only between them is held `together`.
fn improve(best: &mut Result<Held, Shortfall>, other: Result<Held, Shortfall>, together: Held) {
    match (&mut *best, other) {
        (Err(Shortfall::Files(faults)), Err(Shortfall::Files(others))) => {
            let others = HashMap::<_, _>::from_iter(others);
            faults.retain(|(path, _)| others.contains_key(path));
            // Most archives lack most paths, so any other fault says more.
            for (path, fault) in faults.iter_mut().filter(|(_, fault)| *fault == FileFault::Missing) {
                fault.clone_from(&others[path]);
            }
            if faults.is_empty() {
                *best = Ok(together);
            }
        }
        // Deleting the original would delete this archive too.
        (Err(Shortfall::HoldsTheArchive | Shortfall::SameFile), _) => {}
        (_, other @ Err(Shortfall::HoldsTheArchive | Shortfall::SameFile))
        | (Err(Shortfall::NotStored), other)
        | (Err(_) | Ok(Held::Values), other @ Ok(_)) => *best = other,
        _ => {}
    }
}

fn originals_of(options: &VerifyOptions) -> Vec<Original> {
    options.against.iter().cloned().map(Original::new).collect()
}

/// Stored bytes, which may not open as an archive.
struct Subject {
    place: Place,
    object: Arc<dyn Object>,
    archive: Result<Archive>,
}

fn open(place: &Place, keys: &Keys) -> Result<Subject> {
    let object = place.object()?;
    Ok(Subject { place: place.clone(), archive: Archive::open_at(place, object.clone(), keys), object })
}

fn check(
    Subject { place, object, archive }: Subject,
    options: &VerifyOptions,
    originals: &[Original],
    manifest: Option<&Matcher<'_>>,
    resources: &Resources,
) -> Result<Verdict> {
    object.read_all_ahead();
    let is_remote = object.is_remote();
    let archive = match archive {
        Ok(archive) => archive.with_resources(resources.clone()).allow_partial(),
        // With its catalog beyond healing, the checksums can still say where the damage is.
        Err(error) => {
            let damage =
                (error.kind() == ErrorKind::Damaged).then(|| permafrost_io::v2::find_damage(object).ok()).flatten();
            let damage = damage.filter(|damage| damage.iter().any(|damage| !damage.healable)).ok_or(error)?;
            return Ok(Verdict { damage, ..Verdict::default() });
        }
    };
    // What decoding finds counts only if there is no damage to explain it.
    let decodes_first = is_remote && !archive.summary().locked && archive.reader().find_damage_on_the_way();
    let decoded = decodes_first.then(|| decode_all(&archive));
    let damage = archive.reader().find_damage().map_err(|error| archive.locate(error))?;
    let mut verdict = Verdict { damage, partial: archive.summary().partial, ..Verdict::default() };
    verdict.torn = !verdict.damage.is_empty() && archive.jazmin().is_ok() && verdict.damage == archive.healed();
    if !options.against.is_empty() || manifest.is_some() {
        archive.check_readable()?;
    }
    if archive.summary().locked || verdict.damage.iter().any(|damage| !damage.healable) {
        return Ok(verdict);
    }
    let tables = archive.tables()?;
    decoded.unwrap_or_else(|| decode_all(&archive))?;
    if !archive.tree()?.entries.is_empty() {
        verdict.files = archive.files()?.filter(|file| file.kind == FileKind::File).count() as u64;
    }
    let is_repacked = |entry: &&Entry| entry.is_file() && !entry.is_exact();
    verdict.repacked_files = archive.tree()?.entries.iter().filter(is_repacked).count() as u64;
    verdict.rows = Some(tables.iter().map(|table| table.table().rows).sum());
    if !options.against.is_empty() {
        let holdings = Holdings::new(&place, &archive, &tables, options)?;
        verdict.originals = originals.iter().map(|original| holdings.check(original)).collect::<Result<_>>()?;
    }
    if let Some(manifest) = manifest.filter(|_| !verdict.partial) {
        verdict.sightings = manifest.look_in(&archive)?;
    }
    Ok(verdict)
}

/// Decodes every chunk, and checks every file against its digest.
pub(crate) fn decode_all(archive: &Archive) -> Result<()> {
    let tree = archive.tree()?;
    // A salvage is known to lack bytes, so its tables are checked by themselves.
    let is_whole = !archive.summary().partial;
    if is_whole {
        // The rows of a repacked file are decoded with its table's.
        let with_bytes =
            tree.entries.iter().filter(|entry| entry.is_file() && entry.kind != crate::tree::Kind::Values).collect();
        restore_each(archive, with_bytes, |_, fill| fill(&mut io::sink()))?;
    }
    archive.tables()?.iter().try_for_each(|table| decode(table, is_whole))
}

/// With `has_seen_listed`, the text of listed sources has been decoded for their files.
fn decode(table: &TableReader, has_seen_listed: bool) -> Result<()> {
    let sources = &table.table().sources;
    let texts = (0..sources.len()).filter(|&at| sources[at].exact && !(has_seen_listed && sources[at].is_listed()));
    if texts.clone().next().is_some() {
        table.read_ahead(0..table.chunks()?.len())?;
    }
    texts.into_iter().try_for_each(|source| table.check_digest(source))?;
    let chunks = table.chunks()?.iter().enumerate();
    let others = chunks.filter(|(_, chunk)| !sources.get(chunk.source).is_some_and(|source| source.exact));
    let others = others.map(|(index, _)| index);
    table.read_ahead(others.clone())?;
    map_in_order(others.map(Ok), table.window()?, |chunk| table.read(chunk).map(drop), Ok)
}
