//! Many archives as one, of which only a few are open at any time.

mod common_types;
mod find;
mod job;
mod pattern;
mod splits;
mod table;
mod whole_archives;

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use permafrost_model::{Result, default_window, map_in_order, map_in_order_waiting};

use crate::audit::Audit;
use crate::relay::relay;
use crate::resources::REMOTE_LANES;
use crate::{Archive, Keys, Notice, OperationError, Place, Resources};
pub use job::CommitJob;
pub(crate) use pattern::is_archive_name;
pub use splits::Split;
pub use table::CollectionTable;
pub(crate) use whole_archives::decoded_bytes;

/// So many files stay open between the passes over a collection. With those in flight, that is well below 256.
const KEPT_FILES: usize = 32;
/// An object holds no file open, only about 100 KiB of memory.
const KEPT_OBJECTS: usize = 512;
/// Each archive in flight holds a file open.
const MAX_LOCAL_LANES: usize = 32;

/// The archives that some files, folders, prefixes and globs name, in order. Clones share them.
///
/// ```
/// use permafrost::{Collection, FreezeOptions, Keys, Place, Query, freeze};
///
/// let folder = tempfile::tempdir()?;
/// for (year, text) in [("2026", "site,depth\nEsker,12\n"), ("2027", "depth\n3.5\n")] {
///     let [source, archive] = ["csv", "permafrost"].map(|extension| folder.path().join(year).with_extension(extension));
///     std::fs::write(&source, text)?;
///     freeze(vec![Place::from(&source).into()], &Place::from(&archive), &FreezeOptions::default())?;
/// }
/// let years = Collection::open(&[Place::from(&folder.path().join("20*.permafrost"))], &Keys::default())?;
/// let scan = years.table(None)?.scan(&Query::default())?;
/// assert_eq!(scan.schema().field(1).data_type(), &arrow_schema::DataType::Float64);
/// assert_eq!(scan.batches().count(), 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Collection {
    members: Arc<[Member]>,
    is_many: bool,
    /// What concerns no one archive.
    notices: Arc<Mutex<Vec<Notice>>>,
    keys: Arc<Keys>,
    resources: Resources,
    allows_partial: bool,
}

struct Member {
    place: Option<Place>,
    kept: OnceLock<Archive>,
    notices: Mutex<Vec<Notice>>,
}

/// An archive of a collection while it is in use. Its collection then hears of any damage that was healed.
struct Loan {
    archive: Archive,
    members: Arc<[Member]>,
    member: usize,
}

impl Collection {
    /// Lists the archives, and opens none yet. A folder, prefix or glob that holds none is an error.
    pub fn open(places: &[Place], keys: &Keys) -> Result<Self> {
        let found = find::find(places)?;
        Ok(Self {
            is_many: found.places != places || places.len() > 1,
            members: found.places.into_iter().map(|place| Member::new(Some(place), OnceLock::new())).collect(),
            notices: Arc::new(found.notices.into()),
            keys: keys.clone().into(),
            resources: Resources::default(),
            allows_partial: false,
        })
    }

    /// Sets the memory that reading may use, and who hears of its progress.
    #[must_use]
    pub fn with_resources(self, resources: Resources) -> Self {
        Self { resources, ..self }
    }

    /// Lets the rows of salvaged archives be read, although some are missing.
    #[must_use]
    pub fn allow_partial(self) -> Self {
        Self { allows_partial: true, ..self }
    }

    /// What reading it may use.
    pub fn resources(&self) -> &Resources {
        &self.resources
    }

    /// Where its archives are.
    pub fn places(&self) -> impl Iterator<Item = &Place> {
        self.members.iter().filter_map(|member| member.place.as_ref())
    }

    /// Whether it was named by anything but one archive's own name, however few archives it has.
    pub fn is_many(&self) -> bool {
        self.is_many
    }

    /// Whether any of the archives is encrypted.
    pub fn has_encrypted(&self) -> Result<bool> {
        (0..self.len()).try_fold(false, |so_far, member| Ok(so_far || self.borrow(member)?.is_encrypted()))
    }

    /// What was passed over, widened or healed so far.
    pub fn notices(&self) -> Vec<Notice> {
        let mut all = locked(&self.notices).clone();
        for Member { place, notices, .. } in self.members.iter() {
            all.extend(locked(notices).iter().map(|notice| match place.as_ref().filter(|_| self.is_many) {
                Some(place) => Notice::In { archive: place.to_string(), notice: notice.clone().into() },
                None => notice.clone(),
            }));
        }
        all
    }

    /// Each archive's audit, in order. It goes on past one that cannot be read.
    pub fn audits(&self) -> impl Iterator<Item = Result<Audit>> + Send + use<> {
        let all = self.clone();
        relay(move |send| all.each(|member| Ok(all.borrow(member).and_then(Audit::of)), send)).map(Result::flatten)
    }

    /// Each archive's state in S3's tiers, in order, after asking for a restore if a `request` is given.
    #[cfg(feature = "cloud")]
    pub fn restore(
        &self,
        request: Option<crate::cloud::RestoreRequest>,
    ) -> impl Iterator<Item = Result<crate::cloud::Availability>> + Send + use<> {
        let all = self.clone();
        relay(move |send| {
            let ask = |member| match (all.place(member), &request) {
                (Some(Place::Url(url)), Some(request)) => url.restore(request),
                (Some(Place::Url(url)), None) => url.availability(),
                _ => Err(all
                    .place(member)
                    .into_iter()
                    .fold(crate::cloud::CloudError::RestoreNeedsS3.into(), permafrost_model::Error::at)),
            };
            all.each(|member| Ok(ask(member)), send)
        })
        .map(Result::flatten)
    }

