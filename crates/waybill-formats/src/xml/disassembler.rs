//! The `xml` step.

use std::sync::Arc;

use waybill_config::{Problem, XmlStep};
use waybill_core::{Body, Catalog, Context, Document, Failure, Output, Step, Value, code, names};

use super::declaration::{declared_encoding, relabel};
use super::envelope::{Envelope, Extract};
use super::fields::{Collector, Field};
use super::flaw::{Flaw, Halt};
use super::inspect::{self, Verdict};
use super::reader::Reader;
use super::selection::{Identity, Selection};
use super::xpath::XPath;
use crate::cursor::Locator;
use crate::encoding::Encoding;
use crate::schema::{Root, Schemas};
use crate::settings;
use crate::stop::{Stop, no_data};
use crate::text::Charset;

pub(crate) struct Disassembler {
    selection: Selection,
    catalog: Arc<Catalog>,
    fields: Vec<Field>,
    message_type: Option<Value>,
    encoding: Option<Encoding>,
    allow_unrecognized: bool,
    validate: bool,
    unwrap: bool,
}

impl Step for Disassembler {
    fn run(&self, input: Document, output: &mut dyn Output) -> Result<(), Failure> {
        self.disassemble(input, output).map_err(|stop| stop.into_failure(output))
    }
}

impl Disassembler {
    pub fn new(
        settings: &XmlStep,
        schemas: &Arc<Schemas>,
        catalog: &Arc<Catalog>,
    ) -> Result<Self, Problem> {
        let field = |name, path: &str| {
            let path = XPath::parse(path, schemas.prefixes())?;
            Ok(Field { name, path, promoted: true, default: None, built_in_type: None })
        };
        Ok(Disassembler {
            selection: Selection::new(&settings.schemas, schemas)?,
            catalog: catalog.clone(),
            fields: settings::promotions(&settings.promote, field)?,
            message_type: settings::message_type(settings.r#type.as_deref())?,
            encoding: settings::encoding(settings.encoding.as_deref())?,
            allow_unrecognized: settings.allow_unrecognized,
            validate: settings.validate,
            unwrap: settings.unwrap,
        })
    }

    fn disassemble(&self, input: Document, output: &mut dyn Output) -> Result<(), Stop> {
        let charset = Charset::of(&input, self.encoding, declared_encoding)?;
        let text = charset.decode(&input.body, output.body_writer())?;
        let mut context = input.context;
        charset.correct_content_type(&mut context);
        if charset.mark == 0 && !input.extracted {
            context.write(names::SOURCE_CHARSET, charset.encoding.codec().name());
        }
        let mut run = Run { step: self, output, locator: Locator::new(&text), documents: 0 };
        run.interchange(&text, context).map_err(|halt| halt.locate(&mut run.locator))
    }

    /// Validates XML that another step made by the schema `root`, and adds its properties to `context`.
    pub fn examine(
        &self,
        text: &Body,
        root: &Root,
        context: &mut Context,
    ) -> Result<Result<(), Flaw>, Stop> {
        let mut collector = Collector::new(self.fields(Some(root)), &self.catalog);
        let verdict = inspect::open(text).and_then(|reader| {
            inspect::read(reader, text, self.validate.then_some(root), |token, at| {
                collector.see(token, at)
            })
        });
        let verdict = verdict.map_err(|halt| halt.locate(&mut Locator::new(text)))?;
        Ok(verdict.and_then(|()| collector.finish()).map(|properties| merge(context, &properties)))
    }

    /// The schema's fields and the step's. The step's replace the schema's of the same name.
    fn fields<'a>(&'a self, root: Option<&'a Root>) -> Vec<&'a Field> {
        let declared = root.into_iter().flat_map(|root| &root.fields);
        let kept = declared.filter(|field| self.fields.iter().all(|own| own.name != field.name));
        kept.chain(&self.fields).collect()
    }
}

/// The disassembly of one interchange.
struct Run<'a> {
    step: &'a Disassembler,
    output: &'a mut dyn Output,
    locator: Locator<'a>,
    /// How many have been emitted or rejected.
    documents: u64,
}

/// Where a document was found: in which envelope, and where that one was.
struct Nest<'a> {
    extract: &'a Extract,
    /// The envelope's place in the step's `schemas`.
    rank: usize,
    depth: usize,
    outer: Option<&'a Nest<'a>>,
}

impl Nest<'_> {
    fn interchange_offset(&self, offset: u64) -> u64 {
        let offset = self.extract.outer(offset);
        self.outer.map_or(offset, |outer| outer.interchange_offset(offset))
    }
}

