//! The routes by which a browser signs in and out.

use axum::extract::{Extension, Request, State};
use axum::http::{HeaderMap, StatusCode};
use serde::Deserialize;
use serde_json::json;

use super::Broker;
use crate::access::{Caller, bearer_token};
use crate::reply::{self, Rejection, Reply};
use crate::upload;

/// It is read from callers who have yet to prove anything.
const MAX_REDEMPTION: u64 = 1 << 10;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Redemption {
    code: String,
}

pub(super) async fn invite(
    State(Broker { sessions, .. }): State<Broker>,
    headers: HeaderMap,
) -> Reply {
    // Or a session could renew itself for ever.
    let own = bearer_token(&headers).filter(|token| sessions.token_behind(token).is_none());
    let why = "a sign-in code takes a user's own token, and not a session's";
    let code = sessions.invite(own.ok_or_else(|| Rejection::new(StatusCode::FORBIDDEN, why))?);
    Ok(reply::json(StatusCode::OK, &code))
}

pub(super) async fn begin(State(broker): State<Broker>, request: Request) -> Reply {
    let text = upload::json_text(request.into_body(), MAX_REDEMPTION).await?;
    let Redemption { code } = serde_json::from_slice(&text)
        .map_err(|_| Rejection::bad_request("send an object with `code`"))?;
    let token = broker.sessions.redeem(&code).ok_or_else(|| {
        Rejection::unauthorized("this link has been used already, or has run out")
    })?;
    Ok(reply::json(StatusCode::OK, &json!({ "token": token })))
}

pub(super) async fn user(Extension(caller): Extension<Caller>) -> Reply {
    Ok(reply::json(StatusCode::OK, &json!({ "name": caller.name, "role": caller.role })))
}

pub(super) async fn end(State(broker): State<Broker>, headers: HeaderMap) -> StatusCode {
    broker.sessions.end(bearer_token(&headers).unwrap_or_default());
    StatusCode::NO_CONTENT
}
