use super::keys::{encrypted, openssl, sealed, signed};
use super::*;

const ORDER: &[u8] = b"<Order>\n7</Order>\n";
const STRICT: &str = "smime: { decrypt: [finance], require: [signed, encrypted], trust: [ca.pem] }";

/// The same steps on a folder and on HTTP, and the granted pull port `out`.
fn receiving(steps: &str) -> Project {
    let pipeline = format!("pipeline: [{steps}]");
    let config = Config::folder(&pipeline).location("web", "http: { path: /in }", &pipeline);
    project(config.port("out", ALL, "pull: {}", GRANTED))
}

// MIM-1
#[test]
fn what_openssl_signs_and_encrypts_is_read_from_a_file_and_from_http() {
    let broker = receiving(&format!("{{ {STRICT} }}, resolve_party")).start();
    let message = sealed(&broker, "acme", ORDER);
    broker.write("in/order.eml", &message);
    broker.post("/in", message);
    let der = "cms -encrypt -binary -aes-128-gcm -outform DER finance.pem";
    let bare = openssl(&broker, der, &signed(&broker, "acme", ORDER));
    let request = broker.posting("/in").header("Content-Type", "application/pkcs7-mime");
    Answer::to(request.body(bare)).expect(202);
    for message in broker.take("out", 3) {
        assert_eq!((text(&message["body"]).as_bytes(), sender(&message)), (ORDER, "acme"));
        assert_eq!(text(written(&message, "BTS.SignatureCertificate")).len(), 40);
    }
}

// MIM-4
#[test]
fn openssl_reads_what_is_signed_and_encrypted_to_a_file_and_over_http() {
    let destination = Destination::answering(200);
    let config = Config::web("")
        .push("clear", &destination, "pipeline: [{ smime: { sign: finance } }]")
        .port(
            "sealed",
            ALL,
            "file: { folder: out, name: a.eml }",
            "pipeline: [{ smime: { sign: finance, encrypt: [acme] } }]",
        );
    let broker = project(config).start();
    broker.post("/in", "<Order/>");
    let verified = |message: &[u8]| openssl(&broker, "smime -verify -CAfile finance.pem", message);
    assert_eq!(verified(&destination.await_requests(1)[0].body), b"<Order/>");
    broker.await_files("out", 1);
    let decrypt = "smime -decrypt -in out/a.eml -recip acme.pem -inkey acme.key";
    assert_eq!(verified(&openssl(&broker, decrypt, b"")), b"<Order/>");
}

// MIM-1, MIM-2, MIM-3
#[test]
fn the_body_part_is_chosen_and_decoded_and_what_is_not_mime_passes_only_if_allowed() {
    let mail = "MIME-Version: 1.0\r\nContent-Type: multipart/mixed; boundary=b\r\n\r\n\
        --b\r\nContent-Type: text/plain\r\n\r\nDear all\r\n\
        --b\r\nContent-Type: TEXT/XML\r\nContent-Transfer-Encoding: base64\r\n\r\nPGEvPg==\r\n--b--\r\n";
    let broker = receiving("smime").start();
    broker.post("/in", mail);
    assert_eq!(broker.take_one("out")["body"], "<a/>");
    assert_eq!(broker.post("/in", "plain")["status"], "suspended");

    let broker = receiving("{ smime: { body_part: 1, allow_non_mime: true } }").start();
    broker.post("/in", mail);
    broker.post("/in", "plain");
    assert_eq!(bodies(&broker.take("out", 2)), ["Dear all", "plain"]);
}

#[test]
fn each_kind_of_bad_message_fails_with_its_own_cause_and_again_when_it_is_resumed() {
    let broker = receiving(&format!("{{ {STRICT} }}")).start();
    let (good, by_acme) = (sealed(&broker, "acme", ORDER), signed(&broker, "acme", ORDER));
    let altered = String::from_utf8(by_acme.clone()).unwrap().replace("7</Order>", "8</Order>");
    for (message, code) in [
        (encrypted(&broker, "stranger", &by_acme), "0xE0B00305"),
        (sealed(&broker, "expired", ORDER), "0xE0B00307"),
        (sealed(&broker, "stranger", ORDER), "0xE0B00306"),
        (good[..good.len() / 2].to_vec(), "0xE0B00303"),
        (encrypted(&broker, "finance", altered.as_bytes()), "0xE0B00304"),
        (by_acme, "0xE0B0030A"),
        (encrypted(&broker, "finance", ORDER), "0xE0B0030B"),
        (ORDER.to_vec(), "0xE0B0030A"),
    ] {
        let id = broker.post("/in", message)["id"].clone();
        broker.ok(&["resume", text(&id)]);
        let item = eventually("it to fail again", || {
            Some(broker.json(&["show", text(&id)])).filter(|item| item["state"] == "suspended")
        });
        let failure = &item["failure"];
        assert_eq!((text(&failure["code"]), text(&failure["stage"])), (code, "decode"));
        assert_eq!(item["attempts"], 2);
    }
    broker.assert_empty("out");
}

// BET-7
#[test]
fn a_message_suspended_after_decoding_is_not_decoded_twice_and_keeps_its_signer_and_its_seal() {
    let approve = "export default (ctx) => { if (!ctx.resumed) ctx.suspend('wait'); }";
    let steps = format!("{{ {STRICT} }}, {{ script: approve.js }}, resolve_party");
    let broker = receiving(&steps).with("approve.js", approve).start();
    let message = sealed(&broker, "acme", ORDER);
    broker.post("/in", message.clone());
    let item = broker.await_item("in", "suspended");
    assert_eq!(broker.body(&item), ORDER);
    assert_eq!(broker.run(&["show", text(&item["id"]), "--original"]).stdout, message);
    assert_eq!(run_as(&broker, "otto", &["show", text(&item["id"]), "--body"]).code, 1);
    broker.resume(&item);
    assert_eq!(sender(&broker.take_one("out")), "acme");
}

#[test]
fn a_message_suspended_before_decoding_is_checked_in_full_when_it_is_resumed() {
    let approve = "export default (ctx) => { if (!ctx.resumed) ctx.suspend('wait'); }";
    let steps = format!("{{ script: approve.js }}, {{ {STRICT} }}");
    let broker = receiving(&steps).with("approve.js", approve).start();
    broker.post("/in", signed(&broker, "acme", ORDER));
    broker.resume(&broker.await_item("in", "suspended"));
    assert_eq!(broker.await_item("in", "suspended")["failure"]["code"], "0xE0B0030A");
}

#[test]
fn a_repaired_body_meets_the_decoder_whether_the_message_failed_in_it_or_after_it() {
    let broker = receiving(&format!("{{ {STRICT} }}, {{ json: {{ recoverable: true }} }}"))
        .with("clear.json", "{}")
        .start();
    broker.write("sealed.eml", sealed(&broker, "acme", b"{}"));
    for signer in ["stranger", "acme"] {
        broker.post("/in", sealed(&broker, signer, b"{"));
        let repair_and_resume = |file| {
            let item = broker.await_item("in", "suspended");
            broker.ok(&["repair", text(&item["id"]), "--body", file]);
            broker.resume(&item);
        };
        repair_and_resume("clear.json");
        assert_eq!(broker.await_item("in", "suspended")["failure"]["code"], "0xE0B0030A");
        repair_and_resume("sealed.eml");
        assert_eq!(broker.take_one("out")["body"], "{}");
    }
}
