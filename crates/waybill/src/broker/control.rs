//! Reloading and ending a running broker, for the admin API and for signals.

use std::path::Path;
use std::sync::{Arc, mpsc};

use parking_lot::Mutex;
use tokio::sync::watch;
use waybill_config::{Config, Loaded, Mode, NodeConfig, Problem, Problems, Source, Sources};
use waybill_engine::{Engine, Error};
use waybill_server::{Control, Credentials};

use super::files;

pub(super) enum Ending {
    Asked,
    Failed(String),
}

pub(super) struct Controls {
    pub engine: Arc<Engine>,
    /// The settings that only a restart changes.
    pub started: NodeConfig,
    token: String,
    credentials: watch::Sender<Credentials>,
    endings: mpsc::Sender<Ending>,
    /// Keeps an older reading of the file from being applied after a newer one.
    reloading: Mutex<()>,
}

impl Controls {
    pub fn new(
        engine: Arc<Engine>,
        file: &Path,
        config: &Config,
        token: String,
        credentials: watch::Sender<Credentials>,
    ) -> (Arc<Controls>, mpsc::Receiver<Ending>) {
        let started = NodeConfig {
            file: file.into(),
            data: config.data.clone(),
            listen: config.listen,
            admin: config.admin,
            tls: config.tls.clone(),
        };
        let (endings, receiver) = mpsc::channel();
        (
            Arc::new(Controls {
                engine,
                started,
                token,
                credentials,
                endings,
                reloading: Mutex::new(()),
            }),
            receiver,
        )
    }

    pub async fn watch_engine(self: Arc<Self>) {
        self.endings.send(Ending::Failed(self.engine.failed().await)).ok();
    }

    fn apply(&self, config: &Config) -> Result<Vec<Problem>, Error> {
        let credentials =
            Credentials::load(config).map_err(|problem| Error::Configuration(vec![problem]))?;
        let mut warnings = self.engine.reload(config)?;
        let noted = files::write_certificate(&config.data, credentials.own_certificate());
        warnings
            .extend(noted.err().map(|error| Problem::warning(format!("{error:#}")).at(["tls"])));
        self.credentials.send_replace(credentials.with_local_admin(&self.token));
        Ok(warnings)
    }

    fn apply_file(&self) -> Result<Problems, Problems> {
        let _turn = self.reloading.lock();
        let Loaded { config, warnings: mut problems, sources } =
            waybill_config::load(&self.started.file, Mode::Run)?;
        let mut found = needs_restart(&self.started, &config);
        found.extend(would_be_exposed(&self.started, &config));
        if self.started.tls.is_some() != config.tls.is_some() {
            found.push(Problem::error("turning `tls` on or off needs a restart").at(["tls"]));
        }
        if !found.iter().any(Problem::is_error) {
            found.extend(self.apply(&config).unwrap_or_else(|error| match error {
                Error::Configuration(problems) => problems,
                other => vec![Problem::error(other.to_string())],
            }));
        }
        let refused = found.iter().any(Problem::is_error);
        problems.extend(sources.locate(found));
        if refused { Err(problems) } else { Ok(problems) }
    }
}

impl Control for Controls {
    fn reload(&self) -> Result<Problems, Problems> {
        let outcome = self.apply_file();
        match &outcome {
            Ok(warnings) if warnings.is_empty() => tracing::info!("reloaded the configuration"),
            Ok(warnings) => {
                tracing::warn!("reloaded the configuration, with warnings:\n{warnings}")
            }
            Err(problems) => {
                tracing::error!("refused the configuration; the old one runs on:\n{problems}");
            }
        }
        outcome
    }

    fn shutdown(&self) {
        tracing::info!("shutting down");
        self.endings.send(Ending::Asked).ok();
    }
}

/// Gives a refused configuration its files and lines.
pub(crate) fn locate(error: Error, sources: &Sources) -> anyhow::Error {
    match error {
        Error::Configuration(problems) => sources.locate(problems).into(),
        other => other.into(),
    }
}

fn needs_restart(started: &NodeConfig, config: &Config) -> Vec<Problem> {
    let addresses =
        [("listen", started.listen, config.listen), ("admin", started.admin, config.admin)];
    let mut problems: Vec<Problem> = addresses
        .into_iter()
        .filter(|(_, old, new)| old != new)
        .map(|(key, ..)| Problem::warning(format!("a change of `{key}` needs a restart")).at([key]))
        .collect();
    // The file was checked against its own `data`, so it could have a location take the real one's files.
    if started.data != config.data {
        let help = format!("restart the broker, or set it back to {}", started.data.display());
        problems.push(Problem::error("a change of `data` needs a restart").help(help).at(["data"]));
    }
    problems
}

/// The file was checked against its own `listen`, which may not be where the broker listens.
fn would_be_exposed(started: &NodeConfig, config: &Config) -> Vec<Problem> {
    if started.listen.ip().to_canonical().is_loopback() {
        return Vec::new();
    }
    let mut problems = Vec::new();
    for (port_name, port) in &config.receive_ports {
        for (name, location) in &port.locations {
            if matches!(location.from, Source::Http(_))
                && !location.anonymous
                && location.allow.is_empty()
            {
                let problem = Problem::error(format!(
                    "the broker still listens on {}, so this location would be open to the network",
                    started.listen.ip()
                ));
                let help = "restart the broker, or give it `allow` or `anonymous: true`";
                problems.push(problem.help(help).at([
                    "receive_ports",
                    port_name,
                    "locations",
                    name,
                ]));
            }
        }
    }
    problems
}

#[cfg(test)]
mod tests {
    use super::*;

    fn started_on(listen: &str) -> (NodeConfig, Config) {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("waybill.yaml");
        let yaml = "receive_ports: { a: { locations: { web: { from: { http: { path: /a } } } } } }";
        std::fs::write(&file, yaml).unwrap();
        let config = waybill_config::load(&file, Mode::Run).unwrap().config;
        let node = waybill_config::load_node(&file).unwrap();
        (NodeConfig { listen: listen.parse().unwrap(), ..node }, config)
    }

    #[test]
    fn a_file_that_says_loopback_cannot_open_a_location_on_a_public_listener() {
        let (started, config) = started_on("0.0.0.0:8740");
        let problems = would_be_exposed(&started, &config);
        assert!(problems[0].is_error());
        assert_eq!(problems[0].path, ["receive_ports", "a", "locations", "web"]);
    }

    #[test]
    fn a_changed_address_is_a_warning_and_a_changed_data_folder_an_error() {
        let (started, config) = started_on("127.0.0.1:1");
        assert!(would_be_exposed(&started, &config).is_empty());
        let problems = needs_restart(&started, &Config { data: "other".into(), ..config });
        assert_eq!(problems.iter().map(Problem::is_error).collect::<Vec<_>>(), [false, true]);
    }
}
