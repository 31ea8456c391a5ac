//! Azure Blob Storage, and where its account and credentials are found.

use std::collections::HashMap;

use object_store::azure::{AzureConfigKey as Key, MicrosoftAzureBuilder};

use super::CloudError;
use super::bucket::Bucket;
use super::environment::Environment;
use super::error::root_cause;
use super::transport::Network;

const EMULATOR_ACCOUNT: &str = "devstoreaccount1";
const NO_ACCOUNT: &str = "must name the storage account, unless AZURE_STORAGE_CONNECTION_STRING does";

type Options = HashMap<Key, String>;

/// The library's options, with the names that Azure's own tools read.
fn options(environment: &Environment) -> Options {
    let mut options: Options = environment.options("AZURE_").map(|(key, value)| (key, value.to_owned())).collect();
    for (name, key) in [("AZURE_STORAGE_ACCOUNT", Key::AccountName), ("AZURE_STORAGE_KEY", Key::AccessKey)] {
        options.extend(environment.get(name).map(|value| (key, value.to_owned())));
    }
    if let Some(connection) = environment.get("AZURE_STORAGE_CONNECTION_STRING") {
        // It is whole in itself, and must not be mixed with another account's settings.
        options = connection_options(connection);
    }
    options
}

fn connection_options(connection: &str) -> Options {
    let field = |name: &str| {
        let mut fields = connection.split(';').filter_map(|field| field.trim().split_once('='));
        fields.find(|(other, _)| other.eq_ignore_ascii_case(name)).map(|(_, value)| value.to_owned())
    };
    let usual_endpoint = || {
        let protocol = field("DefaultEndpointsProtocol").unwrap_or_else(|| "https".into());
        let suffix = field("EndpointSuffix").unwrap_or_else(|| "core.windows.net".into());
        Some(format!("{protocol}://{}.blob.{suffix}", field("AccountName")?))
    };
    let fields = [
        // With a signature and an endpoint, the account's name is not needed.
        (Key::AccountName, field("AccountName").or_else(|| field("BlobEndpoint").map(|_| String::new()))),
        (Key::AccessKey, field("AccountKey")),
        (Key::SasKey, field("SharedAccessSignature")),
        (Key::Endpoint, field("BlobEndpoint").or_else(usual_endpoint)),
        (Key::UseEmulator, field("UseDevelopmentStorage")),
    ];
    fields.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
}

/// Chosen here, since the library's own choice falls back to the instance metadata address.
fn credential_type(options: &Options, environment: &Environment) -> &'static str {
    let kinds: [(&[Key], _); 5] = [
        (&[Key::Token], "bearer_token"),
        (&[Key::AccessKey], "access_key"),
        (&[Key::SasKey], "sas_token"),
        (&[Key::ClientId, Key::AuthorityId, Key::FederatedTokenFile], "workload_identity"),
        (&[Key::ClientId, Key::AuthorityId, Key::ClientSecret], "client_secret"),
    ];
    match kinds.into_iter().find(|(needed, _)| needed.iter().all(|key| options.contains_key(key))) {
        Some((_, kind)) => kind,
        None if environment.allows_instance_metadata() => "managed_identity",
        None => "azure_cli",
    }
}

fn has_azure_cli() -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path).any(|folder| folder.join(if cfg!(windows) { "az.cmd" } else { "az" }).is_file())
}

pub fn bucket(environment: &Environment, network: &Network, container: &str) -> Result<Bucket, CloudError> {
    let options = options(environment);
    let is_emulator = options.get(&Key::UseEmulator).is_some_and(|value| value.eq_ignore_ascii_case("true"));
    let account = options.get(&Key::AccountName).map(String::as_str).or(is_emulator.then_some(EMULATOR_ACCOUNT));
    let account = account.ok_or_else(|| CloudError::setting("AZURE_STORAGE_ACCOUNT", NO_ACCOUNT))?;
    let kind = credential_type(&options, environment);
    if kind == "azure_cli" && !is_emulator && !environment.is_on("AZURE_SKIP_SIGNATURE") && !has_azure_cli() {
        let advice =
            "set AZURE_STORAGE_KEY, AZURE_STORAGE_SAS_TOKEN or AZURE_STORAGE_CONNECTION_STRING, or run `az login`";
        return Err(CloudError::NoCredentials { cloud: "Azure", advice });
    }
    let endpoint = options.get(&Key::Endpoint).map(|url| url.trim_end_matches('/'));
    let builder = if kind == "managed_identity" { MicrosoftAzureBuilder::from_env() } else { Default::default() };
    let builder = builder.with_client_options(Network::options(endpoint));
    let builder = options.iter().fold(builder, |builder, (key, value)| builder.with_config(*key, value));
    let builder = endpoint.into_iter().fold(builder, |builder, url| builder.with_endpoint(url.into()));
    let builder = builder
        .with_config(Key::CredentialType, kind)
        .with_container_name(container)
        .with_retry(network.retry.clone())
        .with_http_connector(network.clone());
    let unusable = |error| CloudError::setting("Azure's settings", format!("cannot be used: {}", root_cause(&error)));
    Ok(Bucket::Azure { store: builder.build().map_err(unusable)?, account: account.to_owned() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_connection_string_stands_alone() {
        let connection = "DefaultEndpointsProtocol=https;AccountName=ice;AccountKey=a2V5==;EndpointSuffix=core.example";
        let variables = [("AZURE_STORAGE_CONNECTION_STRING", connection), ("AZURE_STORAGE_TOKEN", "another's")];
        let expected =
            [(Key::AccountName, "ice"), (Key::AccessKey, "a2V5=="), (Key::Endpoint, "https://ice.blob.core.example")];
        assert_eq!(options(&Environment::of(variables)), expected.map(|(key, value)| (key, value.to_owned())).into());
    }

    #[test]
    fn no_setting_but_the_opt_in_leads_to_the_instance_metadata() {
        let environment = Environment::of([("AZURE_CLIENT_ID", "id"), ("AZURE_CREDENTIAL_TYPE", "managed_identity")]);
        assert_eq!(credential_type(&options(&environment), &environment), "azure_cli");
    }
}
