//! Gets AWS credentials when they are first needed, and again before they expire.

use std::fmt;
use std::process::{Command, Stdio};
use std::sync::Arc;

use async_trait::async_trait;
use chrono::{DateTime, TimeDelta, Utc};
use object_store::aws::{AmazonS3Builder, AwsCredential, AwsCredentialProvider};
use object_store::{CredentialProvider, StaticCredentialProvider};
use tokio::sync::Mutex;

use super::Settings;
use super::source::Source;
use crate::cloud::CloudError;
use crate::cloud::environment::Environment;
use crate::cloud::reply::xml_text;
use crate::cloud::transport::Network;

/// Credentials are renewed this long before they end, as a request may be retried for a while.
const MARGIN: TimeDelta = TimeDelta::minutes(5);
/// Keys that state no end are looked up again after this long, since other programs rewrite the files.
const REREAD: TimeDelta = TimeDelta::minutes(5);

pub fn credentials(environment: &Environment, network: &Network) -> AwsCredentialProvider {
    Arc::new(Chain { environment: environment.clone(), network: network.clone(), lease: Mutex::default() })
}

struct Chain {
    environment: Environment,
    network: Network,
    lease: Mutex<Option<Lease>>,
}

struct Lease {
    provider: AwsCredentialProvider,
    renew_at: DateTime<Utc>,
}

impl Lease {
    fn of(credential: AwsCredential, expiry: Option<&str>) -> Self {
        let expiry = expiry.and_then(|text| DateTime::parse_from_rfc3339(text).ok());
        let renew_at = expiry.map_or(Utc::now() + REREAD, |expiry| expiry.to_utc() - MARGIN);
        Self { provider: Arc::new(StaticCredentialProvider::new(credential)), renew_at }
    }

    /// STS and credential programs use the same names.
    fn of_fields(field: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let (key_id, secret_key) = (field("AccessKeyId")?, field("SecretAccessKey")?);
        Some(Self::of(
            AwsCredential { key_id, secret_key, token: field("SessionToken") },
            field("Expiration").as_deref(),
        ))
    }
}

impl Chain {
    async fn obtain(&self, settings: &Settings, source: Source) -> Result<Lease, CloudError> {
        match source {
            Source::Keys { id, secret, token } => {
                Ok(Lease::of(AwsCredential { key_id: id, secret_key: secret, token }, None))
            }
            Source::Process(words) => {
                let output = tokio::task::spawn_blocking(move || run(&words)).await.map_err(CloudError::other)?;
                let problem =
                    |problem| CloudError::setting(format!("AWS profile {:?}", settings.profile_name()), problem);
                output.map_err(|why| problem(format!("gets its credentials from a program, which {why}")))
            }
            Source::Role { base, parameters } => {
                let base = Box::pin(self.obtain(settings, *base)).await?.provider;
                let region = settings.region(None)?.or(Some("us-east-1"));
                let form = url::form_urlencoded::Serializer::new("Action=AssumeRole&Version=2011-06-15".to_owned())
                    .extend_pairs(parameters)
                    .finish();
                let headers = [("content-type", "application/x-www-form-urlencoded")];
                let response = settings.caller("sts", region, base, &self.network)?.post("/", &headers, form.into());
                let xml = response.await?.into_body()?;
                Lease::of_fields(|name| xml_text(&xml, name))
                    .ok_or_else(|| CloudError::Other("STS gave no keys".into()))
            }
            Source::Library(options) => {
                // The library hands out its providers only as part of a client for some bucket. They renew themselves.
                let builder = AmazonS3Builder::new()
                    .with_bucket_name("unused")
                    .with_client_options(settings.client_options(None)?)
                    .with_retry(self.network.retry.clone())
                    .with_http_connector(self.network.clone());
                let store = options.into_iter().fold(builder, |builder, (key, value)| builder.with_config(key, value));
                let provider = store.build().map_err(CloudError::other)?.credentials().clone();
                Ok(Lease { provider, renew_at: DateTime::<Utc>::MAX_UTC })
            }
        }
    }
}

/// The program may talk to the user on standard error. Its output is never shown.
fn run(words: &[String]) -> Result<Lease, String> {
    let output = Command::new(&words[0]).args(&words[1..]).stdin(Stdio::null()).stderr(Stdio::inherit()).output();
    let output = output.map_err(|cause| format!("cannot be run: {}: {cause}", words[0]))?;
    if !output.status.success() {
        return Err(format!("failed ({}); a login may have expired", output.status));
    }
    let json: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    Lease::of_fields(|name| Some(json[name].as_str()?.to_owned())).ok_or_else(|| "printed none".into())
}

#[async_trait]
impl CredentialProvider for Chain {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let mut lease = self.lease.lock().await;
        let current = match lease.take().filter(|lease| Utc::now() < lease.renew_at) {
            Some(current) => current,
            None => {
                let settings = Settings::load(&self.environment)?;
                self.obtain(&settings, Source::choose(&settings)?).await?
            }
        };
        lease.insert(current).provider.get_credential().await
    }
}

impl fmt::Debug for Chain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Chain").finish_non_exhaustive()
    }
}
