//! Reading a request's body, within limits of size and patience.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use bytes::Bytes;
use http_body_util::BodyExt;
use serde::de::DeserializeOwned;
use tokio::time::timeout;
use waybill_config::{format_duration, format_size};
use waybill_core::INLINE_LIMIT;

use crate::reply::Rejection;

/// How long a sender may fall silent within a body.
const IDLE_TIMEOUT: Duration = Duration::from_secs(60);
/// The largest JSON request, recorded calls aside.
pub(crate) const MAX_JSON: u64 = 64 << 20;

pub(crate) struct Upload {
    body: Body,
    limit: u64,
    received: u64,
    ended: bool,
}

#[derive(Debug, PartialEq)]
pub(crate) enum UploadError {
    TooLarge { limit: u64 },
    CutShort,
    Stalled,
}

impl Upload {
    /// Refuses by `Content-Length` before anything is read, and so before any `100 Continue`.
    pub fn new(body: Body, limit: u64) -> Result<Self, UploadError> {
        if body.size_hint().lower() > limit {
            return Err(UploadError::TooLarge { limit });
        }
        Ok(Upload { body, limit, received: 0, ended: false })
    }

    /// What the sender has announced and not yet sent.
    pub fn expected(&self) -> u64 {
        self.body.size_hint().lower()
    }

    /// The next bytes: more than `enough`, or else all that are left. A body that came in one piece is not copied.
    pub async fn read(&mut self, enough: usize) -> Result<Bytes, UploadError> {
        let first = self.next().await?.unwrap_or_default();
        let Some(second) = self.next().await? else { return Ok(first) };
        // An announced length is only a claim, so it reserves no more than a small body's room.
        let announced = self.expected().min(INLINE_LIMIT as u64) as usize;
        let mut bytes = Vec::with_capacity(first.len() + second.len() + announced);
        for piece in [first, second] {
            bytes.extend_from_slice(&piece);
        }
        while bytes.len() <= enough
            && let Some(piece) = self.next().await?
        {
            bytes.extend_from_slice(&piece);
        }
        Ok(bytes.into())
    }

    async fn next(&mut self) -> Result<Option<Bytes>, UploadError> {
        while !self.ended && !self.body.is_end_stream() {
            let frame = timeout(IDLE_TIMEOUT, self.body.frame()).await;
            let frame = frame.map_err(|_| UploadError::Stalled)?.transpose();
            match frame.map_err(|_| UploadError::CutShort)?.map(|frame| frame.into_data()) {
                Some(Ok(piece)) => {
                    self.received += piece.len() as u64;
                    if self.received > self.limit {
                        return Err(UploadError::TooLarge { limit: self.limit });
                    }
                    return Ok(Some(piece));
                }
                Some(Err(_trailers)) => {}
                None => self.ended = true,
            }
        }
        Ok(None)
    }
}

/// A whole body that should be JSON, less the byte order mark that some editors put first.
pub(crate) async fn json_text(body: Body, limit: u64) -> Result<Bytes, Rejection> {
    let bytes = Upload::new(body, limit)?.read(usize::MAX).await?;
    match *bytes {
        [0xEF, 0xBB, 0xBF, ..] => Ok(bytes.slice(3..)),
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => {
            Err(Rejection::bad_request("the request is in UTF-16, and JSON must be in UTF-8"))
        }
        _ => Ok(bytes),
    }
}

/// Whatever its `Content-Type`. An empty body stands for `{}`.
pub(crate) async fn json<T: DeserializeOwned>(
    request: axum::extract::Request,
) -> Result<T, Rejection> {
    // Ignoring `?preview=true` would carry the action out.
    if request.uri().query().is_some_and(|query| !query.is_empty()) {
        return Err(Rejection::bad_request("this path takes no query; send JSON in the body"));
    }
    let text = json_text(request.into_body(), MAX_JSON).await?;
    serde_json::from_slice(if text.trim_ascii().is_empty() { b"{}" } else { &text })
        .map_err(|error| Rejection::bad_request(format!("the request is malformed: {error}")))
}

impl From<UploadError> for Rejection {
    fn from(error: UploadError) -> Self {
        match error {
            UploadError::TooLarge { limit } => Rejection::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                format!("the body is over the limit of {}", format_size(limit)),
            ),
            UploadError::CutShort => {
                Rejection::bad_request("the body was cut short, or its chunks are malformed")
            }
            UploadError::Stalled => Rejection::new(
                StatusCode::REQUEST_TIMEOUT,
                format!("no more of the body came for {}", format_duration(IDLE_TIMEOUT)),
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io;

    use futures_util::stream;

    use super::*;

    fn chunked(pieces: &[&'static str]) -> Body {
        Body::from_stream(stream::iter(
            pieces.iter().copied().map(io::Result::Ok).collect::<Vec<_>>(),
        ))
    }

    #[tokio::test]
    async fn a_body_in_one_piece_is_not_copied() {
        let sent = Bytes::from(vec![7; 100]);
        let read = Upload::new(sent.clone().into(), 100).unwrap().read(1000).await.unwrap();
        assert_eq!((read.as_ptr(), read.len()), (sent.as_ptr(), 100));
    }

    #[tokio::test]
    async fn a_long_body_comes_in_parts_and_only_the_last_is_short() {
        let mut upload = Upload::new(chunked(&["ab", "c", "d", "efg", "hi", "j"]), 10).unwrap();
        for part in ["abcd", "efghi", "j", ""] {
            assert_eq!(upload.read(3).await.unwrap(), part);
        }
    }

    #[tokio::test]
    async fn one_byte_too_many_is_refused_whether_announced_or_not() {
        let too_large = Some(UploadError::TooLarge { limit: 3 });
        assert_eq!(Upload::new("abcd".into(), 3).err(), too_large);
        assert_eq!(Upload::new(chunked(&["abc", "d"]), 3).unwrap().read(9).await.err(), too_large);
    }

    #[tokio::test]
    async fn a_body_that_breaks_off_gives_nothing() {
        let pieces = [Ok("abc"), Err(io::Error::from(io::ErrorKind::UnexpectedEof))];
        let mut upload = Upload::new(Body::from_stream(stream::iter(pieces)), 9).unwrap();
        assert_eq!(upload.read(9).await, Err(UploadError::CutShort));
    }

    #[tokio::test]
    async fn a_byte_order_mark_is_not_part_of_the_json() {
        assert_eq!(json_text("\u{FEFF}{}".into(), 9).await.unwrap(), "{}");
    }
}
