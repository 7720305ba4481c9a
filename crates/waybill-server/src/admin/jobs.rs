//! Bulk actions under way.

use axum::extract::{Extension, Path, Query, State};

use super::Broker;
use crate::access::Caller;
use crate::api::JobsQuery;
use crate::reply::Reply;

pub(super) async fn list(State(broker): State<Broker>, Query(query): Query<JobsQuery>) -> Reply {
    broker.ask(move |engine| engine.jobs(query.all)).await
}

pub(super) async fn one(State(broker): State<Broker>, Path(id): Path<String>) -> Reply {
    broker.ask(move |engine| engine.job(&id)).await
}

pub(super) async fn cancel(
    State(broker): State<Broker>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
) -> Reply {
    broker.ask(move |engine| engine.cancel_job(&id, &caller.name)).await
}
