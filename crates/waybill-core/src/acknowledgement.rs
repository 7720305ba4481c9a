//! The messages that say a send succeeded, or has finally failed.

use std::fmt::Write;

use crate::error_report::Site;
use crate::{Body, Failure, HttpAnswer, Item, Message, MessageId, Origin, Time, names};

const MAX_HTTP_DETAIL: usize = 48 << 10;

/// An ACK has no body. A NACK's is a SOAP fault.
pub fn acknowledgement(
    sent: &Message,
    item: &Item,
    failure: Option<&Failure>,
    site: Site,
    id: MessageId,
    now: Time,
) -> Message {
    let address = site.address_of(&sent.context);
    let mut context = sent.context.clone();
    context.demote_all();
    context.retain(|property| {
        property.name != names::HTTP_CONTENT_TYPE && property.name != names::SOURCE_CHARSET
    });
    context.promote(names::ACK_TYPE, if failure.is_some() { "NACK" } else { "ACK" });
    context.promote(names::ACK_ID, sent.id.to_string());
    context.promote(names::ACK_OWNER_ID, item.id.to_string());
    context.promote(names::ACK_SEND_PORT_ID, item.id.first_queue().0.to_string());
    context.promote(names::ACK_SEND_PORT_NAME, site.port);
    context.promote(names::ACK_OUTBOUND_TRANSPORT_LOCATION, address);
    let carried = [
        (names::CORRELATION_TOKEN, names::CORRELATION_TOKEN),
        (names::RECEIVE_PORT_ID, names::ACK_RECEIVE_PORT_ID),
        (names::RECEIVE_PORT_NAME, names::ACK_RECEIVE_PORT_NAME),
        (names::INBOUND_TRANSPORT_LOCATION, names::ACK_INBOUND_TRANSPORT_LOCATION),
    ];
    for (own, name) in carried {
        sent.context
            .get(&own)
            .into_iter()
            .for_each(|value| context.promote(name.clone(), value.clone()));
    }
    let mut body = Body::default();
    if let Some(failure) = failure {
        context.promote(names::ACK_FAILURE_CODE, failure.code.clone());
        context.promote(names::ACK_FAILURE_CATEGORY, 0);
        context.write(names::ACK_DESCRIPTION, failure.description.as_str());
        context.write(names::HTTP_CONTENT_TYPE, "text/xml; charset=utf-8");
        body = fault(failure, address, id).into();
    }
    Message { origin: Origin::Acknowledgement, ..sent.derive(id, now, context, body) }
}

fn fault(failure: &Failure, address: &str, id: MessageId) -> String {
    format!(
        concat!(
            r#"<?xml version="1.0" encoding="utf-8"?>"#,
            r#"<SOAP:Envelope xmlns:SOAP="http://schemas.xmlsoap.org/soap/envelope/" "#,
            r#"SOAP:encodingStyle="http://schemas.xmlsoap.org/soap/encoding/"><SOAP:Body><SOAP:Fault>"#,
            "<faultcode>Microsoft BizTalk Server Negative Acknowledgment</faultcode>",
            "<faultstring>The message could not be sent. The detail gives the cause.</faultstring>",
            "<faultactor>{address}</faultactor><detail>",
            r#"<ns0:NACK Type="NACK" xmlns:ns0="http://schema.microsoft.com/BizTalk/2003/NACKMessage.xsd">"#,
            "<NAckID>{{{id}}}</NAckID><ErrorCode>{code}</ErrorCode><ErrorCategory>0</ErrorCategory>",
            "<ErrorDescription>{description}</ErrorDescription>{http}",
            "</ns0:NACK></detail></SOAP:Fault></SOAP:Body></SOAP:Envelope>",
        ),
        address = escape(address),
        id = id,
        code = escape(&failure.code),
        description = escape(&failure.description),
        http = failure.answer.as_deref().map(http_detail).unwrap_or_default(),
    )
}

fn http_detail(answer: &HttpAnswer) -> String {
    let mut headers = String::new();
    for (name, value) in &answer.headers {
        if headers.len() + name.len() + value.len() + ": \r\n".len() > MAX_HTTP_DETAIL {
            break;
        }
        write!(headers, "{name}: {value}\r\n").expect("a string takes any text");
    }
    format!(
        concat!(
            r#"<ErrorDetail><HttpErrorDetail xmlns="http://schema.microsoft.com/BizTalk/2006/HttpErrorDetails.xsd">"#,
            "<Headers>{}</Headers><Body>{}</Body></HttpErrorDetail></ErrorDetail>",
        ),
        escape(&headers),
        escape(&answer.body[..answer.body.floor_char_boundary(MAX_HTTP_DETAIL)]),
    )
}

/// A destination may answer with characters that XML cannot hold at all.
fn escape(text: &str) -> String {
    let illegal =
        |c: char| (c < ' ' && !"\t\n\r".contains(c)) || matches!(c, '\u{FFFE}' | '\u{FFFF}');
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace(illegal, "\u{FFFD}")
}
