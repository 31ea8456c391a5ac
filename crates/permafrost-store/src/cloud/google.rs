//! Google Cloud Storage, and where Google's credentials are found.

use std::path::PathBuf;
use std::sync::Arc;

use object_store::StaticCredentialProvider;
use object_store::gcp::{GcpCredential, GcpCredentialProvider, GoogleCloudStorageBuilder, GoogleConfigKey};

use super::CloudError;
use super::bucket::Bucket;
use super::environment::Environment;
use super::session::Session;
use super::transport::Network;

const TOKEN_VARIABLES: [&str; 3] = ["CLOUDSDK_AUTH_ACCESS_TOKEN", "GOOGLE_OAUTH_ACCESS_TOKEN", "GOOGLE_BEARER_TOKEN"];
const NO_CREDENTIALS: CloudError = CloudError::NoCredentials {
    cloud: "Google",
    advice: "run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS",
};

fn builder(network: &Network, bucket: &str, endpoint: Option<&str>) -> GoogleCloudStorageBuilder {
    GoogleCloudStorageBuilder::new()
        .with_bucket_name(bucket)
        .with_client_options(Network::options(endpoint))
        .with_retry(network.retry.clone())
        .with_http_connector(network.clone())
}

fn token(bearer: &str) -> GcpCredentialProvider {
    Arc::new(StaticCredentialProvider::new(GcpCredential { bearer: bearer.trim().into() }))
}

pub fn bucket(session: &Session, name: &str) -> Result<Bucket, CloudError> {
    let environment = &session.environment;
    let emulator = environment.get("STORAGE_EMULATOR_HOST");
    let endpoint = emulator.map(|host| if host.contains("://") { host.into() } else { format!("http://{host}") });
    let endpoint = endpoint.as_deref().or(environment.get("GOOGLE_BASE_URL")).map(|url| url.trim_end_matches('/'));
    // An emulator gets only credentials that were named for this run, never the user's own login.
    let is_named = environment.first(&TOKEN_VARIABLES).or(environment.get("GOOGLE_APPLICATION_CREDENTIALS")).is_some();
    let is_anonymous = environment.is_on("GOOGLE_SKIP_SIGNATURE") || (emulator.is_some() && !is_named);
    let credentials = if is_anonymous { token("") } else { session.google_credentials()? };
    let builder = builder(&session.network, name, endpoint).with_credentials(credentials);
    let builder = endpoint.into_iter().fold(builder, |builder, url| builder.with_config(GoogleConfigKey::BaseUrl, url));
    builder.with_skip_signature(is_anonymous).build().map(Bucket::Google).map_err(CloudError::other)
}

/// The file that `gcloud auth application-default login` writes.
fn login_file(environment: &Environment) -> Option<PathBuf> {
    let usual = || match cfg!(windows) {
        true => Some(PathBuf::from(environment.get("APPDATA")?).join("gcloud")),
        false => Some(environment.home()?.join(".config/gcloud")),
    };
    let folder = environment.get("CLOUDSDK_CONFIG").map(PathBuf::from).or_else(usual)?;
    Some(folder.join("application_default_credentials.json")).filter(|file| file.exists())
}

pub fn credentials(environment: &Environment, network: &Network) -> Result<GcpCredentialProvider, CloudError> {
    if let Some(bearer) = environment.first(&TOKEN_VARIABLES) {
        return Ok(token(bearer));
    }
    // The library hands out its providers only as part of a client for some bucket.
    let builder = builder(network, "unused", None);
    let file = environment.get("GOOGLE_APPLICATION_CREDENTIALS").map(PathBuf::from).or_else(|| login_file(environment));
    let store = match file {
        Some(file) => builder.with_application_credentials(file.to_string_lossy()).build().map_err(|_| {
            let problem = "cannot be read as a service account's key or a user's login; for other kinds of \
                           credentials, put the output of `gcloud auth print-access-token` in CLOUDSDK_AUTH_ACCESS_TOKEN";
            CloudError::setting(file.display().to_string(), problem)
        }),
        None if environment.allows_instance_metadata() => builder.build().map_err(CloudError::other),
        None => Err(NO_CREDENTIALS),
    };
    Ok(store?.credentials().clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn without_credentials_nothing_is_asked() {
        let environment = Environment::default();
        assert_eq!(credentials(&environment, &Network::new(&environment).unwrap()).err(), Some(NO_CREDENTIALS));
    }
}
