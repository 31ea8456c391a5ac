//! Which stored paths a user's name or glob stands for.

use globset::{GlobBuilder, GlobMatcher, GlobSet, GlobSetBuilder};
use permafrost_model::Result;

use crate::OperationError;
use crate::names::base_name;

/// The first of these meanings that some path has: the path itself with all below it, a file's name, or a glob.
pub(crate) enum Selector<'a> {
    Path(&'a str),
    Name(&'a str),
    Glob(GlobMatcher),
}

impl<'a> Selector<'a> {
    /// `None` if no path matches. `any` tells whether some path passes a test.
    pub(crate) fn choose(given: &'a str, mut any: impl FnMut(&Self) -> Result<bool>) -> Result<Option<Self>> {
        let path = given.trim_start_matches("./").trim_end_matches('/');
        // An unset variable in a script must not stand for everything.
        if path.is_empty() {
            return Ok(None);
        }
        let glob = glob_of(path).ok().map(|glob| Self::Glob(glob.compile_matcher()));
        for selector in [Self::Path(given), Self::Path(path), Self::Name(path)].into_iter().chain(glob) {
            if any(&selector)? {
                return Ok(Some(selector));
            }
        }
        Ok(None)
    }

    pub(crate) fn matches(&self, path: &str) -> bool {
        match self {
            Self::Path(own) => path.strip_prefix(own).is_some_and(|rest| rest.is_empty() || rest.starts_with('/')),
            Self::Name(name) => base_name(path) == *name,
            Self::Glob(glob) => glob.is_match(path),
        }
    }
}

/// A glob matches the end of a path, from any of its names on.
fn glob_of(text: &str) -> Result<globset::Glob, OperationError> {
    let glob = GlobBuilder::new(&format!("**/{text}")).literal_separator(true).build();
    glob.map_err(|error| OperationError::BadPattern { pattern: text.to_owned(), why: error.kind().to_string() })
}

/// The globs of what to leave out of a folder.
pub(crate) fn exclusions(patterns: &[String]) -> Result<GlobSet> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        set.add(glob_of(pattern.trim_start_matches("./").trim_end_matches('/'))?);
    }
    let refusal =
        |error: globset::Error| OperationError::BadPattern { pattern: patterns.join(" "), why: error.to_string() };
    Ok(set.build().map_err(refusal)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_means_a_path_before_it_means_a_glob() {
        let paths = ["d/a.csv", "d/[a].csv", "d/e/a.csv", "d/e/b.txt", "d/ef"];
        let selected = |given| {
            let any = |selector: &Selector| Ok(paths.iter().any(|path| selector.matches(path)));
            let selector = Selector::choose(given, any).unwrap()?;
            Some(Vec::from_iter(paths.into_iter().filter(|path| selector.matches(path))).join(" "))
        };
        assert_eq!(selected("d/[a].csv").unwrap(), "d/[a].csv");
        assert_eq!(selected("d/e/").unwrap(), "d/e/a.csv d/e/b.txt");
        assert_eq!(selected("a.csv").unwrap(), "d/a.csv d/e/a.csv");
        assert_eq!(selected("d/*.csv").unwrap(), "d/a.csv d/[a].csv");
        assert_eq!(selected("*.txt").unwrap(), "d/e/b.txt");
        for nothing in ["*.pdf", "", "/", "./"] {
            assert_eq!(selected(nothing), None);
        }
    }
}
