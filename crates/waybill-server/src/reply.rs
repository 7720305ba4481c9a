//! JSON answers, and errors as problem documents.

use axum::body::Body;
use axum::http::header::{ALLOW, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderName, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use waybill_core::store::StoreError;
use waybill_core::{Failure, Refusal};
use waybill_engine::Error;

use crate::api::ProblemDocument;

pub(crate) const JSON: &str = "application/json";
pub(crate) const PROBLEM_JSON: &str = "application/problem+json";

pub(crate) type Reply = Result<Response, Rejection>;

pub(crate) fn typed(content_type: &'static str, body: impl Into<Body>) -> Response {
    let mut response = Response::new(body.into());
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

pub(crate) fn json(status: StatusCode, value: &impl Serialize) -> Response {
    let mut response = typed(JSON, serde_json::to_vec(value).expect("an answer is plain data"));
    *response.status_mut() = status;
    response
}

/// Runs work that blocks away from the threads that serve connections. It runs to its end even if the client leaves.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Rejection> + Send + 'static,
) -> Result<T, Rejection> {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|_| {
        let why = "the broker failed while serving this request; the log has the place";
        Err(Rejection::new(StatusCode::INTERNAL_SERVER_ERROR, why))
    })
}

/// An error answer. Its text may quote the request, so it goes to the client and to no log.
#[derive(Debug)]
pub(crate) struct Rejection {
    status: StatusCode,
    pub document: Box<ProblemDocument>,
    header: Option<(HeaderName, &'static str)>,
}

impl Rejection {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        let document = Box::new(ProblemDocument {
            kind: "about:blank".into(),
            title: status.canonical_reason().unwrap_or_default().into(),
            status: status.as_u16(),
            detail: detail.into(),
            ..ProblemDocument::default()
        });
        Rejection { status, document, header: None }
    }

    pub fn bad_request(detail: impl Into<String>) -> Self {
        Rejection::new(StatusCode::BAD_REQUEST, detail)
    }

    pub fn unauthorized(detail: &str) -> Self {
        Rejection::new(StatusCode::UNAUTHORIZED, detail)
            .with(WWW_AUTHENTICATE, "Bearer realm=\"waybill\"")
    }

    pub fn wrong_method(allowed: &'static str) -> Self {
        Rejection::new(StatusCode::METHOD_NOT_ALLOWED, format!("this path takes only {allowed}"))
            .with(ALLOW, allowed)
    }

    pub fn unavailable(detail: impl Into<String>) -> Self {
        Rejection::new(StatusCode::SERVICE_UNAVAILABLE, detail).with(RETRY_AFTER, "1")
    }

    /// A message that was turned away.
    pub fn failed(status: StatusCode, failure: &Failure) -> Self {
        let mut rejection = Rejection::new(status, &failure.description);
        rejection.document.code = Some(failure.code.to_string());
        rejection.document.stage = Some(failure.stage);
        rejection.document.description = Some(failure.description.clone());
        rejection
    }

    fn with(self, name: HeaderName, value: &'static str) -> Self {
        Rejection { header: Some((name, value)), ..self }
    }
}

impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        let mut response = json(self.status, &self.document);
        for (name, value) in self.header.into_iter().chain([(CONTENT_TYPE, PROBLEM_JSON)]) {
            response.headers_mut().insert(name, HeaderValue::from_static(value));
        }
        response
    }
}

impl From<Refusal> for Rejection {
    fn from(refusal: Refusal) -> Self {
        let status = match refusal {
            Refusal::Failed(failure) => {
                return Rejection::failed(StatusCode::UNPROCESSABLE_ENTITY, &failure);
            }
            Refusal::Unavailable(why) => return Rejection::unavailable(why),
            Refusal::Denied(_) => StatusCode::FORBIDDEN,
            Refusal::Malformed(_) => StatusCode::BAD_REQUEST,
            Refusal::KeyReused => StatusCode::UNPROCESSABLE_ENTITY,
            Refusal::Unknown(_) => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Rejection::new(status, refusal.to_string())
    }
}

impl From<Error> for Rejection {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::NotFound(_) => StatusCode::NOT_FOUND,
            Error::Denied(_) => StatusCode::FORBIDDEN,
            Error::Invalid(_) => StatusCode::BAD_REQUEST,
            Error::Conflict(_) => StatusCode::CONFLICT,
            Error::Configuration(_) => StatusCode::UNPROCESSABLE_ENTITY,
            Error::Store(StoreError::Unavailable(_)) => {
                return Rejection::unavailable(error.to_string());
            }
            Error::Store(_) => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Rejection::new(status, error.to_string())
    }
}
