//! The files in the data folder through which commands find a broker.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

const TOKEN: &str = "token";
const CERTIFICATE: &str = "certificate.der";
const PRESENCE: &str = "broker.json";

/// Where a running broker really listens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Presence {
    pub listen: SocketAddr,
    pub admin: SocketAddr,
    pub tls: bool,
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

    /// The URL at which this machine reaches one of its listeners.
    pub fn url(&self, mut address: SocketAddr) -> String {
        match address {
            _ if !address.ip().is_unspecified() => {}
            SocketAddr::V4(_) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
            SocketAddr::V6(_) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
        }
        format!("{}://{address}", if self.tls { "https" } else { "http" })
    }

    pub(super) fn write(&self, data: &Path) -> Result<()> {
        replace(data, PRESENCE, (serde_json::to_string(self)? + "\n").as_bytes())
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
        replace(
            data,
            TOKEN,
            (random.map(|byte| format!("{byte:02x}")).concat() + "\n").as_bytes(),
        )?;
    }
    read_token(data)
}

/// Commands on this machine trust exactly this, whatever name it was issued for.
pub(super) fn write_certificate(data: &Path, certificate: Option<&[u8]>) -> Result<()> {
    certificate.map_or(Ok(()), |der| replace(data, CERTIFICATE, der))
}

pub(crate) fn read_certificate(data: &Path) -> Result<Vec<u8>> {
    let path = data.join(CERTIFICATE);
    fs::read(&path).with_context(|| format!("cannot read {}", path.display()))
}

/// The file appears whole or not at all, and only its owner can read it.
fn replace(data: &Path, name: &str, content: &[u8]) -> Result<()> {
    let path = data.join(name);
    let write = || -> io::Result<()> {
        let mut file = NamedTempFile::new_in(data)?;
        file.write_all(content)?;
        file.as_file().sync_all()?;
        file.persist(&path)?;
        File::open(data)?.sync_all()
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
