//! A message that a script has made or changed.

use bytes::Bytes;
use rquickjs::convert::List;
use rquickjs::{Ctx, FromJs, Object, Result, TypedArray, Value};
use waybill_core::{Catalog, Context, Document, Name, names};

const TEXT: &str = "text/plain; charset=utf-8";

/// What `draftOf` in message.js gives.
pub(crate) struct Draft {
    pub body: Option<NewBody>,
    pub edits: Vec<Edit>,
}

pub(crate) struct NewBody {
    pub bytes: Bytes,
    pub content_type: &'static str,
}

pub(crate) struct Edit {
    pub name: Name,
    /// None removes the property.
    text: Option<String>,
    promoted: bool,
}

impl Draft {
    pub fn size(&self) -> usize {
        self.body.as_ref().map_or(0, |body| body.bytes.len())
    }

    pub fn apply(
        self,
        document: &mut Document,
        catalog: &Catalog,
    ) -> std::result::Result<(), String> {
        if let Some(body) = self.body {
            let content_type = body.content_type(document.context.text(&names::HTTP_CONTENT_TYPE));
            document.context.write(names::HTTP_CONTENT_TYPE, content_type);
            document.body = body.bytes.into();
        }
        self.edits.iter().try_for_each(|edit| edit.apply(&mut document.context, catalog))
    }
}

impl NewBody {
    /// Text that replaces XML with XML, or JSON with JSON, keeps its media type.
    fn content_type(&self, old: Option<&str>) -> String {
        let media = old.and_then(|old| old.split(';').next()).unwrap_or_default().trim();
        match self.bytes.trim_ascii_start().first().filter(|_| self.content_type == TEXT) {
            Some(b'<') if media.ends_with("xml") => format!("{media}; charset=utf-8"),
            Some(b'{' | b'[') if media.ends_with("json") => media.into(),
            _ => self.content_type.into(),
        }
    }
}

impl Edit {
    /// The error never quotes the value.
    pub fn apply(
        &self,
        context: &mut Context,
        catalog: &Catalog,
    ) -> std::result::Result<(), String> {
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

impl<'js> FromJs<'js> for Draft {
    fn from_js(ctx: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        let draft = Object::from_js(ctx, value)?;
        Ok(Draft { body: draft.get("body")?, edits: draft.get("edits")? })
    }
}

impl<'js> FromJs<'js> for NewBody {
    fn from_js(ctx: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        let body = Object::from_js(ctx, value)?;
        let data: Value = body.get("data")?;
        let (bytes, content_type) = match data.as_string() {
            Some(text) if body.get("isJson")? => (text.to_string()?.into(), "application/json"),
            Some(text) => (text.to_string()?.into(), TEXT),
            None => (copy_bytes(&TypedArray::from_value(data)?), "application/octet-stream"),
        };
        Ok(NewBody { bytes, content_type })
    }
}

impl<'js> FromJs<'js> for Edit {
    fn from_js(ctx: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        let List((name, text, promoted)) = List::<(String, _, _)>::from_js(ctx, value)?;
        Ok(Edit { name: Name::new(&name), text, promoted })
    }
}

#[allow(unsafe_code)]
pub(crate) fn copy_bytes(array: &TypedArray<u8>) -> Bytes {
    // SAFETY: no JavaScript runs while the slice is borrowed.
    Bytes::copy_from_slice(unsafe { array.as_bytes() }.unwrap_or_default())
}
