//! A request's headers: Waybill's own, and those of the settings.

use std::borrow::Cow;

use reqwest::header::{
    CONTENT_LENGTH, CONTENT_TYPE, HOST, HeaderMap, HeaderName, HeaderValue, TRANSFER_ENCODING,
};
use waybill_config::{HttpTransport, Problem};
use waybill_core::{Context, Delivery, Failure, Name, names};

use crate::template::{Field, Template};

const ATTEMPT: HeaderName = HeaderName::from_static("waybill-attempt");
const IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");
const TRACE: [(HeaderName, Name); 2] = [
    (HeaderName::from_static("traceparent"), names::HTTP_TRACE_PARENT),
    (HeaderName::from_static("tracestate"), names::HTTP_TRACE_STATE),
];
const MAX_VALUE_BYTES: usize = 32 << 10;

pub(super) struct Headers {
    content_type: Option<HeaderValue>,
    templates: Vec<(HeaderName, Template)>,
}

impl Headers {
    pub fn new(settings: &HttpTransport) -> Result<Self, Problem> {
        let content_type = settings.content_type.as_deref().map(literal).transpose();
        let content_type = content_type.map_err(|problem| problem.at(["content_type"]))?;
        let mut headers = Headers { content_type, templates: Vec::new() };
        for (name, value) in &settings.headers {
            headers.add(name, value).map_err(|problem| problem.at(["headers", name]))?;
        }
        Ok(headers)
    }

    fn add(&mut self, name: &str, value: &str) -> Result<(), Problem> {
        let name: HeaderName = name.parse().map_err(|_| {
            Problem::error("this is not a header's name").help("use letters, digits and `-`")
        })?;
        let template = Template::new(value)?;
        literal(&template.sample())?;
        let objection =
            if [ATTEMPT, IDEMPOTENCY_KEY, CONTENT_LENGTH, TRANSFER_ENCODING].contains(&name) {
                "Waybill sets this header itself"
            } else if name == HOST && template.fields().next().is_some() {
                "a message cannot choose the host"
            } else if name == CONTENT_TYPE && self.content_type.is_some() {
                "`content_type` sets this header too"
            } else if self.templates.iter().any(|(earlier, _)| *earlier == name) {
                "this header is given twice"
            } else {
                self.templates.push((name, template));
                return Ok(());
            };
        Err(Problem::error(objection).help("remove it"))
    }

    pub async fn render(&self, delivery: &Delivery) -> Result<HeaderMap, Failure> {
        let message = &delivery.message;
        let content_type = (self.content_type.clone())
            .or_else(|| own_content_type(&message.context)?.parse().ok())
            .unwrap_or(HeaderValue::from_static("application/octet-stream"));
        let key = delivery.idempotency_key().try_into().expect("a key is hex digits and marks");
        let mut headers = HeaderMap::from_iter([
            (CONTENT_TYPE, content_type),
            (CONTENT_LENGTH, message.body.size().into()),
            (ATTEMPT, delivery.attempt.into()),
            (IDEMPOTENCY_KEY, key),
        ]);
        headers.extend(TRACE.into_iter().filter_map(|(header, property)| {
            Some((header, message.context.text(&property)?.parse::<HeaderValue>().ok()?))
        }));
        for (name, template) in &self.templates {
            // Only `from_bytes` takes text outside ASCII.
            let value = HeaderValue::from_bytes(template.render(message, append).await?.as_bytes());
            headers.insert(name, value.map_err(|_| template.refuse("a header cannot hold it"))?);
        }
        Ok(headers)
    }
}

fn literal(text: &str) -> Result<HeaderValue, Problem> {
    text.parse().map_err(|_| {
        Problem::error("a header cannot hold a line break or another control character")
            .help("write the value on one line")
    })
}

fn append(header: &mut String, _: &Field, value: &str) -> Result<(), &'static str> {
    if header.len() + value.len() > MAX_VALUE_BYTES {
        return Err("the header would be longer than 32KiB");
    }
    header.extend(value.chars().map(|c| if c.is_control() { ' ' } else { c }));
    Ok(())
}

/// The sender's type. A disassembler's output is UTF-8, whatever charset the sender named.
fn own_content_type(context: &Context) -> Option<Cow<'_, str>> {
    let sent = context.text(&names::HTTP_CONTENT_TYPE)?;
    // Where a byte order mark gave the encoding, only the message type shows that a disassembler ran.
    if context.get(&names::SOURCE_CHARSET).or(context.get(&names::MESSAGE_TYPE)).is_none() {
        return Some(sent.into());
    }
    let is_charset = |part: &str| part.trim_start().to_ascii_lowercase().starts_with("charset=");
    let parts = sent.split(';').map(|part| if is_charset(part) { " charset=utf-8" } else { part });
    Some(parts.collect::<Vec<_>>().join(";").into())
}
