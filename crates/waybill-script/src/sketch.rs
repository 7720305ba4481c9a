//! Reads what `sketchOf` in message.js gives.

use bytes::Bytes;
use rquickjs::convert::List;
use rquickjs::{Object, Result, TypedArray, Value};
use waybill_core::{Name, NewBody, PropertyEdit, Sketch};

pub(crate) type EditRow = List<(String, Option<String>, bool)>;

pub(crate) fn sketch(sketch: Object) -> Result<Sketch> {
    Ok(Sketch {
        source: sketch.get("source")?,
        body: sketch.get::<_, Option<Object>>("body")?.map(new_body).transpose()?,
        edits: sketch.get::<_, Vec<EditRow>>("edits")?.into_iter().map(edit).collect(),
    })
}

pub(crate) fn new_body(body: Object) -> Result<NewBody> {
    let data: Value = body.get("data")?;
    let (bytes, content_type) = match data.as_string() {
        Some(text) if body.get("isJson")? => (text.to_string()?.into(), "application/json"),
        Some(text) => (text.to_string()?.into(), NewBody::TEXT),
        None => (copy_bytes(&TypedArray::from_value(data)?), "application/octet-stream"),
    };
    Ok(NewBody { bytes, content_type })
}

pub(crate) fn edit(List((name, text, promoted)): EditRow) -> PropertyEdit {
    PropertyEdit { name: Name::new(&name), text, promoted }
}

#[allow(unsafe_code)]
pub(crate) fn copy_bytes(array: &TypedArray<u8>) -> Bytes {
    // SAFETY: no JavaScript runs while the slice is borrowed.
    Bytes::copy_from_slice(unsafe { array.as_bytes() }.unwrap_or_default())
}
