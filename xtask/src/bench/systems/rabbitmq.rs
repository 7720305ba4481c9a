//! RabbitMQ quorum queues: streamed confirms, a prefetch of 1,024 and cumulative acknowledgements.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::{env, fs};

use amqprs::callbacks::ChannelCallback;
use amqprs::channel::{
    BasicAckArguments, BasicConsumeArguments, BasicNackArguments, BasicPublishArguments,
    BasicQosArguments, Channel, ConfirmSelectArguments, QueueDeclareArguments,
};
use amqprs::connection::{Connection, OpenConnectionArguments};
use amqprs::error::Error;
use amqprs::{Ack, BasicProperties, Cancel, CloseChannel, FieldTable, Nack, Return};
use anyhow::{Context, Result, anyhow, bail};
use rustix::process::Signal;
use tokio::net::TcpStream;
use tokio::sync::mpsc;

use crate::bench::load::{Bodies, Client, Load, Run};
use crate::bench::process::{Server, free_ports};
use crate::bench::{Bench, install};

const PREFETCH: u16 = 1024;
const QUORUM: (&str, &str) = ("x-queue-type", "quorum");

struct Queue {
    name: &'static str,
    arguments: &'static [(&'static str, &'static str)],
    /// Whether its consumer rejects every message for good.
    rejects: bool,
}

const WORK: Queue = Queue { name: "work", arguments: &[QUORUM], rejects: false };
const ERRORS: Queue = Queue { name: "errors", ..WORK };
const FAILING_WORK: Queue = Queue {
    arguments: &[
        QUORUM,
        ("x-dead-letter-strategy", "at-least-once"),
        ("x-overflow", "reject-publish"),
        ("x-dead-letter-exchange", ""),
        ("x-dead-letter-routing-key", ERRORS.name),
    ],
    rejects: true,
    ..WORK
};

pub async fn end_to_end(bench: &Bench, in_flight: u64) -> Result<f64> {
    rate(bench, in_flight, &[WORK]).await
}

pub async fn storm(bench: &Bench, in_flight: u64) -> Result<f64> {
    rate(bench, in_flight, &[ERRORS, FAILING_WORK]).await
}

async fn rate(bench: &Bench, in_flight: u64, queues: &'static [Queue]) -> Result<f64> {
    let programs = install::rabbitmq()?;
    let folder = bench.folder()?;
    let [port, distribution, epmd_port] = free_ports()?;
    // Erlang would otherwise leave a port mapper of its own behind, on every interface.
    let mut epmd = Command::new(programs.join("epmd"));
    epmd.args(["-address", "127.0.0.1", "-port", &epmd_port.to_string()]);
    let mut epmd = Server::start(&mut epmd, folder.path(), Signal::TERM)?;
    epmd.ready(async || Ok(TcpStream::connect(("127.0.0.1", epmd_port)).await?)).await?;
    let mut command = command(&programs, folder.path(), port)?;
    command.env("ERL_EPMD_PORT", epmd_port.to_string());
    command.env("RABBITMQ_DIST_PORT", distribution.to_string());
    let mut server = Server::start(&mut command, folder.path(), Signal::TERM)?;
    let (_connection, control) = server.ready(async || connect(port).await).await?;

    let mut run = Run::new(Load::new(in_flight, Bodies::plain()));
    for queue in queues {
        declare(&control, queue).await?;
        let link = connect(port).await?;
        run.spawn(|load| consume(link, queue, load));
    }
    let link = connect(port).await?;
    run.spawn(|load| publish(link, load));
    let held = async || {
        let mut held = 0;
        for queue in queues {
            held += declare(&control, queue).await?;
        }
        Ok(held)
    };
    run.rate(bench, held).await
}

fn command(programs: &Path, folder: &Path, port: u16) -> Result<Command> {
    fs::write(folder.join("rabbitmq.conf"), format!("listeners.tcp.1 = 127.0.0.1:{port}\n"))?;
    let path = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths([programs.to_owned()].into_iter().chain(env::split_paths(&path)))?;
    let mut command = Command::new(programs.join("rabbitmq-server"));
    command
        .env("PATH", path)
        .env("HOME", folder)
        .env("ERL_EPMD_ADDRESS", "127.0.0.1")
        .env("ERL_FLAGS", "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}")
        .env("RABBITMQ_NODENAME", "bench@localhost")
        .env("RABBITMQ_CONFIG_FILE", folder.join("rabbitmq.conf"))
        .env("RABBITMQ_ENABLED_PLUGINS_FILE", folder.join("plugins"))
        .env("RABBITMQ_MNESIA_BASE", folder.join("data"))
        .env("RABBITMQ_LOG_BASE", folder)
        .env("RABBITMQ_LOGS", "-");
    Ok(command)
}

