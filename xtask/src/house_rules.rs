//! Tests that hold the repository to what its docs say of it.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::tools::root;
use crate::workspace::packages;

/// Each file with this extension, and its text. Hidden folders, packages and build output are left out.
fn files(extension: &str) -> Vec<(PathBuf, String)> {
    let is_ours = |name: &str| !["target", "node_modules", "generated"].contains(&name) && !name.starts_with('.');
    let entries = WalkDir::new(root()).min_depth(1).into_iter();
    let paths = entries.filter_entry(|entry| entry.file_name().to_str().is_some_and(is_ours));
    let paths = paths.map(|entry| entry.unwrap().into_path());
    let paths = paths.filter(|path| path.extension().is_some_and(|end| end == extension));
    let files: Vec<_> = paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect();
    assert!(!files.is_empty());
    files
}

#[test]
fn each_crate_depends_only_on_lower_rows_of_the_code_map() {
    let page = fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    let map = page.split("```text\n").nth(1).and_then(|rest| rest.split("```").next()).unwrap();
    let rows = map.lines().enumerate();
    let rows: HashMap<_, _> =
        rows.flat_map(|(row, line)| line.split_whitespace().map(move |name| (name, row))).collect();

    let is_tool = |name: &str| ["xtask", "permafrost-bindgen", "permafrost-fuzz"].contains(&name);
    let crates: Vec<_> = packages().unwrap().into_iter().filter(|package| !is_tool(&package.name)).collect();
    assert_eq!(rows.len(), crates.len(), "the map and the workspace have different crates");
    for package in &crates {
        let name = package.name.as_str();
        let row = rows.get(name).unwrap_or_else(|| panic!("the map lacks {name}"));
        assert!(page.contains(&format!("\n| `{name}` |")), "the table of jobs lacks {name}");
        for other in package.dependencies.iter().map(|other| other.name.as_str()).filter(|other| *other != name) {
            assert!(rows.get(other).is_none_or(|lower| lower > row), "{name} may not depend on {other}");
        }
    }
}

#[test]
fn each_source_file_opens_with_its_purpose() {
    let mut silent = Vec::new();
    for (extension, opening) in [("rs", "//! "), ("py", "\"\"\""), ("ts", "// ")] {
        let first_line =
            |text: &str| text.lines().find(|line| !line.starts_with("#!")).map(|line| line.starts_with(opening));
        silent.extend(
            files(extension).into_iter().filter(|(_, text)| first_line(text) == Some(false)).map(|(path, _)| path),
        );
    }
    assert_eq!(silent, Vec::<PathBuf>::new());
}

#[test]
fn each_relative_link_leads_to_a_file_or_a_heading() {
    let mut broken = Vec::new();
    for (page, text) in files("md") {
        // Code is at the odd positions, between single backquotes or fences of three.
        let links = text.split('`').step_by(2).flat_map(|prose| prose.split("](").skip(1));
        let links = links.filter_map(|rest| rest.split(')').next()).filter(|link| !link.contains("://"));
        broken.extend(links.filter(|link| !resolves(&page, link)).map(|link| format!("{}: {link}", page.display())));
    }
    assert_eq!(broken, Vec::<String>::new());
}

fn resolves(page: &Path, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let path = if file.is_empty() { page.to_owned() } else { page.with_file_name(file) };
    let anchor_of = |heading: &str| {
        let kept = heading.replace(|letter: char| !letter.is_alphanumeric() && !" -_".contains(letter), "");
        kept.trim().replace(' ', "-").to_lowercase()
    };
    let has_heading = |text: String| text.lines().any(|line| line.starts_with('#') && anchor_of(line) == anchor);
    if anchor.is_empty() { path.exists() } else { fs::read_to_string(path).is_ok_and(has_heading) }
}

#[test]
fn each_page_with_rust_examples_is_a_doctest() {
    let sources = files("rs");
    for (page, _) in files("md").iter().filter(|(_, text)| text.contains("```rust")) {
        let included = format!("/{}\")]", page.file_name().unwrap().display());
        assert!(sources.iter().any(|(_, text)| text.contains(&included)), "no crate includes {}", page.display());
    }
}

#[test]
fn only_one_crate_builds_datafusion() {
    let needs_it = |name: &str| name.starts_with("datafusion") || name == "permafrost-sql";
    let all = packages().unwrap().into_iter();
    let users = all.filter(|package| package.dependencies.iter().any(|other| needs_it(&other.name)));
    assert_eq!(Vec::from_iter(users.map(|package| package.name)), ["permafrost-sql"]);
}
