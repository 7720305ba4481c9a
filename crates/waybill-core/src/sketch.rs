//! A message that a script has made or changed.

use bytes::Bytes;
use serde::Serialize;

use crate::{Catalog, Context, Document, Name, names};

#[derive(Serialize)]
pub struct Sketch {
    /// The number of the message that it started as, if any.
    pub source: Option<u32>,
    pub body: Option<NewBody>,
    pub edits: Vec<PropertyEdit>,
}

#[derive(Serialize)]
pub struct NewBody {
    pub bytes: Bytes,
    pub content_type: &'static str,
}

#[derive(Serialize)]
pub struct PropertyEdit {
    pub name: Name,
    /// None removes the property.
    pub text: Option<String>,
    pub promoted: bool,
}

impl Sketch {
    pub fn size(&self) -> usize {
        self.body.as_ref().map_or(0, |body| body.bytes.len())
    }

    pub fn apply(self, document: &mut Document, catalog: &Catalog) -> Result<(), String> {
        if let Some(body) = self.body {
            let content_type = body.content_type(document.context.text(&names::HTTP_CONTENT_TYPE));
            document.context.write(names::HTTP_CONTENT_TYPE, content_type);
            document.body = body.bytes.into();
        }
        self.edits.iter().try_for_each(|edit| edit.apply(&mut document.context, catalog))
    }
}

impl NewBody {
    pub const TEXT: &str = "text/plain; charset=utf-8";

    /// Text that replaces XML with XML, or JSON with JSON, keeps its media type.
    fn content_type(&self, old: Option<&str>) -> String {
        let media = old.and_then(|old| old.split(';').next()).unwrap_or_default().trim();
        match self.bytes.trim_ascii_start().first().filter(|_| self.content_type == Self::TEXT) {
            Some(b'<') if media.ends_with("xml") => format!("{media}; charset=utf-8"),
            Some(b'{' | b'[') if media.ends_with("json") => media.into(),
            _ => self.content_type.into(),
        }
    }
}

impl PropertyEdit {
    /// The error never quotes the value.
    pub fn apply(&self, context: &mut Context, catalog: &Catalog) -> Result<(), String> {
        let name = &self.name;
        let is_type = *name == names::MESSAGE_TYPE;
        if name.is_reserved() && !is_type {
            return Err(format!("cannot change {name}: only Waybill sets it"));
        }
        match &self.text {
            None => context.retain(|property| property.name != *name),
            Some(text) if self.promoted || is_type => {
                catalog.promote(context, name, text).map_err(|failure| failure.description)?;
            }
            Some(text) => {
                let kind = catalog.get(name).kind;
                let refusal = || format!("cannot write {name}: its value is not {kind}");
                context.write(name.clone(), kind.parse(text).ok_or_else(refusal)?);
            }
        }
        Ok(())
    }
}
