//! The `smime` and `resolve_party` steps, and the certificates that they use.
//!
//! OpenSSL does the cryptography alone. Its MIME reader rewrites line ends, so messages are taken apart here (`mime`),
//! and the bytes that were verified are the bytes that go on. A problem's path starts at its step's key.

mod body;
mod certificate;
mod cms;
mod decode;
mod encode;
mod keys;
mod mime;
mod party;
mod trust;

use std::sync::Arc;

use waybill_config::{Problem, ResolvePartyStep, SmimeDecodeStep, SmimeEncodeStep};
use waybill_core::{Failure, Stage, Step};

pub use keys::Keys;
pub use party::GUEST;

/// Builds the `smime` step of a receive pipeline.
pub fn decoder(settings: &SmimeDecodeStep, keys: &Arc<Keys>) -> Result<Arc<dyn Step>, Problem> {
    let step = decode::Decoder::new(settings, keys).map_err(|problem| problem.under(["smime"]))?;
    Ok(Arc::new(step))
}

/// Builds the `smime` step of a send pipeline.
pub fn encoder(settings: &SmimeEncodeStep, keys: &Arc<Keys>) -> Result<Arc<dyn Step>, Problem> {
    let step = encode::Encoder::new(settings, keys).map_err(|problem| problem.under(["smime"]))?;
    Ok(Arc::new(step))
}

/// Builds the `resolve_party` step.
pub fn party_resolver(
    settings: &ResolvePartyStep,
    keys: &Arc<Keys>,
) -> Result<Arc<dyn Step>, Problem> {
    Ok(Arc::new(party::Resolver { keys: keys.clone(), require: settings.require }))
}

/// A failure of the decoder.
fn refusal(code: &str, description: impl AsRef<str>) -> Failure {
    Failure::permanent(code, Stage::Decode, description)
}

/// OpenSSL's fixed phrases for an error. Its free text is left out, since that may quote the message.
fn reasons(error: &openssl::error::ErrorStack) -> String {
    let reasons: Vec<_> = error.errors().iter().filter_map(|error| error.reason()).collect();
    if reasons.is_empty() { "OpenSSL gives no reason".into() } else { reasons.join(", ") }
}
