//! What `openssl` writes is read.

use waybill_config::{Protection, SmimeDecodeStep};
use waybill_core::{Passage, names};

use crate::office::*;

#[test]
fn every_form_of_signature_gives_the_content_and_its_signer() {
    let office = Office::new();
    let acme = office.thumbprint("acme");
    let common = [
        "",
        "-text",
        "-binary",
        "-crlfeol",
        "-binary -crlfeol",
        "-nocerts",
        "-noattr",
        "-md sha512",
        "-nodetach",
        "-nodetach -text",
        "-nodetach -stream",
        "-nodetach -outform DER",
        "-nodetach -outform PEM",
        "-from a@example.org -subject Order",
    ];
    let commands = common.iter().flat_map(|options| [("smime", *options), ("cms", *options)]);
    for (tool, options) in
        commands.chain([("cms", "-keyid"), ("cms", "-keyopt rsa_padding_mode:pss")])
    {
        let run = office.decode(&office.openssl(&format!("{tool} {SIGN} {options}"), ORDER));
        assert!(run.result.is_ok(), "{tool} {options}: {:?}", run.result);
        assert_eq!(run.body(), ORDER, "{tool} {options}");
        assert_eq!(run.passage.identity.signer.as_deref(), Some(&*acme));
        assert_eq!(run.property(names::SIGNATURE_CERTIFICATE), Some(&*acme));
        assert_eq!(
            run.property(names::HTTP_CONTENT_TYPE),
            options.contains("-text").then_some("text/plain")
        );
        assert!(run.passage.decoded && run.passage.identity.certificates.is_empty());
    }
}

#[test]
fn every_form_of_envelope_gives_the_content_and_its_certificate() {
    let office = Office::new();
    let finance = office.thumbprint("finance");
    for command in [
        "smime -encrypt",
        "smime -encrypt -aes128 -text",
        "smime -encrypt -aes256 -stream -crlfeol",
        "smime -encrypt -aes192 -outform PEM",
        "cms -encrypt -aes128 -keyid",
        "cms -encrypt -aes-128-gcm",
        "cms -encrypt -aes-256-gcm -stream -outform DER",
        "cms -encrypt -aes256 -recip acme.pem",
        "cms -encrypt -aes256 -recip finance.pem -keyopt rsa_padding_mode:oaep",
    ] {
        let to = if command.contains("oaep") { "" } else { "finance.pem" };
        let run = office.decode(&office.openssl(&format!("{command} {to}"), ORDER));
        assert!(run.result.is_ok(), "{command}: {:?}", run.result);
        assert_eq!(run.body(), ORDER, "{command}");
        assert_eq!(run.passage.identity.certificates, ["finance"]);
        assert_eq!(run.property(names::DECRYPTION_CERTIFICATE), Some(&*finance));
        assert_eq!(run.passage.identity.signer, None);
    }
}

#[test]
fn the_key_that_a_message_names_is_the_one_used() {
    let mut office = Office::new();
    for name in ["curve", "makecert"] {
        office.issue(name, name, IN_DATE);
        office.own(name);
    }
    let settings = SmimeDecodeStep {
        decrypt: ["finance", "curve", "makecert"].map(Into::into).into(),
        ..decrypting()
    };
    for (name, options) in [("curve", ""), ("curve", "-keyid"), ("makecert", "")] {
        let message = office.openssl(&format!("cms -encrypt -aes128 {options} {name}.pem"), ORDER);
        let run = office.decode_with(&settings, &message);
        assert_eq!(run.body(), ORDER);
        assert_eq!(run.passage.identity.certificates, [name]);
    }
}

