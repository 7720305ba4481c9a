//! The parts of XML 1.0's grammar that quick-xml leaves to its caller.

/// A broken rule, worded for the user.
pub(super) type Rule = &'static str;

pub(super) const BAD_CHARACTER: Rule = "this character is not allowed in XML";
pub(super) const BAD_REFERENCE: Rule =
    "`&` must start `&amp;`, `&lt;`, `&gt;`, `&quot;`, `&apos;` or the number of a legal character";

pub(super) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r')
}

pub(super) fn is_blank(text: &str) -> bool {
    text.bytes().all(is_space)
}

fn trim_start(text: &str) -> &str {
    &text[text.bytes().take_while(|&byte| is_space(byte)).count()..]
}

fn is_legal(character: char) -> bool {
    matches!(character, '\t' | '\n' | '\r' | ' '..='\u{FFFD}' | '\u{10000}'..)
}

pub(super) fn first_illegal(text: &[u8]) -> Option<usize> {
    // With no early exit this compiles to vector instructions. 0xEF starts U+FFFE and U+FFFF.
    let suspect = |byte: u8| (byte < b' ') & !is_space(byte) | (byte == 0xEF);
    if !text.iter().fold(false, |any, &byte| any | suspect(byte)) {
        return None;
    }
    (0..text.len()).find(|&at| match text[at..] {
        [0xEF, 0xBF, 0xBE | 0xBF, ..] => true,
        [0xEF, ..] => false,
        _ => suspect(text[at]),
    })
}

fn starts_name(character: char) -> bool {
    matches!(character,
        'a'..='z' | 'A'..='Z' | '_' | '\u{C0}'..='\u{D6}' | '\u{D8}'..='\u{F6}' | '\u{F8}'..='\u{2FF}'
        | '\u{370}'..='\u{37D}' | '\u{37F}'..='\u{1FFF}' | '\u{200C}'..='\u{200D}'
        | '\u{2070}'..='\u{218F}' | '\u{2C00}'..='\u{2FEF}' | '\u{3001}'..='\u{D7FF}'
        | '\u{F900}'..='\u{FDCF}' | '\u{FDF0}'..='\u{FFFD}' | '\u{10000}'..='\u{EFFFF}')
}

fn continues_name(character: char) -> bool {
    if character.is_ascii() {
        return character.is_ascii_alphanumeric() || matches!(character, '_' | '-' | '.');
    }
    starts_name(character)
        || matches!(character, '\u{B7}' | '\u{300}'..='\u{36F}' | '\u{203F}'..='\u{2040}')
}

/// The length of the name, with no colon, that `text` starts with; 0 if it starts with none.
pub(super) fn name_length(text: &str) -> usize {
    if !text.starts_with(starts_name) {
        return 0;
    }
    text.find(|character| !continues_name(character)).unwrap_or(text.len())
}

#[derive(Clone, Copy)]
pub(super) struct QName<'a> {
    /// As written.
    pub whole: &'a str,
    pub prefix: &'a str,
    pub local: &'a str,
}

/// The name that `text` starts with, and what follows it.
pub(super) fn qualified_name(text: &str) -> Option<(QName<'_>, &str)> {
    let (first, rest) = text.split_at(name_length(text));
    let (prefix, local, rest) = match rest.strip_prefix(':') {
        Some(rest) if !first.is_empty() => {
            let (local, rest) = rest.split_at(name_length(rest));
            (first, local, rest)
        }
        _ => ("", first, rest),
    };
    let whole = &text[..text.len() - rest.len()];
    (!local.is_empty()).then_some((QName { whole, prefix, local }, rest))
}

/// Takes the next attribute, with its value as written, off the front of what is left of a tag.
pub(super) fn next_attribute<'a>(rest: &mut &'a str) -> Result<Option<(QName<'a>, &'a str)>, Rule> {
    const FORM: Rule = "a tag holds a name, then attributes as name=\"value\" with spaces between";
    let text = trim_start(rest);
    if text.is_empty() {
        return Ok(None);
    }
    let (name, after) = qualified_name(text).filter(|_| text.len() < rest.len()).ok_or(FORM)?;
    let quoted = trim_start(trim_start(after).strip_prefix('=').ok_or(FORM)?);
    let quote = quoted.bytes().next().filter(|quote| matches!(quote, b'"' | b'\'')).ok_or(FORM)?;
    let end = 1 + memchr::memchr(quote, &quoted.as_bytes()[1..]).ok_or(FORM)?;
    *rest = &quoted[end + 1..];
    Ok(Some((name, &quoted[1..end])))
}

/// Appends an attribute's value with its references resolved and its line ends and tabs made spaces.
pub(super) fn push_attribute_value(out: &mut String, mut written: &str) -> Result<(), Rule> {
    while let Some(at) = written.bytes().position(|byte| matches!(byte, ..b' ' | b'&' | b'<')) {
        out.push_str(&written[..at]);
        let after = &written[at + 1..];
        let (character, rest) = match written.as_bytes()[at] {
            b'<' => return Err("an attribute's value cannot hold `<`"),
            b'&' => {
                let (name, rest) = after.split_once(';').ok_or(BAD_REFERENCE)?;
                (reference(name).ok_or(BAD_REFERENCE)?, rest)
            }
            b'\r' => (' ', after.strip_prefix('\n').unwrap_or(after)),
            _ => (' ', after),
        };
        out.push(character);
        written = rest;
    }
    out.push_str(written);
    Ok(())
}

/// Appends text with each line end made LF.
pub(super) fn push_text(out: &mut String, mut written: &str) {
    while let Some(at) = memchr::memchr(b'\r', written.as_bytes()) {
        out.push_str(&written[..at]);
        written = &written[at + 1..];
        if !written.starts_with('\n') {
            out.push('\n');
        }
    }
    out.push_str(written);
}

/// The character that `&name;` stands for.
pub(super) fn reference(name: &str) -> Option<char> {
    let Some(number) = name.strip_prefix('#') else {
        return quick_xml::escape::resolve_xml_entity(name)?.chars().next();
    };
    let (digits, radix) = number.strip_prefix('x').map_or((number, 10), |digits| (digits, 16));
    let code = u32::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    char::from_u32(code).filter(|&character| is_legal(character))
}

/// Checks what stands between `<?` and `?>`.
pub(super) fn check_instruction(content: &str) -> Result<(), Rule> {
    let (target, rest) = content.split_at(name_length(content));
    let named = !target.is_empty() && !target.eq_ignore_ascii_case("xml");
    if named && rest.bytes().next().is_none_or(is_space) {
        return Ok(());
    }
    Err("a processing instruction must start with a name other than `xml`")
}
