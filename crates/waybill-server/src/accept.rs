//! Taking connections, and letting them go.

use std::convert::Infallible;
use std::pin::pin;
use std::time::Duration;

use axum::response::Response;
use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::Service;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

/// How long a connection may take to send a request's head. It also bounds an idle connection.
const HEAD_TIMEOUT: Duration = Duration::from_secs(120);
/// How long the requests under way get at a shutdown.
const GRACE: Duration = Duration::from_secs(3);
const ACCEPT_PAUSE: Duration = Duration::from_millis(250);

pub(crate) async fn serve<S>(listener: TcpListener, service: S, stop: impl Future)
where
    S: Service<Request<Incoming>, Response = Response, Error = Infallible> + Clone + Send + 'static,
    S::Future: Send,
{
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT);
    let (graceful, mut connections, mut stop) =
        (GracefulShutdown::new(), JoinSet::new(), pin!(stop));
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            Some(_) = connections.join_next() => continue,
            _ = &mut stop => break,
        };
        match accepted {
            Ok((stream, _)) => {
                stream.set_nodelay(true).ok();
                let connection = http.serve_connection(TokioIo::new(stream), service.clone());
                connections.spawn(graceful.watch(connection));
            }
            Err(error) if error.kind() == std::io::ErrorKind::ConnectionAborted => {}
            // Most likely no file descriptor is left, which only waiting can cure.
            Err(error) => {
                tracing::error!("cannot accept a connection: {error}");
                sleep(ACCEPT_PAUSE).await;
            }
        }
    }
    drop(listener);
    timeout(GRACE, graceful.shutdown()).await.ok();
    connections.shutdown().await;
}
