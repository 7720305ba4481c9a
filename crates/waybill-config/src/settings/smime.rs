//! The S/MIME steps, for receiving and for sending.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

/// Decrypts a MIME message, verifies its signature and takes out its body.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct SmimeDecodeStep {
    /// The `certificates` to decrypt with. Each needs its `key`.
    pub decrypt: Vec<String>,
    /// What a message must be to pass.
    pub require: Vec<Protection>,
    /// PEM files with the authorities whose signers are trusted.
    pub trust: Vec<PathBuf>,
    /// Files with certificate revocation lists.
    pub crl: Vec<PathBuf>,
    /// Lets a message that is not MIME pass unchanged, unless `require` bars it.
    pub allow_non_mime: bool,
    /// Which part of a multipart message is the body: a content type, or a position that counts from 1.
    #[schemars(with = "Option<String>")]
    pub body_part: Option<BodyPart>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Protection {
    Signed,
    Encrypted,
}

/// A part of a multipart message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BodyPart {
    /// The first part of this type.
    ContentType(String),
    /// Counts from 1.
    Index(usize),
}

#[derive(Deserialize)]
struct PartText(String);

impl<'de> Deserialize<'de> for BodyPart {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let text = PartText::deserialize(from)?.0;
        match text.parse() {
            Ok(index @ 1..) => Ok(Self::Index(index)),
            _ if text.contains('/') => Ok(Self::ContentType(text)),
            _ => Err(D::Error::custom(
                "this names no part\nwrite a content type such as text/xml, or a position that counts from 1",
            )),
        }
    }
}

/// Signs a message, encrypts it, or does both in that order.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct SmimeEncodeStep {
    /// The one of `certificates` to sign with. It needs its `key`.
    pub sign: Option<String>,
    /// The `certificates` or `parties` that can decrypt the message.
    pub encrypt: Vec<String>,
    /// A `clear` signature stands beside the readable body, and an `opaque` one wraps it.
    pub signature: Option<SignatureForm>,
    /// The cipher to encrypt with.
    pub cipher: Cipher,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SignatureForm {
    Clear,
    Opaque,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Cipher {
    #[default]
    Aes128,
    Aes192,
    Aes256,
}
