use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

const MAX_CODE: usize = 64;
const MAX_DESCRIPTION: usize = 1024;
const MAX_DETAIL: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Adapter,
    Decode,
    Disassemble,
    Validate,
    ResolveParty,
    Map,
    Route,
    Assemble,
    Encode,
    Transmit,
    Play,
}

/// What a failure says about trying again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    Transient,
    /// The same message would fail the same way.
    Permanent,
    /// The destination is down, whatever the message.
    Down,
    /// The message may have arrived.
    InDoubt,
    /// There is no such component or method, so not even an exception class can play it.
    Unplayable,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub code: SmolStr,
    pub stage: Stage,
    pub class: Class,
    /// The place and the rule, never a value: this text is logged and routed.
    pub description: String,
    /// The destination's or script's own words. They may quote the message, so they stay with the item.
    pub detail: Option<String>,
    pub line: Option<u64>,
    /// The least wait that the destination asked for.
    pub retry_after: Option<Duration>,
    /// For the NACK alone, so it is not stored.
    #[serde(skip)]
    pub answer: Option<Arc<HttpAnswer>>,
}

/// What an HTTP destination said when it failed a message.
#[derive(Debug, PartialEq, Eq)]
pub struct HttpAnswer {
    /// Less cookies and other credentials.
    pub headers: Vec<(String, String)>,
    pub body: String,
}

impl Failure {
    pub fn new(class: Class, code: &str, stage: Stage, description: impl AsRef<str>) -> Self {
        Failure {
            code: code[..code.floor_char_boundary(MAX_CODE)].into(),
            stage,
            class,
            description: cut(description.as_ref(), MAX_DESCRIPTION),
            detail: None,
            line: None,
            retry_after: None,
            answer: None,
        }
    }

    pub fn permanent(code: &str, stage: Stage, description: impl AsRef<str>) -> Self {
        Failure::new(Class::Permanent, code, stage, description)
    }

    pub fn with_detail(mut self, detail: &str) -> Self {
        self.detail = (!detail.is_empty()).then(|| cut(detail, MAX_DETAIL));
        self
    }

    pub fn at_line(mut self, line: u64) -> Self {
        self.line = Some(line);
        self
    }

    /// This failure of an exception class, told together with the one that it was to settle.
    pub fn after(self, first: &Failure) -> Failure {
        let description =
            format!("{}; then the exception class failed: {}", first.description, self.description);
        let details = [first.detail.as_deref(), self.detail.as_deref()];
        let detail = details.into_iter().flatten().collect::<Vec<_>>().join("; then: ");
        Failure {
            description: cut(&description, 2 * MAX_DESCRIPTION),
            detail: (!detail.is_empty()).then(|| cut(&detail, 2 * MAX_DETAIL)),
            ..first.clone()
        }
    }
}

/// Bounds text so that recording a failure cannot itself fail.
fn cut(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    format!("{}… [cut]", &text[..text.floor_char_boundary(limit)])
}

impl Stage {
    pub fn as_str(self) -> &'static str {
        match self {
            Stage::Adapter => "adapter",
            Stage::Decode => "decode",
            Stage::Disassemble => "disassemble",
            Stage::Validate => "validate",
            Stage::ResolveParty => "resolve_party",
            Stage::Map => "map",
            Stage::Route => "route",
            Stage::Assemble => "assemble",
            Stage::Encode => "encode",
            Stage::Transmit => "transmit",
            Stage::Play => "play",
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}: {}", self.code, self.stage.as_str(), self.description)
    }
}

impl std::error::Error for Failure {}
