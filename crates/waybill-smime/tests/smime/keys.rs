//! Certificate and key files, good and bad.

use waybill_config::{Problem, SmimeDecodeStep, SmimeEncodeStep};
use waybill_smime::{Keys, decoder, encoder};

use crate::office::*;

#[track_caller]
fn assert_problem(problem: &Problem, path: &str, cause: &str) {
    assert_eq!(problem.path.join("."), path);
    assert!(problem.message.contains(cause) && problem.help.is_some(), "{problem}");
}

#[test]
fn files_may_be_der_or_one_pem_with_a_bom() {
    let office = Office::new();
    let message = office.encrypt(ORDER);
    let (certificate, key) = (office.read("finance.pem"), office.read("finance.key"));
    let both = [b"\xEF\xBB\xBF", &certificate[..], &key].concat();
    let der = (
        office.openssl("x509 -outform DER", &certificate),
        office.openssl("pkey -outform DER", &key),
    );
    for (certificate, key) in [der, (both.clone(), both)] {
        office.write("finance.pem", certificate);
        office.write("finance.key", key);
        assert_eq!(office.decode(&message).body(), ORDER);
    }
}

#[test]
fn a_key_that_cannot_be_used_is_named_with_its_cure() {
    let office = Office::new();
    let key = office.read("finance.key");
    let locked = |command| office.openssl(&format!("{command} -passout pass:word"), &key);
    for (file, cause) in [
        (office.read("acme.key"), "does not match"),
        (locked("pkcs8 -topk8"), "is encrypted"),
        (locked("pkcs8 -topk8 -outform DER"), "is encrypted"),
        (locked("rsa -traditional -aes128"), "is encrypted"),
        (office.read("finance.pem"), "no private key"),
        (Vec::new(), "no private key"),
    ] {
        office.write("finance.key", file);
        assert_problem(
            &Keys::load(&office.config).err().unwrap()[0],
            "certificates.finance.key",
            cause,
        );
    }
}

#[test]
fn every_bad_certificate_is_reported_at_once() {
    let mut office = Office::new();
    office.write("finance.pem", "");
    office.party("absent");
    office.write("twin.pem", office.read("acme.pem"));
    office.party("twin");
    let problems = Keys::load(&office.config).err().unwrap();
    assert_problem(&problems[0], "certificates.finance.cert", "no certificate");
    assert_problem(&problems[1], "parties.absent.certificate", "cannot read");
    assert_problem(&problems[2], "parties.twin.certificate", "`acme` has the same");
}

#[test]
fn an_expired_certificate_warns_and_still_decrypts() {
    let office = Office::new();
    assert_eq!(office.keys().warnings(), []);
    office.issue("finance", "finance", EXPIRED);
    assert_problem(&office.keys().warnings()[0], "certificates.finance.cert", "expired on");
    assert_eq!(office.decode(&office.encrypt(ORDER)).body(), ORDER);
}

#[test]
fn a_step_names_the_setting_that_it_cannot_use() {
    let mut office = Office::new();
    office.config.certificates["finance"].key = None;
    let keys = office.keys();
    let decoding = |settings| decoder(&settings, &keys).err().unwrap();
    assert_problem(&decoding(decrypting()), "smime.decrypt.0", "no private key");
    let files = vec![office.path("acme.key")];
    assert_problem(
        &decoding(SmimeDecodeStep { trust: files.clone(), ..Default::default() }),
        "smime.trust.0",
        "no certificate",
    );
    assert_problem(
        &decoding(SmimeDecodeStep { crl: files, ..Default::default() }),
        "smime.crl.0",
        "no revocation list",
    );
    let encoding = |settings| encoder(&settings, &keys).err().unwrap();
    assert_problem(
        &encoding(SmimeEncodeStep { sign: Some("acme".into()), ..Default::default() }),
        "smime.sign",
        "no certificate",
    );
    let to = |name: &str| SmimeEncodeStep { encrypt: vec![name.into()], ..Default::default() };
    assert_problem(&encoding(to("nobody")), "smime.encrypt.0", "neither");
    office.openssl(
        "req -x509 -newkey ed25519 -noenc -subj /CN=edwards -keyout edwards.key -out edwards.pem",
        b"",
    );
    office.party("edwards");
    assert_problem(
        &encoder(&to("edwards"), &office.keys()).err().unwrap(),
        "smime",
        "cannot be used",
    );
}
