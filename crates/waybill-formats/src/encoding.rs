//! Encodings. `encoding_rs` follows browsers, which take ASCII and Latin-1 for windows-1252.

use encoding_rs::WINDOWS_1252;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Encoding {
    Ascii,
    /// It is read as windows-1252, which is what much text with this label is.
    Latin1,
    Other(&'static encoding_rs::Encoding),
}

pub(crate) const UTF_8: Encoding = Encoding::Other(&encoding_rs::UTF_8_INIT);
pub(crate) const UTF_16LE: Encoding = Encoding::Other(&encoding_rs::UTF_16LE_INIT);
pub(crate) const UTF_16BE: Encoding = Encoding::Other(&encoding_rs::UTF_16BE_INIT);

impl Encoding {
    pub fn for_label(label: &str) -> Option<Encoding> {
        let codec = encoding_rs::Encoding::for_label_no_replacement(label.as_bytes())?;
        if codec != WINDOWS_1252 || label.contains("1252") {
            return Some(Encoding::Other(codec));
        }
        let is_ascii = matches!(
            label.trim().to_ascii_lowercase().as_str(),
            "ascii" | "us-ascii" | "ansi_x3.4-1968"
        );
        Some(if is_ascii { Encoding::Ascii } else { Encoding::Latin1 })
    }

    pub fn codec(self) -> &'static encoding_rs::Encoding {
        match self {
            Encoding::Ascii | Encoding::Latin1 => WINDOWS_1252,
            Encoding::Other(codec) => codec,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Encoding::Ascii => "US-ASCII",
            Encoding::Latin1 => "ISO-8859-1",
            Encoding::Other(codec) => codec.name(),
        }
    }

    /// The start of `bytes` that its codec may be given. It is empty if the first byte is out of range.
    pub fn readable(self, bytes: &[u8]) -> &[u8] {
        if self != Encoding::Ascii {
            return bytes;
        }
        // The rest of a large body is not searched again for each piece that is decoded.
        let piece = &bytes[..bytes.len().min(8 << 10)];
        &piece[..encoding_rs::Encoding::ascii_valid_up_to(piece)]
    }

    /// Whether its codec may be given these UTF-16 units.
    pub fn is_writable(self, units: &[u16]) -> bool {
        match self {
            Encoding::Ascii => units.iter().all(|unit| *unit <= 0x7F),
            Encoding::Latin1 => units.iter().all(|unit| *unit <= 0xFF),
            Encoding::Other(_) => true,
        }
    }
}
