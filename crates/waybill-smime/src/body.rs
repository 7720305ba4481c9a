//! Whole bodies into memory and out again.

use std::io::Write;

use bytes::Bytes;
use waybill_core::{Body, Failure, INLINE_LIMIT, Output, Stage, code};

pub(crate) fn load(
    body: &Body,
    limit: u64,
    stage: Stage,
    output: &mut dyn Output,
) -> Result<Bytes, Failure> {
    if body.size() > limit {
        let description = format!("the body is over the `smime` step's {} MiB", limit >> 20);
        return Err(Failure::permanent(code::TOO_LARGE, stage, description));
    }
    body.load(limit).map_err(|error| output.io_failure(error))
}

pub(crate) fn store(bytes: Bytes, output: &mut dyn Output) -> Result<Body, Failure> {
    if bytes.len() <= INLINE_LIMIT {
        return Ok(bytes.into());
    }
    let mut writer = output.body_writer();
    let stored = writer.write_all(&bytes).and_then(|()| writer.finish());
    stored.map_err(|error| output.io_failure(error))
}
