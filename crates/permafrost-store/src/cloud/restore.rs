//! Brings objects back from S3's cold tiers.

use std::time::Duration;

use chrono::DateTime;
use http::Method;
use object_store::signer::{SignedUrlOptions, Signer as _};

use super::bucket::{Bucket, Location};
use super::reply::Reply;
use super::service::{Caller, Signer};
use super::{CloudError, aws};

const DEFAULT_DAYS: u32 = 7;
const SIGNATURE_SPAN: Duration = Duration::from_secs(15 * 60);
const COLD_CLASSES: [&str; 2] = ["GLACIER", "DEEP_ARCHIVE"];
/// Present where Intelligent-Tiering has moved an object to one of its cold tiers.
const ARCHIVE_STATUS: &str = "x-amz-archive-status";

/// How soon a cold object comes back. Faster costs more.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Retrieval {
    /// Within minutes. Deep Archive does not offer it.
    Expedited,
    /// Within 5 hours, or 12 from Deep Archive.
    #[default]
    Standard,
    /// Within 12 hours, or 48 from Deep Archive.
    Bulk,
}

impl Retrieval {
    /// The name that S3 uses.
    pub fn name(self) -> &'static str {
        match self {
            Self::Expedited => "Expedited",
            Self::Standard => "Standard",
            Self::Bulk => "Bulk",
        }
    }
}

/// What to ask S3 for.
#[derive(Clone, Debug, Default)]
pub struct RestoreRequest {
    /// How long the readable copy stays: by default, 7 days. If given, it also renews a copy that is there already.
    pub days: Option<u32>,
    /// How soon it is wanted: by default, at the standard speed. If given, it also speeds up a slower restore.
    pub retrieval: Option<Retrieval>,
}

/// Whether an object can be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Availability {
    /// It is in no cold tier.
    Warm,
    /// It cannot be read, and no restore has been asked for.
    Cold,
    /// A restore is under way.
    Restoring,
    /// A copy can be read.
    Restored {
        /// When the copy goes, in seconds since 1970.
        until: Option<i64>,
    },
}

impl Availability {
    pub(super) fn of(reply: &Reply) -> Self {
        let is_cold = reply.header("x-amz-storage-class").is_some_and(|class| COLD_CLASSES.contains(&class));
        match reply.header("x-amz-restore") {
            Some(state) if state.contains(r#"ongoing-request="true""#) => Self::Restoring,
            Some(state) => {
                let date = state.split_once(r#"expiry-date=""#).and_then(|(_, rest)| rest.split('"').next());
                let until = date.and_then(|date| DateTime::parse_from_rfc2822(date).ok());
                Self::Restored { until: until.map(|date| date.timestamp()) }
            }
            None if is_cold || reply.header(ARCHIVE_STATUS).is_some() => Self::Cold,
            None => Self::Warm,
        }
    }
}

fn describe(location: &Location) -> Result<Reply, CloudError> {
    if location.scheme != crate::Scheme::S3 {
        return Err(CloudError::RestoreNeedsS3);
    }
    location.head()?.and_then(|(_, reply)| reply).ok_or(CloudError::NotFound)
}

pub fn availability(location: &Location) -> Result<Availability, CloudError> {
    Ok(Availability::of(&describe(location)?))
}

pub fn request(location: &Location, request: &RestoreRequest) -> Result<Availability, CloudError> {
    let described = describe(location)?;
    match Availability::of(&described) {
        Availability::Cold => {}
        Availability::Restored { .. } if request.days.is_some() => {}
        // S3 does not tell at which speed it is restoring, but takes a faster one and refuses any other.
        Availability::Restoring if request.retrieval.is_some_and(|speed| speed != Retrieval::Bulk) => {}
        state => return Ok(state),
    }
    // Intelligent-Tiering moves the object itself, and refuses a number of days.
    let days = match described.header(ARCHIVE_STATUS) {
        Some(_) => String::new(),
        None => format!("<Days>{}</Days>", request.days.unwrap_or(DEFAULT_DAYS)),
    };
    let body = format!(
        "<RestoreRequest xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\">{days}\
         <GlacierJobParameters><Tier>{}</Tier></GlacierJobParameters></RestoreRequest>",
        request.retrieval.unwrap_or_default().name()
    );
    let (bucket, path, session) = (location.bucket(), location.path()?, &location.session);
    let sign = async move {
        let Bucket::S3 { store, .. } = &*bucket else { return Err(CloudError::RestoreNeedsS3.into()) };
        let options = SignedUrlOptions::default().with_query([("restore", "")]);
        store.signed_url_opts(Method::POST, &path, SIGNATURE_SPAN, &options).await
    };
    let url = location.spawn(sign).wait()?.outcome?;
    let options = aws::Settings::load(&session.environment)?.client_options(Some(url.as_str()))?;
    let caller = Caller::new(url.as_str(), Signer::Presigned, &options, &session.network);
    let response = session.spawn(caller.post("", &[("content-type", "application/xml")], body.into())).wait()?;
    if response.code() != "RestoreAlreadyInProgress" {
        response.into_body()?;
    }
    availability(location).map(|state| if state == Availability::Cold { Availability::Restoring } else { state })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headers_tell_the_state() {
        let cases: [(&[(&str, &str)], _); 5] = [
            (&[("x-amz-storage-class", "GLACIER_IR")], Availability::Warm),
            (&[("x-amz-storage-class", "DEEP_ARCHIVE")], Availability::Cold),
            (&[(ARCHIVE_STATUS, "ARCHIVE_ACCESS")], Availability::Cold),
            (&[("x-amz-restore", r#"ongoing-request="true""#)], Availability::Restoring),
            (
                &[("x-amz-restore", r#"ongoing-request="false", expiry-date="Fri, 02 Jan 1970 00:00:00 GMT""#)],
                Availability::Restored { until: Some(86_400) },
            ),
        ];
        for (headers, state) in cases {
            let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
            let reply = Reply { host: String::new(), status: http::StatusCode::OK, headers, code: String::new() };
            assert_eq!(Availability::of(&reply), state);
        }
    }
}
