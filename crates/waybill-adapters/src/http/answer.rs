//! Reading an answer: whole as a response, or its start as evidence.

use std::sync::Arc;
use std::time::Duration;

use reqwest::Response;
use reqwest::header::{CONTENT_TYPE, HeaderName};
use waybill_core::{
    Context, Delivered, Failure, HttpAnswer, MAX_RESPONSE, Responses, Value, names,
};

use super::outcome;
use crate::response::ResponseWriter;

/// How much of a refusal's body a NACK carries.
const MAX_QUOTED: usize = 48 << 10;
/// A header whose name holds one of these is taken for a credential.
const SECRET_WORDS: [&str; 10] = [
    "auth",
    "cookie",
    "credential",
    "jwt",
    "key",
    "password",
    "secret",
    "session",
    "signature",
    "token",
];

pub(super) async fn whole(
    mut response: Response,
    responses: &Responses,
    origin: &str,
    limit: Duration,
) -> Result<Delivered, Failure> {
    let mut context = Context::default();
    context.write(names::HTTP_RESPONSE_STATUS, Value::Integer(response.status().as_u16().into()));
    if let Some(content_type) = response.headers().get(CONTENT_TYPE) {
        context.write(names::HTTP_CONTENT_TYPE, &*String::from_utf8_lossy(content_type.as_bytes()));
    }
    let mut writer = ResponseWriter::new(responses);
    writer.admit(response.content_length().unwrap_or(0))?;
    while let Some(chunk) =
        response.chunk().await.map_err(|error| outcome::unanswered(origin, &error, limit))?
    {
        writer.write(&chunk).await?;
    }
    Ok(Delivered { response: writer.finish().await?, context })
}

/// The status has decided the outcome, so an answer that breaks off is only shorter.
pub(super) async fn start(mut response: Response) -> Vec<u8> {
    let mut answer = Vec::new();
    while answer.len() < MAX_RESPONSE
        && let Ok(Some(chunk)) = response.chunk().await
    {
        answer.extend_from_slice(&chunk[..chunk.len().min(MAX_RESPONSE - answer.len())]);
    }
    answer
}

/// Adds the destination's own words to its refusal.
pub(super) async fn quote(refusal: Failure, response: Response) -> Failure {
    let headers = (response.headers().iter())
        .filter(|(name, _)| !is_credential(name))
        .map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into()))
        .collect();
    let mut body = String::from_utf8_lossy(&start(response).await).into_owned();
    body.truncate(body.floor_char_boundary(MAX_QUOTED));
    let refusal = refusal.with_detail(body.trim());
    Failure { answer: Some(Arc::new(HttpAnswer { headers, body })), ..refusal }
}

fn is_credential(name: &HeaderName) -> bool {
    SECRET_WORDS.iter().any(|word| name.as_str().contains(word))
}
