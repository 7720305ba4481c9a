//! A whole broker: the store, the engine and the listeners, started and stopped in the right order.

mod control;
pub(crate) mod files;
pub(crate) mod log;
pub(crate) mod process;

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::num::NonZero;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use tokio::net::{TcpListener, TcpSocket};
use tokio::runtime::Runtime;
use tokio::sync::{oneshot, watch};
use tokio::task::JoinHandle;
use waybill_config::{Loaded, Mode, Problems};
use waybill_engine::{Clock, Engine, Wiring};
use waybill_server::{Control, Credentials, Server};
use waybill_store::SqliteStore;

use crate::StandardParts;
pub(crate) use control::locate;
use control::{Controls, Ending};
pub use files::Presence;

const BLOCKING_THREADS: usize = 64;
/// Room for thousands of senders that connect at once.
const BACKLOG: u32 = 4096;
const LAST_WAIT: Duration = Duration::from_secs(2);

/// Dropping it drains and stops it. It has a runtime of its own, so use it outside any other.
pub struct Broker {
    controls: Arc<Controls>,
    endings: mpsc::Receiver<Ending>,
    presence: Presence,
    console_link: String,
    warnings: Problems,
    serving: Option<Serving>,
    admin_socket: OwnedFd,
}

struct Serving {
    runtime: Runtime,
    server: JoinHandle<()>,
    stop: oneshot::Sender<()>,
}

impl Broker {
    /// Returns once the broker answers. A refused configuration is an error that holds [`Problems`].
    pub fn start(file: &Path, clock: Arc<dyn Clock>) -> Result<Broker> {
        let Loaded { config, mut warnings, sources } = waybill_config::load(file, Mode::Run)?;
        let store = Arc::new(SqliteStore::open(&config.data)?);
        Presence::remove(&config.data);
        let token = files::ensure_token(&config.data)?;
        let credentials = Credentials::load(&config)
            .map_err(|problem| sources.locate(vec![problem]))?
            .with_local_admin(&token);
        files::write_certificate(&config.data, credentials.own_certificate())?;

        // The ports come before the engine, so that a broker that cannot listen touches no message.
        let runtime = runtime().context("cannot start the runtime")?;
        let (listen, admin) = {
            let _inside = runtime.enter();
            (bind("listen", config.listen)?, bind("admin", config.admin)?)
        };
        let admin_socket = admin.as_fd().try_clone_to_owned()?;
        let presence = Presence {
            listen: listen.local_addr()?,
            admin: admin.local_addr()?,
            tls: config.tls.is_some(),
            pid: std::process::id(),
        };

        let parts = Arc::new(StandardParts);
        let wiring = Wiring { store, parts, clock, runtime: runtime.handle().clone() };
        let (engine, found) =
            Engine::start(wiring, &config).map_err(|error| locate(error, &sources))?;
        warnings.extend(sources.locate(found));
        let engine = Arc::new(engine);
        presence.write(&config.data).inspect_err(|_| engine.shutdown())?;

        let (renew, credentials) = watch::channel(credentials);
        let (controls, endings) =
            Controls::new(engine.clone(), file, &config, token.clone(), renew);
        runtime.spawn(controls.clone().watch_engine());
        let (stop, stopped) = oneshot::channel();
        let server = Server::new(engine, credentials, controls.clone());
        let console_link = server.invite(&token).link(&presence.url(presence.admin));
        let server = runtime.spawn(server.serve(listen, admin, stopped));
        let serving = Some(Serving { runtime, server, stop });
        Ok(Broker { controls, endings, presence, console_link, warnings, serving, admin_socket })
    }

    pub fn presence(&self) -> Presence {
        self.presence
    }

    /// It signs one browser in as the admin, within a few minutes of the start.
    pub fn console_link(&self) -> &str {
        &self.console_link
    }

    pub fn warnings(&self) -> &Problems {
        &self.warnings
    }

    pub fn engine(&self) -> &Arc<Engine> {
        &self.controls.engine
    }

    pub fn control(&self) -> Arc<dyn Control> {
        self.controls.clone()
    }

    /// Serves until it is asked to shut down, or can no longer commit.
    pub fn wait(self) -> Result<()> {
        match self.endings.recv()? {
            Ending::Asked => Ok(()),
            Ending::Failed(cause) => Err(anyhow!("the broker cannot go on: {cause}")),
        }
    }

    /// Leaves the admin port bound until the process ends, which is what `waybill shutdown` waits for.
    pub(crate) fn hold_admin_port(&self) -> Result<()> {
        std::mem::forget(self.admin_socket.try_clone()?);
        Ok(())
    }
}

impl Drop for Broker {
    fn drop(&mut self) {
        // Pull consumers still need the listeners to acknowledge while the engine drains.
        self.controls.engine.shutdown();
        if let Some(Serving { runtime, server, stop }) = self.serving.take() {
            stop.send(()).ok();
            runtime.block_on(server).ok();
            runtime.shutdown_timeout(LAST_WAIT);
        }
        // The store is still locked, so this cannot be a successor's file.
        Presence::remove(&self.controls.started.data);
    }
}

/// One core is left for the engine's own thread.
fn runtime() -> std::io::Result<Runtime> {
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    tokio::runtime::Builder::new_multi_thread()
        .worker_threads((cores - 1).max(1))
        .max_blocking_threads(BLOCKING_THREADS)
        .thread_name("worker")
        .enable_all()
        .build()
}

fn bind(key: &str, address: SocketAddr) -> Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() };
    let listener = socket.and_then(|socket| {
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    });
    listener.map_err(|error| match error.kind() {
        ErrorKind::AddrInUse => anyhow!(
            "cannot listen on {address}: the address is already in use. \
             Stop what uses it, or give `{key}` another port in the configuration"
        ),
        _ => anyhow!("cannot listen on {address}, the configuration's `{key}`: {error}"),
    })
}
