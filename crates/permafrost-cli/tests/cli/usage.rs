//! Exit codes, the general flags, and what is never overwritten.

use crate::harness::{CORES, Scratch};

#[test]
fn the_binary_writes_its_own_manuals() {
    let scratch = Scratch::new();
    scratch.ok("--version").says(env!("CARGO_PKG_VERSION"));
    for shell in ["bash", "zsh", "fish", "powershell"] {
        scratch.ok(&format!("completions {shell}")).says("partition-by");
    }
    scratch.ok("man -o man1");
    let page = String::from_utf8(scratch.read("man1/permafrost-jzm-grant.1")).unwrap();
    assert!(page.contains(".TH") && page.contains("North office"), "{page}");
    scratch.fails(1, "man -o man1", "--force");
}

#[test]
fn the_help_lists_the_commands_by_task() {
    let scratch = Scratch::new();
    scratch.ok("--help").says("Encrypt:\n  keygen       Create a key file").says("--threads");
    scratch.ok("thaw --help").says("`unfreeze` is another name").says("# Restore every file");
}

#[test]
fn a_hint_names_only_what_would_help() {
    let scratch = Scratch::frozen(CORES, "-o t.jzm");
    scratch.fails(1, "repair t.jzm -o out", "restore this file from a copy");
    scratch.fails(1, "jzm key -o t.csv", "never overwritten");
}

#[test]
fn wrong_usage_exits_with_2_and_writes_nothing() {
    let scratch = Scratch::frozen(CORES, "");
    for (line, words) in [
        ("", "Usage"),
        ("freeze t.csv -o out --level slow", "slow"),
        ("freeze t.csv -o out --codec snappy", "snappy"),
        ("freeze t.csv -o out --codec zstd --level max", "--codec"),
        ("freeze t.csv -o out --predictor id=raw_text", "--predictor"),
        ("freeze t.csv -o out --format 1.3 --parity 5", "--parity"),
        ("freeze t.csv -o out --format 1.3 --index id", "--index"),
        ("freeze t.csv -o out --parity 101", "101"),
        ("freeze t.csv -o out --chunk-rows 0", "--chunk-rows"),
        ("freeze t.csv -o out --threads 0", "--threads"),
        ("freeze t.csv -o out --memory lots", "512M"),
        ("freeze t.csv -o out --index sit", "\"site\""),
        ("freeze t.csv -o out --partition-by sit", "\"site\""),
        ("freeze t.csv -o out --type sit=text", "sit"),
        ("thaw t.permafrost -o out --columns dept", "\"depth\""),
        ("thaw t.permafrost -o out --where dept>1", "\"depth\""),
        ("thaw t.permafrost -o out --where site>1", "site"),
        ("thaw t.permafrost -o out --rows 3..1", "A..B"),
        ("thaw t.permafrost -o out --filter-col id", "--filter-val"),
        ("thaw t.permafrost -o out --source other.csv", "t.csv"),
        ("thaw t.permafrost -o out.xlsx", "xlsx"),
        ("thaw t.permafrost -o out.csv.gz", "gz"),
        ("rekey t.permafrost", "nothing to change"),
    ] {
        scratch.fails(2, line, words);
    }
    assert_eq!(scratch.files(), ["t.csv", "t.permafrost"]);
}

#[test]
fn a_missing_or_foreign_file_exits_with_1_and_is_named() {
    let scratch = Scratch::frozen(CORES, "");
    scratch.write("folder/t.csv", CORES);
    for line in ["freeze gone", "thaw gone", "audit gone t.permafrost", "verify gone t.permafrost", "append gone t.csv"]
    {
        scratch.fails(1, line, "gone");
    }
    for line in ["thaw t.csv", "audit t.csv", "verify t.csv", "repair t.csv -o out", "append t.csv folder/t.csv"] {
        scratch.fails(1, line, "t.csv");
    }
    assert_eq!(scratch.files(), ["folder", "t.csv", "t.permafrost"]);
    assert_eq!(scratch.read("t.csv"), CORES.as_bytes());
}

#[test]
fn nothing_is_overwritten_without_force() {
    let scratch = Scratch::frozen(CORES, "");
    for command in
        ["freeze t.csv", "thaw t.permafrost", "repair t.permafrost", "repair --salvage t.permafrost", "keygen"]
    {
        scratch.write("out", "precious");
        scratch.fails(1, &format!("{command} -o out"), "--force");
        assert_eq!(scratch.read("out"), b"precious");
        scratch.ok(&format!("{command} -o out --force"));
        assert_ne!(scratch.read("out"), b"precious");
    }
}

