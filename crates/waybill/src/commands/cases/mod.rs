//! `test`: users' own cases, run with no broker.

mod expect;
mod from_item;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use clap::Args;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;
use waybill_config::{Loaded, Mode, read_yaml};
use waybill_core::{Arrival, names};
use waybill_engine::Sandbox;

use self::expect::Expectation;
pub use self::from_item::print_case;
use crate::StandardParts;
use crate::broker::locate;
use crate::cli::Options;
use crate::output::{self, count, say};

#[derive(Args)]
pub struct Test {
    /// Files of cases, or folders of them [default: tests, beside the configuration]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: String,
    port: String,
    location: Option<String>,
    body: Option<String>,
    body_base64: Option<String>,
    file: Option<PathBuf>,
    content_type: Option<String>,
    file_name: Option<String>,
    caller: Option<String>,
    expect: Option<Expectation>,
    documents: Option<Vec<Expectation>>,
}

#[derive(Serialize)]
struct Verdict {
    file: String,
    name: String,
    /// Empty if it passed.
    faults: Vec<String>,
}

impl Test {
    pub fn run(self, options: &Options) -> Result<()> {
        let config_file = options.existing_config()?;
        let Loaded { config, sources, .. } = waybill_config::load(config_file, Mode::Check)?;
        let sandbox =
            Sandbox::new(&config, &StandardParts).map_err(|error| locate(error, &sources))?;
        let default = [config_file.with_file_name("tests")];
        let paths = if self.paths.is_empty() { &default[..] } else { &self.paths };
        let mut verdicts = Vec::new();
        for file in paths.iter().map(|path| case_files(path)).collect::<Result<Vec<_>>>()?.concat()
        {
            for case in read_yaml::<Vec<Case>>(&file)? {
                let faults =
                    case.run(&sandbox, &file).unwrap_or_else(|error| vec![format!("{error:#}")]);
                verdicts.push(Verdict {
                    file: file.display().to_string(),
                    name: case.name,
                    faults,
                });
            }
        }
        ensure!(!verdicts.is_empty(), "there are no cases in {}", paths[0].display());
        let failed = verdicts.iter().filter(|verdict| !verdict.faults.is_empty()).count();
        let passed = verdicts.len() - failed;
        if options.json {
            output::json(&json!({ "passed": passed, "failed": failed, "cases": verdicts }))?;
        } else {
            for Verdict { file, name, faults } in &verdicts {
                say(format_args!(
                    "{} {file}: {name}",
                    if faults.is_empty() { "ok  " } else { "FAIL" }
                ))?;
                faults.iter().try_for_each(|fault| say(format_args!("       {fault}")))?;
            }
            say(format_args!("\n{passed} passed, {failed} failed."))?;
        }
        ensure!(failed == 0, "{} failed", count(failed, "case"));
        Ok(())
    }
}

fn case_files(path: &Path) -> Result<Vec<PathBuf>> {
    if path.is_file() {
        return Ok(vec![path.into()]);
    }
    let entries = fs::read_dir(path).with_context(|| {
        format!("cannot read cases from {}; `waybill show ID --as-test` writes one", path.display())
    })?;
    let mut files = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.retain(|file| {
        let ending = file.extension().unwrap_or_default();
        ["yaml", "yml"].iter().any(|known| ending.eq_ignore_ascii_case(known))
    });
    files.sort();
    Ok(files)
}

impl Case {
    fn run(&self, sandbox: &Sandbox, case_file: &Path) -> Result<Vec<String>> {
        let expected = match (&self.expect, &self.documents) {
            (Some(only), None) => std::slice::from_ref(only),
            (None, Some(several)) => several,
            _ => bail!("give either `expect` or `documents`"),
        };
        let (arrival, now) = (self.arrival(case_file)?, Timestamp::now().into());
        let documents =
            sandbox.trial(&self.port, self.location.as_deref(), arrival, now)?.documents;
        if documents.len() != expected.len() {
            let failure = documents.iter().find_map(|document| document.failure.as_ref());
            let failure =
                failure.map(|failure| format!("; one failed with {}", output::failure(failure)));
            let (wanted, got) = (count(expected.len(), "document"), documents.len());
            bail!("expected {wanted}, but got {got}{}", failure.unwrap_or_default());
        }
        let mut faults = Vec::new();
        for (number, (expectation, document)) in (1..).zip(expected.iter().zip(&documents)) {
            let place = self.documents.as_ref().map(|_| format!("document {number}: "));
            let place = place.unwrap_or_default();
            let found = expectation.faults(sandbox, document)?;
            faults.extend(found.iter().map(|fault| format!("{place}{fault}")));
        }
        Ok(faults)
    }

    fn arrival(&self, case_file: &Path) -> Result<Arrival> {
        let bytes = match (&self.body, &self.body_base64, &self.file) {
            (Some(text), None, None) => text.clone().into_bytes(),
            (None, Some(encoded), None) => {
                BASE64_STANDARD.decode(encoded).context("`body_base64`")?
            }
            (None, None, Some(file)) => {
                let file = case_file.with_file_name("").join(file);
                fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?
            }
            _ => bail!("give one of `body`, `body_base64` and `file`"),
        };
        let mut arrival = Arrival { body: bytes.into(), ..Arrival::default() };
        arrival.identity.caller = self.caller.as_deref().map(Into::into);
        for (name, value) in [
            (names::HTTP_CONTENT_TYPE, &self.content_type),
            (names::FILE_RECEIVED_FILE_NAME, &self.file_name),
        ] {
            if let Some(value) = value {
                arrival.context.write(name, value.as_str());
            }
        }
        Ok(arrival)
    }
}
