//! Whether a signer is believed.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use openssl::error::ErrorStack;
use openssl::x509::store::{X509Store, X509StoreBuilder};
use openssl::x509::verify::X509VerifyFlags;
use openssl::x509::{CrlStatus, X509, X509Crl, X509PurposeId, X509Ref, X509StoreContext};
use waybill_config::{Problem, SmimeDecodeStep};
use waybill_core::{Failure, code};

use crate::certificate::{now, out_of_date, read_certificates, read_lists, stack, thumbprint};
use crate::{Keys, reasons, refusal};

/// OpenSSL's `X509_V_ERR_CERT_NOT_YET_VALID` and `X509_V_ERR_CERT_HAS_EXPIRED`.
const DATE_ERRORS: [i32; 2] = [9, 10];

pub(crate) struct Trust {
    keys: Arc<Keys>,
    authorities: X509Store,
    lists: Vec<X509Crl>,
}

impl Trust {
    pub fn new(settings: &SmimeDecodeStep, keys: &Arc<Keys>) -> Result<Self, Problem> {
        let authorities = store(read_all(&settings.trust, "trust", read_certificates)?)
            .map_err(|error| Problem::error(reasons(&error)).at(["trust"]))?;
        let lists = read_all(&settings.crl, "crl", read_lists)?;
        Ok(Trust { keys: keys.clone(), authorities, lists })
    }

    pub fn parties(&self) -> impl Iterator<Item = &X509> {
        self.keys.parties().map(|party| &party.certificate)
    }

    /// `included` came with the message: they may link the signer to an authority, and are worth nothing alone.
    pub fn check(&self, signer: &X509, included: &[X509]) -> Result<(), Failure> {
        let is_party = self.parties().any(|party| party == signer);
        let chain = if is_party { vec![signer.clone()] } else { self.chain(signer, included)? };
        for (depth, certificate) in chain.iter().enumerate() {
            let fail = |code, why: &str| Err(fault(code, certificate, depth, why));
            if let Some(why) = out_of_date(certificate) {
                return fail(code::CERTIFICATE_EXPIRED, &why);
            }
            let issuer = chain.get(depth + 1);
            let lists: Vec<_> =
                self.lists.iter().filter(|list| covers(list, certificate, issuer)).collect();
            if lists
                .iter()
                .any(|list| matches!(list.get_by_cert(certificate), CrlStatus::Revoked(_)))
            {
                return fail(code::CERTIFICATE_REVOKED, "is revoked");
            }
            if lists.is_empty() {
                if depth == 0 && issuer.is_some() && !self.lists.is_empty() {
                    return fail(code::REVOCATION_UNKNOWN, "has no list of its issuer's in `crl`");
                }
            } else if lists.iter().all(|list| list.next_update().is_some_and(|due| due < now())) {
                let why = "may be revoked: its issuer's list in `crl` is out of date";
                return fail(code::REVOCATION_UNKNOWN, why);
            }
        }
        Ok(())
    }

    /// From the signer up to an authority.
    fn chain(&self, signer: &X509, included: &[X509]) -> Result<Vec<X509>, Failure> {
        let untrusted = |why: &str| {
            let description = format!(
                "the signer's certificate ({}) is no party's and does not chain to `trust`: {why}",
                thumbprint(signer)
            );
            refusal(code::UNTRUSTED_SIGNER, description)
        };
        let build = || {
            let included = stack(included)?;
            X509StoreContext::new()?.init(&self.authorities, signer, &included, |context| {
                let verified = context.verify_cert()?;
                let error = context.error();
                Ok(match (context.chain(), context.current_cert()) {
                    (Some(chain), _) if verified => {
                        Ok(chain.iter().map(ToOwned::to_owned).collect())
                    }
                    (_, Some(certificate)) if DATE_ERRORS.contains(&error.as_raw()) => {
                        let why = out_of_date(certificate).unwrap_or("is out of date".into());
                        let depth = context.error_depth() as usize;
                        Err(fault(code::CERTIFICATE_EXPIRED, certificate, depth, &why))
                    }
                    _ => Err(untrusted(error.error_string())),
                })
            })
        };
        build().map_err(|error| untrusted(&reasons(&error)))?
    }
}

fn fault(code: &str, certificate: &X509Ref, depth: usize, why: &str) -> Failure {
    let role = if depth == 0 { "the signer" } else { "the signer's authority" };
    refusal(code, format!("the certificate of {role} ({}) {why}", thumbprint(certificate)))
}

/// Whether the list speaks for the certificate. Where the issuer's key is at hand, it must have signed the list.
fn covers(list: &X509Crl, certificate: &X509, issuer: Option<&X509>) -> bool {
    let signed_by = |issuer: &X509| issuer.public_key().and_then(|key| list.verify(&key));
    list.issuer_name().try_cmp(certificate.issuer_name()).is_ok_and(|order| order.is_eq())
        && issuer.is_none_or(|issuer| signed_by(issuer).unwrap_or(false))
}

fn store(authorities: Vec<X509>) -> Result<X509Store, ErrorStack> {
    let mut store = X509StoreBuilder::new()?;
    authorities.into_iter().try_for_each(|authority| store.add_cert(authority))?;
    // An intermediate may be trusted without its root.
    store.set_flags(X509VerifyFlags::PARTIAL_CHAIN)?;
    store.set_purpose(X509PurposeId::SMIME_SIGN)?;
    Ok(store.build())
}

fn read_all<T>(
    files: &[PathBuf],
    key: &str,
    read: fn(&Path) -> Result<Vec<T>, Problem>,
) -> Result<Vec<T>, Problem> {
    let mut all = Vec::new();
    for (index, file) in files.iter().enumerate() {
        all.extend(read(file).map_err(|problem| problem.at([key, &index.to_string()]))?);
    }
    Ok(all)
}
