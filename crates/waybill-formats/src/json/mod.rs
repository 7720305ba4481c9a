//! The `json` step.

mod from_xml;
mod items;
mod members;
mod pointer;
mod search;
mod to_xml;

use std::borrow::Cow;
use std::sync::Arc;

use waybill_config::{JsonStep, Problem};
use waybill_core::{Body, Catalog, Context, Document, Failure, Name, Output, Step, code};

pub(crate) use self::from_xml::FromXml;
pub(crate) use self::items::each_item;
pub(crate) use self::members::{Members, load, number, push_string};
use self::pointer::Pointer;
use self::search::{Found, MAX_TOKEN, search};
pub(crate) use self::to_xml::ToXml;
use crate::cursor::Locator;
use crate::lines::TextReader;
use crate::schema::{JsonSchema, Schemas};
use crate::settings;
use crate::stop::{Stop, failure};

pub(crate) struct Json {
    reader: TextReader,
    pointers: Vec<Pointer>,
    /// The array whose items are the documents.
    array: Option<Pointer>,
    schema: Option<JsonSchema>,
    catalog: Arc<Catalog>,
}

impl Step for Json {
    fn run(&self, input: Document, output: &mut dyn Output) -> Result<(), Failure> {
        let blank = |text: &[u8]| text.trim_ascii_start().is_empty();
        let array = self.array.as_ref().filter(|_| !input.extracted);
        self.reader
            .read(input, output, blank, |document, line, output| match array {
                Some(array) => self.split(document, array, output),
                None => self.take(document, line, output),
            })
            .map_err(|stop| stop.into_failure(output))
    }
}

impl Json {
    pub fn new(
        settings: &JsonStep,
        schemas: &Schemas,
        catalog: &Arc<Catalog>,
    ) -> Result<Self, Problem> {
        let JsonStep { r#type, encoding, lines, promote, .. } = settings;
        let array = settings.split_at.as_deref().or(settings.split.then_some(""));
        if *lines && array.is_some() {
            return Err(Problem::error("JSON Lines is split already")
                .help("keep `lines` or the splitting of an array")
                .at(["lines"]));
        }
        let array = array.map(|text| Pointer::parse(Name::new(""), text)).transpose();
        let schema =
            schemas.json(settings.schema.as_deref(), r#type.as_deref(), settings.validate)?;
        Ok(Json {
            reader: TextReader::new(r#type.as_deref(), encoding.as_deref(), *lines)?,
            pointers: settings::promotions(promote, Pointer::parse)?,
            array: array.map_err(|problem| problem.at(["split_at"]))?,
            schema: schema.filter(|_| settings.validate != Some(false)),
            catalog: catalog.clone(),
        })
    }

    fn split(&self, whole: Document, array: &Pointer, output: &mut dyn Output) -> Result<(), Stop> {
        check(&whole.body)?;
        let mut locator = Locator::new(&whole.body);
        let found = each_item(&whole.body, &array.tokens, output, |body, offset, output| {
            let document = Document { context: whole.context.clone(), body, extracted: true };
            self.take(document, locator.locate(offset)?.line, output)
        })?;
        let why = match array.text.as_str() {
            "" => "the body is not an array".to_owned(),
            pointer => format!("there is no array at {pointer}"),
        };
        if found { Ok(()) } else { Err(failure(code::UNRECOGNIZED_DATA, why).into()) }
    }

    fn validate(&self, body: &Body, line: u64) -> Result<Result<(), Failure>, Stop> {
        let Some(schema) = &self.schema else { return Ok(Ok(())) };
        Ok(load(body)?.and_then(|bytes| {
            let value = serde_json::from_slice(&bytes).map_err(|error| ill_formed(&error, line))?;
            schema.check(&value).map_err(|fault| {
                let comma = if fault.pointer.is_empty() { "" } else { ", " };
                fault
                    .at(&format!("the document at line {line}{comma}{}", fault.pointer))
                    .at_line(line)
            })
        }))
    }

    fn take(&self, mut document: Document, line: u64, output: &mut dyn Output) -> Result<(), Stop> {
        let promoted = match search(&document.body, &self.pointers)? {
            Ok(found) => {
                self.validate(&document.body, line)?.and_then(|()| self.promote(&found, line))
            }
            Err(error) => Err(ill_formed(&error, line)),
        };
        match promoted {
            Ok(promoted) => {
                promoted.iter().for_each(|property| document.context.set(property.clone()));
                Ok(output.emit(document)?)
            }
            Err(failure) => Ok(output.reject(document, failure)?),
        }
    }

    fn promote(&self, found: &[Found], line: u64) -> Result<Context, Failure> {
        let mut context = Context::default();
        for (pointer, found) in self.pointers.iter().zip(found) {
            self.promote_one(&mut context, pointer, found).map_err(|refusal| {
                let place = format!("the document at line {line}, {}", pointer.text);
                failure(&refusal.code, format!("{place}: {}", refusal.description)).at_line(line)
            })?;
        }
        Ok(context)
    }

    fn promote_one(
        &self,
        context: &mut Context,
        Pointer { name, .. }: &Pointer,
        found: &Found,
    ) -> Result<(), Failure> {
        let refuse = |why| failure(code::CONVERSION, format!("cannot promote {name}: {why}"));
        let raw = match found {
            Found::Nothing => return Ok(()),
            Found::Conflict => return Err(refuse("its key is repeated, with different values")),
            Found::Value(raw) => raw.get(),
        };
        let text = match raw.as_bytes()[0] {
            b'n' => return Ok(()),
            b'{' | b'[' => return Err(refuse("it is an object or an array, not a single value")),
            b'"' if !raw.contains('\\') => Cow::Borrowed(&raw[1..raw.len() - 1]),
            b'"' => Cow::Owned(
                serde_json::from_str(raw)
                    .map_err(|_| refuse("it holds half of a surrogate pair"))?,
            ),
            _ => Cow::Borrowed(raw),
        };
        self.catalog.promote(context, name, &text)
    }
}

/// Fails unless the body is well-formed JSON.
pub(crate) fn check(body: &Body) -> Result<(), Stop> {
    Ok(search(body, &[])?.map(drop).map_err(|error| ill_formed(&error, 1))?)
}

pub(crate) fn ill_formed(error: &serde_json::Error, first_line: u64) -> Failure {
    if error.is_io() {
        let limit = MAX_TOKEN >> 20;
        let rule = format!("a key or value that `promote` reads is longer than {limit} MiB");
        return failure(code::TOO_LARGE, format!("the document at line {first_line}: {rule}"))
            .at_line(first_line);
    }
    // The library words a syntax error from a fixed list, and ends it with the place.
    let text = error.to_string();
    let rule = text.rsplit_once(" at line ").map_or(text.as_str(), |(rule, _)| rule);
    let line = first_line + error.line() as u64 - 1;
    let column = error.column().max(1);
    failure(code::ILL_FORMED_JSON, format!("line {line}, column {column}: ill-formed JSON: {rule}"))
        .at_line(line)
}
