//! A URL whose values can fill in a path segment or a query value, and change nothing else.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use reqwest::Url;
use waybill_config::Problem;
use waybill_core::{Failure, Message};

use crate::template::{Field, Template};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const MAX_BYTES: usize = 32 << 10;
const EXAMPLE: &str = "write a URL such as http://127.0.0.1:9000/orders/{Order.Id}";

pub(super) struct UrlTemplate {
    template: Template,
    /// The URL, where the template has no fields.
    fixed: Option<Url>,
    /// Scheme, host and port: all that a failure's description says of the URL.
    pub origin: String,
    /// The URL as written, less its credentials and query.
    pub address: String,
}

impl UrlTemplate {
    pub fn new(text: &str) -> Result<Self, Problem> {
        let refuse = |why: &str| Problem::error(why).help(EXAMPLE);
        let template = Template::new(text)?;
        let has_fields = template.fields().next().is_some();
        if has_fields && after_authority(template.prefix()).is_none() {
            return Err(refuse("a message cannot choose a URL's scheme, host or port"));
        }
        if let Some(offset) = text.find(|c: char| c.is_control() || c == '#' || c == '\\') {
            let problem = Problem::error("a URL cannot hold `#`, `\\` or a control character");
            return Err(problem.help("percent-encode it: `#` is %23").offset(offset));
        }
        let url = parse(&template.sample()).map_err(|why| refuse(&why))?;
        if !matches!(url.scheme(), "http" | "https") || !text.contains("://") {
            return Err(refuse("the URL must start with http:// or https://"));
        }
        let origin = url.origin().ascii_serialization();
        let address = format!("{origin}{}", path(text));
        Ok(UrlTemplate { template, fixed: (!has_fields).then_some(url), origin, address })
    }

    pub async fn render(&self, message: &Message) -> Result<Url, Failure> {
        match &self.fixed {
            Some(url) => Ok(url.clone()),
            None => parse(&self.template.render(message, append).await?)
                .map_err(|why| self.template.refuse(&why)),
        }
    }
}

fn append(url: &mut String, _: &Field, value: &str) -> Result<(), &'static str> {
    // `/orders/{Order.Id}` would become `/orders/`, which is another resource.
    if value.is_empty() && !url.contains('?') {
        return Err("a value in the URL's path cannot be empty");
    }
    url.extend(utf8_percent_encode(value, ESCAPED));
    Ok(())
}

/// Looks for dot segments first, because the parser resolves them.
fn parse(text: &str) -> Result<Url, String> {
    let mut segments = path(text.trim_end()).split('/').map(percent_decode_str);
    if segments.any(|segment| matches!(&*segment.decode_utf8_lossy(), "." | "..")) {
        return Err("the URL's path cannot hold `.` or `..` as a segment".into());
    }
    if text.len() > MAX_BYTES {
        return Err("the URL is longer than 32KiB".into());
    }
    Url::parse(text).map_err(|error| format!("the URL is not valid: {error}"))
}

fn after_authority(url: &str) -> Option<&str> {
    let rest = url.split_once("://")?.1.trim_start_matches('/');
    Some(&rest[rest.find(['/', '?'])?..])
}

fn path(url: &str) -> &str {
    after_authority(url).and_then(|rest| rest.split('?').next()).unwrap_or_default()
}
