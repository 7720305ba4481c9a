//! The `smime` step of a send pipeline.
//!
//! What is signed or encrypted is the body itself, so that `openssl` gives it back byte for byte. Lines end in LF, as
//! `openssl` writes them: that is the one form that it verifies both with and without `-binary`.

use bytes::Bytes;
use openssl::cms::{CMSOptions, CmsContentInfo};
use openssl::error::ErrorStack;
use waybill_config::{Cipher, Problem, SignatureForm, SmimeEncodeStep};
use waybill_core::{Document, Failure, Output, Stage, Step, code, names};

use crate::certificate::{out_of_date, stack};
use crate::keys::{KeyPair, Named};
use crate::{Keys, body, reasons};

/// Small enough that the decoder takes the result, after base64 twice over.
const MAX_SIZE: u64 = 128 << 20;
const VERSION: &str = "MIME-Version: 1.0\n";
/// The bytes in a base64 line of 64 characters.
const LINE: usize = 48;

pub(crate) struct Encoder {
    signer: Option<KeyPair>,
    clear: bool,
    recipients: Vec<Named>,
    cipher: Cipher,
}

impl Encoder {
    pub fn new(settings: &SmimeEncodeStep, keys: &Keys) -> Result<Self, Problem> {
        let signer = settings.sign.as_deref().map(|name| keys.pair(name)).transpose();
        let recipients = settings.encrypt.iter().enumerate().map(|(index, name)| {
            keys.recipient(name).map_err(|problem| problem.at(["encrypt", &index.to_string()]))
        });
        let encoder = Encoder {
            signer: signer.map_err(|problem| problem.at(["sign"]))?,
            clear: settings
                .signature
                .map_or(settings.encrypt.is_empty(), |form| form == SignatureForm::Clear),
            recipients: recipients.collect::<Result<_, _>>()?,
            cipher: settings.cipher,
        };
        // A trial finds a kind of key that cannot do its job now, and not at the first message.
        encoder.encode(b"trial", None).map_err(|error| {
            Problem::error(format!(
                "these certificates cannot be used for S/MIME: {}",
                reasons(&error)
            ))
            .help("use certificates with RSA or NIST elliptic curve keys")
        })?;
        Ok(encoder)
    }

    fn encode(&self, body: &[u8], content_type: Option<&str>) -> Result<Vec<u8>, ErrorStack> {
        let signed = match &self.signer {
            Some(signer) if self.clear => Some(clear_signed(signer, body, content_type)?),
            Some(signer) => {
                Some(cms_message("signed-data", &sign(signer, body, CMSOptions::empty())?))
            }
            None => None,
        };
        if self.recipients.is_empty() {
            return Ok(signed.unwrap_or_else(|| {
                let mut message = VERSION.into();
                write_entity(&mut message, &[("Type", media_type(content_type))], body, "\n");
                message
            }));
        }
        let recipients = stack(self.recipients.iter().map(|to| &to.certificate))?;
        let cipher = match self.cipher {
            Cipher::Aes128 => openssl::symm::Cipher::aes_128_cbc(),
            Cipher::Aes192 => openssl::symm::Cipher::aes_192_cbc(),
            Cipher::Aes256 => openssl::symm::Cipher::aes_256_cbc(),
        };
        let content = signed.as_deref().unwrap_or(body);
        let envelope = CmsContentInfo::encrypt(&recipients, content, cipher, CMSOptions::BINARY)?;
        Ok(cms_message("enveloped-data", &envelope.to_der()?))
    }
}

impl Step for Encoder {
    fn run(&self, mut document: Document, output: &mut dyn Output) -> Result<(), Failure> {
        for used in self.signer.iter().map(|signer| &signer.public).chain(&self.recipients) {
            if let Some(why) = out_of_date(&used.certificate) {
                let description = format!("the certificate of `{}` {why}", used.name);
                return Err(Failure::permanent(
                    code::CERTIFICATE_EXPIRED,
                    Stage::Encode,
                    description,
                ));
            }
        }
        let bytes = body::load(&document.body, MAX_SIZE, Stage::Encode, output)?;
        let content_type = document.context.text(&names::HTTP_CONTENT_TYPE);
        let message = self.encode(&bytes, content_type).map_err(|error| {
            let description =
                format!("the message cannot be signed or encrypted: {}", reasons(&error));
            Failure::permanent(code::CANNOT_ENCODE, Stage::Encode, description)
        })?;
        document.body = body::store(Bytes::from(message), output)?;
        document.context.write(names::HTTP_CONTENT_TYPE, "message/rfc822");
        output.emit(document)
    }
}

