//! Puts each action, and each reading of a body, on record before it is carried out.
//! It wraps every route, so that a new one cannot be forgotten.

use std::sync::Arc;

use axum::Router;
use axum::body::to_bytes;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use waybill_core::Filter;
use waybill_engine::{Engine, Sight};

use super::Broker;
use crate::access::Caller;
use crate::api::PREFIX;
use crate::reply::{Rejection, Reply, blocking};
use crate::upload::{self, MAX_JSON};

/// The keys of a request that hold nothing of a message.
const KEPT: [&str; 9] =
    ["ids", "selection", "name", "to", "purge", "rate", "revision", "preview", "file"];
const MAX_IDS: usize = 100;
const MAX_DETAIL: usize = 8 << 10;

type Details = Map<String, Value>;

#[derive(Deserialize)]
struct Counted {
    count: u64,
    /// Of a job, which has only begun.
    total: Option<u64>,
}

pub(super) fn recorded(routes: Router<Broker>, engine: Arc<Engine>) -> Router<Broker> {
    routes.route_layer(from_fn_with_state(engine, record))
}

async fn record(State(engine): State<Arc<Engine>>, request: Request, next: Next) -> Reply {
    let Some(caller) = request.extensions().get::<Caller>().cloned() else {
        return Ok(next.run(request).await);
    };
    let path = request.uri().path().trim_start_matches(PREFIX).to_owned();
    let (is_safe, mut request) = (request.method().is_safe(), request);
    let parts: Vec<&str> = path.split('/').skip(1).collect();
    let (action, details, has_count) = match parts[..] {
        ["items", id, part @ ("body" | "diff" | "why")] if caller.sight != Sight::Outline => {
            ("read_body", details(json!({ "ids": [id], "through": part })), false)
        }
        _ if is_safe => return Ok(next.run(request).await),
        ["ports", port, ..] => ("send", details(json!({ "name": port })), false),
        ["apps", application, component] => {
            ("call", details(json!({ "name": format!("{application}.{component}") })), false)
        }
        [verb] => {
            let (head, body) = request.into_parts();
            let text = upload::json_text(body, MAX_JSON).await?;
            let asked = discreet(serde_json::from_slice(&text).unwrap_or_default(), &engine);
            request = Request::from_parts(head, text.into());
            match (verb, asked.get("preview") == Some(&Value::Bool(true))) {
                ("repair", true) => ("read_body", asked, true),
                (_, true) => return Ok(next.run(request).await),
                (verb, false) => (verb, asked, true),
            }
        }
        _ => (parts.last().copied().unwrap_or_default(), details(json!({ "path": path })), false),
    };
    let (recorder, action) = (engine.clone(), action.to_owned());
    let begun =
        blocking(move || Ok(recorder.begin_action(&caller.name, &action, details)?)).await?;
    let (head, mut body) = next.run(request).await.into_parts();
    let mut count = None;
    if has_count {
        let answer = to_bytes(body, usize::MAX).await;
        let answer = answer.map_err(|error| {
            Rejection::new(StatusCode::INTERNAL_SERVER_ERROR, error.to_string())
        })?;
        count = serde_json::from_slice(&answer)
            .ok()
            .map(|Counted { count, total }| total.unwrap_or(count));
        body = answer.into();
    }
    engine.end_action(begun, head.status.as_u16(), count);
    Ok(Response::from_parts(head, body))
}

/// Less whatever is empty or too long to keep.
fn details(object: Value) -> Details {
    let Value::Object(mut details) = object else { return Details::new() };
    details.retain(|_, value| {
        ![Value::Null, json!(false), json!([])].contains(value)
            && value.to_string().len() <= MAX_DETAIL
    });
    details
}

fn discreet(mut request: Details, engine: &Engine) -> Details {
    let set = request.get("set").and_then(Value::as_object);
    let set: Vec<String> = set.into_iter().flat_map(Map::keys).cloned().collect();
    request.retain(|key, _| KEPT.contains(&key.as_str()));
    request.insert("set".into(), set.into());
    if let Some(Value::Array(ids)) = request.get_mut("ids") {
        ids.truncate(MAX_IDS);
    }
    if let Some(Value::Object(selection)) = request.get_mut("selection") {
        selection.retain(|_, value| !value.is_null());
        let catalog = engine.catalog();
        let is_harmless = |text: &Value| {
            let filter = text.as_str().and_then(|text| Filter::parse(text, &catalog).ok());
            filter.is_some_and(|filter| {
                !filter.properties().iter().any(|name| catalog.reveals_body(name))
            })
        };
        if let Some(filter) = selection.get_mut("where").filter(|text| !is_harmless(text)) {
            *filter = "(withheld)".into();
        }
    }
    details(request.into())
}
