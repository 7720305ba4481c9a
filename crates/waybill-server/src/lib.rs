//! Waybill's two HTTP listeners: `listen` for senders, callers and pull consumers, and `admin` for operators.

mod accept;
pub mod api;

use std::sync::Arc;

use axum::Router;
use tokio::net::TcpListener;
use waybill_config::Problems;
use waybill_engine::Engine;

/// What the admin API asks of the process around it.
pub trait Control: Send + Sync {
    /// Applies the configuration file as it now stands, and gives its warnings. It may block.
    fn reload(&self) -> Result<Problems, Problems>;
    /// Begins a shutdown, and returns at once.
    fn shutdown(&self);
}

#[allow(dead_code)]
pub struct Server {
    engine: Arc<Engine>,
    token: String,
    control: Arc<dyn Control>,
}

impl Server {
    /// `token` is the admin's.
    pub fn new(engine: Arc<Engine>, token: String, control: Arc<dyn Control>) -> Self {
        Server { engine, token, control }
    }

    /// Serves until `stop` resolves, then gives the requests under way a few seconds to end.
    pub async fn serve(self, listen: TcpListener, admin: TcpListener, stop: impl Future) {
        use futures_util::FutureExt;
        let stop = stop.map(drop).shared();
        let none = || hyper_util::service::TowerToHyperService::new(Router::new());
        tokio::join!(
            accept::serve(listen, none(), stop.clone()),
            accept::serve(admin, none(), stop)
        );
    }
}
