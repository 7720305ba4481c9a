//! Taking connections, and letting them go.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::Request;
use axum::response::IntoResponse;
use futures_util::FutureExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{self, AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::access::{ClientCertificate, Gate};
use crate::credentials::USABLE_CERTIFICATES;
use crate::reply::Reply;

/// How long a connection may take to send a request's head. It also bounds an idle connection.
const HEAD_TIMEOUT: Duration = Duration::from_secs(120);
/// How long the requests under way get at a shutdown.
const GRACE: Duration = Duration::from_secs(3);
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
const LINGER: Duration = Duration::from_secs(5);
const ACCEPT_PAUSE: Duration = Duration::from_millis(250);

/// What one listener offers.
pub(crate) trait Routes: Send + Sync + 'static {
    fn gate(&self) -> &Gate;
    /// The future is dropped if the client goes away.
    fn answer(&self, request: Request) -> impl Future<Output = Reply> + Send;
}

pub(crate) async fn serve(listener: TcpListener, routes: impl Routes, stop: impl Future) {
    let routes = Arc::new(routes);
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT);
    let (closing, mut connections, mut stop) = (watch::Sender::new(()), JoinSet::new(), pin!(stop));
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            Some(_) = connections.join_next() => continue,
            _ = &mut stop => break,
        };
        match accepted {
            Ok((stream, _)) => {
                stream.set_nodelay(true).ok();
                connections.spawn(greet(stream, http.clone(), routes.clone(), closing.subscribe()));
            }
            Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
            // Most likely no file descriptor is left, which only waiting can cure.
            Err(error) => {
                tracing::error!("cannot accept a connection: {error}");
                sleep(ACCEPT_PAUSE).await;
            }
        }
    }
    drop(listener);
    closing.send_replace(());
    timeout(GRACE, closing.closed()).await.ok();
    connections.shutdown().await;
}

async fn greet(
    stream: TcpStream,
    http: http1::Builder,
    routes: Arc<impl Routes>,
    closing: watch::Receiver<()>,
) {
    let Some(acceptor) = routes.gate().acceptor() else {
        return converse(stream, None, http, routes, closing).await;
    };
    match timeout(HANDSHAKE_TIMEOUT, acceptor.accept(stream)).await {
        Ok(Ok(stream)) => {
            let shown = stream.get_ref().1.peer_certificates().and_then(<[_]>::first);
            let certificate = shown.map(|own| ClientCertificate(Arc::new(own.clone())));
            converse(stream, certificate, http, routes, closing).await;
        }
        Ok(Err(error)) => {
            if let Some(why @ rustls::Error::InvalidCertificate(_)) =
                error.get_ref().and_then(|cause| cause.downcast_ref())
            {
                tracing::warn!("refused a client certificate ({why}); {USABLE_CERTIFICATES}");
            }
        }
        Err(_) => {}
    }
}

/// A shutdown waits for `closing` to be dropped.
async fn converse(
    mut stream: impl AsyncRead + AsyncWrite + Unpin,
    certificate: Option<ClientCertificate>,
    http: http1::Builder,
    routes: Arc<impl Routes>,
    mut closing: watch::Receiver<()>,
) {
    let service = service_fn(|mut request: Request<Incoming>| {
        if let Some(certificate) = &certificate {
            request.extensions_mut().insert(certificate.clone());
        }
        routes
            .answer(request.map(Body::new))
            .map(|reply| Ok::<_, Infallible>(reply.into_response()))
    });
    let ended = {
        let mut connection = pin!(http.serve_connection(TokioIo::new(&mut stream), service));
        tokio::select! {
            ended = connection.as_mut() => ended,
            _ = closing.changed() => {
                connection.as_mut().graceful_shutdown();
                connection.await
            }
        }
    };
    drop(closing);
    if ended.is_ok() {
        linger(stream).await;
    }
}

/// Closing with input unread resets the connection, and a client that is still sending would never see its refusal.
async fn linger(mut stream: impl AsyncRead + Unpin) {
    timeout(LINGER, io::copy(&mut stream, &mut io::sink())).await.ok();
}