#[test]
fn content_without_headers_comes_out_byte_for_byte() {
    let office = Office::new();
    let contents: [&[u8]; 7] = [
        &every_byte(),
        b"a\nb\n",
        b"\n\nafter empty lines",
        b" indented\n\nx",
        b"name: yaml\n\nmore: 1\n",
        b"{\"Content-Type\": 1}\n\n",
        b"x",
    ];
    for content in contents {
        for options in ["", "-nodetach", "-crlfeol"] {
            let signed = office.openssl(&format!("cms {SIGN} -binary {options}"), content);
            assert_eq!(office.decode(&signed).body(), content, "{options}");
        }
        assert_eq!(office.decode(&office.encrypt(content)).body(), content);
    }
}

#[test]
fn signing_and_encrypting_may_come_in_either_order() {
    let office = Office::new();
    let both = SmimeDecodeStep {
        require: vec![Protection::Signed, Protection::Encrypted],
        ..decrypting()
    };
    for options in ["", "-text", "-nodetach", "-nodetach -binary -outform DER"] {
        let sign = |content: &[u8]| office.openssl(&format!("smime {SIGN} {options}"), content);
        let mut messages = vec![office.encrypt(&sign(ORDER))];
        if !options.contains("DER") {
            messages.push(office.openssl("smime -encrypt -aes128 finance.pem", &sign(ORDER)));
        }
        if options != "-text" {
            messages.push(sign(&office.encrypt(ORDER)));
        }
        for message in messages {
            assert_eq!(office.decode_with(&both, &message).body(), ORDER, "{options}");
        }
    }
}

#[test]
fn a_message_saved_with_other_line_ends_or_a_bom_is_read() {
    let office = Office::new();
    for message in [office.sign("acme", ORDER), office.encrypt(ORDER)] {
        let unix = text(message).replace('\r', "");
        for saved in [unix.replace('\n', "\r\n"), format!("\u{FEFF}\n{unix}"), unix] {
            assert_eq!(office.decode(saved.as_bytes()).body(), ORDER);
        }
    }
}

#[test]
fn over_http_the_content_type_may_come_apart_from_the_body() {
    let office = Office::new();
    let decoder = office.decoder(&decrypting());
    let enveloped = text(office.encrypt(ORDER));
    let der = office.openssl("cms -cmsout -outform DER", enveloped.as_bytes());
    let signed = text(office.sign("acme", ORDER));
    let (headers, multipart) = signed.split_once("\n\n").unwrap();
    let pkcs7 = "Application/PKCS7-MIME; smime-type=enveloped-data";
    for (content_type, body) in [
        (pkcs7, &der[..]),
        (pkcs7, enveloped.split_once("\n\n").unwrap().1.as_bytes()),
        (pkcs7, enveloped.as_bytes()),
        ("application/x-www-form-urlencoded", enveloped.as_bytes()),
        (headers.split_once("Content-Type: ").unwrap().1, multipart.as_bytes()),
    ] {
        let run = run(&decoder, document(body, Some(content_type)), Passage::default());
        assert_eq!(run.body(), ORDER);
        assert_eq!(run.property(names::HTTP_CONTENT_TYPE), None);
    }
}

#[test]
fn a_message_that_was_decoded_before_it_was_suspended_passes_untouched() {
    let office = Office::new();
    let decoder =
        office.decoder(&SmimeDecodeStep { require: vec![Protection::Signed], ..decrypting() });
    let input = document(&office.encrypt(ORDER), Some("text/xml"));
    let run = run(&decoder, input.clone(), Passage { decoded: true, ..Passage::default() });
    assert_eq!(run.result, Ok(input));
}

#[test]
fn a_signer_claimed_before_the_decoder_is_forgotten() {
    let office = Office::new();
    let mut input = document(&office.encrypt(ORDER), None);
    input.context.write(names::SIGNATURE_CERTIFICATE, "AB");
    let mut passage = Passage::default();
    passage.identity.signer = Some("AB".into());
    let run = run(&office.decoder(&decrypting()), input, passage);
    assert_eq!(run.property(names::SIGNATURE_CERTIFICATE), None);
    assert_eq!(run.passage.identity.signer, None);
}
