//! Serializes the result as it is made.

use std::ops::Range;

use super::escape::{Context, cdata, escape};
use super::{Attribute, Method, Output, Style, html};
use crate::error::Result;
use crate::name::{Binding, Name};
use crate::tree::is_blank;

pub(crate) struct Writer<'p> {
    style: &'p Style,
    /// Unknown, where the stylesheet does not say, until the first element or text.
    method: Option<Method>,
    out: String,
    open: Vec<OpenElement>,
    has_element: bool,
    /// Whether the innermost open element, or else the root, or one of its ancestors holds text. That stops indenting.
    is_mixed: bool,
    /// Where the latest start tag and the latest CDATA section end.
    tag_end: usize,
    cdata_end: usize,
}

struct OpenElement {
    /// Where its name lies in the output.
    name: Range<usize>,
    content: Content,
    is_html: bool,
    parent_is_mixed: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Content {
    Escaped,
    Cdata,
    Raw,
}

impl<'p> Writer<'p> {
    pub fn new(style: &'p Style, expected_bytes: usize) -> Self {
        let out = String::with_capacity(expected_bytes);
        let mut writer = Self {
            style,
            method: None,
            out,
            open: Vec::new(),
            has_element: false,
            is_mixed: false,
            tag_end: 0,
            cdata_end: 0,
        };
        if let Some(method) = style.method {
            writer.settle(method);
        }
        writer
    }

    /// Fixes the method, unless that is done.
    #[inline]
    fn settle(&mut self, method: Method) -> Method {
        *self.method.get_or_insert_with(|| {
            if method == Method::Xml && !self.style.omit_declaration {
                let standalone = match self.style.standalone {
                    Some(true) => " standalone=\"yes\"",
                    Some(false) => " standalone=\"no\"",
                    None => "",
                };
                self.out.insert_str(
                    0,
                    &[
                        "<?xml version=\"1.0\" encoding=\"",
                        self.style.charset.name(),
                        "\"",
                        standalone,
                        "?>",
                    ]
                    .concat(),
                );
            }
            method
        })
    }

    #[inline]
    pub(super) fn bytes(&self) -> usize {
        self.out.len()
    }

    pub(super) fn start(
        &mut self,
        name: &Name,
        declarations: &[Binding],
        attributes: &[Attribute],
    ) -> Result<()> {
        let is_page =
            !self.has_element && name.uri.is_empty() && name.local().eq_ignore_ascii_case("html");
        let method = self.settle(if is_page { Method::Html } else { Method::Xml });
        if method == Method::Text {
            return Ok(());
        }
        if !std::mem::replace(&mut self.has_element, true) {
            self.doctype(if method == Method::Html { "html" } else { name.qualified() });
        }
        let is_html = method == Method::Html && name.uri.is_empty();
        self.indent();
        self.out.push('<');
        let written_name = self.out.len()..self.out.len() + name.qualified().len();
        self.out.push_str(name.qualified());
        for (attribute, value) in attributes {
            self.out.push(' ');
            self.out.push_str(attribute.qualified());
            if is_html {
                html::attribute_value(
                    &mut self.out,
                    attribute.qualified(),
                    value,
                    self.style.charset,
                )?;
            } else {
                self.attribute_value(value)?;
            }
        }
        for Binding { prefix, uri } in declarations {
            self.out.push_str(if prefix.is_empty() { " xmlns" } else { " xmlns:" });
            self.out.push_str(prefix);
            self.attribute_value(uri)?;
        }
        self.out.push('>');
        self.tag_end = self.out.len();
        let content = match method {
            Method::Xml if self.style.cdata_elements.contains(name) => Content::Cdata,
            _ if is_html && html::holds_raw_text(name.local()) => Content::Raw,
            _ => Content::Escaped,
        };
        self.open.push(OpenElement {
            name: written_name,
            content,
            is_html,
            parent_is_mixed: self.is_mixed,
        });
        if is_html && name.local().eq_ignore_ascii_case("head") {
            let media_type = self.style.media_type.as_deref().unwrap_or("text/html");
            self.out.push_str("<META http-equiv=\"Content-Type\" content");
            self.attribute_value(&format!("{media_type}; charset={}", self.style.charset.name()))?;
            self.out.push('>');
        }
        Ok(())
    }

