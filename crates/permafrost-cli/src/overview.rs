//! The top `--help`, which lists the commands by task. clap itself has only one heading for all of them.

use clap::Subcommand;

use crate::PROGRAM;
use crate::commands::Command;

/// Each task, with its commands in the order in which one would use them.
const TASKS: [(&str, &[&str]); 6] = [
    ("Archive files", &["estimate", "freeze", "verify", "append"]),
    ("Get files back, or ask questions", &["ls", "thaw", "grep", "sql", "diff", "audit"]),
    ("Look after archives", &["repair", "compact", "catalog", "restore"]),
    ("Erase data, and set how long it is kept", &["erase", "label"]),
    ("Encrypt", &["keygen", "rekey"]),
    ("Other", &["jzm", "completions", "man"]),
];

pub const EXAMPLES: &str = "Examples:
  # Archive a folder, check that the archive has all of it, and delete the folder
  permafrost freeze data/ -o data.permafrost
  permafrost verify data.permafrost --against data/ && rm -r data/

  # Get it back
  permafrost thaw data.permafrost -o ./

For a command's flags and examples, run `permafrost COMMAND --help` or `permafrost help COMMAND`.";

pub fn template() -> String {
    let program = commands();
    let (heading, literal) = (program.get_styles().get_header(), program.get_styles().get_literal());
    let width = program.get_subcommands().map(|command| command.get_name().len()).max().unwrap_or(0);
    let mut lists = String::new();
    for (task, names) in TASKS {
        lists += &format!("{heading}{task}:{heading:#}\n");
        for command in names.iter().filter_map(|name| program.find_subcommand(name)) {
            let (name, summary) = (command.get_name(), command.get_about().cloned().unwrap_or_default());
            lists += &format!("  {literal}{name:width$}{literal:#}  {summary}\n");
        }
        lists += "\n";
    }
    format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{lists}{heading}Options:{heading:#}\n{{options}}{{after-help}}"
    )
}

fn commands() -> clap::Command {
    Command::augment_subcommands(clap::Command::new(PROGRAM))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_command_is_under_one_task() {
        let program = commands();
        let mut existing = Vec::from_iter(program.get_subcommands().map(clap::Command::get_name));
        let mut listed = TASKS.map(|(_, names)| names).concat();
        existing.sort_unstable();
        listed.sort_unstable();
        assert_eq!(listed, existing);
    }
}
