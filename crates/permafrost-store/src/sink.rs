//! Where bytes are written, front to back.

use std::io::{self, Write};

use permafrost_model::Result;

#[cfg(unix)]
use crate::block_writer::BlockWriter;

/// An output that is written once, in order. Where the medium allows it, nothing shows until the commit.
///
/// A sink may have no buffer of its own, so write to it in large pieces.
pub trait Sink: Write + Send {
    /// Makes the output durable and visible.
    fn commit(self: Box<Self>) -> Result<()>;

    /// Says how many more bytes will follow, so that room can be made for them. It is only a hint.
    fn expect(&mut self, _bytes: u64) {}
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

/// Standard output, which may be a file.
pub fn standard_output() -> Result<Box<dyn Sink>> {
    #[cfg(unix)]
    {
        let file = std::fs::File::from(std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned()?);
        let metadata = file.metadata()?;
        if metadata.is_file() {
            io::stdout().flush()?;
            return Ok(Box::new(Redirected(BlockWriter::new(file, metadata.len()))));
        }
    }
    Ok(Box::new(StreamSink(io::stdout())))
}

/// A file that takes the place of a stream. Like one, it keeps what was written before a failure.
#[cfg(unix)]
struct Redirected(BlockWriter);

#[cfg(unix)]
impl Write for Redirected {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

#[cfg(unix)]
impl Sink for Redirected {
    fn commit(mut self: Box<Self>) -> Result<()> {
        Ok(self.flush()?)
    }

    fn expect(&mut self, bytes: u64) {
        self.0.expect(bytes);
    }
}

#[cfg(unix)]
impl Drop for Redirected {
    fn drop(&mut self) {
        self.flush().ok();
        self.0.release_room().ok();
    }
}
