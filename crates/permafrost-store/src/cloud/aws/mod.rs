//! Amazon S3, and the settings and credentials that AWS's services share.

mod credentials;
mod settings;
mod source;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};

pub use self::credentials::credentials;
pub use self::settings::Settings;
use super::CloudError;
use super::bucket::Bucket;
use super::session::Session;

/// A client for a bucket in this region, or else in the user's own.
pub fn bucket(session: &Session, name: &str, region: Option<&str>) -> Result<Bucket, CloudError> {
    let settings = Settings::load(&session.environment)?;
    // S3 itself tells where a bucket is.
    let (region, endpoint) = (settings.region(region)?.unwrap_or("us-east-1"), settings.endpoint("s3"));
    let builder = AmazonS3Builder::new().with_client_options(settings.client_options(endpoint)?);
    let options = session.environment.options("AWS_").chain(endpoint.map(|url| (Key::S3Endpoint, url)));
    let builder = options
        .fold(builder, |builder, (key, value)| builder.with_config(key, value))
        .with_bucket_name(name)
        .with_region(region)
        .with_credentials(session.aws_credentials())
        .with_retry(session.network.retry.clone())
        .with_http_connector(session.network.clone());
    Ok(Bucket::S3 { store: builder.build().map_err(CloudError::other)?, region: region.into() })
}
