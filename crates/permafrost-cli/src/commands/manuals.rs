//! `permafrost completions` and `permafrost man`

use std::io::{self, Write};
use std::path::PathBuf;

use clap::{Args, Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;
use permafrost::{Error, Place, Result};

use crate::terminal::count;
use crate::{Arguments, Context, PROGRAM, flags};

#[derive(Args)]
#[command(after_help = "Example:
  permafrost completions bash > ~/.local/share/bash-completion/completions/permafrost")]
pub struct Completions {
    /// The shell to print it for
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> Result<()> {
        // The generator panics if a write fails.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Arguments::command(), PROGRAM, &mut script);
        Ok(io::stdout().write_all(&script)?)
    }
}

#[derive(Args)]
#[command(after_help = "Example:\n  permafrost man -o ~/.local/share/man/man1")]
pub struct ManPages {
    /// The folder to write to; each command gets a page
    #[arg(short, long, value_name = "FOLDER", value_parser = flags::local_path())]
    output: PathBuf,
    /// Replace pages that exist
    #[arg(long)]
    force: bool,
}

impl ManPages {
    pub fn run(self, context: &Context) -> Result<()> {
        std::fs::create_dir_all(&self.output).map_err(|error| Error::from(error).at(self.output.display()))?;
        let commands = every_command();
        for page in commands.iter().cloned().map(Man::new) {
            let mut file =
                Place::File(self.output.join(page.get_filename())).create(flags::overwrite(self.force), [])?;
            page.render(&mut file)?;
            file.commit()?;
        }
        context.terminal.summary(format_args!("{}: {}", self.output.display(), count(commands.len() as u64, "page")));
        Ok(())
    }
}

/// The program, its commands and theirs.
fn every_command() -> Vec<Command> {
    fn with_subcommands(command: &Command) -> Vec<Command> {
        std::iter::once(command.clone()).chain(command.get_subcommands().flat_map(with_subcommands)).collect()
    }
    let mut program = Arguments::command().disable_help_subcommand(true);
    program.build();
    with_subcommands(&program)
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use clap::Parser;

    use super::*;

    /// Parses each call that begins a line of `text` or follows a pipe, and returns their words.
    fn parse_calls(text: &str) -> Vec<String> {
        let text = text.replace("\\\n", " ");
        let is_table_or_toml = |line: &str| line.starts_with('|') || line.starts_with("permafrost =");
        let lines = text.lines().map(str::trim).filter(|line| !is_table_or_toml(line));
        let mut calls = Vec::new();
        for line in lines.filter(|line| line.starts_with("permafrost ") || line.contains("| permafrost ")) {
            let words = shlex::split(line).unwrap_or_else(|| panic!("a shell cannot split {line:?}"));
            let parts = words.split(|word| ["|", "||", "&&"].contains(&word.as_str()) || word.starts_with(['<', '>']));
            for call in parts.filter(|call| call.first().is_some_and(|program| program == "permafrost")) {
                if let Some(error) = Arguments::try_parse_from(call).err().filter(clap::Error::use_stderr) {
                    panic!("{line}\n{error}");
                }
                calls.push(call.join(" "));
            }
        }
        calls
    }

    #[test]
    fn every_command_shows_an_example_that_parses() {
        for command in every_command() {
            let name = command.get_bin_name().unwrap_or(command.get_name());
            let calls = parse_calls(&command.get_after_help().map(ToString::to_string).unwrap_or_default());
            assert!(calls.iter().any(|call| call.starts_with(name)), "`{name} --help` has no example");
        }
    }

    /// This covers the examples that need a cloud, which no test runs.
    #[test]
    fn every_call_in_the_docs_parses() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
        let pages = root.join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
        let pages =
            pages.filter(|path| path.extension().is_some_and(|end| end == "md")).chain([root.join("README.md")]);
        assert_ne!(pages.flat_map(|page| parse_calls(&std::fs::read_to_string(page).unwrap())).count(), 0);
    }
}
