//! Plain MIME.

use waybill_config::{BodyPart, SmimeDecodeStep};
use waybill_core::{code, names};

use crate::office::*;

/// Each part holds its position.
fn multipart(headers: &[&str]) -> Vec<u8> {
    let part = |(index, headers)| format!("--b\r\n{headers}\r\n\r\n{}\r\n", index + 1);
    let parts: String = headers.iter().enumerate().map(part).collect();
    format!(
        "mime-version: 1.0\r\nContent-Type: multipart/mixed;\r\n boundary=b\r\n\r\n{parts}--b--"
    )
    .into()
}

const PDF: &str = "Content-Type: application/pdf";
const PLAIN: &str = "Content-Type: text/plain";
const XML: &str = "Content-Type: TEXT/XML; charset=utf-16";

#[test]
fn each_transfer_encoding_is_taken_off() {
    let office = Office::new();
    let decode = |encoding: &str, body: &str| {
        office.decode(
            format!("MIME-Version: 1.0\nContent-Transfer-Encoding: {encoding}\n\n{body}")
                .as_bytes(),
        )
    };
    for (encoding, body) in [
        ("8bit", "Café=1"),
        ("binary", "Café=1"),
        ("BASE64", "Q2Fmw6k9\r\nMQ==\n"),
        ("quoted-printable", "Caf=C3=\r\n=A9=3D1"),
        ("x-uuencode", "begin 644 a.txt\n'0V%FPZD],0``\n`\nend\n"),
    ] {
        assert_eq!(text(decode(encoding, body).body()), "Café=1", "{encoding}");
    }
    assert_eq!(decode("quoted-printable", "Café").code(), code::ILL_FORMED_MIME);
    assert_eq!(decode("base64", "Q2F!").code(), code::ILL_FORMED_MIME);
    assert_eq!(decode("uuencode", "begin 644 a\n'0V%F").code(), code::MESSAGE_CUT);
    assert_eq!(decode("secret", "x").code(), code::UNSUPPORTED_MIME);
}

#[test]
fn the_body_part_is_the_described_one_then_xml_then_text_then_the_first() {
    let office = Office::new();
    let described = format!("{PDF}\r\nContent-Description: BODY");
    let cases: [(&[&str], &str); 4] = [
        (&[PDF, PLAIN, XML, &described], "4"),
        (&[PDF, PLAIN, XML], "3"),
        (&[PDF, PLAIN], "2"),
        (&[PDF, PDF], "1"),
    ];
    for (headers, expected) in cases {
        assert_eq!(text(office.decode(&multipart(headers)).body()), expected);
    }
}

#[test]
fn the_setting_picks_a_part_even_inside_a_signature_and_an_envelope() {
    let office = Office::new();
    let plain = multipart(&[PLAIN, XML, PDF]);
    for message in [office.encrypt(&office.sign("acme", &plain)), plain] {
        let pick = |part| {
            office.decode_with(&SmimeDecodeStep { body_part: Some(part), ..decrypting() }, &message)
        };
        assert_eq!(pick(BodyPart::Index(1)).body(), b"1");
        assert_eq!(pick(BodyPart::ContentType("Application/PDF".into())).body(), b"3");
        assert_eq!(pick(BodyPart::Index(4)).code(), code::NO_BODY_PART);
        assert_eq!(pick(BodyPart::ContentType("image/png".into())).code(), code::NO_BODY_PART);
    }
}

#[test]
fn the_part_gives_its_type_and_file_name() {
    let named = format!("{XML}\r\nContent-Disposition: attachment; filename*=utf-8''caf%C3%A9.xml");
    let run = Office::new().decode(&multipart(&[PDF, &named]));
    assert_eq!(run.property(names::HTTP_CONTENT_TYPE), Some("TEXT/XML; charset=utf-16"));
    assert_eq!(run.property(names::MIME_FILE_NAME), Some("café.xml"));
}

#[test]
fn parts_and_nesting_are_bounded() {
    let office = Office::new();
    assert_eq!(office.decode(&multipart(&vec![PDF; 10_001])).code(), code::TOO_LARGE);
    let nested = |depth| {
        let wrap = |inner, n| {
            format!("Content-Type: multipart/mixed; boundary=b{n}\n\n--b{n}\n{inner}\n--b{n}--")
        };
        format!("MIME-Version: 1.0\n{}", (0..depth).fold("\nx".to_owned(), wrap))
    };
    assert_eq!(office.decode(nested(16).as_bytes()).body(), b"x");
    assert_eq!(office.decode(nested(17).as_bytes()).code(), code::TOO_LARGE);
}
