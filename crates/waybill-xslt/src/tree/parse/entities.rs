//! Expands references, and applies the DTD, within a budget.

use std::borrow::Cow;
use std::rc::Rc;

use xmlparser::{ExternalId, Reference, Stream, Tokenizer};

use super::{Attribute, Parsed, Parser, with_line_feeds};
use crate::folder::Folder;
use crate::tree::dtd::Entity;

const MAX_ENTITY_DEPTH: usize = 16;
const MAX_ENTITY_BYTES: usize = 10 << 20;

impl Parser<'_> {
    #[inline]
    pub(super) fn text(&mut self, mut text: &str) -> Parsed {
        while let Some(at) = text.bytes().position(|byte| byte == b'&') {
            self.builder.text(&text[..at], false);
            let reference;
            (reference, text) = split_reference(&text[at..])?;
            match reference {
                Reference::Char(character) => {
                    self.builder.text(character.encode_utf8(&mut [0; 4]), false)
                }
                Reference::Entity(name) => self.expand(name, |parser, xml| {
                    parser.tokens(xml, Tokenizer::from_fragment(xml, 0..xml.len()))
                })?,
            }
        }
        self.builder.text(text, false);
        Ok(())
    }

    #[inline]
    pub(super) fn attribute_value<'t>(&mut self, literal: &'t str) -> Parsed<Cow<'t, str>> {
        if !literal.contains(['&', '\n', '\t']) {
            return Ok(literal.into());
        }
        let mut value = String::new();
        self.normalize(literal, &mut value)?;
        Ok(value.into())
    }

    fn normalize(&mut self, mut literal: &str, value: &mut String) -> Parsed {
        while let Some(at) = literal.find(['&', '\n', '\t']) {
            value.push_str(&literal[..at]);
            let reference;
            (reference, literal) = match literal.as_bytes()[at] {
                b'&' => split_reference(&literal[at..])?,
                _ => (Reference::Char(' '), &literal[at + 1..]),
            };
            match reference {
                Reference::Char(character) => value.push(character),
                Reference::Entity(name) => {
                    self.expand(name, |parser, text| parser.normalize(text, value))?
                }
            }
        }
        value.push_str(literal);
        Ok(())
    }

    fn expand(&mut self, name: &str, take: impl FnOnce(&mut Self, &str) -> Parsed) -> Parsed {
        let text: Rc<str> = match self.dtd.entities.get(name) {
            Some(Entity::Internal(text)) => text.clone(),
            Some(Entity::External(location)) => self.external(location)?.into(),
            _ => return Err("an entity is not declared".into()),
        };
        self.entity_depth += 1;
        self.spend(name.len() + text.len())?;
        take(self, &text)?;
        self.entity_depth -= 1;
        Ok(())
    }

    fn spend(&mut self, bytes: usize) -> Parsed {
        self.entity_bytes += bytes;
        if self.entity_depth > MAX_ENTITY_DEPTH || self.entity_bytes > MAX_ENTITY_BYTES {
            return Err(format!(
                "the DTD adds more than {MAX_ENTITY_BYTES} bytes, or its entities nest more than {MAX_ENTITY_DEPTH} deep"
            ));
        }
        Ok(())
    }

    /// The text of an external entity or subset, without its declaration.
    fn external(&self, location: &str) -> Parsed<String> {
        let folder = self.reading.folder.ok_or("external entities are not allowed")?;
        let text = Folder::resolve(self.reading.path.unwrap_or(""), location)
            .and_then(|path| folder.read(&path))
            .map_err(|rule| format!("cannot read an external entity or DTD: {rule}"))?;
        let body = text
            .strip_prefix("<?xml ")
            .and_then(|rest| rest.split_once("?>"))
            .map_or(&*text, |(_, body)| body);
        Ok(with_line_feeds(body).into_owned())
    }

    pub(super) fn doctype(
        &mut self,
        internal_subset: &str,
        external: Option<ExternalId>,
    ) -> Parsed {
        self.dtd.read(internal_subset)?;
        if let Some(ExternalId::System(location) | ExternalId::Public(_, location)) = external {
            let subset = self.external(&location)?;
            self.dtd.read(&subset)?;
        }
        Ok(())
    }

    pub(super) fn apply_attribute_rules(
        &mut self,
        element: &str,
        attributes: &mut Vec<Attribute>,
    ) -> Parsed {
        for rule in self.dtd.attributes.get(element).cloned().unwrap_or_default() {
            if let Some(given) = attributes.iter_mut().find(|attribute| attribute.name == rule.name)
            {
                given.is_id = rule.is_id;
                if rule.is_tokens {
                    given.value =
                        given.value.split_ascii_whitespace().collect::<Vec<_>>().join(" ").into();
                }
            } else if let Some(default) = &rule.default {
                self.spend(rule.name.len() + default.len())?;
                let value = self.attribute_value(default)?.into_owned().into();
                attributes.push(Attribute {
                    prefix_length: rule.name.find(':').unwrap_or(0),
                    name: rule.name.into(),
                    value,
                    is_id: false,
                });
            }
        }
        Ok(())
    }
}

/// The reference that `text` starts with, and what follows it.
fn split_reference(text: &str) -> Parsed<(Reference<'_>, &str)> {
    let mut stream = Stream::from(text);
    let reference = stream.consume_reference().ok();
    let (written, rest) = text.split_at(stream.pos());
    // The tokenizer gives U+FFFD for a number that is no character.
    let is_replaced = reference == Some(Reference::Char('\u{FFFD}'))
        && !matches!(&*written.to_ascii_lowercase(), "&#xfffd;" | "&#65533;");
    Ok((
        reference
            .filter(|_| !is_replaced)
            .ok_or("an ampersand does not start a valid reference")?,
        rest,
    ))
}
