//! The `flat_file` receive step.

use std::sync::Arc;

use waybill_config::{FlatFileStep, Problem, XmlStep};
use waybill_core::{
    Body, BodyWriter, Catalog, Context, Document, Failure, Name, Output, Step, Value, code, names,
};

use super::HEADER_DOCUMENT;
use super::layout::Layout;
use super::parser::Parser;
use super::strays::{MAX_MARGIN, Stray};
use crate::cursor::Locator;
use crate::encoding::Encoding;
use crate::records::{Rejects, Text, document_context};
use crate::schema::Schemas;
use crate::settings;
use crate::stop::{Stop, failure, no_data};
use crate::xml;

pub(crate) struct Disassembler {
    document: Layout,
    header: Option<Layout>,
    trailer: Option<Layout>,
    preserve_header: bool,
    message_type: Value,
    encoding: Option<Encoding>,
    /// Validates and promotes, and takes a document that is resumed after it became XML.
    xml: xml::Disassembler,
}

impl Step for Disassembler {
    fn run(&self, input: Document, output: &mut dyn Output) -> Result<(), Failure> {
        if input.extracted {
            return self.xml.run(input, output);
        }
        self.disassemble(&input, output).map_err(|stop| stop.into_failure(output))
    }
}

impl Disassembler {
    pub fn new(
        settings: &FlatFileStep,
        schemas: &Arc<Schemas>,
        catalog: &Arc<Catalog>,
    ) -> Result<Self, Problem> {
        let encoding = settings::encoding(settings.encoding.as_deref())?;
        let layout = |key: &str, entry: &String| {
            schemas.layout(entry, encoding).map_err(|problem| problem.at([key]))
        };
        if settings.preserve_header && settings.header.is_none() {
            return Err(Problem::error("there is no header to preserve")
                .help("name its schema in `header`")
                .at(["preserve_header"]));
        }
        let document = layout("schema", &settings.schema)?;
        let as_xml = XmlStep {
            schemas: vec![settings.schema.clone()],
            validate: settings.validate,
            promote: settings.promote.clone(),
            r#type: settings.r#type.clone(),
            ..XmlStep::default()
        };
        let message_type = settings::message_type(settings.r#type.as_deref())?;
        Ok(Disassembler {
            header: settings.header.as_ref().map(|entry| layout("header", entry)).transpose()?,
            trailer: settings.trailer.as_ref().map(|entry| layout("trailer", entry)).transpose()?,
            preserve_header: settings.preserve_header,
            message_type: message_type
                .unwrap_or_else(|| document.schema.message_type.as_str().into()),
            encoding,
            xml: xml::Disassembler::new(&as_xml, schemas, catalog)?,
            document,
        })
    }

    fn disassemble(&self, input: &Document, output: &mut dyn Output) -> Result<(), Stop> {
        let layout = &self.document;
        let text = Text::of(input, self.encoding, layout.encoding, output.body_writer())?;
        let (mut context, mut received) =
            (document_context(input, "application/xml"), input.context.clone());
        text.charset.correct_content_type(&mut received);
        for context in [&mut context, &mut received] {
            context.promote(names::MESSAGE_TYPE, self.message_type.clone());
        }
        let first = self.read_header(&text, &mut context)?;
        let end = self.find_trailer(&text, first)?;
        let mut rejects = Rejects::new(&text, first..end, &received)?;
        let strays = Stray::all(self.header.as_ref(), self.trailer.as_ref(), &self.xml);
        let (mut parser, mut again) =
            (Parser::new(layout, &text.body, end)?, Parser::new(layout, &text.body, end)?);
        (parser.at, parser.strays, again.strays) = (first, &strays, &strays);
        if !parser.seek()? {
            return Err(if first > text.start {
                failure(code::NO_DATA, "the file has a header and no records")
            } else {
                no_data()
            }
            .into());
        }
        while parser.seek()? {
            let start = parser.at;
            if let Err(miss) = parser.document(output.body_writer())? {
                parser.recover(start, miss)?;
                rejects
                    .reject(start..parser.at, miss.at, output, |position| miss.failure(position))?;
                continue;
            }
            let (body, mut context) = (std::mem::take(&mut parser.xml).finish()?, context.clone());
            match self.xml.examine(&body, &layout.schema, &mut context)? {
                Ok(()) => output.emit(Document { context, body, extracted: true })?,
                Err(flaw) => {
                    let at = source(&mut again, start, flaw.offset)?;
                    rejects
                        .reject(start..parser.at, at, output, |position| flaw.at(position, ""))?;
                }
            }
        }
        Ok(())
    }

    /// Adds the header's properties to `context`, and returns where it ends.
    fn read_header(&self, text: &Text, context: &mut Context) -> Result<usize, Stop> {
        let Some(layout) = &self.header else { return Ok(text.start) };
        let head = text.part(0..text.size().min(MAX_MARGIN))?;
        let mut parser = Parser::new(layout, &head.clone().into(), head.len())?;
        parser.at = text.start;
        parser.seek()?;
        let start = parser.at;
        let locate = |at: usize| Locator::new(&text.body).locate(at as u64);
        if let Err(miss) = parser.root(BodyWriter::default(), None)? {
            text.check(&head[..miss.at + crate::records::line_length(&head[miss.at..])], 0)?;
            return Err(miss.failure(locate(miss.at)?).into());
        }
        parser.skip_blank_lines();
        let (end, body) = (parser.at, std::mem::take(&mut parser.xml).finish()?);
        if end == MAX_MARGIN {
            return Err(failure(code::TOO_LARGE, "the header is longer than 64 KiB")
                .at_line(1)
                .into());
        }
        if let Err(flaw) = self.xml.examine(&body, &layout.schema, context)? {
            return Err(flaw.at(locate(source(&mut parser, start, flaw.offset)?)?, "").into());
        }
        if self.preserve_header {
            context.write(Name::new(HEADER_DOCUMENT), std::io::read_to_string(body.open()?)?);
        }
        Ok(end)
    }

    /// Where the trailer starts. It is found from the end, so that no row is taken for it, nor it for a row.
    fn find_trailer(&self, text: &Text, first: usize) -> Result<usize, Stop> {
        let Some(layout) = &self.trailer else { return Ok(text.size()) };
        let offset = text.size().saturating_sub(MAX_MARGIN).max(first);
        let tail = text.part(offset..text.size())?;
        let mut parser = Parser::new(layout, &Body::from(tail.clone()), tail.len())?;
        let separator =
            self.document.root.separator().and_then(|separator| separator.0.bytes().last());
        let follows_a_record = |at: &usize| match (at.checked_sub(1), separator) {
            (None, _) => offset == first,
            (Some(before), Some(last)) => [last, b'\r', b'\n'].contains(&tail[before]),
            (_, None) => true,
        };
        let content =
            tail.iter().rposition(|byte| !b" \r\n\x1A".contains(byte)).map_or(0, |last| last + 1);
        let locate = |at: usize| Locator::new(&text.body).locate((offset + at) as u64);
        for start in (0..content).rev().filter(follows_a_record) {
            parser.at = start;
            if parser.root(BodyWriter::default(), None)?.is_err() || parser.seek()? {
                continue;
            }
            let body = std::mem::take(&mut parser.xml).finish()?;
            return match self.xml.examine(&body, &layout.schema, &mut Context::default())? {
                Ok(()) => Ok(offset + start),
                Err(flaw) => {
                    Err(flaw.at(locate(source(&mut parser, start, flaw.offset)?)?, "").into())
                }
            };
        }
        let line = locate(content)?.line;
        let why = format!(
            "line {line}: the file does not end with a trailer that fits `{}`; it may have been cut short",
            layout.root.name
        );
        Err(failure(code::BAD_RECORD, why).at_line(line).into())
    }
}

/// Where an offset in a document's XML comes from. It is parsed again, so that good ones keep no such list.
fn source(parser: &mut Parser<'_>, start: usize, offset: u64) -> Result<usize, Stop> {
    parser.at = start;
    let parsed = parser.root(BodyWriter::default(), Some(offset as usize))?;
    Ok(parsed.ok().and(parser.xml.source()).unwrap_or(start))
}
