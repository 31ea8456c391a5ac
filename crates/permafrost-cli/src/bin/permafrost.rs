//! The `permafrost` command.

fn main() -> std::process::ExitCode {
    permafrost_cli::main()
}
