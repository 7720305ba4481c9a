//! The `listen` side. Its locations change with every reload, so it has no fixed table of routes.

use std::borrow::Cow;
use std::sync::Arc;

use axum::extract::Request;
use axum::http::{Method, StatusCode};
use percent_encoding::percent_decode_str;
use waybill_config::Source;
use waybill_core::{Identity, code};
use waybill_engine::{Door, Engine};

use crate::accept::Routes;
use crate::access::{Caller, Gate};
use crate::intake::{self, Envelope};
use crate::pull;
use crate::reply::{Rejection, Reply};

pub(crate) struct Listen {
    engine: Arc<Engine>,
    gate: Gate,
}

impl Listen {
    pub fn new(engine: Arc<Engine>, gate: Gate) -> Self {
        Listen { engine, gate }
    }

    fn known_caller_posting(&self, request: &Request) -> Result<Caller, Rejection> {
        let caller = self.gate.require_caller(request)?;
        if request.method() == Method::POST {
            Ok(caller)
        } else {
            Err(Rejection::wrong_method("POST"))
        }
    }

    /// An open location ignores a token that it does not know, which may be meant for someone else.
    fn sender(&self, door: &Door, request: &Request) -> Result<Identity, Rejection> {
        let allow = &door.settings().allow;
        if allow.is_empty() {
            return Ok(self.gate.caller(request).map(Caller::identity).unwrap_or_default());
        }
        let caller = self.gate.require_caller(request)?;
        caller.for_engine().check(Some(allow))?;
        Ok(caller.identity())
    }

    /// The configuration may spell a path with its escapes or without.
    fn door(&self, path: &str) -> Result<Door, Rejection> {
        let door = self.engine.http_door(path).or_else(|| self.engine.http_door(&decoded(path)));
        door.ok_or_else(|| {
            Rejection::new(StatusCode::NOT_FOUND, "no receive location has this path")
        })
    }
}

impl Routes for Listen {
    fn gate(&self) -> &Gate {
        &self.gate
    }

    async fn answer(&self, request: Request) -> Reply {
        self.gate.refuse_foreign_pages(request.headers())?;
        let uri = request.uri().clone();
        if let Some(name) = uri.path().strip_prefix("/pull/") {
            let caller = self.known_caller_posting(&request)?;
            pull::pull(&self.engine, &decoded(name), caller.for_engine(), request).await
        } else if let Some(names) = uri.path().strip_prefix("/apps/") {
            let caller = self.known_caller_posting(&request)?;
            let (application, component) = application_and_component(names)?;
            let recorder = self.engine.recorder(&application, &component, caller.for_engine())?;
            intake::record(recorder, caller, request).await
        } else {
            let door = self.door(uri.path())?;
            take_message(&door, self.sender(&door, &request)?, request).await
        }
    }
}

async fn take_message(door: &Door, sender: Identity, request: Request) -> Reply {
    let takes_get = matches!(&door.settings().from, Source::Http(http) if http.get);
    let (head, body) = request.into_parts();
    let body = match head.method {
        Method::POST => body,
        Method::GET if takes_get => decoded_query(head.uri.query().unwrap_or_default()).into(),
        _ => return Err(Rejection::wrong_method(if takes_get { "GET, POST" } else { "POST" })),
    };
    let envelope = Envelope::of(&head.headers, sender)?;
    let body = intake::receive(door, body).await?;
    if body.size() == 0 {
        let why = "the request is empty: a message needs at least one byte";
        return Err(intake::turn_away(door, StatusCode::BAD_REQUEST, code::NO_DATA, why));
    }
    intake::submit(door, envelope, body).await
}

fn application_and_component(names: &str) -> Result<(Cow<'_, str>, Cow<'_, str>), Rejection> {
    match names.split_once('/') {
        Some((application, component)) if !component.is_empty() && !component.contains('/') => {
            Ok((decoded(application), decoded(component)))
        }
        _ => Err(Rejection::new(StatusCode::NOT_FOUND, "calls go to /apps/APPLICATION/COMPONENT")),
    }
}

fn decoded(text: &str) -> Cow<'_, str> {
    percent_decode_str(text).decode_utf8_lossy()
}

fn decoded_query(query: &str) -> Vec<u8> {
    percent_decode_str(&query.replace('+', " ")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    // HTP-1
    #[test]
    fn a_query_is_decoded_to_the_bytes_that_it_spells() {
        assert_eq!(decoded_query("%3Ca+b=%221%2B1%22/%3E&%E4"), b"<a b=\"1+1\"/>&\xE4");
    }

    #[test]
    fn a_call_names_exactly_an_application_and_a_component() {
        assert_eq!(
            application_and_component("Bank/K%C3%A4se").unwrap(),
            ("Bank".into(), "Käse".into())
        );
        for names in ["Bank", "Bank/", "Bank/Account/withdraw"] {
            assert!(application_and_component(names).is_err(), "{names}");
        }
    }
}
