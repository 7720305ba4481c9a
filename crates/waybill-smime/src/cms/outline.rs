//! What a CMS structure (RFC 5652) says of itself: its kind, and whose certificates it names.
//!
//! The `openssl` crate does not show these. They only choose the keys, and OpenSSL still checks everything.

use asn1_rs::{Any, Class, FromBer, Header, Tag};
use openssl::bn::BigNum;
use openssl::x509::{X509, X509Name};
use waybill_core::{Failure, code};

use crate::refusal;

/// Of signers, recipients or certificates in one structure.
const MAX_MEMBERS: usize = 256;

const SEQUENCE: u8 = 0x30;
const SIGNED_DATA: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x07\x02";
const ENVELOPED_DATA: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x07\x03";
const AUTH_ENVELOPED_DATA: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x09\x10\x01\x17";
const MD5: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x02\x05";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Signed,
    Encrypted,
}

impl Kind {
    /// Reads the first bytes only, so that a structure that is cut is still known.
    pub fn of(der: &[u8]) -> Option<Kind> {
        let (content, _) = Header::from_ber(der).ok().filter(|_| der[0] == SEQUENCE)?;
        match Any::from_ber(content).ok()?.1.data {
            SIGNED_DATA => Some(Kind::Signed),
            ENVELOPED_DATA | AUTH_ENVELOPED_DATA => Some(Kind::Encrypted),
            _ => None,
        }
    }
}

/// How a signer or recipient is named.
pub(super) enum Reference<'a> {
    Serial { issuer: X509Name, serial: BigNum },
    Key(&'a [u8]),
}

impl<'a> Reference<'a> {
    fn read(element: &Element<'a>) -> Result<Self, Failure> {
        if element.is_field(0) {
            let nested = element.value.header.is_constructed();
            let id = if nested { element.child(0)?.value.data } else { element.value.data };
            return Ok(Reference::Key(id));
        }
        let issuer = X509Name::from_der(element.child(0)?.encoded).map_err(|_| ill_formed())?;
        let serial = signed_integer(element.child(1)?.value.data).ok_or_else(ill_formed)?;
        Ok(Reference::Serial { issuer, serial })
    }

    pub fn names(&self, certificate: &X509) -> bool {
        match self {
            Reference::Serial { issuer, serial } => {
                issuer.try_cmp(certificate.issuer_name()).is_ok_and(|order| order.is_eq())
                    && certificate.serial_number().to_bn().is_ok_and(|own| own == *serial)
            }
            Reference::Key(id) => {
                certificate.subject_key_id().is_some_and(|own| own.as_slice() == *id)
            }
        }
    }
}

/// The signers, and the certificates that came with them.
pub(super) fn signers(der: &[u8]) -> Result<(Vec<Reference<'_>>, Vec<X509>), Failure> {
    let fields = fields(der)?;
    let mut included = Vec::new();
    if let Some(certificates) = fields.iter().find(|field| field.is_field(0)) {
        let certificates = certificates.children()?;
        included.extend(certificates.iter().filter_map(|one| X509::from_der(one.encoded).ok()));
    }
    let mut signers = Vec::new();
    for signer in fields.last().ok_or_else(ill_formed)?.children()? {
        if signer.child(2)?.child(0)?.value.data == MD5 {
            return Err(refusal(
                code::UNSUPPORTED_MIME,
                "the signature uses MD5, which can be forged",
            ));
        }
        signers.push(Reference::read(&signer.child(1)?)?);
    }
    Ok((signers, included))
}

/// Those with a certificate. Recipients by password or shared key are left out.
pub(super) fn recipients(der: &[u8]) -> Result<Vec<Reference<'_>>, Failure> {
    let fields = fields(der)?;
    let set = fields.iter().find(|field| field.value.tag() == Tag::Set).ok_or_else(ill_formed)?;
    let mut recipients = Vec::new();
    for recipient in set.children()? {
        if recipient.value.class() == Class::Universal {
            recipients.push(Reference::read(&recipient.child(1)?)?);
        } else if recipient.is_field(1) {
            // Key agreement, which elliptic curves use, lists its recipients last.
            for key in recipient.children()?.last().ok_or_else(ill_formed)?.children()? {
                recipients.push(Reference::read(&key.child(0)?)?);
            }
        }
    }
    Ok(recipients)
}

/// The fields of the SignedData or EnvelopedData in a ContentInfo.
pub(super) fn fields(der: &[u8]) -> Result<Vec<Element<'_>>, Failure> {
    match Any::from_ber(der) {
        _ if der.first().is_some_and(|&tag| tag != SEQUENCE) => Err(ill_formed()),
        Ok((_, value)) => Element { encoded: der, value }.child(1)?.child(0)?.children(),
        Err(asn1_rs::Err::Incomplete(_)) => Err(crate::mime::cut("its S/MIME data")),
        Err(_) => Err(ill_formed()),
    }
}

pub(super) struct Element<'a> {
    encoded: &'a [u8],
    value: Any<'a>,
}

impl<'a> Element<'a> {
    fn is_field(&self, number: u32) -> bool {
        self.value.class() == Class::ContextSpecific && self.value.tag() == Tag(number)
    }

    fn child(&self, index: usize) -> Result<Element<'a>, Failure> {
        self.children()?.into_iter().nth(index).ok_or_else(ill_formed)
    }

    fn children(&self) -> Result<Vec<Element<'a>>, Failure> {
        let mut children = Vec::new();
        let mut rest = self.value.data;
        while !rest.is_empty() {
            if children.len() == MAX_MEMBERS {
                let description = format!(
                    "the message has over {MAX_MEMBERS} signers, recipients or certificates"
                );
                return Err(refusal(code::TOO_LARGE, description));
            }
            let (after, value) = Any::from_ber(rest).map_err(|_| ill_formed())?;
            children.push(Element { encoded: &rest[..rest.len() - after.len()], value });
            rest = after;
        }
        Ok(children)
    }
}

/// Two's complement: Windows' `makecert` issued negative serial numbers.
fn signed_integer(bytes: &[u8]) -> Option<BigNum> {
    let unsigned = BigNum::from_slice(bytes).ok()?;
    if *bytes.first()? < 0x80 {
        return Some(unsigned);
    }
    let mut modulus = BigNum::new().ok()?;
    modulus.set_bit(i32::try_from(bytes.len() * 8).ok()?).ok()?;
    Some(&unsigned - &modulus)
}

pub(super) fn ill_formed() -> Failure {
    refusal(code::ILL_FORMED_MIME, "the S/MIME data is not a well-formed CMS structure")
}
