//! `run`, `reload` and `shutdown`.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use clap::Args;
use reqwest::Method;
use serde_json::json;
use waybill_server::api::Reloaded;

use crate::broker::log::LogFormat;
use crate::broker::process::{self, Purpose};
use crate::cli::Options;
use crate::client::{Client, Refused};
use crate::output::{self, note, say};

const SHUTDOWN_PATIENCE: Duration = Duration::from_secs(60);

#[derive(Args)]
pub struct Run {
    /// How the log on standard error is written
    #[arg(long, env = "WAYBILL_LOG_FORMAT", value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
    /// Print no link that signs in to the console, as where others can read the output
    #[arg(long)]
    no_link: bool,
}

impl Run {
    pub fn run(self, options: &Options) -> Result<()> {
        let broker = process::start(options.existing_config()?, Purpose::Service(self.log_format))?;
        let logs_json = self.log_format == LogFormat::Json;
        match broker.warnings() {
            warnings if warnings.is_empty() => {}
            warnings if logs_json => tracing::warn!("{warnings}"),
            warnings => note(warnings),
        }
        let presence = broker.presence();
        let link = Some(broker.console_link()).filter(|_| !self.no_link);
        if options.json || logs_json {
            let mut ready = json!(presence);
            ready["console"] = link.into();
            say(ready)?;
        } else {
            let (listen, admin) = (presence.url(presence.listen), presence.url(presence.admin));
            say(format_args!(
                "Waybill is listening on {listen} (admin: {admin}). Ctrl-C stops it."
            ))?;
            if let Some(link) = link {
                say(
                    "This link signs in to the console once, within five minutes; `waybill console` makes another.",
                )?;
                say(format_args!("  {link}"))?;
            }
        }
        broker.wait()
    }
}

pub fn reload(options: &Options) -> Result<()> {
    let client = Client::find(options)?;
    let reloaded: Reloaded = match client.answer(client.request(Method::POST, &["reload"])) {
        Ok(reloaded) => reloaded,
        Err(error) => {
            let Refused(refusal) = error.downcast()?;
            let Some(report) = refusal.report else { bail!(refusal.detail) };
            if options.json {
                output::json(&json!({ "ok": false, "problems": refusal.problems }))?;
            }
            note(report);
            bail!("the configuration was refused, and the old one runs on");
        }
    };
    if options.json {
        return output::json(&json!({ "ok": true, "problems": reloaded.warnings }));
    }
    if !reloaded.report.is_empty() {
        note(reloaded.report);
    }
    say("Reloaded.")
}

pub fn shutdown(options: &Options) -> Result<()> {
    let client = Client::find(options)?;
    client.send(client.request(Method::POST, &["shutdown"]))?;
    // The admin port is the last thing that a broker lets go of. One failure may be only a connection closing.
    let (began, mut failures) = (Instant::now(), 0);
    while failures < 2 {
        ensure!(
            began.elapsed() < SHUTDOWN_PATIENCE,
            "the broker was told to shut down, but its port is still open after a minute"
        );
        thread::sleep(Duration::from_millis(10));
        failures = if client.is_listening(Duration::from_secs(1)) { 0 } else { failures + 1 };
    }
    if options.json {
        output::json(&json!({ "stopped": true }))
    } else {
        say("The broker has stopped.")
    }
}
