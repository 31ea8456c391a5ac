//! Object stores and web servers, behind blocking calls.
//!
//! Endpoints and credentials come from the environment and from each cloud's own files.

mod aws;
mod azure;
mod bucket;
mod download;
mod environment;
mod error;
mod google;
mod headers;
mod listing;
mod read_ahead;
mod remote;
mod reply;
mod resend;
mod restore;
mod service;
mod session;
mod tier;
mod transport;
mod upload;

use std::io::Read;
use std::sync::Arc;

use permafrost_model::{Error, Result};

use self::bucket::Location;
use self::download::Download;
pub use self::error::CloudError;
use self::remote::RemoteObject;
pub use self::restore::{Availability, RestoreRequest, Retrieval};
pub use self::service::{Response, Service};
pub use self::tier::Tier;
use self::upload::Upload;
pub use self::upload::abort_uploads;
use crate::{Listed, Object, Overwrite, Sink, Url};

impl Url {
    /// Opens it for reading by range, with one request. `None` where no range of it is served: [`download`](Self::download) it.
    ///
    /// Every later read is of this very version of the object, or fails.
    pub fn open(&self) -> Result<Option<Arc<dyn Object>>> {
        Ok(self.locate(RemoteObject::open)?.map(|object| Arc::new(object) as _))
    }

    /// Reads it from front to back, in one request.
    pub fn download(&self) -> Result<Box<dyn Read + Send>> {
        Ok(Box::new(self.locate(Download::begin)?))
    }

    /// Starts an object that appears when the sink is committed. Dropping the sink aborts the upload.
    pub fn create(&self, overwrite: Overwrite) -> Result<Box<dyn Sink>> {
        Ok(Box::new(self.locate(|location| Upload::begin(location, overwrite))?))
    }

    /// Whether there is an object of just this name.
    pub fn exists(&self) -> Result<bool> {
        Ok(!self.is_folder() && self.locate(|location| location.head())?.is_some())
    }

    /// Every object in the folder that it names, at any depth, in order.
    pub fn list(&self) -> Result<Vec<Self>> {
        self.join("").list_prefixed()
    }

    /// Every object whose key starts with this one's, in order.
    pub fn list_prefixed(&self) -> Result<Vec<Self>> {
        let objects = self.locate(|location| listing::objects(&location))?;
        let files = objects.iter().filter(|object| object.size > 0 || !object.key.ends_with('/'));
        Ok(files.map(|object| self.with_key(&object.key)).collect())
    }

    /// Every object in the folder that it names, with the marks of folders, in order.
    pub fn describe_folder(&self) -> Result<Vec<Listed>> {
        self.join("").locate(|location| listing::objects(&location))
    }

    /// An object's length, date, tag and tier, which its store tells with one request even while it is cold.
    pub fn describe(&self) -> Result<(Listed, Tier)> {
        self.locate(|location| tier::describe(&location))
    }

    /// Whether an object in S3 can be read now.
    pub fn availability(&self) -> Result<Availability> {
        self.locate(|location| restore::availability(&location))
    }

    /// Asks S3 to make a cold object readable, or to be quicker about it, and tells its state then.
    pub fn restore(&self, request: &RestoreRequest) -> Result<Availability> {
        self.locate(|location| restore::request(&location, request))
    }

    fn locate<T>(&self, act: impl FnOnce(Location) -> Result<T, CloudError>) -> Result<T> {
        Location::of(self, self.scheme()?).and_then(act).map_err(|error| Error::from(error).at(self))
    }
}
