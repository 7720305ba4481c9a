//! The files in the data folder through which commands find a broker.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::net::SocketAddr;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

const TOKEN: &str = "token";
const PRESENCE: &str = "broker.json";

/// Where a running broker really listens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Presence {
    pub listen: SocketAddr,
    pub admin: SocketAddr,
    pub pid: u32,
}

impl Presence {
    /// A broker that was killed leaves its presence behind.
    pub(crate) fn read(data: &Path) -> Result<Option<Presence>> {
        let path = data.join(PRESENCE);
        match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => read.and_then(|json| Ok(Some(serde_json::from_slice(&json)?))),
        }
        .with_context(|| format!("cannot read {}", path.display()))
    }

    pub(super) fn write(&self, data: &Path) -> Result<()> {
        replace(data, PRESENCE, &serde_json::to_string(self)?)
    }

    pub(super) fn remove(data: &Path) {
        fs::remove_file(data.join(PRESENCE)).ok();
    }
}

pub(crate) fn read_token(data: &Path) -> Result<String> {
    let path = data.join(TOKEN);
    let text =
        fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let token = text.trim();
    ensure!(
        !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic()),
        "{} must hold one token in plain ASCII; delete it, and the broker makes a new one at start",
        path.display()
    );
    Ok(token.into())
}

/// Call it with the store locked, so that no other broker makes a token at the same time.
pub(super) fn ensure_token(data: &Path) -> Result<String> {
    if !data.join(TOKEN).exists() {
        let mut random = [0; 32];
        getrandom::fill(&mut random).context("cannot get random bytes for the token")?;
        replace(data, TOKEN, &random.map(|byte| format!("{byte:02x}")).concat())?;
    }
    read_token(data)
}

/// The file appears whole or not at all, and only its owner can read it.
fn replace(data: &Path, name: &str, line: &str) -> Result<()> {
    let path = data.join(name);
    let write = || -> io::Result<()> {
        let mut file = NamedTempFile::new_in(data)?;
        writeln!(file, "{line}")?;
        file.as_file().sync_all()?;
        file.persist(&path)?;
        File::open(data)?.sync_all()
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
