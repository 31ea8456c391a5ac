//! Names of tables and sources.

use std::collections::HashMap;

/// Hands out names, changing any that was handed out before.
#[derive(Default)]
pub(crate) struct Names(HashMap<String, usize>);

impl Names {
    /// A second `day.csv` becomes `day_2.csv`. Letter case makes no difference, as on many file systems.
    pub(crate) fn distinct(&mut self, wanted: &str) -> String {
        let (stem, mut name) = (stem(wanted), wanted.to_owned());
        while self.0.contains_key(&name.to_lowercase()) {
            let count = self.0.entry(wanted.to_lowercase()).and_modify(|count| *count += 1).or_insert(2);
            name = format!("{stem}_{count}{}", &wanted[stem.len()..]);
        }
        self.0.insert(name.to_lowercase(), 1);
        name
    }
}

/// A file name without its last extension.
pub(crate) fn stem(name: &str) -> &str {
    name.rsplit_once('.').map_or(name, |(stem, _)| if stem.is_empty() { name } else { stem })
}

/// A name from an archive as one plain file name, which cannot lead out of a folder on any system.
pub(crate) fn file_name(stored: &str) -> String {
    let last = stored.rsplit(['/', '\\']).next().unwrap_or_default();
    let name = last.replace(|letter: char| letter.is_control() || (cfg!(windows) && letter == ':'), "_");
    if name.trim_matches(['.', ' ']).is_empty() { "unnamed".to_owned() } else { name }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeated_names_are_numbered() {
        let mut names = Names::default();
        let given = ["a.csv", "a_2.csv", "A.csv", "a.csv", "a"].map(|name| names.distinct(name));
        assert_eq!(given, ["a.csv", "a_2.csv", "A_3.csv", "a_4.csv", "a"]);
    }

    #[test]
    fn no_stored_name_leaves_its_folder() {
        let names = ["../../etc/passwd", "..", "/", "C:\\x\\y.csv", "a\u{1b}[2J", ""].map(file_name);
        assert_eq!(names, ["passwd", "unnamed", "unnamed", "y.csv", "a_[2J", "unnamed"]);
    }
}
