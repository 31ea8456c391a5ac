//! One small archive that describes many, and answers for them while they are cold.
//!
//! ```
//! use permafrost::catalog::{CatalogOptions, catalog};
//! use permafrost::{Archive, FreezeOptions, Keys, Place, Predicate, Query, freeze};
//!
//! let folder = tempfile::tempdir()?;
//! let names = ["march.csv", "march.permafrost", "catalog.permafrost"];
//! let [source, archive, output] = names.map(|name| Place::from(&folder.path().join(name)));
//! std::fs::write(folder.path().join("march.csv"), "day,depth\n2027-03-04,12\n")?;
//! freeze(vec![source.into()], &archive, &FreezeOptions::default())?;
//! assert!(catalog(&[Place::from(&folder.path())], &output, &CatalogOptions::default())?.is_whole());
//!
//! let march = Predicate::from_sql("max_time >= '2027-03-01' AND min_time < '2027-04-01'")?;
//! let columns = Archive::open(&output, &Keys::default())?.table(Some("columns"))?;
//! assert_eq!(columns.scan(&Query { filter: Some(march), ..Query::default() })?.read_all()?[0].num_rows(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod description;
mod locks;
mod ranges;
mod tables;
mod visit;

use std::collections::BTreeMap;

use permafrost_model::{Error, ErrorKind, Result};
use permafrost_store::{Access, Overwrite};

use self::description::Description;
use self::locks::Locks;
use self::visit::{Visit, Visitor, name_of};
use crate::spool::private_folder;
use crate::{Archive, Collection, FreezeOptions, Keys, Notice, OperationError, Place, Resources, freeze, retention};

/// How to make a catalog.
#[derive(Clone, Debug, Default)]
pub struct CatalogOptions {
    /// These open the archives that are encrypted, and lock the catalog. Each must open all that any of them opens.
    pub keys: Keys,
    /// Drops what was known of the archives that are no longer there.
    pub forget_missing: bool,
    /// The memory to use, and who hears of the progress.
    pub resources: Resources,
}

/// Whether an archive could be read when its catalog was last brought up to date.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ArchiveState {
    /// It could.
    Ready,
    /// It is in a cold tier, and must be restored first.
    Cold,
    /// A restore is under way.
    Restoring,
    /// None of the catalog's keys opens it.
    Locked,
    /// It is there, but damaged or forbidden.
    Unreadable,
    /// An earlier run found it, and this one did not.
    Missing,
}

impl ArchiveState {
    /// Its value in the column `state`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ready => "ready",
            Self::Cold => "cold",
            Self::Restoring => "restoring",
            Self::Locked => "locked",
            Self::Unreadable => "unreadable",
            Self::Missing => "missing",
        }
    }
}

/// What [`catalog`] found.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct CatalogReport {
    /// The archives in the catalog, missing ones included.
    pub archives: u64,
    /// Those that were opened, because they are new or have changed.
    pub opened: u64,
    /// Those that must be restored before they can be read.
    pub cold: u64,
    /// Those that an earlier run found, and this one did not.
    pub missing: Vec<String>,
    /// Those that are there and could not be read, each with the reason.
    pub unreadable: Vec<(String, Error)>,
    /// The catalog's length.
    pub catalog_bytes: u64,
    /// What the user should hear.
    pub notices: Vec<Notice>,
}

impl CatalogReport {
    /// Whether no archive is missing or unreadable.
    pub fn is_whole(&self) -> bool {
        self.missing.is_empty() && self.unreadable.is_empty()
    }
}

