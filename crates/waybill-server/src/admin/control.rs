//! Starting and stopping: a port, the configuration, the broker.

use axum::extract::{Request, State};
use axum::http::StatusCode;
use serde_json::{Value, json};
use waybill_config::Problems;
use waybill_engine::SwitchVerb;

use super::Broker;
use crate::api::{Reloaded, SwitchRequest, Switched};
use crate::reply::{self, Rejection, Reply, blocking};
use crate::upload;

pub(super) async fn switch(
    verb: SwitchVerb,
    State(broker): State<Broker>,
    request: Request,
) -> Reply {
    let SwitchRequest { name } = upload::json(request).await?;
    broker.ask(move |engine| Ok(Switched { state: engine.switch(&name, verb)?, name })).await
}

pub(super) async fn reload(State(broker): State<Broker>) -> Reply {
    let warnings = blocking(move || broker.control.reload().map_err(refused)).await?;
    let reloaded = Reloaded { warnings: listed(&warnings), report: warnings.to_string() };
    Ok(reply::json(StatusCode::OK, &reloaded))
}

pub(super) async fn shutdown(State(broker): State<Broker>) -> Reply {
    broker.control.shutdown();
    Ok(reply::json(StatusCode::ACCEPTED, &json!({ "status": "shutting_down" })))
}

fn refused(problems: Problems) -> Rejection {
    rejected("the configuration was refused, and the broker runs on as before", &problems)
}

pub(super) fn rejected(why: &str, problems: &Problems) -> Rejection {
    let mut rejection = Rejection::new(StatusCode::UNPROCESSABLE_ENTITY, why);
    rejection.document.problems = listed(problems);
    rejection.document.report = Some(problems.to_string());
    rejection
}

fn listed(problems: &Problems) -> Vec<Value> {
    problems.iter().map(|problem| json!(problem)).collect()
}
