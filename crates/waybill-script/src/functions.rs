//! A module of plain functions, which a map calls.

use std::path::Path;

use rquickjs::function::Rest;
use rquickjs::{Ctx, Exception, Function, IntoJs, Object, Value};
use waybill_core::{Class, Failure, Stage};

use crate::LoadError;
use crate::loaded::Loaded;
use crate::program::Program;
use crate::realm::Role;
use crate::watch::{Limits, THREAD_STACK};

#[derive(Clone, Debug, PartialEq)]
pub enum Scalar {
    Boolean(bool),
    Number(f64),
    Text(String),
}

/// Calls an export by name. None means that it failed, and [`Functions::lend`] will say why.
pub type Caller<'a> = dyn FnMut(&str, Vec<Scalar>) -> Option<Scalar> + 'a;

pub struct Functions {
    script: Loaded,
    names: Vec<String>,
}

impl Functions {
    pub fn load(path: &Path, limits: Limits) -> Result<Self, LoadError> {
        let script = Loaded::new(Program::read(path)?, Role::Step, limits);
        let names = script.check("", |_, module| {
            let exports = module.props::<String, Value>().collect::<rquickjs::Result<Vec<_>>>()?;
            let functions = exports.into_iter().filter(|(_, value)| value.is_function());
            Ok(Ok(functions.map(|(name, _)| name).collect()))
        })?;
        Ok(Functions { script, names })
    }

    pub fn exports(&self, name: &str) -> bool {
        self.names.iter().any(|each| each == name)
    }

    /// Evaluates the module anew and lets `work` call it. The limits cover the whole of `work`.
    pub fn lend<T>(&self, work: impl FnOnce(&mut Caller<'_>) -> T) -> Result<T, Failure> {
        let outcome = self.script.with_runner(|runner| {
            runner.run(None, |turn, module| {
                let (mut error, base) = (None, stack_position());
                let result = work(&mut |name, arguments| {
                    // QuickJS cannot guard a piece of stack that the caller's recursion has added.
                    let returned = if base.abs_diff(stack_position()) > THREAD_STACK / 2 {
                        Err(Exception::throw_range(
                            &turn.ctx,
                            "templates are nested too deeply to call a function",
                        ))
                    } else {
                        call(&turn.ctx, &module, name, arguments)
                    };
                    returned.map_err(|cause| error = Some(cause)).ok()
                });
                error.map_or(Ok(result), Err)
            })
        });
        outcome.map_err(|fault| {
            let failure =
                fault.into_failure(self.script.program(), Stage::Map, "a function of the map");
            Failure { class: Class::Permanent, ..failure }
        })
    }
}

#[inline(never)]
fn stack_position() -> usize {
    let marker = 0u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}

fn call<'js>(
    ctx: &Ctx<'js>,
    module: &Object<'js>,
    name: &str,
    arguments: Vec<Scalar>,
) -> rquickjs::Result<Scalar> {
    let arguments = arguments.into_iter().map(|argument| match argument {
        Scalar::Boolean(value) => value.into_js(ctx),
        Scalar::Number(number) => number.into_js(ctx),
        Scalar::Text(text) => text.into_js(ctx),
    });
    let arguments = Rest(arguments.collect::<rquickjs::Result<Vec<_>>>()?);
    let returned: Value = module.get::<_, Function>(name)?.call((arguments,))?;
    if let Some(text) = returned.as_string() {
        return text.to_string().map(Scalar::Text);
    }
    let nothing = (returned.is_null() || returned.is_undefined()).then(String::new);
    (returned.as_bool().map(Scalar::Boolean))
        .or(returned.as_number().map(Scalar::Number))
        .or(nothing.map(Scalar::Text))
        .ok_or_else(|| {
            Exception::throw_type(
                ctx,
                &format!("{name} must return a string, a number or a boolean"),
            )
        })
}
