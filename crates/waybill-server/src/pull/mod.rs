//! `POST /pull/NAME`.

mod answer;
mod request;

use std::io::ErrorKind;

use axum::extract::Request;
use waybill_core::{Body, code};
use waybill_engine::{Caller, Engine, Nack, PullAnswer, PullRequest, Pulled};

use self::answer::{Answer, Spelling};
use crate::download::streamed;
use crate::reply::{JSON, Reply, blocking, typed};
use crate::upload;

pub(crate) async fn pull(
    engine: &Engine,
    name: &str,
    caller: Caller<'_>,
    request: Request,
) -> Reply {
    let request = upload::json::<request::Written>(request).await?.try_into()?;
    let pulled = engine.pull(name, caller, request).await?;
    if pulled.messages.iter().all(|pulled| matches!(pulled.message.body, Body::Inline(_))) {
        return Ok(typed(JSON, encode(&pulled).0.into_tail()));
    }
    let (answer, fail) = blocking(move || Ok(encode(&pulled))).await?;
    if !fail.is_empty() {
        // Should this be lost, their leases run out.
        engine.pull(name, caller, PullRequest { fail, ..PullRequest::default() }).await.ok();
    }
    Ok(typed(JSON, streamed(answer.into_pieces())))
}

/// Blocks if a body is a blob. One that cannot be read is failed and left out, or it would take the answer with it.
fn encode(PullAnswer { messages, stale }: &PullAnswer) -> (Answer, Vec<Nack>) {
    let mut answer = Answer::with_room_for(messages);
    let mut unreadable = Vec::new();
    for pulled in messages {
        match &pulled.message.body {
            Body::Inline(bytes) => answer.push_inline(pulled, bytes),
            blob => match Spelling::of(blob) {
                Ok(spelling) => answer.push_streamed(pulled, spelling),
                Err(error) => unreadable.push(failure(pulled, &error)),
            },
        }
    }
    answer.end(stale);
    (answer, unreadable)
}

fn failure(pulled: &Pulled, error: &std::io::Error) -> Nack {
    let is_damaged = error.kind() == ErrorKind::InvalidData;
    Nack {
        receipt: pulled.receipt,
        description: format!("the broker cannot read the stored body: {error}"),
        permanent: is_damaged,
        code: Some(if is_damaged { code::DAMAGED } else { code::INTERNAL }.into()),
    }
}

#[cfg(test)]
mod tests;
