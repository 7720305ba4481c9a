//! The `json` send step.

use std::io::Write;

use waybill_config::{IndexMap, JsonAssembleStep};
use waybill_core::{Document, Failure, Output, Step, code, names};

use super::members::{MAX_DOCUMENT, push_string, too_large};
use super::to_xml::MAX_DEPTH;
use crate::cursor;
use crate::schema::{Schemas, Shape, Shapes};
use crate::stop::{Stop, assembled};
use crate::text::Charset;
use crate::xml::{Elements, declared_encoding};

const NUMBERS: [&str; 7] = ["decimal", "float", "double", "byte", "short", "int", "long"];

pub(crate) struct FromXml {
    shapes: Shapes,
    remove_root: bool,
}

impl Step for FromXml {
    fn run(&self, input: Document, output: &mut dyn Output) -> Result<(), Failure> {
        assembled(self.convert(input, output), output)
    }
}

impl FromXml {
    pub fn new(settings: &JsonAssembleStep, schemas: &Schemas) -> Self {
        FromXml { shapes: schemas.shapes(), remove_root: settings.remove_root }
    }

    fn convert(&self, mut input: Document, output: &dyn Output) -> Result<Document, Stop> {
        let text = Charset::of(&input, None, declared_encoding)?
            .decode(&input.body, output.body_writer())?;
        input.context.write(names::HTTP_CONTENT_TYPE, "application/json");
        if !cursor::head(&text)?.trim_ascii_start().starts_with(b"<") {
            super::check(&text)?;
            return Ok(Document { body: text, ..input });
        }
        if text.size() > MAX_DOCUMENT {
            return Err(too_large().into());
        }
        let mut elements = Elements::open(&text)?;
        let shape =
            self.shapes.roots.get(&elements.message_type()).map(|index| &self.shapes.all[*index]);
        let name = key(elements.peek()?.unwrap_or_default());
        let mut json = self.element(&mut elements, shape, 0)?;
        elements.finish()?;
        if !self.remove_root {
            json = object([(name, (vec![json], false))].into_iter());
        }
        let mut writer = output.body_writer();
        writer.write_all(&json)?;
        Ok(Document { body: writer.finish()?, ..input })
    }

    fn element(
        &self,
        elements: &mut Elements,
        shape: Option<&Shape>,
        depth: usize,
    ) -> Result<Vec<u8>, Stop> {
        if depth > MAX_DEPTH {
            return Err(elements.refuse(code::TOO_LARGE, "elements are nested more than 64 deep"));
        }
        let child = |name: &str| {
            let found = shape.and_then(|shape| shape.children.get(name));
            (
                found.map(|(index, _)| &self.shapes.all[*index]),
                found.is_some_and(|(_, repeats)| *repeats),
            )
        };
        let is_nil = elements.is_nil();
        // Each key's values, and whether they are an array even if there is one.
        let mut members = IndexMap::<String, (Vec<Vec<u8>>, bool)>::new();
        for (name, value) in elements.enter() {
            let name = format!("@{name}");
            members.entry(key(&name)).or_default().0.push(scalar(&value, child(&name).0));
        }
        let mut text = String::new();
        while let Some(name) = elements.peek_keeping(&mut text)? {
            let ((shape, repeats), name) = (child(name), key(name));
            let value = self.element(elements, shape, depth + 1)?;
            members.entry(name).or_insert((Vec::new(), repeats)).0.push(value);
        }
        elements.leave()?;
        let has_children = shape.is_some_and(|shape| !shape.children.is_empty());
        if members.is_empty() && (is_nil || !has_children) {
            return Ok(if is_nil { b"null".into() } else { scalar(&text, shape) });
        }
        if !text.trim_ascii().is_empty() {
            members.insert("#text".into(), (vec![scalar(&text, shape)], false));
        }
        Ok(object(members.into_iter()))
    }
}

fn object(members: impl Iterator<Item = (String, (Vec<Vec<u8>>, bool))>) -> Vec<u8> {
    let mut json = vec![b'{'];
    for (key, (values, repeats)) in members {
        let is_array = repeats || values.len() > 1;
        json.extend((json.len() > 1).then_some(b','));
        push_string(&mut json, &key);
        json.push(b':');
        json.extend(is_array.then_some(b'['));
        json.extend(values.join(&b','));
        json.extend(is_array.then_some(b']'));
    }
    json.push(b'}');
    json
}

/// A string, unless the schema makes it a number or a boolean and it is one.
fn scalar(text: &str, shape: Option<&Shape>) -> Vec<u8> {
    let kind = shape.and_then(|shape| shape.built_in_type.as_deref()).unwrap_or_default();
    let is_numeric =
        NUMBERS.contains(&kind) || kind.ends_with("nteger") || kind.starts_with("unsigned");
    let literal = match (kind, text.trim_ascii()) {
        ("boolean", "true" | "1") => Some("true".into()),
        ("boolean", "false" | "0") => Some("false".into()),
        (_, "") if is_numeric || kind == "boolean" => Some("null".into()),
        (_, number) if is_numeric => super::number(number),
        _ => None,
    };
    literal.map(String::into_bytes).unwrap_or_else(|| {
        let mut json = Vec::new();
        push_string(&mut json, text);
        json
    })
}

/// Undoes the `_x0020_` by which a key became a name.
fn key(name: &str) -> String {
    let (mut key, mut rest) = (String::new(), name);
    while let Some((before, after)) = rest.split_once("_x") {
        key += before;
        let escape = after.split_once('_').filter(|(digits, _)| (4..=6).contains(&digits.len()));
        match escape.and_then(|(digits, after)| {
            Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, after))
        }) {
            Some((character, after)) => {
                key.extend((character != '\0').then_some(character));
                rest = after;
            }
            None => {
                key += "_x";
                rest = after;
            }
        }
    }
    key + rest
}
