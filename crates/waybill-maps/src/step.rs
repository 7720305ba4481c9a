//! A map on a port.

use std::cell::RefCell;
use std::io;
use std::rc::Rc;
use std::sync::Arc;

use waybill_core::{
    Body, BodyWriter, Document, Failure, Map, Output, Passage, Scope, Stage, Step, code, names,
};

use crate::XmlMap;
use crate::map::failure;

/// The source is held in memory, at several times its size.
const MAX_SOURCE: u64 = 512 << 20;

/// `from` and `to` override the map's message types. `promoter` is given each XML result, to read its properties.
pub fn port_map(
    mut map: XmlMap,
    from: Option<&str>,
    to: Option<&str>,
    promoter: Option<Arc<dyn Step>>,
) -> Map {
    let source = match (from, &map.sources[..]) {
        (Some(from), _) => Some(from.to_owned()),
        (None, [only]) => Some(only.clone()),
        (None, _) => None,
    };
    let takes = if source.is_none() { std::mem::take(&mut map.sources) } else { Vec::new() };
    Map { source, step: Arc::new(MapStep { map, takes, target: to.map(String::from), promoter }) }
}

struct MapStep {
    map: XmlMap,
    /// The types of a stylesheet with several root templates. A port offers such a map every message.
    takes: Vec<String>,
    target: Option<String>,
    promoter: Option<Arc<dyn Step>>,
}

impl Step for MapStep {
    fn run(&self, input: Document, output: &mut dyn Output) -> Result<(), Failure> {
        let kind = input.context.text(&names::MESSAGE_TYPE);
        if !self.takes.is_empty() && !self.takes.iter().any(|taken| Some(taken.as_str()) == kind) {
            return output.emit(input);
        }
        if input.body.size() > MAX_SOURCE {
            let rule = "the body is over 512MiB, which is the most that a map takes";
            return output.reject(input, Failure::permanent(code::TOO_LARGE, Stage::Map, rule));
        }
        let bytes = input.body.load(MAX_SOURCE).map_err(|error| output.io_failure(error))?;
        match self.mapped(&input, &bytes, output)? {
            Ok(document) => output.emit(document),
            Err(failure) => output.reject(input, Failure { stage: Stage::Map, ..failure }),
        }
    }

    fn is_script(&self) -> bool {
        self.map.linked.has_script()
    }
}

impl MapStep {
    /// The inner error is the document's fault, and the outer is not.
    fn mapped(
        &self,
        input: &Document,
        bytes: &[u8],
        output: &mut dyn Output,
    ) -> Result<Result<Document, Failure>, Failure> {
        let text = waybill_xslt::decode(bytes)
            .map_err(|error| Failure::permanent(code::BAD_ENCODING, Stage::Map, error.to_string()));
        let mapped = match text.and_then(|text| self.map.apply(&text)) {
            Ok(mapped) if mapped.bytes.is_empty() => {
                return Ok(Err(failure("the map gave nothing")));
            }
            Ok(mapped) => mapped,
            Err(failure) => return Ok(Err(failure)),
        };
        let mut writer = output.body_writer();
        let body: Body = io::Write::write_all(&mut writer, &mapped.bytes)
            .and_then(|()| writer.finish())
            .map_err(|error| output.io_failure(error))?;
        let mut document = Document { context: input.context.clone(), body, extracted: true };
        document.context.retain(|property| property.name != names::MESSAGE_TYPE);
        let content_type = format!("{}; charset=utf-8", mapped.media_type);
        document.context.write(names::HTTP_CONTENT_TYPE, content_type.as_str());
        if let Some(promoter) = self.promoter.as_ref().filter(|_| mapped.message_type.is_some()) {
            let mut catcher = Catcher { output, caught: None, broke: false };
            let outcome = promoter.run(document, &mut catcher);
            match (outcome, catcher.caught) {
                (Err(failure), _) if catcher.broke => return Err(failure),
                (Err(cause), _) => {
                    let description = format!("in the map's result: {}", cause.description);
                    return Ok(Err(Failure::permanent(&cause.code, Stage::Map, description)));
                }
                (Ok(()), caught) => document = caught.expect("the promoter emits or fails"),
            }
        }
        if let Some(message_type) = self.target.as_ref().or(mapped.message_type.as_ref()) {
            document.context.promote(names::MESSAGE_TYPE, message_type.as_str());
        }
        Ok(Ok(document))
    }
}

/// Keeps the promoter's document, so that a failure parks the map's input and not its result.
struct Catcher<'a> {
    output: &'a mut dyn Output,
    caught: Option<Document>,
    broke: bool,
}

impl Output for Catcher<'_> {
    fn emit(&mut self, document: Document) -> Result<(), Failure> {
        self.caught = Some(document);
        Ok(())
    }

    fn reject(&mut self, _: Document, failure: Failure) -> Result<(), Failure> {
        Err(failure)
    }

    fn suspend(&mut self, _: Document, failure: Failure) -> Result<(), Failure> {
        Err(failure)
    }

    fn consume(&mut self, document: Document) -> Result<(), Failure> {
        self.emit(document)
    }

    fn passage(&mut self) -> &mut Passage {
        self.output.passage()
    }

    fn scope(&mut self) -> Rc<RefCell<dyn Scope>> {
        self.output.scope()
    }

    fn body_writer(&self) -> BodyWriter {
        self.output.body_writer()
    }

    fn io_failure(&mut self, error: io::Error) -> Failure {
        self.broke = true;
        self.output.io_failure(error)
    }
}
