//! The certificates, parties and users that a configuration names.

use std::path::Path;

use foldhash::{HashMap, HashSet};
use openssl::pkey::{PKey, Private};
use openssl::x509::X509;
use smol_str::SmolStr;
use waybill_config::{Config, Problem};

use crate::certificate::{out_of_date, read_certificates, read_key, thumbprint};

/// A certificate, under the name that the configuration gives it or its party.
#[derive(Clone)]
pub(crate) struct Named {
    pub name: SmolStr,
    pub certificate: X509,
    /// The further certificates in its file.
    pub issuers: Vec<X509>,
    pub thumbprint: SmolStr,
}

#[derive(Clone)]
pub(crate) struct KeyPair {
    pub public: Named,
    pub key: PKey<Private>,
}

/// Read once for each configuration, and shared by its steps.
#[derive(Default)]
pub struct Keys {
    certificates: HashMap<SmolStr, (Named, Option<PKey<Private>>)>,
    /// By thumbprint.
    parties: HashMap<SmolStr, Named>,
    /// Every party and user.
    senders: HashSet<SmolStr>,
    warnings: Vec<Problem>,
}

impl Keys {
    /// Reads the files of `certificates` and `parties`. The problems' paths start at the top of the configuration.
    pub fn load(config: &Config) -> Result<Keys, Vec<Problem>> {
        let senders = config.parties.keys().chain(config.users.keys());
        let mut keys = Keys { senders: senders.map(SmolStr::new).collect(), ..Keys::default() };
        let mut problems = Vec::new();
        for (name, files) in &config.certificates {
            problems.extend(keys.add_certificate(name, &files.cert, files.key.as_deref()).err());
        }
        for (name, party) in &config.parties {
            if let Some(file) = &party.certificate {
                problems.extend(keys.add_party(name, file).err());
            }
        }
        if problems.is_empty() { Ok(keys) } else { Err(problems) }
    }

    /// One for each certificate that was out of date when it was loaded.
    pub fn warnings(&self) -> Vec<Problem> {
        self.warnings.clone()
    }

    /// The party whose certificate has this SHA-1 thumbprint, in upper-case hex.
    pub fn party_of(&self, thumbprint: &str) -> Option<&SmolStr> {
        self.parties.get(thumbprint).map(|party| &party.name)
    }

    pub(crate) fn parties(&self) -> impl Iterator<Item = &Named> {
        self.parties.values()
    }

    pub(crate) fn is_sender(&self, name: &str) -> bool {
        self.senders.contains(name)
    }

    pub(crate) fn pair(&self, name: &str) -> Result<KeyPair, Problem> {
        match self.certificates.get(name) {
            Some((public, Some(key))) => Ok(KeyPair { public: public.clone(), key: key.clone() }),
            Some(_) => Err(Problem::error(format!("the certificate `{name}` has no private key"))
                .help(format!("add `key` to `certificates.{name}`"))),
            None => Err(Problem::error(format!("there is no certificate `{name}`"))
                .help("add it to `certificates`, with `cert` and `key`")),
        }
    }

    /// A certificate of that name, or else a party's.
    pub(crate) fn recipient(&self, name: &str) -> Result<Named, Problem> {
        let own = self.certificates.get(name).map(|(public, _)| public);
        own.or_else(|| self.parties().find(|party| party.name == name)).cloned().ok_or_else(|| {
            Problem::error(format!("`{name}` is neither a certificate nor a party that has one"))
                .help("add it to `certificates`, or give the party a `certificate`")
        })
    }

    fn add_certificate(
        &mut self,
        name: &str,
        cert: &Path,
        key: Option<&Path>,
    ) -> Result<(), Problem> {
        let public = self.read(cert, ["certificates", name, "cert"])?;
        let key = key.map(|key| read_key_of(&public.certificate, key)).transpose();
        let key = key.map_err(|problem| problem.at(["certificates", name, "key"]))?;
        self.certificates.insert(name.into(), (public, key));
        Ok(())
    }

    fn add_party(&mut self, name: &str, file: &Path) -> Result<(), Problem> {
        let setting = ["parties", name, "certificate"];
        let party = self.read(file, setting)?;
        match self.parties.insert(party.thumbprint.clone(), party) {
            None => Ok(()),
            Some(other) => {
                Err(Problem::error(format!("the party `{}` has the same certificate", other.name))
                    .help("give each party its own, so that a signature names one of them")
                    .at(setting))
            }
        }
    }

    fn read(&mut self, file: &Path, setting @ [_, name, _]: [&str; 3]) -> Result<Named, Problem> {
        let mut issuers = read_certificates(file).map_err(|problem| problem.at(setting))?;
        let certificate = issuers.remove(0);
        if let Some(why) = out_of_date(&certificate) {
            let warning = Problem::warning(format!("the certificate of `{name}` {why}")).help(
                "replace it: it still decrypts, but cannot sign, be encrypted to, or be trusted",
            );
            self.warnings.push(warning.at(setting));
        }
        Ok(Named { name: name.into(), thumbprint: thumbprint(&certificate), certificate, issuers })
    }
}

fn read_key_of(certificate: &X509, file: &Path) -> Result<PKey<Private>, Problem> {
    let key = read_key(file)?;
    if certificate.public_key().is_ok_and(|public| public.public_eq(&key)) {
        return Ok(key);
    }
    Err(Problem::error(format!("the key in {} does not match the certificate", file.display()))
        .help("name the key that the certificate was made for; in a chain, put its own certificate first"))
}
