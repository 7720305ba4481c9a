//! The `resolve_party` step.

use std::sync::Arc;

use smol_str::SmolStr;
use waybill_core::{Document, Failure, Output, Stage, Step, code, names};

use crate::Keys;

/// The party of a message whose sender is unknown.
pub const GUEST: &str = "s-1-5-7";

pub(crate) struct Resolver {
    pub keys: Arc<Keys>,
    pub require: bool,
}

impl Step for Resolver {
    fn run(&self, mut input: Document, output: &mut dyn Output) -> Result<(), Failure> {
        let identity = &mut output.passage().identity;
        let found = match (&identity.signer, &identity.caller) {
            (Some(signer), _) => self.keys.party_of(signer).ok_or("its signer is no party"),
            (None, Some(caller)) if self.keys.is_sender(caller) => Ok(caller),
            (None, Some(_)) => Err("its caller is no party or user"),
            (None, None) => Err("it is neither signed nor from an authenticated caller"),
        }
        .cloned();
        let party = found.clone().unwrap_or(SmolStr::new_static(GUEST));
        identity.party = Some(party.clone());
        if let Err(why) = found
            && self.require
        {
            let description = format!("the message must come from a known party, but {why}");
            return Err(Failure::permanent(code::UNKNOWN_PARTY, Stage::ResolveParty, description));
        }
        input.context.write(names::SOURCE_PARTY_ID, party);
        output.emit(input)
    }
}
