//! What a message keeps of its request's headers.

use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, HeaderName, StatusCode};
use waybill_config::format_size;
use waybill_core::{Context, names};

use crate::reply::Rejection;

const IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");
const MAX_KEY: usize = 255;
/// Every document of an interchange carries a copy.
const MAX_KEPT: usize = 16 << 10;

const TRANSPORT: &[&str] = &[
    "host",
    "content-length",
    "content-type",
    "connection",
    "expect",
    "http2-settings",
    "keep-alive",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

/// Anywhere in a name. A referrer's query can hold a token.
const SECRET_STEMS: &[&str] = &[
    "assertion",
    "authentic",
    "authoriz",
    "bearer",
    "cookie",
    "credential",
    "csrf",
    "hmac",
    "jwt",
    "passphrase",
    "passw",
    "referer",
    "secret",
    "session",
    "signature",
    "token",
    "xsrf",
];

/// At the end of a word, which spares `X-Author` and `X-Keywords`.
const SECRET_ENDINGS: &[&str] = &["auth", "key", "keys", "otp", "pass", "pwd", "sig"];

/// The last is how every JSON Web Token begins.
const SECRET_VALUES: &[&[u8]] = &[b"Bearer ", b"bearer ", b"Basic ", b"eyJ"];

pub(crate) fn context(headers: &HeaderMap) -> Result<Context, Rejection> {
    let mut lines = String::new();
    for (name, value) in headers {
        let (name, value) = (name.as_str(), value.as_bytes());
        if !is_transport(name) && !is_secret(name, value) {
            push_line(&mut lines, name, &String::from_utf8_lossy(value));
        }
    }
    let content_type = headers.get(CONTENT_TYPE).map(|value| value.as_bytes()).unwrap_or_default();
    if lines.len() + content_type.len() > MAX_KEPT {
        let why = format!("the headers are over the limit of {}", format_size(MAX_KEPT as u64));
        return Err(Rejection::new(StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE, why));
    }
    let mut context = crate::trace::context(headers);
    if !content_type.is_empty() {
        context.write(names::HTTP_CONTENT_TYPE, &*String::from_utf8_lossy(content_type));
    }
    if !lines.is_empty() {
        context.write(names::HTTP_INBOUND_HEADERS, lines);
    }
    Ok(context)
}

pub(crate) fn idempotency_key(headers: &HeaderMap) -> Result<Option<String>, Rejection> {
    let mut values = headers.get_all(IDEMPOTENCY_KEY).into_iter();
    match values.next().map(|value| value.to_str()) {
        None => Ok(None),
        Some(Ok(key)) if (1..=MAX_KEY).contains(&key.len()) && values.next().is_none() => {
            Ok(Some(key.into()))
        }
        Some(_) => Err(Rejection::bad_request(format!(
            "send one Idempotency-Key, of 1 to {MAX_KEY} ASCII characters"
        ))),
    }
}

fn is_transport(name: &str) -> bool {
    TRANSPORT.contains(&name) || name.starts_with("accept") || name.starts_with("sec-")
}

fn is_secret(name: &str, value: &[u8]) -> bool {
    let ends_secretly = |word: &str| SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending));
    SECRET_STEMS.iter().any(|stem| name.contains(stem))
        || name.split(|c: char| !c.is_ascii_alphabetic()).any(ends_secretly)
        || SECRET_VALUES.iter().any(|start| value.starts_with(start))
}

/// Names arrive in lower case, and are given their customary capitals.
fn push_line(lines: &mut String, name: &str, value: &str) {
    if !lines.is_empty() {
        lines.push_str("\r\n");
    }
    for word in name.split_inclusive('-') {
        let start = lines.len();
        lines.push_str(word);
        lines[start..=start].make_ascii_uppercase();
    }
    lines.extend([": ", value]);
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub fn headers(pairs: &[(&str, &str)]) -> HeaderMap {
        let value = |text: &str| text.as_bytes().try_into().unwrap();
        pairs.iter().map(|(name, text)| (name.parse().unwrap(), value(text))).collect()
    }

    #[test]
    fn a_senders_own_headers_are_written_and_not_promoted() {
        let sent = [
            ("host", "localhost"),
            ("content-type", "text/xml"),
            ("x-order-id", "7"),
            ("accept-encoding", "gzip"),
            ("x-author", "Zoë"),
        ];
        let context = context(&headers(&sent)).unwrap();
        assert_eq!(context.text(&names::HTTP_CONTENT_TYPE), Some("text/xml"));
        assert_eq!(
            context.text(&names::HTTP_INBOUND_HEADERS),
            Some("X-Order-Id: 7\r\nX-Author: Zoë")
        );
        assert!(context.iter().all(|property| !property.promoted));
    }

    #[test]
    fn credentials_stay_out_of_the_context() {
        let named = [
            "Authorization",
            "Proxy-Authorization",
            "Cookie",
            "X-API-Key",
            "apikey",
            "X_Auth",
            "Ocp-Apim-Subscription-Key",
            "X-Amz-Security-Token",
            "X-Hub-Signature-256",
            "X-Shopify-Hmac-Sha256",
            "Client-Secret",
            "X-Password",
        ];
        let disguised = [("X-User", "Bearer abc"), ("X-Id", "eyJhbGciOi.e30.x")];
        for pair in named.map(|name| (name, "abc")).into_iter().chain(disguised) {
            assert_eq!(context(&headers(&[pair])).unwrap(), Context::default(), "{pair:?}");
        }
    }

    #[test]
    fn headers_past_the_limit_are_refused() {
        let rejection = context(&headers(&[("x-note", &"n".repeat(MAX_KEPT))])).unwrap_err();
        assert_eq!(rejection.document.status, 431);
    }

    #[test]
    fn an_idempotency_key_is_single_short_and_not_empty() {
        let key = |values: &[&str]| {
            let pairs: Vec<_> = values.iter().map(|value| ("idempotency-key", *value)).collect();
            idempotency_key(&headers(&pairs)).ok()
        };
        assert_eq!(key(&[]), Some(None));
        assert_eq!(key(&["order-7"]), Some(Some("order-7".into())));
        for bad in [&[""][..], &["a", "b"], &[&"k".repeat(MAX_KEY + 1)]] {
            assert_eq!(key(bad), None);
        }
    }
}
