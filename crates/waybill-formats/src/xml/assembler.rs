//! The `xml` send step.

use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;

use waybill_config::{Problem, XmlAssembleStep};
use waybill_core::{Body, Context, Document, Failure, Output, Step, Value, code, names};

use super::declaration::declared_encoding;
use super::demotion::{Demoted, Edit, demote};
use super::flaw::{Flaw, Halt};
use super::inspect;
use super::selection::{Selection, roots_named};
use crate::cursor::{Cursor, Locator};
use crate::encoding::{Encoding, UTF_8};
use crate::schema::{Root, Schemas};
use crate::settings;
use crate::stop::{Stop, assembled};
use crate::text::{self, Charset};

pub(crate) struct Assembler {
    selection: Selection,
    envelope: Option<Arc<Root>>,
    encoding: Option<Encoding>,
    settings: XmlAssembleStep,
}

impl Step for Assembler {
    fn run(&self, input: Document, output: &mut dyn Output) -> Result<(), Failure> {
        assembled(self.assemble(input, output), output)
    }
}

impl Assembler {
    pub fn new(settings: &XmlAssembleStep, schemas: &Arc<Schemas>) -> Result<Self, Problem> {
        let envelope = |entry: &str| {
            let found = roots_named(entry, schemas)?.into_iter().find(|root| root.body.is_some());
            found.ok_or_else(|| {
                Problem::error(format!("`{entry}` is no envelope"))
                    .help("its schema needs `is_envelope` and a `body_xpath`")
            })
        };
        let is_instruction = |text: &String| {
            text.strip_prefix("<?")
                .and_then(|rest| rest.strip_suffix("?>"))
                .is_some_and(|inner| !inner.is_empty() && !inner.contains("?>"))
        };
        if let Some(index) =
            settings.processing_instructions.iter().position(|text| !is_instruction(text))
        {
            let problem = Problem::error("this is not one processing instruction")
                .help("write it whole, as in `<?target data?>`");
            return Err(problem.at(["processing_instructions", &index.to_string()]));
        }
        Ok(Assembler {
            selection: Selection::new(&[], schemas)?,
            envelope: settings
                .envelope
                .as_deref()
                .map(envelope)
                .transpose()
                .map_err(|problem| problem.at(["envelope"]))?,
            encoding: settings::encoding(settings.encoding.as_deref())?,
            settings: settings.clone(),
        })
    }

    fn assemble(&self, mut input: Document, output: &dyn Output) -> Result<Document, Stop> {
        let text = Charset::of(&input, None, declared_encoding)?
            .decode(&input.body, output.body_writer())?;
        let named =
            |name| input.context.text(&name).map(|label| text::named(label, &name)).transpose();
        let encoding = named(names::TARGET_CHARSET)?
            .or(self.encoding)
            .or(named(names::SOURCE_CHARSET)?)
            .unwrap_or(UTF_8);
        let mut writer = output.body_writer();
        self.write(&input, &text, encoding, &mut writer)
            .map_err(|halt| halt.locate(&mut Locator::new(&text)))?;
        let body = text::encode(&writer.finish()?, encoding, output.body_writer())?;
        // A more particular type, such as SOAP's, stays.
        let given =
            input.context.text(&names::HTTP_CONTENT_TYPE).and_then(|given| given.split(';').next());
        let kind = given.filter(|kind| kind.contains("xml")).unwrap_or("text/xml");
        input
            .context
            .write(names::HTTP_CONTENT_TYPE, format!("{kind}; charset={}", text::label(encoding)));
        input.context.retain(|property| property.name != names::SOURCE_CHARSET);
        Ok(Document { body, ..input })
    }

    fn write(
        &self,
        input: &Document,
        text: &Body,
        encoding: Encoding,
        writer: &mut impl Write,
    ) -> Result<(), Halt> {
        let reader = inspect::open(text)?;
        let allowed =
            input.context.get(&names::ALLOW_UNRECOGNIZED_MESSAGE) == Some(&Value::Boolean(true));
        let fields = match self.selection.identify(&reader).root {
            Ok(root) => root.fields.as_slice(),
            Err(flaw)
                if flaw.code == code::UNKNOWN_MESSAGE_TYPE
                    && (allowed || self.settings.allow_unrecognized) =>
            {
                &[]
            }
            Err(flaw) => return Err(Flaw { code: code::NO_SCHEMA_TO_ASSEMBLE, ..flaw }.into()),
        };
        let document = demote(reader, text, fields, &input.context, None)?;
        if self.settings.bom && text::has_mark(encoding) {
            write!(writer, "\u{FEFF}")?;
        }
        if self.settings.declaration {
            write!(writer, r#"<?xml version="1.0" encoding="{}"?>"#, text::label(encoding))?;
        }
        let prolog = after_declaration(text)?..document.root.start;
        copy(text, prolog, &[], writer)?;
        writer.write_all(self.settings.processing_instructions.concat().as_bytes())?;
        let Some(envelope) = &self.envelope else {
            return Ok(copy(text, document.root.start..text.size(), &document.edits, writer)?);
        };
        let blank = Body::from(envelope.blank.clone());
        let Demoted { root, edits, body_at } = demote(
            inspect::open(&blank)?,
            &blank,
            &envelope.fields,
            &input.context,
            envelope.body.as_ref(),
        )?;
        let at = body_at.ok_or_else(|| {
            Flaw::of_document(
                code::NO_ENVELOPE_BODY,
                "the envelope's schema does not declare the element at its `body_xpath`",
            )
        })?;
        let (before, after) = edits.split_at(edits.partition_point(|(range, _)| range.start < at));
        copy(&blank, 0..at, before, writer)?;
        copy(text, document.root, &document.edits, writer)?;
        Ok(copy(&blank, at..root.end, after, writer)?)
    }
}

/// A blank document with context values in the fields that would promote them.
pub(crate) fn filled(blank: &Body, root: &Root, context: &Context) -> Result<Body, Stop> {
    let demoted =
        inspect::open(blank).and_then(|reader| demote(reader, blank, &root.fields, context, None));
    let demoted = demoted.map_err(|halt| halt.locate(&mut Locator::new(blank)))?;
    let mut text = Vec::new();
    copy(blank, demoted.root, &demoted.edits, &mut text)?;
    Ok(text.into())
}

fn after_declaration(text: &Body) -> io::Result<u64> {
    let head = crate::cursor::head(text)?;
    let is_declared =
        head.starts_with(b"<?xml") && head.get(5).is_some_and(u8::is_ascii_whitespace);
    Ok(memchr::memmem::find(&head, b"?>").filter(|_| is_declared).map_or(0, |end| end as u64 + 2))
}

fn copy(
    text: &Body,
    mut range: Range<u64>,
    edits: &[Edit],
    writer: &mut impl Write,
) -> io::Result<()> {
    let mut cursor = Cursor::new(text);
    for (replaced, replacement) in edits {
        cursor.read(range.start..replaced.start, |part| writer.write_all(part))?;
        writer.write_all(replacement.as_bytes())?;
        range.start = replaced.end;
    }
    cursor.read(range, |part| writer.write_all(part))
}
