//! Where bytes are written, front to back.

use std::io::{self, Write};

use permafrost_model::Result;

/// An output that is written once, in order. Where the medium allows it, nothing shows until the commit.
///
/// A sink has no buffer of its own, so write to it in large pieces.
pub trait Sink: Write + Send {
    /// Makes the output durable and visible.
    fn commit(self: Box<Self>) -> Result<()>;
}

/// A pipe, a terminal or any other stream, where bytes show as they are written.
pub struct StreamSink<W>(pub W);

impl<W: Write> Write for StreamSink<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl<W: Write + Send> Sink for StreamSink<W> {
    fn commit(mut self: Box<Self>) -> Result<()> {
        Ok(self.flush()?)
    }
}
