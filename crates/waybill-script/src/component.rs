//! Queued components and exception classes.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use rquickjs::function::{Args, Constructor, This};
use rquickjs::{Function, Object, Value};
use waybill_core::{Call, Class, Failure, Playback, Player, Scope, Script, Stage, code};

use crate::LoadError;
use crate::fault::MAX_NAME;
use crate::host::Visit;
use crate::loaded::Loaded;
use crate::log::one_line;
use crate::program::Program;
use crate::realm::{Role, Runner, Turn};
use crate::watch::Limits;

const FINAL_RETRY: &str = "finalServerRetry";

/// Reads a component or exception class and its imports, and checks that it can be played.
/// Later changes to the files have no effect on it.
pub fn load(path: &Path, limits: Limits) -> Result<Arc<dyn Script>, LoadError> {
    let shape = "Write: export default class Name { constructor(ctx) { this.ctx = ctx; } }";
    let loaded = Loaded::new(Program::read(path)?, Role::Component, limits);
    loaded.check(shape, |turn, module| {
        let is_class: bool = turn.call("isClass", (module.get::<_, Value>("default")?,))?;
        Ok(is_class.then_some(()).ok_or("the default export is not a class"))
    })?;
    Ok(Arc::new(Component(loaded)))
}

struct Component(Loaded);

impl Script for Component {
    fn player(&self) -> Result<Box<dyn Player>, Failure> {
        Ok(Box::new(ComponentPlayer(self.0.runner())))
    }
}

struct ComponentPlayer(Runner);

/// How far a playback has come.
enum Doing<'a> {
    TopLevel,
    Constructor,
    Method(&'a str),
    Set(&'a str),
}

impl Player for ComponentPlayer {
    fn play(&mut self, playback: &Playback, scope: Rc<RefCell<dyn Scope>>) -> Result<(), Failure> {
        let visit = Visit {
            scope,
            message: playback.message.clone(),
            component: Some(playback.component.into()),
            caller: playback.caller.map(Into::into),
            attempt: playback.attempt,
            resumed: false,
            catalog: None,
            running: None,
        };
        let mut doing = Doing::TopLevel;
        let outcome = self.0.run(Some(visit), |turn, module| {
            let class = module.get("default")?;
            let refusal = refusal(turn, &class, playback)?;
            if refusal.is_none() {
                play(turn, class, playback, &mut doing)?;
            }
            Ok(refusal)
        });
        let program = self.0.program();
        match outcome {
            Ok(None) => Ok(()),
            Ok(Some(refusal)) => {
                let description = format!("{} cannot play {refusal}", program.entry());
                Err(Failure::new(Class::Unplayable, code::UNPLAYABLE, Stage::Play, description))
            }
            Err(fault) => Err(fault.into_failure(program, Stage::Play, &doing.subject())),
        }
    }
}

/// The first call that the class cannot take, and why.
fn refusal<'js>(
    turn: &Turn<'_, 'js>,
    class: &Value<'js>,
    playback: &Playback,
) -> rquickjs::Result<Option<String>> {
    if playback.final_server_retry.is_some() && !turn.call("hasMethod", (class, FINAL_RETRY))? {
        return Ok(Some(format!("as an exception class: it has no method `{FINAL_RETRY}`")));
    }
    for (index, call) in playback.calls.iter().enumerate() {
        let (check, name, doing) = match call {
            Call::Method { method, .. } => ("whyNotCall", method, Doing::Method(method)),
            Call::Set { set, .. } => ("whyNotSet", set, Doing::Set(set)),
        };
        if let Some(reason) = turn.call::<Option<String>>(check, (class, name))? {
            return Ok(Some(format!("call {}, {}: {reason}", index + 1, doing.subject())));
        }
    }
    Ok(None)
}

fn play<'a, 'js>(
    turn: &Turn<'_, 'js>,
    class: Value<'js>,
    playback: &'a Playback,
    doing: &mut Doing<'a>,
) -> rquickjs::Result<()> {
    let parse = |json: &str| turn.ctx.json_parse(json);
    let nothing = || Value::new_undefined(turn.ctx.clone());

    *doing = Doing::Constructor;
    let ctx: Value = turn.prelude.get("ctx")?;
    let instance: Object = class.get::<Constructor>()?.construct((ctx,))?;
    turn.settle(nothing())?;

    if let Some(retry) = &playback.final_server_retry {
        *doing = Doing::Method(FINAL_RETRY);
        let (failure, history) =
            (parse(&retry.failure.to_string())?, parse(&retry.history.to_string())?);
        let method: Function = instance.get(FINAL_RETRY)?;
        turn.settle(method.call((This(instance.clone()), failure, history))?)?;
    }
    for call in playback.calls {
        match call {
            Call::Method { method, args } => {
                *doing = Doing::Method(method);
                let mut list = Args::new(turn.ctx.clone(), args.len());
                list.this(instance.clone())?;
                for arg in args {
                    list.push_arg(parse(arg.get())?)?;
                }
                let method: Function = turn.call("methodOf", (instance.as_value(), method))?;
                turn.settle(method.call_arg(list)?)?;
            }
            Call::Set { set, value } => {
                *doing = Doing::Set(set);
                instance.set(set, parse(value.get())?)?;
                turn.settle(nothing())?;
            }
        }
    }
    Ok(())
}

impl Doing<'_> {
    fn subject(&self) -> String {
        match self {
            Doing::TopLevel => "the module's top level".into(),
            Doing::Constructor => "the constructor".into(),
            Doing::Method(name) => format!("method `{}`", one_line(name, MAX_NAME)),
            Doing::Set(name) => format!("setting `{}`", one_line(name, MAX_NAME)),
        }
    }
}
