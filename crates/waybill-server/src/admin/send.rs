//! An operator's own messages and calls.

use axum::Extension;
use axum::extract::{Path, Query, Request, State};
use waybill_core::names;

use super::Broker;
use crate::access::Caller;
use crate::api::SendQuery;
use crate::intake::{self, Envelope};
use crate::reply::Reply;

pub(super) async fn message(
    State(broker): State<Broker>,
    Extension(caller): Extension<Caller>,
    Path(port): Path<String>,
    Query(query): Query<SendQuery>,
    request: Request,
) -> Reply {
    let door = broker.engine.door(&port, query.location.as_deref())?;
    if !door.settings().allow.is_empty() {
        caller.for_engine().check(Some(&door.settings().allow))?;
    }
    let mut envelope = Envelope::of(request.headers(), caller.identity())?;
    if let Some(name) = query.file_name {
        envelope.context.write(names::FILE_RECEIVED_FILE_NAME, name);
    }
    let body = intake::receive(&door, request.into_body()).await?;
    intake::submit(&door, envelope, body).await
}

pub(super) async fn calls(
    State(broker): State<Broker>,
    Extension(caller): Extension<Caller>,
    Path((application, component)): Path<(String, String)>,
    request: Request,
) -> Reply {
    let recorder = broker.engine.recorder(&application, &component, caller.for_engine())?;
    intake::record(recorder, caller, request).await
}
