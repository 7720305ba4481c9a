//! Waybill's two HTTP listeners: `listen` for senders, callers and pull consumers, and `admin` for operators.

mod accept;
mod access;
mod admin;
pub mod api;
mod credentials;
mod download;
mod headers;
mod intake;
mod listen;
mod pull;
mod reply;
mod sessions;
mod trace;
mod upload;

use std::sync::Arc;

use futures_util::FutureExt;
use tokio::net::TcpListener;
use tokio::sync::watch;
use waybill_config::Problems;
use waybill_engine::Engine;

use crate::access::Gate;
use crate::admin::Admin;
pub use crate::credentials::Credentials;
use crate::listen::Listen;
use crate::sessions::Sessions;

/// What the admin API asks of the process around it.
pub trait Control: Send + Sync {
    /// Applies the configuration file as it now stands, and gives its warnings. It may block.
    fn reload(&self) -> Result<Problems, Problems>;
    /// Begins a shutdown, and returns at once.
    fn shutdown(&self);
}

pub struct Server {
    engine: Arc<Engine>,
    credentials: watch::Receiver<Credentials>,
    control: Arc<dyn Control>,
    sessions: Arc<Sessions>,
}

impl Server {
    /// New credentials apply to the next request, and a new certificate to the next connection.
    pub fn new(
        engine: Arc<Engine>,
        credentials: watch::Receiver<Credentials>,
        control: Arc<dyn Control>,
    ) -> Self {
        Server { engine, credentials, control, sessions: Arc::default() }
    }

    /// A code that signs one browser in as the token's user.
    pub fn invite(&self, token: &str) -> api::SignInCode {
        self.sessions.invite(token)
    }

    /// Serves until `stop` resolves, then gives the requests under way a few seconds to end.
    pub async fn serve(self, listen: TcpListener, admin: TcpListener, stop: impl Future) {
        let Server { engine, credentials, control, sessions } = self;
        let for_senders = Listen::new(engine.clone(), Gate::new(&listen, credentials.clone()));
        let for_operators = Admin::new(engine, control, sessions, Gate::new(&admin, credentials));
        let stop = stop.map(drop).shared();
        tokio::join!(
            accept::serve(listen, for_senders, stop.clone()),
            accept::serve(admin, for_operators, stop)
        );
    }
}
