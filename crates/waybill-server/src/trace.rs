//! W3C trace context. Waybill adds no span: it hands on what it was given.

use axum::http::{HeaderMap, HeaderName};
use waybill_core::{Context, names};

const TRACEPARENT: HeaderName = HeaderName::from_static("traceparent");
const TRACESTATE: HeaderName = HeaderName::from_static("tracestate");
/// The standard asks that at least 512 characters be handed on.
const MAX_STATE: usize = 2048;

/// A faulty `traceparent` is dropped with its `tracestate`, and never fails the message.
pub(crate) fn context(headers: &HeaderMap) -> Context {
    let mut context = Context::default();
    let mut parents = headers.get_all(TRACEPARENT).into_iter().map(|value| value.to_str());
    if let (Some(Ok(parent)), None) = (parents.next(), parents.next())
        && is_parent(parent)
    {
        context.write(names::HTTP_TRACE_PARENT, parent);
        let parts: Result<Vec<_>, _> =
            headers.get_all(TRACESTATE).into_iter().map(|value| value.to_str()).collect();
        let state = parts.unwrap_or_default().join(",");
        if (1..=MAX_STATE).contains(&state.len()) {
            context.write(names::HTTP_TRACE_STATE, state);
        }
    }
    context
}

/// Versions after 00 may have more fields.
fn is_parent(text: &str) -> bool {
    let is_hex = |field: &str, digits| {
        field.len() == digits && field.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
    };
    let is_id = |field: &str, digits| is_hex(field, digits) && field.bytes().any(|b| b != b'0');
    let fields: Vec<&str> = text.splitn(5, '-').collect();
    let [version, trace, parent, flags, ref more @ ..] = fields[..] else { return false };
    is_hex(version, 2)
        && version != "ff"
        && is_id(trace, 32)
        && is_id(parent, 16)
        && is_hex(flags, 2)
        && (more.is_empty() || version != "00")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::headers::tests::headers;

    const PARENT: &str = "00-5d1c0a7e9b3f4c2a8e6d7f0b1a2c3d4e-1f2e3d4c5b6a7988-01";

    #[test]
    fn a_state_in_several_headers_is_joined() {
        let sent = [("traceparent", PARENT), ("tracestate", "a=1"), ("tracestate", "b=2")];
        assert_eq!(context(&headers(&sent)).text(&names::HTTP_TRACE_STATE), Some("a=1,b=2"));
    }

    #[test]
    fn a_faulty_parent_is_dropped_with_its_state() {
        for parent in [
            PARENT.to_uppercase(),
            PARENT.replacen("00", "ff", 1),
            PARENT.replace("1f2e3d4c5b6a7988", "0000000000000000"),
            format!("{PARENT}-more"),
            PARENT[..52].into(),
        ] {
            let sent = [("traceparent", parent.as_str()), ("tracestate", "a=1")];
            assert_eq!(context(&headers(&sent)), Context::default(), "{parent}");
        }
        assert_eq!(context(&headers(&[("traceparent", PARENT); 2])), Context::default());
    }
}
