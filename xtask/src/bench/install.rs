//! Finds the programs under test, and builds or installs those that are missing.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use anyhow::{Context, Result};

use super::process::output;

/// Builds the release binary and returns where Cargo put it.
pub fn waybill() -> Result<PathBuf> {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.args(["build", "--release", "-p", "waybill", "--message-format=json-render-diagnostics"]);
    let messages = output(cargo.current_dir(workspace()).stderr(Stdio::inherit()))?;
    let executable = |line| {
        let message: serde_json::Value = serde_json::from_str(line).ok()?;
        message["executable"].as_str().map(PathBuf::from)
    };
    messages.lines().rev().find_map(executable).context("Cargo built no executable")
}

pub fn redis() -> Result<PathBuf> {
    debian("redis-server", || on_path("redis-server"))
}

pub fn xmllint() -> Result<PathBuf> {
    debian("libxml2-utils", || on_path("xmllint"))
}

/// The folder of the newest PostgreSQL's programs.
pub fn postgresql() -> Result<PathBuf> {
    debian("postgresql", || {
        let versions = fs::read_dir("/usr/lib/postgresql").ok()?.flatten();
        let folders = versions.map(|version| version.path().join("bin"));
        folders.filter(|folder| folder.join("postgres").is_file()).max()
    })
}

/// The folder of RabbitMQ's and Erlang's programs. Debian's RabbitMQ is older than version 4.
pub fn rabbitmq() -> Result<PathBuf> {
    let prefix = workspace().join("target/peers/rabbitmq");
    if !prefix.join("bin/rabbitmq-server").is_file() {
        let micromamba = on_path("micromamba").context(
            "RabbitMQ 4 comes from conda-forge, and `micromamba` is not on the PATH: install it, \
             or leave RabbitMQ out with `--only waybill,redis,postgresql,fileloop,xmllint`",
        )?;
        eprintln!("Installing RabbitMQ 4 in {}", prefix.display());
        let mut create = Command::new(micromamba);
        create.args(["create", "-y", "-p"]).arg(&prefix);
        aloud(create.args(["-c", "conda-forge", "rabbitmq-server=4"]))?;
    }
    Ok(prefix.join("bin"))
}

fn debian(package: &str, find: impl Fn() -> Option<PathBuf>) -> Result<PathBuf> {
    if find().is_none() {
        eprintln!("Installing Debian's {package}");
        apt_get(&["update"])
            .and_then(|()| apt_get(&["install", "-y", "--no-install-recommends", package]))
            .with_context(|| format!("cannot install {package}: install it, or use `--only`"))?;
    }
    find().with_context(|| format!("{package} is installed, but its program was not found"))
}

fn apt_get(arguments: &[&str]) -> Result<()> {
    let launcher = if rustix::process::geteuid().is_root() { "env" } else { "sudo" };
    aloud(
        Command::new(launcher).args(["DEBIAN_FRONTEND=noninteractive", "apt-get"]).args(arguments),
    )
}

/// Shows a command's progress on standard error, as standard output is kept for the tables.
fn aloud(command: &mut Command) -> Result<()> {
    output(command.stdout(io::stderr()).stderr(Stdio::inherit())).map(drop)
}

fn on_path(program: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH")?;
    env::split_paths(&path).map(|folder| folder.join(program)).find(|file| file.is_file())
}

fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}
