//! Running a map.

use waybill_core::{Failure, Stage, code};
use waybill_xslt::{Method, Options};
use xmlparser::{Token, Tokenizer};

use crate::functions::Linked;
use crate::message_type;

/// A map ready to run, on any number of threads at once.
pub struct XmlMap {
    pub(crate) linked: Linked,
    pub(crate) sources: Vec<String>,
    pub(crate) is_biztalk: bool,
}

pub struct Mapped {
    /// UTF-8, with no byte order mark.
    pub bytes: Vec<u8>,
    /// None where the result is not XML.
    pub message_type: Option<String>,
    pub media_type: String,
}

impl XmlMap {
    /// The message types that its root templates name. With none, it takes any.
    pub fn sources(&self) -> &[String] {
        &self.sources
    }

    /// A failure's description holds nothing from the document.
    pub fn apply(&self, xml: &str) -> Result<Mapped, Failure> {
        // BizTalk's stylesheets match one root, and would give nothing at all for another.
        if self.is_biztalk
            && let [source] = &self.sources[..]
            && root_type(xml).is_some_and(|found| found != *source)
        {
            return Err(failure(format!(
                "the map takes {source}, and the document has another root"
            )));
        }
        let options = Options { strip_whitespace: self.is_biztalk, ..Options::default() };
        let output = self.linked.transform(xml, &options)?;
        let text = str::from_utf8(&output.bytes).ok().filter(|_| output.method == Method::Xml);
        let message_type = text.and_then(root_type);
        let media_type = output.media_type.unwrap_or_else(|| match output.method {
            Method::Html => "text/html".into(),
            _ if message_type.is_some() => "application/xml".into(),
            _ => "text/plain".into(),
        });
        Ok(Mapped { bytes: output.bytes, message_type, media_type })
    }
}

pub(crate) fn failure(description: impl AsRef<str>) -> Failure {
    Failure::permanent(code::MAP_FAILED, Stage::Map, description)
}

/// Reads no further than the first tag.
fn root_type(xml: &str) -> Option<String> {
    let end = Tokenizer::from(xml).map_while(Result::ok).find_map(|token| match token {
        Token::ElementEnd { span, .. } => Some(span.start()),
        _ => None,
    })?;
    let alone = format!("{}/>", &xml[..end]);
    let document = roxmltree::Document::parse(&alone).ok()?;
    let name = document.root_element().tag_name();
    Some(message_type(name.namespace().unwrap_or(""), name.name()))
}
