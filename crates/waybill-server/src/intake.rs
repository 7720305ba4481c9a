//! Requests that become messages, on either listener.

use std::io::{self, Write};

use axum::extract::Request;
use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use waybill_config::format_size;
use waybill_core::{
    Arrival, Body, Context, Failure, INLINE_LIMIT, Identity, Intake, Once, Stage, code,
};
use waybill_engine::{Answer, Door, Ending, Exchange, Recorder};
use xxhash_rust::xxh3::xxh3_128;

use crate::access::Caller;
use crate::api::Recorded;
use crate::reply::{Rejection, Reply, blocking, json};
use crate::upload::{self, Upload, UploadError};
use crate::{download, headers, trace};

const MESSAGE_ID: HeaderName = HeaderName::from_static("waybill-message-id");

/// All that a request says of its message but the body. It is read first, so that a refusal spares the upload.
pub(crate) struct Envelope {
    pub context: Context,
    identity: Identity,
    key: Option<String>,
}

impl Envelope {
    pub fn of(headers: &HeaderMap, identity: Identity) -> Result<Self, Rejection> {
        let (context, key) = (headers::context(headers)?, headers::idempotency_key(headers)?);
        Ok(Envelope { context, identity, key })
    }

    fn around(self, body: Body) -> Arrival {
        let once = self.key.map(|key| Once::IdempotencyKey {
            key,
            fingerprint: match &body {
                Body::Inline(bytes) => xxh3_128(bytes),
                Body::Blob(blob) => blob.checksum(),
            },
        });
        Arrival { body, context: self.context, identity: self.identity, once }
    }
}

pub(crate) async fn submit(door: &Door, envelope: Envelope, body: Body) -> Reply {
    let arrival = envelope.around(body);
    if !door.is_two_way() {
        return Ok(json(StatusCode::ACCEPTED, &door.submit(arrival).await?));
    }
    let Exchange { id, ending } = door.request(arrival).await?;
    let mut response = match ending {
        Ending::Answered(answer) => answered(answer),
        Ending::Failed(Some(failure)) => {
            Rejection::failed(StatusCode::UNPROCESSABLE_ENTITY, &failure).into_response()
        }
        Ending::Failed(None) => Rejection::new(
            StatusCode::UNPROCESSABLE_ENTITY,
            "the first request with this key failed",
        )
        .into_response(),
        Ending::TimedOut => Rejection::new(
            StatusCode::GATEWAY_TIMEOUT,
            "no response came within the port's `timeout`, or before the broker stopped",
        )
        .into_response(),
    };
    response
        .headers_mut()
        .extend(HeaderValue::try_from(id.to_string()).ok().map(|id| (MESSAGE_ID, id)));
    Ok(response)
}

fn answered(Answer { is_nack, content_type, body }: Answer) -> Response {
    let mut response = download::stored(body);
    let content_type = HeaderValue::try_from(content_type.as_deref().unwrap_or("text/xml"));
    if let Ok(kind) = content_type {
        response.headers_mut().insert(CONTENT_TYPE, kind);
    }
    // Whatever a destination answers, a browser must not run it as this listener's own page.
    response.headers_mut().insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static("sandbox"));
    *response.status_mut() = if is_nack { StatusCode::BAD_GATEWAY } else { StatusCode::OK };
    response
}

pub(crate) async fn record(recorder: Recorder, caller: Caller, request: Request) -> Reply {
    let key = headers::idempotency_key(request.headers())?;
    let context = trace::context(request.headers());
    let envelope = Envelope { context, identity: caller.identity(), key };
    let calls = upload::json_text(request.into_body(), Recorder::MAX_SIZE).await?;
    let id = recorder.record(envelope.around(calls.into())).await?;
    Ok(json(StatusCode::ACCEPTED, &Recorded { id }))
}

/// A small body stays in memory. A large one goes to the store as it comes, and vanishes unless it is submitted.
pub(crate) async fn receive(door: &Door, body: axum::body::Body) -> Result<Body, Rejection> {
    let refuse = |error| match error {
        UploadError::TooLarge { limit } => {
            let why =
                format!("the message is over the location's `max_size` of {}", format_size(limit));
            turn_away(door, StatusCode::PAYLOAD_TOO_LARGE, code::TOO_LARGE, &why)
        }
        error => error.into(),
    };
    let mut upload = Upload::new(body, door.settings().max_size).map_err(refuse)?;
    let mut writer = door.body_writer(upload.expected())?;
    let mut part = upload.read(INLINE_LIMIT).await.map_err(refuse)?;
    if part.len() <= INLINE_LIMIT {
        return Ok(part.into());
    }
    while !part.is_empty() {
        // A chunked body announces no size, so the disk's reserve is asked about as it grows.
        door.body_writer(part.len() as u64)?;
        writer =
            blocking(move || writer.write_all(&part).map(|()| writer).map_err(unstored)).await?;
        part = upload.read(INLINE_LIMIT).await.map_err(refuse)?;
    }
    blocking(|| writer.finish().and_then(|body| body.sync().map(|()| body)).map_err(unstored)).await
}

/// Refuses a message that never reached the pipeline, and has that counted and logged.
pub(crate) fn turn_away(door: &Door, status: StatusCode, code: &str, why: &str) -> Rejection {
    let failure = Failure::permanent(code, Stage::Adapter, why);
    door.note_refusal(&failure);
    Rejection::failed(status, &failure)
}

fn unstored(error: io::Error) -> Rejection {
    Rejection::unavailable(format!("cannot store the body: {error}"))
}
