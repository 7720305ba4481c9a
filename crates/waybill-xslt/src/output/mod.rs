//! Where a template's nodes go: into bytes, a result tree fragment or a string.

mod charset;
mod emitter;
mod escape;
mod html;
mod writer;

pub(crate) use charset::Charset;
pub(crate) use emitter::{Emitter, Sink};
pub(crate) use writer::Writer;

use crate::name::Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Xml,
    Html,
    Text,
}

/// The result of a run.
#[derive(Clone, Debug)]
pub struct Output {
    /// UTF-16 starts with a byte order mark, and UTF-8 does not.
    pub bytes: Vec<u8>,
    pub encoding: &'static str,
    pub method: Method,
    /// Whether `xsl:output` allows whitespace to be added between tags.
    pub may_indent: bool,
    /// The `media-type` of `xsl:output`, if it has one.
    pub media_type: Option<String>,
}

/// The merged `xsl:output` elements.
#[derive(Default)]
pub(crate) struct Style {
    pub method: Option<Method>,
    pub charset: Charset,
    pub omit_declaration: bool,
    pub standalone: Option<bool>,
    pub doctype_public: Option<String>,
    pub doctype_system: Option<String>,
    pub cdata_elements: Vec<Name>,
    pub indent: Option<bool>,
    pub media_type: Option<String>,
}

type Attribute<'p> = (std::borrow::Cow<'p, Name>, smol_str::SmolStr);
