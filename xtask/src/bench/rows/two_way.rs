//! Callers of a two-way port, whose requests go to a destination that echoes them.

use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::{Result, ensure};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;

use crate::bench::http::Connection;
use crate::bench::load::{Bodies, Client, Load, Run};
use crate::bench::report::{Table, number, thousands};
use crate::bench::systems::waybill::{INTAKE, Waybill};
use crate::bench::{Bench, System};

/// Ends inside its send port.
const SETTINGS: &str = include_str!("../../../assets/two-way.yaml");

pub async fn table(bench: &Bench) -> Result<String> {
    let mut table =
        Table::new("Two-way requests", ["In flight", "Requests a second", "Mean latency, ms"]);
    for in_flight in bench.options.in_flight_or(&[1, 64]) {
        let round = async || Ok([bench.run(System::Waybill, waybill(bench, in_flight)).await?]);
        let [rate] = bench.medians(&format!("two-way, {in_flight} in flight"), round).await?;
        // Each caller always has exactly one request under way.
        let latency = rate.map(|rate| 1e3 * in_flight as f64 / rate);
        table.row([thousands(in_flight), number(rate), number(latency)]);
    }
    Ok(table.to_string())
}

async fn waybill(bench: &Bench, in_flight: u64) -> Result<f64> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let address = listener.local_addr()?;
    let settings = format!("{SETTINGS}    to: {{ http: {{ url: 'http://{address}/' }} }}\n");
    let waybill = Waybill::start(bench, &settings, &[]).await?;
    let mut run = Run::new(Load::new(in_flight, Bodies::plain()));
    run.spawn(|_| echo(listener));
    for _ in 0..in_flight {
        let connection = waybill.connect_anonymously().await?;
        run.spawn(|load| call(connection, load));
    }
    run.rate(bench, async || waybill.held().await).await
}

async fn call(mut connection: Connection, load: Arc<Load>) -> Client {
    loop {
        let sequences = load.claim(1).await;
        let request = load.bodies.make(sequences.start);
        let response = connection.post(INTAKE, "text/plain", request.into()).await?;
        let answered = load.bodies.identify(&response)?;
        ensure!(answered == sequences.start, "a caller got the response to another's request");
        load.confirm(sequences)?;
        load.deliver_number(answered)?;
    }
}

async fn echo(listener: TcpListener) -> Client {
    let answer = async |request: Request<Incoming>| {
        hyper::Result::Ok(Response::new(Full::new(request.collect().await?.to_bytes())))
    };
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        let socket = TokioIo::new(stream);
        tokio::spawn(http1::Builder::new().serve_connection(socket, service_fn(answer)));
    }
}
