//! Sends each message as the body of an HTTP request.

mod answer;
mod client;
mod headers;
mod outcome;
mod url;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::TryStreamExt;
use reqwest::{Method, Url};
use waybill_config::{HttpTransport, IndexMap, Problem, StatusMeaning};
use waybill_core::{Body, BoxFuture, Delivered, Delivery, Destination, Failure};

use crate::body::Chunks;
use headers::Headers;
use url::UrlTemplate;

pub(crate) struct Endpoint {
    method: Method,
    url: UrlTemplate,
    headers: Headers,
    statuses: IndexMap<u16, StatusMeaning>,
    timeout: Duration,
}

impl Endpoint {
    pub fn new(settings: &HttpTransport) -> Result<Self, Problem> {
        let method = settings.method.to_ascii_uppercase().parse().map_err(|_| {
            Problem::error("this is not an HTTP method")
                .help("write POST, PUT or PATCH")
                .at(["method"])
        })?;
        Ok(Endpoint {
            method,
            url: UrlTemplate::new(&settings.url).map_err(|problem| problem.at(["url"]))?,
            headers: Headers::new(settings)?,
            statuses: settings.statuses.clone(),
            timeout: settings.timeout,
        })
    }

    async fn send(&self, delivery: Delivery) -> Result<Delivered, Failure> {
        self.send_to(self.url.render(&delivery.message).await?, delivery).await
    }

    /// Failures name this endpoint's origin, which `url` must share.
    pub async fn send_to(&self, url: Url, delivery: Delivery) -> Result<Delivered, Failure> {
        let headers = self.headers.render(&delivery).await?;
        let (body, body_fault) = request_body(&delivery.message.body);
        let request = client::shared(&url).await?.request(self.method.clone(), url);
        let sent = request.headers(headers).body(body).timeout(self.timeout).send().await;
        if let Some(failure) = body_fault.as_deref().and_then(OnceLock::get) {
            return Err(failure.clone());
        }
        let response =
            sent.map_err(|error| outcome::unanswered(&self.url.origin, &error, self.timeout))?;
        if let Some(refusal) = outcome::refusal(&self.url.origin, &response, &self.statuses) {
            return Err(answer::quote(refusal, response).await);
        }
        match &delivery.responses {
            Some(responses) => {
                answer::whole(response, responses, &self.url.origin, self.timeout).await
            }
            None => Ok(Delivered {
                response: answer::start(response).await.into(),
                ..Delivered::default()
            }),
        }
    }
}

/// A blob streams, and comes with the place where a failure to read it is left.
fn request_body(body: &Body) -> (reqwest::Body, Option<Arc<OnceLock<Failure>>>) {
    if let Body::Inline(bytes) = body {
        return (bytes.clone().into(), None);
    }
    let fault = Arc::new(OnceLock::new());
    let noted = Arc::clone(&fault);
    let chunks = Chunks::of(body)
        .into_stream()
        .map_err(move |failure| noted.get_or_init(|| failure).clone());
    (reqwest::Body::wrap_stream(chunks), Some(fault))
}

impl Destination for Endpoint {
    fn address(&self) -> String {
        self.url.address.clone()
    }

    fn adapter(&self) -> &'static str {
        "HTTP"
    }

    fn deliver(&self, delivery: Delivery) -> BoxFuture<'_, Result<Delivered, Failure>> {
        Box::pin(self.send(delivery))
    }
}
