//! One run: warm up, measure, drain, and count every message.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::{Ledger, Load};
use crate::bench::Bench;

const WARM_UP: Duration = Duration::from_secs(1);
/// Time for a second copy of the last messages to turn up.
const LINGER: Duration = Duration::from_millis(200);
const POLL: Duration = Duration::from_millis(10);
/// Longer than a default lease, so that a late message is not taken for a lost one.
const STALL_LIMIT: Duration = Duration::from_secs(40);

/// The result of a publisher or a consumer, which runs until it fails or the run ends.
pub type Client = Result<Infallible>;

pub struct Run {
    pub load: Arc<Load>,
    clients: JoinSet<Client>,
}

pub struct Measured {
    pub messages: u64,
    pub time: Duration,
}

impl Run {
    pub fn new(load: Arc<Load>) -> Self {
        Self { load, clients: JoinSet::new() }
    }

    pub fn spawn<F>(&mut self, client: impl FnOnce(Arc<Load>) -> F)
    where
        F: Future<Output = Client> + Send + 'static,
    {
        self.clients.spawn(client(self.load.clone()));
    }

    /// The whole method, giving messages a second. See [`Run::finish`] for `held`.
    pub async fn rate(
        mut self,
        bench: &Bench,
        held: impl AsyncFnMut() -> Result<u64>,
    ) -> Result<f64> {
        self.warm_up().await?;
        let Measured { messages, time } = self.measure(bench).await?;
        self.finish(held).await?;
        Ok(messages as f64 / time.as_secs_f64())
    }

    pub async fn warm_up(&mut self) -> Result<()> {
        self.during(sleep(WARM_UP)).await
    }

    pub async fn measure(&mut self, bench: &Bench) -> Result<Measured> {
        let (started, before) = (Instant::now(), self.load.read(Ledger::completed));
        self.during(sleep(Duration::from_secs(bench.options.seconds.get()))).await?;
        let messages = self.load.read(Ledger::completed) - before;
        Ok(Measured { messages, time: started.elapsed() })
    }

    /// Drains the loop and audits it. `held` asks the server how many messages it still has:
    /// any at all would be a second copy, or an acknowledgement that had no effect.
    pub async fn finish(mut self, held: impl AsyncFnMut() -> Result<u64>) -> Result<()> {
        let load = self.load.clone();
        load.close();
        let drain = async {
            wait_for("messages in flight", async || Ok(load.read(Ledger::in_flight))).await?;
            sleep(LINGER).await;
            wait_for("messages on the server", held).await
        };
        let drained = self.during(drain).await?;
        self.stop().await;
        load.read(Ledger::audit).and(drained)
    }

    /// Awaits `work`, unless a client fails first.
    pub async fn during<T>(&mut self, work: impl Future<Output = T>) -> Result<T> {
        tokio::select! {
            done = work => Ok(done),
            Some(ended) = self.clients.join_next() => match ended?? {},
        }
    }

    pub async fn stop(&mut self) {
        self.clients.shutdown().await;
    }
}

/// Waits for a count to reach zero, for as long as it keeps falling.
pub async fn wait_for(what: &str, mut count: impl AsyncFnMut() -> Result<u64>) -> Result<()> {
    let (mut lowest, mut since) = (u64::MAX, Instant::now());
    loop {
        let left = tokio::time::timeout(STALL_LIMIT, count()).await;
        let left = left.with_context(|| format!("cannot count the {what}"))??;
        if left == 0 {
            return Ok(());
        }
        if left < lowest {
            (lowest, since) = (left, Instant::now());
        }
        ensure!(since.elapsed() < STALL_LIMIT, "stalled with {left} {what}");
        sleep(POLL).await;
    }
}
