//! The environment variables that bear on cloud services, as they were at one moment.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::str::FromStr;

use super::CloudError;

const PREFIXES: [&str; 7] = ["AWS_", "AZURE_", "AZURITE_", "CLOUDSDK_", "GOOGLE_", "PERMAFROST_", "STORAGE_EMULATOR_"];
const HOME_VARIABLES: [&str; 2] = ["HOME", "USERPROFILE"];

/// A variable that is set but empty counts as not set.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Environment(BTreeMap<String, String>);

impl Environment {
    pub fn current() -> Self {
        let variables = std::env::vars_os();
        Self::of(variables.filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok())))
    }

    pub fn of<T: Into<String>>(variables: impl IntoIterator<Item = (T, T)>) -> Self {
        let is_relevant = |name: &str| {
            PREFIXES.iter().any(|prefix| name.starts_with(prefix))
                || HOME_VARIABLES.contains(&name)
                || name == "APPDATA"
        };
        let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into()));
        Self(variables.filter(|(name, value): &(String, String)| is_relevant(name) && !value.is_empty()).collect())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// The value of the first of these that is set.
    pub fn first(&self, names: &[&str]) -> Option<&str> {
        names.iter().find_map(|name| self.get(name))
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| ["true", "1", "yes", "on"].contains(&value.to_lowercase().as_str()))
    }

    /// A whole number within `range`.
    pub fn number(&self, name: &str, range: std::ops::RangeInclusive<u64>) -> Result<Option<u64>, CloudError> {
        let wrong = || CloudError::setting(name, format!("must be a number from {} to {}", range.start(), range.end()));
        let parse = |text: &str| text.parse().ok().filter(|number| range.contains(number)).ok_or_else(wrong);
        self.get(name).map(parse).transpose()
    }

    /// Whether the user lets a cloud machine's metadata address be asked for credentials.
    pub fn allows_instance_metadata(&self) -> bool {
        self.is_on("PERMAFROST_INSTANCE_METADATA")
    }

    pub fn home(&self) -> Option<PathBuf> {
        self.first(&HOME_VARIABLES).map(PathBuf::from)
    }

    /// The variables with this prefix that `object_store` knows as options.
    pub fn options<Key: FromStr>(&self, prefix: &str) -> impl Iterator<Item = (Key, &str)> {
        let own = self.0.iter().filter(move |(name, _)| name.starts_with(prefix));
        own.filter_map(|(name, value)| Some((name.to_lowercase().parse().ok()?, value.as_str())))
    }
}
