//! The tokens and certificates that a configuration knows, and the listeners' own.

use std::path::Path;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};
use smol_str::SmolStr;
use subtle::ConstantTimeEq;
use tokio_rustls::TlsAcceptor;
use waybill_config::{Config, LOCAL_ADMIN, Problem, Role, Tls};
use waybill_engine::Sight;

use crate::access::Caller;

/// The `openssl` command makes both of the unusable kinds unless it is told otherwise.
pub(crate) const USABLE_CERTIFICATES: &str = "TLS takes X.509 version 3 certificates that are not themselves a CA's: issue them with `basicConstraints=CA:FALSE`";

pub struct Credentials {
    tokens: Vec<(String, Caller)>,
    certificates: Vec<(CertificateDer<'static>, Caller)>,
    tls: Option<(TlsAcceptor, CertificateDer<'static>)>,
}

impl Credentials {
    pub fn load(config: &Config) -> Result<Self, Problem> {
        let (mut tokens, mut certificates) = (Vec::new(), Vec::new());
        for (name, party) in &config.parties {
            let caller = Caller { name: name.into(), role: None, sight: Sight::Outline };
            tokens.extend(party.token.clone().map(|token| (token, caller.clone())));
            if let Some(file) = party.certificate.as_ref().filter(|_| config.tls.is_some()) {
                let chain =
                    chain(file).map_err(|problem| problem.at(["parties", name, "certificate"]))?;
                certificates.extend(chain.into_iter().take(1).map(|own| (own, caller.clone())));
            }
        }
        for (name, user) in &config.users {
            let sight = match user.role {
                Role::Viewer => Sight::Outline,
                _ => Sight::Bodies {
                    certificates: user.certificates.iter().map(SmolStr::from).collect(),
                },
            };
            tokens.push((
                user.token.clone(),
                Caller { name: name.into(), role: Some(user.role), sight },
            ));
        }
        let tls = config
            .tls
            .as_ref()
            .map(acceptor)
            .transpose()
            .map_err(|problem| problem.under(["tls"]))?;
        Ok(Credentials { tokens, certificates, tls })
    }

    pub fn with_local_admin(mut self, token: &str) -> Self {
        let admin =
            Caller { name: LOCAL_ADMIN.into(), role: Some(Role::Admin), sight: Sight::Everything };
        self.tokens.insert(0, (token.into(), admin));
        self
    }

    /// The certificate that the listeners show, in DER. None without TLS.
    pub fn own_certificate(&self) -> Option<&[u8]> {
        self.tls.as_ref().map(|(_, certificate)| certificate.as_ref())
    }

    pub(crate) fn acceptor(&self) -> Option<TlsAcceptor> {
        self.tls.as_ref().map(|(acceptor, _)| acceptor.clone())
    }

    pub(crate) fn by_token(&self, token: &str) -> Option<&Caller> {
        self.tokens
            .iter()
            .find(|(known, _)| known.as_bytes().ct_eq(token.as_bytes()).into())
            .map(|(_, caller)| caller)
    }

    /// The handshake has checked it against `client_ca`. Only the very certificate names a party.
    pub(crate) fn by_certificate(&self, shown: &CertificateDer) -> Option<&Caller> {
        self.certificates.iter().find(|(known, _)| known == shown).map(|(_, caller)| caller)
    }
}

fn chain(file: &Path) -> Result<Vec<CertificateDer<'static>>, Problem> {
    let read = CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let why = match read {
        Ok(chain) if !chain.is_empty() => return Ok(chain),
        Ok(_) => "it holds no certificate".into(),
        Err(error) => error.to_string(),
    };
    Err(Problem::error(format!("cannot read {}: {why}", file.display()))
        .help("TLS takes certificates in PEM"))
}

fn acceptor(tls: &Tls) -> Result<(TlsAcceptor, CertificateDer<'static>), Problem> {
    #[allow(deprecated, reason = "ring has no post-quantum key exchange")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let own = chain(&tls.cert).map_err(|problem| problem.at(["cert"]))?;
    let key = PrivateKeyDer::from_pem_file(&tls.key).map_err(|error| {
        Problem::error(format!("cannot read {}: {error}", tls.key.display()))
            .help("give a private key in PEM, with no passphrase")
            .at(["key"])
    })?;
    let verifier = match &tls.client_ca {
        None => WebPkiClientVerifier::no_client_auth(),
        Some(file) => {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(
                chain(file).map_err(|problem| problem.at(["client_ca"]))?,
            );
            // A caller with a token needs no certificate.
            let verifier =
                WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone())
                    .allow_unauthenticated();
            verifier.build().map_err(|error| Problem::error(error.to_string()).at(["client_ca"]))?
        }
    };
    let certificate = own[0].clone();
    let config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_client_cert_verifier(verifier).with_single_cert(own, key))
        .map_err(|error| {
            Problem::error(format!("this key and certificate cannot be used: {error}"))
                .help(format!("`key` must be the key of the first certificate in `cert`. {USABLE_CERTIFICATES}"))
                .at(["key"])
        })?;
    Ok((Arc::new(config).into(), certificate))
}
