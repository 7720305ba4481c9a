//! What a DTD adds to the data model: entities, default attributes and IDs.

use std::rc::Rc;

use foldhash::HashMap;
use xmlparser::{Stream, StreamError};

#[derive(Default)]
pub(super) struct Dtd {
    pub entities: HashMap<String, Entity>,
    /// By the element's qualified name.
    pub attributes: HashMap<String, Vec<AttributeRule>>,
}

#[derive(Clone)]
pub(super) enum Entity {
    Internal(Rc<str>),
    External(String),
    Unparsed(String),
}

#[derive(Clone)]
pub(super) struct AttributeRule {
    pub name: String,
    pub is_id: bool,
    /// Any type but CDATA, which has its spaces collapsed.
    pub is_tokens: bool,
    pub default: Option<String>,
}

type Parsed<T> = Result<T, StreamError>;

impl Dtd {
    /// Adds the declarations of a subset. Of two for one name, the first holds.
    pub fn read(&mut self, subset: &str) -> Result<(), String> {
        self.declarations(&mut Stream::from(subset)).map_err(|_| {
            "the DTD is invalid, or uses parameter entities or conditional sections".into()
        })
    }

    fn declarations(&mut self, stream: &mut Stream) -> Parsed<()> {
        loop {
            stream.skip_spaces();
            if stream.at_end() {
                return Ok(());
            } else if eat(stream, "<!--") {
                skip_past(stream, "-->")?;
            } else if eat(stream, "<?") {
                skip_past(stream, "?>")?;
            } else if eat(stream, "<!ENTITY") {
                self.entity(stream)?;
            } else if eat(stream, "<!ATTLIST") {
                self.attribute_list(stream)?;
            } else if eat(stream, "<!ELEMENT") || eat(stream, "<!NOTATION") {
                skip_past(stream, ">")?;
            } else {
                return Err(StreamError::InvalidName);
            }
        }
    }

    fn entity(&mut self, stream: &mut Stream) -> Parsed<()> {
        let name = word(stream)?;
        let is_public = eat(stream, "PUBLIC");
        if is_public {
            quoted(stream)?;
        }
        let entity = if is_public || eat(stream, "SYSTEM") {
            let location = quoted(stream)?.to_owned();
            if eat(stream, "NDATA") {
                word(stream).map(|_| Entity::Unparsed(location))?
            } else {
                Entity::External(location)
            }
        } else {
            Entity::Internal(with_characters_expanded(quoted(stream)?)?.into())
        };
        self.entities.entry(name.into()).or_insert(entity);
        stream.skip_spaces();
        stream.consume_byte(b'>')
    }

    fn attribute_list(&mut self, stream: &mut Stream) -> Parsed<()> {
        let rules = self.attributes.entry(word(stream)?.into()).or_default();
        while !eat(stream, ">") {
            let name = word(stream)?.to_owned();
            let kind = if eat(stream, "(") { "NOTATION" } else { word(stream)? };
            if kind == "NOTATION" {
                skip_past(stream, ")")?;
            }
            eat(stream, "#FIXED");
            let default = if eat(stream, "#REQUIRED") || eat(stream, "#IMPLIED") {
                None
            } else {
                Some(quoted(stream)?.into())
            };
            if rules.iter().all(|rule| rule.name != name) {
                rules.push(AttributeRule {
                    name,
                    is_id: kind == "ID",
                    is_tokens: kind != "CDATA",
                    default,
                });
            }
        }
        Ok(())
    }
}

/// Character references are expanded where an entity is declared, and entity references where it is used.
fn with_characters_expanded(mut literal: &str) -> Parsed<String> {
    let mut text = String::new();
    while let Some(at) = literal.find("&#") {
        text.push_str(&literal[..at]);
        let mut stream = Stream::from(&literal[at..]);
        if let xmlparser::Reference::Char(character) = stream.consume_reference()? {
            text.push(character);
        }
        literal = &literal[at + stream.pos()..];
    }
    Ok(text + literal)
}

fn eat(stream: &mut Stream, word: &str) -> bool {
    stream.skip_spaces();
    let found = stream.starts_with(word.as_bytes());
    if found {
        stream.advance(word.len());
    }
    found
}

fn skip_past(stream: &mut Stream, end: &str) -> Parsed<()> {
    let at = stream.slice_tail().find(end).ok_or(StreamError::UnexpectedEndOfStream)?;
    stream.advance(at + end.len());
    Ok(())
}

fn word<'a>(stream: &mut Stream<'a>) -> Parsed<&'a str> {
    stream.skip_spaces();
    Ok(stream.consume_name()?.as_str())
}

fn quoted<'a>(stream: &mut Stream<'a>) -> Parsed<&'a str> {
    stream.skip_spaces();
    let quote = stream.consume_quote()?;
    let text = stream.consume_bytes(|_, byte| byte != quote);
    stream.consume_byte(quote)?;
    Ok(text.as_str())
}
