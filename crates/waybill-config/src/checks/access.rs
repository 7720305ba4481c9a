//! Rules for parties, users and certificates, and for the settings that name them.

use std::collections::HashMap;

use super::Checker;
use crate::fault::suggest;
use crate::{LOCAL_ADMIN, Protection, SmimeDecodeStep, SmimeEncodeStep};

impl Checker<'_> {
    pub(super) fn identities(&mut self) {
        let config = self.config;
        let parties =
            config.parties.iter().map(|(name, party)| (["parties", name], party.token.as_ref()));
        let users = config.users.iter().map(|(name, user)| (["users", name], Some(&user.token)));
        let mut holders = HashMap::new();
        for (at @ [section, name], token) in parties.chain(users) {
            if name == LOCAL_ADMIN {
                self.refuse(&at, &[], "`admin` is the local admin's name", "choose another name");
            } else if section == "users" && config.parties.contains_key(name) {
                let message = format!("a party is also called `{name}`");
                self.refuse(
                    &at,
                    &[],
                    message,
                    "rename one: parties and users share one set of names",
                );
            }
            let Some(token) = token else { continue };
            if token.trim().is_empty() {
                self.refuse(&at, &["token"], "this token is empty", "write a long random one");
            } else if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
                let message =
                    "a token cannot hold a space, a line break or a character outside ASCII";
                self.refuse(&at, &["token"], message, "use letters, digits and punctuation");
            } else if let Some(first) = holders.insert(token, name) {
                let message = format!("`{first}` has the same token");
                self.refuse(
                    &at,
                    &["token"],
                    message,
                    "give each its own: a token says who is calling",
                );
            }
        }
        for (name, user) in &config.users {
            self.grants(&user.certificates, &["users", name]);
        }
    }

    /// Checks the list of parties and users under `key`.
    pub(super) fn callers(&mut self, names: &[String], owner: &[&str], key: &str) {
        let config = self.config;
        for (index, name) in names.iter().enumerate() {
            if name != LOCAL_ADMIN
                && !config.parties.contains_key(name)
                && !config.users.contains_key(name)
            {
                let known = config.parties.keys().chain(config.users.keys()).map(String::as_str);
                let keys = [key, &index.to_string()];
                self.unknown("party or user", name, known.chain([LOCAL_ADMIN]), owner, &keys);
            }
        }
    }

    /// Checks the `certificates` of a subscriber or a user.
    pub(super) fn grants(&mut self, names: &[String], owner: &[&str]) {
        for (index, name) in names.iter().enumerate() {
            self.certificate(name, owner, &["certificates", &index.to_string()]);
        }
    }

    pub(super) fn smime_decoder(&mut self, step: &SmimeDecodeStep, at: &[&str]) {
        for (index, name) in step.decrypt.iter().enumerate() {
            self.private_key(name, at, &["decrypt", &index.to_string()]);
        }
        if step.require.contains(&Protection::Encrypted) && step.decrypt.is_empty() {
            let message = "this step requires encryption, but cannot decrypt";
            self.refuse(at, &["require"], message, "name a certificate in `decrypt`");
        }
    }

    pub(super) fn smime_encoder(&mut self, step: &SmimeEncodeStep, at: &[&str]) {
        if let Some(name) = &step.sign {
            self.private_key(name, at, &["sign"]);
        } else if step.signature.is_some() {
            self.refuse(
                at,
                &["signature"],
                "this step does not sign",
                "add `sign`, or remove `signature`",
            );
        }
        for (index, name) in step.encrypt.iter().enumerate() {
            self.recipient(name, at, &["encrypt", &index.to_string()]);
        }
    }

    fn recipient(&mut self, name: &str, owner: &[&str], keys: &[&str]) {
        let config = self.config;
        let of_party = config.parties.get(name).map(|party| party.certificate.as_ref());
        match (config.certificates.get(name), of_party) {
            (None, None) => {
                let known = config.certificates.keys().chain(config.parties.keys());
                self.unknown("certificate or party", name, known.map(String::as_str), owner, keys);
            }
            (None, Some(None)) => {
                let message = format!("the party `{name}` has no certificate to encrypt for");
                self.refuse(owner, keys, message, "add `certificate` to the party");
            }
            (Some(certificate), Some(Some(other))) if certificate.cert != *other => {
                let message =
                    format!("`{name}` is both a certificate and a party with another certificate");
                self.refuse(owner, keys, message, "rename one");
            }
            _ => {}
        }
    }

    fn private_key(&mut self, name: &str, owner: &[&str], keys: &[&str]) {
        self.certificate(name, owner, keys);
        if self.config.certificates.get(name).is_some_and(|certificate| certificate.key.is_none()) {
            let message = format!("the certificate `{name}` has no private key");
            self.refuse(owner, keys, message, "add `key` to the certificate");
        }
    }

    fn certificate(&mut self, name: &str, owner: &[&str], keys: &[&str]) {
        let certificates = &self.config.certificates;
        if !certificates.contains_key(name) {
            self.unknown("certificate", name, certificates.keys().map(String::as_str), owner, keys);
        }
    }

    pub(super) fn unknown<'n>(
        &mut self,
        what: &str,
        name: &str,
        known: impl Iterator<Item = &'n str>,
        owner: &[&str],
        keys: &[&str],
    ) {
        let help = match known.collect::<Vec<_>>() {
            known if known.is_empty() => format!("declare the {what} first"),
            known => suggest(name, &known, "choose one of"),
        };
        self.refuse(owner, keys, format!("no {what} is called `{}`", name.escape_debug()), help);
    }
}
