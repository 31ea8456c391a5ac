//! AWS's environment variables and its two files of profiles.

use std::collections::HashMap;
use std::path::PathBuf;

use ini::{Ini, ParseOption};
use object_store::aws::AwsCredentialProvider;
use object_store::{Certificate, ClientOptions};

use crate::cloud::CloudError;
use crate::cloud::environment::Environment;
use crate::cloud::service::{Caller, Signer};
use crate::cloud::transport::Network;

pub type Profile = HashMap<String, String>;

pub struct Settings {
    pub environment: Environment,
    profiles: HashMap<String, Profile>,
    /// Endpoints, by the name of a `[services]` section and of a service.
    endpoints: HashMap<(String, String), String>,
}

impl Settings {
    pub fn load(environment: &Environment) -> Result<Self, CloudError> {
        let read = |variable, name| {
            let path = match environment.get(variable) {
                Some(path) => {
                    path.strip_prefix("~/").map_or(Some(path.into()), |rest| Some(environment.home()?.join(rest)))
                }
                None => environment.home().map(|home| home.join(".aws").join(name)),
            };
            path.filter(|path| path.exists()).map_or_else(|| Ok(Ini::new()), read_file)
        };
        let (config, credentials) =
            (read("AWS_CONFIG_FILE", "config")?, read("AWS_SHARED_CREDENTIALS_FILE", "credentials")?);
        let mut settings =
            Self { environment: environment.clone(), profiles: HashMap::new(), endpoints: HashMap::new() };
        for (section, entries) in &config {
            match section.map(|section| section.split_once(' ').unwrap_or((section, section))) {
                Some(("profile" | "default", name)) => settings.add_profile(name.trim().trim_matches('"'), entries),
                Some(("services", name)) => settings.add_endpoints(name.trim(), entries),
                _ => {}
            }
        }
        for (section, entries) in &credentials {
            section.into_iter().for_each(|name| settings.add_profile(name, entries));
        }
        if let Some(name) = environment.first(&["AWS_PROFILE", "AWS_DEFAULT_PROFILE"]).filter(|name| *name != "default")
        {
            settings.profile(name)?;
        }
        Ok(settings)
    }

    fn add_profile(&mut self, name: &str, entries: &ini::Properties) {
        let entries = entries.iter().filter(|(_, value)| !value.is_empty());
        self.profiles
            .entry(name.into())
            .or_default()
            .extend(entries.map(|(key, value)| (key.to_lowercase(), value.into())));
    }

    /// A key with no value names the service that the indented keys under it belong to.
    fn add_endpoints(&mut self, name: &str, entries: &ini::Properties) {
        let mut service = "";
        for (key, value) in entries {
            match (key, value) {
                (_, "") => service = key,
                ("endpoint_url", url) => drop(self.endpoints.insert((name.into(), service.into()), url.into())),
                _ => {}
            }
        }
    }

    pub fn profile_name(&self) -> &str {
        self.environment.first(&["AWS_PROFILE", "AWS_DEFAULT_PROFILE"]).unwrap_or("default")
    }

    pub fn profile(&self, name: &str) -> Result<&Profile, CloudError> {
        let unknown = || CloudError::setting(format!("AWS profile {name:?}"), "is in neither of AWS's two files");
        self.profiles.get(name).ok_or_else(unknown)
    }

    /// A setting from the environment, or else from the chosen profile.
    fn get(&self, variables: &[&str], key: &str) -> Option<&str> {
        self.environment.first(variables).or_else(|| Some(self.profiles.get(self.profile_name())?.get(key)?))
    }

