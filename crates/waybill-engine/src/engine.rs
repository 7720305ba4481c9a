//! The running engine, as the binary and the listeners hold it.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};
use tokio::sync::{oneshot, watch};
use waybill_config::{Config, Problem};
use waybill_core::store::{Store, StoreError};
use waybill_core::{Catalog, QueueId};

use crate::commit::stopped;
use crate::dispatch::{Command, Hub, adopt};
use crate::ids::Ids;
use crate::intake::Sources;
use crate::operate::{find_location, leave_removed_queues, release_held};
use crate::plan::{Owner, Pace, Plan, Queue, Registry};
use crate::shared::Shared;
use crate::{Caller, Clock, Door, Error, Parts, PullAnswer, PullRequest, Recorder, housekeeping};

/// How long a shutdown waits for attempts under way, and for pull consumers to acknowledge.
const DRAIN_ATTEMPTS: Duration = Duration::from_secs(10);
const DRAIN_LEASES: Duration = Duration::from_secs(2);

pub struct Wiring {
    pub store: Arc<dyn Store>,
    pub parts: Arc<dyn Parts>,
    pub clock: Arc<dyn Clock>,
    pub runtime: tokio::runtime::Handle,
}

/// Methods that are not `async` and return a `Result` may block, except those that give a door or a recorder.
pub struct Engine {
    pub(crate) shared: Arc<Shared>,
    pub(crate) parts: Arc<dyn Parts>,
    /// Held through a reload, a change of state and the shutdown, which must not overlap.
    pub(crate) control: Mutex<Control>,
}

pub(crate) struct Control {
    pub registry: Registry,
    pub sources: Sources,
    threads: Option<Threads>,
}

struct Threads {
    hub: JoinHandle<()>,
    housekeeper: JoinHandle<()>,
    stop_housekeeper: mpsc::Sender<()>,
}

pub(crate) fn spawn(
    name: &str,
    work: impl FnOnce() + Send + 'static,
) -> Result<JoinHandle<()>, StoreError> {
    thread::Builder::new()
        .name(name.into())
        .spawn(work)
        .map_err(|error| StoreError::Unavailable(error.to_string()))
}

fn plan(
    config: &Config,
    parts: &dyn Parts,
    registry: &Registry,
) -> Result<(Plan, Vec<Problem>), Error> {
    let (plan, mut problems) =
        Plan::build(config, parts, registry).map_err(Error::Configuration)?;
    problems.extend(parts.prepare(config));
    if problems.iter().any(Problem::is_error) {
        Err(Error::Configuration(problems))
    } else {
        Ok((plan, problems))
    }
}

