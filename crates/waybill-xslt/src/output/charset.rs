//! Output encodings.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use crate::error::{Error, Result};

/// `encoding_rs` follows browsers, which write no UTF-16 and take ASCII and Latin-1 for windows-1252.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Charset {
    #[default]
    Utf8,
    Utf16 {
        big_endian: bool,
    },
    Ascii,
    Latin1,
    Other(&'static Encoding),
}

impl Charset {
    pub fn named(label: &str) -> Option<Self> {
        let label = label.to_ascii_lowercase();
        Some(match Encoding::for_label_no_replacement(label.as_bytes())? {
            encoding if encoding == UTF_8 => Self::Utf8,
            encoding if encoding == UTF_16LE || encoding == UTF_16BE => {
                Self::Utf16 { big_endian: encoding == UTF_16BE }
            }
            _ if label.contains("ascii") => Self::Ascii,
            encoding if encoding == WINDOWS_1252 && !label.contains("1252") => Self::Latin1,
            encoding => Self::Other(encoding),
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Utf8 => "utf-8",
            Self::Utf16 { big_endian: false } => "utf-16",
            Self::Utf16 { big_endian: true } => "utf-16BE",
            Self::Ascii => "us-ascii",
            Self::Latin1 => "iso-8859-1",
            Self::Other(encoding) => encoding.name(),
        }
    }

    pub(super) fn has(self, character: char) -> bool {
        match self {
            Self::Utf8 | Self::Utf16 { .. } => true,
            Self::Ascii => character.is_ascii(),
            Self::Latin1 => u8::try_from(character).is_ok(),
            Self::Other(encoding) => {
                character.is_ascii() || !encoding.encode(character.encode_utf8(&mut [0; 4])).2
            }
        }
    }

    pub(super) fn encode(self, text: String) -> Result<Vec<u8>> {
        let bytes = match self {
            Self::Utf8 => Some(text.into_bytes()),
            Self::Utf16 { big_endian } => {
                let units = std::iter::once(0xFEFF).chain(text.encode_utf16());
                Some(
                    units
                        .flat_map(if big_endian { u16::to_be_bytes } else { u16::to_le_bytes })
                        .collect(),
                )
            }
            Self::Ascii => text.is_ascii().then(|| text.into_bytes()),
            Self::Latin1 => text.chars().map(|character| u8::try_from(character).ok()).collect(),
            Self::Other(encoding) => {
                let (bytes, _, replaced) = encoding.encode(&text);
                (!replaced).then(|| bytes.into_owned())
            }
        };
        bytes.ok_or_else(|| Error::run(format!("the result holds a character that {} lacks, where no character reference can stand", self.name())))
    }
}
