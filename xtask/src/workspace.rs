//! The crates of this workspace, as Cargo reads their manifests.

use std::collections::HashMap;
use std::process::{Command, Stdio};

use serde::Deserialize;

use crate::Result;
use crate::tools::root;

#[derive(Deserialize)]
pub struct Package {
    pub name: String,
    pub version: String,
    pub features: HashMap<String, Vec<String>>,
    #[cfg(test)]
    pub dependencies: Vec<Dependency>,
    /// The registries that it may go to; `None` for any.
    publish: Option<Vec<String>>,
}

#[cfg(test)]
#[derive(Deserialize)]
pub struct Dependency {
    pub name: String,
}

impl Package {
    pub fn is_published(&self) -> bool {
        self.publish.is_none()
    }
}

/// Cargo, in the root of the workspace.
pub fn cargo(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.current_dir(root()).args(arguments);
    command
}

pub fn packages() -> Result<Vec<Package>> {
    #[derive(Deserialize)]
    struct Metadata {
        packages: Vec<Package>,
    }
    let output = cargo(&["metadata", "--no-deps", "--format-version=1"]).stderr(Stdio::inherit()).output()?;
    Ok(serde_json::from_slice::<Metadata>(&output.stdout)?.packages)
}
