//! Taking in the whole of a destination's answer, on a two-way port.

use std::io::{self, Write};
use std::sync::Arc;

use waybill_config::format_size;
use waybill_core::{Body, BodyWriter, Class, Failure, INLINE_LIMIT, Responses, code};

use crate::{blocking, failure};

/// Leaves the async thread only for an answer that needs a blob, and then once for each MiB.
pub(crate) struct ResponseWriter<'a> {
    responses: &'a Responses,
    size: u64,
    unwritten: Vec<u8>,
    writer: Option<BodyWriter>,
}

impl<'a> ResponseWriter<'a> {
    pub fn new(responses: &'a Responses) -> Self {
        ResponseWriter { responses, size: 0, unwritten: Vec::new(), writer: None }
    }

    pub fn admit(&self, size: u64) -> Result<(), Failure> {
        if size <= self.responses.max_size {
            return Ok(());
        }
        let limit = format_size(self.responses.max_size);
        let description = format!("the response is larger than the port's `max_size`, {limit}");
        Err(failure(Class::Permanent, code::TOO_LARGE, description))
    }

    pub async fn write(&mut self, chunk: &[u8]) -> Result<(), Failure> {
        self.size += chunk.len() as u64;
        self.admit(self.size)?;
        self.unwritten.extend_from_slice(chunk);
        if self.unwritten.len() > INLINE_LIMIT {
            let mut writer = (self.writer.take())
                .unwrap_or_else(|| BodyWriter::new(Arc::clone(&self.responses.blobs)));
            let bytes = std::mem::take(&mut self.unwritten);
            let written = blocking(move || writer.write_all(&bytes).map(|()| writer)).await;
            self.writer = Some(written.map_err(unstored)?);
        }
        Ok(())
    }

    pub async fn finish(self) -> Result<Body, Failure> {
        let rest = self.unwritten;
        let Some(mut writer) = self.writer else { return Ok(rest.into()) };
        let finish = move || {
            writer.write_all(&rest)?;
            let body = writer.finish()?;
            body.sync().map(|()| body)
        };
        blocking(finish).await.map_err(unstored)
    }
}

/// The request has arrived, whatever became of its answer.
fn unstored(error: io::Error) -> Failure {
    failure(Class::InDoubt, code::INTERNAL, format!("cannot store the response: {error}"))
}
