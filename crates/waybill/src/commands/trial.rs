//! `try`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use clap::Args;
use jiff::Timestamp;
use serde::Serialize;
use waybill_config::{Config, Loaded, Mode, Source, format_size};
use waybill_core::{Arrival, ContextView, names};
use waybill_engine::{FailureView, TrialDocument, trial};

use super::send::is_standard_input;
use crate::StandardParts;
use crate::broker::locate;
use crate::cli::Options;
use crate::output::{self, Table, note, say};

/// With no store to hold large bodies, a trial keeps everything in memory.
const LARGEST: u64 = 256 << 20;
/// How much of a body people are shown.
const EXCERPT: usize = 300;

#[derive(Args)]
pub struct Try {
    /// The message; - is standard input
    file: PathBuf,
    /// The receive port
    #[arg(long)]
    port: String,
    /// The location whose pipeline it goes through [default: the port's first]
    #[arg(long)]
    location: Option<String>,
}

impl Try {
    pub fn run(self, options: &Options) -> Result<()> {
        let Loaded { config, warnings, sources } =
            waybill_config::load(options.existing_config()?, Mode::Check)?;
        if !warnings.is_empty() {
            note(warnings);
        }
        let (arrival, now) = (self.arrival(&config)?, Timestamp::now().into());
        let location = self.location.as_deref();
        let documents = trial(&config, &StandardParts, &self.port, location, arrival, now)
            .map_err(|error| locate(error, &sources))?
            .documents;
        if options.json {
            let documents: Vec<_> = documents.iter().map(shown).collect::<Result<_>>()?;
            return output::json(&BTreeMap::from([("documents", documents)]));
        }
        for (index, document) in documents.iter().enumerate() {
            say(format_args!("Document {} of {}", index + 1, documents.len()))?;
            let context = output::context(&serde_json::to_string(&document.context.view())?)?;
            say(format_args!("{}\n\n{context}\n", summary(document)?))?;
        }
        let none = if documents.is_empty() { "The message holds no documents. " } else { "" };
        say(format_args!("{none}This was a trial: nothing was stored or sent."))
    }

    /// The file as its location would take it. An unknown location is left for the trial to name.
    fn arrival(&self, config: &Config) -> Result<Arrival> {
        let location = config.receive_ports.get(&self.port).and_then(|port| match &self.location {
            Some(name) => port.locations.get(name),
            None => port.locations.values().next(),
        });
        let name = self.file.display();
        let body = read(&self.file).with_context(|| format!("cannot read {name}"))?;
        let size = body.len() as u64;
        ensure!(
            size <= LARGEST,
            "{name} is over {}, the most that `try` takes",
            format_size(LARGEST)
        );
        let mut arrival = Arrival { body: body.into(), ..Arrival::default() };
        if let Some(location) = location {
            let limit = format_size(location.max_size);
            ensure!(size <= location.max_size, "{name} is over the location's max_size of {limit}");
            if matches!(location.from, Source::File(_)) && !is_standard_input(&self.file) {
                arrival
                    .context
                    .write(names::FILE_RECEIVED_FILE_NAME, &*self.file.to_string_lossy());
            }
        }
        Ok(arrival)
    }
}

fn read(file: &Path) -> io::Result<Vec<u8>> {
    let source: Box<dyn Read> =
        if is_standard_input(file) { Box::new(io::stdin()) } else { Box::new(File::open(file)?) };
    let mut bytes = Vec::new();
    source.take(LARGEST + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

#[derive(Serialize)]
struct Shown<'a> {
    outcome: &'a str,
    context: ContextView<'a>,
    #[serde(flatten)]
    body: ShownBody,
    subscribers: Vec<&'a str>,
    error_subscribers: Vec<&'a str>,
    failure: &'a Option<FailureView>,
}

#[derive(Serialize)]
enum ShownBody {
    #[serde(rename = "body")]
    Text(String),
    #[serde(rename = "body_base64")]
    Base64(String),
}

fn shown(document: &TrialDocument) -> Result<Shown<'_>> {
    let bytes = document.body.load(u64::MAX)?;
    Ok(Shown {
        outcome: document.outcome,
        context: document.context.view(),
        body: match str::from_utf8(&bytes) {
            Ok(text) => ShownBody::Text(text.into()),
            Err(_) => ShownBody::Base64(BASE64_STANDARD.encode(&bytes)),
        },
        subscribers: document.subscribers.iter().map(AsRef::as_ref).collect(),
        error_subscribers: document.error_subscribers.iter().map(AsRef::as_ref).collect(),
        failure: &document.failure,
    })
}

fn summary(document: &TrialDocument) -> Result<Table> {
    let outcome = match document.outcome {
        "published" => format!("delivered to {}", document.subscribers.join(", ")),
        "routed_as_error" => {
            format!("routed as an error to {}", document.error_subscribers.join(", "))
        }
        other => other.into(),
    };
    let mut table = Table::plain().indented();
    table.row(["Would be", &outcome]);
    if let Some(failure) = &document.failure {
        table.row(["Failure", &output::failure(failure)]);
    }
    let bytes = document.body.load(u64::MAX)?;
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(EXCERPT)]);
    table.row([
        "Body",
        &format!("{}{}", start.trim(), if bytes.len() > EXCERPT { "…" } else { "" }),
    ]);
    Ok(table)
}
