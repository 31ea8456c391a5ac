//! Random SQL on awkward values, against DuckDB's answers.

use std::path::Path;

use crate::{Result, tools};

pub fn test(binary: &Path) -> Result {
    let mut python = tools::python("queries")?;
    python.current_dir(tools::script(".")).args(["-B", "-m", "queries"]).env_remove("PERMAFROST_KEY");
    tools::run(python.arg(binary))
}
