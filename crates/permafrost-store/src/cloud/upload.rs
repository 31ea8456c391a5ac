//! Writes an object in parts, so that it appears whole or not at all.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, Weak};

use http::HeaderValue;
use http::header::{AUTHORIZATION, IF_NONE_MATCH};
use object_store::azure::{AzureAuthorizer, AzureCredential};
use object_store::client::HttpRequest;
use object_store::path::Path;
use object_store::{Attribute, Attributes, MultipartUpload, PutMode, PutMultipartOptions, PutOptions, PutPayload};
use permafrost_model::{Error, Result};

use super::CloudError;
use super::bucket::{Answer, Bucket, Location};
use super::service::random_number;
use super::session::{Task, lock};
use super::transport::Amendment;
use crate::{Overwrite, Scheme, Sink};

const MIB: u64 = 1 << 20;
const FIRST_PART_MIB: u64 = 8;
/// The length is not known ahead, so parts double after this many: memory stays near a thousandth of the object.
const PARTS_PER_SIZE: u64 = 1000;
/// Parts in flight stay within this, but for one that is larger.
const IN_FLIGHT_LEN: u64 = 32 * MIB;
/// The metadata by which an upload knows its own object, when the answer to its last request was lost.
const MARK: Attribute = Attribute::Metadata(std::borrow::Cow::Borrowed("permafrostupload"));

static UNFINISHED: Mutex<Vec<Weak<Parts>>> = Mutex::new(Vec::new());

/// Aborts every upload of this process, for a program that is about to die of a signal.
pub fn abort_uploads() {
    let unfinished = std::mem::take(&mut *lock(&UNFINISHED));
    unfinished.iter().filter_map(Weak::upgrade).for_each(|parts| parts.abort());
}

/// The largest part in MiB, and the most parts.
fn limits(scheme: Scheme) -> (u64, u64) {
    if scheme == Scheme::Azure { (4000, 50_000) } else { (5120, 10_000) }
}

fn part_len(scheme: Scheme, first_mib: u64, index: u64) -> u64 {
    (first_mib << (index / PARTS_PER_SIZE).min(16)).min(limits(scheme).0) * MIB
}

/// Each service's own spelling of a tier's name.
fn class_name(scheme: Scheme, class: &str) -> Result<String, CloudError> {
    let mut name = class.to_ascii_uppercase().replace('-', "_");
    if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        return Err(CloudError::setting("the storage class", "must be a name, such as DEEP_ARCHIVE or Cool"));
    }
    if scheme == Scheme::Azure {
        name[1..].make_ascii_lowercase();
    }
    Ok(name)
}

/// A multipart upload that the service knows of, until it is completed or aborted.
struct Parts {
    location: Location,
    upload: Arc<tokio::sync::Mutex<Option<Box<dyn MultipartUpload>>>>,
}

impl Parts {
    fn abort(&self) {
        let upload = self.upload.clone();
        let abort = async move {
            let mut upload = upload.lock().await;
            match upload.take() {
                Some(mut upload) => upload.abort().await,
                None => Ok(()),
            }
        };
        // The failure that led here is the one to report.
        self.location.spawn(abort).wait().ok();
    }
}

impl Drop for Parts {
    fn drop(&mut self) {
        self.abort();
    }
}

pub struct Upload {
    location: Location,
    path: Path,
    overwrite: Overwrite,
    attributes: Attributes,
    first_part_mib: u64,
    /// The part being filled, and its position.
    pending: Vec<u8>,
    index: u64,
    /// Declared before `parts`, so that they stop before the upload is aborted.
    in_flight: VecDeque<Task<Answer<()>>>,
    parts: Option<Arc<Parts>>,
    /// Once a part is lost, the object must never be completed.
    failure: Option<CloudError>,
}

