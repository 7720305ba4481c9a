//! The native functions behind `ctx`. js/context.js checks their arguments and gives them their shape.

use std::cell::RefCell;
use std::rc::Rc;

use bytes::Bytes;
use foldhash::HashMap;
use rquickjs::convert::List;
use rquickjs::function::Func;
use rquickjs::{Ctx, Error, Exception, IntoJs, Object, Result, TypedArray, Value};
use smol_str::SmolStr;
use waybill_core::{Call, Message, Publication, Scope};

use crate::log::Log;
use crate::watch::Watch;

/// About what the transaction spends on an effect, beyond its text.
const EFFECT_OVERHEAD: usize = 128;

/// The message in hand and its transaction.
pub(crate) struct Visit {
    pub scope: Rc<RefCell<dyn Scope>>,
    pub message: Message,
    pub component: SmolStr,
    pub caller: Option<SmolStr>,
    pub attempt: u32,
}

pub(crate) struct Host {
    script: String,
    memory: usize,
    watch: Rc<Watch>,
    open: RefCell<Option<Open>>,
}

struct Open {
    visit: Visit,
    log: Log,
    /// The most that each state key has cost: writing it again replaces its value.
    state_sizes: HashMap<SmolStr, usize>,
}

impl Host {
    pub fn new(script: &str, memory: usize, watch: Rc<Watch>) -> Self {
        Host { script: script.into(), memory, watch, open: RefCell::new(None) }
    }

    pub fn set_visit(&self, visit: Option<Visit>) {
        self.open.replace(visit.map(|visit| Open {
            log: Log { message: visit.message.id, lines: 0 },
            state_sizes: HashMap::default(),
            visit,
        }));
    }