/// A channel, with the connection that must outlive it.
type Link = (Connection, Channel);

async fn connect(port: u16) -> Result<Link> {
    let address = OpenConnectionArguments::new("127.0.0.1", port, "guest", "guest");
    let connection = Connection::open(&address).await?;
    let channel = connection.open_channel(None).await?;
    Ok((connection, channel))
}

/// Creates the queue if need be, and returns how many messages are ready in it.
async fn declare(channel: &Channel, queue: &Queue) -> Result<u64> {
    let mut table = FieldTable::new();
    for (name, value) in queue.arguments {
        table.insert((*name).try_into()?, (*value).into());
    }
    let arguments =
        QueueDeclareArguments::durable_client_named(queue.name).arguments(table).finish();
    let (_, ready, _) = channel.queue_declare(arguments).await?.context("no queue was declared")?;
    Ok(ready.into())
}

async fn publish((_connection, channel): Link, load: Arc<Load>) -> Client {
    let (sender, mut confirms) = mpsc::unbounded_channel();
    channel.register_callback(Confirms(sender)).await?;
    channel.confirm_select(ConfirmSelectArguments::default()).await?;
    let persistent = BasicProperties::default().with_persistence(true).finish();
    let send = async {
        loop {
            for sequence in load.claim(u64::MAX).await {
                let address = BasicPublishArguments::new("", WORK.name);
                let body = load.bodies.make(sequence);
                channel.basic_publish(persistent.clone(), body, address).await?;
            }
        }
    };
    // On the only publishing channel, a message's tag is its sequence number plus one.
    let confirm = async {
        let mut settled = 0;
        loop {
            let ack = confirms.recv().await.context("the channel closed")??;
            let tag = ack.delivery_tag();
            let first = if ack.mutiple() { settled } else { tag - 1 };
            load.confirm(first..tag)?;
            if first == settled {
                settled = tag;
            }
        }
    };
    tokio::select! { failure = send => failure, failure = confirm => failure }
}

async fn consume((_connection, channel): Link, queue: &Queue, load: Arc<Load>) -> Client {
    channel.basic_qos(BasicQosArguments::new(0, PREFETCH, false)).await?;
    let (_, mut deliveries) =
        channel.basic_consume_rx(BasicConsumeArguments::new(queue.name, "")).await?;
    let mut batch = Vec::new();
    while deliveries.recv_many(&mut batch, PREFETCH.into()).await > 0 {
        let last = batch.last().and_then(|message| message.deliver.as_ref());
        let tag = last.context("a delivery has no tag")?.delivery_tag();
        if queue.rejects {
            channel.basic_nack(BasicNackArguments::new(tag, true, false)).await?;
        } else {
            for message in &batch {
                load.deliver(message.content.as_deref().unwrap_or_default())?;
            }
            channel.basic_ack(BasicAckArguments::new(tag, true)).await?;
        }
        batch.clear();
    }
    bail!("RabbitMQ cancelled the consumer of {}", queue.name)
}

/// Hands confirms, and anything that should end the run, to the publisher.
struct Confirms(mpsc::UnboundedSender<Result<Ack>>);

impl Confirms {
    fn tell(&self, news: Result<Ack>) {
        // The publisher is gone only when the run is over.
        let _ = self.0.send(news);
    }
}

#[async_trait::async_trait]
impl ChannelCallback for Confirms {
    async fn publish_ack(&mut self, _: &Channel, ack: Ack) {
        self.tell(Ok(ack));
    }

    async fn publish_nack(&mut self, _: &Channel, _: Nack) {
        self.tell(Err(anyhow!("RabbitMQ refused a message")));
    }

    async fn publish_return(&mut self, _: &Channel, why: Return, _: BasicProperties, _: Vec<u8>) {
        self.tell(Err(anyhow!("RabbitMQ returned a message: {why}")));
    }

    async fn close(&mut self, _: &Channel, why: CloseChannel) -> Result<(), Error> {
        self.tell(Err(anyhow!("RabbitMQ closed the channel: {why}")));
        Ok(())
    }

    async fn cancel(&mut self, _: &Channel, _: Cancel) -> Result<(), Error> {
        Ok(())
    }

    async fn flow(&mut self, _: &Channel, active: bool) -> Result<bool, Error> {
        Ok(active)
    }
}
