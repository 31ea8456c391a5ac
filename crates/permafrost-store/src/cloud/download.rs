//! An object read from front to back in one request.

use std::io::{self, Read};

use bytes::{Buf, Bytes};
use futures_util::stream::BoxStream;
use futures_util::{FutureExt, StreamExt};
use http::header::{CONTENT_LENGTH, TRANSFER_ENCODING};
use object_store::GetOptions;
use object_store::client::{HttpError, HttpResponse};
use permafrost_model::Error;

use super::CloudError;
use super::bucket::Location;
use super::transport::Rework;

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
            let extensions = Rework(|response| allow_any_length(response).boxed()).into();
            let (path, options) = (path.clone(), GetOptions { extensions, ..GetOptions::default() });
            async move { Ok(bucket.store().get_opts(&path, options).await?.into_stream().fuse().boxed()) }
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

/// The library insists on a length, which generated content lacks. It can go without one wherever the protocol marks
/// the body's end. Where only the closing connection does, half an input could pass for the whole.
async fn allow_any_length(mut response: HttpResponse) -> Result<HttpResponse, HttpError> {
    let is_chunked = response.headers().get(TRANSFER_ENCODING).is_some_and(|coding| coding == "chunked");
    if is_chunked || response.version() >= http::Version::HTTP_2 {
        response.headers_mut().entry(CONTENT_LENGTH).or_insert(u64::MAX.into());
    }
    Ok(response)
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
