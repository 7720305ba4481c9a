//! Gives each function that a stylesheet calls to a built-in functoid or to JavaScript.

mod definition;
mod needed;
mod stock;

use std::path::Path;

use waybill_core::{Failure, Stage, code};
use waybill_script::{Caller, Functions, Limits, Scalar};
use waybill_xslt::{Draft, ErrorKind, Host, Options, Output, Stylesheet, Value};

pub(crate) use self::definition::first_function;
pub(crate) use self::needed::signatures;
use self::needed::{Needed, export_name};
use crate::LoadError;
use crate::functoids::{Functoid, Totals};

enum Target {
    Functoid(&'static Functoid),
    Export(String),
}

pub(crate) struct Linked {
    stylesheet: Stylesheet,
    targets: Vec<Target>,
    script: Option<Functions>,
}

impl Linked {
    pub fn new(draft: Draft, map: &Path, file: &Path, limits: Limits) -> Result<Self, LoadError> {
        let script = (file.exists().then(|| Functions::load(file, limits)).transpose())
            .map_err(|error| LoadError { message: error.message, help: Some(error.help) })?;
        let (calls, scripts) = (draft.calls().to_vec(), draft.scripts().to_vec());
        let definitions = definition::all(&scripts);
        let mut targets = Vec::new();
        let linked = draft.link(|call| {
            let name = export_name(call, &calls);
            let is_exported = call.namespace != crate::btm::FUNCTOIDS
                && script.as_ref().is_some_and(|script| script.exports(&name));
            targets.push(if is_exported {
                Target::Export(name)
            } else {
                Target::Functoid(stock::functoid(call, &definitions)?)
            });
            Some(targets.len() - 1)
        });
        match linked {
            Ok(stylesheet) => Ok(Linked { stylesheet, targets, script }),
            Err(error) => {
                let needed = Needed::list(error.missing_functions(), &calls, &definitions);
                Err(needed::error(&needed, map, file))
            }
        }
    }

    pub fn has_script(&self) -> bool {
        self.script.is_some()
    }

    pub fn transform(&self, xml: &str, options: &Options) -> Result<Output, Failure> {
        let run = |caller: Option<&mut Caller<'_>>| {
            let mut host = Run { targets: &self.targets, totals: Totals::default(), caller };
            self.stylesheet.transform_text(xml, &mut host, options)
        };
        let outcome = match &self.script {
            Some(script) => script.lend(|caller| run(Some(caller)))?,
            None => run(None),
        };
        outcome.map_err(|error| {
            let code = match error.kind() {
                ErrorKind::Limit => code::TOO_LARGE,
                _ => code::MAP_FAILED,
            };
            let failure = Failure::permanent(code, Stage::Map, format!("the map failed: {error}"));
            match error.detail() {
                Some(detail) => failure.with_detail(detail),
                None => failure,
            }
        })
    }
}

/// The functions' state for one document.
struct Run<'a, 'b> {
    targets: &'a [Target],
    totals: Totals,
    caller: Option<&'a mut Caller<'b>>,
}

impl Host for Run<'_, '_> {
    fn call(&mut self, function: usize, arguments: &[Value]) -> Result<Value, String> {
        let name = match &self.targets[function] {
            Target::Functoid(functoid) => return functoid.call(arguments, &mut self.totals),
            Target::Export(name) => name,
        };
        let scalar = |value: &Value| match value {
            Value::Boolean(value) => Scalar::Boolean(*value),
            Value::Number(number) => Scalar::Number(*number),
            other => Scalar::Text(other.text().into()),
        };
        let caller =
            self.caller.as_mut().expect("an export is linked only where there is a script");
        // The script host keeps the cause, and reports it in place of this error.
        Ok(match caller(name, arguments.iter().map(scalar).collect()).ok_or("")? {
            Scalar::Boolean(value) => value.into(),
            Scalar::Number(number) => number.into(),
            Scalar::Text(text) => text.into(),
        })
    }
}
