//! Finding the broker, and talking to its admin API.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, io};

use anyhow::{Context, Result, anyhow, bail};
use reqwest::blocking::{RequestBuilder, Response};
use reqwest::{Method, StatusCode, Url, redirect};
use serde::Serialize;
use serde::de::DeserializeOwned;
use waybill_server::api::{PREFIX, ProblemDocument};

use crate::Presence;
use crate::broker::files::read_token;
use crate::cli::Options;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Client {
    http: reqwest::blocking::Client,
    url: Url,
    token: String,
    /// What to say when nothing answers.
    absent: String,
}

/// The broker's own account of why it did not do something.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.detail)]
pub struct Refused(pub Box<ProblemDocument>);

/// No request can succeed: nothing answers, or the token is wrong.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ShutOut(String);

impl Client {
    pub fn find(options: &Options) -> Result<Client> {
        let given = env::var("WAYBILL_TOKEN").ok().map(|token| token.trim().to_owned());
        let given = given.filter(|token| !token.is_empty());
        let (url, token, absent) = match (&options.url, given) {
            (Some(url), given) => {
                let absent =
                    format!("no broker is running at {}", url.origin().ascii_serialization());
                (url.clone(), given.map_or_else(|| own_token(options, url), Ok)?, absent)
            }
            (None, given) => {
                let (url, data) = local(options)?;
                (url, given.map_or_else(|| read_token(&data), Ok)?, not_running(options))
            }
        };
        let data = local(options).ok().filter(|(own, _)| *own == url).map(|(_, data)| data);
        Ok(Client { http: http_client(&url, data.as_deref())?, url, token, absent })
    }

    /// The broker that has this data folder, whatever the environment says.
    pub fn of_data_folder(data: &Path) -> Result<Client> {
        let absent = String::from("the broker has stopped");
        let presence = Presence::read(data)?.context(absent.clone())?;
        let url = presence.url(presence.admin).parse()?;
        Ok(Client { http: http_client(&url, Some(data))?, url, token: read_token(data)?, absent })
    }

    pub fn url(&self) -> &Url {
        &self.url
    }

    pub fn get<T: DeserializeOwned>(&self, path: &[&str], query: &impl Serialize) -> Result<T> {
        self.answer(self.request(Method::GET, path).query(query))
    }

    pub fn post<T: DeserializeOwned>(&self, path: &[&str], body: &impl Serialize) -> Result<T> {
        self.answer(self.request(Method::POST, path).json(body))
    }

    /// Each part of `path` is escaped.
    pub fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.url.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(PREFIX.split('/').skip(1)).extend(path);
        }
        self.http.request(method, url).bearer_auth(&self.token)
    }

    /// A POST to the same broker's `listen` address.
    pub fn as_sender(&self, url: &str) -> RequestBuilder {
        self.http.post(url).bearer_auth(&self.token)
    }

    pub fn answer<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        let json = self.send(request)?.bytes().context("the broker's answer broke off")?;
        serde_json::from_slice(&json).context("cannot understand the broker's answer")
    }

    /// Anything but success is an error.
    pub fn send(&self, request: RequestBuilder) -> Result<Response> {
        let response = request.send().map_err(|error| {
            let (unreachable, error) = (error.is_connect(), anyhow!(error));
            match error.root_cause() {
                cause if is_refusal(cause) => ShutOut(self.absent.clone()).into(),
                cause if unreachable => ShutOut(format!("cannot reach the broker: {cause}")).into(),
                cause => anyhow!("the broker gave no answer, so the outcome is unknown: {cause}"),
            }
        })?;
        let (status, address) = (response.status(), self.url.origin().ascii_serialization());
        if status.is_success() {
            return Ok(response);
        }
        if status == StatusCode::BAD_GATEWAY {
            bail!("the request was answered with a NACK: {}", response.text().unwrap_or_default());
        }
        match response.json::<ProblemDocument>() {
            Ok(_) if status == StatusCode::UNAUTHORIZED => bail!(ShutOut(format!(
                "the broker at {address} refused the token. \
                 It comes from WAYBILL_TOKEN if that is set, or else from `token` in the data folder"
            ))),
            Ok(problem) => Err(Refused(Box::new(problem)).into()),
            Err(_) => bail!("{address} answered {status}. Is it a broker's `admin` address?"),
        }
    }

    /// Whether anything has the admin port open, even if it does not answer.
    pub fn is_listening(&self, patience: Duration) -> bool {
        let asked = self.http.head(self.url.clone()).timeout(patience).send();
        asked.err().is_none_or(|error| error.is_timeout())
    }
}

/// The admin address and data folder of the configuration's broker.
fn local(options: &Options) -> Result<(Url, PathBuf)> {
    let data = waybill_config::load_node(options.existing_config()?)?.data;
    let presence = Presence::read(&data)?.with_context(|| not_running(options))?;
    Ok((presence.url(presence.admin).parse()?, data))
}

/// A broker's token goes to that broker alone.
fn own_token(options: &Options, url: &Url) -> Result<String> {
    match local(options) {
        Ok((own, data)) if own == *url => read_token(&data),
        _ => {
            bail!("--url needs the broker's token in WAYBILL_TOKEN: see `token` in its data folder")
        }
    }
}

fn is_refusal(cause: &(dyn std::error::Error + 'static)) -> bool {
    cause
        .downcast_ref()
        .is_some_and(|error: &io::Error| error.kind() == io::ErrorKind::ConnectionRefused)
}

fn not_running(options: &Options) -> String {
    format!("the broker is not running. Start it with `{}`", options.command("run"))
}

fn http_client(url: &Url, data: Option<&Path>) -> Result<reqwest::blocking::Client> {
    // No overall time-out: a large file, a paced action and a followed stream take as long as they take.
    let builder = reqwest::blocking::Client::builder()
        .no_proxy()
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .timeout(None);
    crate::trust::configure(builder, url, data)?.build().context("cannot set up an HTTP client")
}
