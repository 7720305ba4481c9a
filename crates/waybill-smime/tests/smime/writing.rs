//! What Waybill writes, `openssl` reads.

use waybill_config::{Cipher, SignatureForm, SmimeEncodeStep};
use waybill_core::{Passage, Stage, code, names};

use crate::office::*;

const DECRYPT: &str = "-decrypt -recip acme.pem -inkey acme.key";
const VERIFY: &str = "-verify -CAfile finance.pem";

fn signing(signature: Option<SignatureForm>) -> SmimeEncodeStep {
    SmimeEncodeStep { sign: Some("finance".into()), signature, ..SmimeEncodeStep::default() }
}

fn encrypting(to: &[&str], settings: SmimeEncodeStep) -> SmimeEncodeStep {
    SmimeEncodeStep { encrypt: to.iter().map(|name| name.to_string()).collect(), ..settings }
}

#[test]
fn decrypting_prints_the_body_and_nothing_else() {
    let office = Office::new();
    for (cipher, name) in [
        (Cipher::Aes128, "aes-128-cbc"),
        (Cipher::Aes192, "aes-192-cbc"),
        (Cipher::Aes256, "aes-256-cbc"),
    ] {
        let settings =
            encrypting(&["acme", "finance"], SmimeEncodeStep { cipher, ..Default::default() });
        let run = office.encode(&settings, &every_byte());
        assert_eq!(run.property(names::HTTP_CONTENT_TYPE), Some("message/rfc822"));
        assert!(text(office.openssl("cms -cmsout -print", &run.body())).contains(name));
        for tool in ["smime", "cms"] {
            assert_eq!(office.openssl(&format!("{tool} {DECRYPT}"), &run.body()), every_byte());
        }
        assert_eq!(office.decode(&run.body()).body(), every_byte());
    }
}

#[test]
fn a_signed_and_encrypted_body_comes_back_from_decrypt_and_verify() {
    let office = Office::new();
    for (signature, body) in
        [(None, every_byte()), (None, Vec::new()), (Some(SignatureForm::Clear), ORDER.to_vec())]
    {
        let message = office.encode(&encrypting(&["acme"], signing(signature)), &body).body();
        for tool in ["smime", "cms"] {
            let signed = office.openssl(&format!("{tool} {DECRYPT}"), &message);
            assert_eq!(text(signed.clone()).contains("multipart/signed"), signature.is_some());
            assert_eq!(office.openssl(&format!("{tool} {VERIFY}"), &signed), body);
        }
    }
}

#[test]
fn text_that_a_verifier_leaves_alone_is_clear_signed_as_it_is() {
    let office = Office::new();
    for body in [ORDER, "<a>é</a>".repeat(500).as_bytes(), b""] {
        let message = office.encode(&signing(None), body).body();
        assert!(text(message.clone()).contains("multipart/signed"));
        assert!(
            text(office.openssl("cms -cmsout -print", &message)).contains("algorithm: sha256 ")
        );
        for tool in ["smime", "cms"] {
            assert_eq!(office.openssl(&format!("{tool} {VERIFY}"), &message), body);
        }
        assert_eq!(office.openssl(&format!("cms {VERIFY} -binary"), &message), body);
    }
}

#[test]
fn any_other_body_is_clear_signed_in_base64() {
    let office = Office::new();
    for body in [b"<a/>\n".to_vec(), every_byte()] {
        let message = office.encode(&signing(None), &body).body();
        let part = text(office.openssl(&format!("smime {VERIFY}"), &message));
        let (headers, base64) = part.split_once("\r\n\r\n").unwrap();
        assert_eq!(headers, "Content-Type: application/xml\r\nContent-Transfer-Encoding: base64");
        assert_eq!(office.openssl("base64 -d", base64.as_bytes()), body);
    }
}

#[test]
fn the_decoder_reads_all_that_the_encoder_writes() {
    let mut office = Office::new();
    office.issue("curve", "curve", IN_DATE);
    office.own("curve");
    office.party("curve");
    let large = every_byte().repeat(400);
    for body in [ORDER, b"", b"a\nb\r", &large] {
        for sign in [None, Some("curve".to_owned())] {
            for signature in [SignatureForm::Clear, SignatureForm::Opaque] {
                for to in [&[][..], &["finance"]] {
                    let settings = encrypting(
                        to,
                        SmimeEncodeStep { sign: sign.clone(), ..signing(Some(signature)) },
                    );
                    let run = office.decode(&office.encode(&settings, body).body());
                    assert!(run.body() == body, "{settings:?}");
                    assert_eq!(run.passage.identity.signer.is_some(), sign.is_some());
                }
            }
        }
    }
}

#[test]
fn the_issuers_in_a_certificate_file_go_with_the_signature() {
    let mut office = Office::new();
    for (name, issuer) in [("ca", "ca"), ("sub-ca", "ca"), ("leaf", "sub-ca")] {
        office.issue(name, issuer, IN_DATE);
    }
    office.write("leaf.pem", [office.read("leaf.pem"), office.read("sub-ca.pem")].concat());
    office.own("leaf");
    let message =
        office.encode(&SmimeEncodeStep { sign: Some("leaf".into()), ..signing(None) }, ORDER);
    assert_eq!(office.openssl("smime -verify -CAfile ca.pem", &message.body()), ORDER);
}

#[test]
fn a_content_type_cannot_add_headers() {
    let encoder =
        waybill_smime::encoder(&SmimeEncodeStep::default(), &Office::new().keys()).unwrap();
    let run = run(&encoder, document(b"x", Some("text/xml\r\nBcc: x")), Passage::default());
    assert_eq!(
        text(run.body()),
        "MIME-Version: 1.0\nContent-Type: application/octet-stream\nContent-Transfer-Encoding: base64\n\neA==\n"
    );
}

#[test]
fn nothing_is_encrypted_to_an_expired_certificate() {
    let mut office = Office::new();
    office.issue("old", "old", EXPIRED);
    office.party("old");
    let run = office.encode(&encrypting(&["old"], SmimeEncodeStep::default()), ORDER);
    assert_eq!(run.code(), code::CERTIFICATE_EXPIRED);
    assert_eq!(run.result.unwrap_err().stage, Stage::Encode);
}

#[test]
fn a_plain_step_first_puts_headers_inside_the_envelope() {
    let office = Office::new();
    let part = office.encode(&SmimeEncodeStep::default(), ORDER).body();
    let run =
        office.decode(&office.encode(&encrypting(&["finance"], Default::default()), &part).body());
    assert_eq!(run.body(), ORDER);
    assert_eq!(run.property(names::HTTP_CONTENT_TYPE), Some("application/xml"));
}
