//! The `flat_file` send step.

use std::io::Write;

use waybill_config::{FlatFileAssembleStep, Problem};
use waybill_core::{Body, Context, Document, Failure, Name, Output, Step, code, names};

use super::layout::Layout;
use super::{HEADER_DOCUMENT, writer};
use crate::records::BYTE_ORDER_MARK;
use crate::schema::Schemas;
use crate::settings;
use crate::stop::{Stop, assembled};
use crate::text::{self, Charset};
use crate::xml::{Elements, declared_encoding, filled};

pub(crate) struct Assembler {
    documents: Vec<Layout>,
    header: Option<Layout>,
    trailer: Option<Layout>,
    bom: bool,
}

impl Step for Assembler {
    fn run(&self, input: Document, output: &mut dyn Output) -> Result<(), Failure> {
        assembled(self.assemble(input, output), output)
    }
}

impl Assembler {
    pub fn new(settings: &FlatFileAssembleStep, schemas: &Schemas) -> Result<Self, Problem> {
        let encoding = settings::encoding(settings.encoding.as_deref())?;
        let layout = |key: &str, entry: &Option<String>| {
            entry
                .as_ref()
                .map(|entry| schemas.layout(entry, encoding).map_err(|problem| problem.at([key])))
                .transpose()
        };
        let documents = match layout("schema", &settings.schema)? {
            Some(layout) => vec![layout],
            None => schemas.layouts(encoding)?,
        };
        let (header, trailer) =
            (layout("header", &settings.header)?, layout("trailer", &settings.trailer)?);
        Ok(Assembler { documents, header, trailer, bom: settings.bom })
    }

    fn assemble(&self, mut input: Document, output: &dyn Output) -> Result<Document, Stop> {
        let xml = Charset::of(&input, None, declared_encoding)?
            .decode(&input.body, output.body_writer())?;
        let elements = Elements::open(&xml)?;
        let message_type = elements.message_type();
        let layout = self
            .documents
            .iter()
            .find(|layout| layout.schema.message_type == message_type)
            .ok_or_else(|| {
                let rule =
                    format!("the step has no flat-file schema for the message type {message_type}");
                elements.refuse(code::NO_SCHEMA_TO_ASSEMBLE, &rule)
            })?;
        let target = input
            .context
            .text(&names::TARGET_CHARSET)
            .map(|label| text::named(label, &names::TARGET_CHARSET));
        let encoding = target.transpose()?.unwrap_or(layout.encoding);
        let mut sink = output.body_writer();
        if self.bom && text::has_mark(encoding) {
            sink.write_all(BYTE_ORDER_MARK.as_bytes())?;
        }
        if let Some(header) = &self.header {
            let xml = match input.context.text(&Name::new(HEADER_DOCUMENT)) {
                Some(preserved) => preserved.to_owned().into(),
                None => generated(header, &input.context)?,
            };
            writer::write(header, &xml, &mut sink)?;
        }
        writer::write(layout, &xml, &mut sink)?;
        if let Some(trailer) = &self.trailer {
            writer::write(trailer, &generated(trailer, &input.context)?, &mut sink)?;
        }
        input.context.write(
            names::HTTP_CONTENT_TYPE,
            format!("text/plain; charset={}", text::label(encoding)),
        );
        Ok(Document {
            body: text::encode(&sink.finish()?, encoding, output.body_writer())?,
            ..input
        })
    }
}

/// A header or trailer of the schema's defaults, and of the properties that its fields would promote.
fn generated(layout: &Layout, context: &Context) -> Result<Body, Stop> {
    let mut blank = Vec::new();
    layout.root.blank(&mut blank);
    filled(&blank.into(), &layout.schema, context)
}
