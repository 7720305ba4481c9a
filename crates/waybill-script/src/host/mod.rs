//! The native functions behind `ctx`. js/context.js checks their arguments and gives them their shape.

mod messages;

use std::cell::RefCell;
use std::io;
use std::rc::Rc;
use std::sync::Arc;

use bytes::Bytes;
use foldhash::HashMap;
use rquickjs::convert::List;
use rquickjs::function::Func;
use rquickjs::{Ctx, Error, Exception, IntoJs, Object, Result, TypedArray, Value};
use smol_str::SmolStr;
use waybill_core::orchestration::Begun;
use waybill_core::{Call, Catalog, Message, NewBody, Publication, Scope};

use crate::log::Log;
use crate::orchestration::{Running, operation};
use crate::sketch::{copy_bytes, new_body};
use crate::watch::Watch;
use messages::decode;

/// About what the transaction spends on an effect, beyond its text.
const EFFECT_OVERHEAD: usize = 128;

/// The message in hand and its transaction.
pub(crate) struct Visit {
    pub scope: Rc<RefCell<dyn Scope>>,
    pub message: Message,
    pub component: Option<SmolStr>,
    pub caller: Option<SmolStr>,
    pub attempt: u32,
    pub resumed: bool,
    /// None where the message's context cannot be changed.
    pub catalog: Option<Arc<Catalog>>,
    pub running: Option<Running>,
}

impl Visit {
    fn is_muted(&self) -> bool {
        self.running.as_ref().is_some_and(|running| running.instance.borrow().is_muted())
    }

    /// Only an orchestration has messages besides number 0.
    fn with_message<T>(
        &self,
        number: u32,
        read: impl FnOnce(&Message) -> T,
    ) -> std::result::Result<T, String> {
        match self.running.as_ref().filter(|_| number > 0) {
            Some(running) => Ok(read(&*running.instance.borrow_mut().message(number)?)),
            None => Ok(read(&self.message)),
        }
    }
}

/// What happened in a run that no `catch` can undo.
#[derive(Default)]
pub(crate) struct Aside {
    /// The reason given to `ctx.suspend`.
    pub suspended: Option<String>,
    /// Why the store could not give the body.
    pub unreadable: Option<io::Error>,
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
    aside: Aside,
    /// The most that each state key has cost: writing it again replaces its value.
    state_sizes: HashMap<SmolStr, usize>,
}

impl Host {
    pub fn new(script: &str, memory: usize, watch: Rc<Watch>) -> Self {
        Host { script: script.into(), memory, watch, open: RefCell::new(None) }
    }

    pub fn set_visit(&self, visit: Option<Visit>) -> Aside {
        let ended = self.open.replace(visit.map(|visit| Open {
            log: Log { message: visit.message.id, lines: 0 },
            state_sizes: HashMap::default(),
            aside: Aside::default(),
            visit,
        }));
        ended.map(|open| open.aside).unwrap_or_default()
    }