impl Upload {
    pub fn begin(location: Location, overwrite: Overwrite) -> Result<Self, CloudError> {
        if location.scheme == Scheme::Web {
            return Err(CloudError::WebIsReadOnly);
        }
        let mut attributes = Attributes::from_iter([(MARK, format!("{:016x}", random_number()?))]);
        if let Some(class) = location.url.storage_class() {
            attributes.insert(Attribute::StorageClass, class_name(location.scheme, class)?.into());
        }
        let first_part_mib =
            location.session.environment.number("PERMAFROST_PART_MIB", 5..=5120)?.unwrap_or(FIRST_PART_MIB);
        let (path, pending, in_flight) = (location.path()?, Vec::new(), VecDeque::new());
        let (index, parts, failure) = (0, None, None);
        let upload =
            Self { location, path, overwrite, attributes, first_part_mib, pending, index, in_flight, parts, failure };
        upload.check_name_is_free()?;
        Ok(upload)
    }

    /// Also finds a bucket's region, and missing credentials, before any work is done.
    fn check_name_is_free(&self) -> Result<(), CloudError> {
        match self.location.head() {
            Ok(Some(_)) if self.overwrite == Overwrite::No => Err(CloudError::Exists),
            // A writer need not have the right to read.
            Ok(_) | Err(CloudError::Denied { .. }) => Ok(()),
            Err(error) => Err(error),
        }
    }

    fn part_len(&self) -> usize {
        part_len(self.location.scheme, self.first_part_mib, self.index) as usize
    }

    fn parts(&mut self) -> Result<Arc<Parts>, CloudError> {
        if let Some(parts) = &self.parts {
            return Ok(parts.clone());
        }
        let answer = self.location.ask(|bucket| {
            let (path, options) = (self.path.clone(), PutMultipartOptions::from(self.attributes.clone()));
            async move { bucket.store().put_multipart_opts(&path, options).await }
        })?;
        let upload = Arc::new(Some(answer.outcome?).into());
        let parts = Arc::new(Parts { location: self.location.clone(), upload });
        let mut unfinished = lock(&UNFINISHED);
        unfinished.retain(|parts| parts.strong_count() > 0);
        unfinished.push(Arc::downgrade(&parts));
        Ok(self.parts.insert(parts).clone())
    }

    fn send_part(&mut self) -> Result<(), CloudError> {
        if self.index == limits(self.location.scheme).1 {
            return Err(CloudError::TooManyParts);
        }
        self.wait_until((IN_FLIGHT_LEN as usize / self.part_len()).saturating_sub(1))?;
        let (parts, payload) = (self.parts()?, PutPayload::from(std::mem::take(&mut self.pending)));
        // Parts are numbered in the order of this call. The lock is taken only by an abort.
        let part = parts.upload.try_lock().ok().and_then(|mut upload| Some(upload.as_mut()?.put_part(payload)));
        self.in_flight.push_back(self.location.spawn(part.ok_or_else(aborted)?));
        self.index += 1;
        Ok(())
    }

    fn wait_until(&mut self, left: usize) -> Result<(), CloudError> {
        let oldest = self.in_flight.drain(..self.in_flight.len().saturating_sub(left));
        oldest.into_iter().try_for_each(|part| part.wait()?.outcome)
    }

    fn put_whole(&mut self) -> Result<(), CloudError> {
        let payload = PutPayload::from(std::mem::take(&mut self.pending));
        let mode = if self.overwrite == Overwrite::No { PutMode::Create } else { PutMode::Overwrite };
        let options = PutOptions { mode, attributes: self.attributes.clone(), ..PutOptions::default() };
        let answer = self.location.ask(|bucket| {
            let (path, payload, options) = (self.path.clone(), payload.clone(), options.clone());
            async move { bucket.store().put_opts(&path, payload, options).await }
        })?;
        self.settle(answer)
    }

    fn complete(&mut self) -> Result<(), CloudError> {
        self.send_part()?;
        self.wait_until(0)?;
        let (upload, condition) = (self.parts()?.upload.clone(), self.condition()?);
        let complete = async move {
            let mut upload = upload.lock().await;
            upload.as_mut().ok_or_else(aborted)?.complete().await?;
            *upload = None;
            Ok(())
        };
        self.settle(self.location.amended(condition).spawn(complete).wait()?)
    }

