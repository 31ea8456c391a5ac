//! The circumstances under which a stream is written.

use permafrost_model::Level;

use super::error::Result;
use super::scope::Scope;

#[derive(Clone)]
pub(crate) struct Encoder<'a> {
    pub level: Level,
    pub scope: Scope<'a>,
    /// How many encodings enclose the stream.
    pub depth: usize,
}

impl<'a> Encoder<'a> {
    pub fn new(level: Level) -> Self {
        Self { level, scope: Scope::default(), depth: 0 }
    }

    /// For an enclosed stream with the same items.
    pub fn inner(&self) -> Self {
        self.within(self.scope.clone())
    }

    /// For an enclosed stream whose items belong to no rows.
    pub fn detached(&self) -> Self {
        self.within(Scope::default())
    }

    pub fn within<'b>(&self, scope: Scope<'b>) -> Encoder<'b> {
        Encoder { level: self.level, scope, depth: self.depth + 1 }
    }

    pub fn at(&self, level: Level) -> Self {
        Self { level, ..self.clone() }
    }
}

/// The shortest of several ways to write one stream.
#[derive(Default)]
pub(crate) struct Shortest(Option<Vec<u8>>);

impl Shortest {
    pub fn offer(&mut self, write: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<()> {
        let mut bytes = Vec::new();
        write(&mut bytes)?;
        if bytes.len() < self.len() {
            self.0 = Some(bytes);
        }
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.0.as_ref().map_or(usize::MAX, Vec::len)
    }

    pub fn finish(self, out: &mut Vec<u8>) {
        out.extend(self.0.unwrap_or_default());
    }
}
