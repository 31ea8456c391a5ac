//! The one way in which an archive of format 2 is written anew, for `compact`, `erase`, `label`, `rekey` and `append`.
//!
//! The archive is locked. Its successor is written beside it, read back, and only then put in its place, in one step.

mod edits;
mod recode;
mod remains;
mod removal;
mod table;

use permafrost_io::v2::Reseal;
use permafrost_model::Result;
use permafrost_store::{Appendable, LockedFile};

pub(super) use self::recode::recode;
pub(super) use self::removal::{DroppedFiles, ErasedRows, Removal};
pub(super) use self::table::entry_of;
use crate::{Archive, Keys, Notice, Place, Resources};

/// An archive that has been written anew and proved. Unless it is committed, it vanishes.
pub(crate) struct Successor {
    pub(super) file: LockedFile,
    pub(super) notices: Vec<Notice>,
}

/// Waits until no other writer has the archive, and opens it.
pub(crate) fn lock(place: &Place, keys: &Keys, resources: &Resources) -> Result<(LockedFile, Archive)> {
    let file = LockedFile::open(place.path()?)?;
    let archive = Archive::open_at(place, file.object()?, keys)?.with_resources(resources.clone());
    Ok((file, archive))
}

/// Copies the blocks of the `old` archive in `file`, where [`recode`] would decode them.
pub(crate) fn reseal(file: &LockedFile, old: &Archive, copy: &Reseal<'_>) -> Result<Successor> {
    let (file, sink) = file.successor()?;
    copy.write(sink).and_then(|()| copy.prove(file.object()?)).map_err(|error| old.locate(error))?;
    Ok(Successor { file, notices: old.healed().into_iter().map(Notice::Healed).collect() })
}

impl Successor {
    /// Puts it in the place of the old archive, whose lock must still be held. Returns its length.
    pub(crate) fn commit(mut self) -> Result<(u64, Vec<Notice>)> {
        let bytes = self.file.object()?.size();
        self.file.promote().map(|()| (bytes, self.notices))
    }
}