    /// The region that was given, or else the user's own. It is checked, since it becomes part of a host's name.
    pub fn region<'a>(&'a self, given: Option<&'a str>) -> Result<Option<&'a str>, CloudError> {
        match given.or(self.get(&["AWS_REGION", "AWS_DEFAULT_REGION"], "region")) {
            Some(name) if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') => {
                Err(CloudError::setting(format!("{name:?}"), "is no name of a region"))
            }
            region => Ok(region),
        }
    }

    /// The endpoint that the user chose for a service.
    pub fn endpoint(&self, service: &str) -> Option<&str> {
        let in_section = || self.endpoints.get(&(self.get(&[], "services")?.to_owned(), service.to_owned()));
        let own_variable = format!("AWS_ENDPOINT_URL_{}", service.to_uppercase());
        let in_environment = self.environment.first(&[&own_variable, "AWS_ENDPOINT_URL", "AWS_ENDPOINT"]);
        in_environment.or_else(|| in_section().map(String::as_str)).or_else(|| self.get(&[], "endpoint_url"))
    }

    pub fn client_options(&self, endpoint: Option<&str>) -> Result<ClientOptions, CloudError> {
        let Some(path) = self.get(&["AWS_CA_BUNDLE"], "ca_bundle") else { return Ok(Network::options(endpoint)) };
        let bundle = std::fs::read(path).ok().and_then(|pem| Certificate::from_pem_bundle(&pem).ok());
        let bundle = bundle.ok_or_else(|| CloudError::setting(path, "cannot be read as a bundle of certificates"))?;
        Ok(bundle.into_iter().fold(Network::options(endpoint), ClientOptions::with_root_certificate))
    }

    /// For calls to a service other than S3.
    pub fn caller(
        &self,
        service: &'static str,
        region: Option<&str>,
        credentials: AwsCredentialProvider,
        network: &Network,
    ) -> Result<Caller, CloudError> {
        let missing =
            || CloudError::setting("AWS_REGION", format!("must be set, or a profile's region, to call {service}"));
        let (region, chosen) = (self.region(region)?.ok_or_else(missing)?, self.endpoint(service));
        let domain = if region.starts_with("cn-") { "amazonaws.com.cn" } else { "amazonaws.com" };
        let endpoint = chosen.map_or_else(|| format!("https://{service}.{region}.{domain}"), str::to_owned);
        let signer = Signer::Aws { credentials, service, region: region.into() };
        Ok(Caller::new(&endpoint, signer, &self.client_options(chosen)?, network))
    }
}

fn read_file(path: PathBuf) -> Result<Ini, CloudError> {
    let literal = ParseOption { enabled_quote: false, enabled_escape: false, ..ParseOption::default() };
    let unreadable = |problem| CloudError::setting(path.display().to_string(), problem);
    let text = std::fs::read_to_string(&path).map_err(|cause| unreadable(format!("cannot be read: {cause}")))?;
    // The parser knows a comment only at the very start of a line.
    let lines: Vec<_> = text.trim_start_matches('\u{feff}').lines().map(str::trim).collect();
    Ini::load_from_str_opt(&lines.join("\n"), literal)
        .map_err(|error| unreadable(format!("is malformed near line {}", error.line)))
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub fn settings(config: &str, credentials: &str, variables: &[(&str, &str)]) -> Result<Settings, CloudError> {
        let home = tempfile::tempdir().unwrap();
        std::fs::create_dir(home.path().join(".aws")).unwrap();
        std::fs::write(home.path().join(".aws/config"), config).unwrap();
        std::fs::write(home.path().join(".aws/credentials"), credentials).unwrap();
        Settings::load(&Environment::of([variables, &[("HOME", home.path().to_str().unwrap())]].concat()))
    }

    const CONFIG: &str = "[default]\r\nregion = eu-north-1\r\n\r\n[profile lab]\n  # The rack.\nregion=lab-1\n\
        services = rack\nendpoint_url = https://all.example\n\n[services rack]\ns3 =\n  endpoint_url = http://s3.example:9000\n\
        sts =\n  endpoint_url = https://sts.example\n";

    #[test]
    fn the_environment_goes_before_the_chosen_profile() {
        let usual = settings(CONFIG, "", &[]).unwrap();
        assert_eq!((usual.region(None), usual.endpoint("s3")), (Ok(Some("eu-north-1")), None));
        let lab = settings(CONFIG, "", &[("AWS_PROFILE", "lab"), ("AWS_DEFAULT_REGION", "lab-2")]).unwrap();
        assert_eq!(lab.region(None), Ok(Some("lab-2")));
        let endpoints = ["s3", "sts", "kms"].map(|service| lab.endpoint(service).unwrap());
        assert_eq!(endpoints, ["http://s3.example:9000", "https://sts.example", "https://all.example"]);
    }

    #[test]
    fn a_misspelled_profile_never_falls_back_to_another_account() {
        assert!(settings(CONFIG, "", &[("AWS_PROFILE", "lba")]).is_err());
    }

    #[test]
    fn a_region_cannot_change_the_host() {
        assert!(settings("", "", &[]).unwrap().region(Some("x.example/")).is_err());
    }
}
