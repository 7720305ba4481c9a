//! Pipeline steps and maps.

use std::path::Path;
use std::sync::Arc;

use rquickjs::{Function, Value};
use waybill_core::{
    Catalog, Class, Document, Failure, Map, Message, Output, Sketch, Stage, Step, code, names,
};

use crate::LoadError;
use crate::host::Visit;
use crate::loaded::{Loaded, default_function};
use crate::log::one_line;
use crate::program::Program;
use crate::realm::Role;
use crate::sketch::sketch;
use crate::watch::Limits;

pub(crate) const MAX_REASON: usize = 512;
const SHAPE: &str = "Write: export default function (ctx, message) { return message; }";

/// Reads a pipeline step and its imports. Its failures are told as those of `stage`.
pub fn step(
    path: &Path,
    limits: Limits,
    stage: Stage,
    catalog: &Arc<Catalog>,
) -> Result<Arc<dyn Step>, LoadError> {
    let script = Loaded::new(Program::read(path)?, Role::Step, limits);
    script.check(SHAPE, default_function)?;
    Ok(Arc::new(ScriptStep { script, stage, catalog: catalog.clone(), target: None }))
}

/// An operator's patch: a step that comes as text.
pub fn patch(
    source: &str,
    limits: Limits,
    catalog: &Arc<Catalog>,
) -> Result<Arc<dyn Step>, LoadError> {
    let program = Program::of_text("patch.js", source)?;
    let script = Loaded::new(program, Role::Step, limits);
    script.check(SHAPE, default_function)?;
    Ok(Arc::new(ScriptStep { script, stage: Stage::Map, catalog: catalog.clone(), target: None }))
}

/// Reads a map and its imports. `from` and `to` override the module's exports of those names.
pub fn map(
    path: &Path,
    limits: Limits,
    from: Option<&str>,
    to: Option<&str>,
    catalog: &Arc<Catalog>,
) -> Result<Map, LoadError> {
    let script = Loaded::new(Program::read(path)?, Role::Step, limits);
    let (source, target) = script.check(SHAPE, |turn, module| {
        let types = module
            .get::<_, Option<String>>("from")
            .and_then(|from| Ok((from, module.get::<_, Option<String>>("to")?)));
        Ok(default_function(turn, module)?.and(
            types.map_err(|_| "the exports `from` and `to` must be message types, as strings"),
        ))
    })?;
    let target = to.map(String::from).or(target);
    let step = ScriptStep { script, stage: Stage::Map, catalog: catalog.clone(), target };
    Ok(Map { source: from.map(String::from).or(source), step: Arc::new(step) })
}

struct ScriptStep {
    script: Loaded,
    stage: Stage,
    catalog: Arc<Catalog>,
    /// The message type of a map's result.
    target: Option<String>,
}

impl Step for ScriptStep {
    fn run(&self, input: Document, output: &mut dyn Output) -> Result<(), Failure> {
        let (scope, passage) = (output.scope(), output.passage());
        let visit = Visit {
            scope,
            message: Message {
                id: passage.id,
                context: input.context.clone(),
                body: input.body.clone(),
                ..Message::default()
            },
            component: None,
            caller: passage.identity.sender().cloned(),
            attempt: passage.attempt.max(1),
            resumed: passage.resumed,
            catalog: Some(self.catalog.clone()),
            running: None,
        };
        let is_map = self.stage == Stage::Map;
        let (outcome, aside) = self.script.with_runner(|runner| {
            let outcome = runner.run(Some(visit), |turn, module| {
                let (ctx, message): (Value, Value) =
                    (turn.prelude.get("ctx")?, turn.call("current", ())?);
                let returned =
                    turn.settle(module.get::<_, Function>("default")?.call((ctx, message))?)?;
                // One at a time, since many sketches can share one large body until they are copied out.
                let sketches = turn.call::<rquickjs::Array>("results", (returned, is_map))?;
                sketches
                    .iter()
                    .map(|made| {
                        made.and_then(sketch).and_then(|made| turn.hold(made.size()).map(|()| made))
                    })
                    .collect::<rquickjs::Result<Vec<_>>>()
            });
            (outcome, runner.take_aside())
        });
        if let Some(error) = aside.unreadable {
            return Err(output.io_failure(error));
        }
        if let Some(reason) = aside.suspended {
            let failure = Failure::permanent(
                code::SUSPENDED_BY_SCRIPT,
                self.stage,
                one_line(&reason, MAX_REASON),
            );
            return output.suspend(input, failure);
        }
        match outcome {
            Err(fault) => {
                let doing = if is_map { "the map" } else { "the step" };
                let failure = fault.into_failure(self.script.program(), self.stage, doing);
                output.reject(input, Failure { class: Class::Permanent, ..failure })
            }
            Ok(sketches) if sketches.is_empty() => output.consume(input),
            Ok(sketches) => {
                sketches.into_iter().try_for_each(|made| output.emit(self.make(made, &input)?))
            }
        }
    }

    fn is_script(&self) -> bool {
        true
    }
}

impl ScriptStep {
    fn make(&self, made: Sketch, input: &Document) -> Result<Document, Failure> {
        let mut document = input.clone();
        made.apply(&mut document, &self.catalog)
            .map_err(|why| Failure::permanent(code::CONVERSION, self.stage, why))?;
        if let Some(target) = &self.target {
            document.context.promote(names::MESSAGE_TYPE, target.as_str());
        }
        Ok(document)
    }
}