    fn attribute_value(&mut self, value: &str) -> Result<()> {
        self.out.push_str("=\"");
        escape(&mut self.out, value, Context::Attribute, self.style.charset)?;
        self.out.push('"');
        Ok(())
    }

    fn doctype(&mut self, root: &str) {
        let quoted = |text: &str| {
            if text.contains('"') { format!("'{text}'") } else { format!("\"{text}\"") }
        };
        let identifier = match (&self.style.doctype_public, &self.style.doctype_system) {
            (Some(public), Some(system)) => format!("PUBLIC {} {}", quoted(public), quoted(system)),
            (Some(public), None) if self.method == Some(Method::Html) => {
                format!("PUBLIC {}", quoted(public))
            }
            (None, Some(system)) => format!("SYSTEM {}", quoted(system)),
            _ => return,
        };
        self.indent();
        self.out.extend(["<!DOCTYPE ", root, " ", &identifier, ">"]);
    }

    /// `may_collapse` allows `<a />` for an element with no content.
    pub(super) fn end(&mut self, may_collapse: bool) {
        let Some(element) = self.open.pop() else { return };
        let is_empty = self.tag_end == self.out.len();
        if is_empty && may_collapse && !element.is_html {
            self.out.pop();
            self.out.push_str(" />");
        } else if !(element.is_html && html::is_void(&self.out[element.name.clone()])) {
            if !is_empty {
                self.indent();
            }
            self.out.push_str("</");
            self.out.extend_from_within(element.name);
            self.out.push('>');
        }
        self.tag_end = 0;
        self.is_mixed = element.parent_is_mixed;
    }

    #[inline]
    fn indent(&mut self) {
        if self.style.indent == Some(true)
            && !self.is_mixed
            && self.method == Some(Method::Xml)
            && !self.out.is_empty()
        {
            self.out.push('\n');
            self.out.extend(std::iter::repeat_n("  ", self.open.len()));
        }
    }

    #[inline]
    pub(super) fn text(&mut self, text: &str, raw: bool) -> Result<()> {
        if self.method.is_none() && !is_blank(text) {
            self.settle(Method::Xml);
        }
        self.is_mixed = true;
        let content = self.open.last().map_or(Content::Escaped, |element| element.content);
        if raw || content == Content::Raw || self.method == Some(Method::Text) {
            self.out.push_str(text);
        } else if content == Content::Cdata {
            let continues = self.cdata_end == self.out.len();
            cdata(&mut self.out, text, self.style.charset, continues)?;
            self.cdata_end = self.out.len();
        } else {
            escape(&mut self.out, text, Context::Text, self.style.charset)?;
        }
        Ok(())
    }

    pub(super) fn comment(&mut self, text: &str) {
        self.markup(&["<!--", text, "-->"]);
    }

    pub(super) fn instruction(&mut self, target: &str, data: &str) {
        let end = if self.method == Some(Method::Html) { ">" } else { "?>" };
        self.markup(&["<?", target, if data.is_empty() { "" } else { " " }, data, end]);
    }

    fn markup(&mut self, pieces: &[&str]) {
        if self.method != Some(Method::Text) {
            self.indent();
            self.out.extend(pieces.iter().copied());
        }
    }

    pub fn finish(mut self) -> Result<Output> {
        let (method, charset) = (self.settle(Method::Xml), self.style.charset);
        Ok(Output {
            bytes: charset.encode(self.out)?,
            encoding: charset.name(),
            method,
            may_indent: self.style.indent.unwrap_or(method == Method::Html),
            media_type: self.style.media_type.clone(),
        })
    }
}
