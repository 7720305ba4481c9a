//! Certificates, keys and revocation lists, read from PEM or DER files.

use std::path::Path;

use memchr::memmem;
use openssl::asn1::Asn1Time;
use openssl::error::ErrorStack;
use openssl::hash::MessageDigest;
use openssl::pkey::{PKey, Private};
use openssl::stack::Stack;
use openssl::x509::{X509, X509Crl, X509Ref};
use smol_str::SmolStr;
use waybill_config::Problem;

/// The SHA-1 digest in upper-case hex, as Windows shows it. It names a certificate and proves nothing.
pub(crate) fn thumbprint(certificate: &X509Ref) -> SmolStr {
    let digest = certificate.digest(MessageDigest::sha1()).expect("SHA-1 is built in");
    data_encoding::HEXUPPER.encode(&digest).into()
}

pub(crate) fn now() -> Asn1Time {
    Asn1Time::days_from_now(0).expect("the present is a valid time")
}

/// Why the certificate is not valid today, to follow its name in a sentence.
pub(crate) fn out_of_date(certificate: &X509Ref) -> Option<String> {
    let now = now();
    if certificate.not_after() < now {
        Some(format!("expired on {}", certificate.not_after()))
    } else if certificate.not_before() > now {
        Some(format!("is not valid until {}", certificate.not_before()))
    } else {
        None
    }
}

pub(crate) fn stack<'a>(
    certificates: impl IntoIterator<Item = &'a X509>,
) -> Result<Stack<X509>, ErrorStack> {
    let mut stack = Stack::new()?;
    certificates.into_iter().try_for_each(|certificate| stack.push(certificate.clone()))?;
    Ok(stack)
}

/// Every certificate in the file, and at least one.
pub(crate) fn read_certificates(path: &Path) -> Result<Vec<X509>, Problem> {
    let bytes = read(path)?;
    let certificates = if is_pem(&bytes) {
        X509::stack_from_pem(&bytes)
    } else {
        X509::from_der(&bytes).map(|certificate| vec![certificate])
    };
    certificates.ok().filter(|certificates| !certificates.is_empty()).ok_or_else(|| {
        Problem::error(format!("{} holds no certificate in PEM or DER", path.display())).help(
            "save it as ASCII PEM; from a .pfx or .p12: `openssl pkcs12 -in FILE -nokeys -out cert.pem`",
        )
    })
}

pub(crate) fn read_key(path: &Path) -> Result<PKey<Private>, Problem> {
    let bytes = read(path)?;
    let mut encrypted = false;
    // Without a callback OpenSSL would ask for the passphrase on the terminal.
    let no_passphrase = |_: &mut [u8]| {
        encrypted = true;
        Ok(0)
    };
    let key = if is_pem(&bytes) {
        PKey::private_key_from_pem_callback(&bytes, no_passphrase)
    } else {
        PKey::private_key_from_der(&bytes)
            .or_else(|_| PKey::private_key_from_pkcs8_callback(&bytes, no_passphrase))
    };
    key.map_err(|_| {
        if encrypted {
            Problem::error(format!("the key in {} is encrypted", path.display())).help(
                "remove its passphrase with `openssl pkey -in FILE -out plain.key`, and let only Waybill's user read the result",
            )
        } else {
            Problem::error(format!("{} holds no private key in PEM or DER", path.display())).help(
                "save it as ASCII PEM; from a .pfx or .p12: `openssl pkcs12 -in FILE -nocerts -noenc -out plain.key`",
            )
        }
    })
}

/// Every revocation list in the file, and at least one.
pub(crate) fn read_lists(path: &Path) -> Result<Vec<X509Crl>, Problem> {
    let bytes = read(path)?;
    let lists: Result<Vec<_>, _> = if is_pem(&bytes) {
        let starts = memmem::find_iter(&bytes, b"-----BEGIN X509 CRL-----");
        starts.map(|start| X509Crl::from_pem(&bytes[start..])).collect()
    } else {
        X509Crl::from_der(&bytes).map(|list| vec![list])
    };
    lists.ok().filter(|lists| !lists.is_empty()).ok_or_else(|| {
        Problem::error(format!("{} holds no revocation list in PEM or DER", path.display()))
            .help("name the .crl file that the certificate authority publishes")
    })
}

fn read(path: &Path) -> Result<Vec<u8>, Problem> {
    std::fs::read(path).map_err(|error| {
        Problem::error(format!("cannot read {}: {error}", path.display()))
            .help("name a file that Waybill's user can read; paths are relative to the configuration file")
    })
}

fn is_pem(bytes: &[u8]) -> bool {
    memmem::find(bytes, b"-----BEGIN ").is_some()
}
