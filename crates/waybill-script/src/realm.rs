//! A QuickJS runtime in which one program runs, for message after message.

use std::cell::RefCell;
use std::io;
use std::path::Path;
use std::rc::Rc;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use foldhash::HashMap;
use rquickjs::function::IntoArgs;
use rquickjs::{Context, Ctx, Error, FromJs, Function, Module, Object, Persistent, Result, Value};

use crate::fault::{Fault, Thrown};
use crate::heap::{restore_stack, watched_context};
use crate::host::{Aside, Host, Visit};
use crate::linker::Linker;
use crate::program::Program;
use crate::watch::{Limits, Watch};

/// QuickJS keeps each evaluated module until its runtime goes, so a realm is replaced once it has
/// grown by this much.
const MAX_GROWTH: usize = 4 << 20;

/// For reading the stack trace of a script that broke a limit.
const POSTMORTEM: Limits = Limits { timeout: Duration::from_millis(250), memory: 1 << 20 };

const PRELUDE_FILES: &[(&str, &str)] = &[
    ("clock.js", include_str!("js/clock.js")),
    ("component.js", include_str!("js/component.js")),
    ("context.js", include_str!("js/context.js")),
    ("errors.js", include_str!("js/errors.js")),
    ("harden.js", include_str!("js/harden.js")),
    ("json.js", include_str!("js/json.js")),
    ("message.js", include_str!("js/message.js")),
    ("orchestration.js", include_str!("js/orchestration.js")),
    ("pending.js", include_str!("js/pending.js")),
    ("prelude.js", include_str!("js/prelude.js")),
    ("scopes.js", include_str!("js/scopes.js")),
    ("step.js", include_str!("js/step.js")),
    ("values.js", include_str!("js/values.js")),
];

static PRELUDE: LazyLock<Arc<Program>> = LazyLock::new(|| {
    let read = |path: &Path| {
        let file = PRELUDE_FILES.iter().find(|(name, _)| path.ends_with(name));
        file.map(|(_, text)| (*text).into()).ok_or_else(|| io::ErrorKind::NotFound.into())
    };
    let prelude = Program::compile(Path::new(""), "waybill:/prelude.js", Rc::new(read));
    Arc::new(prelude.expect("the prelude compiles"))
});

/// What a script is for. js/prelude.js knows these names.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Role {
    Component,
    Step,
    Orchestration,
}

/// Runs a program, and replaces the realm whenever it is unfit for the next message.
pub(crate) struct Runner {
    // The realm goes first: it refers to the program's bytecode.
    realm: Option<Realm>,
    program: Arc<Program>,
    role: Role,
    limits: Limits,
    aside: Aside,
}

impl Runner {
    pub fn new(program: Arc<Program>, role: Role, limits: Limits) -> Self {
        Runner { realm: None, program, role, limits, aside: Aside::default() }
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    /// What the last run left besides its outcome.
    pub fn take_aside(&mut self) -> Aside {
        std::mem::take(&mut self.aside)
    }

    /// Evaluates the program anew, and hands `work` its exports, all under the limits.
    pub fn run<T>(
        &mut self,
        visit: Option<Visit>,
        work: impl for<'js> FnOnce(&Turn<'_, 'js>, Object<'js>) -> Result<T>,
    ) -> std::result::Result<T, Fault> {
        let realm = match self.realm.take() {
            Some(realm) => realm,
            None => {
                Realm::new(self.program.entry(), self.role, self.limits).map_err(Fault::Internal)?
            }
        };
        realm.host.set_visit(visit);
        let (outcome, clean) = realm.context.with(|ctx| {
            let prelude = match realm.prelude.clone().restore(&ctx) {
                Ok(prelude) => prelude,
                Err(error) => return (Err(Fault::Internal(error)), false),
            };
            let turn = Turn { ctx, prelude, realm: &realm };
            // Not under the limits: QuickJS crashes if an allocation fails while it reads bytecode.
            let entry = realm.linker.link(&turn.ctx, &self.program);
            realm.watch.start(self.limits);
            let result = entry.and_then(|entry| work(&turn, turn.evaluate(entry)?));
            let outcome = turn.judge(result, self.limits);
            realm.watch.stop();
            let exceeded = matches!(outcome, Err(Fault::Exceeded(..)));
            (outcome, !exceeded && turn.call("reset", ()).unwrap_or(false))
        });
        self.aside = realm.host.set_visit(None);
        realm.rejections.borrow_mut().clear();
        if clean && !realm.context.runtime().is_job_pending() && realm.watch.heap() < realm.worn_at
        {
            self.realm = Some(realm);
        }
        outcome
    }
}

/// Rejected promises that nothing has handled yet, each with its rank in time and its reason.
type Rejections = HashMap<Persistent<Value<'static>>, (u64, Persistent<Value<'static>>)>;

struct Realm {
    // Values go before their context.
    prelude: Persistent<Object<'static>>,
    rejections: Rc<RefCell<Rejections>>,
    context: Context,
    linker: Linker,
    host: Rc<Host>,
    watch: Rc<Watch>,
    /// The heap size at which it is replaced.
    worn_at: usize,
}

