//! The threads that talk to services, and the connections and credentials that calls share.

use std::collections::HashMap;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use object_store::aws::AwsCredentialProvider;
use object_store::gcp::GcpCredentialProvider;
use tokio::runtime::{Builder, Runtime};
use tokio::task::AbortHandle;

use super::bucket::Bucket;
use super::environment::Environment;
use super::transport::Network;
use super::{CloudError, aws, google};
use crate::Scheme;

/// Enough to decrypt and hash what a fast network carries.
const MAX_THREADS: usize = 4;

static CURRENT: Mutex<Option<Arc<Session>>> = Mutex::new(None);

/// Lasts until the environment changes or the process forks.
pub struct Session {
    process: u32,
    /// Never dropped, since that would wait for threads that a forked child lacks.
    runtime: &'static Runtime,
    pub environment: Environment,
    pub network: Network,
    aws: OnceLock<AwsCredentialProvider>,
    google: OnceLock<GcpCredentialProvider>,
    pub buckets: Mutex<HashMap<(Scheme, String), Arc<Bucket>>>,
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Session {
    pub fn current() -> Result<Arc<Self>, CloudError> {
        let (process, environment, mut current) = (std::process::id(), Environment::current(), lock(&CURRENT));
        // A parent's connections are not the child's to close.
        std::mem::forget(current.take_if(|session| session.process != process));
        let runtime = match &*current {
            Some(session) if session.environment == environment => return Ok(session.clone()),
            Some(session) => session.runtime,
            None => start_runtime()?,
        };
        let network = Network::new(&environment)?;
        let (aws, google, buckets) = Default::default();
        Ok(current.insert(Arc::new(Self { process, runtime, environment, network, aws, google, buckets })).clone())
    }

    pub fn aws_credentials(&self) -> AwsCredentialProvider {
        self.aws.get_or_init(|| aws::credentials(&self.environment, &self.network)).clone()
    }

    pub fn google_credentials(&self) -> Result<GcpCredentialProvider, CloudError> {
        match self.google.get() {
            Some(credentials) => Ok(credentials.clone()),
            None => google::credentials(&self.environment, &self.network)
                .map(|credentials| self.google.get_or_init(|| credentials).clone()),
        }
    }

    /// Starts the work on the session's threads, so that the caller may be inside a runtime of its own.
    pub fn spawn<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, CloudError>> + Send + 'static,
    ) -> Task<T> {
        let (sender, outcome) = mpsc::sync_channel(1);
        if self.process != std::process::id() {
            drop(sender.send(Err(CloudError::Other("it was opened before the process forked; open it again".into()))));
            return Task { outcome, running: None };
        }
        Task { outcome, running: Some(self.runtime.spawn(async move { drop(sender.send(work.await)) }).abort_handle()) }
    }
}

fn start_runtime() -> Result<&'static Runtime, CloudError> {
    // This fails only if the program has chosen a provider already, and then that one serves.
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds wherever the rest does")]
    rustls::crypto::ring::default_provider().install_default().ok();
    let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_THREADS));
    let runtime = Builder::new_multi_thread().worker_threads(threads).thread_name("cloud").enable_all().build();
    Ok(Box::leak(Box::new(runtime.map_err(CloudError::other)?)))
}

/// Work under way, which stops when this is dropped.
pub struct Task<T> {
    outcome: Receiver<Result<T, CloudError>>,
    running: Option<AbortHandle>,
}

impl<T> Task<T> {
    pub fn wait(self) -> Result<T, CloudError> {
        self.outcome.recv().map_err(CloudError::other)?
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        self.running.iter().for_each(AbortHandle::abort);
    }
}
