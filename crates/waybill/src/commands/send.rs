use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use reqwest::blocking::Body;
use reqwest::{Method, StatusCode};
use serde_json::json;
use waybill_core::{Accepted, Status};
use waybill_server::api::SendQuery;

use crate::cli::{Options, Usage};
use crate::client::{Client, Refused, ShutOut};
use crate::output::{self, count, note, say};

const STANDARD_INPUT: &str = "-";

#[derive(Args)]
pub struct Send {
    /// The receive port
    port: String,
    /// The messages; - is standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The location whose pipeline they go through [default: the port's first]
    #[arg(long)]
    location: Option<String>,
}

impl Send {
    pub fn run(self, options: &Options) -> Result<()> {
        if self.files.iter().filter(|file| is_standard_input(file)).count() > 1 {
            bail!(Usage("standard input can be sent only once".into()));
        }
        let client = Client::find(options)?;
        let (mut unsent, mut suspended) = (0, false);
        for file in &self.files {
            match self.submit(&client, file) {
                Ok(None) => {}
                Ok(Some(accepted)) => {
                    suspended |= matches!(accepted.status, Status::Suspended | Status::Partial);
                    report(file, accepted, options)?;
                }
                Err(error) if awaits_every_file(&error) => return Err(error),
                Err(error) if self.files.len() == 1 => {
                    return Err(error.context(file.display().to_string()));
                }
                Err(error) => {
                    unsent += 1;
                    note(format_args!("error: {}: {error:#}", file.display()));
                }
            }
        }
        if suspended && !options.json {
            say(format_args!(
                "See what is suspended: {}",
                options.command("list --state suspended")
            ))?;
        }
        ensure!(unsent == 0, "{unsent} of {} failed", count(self.files.len(), "file"));
        Ok(())
    }

    /// None from a two-way port, whose response has then been printed.
    fn submit(&self, client: &Client, file: &Path) -> Result<Option<Accepted>> {
        let body = open(file).context("cannot read it")?;
        let name = file.file_name().filter(|_| !is_standard_input(file));
        let file_name = name.map(|name| name.to_string_lossy().into_owned());
        let query = SendQuery { location: self.location.clone(), file_name };
        let request = client.request(Method::POST, &["ports", &self.port, "messages"]);
        let mut response = client.send(request.query(&query).body(body))?;
        if response.status() == StatusCode::ACCEPTED {
            return Ok(Some(response.json().context("cannot understand the broker's answer")?));
        }
        io::copy(&mut response, &mut io::stdout().lock())?;
        Ok(None)
    }
}

/// No broker, the wrong token, or no such port.
fn awaits_every_file(error: &anyhow::Error) -> bool {
    error.is::<ShutOut>() || error.downcast_ref().is_some_and(|Refused(why)| why.status == 404)
}

pub fn is_standard_input(file: &Path) -> bool {
    file == Path::new(STANDARD_INPUT)
}

fn open(path: &Path) -> io::Result<Body> {
    if is_standard_input(path) {
        return Ok(Body::new(io::stdin()));
    }
    let file = File::open(path)?;
    match file.metadata()? {
        found if found.is_file() => Ok(Body::sized(file, found.len())),
        found if found.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        // A pipe has no length.
        _ => Ok(Body::new(file)),
    }
}

fn report(
    file: &Path,
    Accepted { id, status, documents }: Accepted,
    options: &Options,
) -> Result<()> {
    let file = file.to_string_lossy();
    if options.json {
        return output::json(
            &json!({ "file": file, "id": id, "status": status, "documents": documents }),
        );
    }
    let outcome = match status {
        Status::Published => "published",
        Status::Suspended => "suspended",
        Status::RoutedAsError => "routed as an error",
        Status::Partial => "partly published",
    };
    let split = if documents == 1 { String::new() } else { format!(", {documents} documents") };
    say(format_args!("{file}: {outcome}{split} ({id})"))
}