#[test]
fn an_input_is_never_overwritten() {
    let scratch = Scratch::frozen(CORES, "");
    let archive = scratch.read("t.permafrost");
    scratch.write("copy", &archive);
    for line in [
        "freeze t.csv -o t.csv",
        "freeze t.csv -o ./t.csv",
        "freeze t.permafrost",
        "thaw t.permafrost --to csv -o t.permafrost",
        "repair t.permafrost -o t.permafrost",
        "repair t.permafrost --from copy -o copy",
    ] {
        scratch.fails(1, &format!("{line} --force"), "never overwritten");
    }
    assert_eq!((scratch.read("t.csv"), scratch.read("t.permafrost")), (CORES.into(), archive));
}

#[cfg(unix)]
#[test]
fn an_input_is_known_behind_a_link_or_a_redirection() {
    let scratch = Scratch::frozen(CORES, "");
    std::os::unix::fs::symlink("t.csv", scratch.path("link.csv")).unwrap();
    scratch.fails(1, "freeze link.csv -o t.csv --force", "never overwritten");
    scratch.fails(1, "freeze t.csv -o link.csv --force", "never overwritten");
    let input = std::fs::File::open(scratch.path("t.csv")).unwrap();
    assert_eq!(scratch.command("freeze - -o t.csv --force").stdin(input).output().unwrap().status.code(), Some(1));
    assert_eq!(scratch.read("t.csv"), CORES.as_bytes());
}

#[test]
fn a_summary_is_one_line_on_standard_error() {
    let scratch = Scratch::frozen(CORES, "");
    let printed = scratch.ok("freeze t.csv --force");
    assert!(printed.says("t.permafrost: 4 rows").stdout.is_empty() && printed.stderr.lines().count() == 1);
    assert_eq!(scratch.ok("freeze t.csv --force --quiet").stderr, "");
    scratch.ok("freeze t.csv --force -v").says("DEBUG");
}

#[test]
fn the_python_librarys_spellings_work() {
    let scratch = Scratch::frozen(CORES, "--format 1.3 -c zstd -q none -p site");
    let rows = scratch.text("unfreeze t.permafrost --filter-col site --filter-val Esker --columns id");
    assert_eq!(rows, "id\n1\n4\n");
    assert_eq!(scratch.text("unfreeze t.permafrost --filter-col id --filter-val 2 --columns site"), "site\nPingo\n");
}

#[test]
fn a_url_is_never_taken_for_a_path_and_its_signature_is_not_repeated() {
    let scratch = Scratch::new();
    let lines = [
        "keygen -o URL",
        "man -o URL",
        "thaw t.permafrost --key-file URL",
        "thaw t.permafrost --limit=URL",
        "rekey t.permafrost --add-password-file URL",
        "repair t.permafrost URL -o mended",
        "jzm extract t.jzm -o URL",
        "jzm add t.jzm URL",
        "jzm key -o URL",
        "URL",
    ];
    for line in lines {
        let said = scratch.piped(2, &line.replace("URL", "https://127.0.0.1:9/a?sig=hush"), b"").stderr;
        assert!(said.contains("https://127.0.0.1:9/a") && !said.contains("hush"), "{said}");
    }
    assert_eq!(scratch.files(), [""; 0]);
}

#[test]
fn a_default_name_keeps_what_tells_inputs_apart() {
    let scratch = Scratch::new();
    for (input, archive) in [
        ("sales.csv", "sales.permafrost"),
        ("sales.2027.CSV", "sales.2027.permafrost"),
        ("plain", "plain.permafrost"),
        ("app.log", "app.permafrost"),
        ("app.log.1", "app.log.1.permafrost"),
        ("app.log.2", "app.log.2.permafrost"),
        ("dump.2027-01-02", "dump.2027-01-02.permafrost"),
    ] {
        scratch.write(input, CORES);
        scratch.ok(&format!("freeze {input}"));
        assert_eq!(scratch.text(&format!("thaw {archive}")), CORES);
    }
}

#[cfg(unix)]
#[test]
fn sql_runs_its_program_from_the_path_or_says_how_to_install_it() {
    let scratch = Scratch::new();
    // A copy that this process wrote could be busy in a child that another test is starting.
    assert!(scratch.program("cp").args([env!("CARGO_BIN_EXE_permafrost"), "alone"]).status().unwrap().success());
    let run = || {
        let mut command = scratch.program(scratch.path("alone").to_str().unwrap());
        command.args(["--quiet", "sql", "select 1", "sql"]).env("PATH", scratch.path("bin")).output().unwrap()
    };
    assert!(String::from_utf8_lossy(&run().stderr).contains("cargo install"));

    std::fs::create_dir(scratch.path("bin")).unwrap();
    std::os::unix::fs::symlink("/bin/echo", scratch.path("bin/permafrost-sql")).unwrap();
    assert_eq!(run().stdout, b"--quiet select 1 sql\n");
}
