//! Redis streams with `appendfsync always`: pipelined XADD, and a consumer group whose XACK and
//! XDEL ride the next read.

use std::process::Command;
use std::sync::Arc;

use anyhow::Result;
use redis::aio::MultiplexedConnection;
use redis::io::tcp::TcpSettings;
use redis::{AsyncConnectionConfig, IntoConnectionInfo, Value};
use rustix::process::Signal;

use crate::bench::load::{Bodies, Client, Load, Run};
use crate::bench::options::Pattern;
use crate::bench::process::{Server, free_ports};
use crate::bench::{Bench, install};

const PATTERN: Pattern = Pattern { publishers: 16, consumers: 2, batch: 16 };
const STREAM: &str = "work";
const GROUP: &str = "workers";

/// For each stream, its name and its entries: an id, and one field with its value.
type Streams = Option<Vec<(Value, Vec<(String, (Value, Vec<u8>))>)>>;

pub async fn end_to_end(bench: &Bench, in_flight: u64) -> Result<f64> {
    let mut command = Command::new(install::redis()?);
    let folder = bench.folder()?;
    let [port] = free_ports()?;
    command.args(["--bind", "127.0.0.1", "--port", &port.to_string(), "--save", ""]);
    command.args(["--appendonly", "yes", "--appendfsync", "always"]);
    let mut server = Server::start(&mut command, folder.path(), Signal::TERM)?;
    let mut control = server.ready(async || connect(port).await).await?;
    let create = ["CREATE", STREAM, GROUP, "0", "MKSTREAM"];
    redis::cmd("XGROUP").arg(&create).exec_async(&mut control).await?;

    let pattern = bench.options.pattern_or(PATTERN);
    let mut run = Run::new(Load::new(in_flight, Bodies::plain()));
    for name in 0..pattern.consumers {
        run.spawn(|load| consume(port, name, load));
    }
    for _ in 0..pattern.publishers {
        run.spawn(|load| publish(port, pattern.batch, load));
    }
    let held = async || Ok(redis::cmd("XLEN").arg(STREAM).query_async(&mut control).await?);
    run.rate(bench, held).await
}

async fn connect(port: u16) -> Result<MultiplexedConnection> {
    let address = ("127.0.0.1", port).into_connection_info()?;
    let address = address.set_tcp_settings(TcpSettings::default().set_nodelay(true));
    let patient = AsyncConnectionConfig::new().set_response_timeout(None);
    Ok(redis::Client::open(address)?.get_multiplexed_async_connection_with_config(&patient).await?)
}

async fn publish(port: u16, batch: u64, load: Arc<Load>) -> Client {
    let mut connection = connect(port).await?;
    loop {
        let sequences = load.claim(batch).await;
        let mut pipeline = redis::pipe();
        for sequence in sequences.clone() {
            pipeline.cmd("XADD").arg(&[STREAM, "*", "body"]).arg(load.bodies.make(sequence));
        }
        pipeline.exec_async(&mut connection).await?;
        load.confirm(sequences)?;
    }
}

async fn consume(port: u16, name: u64, load: Arc<Load>) -> Client {
    let mut connection = connect(port).await?;
    let mut done: Vec<String> = Vec::new();
    loop {
        let mut pipeline = redis::pipe();
        if !done.is_empty() {
            pipeline.cmd("XACK").arg(&[STREAM, GROUP]).arg(&done).ignore();
            pipeline.cmd("XDEL").arg(STREAM).arg(&done).ignore();
            done.clear();
        }
        pipeline.cmd("XREADGROUP").arg(&["GROUP", GROUP]).arg(name);
        pipeline.arg(&["COUNT", "1024", "BLOCK", "0", "STREAMS", STREAM, ">"]);
        let (streams,): (Streams,) = pipeline.query_async(&mut connection).await?;
        for (id, (_, body)) in streams.into_iter().flatten().flat_map(|(_, entries)| entries) {
            load.deliver(&body)?;
            done.push(id);
        }
    }
}
