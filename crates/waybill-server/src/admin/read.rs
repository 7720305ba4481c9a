//! Requests that change nothing.

use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_LENGTH;
use waybill_engine::{Engine, Selection};

use super::Broker;
use crate::api::BodyQuery;
use crate::download::{Chunks, streamed};
use crate::reply::{Rejection, Reply, blocking, json, typed};

pub(super) async fn health(State(broker): State<Broker>) -> Reply {
    match broker.engine.refusing() {
        Some(why) => Err(Rejection::unavailable(why)),
        None => Ok(json(StatusCode::OK, &serde_json::json!({ "status": "ok" }))),
    }
}

pub(super) async fn status(State(broker): State<Broker>) -> Reply {
    broker.ask(Engine::status).await
}

pub(super) async fn items(State(broker): State<Broker>, Query(wanted): Query<Selection>) -> Reply {
    broker.ask(move |engine| engine.list(&wanted)).await
}

pub(super) async fn item(State(broker): State<Broker>, Path(id): Path<String>) -> Reply {
    broker.ask(move |engine| engine.show(&id)).await
}

pub(super) async fn body(
    State(broker): State<Broker>,
    Path(id): Path<String>,
    Query(query): Query<BodyQuery>,
) -> Reply {
    let body = blocking(move || Ok(broker.engine.body(&id, query.original)?)).await?;
    let size = body.size();
    // Never the sender's own type: a browser would run a message that is a web page.
    let mut response = typed("application/octet-stream", streamed(Chunks::of_bytes(body)));
    response.headers_mut().insert(CONTENT_LENGTH, size.into());
    Ok(response)
}