impl Engine {
    /// Gives the configuration's warnings too.
    pub fn start(
        Wiring { store, parts, clock, runtime }: Wiring,
        config: &Config,
    ) -> Result<(Engine, Vec<Problem>), Error> {
        let previous = Registry::load(&*store)?;
        let (plan, warnings) = plan(config, &*parts, &previous)?;
        let registry = plan.registry.clone();
        let (hub, inbox) = mpsc::channel();
        let shared = Arc::new(Shared {
            scanner: store.scanner(),
            ids: Ids::new(store.clone())?,
            uptime_at_start: housekeeping::stored_uptime(&*store)?.minus(clock.elapsed()),
            free_bytes: AtomicU64::new(store.free_bytes()?),
            plan: RwLock::new(Arc::new(plan)),
            callers: Arc::default(),
            jobs: Default::default(),
            closing: AtomicBool::new(false),
            intake_turn: Default::default(),
            events: watch::Sender::new(()),
            fatal: watch::Sender::new(None),
            store,
            clock,
            hub,
            runtime,
        });
        adopt(&shared, &shared.plan(), &previous)?;
        let (hub, watcher, tidied) = (Hub::open(shared.clone())?, shared.clone(), shared.clone());
        let (stop_housekeeper, stop) = mpsc::channel();
        let threads = Threads {
            hub: spawn("hub", move || {
                if std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| hub.run(inbox)))
                    .is_err()
                {
                    watcher
                        .fatal
                        .send_replace(Some("the dispatcher failed; the log has the place".into()));
                }
            })?,
            housekeeper: spawn("housekeeper", move || housekeeping::run(&tidied, &stop))?,
            stop_housekeeper,
        };
        let engine = Engine {
            shared,
            parts,
            control: Mutex::new(Control {
                registry,
                sources: Sources::default(),
                threads: Some(threads),
            }),
        };
        engine.follow_plan(&mut engine.control.lock());
        engine.continue_jobs()?;
        Ok((engine, warnings))
    }

    /// Applies a configuration whole, and gives its warnings; or refuses it, and runs on as before.
    pub fn reload(&self, config: &Config) -> Result<Vec<Problem>, Error> {
        let mut control = self.control.lock();
        let (plan, warnings) = plan(config, &*self.parts, &control.registry)?;
        let previous = control.registry.clone();
        self.on_hub(move |hub| hub.install(plan, &previous))??;
        control.registry = self.shared.plan().registry.clone();
        self.follow_plan(&mut control);
        Ok(warnings)
    }

    fn follow_plan(&self, control: &mut Control) {
        control.sources.follow(&self.shared);
        let moved = leave_removed_queues(&self.shared).and_then(|()| release_held(&self.shared));
        moved.unwrap_or_else(|error| {
            tracing::error!("moving messages to suit the configuration: {error}")
        });
    }

    /// Refuses new messages, gives those under way a while to end, and commits what is left as ready.
    /// The listeners and the runtime should outlive this call.
    pub fn shutdown(&self) {
        let mut control = self.control.lock();
        let Some(threads) = control.threads.take() else { return };
        self.shared.closing.store(true, Ordering::Relaxed);
        self.shared.events.send_replace(());
        control.sources.stop_unless(|_| false);
        self.interrupt_jobs();
        let began = Instant::now();
        while let Ok((pushed, leased)) = self.on_hub(Hub::drain)
            && let taking = self.shared.intake_turn.try_write().is_err()
            && ((pushed > 0 || taking) && began.elapsed() < DRAIN_ATTEMPTS
                || leased > 0 && began.elapsed() < DRAIN_LEASES)
        {
            thread::sleep(Duration::from_millis(5));
        }
        drop(threads.stop_housekeeper);
        threads.housekeeper.join().ok();
        housekeeping::save_uptime(&self.shared).ok();
        self.on_hub(Hub::stop).ok();
        threads.hub.join().ok();
        self.shared.callers.dismiss_all();
    }

    pub fn is_closing(&self) -> bool {
        self.shared.is_closing()
    }

    /// Resolves, with the cause, when the engine can no longer commit and the process should end.
    pub async fn failed(&self) -> String {
        let mut fatal = self.shared.fatal.subscribe();
        fatal
            .wait_for(Option::is_some)
            .await
            .map(|why| why.clone())
            .ok()
            .flatten()
            .unwrap_or_default()
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        self.shared.plan().catalog.clone()
    }

    pub fn http_door(&self, path: &str) -> Option<Door> {
        let location = self.shared.plan.read().http_locations.get(path)?.clone();
        Some(Door::new(self.shared.clone(), location))
    }

    /// With no location named, the port's first.
    pub fn door(&self, port: &str, location: Option<&str>) -> Result<Door, Error> {
        Ok(Door::new(
            self.shared.clone(),
            find_location(&self.shared.plan(), port, location)?.clone(),
        ))
    }

    /// A call on a component that does not exist is taken, and goes straight to the dead queue.
    pub fn recorder(
        &self,
        application: &str,
        component: &str,
        caller: Caller,
    ) -> Result<Recorder, Error> {
        let plan = self.shared.plan();
        let found = plan.application(application);
        let is_trusted =
            found.is_some_and(|found| found.trusted.iter().any(|sender| sender == caller.name));
        if !is_trusted {
            caller.check(
                found.and_then(|found| found.components.get(component)).map(|known| &known.allow),
            )?;
        }
        let found = found.ok_or_else(|| {
            Error::NotFound(format!("there is no application named {application:?}"))
        })?;
        Ok(Recorder {
            shared: self.shared.clone(),
            application: found.queue,
            component: component.into(),
            is_trusted,
        })
    }

    /// `name` is a pull port, or a pulled component as `Application.Component`.
    pub async fn pull(
        &self,
        name: &str,
        caller: Caller<'_>,
        request: PullRequest,
    ) -> Result<PullAnswer, Error> {
        let queue = {
            let plan = self.shared.plan();
            let found = pull_queue(&plan, name);
            caller.check(found.map(|(_, allow)| allow))?;
            found
                .ok_or_else(|| {
                    Error::NotFound(format!(
                        "there is no pull port or pulled component named {name:?}"
                    ))
                })?
                .0
        };
        let (reply, answer) = oneshot::channel();
        self.shared.tell(Command::Pull { queue, request, reply });
        Ok(answer.await.map_err(|_| stopped())?)
    }

    /// Commits what is riding along, so that a read shows things as they stand.
    pub(crate) fn settle(&self) -> Result<(), Error> {
        self.on_hub(Hub::settle)
    }

    pub(crate) fn on_hub<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Hub) -> T + Send + 'static,
    ) -> Result<T, Error> {
        let (sender, result) = mpsc::channel();
        self.shared.tell(Command::Run(Box::new(move |hub| drop(sender.send(job(hub))))));
        Ok(result.recv().map_err(|_| stopped())?)
    }
}

/// The queue, and who may pull from it.
fn pull_queue<'a>(plan: &'a Plan, name: &str) -> Option<(QueueId, &'a Vec<String>)> {
    if let Some(Queue { id, pace: Pace::Pull, owner: Owner::Send(port), .. }) = plan.named(name) {
        return Some((*id, &port.allow));
    }
    let (application, component) = name.split_once(['.', '/'])?;
    let component = plan.application(application)?.components.get(component)?;
    Some((component.pull_queue?, &component.allow))
}
