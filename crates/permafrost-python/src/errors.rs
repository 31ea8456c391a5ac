//! From the crates' errors to the package's exceptions.

use std::fmt::Display;
use std::io;

use permafrost::cloud::CloudError;
use permafrost::{Error, ErrorKind, StoreError};
use pyo3::prelude::*;

/// The classes live in Python, where each can inherit a built-in exception as well.
pub fn to_exception(py: Python<'_>, error: &Error) -> PyErr {
    let cause = match error.downcast_ref() {
        Some(StoreError::File { cause, .. }) => Some(cause),
        _ => error.downcast_ref::<io::Error>(),
    };
    let kind = match (cause.map(io::Error::kind), error.downcast_ref()) {
        (Some(io::ErrorKind::NotFound), _) | (_, Some(CloudError::NotFound | CloudError::NoBucket)) => {
            "NotFound".to_owned()
        }
        (Some(io::ErrorKind::PermissionDenied), _) | (_, Some(CloudError::Denied { .. })) => {
            "PermissionDenied".to_owned()
        }
        _ => format!("{:?}", error.kind()),
    };
    let arguments = (kind, error.to_string(), cause.and_then(io::Error::raw_os_error));
    let exception =
        py.import("permafrost_archive._errors").and_then(|module| module.call_method1("from_native", arguments));
    exception.map_or_else(|failure| failure, PyErr::from_value)
}

/// An argument that cannot be right.
pub fn usage(message: impl Display) -> Error {
    Error::new(ErrorKind::Usage, io::Error::other(message.to_string()))
}
