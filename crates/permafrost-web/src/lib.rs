//! Permafrost's reader as WebAssembly, for the page in `page/`.
//!
//! A [`Reader`] takes requests and gives replies in JSON, as `page/src/protocol.ts` describes them. It reads the
//! archive, and writes what is saved, through `page/src/host.ts`.

mod error;
mod files;
mod host;
mod session;
mod view;

use std::sync::Arc;

use serde_json::json;
use wasm_bindgen::prelude::wasm_bindgen;

use crate::error::{ViewerError, problem};
use crate::session::Session;

/// The reader of the one file that its host has.
#[wasm_bindgen]
pub struct Reader(Session);

#[wasm_bindgen]
impl Reader {
    /// Reads nothing yet. `size` is the file's length.
    #[wasm_bindgen(constructor)]
    pub fn new(size: f64) -> Self {
        std::panic::set_hook(Box::new(|panic| host::report_panic(&panic.to_string())));
        Self(Session::new(Arc::new(host::Input { size: size as u64 })))
    }

    /// The reply has either a `value` or a `problem`.
    pub fn ask(&mut self, request: &str) -> String {
        let request = serde_json::from_str(request).map_err(|error| ViewerError::BadRequest(error).into());
        match request.and_then(|request| self.0.answer(request)) {
            Ok(value) => json!({ "value": value }).to_string(),
            Err(error) => json!({ "problem": problem(&error) }).to_string(),
        }
    }
}
