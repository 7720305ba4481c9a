//! Orchestrations. The engine keeps the journal; this side runs the script until it has nothing to do.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use rquickjs::convert::List;
use rquickjs::promise::PromiseState;
use rquickjs::{Error, Function, Object, Result, Value};
use waybill_core::orchestration::{Instance, Operation, Ran, Start, Stop, Wait, Wake, Workflow};
use waybill_core::{Failure, Stage, Time, code};

use crate::LoadError;
use crate::fault::{Fault, Thrown};
use crate::host::{Visit, parse};
use crate::loaded::{Loaded, default_function};
use crate::log::one_line;
use crate::program::Program;
use crate::realm::{Role, Turn};
use crate::sketch::sketch;
use crate::step::MAX_REASON;
use crate::watch::Limits;

/// Reads an orchestration's script and its imports.
pub fn orchestration(
    path: &Path,
    limits: Limits,
) -> std::result::Result<Arc<dyn Workflow>, LoadError> {
    let shape =
        "Write: export default async function (ctx, message) { await ctx.send(PORT, message); }";
    let script = Loaded::new(Program::read(path)?, Role::Orchestration, limits);
    script.check(shape, default_function)?;
    Ok(Arc::new(Orchestration { source: script.program().pack(), script, limits }))
}

struct Orchestration {
    script: Loaded,
    source: Vec<u8>,
    limits: Limits,
}

/// The instance that a script is running for.
pub(crate) struct Running {
    pub instance: Rc<RefCell<dyn Instance>>,
    pub id: waybill_core::ItemId,
    pub time: Time,
    pub seed: u128,
}

impl Workflow for Orchestration {
    fn source(&self) -> &[u8] {
        &self.source
    }

    fn revive(&self, source: &[u8]) -> std::result::Result<Arc<dyn Workflow>, Failure> {
        let program = Program::unpack(source).map_err(|why| {
            Failure::permanent(
                code::DAMAGED,
                Stage::Play,
                format!("the script that it started with cannot be loaded: {why}"),
            )
        })?;
        let script = Loaded::new(program, Role::Orchestration, self.limits);
        Ok(Arc::new(Orchestration { script, source: source.into(), limits: self.limits }))
    }

    fn run(
        &self,
        Start { instance: id, message, time, seed, catalog }: Start,
        instance: Rc<RefCell<dyn Instance>>,
    ) -> Ran {
        let visit = Visit {
            scope: instance.clone(),
            caller: message.identity.sender().cloned(),
            message,
            component: None,
            attempt: 1,
            resumed: false,
            catalog: Some(catalog),
            running: Some(Running { instance: instance.clone(), id, time, seed }),
        };
        let (outcome, aside) = self.script.with_runner(|runner| {
            (
                runner.run(Some(visit), |turn, module| drive(turn, module, &instance)),
                runner.take_aside(),
            )
        });
        let program = self.script.program();
        let place = match &outcome {
            Ok(Some(thrown)) | Err(Fault::Threw(thrown) | Fault::Exceeded(_, thrown)) => {
                thrown.place(program)
            }
            _ => None,
        };
        let place = place.map(|(file, line)| (file.to_owned(), line));
        let failure = |fault: Fault| fault.into_failure(program, Stage::Play, "the orchestration");
        let stop = match (aside.unreadable, outcome) {
            (Some(error), _) => Stop::Unreadable(error),
            (None, Ok(None)) => Stop::Returned,
            (None, Ok(Some(_))) => Stop::Waiting,
            (None, Err(fault @ Fault::Exceeded(..))) => Stop::Exceeded(failure(fault)),
            (None, Err(fault)) => Stop::Threw(failure(fault)),
        };
        Ran { stop, place }
    }
}

/// None if the script has returned, and otherwise where it waits.
fn drive<'js>(
    turn: &Turn<'_, 'js>,
    module: Object<'js>,
    instance: &RefCell<dyn Instance>,
) -> Result<Option<Thrown>> {
    turn.call::<()>("ready", ())?;
    let (ctx, message): (Value, Value) = (turn.prelude.get("ctx")?, turn.call("current", ())?);
    let mut main: Value = module.get::<_, Function>("default")?.call((ctx, message))?;
    if main.is_object() && !main.is_promise() {
        // A function that is not async may return one of `ctx`'s operations.
        let (promise, resolve, _) = turn.ctx.promise()?;
        resolve.call::<_, ()>((main,))?;
        main = promise.into_value();
    }
    loop {
        turn.run_jobs()?;
        if turn.call("runJob", ())? {
            continue;
        }
        if main.as_promise().is_none_or(|promise| promise.state() != PromiseState::Pending) {
            turn.settle(main)?;
            return turn.call("throwUnheeded", ()).map(|()| None);
        }
        let List((until, message)): List<(Option<f64>, bool)> = turn.call("awaited", ())?;
        let wait = Wait { until: until.map(|millis| Time(millis as i64)), message };
        let Some(Wake { time, cause }) = instance.borrow_mut().wait(wait) else {
            return turn.call("describe", (turn.call::<Value>("origin", ())?,)).map(Some);
        };
        turn.call::<()>("wake", (time.0 as f64, parse(&turn.ctx, serde_json::to_vec(&cause))?))?;
    }
}

/// Reads the arguments of `begin` in orchestration.js, and gives the size of the body among them.
pub(crate) fn operation(
    kind: &str,
    name: Option<String>,
    message: Option<Object>,
) -> Result<(Operation, usize)> {
    let Some(given) = message else {
        let reason = one_line(&name.unwrap_or_default(), MAX_REASON);
        return match kind {
            "suspend" => Ok((Operation::Suspend { reason }, 0)),
            "terminate" => Ok((Operation::Terminate { reason }, 0)),
            "compensated" => Ok((Operation::Compensated, 0)),
            _ => Err(Error::Unknown),
        };
    };
    let message = sketch(given.clone())?;
    let size = message.size();
    let operation = match (kind, name) {
        ("accepted", Some(port)) => Operation::Send { port, message, notify: false },
        ("transmitted", Some(port)) => Operation::Send { port, message, notify: true },
        ("request", Some(port)) => Operation::Request { port, message },
        ("start", Some(orchestration)) => Operation::Start { orchestration, message },
        ("reply", _) => Operation::Reply { request: given.get("request")?, message },
        ("map", name) => Operation::Map { name, message },
        ("continueAs", _) => Operation::ContinueAs { message },
        _ => return Err(Error::Unknown),
    };
    Ok((operation, size))
}
