//! The layer that guards stored bytes. It needs no key, and never knows what the content means.

mod content;
mod engine;
mod inspection;
mod locate;
mod mend;
mod parity;
mod scrape;
mod writer;

pub use content::Content;
pub use inspection::Inspection;
pub use locate::{Version, find_marks, is_format_2, search};
pub use mend::{Flaw, mend};
#[cfg(test)]
pub use parity::guard;
pub use scrape::scrape;
pub use writer::StripeWriter;