    pub fn functions<'js>(self: &Rc<Self>, ctx: &Ctx<'js>) -> Result<Object<'js>> {
        let natives = Object::new(ctx.clone())?;
        let host = self.clone();
        natives.set("getState", Func::from(move |ctx, key| host.state(ctx, key)))?;
        let host = self.clone();
        natives
            .set("setState", Func::from(move |ctx, key, json| host.set_state(ctx, key, json)))?;
        let host = self.clone();
        let publish = move |ctx, body, kind, promote| host.publish(ctx, body, kind, promote);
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
        let host = self.clone();
        natives.set("read", Func::from(move |ctx, source, what| host.read(ctx, source, what)))?;
        let host = self.clone();
        natives.set("checkEdit", Func::from(move |ctx, edit| host.check_edit(ctx, edit)))?;
        let host = self.clone();
        natives.set("suspend", Func::from(move |ctx, reason| host.suspend(ctx, reason)))?;
        let host = self.clone();
        natives.set(
            "begin",
            Func::from(move |ctx, kind, name, message| host.begin(ctx, kind, name, message)),
        )?;
        let host = self.clone();
        natives.set(
            "started",
            Func::from(move || host.running(|running| running.time.0 as f64).unwrap_or_default()),
        )?;
        let host = self.clone();
        let words = |running: &Running| {
            (0..4).map(|word| (running.seed >> (32 * word)) as i32).collect::<Vec<_>>()
        };
        natives.set("seed", Func::from(move || host.running(words)))?;
        natives.set(
            "encode",
            Func::from(|ctx: Ctx<'js>, text: String| TypedArray::<u8>::new_copy(ctx, text)),
        )?;
        natives.set(
            "decode",
            Func::from(|ctx: Ctx<'js>, bytes: TypedArray<'js, u8>| {
                decode(&ctx, &copy_bytes(&bytes))
            }),
        )?;
        Ok(natives)
    }

    /// Runs `act`, which must not call into the script, and throws its error there.
    fn with<T>(
        &self,
        ctx: &Ctx,
        act: impl FnOnce(&mut Open) -> std::result::Result<T, String>,
    ) -> Result<T> {
        let outcome =
            self.open.borrow_mut().as_mut().filter(|open| open.aside.suspended.is_none()).map(act);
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
        self.hold(size)?;
        self.with(ctx, |open| act(&mut *open.visit.scope.borrow_mut()))
    }

    /// Effects that are only replayed take no memory.
    fn hold(&self, size: usize) -> Result<()> {
        let is_muted = self.open.borrow().as_ref().is_some_and(|open| open.visit.is_muted());
        self.watch.hold(if is_muted { 0 } else { size }).then_some(()).ok_or(Error::Allocation)
    }

    fn running<T>(&self, read: impl FnOnce(&Running) -> T) -> Option<T> {
        self.open.borrow().as_ref()?.visit.running.as_ref().map(read)
    }

    /// Undefined if the operation is already done.
    fn begin<'js>(
        &self,
        ctx: Ctx<'js>,
        kind: String,
        name: Option<String>,
        message: Option<Object<'js>>,
    ) -> Result<Option<Value<'js>>> {
        let (operation, size) = operation(&kind, name, message)?;
        self.hold(EFFECT_OVERHEAD + size)?;
        let begun = self.with(&ctx, |open| {
            open.visit
                .running
                .as_ref()
                .ok_or("no instance is running")?
                .instance
                .borrow_mut()
                .begin(operation)
        })?;
        (!matches!(begun, Begun::Done)).then(|| parse(&ctx, serde_json::to_vec(&begun))).transpose()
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

    fn publish(
        &self,
        ctx: Ctx,
        body: Object,
        message_type: Option<String>,
        promote: Vec<List<(String, String)>>,
    ) -> Result<()> {
        let NewBody { bytes: body, content_type } = new_body(body)?;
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

    fn suspend(&self, ctx: Ctx, reason: String) -> Result<()> {
        self.with(&ctx, |open| {
            open.aside.suspended = Some(reason);
            Err("the message is suspended".into())
        })
    }

    /// One fact about the run. Each is made only if the script asks for it.
    fn about<'js>(&self, ctx: Ctx<'js>, what: String) -> Result<Value<'js>> {
        match what.as_str() {
            "id" => self.read(ctx, 0, what),
            "instance" => self.running(|running| running.id.to_string()).into_js(&ctx),
            "attempt" => self.with(&ctx, |open| Ok(open.visit.attempt))?.into_js(&ctx),
            "resumed" => self.with(&ctx, |open| Ok(open.visit.resumed))?.into_js(&ctx),
            "component" => {
                self.with(&ctx, |open| Ok(open.visit.component.clone()))?.as_deref().into_js(&ctx)
            }
            "caller" => {
                self.with(&ctx, |open| Ok(open.visit.caller.clone()))?.as_deref().into_js(&ctx)
            }
            _ => Err(Error::Unknown),
        }
    }

    /// Lines written at load are dropped: the top level runs again for the first message.
    fn log(&self, level: String, text: String) {
        if let Some(open) = self.open.borrow_mut().as_mut().filter(|open| !open.visit.is_muted()) {
            open.log.write(&self.script, &level, &text);
        }
    }
}

pub(crate) fn parse<'js>(ctx: &Ctx<'js>, json: serde_json::Result<Vec<u8>>) -> Result<Value<'js>> {
    ctx.json_parse(json.map_err(|error| Exception::throw_message(ctx, &error.to_string()))?)
}
