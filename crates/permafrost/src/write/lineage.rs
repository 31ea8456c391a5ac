//! The labels of an archive whose rows may come from other archives, which never shortens how long they are kept.

use permafrost_model::{Erasure, Labels, Quant, Result};

use crate::retention;

/// What an archive's inputs hand on to it.
#[derive(Clone, Debug)]
pub(crate) struct Lineage {
    /// When the rows of plain files are stored.
    pub(super) now: i64,
    /// The creation time, which is that of the first input if it is an archive.
    pub(super) created: i64,
    /// When the newest rows so far were stored.
    newest: Option<i64>,
    comments: Vec<String>,
    retention_days: Option<u32>,
    /// Whether the first labels are those of an archive that grows.
    is_append: bool,
    quant: Quant,
    erasures: Vec<Erasure>,
}

impl Lineage {
    /// With no time given, it is `SOURCE_DATE_EPOCH` or the present.
    pub(super) fn new(given: Option<i64>, first: Option<&Labels>) -> Result<Self> {
        let now = given.map_or_else(retention::now, Ok)?;
        let created = given.or(first.map(|labels| labels.created)).unwrap_or(now);
        Ok(Self {
            now,
            created,
            newest: None,
            comments: Vec::new(),
            retention_days: None,
            is_append: false,
            quant: Quant::None,
            erasures: Vec::new(),
        })
    }

    /// For an append to an archive with these labels.
    pub(super) fn of_append(given: Option<i64>, own: &Labels) -> Result<Self> {
        let mut lineage = Self { created: own.created, is_append: true, ..Self::new(given, None)? };
        lineage.inherit(own);
        Ok(lineage)
    }

    pub(super) fn inherit(&mut self, labels: &Labels) {
        if !labels.comment.is_empty() && !self.comments.contains(&labels.comment) {
            self.comments.push(labels.comment.clone());
        }
        let longer = |known: u32| match (known, labels.retention_days) {
            // What has no period of its own takes that of the archive it is added to, as a plain file does.
            (known, 0) if self.is_append => known,
            // 0 days is for ever, and so the longest.
            (0, _) | (_, 0) => 0,
            (known, days) => known.max(days),
        };
        self.retention_days = Some(self.retention_days.map_or(labels.retention_days, longer));
        self.quant = self.quant.max(labels.quant);
        // An archive is met once for each of its tables.
        if !self.erasures.windows(labels.erasures.len().max(1)).any(|known| known == labels.erasures) {
            self.erasures.extend(&labels.erasures);
        }
        self.note_stored(labels.created);
    }

    pub(super) fn note_stored(&mut self, time: i64) {
        self.newest = self.newest.max(Some(time));
    }

    /// The labels, where the user gave only some. A container with no date for each source takes that of its newest
    /// rows, since retention counts from there.
    pub(super) fn labels(&self, comment: Option<&str>, days: Option<u32>, quant: Quant, dates_sources: bool) -> Labels {
        let retention_days = days.or(self.retention_days).unwrap_or(0);
        let newest = self.newest.filter(|_| !dates_sources && retention_days > 0);
        Labels {
            created: newest.map_or(self.created, |newest| newest.max(self.created)),
            comment: comment.map_or_else(|| self.comments.join("; "), str::to_owned),
            retention_days,
            quant: quant.max(self.quant),
            erasures: self.erasures.clone(),
        }
    }
}
