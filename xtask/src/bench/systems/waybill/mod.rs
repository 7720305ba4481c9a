//! Waybill with default settings, driven from outside as a user would.

mod clients;

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use rustix::process::Signal;
use serde::Deserialize;
use tempfile::TempDir;

pub use clients::{Answer, Pull, submit};

use crate::bench::Bench;
use crate::bench::http::Connection;
use crate::bench::load::Run;
use crate::bench::options::Pattern;
use crate::bench::process::{Server, free_ports};

const PATTERN: Pattern = Pattern { publishers: 4, consumers: 2, batch: 512 };
const OPEN_STATES: [&str; 6] = ["ready", "active", "waiting", "held", "suspended", "dead"];

/// A location that takes a message a line, and a pull port that gets them all.
pub const LINES_TO_PULL: &str = include_str!("../../../../assets/lines-to-pull.yaml");
/// Where the HTTP location of every configuration listens.
pub const INTAKE: &str = "/in";
/// The pull port that published messages reach.
pub const WORK: &str = "/pull/work";

pub struct Waybill {
    // Fields drop in order: the server stops before its folder goes.
    pub server: Server,
    folder: TempDir,
    listen: u16,
    admin: u16,
    token: String,
    pattern: Pattern,
}

impl Waybill {
    /// Starts a broker with `settings`, and with `files` (name and text) beside them.
    pub async fn start(bench: &Bench, settings: &str, files: &[(&str, &str)]) -> Result<Self> {
        let folder = bench.folder()?;
        let [listen, admin] = free_ports()?;
        let settings = format!("listen: 127.0.0.1:{listen}\nadmin: 127.0.0.1:{admin}\n{settings}");
        for (name, text) in [("waybill.yaml", settings.as_str())].iter().chain(files) {
            fs::write(folder.path().join(name), text)?;
        }
        let server = launch(bench, folder.path(), admin).await?;
        let token = fs::read_to_string(folder.path().join("data/token"));
        let token = token.context("cannot read data/token")?.trim().to_owned();
        let pattern = bench.options.pattern_or(PATTERN);
        Ok(Self { server, folder, listen, admin, token, pattern })
    }

    pub async fn kill_and_restart(&mut self, bench: &Bench) -> Result<()> {
        self.server.kill()?;
        self.server = launch(bench, self.folder.path(), self.admin).await?;
        Ok(())
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// A connection without the token, for an open location.
    pub async fn connect_anonymously(&self) -> Result<Connection> {
        Connection::open(self.listen, None).await
    }

    pub async fn connect(&self) -> Result<Connection> {
        Connection::open(self.listen, Some(&self.token)).await
    }

    pub async fn admin(&self) -> Result<Admin> {
        Connection::open(self.admin, Some(&self.token)).await.map(Admin)
    }

    pub async fn status(&self) -> Result<Status> {
        self.admin().await?.status().await
    }

    /// Open items in all queues.
    pub async fn held(&self) -> Result<u64> {
        Ok(self.status().await?.open())
    }

    pub async fn add_publishers(&self, run: &mut Run) -> Result<()> {
        for _ in 0..self.pattern.publishers {
            let connection = self.connect_anonymously().await?;
            run.spawn(|load| clients::publish(connection, self.pattern.batch, load));
        }
        Ok(())
    }

    pub async fn add_consumers(
        &self,
        run: &mut Run,
        path: &'static str,
        answer: Answer,
    ) -> Result<()> {
        for _ in 0..self.pattern.consumers {
            let pull = Pull::new(self.connect().await?, path, answer);
            run.spawn(|load| pull.consume(load));
        }
        Ok(())
    }

    /// The whole method, giving the broker's microseconds of CPU a message. See [`Run::finish`] for `held`.
    pub async fn cpu_per_message(
        &self,
        bench: &Bench,
        mut run: Run,
        held: impl AsyncFnMut() -> Result<u64>,
    ) -> Result<f64> {
        run.warm_up().await?;
        let before = self.server.cpu_time()?;
        let measured = run.measure(bench).await?;
        let cpu = self.server.cpu_time()? - before;
        run.finish(held).await?;
        Ok(cpu.as_secs_f64() * 1e6 / measured.messages as f64)
    }

    /// Publishers, and consumers that acknowledge.
    pub async fn add_clients(&self, run: &mut Run) -> Result<()> {
        self.add_consumers(run, WORK, Answer::Ack).await?;
        self.add_publishers(run).await
    }
}

async fn launch(bench: &Bench, folder: &Path, admin: u16) -> Result<Server> {
    let mut command = Command::new(&bench.waybill);
    command.args(["run", "-c"]).arg(folder.join("waybill.yaml"));
    let mut server = Server::start(&mut command, folder, Signal::TERM)?;
    server.ready(async || Connection::open(admin, None).await?.get("/healthz").await).await?;
    Ok(server)
}

pub struct Admin(pub Connection);

impl Admin {
    pub async fn status(&mut self) -> Result<Status> {
        let answer = self.0.get("/api/v1/status").await?;
        serde_json::from_slice(&answer).context("cannot read the status")
    }
}

#[derive(Deserialize)]
pub struct Status {
    queues: HashMap<String, HashMap<String, u64>>,
}

impl Status {
    pub fn count(&self, queue: &str, state: &str) -> u64 {
        self.queues.get(queue).and_then(|states| states.get(state)).copied().unwrap_or(0)
    }

    pub fn open(&self) -> u64 {
        let counts = self.queues.values().flatten();
        counts.filter(|(state, _)| OPEN_STATES.contains(&state.as_str())).map(|(_, n)| n).sum()
    }
}
