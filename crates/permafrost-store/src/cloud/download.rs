//! An object read from front to back in one request.

use std::io::{self, Read};

use bytes::{Buf, Bytes};
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use object_store::ObjectStoreExt;
use permafrost_model::Error;

use super::CloudError;
use super::bucket::Location;

pub struct Download {
    location: Location,
    /// `None` after a failure.
    rest: Option<BoxStream<'static, object_store::Result<Bytes>>>,
    piece: Bytes,
}

impl Download {
    pub fn begin(location: Location) -> Result<Self, CloudError> {
        let path = location.path()?;
        let answer = location.ask(|bucket| {
            let path = path.clone();
            async move { Ok(bucket.store().get(&path).await?.into_stream().fuse().boxed()) }
        })?;
        Ok(Self { location, rest: Some(answer.outcome?), piece: Bytes::new() })
    }

    fn next_piece(&mut self) -> Result<Option<Bytes>, CloudError> {
        let mut rest = self.rest.take().ok_or_else(|| CloudError::Other("the download broke off".into()))?;
        let next = self.location.spawn(async move { Ok((rest.next().await.transpose()?, rest)) });
        let (piece, rest) = next.wait()?.outcome?;
        self.rest = Some(rest);
        Ok(piece)
    }
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.piece.is_empty() {
            let Some(piece) = self.next_piece().map_err(Error::from)? else { break };
            self.piece = piece;
        }
        (&mut self.piece).reader().read(buffer)
    }
}
