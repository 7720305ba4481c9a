//! Sending stored bodies in bounded memory.

use std::io::{self, BufRead, Read};

use axum::http::header::CONTENT_LENGTH;
use axum::response::Response;
use bytes::Bytes;
use futures_util::stream;
use waybill_core::Body;

use crate::reply::typed;

/// A multiple of three, so that the chunks' base64 forms join up.
pub(crate) const CHUNK: usize = 3 << 16;

/// A body, chunk by chunk. Reading it blocks.
pub(crate) struct Chunks {
    body: Body,
    reader: Option<Box<dyn BufRead + Send>>,
    is_text: bool,
    held_back: Vec<u8>,
}

impl Chunks {
    pub fn of_bytes(body: Body) -> Self {
        Chunks { body, reader: None, is_text: false, held_back: Vec::new() }
    }

    /// No chunk ends within a UTF-8 character.
    pub fn of_text(body: Body) -> Self {
        Chunks { is_text: true, ..Chunks::of_bytes(body) }
    }

    fn read(&mut self) -> io::Result<Vec<u8>> {
        let reader = match &mut self.reader {
            Some(reader) => reader,
            unopened => unopened.insert(self.body.open()?),
        };
        let mut chunk = std::mem::take(&mut self.held_back);
        chunk.reserve(CHUNK);
        let is_full = reader.take(CHUNK as u64).read_to_end(&mut chunk)? == CHUNK;
        let starts_character = |byte: &u8| byte & 0xC0 != 0x80;
        if self.is_text
            && is_full
            && let Some(back) = chunk.iter().rev().take(4).position(starts_character)
        {
            self.held_back = chunk.split_off(chunk.len() - 1 - back);
        }
        Ok(chunk)
    }
}

impl Iterator for Chunks {
    type Item = io::Result<Bytes>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().map(|chunk| (!chunk.is_empty()).then(|| chunk.into())).transpose()
    }
}

/// An answer that is a stored body, as plain bytes.
pub(crate) fn stored(body: Body) -> Response {
    let size = body.size();
    let content = match body {
        Body::Inline(bytes) => bytes.into(),
        blob => streamed(Chunks::of_bytes(blob)),
    };
    let mut response = typed("application/octet-stream", content);
    response.headers_mut().insert(CONTENT_LENGTH, size.into());
    response
}

/// Each piece is made on a blocking thread, once the client has room for it. An error breaks the connection off.
pub(crate) fn streamed(
    pieces: impl Iterator<Item = io::Result<Bytes>> + Send + 'static,
) -> axum::body::Body {
    axum::body::Body::from_stream(stream::try_unfold(pieces, |mut pieces| async move {
        let next = move || pieces.next().map(|piece| piece.map(|piece| (piece, pieces)));
        let next = tokio::task::spawn_blocking(next).await?.transpose();
        next.inspect_err(|error| tracing::error!("cannot read a stored body: {error}"))
    }))
}
