//! Which certificate a command accepts from the broker.

use std::path::Path;
use std::sync::Arc;
use std::{env, fs};

use anyhow::{Context, Result};
use reqwest::Url;
use reqwest::blocking::ClientBuilder;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, SignatureScheme};

use crate::broker::files::read_certificate;

/// `data` is the broker's own folder, if it runs on this machine.
pub fn configure(builder: ClientBuilder, url: &Url, data: Option<&Path>) -> Result<ClientBuilder> {
    #[allow(deprecated, reason = "ring has no post-quantum key exchange")]
    let provider = rustls::crypto::ring::default_provider();
    let algorithms = provider.signature_verification_algorithms;
    // This fails only when a provider is already installed.
    provider.clone().install_default().ok();
    Ok(match (url.scheme(), data, env::var_os("WAYBILL_CA")) {
        // Plain HTTP must work on a machine with no root certificates.
        ("http", ..) => builder.tls_certs_only([]),
        (_, Some(data), _) => {
            let pinned = Arc::new(Pinned { certificate: read_certificate(data)?, algorithms });
            let config = ClientConfig::builder_with_provider(provider.into())
                .with_safe_default_protocol_versions()?;
            builder.tls_backend_preconfigured(
                config.dangerous().with_custom_certificate_verifier(pinned).with_no_client_auth(),
            )
        }
        (_, None, Some(file)) => {
            let pem = fs::read(&file).context("cannot read the file in WAYBILL_CA")?;
            builder.tls_certs_only(
                reqwest::Certificate::from_pem_bundle(&pem)
                    .context("WAYBILL_CA names no PEM file")?,
            )
        }
        (_, None, None) => builder,
    })
}

#[derive(Debug)]
struct Pinned {
    certificate: Vec<u8>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if **shown == *self.certificate {
            Ok(ServerCertVerified::assertion())
        } else {
            Err(CertificateError::UnknownIssuer.into())
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
