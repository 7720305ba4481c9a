//! Publishing through a `lines` location, and pulling with answers that ride the next pull.

use std::borrow::Cow;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::INTAKE;
use crate::bench::http::Connection;
use crate::bench::load::{BODY_SIZE, Client, Load};

const PULLED_AT_ONCE: u32 = 1024;

#[derive(Deserialize)]
struct Accepted<'a> {
    status: &'a str,
    documents: u64,
}

/// Posts one interchange, and checks that all its `documents` were published.
pub async fn submit(
    connection: &mut Connection,
    content_type: &'static str,
    body: Bytes,
    documents: u64,
) -> Result<()> {
    let answer = connection.post(INTAKE, content_type, body).await?;
    let accepted: Accepted = serde_json::from_slice(&answer).context("cannot read the answer")?;
    ensure!(
        accepted.status == "published" && accepted.documents == documents,
        "sent {documents} documents, and the answer was {}",
        String::from_utf8_lossy(&answer)
    );
    Ok(())
}

pub async fn publish(mut connection: Connection, batch: u64, load: Arc<Load>) -> Client {
    loop {
        let sequences = load.claim(batch).await;
        let count = sequences.end - sequences.start;
        let mut lines = Vec::with_capacity(count as usize * (BODY_SIZE + 1));
        for sequence in sequences.clone() {
            load.bodies.append(sequence, &mut lines);
            lines.push(b'\n');
        }
        submit(&mut connection, "text/plain", lines.into(), count).await?;
        load.confirm(sequences)?;
    }
}

/// What a consumer says of each message.
#[derive(Clone, Copy)]
pub enum Answer {
    Ack,
    FailForGood,
}

#[derive(Serialize)]
struct Request<'a> {
    max: u32,
    wait: &'static str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    ack: Vec<&'a RawValue>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    fail: Vec<Failure<'a>>,
}

#[derive(Serialize)]
struct Failure<'a> {
    receipt: &'a RawValue,
    description: &'static str,
    permanent: bool,
}

#[derive(Deserialize)]
struct Response<'a> {
    #[serde(borrow)]
    messages: Vec<Message<'a>>,
}

#[derive(Deserialize)]
struct Message<'a> {
    receipt: &'a RawValue,
    #[serde(borrow)]
    body: Cow<'a, str>,
}

pub struct Pull {
    connection: Connection,
    path: &'static str,
    answer: Answer,
    /// Carries the answers to the last response.
    next_request: Option<Bytes>,
}

impl Pull {
    pub fn new(connection: Connection, path: &'static str, answer: Answer) -> Self {
        Self { connection, path, answer, next_request: None }
    }

    pub async fn consume(mut self, load: Arc<Load>) -> Client {
        loop {
            self.once(&load).await?;
        }
    }

    /// Pulls the first message alone, so that its arrival can be timed.
    pub async fn first(&mut self, load: &Load) -> Result<()> {
        self.next_request = Some(Request::new(1).encode()?);
        ensure!(self.once(load).await? > 0, "{} delivered nothing", self.path);
        Ok(())
    }

    async fn once(&mut self, load: &Load) -> Result<usize> {
        let mut next = Request::new(PULLED_AT_ONCE);
        let request = self.next_request.take().map_or_else(|| next.encode(), Ok)?;
        let response = self.connection.post(self.path, "application/json", request).await?;
        let Response { messages } =
            serde_json::from_str(str::from_utf8(&response)?).context("cannot read a pull")?;
        for &Message { receipt, ref body } in &messages {
            match self.answer {
                Answer::Ack => {
                    load.deliver(body.as_bytes())?;
                    next.ack.push(receipt);
                }
                Answer::FailForGood => {
                    next.fail.push(Failure { receipt, description: "rejected", permanent: true });
                }
            }
        }
        self.next_request = Some(next.encode()?);
        Ok(messages.len())
    }
}

impl Request<'_> {
    fn new(max: u32) -> Self {
        Self { max, wait: "10s", ack: Vec::new(), fail: Vec::new() }
    }

    fn encode(&self) -> Result<Bytes> {
        Ok(serde_json::to_vec(self)?.into())
    }
}
