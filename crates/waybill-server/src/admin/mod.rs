//! The `admin` side: its routes, and what holds for all of them.

mod act;
mod actions;
mod console;
mod control;
mod diagnose;
mod events;
mod jobs;
mod metrics;
mod openapi;
mod read;
mod send;
mod session;

use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::http::header::{ALLOW, CACHE_CONTROL, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;
use serde::Serialize;
use waybill_config::Role;
use waybill_engine::{Engine, Error, SwitchVerb};

use self::act::Verb;
use crate::Control;
use crate::accept::Routes;
use crate::access::{Gate, SEC_FETCH_SITE};
use crate::api::PREFIX;
use crate::reply::{PROBLEM_JSON, Rejection, Reply, blocking, json};
use crate::sessions::Sessions;

const HEALTH: &str = "/healthz";

pub(crate) struct Admin {
    router: TowerToHyperService<Router>,
    gate: Gate,
    sessions: Arc<Sessions>,
}

#[derive(Clone)]
struct Broker {
    engine: Arc<Engine>,
    control: Arc<dyn Control>,
    sessions: Arc<Sessions>,
}

impl Broker {
    /// Answers with what the engine says, which it may take a while to find and to encode.
    async fn ask<T: Serialize>(
        self,
        question: impl FnOnce(&Engine) -> Result<T, Error> + Send + 'static,
    ) -> Reply {
        blocking(move || Ok(json(StatusCode::OK, &question(&self.engine)?))).await
    }
}

impl Admin {
    pub fn new(
        engine: Arc<Engine>,
        control: Arc<dyn Control>,
        sessions: Arc<Sessions>,
        gate: Gate,
    ) -> Self {
        let routes = actions::recorded(routes(), engine.clone());
        let broker = Broker { engine, control, sessions: sessions.clone() };
        Admin { router: TowerToHyperService::new(routes.with_state(broker)), gate, sessions }
    }

    async fn route(&self, mut request: Request) -> Reply {
        // Here and not on each route, so that a new route is closed until it is opened.
        if !is_open_to_all(&request) {
            let user = self.gate.session_user(&request, &self.sessions);
            let caller = user.map_or_else(|| self.gate.require_caller(&request), Ok)?;
            caller.require(least_role(&request))?;
            request.extensions_mut().insert(caller);
        }
        let Ok(response) = self.router.call(request).await;
        Ok(with_problem_document(response).await)
    }
}

fn routes() -> Router<Broker> {
    let act = |verb| post(move |broker, caller, request| act::act(verb, broker, caller, request));
    let switch = |verb| post(move |broker, request| control::switch(verb, broker, request));
    let api = Router::new()
        .route("/openapi.json", get(openapi::document))
        .route("/sign-in-codes", post(session::invite))
        .route("/session", post(session::begin).get(session::user).delete(session::end))
        .route("/layout", get(read::layout))
        .route("/status", get(read::status))
        .route("/items", get(read::items))
        .route("/items/{id}", get(read::item))
        .route("/items/{id}/body", get(read::body))
        .merge(diagnose::routes())
        .route("/events", get(events::events))
        .route("/incidents", get(read::incidents))
        .route("/jobs", get(jobs::list))
        .route("/jobs/{id}", get(jobs::one))
        .route("/jobs/{id}/cancel", post(jobs::cancel))
        .route("/resume", act(Verb::Resume))
        .route("/move", act(Verb::Move))
        .route("/terminate", act(Verb::Terminate))
        .route("/start", switch(SwitchVerb::Start))
        .route("/stop", switch(SwitchVerb::Stop))
        .route("/enlist", switch(SwitchVerb::Enlist))
        .route("/unenlist", switch(SwitchVerb::Unenlist))
        .route("/reload", post(control::reload))
        .route("/shutdown", post(control::shutdown))
        .route("/ports/{port}/messages", post(send::message))
        .route("/apps/{application}/{component}", post(send::calls));
    Router::new()
        .route(HEALTH, get(read::health))
        .route("/metrics", get(metrics::metrics))
        .nest(PREFIX, api)
}

impl Routes for Admin {
    fn gate(&self) -> &Gate {
        &self.gate
    }

    async fn answer(&self, mut request: Request) -> Reply {
        if console::is_visit(&request) {
            request.headers_mut().remove(SEC_FETCH_SITE);
        }
        self.gate.refuse_foreign_pages(request.headers())?;
        let mut response = match console::file(&request) {
            Some(file) => file,
            None => self.route(request).await?,
        };
        for (name, value) in [(CACHE_CONTROL, "no-store"), (X_CONTENT_TYPE_OPTIONS, "nosniff")] {
            response.headers_mut().insert(name, HeaderValue::from_static(value));
        }
        Ok(response)
    }
}

fn is_open_to_all(request: &Request) -> bool {
    let path = request.uri().path();
    path == HEALTH
        || (request.method() == Method::POST && path.strip_prefix(PREFIX) == Some("/session"))
}

fn least_role(request: &Request) -> Role {
    match request.uri().path().strip_prefix(PREFIX) {
        _ if request.method().is_safe() => Role::Viewer,
        Some("/session" | "/sign-in-codes") => Role::Viewer,
        Some("/reload" | "/shutdown" | "/rehearse") => Role::Admin,
        _ => Role::Operator,
    }
}

/// The router and its extractors give their own errors as plain text, or with none.
async fn with_problem_document(response: Response) -> Response {
    let is_document = response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind == PROBLEM_JSON);
    if response.status().as_u16() < 400 || is_document {
        return response;
    }
    let (mut head, body) = response.into_parts();
    let text = axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default();
    let detail = match head.status {
        StatusCode::NOT_FOUND => format!("there is no such path; the admin API is under {PREFIX}"),
        StatusCode::METHOD_NOT_ALLOWED => "this path takes other methods; see `Allow`".into(),
        _ => String::from_utf8_lossy(&text).into_owned(),
    };
    let mut response = Rejection::new(head.status, detail).into_response();
    response.headers_mut().extend(head.headers.remove(ALLOW).map(|methods| (ALLOW, methods)));
    response
}
