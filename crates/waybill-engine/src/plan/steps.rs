//! Pipelines and maps, as lists of steps.

use std::sync::Arc;

use waybill_config::{MapFile, Problem, ReceiveStep, SendStep};
use waybill_core::{Document, Failure, Map, Output, Stage, Step, names};

use super::build::Builder;

#[derive(Default)]
pub(crate) struct Pipeline {
    pub steps: Vec<PlannedStep>,
    /// Whether the disassembler's documents fail one by one.
    pub recoverable: bool,
    /// How many may do so before the whole interchange fails.
    pub max_failures: Option<u64>,
    pub has_scripts: bool,
    /// Of a way in.
    pub has_decoder: bool,
    pub has_maps: bool,
}

pub(crate) struct PlannedStep {
    pub step: Arc<dyn Step>,
    /// Whether a document that it rejects fails alone.
    pub recoverable: bool,
    pub disassembles: bool,
}

/// Chooses a map by message type. With no match, the message passes unchanged.
struct Maps(Vec<Map>);

impl Step for Maps {
    fn run(&self, input: Document, output: &mut dyn Output) -> Result<(), Failure> {
        let kind = input.context.text(&names::MESSAGE_TYPE);
        let taking =
            |source: Option<&str>| self.0.iter().find(|map| map.source.as_deref() == source);
        match taking(kind).or_else(|| taking(None)) {
            Some(map) => map.step.run(input, output),
            None => output.emit(input),
        }
    }

    fn is_script(&self) -> bool {
        self.0.iter().any(|map| map.step.is_script())
    }
}

impl Pipeline {
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    fn push(&mut self, step: Option<Arc<dyn Step>>, recoverable: bool, disassembles: bool) {
        self.has_scripts |= step.as_ref().is_some_and(|step| step.is_script());
        self.steps.extend(step.map(|step| PlannedStep { step, recoverable, disassembles }));
    }
}

impl Builder<'_> {
    /// `path` leads to the entry that has the `pipeline` key.
    pub(super) fn inbound(
        &mut self,
        path: &[&str],
        steps: &[ReceiveStep],
        maps: Option<Arc<dyn Step>>,
    ) -> Pipeline {
        let mut pipeline = Pipeline::default();
        for (index, settings) in steps.iter().enumerate() {
            let disassembler = settings.disassembles_recoverably();
            pipeline.recoverable |= disassembler == Some(true);
            pipeline.max_failures = pipeline.max_failures.or(settings.max_failures());
            let recoverable = match settings {
                ReceiveStep::Validate(validate) => validate.recoverable,
                _ => pipeline.recoverable,
            };
            let is_extracted = pipeline.steps.iter().any(|earlier| earlier.disassembles);
            let step = self.formats.receive_step(
                settings,
                if is_extracted { Stage::Validate } else { Stage::Decode },
                &self.catalog,
            );
            let step = self.note(&[path, &["pipeline", &index.to_string()]].concat(), step);
            pipeline.push(step, recoverable, disassembler.is_some());
        }
        pipeline.has_decoder = steps.iter().any(|step| matches!(step, ReceiveStep::Smime(_)));
        pipeline.has_maps = maps.is_some();
        pipeline.push(maps, pipeline.recoverable, false);
        pipeline
    }

    /// `path` leads to the entry that has the `maps` and `pipeline` keys.
    pub(super) fn outbound(
        &mut self,
        path: &[&str],
        maps: &[MapFile],
        steps: &[SendStep],
    ) -> Pipeline {
        let mut pipeline = Pipeline::default();
        pipeline.push(self.maps(path, maps), false, false);
        for (index, settings) in steps.iter().enumerate() {
            let is_assembled =
                steps[..index].iter().any(|earlier| !matches!(earlier, SendStep::Script(_)));
            let step = self.formats.send_step(
                settings,
                if is_assembled { Stage::Encode } else { Stage::Assemble },
                &self.catalog,
            );
            pipeline.push(
                self.note(&[path, &["pipeline", &index.to_string()]].concat(), step),
                false,
                false,
            );
        }
        pipeline
    }

    pub(super) fn maps(&mut self, path: &[&str], files: &[MapFile]) -> Option<Arc<dyn Step>> {
        let mut maps: Vec<Map> = Vec::new();
        for (index, file) in files.iter().enumerate() {
            let loaded = self.formats.map(file, &self.catalog).and_then(|map| {
                if maps.iter().all(|earlier| earlier.source != map.source) {
                    return Ok(map);
                }
                let taken = map.source.as_deref().unwrap_or("every message type");
                Err(Problem::error(format!("an earlier map of this port already takes {taken}"))
                    .help("a port has one map for each message type; name this one's with `{ file: …, from: TYPE }`"))
            });
            maps.extend(self.note(&[path, &["maps", &index.to_string()]].concat(), loaded));
        }
        (!maps.is_empty()).then(|| Arc::new(Maps(maps)) as Arc<dyn Step>)
    }
}
