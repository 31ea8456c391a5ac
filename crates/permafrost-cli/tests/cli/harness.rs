//! Runs the binary in a scratch folder, and checks how it ends.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

/// A small table, spelled in ways that printing its values would not give back.
pub const CORES: &str = "id,site,depth,day\r\n1,Esker,12.50,2026-01-05\r\n2,\"Pingo\",3.25,2026-02-11\r\n\
                         3,Talik,NA,2026-03-20\r\n4,Esker,7.00,2026-04-02\r\n";

/// A folder that is the working directory of every command, and is removed on drop.
pub struct Scratch {
    folder: TempDir,
    variables: Vec<(String, String)>,
}

/// What a command printed.
pub struct Printed {
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Scratch {
    pub fn new() -> Self {
        Self { folder: TempDir::new().unwrap(), variables: Vec::new() }
    }

    /// With `text` as `t.csv`, frozen with these flags as `t.permafrost`.
    #[track_caller]
    pub fn frozen(text: impl AsRef<[u8]>, flags: &str) -> Self {
        let scratch = Self::new();
        scratch.write("t.csv", text);
        scratch.ok(&format!("freeze t.csv {flags}"));
        scratch
    }

    /// Sets an environment variable for all later commands.
    pub fn set(&mut self, name: &str, value: &str) {
        self.variables.push((name.to_owned(), value.to_owned()));
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The names in the folder, sorted.
    pub fn files(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.folder).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// `line` is split at spaces, except inside backquotes: ``thaw t.permafrost --where `id > 2` ``.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_permafrost"));
        for (at, part) in line.split('`').enumerate() {
            command.args(if at % 2 == 0 { part.split_whitespace().collect() } else { vec![part] });
        }
        command
    }

    /// Any program, to be run in the folder.
    pub fn program(&self, name: &str) -> Command {
        let mut command = Command::new(name);
        // No key or credential of whoever runs the tests may reach the binary.
        command.env_clear().envs(std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "SYSTEMROOT"));
        command.envs(self.variables.iter().cloned()).current_dir(&self.folder);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Feeds `input` to the command, which must exit with `code`.
    #[track_caller]
    pub fn piped(&self, code: i32, line: &str, input: &[u8]) -> Printed {
        let mut child = self.command(line).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            // A command that fails may stop reading, so the write may fail too.
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap()
        });
        let printed = Printed { stdout: output.stdout, stderr: String::from_utf8_lossy(&output.stderr).into_owned() };
        assert_eq!(output.status.code(), Some(code), "{line}\n{}{}", printed.stderr, printed.text());
        printed
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> Printed {
        self.piped(0, line, b"")
    }

    /// The standard output of a command that must succeed.
    #[track_caller]
    pub fn text(&self, line: &str) -> String {
        self.ok(line).text()
    }

    /// The command must exit with `code`, and print `words`.
    #[track_caller]
    pub fn fails(&self, code: i32, line: &str, words: &str) {
        self.piped(code, line, b"").says(words);
    }

    /// What `audit --json` says, given these further arguments.
    #[track_caller]
    pub fn audit(&self, arguments: &str) -> Value {
        serde_json::from_slice(&self.ok(&format!("audit --json {arguments}")).stdout).unwrap()
    }
}

impl Printed {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into_owned()
    }

    /// Either stream must hold `words`.
    #[track_caller]
    pub fn says(&self, words: &str) -> &Self {
        let all = self.text() + &self.stderr;
        assert!(all.contains(words), "expected {words:?} in:\n{all}");
        self
    }
}

/// A header, and a line for each of `count` rows.
pub fn lines(header: &str, count: usize, row: impl Fn(usize) -> String) -> String {
    std::iter::once(header.to_owned()).chain((0..count).map(row)).map(|line| line + "\n").collect()
}

/// A table that hardly compresses, so that its archive has room for damage.
pub fn noisy_table(rows: usize) -> String {
    lines("id,noise", rows, |row| format!("{row},{}", noise(row)))
}

/// A number of 63 bits that looks random, but is settled by `seed`.
pub fn noise(seed: usize) -> u64 {
    let scramble = |bits: u64| (bits ^ bits >> 29).wrapping_mul(0xd6e8_feb8_6659_fd93);
    scramble(scramble(seed as u64 + 1)) >> 1
}
