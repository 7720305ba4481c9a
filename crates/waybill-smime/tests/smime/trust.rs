//! Who is believed.

use waybill_config::SmimeDecodeStep;
use waybill_core::code;

use crate::office::*;

/// `ca` has issued `clerk`, and is the step's `trust`.
fn with_authority() -> (Office, SmimeDecodeStep) {
    let office = Office::new();
    office.issue("ca", "ca", IN_DATE);
    office.issue("clerk", "ca", IN_DATE);
    let settings = SmimeDecodeStep { trust: vec![office.path("ca.pem")], ..decrypting() };
    (office, settings)
}

fn list(office: &Office, issuer: &str, revoked: &[&str], options: &str) -> Vec<u8> {
    office.write("index", "");
    office.write(
        "ca.cnf",
        "[ca]\ndefault_ca=own\n[own]\ndatabase=index\ndefault_md=sha256\ndefault_crl_days=7\n",
    );
    let ca = format!("ca -config ca.cnf -cert {issuer}.pem -keyfile {issuer}.key");
    for name in revoked {
        office.openssl(&format!("{ca} -revoke {name}.pem"), b"");
    }
    office.openssl(&format!("{ca} -gencrl {options}"), b"")
}

#[test]
fn a_certificate_is_not_trusted_for_being_in_the_message() {
    let (office, trusting) = with_authority();
    let with_root =
        office.openssl("cms -sign -signer clerk.pem -inkey clerk.key -certfile ca.pem", ORDER);
    assert_eq!(office.decode(&with_root).code(), code::UNTRUSTED_SIGNER);
    assert_eq!(office.decode_with(&trusting, &with_root).body(), ORDER);
    office.issue("stranger", "stranger", IN_DATE);
    let run = office.decode_with(&trusting, &office.sign("stranger", ORDER));
    assert_eq!(run.code(), code::UNTRUSTED_SIGNER);
    assert_eq!(run.passage.identity.signer, None);
}

#[test]
fn a_namesake_of_a_party_and_what_a_party_issues_are_not_the_party() {
    let mut office = Office::new();
    office.issue("party-ca", "party-ca", IN_DATE);
    office.issue("child", "party-ca", IN_DATE);
    office.party("party-ca");
    let decoder = office.decoder(&decrypting());
    let code_of = |message: Vec<u8>| {
        run(&decoder, document(&message, None), Default::default()).code().to_owned()
    };
    assert_eq!(code_of(office.sign("child", ORDER)), code::UNTRUSTED_SIGNER);
    office.issue("party-ca", "party-ca", IN_DATE);
    assert_eq!(code_of(office.sign("party-ca", ORDER)), code::UNTRUSTED_SIGNER);
    let without_certificate = "cms -sign -signer party-ca.pem -inkey party-ca.key -nocerts";
    assert_eq!(code_of(office.openssl(without_certificate, ORDER)), code::MESSAGE_ALTERED);
}

#[test]
fn an_included_intermediate_links_a_signer_to_the_authority() {
    let (office, trusting) = with_authority();
    office.issue("sub-ca", "ca", IN_DATE);
    office.issue("leaf", "sub-ca", IN_DATE);
    let linked =
        office.openssl("cms -sign -signer leaf.pem -inkey leaf.key -certfile sub-ca.pem", ORDER);
    assert_eq!(office.decode_with(&trusting, &linked).body(), ORDER);
    assert_eq!(
        office.decode_with(&trusting, &office.sign("leaf", ORDER)).code(),
        code::UNTRUSTED_SIGNER
    );
    office.write("ca.crl", list(&office, "ca", &["sub-ca"], ""));
    office.write("both.crl", [list(&office, "sub-ca", &[], ""), office.read("ca.crl")].concat());
    let checking = SmimeDecodeStep { crl: vec![office.path("both.crl")], ..trusting };
    assert_eq!(office.decode_with(&checking, &linked).code(), code::CERTIFICATE_REVOKED);
}

#[test]
fn dates_count_for_parties_and_for_chains() {
    let (mut office, trusting) = with_authority();
    for dates in [EXPIRED, (1, 30)] {
        office.issue("old", "old", dates);
        office.party("old");
        office.issue("retired", "ca", dates);
        for name in ["old", "retired"] {
            assert_eq!(
                office.decode_with(&trusting, &office.sign(name, ORDER)).code(),
                code::CERTIFICATE_EXPIRED
            );
        }
    }
}

#[test]
fn a_revoked_signer_fails_even_as_a_party() {
    let (mut office, trusting) = with_authority();
    office.issue("thief", "ca", IN_DATE);
    office
        .write("ca.crl", office.openssl("crl -outform DER", &list(&office, "ca", &["thief"], "")));
    let checking = SmimeDecodeStep { crl: vec![office.path("ca.crl")], ..trusting };
    let stolen = office.sign("thief", ORDER);
    assert_eq!(office.decode_with(&checking, &stolen).code(), code::CERTIFICATE_REVOKED);
    office.party("thief");
    assert_eq!(office.decode_with(&checking, &stolen).code(), code::CERTIFICATE_REVOKED);
    for name in ["clerk", "acme"] {
        assert_eq!(office.decode_with(&checking, &office.sign(name, ORDER)).body(), ORDER);
    }
}

#[test]
fn a_stale_or_missing_list_fails_the_message() {
    let (office, trusting) = with_authority();
    office.issue("other-ca", "other-ca", IN_DATE);
    let checking = SmimeDecodeStep { crl: vec![office.path("ca.crl")], ..trusting };
    let stale = "-crl_lastupdate 20200101000000Z -crl_nextupdate 20200201000000Z";
    for list in [list(&office, "ca", &[], stale), list(&office, "other-ca", &[], "")] {
        office.write("ca.crl", list);
        assert_eq!(
            office.decode_with(&checking, &office.sign("clerk", ORDER)).code(),
            code::REVOCATION_UNKNOWN
        );
    }
}

#[test]
fn of_several_signers_all_must_be_trusted_and_the_party_or_the_innermost_counts() {
    let (office, trusting) = with_authority();
    let side_by_side =
        office.openssl(&format!("cms {SIGN} -signer clerk.pem -inkey clerk.key"), ORDER);
    for message in [side_by_side, office.sign("clerk", &office.sign("acme", ORDER))] {
        assert_eq!(office.decode(&message).code(), code::UNTRUSTED_SIGNER);
        let run = office.decode_with(&trusting, &message);
        assert_eq!(run.body(), ORDER);
        assert_eq!(run.passage.identity.signer.unwrap(), office.thumbprint("acme"));
    }
}
