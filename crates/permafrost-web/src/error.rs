//! What only the viewer can meet, and how any error reaches the page.

use permafrost::{Error, ErrorKind};
use serde_json::{Value, json};

#[derive(Debug, thiserror::Error)]
pub(crate) enum ViewerError {
    #[error("the request is malformed: {0}")]
    BadRequest(serde_json::Error),
    #[error("there is no such {0}")]
    NoSuch(&'static str),
    #[error("the browser can no longer read the file")]
    Unreadable,
    #[error("the browser has no room for so large a file, and nothing was saved")]
    NoRoom,
    #[error("several columns are called {0:?}; show all columns to save them")]
    SharedName(String),
}

impl From<ViewerError> for Error {
    fn from(error: ViewerError) -> Self {
        let kind = match error {
            ViewerError::BadRequest(_) | ViewerError::NoSuch(_) | ViewerError::SharedName(_) => ErrorKind::Usage,
            ViewerError::Unreadable => ErrorKind::Io,
            ViewerError::NoRoom => ErrorKind::Limit,
        };
        Self::new(kind, error)
    }
}

/// The page has none of the settings that a remedy names, so it gives its own advice for each kind.
pub(crate) fn problem(error: &Error) -> Value {
    json!({ "kind": format!("{:?}", error.kind()), "fact": error.fact() })
}