impl Realm {
    fn new(script: &str, role: Role, limits: Limits) -> Result<Realm> {
        let watch = Rc::new(Watch::new());
        let host = Rc::new(Host::new(script, limits.memory, watch.clone()));
        let context = watched_context(&watch)?;
        let (runtime, linker) = (context.runtime(), Linker::default());
        runtime.set_loader(linker.clone(), linker.clone());
        runtime.set_gc_threshold(usize::MAX);
        let prelude = context.with(|ctx| {
            let (module, evaluated) = linker.link(&ctx, &PRELUDE)?.eval()?;
            evaluated.finish::<()>()?;
            let install: Function = module.get("default")?;
            let prelude: Object = install.call((host.functions(&ctx)?, format!("{role:?}")))?;
            Ok::<_, Error>(Persistent::save(&ctx, prelude))
        })?;

        let rejections = Rc::new(RefCell::new(Rejections::default()));
        let (tracked, rank) = (Rc::downgrade(&rejections), std::cell::Cell::new(0));
        runtime.set_host_promise_rejection_tracker(Some(Box::new(
            move |ctx, promise, reason, handled| {
                let Some(tracked) = tracked.upgrade() else { return };
                let promise = Persistent::save(&ctx, promise);
                if handled {
                    tracked.borrow_mut().remove(&promise);
                } else {
                    let rejection = (rank.replace(rank.get() + 1), Persistent::save(&ctx, reason));
                    tracked.borrow_mut().insert(promise, rejection);
                }
            },
        )));

        // Collecting cycles is wasted on a heap that is about to be dropped whole.
        let growth = MAX_GROWTH.min(limits.memory / 4);
        let worn_at = watch.heap() + growth;
        runtime.set_gc_threshold(worn_at + growth / 4);
        Ok(Realm { prelude, rejections, context, linker, host, watch, worn_at })
    }
}

/// One run's access to the realm.
pub(crate) struct Turn<'a, 'js> {
    pub ctx: Ctx<'js>,
    /// What js/prelude.js returns.
    pub prelude: Object<'js>,
    realm: &'a Realm,
}

impl<'js> Turn<'_, 'js> {
    /// Calls one of the prelude's functions.
    pub fn call<R: FromJs<'js>>(&self, name: &str, args: impl IntoArgs<'js>) -> Result<R> {
        self.prelude.get::<_, Function>(name)?.call(args)
    }

    pub fn run_jobs(&self) -> Result<()> {
        match self.ctx.drain_jobs() {
            Ok(_) => Ok(()),
            Err(error) => Err(self.ctx.throw(error.into_value(&self.ctx)?)),
        }
    }

    /// Runs every job, and then insists that `value`, if a promise, is fulfilled. A rejection that
    /// nobody awaited fails too, or a forgotten `await` would commit half of the work.
    pub fn settle(&self, value: Value<'js>) -> Result<Value<'js>> {
        self.run_jobs()?;
        let settled =
            value.as_promise().map_or(Some(Ok(value.clone())), |promise| promise.result());
        if let Some(Err(rejected)) = settled {
            return Err(rejected);
        }
        let first = self.realm.rejections.borrow().values().min_by_key(|(rank, _)| rank).cloned();
        match first {
            Some((_, reason)) => Err(self.ctx.throw(reason.restore(&self.ctx)?)),
            None => settled.unwrap_or(Err(Error::WouldBlock)),
        }
    }

    fn evaluate(&self, entry: Module<'js>) -> Result<Object<'js>> {
        let (module, evaluated) = entry.eval()?;
        self.settle(evaluated.into_value())?;
        module.namespace()
    }

    /// Counts bytes that have been copied out of the script against its memory.
    pub fn hold(&self, bytes: usize) -> Result<()> {
        self.realm.watch.hold(bytes).then_some(()).ok_or(Error::Allocation)
    }

    fn judge<T>(&self, result: Result<T>, limits: Limits) -> std::result::Result<T, Fault> {
        let watch = &self.realm.watch;
        let broken = watch.broken();
        if broken.is_some() {
            restore_stack(&self.ctx);
            watch.start(POSTMORTEM);
        }
        match (result, broken) {
            (Err(Error::Exception), _) => {
                // Describing runs the error's getters, which are the script's code too.
                let thrown: Thrown = self.call("describe", (self.ctx.catch(),)).unwrap_or_default();
                match broken.or(watch.broken()).or(thrown.limit(limits.memory)) {
                    Some(limit) => Err(Fault::Exceeded(limit, thrown)),
                    None => Err(Fault::Threw(thrown)),
                }
            }
            (_, Some(limit)) => Err(Fault::Exceeded(limit, Thrown::default())),
            (Err(Error::WouldBlock), None) => Err(Fault::Stuck),
            (result, None) => result.map_err(Fault::Internal),
        }
    }
}
