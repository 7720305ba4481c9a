//! One keep-alive HTTP/1 connection on loopback, with nothing between it and the socket.

use std::net::Ipv4Addr;

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use futures_util::FutureExt;
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1;
use hyper::header::{AUTHORIZATION, CONTENT_TYPE, HOST, HeaderValue};
use hyper::http::request::Builder;
use hyper::{Request, Uri};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;

pub struct Connection {
    sender: http1::SendRequest<Full<Bytes>>,
    socket: http1::Connection<TokioIo<TcpStream>, Full<Bytes>>,
    host: HeaderValue,
    authorization: Option<HeaderValue>,
}

impl Connection {
    pub async fn open(port: u16, token: Option<&str>) -> Result<Self> {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
        stream.set_nodelay(true)?;
        let host = stream.peer_addr()?.to_string().try_into()?;
        let authorization = token.map(|token| format!("Bearer {token}").try_into()).transpose()?;
        let (sender, socket) = http1::handshake(TokioIo::new(stream)).await?;
        Ok(Self { sender, socket, host, authorization })
    }

    pub async fn get(&mut self, path: &'static str) -> Result<Bytes> {
        self.send(path, Request::get(Uri::from_static(path)), Bytes::new()).await
    }

    pub async fn post(
        &mut self,
        path: &'static str,
        content_type: &'static str,
        body: Bytes,
    ) -> Result<Bytes> {
        let request = Request::post(Uri::from_static(path))
            .header(CONTENT_TYPE, HeaderValue::from_static(content_type));
        self.send(path, request, body).await
    }

    /// Returns the body of a 2xx answer.
    async fn send(&mut self, path: &str, request: Builder, body: Bytes) -> Result<Bytes> {
        let mut request = request.header(HOST, self.host.clone());
        if let Some(authorization) = &self.authorization {
            request = request.header(AUTHORIZATION, authorization.clone());
        }
        let request = request.body(Full::new(body))?;
        let exchange = async {
            self.sender.ready().await?;
            let (head, body) = self.sender.send_request(request).await?.into_parts();
            hyper::Result::Ok((head.status, body.collect().await?.to_bytes()))
        };
        let mut exchange = std::pin::pin!(exchange);
        // The socket is driven here, not in a task of its own, which saves two hand-offs.
        let answer = tokio::select! {
            biased;
            answer = &mut exchange => answer,
            closed = &mut self.socket => match (closed, exchange.now_or_never()) {
                (_, Some(answer)) => answer,
                (Err(error), _) => Err(error),
                (Ok(()), _) => bail!("the connection closed before {path} answered"),
            },
        };
        let (status, body) = answer.with_context(|| format!("{path} gave no answer"))?;
        ensure!(
            status.is_success(),
            "{path} answered {status}: {}",
            String::from_utf8_lossy(&body)
        );
        Ok(body)
    }
}
