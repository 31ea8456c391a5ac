//! How long a file is to be kept. All times are seconds since 1970, in UTC.

use permafrost_model::{Labels, Result};
use web_time::{SystemTime, UNIX_EPOCH};

use crate::OperationError;
use crate::audit::date;
use crate::notice::first_of;

const SECONDS_PER_DAY: i64 = 86_400;

/// Until when to keep a file that was `stored` then, or else with its archive. `None` is for ever.
pub fn end(labels: &Labels, stored: Option<i64>) -> Option<i64> {
    let seconds = i64::from(labels.retention_days) * SECONDS_PER_DAY;
    (seconds > 0).then(|| stored.unwrap_or(labels.created).saturating_add(seconds))
}

/// Whether a retention with this [`end`] has run out by `time`.
pub fn has_expired(end: Option<i64>, time: i64) -> bool {
    end.is_some_and(|end| end <= time)
}

/// The [`end`], if it is yet to come at `time`.
pub(crate) fn end_after(labels: &Labels, stored: i64, time: i64) -> Option<i64> {
    end(labels, Some(stored)).filter(|&end| !has_expired(Some(end), time))
}

/// Fails if there is any of these paths, each with the end of its retention.
pub(crate) fn refuse_retained<'a>(files: impl Iterator<Item = (&'a str, i64)>) -> Result<(), OperationError> {
    let files = Vec::from_iter(files);
    let Some((first, _)) = files.first() else { return Ok(()) };
    let until = files.iter().map(|&(_, end)| end).max().and_then(date).unwrap_or_else(|| "further notice".into());
    Err(OperationError::Retained { files: first_of(files.len(), first), until })
}

/// The clock by which files are stored and expire: `SOURCE_DATE_EPOCH` if that is set, and else the present.
pub fn now() -> Result<i64> {
    match std::env::var("SOURCE_DATE_EPOCH") {
        Ok(epoch) if !epoch.is_empty() => Ok(epoch.parse().map_err(|_| OperationError::BadEpoch(epoch))?),
        _ => Ok(SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs() as i64)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_expires_at_the_end_of_its_own_days() {
        let labels = Labels { created: 100, retention_days: 1, ..Labels::default() };
        assert_eq!([None, Some(7)].map(|stored| end(&labels, stored)), [Some(86_500), Some(86_407)]);
        assert_eq!([86_499, 86_500].map(|time| has_expired(end(&labels, None), time)), [false, true]);
        assert!(!has_expired(end(&Labels::default(), Some(7)), i64::MAX));
    }
}