/// OpenSSL picks the digest: SHA-256 for RSA and elliptic curve keys.
fn sign(signer: &KeyPair, content: &[u8], flags: CMSOptions) -> Result<Vec<u8>, ErrorStack> {
    let KeyPair { public, key } = signer;
    let issuers = stack(&public.issuers)?;
    let flags = flags | CMSOptions::BINARY | CMSOptions::NOSMIMECAP;
    CmsContentInfo::sign(
        Some(&public.certificate),
        Some(key),
        Some(&issuers),
        Some(content),
        flags,
    )?
    .to_der()
}

fn clear_signed(
    signer: &KeyPair,
    body: &[u8],
    content_type: Option<&str>,
) -> Result<Vec<u8>, ErrorStack> {
    let mut random = [0; 16];
    openssl::rand::rand_bytes(&mut random)?;
    let boundary = format!("waybill-{}", data_encoding::HEXLOWER.encode(&random));
    let mut message = format!(
        "{VERSION}Content-Type: multipart/signed; protocol=\"application/pkcs7-signature\"; micalg=sha-256; \
         boundary=\"{boundary}\"\n\n--{boundary}\n"
    )
    .into_bytes();
    let start = message.len();
    if is_canonical_text(body) {
        message.extend_from_slice(body);
    } else {
        write_entity(&mut message, &[("Type", media_type(content_type))], body, "\r\n");
    }
    let signature = sign(signer, &message[start..], CMSOptions::DETACHED)?;
    message.extend_from_slice(format!("\n--{boundary}\n").as_bytes());
    let headers = [
        ("Type", "application/pkcs7-signature; name=\"smime.p7s\""),
        ("Disposition", "attachment; filename=\"smime.p7s\""),
    ];
    write_entity(&mut message, &headers, &signature, "\n");
    message.extend_from_slice(format!("\n--{boundary}--\n").as_bytes());
    Ok(message)
}

/// Whether a verifier, which makes every line end CRLF, would leave it as it is.
fn is_canonical_text(body: &[u8]) -> bool {
    memchr::memchr3_iter(b'\r', b'\n', 0, body).all(|at| match body[at] {
        b'\r' => body.get(at + 1) == Some(&b'\n'),
        b'\n' => body[..at].ends_with(b"\r"),
        _ => false,
    })
}

fn cms_message(smime_type: &str, der: &[u8]) -> Vec<u8> {
    let content_type =
        format!("application/pkcs7-mime; smime-type={smime_type}; name=\"smime.p7m\"");
    let headers =
        [("Type", content_type.as_str()), ("Disposition", "attachment; filename=\"smime.p7m\"")];
    let mut message = VERSION.into();
    write_entity(&mut message, &headers, der, "\n");
    message
}

/// The message's own type, if it can stand in a header over base64.
fn media_type(content_type: Option<&str>) -> &str {
    let is_printable = |text: &&str| text.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    content_type.filter(is_printable).unwrap_or("application/octet-stream")
}

/// Writes the `Content-` headers and then the content, in base64.
fn write_entity(message: &mut Vec<u8>, headers: &[(&str, &str)], content: &[u8], line_end: &str) {
    for (name, value) in headers.iter().chain(&[("Transfer-Encoding", "base64")]) {
        message.extend_from_slice(format!("Content-{name}: {value}{line_end}").as_bytes());
    }
    message.extend_from_slice(line_end.as_bytes());
    message.reserve(content.len().div_ceil(LINE) * (64 + line_end.len()));
    let mut buffer = [0; 64];
    for chunk in content.chunks(LINE) {
        let line = &mut buffer[..data_encoding::BASE64.encode_len(chunk.len())];
        data_encoding::BASE64.encode_mut(chunk, line);
        message.extend_from_slice(line);
        message.extend_from_slice(line_end.as_bytes());
    }
}
