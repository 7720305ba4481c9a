//! Verifying and decrypting CMS structures.

mod outline;

use bytes::Bytes;
use openssl::cms::{CMSOptions, CmsContentInfo};
use openssl::error::ErrorStack;
use openssl::x509::X509;
use waybill_core::{Failure, code};

use crate::certificate::stack;
use crate::keys::KeyPair;
use crate::trust::Trust;
use crate::{reasons, refusal};
pub(crate) use outline::Kind;
use outline::ill_formed;

pub(crate) fn kind(der: &[u8]) -> Result<Kind, Failure> {
    Kind::of(der).ok_or_else(|| match outline::fields(der) {
        Ok(_) => refusal(
            code::UNSUPPORTED_MIME,
            "the S/MIME data is neither signed nor encrypted to a certificate",
        ),
        Err(failure) => failure,
    })
}

/// Signatures whose signers are all trusted, still to be held against their content.
pub(crate) struct Signatures {
    structure: CmsContentInfo,
    signers: Vec<X509>,
}

impl Signatures {
    pub fn read(der: &[u8], trust: &Trust) -> Result<Self, Failure> {
        let (references, included) = outline::signers(der)?;
        if references.is_empty() {
            return Err(refusal(code::ILL_FORMED_MIME, "the signed data has no signer"));
        }
        let mut signers = Vec::new();
        for reference in references {
            // The included certificate is the signer's own word on which of two namesakes it means.
            let mut known = included.iter().chain(trust.parties());
            let signer =
                known.find(|certificate| reference.names(certificate)).ok_or_else(|| {
                    let description =
                        "the signer's certificate is no party's, and is not in the message";
                    refusal(code::UNTRUSTED_SIGNER, description)
                })?;
            trust.check(signer, &included)?;
            signers.push(signer.clone());
        }
        Ok(Signatures { structure: parse(der)?, signers })
    }

    pub fn signers(&self) -> &[X509] {
        &self.signers
    }

    /// Gives the content that was signed: `detached`, or else the structure's own.
    pub fn verify(&mut self, detached: Option<Bytes>) -> Result<Bytes, Failure> {
        // Only the certificates that `read` judged may match.
        let flags = CMSOptions::NOINTERN | CMSOptions::NO_SIGNER_CERT_VERIFY | CMSOptions::BINARY;
        let mut content = Vec::new();
        let own = detached.is_none().then_some(&mut content);
        forget_errors();
        stack(&self.signers)
            .and_then(|signers| {
                self.structure.verify(Some(&signers), None, detached.as_deref(), own, flags)
            })
            .map_err(|error| {
                explain(
                    &error,
                    "the signature does not match: the message was altered after it was signed",
                )
            })?;
        Ok(detached.unwrap_or_else(|| content.into()))
    }
}

/// Gives the content, and the first of `keys` that it was encrypted to.
pub(crate) fn decrypt<'a>(
    der: &[u8],
    keys: &'a [KeyPair],
) -> Result<(Bytes, &'a KeyPair), Failure> {
    let recipients = outline::recipients(der)?;
    let is_named = |pair: &&KeyPair| recipients.iter().any(|to| to.names(&pair.public.certificate));
    let pair = keys.iter().find(is_named).ok_or_else(|| {
        let names: Vec<_> = keys.iter().map(|pair| pair.public.name.as_str()).collect();
        let description = format!(
            "the message is encrypted to a certificate that is not in `decrypt: [{}]`",
            names.join(", ")
        );
        refusal(code::WRONG_KEY, description)
    })?;
    let structure = parse(der)?;
    forget_errors();
    // One answer for a bad content key, padding or tag: telling them apart would help an attacker.
    let content = structure.decrypt(&pair.key, &pair.public.certificate).map_err(|error| {
        explain(&error, "the message does not decrypt: it was altered after it was encrypted")
    })?;
    Ok((content.into(), pair))
}

fn parse(der: &[u8]) -> Result<CmsContentInfo, Failure> {
    CmsContentInfo::from_der(der).map_err(|_| ill_formed())
}

/// Some calls that succeed leave errors on the thread's queue, which would be taken for the next call's.
fn forget_errors() {
    drop(ErrorStack::get());
}

fn explain(error: &ErrorStack, altered: &str) -> Failure {
    let has = |reason| error.errors().iter().any(|error| error.reason() == Some(reason));
    if has("no content") {
        refusal(code::ILL_FORMED_MIME, "the S/MIME data came without the content that it protects")
    } else if ["unsupported", "unknown cipher", "unknown digest algorithm"].into_iter().any(has) {
        let description = format!("the message uses an unsupported algorithm: {}", reasons(error));
        refusal(code::UNSUPPORTED_MIME, description)
    } else {
        refusal(code::MESSAGE_ALTERED, altered)
    }
}