impl Run<'_> {
    fn interchange(&mut self, text: &Body, context: Context) -> Result<(), Halt> {
        match Reader::open(text)? {
            Some(reader) => self.take(reader, text, context, None)?,
            None if self.step.allow_unrecognized => {
                let body = text.clone();
                return Ok(self.output.emit(Document { context, body, extracted: true })?);
            }
            None => return Err(no_data().into()),
        }
        if self.documents == 0 {
            return Err(Flaw::of_document(code::NO_DATA, "the envelope holds no documents").into());
        }
        Ok(())
    }

    /// Emits or rejects the document that `reader` stands at, or those within it.
    fn take(
        &mut self,
        mut reader: Reader,
        text: &Body,
        mut context: Context,
        nest: Option<&Nest<'_>>,
    ) -> Result<(), Halt> {
        let step = self.step;
        let Identity { message_type, root, is_known, rank } = step.selection.identify(&reader);
        let root = match root {
            Err(_) if step.allow_unrecognized && !is_known => Ok(None),
            root => root.map(Some),
        };
        if let Ok(Some(root @ Root { body: Some(body_path), .. })) = root
            && step.unwrap
        {
            let opened = self.unwrap(reader, text, (root, body_path, rank), &context, nest)?;
            return match opened {
                Ok(()) => Ok(()),
                Err(flaw) if nest.is_none() => Err(flaw.into()),
                Err(flaw) => {
                    context.promote(names::MESSAGE_TYPE, message_type);
                    self.hand_over(text, context, Err(flaw), nest)
                }
            };
        }
        let typed = self.set_type(&mut context, &message_type, &reader);
        let verdict = match root.and_then(|root| typed.map(|()| root)) {
            Ok(root) => self.inspect(reader, text, root)?,
            Err(flaw) => reader.finish().map(|()| Err(flaw))?,
        };
        self.hand_over(text, context, verdict, nest)
    }

    fn set_type(&self, context: &mut Context, found: &str, reader: &Reader) -> Result<(), Flaw> {
        if let Some(given) = &self.step.message_type {
            context.promote(names::MESSAGE_TYPE, given.clone());
            return Ok(());
        }
        let promoted = self.step.catalog.promote(context, &names::MESSAGE_TYPE, found);
        promoted.map_err(|failure| reader.flaw(code::CONVERSION, failure.description))
    }

    /// Validates a document, and returns the properties that its fields set.
    fn inspect(&self, reader: Reader, text: &Body, root: Option<&Root>) -> Verdict<Context> {
        let step = self.step;
        let mut collector = Collector::new(step.fields(root), &step.catalog);
        let schema = root.filter(|_| step.validate);
        let plain = schema.filter(|root| root.body.is_none());
        let mut verdict = inspect::read(reader, text, plain, |token, at| collector.see(token, at))?;
        if let Some(envelope) = schema.filter(|root| root.body.is_some()) {
            let reader = inspect::open(text)?;
            verdict =
                inspect::validate_whole(reader, text, envelope, &step.selection, self.output, 0)?;
        }
        Ok(verdict.and_then(|()| collector.finish()))
    }

    /// Takes each document of an envelope. A flaw means that none was taken.
    fn unwrap(
        &mut self,
        mut reader: Reader,
        text: &Body,
        (root, body_path, rank): (&Root, &XPath, usize),
        context: &Context,
        outer: Option<&Nest<'_>>,
    ) -> Verdict {
        if outer.is_some_and(|outer| outer.rank > rank) {
            let rule = "this envelope is within one that follows it in the step's `schemas`";
            return Ok(Err(reader.flaw(code::BAD_ENVELOPE, rule)));
        }
        let depth = outer.map_or(0, |outer| outer.depth + 1);
        let mut context = context.clone();
        let mut fields = self.step.fields(Some(root));
        let name = reader.tree().name();
        fields.retain(|field| field.path.can_start_at(name));
        // A field may stand after the body, so the envelope is read for its fields first.
        if !fields.is_empty() {
            let mut collector = Collector::new(fields, &self.step.catalog);
            Envelope::open(reader, text, body_path, depth)?
                .read_around_documents(|token, at| collector.see(token, at))?;
            match collector.finish() {
                Ok(properties) => merge(&mut context, &properties),
                Err(flaw) => return Ok(Err(flaw)),
            }
            reader = inspect::open(text)?;
        }
        let mut envelope = Envelope::open(reader, text, body_path, depth)?;
        while let Some(extract) = envelope.next(self.output)? {
            let nest = Nest { extract: &extract, rank, depth, outer };
            inspect::open(&extract.body)
                .and_then(|reader| self.take(reader, &extract.body, context.clone(), Some(&nest)))
                .map_err(|halt| halt.moved(|offset| extract.outer(offset)))?;
        }
        Ok(envelope.finish())
    }

    /// A rejected document gets none of its own fields: they would outlive a repair that removes them.
    fn hand_over(
        &mut self,
        text: &Body,
        context: Context,
        verdict: Result<Context, Flaw>,
        nest: Option<&Nest<'_>>,
    ) -> Result<(), Halt> {
        self.documents += 1;
        let mut document = Document { context, body: relabel(text, self.output)?, extracted: true };
        let flaw = match verdict {
            Ok(properties) => {
                merge(&mut document.context, &properties);
                return Ok(self.output.emit(document)?);
            }
            Err(flaw) => flaw,
        };
        let failure = match nest {
            None => flaw.at(self.locator.locate(flaw.offset)?, ""),
            Some(nest) => {
                let own_line = Locator::new(text).locate(flaw.offset)?.line;
                let aside = format!(" (line {own_line} of document {})", self.documents);
                flaw.at(self.locator.locate(nest.interchange_offset(flaw.offset))?, &aside)
            }
        };
        Ok(self.output.reject(document, failure)?)
    }
}

fn merge(context: &mut Context, properties: &Context) {
    properties.iter().for_each(|property| context.set(property.clone()));
}