    pub fn functions<'js>(self: &Rc<Self>, ctx: &Ctx<'js>) -> Result<Object<'js>> {
        let natives = Object::new(ctx.clone())?;
        let host = self.clone();
        natives.set("getState", Func::from(move |ctx, key| host.state(ctx, key)))?;
        let host = self.clone();
        natives
            .set("setState", Func::from(move |ctx, key, json| host.set_state(ctx, key, json)))?;
        let host = self.clone();
        let publish =
            move |ctx, body, json, kind, promote| host.publish(ctx, body, json, kind, promote);
        natives.set("publish", Func::from(publish))?;
        let host = self.clone();
        natives.set("recorder", Func::from(move |ctx, target| host.recorder(ctx, target)))?;
        let host = self.clone();
        natives.set(
            "record",
            Func::from(move |ctx, recorder, call| host.record(ctx, recorder, call)),
        )?;
        let host = self.clone();
        natives.set("report", Func::from(move |ctx, id| host.report(ctx, id)))?;
        let host = self.clone();
        natives
            .set("terminateReport", Func::from(move |ctx, id| host.terminate_report(ctx, id)))?;
        let host = self.clone();
        natives.set("about", Func::from(move |ctx, what| host.about(ctx, what)))?;
        let host = self.clone();
        natives.set("log", Func::from(move |level, text| host.log(level, text)))?;
        Ok(natives)
    }

    /// Runs `act`, which must not call into the script, and throws its error there.
    fn with<T>(
        &self,
        ctx: &Ctx,
        act: impl FnOnce(&mut Open) -> std::result::Result<T, String>,
    ) -> Result<T> {
        let outcome = self.open.borrow_mut().as_mut().map(act);
        outcome
            .unwrap_or_else(|| Err("no message is being played".into()))
            .map_err(|error| Exception::throw_message(ctx, &error))
    }

    /// Acts on the transaction, which will then hold `size` more bytes for the script.
    fn transact<T>(
        &self,
        ctx: &Ctx,
        size: usize,
        act: impl FnOnce(&mut dyn Scope) -> std::result::Result<T, String>,
    ) -> Result<T> {
        if !self.watch.hold(size) {
            return Err(Error::Allocation);
        }
        self.with(ctx, |open| act(&mut *open.visit.scope.borrow_mut()))
    }

    /// How much more the transaction holds once `key` has a value of `size` bytes.
    fn state_growth(&self, ctx: &Ctx, key: &str, size: usize) -> Result<usize> {
        self.with(ctx, |open| {
            let size = EFFECT_OVERHEAD + key.len() + size;
            let most = open.state_sizes.entry(key.into()).or_default();
            let growth = size.saturating_sub(*most);
            *most += growth;
            Ok(growth)
        })
    }

    fn state<'js>(&self, ctx: Ctx<'js>, key: String) -> Result<Option<Value<'js>>> {
        let growth = self.state_growth(&ctx, &key, 0)?;
        let json = self.transact(&ctx, growth, |scope| scope.state(&key))?;
        json.map(|json| ctx.json_parse(json)).transpose()
    }

    fn set_state(&self, ctx: Ctx, key: String, json: Option<String>) -> Result<()> {
        let growth = self.state_growth(&ctx, &key, json.as_ref().map_or(0, String::len))?;
        self.transact(&ctx, growth, |scope| scope.set_state(&key, json.map(Bytes::from)))
    }

    fn publish<'js>(
        &self,
        ctx: Ctx<'js>,
        body: Value<'js>,
        is_json: bool,
        message_type: Option<String>,
        promote: Vec<List<(String, String)>>,
    ) -> Result<()> {
        let (body, content_type) = match body.as_string() {
            Some(text) if is_json => (text.to_string()?.into(), "application/json"),
            Some(text) => (text.to_string()?.into(), "text/plain; charset=utf-8"),
            None => (copy_bytes(&TypedArray::from_value(body)?), "application/octet-stream"),
        };
        let promote: Vec<_> = promote.into_iter().map(|pair| pair.0).collect();
        let size = EFFECT_OVERHEAD
            + Bytes::len(&body)
            + message_type.as_ref().map_or(0, String::len)
            + promote.iter().map(|(name, value)| name.len() + value.len()).sum::<usize>();
        let publication = Publication { body, content_type, message_type, promote };
        self.transact(&ctx, size, |scope| scope.publish(publication))
    }

    fn recorder(&self, ctx: Ctx, target: String) -> Result<usize> {
        self.transact(&ctx, EFFECT_OVERHEAD + target.len(), |scope| scope.recorder(&target))
    }

    fn record(&self, ctx: Ctx, recorder: usize, json: String) -> Result<()> {
        self.transact(&ctx, EFFECT_OVERHEAD + json.len(), |scope| {
            let call: Call = serde_json::from_str(&json).map_err(|error| error.to_string())?;
            scope.record(recorder, call)
        })
    }

    fn report<'js>(&self, ctx: Ctx<'js>, id: String) -> Result<Option<Value<'js>>> {
        let report = self.transact(&ctx, 0, |scope| scope.report(&id))?;
        report.map(|report| ctx.json_parse(report.to_string())).transpose()
    }

    fn terminate_report(&self, ctx: Ctx, id: String) -> Result<bool> {
        self.transact(&ctx, EFFECT_OVERHEAD, |scope| scope.terminate_report(&id))
    }

    /// One fact about the message in hand. Each is made only if the script asks for it.
    fn about<'js>(&self, ctx: Ctx<'js>, what: String) -> Result<Value<'js>> {
        let body = || {
            let body = self.with(&ctx, |open| Ok(open.visit.message.body.clone()))?;
            if !self.watch.allows(usize::try_from(body.size()).unwrap_or(usize::MAX)) {
                return Err(Error::Allocation);
            }
            Ok(body.load(self.memory as u64)?)
        };
        match what.as_str() {
            "id" => self.with(&ctx, |open| Ok(open.visit.message.id.to_string()))?.into_js(&ctx),
            "attempt" => self.with(&ctx, |open| Ok(open.visit.attempt))?.into_js(&ctx),
            "component" => self.with(&ctx, |open| Ok(open.visit.component.clone()))?.into_js(&ctx),
            "caller" => {
                self.with(&ctx, |open| Ok(open.visit.caller.clone()))?.as_deref().into_js(&ctx)
            }
            "context" => ctx.json_parse(self.with(&ctx, |open| {
                let properties = open.visit.message.context.iter();
                let pairs: Vec<_> =
                    properties.map(|each| (&each.name, each.value.plain())).collect();
                serde_json::to_vec(&pairs).map_err(|error| error.to_string())
            })?),
            "bytes" => TypedArray::<u8>::new_copy(ctx.clone(), body()?)?.into_js(&ctx),
            "text" => match encoding_rs::UTF_8.decode(&body()?) {
                (text, _, false) => text.as_ref().into_js(&ctx),
                _ => Err(Exception::throw_type(&ctx, "the body is not text: use bytes()")),
            },
            _ => Err(Error::Unknown),
        }
    }

    /// Lines written at load are dropped: the top level runs again for the first message.
    fn log(&self, level: String, text: String) {
        if let Some(open) = self.open.borrow_mut().as_mut() {
            open.log.write(&self.script, &level, &text);
        }
    }
}

#[allow(unsafe_code)]
fn copy_bytes(array: &TypedArray<u8>) -> Bytes {
    // SAFETY: no JavaScript runs while the slice is borrowed.
    Bytes::copy_from_slice(unsafe { array.as_bytes() }.unwrap_or_default())
}
