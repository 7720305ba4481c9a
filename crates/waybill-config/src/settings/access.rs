//! Who may send, read and operate, and the keys that prove it.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The name of whoever holds the token in the data folder.
pub const LOCAL_ADMIN: &str = "admin";

/// Serves both `listen` and `admin` over TLS.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tls {
    /// A PEM file with the server's certificate, then any intermediates.
    pub cert: PathBuf,
    /// A PEM file with the server's private key.
    pub key: PathBuf,
    /// A PEM file with the authorities whose client certificates are accepted.
    pub client_ca: Option<PathBuf>,
}

/// A certificate for S/MIME. A message that it decrypts reaches only those who list it in `certificates`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Certificate {
    /// A PEM file with the certificate.
    pub cert: PathBuf,
    /// A PEM file with its private key, which decrypting and signing need.
    pub key: Option<PathBuf>,
}

/// A partner or system that sends or fetches messages.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Party {
    /// The bearer token that identifies the party.
    pub token: Option<String>,
    /// A PEM file with the certificate that identifies the party, as a TLS client or as a signer.
    pub certificate: Option<PathBuf>,
}

/// Someone who uses the admin API.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct User {
    /// The bearer token that identifies the user.
    pub token: String,
    /// A `viewer` sees items but no bodies, an `operator` also reads bodies and acts on items, and an `admin` can do
    /// everything.
    pub role: Role,
    /// The certificates whose decrypted messages the user may read.
    #[serde(default)]
    pub certificates: Vec<String>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Viewer,
    Operator,
    Admin,
}
