//! Changes what an archive says about itself.

use permafrost_io::v2::Reseal;
use permafrost_model::{Labels, Result};

use super::rewrite::{lock, reseal};
use crate::{FileKind, Keys, Notice, OperationError, Place, Resources, retention};

/// The labels to change. Those that are `None` stay.
#[derive(Clone, Debug, Default)]
pub struct LabelOptions {
    /// The new comment. An empty one is none.
    pub comment: Option<String>,
    /// For how many days after it was stored each file is to be kept. 0 states no retention.
    pub retention_days: Option<u32>,
    /// Allows a stated retention to be shortened, or taken back.
    pub despite_retention: bool,
    /// These open the archive. It keeps all its key slots.
    pub keys: Keys,
}

/// What [`label`] did.
#[derive(Debug)]
#[non_exhaustive]
pub struct LabelReport {
    /// The labels that the archive has now.
    pub labels: Labels,
    /// Whether it had others.
    pub has_changed: bool,
    /// What the user should hear.
    pub notices: Vec<Notice>,
}

/// Changes the comment or the retention of an archive in format 2, in one step, and leaves no trace of the old ones.
pub fn label(place: &Place, options: &LabelOptions) -> Result<LabelReport> {
    let (file, archive) = lock(place, &options.keys, &Resources::default())?;
    let archive = archive.allow_partial();
    archive.check_readable()?;
    let copy = archive.container().format_2("labelled").and_then(Reseal::of).map_err(|error| archive.locate(error))?;
    let old = archive.summary().labels.clone().unwrap_or_default();
    let labels = Labels {
        comment: options.comment.clone().unwrap_or_else(|| old.comment.clone()),
        retention_days: options.retention_days.unwrap_or(old.retention_days),
        ..old.clone()
    };
    if labels == old {
        return Ok(LabelReport { labels, has_changed: false, notices: Vec::new() });
    }
    // With no retention stated nothing expires, but nothing is guarded from erasure either.
    if labels.retention_days < old.retention_days && !options.despite_retention {
        return Err(archive.locate(OperationError::ShortensRetention { days: old.retention_days }));
    }
    let mut count = 0;
    if labels.retention_days != old.retention_days {
        let now = retention::now()?;
        let files = archive.files()?.filter(|file| file.kind != FileKind::Folder);
        count = files.filter(|file| retention::has_expired(retention::end(&labels, Some(file.stored)), now)).count();
    }
    let (_, mut notices) = reseal(&file, &archive, &copy.with_labels(labels.clone()))?.commit()?;
    notices.extend((count > 0).then_some(Notice::FilesExpired { count }));
    Ok(LabelReport { labels, has_changed: true, notices })
}
