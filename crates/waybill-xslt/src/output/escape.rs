//! Text as markup.

use xmlparser::XmlCharExt;

use super::Charset;
use crate::error::{Error, Result};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Context {
    Text,
    Attribute,
    HtmlAttribute,
}

#[inline]
pub(super) fn escape(
    out: &mut String,
    mut text: &str,
    context: Context,
    charset: Charset,
) -> Result<()> {
    let needs_care =
        |byte: u8| !matches!(byte, b' '..=b'~') || matches!(byte, b'<' | b'>' | b'&' | b'"');
    while let Some(at) = text.bytes().position(needs_care) {
        out.push_str(&text[..at]);
        let mut characters = text[at..].chars();
        let character = characters.next().expect("a byte was found here");
        text = characters.as_str();
        match (character, context) {
            ('&', Context::HtmlAttribute) if text.starts_with('{') => out.push('&'),
            ('<' | '>' | '\n' | '\t', Context::HtmlAttribute)
            | ('"' | '\n' | '\t', Context::Text) => out.push(character),
            ('<', _) => out.push_str("&lt;"),
            ('>', _) => out.push_str("&gt;"),
            ('&', _) => out.push_str("&amp;"),
            ('"', _) => out.push_str("&quot;"),
            ('\n' | '\t' | '\r', _) => push_reference(out, character),
            _ if !character.is_xml_char() => return Err(forbidden_character()),
            _ if charset.has(character) => out.push(character),
            _ => push_reference(out, character),
        }
    }
    out.push_str(text);
    Ok(())
}

/// Writes a CDATA section, or goes on with the one that `out` ends with.
pub(super) fn cdata(out: &mut String, text: &str, charset: Charset, continues: bool) -> Result<()> {
    let mut is_open = continues && out.ends_with("]]>");
    if is_open {
        out.truncate(out.len() - "]]>".len());
    }
    for character in text.chars() {
        if !character.is_xml_char() {
            return Err(forbidden_character());
        }
        let fits = character != '\r' && charset.has(character);
        if is_open && (!fits || (character == '>' && out.ends_with("]]"))) {
            out.push_str("]]>");
            is_open = false;
        }
        if !fits {
            push_reference(out, character);
            continue;
        }
        if !std::mem::replace(&mut is_open, true) {
            out.push_str("<![CDATA[");
        }
        out.push(character);
    }
    if is_open {
        out.push_str("]]>");
    }
    Ok(())
}

fn push_reference(out: &mut String, character: char) {
    out.push_str(&smol_str::format_smolstr!("&#x{:X};", u32::from(character)));
}

fn forbidden_character() -> Error {
    Error::run("the result holds a character that XML forbids")
}