/// Describes the archives in `output`. A catalog that is there already is brought up to date, and keeps what it knows
/// of those that cannot be read now. Any other file there is an error.
pub fn catalog(archives: &[Place], output: &Place, options: &CatalogOptions) -> Result<CatalogReport> {
    if archives.contains(&Place::Pipe) {
        return Err(OperationError::NeedsFile.into());
    }
    let locks = Locks::new(&options.keys)?;
    let mut report = CatalogReport::default();
    let earlier = open_earlier(output, &locks)?;
    let known = earlier.as_ref().map(tables::read).transpose()?.unwrap_or_default();
    if earlier.as_ref().is_some_and(|earlier| earlier.summary().key_slots.len() > options.keys.ring.len()) {
        report.notices.push(Notice::SlotsNotCopied { archive: output.to_string() });
    }
    let all = Collection::open(archives, &Keys::default())?.with_resources(options.resources.clone());
    let visits = visit_all(&all, output, &Visitor { locks: &locks, known: &known, now: retention::now()? })?;
    let mut visits = BTreeMap::from_iter(visits);
    for (name, description) in known {
        visits.entry(name).or_insert_with(|| Visit::missing(description));
    }
    let forgotten = visits.extract_if(.., |_, visit| options.forget_missing && visit.state == ArchiveState::Missing);
    let forgotten = Vec::from_iter(forgotten.map(|(name, _)| name));

    let folder = private_folder()?;
    let draft = Place::File(folder.path().join("catalog.permafrost"));
    let (keys, resources) = (options.keys.clone(), options.resources.clone());
    let frozen = freeze(tables::to_inputs(&visits)?, &draft, &FreezeOptions { keys, resources, ..Default::default() })?;
    // It tells what is in its archives, so it is no more readable than they are, or than it was.
    let access = earlier.map_or(Access::default(), |earlier| earlier.object().access());
    let mut sink =
        output.create_within(access, Overwrite::Yes, all.places().filter(|own| !own.is_same_file(output)))?;
    report.catalog_bytes = std::io::copy(&mut draft.open()?.into_stream(), &mut sink)?;
    sink.commit()?;

    report.notices.extend(all.notices());
    report.notices.extend(frozen.notices.into_iter().filter(|notice| *notice == Notice::EncryptedByVariable));
    report.notices.extend(first_of(&forgotten, |count, first| Notice::Forgotten { count, first }));
    report.count(visits);
    Ok(report)
}

fn open_earlier(output: &Place, locks: &Locks) -> Result<Option<Archive>> {
    if output.is_stream() {
        return Ok(None);
    }
    match locks.open(output) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) if matches!(error.kind(), ErrorKind::Input | ErrorKind::Unsupported) => {
            Err(Error::from(OperationError::NoCatalog).at(output))
        }
        opened => opened.and_then(|archive| archive.check_readable().map(|()| Some(archive))),
    }
}

/// The catalog may lie among its archives, and does not describe itself.
fn visit_all(all: &Collection, output: &Place, visitor: &Visitor<'_>) -> Result<Vec<(String, Visit)>> {
    let Resources { progress, cancel, .. } = all.resources();
    progress.begin("describing", Some(all.len() as u64));
    let visit = |member| {
        cancel.check()?;
        let place = all.place(member).filter(|place| !place.is_same_file(output));
        let visit = place.map(|place| (name_of(place), place));
        visit.map(|(name, place)| visitor.visit(&name, place).map(|visit| (name, visit))).transpose()
    };
    let mut visits = Vec::new();
    all.each(visit, |visit| {
        progress.advance(1);
        visits.extend(visit);
        Ok(())
    })?;
    Ok(visits)
}

impl CatalogReport {
    fn count(&mut self, visits: BTreeMap<String, Visit>) {
        let (mut locked, mut unknown) = (Vec::new(), Vec::new());
        for (name, visit) in visits {
            let is_cold = matches!(visit.state, ArchiveState::Cold | ArchiveState::Restoring);
            self.archives += 1;
            self.opened += u64::from(visit.was_opened);
            self.cold += u64::from(is_cold);
            match (visit.state, visit.is_current(), visit.problem) {
                (ArchiveState::Missing, ..) => self.missing.push(name),
                (ArchiveState::Locked, ..) => locked.push(name),
                (_, _, Some(error)) => self.unreadable.push((name, error)),
                (_, false, _) if is_cold => unknown.push(name),
                _ => {}
            }
        }
        self.notices.extend(first_of(&locked, |count, first| Notice::LockedInCatalog { count, first }));
        self.notices.extend(first_of(&unknown, |count, first| Notice::ColdAndUnknown { count, first }));
    }
}

fn first_of(names: &[String], notice: fn(usize, String) -> Notice) -> Option<Notice> {
    names.first().map(|first| notice(names.len(), first.clone()))
}

/// What a catalog knows of each archive, by its name there.
type Known = BTreeMap<String, Description>;
