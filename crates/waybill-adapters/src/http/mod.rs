//! Sends each message as the body of an HTTP request.

mod client;
mod headers;
mod outcome;
mod url;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::TryStreamExt;
use reqwest::{Method, Response};
use waybill_config::{HttpTransport, Problem};
use waybill_core::{Body, BoxFuture, Delivered, Delivery, Destination, Failure, MAX_RESPONSE};

use crate::body::Chunks;
use headers::Headers;
use url::UrlTemplate;

pub(crate) struct Endpoint {
    method: Method,
    url: UrlTemplate,
    headers: Headers,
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
            timeout: settings.timeout,
        })
    }

    async fn send(&self, delivery: Delivery) -> Result<Delivered, Failure> {
        let url = self.url.render(&delivery.message).await?;
        let headers = self.headers.render(&delivery).await?;
        let (body, body_fault) = request_body(&delivery.message.body);
        let request = client::shared(&url).await?.request(self.method.clone(), url);
        let sent = request.headers(headers).body(body).timeout(self.timeout).send().await;
        if let Some(failure) = body_fault.as_deref().and_then(OnceLock::get) {
            return Err(failure.clone());
        }
        let response =
            sent.map_err(|error| outcome::unanswered(&self.url.origin, &error, self.timeout))?;
        let refusal = outcome::refusal(&self.url.origin, &response);
        let answer = read_answer(response).await;
        match refusal {
            Some(failure) => Err(failure.with_detail(String::from_utf8_lossy(&answer).trim())),
            None => Ok(Delivered { response: answer.into() }),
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

/// The status has decided the outcome, so an answer that breaks off is only shorter.
async fn read_answer(mut response: Response) -> Vec<u8> {
    let mut answer = Vec::new();
    while answer.len() < MAX_RESPONSE
        && let Ok(Some(chunk)) = response.chunk().await
    {
        answer.extend_from_slice(&chunk[..chunk.len().min(MAX_RESPONSE - answer.len())]);
    }
    answer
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
