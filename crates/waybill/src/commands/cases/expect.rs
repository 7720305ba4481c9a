//! What a case expects of one document.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;
use waybill_core::{Body, Name};
use waybill_engine::{FailureView, Sandbox, TrialDocument};

use crate::output;

/// What is left out is not checked, except that a failure must be expected.
#[derive(Deserialize, Default)]
#[serde(deny_unknown_fields, default)]
pub struct Expectation {
    subscribers: Option<BTreeSet<String>>,
    reaches: Vec<String>,
    properties: BTreeMap<String, String>,
    body: Option<String>,
    output: BTreeMap<String, String>,
    failure: Option<ExpectedFailure>,
}

#[derive(Deserialize, Default)]
#[serde(deny_unknown_fields, default)]
struct ExpectedFailure {
    /// The send port in whose maps or pipeline it fails.
    port: Option<String>,
    code: Option<String>,
    stage: Option<String>,
    description: Option<String>,
}

impl Expectation {
    pub fn faults(&self, sandbox: &Sandbox, document: &TrialDocument) -> Result<Vec<String>> {
        let mut faults = Vec::new();
        let sender = self.failure.as_ref().and_then(|failure| failure.port.as_ref());
        let failure = match (sender, &document.failure) {
            (Some(port), None) => sandbox.output(port, document)?.err(),
            (_, failure) => failure.clone(),
        };
        match (&self.failure, &failure) {
            (Some(_), None) => faults.push("expected a failure, but it passed".into()),
            (Some(expected), Some(failure)) if expected.fits(failure) => {}
            (_, Some(failure)) => {
                faults.push(format!("it failed with {}", output::failure(failure)))
            }
            (None, None) => {}
        }
        let takers = document.subscribers.iter().chain(&document.error_subscribers);
        let takers: BTreeSet<String> = takers.map(ToString::to_string).collect();
        if let Some(expected) = self.subscribers.as_ref().filter(|expected| **expected != takers) {
            faults.push(format!("expected the subscribers {expected:?}, but got {takers:?}"));
        }
        let needed = self.reaches.iter().chain(self.output.keys()).chain(sender);
        let missed = needed.filter(|name| !takers.contains(*name));
        faults.extend(missed.map(|name| format!("it does not reach {name}")));
        for (name, expected) in &self.properties {
            match document.context.get(&Name::new(name)) {
                Some(value) if value.kind().parse(expected).as_ref() == Some(value) => {}
                Some(value) => {
                    faults.push(format!("{name} is {}, not {expected:?}", value.quoted()))
                }
                None => faults.push(format!("{name} is absent")),
            }
        }
        if let Some(expected) = &self.body {
            faults.extend(mismatch("the body", expected, &document.body)?);
        }
        for (port, expected) in &self.output {
            faults.extend(match sandbox.output(port, document)? {
                Ok(Some(body)) => mismatch(&format!("the output of {port}"), expected, &body)?,
                Ok(None) => Some(format!("{port}'s pipeline consumes it")),
                Err(failure) => Some(format!("{port} fails it with {}", output::failure(&failure))),
            });
        }
        Ok(faults)
    }
}

impl ExpectedFailure {
    fn fits(&self, failure: &FailureView) -> bool {
        self.code.as_ref().is_none_or(|code| code.eq_ignore_ascii_case(&failure.code))
            && self.stage.as_ref().is_none_or(|stage| stage == failure.stage.as_str())
            && self.description.as_ref().is_none_or(|words| failure.description.contains(words))
    }
}

/// YAML cannot hold a byte order mark or CRLF with ease, and JSON's layout means nothing.
fn mismatch(what: &str, expected: &str, body: &Body) -> Result<Option<String>> {
    let plain = |text: &str| {
        text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).replace("\r\n", "\n")
    };
    let (expected, got) = (plain(expected), plain(&String::from_utf8_lossy(&body.load(u64::MAX)?)));
    let json = |text: &str| serde_json::from_str::<Value>(text).ok();
    let is_same = expected == got || json(&expected).is_some_and(|value| Some(value) == json(&got));
    Ok((!is_same).then(|| format!("{what} is {got:?}, not {expected:?}")))
}
