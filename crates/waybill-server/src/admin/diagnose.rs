//! Explaining, finding, mending and accounting for messages.

use axum::Router;
use axum::extract::{Extension, Path, Query, Request, State};
use axum::http::StatusCode;
use axum::routing::{get, post};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use waybill_config::{Loaded, Mode};
use waybill_engine::diagnosis::{Choice, Repair, Search};
use waybill_engine::{Engine, Error, Selection};

use super::{Broker, control};
use crate::access::Caller;
use crate::api::{ActionsQuery, RehearseRequest, RepairRequest, ResubmitRequest};
use crate::reply::{Rejection, Reply, blocking, json};
use crate::upload;

const ACTIONS: usize = 100;

pub(super) fn routes() -> Router<Broker> {
    Router::new()
        .route("/items/{id}/why", get(why))
        .route("/items/{id}/diff", get(difference))
        .route("/find", get(find))
        .route("/audit", get(audit))
        .route("/actions", get(actions))
        .route("/rehearse", post(rehearse))
        .route("/repair", post(repair))
        .route("/resubmit", post(resubmit))
}

async fn why(
    State(broker): State<Broker>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
) -> Reply {
    broker.ask(move |engine| engine.why(&id, &caller.sight)).await
}

async fn difference(
    State(broker): State<Broker>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
) -> Reply {
    broker.ask(move |engine| engine.difference(&id, &caller.sight)).await
}

async fn find(
    State(broker): State<Broker>,
    Extension(caller): Extension<Caller>,
    Query(search): Query<Search>,
) -> Reply {
    broker.ask(move |engine| engine.find(&search, &caller.sight)).await
}

async fn repair(
    State(broker): State<Broker>,
    Extension(Caller { name: by, sight, .. }): Extension<Caller>,
    request: Request,
) -> Reply {
    let RepairRequest { ids, selection, preview, rate, revision, body, body_base64, set, patch } =
        upload::json(request).await?;
    let body = match (body, body_base64) {
        (text, None) => text.map(Into::into),
        (None, Some(encoded)) => {
            let bytes = BASE64_STANDARD.decode(encoded);
            Some(bytes.map_err(|_| Rejection::bad_request("`body_base64` is not base64"))?.into())
        }
        _ => return Err(Rejection::bad_request("give `body` or `body_base64`, not both")),
    };
    let repair = Repair { body, patch, set: set.into_iter().collect(), revision };
    let choice = choice(ids, selection)?;
    if preview {
        return broker
            .ask(move |engine| engine.preview_repair(&repair, &choice, &sight, &by))
            .await;
    }
    broker.ask(move |engine| engine.repair(&repair, &choice, rate, &sight, &by)).await
}

async fn resubmit(
    State(broker): State<Broker>,
    Extension(Caller { name: by, sight, .. }): Extension<Caller>,
    request: Request,
) -> Reply {
    let ResubmitRequest { ids, selection, preview, rate } = upload::json(request).await?;
    let choice = choice(ids, selection)?;
    if preview {
        return broker.ask(move |engine| engine.preview_resubmit(&choice, &sight)).await;
    }
    broker.ask(move |engine| engine.resubmit(&choice, rate, &sight, &by)).await
}

async fn audit(State(broker): State<Broker>) -> Reply {
    broker.ask(Engine::audit).await
}

async fn actions(State(broker): State<Broker>, Query(query): Query<ActionsQuery>) -> Reply {
    broker.ask(move |engine| engine.actions(query.limit.unwrap_or(ACTIONS))).await
}

async fn rehearse(
    State(broker): State<Broker>,
    Extension(caller): Extension<Caller>,
    request: Request,
) -> Reply {
    let RehearseRequest { file, selection } = upload::json(request).await?;
    let refused = |problems| control::rejected("this configuration does not load", &problems);
    blocking(move || {
        let Loaded { config, sources, .. } =
            waybill_config::load(file, Mode::Run).map_err(refused)?;
        match broker.engine.rehearse(&config, &selection, &caller.sight) {
            Err(Error::Configuration(problems)) => Err(refused(sources.locate(problems))),
            rehearsal => Ok(json(StatusCode::OK, &rehearsal?)),
        }
    })
    .await
}

fn choice(ids: Vec<String>, selection: Option<Selection>) -> Result<Choice, Rejection> {
    match (ids.is_empty(), selection) {
        (true, Some(selection)) => Ok(Choice::Selection(selection)),
        (false, None) => Ok(Choice::Ids(ids)),
        _ => Err(Rejection::bad_request("name the items with either `ids` or a `selection`")),
    }
}
