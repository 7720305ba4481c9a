//! Requests that change nothing.

use axum::extract::{Extension, Path, Query, State};
use axum::http::StatusCode;
use waybill_engine::{Engine, Selection};

use super::Broker;
use crate::access::Caller;
use crate::api::BodyQuery;
use crate::download;
use crate::reply::{Rejection, Reply, blocking, json};

pub(super) async fn health(State(broker): State<Broker>) -> Reply {
    match broker.engine.refusing() {
        Some(why) => Err(Rejection::unavailable(why)),
        None => Ok(json(StatusCode::OK, &serde_json::json!({ "status": "ok" }))),
    }
}

pub(super) async fn layout(State(broker): State<Broker>) -> Reply {
    broker.ask(|engine| Ok(engine.layout())).await
}

pub(super) async fn status(State(broker): State<Broker>) -> Reply {
    broker.ask(Engine::status).await
}

pub(super) async fn incidents(
    State(broker): State<Broker>,
    Extension(caller): Extension<Caller>,
) -> Reply {
    broker.ask(move |engine| engine.incidents(&caller.sight)).await
}

pub(super) async fn items(
    State(broker): State<Broker>,
    Extension(caller): Extension<Caller>,
    Query(wanted): Query<Selection>,
) -> Reply {
    broker.ask(move |engine| engine.list(&wanted, &caller.sight)).await
}

pub(super) async fn item(
    State(broker): State<Broker>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
) -> Reply {
    broker.ask(move |engine| engine.show(&id, &caller.sight)).await
}

/// Never with the sender's own type: a browser would run a message that is a web page.
pub(super) async fn body(
    State(broker): State<Broker>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
    Query(query): Query<BodyQuery>,
) -> Reply {
    blocking(move || Ok(broker.engine.body(&id, query.original, &caller.sight)?))
        .await
        .map(download::stored)
}
