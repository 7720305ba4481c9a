//! Each fault has its own cause.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use waybill_config::{Protection, SmimeDecodeStep};
use waybill_core::{Passage, Stage, code};

use crate::office::*;

fn requiring(protection: Protection) -> SmimeDecodeStep {
    SmimeDecodeStep { require: vec![protection], ..decrypting() }
}

#[test]
fn a_message_for_someone_else_is_a_wrong_key() {
    let office = Office::new();
    let run = office.decode(&office.openssl("smime -encrypt -aes128 acme.pem", ORDER));
    assert_eq!(run.code(), code::WRONG_KEY);
    assert_eq!(run.result.unwrap_err().stage, Stage::Decode);
    let keyless = office.decode_with(&SmimeDecodeStep::default(), &office.encrypt(ORDER));
    assert_eq!(keyless.code(), code::WRONG_KEY);
}

#[test]
fn a_message_cut_anywhere_is_called_cut() {
    let office = Office::new();
    let decoder = office.decoder(&decrypting());
    for message in [
        office.encrypt(ORDER),
        office.sign("acme", ORDER),
        office.openssl(&format!("cms {SIGN} -nodetach -stream"), ORDER),
        office.openssl("cms -encrypt -aes-128-gcm -outform DER finance.pem", ORDER),
    ] {
        for length in 18..message.trim_ascii_end().len() {
            let run = run(&decoder, document(&message[..length], None), Passage::default());
            assert_eq!(run.code(), code::MESSAGE_CUT, "{length} of {}", message.len());
        }
    }
}

#[test]
fn changed_content_is_called_altered() {
    let office = Office::new();
    for options in ["", "-nodetach -outform DER"] {
        let mut message = office.openssl(&format!("cms {SIGN} {options}"), ORDER);
        let card = memchr::memmem::find(&message, b"4111-").unwrap();
        message[card] = b'5';
        assert_eq!(office.decode(&message).code(), code::MESSAGE_ALTERED);
    }
    // Each place is fixed by the format: in GCM's ciphertext, and over the last byte of CBC's padding.
    for (cipher, from_end) in [("-aes-256-gcm", 30), ("-aes256", 17)] {
        let mut message =
            office.openssl(&format!("cms -encrypt {cipher} -outform DER finance.pem"), ORDER);
        *message.iter_mut().nth_back(from_end - 1).unwrap() ^= 0x80;
        assert_eq!(office.decode(&message).code(), code::MESSAGE_ALTERED);
    }
}

#[test]
fn what_is_required_must_be_there() {
    let office = Office::new();
    let signed = office.sign("acme", ORDER);
    assert_eq!(
        office.decode_with(&requiring(Protection::Encrypted), &signed).code(),
        code::NOT_ENCRYPTED
    );
    let unsigned = office.decode_with(&requiring(Protection::Signed), &office.encrypt(ORDER));
    assert_eq!(unsigned.code(), code::NOT_SIGNED);
    assert_eq!(unsigned.passage.identity.certificates, ["finance"]);
}

#[test]
fn a_body_that_is_not_mime_passes_only_if_allowed_and_nothing_is_required() {
    let office = Office::new();
    let late = format!("X-Padding: {}\nMIME-Version: 1.0\n\nx", "x".repeat(1024));
    for body in [ORDER, b"", b"<a>\nMIME-Version: 1.0\n\n</a>", late.as_bytes()] {
        assert_eq!(office.decode(body).code(), code::NOT_MIME);
        let allowing = SmimeDecodeStep { allow_non_mime: true, ..decrypting() };
        assert_eq!(office.decode_with(&allowing, body).body(), body);
        for allow_non_mime in [false, true] {
            let settings = SmimeDecodeStep { allow_non_mime, ..requiring(Protection::Encrypted) };
            assert_eq!(office.decode_with(&settings, body).code(), code::NOT_ENCRYPTED);
        }
    }
}

#[test]
fn a_part_beside_a_signed_one_is_never_chosen() {
    let office = Office::new();
    let signed = text(office.sign("acme", ORDER));
    let extra = "Content-Type: text/xml\nContent-Description: body\n\n<Forged/>";
    let mixed = format!(
        "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=b\n\n--b\n{extra}\n--b\n{signed}\n--b--\n"
    );
    for message in [office.encrypt(mixed.as_bytes()), mixed.into_bytes()] {
        assert_eq!(office.decode(&message).body(), ORDER);
    }
    let closing = signed.trim_end().lines().last().unwrap();
    let three_parts =
        signed.replace(closing, &format!("{}\n{extra}\n{closing}", &closing[..closing.len() - 2]));
    assert_eq!(office.decode(three_parts.as_bytes()).code(), code::ILL_FORMED_MIME);
}

#[test]
fn a_signature_without_its_content_or_by_md5_is_refused() {
    let office = Office::new();
    let detached = office.openssl(&format!("cms {SIGN} -outform DER"), ORDER);
    assert_eq!(office.decode(&detached).code(), code::ILL_FORMED_MIME);
    let weak = office.openssl(&format!("cms {SIGN} -md md5"), ORDER);
    assert_eq!(office.decode(&weak).code(), code::UNSUPPORTED_MIME);
}

#[test]
fn an_unknown_cipher_is_called_unsupported() {
    let office = Office::new();
    let mut message = office.openssl("cms -encrypt -aes128 -outform DER finance.pem", ORDER);
    let aes_128_cbc = b"\x60\x86\x48\x01\x65\x03\x04\x01\x02";
    let last = memchr::memmem::find(&message, aes_128_cbc).unwrap() + aes_128_cbc.len() - 1;
    message[last] = 0x7F;
    assert_eq!(office.decode(&message).code(), code::UNSUPPORTED_MIME);
}

#[test]
fn eight_layers_are_opened_and_nine_are_not() {
    let office = Office::new();
    let eight = (0..8).fold(ORDER.to_vec(), |content, _| office.encrypt(&content));
    assert_eq!(office.decode(&eight).body(), ORDER);
    assert_eq!(office.decode(&office.encrypt(&eight)).code(), code::TOO_LARGE);
}

#[test]
fn a_body_over_the_limit_is_refused() {
    let huge =
        waybill_core::Document { body: vec![0; (256 << 20) + 1].into(), ..Default::default() };
    let run = run(&Office::new().decoder(&decrypting()), huge, Passage::default());
    assert_eq!(run.code(), code::TOO_LARGE);
}

#[test]
fn no_change_to_a_signed_message_gives_other_content() {
    let office = Office::new();
    let decoder = office.decoder(&requiring(Protection::Signed));
    let messages = ["", "-nodetach -stream -outform DER"]
        .map(|options| office.openssl(&format!("cms {SIGN} {options}"), ORDER));
    let changes = prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..4);
    let config = Config {
        cases: 1000,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&(0..2usize, changes), |(which, changes)| {
        let mut message = messages[which].clone();
        changes.iter().for_each(|(place, byte)| *place.get_mut(&mut message) = *byte);
        let run = run(&decoder, document(&message, None), Passage::default());
        prop_assert!(run.result.is_err() || run.body() == ORDER);
        Ok(())
    });
    outcome.unwrap();
}
