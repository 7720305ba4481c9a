//! Party resolution.

use waybill_config::{ResolvePartyStep, Role, User};
use waybill_core::{Identity, Passage, Stage, code, names};
use waybill_smime::party_resolver;

use crate::office::*;

#[test]
fn a_signer_wins_then_the_caller_and_anyone_else_is_a_guest() {
    let mut office = Office::new();
    let anna = User { token: "token".into(), role: Role::Operator, certificates: Vec::new() };
    office.config.users.insert("anna".into(), anna);
    let acme = office.thumbprint("acme");
    for (signer, caller, party) in [
        (Some(&*acme), Some("anna"), "acme"),
        (Some("AB"), Some("acme"), "s-1-5-7"),
        (None, Some("acme"), "acme"),
        (None, Some("anna"), "anna"),
        (None, Some("nobody"), "s-1-5-7"),
        (None, None, "s-1-5-7"),
    ] {
        for require in [false, true] {
            let resolver = party_resolver(&ResolvePartyStep { require }, &office.keys()).unwrap();
            let identity = Identity {
                signer: signer.map(Into::into),
                caller: caller.map(Into::into),
                ..Identity::default()
            };
            // The context is the content's word, and counts for nothing.
            let mut input = document(ORDER, None);
            input.context.write(names::SIGNATURE_CERTIFICATE, acme.as_str());
            let run = run(&resolver, input, Passage { identity, ..Passage::default() });
            assert_eq!(run.passage.identity.party.as_deref(), Some(party));
            if require && party == "s-1-5-7" {
                assert_eq!(run.code(), code::UNKNOWN_PARTY);
                assert_eq!(run.result.unwrap_err().stage, Stage::ResolveParty);
            } else {
                assert_eq!(run.property(names::SOURCE_PARTY_ID), Some(party));
            }
        }
    }
}
