//! The tier that an object is in, as each cloud tells it.

use object_store::GetOptions;

use super::bucket::Location;
use super::reply::Reply;
use super::{Availability, CloudError};
use crate::{Listed, Scheme};

/// Where an object is kept.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tier {
    /// The service's own name for it, such as `DEEP_ARCHIVE` or `Cool`, if it gives one.
    pub class: Option<String>,
    /// Whether the object can be read.
    pub availability: Availability,
}

impl Tier {
    fn of(scheme: Scheme, reply: &Reply) -> Self {
        let (class, availability) = match scheme {
            // S3 names every class but this one.
            Scheme::S3 => (reply.header("x-amz-storage-class").or(Some("STANDARD")), Availability::of(reply)),
            Scheme::Azure => match (reply.header("x-ms-access-tier"), reply.header("x-ms-archive-status")) {
                (class, Some(_)) => (class, Availability::Restoring),
                (class @ Some("Archive"), None) => (class, Availability::Cold),
                (class, None) => (class, Availability::Warm),
            },
            Scheme::Google | Scheme::Web => (reply.header("x-goog-storage-class"), Availability::Warm),
        };
        Self { class: class.map(str::to_owned), availability }
    }
}

pub fn describe(location: &Location) -> Result<(Listed, Tier), CloudError> {
    let path = location.path()?;
    let answer = location.ask(|bucket| {
        let (path, options) = (path.clone(), GetOptions { head: true, ..GetOptions::default() });
        async move { Ok(bucket.store().get_opts(&path, options).await?.meta) }
    })?;
    let meta = answer.outcome?;
    let (key, modified) = (location.url.key().to_owned(), meta.last_modified.timestamp());
    let tier = Tier::of(location.scheme, &answer.reply.ok_or(CloudError::NotFound)?);
    Ok((Listed { key, size: meta.size, modified, tag: meta.e_tag }, tier))
}
