//! Reading a stored body, so that a fault in the store is never taken for the destination's.

use std::io::{self, BufRead, Read};

use bytes::Bytes;
use futures_util::Stream;
use waybill_core::{Body, Class, Failure, code};

use crate::{blocking, failure};

const CHUNK: usize = 256 << 10;

pub(crate) fn unreadable(error: io::Error) -> Failure {
    if error.kind() == io::ErrorKind::InvalidData {
        failure(Class::Permanent, code::DAMAGED, "the stored body is damaged")
    } else {
        failure(Class::Transient, code::INTERNAL, format!("cannot read the stored body: {error}"))
    }
}

/// A body, piece by piece. One that is in memory is a single piece, and is not copied.
pub(crate) struct Chunks {
    unopened: Option<Body>,
    reader: Option<Box<dyn BufRead + Send>>,
}

impl Chunks {
    pub fn of(body: &Body) -> Self {
        Chunks { unopened: Some(body.clone()), reader: None }
    }

    pub fn into_stream(self) -> impl Stream<Item = Result<Bytes, Failure>> + Send {
        futures_util::stream::unfold(self, |mut chunks| async move {
            let blocks = chunks.reader.is_some() || matches!(chunks.unopened, Some(Body::Blob(_)));
            let step = move || Some((chunks.next()?, chunks));
            if blocks { blocking(step).await } else { step() }
        })
    }

    fn read(&mut self) -> io::Result<Bytes> {
        let mut reader = match (self.unopened.take(), self.reader.take()) {
            (Some(Body::Inline(bytes)), _) => return Ok(bytes),
            (Some(Body::Blob(blob)), _) => blob.open()?,
            (None, Some(reader)) => reader,
            (None, None) => return Ok(Bytes::new()),
        };
        let mut chunk = Vec::with_capacity(CHUNK);
        reader.by_ref().take(CHUNK as u64).read_to_end(&mut chunk)?;
        self.reader = Some(reader);
        Ok(chunk.into())
    }
}

impl Iterator for Chunks {
    type Item = Result<Bytes, Failure>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read()
            .map(|chunk| (!chunk.is_empty()).then_some(chunk))
            .map_err(unreadable)
            .transpose()
    }
}
