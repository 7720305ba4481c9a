//! Runs a program for each message.

use std::convert::Infallible;
use std::io;
use std::pin::pin;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use futures_util::{StreamExt, future};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::time::{Instant, timeout, timeout_at};
use waybill_config::{CommandTransport, Problem, format_duration};
use waybill_core::{
    Body, BoxFuture, Class, Delivered, Delivery, Destination, Failure, MAX_RESPONSE, Responses,
    code,
};

use crate::body::Chunks;
use crate::failure;
use crate::response::ResponseWriter;

/// `EX_DATAERR` of sysexits.h.
const BAD_MESSAGE: i32 = 65;
/// How long output may stay open after the program's exit, held by something that it left running.
const LINGER: Duration = Duration::from_millis(500);

pub(crate) struct Program {
    name: String,
    settings: CommandTransport,
}

/// Kills the program, and whatever it started, unless it has exited.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(group) = self.0.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

impl Program {
    pub fn new(settings: &CommandTransport) -> Result<Self, Problem> {
        let name = settings.run.first().ok_or_else(|| {
            Problem::error("this command names no program").help("write [PROGRAM, ARG…]")
        })?;
        Ok(Program { name: name.clone(), settings: settings.clone() })
    }

    fn start(&self, delivery: &Delivery) -> io::Result<Child> {
        Command::new(&self.name)
            .args(&self.settings.run[1..])
            .current_dir(&self.settings.directory)
            .env_remove("WAYBILL_TOKEN")
            .env("WAYBILL_ATTEMPT", delivery.attempt.to_string())
            .env("WAYBILL_MESSAGE_ID", delivery.message.id.to_string())
            .env("WAYBILL_IDEMPOTENCY_KEY", delivery.idempotency_key())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(0)
            .spawn()
    }

    async fn run(&self, delivery: &Delivery, errors: &mut Vec<u8>) -> Result<Body, Failure> {
        let mut child = self.start(delivery).map_err(|error| {
            self.failed(Class::Down, code::COMMAND_FAILED, format!("cannot be started: {error}"))
        })?;
        let deadline = Instant::now() + self.settings.timeout;
        // Declared before `running`, so dropped after it: the program must not live to see a cut input end.
        let mut input = child.stdin.take();
        let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
        let (mut start, mut whole) = (Vec::new(), None);
        {
            let mut output = pin!(future::try_maybe_done(async {
                match (&delivery.responses, stdout) {
                    (Some(responses), Some(pipe)) => {
                        whole = Some(self.response(pipe, responses).await?)
                    }
                    (_, pipe) => collect(pipe, &mut start).await.unwrap_or_default(),
                }
                Ok::<(), Failure>(())
            }));
            let mut errors = pin!(future::maybe_done(collect(stderr, errors)));
            let mut running = Running(child);
            let status = tokio::select! {
                biased;
                Err(failure) = feed(&mut input, &delivery.message.body) => return Err(failure),
                status = timeout_at(deadline, running.0.wait()) => status,
                Err(failure) = output.as_mut() => return Err(failure),
                never = async { errors.as_mut().await; future::pending::<Infallible>().await } => match never {},
            };
            let verdict = self.judge(status.map_err(|_| self.timed_out())?);
            if verdict.is_err() {
                let _ = timeout(LINGER, errors).await;
            } else if delivery.responses.is_some() {
                // A response is whole only once its pipe has closed.
                timeout_at(deadline, output).await.map_err(|_| self.timed_out())??;
            } else {
                let _ = timeout(LINGER, output).await;
            }
            verdict?;
        }
        Ok(whole.unwrap_or_else(|| start.into()))
    }

    async fn response(
        &self,
        mut pipe: ChildStdout,
        responses: &Responses,
    ) -> Result<Body, Failure> {
        let cut = |error| {
            self.failed(
                Class::InDoubt,
                code::COMMAND_FAILED,
                format!("cannot be read from: {error}"),
            )
        };
        let (mut writer, mut chunk) =
            (ResponseWriter::new(responses), Vec::with_capacity(MAX_RESPONSE));
        while pipe.read_buf(&mut chunk).await.map_err(cut)? > 0 {
            writer.write(&chunk).await?;
            chunk.clear();
        }
        writer.finish().await
    }

    fn timed_out(&self) -> Failure {
        let limit = format_duration(self.settings.timeout);
        self.failed(Class::InDoubt, code::TIMED_OUT, format!("timed out after {limit}"))
    }

    fn judge(&self, status: io::Result<ExitStatus>) -> Result<(), Failure> {
        let (class, what) = match status {
            Ok(status) if status.success() => return Ok(()),
            Ok(status) => {
                let permanent = status.code() == Some(BAD_MESSAGE);
                let class = if permanent { Class::Permanent } else { Class::Transient };
                (class, format!("ended with {status}"))
            }
            Err(error) => (Class::InDoubt, format!("cannot be waited for: {error}")),
        };
        Err(self.failed(class, code::COMMAND_FAILED, what))
    }

    fn failed(&self, class: Class, code: &str, what: String) -> Failure {
        failure(class, code, format!("the program {} {what}", self.name))
    }
}

async fn feed(input: &mut Option<ChildStdin>, body: &Body) -> Result<(), Failure> {
    let mut chunks = pin!(Chunks::of(body).into_stream());
    while let Some(pipe) = input.as_mut()
        && let Some(chunk) = chunks.next().await
    {
        // A program is free to ignore its input: its exit status decides.
        if pipe.write_all(&chunk?).await.is_err() {
            break;
        }
    }
    *input = None;
    Ok(())
}

/// Keeps the start and discards the rest, so that the program never waits on a full pipe.
async fn collect(pipe: Option<impl AsyncRead + Unpin>, kept: &mut Vec<u8>) -> io::Result<()> {
    let Some(pipe) = pipe else { return Ok(()) };
    let mut start = pipe.take(MAX_RESPONSE as u64);
    while start.read_buf(kept).await? > 0 {}
    tokio::io::copy(&mut start.into_inner(), &mut tokio::io::sink()).await.map(drop)
}

impl Destination for Program {
    /// Without the arguments, which may hold credentials.
    fn address(&self) -> String {
        format!("command:{}", self.name)
    }

    fn adapter(&self) -> &'static str {
        "COMMAND"
    }

    fn deliver(&self, delivery: Delivery) -> BoxFuture<'_, Result<Delivered, Failure>> {
        Box::pin(async move {
            let mut errors = Vec::new();
            match self.run(&delivery, &mut errors).await {
                Ok(response) => Ok(Delivered { response, ..Delivered::default() }),
                Err(failure) => Err(failure.with_detail(String::from_utf8_lossy(&errors).trim())),
            }
        })
    }
}