    /// Makes the completing request fail if the name is taken, which the library offers only for single requests.
    fn condition(&self) -> Result<Option<Amendment>, CloudError> {
        if self.overwrite == Overwrite::Yes {
            return Ok(None);
        }
        // Google takes no condition on a multipart upload, and some stores that copy S3 ignore it.
        self.check_name_is_free()?;
        let shared_key = match &*self.location.bucket() {
            Bucket::Azure { store, account } => {
                let credentials = store.credentials().clone();
                let credential = self.location.spawn(async move { credentials.get_credential().await });
                let credential = credential.wait()?.outcome?;
                matches!(*credential, AzureCredential::AccessKey(_)).then(|| (credential, account.clone()))
            }
            Bucket::S3 { .. } => None,
            Bucket::Google(_) | Bucket::Web(_) => return Ok(None),
        };
        Ok(Some(Arc::new(move |request: &mut HttpRequest| {
            let query = request.uri().query().unwrap_or_default();
            if !query.contains("uploadId=") && !query.contains("comp=blocklist") {
                return Ok(());
            }
            request.headers_mut().insert(IF_NONE_MATCH, HeaderValue::from_static("*"));
            // Of all the signatures, only this one must cover the condition.
            let Some((credential, account)) = &shared_key else { return Ok(()) };
            request.headers_mut().remove(AUTHORIZATION);
            AzureAuthorizer::new(credential, account).try_authorize(request)
        })))
    }

    /// A last request that failed may be the repeat of one that worked.
    fn settle<T>(&self, answer: Answer<T>) -> Result<(), CloudError> {
        let is_taken = answer.has_status(http::StatusCode::PRECONDITION_FAILED);
        let Err(error) = answer.outcome else { return Ok(()) };
        match (self.location.head(), self.overwrite) {
            (Ok(Some((stored, _))), _) if stored.get(&MARK) == self.attributes.get(&MARK) => Ok(()),
            (found, Overwrite::No) if is_taken || matches!(found, Ok(Some(_))) => Err(CloudError::Exists),
            _ => Err(error),
        }
    }

    fn unless_failed(&mut self, step: fn(&mut Self) -> Result<(), CloudError>) -> Result<()> {
        self.failure = self.failure.take().or_else(|| step(self).err());
        self.failure.clone().map_or(Ok(()), |error| Err(Error::from(error).at(&self.location.url)))
    }
}

fn aborted() -> CloudError {
    CloudError::Other("the upload was aborted".into())
}

impl Write for Upload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // A full part waits for a byte more, so that the last part is never empty.
        if !bytes.is_empty() && self.pending.len() == self.part_len() {
            self.unless_failed(Self::send_part)?;
            self.pending.try_reserve_exact(self.part_len())?;
        }
        self.pending.write(&bytes[..bytes.len().min(self.part_len() - self.pending.len())])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Sink for Upload {
    fn commit(mut self: Box<Self>) -> Result<()> {
        let finish = if self.index == 0 { Self::put_whole } else { Self::complete };
        self.unless_failed(finish)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn largest_object_tib(scheme: Scheme, first_mib: u64) -> f64 {
        (0..limits(scheme).1).map(|index| part_len(scheme, first_mib, index)).sum::<u64>() as f64 / (1_u64 << 40) as f64
    }

    #[test]
    fn parts_grow_to_hold_the_largest_objects() {
        assert!(largest_object_tib(Scheme::Google, FIRST_PART_MIB) > 7.8);
        assert!(largest_object_tib(Scheme::Azure, FIRST_PART_MIB) > 160.0);
        assert!(largest_object_tib(Scheme::S3, 5120) > 48.8);
        assert!(largest_object_tib(Scheme::Azure, 5120) > 190.7);
    }

    #[test]
    fn a_class_is_spelled_as_its_service_wants() {
        assert_eq!(class_name(Scheme::S3, "deep-archive").unwrap(), "DEEP_ARCHIVE");
        assert_eq!(class_name(Scheme::Azure, "COOL").unwrap(), "Cool");
        assert!(class_name(Scheme::S3, "a\r\nx-amz-acl: public-read").is_err());
    }
}
