//! Format 1.3 in both directions, with the Python library `permafrost-framework`.

use std::path::Path;

use crate::{Result, tools};

pub fn test(binary: &Path) -> Result {
    let mut python = tools::python("reference")?;
    tools::run(python.arg(tools::script("reference.py")).env("PERMAFROST_BINARY", binary).env_remove("PERMAFROST_KEY"))
}