    pub(crate) fn len(&self) -> usize {
        self.members.len()
    }

    pub(crate) fn place(&self, member: usize) -> Option<&Place> {
        self.members[member].place.as_ref()
    }

    fn note(&self, notices: impl IntoIterator<Item = Notice>) {
        add_new(&self.notices, notices);
    }

    /// Opens an archive, unless it was kept open.
    pub(crate) fn borrow(&self, member: usize) -> Result<Archive> {
        self.resources.cancel.check()?;
        let Member { place, kept, .. } = &self.members[member];
        let mut archive = match (kept.get(), place) {
            (None, Some(place)) => {
                let archive = Archive::open(place, &self.keys)?;
                let is_kept = match place {
                    Place::File(path) => member < KEPT_FILES || !path.is_file(),
                    place => member < KEPT_OBJECTS || *place == Place::Pipe,
                };
                if is_kept { kept.get_or_init(|| archive).clone() } else { archive }
            }
            (kept, _) => kept.cloned().ok_or(OperationError::NoInput)?,
        };
        archive.resources = self.resources.clone();
        archive.allows_partial = self.allows_partial;
        archive.loan = Some(Arc::new(Loan { archive: archive.clone(), members: self.members.clone(), member }));
        Ok(archive)
    }

    fn is_remote(&self) -> bool {
        self.len() > 1 && self.places().any(|place| !matches!(place, Place::File(_) | Place::Pipe))
    }

    /// How many archives are worked on at once.
    fn lanes(&self) -> usize {
        if self.is_remote() { REMOTE_LANES } else { default_window().min(MAX_LOCAL_LANES) }
    }

    /// Does `work` for a few members at once, and hands the results to `consume` in order.
    pub(crate) fn each<T: Send>(
        &self,
        work: impl Fn(usize) -> Result<T> + Sync,
        consume: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let members = (0..self.len()).map(Ok);
        match self.is_remote() {
            true => map_in_order_waiting(members, self.lanes(), work, consume),
            false => map_in_order(members, self.lanes(), work, consume),
        }
    }
}

/// The collection of one.
impl From<&Archive> for Collection {
    fn from(archive: &Archive) -> Self {
        Self {
            members: [Member::new(archive.place().cloned(), archive.clone().into())].into(),
            is_many: false,
            notices: Arc::default(),
            keys: Arc::default(),
            resources: archive.resources.clone(),
            allows_partial: archive.allows_partial,
        }
    }
}

impl From<&Collection> for Collection {
    fn from(collection: &Collection) -> Self {
        collection.clone()
    }
}

impl Member {
    fn new(place: Option<Place>, kept: OnceLock<Archive>) -> Self {
        Self { place, kept, notices: Mutex::default() }
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let is_read_in_part = self.archive.summary().partial && self.archive.allows_partial;
        let healed = self.archive.healed().into_iter().map(Notice::Healed);
        add_new(&self.members[self.member].notices, healed.chain(is_read_in_part.then_some(Notice::Partial)));
        // Hundreds of objects stay open, and each would keep its last megabytes.
        if self.members.len() > 1 {
            self.archive.object().end_read_ahead();
        }
    }
}

fn locked(notices: &Mutex<Vec<Notice>>) -> std::sync::MutexGuard<'_, Vec<Notice>> {
    notices.lock().unwrap_or_else(PoisonError::into_inner)
}

fn add_new(known: &Mutex<Vec<Notice>>, notices: impl IntoIterator<Item = Notice>) {
    let mut known = locked(known);
    let new: Vec<_> = notices.into_iter().filter(|notice| !known.contains(notice)).collect();
    known.extend(new);
}

#[cfg(test)]
mod tests {
    use std::ops::Range;
    use std::sync::atomic::{AtomicBool, Ordering};

    use bytes::Bytes;
    use permafrost_store::Object;

    use super::*;
    use crate::{FreezeOptions, Query, freeze};

    /// Tells whether it holds what was read ahead.
    struct Hoarder(Bytes, AtomicBool);

    impl Object for Hoarder {
        fn size(&self) -> u64 {
            self.0.size()
        }

        fn fetch(&self, range: Range<u64>) -> Result<Bytes> {
            self.0.fetch(range)
        }

        fn read_ahead(&self, _: &[Range<u64>]) {
            self.1.store(true, Ordering::Relaxed);
        }

        fn end_read_ahead(&self) {
            self.1.store(false, Ordering::Relaxed);
        }
    }

    #[test]
    fn an_archive_that_stays_open_keeps_nothing_that_was_read_ahead() -> Result<()> {
        let folder = tempfile::tempdir()?;
        let [source, path] = ["a.csv", "a.permafrost"].map(|name| folder.path().join(name));
        std::fs::write(&source, "v\n1\n")?;
        freeze(vec![Place::from(&source).into()], &Place::from(&path), &FreezeOptions::default())?;
        let object = Arc::new(Hoarder(std::fs::read(path)?.into(), AtomicBool::default()));
        let archive = Archive::from_object(object.clone(), &Keys::default())?;
        let members = [(); 2].map(|()| Member::new(None, archive.clone().into())).into();
        let both = Collection { members, ..Collection::from(&archive) };

        assert_eq!(both.table(None)?.scan(&Query::default())?.batches().count(), 2);
        assert!(!object.1.load(Ordering::Relaxed));
        Ok(())
    }
}
