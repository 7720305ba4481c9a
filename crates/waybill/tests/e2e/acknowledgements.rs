//! ACK and NACK messages.

use crate::support::*;

fn watching(destination: &Destination) -> Broker {
    let config = Config::web("").push("out", destination, "retry: { tries: 1, delays: [0s] }");
    Broker::start(config.pull("acks", "exists BTS.AckType"))
}

// ACK-1, ACK-2
#[test]
fn a_transmission_publishes_an_ack_that_ordinary_subscribers_do_not_match() {
    let destination = Destination::answering(200);
    let broker = watching(&destination);
    let sent = broker.post("/in", "a");
    let ack = broker.take_one("acks");
    for (name, value) in [
        ("BTS.AckType", "ACK"),
        ("BTS.AckID", text(&sent["id"])),
        ("BTS.AckSendPortName", "out"),
        ("BTS.AckOutboundTransportLocation", &format!("{}/", destination.url)),
        ("BTS.AckReceivePortName", "in"),
        ("BTS.AckInboundTransportLocation", "/in"),
    ] {
        assert_eq!(promoted(&ack, name), value);
    }
    assert_eq!(written(&ack, "BTS.ReceivePortName"), "in");
    assert_eq!(ack["context"]["BTS.AckFailureCode"], Value::Null);
    // Nor is an acknowledgement acknowledged.
    broker.assert_empty("acks");
    assert_eq!(destination.bodies(), ["a"]);
}

// ACK-3 to ACK-6
#[test]
fn only_the_final_failure_publishes_a_nack_whose_body_is_a_soap_fault() {
    let destination = Destination::replying(&[Reply::Text(500, "y".repeat(60_000))]);
    let broker = watching(&destination);
    broker.post("/in", "a");
    let (nack, failed) = (broker.take_one("acks"), broker.await_item("out", "suspended"));
    assert_eq!(promoted(&nack, "BTS.AckType"), "NACK");
    assert_eq!(promoted(&nack, "BTS.AckOwnerID"), &failed["id"]);
    assert_eq!(promoted(&nack, "BTS.AckFailureCode"), "0x80131600");
    assert_eq!(promoted(&nack, "BTS.AckFailureCategory"), 0);
    assert_eq!(written(&nack, "BTS.AckDescription"), &failed["failure"]["description"]);
    let mut rest = text(&nack["body"]);
    for part in [
        r#"xmlns:SOAP="http://schemas.xmlsoap.org/soap/envelope/""#,
        "<faultcode>Microsoft BizTalk Server Negative Acknowledgment</faultcode><faultstring>",
        &format!("<faultactor>{}/</faultactor><detail>", destination.url),
        r#"Type="NACK" xmlns:ns0="http://schema.microsoft.com/BizTalk/2003/NACKMessage.xsd""#,
        &format!("<NAckID>{{{}}}</NAckID><ErrorCode>0x80131600</ErrorCode>", text(&nack["id"])),
        "<ErrorCategory>0</ErrorCategory><ErrorDescription>",
        r#"<HttpErrorDetail xmlns="http://schema.microsoft.com/BizTalk/2006/HttpErrorDetails.xsd">"#,
        "<Headers>content-length: 60000\r\n</Headers>",
        &format!("<Body>{}</Body>", "y".repeat(48 << 10)),
    ] {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("no {part:.80} in {rest:.900}")).1;
    }
    broker.assert_empty("acks");
}

// ACK-1
#[test]
fn an_acknowledgement_that_nobody_takes_is_dropped() {
    let config = Config::web("").pull("out", ALL).pull("nacks", r#"BTS.AckType == "NACK""#);
    let broker = Broker::start(config);
    broker.post("/in", "a");
    broker.take_one("out");
    assert!(broker.list(&[]).is_empty());
    broker.post("/in", "b");
    broker.fail("out", &broker.lease("out", 1)[0], "no", true);
    assert_eq!(promoted(&broker.take_one("nacks"), "BTS.AckSendPortName"), "out");
}
